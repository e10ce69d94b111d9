"""Beside a syntax error a node's extent is the parser's guess. It is trusted only where the layout agrees."""

from lspedit.results import Refusal
from lspedit.syntax import tokens
from lspedit.syntax.blocks.members import Block


def require_reliable(block: Block) -> None:
    parsed = block.parsed
    if not parsed.root.has_error or parsed.spec.headings or _is_reliable(block):
        return
    lines = [parsed.document.line_at(fault.start_byte) for fault in tokens.faults(parsed.root)]
    line = min(lines, key=lambda line: max(block.first_line - line, line - block.last_line, 0))
    raise Refusal(
        "invalid",
        f"{parsed.path}: the code near line {line} does not parse, so it is not certain where #{block.path} "
        "begins and ends. Edit it with a line op or replace_text.",
    )


def _is_reliable(block: Block) -> bool:
    parsed, source, node = block.parsed, block.parsed.source, block.site.node
    above, below = tokens.code_before(parsed, block.start), tokens.code_after(parsed, block.end)
    broken_above = _is_in_fault(block, above - 1)
    if broken_above and source.count(b"\n", above, block.start) < 2 and source[above - 1] not in b";{},":
        return False
    alone = tokens.starts_line(parsed, block.start) and tokens.ends_line(source, block.end)
    if not (node.has_error or broken_above or _is_in_fault(block, below) or block.site.container.is_error):
        # A lost or a stray brace shifts the ends of blocks that parse well, and shows as an error only further on.
        return not (alone and (_closes_another(block) or (parsed.language.is_code and _continues_below(block, below))))
    if not alone:
        return not node.has_error and source[below : below + 1] in b",}]"
    if _continues_below(block, below) or _closes_another(block):
        return False
    return not (tokens.imbalance(parsed, node) or _holds_a_neighbour(block))


def _is_in_fault(block: Block, offset: int) -> bool:
    """Whether the byte is in an error node beside the block, or ends a node that lacks its last token."""
    if not 0 <= offset < len(block.parsed.source):
        return False
    start, end = block.site.node.byte_range
    for node in tokens.nodes_at(block.parsed.root, offset):
        if not node.has_error:
            break
        is_beside = node.end_byte <= start or node.start_byte >= end
        if is_beside and (node.is_error or (node.end_byte == offset + 1 and node.children[-1].is_missing)):
            return True
    return False


def _continues_below(block: Block, below: int) -> bool:
    parsed = block.parsed
    if below >= len(parsed.source):
        return False
    deeper = tokens.width(tokens.indent_at(parsed, below)) > tokens.width(tokens.indent_at(parsed, block.start))
    return deeper or (parsed.source[below : below + 1] == b"{" and parsed.language.is_code)


def _closer(block: Block) -> int | None:
    """The offset of its last line, if that only closes it."""
    last = tokens.line_start(block.parsed, block.bounds.stop - 1)
    return last if block.parsed.source[last : block.bounds.stop].strip() in (b"}", b"};", b"end") else None


def _closes_another(block: Block) -> bool:
    """Whether the brace or `end` of its body stands at another depth than the block."""
    parsed, last = block.parsed, block.bounds.stop - 1
    has_braces = any(parsed.source.startswith(b"{", body.start_byte) and body.end_byte >= last for body in block.bodies)
    if not has_braces and _closer(block) is None:
        return False
    if parsed.source.find(b"\n", block.name_start, last) < 0:
        return False
    if tokens.indent_at(parsed, last) == tokens.indent_at(parsed, block.start):
        return False
    # Some styles put the closing brace at the end of the body's last line.
    return _closer(block) is not None or tokens.imbalance(parsed, parsed.root) > 0


def _holds_a_neighbour(block: Block) -> bool:
    """Whether a line inside it starts a word no deeper than the block itself."""
    parsed, bounds = block.parsed, block.bounds
    if block.kind == "namespace":
        return False
    depth = tokens.width(tokens.indent_at(parsed, block.start))
    offset = tokens.next_line(parsed.source, max(block.name_end, bounds.core))
    whole = parsed.spec.strings | parsed.spec.comments
    for leaf in tokens.leaves(block.site.node, whole, _closer(block) or bounds.stop):
        start = leaf.start_byte
        if start >= offset and parsed.source[start : start + 1].isalpha() and tokens.starts_line(parsed, start):
            is_label = parsed.source[start : tokens.next_line(parsed.source, start)].split()[0].endswith(b":")
            if tokens.width(tokens.indent_at(parsed, start)) <= depth and not (is_label and parsed.language.is_code):
                return True
    return False
