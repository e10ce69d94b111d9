"""The part of a file that `path#44-89`, `path#name` or `path## Heading` selects."""

import os
import re
from typing import NamedTuple

from lspedit.documents.root import Root, is_showable
from lspedit.pipeline.call import Call
from lspedit.results import Refusal
from lspedit.text.coverage import Coverage
from lspedit.text.document import Document
from lspedit.text.wording import abridged
lazy from lspedit.syntax.blocks.find import find_block, find_blocks
lazy from lspedit.syntax.parsing import Parsed, parse

_RANGE = re.compile(r"#L?([0-9]{1,12})(?:-L?([0-9]{1,12})?)?")
_ENTRIES_LISTED = 100
_BYTES_PER_LINE_NUMBER = 5


class Selection(NamedTuple):
    path: str
    document: Document
    lines: Coverage
    is_whole_file: bool

    @property
    def size(self) -> int:
        """About how many bytes its numbered rows take."""
        start_of = self.document.line_start
        return sum(
            start_of(last + 1) - start_of(first) + _BYTES_PER_LINE_NUMBER * (last + 1 - first)
            for first, last in self.lines.spans
        )


def select(call: Call, given: str) -> Selection:
    name, selector = split_selector(call.root, call.cwd, given)
    path = call.path(name)
    if os.path.isdir(call.root.absolute(path)):
        raise Refusal("not_text", f"{path} is a folder. Name a file in it: {_entries(call.root.absolute(path))}")
    document = call.document(path)
    if not selector.strip("#"):
        return Selection(path, document, Coverage([(1, document.line_count)]), is_whole_file=True)
    if numbers := _RANGE.fullmatch(selector):
        first, last = int(numbers[1]), int(numbers[2] or max(document.line_count, int(numbers[1])))
        check_range(path, document, first, min(last, max(first, document.line_count)))
        return Selection(path, document, Coverage([(first, min(last, document.line_count))]), is_whole_file=False)
    return Selection(path, document, _block_lines(path, document, selector), is_whole_file=False)


def split_selector(root: Root, cwd: str | None, given: str) -> tuple[str, str]:
    """A file's name and what follows it. The longest name that exists wins."""
    cuts = [found.start() for found in re.finditer(r"(?<!#)#", given) if found.start()]
    for cut in (len(given), *reversed(cuts)) if cuts else ():
        if os.path.lexists(root.spelled(given[:cut], cwd)):
            return given[:cut], given[cut:]
    cut = cuts[0] if cuts else len(given)
    return given[:cut], given[cut:]


def check_range(path: str, document: Document, first: int, last: int) -> None:
    if not 1 <= first <= last:
        raise Refusal(
            "invalid", f"{path}: {first}-{last} is not a range. Lines count from 1, and the first comes first."
        )
    if last > document.line_count:
        advice = "Name lines within it, or use append to add to its end."
        raise Refusal("not_found", f"{path} has {document.line_count} lines, so there is no line {last}. {advice}")


def parsed_or_refuse(path: str, document: Document) -> Parsed:
    if (parsed := parse(path, document)) is None:
        reason = "there is no grammar for it, or it is too large to parse"
        raise Refusal("not_found", f"{path} has no blocks: {reason}. Use line numbers or replace_text.")
    return parsed


def _block_lines(path: str, document: Document, selector: str) -> Coverage:
    parsed = parsed_or_refuse(path, document)
    blocks = find_blocks(parsed, selector)
    # Overloads are read together; namesakes in different places are ambiguous.
    if len({block.names for block in blocks}) > 1:
        blocks = [find_block(parsed, selector)]
    return Coverage((block.first_line, block.last_line) for block in blocks)


def _entries(folder: str) -> str:
    try:
        names = sorted(entry.name + "/" * entry.is_dir() for entry in os.scandir(folder) if is_showable(entry.name))
    except OSError as error:
        return f"({error.strerror})"
    return abridged(names, _ENTRIES_LISTED) or "(it is empty)"
