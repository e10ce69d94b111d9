"""Looks for a member's name in all that a Python project imports: the standard library and the installed packages."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import chain

from lspedit.limits import MEGABYTE
from lspedit.refactor.model.source_scan import scan
from lspedit.refactor.model.symbol import Symbol
from lspedit.syntax.names.occurrences import ancestry_at
from lspedit.syntax.names.rules import Rules
from lspedit.text.document import Document

# Past this in one package, the search would take longer than a question does.
_MOST_BYTES = 150 * MEGABYTE
_STUBS = re.compile(r".*/stdlib(?=/)")
_PACKAGE = re.compile(r".*/(site|dist)-packages/[^/]+")
_RUN_APART = re.compile(r"(^|/)(setup\.py|noxfile\.py|(docs?|examples?|benchmarks?|scripts|extras)/)")
_NO_CODE = ("__pycache__", "locale", "tests")
_IMPORT = re.compile(rb"(?m)^(?:lazy )?(?:import|from) +(\w+)")


def _imports_in(document: Document, _: Rules) -> dict[str, int] | None:
    return {match[1].decode(): match.start(1) for match in _IMPORT.finditer(document.data)} or None


def _imported_files(symbol: Symbol, own_modules: Set[str]) -> list[list[str]]:
    """For each top-level module that the project imports from outside, where it is. Nowhere, if it is not installed."""
    index, analysis = symbol.index, symbol.analysis
    places: dict[str, tuple[str, int]] = {}
    for path, imports in scan(index, _imports_in).items():
        for module in () if _RUN_APART.search(path) else imports.keys() - own_modules - places.keys():
            if ancestry_at(path, index.document(path), imports[module]).leaf.type == "identifier":
                places[module] = path, imports[module]
    analysis.show({path for path, _ in places.values()})
    return [[each.path for each in found] for found in analysis.locations("definition", list(places.values()))]


def dependencies_may_have(symbol: Symbol, own_modules: Set[str]) -> bool:
    """Also true if an import does not resolve, since what it would bring in cannot be searched."""
    imported = _imported_files(symbol, own_modules)
    # Every class has `object` for a base, which shows where the standard library's stubs are.
    stubs = {match[0] for path, _ in symbol.hierarchy.bases if (match := _STUBS.match(path))}
    if not all(imported) or not stubs:
        return True
    packages = _packages(symbol, chain(*imported))
    for package in packages:
        packages += (each for each in _imported_by(package, os.stat(package).st_mtime_ns) if each not in packages)
    return _any_holds([*stubs, *packages], symbol.index.name, rb"(?m)(?:def |\.|^[ \t]+|[\0'\"])%b\b")


def _packages(symbol: Symbol, paths: Iterable[str]) -> list[str]:
    """The top-level packages and modules that hold some files, outside the project and the standard library."""
    standard = symbol.index.rules.conventions.standard_library
    outside = (path for path in paths if os.path.isabs(path) and not re.search(standard, path))
    return sorted({match[0] if (match := _PACKAGE.match(path)) else os.path.dirname(path) for path in outside})


@lru_cache(maxsize=1024)
def _imported_by(package: str, _changed: int) -> list[str]:
    """Those that are installed beside it."""
    names = {name.decode() for data in _sources(package) for name in _IMPORT.findall(data)}
    places = (os.path.join(os.path.dirname(package), name + suffix) for name in sorted(names) for suffix in ("", ".py"))
    return list(filter(os.path.exists, places))


def dependencies_look_up(symbol: Symbol, own_modules: Set[str], as_attribute: bool) -> bool:
    """Whether a package that the project imports has `hasattr(something, "name")` or the like."""
    packages = _packages(symbol, chain(*_imported_files(symbol, own_modules)))
    lead = rb"(?:has|get)attr\(\s*[\w.]+,\s*['\"]" + rb"|(?<!self)\." * as_attribute
    return _any_holds(packages, symbol.index.name, rb"(?:%b)%%b\b" % lead)


def _any_holds(packages: list[str], name: str, pattern: bytes) -> bool:
    return any(_holds(each, os.stat(each).st_mtime_ns, name.encode(), pattern) for each in packages)


@lru_cache(maxsize=4096)
def _holds(package: str, _changed: int, word: bytes, pattern: bytes) -> bool:
    room, wanted = _MOST_BYTES, re.compile(pattern % re.escape(word))
    return any((room := room - len(data)) < 0 or (word in data and wanted.search(data)) for data in _sources(package))


def _sources(package: str) -> Iterator[bytes]:
    paths = [package]
    for parent, folders, names in os.walk(package):
        folders[:] = (each for each in folders if each not in _NO_CODE)
        paths += (os.path.join(parent, name) for name in names)
    for path in (each for each in paths if each.endswith((".py", ".pyi", ".so", ".pyd"))):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            yield file.read(_MOST_BYTES + 1)
