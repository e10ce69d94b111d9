"""A Jupyter notebook as the sources of its cells, and back.

    # %% [markdown]
    # Results
    # %%
    print(total)

A notebook's JSON is its *raw* form. Edited cells go back into it by replacing the lines of their `source`, so that
outputs, metadata and layout keep every byte. A source line that looks like a marker is shown with one more space.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import product
from typing import Any, NamedTuple
lazy import json

import msgspec

from lspedit.text.document import Document, Edit
lazy from lspedit.text.diff import differences

_RAW = re.compile(rb"\s*\{")
_MARKER = re.compile(r"(?m)^# %%(?: \[(\w+)\])?[ \t]*(?:\r?\n|\Z)")
_LIKE_A_MARKER, _ESCAPED = re.compile(r"(?m)^#(?= +%%)"), re.compile(r"(?m)^# (?= +%%)")
_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_EMPTY = b'{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
_TIMED = re.compile(rb"(?m)^([ \t]*)(%time(?:it)? +)(?!-)")
_MAGIC = re.compile(rb"(?m)^([ \t]*(?:[\w, ]+= *)?)((?:%%?[A-Za-z]|![^=\n]|\?|[\w.]+\?\??$).*)")
_OTHER_LANGUAGE = re.compile(rb"# %% \[|.*\n%%(?!time|capture|prun)")


class _Cell(NamedTuple):
    kind: str
    """What its marker says. Nothing, for Python."""
    source: str


class _Json(NamedTuple):
    """A value in the raw form."""

    start: int
    data: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def parts(self) -> dict[Any, _Json]:
        """Its members by name, or its items by index."""
        is_object = self.data.startswith(b"{")
        decoded: Any = msgspec.json.decode(self.data, type=dict[str, msgspec.Raw] if is_object else list[msgspec.Raw])
        parts, offset = {}, 1
        for key, raw in decoded.items() if is_object else enumerate(decoded):
            data = bytes(raw)
            if is_object:
                offset = self.data.index(b":", self.data.index(b'"', offset) + len(msgspec.json.encode(key)) - 1)
            offset = self.data.index(data, offset) + len(data)
            parts[key] = _Json(self.start + offset - len(data), data)
        return parts


class _RawCell(msgspec.Struct):
    cell_type: str
    source: list[str] | str


class _Kernel(msgspec.Struct):
    language: str = "python"


class _Metadata(msgspec.Struct):
    kernelspec: _Kernel = msgspec.field(default_factory=_Kernel)


class _Notebook(msgspec.Struct):
    cells: list[_RawCell]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    nbformat_minor: int = 0

    def shown(self) -> list[_Cell]:
        language = re.sub(r"\W", "", self.metadata.kernelspec.language.lower())
        code = "" if language.startswith("python") else language
        return [
            _Cell(code if each.cell_type == "code" else each.cell_type, "".join(each.source)) for each in self.cells
        ]


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def is_in_cells(path: str, document: Document | None) -> bool:
    return is_notebook(path) and document is not None and document.data.startswith(b"# %%")


def is_raw(path: str, document: Document | None) -> bool:
    return is_notebook(path) and document is not None and _RAW.match(document.data, document.start) is not None


def cells_of(raw: Document) -> Document:
    """What is no notebook stays as it is. One without cells shows one that is empty."""
    try:
        cells = msgspec.json.decode(raw.data[raw.start :], type=_Notebook).shown()
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return raw
    texts = (
        f"# %%{kind and f' [{kind}]'}\n" + _LIKE_A_MARKER.sub("# ", source) + "\n" * bool(source)
        for kind, source in cells or [_Cell("", "")]
    )
    return Document("".join(texts).encode())


def _cells_in(text: str) -> list[_Cell]:
    head, *rest = _MARKER.split(text)
    pairs = [*[(None, head)] * bool(head.strip()), *zip(rest[::2], rest[1::2], strict=True)]
    return [_Cell(kind or "", _ESCAPED.sub("#", body).removesuffix("\n")) for kind, body in pairs]


def with_cells(raw: Document | None, cells: Document) -> Document:
    """A notebook with other cells. Without one, a new notebook."""
    raw = raw or Document(_EMPTY)
    notebook = msgspec.json.decode(raw.data[raw.start :], type=_Notebook)
    start = raw.data.index(b"{")
    listed = _Json(start, raw.data[start:].rstrip()).parts()["cells"]
    old, new, stored = notebook.shown(), _cells_in(cells.text), list(listed.parts().values())
    line = raw.line(raw.line_at(listed.start))
    unit = line[: len(line) - len(line.lstrip())]
    indent = raw.newline + unit if unit else b""
    texts = []
    for number, (cell, origin) in enumerate(zip(new, _origins(old, new), strict=True)):
        if origin is None:
            seed = raw.digest + b"%d" % number if notebook.nbformat_minor >= 5 else None
            texts.append(_new_cell(cell, seed, unit).replace(b"\n", indent + unit))
        else:
            texts.append(
                _with_source(stored[origin], cell.source, indent and indent + unit * 2, unit)
                if cell != old[origin]
                else stored[origin].data
            )
    return raw.edited([Edit(listed.start, listed.end, _relisted(listed, texts, indent, unit))])


def _origins(old: list[_Cell], new: list[_Cell]) -> list[int | None]:
    """For each new cell, the old one whose outputs and metadata it keeps: itself, moved or edited."""
    origins: dict[int, int] = {}
    hunks = differences(old, new)
    gone = [index for hunk in hunks for index in range(hunk.old_start, hunk.old_end)]
    come = [index for hunk in hunks for index in range(hunk.new_start, hunk.new_end)]
    same = (sorted({*range(len(side))} - {*changed}) for side, changed in ((new, come), (old, gone)))
    origins.update(zip(*same, strict=True))
    for index in come:
        if (moved := next((each for each in gone if old[each] == new[index]), None)) is not None:
            gone.remove(origins.setdefault(index, moved))
    for hunk in hunks:
        olds = [each for each in range(hunk.old_start, hunk.old_end) if each in gone]
        news = [each for each in range(hunk.new_start, hunk.new_end) if each not in origins]
        for _, index, origin in sorted(_likenesses(old, new, olds, news)):
            if index not in origins and origin in gone:
                gone.remove(origins.setdefault(index, origin))
    return [origins.get(index) for index in range(len(new))]


def _likenesses(old: list[_Cell], new: list[_Cell], olds: list[int], news: list[int]) -> Iterator[tuple[int, int, int]]:
    """Pairs that may be one cell, the likeliest with the lowest number."""
    words = {cell: {*re.findall(r"\w+", cell.source)} for cell in (*(old[i] for i in olds), *(new[i] for i in news))}
    for (rank, index), (old_rank, origin) in product(enumerate(news), enumerate(olds)):
        shared, is_in_place = len(words[new[index]] & words[old[origin]]), (rank, len(news)) == (old_rank, len(olds))
        if new[index].kind == old[origin].kind and (shared or is_in_place):
            yield -2 * shared - is_in_place, index, origin


def _with_source(cell: _Json, text: str, indent: bytes, unit: bytes) -> bytes:
    source = cell.parts()["source"]
    is_ascii = source.data.isascii() and b"\\u" in source.data

    def written(line: str) -> bytes:
        return json.dumps(line, ensure_ascii=is_ascii).encode()

    if source.data.startswith(b'"'):
        new = written(text)
    else:
        known = {msgspec.json.decode(each.data): each.data for each in source.parts().values()}
        new = _relisted(source, [known.get(line) or written(line) for line in _LINES.findall(text)], indent, unit)
    return cell.data[: source.start - cell.start] + new + cell.data[source.end - cell.start :]


def _relisted(listed: _Json, items: list[bytes], indent: bytes, unit: bytes) -> bytes:
    """With the spacing that the list has. `indent` is that of its own line, with the line break before it."""
    old, data = [(each.start - listed.start, each.end - listed.start) for each in listed.parts().values()], listed.data
    if not items:
        return b"[]" if old else data
    opening, closing = (data[: old[0][0]], data[old[-1][1] :]) if old else (b"[" + indent + unit, indent + b"]")
    gap = data[old[0][1] : old[1][0]] if len(old) > 1 else b"," + opening[1:]
    return opening + gap.join(items) + closing


def _new_cell(cell: _Cell, seed: bytes | None, unit: bytes) -> bytes:
    is_code = cell.kind not in ("markdown", "raw")
    fields: dict[str, Any] = {"cell_type": "code" if is_code else cell.kind, "metadata": {}}
    fields |= {"execution_count": None, "outputs": []} if is_code else {}
    fields |= {"id": sha256(seed).hexdigest()[:8]} if seed else {}
    fields["source"] = _LINES.findall(cell.source)
    return json.dumps(fields, indent=unit.decode() or None, sort_keys=True, ensure_ascii=False).encode()


def as_python(cells: bytes) -> bytes:
    """Cells as a parser can take them, at the same offsets: what is not Python becomes a comment."""
    pieces = []
    for cell in re.split(rb"(?m)^(?=# %%)", cells):
        if _OTHER_LANGUAGE.match(cell):
            marker, newline, body = cell.partition(b"\n")
            pieces.append(marker + newline + re.sub(rb"[^\r\n]", b"#", body))
        else:
            cell = _TIMED.sub(lambda found: found[1] + b"0;".ljust(len(found[2])), cell)
            pieces.append(_MAGIC.sub(lambda found: found[1] + b"0".ljust(len(found[2]), b"#"), cell))
    return b"".join(pieces)
