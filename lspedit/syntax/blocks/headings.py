"""Blocks in prose: a heading's section runs to the next heading of its level or above."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from lspedit.syntax.blocks.bounds import Bounds
from lspedit.syntax.blocks.members import Block, Site, name_between
from lspedit.syntax.parsing import Parsed
from lspedit.syntax.spec import Rule
from lspedit.syntax.tokens import Span, before_space, past_indent, past_space

_RULE = Rule("heading", body="")
_CLOSING_MARKS = re.compile(rb"[ \t]#+$")


class Section(Block):
    def __init__(self, parsed: Parsed, parent: "Section | None", heading: Node, level: int) -> None:
        title = heading.child_by_field_name("heading_content")
        start, end = title.byte_range if title else (heading.start_byte, heading.start_byte)
        start, end = past_indent(parsed.source, start), max(start, before_space(parsed.source, end))
        if closing := _CLOSING_MARKS.search(parsed.source, start, end):
            end = before_space(parsed.source, closing.start())
        name = name_between(parsed, start, end)
        super().__init__(parsed, parent, Site(heading, parsed.root), heading, _RULE, "heading", name)
        self.level = level
        self.children = []

    def close(self, offset: int) -> None:
        source = self.parsed.source
        start = past_space(source, max(self.definition.start_byte, self.parsed.document.start))
        end = past_indent(source, before_space(source, offset))
        self.bounds = Bounds([], start, end, end, end)

    def children_in(self, spans: Sequence[Span] | None) -> list[Block]:
        return sections_in(self.children, spans)


def sections_in(siblings: list[Block], spans: Sequence[Span] | None) -> list[Block]:
    """Those from the first span to the last."""
    if not spans:
        return siblings if spans is None else []
    first = bisect_left(siblings, spans[0][0], key=lambda section: section.end)
    return siblings[first : bisect_right(siblings, spans[-1][1], key=lambda section: section.start)]


def sections(parsed: Parsed) -> list[Block]:
    top: list[Block] = []
    open_sections: list[Section] = []
    for heading, level in _headings(parsed):
        while open_sections and open_sections[-1].level >= level:
            open_sections.pop().close(heading.start_byte)
        parent = open_sections[-1] if open_sections else None
        open_sections.append(Section(parsed, parent, heading, level))
        (parent.children if parent else top).append(open_sections[-1])
    for section in open_sections:
        section.close(len(parsed.source))
    return top


def _headings(parsed: Parsed) -> Iterator[tuple[Node, int]]:
    """Those in quotes, lists and code are not the document's own."""
    spec, pending = parsed.spec, parsed.root.named_children[::-1]
    while pending:
        node = pending.pop()
        if node.type in spec.transparent or node.is_error:
            pending += reversed(node.named_children)
        elif node.type in spec.blocks:
            yield node, next((spec.headings[mark.type] for mark in node.children if mark.type in spec.headings), 1)
