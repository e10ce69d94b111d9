"""How the code of a JavaScript or TypeScript module uses its top-level names, and what it does as it loads."""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from lspedit.refactor.javascript.modules import (
    statements_in,
)
from lspedit.syntax.blocks.find import Block, blocks
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import offsets_of
from lspedit.syntax.parsing import Parsed
from lspedit.syntax.tokens import nodes_at

_VARIABLES = ("identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_DECLARING = re.compile(r"(_declaration|_declarator|_parameter|_parameters|pattern|catch_clause|arrow_function)$")
_SCOPES = re.compile(r"statement_block|function|method_definition|for_(in_)?statement|catch_clause|signature")
_DEFERRED = re.compile(r"function|method_definition")
LOADED_BY_CALL = re.compile(rb"""\b(?:import|require|\w+\.(?:mock|doMock|\w+Actual))\(\s*["']([^"'\n]+)["']""")


def uses_of(parsed: Parsed, name: str) -> Iterator[Node]:
    """Where a module uses a name of its top level, outside its imports and lists of exports."""
    statements = [range(each.start, each.end) for each in statements_in(parsed.path, parsed.document, None)]
    nodes = [
        node
        for start in offsets_of(parsed.document, name.encode())
        if (node := parsed.root.descendant_for_byte_range(start, start + 1)) and node.type in _VARIABLES
        if text_of(node) == name and not any(start in span for span in statements)
    ]
    hiding = list(filter(None, map(_scope_declared_in, nodes)))
    return (node for node in nodes if not any(each.start_byte <= node.start_byte < each.end_byte for each in hiding))


def _scope_declared_in(node: Node) -> Node | None:
    """The inner scope, if this is a declaration in one."""
    parent = node.parent
    is_value = parent and node in (parent.child_by_field_name(field) for field in ("value", "body", "right", "key"))
    if not parent or not _DECLARING.search(parent.type) or (is_value and parent.type != "pair_pattern"):
        return None
    scope = parent.parent if parent.type.endswith("_declaration") else parent
    while scope and not _SCOPES.search(scope.type):
        scope = scope.parent
    return scope


def is_type_use(node: Node) -> bool:
    return node.type == "type_identifier" or (node.parent is not None and node.parent.type == "nested_type_identifier")


def runs_at_once(parsed: Parsed, use: Node, seen: set[str]) -> bool:
    """Whether it is evaluated as its module loads, directly or in a function that is called then."""
    around = nodes_at(parsed.root, use.start_byte)
    if is_type_use(use) or not any(_DEFERRED.search(node.type) for node in around):
        return not is_type_use(use)
    holders = [block.name for block in blocks(parsed, [use.byte_range]) if block.name not in seen]
    seen.update(holders)
    called = (
        each
        for name in holders
        for each in uses_of(parsed, name)
        if each.parent and each.parent.type in ("call_expression", "new_expression", "arguments")
    )
    return any(runs_at_once(parsed, each, seen) for each in called)


def exported_as(block: Block) -> str | None:
    head = text_of(block.site.node) if block.site.node.type == "export_statement" else ""
    return "default" if re.search(r"^(@.*\n)*export default ", head) else block.name if head else None


def is_module(path: str) -> bool:
    return re.search(r"\.([cm]?[jt]sx?|vue|svelte|astro)$", path) is not None


def is_assigned(use: Node) -> bool:
    parent = use.parent
    return parent is not None and (
        parent.type == "update_expression" or ("assignment_expression" in parent.type and parent.child(0) == use)
    )


def acts(node: Node, imported: Container[str] = ()) -> bool:
    """A call for its effect, a store into a global or an imported object, or an import that takes nothing."""
    if node.type == "import_statement":
        return node.named_child_count == 1
    is_call = node.type == "expression_statement" and node.named_children[0].type in (
        "call_expression",
        "await_expression",
    )
    owner = text_of(node).partition(".")[0]
    return is_call or owner in imported or owner in ("window", "globalThis", "global", "process")
