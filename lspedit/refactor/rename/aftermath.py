"""The errors that a rename would bring, found by showing it to the server."""

from collections.abc import Collection

from lspedit.documents.search import files_containing
from lspedit.refactor.diagnostics import introduced
from lspedit.refactor.references.symbol import Symbol
from lspedit.results import Problem
from lspedit.syntax.names.occurrences import Occurrence

# Past this many types with a member of the name, the users of the symbol's own types alone are checked.
_MOST_TYPES = 12


class Aftermath:
    """Made while the server holds the old texts, and asked once it holds the new ones."""

    def __init__(self, symbol: Symbol, claimed: Collection[Occurrence], new_name: str) -> None:
        self._symbol = symbol
        self._growth = len(new_name.encode()) - len(symbol.survey.name.encode())
        # A leading underscore changes what a name means in a class and to a star import.
        self._importers = {} if new_name.startswith("_") else _mere_importers(symbol, claimed)
        self._paths = sorted(_affected(symbol) - self._importers.keys())
        self._before = symbol.witness.findings(self._paths)

    def problems(self) -> list[Problem]:
        witness, name = self._symbol.witness, self._symbol.survey.name
        imports = {
            (each.path, each.start + index * self._growth): each
            for found in self._importers.values()
            for index, each in enumerate(found)
            if each.role == "import"
        }
        answers = zip(imports.values(), witness.sites("definition", list(imports)), strict=True)
        lost = [
            Problem(each.path, each.line, message="The import leads nowhere") for each, sites in answers if not sites
        ]
        return lost + introduced(self._before, witness.findings(self._paths), lambda *place: place, [name])


def _mere_importers(symbol: Symbol, claimed: Collection[Occurrence]) -> dict[str, tuple[Occurrence, ...]]:
    """The files that only import the name and use it bare, where syntax and the server agree on every occurrence.

    Renaming a variable throughout its scope cannot change a file's errors, so only the import needs a check. Having
    the server check all of such files would take longer than the rest of a rename.
    """
    survey = symbol.survey
    if not survey.rules.lexical or symbol.reach != "global" or not symbol.witness.offers("definition"):
        return {}

    def is_plain(each: Occurrence) -> bool:
        is_agreed = each in symbol.own and each in claimed and each not in symbol.foreign_imports
        return is_agreed and each.role in ("import", "name") and bool(survey.binders(each))

    renamed = {
        path: tuple(each for each in found if each.role != "comment" or each in symbol.own)
        for path, found in survey.by_path.items()
    }
    return {path: found for path, found in renamed.items() if all(map(is_plain, found))}


def _affected(symbol: Symbol) -> set[str]:
    """A class that no longer fits an interface shows where the class is used, which may never name the member."""
    survey = symbol.survey
    paths = {each.path for each in survey.code if symbol.reach != "local" or each in symbol.own}
    others = [*symbol.other_definitions(), *(each for each in symbol.doubts if each.declares)]
    if symbol.reach == "member" and others:
        bindings = (each.binding for each in (*symbol.declarations(), *others) if each.binding)
        types = {label for binding in bindings for label in binding.labels[-1:] if isinstance(label, str)}
        for name in types if len(types) <= _MOST_TYPES else symbol.class_names():
            paths.update(files_containing(survey.snapshot, name.encode(), survey.is_kin))
    return paths
