"""What Lua and Bash need, where a name is looked up only at run time and a server's definition is a guess.

    local total = cart.total    the server leads `total` to both, though they are two symbols
    other.total()               `other` may be a cart, whatever table the server takes it for

So an occurrence counts as another symbol's only where the language's own scopes show it to be.
"""

import posixpath
from collections.abc import Iterator, Set

from lspedit.refactor.analysis import Location
from lspedit.refactor.language_support import LanguageSupport
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.symbol import Reason
from lspedit.syntax.names.occurrences import TEXT, Occurrence

_MEMBERS = ("member", "field")


def _is_local(each: Occurrence | None) -> bool:
    return bool(each and each.binding and each.binding.reach == "local")


class DuckTypedSupport(LanguageSupport):
    def _kind(self, each: Occurrence) -> tuple[bool, bool]:
        """Names of different kinds are never one symbol."""
        is_variable = each.role == "macro" or self.index.ancestry(each).leaf.type in self.index.rules.nodes.variables
        return each.role in _MEMBERS, is_variable

    def correct_definitions(self) -> None:
        """A server follows a value to where it came from, under whatever name."""
        named_by = self.symbol.named_by
        for each, locations in self.symbol.definitions.items():
            own = [one for one in locations if (named := named_by(one)) and self._kind(named) == self._kind(each)]
            if self.index.rules.complete_scopes:
                own = [] if _is_local(each) else [one for one in own if not _is_local(named_by(one))]
            elif each.declares and _is_local(each):
                own = [one for one in own if named_by(one) == each]
            local = [one for one in own if _is_local(named_by(one))]
            # Of several, the innermost hides the others.
            locations[:] = [max(local)] if local else own + [one for one in locations if one.is_outside]

    def is_vouched_for(self, each: Occurrence) -> bool:
        is_alike = each.role in TEXT or self._kind(each) == self._kind(self.symbol.origin)
        return is_alike and each.role != "string" and super().is_vouched_for(each)

    def implementations(self, members: list[Occurrence]) -> dict[Occurrence, list[Location]]:
        return {member: self.symbol.definitions.get(member, []) for member in members}

    def ruled_out(self, untraced: list[Occurrence]) -> set[Occurrence]:
        return {each for each in untraced if not self._may_be_it(each)}

    def _may_be_it(self, each: Occurrence) -> bool:
        symbol, index, origin = self.symbol, self.index, self.symbol.origin
        if self._kind(each)[1] != self._kind(origin)[1] or (_is_local(each) and _is_local(origin)):
            return False
        if not index.rules.complete_scopes:
            return symbol.reach != "local" and not any(map(_is_local, [each, *symbol.traced_to(each)]))
        # Two scripts that each define it share it only if one loads the other.
        pairs = ((each.path, origin.path), (origin.path, each.path))
        is_loaded = any(posixpath.basename(one).encode() in index.document(other).data for one, other in pairs)
        return each.path == origin.path or is_loaded or not index.binders(each)

    def tied_definitions(self) -> Iterator[tuple[Occurrence, Reason]]:
        symbol = self.symbol
        for each, locations in symbol.definitions.items():
            is_open = each not in symbol.references and each not in symbol.unresolved and each.role not in TEXT
            is_a_librarys = locations and all(one.is_outside for one in locations)
            if is_open and not is_a_librarys and self._may_be_it(each):
                yield each, Reason("may be the same at run time, where nothing but the name is looked up", False)

    def may_be_captured(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        kind = self._kind(self.symbol.origin)[0]
        return [each for each in super().may_be_captured(after, renamed) if (each.role in _MEMBERS) == kind]

    def other_takers(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        """In Bash a function sees its caller's local variables, so no two variables of a script are safely apart."""
        variables, touched = self.index.rules.nodes.variables, {each.path for each in renamed}
        if not self._kind(self.symbol.origin)[1]:
            return []
        others = [each for each in after.code if each.path in touched and each not in renamed]
        others = [each for each in others if after.ancestry(each).leaf.type in variables]
        return [each for each in others if not (_is_local(each) and _is_local(self.symbol.origin))]
