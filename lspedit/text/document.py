"""A document is immutable UTF-8 bytes, so a byte that no edit names cannot change."""

import codecs
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256
from itertools import accumulate
from typing import NamedTuple

BOM = codecs.BOM_UTF8
MARKS = {
    "utf-32-le": "\ufdd0".encode(),
    "utf-32-be": "\ufdd1".encode(),
    "utf-16-le": "\ufdd2".encode(),
    "utf-16-be": "\ufdd3".encode(),
    "utf-8": "\ufdd4".encode(),
}
"""What a document has for a BOM where its file's byte order mark overrides the encoding that its path would have.

They are Unicode's noncharacters, as long as a BOM. Being bytes of the document, a mark goes with it through every
edit, plan and stored version, so that even a deleted file comes back in its own encoding.
"""
_STARTS = (BOM, *MARKS.values())
_BYTES_SPLIT_AT_A_TIME = 1 << 18

# Python's own "replace" folds several bad bytes into one character, which would shift columns.
codecs.register_error("lspedit.each_byte", lambda error: ("\ufffd", error.start + 1))


def readable(data: bytes) -> str:
    """The text of some bytes, with U+FFFD for each one that is not UTF-8."""
    return data.decode("utf-8", "lspedit.each_byte")


class Edit(NamedTuple):
    """Replaces the bytes from `start` up to `end`."""

    start: int
    end: int
    new: bytes


class Document:
    """One version of a file's content.

    Lines count from 1 and end at LF, CRLF or CR only, as in LSP. A BOM stands before line 1,
    and nothing after the last line ending is a line.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.start = len(BOM) if data.startswith(_STARTS) else 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and self.data == other.data

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Document({self.data[:200]!r})"

    @cached_property
    def digest(self) -> bytes:
        return sha256(self.data).digest()

    @property
    def text(self) -> str:
        """The content as an editor or a server holds it: decoded, without a BOM."""
        return readable(self.data[self.start :])

    @property
    def with_plain_bom(self) -> bytes:
        """The data with a BOM for any other mark, as parsers and diffs know it."""
        return self.data if not self.start or self.data.startswith(BOM) else BOM + self.data[self.start :]

    @cached_property
    def is_utf8(self) -> bool:
        return self.data.isascii() or len(self.data.decode("utf-8", "ignore").encode()) == len(self.data)

    @cached_property
    def newline(self) -> bytes:
        """The line ending that most lines have."""
        if b"\r" not in self.data:
            return b"\n"
        crlf = self.data.count(b"\r\n")
        counts = {b"\n": self.data.count(b"\n") - crlf, b"\r\n": crlf, b"\r": self.data.count(b"\r") - crlf}
        return max(counts, key=counts.__getitem__)

    @property
    def ends_open(self) -> bool:
        """Whether the last line lacks an ending."""
        return len(self.data) > self.start and self.data[-1] not in b"\r\n"

    @cached_property
    def _starts(self) -> array[int]:
        starts = array("I", [self.start])
        # A piece at a time, since a list of millions of lines takes many times the room of their text.
        while (start := starts[-1]) < len(self.data):
            end = self.data.find(b"\n", start + _BYTES_SPLIT_AT_A_TIME) + 1 or len(self.data)
            lengths = map(len, self.data[start:end].splitlines(keepends=True))
            starts.fromlist(list(accumulate(lengths, initial=starts.pop())))
        return starts

    @cached_property
    def line_count(self) -> int:
        if "_starts" in self.__dict__ or b"\r" in self.data:
            return len(self._starts) - 1
        return self.data.count(b"\n") + self.ends_open

    def line_start(self, line: int) -> int:
        """The offset at which a line starts; past the last line, the end of the document."""
        starts = self._starts
        return starts[line - 1] if line <= len(starts) else starts[-1]

    def line_end(self, line: int) -> int:
        """The offset of a line's ending."""
        start, end = self.line_start(line), self.line_start(line + 1)
        return (
            end - 2 if self.data.endswith(b"\r\n", start, end) else end - self.data.endswith((b"\n", b"\r"), start, end)
        )

    def line_at(self, offset: int) -> int:
        """The line that holds an offset. After a final line ending that is `line_count + 1`."""
        starts = self._starts
        line = bisect_right(starts, offset) or 1
        return line - 1 if line == len(starts) and self.ends_open else line

    def line(self, line: int) -> bytes:
        """A line without its ending."""
        return self.data[self.line_start(line) : self.line_end(line)]

    def lines_within(self, start: int, end: int) -> range:
        """The lines whose whole text lies between two offsets."""
        if start == end:
            return range(0)
        first, last = self.line_at(start), self.line_at(end - 1)
        return range(first + (self.line_start(first) < start), last + (self.line_end(last) <= end))

    def stretch(self, first: int, end: int) -> bytes:
        """The lines from `first` up to `end`, as one piece."""
        return self.data[self.line_start(first) : self.line_start(end)]

    def lines(self, first: int, last: int) -> list[bytes]:
        """The lines from `first` to `last`, with their endings."""
        return self.stretch(first, last + 1).splitlines(keepends=True)

    def edited(self, edits: Iterable[Edit]) -> Document:
        """The document after sorted, disjoint edits."""
        data, kept_from = memoryview(self.data), 0
        pieces: list[bytes | memoryview] = []
        for start, end, new in edits:
            pieces += (data[kept_from:start], new)
            kept_from = end
        return Document(b"".join([*pieces, data[kept_from:]])) if pieces else self


EMPTY = Document(b"")
