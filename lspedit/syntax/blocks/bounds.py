"""Where a block begins and ends: its comment, decorators, separator and trailing comment."""

import os
import re
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from tree_sitter import Node

from lspedit.syntax import tokens
from lspedit.syntax.parsing import Parsed
from lspedit.syntax.tokens import Span, before_space, comment_at, past_indent, past_space

_NOTICE = (
    rb"(?i)copyright|\blicen[sc]ed?\b|spdx-|\(c\) *\d|\xc2\xa9|all rights reserved|@(file|module|author)|\bauthors?:"
)
_PRAGMA = (
    rb"(?i)^#!|coding[:=]|-\*-|\bvim?:|@(flow|jsx|ts-nocheck|ts-check|format)|eslint-(disable|env)(?!-)|<reference "
    rb"|^\W*(frozen_string_literal|typed|ruff|flake8|mypy|pyright|pylint|yaml-language-server):|shellcheck |^#:schema"
)
_REGION_MARK = rb"\W+(endregion\b|</?editor-fold|(fmt:|clang-format|@formatter:) *on\b)|(// *#|# ?)region\b"


class Part(NamedTuple):
    """A comment or a decorator in front of a definition."""

    start: int
    end: int
    is_comment: bool


class Bounds(NamedTuple):
    """`lead`, then the definition from `core` to `stop`, then a separator, then a comment up to `end`."""

    lead: list[Part]
    core: int
    stop: int
    separator_end: int
    end: int

    @property
    def start(self) -> int:
        return self.lead[0].start if self.lead else self.core


def bounds_of(parsed: Parsed, node: Node, separators: bytes, group: Node | None) -> Bounds:
    source = parsed.source
    head = _farthest(parsed, node, parsed.spec.decorators, attrgetter("prev_named_sibling"))
    tail = _farthest(parsed, node, parsed.spec.trailers, attrgetter("next_named_sibling"))
    while (above := _code_above(parsed, head)) and is_decorating_call(parsed, above):
        head = above
    first = past_space(source, max(head.start_byte, parsed.document.start))
    inner, core = leading_parts(parsed, first)
    lead = [Part(*span, is_comment=True) for span in _comments_above(parsed, first)] + inner
    stop = code_end(parsed, first, tail.end_byte, separators)
    following = past_indent(source, stop)
    separator_end = following + 1 if following < len(source) and source[following] in (separators or b",;") else stop
    if source.startswith(b";;", following):
        separator_end = stop
    end = separator_end
    opens_group = group is not None and source.find(b",", group.start_byte, first) < 0
    if opens_group or hangs(parsed, lead[0].start if lead else core):
        end = _past_trailing_comments(parsed, separator_end, first, node.end_byte)
    return Bounds(lead, core, stop, separator_end, end)


def hangs(parsed: Parsed, offset: int) -> bool:
    """Whether only indentation, or the bullet of a list, stands before an offset on its line."""
    if not parsed.spec.bullets:
        return tokens.starts_line(parsed, offset)
    return not parsed.source[tokens.line_start(parsed, offset) : offset].strip(parsed.spec.bullets.encode())


def leading_parts(parsed: Parsed, offset: int) -> tuple[list[Part], int]:
    """The comments and decorators from an offset on, and where the code after them starts."""
    parts = []
    while offset < len(parsed.source) and (
        parsed.spec.decorating_calls or not parsed.source[offset : offset + 1].isalpha()
    ):
        if span := comment_at(parsed, offset):
            parts.append(Part(*span, is_comment=True))
        elif span := _decorator_at(parsed, offset):
            parts.append(Part(*span, is_comment=False))
        else:
            break
        offset = past_space(parsed.source, span[1])
    return parts, offset


def code_end(parsed: Parsed, start: int, end: int, separators: bytes) -> int:
    """The end of a node, less the comments, white space and separator that the grammar let it swallow."""
    end = max(tokens.code_before(parsed, end), start + 1)
    if (
        parsed.source[end - 1] == ord(";")
        and tokens.starts_line(parsed, end - 1)
        and not tokens.ends_line(parsed.source, end)
    ):
        # In code without semicolons, one that opens a line guards the statement after it.
        return tokens.code_before(parsed, end - 1)
    return end - 1 if separators == b";" and parsed.source[end - 1 : end] == b";" else end


def _decorator_at(parsed: Parsed, offset: int) -> Span | None:
    if parsed.spec.decorators or parsed.spec.decorating_calls:
        for node in tokens.nodes_at(parsed.root, offset):
            if node.start_byte == offset and (node.type in parsed.spec.decorators or is_decorating_call(parsed, node)):
                return offset, before_space(parsed.source, node.end_byte)
    return None


def _code_above(parsed: Parsed, node: Node) -> Node | None:
    above = node.prev_named_sibling if parsed.spec.decorating_calls else None
    while above and above.type in parsed.spec.comments:
        above = above.prev_named_sibling
    return above


def is_decorating_call(parsed: Parsed, node: Node) -> bool:
    pattern = parsed.spec.decorating_calls.encode()
    return bool(pattern and node.type == "call" and re.compile(pattern).match(parsed.source, node.start_byte))


def _farthest(parsed: Parsed, node: Node, types: frozenset[str], step: Callable[[Node], Node | None]) -> Node:
    """The last of the neighbours that belong to a node, though the grammar puts them beside it, or else the node."""
    sibling = step(node) if types else None
    while sibling and (sibling.type in types or sibling.type in parsed.spec.comments):
        if sibling.type in types:
            node = sibling
        sibling = step(sibling)
    return node


def _comments_above(parsed: Parsed, offset: int) -> list[Span]:
    """The comments that touch a definition from above and are indented as it is."""
    source, found, attached = parsed.source, [], 0
    depth = None
    while span := comment_at(parsed, before_space(source, offset) - 1):
        depth = tokens.width(tokens.indent_at(parsed, offset)) if depth is None else depth
        if source.count(b"\n", span[1], offset) > 1 or _is_detached(parsed, span):
            break
        found.append(span)
        offset = span[0]
        if tokens.starts_line(parsed, offset):
            if tokens.width(tokens.indent_at(parsed, offset)) != depth:
                break
            attached = len(found)
    found = found[:attached][::-1]
    return found[_header_length(parsed, found) :] if found and not depth else found


def _is_detached(parsed: Parsed, comment: Span) -> bool:
    pattern, text = parsed.spec.detached, parsed.source[comment[0] : comment[1]]
    return bool(re.match(_REGION_MARK, text) or (pattern and re.match(pattern.encode(), text)))


def _header_length(parsed: Parsed, comments: list[Span]) -> int:
    """How many of these comments are the file's header: a notice or a pragma with no code before it."""
    before = tokens.code_before(parsed, comments[0][0])
    if before > parsed.document.start and parsed.source[parsed.document.start : before] != b"<?php":
        return 0
    name = os.path.basename(parsed.path).encode(errors="replace")
    length, notice_marker = 0, None
    for index, (start, end) in enumerate(comments, 1):
        text = parsed.source[start:end]
        marker = text.split()[0] if b"\n" not in text and not text.endswith(b"*/") else None
        if re.search(_NOTICE, text) or name in text.split()[:3]:
            length, notice_marker = index, marker
        elif re.search(_PRAGMA, text) or (marker and marker == notice_marker and length == index - 1):
            length = index
    return length


def _past_trailing_comments(parsed: Parsed, end: int, start: int, node_end: int) -> int:
    """A block owns the comment that ends its last line, and deeper ones that follow on from it or from its body."""
    source, offset = parsed.source, end
    while span := comment_at(parsed, following := past_space(source, offset)):
        if source.find(b"\n", offset, following) >= 0:
            column = tokens.width(source[tokens.line_start(parsed, start) : start])
            follows_on = following < node_end or (offset > node_end and source.count(b"\n", offset, following) == 1)
            if not follows_on or tokens.width(tokens.indent_at(parsed, following)) <= column:
                break
        offset = span[1]
        if tokens.ends_line(source, offset):
            end = offset
    return end
