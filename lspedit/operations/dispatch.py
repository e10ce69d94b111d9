"""Carries out an operation. Only its own module is loaded, and the pipeline only for one that changes files."""

from importlib import import_module

from msgspec.structs import replace

from lspedit.arguments import Arguments, Batch, Changing, History, Read, Refactoring, Undo, name_of
from lspedit.limits import CHECK_SECONDS
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import fill_rows
from lspedit.results import Refusal, Result
from lspedit.text.change import Change
lazy from lspedit.pipeline.land import land
lazy from lspedit.refactor.callers.impact import check_callers
lazy from lspedit.syntax.blocks.signatures import changed_definitions
lazy from lspedit.syntax.names.occurrences import code_rules


def carry_out(call: Call, arguments: Arguments) -> Result:
    is_raw = isinstance(arguments, History | Undo) or (isinstance(arguments, Read) and arguments.mode == "raw")
    call.snapshot = call.snapshot.with_cells(not is_raw)
    try:
        outcome = outcome_of(call, arguments)
        if isinstance(outcome, Proposal):
            assert isinstance(arguments, Changing)
            return land(call, arguments, outcome, find_impact)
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
    is_for_model = call.limit is not None and not call.limit.as_json
    if isinstance(arguments, Refactoring | Batch) and isinstance(outcome, Proposal) and is_for_model:
        outcome.handling = replace(outcome.handling, shows_diff=arguments.diff, is_brief=True)
    return outcome


def find_impact(call: Call, proposal: Proposal, change: Change) -> None:
    """Put on a proposal the callers that its change affects and the errors that it brings."""
    if proposal.handling.lists_callers and any(code_rules(file.final_path) for file in change.files):
        impact = check_callers(call, change, CHECK_SECONDS)
        proposal.callers = impact.callers if any(map(changed_definitions, change.files)) else None
        proposal.problems, proposal.unchecked = impact.problems or None, list(impact.notes)
