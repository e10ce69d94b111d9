"""Whether each use of a symbol fits its definition: by diagnostics, and by syntax where that is certain."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from tree_sitter import Node

from lspedit.documents.search import files_containing
from lspedit.refactor.analysis import Analysis, FileDiagnostics
from lspedit.refactor.model.name_index import NameIndex, in_text_order
from lspedit.refactor.model.symbol import Hierarchy, Symbol, is_outside
from lspedit.refactor.references.target import Target, target_at
from lspedit.refactor.references.tracing import Tracer, reported_references
from lspedit.refactor.registry import support_for
from lspedit.results import Caller, Verdict
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.calls import argument_texts, parameter_names
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, find_occurrences
from lspedit.syntax.names.rules import Rules, found

_END = attrgetter("end")
_SEVERITY: dict[Verdict, int] = {"broken": 0, "unknown": 1, "ok": 2}


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str


def _uses_of(symbol: Symbol) -> list[Occurrence]:
    """Its references but for the declarations, and the unresolved occurrences in code."""
    imported = symbol.index.groups(each for each in symbol.unresolved if each.role == "import")
    return in_text_order(
        each
        for each in {*symbol.references, *symbol.unresolved, *imported}
        if not each.declares and each.role != "comment"
    )


def worst(one: Judgement, other: Judgement | None) -> Judgement:
    return min(one, other or one, key=lambda each: _SEVERITY[each.verdict])


def caller_rows(judgements: dict[Occurrence, Judgement]) -> list[Caller]:
    """One for each line, with its worst verdict; the worst lines first."""
    rows: dict[tuple[str, int], Caller] = {}
    for each in sorted(in_text_order(judgements), key=lambda each: _SEVERITY[judgements[each].verdict]):
        verdict, reason = judgements[each]
        rows.setdefault((each.path, each.line), Caller(each.path, each.line, verdict=verdict, reason=reason))
    return list(rows.values())


def error_at(rules: Rules, use: Occurrence, diagnostics: FileDiagnostics) -> Judgement | None:
    """An error in the use itself or in how its arguments fit, and not one deeper inside an argument."""
    errors, call = rules.errors, use.arguments
    in_file, last = diagnostics.get(use.path, []), call.end if call else use.end
    for each in in_file[bisect_right(in_file, use.start, key=_END) : bisect_right(in_file, last, key=_END)]:
        is_on_name = each.start <= use.start
        is_on_argument = call is not None and each.start in (*call.starts, use.end, call.end - 1)
        if each.is_error and (
            (is_on_name and found(errors.of_use, each.code))
            or (is_on_argument and found(errors.of_argument, each.code))
        ):
            return Judgement("broken", each.message)
    return None


class Usage:
    """Some uses through which a definition is reached, and the verdict on each."""

    def __init__(self, symbol: Symbol, uses: list[Occurrence], definition: Occurrence | None = None) -> None:
        """`definition` is the function that a call reaches, where the symbol is its alias or its class."""
        self.uses = uses
        self._support = support_for(symbol)
        self.symbol = symbol
        self._index = index = symbol.index
        self._definition = definition = definition or symbol.origin
        self._has_server = symbol.analysis.offers("definition")
        is_function, transparent = definition.role == "definition", index.rules.conventions.transparent
        self._decorators = index.ancestry(definition).decorators() if is_function and transparent else []
        self._hiding = next((name for name in self._decorators if not found(transparent, name)), None)
        self._parameters = self._support.parameters(definition) if is_function else None
        self._is_overloaded = sum(each.declares for each in index.group(definition)) > 1
        is_accessor = re.match(r"(\w+ )*[gs]et [\w#]", self.head) is not None
        self.is_property = is_accessor or any(name.endswith(("property", ".setter")) for name in self._decorators)

    def paths(self) -> set[str]:
        """The files whose diagnostics bear on the verdicts."""
        return {each.path for each in self.uses if each in self.symbol.references}

    def judgements(self, diagnostics: FileDiagnostics, is_changed: bool) -> dict[Occurrence, Judgement]:
        if self._hiding and self._shows_signature():
            self._hiding = None
        errors = {
            each: error_at(self._index.rules, each, diagnostics) for each in self.uses if each in self.symbol.references
        }
        return {
            each: errors.get(each) or self._judgement(each, each.path in diagnostics, is_changed) for each in self.uses
        }

    def passed(self, call: Occurrence) -> set[tuple[str, str]]:
        """The text of each argument, with the name of the parameter that it reaches."""
        is_record = self._node.type == "class_definition"
        implicit = 0 if is_record else self._support.implicit_arguments(self._definition, call)[-1]
        names = self.parameter_names[implicit:]
        if self._parameters:
            names = [each.name for each in self._parameters.named if each.by_position][implicit:]
        positional, keywords = argument_texts(self._index.ancestry(call))
        rest = next((name for name in self.parameter_names if re.match(r"(\*|\.\.\.)\w", name)), None)
        names = [name for name in names if name != rest] + [rest] * len(positional) if rest else names
        return {*zip(positional, names, strict=False), *((text, name) for name, text in keywords.items())}

    def reads(self, name: str) -> bool:
        """Whether its body uses a name from outside it."""
        body, path = self._node.child_by_field_name("body"), self._definition.path
        same = find_occurrences(path, self._index.document(path), name) if name.isidentifier() and body else ()
        inside = [
            each
            for each in same
            if body and body.start_byte <= each.start < body.end_byte and each.role in ("name", "variable")
        ]
        return bool(inside) and not any(each.declares for each in inside)

    def takes_calls_of(self, old: Usage) -> bool:
        """Whether whatever could call the old definition can call this one, and gets what it got."""
        was, now = old.parameter_names, self.parameter_names
        results = {text_of(each._node.child_by_field_name("result")) for each in (old, self)}
        if (
            now[: len(was)] != was
            or len(results) > 1
            or (old.is_async, old.is_property) != (self.is_async, self.is_property)
        ):
            return False
        if self._parameters and old._parameters:
            return self._parameters.narrower_than(old._parameters) is None
        added = (re.search(rf"(?m)\b{re.escape(name)}\b(\?|[^,\n]*=)", text_of(self._node)) for name in now[len(was) :])
        return all(added)

    @cached_property
    def parameter_names(self) -> list[str]:
        """A record's start with the fields that it inherits."""
        definitions, hierarchy = [(self._definition.path, self._definition.start)], Hierarchy(self.symbol.analysis)
        if self._node.type == "class_definition":
            hierarchy.add(definitions, with_heirs=False)
            for place in definitions:
                definitions += (each for each in hierarchy.bases.get(place, ()) if not is_outside(each))
        nodes = (ancestry_at(path, self._index.document(path), at).ancestors[-1].node for path, at in definitions[::-1])
        return list(dict.fromkeys(name for node in nodes for name in parameter_names(node)))

    @property
    def _node(self) -> Node:
        return self._index.ancestry(self._definition).ancestors[-1].node

    @property
    def result(self) -> str:
        """Its declared type, in a language whose checker lets a value of one type pass for another's."""
        is_lenient = self._index.rules.unchecked_spreads or self._index.rules.unchecked_suffixes
        return "".join(text_of(self._node.child_by_field_name("return_type")).split()) if is_lenient else ""

    @property
    def manner(self) -> tuple[bool, bool]:
        """Whether a call gives a context manager, and whether it can change its receiver."""
        is_manager = any(name.endswith("contextmanager") for name in self._decorators)
        return is_manager, "*" in text_of(self._node.child_by_field_name("receiver"))

    @property
    def head(self) -> str:
        return text_of(self._node).partition("\n")[0]

    @property
    def is_async(self) -> bool:
        function = self._node.child_by_field_name("value") or self._node
        return any(child.type == "async" or text_of(child) == "async" for child in function.children[:3])

    def _shows_signature(self) -> bool:
        """Whether the decorators are typed so well that the server still sees the parameters at a call."""
        call = next((each for each in self.uses if each.arguments and each in self.symbol.references), None)
        if call is None or self._parameters is None:
            return False
        (hover,) = self.symbol.analysis.hovers([(call.path, call.start)])
        signature = re.match(r"(?:[\w.\[\], ]*)\((.*)\) ->", hover)
        names = [each.name for each in self._parameters.named if each.name not in self._index.rules.selves]
        words = re.findall(r"\w+|\.\.\.$|\*\*", signature[1]) if signature else ["..."]
        return set(names) <= set(words) and words != ["..."] and ("**" in words) == self._parameters.more_keywords

    def _judgement(self, use: Occurrence, is_checked: bool, is_changed: bool) -> Judgement:
        symbol = self.symbol
        is_own = use in symbol.references
        misfit = self._misfit(use)
        if misfit and is_own and not self._hiding and self._reaches_definition(use):
            return Judgement("broken", misfit)
        if not self._has_server or not is_own:
            cause = symbol.reason_for(use).text if self._has_server else "no server checked it"
            return Judgement("unknown", f"{cause}; it {misfit}" if misfit else cause)
        if use.arguments is None:
            if is_changed and self._parameters and not self.is_property:
                return Judgement("unknown", "the function is passed on, so its calls cannot be seen")
            return Judgement("ok", "imported" if use.role in ("import", "original") else "a reference")
        if self._hiding:
            return Judgement("unknown", f"the decorator `{self._hiding}` hides the signature")
        if not is_checked or use.path.endswith(tuple(self._index.rules.unchecked_suffixes)):
            return Judgement("unknown", "the server does not check calls in this file")
        if use.arguments.spread and self._index.rules.unchecked_spreads:
            return Judgement("unknown", "its arguments are unpacked at run time")
        return Judgement("ok", "the arguments fit")

    def _reaches_definition(self, use: Occurrence) -> bool:
        """As opposed to another member of its family, which may have other parameters."""
        symbol = self.symbol
        if symbol.reach != "member" or not (locations := symbol.definitions.get(use)):
            return symbol.reach != "member" or use.binding == self._definition.binding
        return self._definition in map(symbol.named_by, locations)

    def _misfit(self, use: Occurrence) -> str | None:
        """Why the call cannot fit, whichever way it is bound."""
        if self._parameters is None or use.arguments is None or self._is_overloaded or self.is_property:
            return None
        ways = self._support.implicit_arguments(self._definition, use)
        misfits = [self._parameters.misfit(use.arguments, implicit) for implicit in ways]
        return misfits[-1] if all(misfits) else None


def usages(index: NameIndex, analysis: Analysis, origins: list[Occurrence]) -> list[Usage]:
    """A definition is also used through its aliases, and a constructor through calls of its class."""
    origin = origins[0]
    if index.name in index.rules.constructors and origin.owner is not None:
        return _of_constructor(index, analysis, origin)
    tracer = Tracer(index, analysis, origins, _declared_kin(index, analysis, origin))
    symbol = tracer.symbol
    while passed_on := _through_shorthands(symbol):
        tracer.include(passed_on)
    symbol.references.update(support_for(symbol).unnamed_calls())
    found = [Usage(symbol, _uses_of(symbol))]
    declared = {(each.path, each.start) for each in symbol.declarations()}
    known = {symbol.index.name}
    for usage in found:
        aliases = [*filter(None, (_alias(usage.symbol, each) for each in usage.uses)), *_default_imports(usage.symbol)]
        for name in dict.fromkeys(each.name for each in aliases if each.name not in known):
            known.add(name)
            starts = [each.occurrence for each in aliases if each.name == name]
            tracer = Tracer(NameIndex(index.snapshot, index.rules, name), analysis, starts)
            aliased = tracer.symbol
            tracer.include(
                each for each, places in aliased.definitions.items() if declared & {one[:2] for one in places}
            )
            uses = [each for each in _uses_of(aliased) if each in aliased.references or each.role != "member"]
            found.append(Usage(aliased, [each for each in uses if each.arguments or each not in starts], origin))
    return found


def _through_shorthands(symbol: Symbol) -> list[Occurrence]:
    """After `module.exports = { load }`, the member `load` is the function too, though a rename may part them."""
    others = ((each, places) for each, places in symbol.definitions.items() if each not in symbol.references)
    named = ((each, list(map(symbol.named_by, places))) for each, places in others)
    return [each for each, found in named if found and symbol.references.issuperset(found)]


def _declared_kin(index: NameIndex, analysis: Analysis, member: Occurrence) -> list[Occurrence]:
    """What a server lists only among the references, such as the interfaces that a method implements."""
    if index.rules.separate_members and not index.is_constructor(member):
        return reported_references(index, analysis, [member])
    if not (member.role == "field" and index.rules.nodes.literals):
        return []
    return [each for each in reported_references(index, analysis, [member]) if each.declares]


def _default_imports(symbol: Symbol) -> Iterator[Target]:
    """An importer calls a default export what it likes."""
    index, strings = symbol.index, symbol.index.rules.strings
    exports = [each for each in symbol.references if found(strings.default_export, index.name.join(index.around(each)))]
    modules = {index.module_name(each.path).encode() for each in exports}
    paths = {path for name in modules for path in files_containing(index.snapshot, name, index.is_same_language)}
    matches = (
        (path, each)
        for path in sorted(paths)
        for each in re.finditer(strings.default_import.encode(), index.document(path).data)
    )
    places = [(path, each.start(each.lastindex or 0)) for path, each in matches]
    for place, locations in zip(places, symbol.analysis.locations("definition", places), strict=True):
        if any(symbol.named_by(each) in symbol.references for each in locations):
            yield from filter(None, [target_at(place[0], index.document(place[0]), place[1])])


def _alias(symbol: Symbol, use: Occurrence) -> Target | None:
    """The name that `import … as` gives it."""
    if use.role not in ("original", "import", "name") or use not in symbol.references:
        return None
    rest = symbol.index.around(use)[1]
    if rest.split()[:1] != ["as"]:
        return None
    offset = use.end + len(rest) - len(rest.lstrip()[2:].lstrip())
    alias = target_at(use.path, symbol.index.document(use.path), offset)
    return alias if alias and alias.name != symbol.index.name and alias.name != "default" else None


def _of_constructor(index: NameIndex, analysis: Analysis, constructor: Occurrence) -> list[Usage]:
    own = Symbol(index, analysis, constructor)
    found: list[Usage] = []
    for path, offset in constructed_by(own):
        if target := target_at(path, index.document(path), offset):
            named = target.name_index(index.snapshot)
            for usage in usages(named, analysis, [target.occurrence]):
                calls = [each for each in usage.uses if each.arguments]
                found.append(Usage(usage.symbol, calls, constructor))
    # Whoever calls it by its own name, as a subclass does, also names one of those classes.
    paths = {path for usage in found for path in usage.symbol.index.by_path}
    direct = Tracer(NameIndex(index.snapshot, index.rules, index.name, sorted(paths)), analysis, [constructor]).symbol
    calls = [each for each in _uses_of(direct) if each in direct.references or _is_on_class(direct, each)]
    return [*found, Usage(direct, calls)]


def _is_on_class(symbol: Symbol, use: Occurrence) -> bool:
    return not text_of(symbol.index.ancestry(use).receiver()).startswith("super(")


def constructed_by(constructor: Symbol) -> list[tuple[str, int]]:
    """Its class, and the subclasses that have no constructor of their own."""
    origin, hierarchy = constructor.origin, constructor.hierarchy
    assert origin.owner is not None
    classes = [(origin.path, origin.owner)]
    hierarchy.add(classes)
    for place in classes:
        heirs = (each for each in hierarchy.descendants if place in hierarchy.bases[each][:1] and each not in classes)
        texts = ((each, hierarchy.class_at(each)) for each in heirs)
        classes += [each for each, text in texts if text and constructor.index.name not in text.members]
    return classes


def paths_of(found: Iterable[Usage]) -> set[str]:
    return {path for usage in found for path in usage.paths()}


def judgements_of(
    found: Iterable[Usage], diagnostics: FileDiagnostics, is_changed: bool = True
) -> dict[Occurrence, Judgement]:
    return {use: judgement for usage in found for use, judgement in usage.judgements(diagnostics, is_changed).items()}
