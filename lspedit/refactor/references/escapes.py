"""Finds outside code that is handed the class, object or module which holds a symbol, and may look the symbol up.

connection.create_aggregate("total", 1, Total)    sqlite calls `Total.step`, which nothing in the project does
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lspedit.documents.search import files_containing
from lspedit.refactor.analysis import FileOffset
from lspedit.refactor.model.name_index import NameIndex, is_test
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.references.flow import Flow, Taker
from lspedit.refactor.references.texts import is_prose_file
from lspedit.refactor.registry import support_for
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.rules import found

# The modules of the standard library that take any object and look at no member of its own.
_INDIFFERENT = re.compile(
    r"/(builtins|typing\w*|logging|copy|weakref|functools|abc|warnings|dataclasses|_?collections\w*)\b[^/]*(/__init__\.pyi?)?$"
)
_MADE_BY = re.compile(r"(?::[^=]+)?\s*=\s*([\w.]+)(?:\[.*\])?\(")


class Escapes:
    def __init__(self, symbol: Symbol, flow: Flow) -> None:
        self._symbol, self._index, self._flow = symbol, symbol.index, flow

    def _outside(self, takers: Iterator[Taker]) -> Iterator[Taker]:
        # A lookup is told the name in a string, which is found by itself.
        inert = "|".join(filter(None, (self._index.rules.strings.inert, self._index.rules.strings.lookups)))
        return (
            each
            for each in takers
            if each.source.kind != "project"
            and not (found(inert, each.callee) or _INDIFFERENT.search(each.source.path))
        )

    def reader_of_class(self, place: FileOffset) -> str | None:
        symbol, own = self._symbol, self._symbol.hierarchy.class_at(place)
        if own is None:
            return None
        if any(
            "TypedDict" in each.bases
            for each in (own, *filter(None, map(symbol.hierarchy.class_at, symbol.hierarchy.bases)))
        ):
            return "whatever gets the dictionary"
        if "__getattr__" in own.members and not (symbol.is_unique() and symbol.is_used()):
            return "`__getattr__` takes over the old name, so any caller"
        if not symbol.is_used() and self._is_named_by_path(own.name, place[0]):
            return "whatever loads its class by a dotted path"
        uses = self._flow.uses_of_class(place)
        is_declared_field = symbol.kind == "field" and symbol.origin.role == "variable"
        objects = [*self._flow.instances(uses), *self._flow.own_receivers(place, own.end)]
        for taker in self._outside(self._flow.takers([*uses, *objects], with_results=True)):
            is_read_whole = is_declared_field and taker.source.kind == "library"
            if is_read_whole or self._may_spell(taker):
                return f"`{taker.callee}`"
        return None

    def _is_named_by_path(self, name: str, path: str) -> bool:
        dotted = re.compile(
            rb"""(?m)(["']|[=:] ?)[\w.]*\b%b[.:]%b(["']|\s*$)"""
            % (re.escape(self._index.module_name(path)).encode(), name.encode())
        )
        holders = (each for each in files_containing(self._index.snapshot, name.encode()) if not is_prose_file(each))
        return any(dotted.search(self._index.document(each).data) for each in holders if not is_test(each))

    def reader_of_type(self) -> str | None:
        """In a language where types are gone at run time, a field's type may only describe someone else's object."""
        origin, index = self._symbol.origin, self._index
        holders = (each.node.child_by_field_name("name") for each in index.ancestry(origin).ancestors[:-1][::-1])
        if (holder := next(filter(None, holders), None)) is None or holder.type != "type_identifier":
            return None
        optional = re.compile(rb"\b%b\?:" % re.escape(index.name.encode()))
        for use in self._flow.uses_at(origin.path, holder.start_byte):
            before, after = index.around(use)
            is_claimed = re.search(r"^\s*declare |\bas $", before) or (
                before.endswith("<") and re.match(r"(\[\])?>\(", after)
            )
            if is_claimed and not is_test(use.path):
                return f"the source of the object at {use.path}:{use.line}"
            variable = re.search(r"\w+\??: $", before)
            values = self._flow.uses_at(use.path, use.start - len(variable[0].encode())) if variable else ()
            for taker in self._outside(self._flow.takers(values)):
                if taker.source.kind == "library" or self._beside(taker.source.path, optional):
                    return f"`{taker.callee}`"
        return None

    def _beside(self, path: str, wanted: re.Pattern[bytes]) -> bool:
        """The standard library declares a function and its options in different files of one folder."""
        return any(wanted.search(each.read_bytes()) for each in Path(path).parent.glob("*.d.ts")) if path else False

    def _may_spell(self, taker: Taker) -> bool:
        """A member that the project uses itself is a hook only if the taker's own file has its name."""
        symbol, name = self._symbol, re.escape(self._index.name).encode()
        text = symbol.analysis.document(taker.source.path).data if taker.source.path else b""
        if re.search(rb"""(?:def |(?<!self)\.|attr\(\w+, ["']|\n +)%b\b""" % name, text):
            return True
        if symbol.is_used():
            return False
        return (
            taker.source.kind == "standard" or not text or support_for(symbol).is_sought_by_library(as_attribute=True)
        )

    def maker_that_names_it(self) -> str | None:
        """A value in a class's body is told its name if it is a descriptor, as a library's column or setting is."""
        origin = self._symbol.origin
        if origin.role != "variable" or not (made := _MADE_BY.match(self._index.around(origin)[1])):
            return None
        source = self._flow.source_of(origin.path, origin.end + len(made.string[: made.end(1)].encode()))
        return f"`{made[1]}`" if source.kind == "library" or "__set_name__" in source.text else None

    def loader_of_file(self) -> str | None:
        """Of an export that no code uses."""
        origin, index = self._symbol.origin, self._index
        if self._symbol.is_used() or not index.around(origin)[0].startswith("export "):
            return None
        name = os.path.basename(origin.path).encode()
        argument = re.compile(rb"""\b(?!import|require)\w+\(\s*["'][\w./-]*\b%b["']""" % re.escape(name))
        paths = files_containing(index.snapshot, name, index.is_same_language)
        return next((path for path in paths if not is_test(path) and argument.search(index.document(path).data)), None)

    def reader_of_module(self) -> str | None:
        origin = self._symbol.origin
        if self._index.name.startswith("_") or not self._index.rules.nodes.heritage:
            return None
        module = self._index.module_name(origin.path)
        paths = files_containing(self._index.snapshot, module.encode(), self._index.is_same_language)
        index = NameIndex(self._index.snapshot, self._index.rules, module, paths)
        imported = {each.path for each in index.code if _imports_module(index, each)}
        uses = (each for each in index.code if each.path in imported and each.role == "name" and not each.arguments)
        takers = list(self._flow.takers(each for each in uses if not _is_variable(index, each)))
        listing = (
            each for each in takers if re.search(r"\b(dir|vars|getmembers|keys|entries)\(|__dict__", each.source.text)
        )
        return next((f"`{each.callee}`" for each in (*self._outside(iter(takers)), *listing)), None)


def _imports_module(index: NameIndex, each: Occurrence) -> bool:
    return each.role == "import" or index.around(each)[0].endswith("* as ")


def _is_variable(index: NameIndex, use: Occurrence) -> bool:
    return any(each.declares for each in index.binders(use) if not _imports_module(index, each))
