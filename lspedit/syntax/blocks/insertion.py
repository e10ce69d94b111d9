"""Where new blocks go beside an old one, and what is set between them."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import hangs
from lspedit.syntax.blocks.content import Piece, needed_after, require_room
from lspedit.syntax.blocks.indentation import depth_of
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.siblings import Siblings, is_tall
from lspedit.text.document import Edit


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
        return b"".join(map(bytes.__add__, gaps, lines)) + widening
    return widening + b"".join(map(bytes.__add__, lines, gaps))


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
