"""The edit that takes a run of neighbouring blocks away and closes the gap."""

import re

from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import hangs
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.siblings import Siblings
from lspedit.syntax.parsing import Parsed
from lspedit.text.document import Edit

_OPENS_SECTION = re.compile(rb"[ \t]*(# *(if|el|region)|\w[\w ]*:[ \t]*\r?\n)")
_CLOSES_SECTION = re.compile(rb"# *(end|el)")


def end_with_separator(block: Block, siblings: Siblings) -> int:
    """A separator may stand on a later line than its item."""
    separator = siblings.separator_after(siblings.index(block)) if siblings.separators else None
    return block.end if separator is None else max(block.end, separator + 1)


def removal(first: Block, last: Block, siblings: Siblings) -> Edit:
    parsed, source = first.parsed, first.parsed.source
    start, end = first.start, end_with_separator(last, siblings)
    has_earlier, has_later = siblings.index(first) > 0, siblings.index(last) + 1 < len(siblings.spans)
    ends_line = tokens.ends_line(source, end)
    if ends_line and tokens.starts_line(parsed, start):
        return _whole_lines(first, end, has_earlier, has_later)
    if has_later and (not ends_line or not has_earlier or hangs(parsed, start)):
        return Edit(start, tokens.past_space(source, end), b"")
    previous = max(tokens.before_space(source, start), parsed.document.start)
    joins = has_earlier and not siblings.separators and end == last.bounds.stop
    if joins and siblings.separator_after(siblings.index(first) - 1) == previous - 1:
        previous -= 1
    stays_apart = tokens.comment_at(parsed, previous - 1) or source.startswith(
        b"#", tokens.line_start(parsed, previous)
    )
    return Edit(start if stays_apart and tokens.starts_line(parsed, start) else previous, end, b"")


def taking_semicolon(parsed: Parsed, edit: Edit) -> Edit | None:
    """The removal of a list's last item with the rest of its line, if that is a semicolon under a comment."""
    source, previous = parsed.source, tokens.before_space(parsed.source, edit.start)
    if not source.startswith(b";", edit.end) or not tokens.comment_at(parsed, previous - 1):
        return None
    comment = tokens.comment_at(parsed, tokens.past_indent(source, edit.end + 1))
    end = comment[1] if comment else edit.end + 1
    return Edit(previous, end, b"") if tokens.ends_line(source, end) else None


def _whole_lines(first: Block, end: int, has_earlier: bool, has_later: bool) -> Edit:
    """Of the blank lines above and below, the wider gap stays; at the edge of a container, the outer one."""
    parsed, source = first.parsed, first.parsed.source
    top, bottom = tokens.line_start(parsed, first.start), tokens.next_line(source, end)
    previous, following = tokens.before_space(source, top), tokens.past_space(source, bottom)
    opens_file, ends_file = previous <= parsed.document.start, following == len(source)
    above = parsed.document.start if opens_file else tokens.next_line(source, previous)
    below = len(source) if ends_file else tokens.line_start(parsed, following)
    indent = tokens.indent_at(parsed, first.start)
    if tokens.comment_at(parsed, following):
        has_later = has_later or tokens.indent_at(parsed, following) == indent
    elif below == bottom and _CLOSES_SECTION.match(source, following):
        has_later = False
    if comment := tokens.comment_at(parsed, previous - 1):
        has_earlier = has_earlier or bool(above < top and indent and tokens.indent_at(parsed, comment[0]) == indent)
    elif above == top and parsed.language.is_code and _OPENS_SECTION.match(source, tokens.line_start(parsed, previous)):
        has_earlier = False
    if opens_file:
        return Edit(top if not ends_file else above, below, b"")
    if not has_later:
        return Edit(above, bottom, b"")
    keeps_above = not has_earlier or source.count(b"\n", above, top) > source.count(b"\n", bottom, below)
    return Edit(top, below, b"") if keeps_above else Edit(above, bottom, b"")
