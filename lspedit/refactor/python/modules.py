"""A Python project's modules: which file an import means, how to spell one, and adding or dropping an import."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from posixpath import commonpath, dirname
from typing import NamedTuple

from tree_sitter import Node

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.model.lists import lines_before, with_item, without_items, without_statement
from lspedit.refactor.model.relocation import all_files
from lspedit.refactor.python.resolver import location_of, parts_under, resolver_for
from lspedit.refactor.python.statements import Import, Item, ModuleName, Statement, statements_in
from lspedit.syntax.memo import by_content
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import ancestry_at, find_occurrences
from lspedit.text.document import EMPTY, Document, Edit
from lspedit.text.notebook import is_notebook

_LONGEST_CHAIN = 8
_LONGEST_LINE = 88


class Placed(NamedTuple):
    """An import statement of the module's own scope."""

    statement: Statement
    holder: str
    """The type of the top-level statement around it, if any; "typing" under `if TYPE_CHECKING`."""


@by_content(entries=4096)
def module_imports(path: str, document: Document, _: None = None) -> tuple[Placed, ...]:
    placed = []
    for statement in statements_in(path, document):
        around = [each.node for each in ancestry_at(path, document, statement.end - 1).ancestors[1:]]
        around = list(takewhile(lambda node: "import" not in node.type, around))
        if not any(node.type in ("function_definition", "class_definition") for node in around):
            is_typing = around and _is_typing_block(around[0]) and around[1].type == "block"
            placed.append(Placed(statement, "typing" if is_typing else around[0].type if around else ""))
    return tuple(placed)


def _is_typing_block(node: Node) -> bool:
    return node.type == "if_statement" and text_of(node.child_by_field_name("condition")).endswith("TYPE_CHECKING")


class Modules:
    def __init__(self, snapshot: Snapshot, *new_files: str) -> None:
        self._snapshot, self._root = snapshot, snapshot.root.with_slashes
        self._files = all_files(snapshot).union(new_files)
        self.resolver = resolver_for(self._root, self._files)
        self.file_at, self.packages_of = cache(self._file_at), cache(self._packages_of)

    def absolute(self, path: str) -> str:
        return f"{self._root}/{path}"

    def _file_at(self, location: str) -> str | None:
        paths = ((location + suffix)[len(self._root) + 1 :] for suffix in ("/__init__.py", ".py", ".pyi"))
        return next((path for path in paths if path in self._files), None)

    def file_of(self, name: ModuleName | None, importer: str) -> str | None:
        found = name and self.resolver.resolve(name, self.absolute(importer))
        return self.file_at(found.location) if found else None

    def _packages_of(self, path: str) -> list[str]:
        """The files of the packages around a module, the outermost first."""
        above = self.resolver.upward(dirname(location_of(self.absolute(path))))
        return [file for folder in above if folder in self.resolver.packages and (file := self.file_at(folder))][::-1]

    def spelled(self, path: str, importer: str, is_relative: bool, bases: Iterable[str]) -> ModuleName | None:
        """How one file imports another, if it can. `bases` are the folders that are known to be on the module path."""
        location, folder = location_of(self.absolute(path)), dirname(self.absolute(importer))
        anchor = commonpath([folder, location])
        relative = parts_under(location, anchor) if self.resolver.is_packaged(anchor) else None
        names = [] if relative is None else [ModuleName(folder[len(anchor) :].count("/") + 1, tuple(relative))]
        for base in bases:
            name = ModuleName(0, tuple(parts_under(location, base) or ()))
            found = name.parts and self.resolver.resolve(name, self.absolute(importer))
            if found and found.is_certain and found.location == location:
                names.insert(len(names) if is_relative else len(names) - (relative is not None), name)
        return next(iter(names), None)

    def with_import(self, path: str, document: Document, wanted: Import, for_typing: bool = False) -> Edit | None:
        """An edit that adds an import beside its like. None if the module has it already."""
        placed = module_imports(path, document, None)
        usable = (each.statement for each in placed if each.holder in ("", "typing" * for_typing))
        if any(imported(statement, item) == wanted for statement in usable for item in statement.items):
            return None
        limit = _start_of_code(path, document)
        peers = [each.statement for each in placed if each.holder == "typing" * for_typing]
        peers = [each for each in peers if (for_typing or each.start < limit) and _has_its_lines(document, each)]
        for statement in peers:
            is_alike = wanted.source and str(statement.source) == wanted.source and statement.is_lazy == wanted.is_lazy
            if is_alike and "*" not in (wanted.name, statement.items[0].name):
                return _with_item(document, statement, wanted)
        text = f"from {wanted.source} import {wanted.item}" if wanted.source else f"import {wanted.item}"
        text = "lazy " * wanted.is_lazy + text
        if not peers:
            return _first_import(path, document, text, for_typing)
        key = self._order(path, wanted)
        keys = [self._order(path, imported(each, each.items[0])) for each in peers]
        earlier = [index for index, each in enumerate(keys) if each <= key]
        index = earlier[-1] + 1 if earlier else 0
        indent = document.data[document.line_start(document.line_at(peers[0].start)) : peers[0].start].decode()
        if index < len(peers) and keys[index][0] == key[0] and (not index or keys[index - 1][0] != key[0]):
            return lines_before(document, document.line_at(peers[index].start), indent + text)
        if not index:
            return lines_before(document, document.line_at(peers[0].start), f"{indent}{text}\n")
        gap = "\n" * (keys[index - 1][0] != key[0])
        return lines_before(document, document.line_at(peers[index - 1].end - 1) + 1, gap + indent + text)

    def _order(self, path: str, each: Import) -> tuple[int, bool, str]:
        """As isort has it: the future, the standard library, others' packages, the project's, and relative ones."""
        module = each.source or each.name
        if module.startswith("."):
            return 4, True, module
        head = module.partition(".")[0]
        is_own = self.resolver.resolve(ModuleName.absolute(head), self.absolute(path)) is not None
        group = 0 if head == "__future__" else 3 if is_own else 1 if head in sys.stdlib_module_names else 2
        return group, bool(each.source), module

    def origin_of(self, path: str, name: str, depth: int = 0) -> tuple[str, str] | None:
        """The file that defines a name which a module has, and what it is called there."""
        document = self._snapshot.document(path) or EMPTY
        for statement, _ in module_imports(path, document, None) if depth < _LONGEST_CHAIN else ():
            for item in statement.items:
                if item.bound in (name, "*") and (home := self.file_of(statement.source, path)):
                    found = self.origin_of(home, name if item.name == "*" else item.name, depth + 1)
                    if found:
                        return found
        same = find_occurrences(path, document, name)
        return (
            (path, name) if any(each.declares and each.binding and not each.binding.labels for each in same) else None
        )


def origin_of(snapshot: Snapshot, path: str, name: str) -> tuple[str, str] | None:
    return Modules(snapshot).origin_of(path, name)


def imported(statement: Statement, item: Item) -> Import:
    return Import(str(statement.source or ""), item.name, item.alias, statement.is_lazy)


def without_imports(path: str, document: Document, statement: Statement, leaves: list[bool]) -> Iterator[Edit]:
    """An `if TYPE_CHECKING` goes with its last import."""
    if not all(leaves):
        yield from without_items(document, [item[:2] for item in statement.items], leaves)
        return
    around = [each.node for each in ancestry_at(path, document, statement.end - 1).ancestors]
    block = next((node for node in reversed(around) if node.type == "block"), None)
    if block is None or sum(not child.is_extra for child in block.named_children) > 1:
        yield without_statement(document, statement.start, statement.end)
    elif block.parent and _is_typing_block(block.parent) and not block.parent.child_by_field_name("alternative"):
        yield without_statement(document, *block.parent.byte_range)
    else:
        yield Edit(statement.start, statement.end, b"pass")


def _with_item(document: Document, statement: Statement, wanted: Import) -> Edit:
    items = statement.items
    index = sum((not each.name.isupper(), each.name) < (not wanted.name.isupper(), wanted.name) for each in items)
    text = document.data[statement.start : statement.end]
    line = document.line(document.line_at(statement.start))
    if len(text.splitlines()) > 1 or b"(" in text or len(line) + len(wanted.item) + 2 <= _LONGEST_LINE:
        return with_item(document, [each[:2] for each in items], wanted.item, index)
    names = [document.data[each.start : each.end] for each in items]
    names.insert(index, wanted.item.encode())
    indent = document.newline + line[: len(line) - len(line.lstrip())]
    listed = b"".join(b"%b    %b," % (indent, name) for name in names)
    return Edit(items[0].start, items[-1].end, b"(%b%b)" % (listed, indent))


def _has_its_lines(document: Document, statement: Statement) -> bool:
    lead = document.data[document.line_start(document.line_at(statement.start)) : statement.start]
    rest = document.data[statement.end : document.line_end(document.line_at(statement.end - 1))].strip()
    return not lead.strip() and rest[:1] in (b"", b"#")


def _code_nodes(path: str, document: Document) -> list[Node]:
    return [node for node in ancestry_at(path, document, 0).parsed.root.named_children if not node.is_extra]


def _start_of_code(path: str, document: Document) -> int:
    """An import must stand before this, to serve all of the module."""
    defining = (node for node in _code_nodes(path, document) if node.type.endswith("_definition"))
    return next((node.start_byte for node in defining), len(document.data))


def _first_import(path: str, document: Document, text: str, for_typing: bool) -> Edit:
    """After the docstring, the leading imports and the comments that head the file."""
    if is_notebook(path):
        first_code = re.search(rb"(?m)^# %%$", document.data)
        return lines_before(document, document.line_at(first_code.start() if first_code else 0) + 1, text)
    line = 1
    for index, node in enumerate(_code_nodes(path, document)):
        is_docstring = not index and node.type == "expression_statement" and node.named_children[0].type == "string"
        if not (is_docstring or node.type.startswith("future") or (for_typing and node.type.startswith("import"))):
            break
        line = document.line_at(node.end_byte - 1) + 1
    heading = line
    while line == 1 and document.line(heading).startswith(b"#"):
        heading += 1
    is_apart = not document.line(heading).strip()
    line = heading if is_apart else line + document.line(1).startswith(b"#!") * (line == 1)
    line += document.line(line).startswith(b"# -*-")
    text = f"if TYPE_CHECKING:\n    {text}" if for_typing else text
    rest = document.data[document.line_start(line) :]
    following = rest.lstrip()
    blanks = rest[: len(rest) - len(following)].count(b"\n")
    wanted = 2 if following.startswith((b"def ", b"class ", b"async ", b"@", b"#")) else 1 if following else 0
    return lines_before(document, line, "\n" * (line > 1) + text + "\n" * max(wanted - blanks, 0))
