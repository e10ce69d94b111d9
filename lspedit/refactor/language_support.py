"""The one interface for what a language needs beyond the data in its `refactor.toml` and `moves.toml`.

The defaults suit a statically typed language, whose server can be believed. A language that needs more subclasses
`LanguageSupport` in a package of its own, as `python/` does, and is entered in `registry.py`.
"""

from collections.abc import Collection, Iterable, Set

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.analysis import Location
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.refactor.model.symbol import Reason, Symbol
from lspedit.syntax.names.calls import Parameters
from lspedit.syntax.names.occurrences import Occurrence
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
        return each.role != "string" and (self.symbol.reach != "local" or each.path == self.symbol.origin.path)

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
        return ()

    def other_spellings(self) -> Iterable[tuple[Occurrence, Reason]]:
        """The identifiers that the language itself derives from the name."""
        return ()

    def bound_in_examples(self, occurrences: list[Occurrence]) -> list[Occurrence]:
        """Of those in the code of documentation's examples, the ones that can only mean the symbol."""
        return []

    def may_be_captured(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        """The occurrences of the new name after a rename whose meaning only the server can confirm."""
        # After `import { old as new }` both names meant this symbol already.
        aliased = {each.path for each in renamed if after.around(each)[1].split()[:2] == ["as", after.name]}
        touched = {each.path for each in renamed} - aliased
        return [each for each in after.code if each.path in touched and each.role != "shorthand"]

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
