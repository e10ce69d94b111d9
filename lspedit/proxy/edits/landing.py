"""Enters in the history the edits that the editor applies itself, once they are seen to have landed."""

import contextlib
import os
import queue
import threading
import time
from typing import NamedTuple

from lspedit.documents.attachment import fingerprint
from lspedit.pipeline.record import record
from lspedit.proxy.buffers.delivery import passes_through
from lspedit.proxy.buffers.mirror import Mirror, Update
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.text.change import Change

# Long enough for a look at a refactor's preview.
_WATCH_SECONDS = 120
_FIRST_LOOK_SECONDS = 0.05


class _Expected(NamedTuple):
    root: str
    change: Change
    operation: str


class Landings:
    def __init__(self, mirror: Mirror, folders: Folders) -> None:
        self._mirror = mirror
        self._folders = folders
        self._watched: dict[str, _Expected] = {}

    def expect(self, root: str, change: Change, operation: str) -> None:
        """Call before the editor gets the edit. An earlier edit that it has not applied by now never will be."""
        if change.files:
            expected = self._watched[root] = _Expected(root, change, operation)
            watching = contextlib.ExitStack()
            updates = watching.enter_context(self._mirror.watch())
            threading.Thread(target=self._follow, args=(expected, updates, watching), daemon=True).start()

    def _follow(self, expected: _Expected, updates: queue.SimpleQueue[Update], watching: contextlib.ExitStack) -> None:
        with watching, contextlib.suppress(Refusal):
            if self._lands(expected, updates):
                with self._folders.workspace(expected.root) as workspace, workspace.calling() as call:
                    record(call, expected.change, expected.operation)
        if self._watched.get(expected.root) is expected:
            self._watched.pop(expected.root, None)

    def _lands(self, expected: _Expected, updates: queue.SimpleQueue[Update]) -> bool:
        outcome = expected.change.outcome().items()
        unproven = {os.path.join(expected.root, path): after and fingerprint(after) for path, after in outcome}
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
        return not unproven

    def _on_disk(self, path: str) -> bytes | None:
        document = self._folders.on_disk(path)
        return fingerprint(document) if document else None
