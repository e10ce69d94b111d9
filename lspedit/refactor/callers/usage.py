"""The uses through which a definition is reached. A constructor's are calls of its class, under other names."""

from typing import NamedTuple

from lspedit.refactor.callers.verdicts import Judge, Ruling, uses_of
from lspedit.refactor.diagnostics import Findings
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.symbol import Symbol
from lspedit.refactor.references.target import Target, target_at
from lspedit.refactor.references.tracing import trace
from lspedit.refactor.references.witness import Witness
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.trail import text_of


class Usage(NamedTuple):
    symbol: Symbol
    uses: list[Occurrence]
    judge: Judge

    def paths(self) -> set[str]:
        """The files whose diagnostics bear on the verdicts."""
        return {each.path for each in self.uses if each in self.symbol.own}

    def rulings(self, findings: Findings, is_changed: bool) -> dict[Occurrence, Ruling]:
        return self.judge.rulings(self.uses, findings, is_changed)


def usages(survey: Survey, witness: Witness, origins: list[Occurrence]) -> list[Usage]:
    origin = origins[0]
    if survey.name in survey.rules.constructors and origin.owner is not None:
        return _of_constructor(survey, witness, origin)
    symbol = trace(survey, witness, origins).symbol
    found = [Usage(symbol, uses_of(symbol), Judge(symbol))]
    for alias in filter(None, (_alias(symbol, each) for each in found[0].uses)):
        local = Survey(survey.snapshot, survey.rules, alias.name, [alias.occurrence.path])
        aliased = trace(local, witness, [alias.occurrence]).symbol
        uses = [each for each in uses_of(aliased) if each in aliased.own or not survey.rules.lexical]
        found.append(Usage(aliased, uses, Judge(aliased, origin)))
    return found


def _alias(symbol: Symbol, use: Occurrence) -> Target | None:
    """The name that `import … as` gives it."""
    if use.role not in ("original", "import", "name") or use not in symbol.own:
        return None
    rest = symbol.survey.around(use)[1]
    if rest.split()[:1] != ["as"]:
        return None
    offset = use.end + len(rest) - len(rest.lstrip()[2:].lstrip())
    alias = target_at(use.path, symbol.survey.document(use.path), offset)
    return alias if alias and alias.name != symbol.survey.name and alias.occurrence.role == "variable" else None


def _of_constructor(survey: Survey, witness: Witness, constructor: Occurrence) -> list[Usage]:
    own = Symbol(survey, witness, constructor)
    found: list[Usage] = []
    for path, offset in _constructed_by(own):
        if target := target_at(path, survey.document(path), offset):
            named = target.survey(survey.snapshot)
            for usage in usages(named, witness, [target.occurrence]):
                calls = [each for each in usage.uses if each.arguments]
                found.append(Usage(usage.symbol, calls, Judge(usage.symbol, constructor)))
    # Whoever calls it by its own name, as a subclass does, also names one of those classes.
    paths = {path for usage in found for path in usage.symbol.survey.by_path}
    direct = trace(Survey(survey.snapshot, survey.rules, survey.name, sorted(paths)), witness, [constructor]).symbol
    calls = [each for each in uses_of(direct) if each in direct.own or _is_on_class(direct, each)]
    return [*found, Usage(direct, calls, Judge(direct))]


def _is_on_class(symbol: Symbol, use: Occurrence) -> bool:
    return not text_of(symbol.survey.trail(use).receiver()).startswith("super(")


def _constructed_by(constructor: Symbol) -> list[tuple[str, int]]:
    """Its class, and the subclasses that have no constructor of their own."""
    origin, hierarchy = constructor.origin, constructor.hierarchy
    assert origin.owner is not None
    classes = [(origin.path, origin.owner)]
    hierarchy.add(classes)
    for spot in classes:
        heirs = (each for each in hierarchy.descendants if spot in hierarchy.bases[each][:1] and each not in classes)
        texts = ((each, hierarchy.text_of(each)) for each in heirs)
        classes += [each for each, text in texts if text and constructor.survey.name not in text.members]
    return classes
