"""What becomes of the uses of a name whose definition is gone."""

from lspedit.documents.protection import is_generated
from lspedit.refactor.callers.usage import Usage
from lspedit.refactor.callers.verdicts import Ruling, error_at
from lspedit.refactor.diagnostics import Findings
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.symbol import Symbol
from lspedit.refactor.references.witness import Witness
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.text.renumbering import Renumbering


def orphans(usage: Usage, witness: Witness, moved: Renumbering, findings: Findings) -> dict[Occurrence, Ruling]:
    """`usage` is from before the change, and `witness` has been turned to after it."""
    before = usage.symbol
    uses = [each for each in usage.uses if each not in before.foreign_imports]
    certain = {moved(each.path, each.line) for each in uses if each in before.own}
    possible = {moved(each.path, each.line): before.doubt_about(each) for each in uses if each not in before.own}
    survey = Survey(witness.snapshot, before.survey.rules, before.survey.name)
    witness.show(survey.by_path)
    remaining = [
        each for each in survey.code if not each.declares and not is_generated(each.path, survey.document(each.path))
    ]
    after = Symbol(survey, witness, before.origin)
    after.locate([each for each in remaining if each.path in findings or possible])
    rulings, modules = {}, before.module_names()
    for each in remaining:
        place, is_defined = (each.path, each.line), _is_defined(after, each)
        if place in certain and is_defined:
            rulings[each] = error_at(survey, each, findings) or Ruling("ok", "it reaches another definition now")
        elif place in certain and any(site.is_outside for site in after.definitions.get(each, ())):
            rulings[each] = Ruling("unknown", "it reaches a library's definition now")
        elif place in certain and _is_imported_anew(modules, survey, each, findings):
            rulings[each] = Ruling("unknown", "imported from a module that was not checked")
        elif place in certain and (witness.session or before.reach != "member"):
            rulings[each] = Ruling("broken", f"`{survey.name}` is no longer defined")
        elif not is_defined and each.path in findings and (error := error_at(survey, each, findings)):
            rulings[each] = error
        elif not is_defined and (place in possible or place in certain):
            rulings[each] = Ruling("unknown", possible[place].reason if place in possible else "no server checked it")
    return rulings


def _is_imported_anew(old_modules: set[str], survey: Survey, use: Occurrence, findings: Findings) -> bool:
    imports = [
        each for each in survey.binders(use) or [use] if each.role in ("import", "original") and survey.rules.lexical
    ]
    sources = {survey.trail(each).imported_module().rpartition(".")[2] for each in imports}
    is_faulted = any(error_at(survey, each, findings) for each in imports)
    return bool(sources - old_modules) and not is_faulted


def _is_defined(after: Symbol, use: Occurrence) -> bool:
    """A bare name is as defined as the import that binds it."""
    binders = after.survey.binders(use)
    imports = [each for each in binders if each.role == "import"]
    sites = (site for each in (use, *imports) for site in after.definitions.get(each, ()))
    return any(each and each.declares for each in (*binders, *map(after.named_by, sites)))
