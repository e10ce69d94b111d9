"""A rename as the first step of another refactor, whose one question then includes the rename's."""

from collections.abc import Iterable

from msgspec.structs import replace

from lspedit.arguments import Rename, Unresolved
from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.call import Call
from lspedit.refactor.model.relocation import Reference
from lspedit.refactor.rename.renamer import propose_rename
from lspedit.refactor.unresolved import is_manual
from lspedit.results import Place, Refusal
from lspedit.text.change import Change
from lspedit.text.document import EMPTY


def renamed_first(call: Call, step: Rename, answer: Unresolved) -> tuple[Change, list[Place]]:
    """The change, with the rows that the answer chooses and with every file in its place; and all the rows."""
    proposal = propose_rename(call, replace(step, unresolved="leave"))
    rows = proposal.unresolved or []
    places = [f"{row.path}:{row.line}" for row in rows if not is_manual(row)]
    if chosen := [each for each in places if answer == "rename" or (isinstance(answer, list) and each in answer)]:
        proposal = propose_rename(call, replace(step, unresolved=chosen))
    if proposal.refusals:
        raise Refusal.of_all(proposal.refusals)
    origins = {file.final_path: file.path for file in proposal.change.files}
    errors = [
        Place(origins.get(each.path, each.path), each.line, reason=each.message) for each in proposal.problems or ()
    ]
    return Change(tuple(replace(file, moved_to=None) for file in proposal.change.files)), rows + errors


def as_references(snapshot: Snapshot, rows: Iterable[Place]) -> list[Reference]:
    starts = ((row, (snapshot.document(row.path) or EMPTY).line_start(row.line)) for row in rows)
    return [Reference(row.path, start, start, "", "unresolved", row.reason or "") for row, start in starts]
