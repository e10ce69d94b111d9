"""Finds definitions anywhere in a workspace by their names, with no server.

    definitions(snapshot, "Cart.total")    the method, in whichever file
    definitions(snapshot, "test_*_cart")   a glob

Only the files that hold the name are parsed, and what each defines under it is remembered.
"""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from lspedit.documents.protection import is_generated
from lspedit.documents.search import files_containing
from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.model.name_index import is_test
from lspedit.results import Refusal
from lspedit.syntax.blocks.find import Block, blocks_ending_in, walk
from lspedit.syntax.blocks.members import VALUE_KINDS
from lspedit.syntax.languages import language_for
from lspedit.syntax.memo import by_content
from lspedit.syntax.parsing import parse
from lspedit.text.document import EMPTY, Document

# A minified line would be copied for each use of the name.
_SHORT_LINES = 200
_WILDCARDS = re.compile(r"[*?]")


class Definition(NamedTuple):
    path: str
    line: int
    kind: str
    name: str
    """With the names of the blocks around it."""


def definitions(snapshot: Snapshot, symbol: str, among: Callable[[str], bool] = bool) -> list[Definition]:
    """The best first: in code, outside the tests, a type or function before a value, and at the top level."""
    symbol = symbol.removeprefix("#").strip()
    word = max(re.findall(r"\w+", re.split(r"\.|::", symbol)[-1]) or re.findall(r"\w+", symbol), key=len, default="")
    paths = files_containing(snapshot, word.encode(), lambda path: language_for(path) is not None and among(path))
    ranked = []
    for path in paths:
        document = snapshot.document(path) or EMPTY
        if found := _defined_in(path, document, symbol):
            rank = file_rank(path, document)
            ranked += [(rank, each.kind in VALUE_KINDS, each.name != symbol, each) for each in found]
    return [each for *_, each in sorted(ranked)]


def file_rank(path: str, document: Document) -> int:
    """Lower for a file that a search is more likely to be after."""
    is_code = (language := language_for(path)) is not None and language.is_code
    return 3 if is_generated(path, document) else 2 if not is_code else is_test(path)


@by_content(entries=20_000)
def _defined_in(path: str, document: Document, symbol: str) -> tuple[Definition, ...]:
    if not _may_define(path, document, symbol) or (parsed := parse(path, document)) is None:
        return ()
    try:
        is_glob = _WILDCARDS.search(symbol)
        blocks = [each for each in walk(parsed) if _fits(each, symbol)] if is_glob else []
        blocks = blocks or blocks_ending_in(parsed, symbol)
    except Refusal:
        return ()
    return tuple(dict.fromkeys(Definition(path, document.line_at(b.name_start), b.kind, b.path) for b in blocks))


def _may_define(path: str, document: Document, symbol: str) -> bool:
    """Most files that hold a name only use it, and a look at its lines is far quicker than a parse."""
    language, name = language_for(path), symbol.rpartition(".")[2]
    if not (language and language.spec.defining and re.fullmatch(r"[\w*?]+", name)):
        return True
    word, pattern = max(_WILDCARDS.split(name), key=len), language.spec.defining
    lines = (line.lstrip() for line in document.text.splitlines() if word in line)
    if word == name and len(document.data) < _SHORT_LINES * document.line_count:
        # Compiling a pattern for each name would take longer than the rest of the search.
        lines = (each for line in lines for each in _with_each_replaced(line, name))
    else:
        pattern = pattern.replace("NAME", name.replace("*", r"\w*").replace("?", r"\w"))
    return any(map(re.compile(pattern).match, lines))


def _with_each_replaced(line: str, name: str) -> Iterator[str]:
    start = -1
    while (start := line.find(name, start + 1)) >= 0:
        yield f"{line[:start]}NAME{line[start + len(name) :]}"


def _fits(block: Block, glob: str) -> bool:
    return fnmatchcase(".".join(block.names[-glob.count(".") - 1 :]), glob)
