"""Follows what others do in the editor's projects, and tells the user.

A plugin hears of agents' edits, of lost work and of dead servers. Any editor is told when it shows an old text.
"""

import contextlib
import os
import threading
import time
from collections import deque

from lspedit.documents.attachment import fingerprint
from lspedit.lsp.rpc import Json
from lspedit.proxy.buffers.mirror import Buffer, Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.plugin.losses import lost_from_buffers, lost_from_disk
from lspedit.proxy.plugin.marks import Marks
from lspedit.proxy.relay.backend import Backends
from lspedit.proxy.relay.watched_files import changed_ns
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import EDITOR, Refusal
from lspedit.settings.folders import state_folder
from lspedit.store.journal import GIT_OPERATION, SHELL_OPERATION, Entry
from lspedit.store.store import Store
from lspedit.store.timeline import CLOCK_LAG_SECONDS

_TICK_SECONDS = 0.2
# Looking shares Python with the relay, so it gets a tenth of the time at most.
_REST_PER_LOOK = 10
# A save has been claimed by its author by then.
_SETTLED_SECONDS = 1.5
_RELOAD_SECONDS = 4
_CHANGES_AT_A_TIME = 200


class Activity:
    def __init__(self, editor: Editor, mirror: Mirror, folders: Folders, backends: Backends) -> None:
        self.marks = Marks(mirror, folders)
        self._editor = editor
        self._mirror = mirror
        self._folders = folders
        self._backends = backends
        self._stop = threading.Event()
        self._started = time.time()
        self._status: Json = {}
        self._journal_position = 0
        self._known: set[str] = set()
        self._guarded: deque[tuple[str, bytes | None]] = deque(maxlen=10_000)
        self._timeline_position: int | None = None
        self._saved: dict[str, dict[str, tuple[int, float]]] = {}
        """By root and path, the first period that is not yet judged, and when the last was noticed."""
        self._compared: dict[str, int] = {}

    def start(self) -> None:
        threading.Thread(target=self._follow_open_files, daemon=True).start()
        if self._editor.says("plugin"):
            threading.Thread(target=self._follow_for_plugin, daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _follow_for_plugin(self) -> None:
        store = None
        while not self._stop.is_set():
            started = time.thread_time()
            # The next call that needs the store says what is wrong with it.
            with contextlib.suppress(Refusal, OSError):
                store = store or Store(state_folder())
                with store.guarded():
                    self._take_changes(store)
                    self._take_saves(store)
                    self._report(self.marks.shown(store))
            self._stop.wait(max(_TICK_SECONDS, _REST_PER_LOOK * (time.thread_time() - started)))

    def _take_changes(self, store: Store) -> None:
        if (position := store.journal.position()) == self._journal_position:
            return
        count, self._journal_position = min(abs(position - self._journal_position) + 10, _CHANGES_AT_A_TIME), position
        for root in self._folders.projects:
            for entry in reversed(store.journal.changes(root, None, count)):
                if entry.time > self._started and entry.id not in self._known and entry.author != EDITOR:
                    self._known.add(entry.id)
                    self._take(root, entry)

    def _take(self, root: str, entry: Entry) -> None:
        if entry.operation != GIT_OPERATION:
            self.marks.add(root, entry)
        if entry.operation != SHELL_OPERATION:
            self._guarded += ((file.path, None if file.moved_to else file.after) for file in entry.files if file.after)
        if any(self._mirror.held(file.path) for file in entry.files):
            with self._folders.workspace(root) as workspace, workspace.calling() as call:
                for loss in lost_from_buffers(call, entry):
                    self._editor.notify("lspedit/didLoseWork", loss)

    def _take_saves(self, store: Store) -> None:
        """A file is judged once it has stood still, since a program may empty it before it writes it."""
        timeline, now = store.timeline, time.monotonic()
        position, self._timeline_position = self._timeline_position, timeline.position()
        for root in self._folders.projects:
            saved = self._saved.setdefault(root, {})
            is_news = position not in (None, self._timeline_position)
            for period in timeline.after(position or 0, root) if is_news else ():
                saved[period.path] = saved.get(period.path, (period.id, 0))[0], now
            settled = {path: saved.pop(path)[0] for path in list(saved) if now > saved[path][1] + _SETTLED_SECONDS}
            periods = [
                each
                for path, first in settled.items()
                for each in reversed(timeline.periods(path))
                if each.id >= first and not each.unsaved
            ]
            if periods:
                with self._folders.workspace(root) as workspace, workspace.calling() as call:
                    for loss in lost_from_disk(call, periods, set(self._guarded)):
                        self._editor.notify("lspedit/didLoseWork", loss)

    def _report(self, marks: list[Json]) -> None:
        renamers = self._backends.serving("textDocument/rename")
        dead = sorted({backend.name for backend in self._backends.all if not backend.alive})
        if (status := {"marks": marks, "deadServers": dead, "renames": renamers}) != self._status:
            self._status = status
            self._editor.notify("lspedit/didChangeStatus", status)

    def _follow_open_files(self) -> None:
        while not self._stop.wait(_RELOAD_SECONDS / 4):
            for buffer in list(self._mirror.buffers.values()):
                with contextlib.suppress(Refusal):
                    if buffer.path and self._has_fallen_behind(buffer, buffer.path):
                        name = os.path.basename(buffer.path)
                        self._editor.show(f"{name} has changed on disk, and is not yet reloaded here.")

    def _has_fallen_behind(self, buffer: Buffer, path: str) -> bool:
        """True once for each change of the file."""
        changed = changed_ns(path) or 0
        is_later = changed > buffer.opened_ns - CLOCK_LAG_SECONDS * 1e9
        is_settled = changed < time.time_ns() - _RELOAD_SECONDS * 1e9
        if changed == self._compared.get(path) or not (is_later and is_settled):
            return False
        self._compared[path] = changed
        on_disk = self._folders.on_disk(path)
        known = (fingerprint(each.document()) for each in (buffer.current, buffer.base))
        return bool(on_disk and on_disk.is_utf8) and fingerprint(on_disk) not in known
