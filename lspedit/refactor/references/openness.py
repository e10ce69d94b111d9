"""Decides whether a name is *open*: whether something other than the compiler may bind it.

A decorator, a base class from outside, `**`, reflection and a serialiser all find a symbol by the text of its name.
Each is a `Binder`. With one, every spelling of the name in a string or a key is in doubt; and where the name may
come from outside the project, so that no search could find it, the binder's own place is asked about too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from lspedit.documents.search import files_containing
from lspedit.refactor.analysis import FileOffset
from lspedit.refactor.model.name_index import is_test
from lspedit.refactor.model.symbol import Hierarchy, Reason, Symbol, is_outside
from lspedit.refactor.references.escapes import Escapes
from lspedit.refactor.references.flow import Flow
from lspedit.refactor.references.reflection import Reached, inspections, reached_by_reflection
from lspedit.refactor.registry import support_for
from lspedit.syntax.names.ancestry import decorators_of, text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, code_rules, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.text.document import readable

SHAPE = "its shape"
_OPEN_CALL = re.compile(rb"(?:[])]|(?<![\w.])(?P<name>\w+))\([^()\n]*(?P<mapping>\*\*\w+)")


class Binder(NamedTuple):
    name: str
    """What it is, in words that can follow "for"."""
    asks: tuple[Occurrence, Reason] | None = None
    within: frozenset[str] | None = None
    """The files in which it can find the name, if not all."""
    is_loose: bool = True
    """Whether it may also use another spelling, or a longer word."""
    is_certain: bool = False
    """Whether it is known to go by the name, so that what spells the name is likely to mean it."""
    derives_members: bool = False
    """Whether it may make other members of the name, as a base class can."""


def binders_of(symbol: Symbol) -> list[Binder]:
    finder = _Binders(symbol)
    binders = [_reflecting(symbol, each) for each in reached_by_reflection(symbol)]
    binders += [*finder.echoes(), *finder.stand_ins()]
    if symbol.is_parameter:
        binders += finder.of_parameter()
    elif symbol.reach != "local":
        binders += [*finder.decorators(), *finder.by_shape()]
        binders += finder.of_member() if symbol.reach == "member" else finder.of_global()
    return binders


def _reflecting(symbol: Symbol, reached: Reached) -> Binder:
    """An object of unknown type may be anything. It is a method's, most likely, only if nothing calls that outright."""
    is_called_outright = symbol.kind == "method" and symbol.is_used()
    is_asked = reached.is_certain or not (is_called_outright or symbol.kind == "global")
    reason = Reason(f"{reached.does}, and may mean this one", reached.is_certain, is_renamable=False)
    name = f"reflection at {reached.place.path}:{reached.place.line}"
    is_certain = reached.is_certain and not is_called_outright
    return Binder(name, (reached.place, reason) if is_asked else None, is_loose=is_certain, is_certain=is_certain)


class _Binders:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol, self._index, self._analysis = symbol, symbol.index, symbol.analysis
        self._rules, self._conventions = symbol.index.rules, symbol.index.rules.conventions
        self._flow = Flow(symbol)
        self._escapes = Escapes(symbol, self._flow)

    def _declared(self, name: str, does: str) -> Binder:
        return Binder(name, (self._symbol.origin, Reason(f"{name} {does}")), is_certain=True)

    def _decorating(self, path: str, definition: Node) -> Iterator[tuple[str, str, str]]:
        for name, node in decorators_of(definition).items():
            if not (found(self._conventions.transparent, name) or found(self._conventions.plain_decorators, name)):
                end = node.start_byte + (node.text or b"").index(name.encode()) + len(name.encode())
                source = self._flow.source_of(path, end)
                yield f"`@{name}`", source.kind, source.text

    def decorators(self) -> Iterator[Binder]:
        for each in self._symbol.declarations():
            if each.role in ("definition", "field"):
                definition = self._index.ancestry(each).ancestors[-1].node
                for name, source, text in self._decorating(each.path, definition):
                    if found(self._conventions.injecting, name.strip("`@")):
                        yield Binder(name, is_loose=False)
                    elif source == "library" or found(self._rules.strings.own_name_as_key, text) or _keeps_name(text):
                        yield Binder(name, (each, Reason(f"{name} may publish it under this name")), is_certain=True)

    def _class_binders(self, path: str, offset: int, hierarchy: Hierarchy) -> Iterator[str]:
        """The libraries that have a hand in a class, as its bases or decorators or as those of a class around it."""
        hierarchy.add([(path, offset)], with_heirs=False)
        libraries = (place for place in hierarchy.bases if self._symbol.is_in_library(place))
        yield from (f"its base {text.name}" for text in map(hierarchy.class_at, libraries) if text)
        yield from (f"its base {name}" for name in hierarchy.unknown_bases(self._conventions.plain_bases))
        ancestry = ancestry_at(path, self._index.document(path), offset)
        yield from (
            name for name, source, _ in self._decorating(path, ancestry.ancestors[-1].node) if source == "library"
        )
        outer = [each.node for each in ancestry.ancestors[:-1] if self._rules.scopes.get(each.slot) == "type"]
        if outer and (name := outer[-1].child_by_field_name("name")):
            yield from self._class_binders(path, name.start_byte, Hierarchy(self._analysis))

    def of_member(self) -> Iterator[Binder]:
        symbol, origin = self._symbol, self._symbol.origin
        if origin.owner is None or not self._rules.nodes.heritage:
            return
        if name := next(self._class_binders(origin.path, origin.owner, symbol.hierarchy), None):
            is_in_class_body = any(
                not self._index.ancestry(each).enclosing_function() for each in symbol.declarations()
            )
            is_for_library = not symbol.is_used()
            if symbol.kind == "field":
                is_for_library = is_in_class_body or support_for(symbol).is_sought_by_library(as_attribute=True)
            declared = self._declared(name, "may find it by this name")._replace(derives_members=True)
            yield declared if is_for_library else Binder(name, is_loose=False)
        elif self._may_be_a_hook():
            yield self._declared("a library that spells this name", "may look for it")._replace(is_loose=False)
        elif not self._index.name.startswith("_") and (reader := self._reader_of_class((origin.path, origin.owner))):
            declared = self._declared(reader, "may find it by this name")
            yield declared._replace(is_loose=symbol.kind == "field", is_certain=origin.role != "field")
        if symbol.kind == "field" and (namer := self._escapes.maker_that_names_it()):
            yield self._declared(namer, "may make use of this name")
        if symbol.kind == "field" and origin.role == "variable":
            yield from self._unpacking(self._flow.uses_of_class((origin.path, origin.owner)))

    def _reader_of_class(self, place: FileOffset) -> str | None:
        if reader := self._escapes.reader_of_class(place):
            return reader
        if self._symbol.kind != "field" or self._symbol.origin.role != "variable":
            return None
        # A library that takes a class's or a function's annotations also reads the fields of the types in them.
        for use in filter(self._flow.is_type, self._flow.uses_of_class(place)):
            holders = (each.node for each in reversed(self._index.ancestry(use).ancestors))
            holder = next((node for node in holders if node.child_by_field_name("body")), None)
            if holder and (name := holder.child_by_field_name("name")) and not is_test(use.path):
                libraries = (name for name, source, _ in self._decorating(use.path, holder) if source == "library")
                if "class" in holder.type:
                    libraries = (
                        each for each in self._class_binders(use.path, name.start_byte, Hierarchy(self._analysis))
                    )
                if library := next(libraries, None):
                    return f"`{text_of(name)}`, through {library},"
        return None

    def _may_be_a_hook(self) -> bool:
        """Nothing in the project uses it, and a library that the project imports asks objects for that name."""
        symbol = self._symbol
        return not (self._index.name.startswith("_") or symbol.is_used()) and support_for(symbol).is_sought_by_library()

    def of_global(self) -> Iterator[Binder]:
        symbol, origin, escapes = self._symbol, self._symbol.origin, self._escapes
        if origin.role == "variable" and found(self._conventions.settings, origin.path):
            yield self._declared("a tool that loads this file", "may read it by this name")
        elif origin.role == "variable" and (maker := self._entry_point_made_by()):
            yield self._declared(f"the library of `{maker}`", "may load this module and read it by this name")
        if loader := escapes.loader_of_file():
            yield self._declared(loader, "names its file, and may load it by this name")._replace(is_loose=False)
        if taker := escapes.reader_of_module():
            yield self._declared(taker, "gets the whole module, and may find it by this name")._replace(is_loose=False)
        if symbol.is_class and self._rules.nodes.heritage:
            yield from self._bases_naming()
        if origin.role == "definition":
            yield from self._readers_of_own_name()

    def _bases_naming(self) -> Iterator[Binder]:
        origin, hierarchy, keyed = self._symbol.origin, Hierarchy(self._analysis), self._rules.strings.own_name_as_key
        name = next(self._class_binders(origin.path, origin.start, hierarchy), None)
        bases = {place: hierarchy.source_of(place) for place in hierarchy.bases}
        if name and any(self._names_its_heirs(each, bases[each]) for each in bases if self._symbol.is_in_library(each)):
            yield self._declared(name, "may publish it under this name")._replace(derives_members=True)
        elif name:
            yield Binder(name, is_loose=False)
        if any(found(keyed, text) for place, text in bases.items() if not is_outside(place)):
            yield self._declared("code in its class or a base", "makes a key or another name of this name")

    def _readers_of_own_name(self) -> Iterator[Binder]:
        """Whoever gets an object, or a function from a list, can read its name without spelling it."""
        symbol, index, strings = self._symbol, self._index, self._rules.strings
        for _, callee, source in self._flow.takers(symbol.references):
            if source.kind == "library" or found(strings.own_name_as_key, source.text):
                yield Binder(f"`{callee}`", is_loose=not is_test(symbol.origin.path))
        is_compound = re.search(r"[a-z0-9][_A-Z]", index.name) is not None
        if symbol.is_class:
            travels = is_compound or found("Error|Exception", index.around(symbol.origin)[1])
        else:
            travels = any(map(self._flow.is_taken_as_value, symbol.references))
        paths = {each.path for each in symbol.references}
        if travels and strings.own_name:
            paths.update(files_containing(index.snapshot, strings.own_name.encode(), index.is_same_language))
        texts = (text for path in paths if strings.own_name in (text := index.document(path).text))
        lines = (line for text in texts for line in text.splitlines() if strings.own_name in line)
        if any(found(strings.own_name_as_key, line) for line in lines):
            yield Binder("code that reads the names of definitions", is_loose=symbol.is_class or is_compound)

    def _entry_point_made_by(self) -> str | None:
        """As `app = Application()` is, in a module that no code imports."""
        origin, index = self._symbol.origin, self._index
        made = re.match(r"(?::[^=]+)?\s*=\s*([\w.]+)\(", index.around(origin)[1])
        if not made or index.name.startswith("_") or not self._rules.nodes.imports or is_test(origin.path):
            return None
        module = index.module_name(origin.path)
        imported = re.compile(rb"(?m)^\s*(?:lazy )?(?:from|import) .*\b%b\b" % re.escape(module.encode()))
        others = (path for path in files_containing(index.snapshot, module.encode(), index.is_same_language))
        if any(imported.search(index.document(path).data) for path in others if not is_test(path)):
            return None
        end = origin.end + len(made[0].encode()) - 1
        return made[1] if self._flow.source_of(origin.path, end).kind == "library" else None

    def _names_its_heirs(self, base: FileOffset, text: str) -> bool:
        """Not through a metaclass beside it that only passes the name on."""
        if not found(self._conventions.naming_bases, text):
            return False
        metaclass = re.search(r"metaclass=(\w+)", text)
        code = metaclass and re.search(
            rf"(?ms)^class {metaclass[1]}\(type\).*?(?=^\S|\Z)", self._analysis.document(base[0]).text
        )
        lines = code[0].splitlines() if code else ["name"]
        return any(re.search(r"name(\b|__)", line) and not re.search("def __|super|__new__", line) for line in lines)

    def of_parameter(self) -> Iterator[Binder]:
        symbol, origin = self._symbol, self._symbol.origin
        ancestry, owner = self._index.ancestry(origin), self._index.owner(origin)
        function, name = ancestry.function(), ancestry.function_name()
        if "keyword" not in self._rules.roles or not function or not name or self._index.name in self._rules.selves:
            return
        if self._index.around(origin)[0].endswith("*"):
            return
        yield from self._test_runner(function, name)
        yield from self._bases_passing(name)
        decorators = list(self._decorating(origin.path, function))
        for decorator, source, _ in decorators:
            if source == "library":
                yield self._declared(decorator, "may fill it by this name")
            elif source == "project":
                yield Binder(decorator, is_loose=False)
        is_constructor = owner is not None and name in self._rules.constructors
        if origin.owner is not None and is_constructor:
            uses = self._flow.uses_of_class((origin.path, origin.owner))
        else:
            uses = self._flow.uses_at(origin.path, (function.child_by_field_name("name") or function).start_byte)
        takers = list(self._flow.takers(uses))
        for use, callee, (source, _, _) in takers:
            reason = Reason(f"`{callee}` may call the function with this keyword", is_renamable=False)
            place = self._index.spot(use.path, use.start)
            yield Binder(f"`{callee}`", (place, reason) if source == "library" else None, is_loose=source == "library")
        is_value = bool(takers or decorators) or any(map(self._flow.is_taken_as_value, uses))
        if is_value:
            yield Binder("a call of the function under another name", is_loose=False)
            if "**" in text_of(function.child_by_field_name("parameters")) and not any(each.arguments for each in uses):
                yield self._declared("whatever calls the function", "may pass it by this name")._replace(is_loose=False)
            yield from self._unpacking_into_any({each.path for each in uses if not is_test(each.path)})
        yield from (_reflecting(symbol, each) for each in inspections(symbol, name, is_value))
        yield from self._unpacking(uses + self._calls_of_own_class() if is_constructor else uses)

    def _test_runner(self, function: Node, name: str) -> Iterator[Binder]:
        """It fills a parameter with the fixture of that name, unless a decorator lists the name."""
        path, decorators = self._symbol.origin.path, decorators_of(function)
        own_file = frozenset([path])
        is_test_function = is_test(path) and any(re.fullmatch(each, name) for each in self._conventions.tests)
        is_listed = re.search(rf"\b{re.escape(self._index.name)}\b", " ".join(map(text_of, decorators.values())))
        if (is_test_function and not is_listed) or any(found(self._conventions.injecting, each) for each in decorators):
            yield self._declared("the test runner", "fills it by this name")._replace(within=own_file)
        if decorators:
            yield Binder("its decorators", within=own_file, is_loose=False, is_certain=True)

    def _bases_passing(self, method: str) -> Iterator[Binder]:
        origin, hierarchy = self._symbol.origin, Hierarchy(self._analysis)
        if origin.owner is None:
            return
        base = next(self._class_binders(origin.path, origin.owner, hierarchy), None)
        overridden = () if method in self._rules.constructors else hierarchy.members_named(method)
        if any(is_outside((each.path, 0)) for each in overridden):
            passed = self._declared(base or "a base from outside", "may pass it by this name")
            yield passed._replace(is_loose=False, is_certain=False)
        elif base:
            yield Binder(base, is_loose=False)

    def _unpacking_into_any(self, paths: set[str]) -> Iterator[Binder]:
        """As `handlers[name](**values)` does, in the files where the function is taken as a value."""
        for path in sorted(paths):
            document = self._index.document(path)
            for call in _OPEN_CALL.finditer(document.data):
                function = ancestry_at(path, document, call.start()).enclosing_function()
                is_forwarded = readable(call["mapping"]) in text_of(
                    function and function.child_by_field_name("parameters")
                )
                same = find_occurrences(path, document, readable(call["name"])) if call["name"] else ()
                if not is_forwarded and (
                    not call["name"] or any(each.role in ("variable", "parameter") for each in same)
                ):
                    place = self._index.spot(path, call.start())
                    reason = Reason("unpacks keys into a function that may be this one", False, is_renamable=False)
                    yield Binder(f"`**` at {path}:{place.line}", (place, reason))

    def _calls_of_own_class(self) -> list[Occurrence]:
        """`cls(**values)` in the symbol's class."""
        owner, path = self._index.owner(self._symbol.origin), self._symbol.origin.path
        return list(self._flow.own_receivers((path, owner.start), owner.end)) if owner else []

    def _unpacking(self, uses: list[Occurrence]) -> Iterator[Binder]:
        """The calls that take their keywords from a mapping."""
        for use in [*uses, *(self._calls_of_own_class() if not self._symbol.is_parameter else ())]:
            if use.arguments and use.arguments.spread:
                data = self._index.document(use.path).data
                starts = (start for start in use.arguments.starts if data.startswith(b"**", start))
                for start in starts:
                    function = self._index.ancestry(use).enclosing_function()
                    parameters = text_of(function and function.child_by_field_name("parameters"))
                    mapping = re.match(rb"\*\*\w+(?=\s*[,)])", data[start : start + 80])
                    is_forwarded = mapping and readable(mapping[0]) in parameters
                    place = self._index.spot(use.path, start)
                    reason = Reason("unpacks keys that may hold this name", is_renamable=False)
                    asks = None if is_forwarded else (place, reason)
                    yield Binder(
                        f"`**` at {use.path}:{place.line}", asks, is_loose=not is_forwarded, is_certain=not is_forwarded
                    )

    def by_shape(self) -> Iterator[Binder]:
        """An object fits a type by its keys. If one of them is optional, the compiler does not miss it."""
        symbol, index = self._symbol, self._index
        if not self._rules.nodes.literals or symbol.reach != "member":
            return
        keys = [each for each in index.code if each.role in ("field", "shorthand")]
        optional = {each for each in keys if index.around(each)[1].startswith("?")}
        literal = {
            each
            for each in keys
            if any(one.is_in(self._rules.nodes.literals) for one in index.ancestry(each).ancestors[-2:])
        }
        is_unchecked = any(each.path.endswith(tuple(self._rules.unchecked_suffixes)) for each in symbol.references)
        is_loose = is_unchecked or not symbol.references.isdisjoint(optional)
        for each in keys:
            is_typed = any(
                one and one != each
                for one in map(symbol.named_by, symbol.definitions.get(each, ()))
                if one and one.role == "field"
            )
            is_free = each in literal and not is_typed
            if each not in symbol.references and (each in optional or is_free or (is_loose and not is_typed)):
                yield Binder(
                    SHAPE,
                    (each, Reason("a member that may fit it by its name alone", is_loose or each in optional)),
                    is_loose=False,
                )
        if is_loose:
            yield Binder(SHAPE, is_loose=False)
        if symbol.kind == "field" and (reader := self._escapes.reader_of_type()):
            yield self._declared(reader, "may go by this name")._replace(is_loose=False)
        if symbol.origin in literal and (taker := self._library_taking(symbol.origin)):
            yield self._declared(taker, "may read it by this name")._replace(is_loose=False)

    def _library_taking(self, key: Occurrence) -> str | None:
        """Outside code that gets the untyped object around a key, and whose own members may all be optional."""
        ancestors = self._index.ancestry(key).ancestors
        holder = next(filter(None, (each.node.child_by_field_name("name") for each in ancestors[:-1][::-1])), None)
        uses = self._flow.uses_at(key.path, holder.start_byte) if holder else []
        takers = (each.callee for each in self._flow.takers(uses) if each.source.kind != "project")
        if taker := next((each for each in takers if not found(self._rules.strings.inert, each)), None):
            return f"`{taker}`"
        return None if self._symbol.is_used() else "whatever gets its object"

    def stand_ins(self) -> Iterator[Binder]:
        """A parameter or a member of a definition that, in another branch, is imported instead."""
        symbol, origin = self._symbol, self._symbol.origin
        if not (self._rules.complete_scopes and (symbol.is_parameter or symbol.reach == "member")):
            return
        names = (each.node.child_by_field_name("name") for each in self._index.ancestry(origin).ancestors)
        if holder := next(filter(None, names), None):
            same = find_occurrences(origin.path, self._index.document(origin.path), text_of(holder))
            own = next((each.binding for each in same if each.start == holder.start_byte), None)
            if any(each.role in ("import", "variable") and each.binding == own for each in same):
                yield self._declared(f"the other `{text_of(holder)}` of its module", "may need this name")

    def echoes(self) -> Iterator[Binder]:
        """`f"{total=}"` prints the name itself."""
        for each in self._symbol.references if self._rules.strings.evaluated else ():
            is_echoed = re.match(r"[\w.()\[\]]*\s*=\s*[}!:]", self._index.around(each)[1]) and each.role != "string"
            if (
                is_echoed
                and code_rules(each.path)
                and any(outer.node.type == "interpolation" for outer in self._index.ancestry(each).ancestors)
            ):
                place = self._index.spot(each.path, each.start)
                reason = Reason("prints the name itself", is_renamable=False)
                yield Binder("an f-string", (place, reason), within=frozenset())


def _keeps_name(decorator: str) -> bool:
    """Whether a decorator's code reads the name, other than to give it to its wrapper."""
    lines = (line for line in decorator.splitlines() if re.search(r"\.__(qual)?name__", line))
    return any(not re.search(r"__name__ = |raise |warn|log|Error", line) for line in lines)
