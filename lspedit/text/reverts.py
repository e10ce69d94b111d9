"""Notes what someone else changed or removed, and finds the edits that put it back.

Text is compared as tokens: words and single signs. A revision is known by the runs of three tokens that it took away
and those that it brought. When `x > 100` becomes `x >= 100`, it takes `x > 100` and `> 100 :`, and brings `x > =`,
`> = 100` and `= 100 :`. An edit near that place which gains the first kind and loses the second reverts it, whatever
else it changes.

What formatters do is no revision: white space, the kind of quote, trailing commas and semicolons, idle parentheses,
the wrapping of comments and the order of imports. Indentation is one where it moves a line into or out of a block.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from lspedit.text.change import FileChange
from lspedit.text.diff import Hunk, differences, edited_lines, extend
from lspedit.text.document import EMPTY, Document, readable
from lspedit.text.words import WORD, changed_stretches

_TOKEN = re.compile(rb"(?:\s|\\(?=\r?\n)|,(?=\s*[)\]}])|;(?=[ \t]*(?:[\r\n}]|\Z)))++|([\w\x80-\xff]+|.)", re.DOTALL)
_IMPORT_WORDS = (b"import ", b"from ", b"use ", b"using ", b"#include")
_OPERATORS = frozenset(b"+ - * / % & | ^ < ! ? . and or not".split())
_COMMENT_SIGNS = frozenset(b"# / * > ! ; -".split())
_RUN = 3
_RUNS_KEPT = 48
# Changes this near each other are compared as one, since a line diff may pair the wrong lines between them.
_CONTEXT_BYTES = 160
# Nobody types this much. A stretch of this size is a program's output.
_BULK_BYTES = 500_000
_QUOTE_BYTES = 200


class Revision(NamedTuple):
    """One place where someone else changed or removed text. `start` and `end` bound what stands there now."""

    start: int
    end: int
    author: str
    description: str
    taken: tuple[int, ...]
    brought: tuple[int, ...]


class _Tokens:
    def __init__(self, document: Document, start: int, end: int) -> None:
        self.data = document.data
        found = [each for each in _TOKEN.finditer(self.data, max(start, document.start), end) if each[1]]
        self.texts = [each[1].replace(b"'", b'"') for each in found]
        self.starts = [*(each.start() for each in found), min(end, len(self.data))]

    def runs(self, first: int, end: int) -> Counter[int]:
        """Those that hold one of some tokens, or that span the gap where there are none."""
        padded = [b""] * max(_RUN - 1 - first, 0) + self.texts[max(first - _RUN + 1, 0) : end + _RUN - 1]
        padded += [b""] * max(end + _RUN - 1 - len(self.texts), 0)
        return Counter(crc32(b" ".join(padded[at : at + _RUN])) for at in range(len(padded) - _RUN + 1))

    def span(self, first: int, end: int) -> tuple[int, int]:
        start = self.starts[first]
        return start, self.starts[end - 1] + len(self.texts[end - 1]) if end > first else start

    def breaks_line(self, first: int, end: int) -> bool:
        """Whether the tokens before and after some others stand on different lines."""
        return b"\n" in self.data[self.starts[max(first - 1, 0)] : self.starts[end]]

    def is_layout(self, first: int, end: int) -> bool:
        """Whether some tokens are parentheses that neither call nor bind anything."""
        if not set(self.texts[first:end]) <= {b"(", b")"}:
            return False
        for index in range(first, end):
            at, is_opening = self.starts[index], self.texts[index] == b"("
            neighbour = self.texts[max(index - 1, 0) : index] if is_opening else self.texts[index + 1 : index + 2]
            if _OPERATORS.intersection(neighbour) or (is_opening and re.match(rb"[\w)\]]", self.data[at - 1 : at])):
                return False
        return True


def revisions(file: FileChange, author: str) -> list[Revision]:
    """What a change does, apart from adding whole lines of words, which `foreign` follows."""
    old, new, lines = file.before or EMPTY, file.after or EMPTY, edited_lines(file)
    inserts = [hunk for hunk in lines if hunk.old_start == hunk.old_end]
    inserted = {line for hunk in inserts for line in range(hunk.new_start, hunk.new_end)}
    removed = {line for hunk in lines if hunk.new_start == hunk.new_end for line in range(hunk.old_start, hunk.old_end)}
    sorted_imports = _moved_imports(old, new, lines)
    found = []
    for _, olds, news in _regions(file):
        # A run that only changes its place tells nothing.
        all_before, all_after = olds.runs(0, len(olds.texts)), news.runs(0, len(news.texts))
        all_taken, all_brought = all_before - all_after, all_after - all_before
        for old_first, old_end, new_first, new_end in _token_hunks(olds, news):
            (was_at, was_end), (start, end) = olds.span(old_first, old_end), news.span(new_first, new_end)
            was = [*range(old.line_at(was_at), old.line_at(was_end) + 1)] if was_end > was_at else []
            now = [*range(new.line_at(start), new.line_at(end) + 1)] if end > start else []
            if not was and not inserted.isdisjoint(now) and WORD.search(new.data, start, end):
                continue
            if sorted_imports and sorted_imports.issuperset(filter(None, [*_bare(old, was), *_bare(new, now)])):
                continue
            before, after = olds.runs(old_first, old_end), news.runs(new_first, new_end)
            if taken := _sample(before & all_taken):
                is_line_gone = not now and not removed.isdisjoint(was)
                gone = (
                    f'removed "{_quote(old, old.line_start(min(removed.intersection(was)))).strip()}"'
                    if is_line_gone
                    else ""
                )
                description = gone or f'changed "{_quote(old, was_at).strip()}" to "{_quote(new, start).strip()}"'
                found.append(Revision(start, end, author, description, taken, _sample(after & all_brought)))
    for old_line, new_line, taken_depth, brought_depth in _nestings(old, new, lines):
        start = new.line_start(new_line)
        way = "indented" if _indent(new.line(new_line)) > _indent(old.line(old_line)) else "unindented"
        description = f'{way} "{_quote(new, start).strip()}"'
        found.append(Revision(start, start, author, description, (taken_depth,), (brought_depth,)))
    return sorted(found)


def reverted(known: Sequence[Revision], file: FileChange) -> list[Revision]:
    """Those of some sorted revisions that a file's edits put back."""
    if not known or not file.after:
        return []
    nestings = list(_nestings(file.before or EMPTY, file.after, edited_lines(file)))
    gained_depths, lost_depths = (Counter(each[index] for each in nestings) for index in (3, 2))
    found = [each for each in known if _reverts(each, gained_depths, lost_depths)] if nestings else []
    for region, olds, news in _regions(file):
        if near := [each for each in known if each.start <= region.old_end and region.old_start <= each.end]:
            before, after = olds.runs(0, len(olds.texts)), news.runs(0, len(news.texts))
            gained, lost = after - before, before - after
            found += (each for each in near if _reverts(each, gained, lost))
    return sorted(set(found))


def carried(known: Sequence[Revision], file: FileChange) -> list[Revision]:
    """The revisions that still stand after a change, at their new places."""
    hunks, gone = changed_stretches(file) if known else [], set(reverted(known, file))

    def moved(offset: int) -> int:
        if (index := bisect_right(hunks, offset, key=lambda hunk: hunk.old_start) - 1) < 0:
            return offset
        old_start, old_end, new_start, new_end = hunks[index]
        return offset - old_end + new_end if offset >= old_end else min(offset - old_start + new_start, new_end)

    return [each._replace(start=moved(each.start), end=moved(each.end)) for each in known if each not in gone]


def _quote(document: Document, offset: int) -> str:
    """The line at an offset or, of a long one, the part around it."""
    line = document.line_at(offset)
    start = max(document.line_start(line), offset - _QUOTE_BYTES // 2)
    return readable(document.data[start : min(document.line_end(line), start + _QUOTE_BYTES)])


def _reverts(revision: Revision, gained: Counter[int], lost: Counter[int]) -> bool:
    """The agent's own edit beside a changed token spoils two runs. Of a long text, half may have been reworked."""
    taken = len(revision.taken)
    is_back = sum(run in gained for run in revision.taken) >= max(min(taken - (_RUN - 1), taken / 2), 1)
    return is_back and (not revision.brought or any(run in lost for run in revision.brought))


def _sample(runs: Counter[int]) -> tuple[int, ...]:
    return tuple(sorted(runs)[:_RUNS_KEPT])


def _regions(file: FileChange) -> Iterator[tuple[Hunk, _Tokens, _Tokens]]:
    """The changed stretches with some context, and their tokens before and after."""
    regions: list[Hunk] = []
    for hunk in changed_stretches(file):
        lead = min(_CONTEXT_BYTES, hunk.old_start)
        wide = Hunk(
            hunk.old_start - lead, hunk.old_end + _CONTEXT_BYTES, hunk.new_start - lead, hunk.new_end + _CONTEXT_BYTES
        )
        extend(regions, wide)
    for region in regions:
        if min(region.old_end - region.old_start, region.new_end - region.new_start) <= _BULK_BYTES:
            olds = _Tokens(file.before or EMPTY, region.old_start, min(region.old_end, region.old_start + _BULK_BYTES))
            news = _Tokens(file.after or EMPTY, region.new_start, min(region.new_end, region.new_start + _BULK_BYTES))
            yield region, olds, news


def _token_hunks(olds: _Tokens, news: _Tokens) -> Iterator[Hunk]:
    """Where tokens differ in more than layout."""
    for hunk in differences(olds.texts, news.texts):
        was, now = (hunk.old_start, hunk.old_end), (hunk.new_start, hunk.new_end)
        tokens = {*olds.texts[slice(*was)], *news.texts[slice(*now)]}
        is_rewrapped = tokens <= _COMMENT_SIGNS and olds.breaks_line(*was) != news.breaks_line(*now)
        if not (is_rewrapped or (olds.is_layout(*was) and news.is_layout(*now))):
            yield hunk


def _bare(document: Document, lines: Sequence[int]) -> list[bytes]:
    return [document.line(line).strip() for line in lines]


def _moved_imports(old: Document, new: Document, lines: list[Hunk]) -> set[bytes]:
    """If an import has only changed its place: all the imports that the two versions share."""
    removed = {text for hunk in lines for text in _bare(old, range(hunk.old_start, hunk.old_end))}
    added = {text for hunk in lines for text in _bare(new, range(hunk.new_start, hunk.new_end))}
    if not any(text.startswith(_IMPORT_WORDS) for text in removed & added):
        return set()
    olds, news = ({line.strip() for line in each.data.splitlines()} for each in (old, new))
    return {text for text in olds & news if text.startswith(_IMPORT_WORDS)}


def _nestings(old: Document, new: Document, lines: list[Hunk]) -> Iterator[tuple[int, int, int, int]]:
    """Each line that moved into or out of a block that a colon opens: its two numbers, and its two depths as runs."""
    pairs = []
    for hunk in (each for each in lines if each.old_end > each.old_start and each.new_end > each.new_start):
        olds, news = _openings(old, hunk.old_start, hunk.old_end), _openings(new, hunk.new_start, hunk.new_end)
        old_from = new_from = 0
        for gap in [
            *differences([word for _, word in olds], [word for _, word in news]),
            Hunk(len(olds), 0, len(news), 0),
        ]:
            alike = zip(olds[old_from : gap.old_start], news[new_from : gap.new_start], strict=True)
            pairs += [
                (was, now, word) for (was, word), (now, _) in alike if _indent(old.line(was)) != _indent(new.line(now))
            ]
            old_from, new_from = gap.old_end, gap.new_end
    old_depths, new_depths = (_depths(old), _depths(new)) if pairs else ({}, {})
    for was, now, word in pairs:
        (old_depth, was_in_block), (new_depth, is_in_block) = old_depths[was], new_depths[now]
        if old_depth != new_depth and (was_in_block or not old_depth) and (is_in_block or not new_depth):
            yield was, now, crc32(word, old_depth), crc32(word, new_depth)


def _openings(document: Document, first: int, end: int) -> list[tuple[int, bytes]]:
    """The first word of each line that has one."""
    words = ((line, WORD.search(document.line(line))) for line in range(first, end))
    return [(line, word[0]) for line, word in words if word]


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _depths(document: Document) -> dict[int, tuple[int, bool]]:
    """For each line, how many others it is indented under, and whether a colon opens the nearest of those blocks."""
    depths: dict[int, tuple[int, bool]] = {}
    blocks: list[tuple[int, bool]] = []
    previous = b""
    for number, line in enumerate(document.lines(1, document.line_count), 1):
        if not line.strip():
            continue
        indent = _indent(line)
        while blocks and blocks[-1][0] > indent:
            blocks.pop()
        if indent > (blocks[-1][0] if blocks else 0):
            blocks.append((indent, previous.endswith(b":") or previous.lstrip().startswith(b"- ")))
        depths[number] = len(blocks), bool(blocks) and blocks[-1][1]
        previous = line.partition(b" #")[0].rstrip() or previous
    return depths
