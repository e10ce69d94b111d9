"""The lines of a version that a reader was shown whole."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from lspedit.text.change import FileChange, placed
from lspedit.text.diff import Hunk, line_after, named_lines
from lspedit.text.document import EMPTY

Span = tuple[int, int]


class Coverage:
    """A set of lines, held as sorted spans that include both ends."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        joined: list[Span] = []
        for first, last in sorted(spans):
            if first > last:
                continue
            if joined and first <= joined[-1][1] + 1:
                joined[-1] = joined[-1][0], max(last, joined[-1][1])
            else:
                joined.append((first, last))
        self.spans = tuple(joined)

    def __or__(self, other: Coverage) -> Coverage:
        return Coverage(self.spans + other.spans) if other.spans else self

    def __sub__(self, other: Coverage) -> Coverage:
        return Coverage(gap for span in self.spans for gap in other.missing(*span))

    def __and__(self, other: Coverage) -> Coverage:
        return self - (self - other)

    def __bool__(self) -> bool:
        return bool(self.spans)

    def __str__(self) -> str:
        return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in self.spans)

    def missing(self, first: int, last: int) -> list[Span]:
        """The parts of a span that are not covered."""
        gaps = []
        for index in range(bisect_right(self.spans, first - 1, key=lambda span: span[1]), len(self.spans)):
            start, end = self.spans[index]
            if start > last:
                break
            if start > first:
                gaps.append((first, start - 1))
            first = end + 1
        return [*gaps, (first, last)] if first <= last else gaps

    def touches(self, first: int, last: int) -> bool:
        return first <= last and self.missing(first, last) != [(first, last)]

    def outside(self, hunks: Sequence[Hunk]) -> Coverage:
        """The covered lines that the hunks leave alone, at their new places."""
        changed = Coverage((hunk.old_start, hunk.old_end - 1) for hunk in hunks)
        inserted = Coverage((hunk.new_start, hunk.new_end - 1) for hunk in hunks)
        moved = ((line_after(hunks, first), line_after(hunks, last)) for first, last in (self - changed).spans)
        return Coverage(moved) - inserted

    def after(self, file: FileChange, *, is_author: bool) -> Coverage:
        """What is covered once edits have landed. Their author also knows every line that it wrote whole."""
        hunks = named_lines(file)
        known = [
            (hunk.new_start, hunk.new_end - 1)
            for hunk in hunks
            if (is_author or hunk.old_end > hunk.old_start) and not self.missing(hunk.old_start, hunk.old_end - 1)
        ]
        return self.outside(hunks) | Coverage(known + _written_whole(file) if is_author else known)


def _written_whole(file: FileChange) -> list[Span]:
    after = file.after or EMPTY
    written = (after.lines_within(begins, ends) for _, begins, ends in placed(file.edits))
    return [(lines.start, lines.stop - 1) for lines in written]
