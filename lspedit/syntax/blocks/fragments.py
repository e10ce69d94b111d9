"""The `content` of a block op, parsed by itself to tell its comments, decorators and strings."""

import re
from bisect import bisect_left
from functools import cached_property
from itertools import accumulate

from tree_sitter import Node

from lspedit.results import Refusal
from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import Part, leading_parts
from lspedit.syntax.blocks.find import walk
from lspedit.syntax.blocks.members import Block, select
from lspedit.syntax.parsing import Parsed, parse_bytes
from lspedit.text.document import Document


class Fragment:
    """Some lines of code, without the blank lines around them. Offsets are into `text`."""

    def __init__(self, host: Parsed, lines: list[bytes]) -> None:
        filled = [index for index, line in enumerate(lines) if line.strip()]
        self.lines = lines[filled[0] : filled[-1] + 1] if filled else []
        self.text = b"\n".join(self.lines)
        self._host = host

    @cached_property
    def _framed(self) -> tuple[Parsed, int]:
        """A member parses only inside a class, a table or the like: the first frame that fits is taken."""
        host, tries = self._host, []
        for frame in host.spec.frames:
            opening, _, closing = frame.encode().partition(b"%s")
            source = b"%b%b\n%b" % (opening, self.text, closing)
            tree = parse_bytes(host.language, source)
            if tree is None:
                raise Refusal("too_large", f"{host.path}: the content is past what can be parsed. Use a line op.")
            tries.append((Parsed(host.path, host.language, Document(source), tree, source), len(opening)))
            if not tree.root_node.has_error:
                return tries[-1]
        return min(tries, key=lambda each: sum(n.end_byte - n.start_byte + 1 for n in tokens.faults(each[0].root)))

    @cached_property
    def lead(self) -> tuple[list[Part], int]:
        """The comments and decorators that it starts with, and the offset of what follows them."""
        start = tokens.past_space(self.text, 0)
        if self.text[start : start + 1].isalpha() or self._host.spec.headings:
            return [], start
        parsed, shift = self._framed
        parts, core = leading_parts(parsed, start + shift)
        return _unframed(parts, shift), min(core - shift, len(self.text))

    @cached_property
    def stop(self) -> int:
        """Where its code ends, before any comments."""
        if self._host.spec.headings:
            return len(self.text)
        parsed, shift = self._framed
        return max(tokens.code_before(parsed, len(self.text) + shift) - shift, 0)

    @cached_property
    def blocks(self) -> list[Block]:
        """The outermost blocks that it defines."""
        parsed, shift = self._framed
        in_frame = walk(parsed, enters=lambda block: block.site.node.start_byte < shift)
        return [block for block in in_frame if block.site.node.start_byte >= shift]

    @property
    def first_block(self) -> Block | None:
        return self.blocks[0] if self.blocks else None

    def lead_of(self, name: str) -> tuple[list[Part], int] | None:
        """Like `lead`, for the block of a name, where other code comes before that."""
        start = self.lead[1]
        if name.encode() in re.findall(
            rb"\w+", self.text[start : tokens.next_line(self.text, start)].partition(b"(")[0]
        ):
            return None
        shift = self._framed[1]
        for block in self.blocks:
            if block.name == name and not block.site.group and block.bounds.core - shift > start:
                return _unframed(block.bounds.lead, shift), block.bounds.core - shift
        return None

    @property
    def is_simple(self) -> bool:
        """Whether it is one statement without a body."""
        statements = select(self._framed[0].root, "*")
        return len(statements) <= 1 and not any(block.bodies for block in self.blocks)

    @property
    def stands_alone(self) -> bool:
        """Whether it is a whole declaration, and not only a member of a group."""
        return self.first_block is not None and not self._framed[0].root.has_error

    @cached_property
    def line_kinds(self) -> list[str]:
        """For each line: "string" where it must not move, "prose" inside a comment or docstring, or "code"."""
        if len(self.lines) < 2:
            return ["code"] * len(self.lines)
        parsed, shift = self._framed
        starts = list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))
        kinds = ["code"] * len(starts)
        for node in _multiline(parsed):
            kind = "string" if node.type in parsed.spec.strings and not _is_docstring(parsed, node) else "prose"
            _mark(kinds, starts, node.start_byte - shift + 1, node.end_byte - shift, kind)
        if parsed.spec.verbatim:
            for found in re.finditer(parsed.spec.verbatim.encode(), self.text):
                _mark(kinds, starts, *found.span(found.lastgroup or 0), "string")
        return kinds


def _unframed(parts: list[Part], shift: int) -> list[Part]:
    return [Part(part.start - shift, part.end - shift, part.is_comment) for part in parts]


def _mark(kinds: list[str], starts: list[int], start: int, end: int, kind: str) -> None:
    first, last = bisect_left(starts, start), bisect_left(starts, end)
    kinds[first:last] = [kind] * (last - first)


def _multiline(parsed: Parsed) -> list[Node]:
    """The outermost strings and comments that span lines."""
    found, pending = [], [parsed.root]
    while pending:
        node = pending.pop()
        if parsed.source.find(b"\n", node.start_byte, node.end_byte) >= 0:
            if node.type in parsed.spec.strings or node.type in parsed.spec.comments:
                found.append(node)
            else:
                pending += node.named_children
    return found


def _is_docstring(parsed: Parsed, string: Node) -> bool:
    parent = string.parent if parsed.spec.docstring_parent else None
    return parent is not None and parent.type == parsed.spec.docstring_parent and parent.named_child_count == 1
