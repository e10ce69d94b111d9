"""Edits that find their place by quoting it. A quote is exact but for its line endings."""

import re

from lspedit.results import Refusal
from lspedit.text.content import ending_at
from lspedit.text.diff import differences
from lspedit.text.document import Document, Edit, readable

_NEWLINE = re.compile(rb"\r\n|\r|\n")
_ANY_NEWLINE = rb"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
_CANDIDATES_SHOWN = 10
_HINTED_WORDS = 200


def replace_quoted(path: str, document: Document, old: str, new: str, everywhere: bool) -> list[Edit]:
    quoted = _NEWLINE.split(old.encode())
    spans = _matches(document, quoted, everywhere)
    if not spans:
        raise Refusal("not_found", f"{path} does not hold the quoted text. {_near_miss(document, old)}")
    if len(spans) > 1 and not everywhere:
        lines = ", ".join(str(document.line_at(start)) for start, _ in spans[:_CANDIDATES_SHOWN])
        lines += ", …" * (len(spans) > _CANDIDATES_SHOWN)
        advice = "Quote more of its surroundings, or set `all`."
        raise Refusal("ambiguous", f"{path} holds the quoted text more than once, at lines {lines}. {advice}")
    *whole_lines, rest = _NEWLINE.split(new.encode())
    if not whole_lines:
        return [Edit(start, end, rest) for start, end in spans]
    edits = []
    for start, end in spans:
        endings = _NEWLINE.findall(document.data, start, end)
        endings += [ending_at(document, document.line_at(end - 1))] * (len(whole_lines) - len(endings))
        edits += _context_apart(
            document, Edit(start, end, b"".join(map(bytes.__add__, whole_lines, endings, strict=False)) + rest)
        )
    return edits


def _context_apart(document: Document, edit: Edit) -> list[Edit]:
    """Lines that are quoted only to find the place become edits of their own, so guards see what the quote aims at."""
    olds, news = document.data[edit.start : edit.end].splitlines(keepends=True), edit.new.splitlines(keepends=True)
    if not (hunks := differences(olds, news)):
        return [edit]
    lead, trail = b"".join(olds[: hunks[0].old_start]), b"".join(olds[hunks[-1].old_end :])
    start, end = edit.start + len(lead), edit.end - len(trail)
    middle = Edit(start, end, b"".join(news[hunks[0].new_start : hunks[-1].new_end]))
    return [Edit(edit.start, start, lead)] * bool(lead) + [middle] + [Edit(end, edit.end, trail)] * bool(trail)


def _matches(document: Document, quoted: list[bytes], everywhere: bool) -> list[tuple[int, int]]:
    """Unless all are wanted, matches that overlap count too, and the search stops once there are plenty to show."""
    data, start = document.data, document.start
    spans: list[tuple[int, int]] = []
    plain = b"\n".join(quoted)
    pattern = re.compile(_ANY_NEWLINE.join(map(re.escape, quoted))) if len(quoted) > 1 and b"\r" in data else None
    while everywhere or len(spans) <= _CANDIDATES_SHOWN:
        if pattern:
            found = pattern.search(data, start)
            start, end = found.span() if found else (-1, -1)
        else:
            start = data.find(plain, start)
            end = start + len(plain)
        if start < 0:
            break
        spans.append((start, end))
        start = end if everywhere else start + 1
    return spans


def _near_miss(document: Document, old: str) -> str:
    words = old.encode().split()
    if 0 < len(words) <= _HINTED_WORDS and (found := re.search(rb"\s+".join(map(re.escape, words)), document.data)):
        return f"It differs only in white space from line {document.line_at(found.start())}. Quote that exactly."
    for number, line in enumerate(old.encode().splitlines(), 1):
        if line.strip() not in document.data:
            return f"Line {number} of the quote is nowhere in it: {readable(line.strip()[:200])!r}. Read it again."
    return "Read it again, and quote it exactly."
