"""Decides which occurrences in code belong to a symbol.

Syntax settles what it can. The server is asked where each other occurrence is defined, so that one which it left
out of its own rename is found, and one which it took in on a guess is not.
"""

from collections.abc import Collection, Iterable

from lspedit.refactor.references.doubts import note_doubts
from lspedit.refactor.references.family import note_absent_interface, relatives
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.symbol import Symbol
from lspedit.refactor.references.witness import Site, Witness
from lspedit.syntax.names.occurrences import Occurrence


def trace(
    survey: Survey,
    witness: Witness,
    origins: list[Occurrence],
    claimed: Collection[Occurrence] = (),
) -> "Tracer":
    """`claimed` are the occurrences that the server's own rename changes."""
    tracer = Tracer(Symbol(survey, witness, origins[0]), claimed)
    tracer.include(origins)
    return tracer


class Tracer:
    def __init__(self, symbol: Symbol, claimed: Collection[Occurrence]) -> None:
        self.symbol = symbol
        self._claimed = claimed
        self._borrowed: set[Site] = set()
        survey = symbol.survey
        self._takes_keywords = symbol.is_parameter or (symbol.reach == "member" and symbol.origin.role != "definition")
        candidates = (each for found in survey.by_path.values() for each in found)
        symbol.witness.show(survey.by_path)
        symbol.locate([each for each in candidates if self._is_open(each)])

    def _is_open(self, each: Occurrence) -> bool:
        """Whether it may be the symbol, for all that syntax can tell."""
        symbol, survey = self.symbol, self.symbol.survey
        if each.role in ("comment", "module"):
            return False
        if not survey.rules.lexical:
            return each.role != "string" and (symbol.reach != "local" or each.path == symbol.origin.path)
        if each.role == "keyword":
            return self._takes_keywords
        if symbol.reach == "local":
            return False
        if symbol.reach == "member":
            return each.role in ("member", "macro")
        if each.role == "member":
            return each.binding is None and not survey.trail(each).is_only_member()
        return each.role in ("import", "original", "string", "macro") or not survey.binders(each)

    def include(self, occurrences: Iterable[Occurrence]) -> None:
        """Take these as the symbol's own, with all that follows from that."""
        symbol = self.symbol
        found = [*occurrences, *filter(self._is_taken_on_trust, self._claimed)]
        while found:
            fresh = symbol.survey.groups(found) - symbol.own
            symbol.own |= fresh
            found = [each for each in relatives(symbol, fresh) if each not in symbol.own]
            if not found:
                self._note_foreign_imports()
                found = [each for each in symbol.definitions if each not in symbol.own and self._is_own(each)]
        note_absent_interface(symbol)
        note_doubts(symbol)

    def _is_taken_on_trust(self, each: Occurrence) -> bool:
        """A server knows of ties between declarations, and of uses in comments, that no question reveals."""
        if not self.symbol.survey.rules.lexical:
            return each.declares or each not in self.symbol.definitions
        if each.declares and each.binding:
            return each.binding.reach == self.symbol.reach == "member" or not self.symbol.witness.offers("definition")
        return False

    def _note_foreign_imports(self) -> None:
        symbol = self.symbol
        if symbol.survey.rules.lexical and symbol.witness.offers("definition"):
            imports = (each for each in symbol.own if each.role == "import" and each in symbol.definitions)
            symbol.foreign_imports = {each for each in imports if self._is_foreign(each)}
            self._borrowed = {site for each in symbol.foreign_imports for site in symbol.definitions[each]}

    def _is_foreign(self, each: Occurrence) -> bool:
        symbol = self.symbol
        return len(symbol.survey.binders(each)) > 1 and not any(
            symbol.named_by(site) in symbol.own for site in symbol.definitions[each]
        )

    def _is_own(self, each: Occurrence) -> bool:
        symbol = self.symbol
        sites = symbol.definitions[each]
        named = symbol.traced_to(each)
        is_claimed = each in self._claimed
        if symbol.own.isdisjoint(named):
            return is_claimed and not (symbol.survey.rules.lexical and any(named))
        if all(one in symbol.own or site in self._borrowed for one, site in zip(named, sites, strict=True)):
            return True
        return is_claimed and each.role != "member"
