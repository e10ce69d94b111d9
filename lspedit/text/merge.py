"""Three-way merge: moves edits to a newer version, where they stay apart from what changed."""

from bisect import bisect_left, bisect_right

from msgspec.structs import replace

from lspedit.text.change import FileChange
from lspedit.text.diff import Hunk, changed_lines, named_lines
from lspedit.text.document import EMPTY, Document, Edit
from lspedit.text.words import WORD


def rebased(file: FileChange, current: Document | None, *, may_adjoin: bool = False) -> FileChange | None:
    """The same edits on `current`, or None where they overlap a line that has changed since, or adjoin one."""
    base = file.before
    if base == current:
        return file
    if base is None or current is None or file.deleted or current == file.after:
        return None
    if base.start != current.start and file.edits and file.edits[0].start < max(base.start, 1):
        return None
    theirs = changed_lines(base, current)
    if any(_collides(base, current, theirs, ours, gap=int(not may_adjoin)) for ours in named_lines(file)):
        return None
    if may_adjoin and any(_is_there_already(file, current, theirs, ours) for ours in named_lines(file)):
        return None
    ends = [base.start, *(base.line_start(hunk.old_end) for hunk in theirs)]
    new_ends = [current.start, *(current.line_start(hunk.new_end) for hunk in theirs)]
    edits = []
    for start, end, new in file.edits:
        passed = bisect_right(ends, start) - 1
        shift = new_ends[passed] - ends[passed] if passed >= 0 else 0
        edits.append(Edit(start + shift, end + shift, new))
    return replace(file, before=current, edits=tuple(edits))


def _collides(base: Document, current: Document, theirs: list[Hunk], ours: Hunk, gap: int) -> bool:
    """`gap` is the number of unchanged lines that must part the two."""
    following = bisect_left(theirs, ours.old_start + 1 - gap, key=lambda hunk: hunk.old_end)
    if following < len(theirs) and theirs[following].old_start < ours.old_end + gap:
        return True
    # Among repeated lines a diff has to guess which copy came or went, and a wrong guess would edit the wrong copy.
    if following < len(theirs) and _slides(
        base, current, theirs[following], ours.old_end - 1 - theirs[following].old_start
    ):
        return True
    return following > 0 and _slides(
        base, current, theirs[following - 1], ours.old_start + 1 - theirs[following - 1].old_end
    )


def _is_there_already(file: FileChange, current: Document, theirs: list[Hunk], ours: Hunk) -> bool:
    """Whether a change beside ours has brought in the lines that ours would, so that they would stand twice."""

    def lines(document: Document, hunk: Hunk) -> set[bytes]:
        return {line.strip() for line in document.lines(hunk.new_start, hunk.new_end - 1) if WORD.search(line)}

    first = bisect_left(theirs, ours.old_start, key=lambda hunk: hunk.old_end)
    beside = [hunk for hunk in theirs[first : first + 2] if hunk.old_start <= ours.old_end]
    return any(lines(file.after or EMPTY, ours) & lines(current, hunk) for hunk in beside)


def _slides(base: Document, current: Document, hunk: Hunk, distance: int) -> bool:
    """Whether an insertion or a deletion could as well stand this many lines further down, or up if negative."""
    if hunk.old_start == hunk.old_end:
        document, start, end = current, hunk.new_start, hunk.new_end
    elif hunk.new_start == hunk.new_end:
        document, start, end = base, hunk.old_start, hunk.old_end
    else:
        return False
    steps = range(distance) if distance > 0 else range(-1, distance - 1, -1)
    return all(start + step > 0 and document.line(start + step) == document.line(end + step) for step in steps)
