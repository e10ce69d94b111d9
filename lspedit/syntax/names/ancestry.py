"""The nodes from the top of a syntax tree down to one word, and what they say about that word."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from lspedit.syntax.names.rules import Role, Rules
from lspedit.syntax.parsing import Parsed
from lspedit.text.document import readable

_LONGEST_ROLE = 3
_PARAMETER_LISTS = (".parameters", ".result", ".receiver")
_DECORATOR = re.compile(r"(?:@|#\[)\s*(?:\w+:(?!:))?([\w.\\]+)")
_DECLARATORS = ("variable_declarator", "variable_declaration", "variable_name", "property_element")
_ANNOTATION_LISTS = ("modifiers", "attribute_list")


class Ancestor(NamedTuple):
    node: Node
    slot: str
    """The node's type, with the field of the child that leads on."""

    def is_in(self, slots: list[str]) -> bool:
        return self.slot in slots or self.node.type in slots


class Ancestry:
    def __init__(self, parsed: Parsed, rules: Rules, offset: int) -> None:
        self.parsed = parsed
        self.rules = rules
        self.offset = offset
        self.ancestors: list[Ancestor] = []
        cursor, node = parsed.tree.walk(), parsed.tree.root_node
        while cursor.goto_first_child_for_byte(offset) is not None:
            child = cursor.node
            if child is None or child.start_byte > offset:
                break
            added = (name for name in rules.fields.get(node.type, ()) if rules.child(node, name) == child)
            field = next(added, None) or cursor.field_name
            self.ancestors.append(Ancestor(node, f"{node.type}.{field}" if field else node.type))
            node = child
        self.leaf = node

    def declared_role(self) -> Role | None:
        """The role that the language's table gives to the leaf, by its own type or else by its longest ancestry."""
        table = self.rules.role_of_slots
        slots = [outer.slot for outer in self.ancestors[-16:] if outer.node.type not in self.rules.wrappers]
        ancestries = (" ".join(slots[-length:]) for length in range(_LONGEST_ROLE, 0, -1))
        return table.get(self.leaf.type) or next(filter(None, map(table.get, ancestries)), None)

    def outward(self) -> Iterator[Ancestor]:
        """The ancestors up to the nearest function or type, the innermost first."""
        for outer in reversed(self.ancestors):
            if self.rules.scopes.get(outer.slot) in ("function", "type"):
                return
            yield outer

    def receiver(self) -> Node | None:
        """What stands before the dot."""
        parent = self.ancestors[-1].node
        first = parent.named_child(0)
        if self.ancestors[-1].slot in self.rules.nodes.calls:
            return parent.child_by_field_name("object") or parent.child_by_field_name("scope")
        return first if first != self.leaf and parent.end_byte == self.leaf.end_byte else None

    def is_only_member(self) -> bool:
        return self.ancestors[-1].is_in(self.rules.nodes.only_members)

    def call(self) -> Node | None:
        """The call whose callee ends in the leaf."""
        for outer in reversed(self.ancestors):
            if outer.slot in self.rules.nodes.calls:
                return outer.node
            if outer.node.end_byte != self.leaf.end_byte and outer.node.type != "generic_type":
                break
        return None

    def callees(self) -> Iterator[Node]:
        """The callees of the calls that have the leaf in their arguments, the innermost first."""
        for outer in self.outward():
            for slot in self.rules.nodes.calls:
                kind, field = slot.split(".")
                if outer.node.type == kind and outer.slot != slot and (callee := self.rules.child(outer.node, field)):
                    yield callee

    def callee(self) -> str:
        return text_of(next(self.callees(), None))

    def function(self) -> Node | None:
        """The function that has the leaf among its parameters."""
        return next((outer.node for outer in reversed(self.ancestors) if outer.slot.endswith(_PARAMETER_LISTS)), None)

    def function_name(self) -> str:
        function = self.function()
        return text_of(function and function.child_by_field_name("name"))

    def interface(self) -> str:
        """The one whose member the leaf implements, where the block around it says so."""
        field = self.rules.nodes.implements
        block = next((outer.node for outer in reversed(self.ancestors) if outer.slot in self.rules.scopes), None)
        return text_of(block.child_by_field_name(field)) if block and field else ""

    def imported_module(self) -> str:
        for outer in self.outward():
            for slot in self.rules.nodes.imports:
                if outer.node.type == slot.split(".")[0]:
                    return text_of(outer.node.child_by_field_name(slot.split(".")[1]))
        return ""

    def decorators(self) -> list[str]:
        """The names of the decorators or attributes above the definition that the leaf names."""
        return list(decorators_of(self.ancestors[-1].node))

    def enclosing_function(self) -> Node | None:
        """The innermost one whose body holds the leaf."""
        scopes = self.rules.scopes
        return next((outer.node for outer in reversed(self.ancestors) if scopes.get(outer.slot) == "function"), None)


def decorators_of(definition: Node) -> dict[str, Node]:
    """By their dotted names. Some grammars put them before a definition, and some inside it."""
    while definition.type in _DECLARATORS and definition.parent:
        definition = definition.parent
    nodes = [child for child in definition.children if child.type == "decorator"]
    nodes += (each for child in definition.children if child.type in _ANNOTATION_LISTS for each in child.children)
    sibling = definition.prev_named_sibling
    while sibling and (sibling.is_extra or sibling.type in ("decorator", "attribute_item")):
        nodes.append(sibling)
        sibling = sibling.prev_named_sibling
    return {named[1]: node for node in nodes if (named := _DECORATOR.match(text_of(node)))}


def text_of(node: Node | None) -> str:
    return readable(node.text or b"") if node else ""
