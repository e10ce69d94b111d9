"""Answers for a Java symbol, where methods of one name are told apart by the types of their parameters."""

import posixpath
from collections.abc import Iterator, Set

from lspedit.documents.search import files_containing
from lspedit.refactor.analysis import Location
from lspedit.refactor.java.package_move import package_references
from lspedit.refactor.language_support import LanguageSupport
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.refactor.model.symbol import Reason
from lspedit.syntax.names.calls import arguments_at, parameter_types
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at
from lspedit.syntax.names.packages import package_of


class JavaSupport(LanguageSupport):
    def _types(self, declaration: Occurrence) -> tuple[str, ...] | None:
        """None for a field or a class. A record's component is also a method."""
        node = self.index.ancestry(declaration).ancestors[-1].node
        if node.type == "formal_parameter":
            return ()
        return parameter_types(node) if node.type == "method_declaration" else None

    def may_override(self, other: Occurrence, members: list[Occurrence]) -> bool:
        return (types := self._types(other)) is not None and types in map(self._types, members)

    def implementations(self, members: list[Occurrence]) -> dict[Occurrence, list[Location]]:
        """The server sees through type parameters, and into libraries."""
        methods = [each for each in members if self._types(each) is not None]
        below, above = (self.analysis.locate(feature, methods) for feature in ("implementation", "declaration"))
        return {each: [*below[each], *above[each]] for each in methods}

    def is_vouched_for(self, each: Occurrence) -> bool:
        return not each.declares and super().is_vouched_for(each)

    def ruled_out(self, untraced: list[Occurrence]) -> set[Occurrence]:
        return set(filter(self._cannot_be_it, untraced))

    def _cannot_be_it(self, use: Occurrence) -> bool:
        symbol, ancestry = self.symbol, self.index.ancestry(use)
        slot, is_qualifier = ancestry.ancestors[-1].slot, self.index.around(use)[1].startswith(".")
        if ancestry.ancestors[1].node.type == "package_declaration":
            return True
        if slot.startswith("scoped_") and is_qualifier and not symbol.is_class:
            return True
        is_call = slot == "method_invocation.name"
        is_either = slot.startswith(("method_reference", "scoped_identifier", "element_value_pair"))
        if self._types(symbol.origin) == () and not self.index.is_function(symbol.origin):
            return False
        return not is_either and is_call != self.index.is_function(symbol.origin)

    def tied_definitions(self) -> Iterator[tuple[Occurrence, Reason]]:
        """The server sees one project, in which the classes of two modules may have one full name."""

        def full_name(each: Occurrence) -> tuple[object, ...]:
            return package_of(self.index.document(each.path)), posixpath.basename(each.path)

        origin, reason = (
            self.symbol.origin,
            Reason("a class of the same full name, whose uses the server mixes up", False),
        )
        for each in self.symbol.other_definitions() if self.symbol.reach != "local" else ():
            if each.path != origin.path and full_name(each) == full_name(origin):
                yield each, reason

    def other_takers(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        """A method that comes to override one of a library, whose source is not there to be searched."""
        methods = [each for each in renamed if each.declares and after.is_function(each)]
        return [
            each
            for each, above in self.analysis.locate("declaration", methods).items()
            if any(one.is_outside for one in above)
        ]

    def unnamed_calls(self) -> Iterator[Occurrence]:
        """`this(…)`, `super(…)`, an enum's constants, and the constructors that call it without saying so."""
        index, origin = self.index, self.symbol.origin
        for path, start, end in (
            self.analysis.references([(origin.path, origin.start)]) if index.is_constructor(origin) else ()
        ):
            document = self.analysis.document(path)
            ancestry = ancestry_at(path, document, start)
            made = ancestry.ancestors[-1].node.child_by_field_name("type") if ancestry.leaf.type == "new" else None
            named = (each for each in index.by_path.get(path, ()) if (made or ancestry.leaf).start_byte <= each.start)
            spelled = next((each for each in named if each.end <= (made.end_byte if made else end)), None)
            if ancestry.leaf.type in ("this", "super") or ancestry.call() or not spelled:
                leaf = ancestry.leaf
                own = spelled if spelled and spelled.start == start else None
                yield own or Occurrence(
                    path, *leaf.byte_range, document.line_at(start), "name", None, None, arguments_at(ancestry)
                )
            else:
                yield spelled

    def unnamed_implementations(self) -> Iterator[tuple[Occurrence, str]]:
        index = self.index
        for each in self.symbol.declarations():
            method = index.ancestry(each).ancestors[-1].node
            if not (method.parent and method.parent.type == "interface_body" and (owner := index.owner(each))):
                continue
            methods = (node for node in method.parent.named_children if node.type == method.type)
            if [node for node in methods if not node.child_by_field_name("body")] == [method]:
                has_lambda = (files_containing(index.snapshot, sign, index.is_same_language) for sign in (b"->", b"::"))
                if any(has_lambda):
                    yield each, f"is the only abstract method of {owner.name}, so a lambda may implement it"

    @staticmethod
    def move_references(move: Relocation) -> Iterator[Reference]:
        return package_references(move)
