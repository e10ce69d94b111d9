"""What stands beside a block in its container, and how far apart such things are set."""

from bisect import bisect_left
from functools import cached_property
from itertools import pairwise

from tree_sitter import Node

from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import code_end, is_decorating_call
from lspedit.syntax.blocks.find import peers
from lspedit.syntax.blocks.members import VALUE_KINDS, Block, select

_NEAR = 6


class Siblings:
    """The items of the container of a block: other blocks, and whatever else is code."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self.parsed = block.parsed
        self.separators = block.site.separators

    @cached_property
    def _neighbours(self) -> list[Block]:
        return peers(self._block)

    @cached_property
    def spans(self) -> list[tokens.Span]:
        site, spec = self._block.site, self.parsed.spec
        if spec.headings:
            return [(each.definition.start_byte, each.end) for each in self._neighbours]
        if self._block.rule.each and site.group:
            return [node.byte_range for node in self._items_of_group()]
        ignored = spec.comments | spec.decorators | spec.trailers
        spans: list[tokens.Span] = []
        for child in site.container.children:
            is_divider = self.separators == b"," and self.parsed.source.startswith(b";", child.start_byte)
            if is_divider or child.type in spec.dividers:
                if child.start_byte > site.node.start_byte:
                    break
                spans = []
            elif is_decorating_call(self.parsed, child):
                continue
            elif child.is_named and not child.is_extra and child.type not in ignored and not self._is_head(child):
                spans.append(child.byte_range)
        return spans

    def _items_of_group(self) -> list[Node]:
        step = self._block.rule.each.split()[-1]
        return select(self._block.site.container, step)

    def _is_head(self, child: Node) -> bool:
        """A table or an element is its own container, and its name is none of its items."""
        parent = self._block.parent
        return parent is not None and child.start_byte <= parent.name_start < child.end_byte

    def index(self, block: Block) -> int:
        return bisect_left(self.spans, (block.site.node.start_byte, 0))

    def stop(self, index: int) -> int:
        """Where the code of an item ends."""
        return code_end(self.parsed, *self.spans[index], self.separators)

    def separator_after(self, index: int) -> int | None:
        source = self.parsed.source
        offset = tokens.code_after(self.parsed, self.stop(index))
        return offset if offset < len(source) and source[offset] in (self.separators or b";") else None

    @property
    def ends_in_separator(self) -> bool:
        return self.separator_after(len(self.spans) - 1) is not None

    def spacing(self, block: Block, tall: tuple[bool, bool], is_after: bool) -> int:
        """The blank lines between two things, tall or not, as the blocks near this one have them."""
        gaps = self._gaps_near(block, is_after)
        alike = [(distance, gap) for distance, gap, pair in gaps if sorted(pair) == sorted(tall)]
        if not any(tall):
            return min(((distance // 2, gap) for distance, gap in alike), default=(0, 0))[1]
        alike = alike or [(distance, gap) for distance, gap, pair in gaps if any(pair)]
        is_top = block.parent is None and block.site.container == self.parsed.root
        return min(alike, default=(0, self.parsed.spec.top_spacing if is_top else 1))[1]

    def _gaps_near(self, block: Block, is_after: bool) -> list[tuple[int, int, tuple[bool, bool]]]:
        """Each gap between two blocks: its rank by distance, its blank lines, and which of the two are tall."""
        source, index = self.parsed.source, self.index(block)
        if self.parsed.spec.headings:
            near = self._neighbours[max(index - _NEAR, 0) : index + _NEAR + 1]
        else:
            window = [(self.spans[max(index - _NEAR, 0)][0], self.spans[min(index + _NEAR, len(self.spans) - 1)][1])]
            near = peers(block, window)
        own = sum(each.site.node.start_byte < block.site.node.start_byte for each in near)
        gaps = []
        for place, (first, second) in enumerate(pairwise(near)):
            if tokens.past_space(source, first.end) == second.start and (
                rows := source.count(b"\n", first.end, second.start)
            ):
                rank = 2 * (place - own) + (not is_after) if place >= own else 2 * (own - place - 1) + is_after
                gaps.append((rank, rows - 1, (is_tall(first), is_tall(second))))
        return gaps


def is_tall(block: Block | None) -> bool:
    """Whether it is of a kind that is usually set apart by blank lines."""
    return block is not None and block.kind not in VALUE_KINDS and block.kind != "macro"
