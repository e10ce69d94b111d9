"""`callers`: lists a symbol's uses, each with a verdict."""

from lspedit.arguments import Callers
from lspedit.pipeline.call import Call
from lspedit.refactor.analysis import analysis_for
from lspedit.refactor.callers.silent_breaks import relatives_of
from lspedit.refactor.callers.verdicts import Judgement, caller_rows, judgements_of, paths_of, usages
from lspedit.refactor.references.target import find_target, origins_of
from lspedit.refactor.references.texts import TextClassifier
from lspedit.results import Result


def run(call: Call, arguments: Callers) -> Result:
    target = find_target(call, arguments)
    index = target.name_index(call.snapshot)
    with analysis_for(call, target.occurrence.path) as (analysis, absence):
        found = usages(index, analysis, origins_of(index, analysis, target.occurrence))
        found += (usage for each in target.overloads for usage in usages(index, analysis, [each]))
        judgements = judgements_of(found, analysis.diagnostics(paths_of(found)), is_changed=False)
        relatives = relatives_of(found[0].symbol)
        judgements |= dict.fromkeys(relatives, Judgement("ok", "an override, an implementation or a base of it"))
        scripted = (
            filter(TextClassifier(found[0].symbol).is_in_script, index.texts())
            if target.rules.strings.interpreters
            else ()
        )
        judgements |= dict.fromkeys(scripted, Judgement("unknown", "in a script that the server does not read"))
    if absence:
        judgements = {use: Judgement("unknown", judgement.reason) for use, judgement in judgements.items()}
    message = absence.message if absence else None if judgements else f"Nothing in the project uses `{target.name}`."
    return Result("ok", message=message, callers=caller_rows(judgements))
