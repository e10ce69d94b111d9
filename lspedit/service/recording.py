"""Keeps a root recorded for as long as a door is at work on it."""

import contextlib
import os
import queue
import threading

from lspedit.results import EDITOR, Refusal
from lspedit.service.discovery import RECORD, connect_to_service, shares_service
from lspedit.settings.configuration import load_configuration
from lspedit.settings.folders import state_folder
from lspedit.system.places import is_too_wide
from lspedit.system.sockets import Channel
lazy from lspedit.documents.recorder import Recorder

_CHECK_SECONDS = 2


class Recorders:
    """The recorders of this process, one for each root. Unless they are to `watch`, they record only when asked."""

    def __init__(self, *, watch: bool = True) -> None:
        self._watch, self._lock, self._stop = watch, threading.Lock(), threading.Event()
        self._running: dict[str, Recorder] = {}

    def of(self, root: str) -> Recorder:
        with self._lock:
            if root not in self._running:
                self._running[root] = recorder = Recorder(root, watches=self._watch)
                if self._watch:
                    threading.Thread(target=recorder.follow, args=(self._stop,), daemon=True).start()
            return self._running[root]

    def serve(self, root: str, channel: Channel) -> None:
        """Each frame names a file that the editor has saved."""
        with contextlib.suppress(Refusal):
            recorder = self.of(root)
            while True:
                recorder.claim(os.fsdecode(channel.receive()), EDITOR)

    def close(self) -> None:
        self._stop.set()
        with self._lock:
            for recorder in self._running.values():
                recorder.close()


class Recording:
    """A door's hold on the recorder of the background service or, where there can be none, on one of its own."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._saves: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._hold, daemon=True)
        self._thread.start()

    def saved_in_editor(self, path: str) -> None:
        self._saves.put(path)

    def close(self) -> None:
        self._saves.put(None)
        self._thread.join(0.5)

    def _hold(self) -> None:
        with contextlib.suppress(Refusal, OSError):
            if is_too_wide(self._root) or not load_configuration(self._root).record:
                return
            state = state_folder()
            with contextlib.suppress(OSError):
                while shares_service() and os.path.isdir(self._root) and os.path.isdir(state):
                    with connect_to_service(state, self._root, RECORD) as channel:
                        if not self._outlives(channel):
                            return
            with contextlib.closing(Recorders()) as recorders:
                recorder = recorders.of(self._root)
                while (path := self._saves.get()) is not None:
                    recorder.claim(path, EDITOR)

    def _outlives(self, channel: Channel) -> bool:
        """Pass saves on until either side ends, and say whether that was the service."""
        while True:
            with contextlib.suppress(queue.Empty, OSError):
                if (path := self._saves.get(timeout=_CHECK_SECONDS)) is None:
                    return False
                channel.send(os.fsencode(path))
            if channel.is_readable():
                return True
