"""What is known of one symbol: the occurrences that are its own, and those that may be."""

import os
from bisect import bisect_left
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple

from lspedit.refactor.python.modules import traced_by_syntax
from lspedit.refactor.references.hierarchy import Hierarchy
from lspedit.refactor.references.survey import Survey, in_text_order
from lspedit.refactor.references.witness import Site, Witness
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.scopes import Reach

_START = attrgetter("start")


class Doubt(NamedTuple):
    reason: str
    is_likely: bool = True
    is_renamable: bool = True


class Symbol:
    def __init__(self, survey: Survey, witness: Witness, origin: Occurrence) -> None:
        self.survey = survey
        self.witness = witness
        self.origin = origin
        """A declaration, where one is known."""
        self.reach: Reach = origin.binding.reach if origin.binding else "global"
        self.is_parameter = origin.role == "parameter"
        self.own: set[Occurrence] = set()
        self.doubts: dict[Occurrence, Doubt] = {}
        self.definitions: dict[Occurrence, list[Site]] = {}
        """What the server said of each occurrence that it was asked about."""
        self.hierarchy = Hierarchy(witness)
        self.outside: list[str] = []
        """The places outside the root that declare a member of its family."""
        self.foreign_imports: set[Occurrence] = set()
        """Imports of another symbol into a variable that this one shares, as in `try: import … except: def …`."""
        self._named: dict[Site, Occurrence | None] = {}

    def locate(self, occurrences: list[Occurrence]) -> None:
        """Fill in `definitions`."""
        self.definitions = self.witness.locate("definition", occurrences)
        if not self.survey.rules.lexical or not self.witness.offers("definition"):
            return
        for sites in self.definitions.values():
            sites[:] = filterfalse(self._is_machinery, sites)
        if self.reach == "global":
            untraced = [each for each, sites in self.definitions.items() if not sites]
            for each, declaration in traced_by_syntax(self.survey, untraced):
                self.definitions[each].append(self.witness.site_of(declaration))

    def _is_machinery(self, site: Site) -> bool:
        """`__getattr__` or `__call__` says how a name is looked up or called, and not what it names."""
        if self.named_by(site) or self.survey.name.startswith("__"):
            return False
        start, end = self.witness.span(site)
        return self.witness.document(site.path).data.startswith(b"__", start, end)

    def named_by(self, site: Site) -> Occurrence | None:
        if site not in self._named:
            found = self.survey.by_path.get(site.path, ())
            start, end = self.witness.span(site) if found and site.first_line == site.last_line else (-1, -1)
            inside = found[bisect_left(found, start, key=_START) : bisect_left(found, end, key=_START) + 1]
            self._named[site] = next((each for each in inside if each.end == end or each.start == start), None)
        return self._named[site]

    def traced_to(self, occurrence: Occurrence) -> list[Occurrence | None]:
        """What its definitions name. A server looks through a shorthand, though the member there stays as it is."""
        named = [self.named_by(site) for site in self.definitions[occurrence]]
        return [None] * len(named) if any(each and each.role == "shorthand" for each in named) else named

    def doubt_about(self, use: Occurrence) -> Doubt:
        """Its own, or that of the import which binds it."""
        return next(self.doubts[each] for each in (use, *self.survey.binders(use)) if each in self.doubts)

    def declarations(self) -> list[Occurrence]:
        return in_text_order(each for each in self.own if each.declares)

    def other_definitions(self) -> list[Occurrence]:
        """The declarations of other symbols that a doubtful use may mean, one for each."""
        taken = self.own | (self.doubts.keys() if self.witness.session else set(self.survey.group(self.origin)))
        others = (each for each in self.survey.code if each.declares and each not in taken)
        if self.is_parameter:
            return [each for each in others if each.role == "parameter"]
        reachable = (each for each in others if each.binding and each.binding.reach != "local")
        return list({each.binding: each for each in reversed([*reachable]) if each.role != "parameter"}.values())

    def library_definitions(self) -> list[str]:
        """The files outside the root that some use of the name was traced to."""
        sites = (site for each, sites in self.definitions.items() if each not in self.own for site in sites)
        return sorted({os.path.basename(site.path) for site in sites if site.is_outside})

    def is_unique(self) -> bool:
        """Whether nothing else is known to have its name."""
        is_common = self.survey.name in self.survey.rules.conventions.common
        return not (is_common or self.other_definitions() or self.library_definitions())

    @property
    def is_class(self) -> bool:
        return self.origin.role == "definition" and "class" in self.survey.trail(self.origin).steps[-1].node.type

    def class_names(self) -> set[str]:
        """Of the classes that have this member."""
        inheriting = filter(None, map(self.hierarchy.text_of, self.hierarchy.descendants))
        return {text.name for text in (*inheriting, *filter(None, map(self.survey.owner, self.declarations())))}

    def module_names(self) -> set[str]:
        """The parts of the paths of the files that hold it."""
        return {part for each in self.own for part in os.path.splitext(each.path)[0].split("/")}
