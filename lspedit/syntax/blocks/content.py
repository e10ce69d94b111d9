"""An op's content, made ready for its place."""

from typing import NamedTuple

from lspedit.results import Refusal
from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import Part, hangs
from lspedit.syntax.blocks.fragments import Fragment
from lspedit.syntax.blocks.indentation import indented
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.siblings import Siblings
from lspedit.text.content import content_lines


class Piece(NamedTuple):
    """Content at its depth, with LF for line endings and without the indentation of its first line.

    `lead` holds the comments and decorators of the definition, `front` any other code that comes before those,
    and `tail` the comments at its end.
    """

    front: bytes
    lead: bytes
    code: bytes
    separator: bytes
    tail: bytes
    parts: list[Part]
    fragment: Fragment

    def text(self, separator: bytes | None) -> bytes:
        """With this separator in place of its own. None leaves it as it came."""
        if separator is None or separator == self.separator.strip() or not self.code:
            separator = self.separator
        return self.front + self.lead + self.code + separator + self.tail

    @property
    def ends_in_line_comment(self) -> bool:
        return bool(self.tail.strip()) and not self.tail.rstrip().endswith((b"*/", b"-->"))


def piece_of(content: str, block: Block, replaces: bool) -> Piece:
    fragment = Fragment(block.parsed, _without_shared_start(content_lines(content), block))
    lines = indented(fragment, block, replaces)
    text = b"\n".join(lines)
    later = fragment.lead_of(block.name) if replaces and block.bounds.lead else None
    parts, core = later or fragment.lead
    first, stop = tokens.past_indent(text, 0), _moved(fragment.stop, fragment, lines)
    core = _moved(core, fragment, lines) if parts or later else first
    lead = _moved(parts[0].start, fragment, lines) if parts else core
    code = text[core:stop]
    if code and code[-1] in _marks_after(block, replaces):
        code = code[:-1].rstrip(b" \t")
    separator, tail = text[core + len(code) : stop], text[max(stop, core) :]
    return Piece(text[first:lead], text[lead:core], code, separator, tail, parts, fragment)


def needed_after(code: bytes, separator: bytes | None) -> bytes | None:
    """Where semicolons separate, a closing brace needs none."""
    return None if separator == b";" and code.endswith(b"}") else separator


def require_room(piece: Piece, block: Block) -> None:
    """Where indentation is syntax, a line that holds other code has room for one simple statement only."""
    if block.parsed.spec.bodies_need_lines and not piece.fragment.is_simple:
        raise Refusal(
            "invalid",
            f"{block.parsed.path}: #{block.path} shares line {block.first_line} with other code, and this content "
            "needs lines of its own. Rewrite the line with a line op.",
        )


def _marks_after(block: Block, replaces: bool) -> bytes:
    """The punctuation that belongs to the place and not to the block, so that content may bring it or not."""
    site, source = block.site, block.parsed.source
    following = tokens.past_indent(source, block.bounds.stop)
    if site.separators:
        return site.separators + b";"
    return source[following : following + 1] if replaces and source.startswith((b",", b";"), following) else b""


def _without_shared_start(lines: list[bytes], block: Block) -> list[bytes]:
    """Content may repeat what the block shares with others: the `let` of its group, or the dash of its list item."""
    parsed, group = block.parsed, block.site.group
    if not group and not parsed.spec.bullets:
        return lines
    fragment = Fragment(parsed, lines)
    index = fragment.text.count(b"\n", 0, fragment.lead[1])
    if index >= len(fragment.lines):
        return lines
    above, line, rest = fragment.lines[:index], fragment.lines[index], fragment.lines[index + 1 :]
    if group:
        members_start = Siblings(block).spans[0][0] if block.site.separators else block.start
        shared = parsed.source[group.node.start_byte : members_start].partition(b"(")[0].strip() + b" "
        if line.lstrip().startswith(shared) and not line.rstrip().endswith(b"("):
            return [*above, line.replace(shared, b"", 1), *rest]
    elif parsed.spec.bullets and block.kind == "key" and hangs(parsed, block.start):
        shared = parsed.source[tokens.line_start(parsed, block.start) : block.start].lstrip()
        if shared and line.lstrip().startswith(shared):
            return [*above, line.replace(shared, b" " * len(shared), 1), *rest]
    return lines


def _moved(offset: int, fragment: Fragment, lines: list[bytes]) -> int:
    """Where an offset of the content lies once its lines are indented."""
    row = fragment.text.count(b"\n", 0, offset)
    from_end = tokens.next_line(fragment.text + b"\n", offset) - offset
    return max(sum(map(len, lines[: row + 1])) + row + 1 - from_end, 0)
