"""The calls that a change itself writes wrongly, to definitions that it leaves as they were."""

from lspedit.refactor.callers.verdicts import Ruling, error_at
from lspedit.refactor.diagnostics import Findings
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.target import Target, target_at
from lspedit.refactor.references.witness import Finding, Witness
from lspedit.results import Problem
from lspedit.syntax.names.occurrences import Occurrence, trail_to


def miscalls(witness: Witness, findings: Findings, problems: list[Problem]) -> dict[Occurrence, Ruling]:
    """Only calls that are traced to the project's own definitions count. Any other new error is just a problem."""
    new = {(each.path, each.line, each.message) for each in problems}
    errors = (
        (path, each) for path, found in findings.items() for each in found if (path, each.line, each.message) in new
    )
    rulings = {}
    for path, finding in errors:
        if callee := _callee_around(witness, path, finding):
            survey = Survey(witness.snapshot, callee.rules, callee.name, ())
            if ruling := error_at(survey, callee.occurrence, {path: [finding]}):
                rulings[callee.occurrence] = ruling
    traced = witness.locate("definition", list(rulings))
    return {call: rulings[call] for call, sites in traced.items() if any(not site.is_outside for site in sites)}


def _callee_around(witness: Witness, path: str, finding: Finding) -> Target | None:
    document = witness.document(path)
    trail = trail_to(path, document, finding.start)
    fields = dict(slot.split(".") for slot in trail.rules.nodes.calls)
    for node, _ in reversed(trail.steps):
        if (
            node.type in fields
            and node.end_byte >= finding.end
            and (callee := node.child_by_field_name(fields[node.type]))
        ):
            return target_at(path, document, callee.end_byte - 1)
    return None
