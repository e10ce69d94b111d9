"""What is known of one symbol: its references, the occurrences that are unresolved, and its class hierarchy."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from lspedit.documents.search import files_containing
from lspedit.lsp.answers import read_locations
from lspedit.refactor.analysis import Analysis, FileOffset, Location
from lspedit.refactor.model.name_index import NameIndex, in_text_order, is_test
from lspedit.syntax.names.classes import Class, class_headed_at, class_named_at, heir_at
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, code_rules, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.syntax.names.scopes import Reach
from lspedit.text.document import Document, readable

_LINE_BREAK = re.compile(rb"[\r\n]")
_START = attrgetter("start")


class Hierarchy:
    """The classes that share instances with some classes: their subclasses, and all the bases of those.

    A class is identified by the path and offset of its name. Going up from the subclasses is what finds mixins.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._items: dict[FileOffset, Any] = {}
        self.descendants: set[FileOffset] = set()
        """With the classes that were added."""
        self.bases: dict[FileOffset, list[FileOffset]] = {}
        """Has every related class as a key."""

    def add(self, classes: Iterable[FileOffset], with_heirs: bool = True) -> None:
        level = [place for place in dict.fromkeys(classes) if place not in self.descendants]
        unknown = [place for place in level if place not in self._items]
        questions = [self._analysis.at(*place) for place in unknown]
        answers = self._analysis.ask("typeHierarchy", "textDocument/prepareTypeHierarchy", questions)
        for place, items in zip(unknown, map(read_locations, answers), strict=True):
            if items:
                self._items[place] = items[0].raw
        while level:
            self.descendants.update(level)
            level = _unvisited(self._neighbours("subtypes", level).values(), self.descendants) if with_heirs else []
        level = [place for place in self.descendants if place not in self.bases]
        while level:
            self.bases |= (above := self._neighbours("supertypes", level))
            level = _unvisited(above.values(), self.bases.keys())

    def _neighbours(self, direction: str, classes: list[FileOffset]) -> dict[FileOffset, list[FileOffset]]:
        if not self._analysis.offers("typeHierarchy"):
            return self._bases_by_definition(classes) if direction == "supertypes" else self._heirs_by_search(classes)
        # A server goes through the whole project for each class's subtypes, so it is asked once, and only if need be.
        answers = self._analysis.hierarchy_answers
        new = [place for place in classes if place in self._items and (direction, place) not in answers]
        asked = [place for place in new if direction == "supertypes" or self._may_have_heirs(place)]
        questions = [{"item": self._items[place]} for place in asked]
        replies = self._analysis.ask("typeHierarchy", f"typeHierarchy/{direction}", questions)
        answers |= {(direction, place): None for place in new}
        answers |= {(direction, place): reply for place, reply in zip(asked, replies, strict=True)}
        found: dict[FileOffset, list[FileOffset]] = {place: [] for place in classes}
        for place in classes:
            items = answers.get((direction, place))
            for item in read_locations(items):
                found[place].append(neighbour := self._analysis.location(item)[:2])
                self._items.setdefault(neighbour, item.raw)
        return found

    def _may_have_heirs(self, place: FileOffset) -> bool:
        """Not if code only ever defines, imports or calls it, or takes a member from it."""
        if (text := self.class_at(place)) is None or is_outside(place):
            return True
        snapshot, name = self._analysis.snapshot, text.name.encode()
        other_use = re.compile(rb"(?m)^(?![ \t]*(?:from|import) (?!.* as )).*(?<!class )\b%b\b(?![(.])" % name)
        paths = files_containing(snapshot, name, lambda path: code_rules(path) is not None)
        lines = (line for path in paths for line in self._analysis.document(path).data.splitlines() if name in line)
        return any(map(other_use.match, lines))

    def _bases_by_definition(self, classes: list[FileOffset]) -> dict[FileOffset, list[FileOffset]]:
        analysis = self._analysis
        analysis.show({place[0] for place in classes if not is_outside(place)})
        found: dict[FileOffset, list[FileOffset]] = {place: [] for place in classes}
        asked = [(place, offset) for place in classes if (text := self.class_at(place)) for offset in text.base_offsets]
        answers = analysis.locations("definition", [(place[0], offset) for place, offset in asked])
        for (place, _), locations in zip(asked, answers, strict=True):
            found[place] += filter(None, map(self._class_for, locations))
        return found

    def _class_for(self, location: Location) -> FileOffset | None:
        """A server may answer with the whole declaration, or with a constructor."""
        path, start, _ = location
        if self.class_at((path, start)):
            return path, start
        name = class_headed_at(path, self._analysis.document(path), start) if code_rules(path) else None
        return None if name is None else (path, name)

    def _heirs_by_search(self, classes: list[FileOffset]) -> dict[FileOffset, list[FileOffset]]:
        document, heirs = self._analysis.document, set()
        for place in classes:
            if (text := self.class_at(place)) and (rules := code_rules(place[0])):
                uses = NameIndex(self._analysis.snapshot, rules, text.name).code
                heirs |= {(each.path, heir_at(each.path, document(each.path), each.start)) for each in uses}
        bases = self._bases_by_definition([(path, offset) for path, offset in heirs if offset is not None])
        return {place: [heir for heir in bases if place in bases[heir]] for place in classes}

    def class_at(self, place: FileOffset) -> Class | None:
        path, offset = place
        if is_outside(place) and not self._analysis.document(path).data:
            # It is compiled, so only its file's name tells of it.
            return Class(os.path.basename(path).partition(".")[0].rpartition("$")[2], 0, 0, (), (), frozenset())
        return class_named_at(path, self._analysis.document(path), offset) if code_rules(path) else None

    def source_of(self, place: FileOffset) -> str:
        text = self.class_at(place)
        return readable(self._analysis.document(place[0]).data[text.start : text.end]) if text else ""

    def members_named(self, name: str) -> list[Occurrence]:
        """Where a related class declares the name, or uses it on itself."""
        paths = dict.fromkeys(path for path, _ in self.bases)
        found = (each for path in paths for each in find_occurrences(path, self._analysis.document(path), name))
        return [each for each in found if each.role != "parameter" and (each.path, each.owner) in self.bases]

    def unknown_bases(self, plain: list[str]) -> list[str]:
        """The bases that related classes name and that the server could not find."""
        if not self._analysis.offers("definition"):
            return []
        unknown: list[str] = []
        for place, bases in self.bases.items():
            if not is_outside(place) and (text := self.class_at(place)):
                found = [base.name for base in map(self.class_at, bases) if base and base.name not in plain]
                named = [name for name in text.bases if name not in plain]
                if len(found) < len(named):
                    unknown += (name for name in named if name not in found)
        return unknown


def is_outside(place: FileOffset) -> bool:
    return os.path.isabs(place[0])


def _unvisited(groups: Iterable[list[FileOffset]], visited: Iterable[FileOffset]) -> list[FileOffset]:
    return list({place for group in groups for place in group}.difference(visited))


def _word_at(document: Document, location: Location) -> tuple[Occurrence, ...]:
    """The occurrences of the word that a location spells, if it spells one."""
    word = re.fullmatch(rb"[\w$#\x80-\xff]+", document.data[location.start : location.end])
    return find_occurrences(location.path, document, readable(word[0])) if word else ()


class Reason(NamedTuple):
    """Why an occurrence is unresolved."""

    text: str
    is_likely: bool = True
    is_renamable: bool = True


class Symbol:
    def __init__(self, index: NameIndex, analysis: Analysis, origin: Occurrence) -> None:
        self.index = index
        self.analysis = analysis
        self.origin = origin
        """A declaration, where one is known."""
        self.reach: Reach = origin.binding.reach if origin.binding else "global"
        self.is_parameter = origin.role == "parameter"
        self.references: set[Occurrence] = set()
        """The occurrences that are bound to it, with its declarations."""
        self.unresolved: dict[Occurrence, Reason] = {}
        self.definitions: dict[Occurrence, list[Location]] = {}
        """What the server said of each occurrence that it was asked about."""
        self.hierarchy = Hierarchy(analysis)
        self.outside: list[str] = []
        """The places outside the root that declare a member of its family."""
        self.foreign_imports: set[Occurrence] = set()
        """Imports of another symbol into a variable that this one shares, as in `try: import … except: def …`."""
        self._named: dict[Location, Occurrence | None] = {}

    def named_by(self, location: Location) -> Occurrence | None:
        """The occurrence that a server's location stands for."""
        if location not in self._named:
            found = self.index.by_path.get(location.path, ())
            _, start, end = location
            inside = found[bisect_left(found, start, key=_START) : bisect_left(found, end, key=_START) + 1]
            declared = (each for each in inside if each.declares and self._is_declaration_of(each, location))
            is_word = inside and not _LINE_BREAK.search(self.index.document(location.path).data, start, end)
            spelled = (each for each in inside if is_word and (each.end == end or each.start == start))
            self._named[location] = next(declared, None) or next(spelled, None) or self._constructed(location)
        return self._named[location]

    def _constructed(self, location: Location) -> Occurrence | None:
        """The class that a constructor without a name stands for."""
        found, kinds = self.index.by_path.get(location.path), self.index.rules.nodes.constructors
        if not (found and kinds):
            return None
        place = location.path, self.index.document(location.path), location.start
        if not any(each.is_in(kinds) for each in ancestry_at(*place).ancestors[-3:]) or _word_at(place[1], location):
            return None
        return next((each for each in found if each.start == class_headed_at(*place)), None)

    def _is_declaration_of(self, name: Occurrence, location: Location) -> bool:
        """Some servers answer with the whole declaration, perhaps with the comment above it."""
        if not location.start <= name.start < name.end <= location.end or self._may_be_module(location):
            return False
        if (location.start, location.end) == (name.start, name.end):
            return True
        document, ancestors = self.index.document(name.path), self.index.ancestry(name).ancestors
        for node, slot in ancestors[:0:-1]:
            if slot.endswith((".body", ".parameters")):
                break
            if not document.data[min(node.end_byte, location.end) : max(node.end_byte, location.end)].strip(
                b"; \t\r\n"
            ):
                return True
        return False

    def _may_be_module(self, location: Location) -> bool:
        document, roles = self.index.document(location.path), self.index.rules.roles
        is_all_or_nothing = location.end <= document.start or not document.data[location.end :].strip()
        return "import" in roles and location.start <= document.start and is_all_or_nothing

    def is_unmatched(self, location: Location) -> bool:
        """Whether a location names nothing that can be told, and lies where the symbol is declared."""
        if location.is_outside or self.named_by(location) or self._may_be_module(location):
            return False
        document = self.analysis.document(location.path)
        if any(each.start == location.start for each in _word_at(document, location)):
            return False
        lines = range(document.line_at(location.start), document.line_at(location.end) + 1)
        own = (each for each in self.index.by_path.get(location.path, ()) if each.line in lines)
        return any(each.declares and each in self.references for each in own)

    def traced_to(self, occurrence: Occurrence) -> list[Occurrence | None]:
        """What its definitions name. A server looks through a shorthand, though the member there stays as it is."""
        named = [self.named_by(location) for location in self.definitions[occurrence]]
        return [None] * len(named) if any(each and each.role == "shorthand" for each in named) else named

    def reason_for(self, use: Occurrence) -> Reason:
        """Why a use is unresolved, or the import that binds it is."""
        return next(self.unresolved[each] for each in (use, *self.index.binders(use)) if each in self.unresolved)

    def declarations(self) -> list[Occurrence]:
        return in_text_order(each for each in self.references if each.declares)

    def other_definitions(self) -> list[Occurrence]:
        """The declarations of other symbols that an unresolved use may mean, one for each."""
        taken = self.references | (
            self.unresolved.keys() if self.analysis.session else set(self.index.group(self.origin))
        )
        others = (each for each in self.index.code if each.declares and each not in taken)
        if self.is_parameter:
            return [each for each in others if each.role == "parameter"]
        reachable = (each for each in others if each.binding and each.binding.reach != "local")
        return list({each.binding: each for each in reversed([*reachable]) if each.role != "parameter"}.values())

    def library_definitions(self) -> list[str]:
        """The files outside the root that some use of the name was traced to."""
        locations = (
            location
            for each, locations in self.definitions.items()
            if each not in self.references
            for location in locations
        )
        return sorted({os.path.basename(location.path) for location in locations if location.is_outside})

    def is_unique(self) -> bool:
        """Whether nothing else is known to have its name."""
        is_common = self.index.name in self.index.rules.conventions.common
        return not (is_common or self.other_definitions() or self.library_definitions())

    @property
    def is_class(self) -> bool:
        declared = self.origin.role == "definition" and self.index.ancestry(self.origin).ancestors[-1].node.type
        return bool(declared and ("class" in declared or declared in self.index.rules.nodes.classes))

    @property
    def names_its_file(self) -> bool:
        stem = os.path.splitext(os.path.basename(self.origin.path))[0]
        return self.index.rules.names_file and self.is_class and self.reach == "global" and stem == self.index.name

    @property
    def kind(self) -> str:
        """As the `reaches` of a reflection name it."""
        if self.reach != "member":
            return "parameter" if self.is_parameter else self.reach
        return "method" if self.index.is_function(self.origin) else "field"

    def is_used(self) -> bool:
        """Whether code outside the tests is known, or seems, to use it."""
        uses = (each for each in (*self.references, *self.unresolved) if each.role in ("name", "member"))
        return any(is_test(self.origin.path) or not is_test(each.path) for each in uses)

    def is_in_library(self, place: FileOffset) -> bool:
        """Outside both the project and the standard library."""
        return is_outside(place) and not found(self.index.rules.conventions.standard_library, place[0])

    def class_names(self) -> set[str]:
        """Of the classes that have this member."""
        inheriting = filter(None, map(self.hierarchy.class_at, self.hierarchy.descendants))
        return {text.name for text in (*inheriting, *filter(None, map(self.index.owner, self.declarations())))}

    def module_names(self) -> set[str]:
        """The parts of the paths of the files that hold it."""
        return {part for each in self.references for part in os.path.splitext(each.path)[0].split("/")}
