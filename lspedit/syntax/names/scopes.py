"""Which scope a name is declared in, and which declaration a bare use of it means."""

import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tree_sitter import Node

from lspedit.syntax.names.ancestry import Ancestry, text_of
from lspedit.syntax.names.rules import Role, Rules, ScopeKind
from lspedit.text.document import Document, readable

_RECEIVER_TYPE = re.compile(r"(\w+)(\[.*\])?[\s,]*\)$")


Reach = Literal["global", "member", "local"]


class Scope(NamedTuple):
    kind: ScopeKind
    label: str | int
    """A name where other code can reach the scope by it, else an offset."""
    node: Node


class Binding(NamedTuple):
    """The scope that declares a name. A stub and the module that it describes have the same bindings."""

    home: str
    labels: tuple[str | int, ...]
    reach: Reach
    kind: str = ""
    """The node type of the declaration, where types, functions and macros may share a name."""


def home_of(path: str, document: Document, rules: Rules) -> str:
    """The module or package whose top-level scope a file's declarations are in."""
    if rules.package and (clause := re.search(rules.package.encode(), document.data, re.MULTILINE)):
        return f"{os.path.dirname(path)}#{readable(clause[1])}"
    stem, suffix = os.path.splitext(path)
    return stem + rules.stub_suffixes.get(suffix, suffix)


def binding_in(home: str, scopes: Sequence[Scope]) -> Binding:
    kind = scopes[-1].kind if scopes else "module"
    reach: Reach = "global" if kind == "module" else "member" if kind == "type" else "local"
    return Binding(home, tuple(scope.label for scope in scopes), reach)


def scopes_around(ancestry: Ancestry, role: Role) -> list[Scope]:
    """The scopes that hold the leaf, the outermost first. A parameter is in the scope of its function's body."""
    scopes: list[Scope] = []
    nodes = ancestry.rules.nodes
    for node, slot in ancestry.ancestors:
        if kind := ancestry.rules.scopes.get(slot) or ancestry.rules.scopes.get(node.type):
            scopes.append(Scope(kind, _label(node, kind), node))
        elif scopes and scopes[-1].kind == "comprehension":
            if slot in nodes.first_iterables and node == scopes[-1].node.named_child(1):
                scopes.pop()
            while slot in nodes.leaking and scopes and scopes[-1].kind == "comprehension":
                scopes.pop()
    if role == "parameter" and (function := ancestry.function()):
        scopes.append(Scope("function", function.start_byte, function))
    return scopes


def _label(node: Node, kind: ScopeKind) -> str | int:
    if kind in ("type", "module"):
        if receiver := _RECEIVER_TYPE.search(text_of(node.child_by_field_name("receiver"))):
            return receiver[1]
        if name := node.child_by_field_name("name"):
            return text_of(name)
    return node.start_byte


def scopes_of_self(ancestry: Ancestry, scopes: list[Scope]) -> list[Scope] | None:
    """For `self.name` or `super().name`, the scopes down to the class whose method has that `self`."""
    receiver = ancestry.receiver()
    name = text_of(receiver) if receiver and receiver.end_byte - receiver.start_byte < 100 else ""
    if name.startswith("super(") and name.count("(") == 1 and text_of(ancestry.leaf) not in ancestry.rules.constructors:
        name = "|".join(ancestry.rules.selves)
    elif name not in ancestry.rules.selves:
        return None
    for depth in reversed(range(len(scopes))):
        if name and re.search(rf"\b({name})\b", text_of(scopes[depth].node.child_by_field_name("parameters"))):
            return scopes[:depth] if depth and scopes[depth - 1].kind == "type" else None
    return None


class Lookup:
    """Resolves one name in one file as Python does: a class's names are seen only by its own later statements."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._bound_from: dict[Binding, int] = {}
        self._redirected: dict[Binding, Role] = {}

    def note(self, role: Role, scopes: list[Scope], visible_from: int) -> None:
        binding = binding_in(self._home, scopes)
        if role in ("global", "nonlocal"):
            self._redirected[binding] = role
        else:
            self._bound_from.setdefault(binding, visible_from)

    def resolve(self, scopes: list[Scope], offset: int, declares: bool) -> list[Scope]:
        """The scopes down to the one that binds the name; none for the module's, where unbound names end too."""
        for depth in range(len(scopes), 0, -1):
            binding = binding_in(self._home, scopes[:depth])
            if self._redirected.get(binding) == "global":
                break
            if binding in self._redirected or binding not in self._bound_from:
                continue
            if binding.reach != "member" or (
                depth == len(scopes) and (declares or self._bound_from[binding] <= offset)
            ):
                return scopes[:depth]
        return []
