"""Adds and drops imports in the Python files of one move of definitions."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename, dirname

from lspedit.documents.search import files_containing
from lspedit.refactor.model.extraction import Extraction
from lspedit.refactor.python.module_move import is_python
from lspedit.refactor.python.module_names import outside_uses, own_uses, star_importers
from lspedit.refactor.python.modules import Modules, module_imports, without_imports
from lspedit.refactor.python.resolver import Resolution, location_of
from lspedit.refactor.python.statements import Import, ModuleName, statements_in
from lspedit.results import Refusal
from lspedit.syntax.names.occurrences import find_occurrences

_KEPT_ON_PURPOSE = re.compile(rb"#.*(noqa|unused|re-?export)")


class ImportEditor:
    def __init__(self, move: Extraction, modules: Modules) -> None:
        self.move, self.modules = move, modules
        self._source, self._dest = move.source, move.dest

    @cached_property
    def _is_relative(self) -> bool:
        """Whether the source, or else its package, imports its neighbours by dots."""
        for path in (self._source, *self.modules.packages_of(self._source)[-1:]):
            own = [each.source for each in statements_in(path, self.move.original(path))]
            if own := [each for each in own if each and self.modules.file_of(each, path)]:
                return 2 * sum(each.level > 0 for each in own) >= len(own)
        return False

    @cached_property
    def _bases(self) -> list[str]:
        """The folders through which the source is imported, or else its own; then those through which it imports."""
        move, resolver, source = self.move, self.modules.resolver, self.modules.absolute(self._source)

        def resolved(path: str) -> Iterator[Resolution]:
            for statement in statements_in(path, move.original(path)):
                names = (
                    statement.source.child(item.name) if statement.source else ModuleName.absolute(item.name)
                    for item in statement.items
                )
                found = (
                    resolver.resolve(name, self.modules.absolute(path)) for name in (statement.source, *names) if name
                )
                yield from (each for each in found if each and each.base and each.is_certain)

        importers = files_containing(move.snapshot, basename(location_of(source)).encode(), is_python)
        through = (each for path in importers for each in resolved(path) if each.location == location_of(source))
        first = next(through, None)
        own = first.base if first else resolver.base_of(dirname(source))
        return list(dict.fromkeys(filter(None, [own, *(each.base for each in resolved(self._source))])))

    def spelled(self, path: str, importer: str, is_relative: bool | None = None) -> str:
        name = self.modules.spelled(
            path, importer, self._is_relative if is_relative is None else is_relative, self._bases
        )
        if name is None or (not name.level and name.parts[0] in sys.stdlib_module_names and path == self._dest):
            advice = "Choose a `dest` on the module path, with a name that no other module has."
            raise Refusal("invalid", f"{importer} would need {path}, which no import there can name. {advice}")
        return str(name)

    def add(self, path: str, wanted: Import, for_typing: bool = False) -> None:
        if for_typing and not any(each.holder == "typing" for each in module_imports(path, self.move.text(path), None)):
            self.add(path, Import("typing", "TYPE_CHECKING"))
        if edit := self.modules.with_import(path, self.move.text(path), wanted, for_typing):
            self.move.edit(path, [edit])

    def drop_if_unused(self, path: str, name: str) -> None:
        """Unless another file takes it from there."""
        move = self.move
        if path.endswith("__init__.py") or any(own_uses(path, move.text(path), name)):
            return
        if any(each.path != path for each in outside_uses(move.snapshot, self.modules, path, name)):
            return
        if any(
            find_occurrences(each, move.text(each), name) for each in star_importers(move.snapshot, self.modules, path)
        ):
            return
        for statement, holder in reversed(module_imports(path, move.text(path), None)):
            document = move.text(path)
            lines = [document.line(document.line_at(item.end)) for item in statement.items]
            leaves = [
                item.bound == name and item.alias != item.name and not _KEPT_ON_PURPOSE.search(line)
                for item, line in zip(statement.items, lines, strict=True)
            ]
            if any(leaves) and holder in ("", "typing"):
                move.edit(path, without_imports(path, document, statement, leaves))
                if holder == "typing":
                    self.drop_if_unused(path, "TYPE_CHECKING")
                    return

    def origin(self, path: str, name: str) -> object:
        """Equal for two names that mean the same."""
        if origin := self.modules.origin_of(path, name):
            return origin
        for statement, _ in module_imports(path, self.move.original(path), None):
            for item in (each for each in statement.items if each.bound == name):
                module = statement.source.child(item.name) if statement.source else ModuleName.absolute(item.name)
                return (self.modules.file_of(module, path) or str(module)) if statement.source or item.alias else name
        return None
