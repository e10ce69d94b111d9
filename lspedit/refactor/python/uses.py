"""How one Python file uses the names that its imports bind."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lspedit.refactor.python.statements import Item, statements_in
from lspedit.syntax.names.occurrences import TEXT, Occurrence, find_occurrences
from lspedit.syntax.names.trail import text_of
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document

_NOT_BARE = TEXT | {"member", "keyword", "module", "original", "field"}
_CHAINS = ("attribute", "dotted_name")


class Link(NamedTuple):
    """One name of `a.b.c`."""

    start: int
    end: int
    name: str


class Use(NamedTuple):
    """An expression that is a module."""

    start: int
    end: int
    location: str


class Names:
    def __init__(self, path: str, document: Document) -> None:
        self._path = path
        self._document = document

    def _bare(self, name: str) -> list[Occurrence]:
        return [each for each in find_occurrences(self._path, self._document, name) if each.role not in _NOT_BARE]

    def _sharing(self, item: Item) -> list[Occurrence]:
        """The occurrences of the variable that an import binds."""
        bare = self._bare(item.bound)
        scopes = [each.binding for each in bare if item.start <= each.start < item.end]
        return [each for each in bare if each.binding in scopes]

    def is_free(self, name: str, but_for_modules: bool = False) -> bool:
        """`but_for_modules` lets `import NAME.x` pass, since another such import binds the same package."""
        statements = statements_in(self._path, self._document) if but_for_modules else ()
        plain = {item.start for each in statements if not each.source for item in each.items if not item.alias}
        bare = self._bare(name)
        return not bare or {each.start in plain for each in bare if each.role != "name"} == {True}

    def is_only_bound_by(self, items: Sequence[Item]) -> bool:
        starts = {item.start for item in items}
        return all(
            (each.role == "name" or each.start in starts) and each.binding and each.binding.reach != "member"
            for item in items
            for each in self._sharing(item)
        )

    def is_in_string(self, name: str) -> bool:
        """Whether a string may use a name, as a quoted annotation or a doctest does."""
        data = self._document.data
        return any(
            each.role in TEXT and data.startswith(b".", each.end) and data[each.end + 1 : each.end + 2].isalpha()
            for each in find_occurrences(self._path, self._document, name)
            if not data.endswith((b".", b"/"), 0, each.start)
        )

    def chains(self, item: Item) -> Iterator[list[Link]]:
        """Each use of an import, with the attributes that follow it."""
        parsed = parse(self._path, self._document)
        imports = [range(each.start, each.end) for each in statements_in(self._path, self._document)]
        for each in self._sharing(item) if parsed else ():
            if each.role != "name" or any(each.start in span for span in imports):
                continue
            assert parsed
            chain = [Link(each.start, each.end, item.bound)]
            node = parsed.root.descendant_for_byte_range(each.start, each.end)
            while node and node.start_byte == each.start and (node := node.parent) and node.type in _CHAINS:
                names = node.named_children[1:] if node.start_byte == each.start else []
                chain += (Link(*name.byte_range, text_of(name)) for name in names if not name.is_extra)
            yield chain
