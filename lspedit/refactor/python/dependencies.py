"""Looks for a member's name in all that a Python project imports: the standard library and the installed packages."""

import contextlib
import os
import re
from collections.abc import Set
from functools import lru_cache

from lspedit.limits import MEGABYTE
from lspedit.refactor.model.source_scan import scan
from lspedit.refactor.model.symbol import Symbol
from lspedit.syntax.names.occurrences import ancestry_at
from lspedit.syntax.names.rules import Rules
from lspedit.text.document import Document

# Past this, the search would take longer than a question does.
_MOST_BYTES = 150 * MEGABYTE
_LIBRARY = re.compile(r".*/(stdlib|site-packages|dist-packages)(?=/)")
_RUN_APART = re.compile(r"(^|/)(setup\.py|noxfile\.py|docs?/)")
_IMPORT = re.compile(rb"(?m)^(?:lazy )?(?:import|from) +(\w+)")


def _imports_in(document: Document, _: Rules) -> dict[str, int] | None:
    return {match[1].decode(): match.start(1) for match in _IMPORT.finditer(document.data)} or None


def dependencies_may_have(symbol: Symbol, own_modules: Set[str]) -> bool:
    """Also true if an import does not resolve, since what it would bring in cannot be searched."""
    index, analysis = symbol.index, symbol.analysis
    places: dict[str, tuple[str, int]] = {}
    for path, imports in scan(index, _imports_in).items():
        for module in () if _RUN_APART.search(path) else imports.keys() - own_modules - places.keys():
            if ancestry_at(path, index.document(path), imports[module]).leaf.type == "identifier":
                places[module] = path, imports[module]
    analysis.show({path for path, _ in places.values()})
    answers = analysis.locations("definition", list(places.values()))
    # Every class has `object` for a base, which shows where the standard library is.
    paths = {location.path for locations in answers for location in locations if location.is_outside}
    paths |= {path for path, _ in symbol.hierarchy.bases if os.path.isabs(path)}
    folders = {match[0] if (match := _LIBRARY.match(path)) else os.path.dirname(path) for path in paths}
    if not all(answers) or not any(folder.endswith("/stdlib") for folder in folders):
        return True
    return any(_may_have(folder, os.stat(folder).st_mtime_ns, index.name) for folder in sorted(folders))


@lru_cache(maxsize=256)
def _may_have(folder: str, _changed: int, name: str) -> bool:
    word, room = name.encode(), _MOST_BYTES
    member = re.compile(rb"(?m)(?:def |\.|^[ \t]+|[\0'\"])%s\b" % re.escape(word))
    for parent, _, names in os.walk(folder):
        for file_name in (each for each in names if each.endswith((".py", ".pyi", ".so", ".pyd"))):
            with contextlib.suppress(OSError), open(os.path.join(parent, file_name), "rb") as file:
                data = file.read(room + 1)
                if (room := room - len(data)) < 0 or (word in data and member.search(data)):
                    return True
    return False
