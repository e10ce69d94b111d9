"""Which occurrences in doctests can only mean a top-level symbol, by the file's names or the example's imports."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter

from lspedit.refactor.model.name_index import NameIndex, in_text_order
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.python.resolver import location_of
from lspedit.syntax.names.occurrences import Occurrence


def bound_in_doctests(symbol: Symbol, occurrences: list[Occurrence]) -> list[Occurrence]:
    importers = {each.path for each in symbol.references if each.binding and not each.binding.labels}
    holders = {location_of(f"/{path}") for path in importers}
    packages = symbol.module_names() if occurrences and symbol.is_unique() else set()

    def has_it(module: str) -> bool:
        """Whether a dotted name may be a module that binds the symbol, or one of its packages if it is unique."""
        parts = module.strip(".").split(".")
        return any(holder.endswith("/".join(["", *parts])) for holder in holders) or packages.issuperset(parts)

    by_path = groupby(in_text_order(occurrences), attrgetter("path"))
    return [each for path, found in by_path for each in _bound_in(symbol.index, found, path in importers, has_it)]


def _bound_in(
    index: NameIndex, found: Iterable[Occurrence], is_in_scope: bool, has_it: Callable[[str], bool]
) -> list[Occurrence]:
    settled = []
    for each in found:
        before, after = index.around(each)
        if before.count("'") % 2 or before.count('"') % 2:
            continue
        if source := re.search(r"\bfrom\s+([\w.]+)\s+import\b", before):
            if not has_it(source[1]):
                return []
            is_in_scope = True
            settled.append(each)
        elif before.endswith("."):
            qualifier = re.search(r"(?<![\w.)\]])([\w.]+)\.$", before)
            if qualifier and has_it(qualifier[1]):
                settled.append(each)
        elif _binds(before, after) or not is_in_scope:
            return []
        else:
            settled.append(each)
    return settled


def _binds(before: str, after: str) -> bool:
    """Whether this may be anything but a plain use."""
    opens = re.search(r"\b(def|class|as|import)\s+$|\b(def|lambda)\b[^:]*$|\bfor\b((?!\bin\b).)*$", before)
    return bool(opens or (re.match(r"[\w\s,]*(:?=)(?!=)", after) and not (after.startswith(",") and "(" in before)))
