"""Decides which occurrences in code are a symbol's references, and which are unresolved.

Syntax settles what it can. The server is asked where each other occurrence is defined, so that one which it left
out of its own rename is found, and one which it took in on a guess is not.
"""

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from lspedit.refactor.analysis import Analysis, Location
from lspedit.refactor.language_support import LanguageSupport
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.symbol import Hierarchy, Reason, Symbol
from lspedit.refactor.references.receivers import Receivers, last_word
from lspedit.refactor.registry import support_for
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.rules import found as matches


class Tracer:
    def __init__(
        self, index: NameIndex, analysis: Analysis, origins: list[Occurrence], edited: Collection[Occurrence] = ()
    ) -> None:
        """`origins` are the symbol's declarations, and `edited` what the server's own rename changes."""
        self.symbol = Symbol(index, analysis, origins[0])
        self._support = support_for(self.symbol)
        self._edited = edited
        self._foreign_definitions: set[Location] = set()
        analysis.show(index.by_path)
        code = (each for found in index.by_path.values() for each in found if each.role not in ("comment", "module"))
        find_definitions(self.symbol, list(filter(self._support.needs_definition, code)))
        self.include(origins)

    def include(self, occurrences: Iterable[Occurrence]) -> None:
        """Take these as references, with all that follows from that."""
        symbol = self.symbol
        found = [*occurrences, *filter(self._support.is_vouched_for, self._edited)]
        while found:
            fresh = symbol.index.groups(found) - symbol.references
            symbol.references |= fresh
            found = [each for each in _relatives(self._support, fresh) if each not in symbol.references]
            if not found:
                self._note_foreign_imports()
                found = [
                    each for each in symbol.definitions if each not in symbol.references and self._is_reference(each)
                ]
        untraced = [each for each, found in symbol.definitions.items() if not (found or each in symbol.references)]
        untraced = [each for each in untraced if not _may_be_passed_on(symbol.index, each)]
        symbol.references.update(self._support.by_elimination(untraced) if symbol.analysis.offers("definition") else ())
        _note_absent_interface(symbol)
        _UnresolvedCode(self._support).note_all()

    def _note_foreign_imports(self) -> None:
        symbol = self.symbol
        if symbol.analysis.offers("definition"):
            imports = (each for each in symbol.references if each.role == "import" and each in symbol.definitions)
            symbol.foreign_imports = {each for each in imports if self._is_foreign(each)}
            self._foreign_definitions = {
                location for each in symbol.foreign_imports for location in symbol.definitions[each]
            }

    def _is_foreign(self, each: Occurrence) -> bool:
        symbol = self.symbol
        return len(symbol.index.binders(each)) > 1 and not any(
            symbol.named_by(location) in symbol.references for location in symbol.definitions[each]
        )

    def _is_reference(self, each: Occurrence) -> bool:
        symbol = self.symbol
        locations = symbol.definitions[each]
        named = symbol.traced_to(each)
        is_edited = each in self._edited
        if symbol.references.isdisjoint(named):
            return is_edited and (self._support.trusts_server_rename or not any(named))
        pairs = zip(named, locations, strict=True)
        if all(one in symbol.references or location in self._foreign_definitions for one, location in pairs):
            return True
        return is_edited and each.role not in ("member", "keyword")


def reported_references(index: NameIndex, analysis: Analysis, origins: list[Occurrence]) -> list[Occurrence]:
    """Those that spell the name. A server may give a whole call, or a qualified name, for the word in it."""
    symbol, found = Symbol(index, analysis, origins[0]), []
    for location in analysis.references([(each.path, each.start) for each in origins]):
        starting = (each for each in index.by_path.get(location.path, ()) if each.start == location.start)
        found.append(next(starting, None) or symbol.named_by(location))
    return [each for each in found if each and each.role != "module"]


def find_definitions(symbol: Symbol, occurrences: list[Occurrence]) -> None:
    symbol.definitions = symbol.analysis.locate("definition", occurrences)
    if symbol.analysis.offers("definition"):
        support_for(symbol).correct_definitions()


def _relatives(support: LanguageSupport, fresh: Collection[Occurrence]) -> list[Occurrence]:
    """The declarations that must keep the same name as some references. Any outside the root go on the symbol."""
    symbol = support.symbol
    if symbol.is_parameter:
        return support.parameter_family([each for each in fresh if each.role == "parameter"])
    members = [each for each in fresh if each.declares and each.binding and each.binding.reach == "member"]
    index, classes = symbol.index, {(each.path, each.start) for each in fresh if each.role == "definition"}
    found = [each for each in index.code if (each.path, each.owner) in classes and index.is_constructor(each)]
    members = [each for each in members if not index.is_constructor(each)]
    if not members or index.name in index.rules.constructors:
        return found
    if index.rules.nodes.heritage:
        found += (each for each in _by_hierarchy(symbol, members) if support.may_override(each, members))
    for member, locations in support.implementations(members).items():
        for location in locations:
            file_name = os.path.basename(location.path)
            if (named := symbol.named_by(location)) and named.declares:
                found.append(named)
            elif location.is_outside and symbol.index.rules.structural:
                reason = Reason(f"fits an interface in {file_name}, through which a library may call it")
                symbol.unresolved[member] = reason
            elif location.is_outside:
                symbol.outside.append(f"{file_name}:{symbol.analysis.document(location.path).line_at(location.start)}")
    return found


def _note_absent_interface(symbol: Symbol) -> None:
    """Where every declaration implements an interface, the interface itself must be outside the root."""
    if symbol.index.rules.nodes.implements and symbol.reach == "member" and symbol.analysis.offers("definition"):
        interfaces = [symbol.index.ancestry(each).interface() for each in symbol.declarations()]
        if all(interfaces):
            symbol.outside = interfaces
    if (marker := symbol.index.rules.conventions.overriding) and symbol.analysis.offers("definition"):
        is_marked = [matches(marker, symbol.index.around(each)[0]) for each in symbol.declarations()]
        if is_marked and all(is_marked):
            symbol.unresolved[symbol.origin] = Reason("overrides a member that is not in the project")


def _by_hierarchy(symbol: Symbol, members: list[Occurrence]) -> list[Occurrence]:
    symbol.hierarchy.add((each.path, each.owner) for each in members if each.owner is not None)
    if symbol.index.rules.separate_members and members and not symbol.analysis.offers("typeHierarchy"):
        _add_heirs_by_alias(symbol)
    related = symbol.hierarchy.members_named(symbol.index.name)
    symbol.outside += [f"{os.path.basename(each.path)}:{each.line}" for each in related if os.path.isabs(each.path)]
    own = {(each.path, each.start) for each in related}
    found = [each for each in symbol.index.code if (each.path, each.start) in own]
    # A base that only calls the member on itself ties its subclasses' versions together just the same.
    hooks = [(each.path, each.owner) for each in found if each.owner is not None]
    if not symbol.hierarchy.descendants.issuperset(hooks):
        symbol.hierarchy.add(hooks)
        return _by_hierarchy(symbol, [])
    return found


def _add_heirs_by_alias(symbol: Symbol) -> None:
    """A search for a base's name misses the classes that know it by another."""
    for owner in {(each.path, each.owner) for each in symbol.other_definitions() if each.owner is not None}:
        above = Hierarchy(symbol.analysis)
        above.add([owner], with_heirs=False)
        if not symbol.hierarchy.descendants.isdisjoint(above.bases):
            symbol.hierarchy.add([owner])


class _UnresolvedCode:
    """Finds the occurrences in code that are shown to be neither the symbol's nor another's."""

    def __init__(self, support: LanguageSupport) -> None:
        self._support = support
        self._symbol = symbol = support.symbol
        self._index = symbol.index
        self._rules = symbol.index.rules
        # An answer may have settled some since the last time. Those on a declaration are about its name, and stay.
        symbol.unresolved = {
            each: why for each, why in symbol.unresolved.items() if each in symbol.references and each.declares
        }
        self._modules = symbol.module_names()
        self._is_unique = symbol.is_unique()

    def note_all(self) -> None:
        symbol = self._symbol
        others = [each for each in symbol.definitions if each not in symbol.references and each.role != "string"]
        ruled_out = self._support.ruled_out([each for each in others if not symbol.definitions[each]])
        for each in others:
            if not symbol.references.isdisjoint(symbol.traced_to(each)):
                symbol.unresolved[each] = Reason("may mean this symbol or another of its name")
                fellows = (
                    one for one in symbol.traced_to(each) if one and one.declares and one not in symbol.references
                )
                symbol.unresolved |= dict.fromkeys(fellows, Reason("the same code may use this one or the symbol"))
            elif not symbol.definitions[each] and each not in ruled_out and (reason := self._untraced(each)):
                symbol.unresolved[each] = reason
            elif not each.declares and any(map(symbol.is_unmatched, symbol.definitions[each])):
                symbol.unresolved[each] = Reason("the server's answer for it cannot be matched to a definition")
        symbol.unresolved |= {each: reason for each in self._support.half_typed() if (reason := self._untyped(each))}
        symbol.unresolved |= list(self._support.tied_definitions())
        if symbol.reach == "member" and self._rules.complete_scopes:
            symbol.unresolved |= self._receivers.twins()

    def _untraced(self, each: Occurrence) -> Reason | None:
        symbol, role = self._symbol, each.role
        if role == "macro":
            return Reason("in a macro, or in code that is not compiled", self._is_unique)
        if each.declares:
            is_twin = self._rules.twins and each.binding and each.binding.reach == symbol.reach != "local"
            return Reason("defined in code that is not compiled", is_likely=False) if is_twin else None
        if role == "keyword":
            return self._untraced_keyword(each)
        if symbol.reach == "local":
            ancestry = self._index.ancestry(symbol.origin)
            function = ancestry.function() if symbol.is_parameter else ancestry.enclosing_function()
            is_inside = function is None or function.start_byte <= each.start < function.end_byte
            is_doubtful = role == "name" and is_inside and each.binding is None
            return Reason("the server cannot trace this name") if is_doubtful else None
        if role == "member":
            return self._untyped(each)
        if role in ("import", "original") and self._rules.nodes.imports:
            return Reason("imported from a module that the server cannot find")
        if symbol.reach == "member" and role == "name" and not self._rules.implicit_self:
            return None
        return Reason("the server cannot trace this name", self._is_unique)

    def _untraced_keyword(self, each: Occurrence) -> Reason | None:
        symbol, callee = self._symbol, self._index.ancestry(each).callee()
        last = callee.rpartition(".")[2]
        owners = {*symbol.class_names(), self._index.ancestry(symbol.origin).function_name()}
        if last not in owners and callee.endswith(".format"):
            return None
        may_be_filled = symbol.is_parameter or symbol.origin.role == "variable"
        # As in `partial(Signer, salt=…)`.
        call = next(self._index.ancestry(each).callees(), None)
        first = re.match(r"\(\s*(?:\w+\.)*(\w+),", text_of(call and call.next_sibling))
        is_own = (last in owners and last not in self._rules.constructors) or (first is not None and first[1] in owners)
        if is_own and symbol.is_parameter and symbol.origin.owner is None and "." in callee:
            return Reason("a keyword of a call that may be the function's", callee.split(".")[-2] in self._modules)
        is_likely = may_be_filled and (is_own or (self._is_unique and last not in ("dict", "update")))
        return Reason("a keyword that the server cannot trace to a parameter", is_likely)

    def _untyped(self, each: Occurrence) -> Reason | None:
        ancestry = self._index.ancestry(each)
        if self._symbol.reach != "member" and ancestry.is_only_member():
            return None
        if _may_be_passed_on(self._index, each):
            reason = "the receiver's type is unknown, and a wrapper may just be passing the call on"
            return Reason(reason, is_likely=False)
        if self._symbol.reach == "member":
            return Reason("the receiver's type is unknown", self._receivers.is_likely(each))
        last = last_word(text_of(ancestry.receiver()))
        return Reason(
            "the receiver's type is unknown", last.lower().replace("_", "") in {*self._modules, "mod", "module"}
        )

    @cached_property
    def _receivers(self) -> Receivers:
        return Receivers(self._symbol)


def _may_be_passed_on(index: NameIndex, use: Occurrence) -> bool:
    """As `self.client.ping()` is in a method `ping`."""
    ancestry = index.ancestry(use)
    functions = (outer.node for outer in ancestry.ancestors if index.rules.scopes.get(outer.slot) == "function")
    is_in_own_body = any(text_of(function.child_by_field_name("name")) == index.name for function in functions)
    return (
        is_in_own_body and use.role == "member" and text_of(ancestry.receiver()).partition(".")[0] in index.rules.selves
    )
