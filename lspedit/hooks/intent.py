"""Works out what an agent's built-in tool would do, so that it can be checked like any other change.

    tool = Edit("/shop/cart.py", (Replacement("rate = 7", "rate = 9"),))
    change = change_of(tool, root.resolve, snapshot.document)

The documents are the caller's choice: those on disk, or those that the agent last saw. The result is a forecast.
A client may also run a formatter, and a `fuzzy` edit may land on text that the agent did not quote.
"""

import json
import os
from collections.abc import Callable

lazy from rapidfuzz import fuzz, process

from lspedit.hooks import patches
from lspedit.hooks.events import Edit, NotebookEdit, Patch, Read, Replacement, Tool, Write
from lspedit.results import Refusal
from lspedit.text.change import Change
from lspedit.text.content import content_lines, replace_lines
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between
from lspedit.text.document import BOM, EMPTY, Document, readable
from lspedit.text.quoted import replace_quoted

Resolve = Callable[[str], str]
DocumentOf = Callable[[str], Document | None]

# Lower than any client's own bound: a match that is foreseen in vain costs nothing, as the tool then fails.
_LEAST_FUZZY_SIMILARITY = 50


def paths_of(tool: Tool) -> list[str]:
    """The files that a tool reads or writes, as the agent spelled them. For a command, see `shell.read_command`."""
    match tool:
        case Read(path) | Write(path) | NotebookEdit(path):
            return [path]
        case Edit(path, replacements):
            return list(dict.fromkeys(replacement.path or path for replacement in replacements))
        case Patch(text, cwd):
            named = (path for patch in patches.file_patches(text) for path in (patch.path, patch.moved_to) if path)
            return [os.path.join(cwd, path) for path in dict.fromkeys(named)]
    return []


def replaced_whole(tool: Tool) -> list[str]:
    """The files that a tool replaces or deletes without quoting anything of them."""
    match tool:
        case Write(path, replaces=True):
            return [path]
        case Patch(text, cwd):
            named = (each.moved_to if each.action == "Update" else each.path for each in patches.file_patches(text))
            return [os.path.join(cwd, path) for path in named if path]
    return []


def quoted_in(tool: Tool, document: Document) -> set[bytes] | None:
    """The lines that a tool quotes, without their margins. None if it replaces nothing but its exact quotes."""
    match tool:
        case Edit(_, replacements, fuzzy):
            quotes = [each.old.encode().replace(b"\r\n", b"\n") for each in replacements]
            if not fuzzy or quotes[0] in document.data.replace(b"\r\n", b"\n"):
                return None
            return {b"", *(line.strip() for quote in quotes for line in quote.splitlines())}
        case Patch(text):
            return {b"", *(line[1:].strip() for line in text.encode().splitlines() if line.startswith((b"-", b" ")))}
    return {b""}


def lines_seen(read: Read, document: Document) -> Coverage:
    """The lines of a document that a read showed whole, and as they stand in it."""
    if (shown := read.shown) is None:
        return Coverage()
    last = document.line_count if shown.last is None else min(shown.last, document.line_count)
    if shown.text is None:
        return Coverage([(shown.first, last)])
    texts = [*content_lines(shown.text.removeprefix("\ufeff")), b""]
    lines = document.stretch(shown.first, last + 1).splitlines()
    pairs = enumerate(zip(lines, texts, strict=False), shown.first)
    unlike = Coverage(
        (number, number) for number, (line, text) in pairs if line != text and readable(line) != readable(text)
    )
    return Coverage([(shown.first, min(last, shown.first + len(texts) - 1))]) - unlike


def change_of(tool: Tool, resolve: Resolve, document_of: DocumentOf) -> Change | None:
    """None where the tool changes no file that it names, or would fail, as when its quoted text does not fit."""
    match tool:
        case Patch():
            return _patched(tool, resolve, document_of)
        case Edit():
            return _edited(tool, resolve, document_of)
        case Write() | NotebookEdit():
            before = document_of(path := resolve(tool.path))
            after = _written(tool, before) if isinstance(tool, Write) else before and _with_cell_edited(tool, before)
            return Change((between(path, before, after),)) if after else None
    return None


def _edited(tool: Edit, resolve: Resolve, document_of: DocumentOf) -> Change | None:
    outcome: dict[str, Document] = {}
    for replacement in tool.replacements:
        path = resolve(replacement.path or tool.path)
        if (after := _replaced(outcome.get(path) or document_of(path), replacement, tool.fuzzy)) is None:
            return None
        outcome[path] = after
    return Change(tuple(between(path, document_of(path), after) for path, after in outcome.items()))


def _written(tool: Write, before: Document | None) -> Document | None:
    data = tool.content.encode()
    if before is None:
        return Document(data)
    if tool.keeps_line_endings and before.newline == b"\r\n":
        data = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    if tool.keeps_bom and before.start:
        data = BOM + data.removeprefix(BOM)
    return Document(data) if tool.replaces else None


def _replaced(document: Document | None, replacement: Replacement, fuzzy: bool) -> Document | None:
    old, new = replacement.old, replacement.new
    if not old:
        # This is how the edit tools create a file. None of them replaces text that way.
        return None if (document or EMPTY).text.strip() else Document(new.encode())
    if document is None:
        return None
    try:
        return document.edited(replace_quoted("", document, old, new, replacement.all))
    except Refusal as refusal:
        if refusal.code != "not_found":
            return None
    # Claude Code takes a straight quotation mark for a curly one.
    if (start := patches.plain_punctuation(document.text).find(patches.plain_punctuation(old))) >= 0:
        return document.edited(replace_quoted("", document, document.text[start : start + len(old)], new, True))
    return _with_nearest_replaced(document, old, new) if fuzzy else None


def _with_nearest_replaced(document: Document, old: str, new: str) -> Document | None:
    """Replace the run of lines that is most like the quote, white space apart. It may be longer or shorter."""
    lines = [b"".join(line.split()) for line in document.lines(1, document.line_count)]
    quoted, count = b"".join(old.encode().split()), len(content_lines(old))
    if not quoted:
        return None

    def nearest(runs: list[tuple[int, int]]) -> tuple[int, int] | None:
        texts = (b"".join(lines[start:end]) for start, end in runs)
        best = process.extractOne(quoted, texts, scorer=fuzz.ratio, score_cutoff=_LEAST_FUZZY_SIMILARITY)
        return runs[best[2]] if best else None

    if not (run := nearest([(start, start + count) for start in range(len(lines))])):
        return None
    start, end = run
    if count > 2:
        shifts = sorted(range(-(count // 4) - 1, count // 4 + 2), key=abs)
        start, end = nearest([(start, end + shift) for shift in shifts]) or run
        start, end = nearest([(max(start + shift, 0), end) for shift in shifts]) or run
    return document.edited([replace_lines(document, start + 1, min(end, len(lines)), content_lines(new))])


def _with_cell_edited(tool: NotebookEdit, document: Document) -> Document | None:
    """Claude Code writes the whole notebook anew, and clears the outputs of the cell that it edits."""
    try:
        notebook = json.loads(document.text)
        cells = notebook["cells"]
        # A cell that has no id goes by its place.
        names = {f"cell-{index}": index for index in range(len(cells))}
        names |= {cell["id"]: index for index, cell in enumerate(cells) if "id" in cell}
        index = -1 if tool.mode == "insert" and not tool.cell_id else names[tool.cell_id or ""]
    except ValueError, LookupError, TypeError:
        return None
    if tool.mode == "delete":
        del cells[index]
    else:
        if tool.mode == "insert":
            index += 1
            cells.insert(index, {"cell_type": "code", "metadata": {}})
        cell = cells[index]
        cell.update(source=tool.source, cell_type=tool.cell_type or cell.get("cell_type"))
        if cell["cell_type"] == "code":
            cell.update(execution_count=None, outputs=[])
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n" * (not document.ends_open)
    return Document(document.data[: document.start] + text.encode().replace(b"\n", document.newline))


def _patched(tool: Patch, resolve: Resolve, document_of: DocumentOf) -> Change | None:
    outcome: dict[str, Document | None] = {}
    moves: dict[str, str] = {}
    for patch in patches.file_patches(tool.text):
        path = resolve(os.path.join(tool.cwd, patch.path))
        current = outcome[path] if path in outcome else document_of(path)
        after = patches.added(patch) if patch.action == "Add" else current and patches.updated(current, patch)
        if after is None:
            return None
        outcome[path] = None
        if patch.action != "Delete":
            destination = resolve(os.path.join(tool.cwd, patch.moved_to or patch.path))
            outcome[destination] = after
            if destination != path and document_of(destination) is None:
                moves[path] = destination
    files = []
    # A move onto a file that exists stays a deletion and an overwrite, so that both are checked.
    for path, destination in moves.items():
        if document_of(path) and outcome.get(destination) and outcome.get(path, EMPTY) is None:
            del outcome[path]
            files.append(between(path, document_of(path), outcome.pop(destination), destination))
    files += (between(path, document_of(path), after) for path, after in outcome.items() if after or document_of(path))
    return Change(tuple(files)) if files else None
