"""What is still to be sent to one backend, and that backend's copies of the editor's documents."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from lspedit.limits import FRAME_BYTES
from lspedit.lsp import frames
from lspedit.lsp.process import Process
from lspedit.lsp.rpc import POLL_SECONDS, Json
from lspedit.proxy.buffers.mirror import Version
from lspedit.proxy.relay.features import Offers

Step = Callable[[Process], None]


class Outbox:
    """Keeps messages in order while a backend starts or lags. Whoever posts to it never waits."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.process: Process | None = None
        self._posted = threading.Condition(self.lock)
        self._steps: deque[tuple[object, Step]] = deque()
        self._idle = False
        self._is_closed = False

    def post(self, step: Step) -> None:
        """Take a quick step now, if nothing is ahead of it."""
        with self.lock:
            if self._is_closed or not (self._idle and self.process):
                self.defer(step)
                return
            step(self.process)
            if self.process.writer.unsent > FRAME_BYTES:
                # A server that has left this much unread is hung, and a restart bounds the memory that it holds up.
                self._idle = False
                threading.Thread(target=self.process.stop, daemon=True).start()

    def defer(self, step: Step, topic: object = None) -> None:
        """Leave a step to the backend's own thread. It replaces the one before it if they have the same topic."""
        with self.lock:
            if self._is_closed:
                return
            if topic and self._steps and self._steps[-1][0] == topic:
                self._steps.pop()
            self._steps.append((topic, step))
            self._idle = False
            self._posted.notify_all()

    def deliver(self, process: Process) -> None:
        """Take the steps for as long as this process is the backend's."""
        while True:
            with self.lock:
                while process is self.process and not self._steps:
                    self._idle = True
                    self._posted.wait()
                if process is not self.process:
                    return
                _, step = self._steps.popleft()
            step(process)

    def close(self) -> None:
        """Take no further step. Those that wait are still delivered."""
        with self.lock:
            self._is_closed = True

    def clear(self, for_good: bool) -> None:
        """The process has ended."""
        with self.lock:
            self.process, self._idle, self._is_closed = None, False, for_good
            self._steps.clear()
            self._posted.notify_all()


class _Copy(NamedTuple):
    language_id: str
    version: Version


class Copies:
    """A `body` is the editor's own notification. What needs a whole text instead is left to the backend's thread."""

    def __init__(self, outbox: Outbox, offers: Callable[[], Offers | None]) -> None:
        self._outbox = outbox
        self._offers = offers
        self._copies: dict[str, _Copy] = {}

    def open(self, uri: str, language_id: str, version: Version, body: bytes | None = None) -> None:
        def send_text(process: Process) -> None:
            item = {"uri": uri, "languageId": language_id, "version": version.number, "text": version.document().text}
            process.send(frames.notification("textDocument/didOpen", {"textDocument": item}))

        with self._outbox.lock:
            self.close(uri)
            self._copies[uri] = _Copy(language_id, version)
            if body:
                self._outbox.post(lambda process: process.send(body))
            else:
                self._outbox.defer(send_text)

    def change(self, uri: str, version: Version, body: bytes) -> None:
        def step(process: Process) -> None:
            if (offers := self._offers()) and offers.is_incremental:
                process.send(body)
                return
            changes = [{"text": version.document().text}]
            params = {"textDocument": {"uri": uri, "version": version.number}, "contentChanges": changes}
            process.send(frames.notification("textDocument/didChange", params))
            # Until the server has read this text, later ones replace each other in the outbox.
            while process.writer.unsent and process is self._outbox.process:
                time.sleep(POLL_SECONDS / 10)

        with self._outbox.lock:
            if copy := self._copies.get(uri):
                self._copies[uri] = _Copy(copy.language_id, version)
                if (offers := self._offers()) and offers.is_incremental:
                    self._outbox.post(step)
                else:
                    self._outbox.defer(step, topic=offers and uri)

    def save(self, version: Version, params: Json) -> None:
        def step(process: Process) -> None:
            if (offers := self._offers()) and offers.wants_saves:
                text = {"text": version.document().text} if offers.wants_saved_text else {}
                process.send(frames.notification("textDocument/didSave", params | text))

        self._outbox.defer(step)

    def close(self, uri: str, body: bytes | None = None) -> None:
        with self._outbox.lock:
            if self._copies.pop(uri, None):
                closing = body or frames.notification("textDocument/didClose", {"textDocument": {"uri": uri}})
                self._outbox.post(lambda process: process.send(closing))

    def lend(self, uri: str, language_id: str, version: Version) -> None:
        """Open a file that the editor has not. The editor's own copy always wins."""
        with self._outbox.lock:
            if uri not in self._copies:
                self.open(uri, language_id, version)

    def reclaim(self, uri: str, lent: Version) -> None:
        with self._outbox.lock:
            if uri in self._copies and self._copies[uri].version is lent:
                self.close(uri)

    def reopen(self) -> None:
        """For a new process, which holds nothing yet."""
        with self._outbox.lock:
            copies, self._copies = self._copies, {}
            for uri, (language_id, version) in copies.items():
                self.open(uri, language_id, version)
