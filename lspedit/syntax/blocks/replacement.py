"""The edit that puts content in place of a block, keeping what the content does not bring."""

import re
from itertools import pairwise
from typing import NamedTuple

from lspedit.syntax import tokens
from lspedit.syntax.blocks.content import Piece, needed_after, require_room
from lspedit.syntax.blocks.indentation import depth_of
from lspedit.syntax.blocks.members import Block
from lspedit.text.content import replace_lines
from lspedit.text.document import Edit

_ONLY_CLOSES = re.compile(rb"[])}]+;?|end|</[\w-]+>")


class Replacement(NamedTuple):
    edit: Edit
    needs: tuple[int, int]
    kept: list[str]


def replacement(block: Block, piece: Piece, keep: bool, separator: bytes | None) -> Replacement:
    """`separator` is what must follow the content, or None for whatever followed the block."""
    source, bounds = block.parsed.source, block.bounds
    brought = {part.is_comment for part in piece.parts}
    staying = [part for part in bounds.lead if keep and part.is_comment not in brought]
    start, lead = _lead(block, piece, {part.start for part in staying})
    if not (tokens.starts_line(block.parsed, bounds.start) and tokens.ends_line(source, bounds.end)):
        require_room(piece, block)
    if separator is None:
        separator = source[bounds.stop : bounds.separator_end] or b";" * _would_run_on(block, piece)
    if block.site.separators == b";":
        separator = needed_after(piece.code, separator) or b""
    text, end = piece._replace(lead=lead).text(separator), bounds.end

    decorators = sum(not part.is_comment for part in staying)
    kept = ["comment"] * (decorators < len(staying))
    kept += ["decorators" if decorators > 1 else "decorator"] * bool(decorators)
    if keep and not piece.tail.strip() and (comment := _trailing_comment(block)):
        kept.append("trailing comment")
        # Nothing may follow the word that ends a here document.
        ends_in_word = piece.fragment.line_kinds[-1] == "string" and piece.code[-1:].isalnum()
        text = comment.strip() + b"\n" + depth_of(block) + text if ends_in_word else text.rstrip() + comment
    elif not tokens.ends_line(source, end):
        text += b"\n" + depth_of(block) if piece.ends_in_line_comment else b""
    elif piece.tail[-1:].isspace():
        end = tokens.past_indent(source, end)
    first = next((part.start for part in bounds.lead if part not in staying), bounds.core)
    return Replacement(_fitted(block, start, end, text), (block.parsed.document.line_at(first), block.last_line), kept)


def _would_run_on(block: Block, piece: Piece) -> bool:
    """Whether the next statement would be read as part of content that leaves out the block's optional semicolon."""
    parsed, source, stop = block.parsed, block.parsed.source, block.bounds.stop
    if not parsed.spec.joiner or source[stop - 1 : stop] != b";" or piece.code.endswith(b";"):
        return False
    following = tokens.code_after(parsed, stop)
    shares_line = source.find(b"\n", stop, following) < 0 and following < len(source)
    return source.startswith((b"(", b"[", b"`"), following) or (shares_line and not piece.code.endswith(b"}"))


def _lead(block: Block, piece: Piece, staying: set[int]) -> tuple[int, bytes]:
    """Where the edit starts, and the comments and decorators that it writes there: a comment goes first."""
    edges = [*(part.start for part in block.bounds.lead), block.bounds.core]
    brings_comment = any(part.is_comment for part in piece.parts)
    start = edges[0] if brings_comment or piece.front else next(edge for edge in edges if edge not in staying)
    spans = (span for span in pairwise(edges) if span[0] in staying and span[0] >= start)
    again = b"".join(block.parsed.source[slice(*span)] for span in spans).replace(b"\r\n", b"\n")
    return start, piece.lead + again if brings_comment else again + piece.lead


def _trailing_comment(block: Block) -> bytes:
    """The comment after a block, where it is about the whole block and not about the last line of its body."""
    parsed, bounds = block.parsed, block.bounds
    if bounds.end == bounds.separator_end or tokens.ends_line(parsed.source, bounds.separator_end):
        return b""
    last = tokens.line_start(parsed, bounds.stop)
    if last > block.name_start:
        indent = depth_of(block)
        if not parsed.source.startswith(indent, last):
            return b""
        if not _ONLY_CLOSES.fullmatch(parsed.source, last + len(indent), bounds.stop):
            return b""
    return parsed.source[bounds.separator_end : bounds.end].replace(b"\r\n", b"\n")


def _fitted(block: Block, start: int, end: int, text: bytes) -> Edit:
    """An edit whose text takes the line endings of the lines that it replaces."""
    document = block.parsed.document
    if b"\n" not in text or b"\r" not in document.data:
        return Edit(start, end, text)
    first, last = document.line_at(start), document.line_at(max(end - 1, start))
    new = replace_lines(document, first, last, text.split(b"\n")).new
    return Edit(start, end, new.removesuffix(b"\n").removesuffix(b"\r"))
