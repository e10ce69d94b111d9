"""`apply`: takes a stored plan down the road again."""

import contextlib

from msgspec.structs import replace

from lspedit.arguments import Apply, Changing
from lspedit.operations.dispatch import find_impact, outcome_of
from lspedit.pipeline.call import Call
from lspedit.pipeline.land import land
from lspedit.pipeline.plans import keep_plan, open_plan, spend_plan
from lspedit.pipeline.proposal import Proposal
from lspedit.results import File, Refusal, Result
from lspedit.text.unified import unified


def run(call: Call, arguments: Apply) -> Result:
    planned, proposal = open_plan(call, arguments.plan)
    allow = [*planned.allow, *arguments.allow]
    planned = replace(planned, dry_run=arguments.dry_run, allow=allow, save=planned.save or arguments.save)
    is_current = all(file.before == call.snapshot.document(file.path) for file in proposal.change.files)
    if proposal.searched and is_current:
        proposal = _repeated(call, planned, proposal)
    result = land(call, planned, proposal, find_impact)
    if result.id and proposal.merges:
        # The change has landed, so a failure here must not read as a refusal.
        with contextlib.suppress(Exception), call.store.guarded():
            spend_plan(call, arguments.plan)
    return result


def _repeated(call: Call, planned: Changing, stored: Proposal) -> Proposal:
    """The same proposal, computed afresh. If it comes out differently, nobody has reviewed it."""
    fresh = outcome_of(replace(call, cwd=None), planned)
    assert isinstance(fresh, Proposal)
    reviewed = stored.change.outcome()
    if fresh.change.outcome() == reviewed or any(refusal.code == "incomplete" for refusal in fresh.refusals):
        return fresh
    plan = keep_plan(call, planned, fresh)
    differing = [file for file in fresh.change.files if reviewed.get(file.final_path) != file.after]
    message = f"The workspace has changed, and with it what this plan must do. Review the diff, then apply plan {plan}."
    raise Refusal("stale", message, plan=plan, files=[File(file.final_path, diff=unified(file)) for file in differing])
