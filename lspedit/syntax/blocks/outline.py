"""Shorter views of a document: its signatures, and its code without comments."""

from typing import Literal

from lspedit.syntax import tokens
from lspedit.syntax.blocks.find import Block, walk
from lspedit.syntax.blocks.members import VALUE_KINDS
from lspedit.syntax.parsing import Parsed


def outline_lines(parsed: Parsed) -> list[int]:
    """The lines of each block's signature."""
    limit, line_at = parsed.spec.outline_depth, parsed.document.line_at
    lines: set[int] = set()
    for block in walk(parsed, enters=lambda block: limit is None or len(block.names) < limit):
        lines.update(range(line_at(block.bounds.core), line_at(_signature_end(block)) + 1))
    return sorted(lines)


def _signature_end(block: Block) -> int:
    if block.kind in VALUE_KINDS or not block.parsed.language.is_code:
        return block.name_start
    if block.kind == "test":
        return block.name_start
    if block.bodies:
        return max(tokens.code_before(block.parsed, block.bodies[0].start_byte) - 1, block.name_start)
    return block.bounds.stop - 1 if block.kind in ("function", "method") else block.name_start


def without_comments(parsed: Parsed) -> list[tuple[int, bytes]]:
    """The numbered lines that hold code, without their comments."""
    data, pieces, kept_from = parsed.source, [], parsed.document.start
    for leaf in tokens.leaves(parsed.root, parsed.spec.comments):
        if leaf.type in parsed.spec.comments:
            start, end = max(leaf.start_byte, kept_from), leaf.end_byte
            pieces += [data[kept_from:start], b"\n" * data.count(b"\n", start, end)]
            kept_from = end
    lines = b"".join([*pieces, data[kept_from:]]).splitlines()
    return [(number, line.rstrip()) for number, line in enumerate(lines, 1) if line.strip()]


def context_at(parsed: Parsed, offset: int) -> Literal["code", "comment", "string"]:
    """What the byte at an offset is part of. An interpolation is code."""
    spec = parsed.spec
    context: Literal["code", "string"] = "code"
    for node in tokens.nodes_at(parsed.root, offset):
        if node.type in spec.comments:
            return "comment"
        if node.type in spec.strings and node.is_named:
            context = "string"
        elif node.type in spec.interpolations:
            context = "code"
    return context
