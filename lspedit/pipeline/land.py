"""The one road for every edit: versions, guards, then a preview or the commit."""

import time
from typing import get_args

from msgspec.structs import replace

from lspedit.arguments import Changing, Rewrite, Undo, Write, name_of
from lspedit.documents.commit.transaction import commit
from lspedit.documents.disk import Moved
from lspedit.limits import FILES_PER_CHANGE
from lspedit.pipeline.call import Call
from lspedit.pipeline.check import findings
from lspedit.pipeline.plans import keep_plan
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.record import notice_all, notice_own
from lspedit.pipeline.reports import add_rows, add_tags, applied, move_back, previewed, rows_of, unchanged
from lspedit.pipeline.staleness import check_versions
from lspedit.results import Guard, Refusal, Result
from lspedit.text.change import Change

GUARDS = frozenset(get_args(Guard))
_PATIENCE_SECONDS = 2.0


def land(call: Call, arguments: Changing, proposal: Proposal, *, from_plan: bool = False) -> Result:
    if len(proposal.change.files) > FILES_PER_CHANGE:
        raise Refusal("too_large", f"A change holds {FILES_PER_CHANGE:,} files at most. Split it into several calls.")
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.001
    while True:
        change = _cleared(call, arguments, proposal)
        if not change.files:
            return unchanged(call, proposal)
        if arguments.dry_run or (isinstance(arguments, Rewrite) and not from_plan):
            _check_callers(call, arguments, proposal, change)
            return previewed(call, proposal, change, keep_plan(call, arguments, proposal))
        try:
            return _committed(call, arguments, proposal, change)
        except Moved as moved:
            if time.monotonic() > deadline:
                advice = "Try again when it has finished."
                raise Refusal("busy", f"A program keeps writing {moved.path}. {advice}") from None
            time.sleep(pause)
            call.snapshot, pause = call.snapshot.renewed(), min(pause * 1.5, 0.02)


def _committed(call: Call, arguments: Changing, proposal: Proposal, change: Change) -> Result:
    call.progress.stop_if_cancelled()
    foreign_spans = notice_all(call.store, call.root, change)
    operation = name_of(type(arguments))
    done = commit(change, call.snapshot, call.store, operation=operation, door=call.door, save=arguments.save)
    result = applied(call, proposal, change, done, with_diffs=not isinstance(arguments, Write) or arguments.diff)
    if done.partial:
        return result
    try:
        with call.store.guarded():
            with call.store.transaction():
                notice_own(call.store, call.root, change, foreign_spans)
                add_tags(call, proposal, change, result)
            _check_callers(call, arguments, proposal, change)
            add_rows(call, proposal, change, result)
    except Refusal as refusal:
        # The change has landed, so this must not read as a refusal.
        result.add_note(f"The change landed, but this report of it is not whole: {refusal.message}")
    return result


def _cleared(call: Call, arguments: Changing, proposal: Proposal) -> Change:
    """The proposal's change on the current versions, without its idle files, once nothing speaks against it."""
    is_undo = isinstance(arguments, Undo)
    checked = check_versions(
        call,
        proposal.change,
        merge=proposal.merges and not proposal.searched,
        may_offer_merge=not proposal.searched,
        counts_losses=isinstance(arguments, Write),
    )
    change = Change(tuple(file for file in checked.change.files if not file.is_idle))
    found = [*proposal.refusals, *findings(call, change, is_undo=is_undo)]
    final = [refusal for refusal in found if refusal.code not in GUARDS]
    guarded = [refusal for refusal in found if refusal.code in GUARDS and refusal.code not in arguments.allow]
    if not (checked.refusals or final or guarded):
        return change
    refusal = Refusal.of_all([*checked.refusals, *final, *guarded])
    result = refusal.result
    if proposal.callers or proposal.problems:
        move_back(rows_of(proposal.callers, proposal.problems), proposal.change)
        result.callers, result.problems = proposal.callers, proposal.problems
    if not final and (checked.can_merge or not checked.refusals):
        result.plan = keep_plan(call, arguments, replace(proposal, merges=proposal.merges or bool(checked.refusals)))
        result.add_note(_next_step(result.plan, bool(checked.refusals), guarded))
    raise refusal


def _next_step(plan: str, merges: bool, guarded: list[Refusal]) -> str:
    codes = ", ".join(dict.fromkeys(f'"{refusal.code}"' for refusal in guarded))
    allow = f" with allow: [{codes}]" if guarded else ""
    return f"To {'merge the two' if merges else 'go ahead as it is'}, apply plan {plan}{allow}."


def _check_callers(call: Call, arguments: Changing, proposal: Proposal, change: Change) -> None:
    if isinstance(arguments, Write | Rewrite):
        call.list_callers(call, proposal, change)
