"""Writes a list in parentheses anew, with the line breaks and comments of the old one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from lspedit.text.document import Document


class Entry(NamedTuple):
    text: bytes
    old: Node | None = None
    """The item whose comments it takes along."""


def items_of(listed: Node) -> list[Node]:
    return [child for child in listed.named_children if not child.is_extra]


def relisted(document: Document, listed: Node, entries: Sequence[Entry], trailing_comma: bool) -> bytes:
    data, items = document.data, items_of(listed)
    if any(child.is_extra for child in listed.children):
        return _with_comments(document, listed, entries, trailing_comma)
    if not (items and entries):
        return b"(%b)" % b", ".join(each.text for each in entries)
    opening, closing = data[listed.start_byte : items[0].start_byte], data[items[-1].end_byte : listed.end_byte]
    gaps = [data[left.end_byte : right.start_byte] for left, right in pairwise(items)]
    is_stacked = len(opening) > 1 and b"," in closing
    gaps += [gaps[-1] if gaps else b"," + opening[1:] if is_stacked else b", "] * len(entries)
    body = b"".join(each.text + gap for each, gap in zip(entries[:-1], gaps, strict=False))
    return opening + body + entries[-1].text + closing


def _with_comments(document: Document, listed: Node, entries: Sequence[Entry], trailing_comma: bool) -> bytes:
    """A comment belongs to the item that ends on its line before it, and otherwise to the next. None is dropped."""
    data, items = document.data, items_of(listed)
    above: dict[Node | None, list[bytes]] = {}
    beside: dict[Node | None, list[bytes]] = {}
    for comment in (child for child in listed.children if child.is_extra):
        text, line = data[comment.start_byte : comment.end_byte].rstrip(), document.line_at(comment.start_byte)
        before = next((each for each in reversed(items) if each.end_byte <= comment.start_byte), None)
        after = next((each for each in items if each.start_byte >= comment.end_byte), None)
        leads = after is not None and not data[comment.end_byte : after.start_byte].strip(b" \t")
        is_beside = not leads and document.line_at(before.end_byte if before else listed.start_byte) == line
        (beside.setdefault(before, []) if is_beside else above.setdefault(after, [])).append(text)
    kept = {each.old for each in entries}
    orphans = [
        text
        for item in (*items, None)
        if item is None or item not in kept
        for text in (*above.pop(item, ()), *(beside.pop(item, ()) if item else ()))
    ]
    if document.line_at(listed.start_byte) == document.line_at(listed.end_byte - 1):
        parts = [
            b" ".join([*above.get(each.old, ()), each.text, *(beside.get(each.old, ()) if each.old else ())])
            for each in entries
        ]
        return b"(%b)" % b" ".join([*beside.get(None, ()), b", ".join(parts), *orphans]).strip()
    outer = _indent_at(document, listed.start_byte)
    starts = (
        each.start_byte
        for each in listed.named_children
        if document.line_at(each.start_byte) > document.line_at(listed.start_byte)
    )
    inner = next((_indent_at(document, start) for start in starts), outer + b"    ")
    gap = (
        b"  " if any(child.is_extra and data.startswith(b"#", child.start_byte) for child in listed.children) else b" "
    )
    lines: list[bytes] = []
    for each in entries:
        lines += above.get(each.old, ()) if each.old else ()
        is_open = each is entries[-1] and (each.text.startswith(b"...") or not trailing_comma)
        lines.append(gap.join([each.text + b"," * (not is_open), *(beside.get(each.old, ()) if each.old else ())]))
    body = b"".join(document.newline + inner + line for line in (*lines, *orphans))
    return gap.join([b"(", *beside.get(None, ())]) + body + document.newline + outer + b")"


def _indent_at(document: Document, offset: int) -> bytes:
    line = document.line(document.line_at(offset))
    return line[: len(line) - len(line.lstrip())]
