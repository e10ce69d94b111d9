"""Asks for a server's own rename, and checks that each of its edits lies on an occurrence of the name."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import Any

from lspedit.lsp.session import Declined
from lspedit.refactor.analysis import Analysis
from lspedit.refactor.model.name_index import NameIndex
from lspedit.results import Refusal
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.text.change import Change, FileChange
from lspedit.text.document import Document, Edit

_COLLISION = re.compile(r"conflict|shadow|already|redeclar", re.IGNORECASE)


ServerEdits = dict[Occurrence, bytes]
"""The text for each occurrence: the new name, or more where the old one must stay beside it."""


def server_rename(analysis: Analysis, origin: Occurrence, new_name: str) -> tuple[dict[str, Any] | None, list[Refusal]]:
    """A server may decline what lspedit can do, such as renaming an interface from one of its implementations."""
    if analysis.session is None or not analysis.offers("rename"):
        return None, []
    question = {**analysis.at(origin.path, origin.start), "newName": new_name}
    try:
        return analysis.session.request("textDocument/rename", question), []
    except Declined as declined:
        if not analysis.offers("definition"):
            raise
        return None, [Refusal("collision", declined.message)] if _COLLISION.search(declined.message) else []


def edits_by_occurrence(index: NameIndex, change: Change, new_name: str) -> ServerEdits:
    return {each: new for file in change.files for each, new in _in_file(index, file, new_name.encode()).items()}


def _in_file(index: NameIndex, file: FileChange, new_name: bytes) -> ServerEdits:
    found = index.by_path.get(file.path) or index.in_file(file.path)
    starts = [each.start for each in found]
    inside: dict[Occurrence, list[Edit]] = defaultdict(list)
    edited: ServerEdits = {}
    longest_fold = 2 * len(index.name + new_name.decode()) + 8
    for start, end, new in file.edits:
        each = found[count - 1] if (count := bisect_right(starts, end)) else None
        if each and each.start <= start and end <= each.end:
            inside[each].append(Edit(start - each.start, end - each.start, new))
        elif each and start <= each.start and each.end <= end and end - start < longest_fold:
            # It folds `old as new` or `old: new` into one word, which is a matter of taste.
            edited[each] = new_name
        else:
            raise _misplaced(index, file.path, start)
    for each, edits in inside.items():
        edited[each] = Document(index.name.encode()).edited(edits).data
        if new_name not in edited[each]:
            raise _misplaced(index, file.path, each.start)
    return edited


def _misplaced(index: NameIndex, path: str, offset: int) -> Refusal:
    return Refusal(
        "incomplete",
        f"The server would change text other than `{index.name}` at {path}:{index.document(path).line_at(offset)}, "
        "so its view of that file is wrong. Run `lspedit stop` and try again.",
    )
