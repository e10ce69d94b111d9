"""A move as Python's modules see it: what each import meant before, and how to spell that afterwards."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from posixpath import basename, commonpath, dirname
from typing import NamedTuple

from lspedit.refactor.model.relocation import Relocation
from lspedit.refactor.python.resolver import (
    ImportResolver,
    Resolution,
    is_within,
    location_of,
    parts_under,
    relative_location,
)
from lspedit.refactor.python.statements import ModuleName, statements_in
from lspedit.syntax.languages import language_for
from lspedit.syntax.names.occurrences import find_occurrences
from lspedit.text.document import readable

_ATTRIBUTE = re.compile(rb"(\w+)(?=\.(\w+))")
_RUNS_AS_SCRIPT = re.compile(rb"""__name__\s*==\s*["']__main__""")


class Spelling(NamedTuple):
    name: ModuleName
    is_certain: bool = True


def is_python(path: str) -> bool:
    return (language := language_for(path)) is not None and language.name == "python"


class ModuleMove:
    def __init__(self, move: Relocation) -> None:
        self.move = move
        self._root = move.snapshot.root.path
        self.before, self.after = ImportResolver(self._root, move.before), ImportResolver(self._root, move.after)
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
            if package not in sources and self._defines(init, name):
                return None
            if location in sources and self._defines(self.file_of(location), name):
                return None
        return location

    def _defines(self, path: str | None, name: str) -> bool:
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
