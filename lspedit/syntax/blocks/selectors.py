"""Selectors: the short paths through a syntax tree that `language.toml` is written in.

They stand in for tree-sitter queries, which take longer to compile than a whole `lspedit write` may.
"""

import re
from collections.abc import Callable
from functools import cache

from tree_sitter import Node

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
