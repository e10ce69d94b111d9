"""Whether each use of a symbol fits its definition: by diagnostics, and by syntax where that is certain."""

import re
from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from lspedit.refactor.diagnostics import Findings
from lspedit.refactor.references.survey import Survey, in_text_order
from lspedit.refactor.references.symbol import Symbol
from lspedit.results import Caller, Verdict
from lspedit.syntax.names.calls import Parameters, parameters_at
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.rules import found
from lspedit.syntax.names.trail import text_of

_END = attrgetter("end")
_SEVERITY: dict[Verdict, int] = {"broken": 0, "unknown": 1, "ok": 2}


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str


def uses_of(symbol: Symbol) -> list[Occurrence]:
    """Its own occurrences but for the declarations, and those in code that may be its own."""
    imported = symbol.survey.groups(each for each in symbol.doubts if each.role == "import")
    return in_text_order(
        each for each in {*symbol.own, *symbol.doubts, *imported} if not each.declares and each.role != "comment"
    )


def caller_rows(rulings: dict[Occurrence, Ruling]) -> list[Caller]:
    """One for each line, with its worst verdict; the worst lines first."""
    rows: dict[tuple[str, int], Caller] = {}
    for each in sorted(in_text_order(rulings), key=lambda each: _SEVERITY[rulings[each].verdict]):
        verdict, reason = rulings[each]
        rows.setdefault((each.path, each.line), Caller(each.path, each.line, verdict=verdict, reason=reason))
    return list(rows.values())


def error_at(survey: Survey, use: Occurrence, findings: Findings) -> Ruling | None:
    """An error in the use itself or in how its arguments fit, and not one deeper inside an argument."""
    errors, call = survey.rules.errors, use.arguments
    in_file, last = findings.get(use.path, []), call.end if call else use.end
    for each in in_file[bisect_right(in_file, use.start, key=_END) : bisect_right(in_file, last, key=_END)]:
        is_on_name = each.start <= use.start
        is_on_argument = call is not None and each.start in (*call.starts, use.end, call.end - 1)
        if each.is_error and (
            (is_on_name and found(errors.of_use, each.code))
            or (is_on_argument and found(errors.of_argument, each.code))
        ):
            return Ruling("broken", each.message)
    return None


class Judge:
    def __init__(self, symbol: Symbol, definition: Occurrence | None = None) -> None:
        """`definition` is the function that a call reaches, where that is not the symbol: a class's constructor."""
        self._symbol = symbol
        self._survey = survey = symbol.survey
        self._definition = definition = definition or symbol.origin
        self._has_server = symbol.witness.offers("definition")
        trail = survey.trail(definition) if definition.role == "definition" else None
        self._decorators = trail.decorators() if trail and survey.rules.lexical else []
        transparent = survey.rules.conventions.transparent
        self._hiding = next((name for name in self._decorators if not found(transparent, name)), None)
        self._parameters: Parameters | None = parameters_at(trail) if trail else None
        self._is_overloaded = sum(each.declares for each in survey.group(definition)) > 1
        self._is_property = any(name.endswith(("property", ".setter")) for name in self._decorators)

    def rulings(self, uses: list[Occurrence], findings: Findings, is_changed: bool) -> dict[Occurrence, Ruling]:
        if self._hiding and self._shows_signature(uses):
            self._hiding = None
        errors = {each: error_at(self._survey, each, findings) for each in uses if each in self._symbol.own}
        return {each: errors.get(each) or self._ruling(each, each.path in findings, is_changed) for each in uses}

    def _shows_signature(self, uses: list[Occurrence]) -> bool:
        """Whether the decorators are typed so well that the server still sees the parameters at a call."""
        call = next((each for each in uses if each.arguments and each in self._symbol.own), None)
        if call is None or self._parameters is None:
            return False
        (hover,) = self._symbol.witness.hovers([(call.path, call.start)])
        signature = re.match(r"(?:[\w.\[\], ]*)\((.*)\) ->", hover)
        names = [each.name for each in self._parameters.named if each.name not in self._survey.rules.selves]
        words = re.findall(r"\w+|\.\.\.$|\*\*", signature[1]) if signature else ["..."]
        return set(names) <= set(words) and words != ["..."] and ("**" in words) == self._parameters.more_keywords

    def _ruling(self, use: Occurrence, is_checked: bool, is_changed: bool) -> Ruling:
        symbol = self._symbol
        is_own = use in symbol.own
        misfit = self._misfit(use)
        if misfit and is_own and not self._hiding and self._reaches_definition(use):
            return Ruling("broken", misfit)
        if not self._has_server or not is_own:
            cause = symbol.doubt_about(use).reason if self._has_server else "no server checked it"
            return Ruling("unknown", f"{cause}; it {misfit}" if misfit else cause)
        if use.arguments is None:
            if is_changed and self._survey.rules.lexical and self._parameters and not self._is_property:
                return Ruling("unknown", "the function is passed on, so its calls cannot be seen")
            return Ruling("ok", "imported" if use.role in ("import", "original") else "a reference")
        if self._hiding:
            return Ruling("unknown", f"the decorator `{self._hiding}` hides the signature")
        if not is_checked or use.path.endswith(tuple(self._survey.rules.unchecked_suffixes)):
            return Ruling("unknown", "the server does not check calls in this file")
        if use.arguments.spread and self._survey.rules.lexical:
            return Ruling("unknown", "its arguments are unpacked at run time")
        return Ruling("ok", "the arguments fit")

    def _reaches_definition(self, use: Occurrence) -> bool:
        """As opposed to another member of its family, which may have other parameters."""
        symbol = self._symbol
        if symbol.reach != "member" or not (sites := symbol.definitions.get(use)):
            return symbol.reach != "member" or use.binding == self._definition.binding
        return self._definition in map(symbol.named_by, sites)

    def _misfit(self, use: Occurrence) -> str | None:
        """Why the call cannot fit, whichever way it is bound."""
        if self._parameters is None or use.arguments is None or self._is_overloaded or self._is_property:
            return None
        is_method = self._definition.owner is not None and "staticmethod" not in self._decorators
        ways = [int(is_method)]
        if is_method and self._definition == self._symbol.origin and "classmethod" not in self._decorators:
            receiver = text_of(self._survey.trail(use).receiver()) if use.role == "member" else "cls"
            # `Base.method(self)` passes the instance itself.
            if receiver == "cls" or (receiver.rpartition(".")[2].lstrip("_")[:1].isupper() and receiver[-1] != ")"):
                ways.append(0)
        misfits = [self._parameters.misfit(use.arguments, implicit) for implicit in ways]
        return misfits[-1] if all(misfits) else None
