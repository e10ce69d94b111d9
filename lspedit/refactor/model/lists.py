"""Takes items out of a list with commas, or lines out of a file, and keeps the layout of the rest."""

import re
from collections.abc import Iterator, Sequence

from lspedit.syntax.tokens import Span
from lspedit.text.content import keep_open_end
from lspedit.text.document import Document, Edit

_REST_OF_ITEM_LINE = re.compile(rb"[ \t]*,?[ \t]*((#|//)[^\r\n]*)?(\r\n?|\n)")
_COMMA_AFTER = re.compile(rb"[ \t]*,[ \t]*(\\(\r\n?|\n)[ \t]*)?")
_COMMA_BEFORE = re.compile(rb",[\s\\]*\Z")
_REST_OF_STATEMENT_LINE = re.compile(rb"[ \t]*;?[ \t]*((#|//)[^\r\n]*)?(\r\n?|\n|\Z)")
_SEMICOLON = re.compile(rb"[ \t]*;?[ \t]*")


def without_items(document: Document, items: Sequence[Span], leaves: Sequence[bool]) -> Iterator[Edit]:
    """At least one item must stay."""
    data, done = document.data, 0
    last_kept = max(index for index, goes in enumerate(leaves) if not goes)
    for index, (item_start, item_end) in enumerate(items):
        if not leaves[index]:
            continue
        line_start = document.line_start(document.line_at(item_start))
        is_continued = data.endswith((b"\\\n", b"\\\r\n"), 0, line_start)
        rest = _REST_OF_ITEM_LINE.match(data, item_end)
        comma_before = _COMMA_BEFORE.search(data, items[index - 1][1], item_start) if index > last_kept else None
        if rest and not is_continued and not data[line_start:item_start].strip():
            start, end = line_start, rest.end()
        elif comma_before and comma_before.start() >= done:
            start, end = comma_before.start(), item_end
        else:
            comma = _COMMA_AFTER.match(data, item_end)
            start, end = item_start, comma.end() if comma else item_end
        yield Edit(max(start, done), done := end, b"")


def with_item(document: Document, items: Sequence[Span], text: str, index: int) -> Edit:
    """Adds an item before the one at `index`, or after the last. It gets a line of its own where the others have."""
    start, end = items[min(index, len(items) - 1)]
    lead = document.data[document.line_start(document.line_at(start)) : start]
    gap = b" " if lead.strip() else document.newline + lead
    if index < len(items):
        return Edit(start, start, text.encode() + b"," + gap)
    rest = _REST_OF_ITEM_LINE.match(document.data, end)
    if rest and not lead.strip() and rest[0].lstrip().startswith(b","):
        return Edit(rest.end(), rest.end(), lead + text.encode() + b"," + document.newline)
    return Edit(end, end, b"," + gap + text.encode())


def without_statement(document: Document, start: int, end: int) -> Edit:
    """With its lines if it has them to itself, and with the blank lines that only set it apart."""
    first, rest = document.line_at(start), _REST_OF_STATEMENT_LINE.match(document.data, end)
    if document.data[document.line_start(first) : start].strip() or not rest:
        semicolon = _SEMICOLON.match(document.data, end)
        return Edit(start, semicolon.end() if semicolon else end, b"")
    last, above = document.line_at(end - 1), first
    while above > 1 and not document.line(above - 1).strip():
        above -= 1
    below = last
    while below < document.line_count and not document.line(below + 1).strip():
        below += 1
    if first == 1:
        last = below
    elif below == document.line_count or 0 < first - above <= below - last:
        first = above
    elif first > above:
        last = below
    return keep_open_end(document, (Edit(document.line_start(first), document.line_start(last + 1), b""),))[0]


def lines_before(document: Document, line: int, text: str) -> Edit:
    """Inserts whole lines, with the document's own line endings."""
    offset = document.line_start(line)
    new = b"".join(each + document.newline for each in text.encode().split(b"\n"))
    return keep_open_end(document, (Edit(offset, offset, new),))[0]
