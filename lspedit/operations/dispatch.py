"""Carries out an operation. Only its own module is loaded, and the pipeline only for one that changes files."""

from importlib import import_module

from msgspec.structs import replace

from lspedit.arguments import Arguments, Changing, name_of
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import fill_rows
from lspedit.results import Refusal, Result
from lspedit.text.change import Change
lazy from lspedit.pipeline.land import land
lazy from lspedit.refactor.callers.impact import check_callers
lazy from lspedit.syntax.blocks.signatures import changed_definitions

_CALLERS_SECONDS = 2.0


def carry_out(call: Call, arguments: Arguments) -> Result:
    try:
        outcome = outcome_of(call, arguments)
        if isinstance(outcome, Proposal):
            assert isinstance(arguments, Changing)
            return land(call, arguments, outcome, list_callers)
    except Refusal as refusal:
        fill_rows(call, refusal.result)
        raise
    if outcome.status == "ok":
        fill_rows(call, outcome)
    return outcome


def outcome_of(call: Call, arguments: Arguments) -> Result | Proposal:
    """A query's result, or what a changing operation proposes."""
    module = import_module(f"lspedit.operations.{name_of(type(arguments))}")
    outcome: Result | Proposal = module.run(replace(call, cwd=arguments.cwd or call.cwd), arguments)
    return outcome


def list_callers(call: Call, proposal: Proposal, change: Change) -> None:
    if proposal.handling.lists_callers and any(changed_definitions(file) for file in change.files):
        impact = check_callers(call, change, _CALLERS_SECONDS)
        proposal.callers, proposal.problems = impact.callers, impact.problems or None
