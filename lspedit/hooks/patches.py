"""The patch format of Codex, which opencode and Copilot CLI also offer to OpenAI's models.

    *** Begin Patch
    *** Update File: cart.py
    *** Move to: basket.py
    @@ class Cart:
    -    rate = 7
    +    rate = 9
    *** Delete File: old.py
    *** End Patch

A hunk has no line numbers. It applies at the first place, after the previous hunk and after each `@@` line, where
its old lines stand: exactly, or else but for white space at their ends, or else but for typographic punctuation.
"""

import re
from itertools import groupby
from typing import NamedTuple

from lspedit.text.content import replace_lines
from lspedit.text.document import Document, Edit, readable

_FILE_HEADER = re.compile(r"^[ \t]*\*\*\* (Add|Update|Delete) File: (.+?)\s*?$\n?", re.MULTILINE)
_MOVE_HEADER = re.compile(r"\*\*\* Move to: (.+?)\s*?$\n?", re.MULTILINE)
_END_OF_FILE = "*** End of File"
_PLAIN_PUNCTUATION = {
    ord(typographic): plain
    for plain, all_typographic in {
        "-": "‐‑‒–—―−",
        "'": "‘’‚‛",
        '"': "“”„‟",
        " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
    }.items()
    for typographic in all_typographic
}


def plain_punctuation(text: str) -> str:
    """One character for each, so that offsets hold."""
    return text.translate(_PLAIN_PUNCTUATION)


class FilePatch(NamedTuple):
    action: str
    """Add, Update or Delete."""
    path: str
    moved_to: str | None
    lines: list[str]


def file_patches(text: str) -> list[FilePatch]:
    _, *parts = _FILE_HEADER.split(text.replace("\r\n", "\n").rpartition("*** End Patch")[0].rstrip(" \t"))
    patches = []
    for action, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        move = _MOVE_HEADER.match(body)
        patches.append(FilePatch(action, path, move and move[1], body[move.end() if move else 0 :].split("\n")[:-1]))
    return patches


def added(patch: FilePatch) -> Document:
    return Document("".join(f"{line[1:]}\n" for line in patch.lines if line.startswith("+")).encode())


def updated(document: Document, patch: FilePatch) -> Document | None:
    """None where a hunk does not fit. Like Codex, this ends the last line if it was open."""
    if document.ends_open:
        document = Document(document.data + document.newline)
    lines = [readable(document.line(number)) for number in range(1, document.line_count + 1)]
    edits: list[Edit] = []
    position: int | None = 0
    for is_heading, group in groupby(patch.lines, lambda line: line.startswith("@@")):
        if is_heading:
            for heading in filter(None, (line[3:] for line in group)):
                position = _end_of(lines, [heading], position)
        else:
            position = _place_hunk(document, lines, list(group), position, edits)
    return None if position is None else document.edited(sorted(edits, key=lambda edit: edit[:2]))


def _place_hunk(
    document: Document, lines: list[str], hunk: list[str], after: int | None, edits: list[Edit]
) -> int | None:
    """Add a hunk's edits, and return the index of the line after it."""
    is_at_end = _END_OF_FILE in hunk
    hunk = [line or " " for line in (hunk[: hunk.index(_END_OF_FILE)] if is_at_end else hunk)]
    old = [line[1:] for line in hunk if line[0] != "+"]
    if after is not None and is_at_end:
        after = max(after, len(lines) - len(old))
    # A hunk that quotes nothing goes at the end of the file, whatever its heading.
    end = _end_of(lines, old, after) if old else len(lines)
    if end is None:
        # An empty last line may stand for the file's final line ending.
        return _place_hunk(document, lines, hunk[:-1], after, edits) if hunk[-1] == " " else None
    line = end - len(old) + 1
    for is_context, group in groupby(hunk, lambda marked: marked[0] == " "):
        run = list(group)
        count = sum(marked[0] != "+" for marked in run)
        if not is_context:
            new = [marked[1:].encode() for marked in run if marked[0] == "+"]
            edits.append(replace_lines(document, line, line + count - 1, new))
        line += count
    return end if old else after


def _end_of(lines: list[str], quoted: list[str], start: int | None) -> int | None:
    if start is None:
        return None
    for form in (str, str.rstrip, str.strip, lambda line: plain_punctuation(line.strip())):
        wanted = [form(line) for line in quoted]
        for index in range(start, len(lines) - len(wanted) + 1):
            if all(form(lines[index + offset]) == line for offset, line in enumerate(wanted)):
                return index + len(wanted)
    return None
