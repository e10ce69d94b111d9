"""The classes that share instances with some classes: their subclasses, and all bases of those."""

import os
from collections.abc import Iterable
from typing import Any

from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.witness import Spot, Witness
from lspedit.syntax.names.classes import Class, class_named_at, heir_at
from lspedit.syntax.names.occurrences import Occurrence, code_rules, find_occurrences


class Hierarchy:
    """A class is known by the spot of its name. Going up from subclasses is what finds mixins."""

    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._items: dict[Spot, Any] = {}
        self.descendants: set[Spot] = set()
        """With the classes that were added."""
        self.bases: dict[Spot, list[Spot]] = {}
        """Has every related class as a key."""

    def add(self, classes: Iterable[Spot]) -> None:
        level = [spot for spot in dict.fromkeys(classes) if spot not in self.descendants]
        unknown = [spot for spot in level if spot not in self._items]
        questions = [self._witness.at(*spot) for spot in unknown]
        answers = self._witness.ask("typeHierarchy", "textDocument/prepareTypeHierarchy", questions)
        self._items |= {spot: answer[0] for spot, answer in zip(unknown, answers, strict=True) if answer}
        while level:
            self.descendants.update(level)
            level = _unvisited(self._neighbours("subtypes", level).values(), self.descendants)
        level = [spot for spot in self.descendants if spot not in self.bases]
        while level:
            self.bases |= (above := self._neighbours("supertypes", level))
            level = _unvisited(above.values(), self.bases.keys())

    def _neighbours(self, direction: str, classes: list[Spot]) -> dict[Spot, list[Spot]]:
        if not self._witness.offers("typeHierarchy"):
            return self._bases_by_definition(classes) if direction == "supertypes" else self._heirs_by_search(classes)
        known = [spot for spot in classes if spot in self._items]
        questions = [{"item": self._items[spot]} for spot in known]
        answers = self._witness.ask("typeHierarchy", f"typeHierarchy/{direction}", questions)
        found: dict[Spot, list[Spot]] = {spot: [] for spot in classes}
        for spot, items in zip(known, answers, strict=True):
            for item in items or ():
                site = self._witness.site(item)
                found[spot].append(neighbour := (site.path, self._witness.span(site)[0]))
                self._items.setdefault(neighbour, item)
        return found

    def _bases_by_definition(self, classes: list[Spot]) -> dict[Spot, list[Spot]]:
        witness = self._witness
        witness.show({spot[0] for spot in classes if not is_outside(spot)})
        found: dict[Spot, list[Spot]] = {spot: [] for spot in classes}
        asked = [(spot, offset) for spot in classes if (text := self.text_of(spot)) for offset in text.base_offsets]
        answers = witness.sites("definition", [(spot[0], offset) for spot, offset in asked])
        for (spot, _), sites in zip(asked, answers, strict=True):
            found[spot] += filter(self.text_of, ((site.path, witness.span(site)[0]) for site in sites))
        return found

    def _heirs_by_search(self, classes: list[Spot]) -> dict[Spot, list[Spot]]:
        document, heirs = self._witness.document, set()
        for spot in classes:
            if (text := self.text_of(spot)) and (rules := code_rules(spot[0])):
                uses = Survey(self._witness.snapshot, rules, text.name).code
                heirs |= {(each.path, heir_at(each.path, document(each.path), each.start)) for each in uses}
        bases = self._bases_by_definition([(path, offset) for path, offset in heirs if offset is not None])
        return {spot: [heir for heir in bases if spot in bases[heir]] for spot in classes}

    def text_of(self, spot: Spot) -> Class | None:
        path, offset = spot
        return class_named_at(path, self._witness.document(path), offset) if code_rules(path) else None

    def members_named(self, name: str) -> list[Occurrence]:
        """Where a related class declares the name, or uses it on itself."""
        paths = dict.fromkeys(path for path, _ in self.bases)
        found = (each for path in paths for each in find_occurrences(path, self._witness.document(path), name))
        return [each for each in found if each.role != "parameter" and (each.path, each.owner) in self.bases]

    def unknown_bases(self, plain: list[str]) -> list[str]:
        """The bases that related classes name and that the server could not find."""
        if not self._witness.offers("definition"):
            return []
        unknown: list[str] = []
        for spot, bases in self.bases.items():
            if not is_outside(spot) and (text := self.text_of(spot)):
                found = [base.name for base in map(self.text_of, bases) if base and base.name not in plain]
                named = [name for name in text.bases if name not in plain]
                if len(found) < len(named):
                    unknown += (name for name in named if name not in found)
        return unknown


def is_outside(spot: Spot) -> bool:
    return os.path.isabs(spot[0])


def _unvisited(groups: Iterable[list[Spot]], visited: Iterable[Spot]) -> list[Spot]:
    return list({spot for group in groups for spot in group}.difference(visited))
