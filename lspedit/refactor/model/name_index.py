"""Every occurrence of one name in a workspace."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lspedit.documents.protection import is_generated
from lspedit.documents.search import files_containing
from lspedit.documents.snapshot import Snapshot
from lspedit.syntax.names.ancestry import Ancestry
from lspedit.syntax.names.classes import Class, class_named_at
from lspedit.syntax.names.occurrences import (
    TEXT,
    Occurrence,
    ancestry_at,
    code_rules,
    find_occurrences,
    has_exact_binding,
)
from lspedit.syntax.names.rules import Rules
from lspedit.syntax.names.scopes import Binding
from lspedit.text.document import EMPTY, Document, readable
from lspedit.text.wording import abridged

_TEST_PATH = re.compile(
    r"(^|/)(tests?|testing|__tests__)/|(^|/)(test_[^/]*|tests?|conftest)\.\w+$|[._](test|spec)\.\w+$"
)
# A minified line is as long as its file.
_CONTEXT_BYTES = 200


class NameIndex:
    def __init__(self, snapshot: Snapshot, rules: Rules, name: str, paths: Iterable[str] | None = None) -> None:
        self.snapshot = snapshot
        self.rules = rules
        self.name = name
        self.paths = files_containing(snapshot, name.encode()) if paths is None else list(paths)
        """The files that hold the name, if only as part of a word."""
        self.by_path = {
            path: found for path in self.paths if self.is_same_language(path) and (found := self.in_file(path))
        }
        """The occurrences in the files of the symbol's language."""
        self.code = [each for found in self.by_path.values() for each in found if each.role not in TEXT]
        self._bound: dict[Binding, list[Occurrence]] = defaultdict(list)
        for each in self.code:
            if each.binding and has_exact_binding(rules, each):
                self._bound[each.binding].append(each)
        self._binders = {
            binding: [each for each in group if each.declares or each.role == "import"]
            for binding, group in self._bound.items()
        }

    def is_same_language(self, path: str) -> bool:
        return code_rules(path) is self.rules

    def document(self, path: str) -> Document:
        return self.snapshot.document(path) or EMPTY

    def in_file(self, path: str) -> tuple[Occurrence, ...]:
        return find_occurrences(path, self.document(path), self.name)

    def spot(self, path: str, offset: int) -> Occurrence:
        """A place to ask about, where the name itself is not spelled."""
        return Occurrence(path, offset, offset, self.document(path).line_at(offset), "string")

    def texts(self) -> list[Occurrence]:
        """The occurrences in strings, comments and files that are not code."""
        written = (path for path in self.paths if path in self.by_path or not is_generated(path, self.document(path)))
        return [each for path in written for each in self.in_file(path) if each.role in TEXT]

    def group(self, occurrence: Occurrence) -> list[Occurrence]:
        """The occurrences that syntax alone shows to be the same symbol."""
        return self._bound.get(occurrence.binding, [occurrence]) if occurrence.binding else [occurrence]

    def groups(self, occurrences: Iterable[Occurrence]) -> set[Occurrence]:
        distinct = {each.binding if each.binding in self._bound else each: each for each in occurrences}
        return {each for one in distinct.values() for each in self.group(one)}

    def binders(self, occurrence: Occurrence) -> list[Occurrence]:
        """The declarations and imports in its group."""
        return self._binders.get(occurrence.binding, []) if occurrence.binding else []

    def ancestry(self, occurrence: Occurrence) -> Ancestry:
        return ancestry_at(occurrence.path, self.document(occurrence.path), occurrence.start)

    def is_function(self, declaration: Occurrence) -> bool:
        *_, outer, own = [None, *self.ancestry(declaration).ancestors]
        if self.rules.duck_typed and outer and outer.slot == "function_declaration.name":
            return True
        is_assigned = self.rules.duck_typed and re.match(r"\s*=\s*function\b", self.around(declaration)[1])
        return bool(is_assigned or (own and re.search("function|method|_type_element", own.node.type)))

    def is_constructor(self, each: Occurrence) -> bool:
        """Where that has the name of its class."""
        kinds = self.rules.nodes.constructors
        return bool(kinds) and each.declares and self.ancestry(each).ancestors[-1].is_in(kinds)

    def owner(self, occurrence: Occurrence) -> Class | None:
        path, offset = occurrence.path, occurrence.owner
        return None if offset is None else class_named_at(path, self.document(path), offset)

    def around(self, occurrence: Occurrence) -> tuple[str, str]:
        """The text of its line before it and after it."""
        document = self.document(occurrence.path)
        start = max(document.line_start(occurrence.line), occurrence.start - _CONTEXT_BYTES)
        end = min(document.line_end(occurrence.line), occurrence.end + _CONTEXT_BYTES)
        return readable(document.data[start : occurrence.start]), readable(document.data[occurrence.end : end])

    def module_name(self, path: str) -> str:
        folder, stem = os.path.split(os.path.splitext(path)[0])
        return os.path.basename(folder) if stem in ("__init__", "index") else stem

    def endings(self, prefix: str, ending: str) -> Iterator[tuple[str, Occurrence]]:
        """The identifiers that end in some text, each with what stands before that."""
        pattern = re.compile(rf"\b({prefix}){re.escape(ending)}\b".encode())
        paths = self.paths if ending == self.name else files_containing(self.snapshot, f"_{ending}".encode())
        for path in filter(self.is_same_language, paths):
            for match in pattern.finditer(self.document(path).data):
                line = self.document(path).line_at(match.start())
                yield match[1].decode(), Occurrence(path, match.end(1), match.end(), line, "string")


def is_test(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def in_text_order(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    return sorted(occurrences, key=lambda each: (each.path, each.start))


def place_list(occurrences: Iterable[Occurrence], most: int = 30) -> str:
    places = list(dict.fromkeys(f"{each.path}:{each.line}" for each in in_text_order(occurrences)))
    return abridged(places, most)
