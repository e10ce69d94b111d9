"""A file's change as a unified diff that `git apply` accepts."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO

from lspedit.text.change import FileChange
from lspedit.text.diff import Hunk, differences, edited_lines
from lspedit.text.document import EMPTY, Document, readable

_CONTEXT = 3
_LONE_CR = re.compile(rb"\r(?!\n)")
_NEEDS_QUOTES = re.compile(r'["\\\x00-\x1f\x7f]')

_Lines = Callable[[int, int], list[bytes]]
"""Gives the lines from one index up to another."""


def unified(file: FileChange) -> str:
    before, after = file.before or EMPTY, file.after or EMPTY
    # To git a BOM is text and a lone CR ends no line, so there its lines are not the document's.
    if before.start or after.start or _LONE_CR.search(before.data) or _LONE_CR.search(after.data):
        old_lines, new_lines = BytesIO(before.with_plain_bom).readlines(), BytesIO(after.with_plain_bom).readlines()
        hunks = differences(old_lines, new_lines)
        old, new = _listed(old_lines), _listed(new_lines)
    else:
        hunks = [hunk.shifted(-1, -1) for hunk in edited_lines(file)]
        old, new = _in(before), _in(after)
    body = b"".join(row for group in _groups(hunks) for row in _rows(old, new, group))
    return _header(file, has_body=bool(body)) + readable(body)


def _listed(lines: list[bytes]) -> _Lines:
    return lambda start, end: lines[start:end]


def _in(document: Document) -> _Lines:
    return lambda start, end: document.lines(start + 1, end)


def _header(file: FileChange, has_body: bool) -> str:
    old, new = _quoted(f"a/{file.path}"), _quoted(f"b/{file.final_path}")
    rows = [f"diff --git {old} {new}"]
    if file.before is None:
        rows.append("new file mode 100644")
        old = "/dev/null"
    elif file.deleted:
        rows.append("deleted file mode 100644")
        new = "/dev/null"
    elif file.moved_to:
        rows += (f"rename from {_quoted(file.path)}", f"rename to {_quoted(file.moved_to)}")
    if has_body:
        rows += (f"{mark} {name}" + "\t" * (" " in name) for mark, name in (("---", old), ("+++", new)))
    return "\n".join([*rows, ""])


def _quoted(path: str) -> str:
    escaped = _NEEDS_QUOTES.sub(lambda found: f"\\{ord(found[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'


def _groups(hunks: list[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    for hunk in hunks:
        if groups and hunk.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups


def _rows(old: _Lines, new: _Lines, group: list[Hunk]) -> Iterator[bytes]:
    first, last = group[0], group[-1]
    lead, trail = min(first.old_start, _CONTEXT), len(old(last.old_end, last.old_end + _CONTEXT))
    old_span = _span(first.old_start - lead, last.old_end + trail)
    yield b"@@ -%s +%s @@\n" % (old_span, _span(first.new_start - lead, last.new_end + trail))
    shown_to = first.old_start - lead
    for hunk in group:
        yield from _marked(b" ", old(shown_to, hunk.old_start))
        yield from _marked(b"-", old(hunk.old_start, hunk.old_end))
        yield from _marked(b"+", new(hunk.new_start, hunk.new_end))
        shown_to = hunk.old_end
    yield from _marked(b" ", old(shown_to, shown_to + trail))


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
