"""Follows a function, a class or an object one step: to the calls that get it as an argument, and to whose they are."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from lspedit.refactor.analysis import FileOffset
from lspedit.refactor.model.name_index import NameIndex, in_text_order, is_test
from lspedit.refactor.model.symbol import Hierarchy, Symbol, is_outside
from lspedit.refactor.references.target import target_at
from lspedit.refactor.references.tracing import Tracer
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, code_rules, find_occurrences
from lspedit.syntax.names.rules import found

_ENDS_ARGUMENT = re.compile(rb"\s*[,)\]}]")


class Source(NamedTuple):
    """Where a name is defined. What the server cannot find counts as a library's."""

    kind: Literal["standard", "library", "project"]
    path: str = ""
    text: str = ""
    """That of its definition, if it is the project's."""


class Taker(NamedTuple):
    use: Occurrence
    callee: str
    source: Source


class Flow:
    def __init__(self, symbol: Symbol) -> None:
        self._index, self._analysis, self._rules = symbol.index, symbol.analysis, symbol.index.rules
        self._uses: dict[FileOffset, list[Occurrence]] = {}

    def source_of(self, path: str, end: int) -> Source:
        """For the name that ends at an offset."""
        if not self._analysis.offers("definition"):
            return Source("standard")
        self._analysis.show([path])
        (locations,) = self._analysis.locations("definition", [(path, end - 1)])
        if own := [each for each in locations if not each.is_outside and code_rules(each.path)]:
            ancestors = ancestry_at(own[0].path, self._analysis.document(own[0].path), own[0].start).ancestors
            if any("import" in each.node.type for each in ancestors):
                return Source("library")
            return Source("project", own[0].path, text_of(ancestors[-1].node) if ancestors else "")
        is_standard = locations and all(
            found(self._rules.conventions.standard_library, each.path) for each in locations
        )
        return Source("standard" if is_standard else "library", locations[0].path if locations else "")

    def uses_at(self, path: str, offset: int) -> list[Occurrence]:
        """What is, or may be, a use of the symbol whose name stands there."""
        if (path, offset) not in self._uses and (target := target_at(path, self._index.document(path), offset)):
            own = target.occurrence
            is_local = own.binding is not None and own.binding.reach == "local"
            index = NameIndex(self._index.snapshot, self._rules, target.name, [path] if is_local else None)
            traced = Tracer(index, self._analysis, [own]).symbol
            uses = {*traced.references, *traced.unresolved}
            self._uses[path, offset] = in_text_order(each for each in uses if not each.declares)
        return self._uses.get((path, offset), [])

    def uses_of_class(self, place: FileOffset) -> list[Occurrence]:
        """With those of its subclasses."""
        hierarchy = Hierarchy(self._analysis)
        hierarchy.add([place])
        heirs = (each for each in sorted(hierarchy.descendants) if not (is_outside(each) or is_test(each[0])))
        return [use for heir in dict.fromkeys([place, *heirs]) for use in self.uses_at(*heir)]

    def instances(self, uses: Iterable[Occurrence]) -> Iterator[Occurrence]:
        """The objects that some of these uses make: the call, and its file's uses of its variable."""
        for use in uses:
            if use.arguments and not is_test(use.path):
                yield use
                if variable := re.search(r"(\w+)((?::[^=]+)? = (?:new )?[\w.]*)$", self._index.around(use)[0]):
                    same = find_occurrences(use.path, self._index.document(use.path), variable[1])
                    own = next((each for each in same if each.start == use.start - len(variable[0].encode())), None)
                    yield from (each for each in same if own and (each.binding or own.binding) == own.binding)

    def own_receivers(self, place: FileOffset, end: int) -> Iterator[Occurrence]:
        """Where a class's code says `self`."""
        path, start = place
        for name in self._rules.selves:
            yield from (
                each for each in find_occurrences(path, self._index.document(path), name) if start < each.start < end
            )

    def takers(self, uses: Iterable[Occurrence], with_results: bool = False) -> Iterator[Taker]:
        """The calls outside the tests that get one of these whole, or its result, as an argument. Each callee once."""
        known = set()
        for each in uses:
            if each.role not in ("name", "member") or is_test(each.path) or (each.arguments and not with_results):
                continue
            end = each.arguments.end if each.arguments else each.end
            is_whole = _ENDS_ARGUMENT.match(self._index.document(each.path).data, end)
            callee = self._callee_around(each) if is_whole else None
            if callee and text_of(callee) not in known:
                known.add(text_of(callee))
                yield Taker(each, text_of(callee), self.source_of(each.path, callee.end_byte))

    def _callee_around(self, use: Occurrence) -> Node | None:
        """Also through the object literal that it stands in, or is spread into."""
        ancestry = self._index.ancestry(use)
        while any(each.is_in(self._rules.nodes.literals) for each in ancestry.ancestors[-2:]):
            del ancestry.ancestors[-1]
        return next(ancestry.callees(), None)

    def is_taken_as_value(self, use: Occurrence) -> bool:
        """Not as a type, a base, or the owner of a member."""
        if use.role not in ("name", "member") or use.arguments or self._index.around(use)[1].startswith("."):
            return False
        ancestry = self._index.ancestry(use)
        is_base = any(each.slot.endswith(".superclasses") for each in ancestry.ancestors[-4:])
        return not (is_base or self.is_type(use) or ancestry.callee() in ("isinstance", "issubclass", "super"))

    def is_type(self, use: Occurrence) -> bool:
        return any(each.node.type == "type" for each in self._index.ancestry(use).ancestors)
