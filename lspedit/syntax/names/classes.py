"""What the text of a class says of its bases and members."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from lspedit.syntax.memo import by_content
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import ancestry_at
from lspedit.text.document import Document

_MEMBER = re.compile(r"(?:async\s+)?def\s+(\w+)|(?:\w+ +)*?(\w+)\??\s*[:=(<]")


class Class(NamedTuple):
    name: str
    start: int
    end: int
    bases: tuple[str, ...]
    """Each without its module and type arguments."""
    base_offsets: tuple[int, ...]
    members: frozenset[str]


@by_content(entries=4096)
def class_named_at(path: str, document: Document, offset: int) -> Class | None:
    ancestry = ancestry_at(path, document, offset)
    node = ancestry.ancestors[-1].node if ancestry.ancestors else ancestry.leaf
    if ancestry.rules.scopes.get(f"{node.type}.body") != "type":
        return None
    body, heritage = ancestry.rules.child(node, "body"), ancestry.rules.nodes.heritage
    # PHP lists a class's traits in its body.
    named = (base for holder in filter(None, (node, body)) for base in _bases(holder, heritage))
    paths = {base.start_byte: re.split(r"[\[(<]| by ", text_of(base))[0].replace("\\", ".") for base in named}
    bases = tuple(each.rpartition(".")[2] for each in paths.values())
    offsets = tuple(start + len(each[: each.rfind(".") + 1].encode()) for start, each in paths.items())
    statements = (each.child_by_field_name("definition") or each for each in (body.named_children if body else ()))
    heads = (_MEMBER.match(text_of(statement)) for statement in statements)
    members = frozenset(head[1] or head[2] for head in heads if head)
    return Class(text_of(ancestry.leaf), node.start_byte, node.end_byte, bases, offsets, members)


def _bases(node: Node, heritage: list[str]) -> Iterator[Node]:
    for child in node.named_children:
        if child.type in heritage:
            yield from _bases(child, heritage)
        elif node.type in heritage and not child.is_extra and not re.search("argument|implements|use_list", child.type):
            yield child


def heir_at(path: str, document: Document, offset: int) -> int | None:
    """The offset of the name of the class that has this word among its bases."""
    names = (each.node.child_by_field_name("name") for each in ancestry_at(path, document, offset).ancestors)
    classes = ((name.start_byte, class_named_at(path, document, name.start_byte)) for name in names if name)
    return next((start for start, text in classes if text and offset in text.base_offsets), None)


def class_headed_at(path: str, document: Document, offset: int) -> int | None:
    """The offset of the name of the class whose head, or one of whose constructors' heads, holds an offset."""
    ancestry, is_in_constructor = ancestry_at(path, document, offset), False
    if ancestry.leaf.is_extra and (below := ancestry.leaf.next_sibling):
        return class_headed_at(path, document, below.start_byte)
    for node, slot in reversed(ancestry.ancestors):
        name = node.child_by_field_name("name")
        if (
            name
            and (is_in_constructor or not slot.endswith(".body"))
            and class_named_at(path, document, name.start_byte)
        ):
            return name.start_byte
        if slot.endswith(".body"):
            return None
        is_in_constructor |= node.type in ancestry.rules.nodes.constructors
    return None
