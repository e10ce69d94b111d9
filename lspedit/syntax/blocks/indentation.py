"""Makes an op's content ready for its place: at that depth, and in the indentation style of the file."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from lspedit.results import Refusal
from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import Part, hangs
from lspedit.syntax.blocks.fragments import Fragment
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.siblings import Siblings
from lspedit.syntax.tokens import width
from lspedit.text.content import content_lines

_DASHES = re.compile(rb" *(?:- +)*")
_OPENS_SCALAR = re.compile(rb"(?:^|\s)[|>][-+]?\s*(?:#.*)?$")
_COUNTS_COLUMNS = re.compile(rb"(?m)(?:^|\s)[|>][-+]?\d|^ *\t|^ *(?:\?|- +[-?]) ")


def with_step_of(fragment: Fragment, old: list[bytes], sample: list[bytes]) -> list[bytes]:
    """`old` is the block that it goes in or beside, and `sample` the lines around that."""
    own, blocks_own = _key_steps(fragment.lines), _key_steps(old)
    wanted = blocks_own or _key_steps(sample)
    if not wanted or own.keys() <= wanted.keys():
        return fragment.lines
    if _COUNTS_COLUMNS.search(fragment.text) or "string" in fragment.line_kinds:
        return fragment.lines
    return list(_restepped(fragment.lines, own.most_common(1)[0][0], wanted.most_common(1)[0][0]))


def _rows(lines: list[bytes]) -> Iterator[tuple[bytes, int, int | None]]:
    """Each line with its column and that of its key. A blank line, and one in a block scalar, has no key."""
    scalar_owner = None
    for line in lines:
        column = len(line) - len(line.lstrip(b" "))
        if not line.strip() or (scalar_owner is not None and column > scalar_owner):
            yield line, column, None
            continue
        key = dashes.end() if (dashes := _DASHES.match(line)) else column
        owner = column if line[key : key + 1] in b"|>" else key
        scalar_owner = owner if _OPENS_SCALAR.search(line) else None
        yield line, column, key


def _key_steps(lines: list[bytes]) -> Counter[int]:
    steps: Counter[int] = Counter()
    opener = None
    for line, column, key in _rows(lines):
        if line.strip() and (key is None or not line.lstrip().startswith(b"#")):
            if opener is not None and column > opener:
                steps[column - opener] += 1
            opens = line.rstrip().endswith(b":") or (b":" in line and _OPENS_SCALAR.search(line))
            opener = key if opens else None
    return steps


def _restepped(lines: list[bytes], own: int, wanted: int) -> Iterator[bytes]:
    """A line one step under a key moves by that key's shift and the change of step; any other moves with its key."""
    keys: list[tuple[int, int]] = []
    scalar_shift = None
    for line, column, key in _rows(lines):
        if key is None and scalar_shift is not None:
            shift = scalar_shift
        else:
            outer = [each for each in keys if each[0] <= column] if line.strip() else keys
            outer_column, shift = outer[-1] if outer else (column, 0)
            shift += wanted - own if column - outer_column == own else 0
            if key is None:
                scalar_shift = shift if line.strip() else None
            elif not line.lstrip().startswith(b"#"):
                keys, scalar_shift = (
                    [*(each for each in outer if each[0] < column), (column, shift), (key, shift)],
                    None,
                )
        yield line and b" " * max(column + shift, 0) + line[column:]


_SAMPLE_BYTES = 6000


def indented(fragment: Fragment, block: Block, replaces: bool) -> list[bytes]:
    """The lines of some content, to stand at the depth of a block."""
    style = block.parsed.spec.indentation
    if style == "literal" or not fragment.lines:
        return fragment.lines
    target = depth_of(block)
    base = _indent(fragment.text[fragment.text.rfind(b"\n", 0, fragment.lead[1]) + 1 :])
    if base == target and target:
        return fragment.lines
    old = _lines_of(block)
    if target and not base and _lost_first_indent(fragment.lines, target, old):
        return fragment.lines
    if style == "shift":
        fragment = Fragment(block.parsed, with_step_of(fragment, old, _sample_around(block)))
    units = _unit_change(fragment, block, old) if style == "restyle" else None
    if units:
        return list(_restyled(fragment, base, target, *units))
    if base == target:
        return fragment.lines
    pairs = zip(fragment.lines, fragment.line_kinds, strict=True)
    lines = [line if kind == "string" else _shifted(line, base, target) for line, kind in pairs]
    if replaces:
        _restore_irregular(lines, fragment, old, target)
    return lines


def depth_of(block: Block) -> bytes:
    parsed, start = block.parsed, block.start
    if parsed.spec.bullets:
        return b" " * (start - tokens.line_start(parsed, start))
    return tokens.indent_at(parsed, start)


def _lines_of(block: Block) -> list[bytes]:
    return block.parsed.source[tokens.line_start(block.parsed, block.start) : block.end].splitlines()


def _indent(line: bytes) -> bytes:
    return line[: tokens.past_indent(line, 0)]


def _shifted(line: bytes, base: bytes, target: bytes) -> bytes:
    return target + line[len(base) :] if line and line.startswith(base) else line


def _restore_irregular(lines: list[bytes], fragment: Fragment, old: list[bytes], target: bytes) -> None:
    """A line that stood left of its block, or held only spaces, is as it was where it is written again."""
    for order in (range(min(len(lines), len(old))), range(-1, -min(len(lines), len(old)) - 1, -1)):
        for index in order:
            if lines[index].strip() != old[index].strip():
                break
            is_irregular = not old[index].strip() or not old[index].startswith(target)
            if is_irregular and index and fragment.line_kinds[index] != "string":
                lines[index] = old[index]


def _unit_change(fragment: Fragment, block: Block, old: list[bytes]) -> tuple[bytes, bytes] | None:
    """The content's step of indentation and the file's, where they differ."""
    steps = _steps(fragment.lines).keys()
    if not steps:
        return _kind_change(fragment, block, old)
    if steps == _steps(old).keys() or steps == _steps([line.removeprefix(_indent(old[0])) for line in old]).keys():
        return None
    # Strings and comments can mislead, but telling them apart takes a parse.
    own, blocks_own = _unit(_code_of(fragment)), _unit(_code_of(Fragment(block.parsed, old)))
    files = _files_unit(block) or blocks_own
    if own is None or files is None or own in (files, blocks_own):
        return None
    return own, blocks_own or files


def _kind_change(fragment: Fragment, block: Block, old: list[bytes]) -> tuple[bytes, bytes] | None:
    """Lines that only continue another may be indented by any width, but not with the wrong one of tabs and spaces."""
    own = min((_indent(line) for line in fragment.lines[1:] if line.strip() and _indent(line)), key=len, default=b"")
    if not own or _indent(fragment.lines[0]) or any(own[:1] in _indent(line) for line in old):
        return None
    files = _files_unit(block)
    return (own, files) if files and files[:1] != own[:1] else None


def _files_unit(block: Block) -> bytes | None:
    return _unit(_sample_around(block)) or block.parsed.spec.usual_indent.encode() or None


def _sample_around(block: Block) -> list[bytes]:
    return block.parsed.source[max(block.start - _SAMPLE_BYTES, 0) : block.start + _SAMPLE_BYTES].splitlines()


def _lost_first_indent(lines: list[bytes], target: bytes, old: list[bytes]) -> bool:
    """Whether it is at its depth but for its first line, as text is that was copied from the first word on."""
    if not all(line.startswith(target) for line in lines[1:] if line):
        return False
    steps = _steps([target + lines[0], *lines[1:]])
    return list(steps) == [_unit(old)] and steps.keys() != _steps(lines).keys()


def _code_of(fragment: Fragment) -> list[bytes]:
    return [line for line, kind in zip(fragment.lines, fragment.line_kinds, strict=True) if kind == "code"]


def _unit(lines: list[bytes]) -> bytes | None:
    steps = _steps(lines)
    return max(steps, key=lambda step: (steps[step], -len(step)), default=None)


def _steps(lines: list[bytes]) -> Counter[bytes]:
    """The steps by which lines are indented under those that open a body."""
    steps: Counter[bytes] = Counter()
    for above, line in pairwise(line for line in lines if line.strip()):
        outer, inner = _indent(above), _indent(line)
        if len(inner) > len(outer) and inner.startswith(outer) and _opens_body(above, line):
            step = inner[len(outer) :]
            if step in (b"\t", b"  ", b"   ", b"    ", b"        "):
                steps[step] += 1
    return steps


def _opens_body(above: bytes, line: bytes) -> bool:
    last, first = above.rstrip()[-1:], line.lstrip()[:1]
    if last in b"{[:" or (last == b"=" and b"def" in above.split()):
        return True
    return (last.isalnum() or last in b")|>") and first not in b".?:&|+-*=" and not _aligns(above)


def _aligns(line: bytes) -> bool:
    """Whether the lines below line up with something in this one."""
    return line.rstrip()[-1:] not in b"([{" and sum(map(line.count, b"([{")) > sum(map(line.count, b")]}"))


def _restyled(fragment: Fragment, base: bytes, target: bytes, own: bytes, wanted: bytes) -> Iterator[bytes]:
    """Each line keeps its place under the line that it hangs from: in steps, or in columns where it is aligned."""
    outer: list[tuple[int, bytes, bytes]] = [(width(base), target, b"")]
    for line, kind in zip(fragment.lines, fragment.line_kinds, strict=True):
        text = line.lstrip(b" \t")
        column = width(_indent(line))
        if kind == "string" or not text or column < width(base):
            yield line
            continue
        while outer[-1][0] > column:
            outer.pop()
        outer_column, indent, above = outer[-1]
        steps, odd = divmod(column - outer_column, width(own))
        is_aligned = odd or _aligns(above) or (kind == "prose" and b"\t" not in own + wanted)
        indent += b" " * (column - outer_column) if is_aligned else wanted * steps
        if column == outer_column:
            outer.pop()
        outer.append((column, indent, text))
        yield indent + text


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
