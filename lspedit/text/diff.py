"""Where two sequences, two documents, or the two sides of some edits differ."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, wraps
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

lazy from rapidfuzz.distance import Levenshtein

from lspedit.text.change import Change, FileChange, placed
from lspedit.text.document import EMPTY, Document, Edit

# Alignment costs length times distance. Past this many steps, unique items anchor it first.
_ALIGNMENT_STEPS = 2_000_000_000
_LINES_SKIPPED_AT_A_TIME = 256
_BYTES_COMPARED_AT_A_TIME = 4096
Renumbering = Callable[[str, int], tuple[str, int]]
"""From a path and a line to a path and a line."""


class Hunk(NamedTuple):
    """The items from `old_start` up to `old_end` became those from `new_start` up to `new_end`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int

    def shifted(self, old_by: int, new_by: int) -> Hunk:
        return Hunk(self.old_start + old_by, self.old_end + old_by, self.new_start + new_by, self.new_end + new_by)


_KNOWN: WeakKeyDictionary[Document, dict[bytes, list[Hunk]]] = WeakKeyDictionary()


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """Hunks, counted from 0, with at least one equal item between any two."""
    if (hunks := _aligned(old, new)) is not None:
        return hunks
    hunks = []
    old_from = new_from = 0
    for old_to, new_to in [*_anchors(old, new), (len(old), len(new))]:
        if old_to > old_from or new_to > new_from:
            found = _aligned(old[old_from:old_to], new[new_from:new_to])
            whole = Hunk(old_from, old_to, new_from, new_to)
            hunks += [whole] if found is None else (hunk.shifted(old_from, new_from) for hunk in found)
        old_from, new_from = old_to + 1, new_to + 1
    return hunks


def _aligned(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk] | None:
    """None where the two are too long and too far apart."""
    head, shorter = 0, min(len(old), len(new))
    while head < shorter and old[head] == new[head]:
        head += 1
    tail = 0
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if set(old).isdisjoint(new):
        return [Hunk(0, len(old), 0, len(new)).shifted(head, head)] if old or new else []

    # Numbers, because rapidfuzz would compare the items by their hashes alone.
    numbers = {item: number for number, item in enumerate({*old, *new})}
    left, right = [numbers[item] for item in old], [numbers[item] for item in new]
    longer = max(len(old), len(new))
    affordable = _ALIGNMENT_STEPS // longer
    if affordable < longer and Levenshtein.distance(left, right, score_cutoff=affordable, score_hint=32) > affordable:
        return None
    hunks: list[Hunk] = []
    for kind, *bounds in Levenshtein.opcodes(left, right, score_hint=32).as_list():
        if kind != "equal":
            extend(hunks, Hunk(*bounds).shifted(head, head))
    return hunks


def extend(hunks: list[Hunk], hunk: Hunk) -> None:
    """Add a hunk, joining it to the last one if they meet."""
    if hunks and hunks[-1].old_end >= hunk.old_start:
        earlier = hunks.pop()
        hunk = Hunk(earlier.old_start, hunk.old_end, earlier.new_start, hunk.new_end)
    hunks.append(hunk)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest ordered run of items that stand exactly once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    new_index = {item: index for index, item in enumerate(new) if in_new[item] == 1 and in_old[item] == 1}
    pairs = [(index, new_index[item]) for index, item in enumerate(old) if item in new_index]
    run_ends: list[int] = []
    lengths = []
    for _, index in pairs:
        length = bisect_left(run_ends, index)
        run_ends[length : length + 1] = [index]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(run_ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def shared_start(one: bytes, other: bytes) -> int:
    """How many bytes agree at the start."""
    length, step = 0, _BYTES_COMPARED_AT_A_TIME
    while step:
        if length + step <= len(one) and one[length : length + step] == other[length : length + step]:
            length += step
        else:
            step //= 2
    return length


def changed_lines(old: Document, new: Document) -> list[Hunk]:
    """The lines in which two documents differ, counted from 1."""
    # A stale edit asks for the same diff three times: to merge, to follow foreign words, and to show it.
    known = _KNOWN.setdefault(new, {})
    if old.digest not in known:
        known[old.digest] = list(_refined(old, new, _unlike_region(old, new)))
    return known[old.digest]


def _unlike_region(old: Document, new: Document) -> Hunk:
    """All lines but long runs at either end that are the same, which need not be taken apart."""
    step, first, old_end, new_end = _LINES_SKIPPED_AT_A_TIME, 1, old.line_count + 1, new.line_count + 1
    while first + step <= min(old_end, new_end) and old.stretch(first, first + step) == new.stretch(
        first, first + step
    ):
        first += step
    while first + step <= min(old_end, new_end) and old.stretch(old_end - step, old_end) == new.stretch(
        new_end - step, new_end
    ):
        old_end, new_end = old_end - step, new_end - step
    return Hunk(first, old_end, first, new_end)


def _refined(old: Document, new: Document, region: Hunk) -> Iterator[Hunk]:
    old_lines = old.lines(region.old_start, region.old_end - 1)
    for hunk in differences(old_lines, new.lines(region.new_start, region.new_end - 1)):
        yield hunk.shifted(region.old_start, region.new_start)


def edits_between(old: Document, new: Document) -> tuple[Edit, ...]:
    """Whole-line edits that turn one document into the other."""
    mark = new.data[: new.start]
    bom = [Edit(0, old.start, mark)] if old.data[: old.start] != mark else []
    return (*bom, *(
        Edit(old.line_start(old_start), old.line_start(old_end), new.data[new.line_start(start) : new.line_start(end)])
        for old_start, old_end, start, end in changed_lines(old, new)
    ))  # fmt: skip


def between(path: str, old: Document | None, new: Document | None, moved_to: str | None = None) -> FileChange:
    """The change that turns one version of a file into another. None stands for no file."""
    if new is None:
        return FileChange(path, old, deleted=True)
    return FileChange(path, old, edits_between(old or EMPTY, new), moved_to)


def _once[Value](work_out: Callable[[FileChange], Value]) -> Callable[[FileChange], Value]:
    """The value is kept on the change, which is immutable. A caller must not alter it."""

    @wraps(work_out)
    def recall(file: FileChange) -> Value:
        if (key := work_out.__name__) not in file.__dict__:
            file.__dict__[key] = work_out(file)
        return cast(Value, file.__dict__[key])

    return recall


@_once
def named_lines(file: FileChange) -> list[Hunk]:
    """The lines that a file's edits name, even where they write the same text again. Neighbours are joined."""
    old, new = file.before or EMPTY, file.after or EMPTY
    if file.deleted:
        return [Hunk(1, old.line_count + 1, 1, 1)]
    hunks: list[Hunk] = []
    for (start, end, _), begins, ends in placed(file.edits):
        old_line, new_line = old.line_at(start), new.line_at(begins)
        # An edit may join a CR to an LF, or part them, and so change the line before it.
        lead = max(start - old.line_start(old_line), begins - new.line_start(new_line))
        old_line, new_line = old.line_at(start - lead), new.line_at(begins - lead)
        old_end, new_end = _line_from(old, end), _line_from(new, ends)
        if old.line_start(old_end) != end or new.line_start(new_end) != ends:
            old_end, new_end = _line_from(old, end + 1), _line_from(new, ends + 1)
        extend(hunks, Hunk(old_line, old_end, new_line, new_end))
    return hunks


def _line_from(document: Document, offset: int) -> int:
    """The first line that starts at or after an offset."""
    line = document.line_at(offset)
    return min(line + (document.line_start(line) < offset), document.line_count + 1)


@_once
def edited_lines(file: FileChange) -> list[Hunk]:
    """The lines that a file's edits really change."""
    old, new = file.before or EMPTY, file.after or EMPTY
    return [hunk for region in named_lines(file) for hunk in _refined(old, new, region)]


def line_after(hunks: Sequence[Hunk], line: int) -> int:
    """Where a line stands after the hunks. One that was changed keeps its place in its hunk, as far as it can."""
    index = bisect_left(hunks, line + 1, key=lambda hunk: hunk.old_start) - 1
    if index < 0:
        return line
    old_start, old_end, new_start, new_end = hunks[index]
    if line >= old_end:
        return line - old_end + new_end
    return max(min(line - old_start + new_start, new_end - 1), new_start)


def inverted(hunks: Sequence[Hunk]) -> list[Hunk]:
    return [Hunk(hunk.new_start, hunk.new_end, hunk.old_start, hunk.old_end) for hunk in hunks]


def forward(change: Change) -> Renumbering:
    """From before a change to after it."""
    files = {file.path: file for file in change.files if not file.deleted}
    return _by(lambda path: (files[path].final_path, edited_lines(files[path])) if path in files else (path, []))


def backward(change: Change) -> Renumbering:
    files = {file.final_path: file for file in change.files if file.before and not file.deleted}
    return _by(lambda path: (files[path].path, inverted(edited_lines(files[path]))) if path in files else (path, []))


def _by(counterpart: Callable[[str], tuple[str, list[Hunk]]]) -> Renumbering:
    """Only the files that are asked about are compared, each once."""
    counterpart = cache(counterpart)

    def renumbered(path: str, line: int) -> tuple[str, int]:
        other_path, hunks = counterpart(path)
        return other_path, line_after(hunks, line)

    return renumbered
