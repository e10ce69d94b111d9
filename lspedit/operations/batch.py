"""`batch`: steps in memory, each on the outcome of those before, checked and committed as one change."""

import contextlib
from collections.abc import Container, Iterator

from msgspec.structs import replace

from lspedit.arguments import Actions, Batch, Changing, Step, Write, name_of
from lspedit.limits import STEPS_PER_BATCH
from lspedit.operations.dispatch import outcome_of
from lspedit.pipeline.call import Call
from lspedit.pipeline.check import GUARDS
from lspedit.pipeline.draft import Draft
from lspedit.pipeline.guards import guard_refusals
from lspedit.pipeline.plans import keep_plan
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.pipeline.reports import move_back, rows_of
from lspedit.pipeline.staleness import check_versions, current_receipt
from lspedit.refactor.callers.impact import check_callers
from lspedit.results import Refusal, Result
from lspedit.system.paths import real_path
from lspedit.text.change import Change


def run(call: Call, arguments: Batch) -> Proposal:
    if len(arguments.steps) > STEPS_PER_BATCH:
        raise Refusal("too_large", f"A batch holds {STEPS_PER_BATCH:,} steps at most. Split it.")
    if arguments.source:
        # A batch file names all that it renames, and would otherwise stand in its own way.
        source = call.root.relative(real_path(call.root.spelled(arguments.source, call.cwd)))
        call.snapshot.unsearched = frozenset([source] if source else [])
    try:
        return _whole(call, arguments)
    except Refusal as refusal:
        if refusal.code == "stale":
            _offer_merge(call, arguments, refusal.result)
        raise


def _offer_merge(call: Call, arguments: Batch, refused: Result) -> None:
    steps = [Step(replace(step.write, on_stale="merge")) if step.write else step for step in arguments.steps]
    merging = replace(arguments, steps=steps)
    with contextlib.suppress(Refusal):
        refused.plan = keep_plan(call, merging, _whole(call, merging))
        refused.add_note(f"The batch is clear of what changed. To merge the two, apply plan {refused.plan}.")


def _whole(call: Call, arguments: Batch) -> Proposal:
    whole = Proposal(Change(), searched=True, handling=Handling(allowed={}))
    any_allows = {code for step in arguments.steps for code in step.operation.allow}
    tripped: set[tuple[str, str]] = set()
    draft = Draft(call.snapshot)
    for number, step in enumerate(arguments.steps, 1):
        call.progress.stop_if_cancelled()
        drafting = replace(call, snapshot=draft.snapshot, draft=draft)
        try:
            proposal = _proposed(drafting, step.operation)
            if others_allow := any_allows.difference(step.operation.allow):
                tripped |= _tripped(drafting, proposal, others_allow)
            _add(whole, draft, step.operation, proposal)
        except Refusal as refusal:
            result = refusal.result
            move_back(rows_of(result.unresolved, result.mentions, result.problems, result.callers), draft.change)
            result.message = f"Step {number} ({name_of(type(step.operation))}): {result.message}"
            named = {file.path for file in result.files or ()}
            if later := list(_stale_sections(call, [each.operation for each in arguments.steps[number:]], named)):
                raise Refusal.of_all([refusal, *later]) from None
            raise
    whole.change = draft.change
    # One step's `allow` does not excuse what another step does to the same file.
    for path, code in tripped:
        whole.handling.allowed[path] = [each for each in whole.handling.allowed[path] if each != code]
    _check_callers(call, whole)
    return whole


def _tripped(call: Call, proposal: Proposal, codes: Container[str]) -> set[tuple[str, str]]:
    """Which of some guards a step trips by itself, each with the file's path from before the batch."""
    found = (each for each in guard_refusals(call, proposal, proposal.change) if each.code in codes)
    return {(_origin(call.draft, each.result.files[0].path), each.code) for each in found}


def _origin(draft: Draft | None, path: str) -> str:
    return drafted.path if draft and (drafted := draft.file(path)) else path


def _check_callers(call: Call, whole: Proposal) -> None:
    impact = check_callers(call, whole.change, None)
    whole.callers, whole.problems = impact.callers or None, impact.problems or None
    whole.unchecked = list(impact.notes)
    excused = tuple(file for file in whole.change.files if "callers" in whole.handling.allowed.get(file.path, ()))
    if impact.blocking and excused:
        others = Change(tuple(file for file in whole.change.files if file not in excused))
        impact = check_callers(replace(call, snapshot=call.snapshot.after(Change(excused))), others, None)
    advice = {
        "broken": "The batch leaves {} caller(s) broken, in {}. Add steps that update them.",
        "unknown": "{} caller(s) cannot be checked, in {}. Read them, and add steps for any that must change.",
    }
    causes = []
    for verdict, wording in advice.items():
        if paths := [caller.path for caller in impact.blocking if caller.verdict == verdict]:
            causes.append(wording.format(len(paths), ", ".join(dict.fromkeys(paths))))
    if causes:
        whole.refusals.append(Refusal("callers", " ".join(causes)))


def _stale_sections(call: Call, steps: list[Changing], named: set[str]) -> Iterator[Refusal]:
    """Steps after one that failed cannot run, but their tags can be checked, which saves a round for each."""
    for step in (each for each in steps if isinstance(each, Write)):
        for section in step.edits:
            try:
                path = replace(call, cwd=step.cwd or call.cwd).path(section.path)
                if section.tag and path not in named:
                    current_receipt(call, path, section.tag)
            except Refusal as refusal:
                if refusal.code == "stale":
                    named.add(path)
                    yield refusal


def _proposed(call: Call, step: Changing) -> Proposal:
    if step.dry_run or step.save:
        raise Refusal("invalid", "`dry_run` and `save` belong to the batch, not to a step. Move them there.")
    if isinstance(step, Actions) and step.title is None:
        raise Refusal("invalid", "In a batch, actions applies one action. Give its `title`.")
    proposal = outcome_of(call, step)
    assert isinstance(proposal, Proposal)
    final = [refusal for refusal in proposal.refusals if refusal.code not in GUARDS]
    if not final:
        return proposal
    if proposal.merges and all(refusal.code == "stale" for refusal in final) and (merged := _merged(call, step)):
        return merged
    raise Refusal.of_all(final)


def _merged(call: Call, step: Changing) -> Proposal | None:
    """A write computed on its tags' versions, and moved past both what came from outside and the earlier steps."""
    proposal = outcome_of(replace(call, draft=None), step)
    assert isinstance(proposal, Proposal)
    change, stale, _ = check_versions(call, replace(proposal, handling=Handling()))
    if proposal.searched or stale or any(refusal.code not in GUARDS for refusal in proposal.refusals):
        return None
    return replace(proposal, change=change, coverage={})


def _add(whole: Proposal, draft: Draft, step: Changing, proposal: Proposal) -> None:
    whole.refusals += (refusal for refusal in proposal.refusals if refusal.code not in step.allow)
    whole.notes += proposal.notes
    if rows := rows_of(proposal.unresolved, proposal.mentions):
        move_back(rows, draft.change)
        whole.unresolved = rows_of(whole.unresolved, proposal.unresolved) or None
        whole.mentions = rows_of(whole.mentions, proposal.mentions) or None
    for file in proposal.change.files:
        origin = _origin(draft, file.path)
        whole.handling.allowed.setdefault(origin, []).extend(step.allow)
        if origin in whole.coverage:
            whole.coverage[origin] = whole.coverage[origin].after(file, is_author=False)
        if (written := proposal.coverage.get(file.path)) is not None:
            whole.coverage[origin] = written | whole.coverage.get(origin, written)
    draft.add(proposal.change)
