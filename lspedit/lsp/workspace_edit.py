"""Reads a server's `WorkspaceEdit`, and writes a change's edits as LSP's.

`read_steps` gives the steps of either form of edit, typed and checked. `to_change` plays them on the documents that the
server saw. Servers replace whole files as well as parts of words, so each edit is reshaped to whole tokens:

    {"changes": {uri: [an edit of "i" to "o" in "ping(1)"]}}  ->  a Change that replaces "ping" with "pong"

An edit that is malformed, or does not fit its documents, is refused as `incomplete`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal

import msgspec
from msgspec import Struct

from lspedit.lsp.frames import Json
from lspedit.results import Refusal
from lspedit.text.change import Change, FileChange, in_order
from lspedit.text.diff import differences, edits_between
from lspedit.text.document import BOM, EMPTY, Document, Edit, readable
from lspedit.text.positions import Encoding, Positions, Range
from lspedit.text.words import WORD

_NEWLINE = re.compile(rb"\r\n|\r|\n")
_WORD = re.compile(rb"\w")
_TOKEN = re.compile(WORD.pattern + rb"|\r\n|.", re.DOTALL)


def text_edits(file: FileChange, encoding: Encoding) -> list[dict[str, Any]]:
    """A file's edits as LSP spells them, which is without a BOM."""
    before = file.before or EMPTY
    positions = Positions(before, encoding)
    return [
        {"range": positions.range(start, end), "newText": readable(new) if start else Document(new).text}
        for start, end, new in file.edits
    ]


class _TextEdit(Struct, rename="camel"):
    range: Range
    new_text: str


class _Identifier(Struct):
    uri: str
    version: int | float | None = None


class _Options(Struct, rename="camel"):
    overwrite: bool = False
    ignore_if_exists: bool = False
    ignore_if_not_exists: bool = False
    recursive: bool = False


class EditStep(Struct, rename="camel"):
    """An entry of `documentChanges`: a document's edits, or a resource operation."""

    kind: Literal["create", "rename", "delete"] | None = None
    text_document: _Identifier | None = None
    edits: list[_TextEdit] = []
    uri: str = ""
    old_uri: str = ""
    new_uri: str = ""
    options: _Options | None = None

    def __post_init__(self) -> None:
        if not all(self.uris):
            raise _unusable("has an entry that names no document")

    @property
    def uris(self) -> list[str]:
        """The file that the step acts on stands last. For a move, that is its target."""
        if self.kind is None:
            return [self.text_document.uri if self.text_document else ""]
        return [self.old_uri, self.new_uri] if self.kind == "rename" else [self.uri]


class _WorkspaceEdit(Struct, rename="camel"):
    changes: dict[str, Any] | None = None
    document_changes: list[Json] | None = None


def _converted[T](value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise _unusable(f"is malformed ({error})") from None


def steps_of(workspace_edit: Mapping[str, Any] | None) -> list[Json]:
    """An edit's `documentChanges` as JSON, whichever of its two forms it has."""
    edit = _converted({} if workspace_edit is None else workspace_edit, _WorkspaceEdit)
    changes = (edit.changes or {}).items()
    return edit.document_changes or [{"textDocument": {"uri": uri}, "edits": edits} for uri, edits in changes]


def with_steps(edit: Json, steps: list[Json]) -> Json:
    return {key: value for key, value in edit.items() if key != "changes"} | {"documentChanges": steps}


def uris_in(step: Json) -> list[str]:
    return _converted(step | {"edits": []}, EditStep).uris


def read_steps(edit: Mapping[str, Any] | None, file_of: Callable[[str], str]) -> Iterator[tuple[EditStep, Json]]:
    """Each step, with its JSON. A server that knows a file under two names sends its edits twice; they come once."""
    last_edits: dict[str, list[_TextEdit]] = {}
    for json in steps_of(edit):
        step = _converted(json, EditStep)
        if step.kind:
            touched = tuple(f"{file_of(uri)}/" for uri in step.uris)
            last_edits = {file: edits for file, edits in last_edits.items() if not f"{file}/".startswith(touched)}
        elif step.edits:
            if last_edits.get(file := file_of(step.uris[0])) == step.edits:
                continue
            last_edits[file] = step.edits
        yield step, json


def to_change(
    workspace_edit: Mapping[str, Any] | None,
    encoding: Encoding,
    path_for: Callable[[str], str],
    document_at: Callable[[str], Document | None],
    files_in: Callable[[str], Sequence[str]] = lambda folder: (),
) -> Change:
    """What a server's edit does to the documents that it saw.

    `path_for` gives a URI's canonical path, or refuses it. `files_in` lists a folder that is moved or deleted, and
    gives nothing for a file.
    """
    tree = _Tree(document_at, files_in)
    for step, _ in read_steps(workspace_edit, path_for):
        options = step.options or _Options()
        if step.kind == "create":
            tree.create(path_for(step.uri), options)
        elif step.kind == "rename":
            tree.move(path_for(step.old_uri), path_for(step.new_uri), options)
        elif step.kind == "delete":
            tree.delete(path_for(step.uri), options)
        elif step.edits:
            tree.edit(path_for(step.uris[0]), step.edits, encoding)
    return tree.change()


def _unusable(fault: str) -> Refusal:
    return Refusal("incomplete", f"The server's edit {fault}. Run `lspedit stop` and try again, or edit with `write`.")


def _may_replace(path: str, options: _Options) -> bool:
    """For a step whose target exists. False if the step is to be skipped."""
    if options.overwrite or options.ignore_if_exists:
        return options.overwrite
    raise Refusal("exists", f"The server's edit would make {path}, which exists. Move that file, or pick a name.")


class _Tree:
    """The files that the steps so far have touched, each under the path that it has now."""

    def __init__(self, document_at: Callable[[str], Document | None], files_in: Callable[[str], Sequence[str]]) -> None:
        self._document_at = document_at
        self._files_in = files_in
        self._now: dict[str, FileChange | None] = {}

    def _file(self, path: str) -> FileChange | None:
        if path not in self._now:
            document = self._document_at(path)
            self._now[path] = None if document is None else FileChange(path, document)
        return self._now[path]

    def _existing(self, path: str) -> FileChange:
        if (file := self._file(path)) is None:
            raise _unusable(f"names {path}, which does not exist")
        return file

    def _inside(self, path: str) -> list[str]:
        """The files in a folder, and none for a path that is a file."""
        touched = (each for each in self._now if each.startswith(f"{path}/"))
        return [each for each in dict.fromkeys([*self._files_in(path), *touched]) if self._file(each)]

    def _is_free(self, path: str, options: _Options) -> bool:
        return self._file(path) is None or _may_replace(path, options)

    def create(self, path: str, options: _Options) -> None:
        if self._is_free(path, options):
            self._now[path] = FileChange(path, None)

    def move(self, old: str, new: str, options: _Options) -> None:
        if old == new or (self._inside(new) and not _may_replace(new, options)):
            return
        for path in self._inside(old) or [old]:
            if self._is_free(destination := new + path[len(old) :], options):
                self._now[destination], self._now[path] = self._existing(path), None

    def delete(self, path: str, options: _Options) -> None:
        if (inside := self._inside(path)) and not options.recursive:
            raise _unusable(f"deletes the folder {path}, which is not empty")
        for member in inside or [path]:
            if not options.ignore_if_not_exists:
                self._existing(member)
            self._now[member] = None

    def edit(self, path: str, edits: Sequence[_TextEdit], encoding: Encoding) -> None:
        file = self._existing(path)
        document = file.after or EMPTY
        ordered = in_order(path, document, _without_repeats(_in_bytes(path, document, edits, encoding)))
        if file.edits:
            ordered = edits_between(file.before or EMPTY, document.edited(ordered))
        self._now[path] = FileChange(file.path, file.before, ordered)

    def change(self) -> Change:
        carried = {file.path: (path, file) for path, file in self._now.items() if file and file.before is not None}
        files = []
        for path, now in self._now.items():
            before = self._document_at(path)
            if now and now.before is None:
                if path in carried:
                    raise _unusable(f"moves {path} and makes another in its place")
                files.append(FileChange(path, before, edits_between(before or EMPTY, now.after or EMPTY)))
            elif before is not None and path in carried:
                final, file = carried[path]
                files.append(
                    FileChange(path, before, token_edits(before, file.edits), final if final != path else None)
                )
            elif before is not None:
                files.append(FileChange(path, before, deleted=True))
        return Change(tuple(file for file in files if not file.is_idle))


def _in_bytes(path: str, document: Document, edits: Iterable[_TextEdit], encoding: Encoding) -> Iterator[Edit]:
    positions = Positions(document, encoding)
    for edit in edits:
        start, end = positions.span(edit.range)
        if start > end or edit.range["start"]["line"] > document.line_count:
            raise _unusable(f"does not fit {path}, at line {edit.range['start']['line'] + 1}")
        new = edit.new_text.encode()
        if b"\n" in new or b"\r" in new:
            new = _NEWLINE.sub(document.newline, new)
        yield Edit(start, end, new.removeprefix(BOM) if start == document.start else new)


def _without_repeats(edits: Iterable[Edit]) -> Iterator[Edit]:
    """Two equal inserts of punctuation at one place may both be meant. No other edit is meant twice."""
    seen: set[Edit] = set()
    for edit in edits:
        if edit not in seen or (edit.start == edit.end and not _WORD.search(edit.new)):
            seen.add(edit)
            yield edit


def token_edits(document: Document, edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """The smallest edits of whole words and signs that do what sorted, disjoint edits do.

    The replacement of exactly one word stays one edit, even where the new text holds that word.
    """
    return tuple(small for edit in _widened(document, edits) for small in _narrowed(document.data, edit))


def _widened(document: Document, edits: Iterable[Edit]) -> Iterator[Edit]:
    data = document.data

    def in_word(offset: int) -> bool:
        return offset >= document.start and WORD.match(data, offset, offset + 1) is not None

    def finished(start: int, end: int, new: bytes) -> Edit:
        runs_on = in_word(end - 1) or WORD.match(new[-1:]) is not None
        rest = WORD.match(data, end) if runs_on else None
        return Edit(start, rest.end(), new + rest[0]) if rest else Edit(start, end, new)

    pending: Edit | None = None
    for start, end, new in edits:
        if pending and (pending.end == start or WORD.fullmatch(data, pending.end, start)):
            pending = Edit(pending.start, end, pending.new + data[pending.end : start] + new)
            continue
        if pending:
            yield finished(*pending)
        first = start
        if in_word(start) or WORD.match(new):
            while in_word(first - 1):
                first -= 1
        pending = Edit(first, end, data[first:start] + new)
    if pending:
        yield finished(*pending)


def _narrowed(data: bytes, edit: Edit) -> Iterator[Edit]:
    old = data[edit.start : edit.end]
    if old == edit.new:
        return
    if not old or not edit.new or WORD.fullmatch(old):
        yield edit
        return
    for start, end, new in _differing(edit.start, old.splitlines(True), edit.new.splitlines(True)):
        yield from _differing(start, _TOKEN.findall(data, start, end), _TOKEN.findall(new))


def _differing(offset: int, old: list[bytes], new: list[bytes]) -> Iterator[Edit]:
    starts = list(accumulate(map(len, old), initial=offset))
    for hunk in differences(_compared(old), _compared(new)):
        yield Edit(starts[hunk.old_start], starts[hunk.old_end], b"".join(new[hunk.new_start : hunk.new_end]))


def _compared(items: list[bytes]) -> list[str]:
    """A server that repeats text cannot give back its odd line endings or undecodable bytes, so they count as equal."""
    return [readable(item.replace(b"\r\n", b"\n").replace(b"\r", b"\n")) for item in items]
