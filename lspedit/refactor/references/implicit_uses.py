"""Uses that no search for a name can find: by convention, by registration, and by names built at run time."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lspedit.documents.protection import is_generated
from lspedit.documents.search import files_containing
from lspedit.refactor.analysis import FileOffset
from lspedit.refactor.model.name_index import NameIndex, is_test
from lspedit.refactor.model.source_scan import scan
from lspedit.refactor.model.symbol import Reason, Symbol, is_outside
from lspedit.refactor.registry import support_for
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, find_occurrences
from lspedit.syntax.names.rules import Rules, begins, found
from lspedit.text.document import Document, readable

_ON_SELF = re.compile(rb"attr\(\s*(self|cls)\s*,\s*\w*$")
_AS_KEY = re.compile(rb"(\w\[|\.(get|pop)\()f?$")
_LEAD_BYTES = 24
_SIGN_OF_BUILDING = re.compile(rb"[{%+$]|\.\.|ith\(|fix|FIX")
_HOLE = re.compile(r"\$?\{[^{}]*\}|\$\w+|%s|%\(\w+\)s")
_JOINED_BEFORE = re.compile(rb"([+.]\s*|\.(endswith|endsWith|removesuffix)\()[fr]?$")
_JOINED_AFTER = re.compile(rb"\s*(\+|\.\.|\.\s*\$|\.\s*\w+\(\$)")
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


def implicit_uses(symbol: Symbol, new_name: str) -> Iterator[tuple[Occurrence, Reason]]:
    if any(re.fullmatch(each, new_name) for each in symbol.index.rules.conventions.implicit):
        yield symbol.origin, Reason(f"`{new_name}` is a name that the language itself uses")
    if symbol.reach == "local":
        yield from _gathered_keywords(symbol, new_name) if symbol.is_parameter else ()
        return
    for declaration in symbol.declarations():
        if reason := _convention(symbol, declaration, new_name):
            yield declaration, Reason(reason)
    yield from _injections(symbol, new_name)
    yield from _new_ties(symbol, new_name)
    yield from support_for(symbol).other_spellings()
    if symbol.index.rules.strings.fragments:
        yield from _built(symbol, new_name)


def _gathered_keywords(symbol: Symbol, new_name: str) -> Iterator[tuple[Occurrence, Reason]]:
    """A keyword that goes into the function's `**` today would fill the renamed parameter."""
    function = symbol.index.ancestry(symbol.origin).function()
    if "**" in text_of(function and function.child_by_field_name("parameters")):
        newly = NameIndex(symbol.index.snapshot, symbol.index.rules, new_name)
        keywords = [each for each in newly.code if each.role == "keyword"]
        for each, locations in symbol.analysis.locate("definition", keywords).items():
            if not any(
                symbol.analysis.document(path).data.startswith(new_name.encode(), at) for path, at, _ in locations
            ):
                reason = Reason("a keyword that may reach `**`, and would then fill the parameter", False, False)
                yield newly.spot(each.path, each.start), reason


def _convention(symbol: Symbol, declaration: Occurrence, new_name: str) -> str | None:
    name, conventions = symbol.index.name, symbol.index.rules.conventions
    patterns = [*conventions.everywhere, *conventions.tests * is_test(declaration.path)]
    if any(_is_lost(pattern, name, new_name) for pattern in patterns):
        return "the language or a framework finds it by this name"
    if found(conventions.bound_by_name, name.join(symbol.index.around(declaration))):
        return "its declaration has the language, or another program, find it by this name"
    # A test runner also collects what a test file imports.
    is_in_tests = any(each.role == "import" and is_test(each.path) for each in symbol.references)
    if change := _change_of_meaning(symbol, declaration, new_name, patterns + conventions.tests * is_in_tests):
        return f"`{new_name}` {change}"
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
    dispatchers = (
        place for place in symbol.hierarchy.bases if is_outside(place) and _dispatches_to(symbol, place, name)
    )
    library = next(map(symbol.hierarchy.class_at, dispatchers), None)
    return f"its base {library.name} may find it by this name" if library else None


def _change_of_meaning(symbol: Symbol, declaration: Occurrence, new_name: str, special: list[str]) -> str | None:
    """What the new name would do merely by its spelling."""
    index, conventions, is_member = symbol.index, symbol.index.rules.conventions, symbol.reach == "member"
    special = [*special, *conventions.special_members * is_member]
    if any(re.fullmatch(each, new_name) and not re.fullmatch(each, index.name) for each in special):
        return "is a name that the language or a framework looks for"
    was_exported, is_exported = (begins(conventions.exported, name) for name in (index.name, new_name))
    if was_exported != is_exported and (was_exported or is_member):
        return "is exported, which the old name is not" if is_exported else "is not exported"
    if re.fullmatch(conventions.mangled, new_name) and not re.fullmatch(conventions.mangled, index.name):
        return "is private to each class that spells it"
    if declaration != symbol.origin:
        return None
    if symbol.reach == "global" and _hides_submodule(symbol, new_name):
        return "is the name of a module in the package that exports it"
    tags = index.rules.nodes.tags if new_name[0].islower() else []
    if tags and any(index.ancestry(each).ancestors[-1].is_in(tags) for each in index.code if each in symbol.references):
        return "is an HTML tag in JSX"
    return _meaning_in_class(symbol, new_name) if is_member else None


def _meaning_in_class(symbol: Symbol, new_name: str) -> str | None:
    index, owner = symbol.index, symbol.index.owner(symbol.origin)
    if any(_dispatches_to(symbol, place, new_name) for place in symbol.hierarchy.bases if is_outside(place)):
        return "is a name that a base looks for"
    if owner and "__getattr__" in owner.members and files_containing(index.snapshot, f".{new_name}".encode()):
        return "may be a name that `__getattr__` answers today"
    if owner and any(map(symbol.is_in_library, symbol.hierarchy.bases)):
        if new_name.rpartition("_")[0] in owner.members - {index.name}:
            return "is a name that a base may derive from another member"
        if new_name.startswith("_") != index.name.startswith("_"):
            return "differs in its leading underscore, by which a base may tell what is private"
    return None


def _hides_submodule(symbol: Symbol, new_name: str) -> bool:
    document, holders = symbol.index.snapshot.document, {each.path for each in symbol.references}
    for folder in {os.path.dirname(path) for path in holders}:
        own = posixpath.join(folder, "__init__.py")
        is_exported = (package := document(own)) and (own in holders or b"import *" in package.data)
        if is_exported and any(document(posixpath.join(folder, new_name + end)) for end in (".py", "/__init__.py")):
            return True
    return False


def _dispatches_to(symbol: Symbol, library: FileOffset, name: str) -> bool:
    """Whether a library's class spells the name in a string, or builds one that fits it."""
    rules, path = symbol.index.rules, library[0]
    if (text := symbol.hierarchy.class_at(library)) is None:
        return False
    if re.fullmatch(rules.conventions.dispatched.get(text.name, ""), name):
        return True
    if path.endswith(tuple(rules.stub_suffixes)):
        return False
    document = symbol.analysis.document(path)
    built = built_names(document, rules.strings.fragments)
    is_quoted = re.search(rf"""["']{name}["']""".encode(), document.data[text.start : text.end])
    return bool(is_quoted) or any(text.start <= each.offset < text.end and each.fits(name) for each in built)


def _is_lost(pattern: str, name: str, new_name: str) -> bool:
    """Whether a convention finds the old name and not the new. `test\\w*` finds any name that fits it."""
    is_open = pattern.endswith(r"\w*") and re.fullmatch(pattern, new_name)
    return re.fullmatch(pattern, name) is not None and not is_open


def _injections(symbol: Symbol, new_name: str) -> Iterator[tuple[Occurrence, Reason]]:
    """The parameters that a test runner fills with a fixture of their name."""
    index = symbol.index
    definitions = (each for each in symbol.declarations() if each.role == "definition")
    decorators = (name for each in definitions for name in index.ancestry(each).decorators())
    if any(found(index.rules.conventions.injecting, name) for name in decorators):
        for each in index.code:
            if each.role == "parameter" and (is_test(each.path) or each.path == symbol.origin.path):
                yield each, Reason("a parameter that may be filled with this fixture")
        for each in NameIndex(index.snapshot, index.rules, new_name).code:
            if each.role == "parameter" and is_test(each.path):
                yield (
                    index.spot(each.path, each.start),
                    Reason("a parameter that the renamed fixture would fill", is_renamable=False),
                )


def _new_ties(symbol: Symbol, new_name: str) -> Iterator[tuple[Occurrence, Reason]]:
    """Code that would reach a method by its new name, through a relation that no declaration shows."""
    index = symbol.index
    if symbol.reach != "member":
        return
    asked = re.compile(rb"""\b(?:has|get)attr\([^(),]+, *["']%b["']""" % re.escape(new_name.encode()))
    newly = NameIndex(index.snapshot, index.rules, new_name)
    for path in filter(index.is_same_language, newly.paths):
        for match in asked.finditer(index.document(path).data):
            reason = Reason("looks for the new name, and may now find this", False, is_renamable=False)
            yield index.spot(path, match.start()), reason
    stores = [each for each in newly.code if each.role == "member" and re.match(r"\s*=(?!=)", newly.around(each)[1])]
    symbol.analysis.show({each.path for each in stores})
    for each, locations in symbol.analysis.locate("definition", stores if index.rules.complete_scopes else []).items():
        if not locations:
            yield (
                index.spot(each.path, each.start),
                Reason("sets the new name on an object of unknown type", False, is_renamable=False),
            )
    if symbol.kind != "method":
        return
    if index.rules.structural:
        # Any interface value may be asked whether it has one more method.
        for each in newly.code:
            if each.role == "member" and b".(" in index.document(each.path).data:
                yield (
                    index.spot(each.path, each.start),
                    Reason("a type assertion may now find this method", False, is_renamable=False),
                )
        return
    for each in newly.code:
        if each.declares and each.binding and each.binding.reach == "member" and _is_in_mixin_factory(index, each):
            yield (
                index.spot(each.path, each.start),
                Reason("its class takes any base, and may now override this", False, is_renamable=False),
            )


def _is_in_mixin_factory(index: NameIndex, member: Occurrence) -> bool:
    """As in `Base => class extends Base {}`."""
    ancestry = index.ancestry(member)
    holder = next((each.node for each in reversed(ancestry.ancestors) if each.slot.endswith(".body")), None)
    bases = (text_of(each) for each in holder.children if each.type in index.rules.nodes.heritage) if holder else ()
    names = {word for base in bases for word in re.findall(r"\w+", base)}
    same = (each for name in names for each in find_occurrences(member.path, index.document(member.path), name))
    return any(each.role == "parameter" for each in same)


def _built(symbol: Symbol, new_name: str) -> Iterator[tuple[Occurrence, Reason]]:
    index = symbol.index
    built = [(path, name) for path, names in reflective_files(index).items() for name in names]
    for path, name in built:
        fitting = "it" if name.fits(index.name) else "the new name" if name.fits(new_name) else None
        if fitting and _may_be_looked_up(symbol, path, name):
            place = index.spot(path, name.offset)
            yield place, Reason(f"a name built at run time fits {fitting}", is_renamable=False)
    if symbol.is_class and index.rules.strings.own_name:
        yield from _named_after_class(index, built)


def _may_be_looked_up(symbol: Symbol, path: str, name: BuiltName) -> bool:
    index = symbol.index
    document = index.document(path)
    ancestry = ancestry_at(path, document, name.offset)
    if "comment" in ancestry.leaf.type or ancestry.declared_role() == "comment" or is_generated(path, document):
        return False
    if _ON_SELF.search(document.data, max(name.offset - 40, 0), name.offset - 1):
        holders = (outer.node.child_by_field_name("name") for outer in ancestry.ancestors)
        if not any(each and (path, each.start_byte) in symbol.hierarchy.bases for each in holders):
            return False
    marks = "|".join(map(re.escape, index.rules.strings.reflection))
    line = readable(document.line(document.line_at(name.offset))[:400])
    scope = next((outer.node for outer in ancestry.ancestors if index.rules.scopes.get(outer.slot) == "function"), None)
    is_local = scope is not None and not line.lstrip().startswith("return ")
    nearby = text_of(scope) if is_local else document.text
    if "_" in "".join(name.parts):
        # The dictionary that it is a key of may be a namespace, handed in from elsewhere in the file.
        return found(marks, nearby) or bool(_AS_KEY.search(document.data, max(name.offset - 12, 0), name.offset - 1))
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
                yield place, Reason("a name that may be built from this class's name")


def reflective_files(index: NameIndex) -> Mapping[str, tuple[BuiltName, ...]]:
    """The files that look names up at run time, each with the names that it builds."""
    return scan(index, _built_if_reflective) if index.rules.strings.reflection else {}


def _built_if_reflective(document: Document, rules: Rules) -> tuple[BuiltName, ...] | None:
    is_reflective = any(mark.encode() in document.data for mark in rules.strings.reflection)
    return built_names(document, rules.strings.fragments) if is_reflective else None


def built_names(document: Document, fragments: str) -> tuple[BuiltName, ...]:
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
