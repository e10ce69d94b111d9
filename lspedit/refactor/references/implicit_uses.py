"""Uses that no search for a name can find: by convention, by registration, and by names built at run time."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from lspedit.documents.disk import read_bytes
from lspedit.documents.private import is_private
from lspedit.documents.protection import is_generated
from lspedit.documents.search import listing
from lspedit.documents.tree import Stamp
from lspedit.refactor.analysis import FileOffset
from lspedit.refactor.model.name_index import NameIndex, is_test
from lspedit.refactor.model.symbol import Reason, Symbol, is_outside
from lspedit.refactor.registry import support_for
from lspedit.results import Refusal
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at
from lspedit.syntax.names.rules import found
from lspedit.text.document import Document, readable
from lspedit.text.encodings import decoded

_ON_SELF = re.compile(rb"attr\(\s*(self|cls)\s*,\s*\w*$")
_LEAD_BYTES = 24
_SIGN_OF_BUILDING = re.compile(rb"[{%+]|ith\(|fix|FIX")
_HOLE = re.compile(r"\$?\{[^{}]*\}|%s|%\(\w+\)s")
_JOINED_BEFORE = re.compile(rb"(\+\s*|\.(endswith|endsWith|removesuffix)\()[fr]?$")
_JOINED_AFTER = re.compile(rb"\s*\+")
_TESTED_BEFORE = re.compile(rb"(\.(startswith|startsWith|removeprefix)\(|(?i:prefix)\w*\s*=\s*)$")


class BuiltName(NamedTuple):
    """A name that code puts together at run time, such as `"on_" + event`."""

    offset: int
    parts: tuple[str, ...]
    """The literal parts, with anything between them."""

    def fits(self, name: str) -> bool:
        if not (name.startswith(self.parts[0]) and name.endswith(self.parts[-1])):
            return False
        return re.fullmatch(".+".join(map(re.escape, self.parts)), name) is not None


_Built = tuple[BuiltName, ...] | None


def implicit_uses(symbol: Symbol, new_name: str) -> Iterator[tuple[Occurrence, Reason]]:
    if symbol.reach == "local":
        return
    for declaration in symbol.declarations():
        if reason := _convention(symbol, declaration, new_name):
            yield declaration, Reason(reason)
    yield from _injections(symbol)
    yield from support_for(symbol).other_spellings()
    if symbol.index.rules.strings.fragments:
        yield from _built(symbol)


def _convention(symbol: Symbol, declaration: Occurrence, new_name: str) -> str | None:
    name, conventions = symbol.index.name, symbol.index.rules.conventions
    patterns = [*conventions.everywhere, *conventions.tests * is_test(declaration.path)]
    if any(_is_lost(pattern, name, new_name) for pattern in patterns):
        return "the language or a framework finds it by this name"
    if declaration.role in ("definition", "field"):
        for decorator in symbol.index.ancestry(declaration).decorators():
            if found(conventions.registering, decorator) and not found(conventions.injecting, decorator):
                return f"`{decorator}` may publish it under this name"
    if symbol.reach != "member" or declaration != symbol.origin:
        return None
    if unknown := symbol.hierarchy.unknown_bases(conventions.plain_bases):
        return f"it may override a member of {unknown[0]}, which the server cannot find"
    if name in conventions.protocols:
        return "libraries call this name on objects that they are given"
    dispatchers = (place for place in symbol.hierarchy.bases if is_outside(place) and _dispatches_to(symbol, place))
    library = next(map(symbol.hierarchy.class_at, dispatchers), None)
    return f"its base {library.name} may find it by this name" if library else None


def _dispatches_to(symbol: Symbol, library: FileOffset) -> bool:
    """Whether a library's class spells the name in a string, or builds one that fits it."""
    name, rules, path = symbol.index.name, symbol.index.rules, library[0]
    if (text := symbol.hierarchy.class_at(library)) is None:
        return False
    if re.fullmatch(rules.conventions.dispatched.get(text.name, ""), name):
        return True
    if path.endswith(tuple(rules.stub_suffixes)):
        return False
    document = symbol.analysis.document(path)
    built = _built_names(document, rules.strings.fragments)
    is_quoted = re.search(rf"""["']{name}["']""".encode(), document.data[text.start : text.end])
    return bool(is_quoted) or any(text.start <= each.offset < text.end and each.fits(name) for each in built)


def _is_lost(pattern: str, name: str, new_name: str) -> bool:
    """Whether a convention finds the old name and not the new. `test\\w*` finds any name that fits it."""
    is_open = pattern.endswith(r"\w*") and re.fullmatch(pattern, new_name)
    return re.fullmatch(pattern, name) is not None and not is_open


def _injections(symbol: Symbol) -> Iterator[tuple[Occurrence, Reason]]:
    """The parameters that a test runner fills with a fixture of their name."""
    index = symbol.index
    definitions = (each for each in symbol.declarations() if each.role == "definition")
    decorators = (name for each in definitions for name in index.ancestry(each).decorators())
    if any(found(index.rules.conventions.injecting, name) for name in decorators):
        for each in index.code:
            if each.role == "parameter" and (is_test(each.path) or each.path == symbol.origin.path):
                yield each, Reason("a parameter that may be filled with this fixture")


def _built(symbol: Symbol) -> Iterator[tuple[Occurrence, Reason]]:
    index = symbol.index
    built = [(path, name) for path, names in reflective_files(index).items() for name in names]
    for path, name in built:
        if name.fits(index.name) and _may_be_looked_up(symbol, path, name):
            place = Occurrence(path, name.offset, name.offset, index.document(path).line_at(name.offset), "string")
            yield place, Reason("a name built at run time fits it", is_renamable=False)
    if symbol.is_class and index.rules.strings.own_name:
        yield from _named_after_class(index, built)


def _may_be_looked_up(symbol: Symbol, path: str, name: BuiltName) -> bool:
    index = symbol.index
    document = index.document(path)
    ancestry = ancestry_at(path, document, name.offset)
    if "comment" in ancestry.leaf.type or ancestry.declared_role() == "comment" or is_generated(path, document):
        return False
    if symbol.reach != "member" and _ON_SELF.search(document.data, max(name.offset - 40, 0), name.offset - 1):
        return False
    marks = "|".join(map(re.escape, index.rules.strings.reflection))
    line = readable(document.line(document.line_at(name.offset))[:400])
    scope = next((outer.node for outer in ancestry.ancestors if index.rules.scopes.get(outer.slot) == "function"), None)
    is_local = scope is not None and not line.lstrip().startswith("return ")
    nearby = text_of(scope) if is_local else document.text
    if "_" in "".join(name.parts):
        return found(marks, nearby)
    # Without an underscore it is as likely to be a word, such as a plural, so it must be seen to reach the lookup.
    variable = re.match(r"\s*(?:\w+ )?(\w+)\s*=", line)
    is_direct = found(marks, line) or any(found(marks, text_of(callee)) for callee in ancestry.callees())
    return is_direct or (variable is not None and found(rf"({marks}).*\b{variable[1]}\b", nearby))


def _named_after_class(index: NameIndex, built: list[tuple[str, BuiltName]]) -> Iterator[tuple[Occurrence, Reason]]:
    """A name such as `visit_Name` or `render_name`, where code builds one from the name of a class."""
    own_name = index.rules.strings.own_name.encode()
    prefixes = {name.parts[0] for _, name in built if len(name.parts) == 2 and not name.parts[1]}
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", index.name).lower()
    for spelling in dict.fromkeys((index.name, index.name.lower(), snake)):
        for prefix, place in index.endings(r"\w+_", spelling):
            builders = (path for path, name in built if prefix in prefixes and name.parts == (prefix, ""))
            if any(own_name in index.document(path).data for path in builders):
                is_same = spelling == index.name
                yield place, Reason("a name that may be built from this class's name", is_renamable=is_same)


@lru_cache(maxsize=4)
def _remembered(root: str, language: str) -> dict[str, tuple[Stamp, _Built]]:
    """Such files are too many to read for each rename, and few of them change between two."""
    return {}


def reflective_files(index: NameIndex) -> Mapping[str, tuple[BuiltName, ...]]:
    """The files that look names up at run time, each with the names that it builds."""
    snapshot = index.snapshot
    if not index.rules.strings.reflection:
        return {}
    known, stamps = _remembered(snapshot.root.path, index.rules.name), listing(snapshot)
    differing = snapshot.differs_from_disk()
    found = {path: _read(index, path, is_on_disk=False) for path in differing}
    for path in known.keys() - stamps.keys():
        known.pop(path, None)
    for path, stamp in stamps.items():
        if path not in differing:
            entry = known.get(path)
            if entry is None or entry[0] != stamp:
                entry = known[path] = stamp, _read(index, path, is_on_disk=True)
            found[path] = entry[1]
    return {path: names for path, names in found.items() if names is not None}


def _read(index: NameIndex, path: str, is_on_disk: bool) -> _Built:
    """The disk is read past the snapshot, which would hold on to every file of the project."""
    snapshot, strings = index.snapshot, index.rules.strings
    if not index.is_same_language(path) or is_private(path, snapshot.configuration):
        return None
    try:
        if is_on_disk:
            raw = read_bytes(snapshot.root.absolute(path), path)
            document = decoded(path, raw or b"", snapshot.configuration.encoding_of(path))
        else:
            document = index.document(path)
    except Refusal:
        return None
    is_reflective = any(mark.encode() in document.data for mark in strings.reflection)
    return _built_names(document, strings.fragments) if is_reflective else None


def _built_names(document: Document, fragments: str) -> tuple[BuiltName, ...]:
    """Found in the text, since parsing each file that uses reflection would cost more than the rest of a rename."""
    data, names = document.data, []
    for string in re.finditer(fragments.encode(), data):
        if not _SIGN_OF_BUILDING.search(data, max(string.start() - _LEAD_BYTES, 0), string.end() + _LEAD_BYTES):
            continue
        lead = data[max(string.start() - _LEAD_BYTES, 0) : string.start()]
        parts = _HOLE.split(re.split(r"[.:](?![^{]*\})", readable(string[1]))[-1])
        if _JOINED_BEFORE.search(lead):
            parts.insert(0, "")
        if _JOINED_AFTER.match(data, string.end()) or _TESTED_BEFORE.search(lead):
            parts.append("")
        # An underscore alone fits half of all names, and says nothing of this one.
        if len(parts) > 1 and "".join(parts).strip("_"):
            names.append(BuiltName(string.start(1), tuple(parts)))
    return tuple(names)
