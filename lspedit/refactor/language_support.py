"""The one interface for what a language needs beyond the data in its `refactor.toml` and `moves.toml`.

The defaults suit a statically typed language, whose server can be believed. A language that needs more subclasses
`LanguageSupport` in a package of its own, as `python/` does, and is entered in `registry.py`.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Set

from lspedit.documents.search import files_containing
from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.analysis import Location
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.refactor.model.symbol import Reason, Symbol
from lspedit.syntax.names.calls import Parameters
from lspedit.syntax.names.occurrences import TEXT, Occurrence, code_rules, find_occurrences
from lspedit.text.change import Change
from lspedit.text.document import readable


class LanguageSupport:
    """Answers for one symbol."""

    trusts_server_rename = True
    """Whether the server's own rename outranks its definitions, and supplies the text for each place."""

    def __init__(self, symbol: Symbol) -> None:
        self.symbol, self.index, self.analysis = symbol, symbol.index, symbol.analysis

    def needs_definition(self, each: Occurrence) -> bool:
        """Whether syntax leaves open if this is a reference, so that the server must be asked."""
        is_in_reach = self.symbol.reach != "local" or each.path == self.symbol.origin.path
        return each.role != "string" and (is_in_reach or (each.role == "keyword" and self.symbol.is_parameter))

    def correct_definitions(self) -> None:
        """Mend the server's known faults in `symbol.definitions`. For a class it may add the constructor."""
        for locations in (each for each in self.symbol.definitions.values() if len(each) > 1):
            heads = [
                self.analysis.document(each.path).data[each.start : each.end].partition(b"(")[0] for each in locations
            ]
            own = [
                each
                for each, head in zip(locations, heads, strict=True)
                if readable(head) not in self.index.rules.constructors
            ]
            locations[:] = own or locations

    def is_vouched_for(self, each: Occurrence) -> bool:
        """Whether a place that the server's rename edits is a reference, with no other evidence."""
        # A server knows of ties between declarations, and of uses in comments, that no question reveals.
        return each.declares or each not in self.symbol.definitions

    def implementations(self, members: list[Occurrence]) -> dict[Occurrence, list[Location]]:
        """The declarations that are tied to some members other than by inheritance."""
        found = self.analysis.locate("implementation", members)
        return {member: [*found[member], *self.symbol.definitions.get(member, ())] for member in members}

    def may_override(self, other: Occurrence, members: list[Occurrence]) -> bool:
        """Whether a related class's member of the same name is one symbol with some of these."""
        is_function = self.index.is_function
        return not self.index.rules.separate_members or is_function(other) in map(is_function, members)

    def unnamed_calls(self) -> Iterable[Occurrence]:
        """The calls that do not spell the name, as `super(…)` does not."""
        return ()

    def unnamed_implementations(self) -> Iterable[tuple[Occurrence, str]]:
        """The places that show that a method may be implemented without its name, as a lambda does."""
        return ()

    def parameter_family(self, parameters: list[Occurrence]) -> list[Occurrence]:
        """The parameters that must keep the same name as these."""
        return []

    def ruled_out(self, untraced: list[Occurrence]) -> set[Occurrence]:
        """Of the occurrences for which the server has no definition, those that cannot be the symbol."""
        return set()

    def by_elimination(self, untraced: list[Occurrence]) -> list[Occurrence]:
        """Of those same occurrences, the ones that can be nothing else."""
        return []

    def is_sought_by_library(self, as_attribute: bool = False) -> bool:
        """Whether an installed library asks objects for a member of this name: by a string, or also by a dot."""
        return False

    def half_typed(self) -> list[Occurrence]:
        """The members that the server traced to another class, though their receiver may be any object."""
        return []

    def tied_definitions(self) -> Iterable[tuple[Occurrence, Reason]]:
        """Other definitions of the name that may have to keep the same name as the symbol."""
        symbol, index, rules = self.symbol, self.index, self.index.rules
        if not rules.roles and symbol.analysis.session:
            reason = Reason("may override it or stand in for it, which lspedit cannot tell in this language", False)
            yield from ((each, reason) for each in index.code if each.declares and each not in symbol.references)
        elif symbol.is_parameter and any(each.role == "keyword" for each in symbol.references):
            function = index.ancestry(symbol.origin).function_name()
            for each in symbol.other_definitions() if function not in rules.constructors else ():
                if index.ancestry(each).function_name() == function:
                    yield each, Reason("a call with this keyword may reach this function too")
        elif symbol.reach == "global" and index.around(symbol.origin)[0].endswith("$") and rules.separate_members:
            for each in symbol.other_definitions():
                if each.role == "variable" and each.path != symbol.origin.path:
                    yield each, Reason("the same variable, if one of the two files includes the other", False)
        elif rules.separate_members and not rules.overloads and symbol.reach == "member":
            for each in symbol.other_definitions():
                is_anonymous = each.owner is None and each.binding and each.binding.reach == "member"
                if is_anonymous or (symbol.origin.owner is None and each.owner is not None):
                    yield each, Reason("may override it, or be overridden by it, in a class without a name")

    def other_spellings(self) -> Iterable[tuple[Occurrence, Reason]]:
        """The identifiers that the language itself derives from the name, and those in languages that can use it."""
        index, rules, snapshot = self.index, self.index.rules, self.index.snapshot
        if rules.ignores_case and (self.symbol.is_class or index.is_function(self.symbol.origin)):
            word = re.compile(rb"(?i)(?<![\w$])%b\b" % re.escape(index.name.encode()))
            for path in files_containing(snapshot, b"", index.is_same_language):
                for spelling in {*map(readable, word.findall(index.document(path).data))} - {index.name}:
                    yield from self._in_other_case(find_occurrences(path, index.document(path), spelling))

        def is_read_elsewhere(path: str) -> bool:
            return path.endswith(tuple(rules.components)) and not index.is_same_language(path)

        for name in (index.name, *self._property_names()) if rules.conventions.accessors else ():
            reason = Reason("in a file that the server does not read", name == index.name and self.symbol.is_unique())
            for path in files_containing(snapshot, name.encode(), is_read_elsewhere):
                found = find_occurrences(path, index.document(path), name)
                is_code = code_rules(path) is not None
                uses = (each for each in found if (each.role not in TEXT if is_code else name != index.name))
                if name == index.name:
                    yield from ((each, reason) for each in uses)
                else:
                    yield from ((index.spot(path, each.start), reason._replace(is_renamable=False)) for each in uses)

    def _in_other_case(self, occurrences: Iterable[Occurrence]) -> Iterator[tuple[Occurrence, Reason]]:
        symbol, is_class = self.symbol, self.symbol.is_class
        words = [each for each in occurrences if each.role not in (*TEXT, "module")]
        words = [each for each in words if (each.role != "member" if is_class else each.arguments or each.declares)]
        for each, locations in self.analysis.locate("definition", words).items():
            is_alike = self.index.is_function(each) and not is_class if each.declares else each.arguments or is_class
            is_traced = not symbol.references.isdisjoint(map(symbol.named_by, locations))
            if is_traced or (is_alike and (not locations or (each.path, each.owner) in symbol.hierarchy.bases)):
                yield each, Reason("its name in other letters, which the language takes for the same", is_traced)

    def _property_names(self) -> list[str]:
        """`total` for `getTotal`, and the other way round."""
        name, prefixes = self.index.name, self.index.rules.conventions.accessors
        if self.index.is_function(self.symbol.origin):
            rest = re.fullmatch(rf"(?:{prefixes})([A-Z])(.*)", name)
            return [rest[1].lower() + rest[2]] if rest else []
        return [] if self.symbol.is_class else [each + name[0].upper() + name[1:] for each in prefixes.split("|")]

    def bound_in_examples(self, occurrences: list[Occurrence]) -> list[Occurrence]:
        """Of those in the code of documentation's examples, the ones that can only mean the symbol."""
        return []

    def may_be_captured(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        """The occurrences of the new name after a rename whose meaning only the server can confirm."""
        # After `import { old as new }` both names meant this symbol already.
        aliased = {each.path for each in renamed if after.around(each)[1].split()[:2] == ["as", after.name]}
        touched = {each.path for each in renamed} - aliased
        return [each for each in after.code if each.path in touched and each.role != "shorthand"]

    def other_takers(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        """What has the new name already, in a way that no definition of a use shows. The server has the new texts."""
        symbol, snapshot = self.symbol, after.snapshot
        if not after.rules.ignores_case or not (symbol.is_class or self.index.is_function(symbol.origin)):
            return []
        word, touched = (
            re.compile(rb"(?i)(?<![\w$])%b\b" % re.escape(after.name.encode())),
            {each.path for each in renamed},
        )
        paths = files_containing(snapshot, word.search, after.is_same_language)
        spellings = (
            (path, each) for path in paths for each in {*map(readable, word.findall(after.document(path).data))}
        )
        alike = (each for path, name in spellings for each in find_occurrences(path, after.document(path), name))
        related = {path for path, _ in symbol.hierarchy.bases}

        def takes_it(each: Occurrence) -> bool:
            if symbol.reach == "member":
                return each.role == "field" and each.path in related and after.is_function(each)
            is_imported = symbol.is_class and each.path in touched and re.match(r"use\b", after.around(each)[0])
            return bool(is_imported) or (each.role == "definition" and each.path in touched)

        return [each for each in alike if each not in renamed and each.role not in TEXT and takes_it(each)]

    def plain_importers(self, edited: Collection[Occurrence], new_name: str) -> dict[str, list[Occurrence]]:
        """The files in which a rename can break only the import, with what it renames there."""
        return {}

    def parameters(self, definition: Occurrence) -> Parameters | None:
        """A function's parameters, where syntax can bind a call's arguments to them."""
        return None

    def implicit_arguments(self, definition: Occurrence, call: Occurrence) -> list[int]:
        """How many arguments a call's receiver may supply."""
        return [0]

    @staticmethod
    def move_references(move: Relocation) -> Iterable[Reference]:
        """What refers to moved files in ways that `moves.toml` cannot describe."""
        return ()

    @staticmethod
    def move_faults(before: Snapshot, change: Change) -> Iterable[tuple[str, str]]:
        """What goes wrong with moved files though all that refers to them is right. Each is a path and a reason."""
        return ()
