"""Symbols, folding and selection ranges from the syntax tree, for documents whose backends offer none."""

from collections.abc import Callable, Iterator
from typing import Any

from lsprotocol.types import SymbolKind
from tree_sitter import Node

from lspedit.lsp.rpc import Json
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.syntax.blocks.find import Block, blocks, walk
from lspedit.syntax.languages import language_for, language_named
from lspedit.syntax.parsing import Parsed, parse
from lspedit.text.positions import Positions

_KINDS = {kind.name.lower(): kind for kind in SymbolKind} | {
    "heading": SymbolKind.String,
    "table": SymbolKind.Object,
    "impl": SymbolKind.Object,
    "trait": SymbolKind.Interface,
    "type": SymbolKind.Class,
    "rule": SymbolKind.Class,
    "variant": SymbolKind.EnumMember,
    "macro": SymbolKind.Function,
}
# JSON encoders recurse, and no outline is read this far down.
_DEEPEST = 100


def parsed_buffer(mirror: Mirror, uri: str) -> Parsed | None:
    """A buffer whose name tells no language is parsed as the one that the editor gives it."""
    if (buffer := mirror.buffers.get(uri)) is None:
        return None
    path = buffer.path or ""
    if language_for(path) is None and (language := language_named(buffer.language_id)):
        path = language.patterns[0].replace("*", "buffer")
    return parse(path, buffer.current.document())


def symbols(parsed: Parsed, _: Json) -> list[Json]:
    positions = Positions(parsed.document)

    def symbol(block: Block, depth: int) -> Json:
        # VS Code rejects the whole outline if a name is blank, or lies outside its symbol.
        start, end = min(block.start, block.name_start), max(block.end, block.name_end)
        return {
            "name": block.name if block.name.strip() else '""',
            "kind": _KINDS.get(block.kind, SymbolKind.Field).value,
            "range": positions.range(start, end),
            "selectionRange": positions.range(block.name_start, block.name_end),
            "children": [symbol(child, depth + 1) for child in block.children] if depth < _DEEPEST else [],
        }

    return [symbol(block, 1) for block in blocks(parsed)]


def folding_ranges(parsed: Parsed, _: Json) -> list[Json]:
    line_at = parsed.document.line_at
    folds: dict[int, Json] = {}

    def fold(first: int, last: int, kind: str | None = None) -> None:
        if last > first:
            folds.setdefault(first, {"startLine": first - 1, "endLine": last - 1} | ({"kind": kind} if kind else {}))

    for node in _spanning_nodes(parsed.root):
        opener, closer = node.child(0) if node.child_count else None, _last_token(node)
        # A node that opens with another, such as an indented body, has no first line of its own to fold under.
        if opener is None or not opener.is_named or opener.child_count == 0:
            last = line_at(node.end_byte - 1)
            closes_alone = (
                not closer.is_named and not parsed.source[parsed.document.line_start(last) : closer.start_byte].strip()
            )
            fold(line_at(node.start_byte), last - closes_alone, "comment" if "comment" in node.type else None)
    for block in walk(parsed):
        fold(line_at(block.bounds.core), block.last_line)
    return [folds[first] for first in sorted(folds)]


def _spanning_nodes(root: Node) -> Iterator[Node]:
    """The nodes below the root that span several lines, outer ones first."""
    pending = root.named_children[::-1]
    while pending:
        if (node := pending.pop()).end_point.row > node.start_point.row:
            yield node
            pending += reversed(node.named_children)


def _last_token(node: Node) -> Node:
    while node.child_count and (last := node.child(node.child_count - 1)):
        node = last
    return node


def selection_ranges(parsed: Parsed, params: Json) -> list[Json]:
    positions = Positions(parsed.document)

    def around(offset: int) -> Json:
        spans = [(offset, offset)]
        node = parsed.root.named_descendant_for_byte_range(offset, offset)
        while node and len(spans) < _DEEPEST:
            if node.start_byte <= offset <= node.end_byte and node.byte_range != spans[-1]:
                spans.append(node.byte_range)
            node = node.parent
        chain: Json = {}
        for span in reversed(spans[1:] or spans):
            chain = {"range": positions.range(*span)} | ({"parent": chain} if chain else {})
        return chain

    return [around(positions.offset(position)) for position in params["positions"]]


FROM_SYNTAX: dict[str, Callable[[Parsed, Json], Any]] = {
    "textDocument/documentSymbol": symbols,
    "textDocument/foldingRange": folding_ranges,
    "textDocument/selectionRange": selection_ranges,
}
