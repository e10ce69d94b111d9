"""Looks for a member's name in all that a Python project imports: the standard library and the installed packages."""

import contextlib
import os
import re
from collections.abc import Set
from functools import lru_cache
from itertools import chain

from lspedit.limits import MEGABYTE
from lspedit.refactor.model.source_scan import scan
from lspedit.refactor.model.symbol import Symbol
from lspedit.syntax.names.occurrences import ancestry_at
from lspedit.syntax.names.rules import Rules
from lspedit.text.document import Document

# Past this, the search would take longer than a question does.
_MOST_BYTES = 150 * MEGABYTE
_LIBRARY = re.compile(r".*/(stdlib|site-packages|dist-packages)(?=/)")
_RUN_APART = re.compile(r"(^|/)(setup\.py|noxfile\.py|(docs?|examples?|benchmarks?|scripts|extras)/)")
_NEVER_IMPORTED = ("__pycache__", "pip", "setuptools", "locale")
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
    # Every class has `object` for a base, which shows where the standard library is.
    paths = filter(os.path.isabs, chain(*imported, (path for path, _ in symbol.hierarchy.bases)))
    folders = {match[0] if (match := _LIBRARY.match(path)) else os.path.dirname(path) for path in paths}
    if not all(imported) or not any(folder.endswith("/stdlib") for folder in folders):
        return True
    return _any_holds(folders, symbol.index.name, rb"(?m)(?:def |\.|^[ \t]+|[\0'\"])%b\b")


def dependencies_look_up(symbol: Symbol, own_modules: Set[str], as_attribute: bool) -> bool:
    """Whether a package that the project imports has `hasattr(something, "name")` or the like."""
    paths = chain(*_imported_files(symbol, own_modules))
    packages = {os.path.dirname(path) for path in paths if re.search(r"-packages/.*/", path)}
    lead = rb"(?:has|get)attr\(\s*[\w.]+,\s*['\"]" + rb"|(?<!self)\." * as_attribute
    return _any_holds(packages, symbol.index.name, rb"(?:%b)%%b\b" % lead)


def _any_holds(folders: Set[str], name: str, pattern: bytes) -> bool:
    return any(_holds(folder, os.stat(folder).st_mtime_ns, name.encode(), pattern) for folder in sorted(folders))


@lru_cache(maxsize=256)
def _holds(folder: str, _changed: int, word: bytes, pattern: bytes) -> bool:
    room, wanted = _MOST_BYTES, re.compile(pattern % re.escape(word))
    for parent, folders, names in os.walk(folder):
        folders[:] = (each for each in folders if each not in _NEVER_IMPORTED)
        for file_name in (each for each in names if each.endswith((".py", ".pyi", ".so", ".pyd"))):
            with contextlib.suppress(OSError), open(os.path.join(parent, file_name), "rb") as file:
                data = file.read(room + 1)
                if (room := room - len(data)) < 0 or (word in data and wanted.search(data)):
                    return True
    return False
