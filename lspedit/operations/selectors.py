"""The part of a file that `path#44-89`, `path#name` or `path## Heading` selects."""

import os
import re
from typing import NamedTuple

from lspedit.documents.root import Root, is_showable
from lspedit.pipeline.call import Call
from lspedit.results import File, Refusal
from lspedit.text.coverage import Coverage
from lspedit.text.document import Document
from lspedit.text.wording import abridged
lazy from lspedit.refactor.definitions import definitions, file_rank
lazy from lspedit.refactor.registry import reexported
lazy from lspedit.syntax.blocks.find import find_block, find_blocks
lazy from lspedit.syntax.parsing import Parsed, parse

_RANGE = re.compile(r"#L?([0-9]{1,12})(?:-L?([0-9]{1,12})?)?")
_ENTRIES_LISTED = 200
_NEVER_LISTED = (".git/", "__pycache__/")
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


def select(call: Call, given: str) -> Selection | File:
    """A folder gives its listing."""
    name, selector = split_selector(call.root, call.cwd, given)
    if name.startswith("#") and not os.path.lexists(call.root.spelled(name, call.cwd)):
        name, selector = ".", given
    path = call.path(name)
    if os.path.isdir(call.root.absolute(path)):
        if not selector.strip("#"):
            return File(path, text=_entries(call.root.absolute(path)))
        path = _home_of(call, path, selector)
    document = call.document(path)
    if not selector.strip("#"):
        return Selection(path, document, Coverage([(1, document.line_count)]), is_whole_file=True)
    if numbers := _RANGE.fullmatch(selector):
        first, last = int(numbers[1]), int(numbers[2] or max(document.line_count, int(numbers[1])))
        check_range(path, document, first, min(last, max(first, document.line_count)))
        return Selection(path, document, Coverage([(first, min(last, document.line_count))]), is_whole_file=False)
    try:
        return Selection(path, document, _block_lines(path, document, selector), is_whole_file=False)
    except Refusal as refusal:
        if refusal.code != "not_found" or not (origin := reexported(call.snapshot, path, selector.lstrip("#"))):
            raise
    path, document = origin[0], call.document(origin[0])
    return Selection(path, document, _block_lines(path, document, f"#{origin[1]}"), is_whole_file=False)


def _home_of(call: Call, folder: str, selector: str) -> str:
    """The file in a folder that defines a name. Code counts before its tests, and those before other files."""
    found = definitions(call.snapshot, selector, lambda path: folder == "." or path.startswith(f"{folder}/"))
    if not found:
        raise Refusal("not_found", f"Nothing is named {selector}. `find` lists names that are close.")
    ranks = {each.path: file_rank(each.path, call.document(each.path)) for each in found}
    best = [each for each in found if ranks[each.path] == ranks[found[0].path]]
    best = [each for each in best if each.name == selector.lstrip("#")] or best
    if len({each.path for each in best}) > 1:
        places = abridged(best, 12, lambda each: f"{each.path}#{each.name}")
        raise Refusal("ambiguous", f"{selector} is defined in several files. Read one of these: {places}.")
    return best[0].path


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
        raise Refusal("io", f"The folder cannot be listed: {error.strerror}. Check its permissions.") from None
    names = [name for name in names if name not in _NEVER_LISTED]
    more = [f"… {len(names) - _ENTRIES_LISTED} more; `find` takes a glob"] * (len(names) > _ENTRIES_LISTED)
    return "\n".join(names[:_ENTRIES_LISTED] + more) or "(empty)"
