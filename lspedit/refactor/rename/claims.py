"""What a server's own rename would change, checked against the text."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import Any

from lspedit.lsp.session import Declined
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.witness import Witness
from lspedit.results import Refusal
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.text.change import Change, FileChange
from lspedit.text.document import Document, Edit

Claims = dict[Occurrence, bytes]
"""The text for each occurrence: the new name, or more where the old one must stay beside it."""

_COLLISION = re.compile(r"conflict|shadow|already|redeclar", re.IGNORECASE)


def server_rename(witness: Witness, origin: Occurrence, new_name: str) -> tuple[dict[str, Any] | None, list[Refusal]]:
    """A server may decline what lspedit can do, such as renaming an interface from one of its implementations."""
    if witness.session is None or not witness.offers("rename"):
        return None, []
    question = {**witness.at(origin.path, origin.start), "newName": new_name}
    try:
        return witness.session.request("textDocument/rename", question), []
    except Declined as declined:
        if not witness.offers("definition"):
            raise
        return None, [Refusal("collision", declined.message)] if _COLLISION.search(declined.message) else []


def claims_in(survey: Survey, change: Change, new_name: str) -> Claims:
    return {each: new for file in change.files for each, new in _in_file(survey, file, new_name.encode()).items()}


def _in_file(survey: Survey, file: FileChange, new_name: bytes) -> Claims:
    found = survey.by_path.get(file.path) or survey.in_file(file.path)
    starts = [each.start for each in found]
    inside: dict[Occurrence, list[Edit]] = defaultdict(list)
    claims: Claims = {}
    for start, end, new in file.edits:
        each = found[index - 1] if (index := bisect_right(starts, end)) else None
        if each and each.start <= start and end <= each.end:
            inside[each].append(Edit(start - each.start, end - each.start, new))
        elif (
            each
            and start <= each.start
            and each.end <= end
            and end - start < 2 * len(survey.name + new_name.decode()) + 8
        ):
            # It folds `old as new` or `old: new` into one word, which is a matter of taste.
            claims[each] = new_name
        else:
            raise _misplaced(survey, file.path, start)
    for each, edits in inside.items():
        claims[each] = Document(survey.name.encode()).edited(edits).data
        if new_name not in claims[each]:
            raise _misplaced(survey, file.path, each.start)
    return claims


def _misplaced(survey: Survey, path: str, offset: int) -> Refusal:
    return Refusal(
        "incomplete",
        f"The server would change text other than `{survey.name}` at {path}:{survey.document(path).line_at(offset)}, "
        "so its view of that file is wrong. Run `lspedit stop` and try again.",
    )
