"""Syntax trees: parsed once for each content, and incrementally after an edit."""

import re
from _thread import allocate_lock
from collections.abc import Sequence
from typing import Any

lazy from tree_sitter import Node, Parser, Tree

from lspedit import limits
from lspedit.syntax.languages import Language, language_in
from lspedit.text.change import FileChange
from lspedit.text.document import BOM, Document, Edit
from lspedit.text.notebook import as_python, is_notebook

# A node takes about 100 bytes.
_CACHED_NODES = 300_000
_CACHED_TREES = 256
_EDITS_WORTH_REUSE = 200


class Parsed:
    """A document with its tree. `source` is its bytes as parsed: the same offsets, but every line ends in LF."""

    def __init__(self, path: str, language: Language, document: Document, tree: Tree, source: bytes) -> None:
        self.path = path
        self.language = language
        self.document = document
        self.tree = tree
        self.source = source
        self.spec = language.spec
        self.root: Node = tree.root_node
        self._indexes: dict[int, int] = {}
        self.memo: dict[str, Any] = {}
        """What has been worked out about its blocks, for the next lookup in the same call."""

    def index_of(self, node: Node) -> int:
        """A node's place in its list, comments aside."""
        if node.id not in self._indexes and (parent := node.parent):
            items = (child for child in parent.named_children if not child.is_extra)
            self._indexes.update((item.id, index) for index, item in enumerate(items))
        return self._indexes.get(node.id, 0)


class _Trees:
    """The trees used last. The newest two always stay: they are a change's before and after."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._trees: dict[tuple[str, bytes], tuple[Tree, int]] = {}
        self._weight = 0

    def get(self, language: Language, document: Document) -> Tree | None:
        key = language.name, document.digest
        with self._lock:
            if entry := self._trees.pop(key, None):
                self._trees[key] = entry
        return entry[0] if entry else None

    def put(self, language: Language, document: Document, tree: Tree) -> None:
        key = language.name, document.digest
        weight = tree.root_node.descendant_count + len(document.data) // 100 + _CACHED_NODES // _CACHED_TREES
        with self._lock:
            self._weight += weight - self._trees.pop(key, (tree, 0))[1]
            self._trees[key] = tree, weight
            while self._weight > _CACHED_NODES and len(self._trees) > 2:
                self._weight -= self._trees.pop(next(iter(self._trees)))[1]


_trees = _Trees()


def parse(path: str, document: Document) -> Parsed | None:
    """None where there is no grammar, or the document is past what can be parsed."""
    return _parsed(path, document, None)


def parse_after(file: FileChange) -> Parsed | None:
    """The file as the change leaves it, reusing the tree of the version before."""
    return None if file.after is None else _parsed(file.final_path, file.after, file)


def can_parse(language: Language, source: bytes) -> bool:
    return not _is_too_large(source) and not _overwhelms(language, source)


def parse_bytes(language: Language, source: bytes, old: Tree | None = None) -> Tree | None:
    """A tree that is not kept."""
    if not can_parse(language, source):
        return None

    parser = Parser(language.grammar)
    masked = _masked(language, source)
    tree = parser.parse(source, old) if old and masked is source else parser.parse(masked)
    if tree.root_node.has_error and (respelled := _respelled(language, masked)) != masked:
        return parser.parse(respelled)
    return tree


def _respelled(language: Language, source: bytes) -> bytes:
    """With what the grammar stumbles on exchanged for text of the same length that plays the same part."""
    for pattern, stand_in in language.spec.respelled.items():
        source = re.sub(pattern.encode(), stand_in.encode(), source)
    return source


def _masked(language: Language, source: bytes) -> bytes:
    """With spaces for the words that would derail the grammar, such as the macro in `class API Name {`."""
    if not language.spec.masked:
        return source
    pieces, kept_from = [], 0
    for found in re.finditer(language.spec.masked.encode(), source):
        start, end = found.span(found.lastgroup or 0)
        pieces += [source[kept_from:start], re.sub(rb"[^\n]", b" ", source[start:end])]
        kept_from = end
    return b"".join([*pieces, source[kept_from:]]) if pieces else source


def _is_too_large(source: bytes) -> bool:
    """A tree's memory goes by its tokens, and dense data has many for its size."""
    if len(source) <= limits.PARSE_PUNCTUATION:
        return False
    return len(source) > limits.PARSE_BYTES or sum(map(source.count, b",:=({[<")) > limits.PARSE_PUNCTUATION


def _overwhelms(language: Language, source: bytes) -> bool:
    """Some grammars count lines in 16 bits, and some crash when too many indentations are open at once."""
    lines, indents = language.spec.max_lines, language.spec.max_indents
    if lines and source.count(b"\n") > lines:
        return True
    if not indents or not re.search(rb"\n[-?: \t]{%d}" % indents, b"\n" + source.removeprefix(BOM)):
        return False
    margins = set(re.findall(rb"(?m)^(?:[ \t]|[-?:] )*", source.removeprefix(BOM)))
    return len({gap.end() for margin in margins for gap in re.finditer(rb"[ \t]+", margin)}) >= indents // 2


def _parsed(path: str, document: Document, change: FileChange | None) -> Parsed | None:
    language = language_in(path, document)
    if language is None or len(document.data) > limits.PARSE_BYTES:
        return None
    source = as_python(_source(document)) if is_notebook(path) and language.is_code else _source(document)
    # The same bytes as a plain Python file have another tree.
    key = Document(source) if is_notebook(path) else document
    tree = _trees.get(language, key)
    if tree is None:
        tree = parse_bytes(
            language, source, _reusable(language, change) if change and source is document.data else None
        )
        if tree is None:
            return None
        _trees.put(language, key, tree)
    return Parsed(path, language, document, tree, source)


def _source(document: Document) -> bytes:
    """Grammars do not take a lone CR for the end of a line."""
    data = document.with_plain_bom
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return re.sub(rb"\r(?!\n)", b"\n", data)
    return data


def _reusable(language: Language, change: FileChange) -> Tree | None:
    before = change.before
    if (
        before is None
        or len(change.edits) > _EDITS_WORTH_REUSE
        or _masked(language, _source(before)) is not before.data
    ):
        return None
    tree = _trees.get(language, before)
    return tree and _edited(tree, before.data, change.edits)


def _edited(tree: Tree, source: bytes, edits: Sequence[Edit]) -> Tree:
    points, point, offset = [], (0, 0), 0
    for edit in edits:
        start = _advanced(point, source, offset, edit.start)
        point, offset = _advanced(start, source, edit.start, edit.end), edit.end
        points.append((start, point, _advanced(start, edit.new, 0, len(edit.new))))
    tree = tree.copy()
    for edit, (start, end, new_end) in zip(reversed(edits), reversed(points), strict=True):
        tree.edit(edit.start, edit.end, edit.start + len(edit.new), start, end, new_end)
    return tree


def _advanced(point: tuple[int, int], data: bytes, start: int, end: int) -> tuple[int, int]:
    """The row and column that are reached from `point` by passing over some bytes."""
    rows = data.count(b"\n", start, end)
    return (point[0] + rows, end - data.rfind(b"\n", start, end) - 1) if rows else (point[0], point[1] + end - start)
