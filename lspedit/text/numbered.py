"""Finds new lines that still carry the `N:` with which a read showed them.

A line is taken for one if what follows its number is the file's own line of that number, or if all the lines of an
edit are numbered as a read would number them.
"""

import re

from lspedit.text.change import FileChange
from lspedit.text.diff import Hunk, named_lines
from lspedit.text.document import EMPTY, Document, readable

_NUMBERED = rb"(?m)^[ \t]*(\d{1,9}):(.*?)\r?$"


def numbered_lines(file: FileChange) -> list[tuple[int, str]]:
    """The lines of `file.after` that were written with the `N:` of a read before them."""
    before, after = file.before or EMPTY, file.after
    if not (after and any(b":" in edit.new and re.search(_NUMBERED, edit.new) for edit in file.edits)):
        return []
    return [
        (line, readable(after.line(line))) for hunk in named_lines(file) for line in _numbered_in(before, after, hunk)
    ]


def _numbered_in(before: Document, after: Document, hunk: Hunk) -> list[int]:
    lines = [line for line in range(hunk.new_start, hunk.new_end) if after.line(line).strip()]
    found = {line: (int(row[1]), row[2]) for line in lines if (row := re.match(_NUMBERED, after.line(line)))}
    # A file may number its own lines: by time of day, by verse, or as the keys of a table.
    if not found or re.search(_NUMBERED, before.stretch(max(hunk.old_start - 1, 1), hunk.old_end + 1)):
        return []
    if any(number and re.search(rb"\w", text) and before.line(number) == text for number, text in found.values()):
        return list(found)
    shifts = {number - line for line, (number, _) in found.items()}
    is_own_numbering = all(re.match(rb" \S|\d\d\b", text) for _, text in found.values())
    if len(found) < len(lines) or len(shifts) > 1 or is_own_numbering:
        return []
    is_copy = len(found) > 2 and after.line(lines[0])[:1].isdigit()
    return list(found) if is_copy or shifts <= {0, hunk.old_start - hunk.new_start} else []
