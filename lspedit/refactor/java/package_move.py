"""What a move of Java files to another folder calls for, since a file's folder is its package.

    src/shop/Cart.java  to  src/shop/model/Cart.java

The file gets `package shop.model;`, `shop.Cart` becomes `shop.model.Cart` in all code, and the files that saw each
other through their package get imports. `package_access` asks about what is not public.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from lspedit.refactor.model.lists import lines_before, without_statement
from lspedit.refactor.model.relocation import Certainty, Reference, Relocation
from lspedit.syntax.blocks.find import blocks
from lspedit.syntax.names.occurrences import TEXT, ancestry_at, find_occurrences
from lspedit.syntax.names.packages import package_clause, package_of, source_root
from lspedit.syntax.parsing import parse
from lspedit.text.document import Edit, readable

_IMPORT = re.compile(rb"(?m)^[ \t]*import\s+(static\s+)?([^\s;]+)\s*;")
_PACKAGE = re.compile(r"((?!\d)[\w$]+(\.|$))*")
_USUAL_ROOT = re.compile(r"(.*/)?src/[^/]+/java(?=/|$)")
_RESOURCE = re.compile(rb'\bgetResource\w*\(\s*(?!"/)|\bgetPackage(Name)?\(')


def package_references(move: Relocation) -> Iterator[Reference]:
    if any(old.endswith(".java") for old in move.moved):
        yield from PackageMove(move).references()


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".java")


def _ask(path: str, offset: int, reason: str) -> Reference:
    return Reference(path, offset, offset, None, "unresolved", reason)


class PackageMove:
    def __init__(self, move: Relocation) -> None:
        self._move = move
        files = sorted(path for path in move.before if path.endswith(".java"))
        self.old = {path: package_of(move.document(path)) for path in files}
        self.new = dict(self.old)
        self._roots = {source_root(path, move.document(path)) for path in files} - {None}
        self._types = cache(self._types_in)
        for old in filter(move.changes_folder, files):
            if (package := self._package_at(old)) is not None:
                self.new[old] = package

    def _types_in(self, path: str) -> list[str]:
        parsed = parse(path, self._move.document(path))
        return [block.name for block in blocks(parsed)] if parsed else []

    def _package_at(self, old: str) -> str | None:
        """That of a file's new folder. A source root that moves with its packages changes none."""
        folder, own = posixpath.dirname(self._move.moved[old]), source_root(old, self._move.document(old))
        if own and own in self._move.moved_folders and not self._move.moved_folders[own].startswith(f"{own}/"):
            return self.old[old]
        usual = _USUAL_ROOT.match(folder)
        roots = [
            root
            for root in self._roots
            if root is not None and f"/{folder}/".startswith(f"/{root}/".replace("//", "/"))
        ]
        root = max([*roots, usual[0]] if usual else roots, key=len, default=None)
        package = None if root is None else folder[len(root) :].strip("/").replace("/", ".")
        return package if package is not None and _PACKAGE.fullmatch(package) else None

    def references(self) -> Iterator[Reference]:
        move = self._move
        for old in filter(self.old.__contains__, move.moved):
            if _stem(old) != _stem(move.moved[old]) and _stem(old) in self._types(old):
                yield _ask(old, 0, f"holds `{_stem(old)}`, which must have the name of its file; `move` renames both")
            if move.changes_folder(old) and self._package_at(old) is None:
                yield _ask(old, 0, "its new folder is no package below a source root")
        moved = [path for path in self.old if self.new[path] != self.old[path]]
        targets: dict[str, set[str]] = defaultdict(set)
        for path, package in self.old.items():
            targets[package].add(self.new[path])
        emptied = {old: min(new) for old, new in targets.items() if old and old not in new}
        full_names = {
            f"{self.old[path]}.{name}": f"{self.new[path]}.{name}".lstrip(".")
            for path in moved
            for name in self._types(path)
            if self.old[path]
        }
        for path in moved:
            yield from self._own_clause(path)
        yield from self._spelled(full_names, emptied)
        for path in self.old if moved else ():
            yield from self._imports(path, moved, emptied)

    def _own_clause(self, path: str) -> Iterator[Reference]:
        document, package = self._move.document(path), self.new[path]
        if (clause := package_clause(document)) and package:
            yield Reference(path, *clause.span(1), package)
        elif clause:
            start = document.data.rindex(b"package", 0, clause.start(1))
            yield _as_reference(path, without_statement(document, start, clause.end()))
        else:
            yield _as_reference(path, lines_before(document, 1, f"package {package};\n"))
        for found in _RESOURCE.finditer(document.data):
            if not self._move.is_prose(path, found.start()):
                yield _ask(path, found.start(), "depends on the package of its class")

    def _spelled(self, full_names: dict[str, str], emptied: dict[str, str]) -> Iterator[Reference]:
        """The full names of moved classes, and of packages that are left empty."""
        move, names = self._move, emptied | full_names
        if not names:
            return
        either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        pattern, packages = re.compile(rf"(?<![\w.])(?:{either})(?!\w)".encode()), {*self.old.values()}
        for path in move.files_with({name.rpartition(".")[2] for name in names}):
            data = move.document(path).data
            for found in pattern.finditer(data):
                name, rest = readable(found[0]), re.match(rb"\.[\w*]+", data[found.end() : found.end() + 200])
                if name in emptied and ((rest and name + readable(rest[0]) in packages) or "." not in name):
                    continue
                if certainty := self._certainty(path, found.start(), name in full_names):
                    yield Reference(path, *found.span(), names[name], certainty, f"may mean `{name}`, which moves")
        for path in move.before:
            if posixpath.basename(path) in full_names:
                yield _ask(path, 0, "has the full name of a class that moves")

    def _certainty(self, path: str, offset: int, is_class: bool) -> Certainty | None:
        move = self._move
        if not path.endswith(".java"):
            return "mention" if move.is_prose(path, offset) else "unresolved"
        ancestry = ancestry_at(path, move.document(path), offset)
        if "string" in ancestry.leaf.type:
            return "unresolved"
        if is_class or path.endswith("module-info.java"):
            return "certain" if is_class else "unresolved"
        # A package's own clause, and an import of all of it, are seen to elsewhere.
        return "mention" if "comment" in ancestry.leaf.type else None

    def _imports(self, path: str, moved: list[str], emptied: dict[str, str]) -> Iterator[Reference]:
        """Each class that the file names without a package must be the one that it was."""
        move, document = self._move, self._move.document(path)
        imports = list(_IMPORT.finditer(document.data))
        named = {readable(each[2]).rpartition(".")[2] for each in imports} | {*self._types(path)} if imports else set()
        starred = {readable(each[2])[:-2]: each for each in imports if each[2].endswith(b".*") and not each[1]}
        for package in starred.keys() & emptied.keys():
            yield Reference(path, *starred[package].span(2), f"{emptied[package]}.*")
        was_seen = {self.old[path], *starred}
        is_seen = {self.new[path], *(emptied.get(package, package) for package in starred)}
        others = [each for each in self.old if self.old[each] in was_seen or self.new[each] in is_seen]
        needed = set()
        for other in others if path in moved or starred.keys() & emptied.keys() else set(others).intersection(moved):
            was, now = self.old[other] in was_seen, self.new[other] in is_seen
            for name in self._types(other) if was != now and other != path else ():
                if name in named or (offset := self._first_bare_use(path, name)) is None:
                    continue
                if now:
                    yield _ask(path, offset, f"`{name}` may now mean the class in {move.final(other)}")
                elif self.new[other]:
                    needed.add(f"{self.new[other]}.{name}")
                else:
                    yield _ask(path, offset, f"`{name}` would be in no package, from where it cannot be imported")
        yield from self._added(path, imports, sorted(needed))

    def _first_bare_use(self, path: str, name: str) -> int | None:
        found = [each for each in find_occurrences(path, self._move.document(path), name) if each.role not in TEXT]
        is_own = any(each.role == "definition" for each in found)
        return next((each.start for each in found if each.role == "name" and not is_own), None)

    def _added(self, path: str, imports: list[re.Match[bytes]], names: list[str]) -> Iterator[Reference]:
        """Each in its alphabetical place among the imports of classes."""
        document, plain = self._move.document(path), [each for each in imports if not each[1]]
        lines: dict[int, list[str]] = defaultdict(list)
        last = (plain or imports)[-1] if imports else package_clause(document)
        for name in names:
            later = next((each for each in plain if readable(each[2]) > name), None)
            line = document.line_at(later.start()) if later else document.line_at(last.end() - 1) + 1 if last else 1
            lines[line].append(f"import {name};")
        for line, texts in lines.items():
            text = "\n".join(texts)
            yield _as_reference(
                path, lines_before(document, line, text if plain else f"\n{text}" if last else f"{text}\n")
            )


def _as_reference(path: str, edit: Edit) -> Reference:
    return Reference(path, edit.start, edit.end, readable(edit.new))
