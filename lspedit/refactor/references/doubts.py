"""The occurrences in code that are not shown to be a symbol's own, and not shown to be another's."""

import os
import re
from functools import cache, cached_property

from lspedit.documents.search import listing
from lspedit.refactor.references.survey import is_test
from lspedit.refactor.references.symbol import Doubt, Symbol
from lspedit.syntax.names.classes import Class
from lspedit.syntax.names.occurrences import Occurrence, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.syntax.names.trail import Trail, text_of

_STAND_IN = re.compile(r"fake|mock|stub|dummy", re.IGNORECASE)


def note_doubts(symbol: Symbol) -> None:
    # An answer may have settled some since the last time. Those on a declaration are about its name, and stay.
    symbol.doubts = {each: doubt for each, doubt in symbol.doubts.items() if each in symbol.own and each.declares}
    _Doubter(symbol).run()


class _Doubter:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol = symbol
        self._survey = symbol.survey
        self._rules = symbol.survey.rules
        self._modules = symbol.module_names()
        self._classes = {name.lower().strip("_") for name in symbol.class_names()}
        self._others = symbol.other_definitions()
        self._is_unique = symbol.is_unique()
        self._is_library_module = cache(self._only_imports)

    @cached_property
    def _project_names(self) -> set[str]:
        """Of its folders and source files. An import of one may be the project's, whatever the server can find."""
        paths = (*listing(self._survey.snapshot), *self._survey.by_path)
        return {part for path in filter(self._survey.is_kin, paths) for part in os.path.splitext(path)[0].split("/")}

    def run(self) -> None:
        symbol = self._symbol
        modules = self._untraced_modules()
        for each, sites in symbol.definitions.items():
            if each in symbol.own or each.role == "string" or each in modules:
                continue
            if not sites:
                self._note(each, self._untraced(each))
            elif not symbol.own.isdisjoint(symbol.traced_to(each)):
                self._note(each, Doubt("may mean this symbol or another of its name"))
        if symbol.reach == "member":
            self._half_typed()
            self._look_alikes()
        elif symbol.reach == "global" and self._rules.lexical:
            self._namesakes()

    def _untraced_modules(self) -> set[Occurrence]:
        symbol, pattern = self._symbol, self._rules.module_hover
        asked = [each for each, sites in symbol.definitions.items() if pattern and not sites and each.role == "member"]
        hovers = symbol.witness.hovers([(each.path, each.start) for each in asked])
        return {each for each, hover in zip(asked, hovers, strict=True) if found(pattern, hover)}

    def _note(self, each: Occurrence, doubt: Doubt | None) -> None:
        if doubt:
            self._symbol.doubts[each] = doubt

    def _untraced(self, each: Occurrence) -> Doubt | None:
        symbol, role = self._symbol, each.role
        if role == "macro":
            return Doubt("in a macro, or in code that is not compiled", self._is_unique)
        if each.declares:
            is_twin = self._rules.twins and each.binding and each.binding.reach == symbol.reach != "local"
            return Doubt("defined in code that is not compiled", is_likely=False) if is_twin else None
        if role == "keyword":
            return Doubt("a keyword that the server cannot trace to a parameter", self._is_unique)
        if symbol.reach == "local":
            return None
        if role == "member":
            return self._untyped(each)
        if role in ("import", "original") and self._rules.lexical:
            source = self._survey.trail(each).imported_module()
            is_near = source.startswith(".") or not self._project_names.isdisjoint(
                (source.partition(".")[0], source.rpartition(".")[2])
            )
            return Doubt("imported from a module that the server cannot find") if is_near else None
        if symbol.reach == "member" and role == "name":
            return None
        return Doubt("the server cannot trace this name", self._is_unique)

    def _untyped(self, each: Occurrence) -> Doubt | None:
        trail = self._survey.trail(each)
        if self._symbol.reach != "member" and trail.is_only_member():
            return None
        receiver = text_of(trail.receiver())
        if self._rules.lexical and self._is_library_module(each.path, receiver):
            return None
        last = re.split(r"\W+", re.sub(r"\(.*\)$", "", receiver))[-1].lower().replace("_", "")
        if self._symbol.reach == "member":
            resembles = len(last) > 1 and any(name.endswith(last) or last.endswith(name) for name in self._classes)
        else:
            resembles = last in self._modules or last in ("mod", "module")
        if receiver.partition(".")[0] in self._rules.selves and self._is_in_own_body(trail):
            return Doubt(
                "the receiver's type is unknown, and a wrapper may just be passing the call on", is_likely=False
            )
        is_likely = resembles or (self._is_unique and self._symbol.reach == "member")
        return Doubt("the receiver's type is unknown", is_likely)

    def _is_in_own_body(self, trail: Trail) -> bool:
        functions = (step.node for step in trail.steps if self._rules.scopes.get(step.slot) == "function")
        return any(text_of(function.child_by_field_name("name")) == self._survey.name for function in functions)

    def _only_imports(self, path: str, receiver: str) -> bool:
        """Whether the receiver is a module that only a plain `import` of another project's code binds."""
        if not re.fullmatch(r"\w+", receiver):
            return False
        same = find_occurrences(path, self._survey.document(path), receiver)
        binders = [one for one in same if one.declares or one.role == "import"]
        lines = [self._survey.around(one) for one in binders]
        imports = [re.match(r"\s*import\s+(\w*)", before + receiver) for before, _ in lines]
        return bool(imports) and all(match and match[1] not in self._project_names for match in imports)

    def _half_typed(self) -> None:
        """A receiver of type `A | Unknown` is traced to A's member, though it may be any object."""
        symbol = self._symbol
        if not self._rules.lexical or self._is_unique:
            return
        traced = [
            each for each, sites in symbol.definitions.items() if sites and each.role == "member" and not each.binding
        ]
        foreign = [each for each in traced if each not in symbol.own and each not in symbol.doubts]
        spots = [(each.path, self._end_of_receiver(each)) for each in foreign]
        for each, hover in zip(foreign, symbol.witness.hovers(spots), strict=True):
            if "|" in hover and found(self._rules.untyped, hover):
                self._note(each, self._untyped(each))

    def _end_of_receiver(self, each: Occurrence) -> int:
        """A spot whose type is the receiver's, or failing that the member's own."""
        receiver = self._survey.trail(each).receiver()
        return receiver.end_byte - 1 if receiver and text_of(receiver)[-1:].isalnum() else each.start

    def _namesakes(self) -> None:
        """Other definitions that owe their name to the symbol, as in `name = curry(module.name)`."""
        for other in self._others:
            if other.role == "definition" and other.owner is not None and self._symbol.is_class:
                self._note(other, Doubt("a member that may be found by this class's name", is_likely=False))
            elif other.binding and other.binding.reach == "global" and self._adapts(other):
                self._note(other, Doubt("publishes it again under the same name"))

    def _adapts(self, other: Occurrence) -> bool:
        trail = self._survey.trail(other)
        if other.role != "variable" and not trail.decorators():
            return False
        inside = range(other.start, trail.steps[-1].node.end_byte)
        return any(each.start in inside and each in self._symbol.own for each in self._survey.by_path[other.path])

    def _look_alikes(self) -> None:
        """Classes that are tied to the symbol's by their shape alone."""
        symbol, structural = self._symbol, set(self._rules.conventions.structural_bases)
        if not self._rules.lexical or not self._others:
            return
        related = list(filter(None, map(symbol.hierarchy.text_of, symbol.hierarchy.bases)))
        members = {name for text in related for name in text.members} | {self._survey.name}
        protocols = [text for text in related if structural & set(text.bases) and self._survey.name in text.members]
        used = {symbol.named_by(site) for sites in symbol.definitions.values() for site in sites}
        for other in self._others:
            if (text := self._survey.owner(other)) is None:
                continue
            if structural & set(text.bases) and text.members <= members:
                self._note(other, Doubt(f"the protocol {text.name}, which this class fits"))
            elif protocol := next((each for each in protocols if self._fits(text, each)), None):
                self._note(other, Doubt(f"{text.name} may implement the protocol {protocol.name}"))
            elif is_test(other.path) and _STAND_IN.search(text.name) and other not in used:
                resembles = any(name in text.name.lower() for name in self._classes)
                self._note(other, Doubt(f"{text.name} may stand in for this class", resembles))

    def _fits(self, text: Class, protocol: Class) -> bool:
        inherits = not set(text.bases) <= set(self._rules.conventions.plain_bases)
        return inherits or protocol.members <= text.members | {self._survey.name}
