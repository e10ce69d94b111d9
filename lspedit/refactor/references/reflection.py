"""Finds the code that reaches a symbol without spelling its name: `getattr(self, command)`, `asdict(order)`.

Each language lists such ways as `reflections`. A place counts if its object is, or may be, one that has the symbol.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from lspedit.documents.protection import is_generated
from lspedit.documents.search import files_containing
from lspedit.refactor.model.name_index import is_test
from lspedit.refactor.model.source_scan import scan
from lspedit.refactor.model.symbol import Symbol, is_outside
from lspedit.refactor.references.implicit_uses import built_names
from lspedit.syntax.memo import by_content
from lspedit.syntax.names.ancestry import decorators_of, text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, code_rules
from lspedit.syntax.names.rules import Reflection, Rules, found
from lspedit.text.document import Document, readable

_ANY_TYPE = re.compile(
    r"^$|(^|[:|] )(Unknown|Any|any|unknown|object|T\w?|type(\[(Any|Unknown)\])?)(@\w+)?\s*(\||$)|\bmixed \$"
)
_MODULE = r"^$|\b(module|import|namespace|ModuleType)\b"
_FUNCTION = re.compile(rb"\b(?:def|function|func(?: \([^()]*\))?) (\w+)|\b(\w+) = (?:async )?\(")
_FUNCTION_BYTES = 1500
# These are handed a name that the code spells elsewhere.
_FORWARDING = re.compile(r"__(get|set|del)attr(ibute)?__|__(eq|ne|hash|copy|deepcopy|[gs]etstate|dir)__")
_OVER_CONSTANTS = (
    r"""\bfor (?:\w+, )?{}(?:, \w+)? in\s+(?:[(\[{{]\s*\(?["']|["']|[\w.]*(?:\b_?[A-Z_]{{3,}}|__slots__)\b)"""
)


class _Site(NamedTuple):
    rule: int
    start: int
    end: int
    receiver: str
    receiver_end: int
    function: bytes
    """The name of the one that it seems to stand in."""


class Reached(NamedTuple):
    place: Occurrence
    does: str
    is_certain: bool
    """Whether the object is known to have the symbol."""


def _sites_in(document: Document, rules: Rules, reaches: tuple[str, ...]) -> Iterator[_Site]:
    data = document.data
    for number, rule in enumerate(rules.reflections):
        if any(kind in reaches for kind in rule.reaches) and any(mark.encode() in data for mark in rule.marks):
            for match in re.finditer(rule.pattern.encode(), data):
                group, start = match.lastindex or 0, match.start()
                names = _FUNCTION.findall(data, max(start - _FUNCTION_BYTES, 0), start)
                receiver = readable(match[group]) if group else ""
                yield _Site(
                    number, start, match.end(), receiver, match.end(group), b"".join(names[-1]) if names else b""
                )


def _is_code(path: str, document: Document, site: _Site) -> bool:
    kind = ancestry_at(path, document, site.start).leaf.type
    return not (re.search("comment|string", kind) or is_generated(path, document))


@by_content(entries=5000)
def _is_live(path: str, document: Document, site: _Site) -> bool:
    """Not if the name that it gets is spelled somewhere, whole or in part, since that place is found by itself."""
    if not (_is_code(path, document, site) and (rules := code_rules(path))):
        return False
    function = ancestry_at(path, document, site.start).enclosing_function()
    # What a test has stored, it loads under the same names.
    if rules.reflections[site.rule].is_stored and is_test(path) and b"dump" in document.data:
        return False
    if function and _FORWARDING.fullmatch(text_of(function.child_by_field_name("name"))):
        return False
    body, fragments = text_of(function) if function else document.text, rules.strings.fragments
    line = document.line(document.line_at(site.start))
    variable = re.match(rb"\s*(\w+)(?:\.\w+\(\))?\s*[,)\]]", document.data[site.end : site.end + 80])
    # A test that is handed the name gets it from its own list of cases.
    handed = text_of(function.child_by_field_name("parameters")) if function and is_test(path) else ""
    if variable and re.search(rf"\b{readable(variable[1])}\b", handed):
        return False
    sources = re.findall(rb"(?m)^.*\b%s(?:: \w+)? = .*" % variable[1], body.encode()) if variable else []
    is_filtered = rules.reflections[site.rule].lists_names or variable
    texts = [line, *sources, *re.findall(rb".*\.starts[wW]ith\(.*", body.encode() if is_filtered else b"")]
    if fragments and built_names(Document(b"\n".join(texts)), fragments):
        return False
    return not (variable and re.search(_OVER_CONSTANTS.format(readable(variable[1])), body))


def reached_by_reflection(symbol: Symbol) -> list[Reached]:
    return list(_Finder(symbol).reached()) if symbol.index.rules.reflections else []


class _Finder:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol, self._index, self._rules = symbol, symbol.index, symbol.index.rules

    def reached(self) -> Iterator[Reached]:
        symbol = self._symbol
        if symbol.reach == "local":
            yield from self._in_own_function()
            return
        sites = [(path, site) for path, site in self._sites() if _is_live(path, self._index.document(path), site)]
        if self._rules.duck_typed:
            # Nearly every file has such places, and any table may reach them. The nearest few stand for all.
            sites.sort(key=lambda each: (each[0] != symbol.origin.path, abs(each[1].start - symbol.origin.start)))
            sites = [each for each in sites if each[1].receiver in self._owners][:3] or sites[:3]
        typed = [(path, site) for path, site in sites if site.receiver]
        symbol.analysis.show({path for path, _ in typed})
        hovers = symbol.analysis.hovers([(path, site.receiver_end - 1) for path, site in typed])
        types = dict(zip(typed, hovers, strict=True))
        for path, site in sites:
            verdict = self._has_symbol(path, site, types.get((path, site), ""))
            if verdict is not False:
                yield self._reached(path, site, is_certain=bool(verdict))

    def _reached(self, path: str, site: _Site, is_certain: bool) -> Reached:
        place = self._index.spot(path, site.start)
        return Reached(place, self._rules.reflections[site.rule].does, is_certain)

    def _in_own_function(self) -> Iterator[Reached]:
        symbol, index = self._symbol, self._index
        origin, ancestry = symbol.origin, index.ancestry(symbol.origin)
        function = ancestry.function() if symbol.is_parameter else ancestry.enclosing_function()
        for site in _sites_in(index.document(origin.path), self._rules, ("local",)) if function else ():
            if (
                function
                and function.start_byte <= site.start < function.end_byte
                and _is_code(origin.path, self._index.document(origin.path), site)
            ):
                yield self._reached(origin.path, site, is_certain=True)

    def inspections(self, function: str, is_handed_on: bool) -> Iterator[Reached]:
        """The places that read the parameters of a function, or of whichever they are handed."""
        for path, sites in scan(self._index, _inspections_in).items():
            for site in sites:
                is_named = site.receiver.rpartition(".")[2] == function
                if site.receiver and (is_named or is_handed_on) and _is_code(path, self._index.document(path), site):
                    yield self._reached(path, site, is_named)

    @cached_property
    def _owners(self) -> set[str]:
        """The names under which code knows the objects that have the symbol."""
        symbol = self._symbol
        if symbol.reach == "global":
            return {symbol.index.module_name(each.path) for each in symbol.references if each.role != "member"}
        related = (place for place in symbol.hierarchy.bases if not is_outside(place))
        names = {text.name for text in map(symbol.hierarchy.class_at, related) if text} | symbol.class_names()
        for each in symbol.declarations():
            # A type or an object without a name of its own goes by that of its declaration.
            holders = (outer.node.child_by_field_name("name") for outer in self._index.ancestry(each).ancestors[:-1])
            names |= {name for name in [*filter(None, map(text_of, holders))][-1:] if each.owner is None}
            if self._rules.duck_typed:
                names |= self._table_names(each)
            names |= {label for label in (each.binding.labels[-1:] if each.binding else ()) if isinstance(label, str)}
        return names

    def _table_names(self, member: Occurrence) -> set[str]:
        """A table goes by the words before the `=` or the parameters of the statement that fills it."""
        nodes = (each.node for each in reversed(self._index.ancestry(member).ancestors))
        statement = next((node for node in nodes if node.type.endswith(("statement", "declaration"))), None)
        head = re.split(r"[=(]", text_of(statement))[0]
        return set(re.findall(r"\w+", head)) - {"function", "self", self._index.name}

    @cached_property
    def _near(self) -> set[str]:
        """The files that hold the symbol, or name one of its owners."""
        index, near = self._index, {each.path for each in self._symbol.references}
        # A table that a module returns goes by whatever name each of its users gives it.
        modules = {index.module_name(self._symbol.origin.path)} if self._rules.duck_typed else set()
        for name in self._owners | modules:
            word = re.compile(rb"\b%s\b" % re.escape(name.encode()))
            paths = files_containing(index.snapshot, name.encode(), index.is_same_language)
            near.update(path for path in paths if word.search(index.document(path).data))
        return near

    def _sites(self) -> Iterator[tuple[str, _Site]]:
        """Those in the near files, and in the helpers that these call."""
        symbol, index = self._symbol, self._index
        near = self._near if symbol.reach == "member" else {each.path for each in symbol.references}
        called = (
            {name for path in near for name in re.findall(rb"(\w+)[(<]", index.document(path).data)}
            if symbol.kind == "field"
            else set()
        )
        for path, sites in scan(index, _SEARCHES[symbol.kind]).items():
            for site in sites:
                is_own_module = symbol.reach == "global" and site.receiver.rpartition(".")[2] in self._owners
                # A record may lie inside any other, and then goes wherever that goes.
                rule = self._rules.reflections[site.rule]
                is_for_records = ((rule.is_deep and self._rules.selves) or rule.is_anywhere) and not is_test(path)
                is_for_classes = rule.is_stored and symbol.is_class and not is_test(path)
                is_near = path in near or is_own_module or site.function in called or is_for_records or is_for_classes
                if is_near and self._applies(rule):
                    yield path, site

    def _applies(self, rule: Reflection) -> bool:
        origin, exported = self._symbol.origin, self._rules.conventions.exported
        is_hidden = exported and not re.match(exported, self._index.name)
        return not (
            is_hidden or found(rule.unless, f"\0{self._index.name}".join(self._index.around(origin)))
        ) and found(rule.owner, self._head)

    @cached_property
    def _head(self) -> str:
        """The decorators and bases of the symbol's class, and the names of all that is related to it."""
        symbol, origin = self._symbol, self._symbol.origin
        if origin.owner is None:
            return ""
        node = ancestry_at(origin.path, self._index.document(origin.path), origin.owner).ancestors[-1].node
        related = filter(None, map(symbol.hierarchy.class_at, [*symbol.hierarchy.bases, (origin.path, origin.owner)]))
        return " ".join([*decorators_of(node), *(base for each in related for base in each.bases)])

    def _has_symbol(self, path: str, site: _Site, hover: str) -> bool | None:
        """Whether a site's object has the symbol. None where that is not known."""
        symbol, rule, last = self._symbol, self._rules.reflections[site.rule], site.receiver.rpartition(".")[2]
        if symbol.reach == "global":
            if not site.receiver:
                return self._is_type if rule.is_stored else None if is_test(path) else True
            if module := re.search(r"<module '([\w.]+)'", hover):
                homes = (f"/{each.path}".removesuffix("/__init__.py").removesuffix(".py") for each in symbol.references)
                return any(home.endswith("/" + module[1].replace(".", "/")) for home in homes)
            return last in self._owners and found(_MODULE, hover)
        if self._rules.duck_typed:
            return last in self._owners or None
        if not site.receiver:
            return True if path in self._near and (rule.is_deep or "method" not in rule.reaches) else None
        if last in self._owners or not self._owners.isdisjoint(re.findall(r"\w+", hover)):
            return True
        if last in (*self._rules.selves, "this", "__class__") or hover.startswith("Self@"):
            ancestors = ancestry_at(path, self._index.document(path), site.start).ancestors
            return not self._owners.isdisjoint(text_of(each.node.child_by_field_name("name")) for each in ancestors)
        if re.search(rf"[{{;]\s*(readonly )?{re.escape(self._index.name)}\??[:(]", hover):
            return True
        if rule.is_deep and any(map(self._holds_an_owner, set(re.findall(r"\b[A-Z]\w+", hover)))):
            return True
        return None if _ANY_TYPE.search(hover) or (rule.is_deep and path in self._near and "{" in hover) else False

    @property
    def _is_type(self) -> bool:
        return self._symbol.is_class or self._index.ancestry(self._symbol.origin).ancestors[-1].node.type == "type_spec"

    def _holds_an_owner(self, name: str) -> bool:
        """Whether a type is declared beside one of the owners, as it is if one of its members is of that type."""
        declaration = re.compile(rb"\b(?:class|interface|type|struct) %s\b" % name.encode())
        return any(declaration.search(self._index.document(path).data) for path in self._near)


def inspections(symbol: Symbol, function: str, is_handed_on: bool) -> list[Reached]:
    return list(_Finder(symbol).inspections(function, is_handed_on))


def _search_for(kind: str) -> Callable[[Document, Rules], tuple[_Site, ...] | None]:
    return lambda document, rules: tuple(_sites_in(document, rules, (kind,))) or None


_SEARCHES = {kind: _search_for(kind) for kind in ("field", "method", "global")}
_inspections_in = _search_for("parameter")
