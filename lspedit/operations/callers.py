"""`callers`: lists a symbol's uses, each with a verdict."""

from lspedit.arguments import Callers
from lspedit.pipeline.call import Call
from lspedit.refactor.callers.usage import usages
from lspedit.refactor.callers.verdicts import Ruling, caller_rows
from lspedit.refactor.references.target import find_target, origins_of, witness_for
from lspedit.results import Result


def run(call: Call, arguments: Callers) -> Result:
    target = find_target(call, arguments)
    survey = target.survey(call.snapshot)
    with witness_for(call, target.occurrence.path) as (witness, absence):
        found = usages(survey, witness, origins_of(survey, witness, target.occurrence))
        findings = witness.findings({path for usage in found for path in usage.paths()})
        rulings = {use: ruling for usage in found for use, ruling in usage.rulings(findings, is_changed=False).items()}
    if absence:
        rulings = {use: Ruling("unknown", ruling.reason) for use, ruling in rulings.items()}
    message = absence.message if absence else None if rulings else f"Nothing in the project uses `{target.name}`."
    return Result("ok", message=message, callers=caller_rows(rulings))
