"""Turns a caller's lines into edits that fit the document's line endings."""

from lspedit.text.document import Document, Edit


def content_lines(content: str) -> list[bytes]:
    """The lines of an op's `content`: one final newline is optional, and "" is no line."""
    return content.encode().splitlines()


def ending_at(document: Document, line: int) -> bytes:
    """A line's own ending, or the document's usual one where it has none."""
    return document.data[document.line_end(line) : document.line_start(line + 1)] or document.newline


def replace_lines(document: Document, first: int, last: int, lines: list[bytes]) -> Edit:
    """Replace whole lines, or insert before `first` where `last` is `first - 1`.

    Every new line gets an ending, even at the end of a document that has none there:
    `keep_open_end` settles that once for all the edits of a file.
    """
    old = document.lines(first, last)
    endings = [line[len(line.rstrip(b"\r\n")) :] or document.newline for line in old]
    if len(set(endings)) <= 1:
        ending = endings[0] if endings else document.newline
        new = ending.join([*lines, b""])
    else:
        new = b"".join(map(bytes.__add__, lines, _mixed_endings(old, endings, lines, document.newline), strict=False))
    return Edit(document.line_start(first), document.line_start(last + 1), new)


def _mixed_endings(old: list[bytes], endings: list[bytes], lines: list[bytes], usual: bytes) -> list[bytes]:
    """A line that is written again keeps its own ending."""
    if len(old) == len(lines):
        return endings
    known = {line.rstrip(b"\r\n"): ending for line, ending in zip(old, endings, strict=True)}
    return [known.get(line, usual) for line in lines]


def keep_open_end(document: Document, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
    """Adjust sorted line edits so that a document without a final newline still has none."""
    size = len(document.data)
    if not document.ends_open or not edits or edits[-1].end < size:
        return edits
    first = len(edits) - 1
    while first and edits[first - 1].end == edits[first].start:
        first -= 1
    start = edits[first].start
    new = b"".join(edit.new for edit in edits[first:])
    if start == size and new:
        new = document.newline + new
    elif not new and document.start < start < size:
        start = document.line_end(document.line_at(start) - 1)
    return (*edits[:first], Edit(start, size, new.removesuffix(b"\n").removesuffix(b"\r")))
