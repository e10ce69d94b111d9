"""Where each block op's edit goes: in a block's place, beside it, or over it and the gap that it leaves.

A replacement keeps the comments and decorators that its content does not bring. An insert is set as far from its
neighbours as they are from each other.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import hangs
from lspedit.syntax.blocks.indentation import Piece, depth_of, needed_after, require_room
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.siblings import Siblings, is_tall
from lspedit.syntax.parsing import Parsed
from lspedit.text.content import replace_lines
from lspedit.text.document import Edit

_ONLY_CLOSES = re.compile(rb"[])}]+;?|end|</[\w-]+>")
_OPENS_SECTION = re.compile(rb"[ \t]*(# *(if|el|region)|\w[\w ]*:[ \t]*\r?\n)")
_CLOSES_SECTION = re.compile(rb"# *(end|el)")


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


class Insert(NamedTuple):
    piece: Piece
    separator: bytes | None

    @property
    def text(self) -> bytes:
        return self.piece.text(needed_after(self.piece.code, self.separator))


def insertion(
    block: Block, siblings: Siblings, inserts: Sequence[Insert], is_after: bool, removed: Sequence[Edit]
) -> Edit:
    """On lines of their own, unless the block shares its line or will once the sorted `removed` are gone."""
    offset = _line_below(block, siblings) if is_after else _line_above(block, siblings)
    if offset is None or _is_inside(offset, removed):
        offset, text = block.bounds.separator_end if is_after else block.start, _inline(block, inserts, is_after)
    else:
        text = _own_lines(block, siblings, inserts, offset, is_after)
    return Edit(offset, offset, text.replace(b"\n", block.parsed.document.newline))


def _is_inside(offset: int, edits: Sequence[Edit]) -> bool:
    index = bisect_left(edits, offset, key=lambda edit: edit.start)
    return index > 0 and offset < edits[index - 1].end


def _shares_lines_as_statement(block: Block) -> bool:
    return block.parsed.language.is_code and not block.site.separators


def _line_above(block: Block, siblings: Siblings) -> int | None:
    """The start of the block's line, if only other statements stand before the block on it."""
    parsed, start = block.parsed, block.start
    index = siblings.index(block) if _shares_lines_as_statement(block) else 0
    while index and not tokens.starts_line(parsed, start):
        index -= 1
        start = siblings.spans[index][0]
    return tokens.line_start(parsed, start) if tokens.starts_line(parsed, start) else None


def _line_below(block: Block, siblings: Siblings) -> int | None:
    """The start of the next line, if that is still inside the block's container."""
    parsed, source, end = block.parsed, block.parsed.source, block.end
    if _shares_lines_as_statement(block):
        for index in range(siblings.index(block) + 1, len(siblings.spans)):
            if source.find(b"\n", end, siblings.spans[index][0]) >= 0:
                break
            end = siblings.stop(index)
        end += source.startswith(b";", end)
    following = tokens.code_after(parsed, end)
    ends_line = following == len(source) or source.find(b"\n", end, following) >= 0
    opens_line = hangs(parsed, block.start) or _line_above(block, siblings) is not None
    return tokens.next_line(source, end) if ends_line and opens_line else None


def _own_lines(block: Block, siblings: Siblings, inserts: Sequence[Insert], offset: int, is_after: bool) -> bytes:
    source = block.parsed.source
    indent = b"" if block.parsed.spec.indentation == "literal" else depth_of(block)
    lines = [indent + insert.text + b"\n" for insert in inserts]
    tall = [block.kind == "heading" or is_tall(insert.piece.fragment.first_block) for insert in inserts]
    row = [is_tall(block), *tall] if is_after else [*tall, is_tall(block)]
    # In prose, only a heading with a mark in front can follow a paragraph directly.
    starts = [source[block.start : block.start + 1], *(insert.text[:1] for insert in inserts)]
    least = int(block.kind == "heading" and set(starts) != {b"#"})
    gaps = [b"\n" * max(siblings.spacing(block, pair, is_after), least) for pair in pairwise(row)]

    # The gap that the block had on this side is now the new one's, and a function wants more than a variable did.
    widening = b""
    has_neighbour = 0 <= siblings.index(block) + (1 if is_after else -1) < len(siblings.spans)
    if has_neighbour and tall[-1 if is_after else 0] and not is_tall(block):
        neighbour = tokens.past_space(source, offset) if is_after else tokens.before_space(source, offset)
        present = source.count(b"\n", *sorted((offset, neighbour))) - (not is_after)
        widening = b"\n" * (siblings.spacing(block, (True, False), is_after) - present)
    if is_after:
        return b"".join(map(bytes.__add__, gaps, lines, strict=False)) + widening
    return widening + b"".join(map(bytes.__add__, lines, gaps, strict=False))


def _inline(block: Block, inserts: Sequence[Insert], is_after: bool) -> bytes:
    parsed, bounds, spec = block.parsed, block.bounds, block.parsed.spec
    new_line = b"\n" + depth_of(block)
    is_separated = bounds.separator_end > bounds.stop
    has_own_line = hangs(parsed, block.start) and (not is_separated or tokens.ends_line(parsed.source, block.end))
    space = new_line if has_own_line and (spec.bullets or block.site.separators) else b" "

    def joiner(text: bytes) -> bytes:
        is_closed = text.endswith((b";", b",")) or (text.endswith(b"}") and spec.braces_end_statements)
        return b"" if is_closed or block.site.separators else spec.joiner.encode()

    text = joiner(parsed.source[bounds.core : bounds.separator_end]) + space if is_after else b""
    for insert in inserts:
        require_room(insert.piece, block)
        if insert.piece.ends_in_line_comment:
            text += insert.text + new_line
        elif is_after and insert is inserts[-1]:
            text += insert.text + (joiner(insert.text) if is_separated else b"")
        else:
            text += insert.text + joiner(insert.text) + space
    return text


def end_with_separator(block: Block, siblings: Siblings) -> int:
    """A separator may stand on a later line than its item."""
    separator = siblings.separator_after(siblings.index(block)) if siblings.separators else None
    return block.end if separator is None else max(block.end, separator + 1)


def removal(first: Block, last: Block, siblings: Siblings) -> Edit:
    parsed, source = first.parsed, first.parsed.source
    start, end = first.start, end_with_separator(last, siblings)
    has_earlier, has_later = siblings.index(first) > 0, siblings.index(last) + 1 < len(siblings.spans)
    ends_line = tokens.ends_line(source, end)
    if ends_line and tokens.starts_line(parsed, start):
        return _whole_lines(first, end, has_earlier, has_later)
    if has_later and (not ends_line or not has_earlier or hangs(parsed, start)):
        return Edit(start, tokens.past_space(source, end), b"")
    previous = max(tokens.before_space(source, start), parsed.document.start)
    joins = has_earlier and not siblings.separators and end == last.bounds.stop
    if joins and siblings.separator_after(siblings.index(first) - 1) == previous - 1:
        previous -= 1
    stays_apart = tokens.comment_at(parsed, previous - 1) or source.startswith(
        b"#", tokens.line_start(parsed, previous)
    )
    return Edit(start if stays_apart and tokens.starts_line(parsed, start) else previous, end, b"")


def taking_semicolon(parsed: Parsed, edit: Edit) -> Edit | None:
    """The removal of a list's last item with the rest of its line, if that is a semicolon under a comment."""
    source, previous = parsed.source, tokens.before_space(parsed.source, edit.start)
    if not source.startswith(b";", edit.end) or not tokens.comment_at(parsed, previous - 1):
        return None
    comment = tokens.comment_at(parsed, tokens.past_indent(source, edit.end + 1))
    end = comment[1] if comment else edit.end + 1
    return Edit(previous, end, b"") if tokens.ends_line(source, end) else None


def _whole_lines(first: Block, end: int, has_earlier: bool, has_later: bool) -> Edit:
    """Of the blank lines above and below, the wider gap stays; at the edge of a container, the outer one."""
    parsed, source = first.parsed, first.parsed.source
    top, bottom = tokens.line_start(parsed, first.start), tokens.next_line(source, end)
    previous, following = tokens.before_space(source, top), tokens.past_space(source, bottom)
    opens_file, ends_file = previous <= parsed.document.start, following == len(source)
    above = parsed.document.start if opens_file else tokens.next_line(source, previous)
    below = len(source) if ends_file else tokens.line_start(parsed, following)
    indent = tokens.indent_at(parsed, first.start)
    if tokens.comment_at(parsed, following):
        has_later = has_later or tokens.indent_at(parsed, following) == indent
    elif below == bottom and _CLOSES_SECTION.match(source, following):
        has_later = False
    if comment := tokens.comment_at(parsed, previous - 1):
        has_earlier = has_earlier or bool(above < top and indent and tokens.indent_at(parsed, comment[0]) == indent)
    elif above == top and parsed.language.is_code and _OPENS_SECTION.match(source, tokens.line_start(parsed, previous)):
        has_earlier = False
    if opens_file:
        return Edit(top if not ends_file else above, below, b"")
    if not has_later:
        return Edit(above, bottom, b"")
    keeps_above = not has_earlier or source.count(b"\n", above, top) > source.count(b"\n", bottom, below)
    return Edit(top, below, b"") if keeps_above else Edit(above, bottom, b"")
