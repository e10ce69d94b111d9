"""Finds the blocks in a tree by the rules of its language, one level at a time and only where asked."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from operator import attrgetter, itemgetter
from typing import NamedTuple

from tree_sitter import Node

from lspedit import limits
from lspedit.results import Refusal
from lspedit.syntax.blocks.bounds import Bounds, bounds_of
from lspedit.syntax.parsing import Parsed
from lspedit.syntax.spec import Rule
from lspedit.syntax.tokens import Span, code_before, indent_at
from lspedit.text.document import readable

Step = Callable[[Node], list[Node]]


def select(node: Node, selector: str) -> list[Node]:
    """The nodes that the first fruitful alternative of a selector leads to."""
    for alternative in _compiled(selector):
        found: list[Node] = []
        for steps in alternative:
            nodes = [node]
            for step in steps:
                nodes = step(nodes[0]) if len(nodes) == 1 else [child for each in nodes for child in step(each)]
            found += nodes
        if found:
            return found
    return []


@cache
def _compiled(selector: str) -> list[list[list[Step]]]:
    return [
        [[_step(word) for word in path.split()] for path in alternative.split(" + ")]
        for alternative in selector.split(", ")
        if alternative
    ]


def _step(word: str) -> Step:
    if word == ".":
        return lambda node: [node]
    if word == "..":
        return lambda node: [parent] if (parent := node.parent) else []
    if word == "*":
        return lambda node: [child for child in node.named_children if not child.is_extra]
    if word.startswith("/"):
        pattern = re.compile(word[1:-1].encode())
        return lambda node: [node] if pattern.match(node.text or b"") else []
    if word.endswith(":"):
        field = word[:-1]
        return lambda node: [child for child in node.children_by_field_name(field) if child.type != ","]
    types = frozenset(word.removeprefix("=").split("|"))
    if word.startswith("="):
        return lambda node: [node] if node.type in types else []
    return lambda node: [child for child in node.children if child.type in types]


class Name(NamedTuple):
    """A name with its qualifiers, and where its last part stands."""

    parts: tuple[str, ...]
    start: int
    end: int


def names_of(parsed: Parsed, definition: Node, rule: Rule) -> list[Name]:
    start = definition.start_byte
    if rule.named_by == "index":
        return [Name((str(parsed.index_of(definition)),), start, start)]
    if rule.named_by == "head":
        bodies = select(definition, rule.body)
        return [name_between(parsed, start, code_before(parsed, bodies[0].start_byte))] if bodies else []
    names = selected_names(parsed, definition, rule.name)
    if rule.owner and (owners := selected_names(parsed, definition, rule.owner)):
        return [name._replace(parts=owners[0].parts + name.parts) for name in names]
    return names


def selected_names(parsed: Parsed, node: Node, selector: str) -> list[Name]:
    names = []
    for each in _resolved(parsed, select(node, selector), into_qualified=False):
        pieces = _resolved(parsed, [each], into_qualified=True) if each.type in parsed.spec.qualified else [each]
        parts = [name_between(parsed, *piece.byte_range) for piece in pieces if not piece.is_missing]
        if len(parts) == 1:
            names += parts
        elif parts:
            names.append(parts[-1]._replace(parts=tuple(part.parts[0] for part in parts)))
    return names


def name_between(parsed: Parsed, start: int, end: int) -> Name:
    """Some text as a name: on one line, and without its quotes."""
    source = parsed.source
    if end - start > 1 and source[start] in parsed.spec.quotes.encode() and source[end - 1] == source[start]:
        return Name((readable(source[start + 1 : end - 1]),), start + 1, end - 1)
    return Name((" ".join(readable(source[start:end]).split()),), start, end)


def _resolved(parsed: Parsed, nodes: list[Node], into_qualified: bool) -> list[Node]:
    """The names inside declarators and patterns."""
    spec, found, pending = parsed.spec, [], nodes[::-1]
    while pending:
        node = pending.pop()
        if (selector := spec.names.get(node.type)) is not None:
            pending += reversed(select(node, selector))
        elif into_qualified and node.type in spec.qualified:
            pending += reversed(select(node, "*"))
        else:
            found.append(node)
    return found


def kind_of(parsed: Parsed, definition: Node, rule: Rule) -> str:
    """The rule's kind, unless a node on the way from `kind_by` to the name tells better."""
    kind, nodes = rule.kind, select(definition, rule.kind_by)
    while nodes:
        kind = parsed.spec.kinds.get(nodes[0].type, kind)
        nodes = select(nodes[0], parsed.spec.names.get(nodes[0].type, ""))
    return kind


CALLABLE_KINDS = frozenset({"function", "method", "constructor"})
VALUE_KINDS = frozenset({"variable", "constant", "field", "property", "variant", "key", "item", "element"})
_MODULE_KINDS = frozenset({"namespace", "module"})

_GROUP = Rule("group")


class Site(NamedTuple):
    """Where a definition stands: `node` with its modifiers, as a child of `container`."""

    node: Node
    container: Node
    group: Site | None = None
    """The declaration that it is one member of, as in `let a = 1, b = 2`."""
    separators: bytes = b""


class Block:
    """A named definition. Offsets are bytes, and lines count from 1."""

    def __init__(
        self, parsed: Parsed, parent: Block | None, site: Site, definition: Node, rule: Rule, kind: str, name: Name
    ) -> None:
        self.parsed = parsed
        self.parent = parent
        self.site = site
        self.definition = definition
        self.rule = rule
        self.kind = kind
        self.name = name.parts[-1]
        self.names: tuple[str, ...] = (*parent.names, *name.parts) if parent else name.parts
        self.name_start, self.name_end = name.start, name.end
        self.declared_with: Sequence[str] = ()
        """Every name that the same text defines, where it is several, as in `a, b = pair`."""
        if len(self.names) > limits.NESTING:
            message = f"{parsed.path}: blocks nest more than {limits.NESTING} deep. Address it by lines."
            raise Refusal("too_large", message)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.path} {self.first_line}-{self.last_line}>"

    @property
    def path(self) -> str:
        return ".".join(self.names)

    @cached_property
    def bounds(self) -> Bounds:
        return bounds_of(self.parsed, self.site.node, self.site.separators, self.site.group and self.site.group.node)

    @property
    def start(self) -> int:
        return self.bounds.start

    @property
    def end(self) -> int:
        return self.bounds.end

    @property
    def first_line(self) -> int:
        return self.parsed.document.line_at(self.start)

    @property
    def last_line(self) -> int:
        return self.parsed.document.line_at(self.end - 1)

    @cached_property
    def bodies(self) -> list[Node]:
        return select(self.definition, self.rule.body)

    @cached_property
    def children(self) -> list[Block]:
        return self.children_in(None)

    def children_in(self, spans: Sequence[Span] | None) -> list[Block]:
        """The children whose nodes meet some sorted spans."""
        if self.declared_with:
            return []
        is_local = self.kind in (*CALLABLE_KINDS, "test") or not self.bodies
        return members(self.parsed, self, self.bodies or [self.definition], spans, is_local)

    def whole_group(self) -> Block | None:
        if self.site.group is None:
            return None
        name = Name((self.name,), self.name_start, self.name_end)
        return Block(self.parsed, self.parent, self.site.group, self.site.group.node, _GROUP, self.kind, name)


def members(
    parsed: Parsed, parent: Block | None, containers: list[Node], spans: Sequence[Span] | None, is_local: bool = False
) -> list[Block]:
    """The outermost blocks in some nodes. Among locals only the definitions of functions and types count."""
    found: list[Block] = []
    pending = [step for node in reversed(containers) for step in _steps_into(parsed, node, spans, is_local)]
    while pending:
        node, site, is_local = pending.pop()
        if blocks := _defined_by(parsed, parent, node, site, is_local):
            found += blocks
        elif inner := select(node, parsed.spec.wrappers.get(node.type, "")):
            pending += _unwrapped(inner, site, spans, is_local)
        else:
            shows_members = node.type in parsed.spec.transparent or node.is_error
            pending += _steps_into(parsed, node, spans, is_local or not shows_members)
    return found


_Step = tuple[Node, Site, bool]


def _steps_into(parsed: Parsed, container: Node, spans: Sequence[Span] | None, is_local: bool) -> list[_Step]:
    """The children worth a look, last first."""
    if is_local and not _may_define(parsed, container):
        return []
    separators = parsed.spec.separators.get(container.type, "").encode()
    wanted = meeting(container.named_children, spans)
    if separators == b"," and wanted:
        # A semicolon ends the list of an enum's constants, and ordinary members follow.
        end = next((child.start_byte for child in container.children if child.type == ";"), container.end_byte)
        return [(c, Site(c, container, None, separators * (c.start_byte < end)), is_local) for c in reversed(wanted)]
    return [(child, Site(child, container, None, separators), is_local) for child in reversed(wanted)]


def _may_define(parsed: Parsed, node: Node) -> bool:
    find, start, end = parsed.source.find, node.start_byte, node.end_byte
    return any(find(word.encode(), start, end) >= 0 for word in parsed.spec.nested.split())


def meeting(nodes: list[Node], spans: Sequence[Span] | None) -> list[Node]:
    """The nodes that overlap some sorted, disjoint spans, or all of them."""
    if spans is None:
        return nodes
    found, index = [], 0
    while index < len(nodes):
        at = bisect_right(spans, nodes[index].start_byte, key=itemgetter(1))
        if at == len(spans):
            break
        if spans[at][0] < nodes[index].end_byte:
            found.append(nodes[index])
            index += 1
        else:
            index = bisect_right(nodes, spans[at][0], index + 1, key=attrgetter("end_byte"))
    return found


def _unwrapped(inner: list[Node], site: Site, spans: Sequence[Span] | None, is_local: bool) -> list[_Step]:
    """A lone definition takes its wrapper's extent. Several, or any in parentheses, are members of a group."""
    previous = inner[0].prev_sibling
    while previous and previous.is_extra:
        previous = previous.prev_sibling
    if len(inner) == 1 and not (previous and previous.type == "("):
        return [(inner[0], site, is_local)]
    shared = _member_site(inner[0], site)
    return [(node, shared._replace(node=node), is_local) for node in reversed(meeting(inner, spans))]


def _member_site(node: Node, group: Site) -> Site:
    """The site of a group's first member."""
    following = node.next_sibling
    while following and following.is_extra:
        following = following.next_sibling
    return Site(node, node.parent or node, group, b"," if following and following.type == "," else b"")


def _defined_by(parsed: Parsed, parent: Block | None, node: Node, site: Site, is_local: bool) -> list[Block]:
    rules = parsed.spec.blocks.get(node.type)
    if rules is None:
        return []
    rules = (rules,) if isinstance(rules, Rule) else rules
    definitions = select(node, rules[0].each) if rules[0].each else [node]
    group = _member_site(definitions[0], site) if len(definitions) > 1 else None
    found = []
    for definition in definitions:
        for rule in rules:
            if (rule.local or not is_local) and (not rule.when or select(definition, rule.when)):
                own_site = group._replace(node=definition) if group else site
                found += _named(parsed, parent, own_site, definition, rule)
                break
    return found


def _named(parsed: Parsed, parent: Block | None, site: Site, definition: Node, rule: Rule) -> list[Block]:
    kind = kind_of(parsed, definition, rule)
    if kind in VALUE_KINDS and site.container.is_error and indent_at(parsed, definition.start_byte):
        # Error recovery lifts locals out of their functions.
        return []
    names = names_of(parsed, definition, rule)
    if kind == "function" and parent and parent.kind not in CALLABLE_KINDS and parent.kind not in _MODULE_KINDS:
        kind = "method"
    found = [Block(parsed, parent, site, definition, rule, kind, name) for name in names]
    if len(found) > 1:
        together = [block.name for block in found]
        for block in found:
            block.declared_with = together
    return found
