"""Enters an edit in the history once the editor, which applies it itself, is seen to have done so."""

import contextlib
import queue
import threading
import time
from collections.abc import Container, Mapping, Set
from typing import NamedTuple

from msgspec.structs import replace

from lspedit.documents.attachment import fingerprint
from lspedit.pipeline.record import record
from lspedit.proxy.buffers.delivery import passes_through
from lspedit.proxy.buffers.mirror import Mirror, Update
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.system.paths import absolute_in
from lspedit.text.change import Change, FileChange
from lspedit.text.document import EMPTY, Document, Edit

# Long enough to go through a refactor's preview.
_WATCH_SECONDS = 900
_FIRST_LOOK_SECONDS = 0.05

Doubtful = Mapping[str, Set[Edit]]
"""By path, the edits that the user may leave unticked."""


class _Expected(NamedTuple):
    root: str
    change: Change
    operation: str
    doubtful: Doubtful


class Landings:
    def __init__(self, mirror: Mirror, folders: Folders) -> None:
        self._mirror = mirror
        self._folders = folders
        self._watched: dict[str, _Expected] = {}

    def expect(self, root: str, change: Change, operation: str, doubtful: Doubtful) -> None:
        """Call before the editor gets the edit. An earlier edit that it has not applied by now never will be."""
        if change.files:
            expected = self._watched[root] = _Expected(root, change, operation, doubtful)
            watching = contextlib.ExitStack()
            updates = watching.enter_context(self._mirror.watch())
            threading.Thread(target=self._follow, args=(expected, updates, watching), daemon=True).start()

    def _follow(self, expected: _Expected, updates: queue.SimpleQueue[Update], watching: contextlib.ExitStack) -> None:
        with watching, contextlib.suppress(Refusal):
            if change := self._ticked(expected) if expected.doubtful else self._landed(expected, updates):
                with self._folders.workspace(expected.root) as workspace, workspace.calling() as call:
                    record(call, change, expected.operation)
        if self._watched.get(expected.root) is expected:
            self._watched.pop(expected.root, None)

    def _landed(self, expected: _Expected, updates: queue.SimpleQueue[Update]) -> Change | None:
        outcome = expected.change.outcome().items()
        unproven = {absolute_in(expected.root, path): after and fingerprint(after) for path, after in outcome}
        latest = {buffer: buffer.current for buffer in list(self._mirror.buffers.values())}
        started, pause = time.monotonic(), _FIRST_LOOK_SECONDS
        while unproven and time.monotonic() < started + _WATCH_SECONDS:
            try:
                update = updates.get(timeout=pause)
            except queue.Empty:
                # An editor may write a file that it has not opened, or save and close one without a word.
                unproven = {path: wanted for path, wanted in unproven.items() if self._on_disk(path) != wanted}
                pause = min(2 * pause, 2)
                if self._watched.get(expected.root) is not expected:
                    break
                continue
            path = update.buffer.path or ""
            if (wanted := unproven.get(path)) and update.version:
                if passes_through(update, latest.get(update.buffer), wanted):
                    del unproven[path]
                latest[update.buffer] = update.version
        return None if unproven else expected.change

    def _ticked(self, expected: _Expected) -> Change | None:
        """The part that was applied from a preview, once it has stood for two looks."""
        deadline, last = time.monotonic() + _WATCH_SECONDS, None
        while time.monotonic() < deadline and self._watched.get(expected.root) is expected:
            time.sleep(10 * _FIRST_LOOK_SECONDS)
            parts = [
                _part_in(self._text(absolute_in(expected.root, file.path)), file, expected.doubtful.get(file.path, ()))
                for file in expected.change.files
            ]
            change = Change(tuple(each for each in parts if each and each.edits))
            if all(parts) and change.files and change == last:
                return change
            last = change
        return None

    def _text(self, path: str) -> Document:
        buffer = next((each for each in list(self._mirror.buffers.values()) if each.path == path), None)
        return buffer.current.document() if buffer else self._folders.on_disk(path) or EMPTY

    def _on_disk(self, path: str) -> bytes | None:
        document = self._folders.on_disk(path)
        return fingerprint(document) if document else None


def _part_in(text: Document, file: FileChange, doubtful: Container[Edit]) -> FileChange | None:
    """The edits that a text shows. None if it lacks one that is certain, or differs in another way."""
    before, made = file.before or EMPTY, []
    shift = text.start - before.start
    for edit, following in zip(file.edits, [*(each.start for each in file.edits[1:]), len(before.data)], strict=True):
        if edit not in doubtful or text.data.startswith(
            edit.new + before.data[edit.end : following], edit.start + shift
        ):
            made.append(edit)
            shift += len(edit.new) - (edit.end - edit.start)
    part = replace(file, edits=tuple(made))
    return part if fingerprint(part.after) == fingerprint(text) else None
