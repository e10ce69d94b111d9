"""Resolves Python's imports by the project's files, for renames, callers and moves alike.

A module's location is its absolute path without `.py` or `/__init__.py`. A base is a folder on the module path.
"""

import keyword
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from lspedit.refactor.model.loading import Load
from lspedit.refactor.python.statements import ModuleName, Statement
from lspedit.syntax.names.occurrences import Occurrence

_MODULE_SUFFIXES = (".py", ".pyi", ".pyx")
_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
_RESOLUTIONS_REMEMBERED = 8192
_SOURCE_FOLDERS = ("src", "lib", "python")


class Resolution(NamedTuple):
    location: str
    base: str | None
    """None for a relative import."""
    is_certain: bool = True


def location_of(absolute: str) -> str:
    return splitext(absolute)[0].removesuffix("/__init__")


def is_within(location: str, folder: str) -> bool:
    return f"{location}/".startswith(f"{folder.rstrip('/')}/")


def parts_under(location: str, folder: str) -> list[str] | None:
    """The dotted name that leads from a folder to a location, if one does."""
    parts = [part for part in location[len(folder) :].split("/") if part]
    can_be_written = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
    return parts if is_within(location, folder) and can_be_written else None


def relative_location(name: ModuleName, importer: str) -> str:
    for _ in range(name.level):
        importer = dirname(importer)
    return "/".join([importer, *name.parts])


class ImportResolver:
    def __init__(self, root: str, paths: Iterable[str]) -> None:
        self._root = root
        files = [f"{root}/{path}" for path in paths]
        sources = [file for file in files if file.endswith(_MODULE_SUFFIXES)]
        self.modules = set(map(location_of, sources))
        self.packages = {dirname(file) for file in sources if splitext(basename(file))[0] == "__init__"}
        self._folders = {above for folder in set(map(dirname, sources)) for above in self.upward(folder)}
        projects = {root, *(dirname(file) for file in files if basename(file) in _PROJECT_MARKS)}
        sources_of = {f"{project}/{name}" for project in projects for name in _SOURCE_FOLDERS} & self._folders
        usual = (projects | sources_of) - self.packages | {self.base_of(root)}
        self.usual_bases = sorted(usual, key=lambda base: (-base.count("/"), base))
        """The folders that are on the module path by convention, the deepest first."""
        self.resolve = lru_cache(_RESOLUTIONS_REMEMBERED)(self._resolve)
        self.loads: dict[str, tuple[bytes, list[Load]]] = {}
        """What each file loads, as far as that has been worked out, with the digest of the version that does."""

    def has(self, location: str) -> bool:
        return location in self.modules or location in self._folders

    def upward(self, folder: str) -> Iterator[str]:
        while is_within(folder, self._root):
            yield folder
            folder = dirname(folder)

    def base_of(self, folder: str) -> str:
        """The folder that holds the outermost package around a folder, or else that folder."""
        while folder in self.packages:
            folder = dirname(folder)
        return folder

    def is_packaged(self, folder: str) -> bool:
        return not self.packages.isdisjoint(self.upward(folder))

    def _resolve(self, name: ModuleName, importer: str) -> Resolution | None:
        """What an import in a file means. A module wins over a bare folder, as it does for Python."""
        if name.level:
            return Resolution(relative_location(name, importer), None)
        parts, own = name.parts, self.base_of(dirname(importer))
        near = [own]
        if parts[0] not in sys.stdlib_module_names:
            near += (base for base in self.usual_bases if is_within(importer, base))
            near += (folder for folder in self.upward(own) if folder not in self.packages)
        elif self.is_packaged(dirname(importer)):
            return None
        far = [base for base in self.usual_bases if base not in near] if len(near) > 1 else []
        # A script that is named like a library imports that library, and a package may well import itself.
        itself = splitext(importer)[0]
        for known in (self.modules, self._folders):
            for bases in (near, far):
                found = [Resolution("/".join([base, *parts]), base) for base in bases]
                if found := [each for each in found if each.location in known and each.location != itself]:
                    return found[0]._replace(is_certain=bases is near or len(found) == 1)
        return None


def resolver_for(root: str, paths: Iterable[str]) -> ImportResolver:
    """The same one, with all that it has resolved, for as long as the same modules exist."""
    return _resolver(root, frozenset(path for path in paths if path.endswith((*_MODULE_SUFFIXES, *_PROJECT_MARKS))))


_resolver = lru_cache(maxsize=3)(ImportResolver)


def module_holding(use: Occurrence, receiver: str, statements: Sequence[Statement]) -> ModuleName | None:
    """The module that a name is imported from, or that a receiver such as `a.b` names through its file's imports."""
    if use.role in ("import", "original"):
        return next((each.source for each in statements if each.start <= use.start < each.end), None)
    head, *rest = receiver.split(".")
    names = {
        each.source.child(item.name) if each.source else ModuleName.absolute(item.name if item.alias else head)
        for each in statements
        for item in each.items
        if item.bound == head
    }
    return reduce(ModuleName.child, rest, names.pop()) if len(names) == 1 else None
