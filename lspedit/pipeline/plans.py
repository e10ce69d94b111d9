"""A plan: a proposal, stored with all that `apply` needs to check it again."""

import msgspec
from msgspec import Struct, msgpack

from lspedit.arguments import Changing, name_of, parse_arguments
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.results import Code, Refusal
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage, Span
from lspedit.text.document import Edit
from lspedit.text.notebook import is_raw


class _PlannedFile(Struct):
    path: str
    before: bytes | None
    edits: tuple[Edit, ...]
    moved_to: str | None
    deleted: bool
    seen: tuple[Span, ...]
    known_after: tuple[Span, ...] | None


class _Plan(Struct):
    operation: str
    arguments: bytes
    files: list[_PlannedFile]
    refusals: list[tuple[Code, str]]
    notes: list[str]
    searched: bool
    merges: bool
    handling: Handling = Handling()


def keep_plan(call: Call, arguments: Changing, proposal: Proposal) -> str:
    files = [
        _PlannedFile(
            file.path,
            file.before.digest if file.before else None,
            file.edits,
            file.moved_to,
            file.deleted,
            call.reader.coverage(file.path, file.before).spans if file.before else (),
            proposal.coverage[file.path].spans if file.path in proposal.coverage else None,
        )
        for file in proposal.change.files
    ]
    refusals = [(refusal.code, refusal.message) for refusal in proposal.refusals]
    operation, given = name_of(type(arguments)), msgspec.json.encode(arguments)
    handling = msgspec.structs.replace(proposal.handling, needs_review=False)
    plan = _Plan(operation, given, files, refusals, proposal.notes, proposal.searched, proposal.merges, handling)
    bases = {call.root.absolute(file.path): file.before for file in proposal.change.files}
    return call.store.plans.keep(call.root.path, msgpack.encode(plan), bases)


def _stored(call: Call, name: str) -> _Plan:
    if (body := call.store.plans.get(call.root.path, name)) is None:
        raise _expired(name)
    return msgpack.decode(body, type=_Plan)


def _expired(name: str) -> Refusal:
    return Refusal("not_found", f"There is no plan {name!r} for this root, or it has expired. Make the call again.")


def open_plan(call: Call, name: str) -> tuple[Changing, Proposal]:
    """The call that made a plan, and what it proposed. The plan's reader is taken to be this one."""
    plan, files = _stored(call, name), []
    for file in plan.files:
        before = call.store.versions.get(file.before) if file.before else None
        if is_raw(file.path, before):
            call.snapshot.keep_raw(file.path)
        if before:
            call.reader.add(file.path, before, Coverage(file.seen))
        elif file.before:
            raise _expired(name)
        if not all(map(call.root.still_leads_to, (file.path, file.moved_to or file.path))):
            raise Refusal("stale", f"A link now stands in the path of {file.path}. Make the call again.")
        files.append(FileChange(file.path, before, file.edits, file.moved_to, file.deleted))
    arguments = parse_arguments(plan.operation, plan.arguments)
    assert isinstance(arguments, Changing)
    return arguments, Proposal(
        Change(tuple(files)),
        [Refusal(*refusal) for refusal in plan.refusals],
        plan.notes,
        coverage={file.path: Coverage(file.known_after) for file in plan.files if file.known_after is not None},
        searched=plan.searched,
        merges=plan.merges,
        handling=plan.handling,
    )


def spend_plan(call: Call, name: str) -> None:
    """Stop an applied plan from merging, so that sending it twice cannot repeat its edits."""
    call.store.plans.update(name, msgpack.encode(msgspec.structs.replace(_stored(call, name), merges=False)))
