"""The unsaved buffers of attached editors, for the life of one snapshot."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec

from lspedit.documents import attachment
from lspedit.documents.attachment import (
    ApplyEdits,
    BufferRequest,
    GetUnsaved,
    Outcome,
    Save,
    TakeBack,
    UnsavedBuffer,
    fingerprint,
    plain,
)
from lspedit.documents.disk import Outdated, open_file
from lspedit.documents.root import Root
from lspedit.results import Refusal
from lspedit.text.change import FileChange
from lspedit.text.document import EMPTY, Document, Edit
lazy from lspedit.system.sockets import connect

# `serve` gives up on its editor first, and says why.
_ANSWER_SECONDS = attachment.PROOF_SECONDS + 5


class _Holder(NamedTuple):
    """One buffer of one editor."""

    editor: str
    uri: str


class Buffers:
    def __init__(self, root: Root, state_folder: str) -> None:
        self._root = root
        self._folder = attachment.editors_folder(state_folder)
        self._holders: dict[str, list[_Holder]] = {}

    def unsaved_paths(self) -> set[str]:
        """The files that may be unsaved. `unsaved` asks the editor whether one really is."""
        return set(self._editors)

    def unsaved(self, path: str, on_disk: Document | None) -> Document | None:
        """The unsaved text of a file, if an editor holds any. Refuses a `conflict`."""
        texts, holders = [], []
        for editor in self._editors.get(path, ()):
            for held in (
                _ask(editor, GetUnsaved(os.fsencode(self._root.absolute(path))), list[UnsavedBuffer], path) or ()
            ):
                text = Document(held.text)
                if not held.certain and plain(text) == plain(on_disk):
                    continue
                if held.is_miscounted:
                    cause = "has a stray carriage return, which keeps its unsaved text from being followed"
                    raise Refusal("conflict", f"{path} {cause}. Ask the user to save it.")
                if fingerprint(on_disk) not in (held.base, fingerprint(text)):
                    raise _conflict_with_disk(path, on_disk)
                texts.append(text)
                holders.append(_Holder(editor, held.uri))
        if not texts:
            return None
        if any(text != texts[0] for text in texts):
            raise Refusal(
                "conflict", f"{path} has different unsaved text in two editors. Ask the user to save or close one."
            )
        self._holders[path] = holders
        # The editor writes the BOM back when it saves, and a tag should outlive that.
        mark = on_disk.data[: on_disk.start] if on_disk else b""
        return Document(mark + texts[0].data[texts[0].start :]) if mark else texts[0]

    def apply(self, file: FileChange, label: str) -> None:
        """Edit one unsaved buffer, and wait for proof. Raises `Outdated` if it is not `file.before`, or refuses."""
        before, edits = _without_bom(file)
        holders = self._holders[file.path]
        for done, (editor, uri) in enumerate(holders):
            try:
                outcome = _ask(editor, ApplyEdits(uri, before.digest, edits, label, time.time()), Outcome, file.path)
                if outcome is None or outcome.status == "moved":
                    raise Outdated(file.path)
                if outcome.status == "failed":
                    raise Refusal("busy", f"{file.path} is unsaved in an editor, which {outcome.reason}")
            except Outdated, Refusal:
                _take_back(file, holders[:done])
                raise

    def take_back(self, file: FileChange) -> bool:
        """Undo an `apply`, keeping what was typed since. False if the editor keeps the edit."""
        return _take_back(file, self._holders[file.path])

    def save(self, paths: Sequence[str]) -> list[str]:
        """Have the editor save buffers, and return those that it did not."""
        return [
            path
            for path in paths
            if not any(_agrees(editor, Save(uri), path) for editor, uri in self._holders.get(path, ()))
        ]

    @cached_property
    def _editors(self) -> dict[str, list[str]]:
        """For each file that may be unsaved, the editors that say so."""
        editors: dict[str, list[str]] = {}
        try:
            for editor, paths in _unsaved_lists(self._folder):
                for path in filter(None, map(self._root.relative, paths)):
                    editors.setdefault(path, []).append(editor)
        except OSError as error:
            advice = f"Check {self._folder}, then try again."
            raise Refusal("io", f"lspedit cannot tell which files are unsaved: {error.strerror}. {advice}") from None
        return editors


def _unsaved_lists(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Each editor with the files that it lists. One may leave at any moment."""
    with contextlib.suppress(FileNotFoundError):
        for name in sorted(os.listdir(folder)):
            editor, suffix = os.path.splitext(path := os.path.join(folder, name))
            if suffix == attachment.LIST:
                with contextlib.suppress(FileNotFoundError), open_file(path) as listed:
                    yield editor, [os.fsdecode(each) for each in listed.readall().split(b"\0") if each]


def _conflict_with_disk(path: str, on_disk: Document | None) -> Refusal:
    if on_disk and not on_disk.is_utf8:
        return Refusal(
            "conflict",
            f"{path} is unsaved in an editor, and is not UTF-8 on disk, so the two cannot be compared. "
            "Ask the user to save it, or name its encoding under `encodings` in the configuration.",
        )
    return Refusal(
        "conflict",
        f"{path} is unsaved in an editor, and has {'changed on' if on_disk else 'gone from the'} disk since it was "
        "loaded there. Ask the user to save or reload it, then read it again.",
    )


def _without_bom(file: FileChange) -> tuple[Document, list[Edit]]:
    """A file's text and edits as its editor counts them."""
    before = file.before or EMPTY
    bom = before.start
    edits = [Edit(max(start - bom, 0), max(end - bom, 0), new) for start, end, new in file.edits]
    return Document(before.data[bom:]) if bom else before, edits


def _take_back(file: FileChange, holders: Sequence[_Holder]) -> bool:
    before, edits = _without_bom(file)
    taken = [_agrees(editor, TakeBack(uri, before.data, edits), file.path) for editor, uri in holders]
    return all(taken)


def _agrees(editor: str, request: BufferRequest, path: str) -> bool:
    try:
        return _ask(editor, request, Outcome, path) == Outcome("done")
    except Refusal:
        return False


def _ask[T](editor: str, request: BufferRequest, answer: type[T], path: str) -> T | None:
    """None if the editor has exited."""
    try:
        if (channel := connect(editor + attachment.SOCKET, _ANSWER_SECONDS)) is None:
            attachment.detach(editor)
            return None
        with channel:
            channel.send(msgspec.msgpack.encode(request))
            return msgspec.msgpack.decode(channel.receive(), type=answer)
    except (OSError, msgspec.DecodeError) as error:
        is_barred = isinstance(error, OSError) and error.strerror
        cause = f"cannot be reached ({error})" if is_barred else "does not answer"
        advice = (
            "In an agent's sandbox, use lspedit's MCP tools, which run outside it. Otherwise ask the user to save it."
            if is_barred
            else "Try again, or ask the user to save the file or to restart lspedit in the editor."
        )
        raise Refusal("busy", f"{path} is unsaved in an editor that {cause}. {advice}") from None
