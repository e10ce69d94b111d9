"""Python's import statements: reading them, and rewriting them with their layout and comments kept."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from lspedit.refactor.model.lists import without_items
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document, Edit, readable

_KEYWORD = re.compile(rb"\b(?:lazy )?import\b")
_GAP = re.compile(rb"[\s\\]+")
_REST_OF_LINE = re.compile(rb"[ \t]*(#[^\r\n]*)?(?=[\r\n]|\Z)")


class ModuleName(NamedTuple):
    level: int
    """The number of leading dots."""
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return "." * self.level + ".".join(self.parts)

    @staticmethod
    def absolute(dotted: str) -> ModuleName:
        return ModuleName(0, tuple(dotted.split(".")))

    def child(self, name: str) -> ModuleName:
        return ModuleName(self.level, (*self.parts, name))


class Item(NamedTuple):
    """One of the names after `import`."""

    start: int
    end: int
    name: str
    alias: str | None

    @property
    def bound(self) -> str:
        return self.alias or self.name.partition(".")[0]


class Statement(NamedTuple):
    start: int
    end: int
    source: ModuleName | None
    """What stands after `from`."""
    source_span: tuple[int, int]
    items: tuple[Item, ...]
    is_lazy: bool


class Import(NamedTuple):
    """What an item should become. An empty source makes a plain `import`."""

    source: str
    name: str
    alias: str | None = None
    is_lazy: bool = False

    @property
    def item(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name


@lru_cache(maxsize=64)
def statements_in(path: str, document: Document) -> tuple[Statement, ...]:
    if b"import" not in document.data or (parsed := parse(path, document)) is None:
        return ()
    keywords = (
        parsed.root.descendant_for_byte_range(found.start(), found.start() + 1)
        for found in _KEYWORD.finditer(document.data)
    )
    nodes = (keyword.parent for keyword in keywords if keyword and keyword.type == "import")
    return tuple(
        _statement(node, document.data.startswith(b"lazy", node.start_byte))
        for node in nodes
        if node and node.type in ("import_statement", "import_from_statement", "future_import_statement")
    )


def _text(node: Node | None) -> str:
    return readable(_GAP.sub(b"", node.text or b"")) if node else ""


def _statement(node: Node, is_lazy: bool) -> Statement:
    names = node.children_by_field_name("name") or [each for each in node.children if each.type == "wildcard_import"]
    items = tuple(
        Item(
            *name.byte_range,
            _text(name.child_by_field_name("name") or name),
            _text(name.child_by_field_name("alias")) or None,
        )
        for name in names
    )
    module = node.child(1) if node.type.startswith("future") else node.child_by_field_name("module_name")
    if module is None:
        return Statement(*node.byte_range, None, (0, 0), items, is_lazy)
    dotted = _text(module).lstrip(".")
    source = ModuleName(len(_text(module)) - len(dotted), tuple(filter(None, dotted.split("."))))
    return Statement(*node.byte_range, source, module.byte_range, items, is_lazy)


def rewritten(
    document: Document, statement: Statement, wanted: Sequence[Import], extra: Iterable[Import] = ()
) -> Iterator[Edit]:
    """Edits that make each item the import wanted of it. Those that no longer fit go on lines of their own."""
    old_source = str(statement.source or "")
    sources = [each.source for each in wanted]
    kept = old_source if old_source in sources else next(filter(None, sources), None) if old_source else None
    leaving = [each for each in wanted if each.source != kept]
    added = ["lazy " * statement.is_lazy + each for each in _statements([*leaving, *extra])]
    if kept is None:
        yield Edit(statement.start, statement.end, added.pop(0).encode())
    else:
        if kept != old_source:
            yield Edit(*statement.source_span, kept.encode())
        for item, new in zip(statement.items, wanted, strict=True):
            if new.source == kept and (item.name, item.alias) != (new.name, new.alias):
                yield Edit(item.start, item.end, new.item.encode())
        yield from without_items(
            document, [item[:2] for item in statement.items], [source != kept for source in sources]
        )
    if added:
        yield _appended(document, statement, added)


def _statements(imports: Sequence[Import]) -> list[str]:
    by_source: dict[str, list[str]] = {}
    for each in imports:
        by_source.setdefault(each.source, []).append(each.item)
    plain = [f"import {item}" for item in by_source.pop("", ())]
    return plain + [f"from {source} import {', '.join(items)}" for source, items in by_source.items()]


def _appended(document: Document, statement: Statement, added: list[str]) -> Edit:
    indent = document.data[document.line_start(document.line_at(statement.start)) : statement.start]
    rest = _REST_OF_LINE.match(document.data, statement.end)
    if indent.strip() or not rest:
        return Edit(statement.end, statement.end, "".join(f"; {each}" for each in added).encode())
    return Edit(rest.end(), rest.end(), b"".join(document.newline + indent + each.encode() for each in added))
