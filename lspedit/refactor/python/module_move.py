"""A move as Python's modules see it: what each import meant before, and how to spell that afterwards.

A module's dotted name also stands outside imports: in strings, doctests, configuration and prose.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from posixpath import basename, commonpath, dirname
from typing import NamedTuple

from lspedit.refactor.model.relocation import Certainty, NameSet, Reference, Relocation
from lspedit.refactor.python.resolver import (
    Resolution,
    is_within,
    location_of,
    parts_under,
    relative_location,
    resolver_for,
)
from lspedit.refactor.python.statements import ModuleName, statements_in
from lspedit.syntax.languages import language_for
from lspedit.syntax.names.occurrences import Occurrence, find_occurrences, offsets_of
from lspedit.text.document import readable

_ATTRIBUTE = re.compile(rb"(\w+)(?=\.(\w+))")
_RUNS_AS_SCRIPT = re.compile(rb"""__name__\s*==\s*["']__main__""")
_DOTTED = re.compile(rb"[\w\x80-\xff]+(?:\.[\w\x80-\xff]+)*")
_INSIDE_OTHER_WORD = (b".", b"/", b"-", b"\\")
_MEMBER = re.compile(rb"[.:]([\w\x80-\xff]+)")
_DOCTEST = re.compile(rb"\s*(>>>|\.\.\.) ")
_IMPORTED_NAMES = re.compile(rb" +import +\(?([\w ,]*)")
_ITEM = re.compile(rb"(\w+)( +as +\w+)?")
# What stands before a lone word on its line if that word is a module's name.
_ASKS_FOR_MODULE = re.compile(
    rb"""(?:import|module|plugin|package|patch)[^#]*["']\Z|(?:\s-m|\bimport|>>> from|["']from)\s+\Z|^from \Z""",
    re.IGNORECASE,
)


class Spelling(NamedTuple):
    name: ModuleName
    is_certain: bool = True


def is_python(path: str) -> bool:
    return (language := language_for(path)) is not None and language.name == "python"


class ModuleMove:
    def __init__(self, move: Relocation) -> None:
        self.move = move
        self._root = move.snapshot.root.with_slashes
        self.before, self.after = resolver_for(self._root, move.before), resolver_for(self._root, move.after)
        self.moved: dict[str, str] = {}
        """By location. A stub that leaves its module behind moves no module."""
        for old, new in move.moved.items():
            if old.endswith(".py") or (old.endswith(".pyi") and old[:-1] not in move.before):
                source, destination = location_of(self.absolute(old)), location_of(self.absolute(new))
                if source != destination or destination not in self.after.modules:
                    self.moved[source] = destination
        folders = {self.absolute(old): self.absolute(new) for old, new in move.moved_folders.items()}
        self.moved = {old: new for old, new in folders.items() if self.before.has(old)} | self.moved
        self.around_moved = {above for location in self.moved for above in self.before.upward(location)}
        """The moved locations, and all the folders above them."""
        self.mentioning = move.files_with(map(basename, self.moved))
        packages = self.moved.keys() & self.before.packages
        self.neighbours = [
            path
            for path in (move.before if packages else ())
            if is_python(path) and not packages.isdisjoint(self.before.upward(self.absolute(path)))
        ]
        """Files that may reach a moved package by dots alone."""

    def absolute(self, path: str) -> str:
        return f"{self._root}/{path}"

    def final(self, location: str) -> str:
        return self.moved.get(location, location)

    def file_of(self, location: str) -> str | None:
        suffixes = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
        paths = ((location + suffix)[len(self._root) + 1 :] for suffix in suffixes)
        return next((path for path in paths if path in self.move.before), None)

    def resolve(self, name: ModuleName, path: str) -> Resolution | None:
        """What an import in a file meant before the move."""
        if name.level:
            location = relative_location(name, self.absolute(path))
            # An import that fits only the new place was written for it, by the call that moves the file.
            is_new = not self.before.has(location) and self.after.has(relative_location(name, self._final_file(path)))
            return None if is_new else Resolution(location, None)
        return self.before.resolve(name, self.absolute(path)) or self._guessed(name.parts)

    def _guessed(self, parts: Sequence[str]) -> Resolution | None:
        """A moved module that has this name if some unusual folder is on the module path."""
        tail = "/" + "/".join(parts)
        for location in self._by_last_part.get(parts[-1], ()) if parts[0] not in sys.stdlib_module_names else ():
            base = location.removesuffix(tail)
            if base != location and base not in self.before.packages and is_within(base, self._root):
                return Resolution(location, base, is_certain=False)
        return None

    def may_alias(self, name: ModuleName) -> bool:
        """Whether a name that leads nowhere in the project is a moved module's under another top-level package."""
        tail = "/" + "/".join(name.parts[1:])
        namesakes = self._by_last_part.get(name.parts[-1], ()) if len(name.parts) > 2 and not name.level else ()
        return any(each in self.moved and each.endswith(tail) for each in namesakes)

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for location in {*self.moved, *map(dirname, self.moved)}:
            found.setdefault(basename(location), []).append(location)
        return found

    def submodule(self, package: str, name: str) -> str | None:
        """The module that is an attribute of a package, unless the package binds that name to something else."""
        location = f"{package}/{name}"
        if not self.before.has(location):
            return None
        if package in self.before.packages and (init := self.file_of(package)):
            imports = [(each, item) for each in statements_in(init, self.move.document(init)) for item in each.items]
            sources = [
                found.location
                for statement, item in imports
                if statement.source and item.name in (name, "*") and (found := self.resolve(statement.source, init))
            ]
            if package not in sources and self.defines(init, name):
                return None
            if location in sources and self.defines(self.file_of(location), name):
                return None
        return location

    def defines(self, path: str | None, name: str) -> bool:
        found = find_occurrences(path, self.move.document(path), name) if path else ()
        return any(
            (each.declares or each.role == "import") and each.binding and not each.binding.labels for each in found
        )

    def spell(self, found: Resolution, written: ModuleName, path: str, as_member: bool = False) -> Spelling | None:
        """How a file names a module after the move. `as_member` asks for a name whose last part is the module's own."""
        if path not in self.move.moved and found.location not in self.moved:
            return Spelling(written)
        target, importer = self.final(found.location), self._final_file(path)
        if found.base is None:
            anchor = commonpath([dirname(importer), dirname(target) if as_member else target])
            parts = parts_under(target, anchor)
            name = ModuleName(dirname(importer)[len(anchor) :].count("/") + 1, tuple(parts or ()))
            was_loose = not self.before.is_packaged(dirname(self.absolute(path)))
            may_stay_relative = self.after.is_packaged(anchor) or (was_loose and anchor not in self.after.usual_bases)
            if parts is not None and (name == written or may_stay_relative):
                return Spelling(name) if self._survives(found.location) else None
        for base, is_certain in self._bases(found, path):
            if parts := parts_under(target, base):
                now = self.after.resolve(ModuleName(0, tuple(parts)), importer)
                leads_there = (
                    now.location == target if now else not self.before.has(found.location) or not found.is_certain
                )
                if leads_there and self._survives(found.location):
                    return Spelling(ModuleName(0, tuple(parts)), is_certain and found.is_certain)
        return None

    def _survives(self, location: str) -> bool:
        """A module that lspedit cannot see, being compiled or ignored, stays behind when its package leaves."""
        return (
            self.after.has(self.final(location)) if self.before.has(location) else dirname(location) not in self.moved
        )

    def _final_file(self, path: str) -> str:
        return self.absolute(self.move.final(path))

    def _bases(self, found: Resolution, path: str) -> Iterator[tuple[str, bool]]:
        """The bases from which to name a module, the best first, each with whether it is sure to be on the path."""
        target, usual = self.final(found.location), self.after.usual_bases
        own = self.after.base_of(dirname(self._final_file(path)))
        had_own = found.base == self.before.base_of(dirname(self.absolute(path)))
        was_usual = found.base is None or found.base in self.before.usual_bases
        # A script finds what lies beside it, wherever it is moved, and perhaps nothing else.
        is_script = had_own and (not was_usual or _RUNS_AS_SCRIPT.search(self.move.document(path).data) is not None)
        if is_script:
            yield own, True
        if found.base is not None:
            entered = (base for base in usual if is_within(target, base) and not is_within(found.location, base))
            if not any(len(base) > len(found.base) for base in entered):
                yield found.base, not is_script or found.base == own
        for base in usual:
            yield base, (was_usual and not is_script) or self.after.base_of(dirname(target)) == base

    @cached_property
    def _taken_from(self) -> set[tuple[str, str]]:
        taken = set()
        for path in filter(is_python, self.mentioning):
            document = self.move.document(path)
            taken |= {(readable(owner), readable(name)) for owner, name in _ATTRIBUTE.findall(document.data)}
            for statement in statements_in(path, document):
                if statement.source and statement.source.parts:
                    taken |= {(statement.source.parts[-1], item.name) for item in statement.items}
        return taken

    def may_be_taken_from(self, path: str, name: str) -> bool:
        """Whether other files may use a name that a file imports, so that it has to keep that name."""
        module = basename(location_of(self.absolute(path)))
        is_package = basename(path).startswith("__init__.")
        return is_package or not self._taken_from.isdisjoint([(module, name), (module, "*")])


class DottedNames:
    def __init__(self, modules: ModuleMove) -> None:
        self._modules = modules
        self._move = modules.move
        self._names: dict[str, tuple[str, str | None]] = {}
        """Each name that a moved module had, with its location and its new name."""
        for old, new in modules.moved.items():
            for base in {modules.before.base_of(dirname(old)), *modules.before.usual_bases}:
                if parts := parts_under(old, base):
                    self._names[".".join(parts)] = old, self._new_name(old, new, base)
        by_folder = groupby(sorted(modules.moved, key=dirname), dirname)
        self._moved_from = {folder: NameSet(map(basename, olds)) for folder, olds in by_folder}
        self._heads = NameSet(name.partition(".")[0] for name in self._names)

    def _new_name(self, old: str, new: str, base: str) -> str | None:
        entered = [
            each for each in self._modules.after.usual_bases if len(each) > len(base) and not is_within(old, each)
        ]
        names = (parts_under(new, each) for each in (*entered, base, *self._modules.after.usual_bases))
        return next((".".join(parts) for parts in names if parts), None)

    def references(self, path: str) -> Iterator[Reference]:
        document = self._move.document(path)
        found: list[Reference] = []
        for head in self._heads.maybe_in(document):
            for start in offsets_of(document, head.encode()):
                token = _DOTTED.match(document.data, start)
                if token and not document.data.endswith(_INSIDE_OTHER_WORD, 0, start):
                    found += self._reference(path, start, readable(token[0]).split("."))
        yield from found
        yield from self._in_patterns(path)
        # Beside a module's whole name, its last part is a key or a label.
        lines = {document.line_at(each.start) for each in found}
        for each in self._relative_names(path) if is_python(path) else ():
            if document.line_at(each.start) not in lines:
                yield each

    def _in_patterns(self, path: str) -> Iterator[Reference]:
        """With its dots escaped, as a regular expression has it."""
        document = self._move.document(path)
        for name, (_, new) in self._names.items() if b"\\." in document.data else ():
            escaped = re.escape(name).encode()
            for start in offsets_of(document, escaped) if "." in name and new != name else ():
                reason = f"may name the module {name}"
                yield Reference(path, start, start + len(escaped), new and re.escape(new), "unresolved", reason)

    def _reference(self, path: str, start: int, parts: list[str]) -> Iterator[Reference]:
        data = self._move.document(path).data
        name = next(
            (name for size in range(len(parts), 0, -1) if (name := ".".join(parts[:size])) in self._names), None
        )
        end = start + len((name or ".".join(parts)).encode())
        if name is None:
            yield from self._quoted_import(path, start, end)
            return
        location, new = self._names[name]
        member = _MEMBER.match(data, end)
        if member and self._modules.before.has(f"{location}/{readable(member[1])}"):
            return
        is_meant = new != name and ("." in name or self._is_meant(path, start, end, location))
        if is_meant and (certainty := self._certainty(path, start, parts[0])):
            yield Reference(path, start, end, new, certainty, f"may name the module {name}")

    def _quoted_import(self, path: str, start: int, end: int) -> Iterator[Reference]:
        """`from package import module`, as a doctest or a template has it. The span is the package's name."""
        data = self._move.document(path).data
        package, listed = readable(data[start:end]), _IMPORTED_NAMES.match(data, end)
        items = list(_ITEM.finditer(data, *listed.span(1))) if listed else []
        for item in items:
            name = f"{package}.{readable(item[1])}"
            new = self._names[name][1] if name in self._names else name
            if new == name or not (certainty := self._certainty(path, start, package.partition(".")[0])):
                continue
            new_package, _, last = (new or "").rpartition(".")
            alias = "" if item[2] or last == readable(item[1]) else f" as {readable(item[1])}"
            reason = f"may import the module {name}"
            yield Reference(path, *item.span(1), last + alias, certainty, reason)
            if new_package != package:
                yield Reference(
                    path, start, end, new_package if new_package and len(items) == 1 else None, certainty, reason
                )

    def _is_meant(self, path: str, start: int, end: int, location: str) -> bool:
        """Whether a word that is a module's whole name stands for that module."""
        document = self._move.document(path)
        if member := _MEMBER.match(document.data, end):
            module = self._modules.file_of(location)
            return bool(
                module and member[1] != b"py" and any(True for _ in offsets_of(self._move.document(module), member[1]))
            )
        is_quoted = document.data[start - 1 : start] == document.data[end : end + 1] in (b'"', b"'")
        line = document.data[document.line_start(document.line_at(start)) : start]
        return (is_quoted and location in self._modules.before.packages) or _ASKS_FOR_MODULE.search(line) is not None

    def _certainty(self, path: str, start: int, word: str) -> Certainty | None:
        """None for code, which the imports account for."""
        document = self._move.document(path)
        role = next((each.role for each in self._occurrences(path, word) if each.start == start), None)
        if is_python(path) and role not in ("string", "listed", "comment", "macro"):
            return None
        is_prose = role == "comment" or self._move.is_prose(path, start)
        return "mention" if is_prose and not _DOCTEST.match(document.line(document.line_at(start))) else "unresolved"

    def _occurrences(self, path: str, word: str) -> tuple[Occurrence, ...]:
        return find_occurrences(path, self._move.document(path), word) if is_python(path) else ()

    def _relative_names(self, path: str) -> Iterator[Reference]:
        """A package's own files may name a module as ".name", and its `__init__` as "name" or with no import at all."""
        modules, data = self._modules, self._move.document(path).data
        folder = dirname(modules.absolute(path))
        is_package = location_of(modules.absolute(path)) == folder
        final_folder = dirname(modules.absolute(self._move.final(path)))
        for name in self._moved_from[folder].maybe_in(self._move.document(path)) if folder in self._moved_from else ():
            new = modules.moved[f"{folder}/{name}"]
            if new == f"{final_folder}/{name}":
                continue
            found = self._occurrences(path, name)
            is_unbound = is_package and not any(each.declares or each.role == "import" for each in found)
            for each in found:
                is_dotted = each.role == "string" and data.endswith((b'".', b"'.", b"}."), 0, each.start)
                is_quoted = data[each.start - 1 : each.start] == data[each.end : each.end + 1] in (b'"', b"'")
                if is_dotted or (is_unbound and (each.role == "name" or (is_quoted and each.role != "comment"))):
                    renamed = basename(new) if dirname(new) == final_folder else None
                    yield Reference(path, each.start, each.end, renamed, "unresolved", f"may name the module {name}")
