"""A moved Python module's name outside imports: in strings, doctests, configuration and prose."""

import re
from collections.abc import Iterator
from itertools import groupby
from posixpath import basename, dirname

from lspedit.refactor.model.relocation import Certainty, NameSet, Reference
from lspedit.refactor.python.module_move import ModuleMove, is_python
from lspedit.refactor.python.resolver import is_within, location_of, parts_under
from lspedit.syntax.names.occurrences import Occurrence, find_occurrences, offsets_of
from lspedit.text.document import readable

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
        # Beside a module's whole name, its last part is a key or a label.
        lines = {document.line_at(each.start) for each in found}
        for each in self._relative_names(path) if is_python(path) else ():
            if document.line_at(each.start) not in lines:
                yield each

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
        if is_python(path) and role not in ("string", "listed", "comment"):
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
