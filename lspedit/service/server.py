"""The background service: one process for each root, which keeps its language servers and its recorder running.

`lspedit callers` connects to the service's socket, sends the topic `sessions`, and then uses a server that an earlier
command has warmed up. Each connection has a thread of its own, so a client that stalls holds up only itself.
To add a topic, put a function in `Service.handlers`: it gets the channel, which is closed when it returns.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable

from lspedit import limits
from lspedit.lsp.listing import Listing, RevisedListing
from lspedit.lsp.pool import Pool
from lspedit.lsp.session import Declined
from lspedit.lsp.waiting import Deadline
from lspedit.progress import Progress
from lspedit.results import Refusal
from lspedit.service import protocol
from lspedit.service.discovery import RECORD, SESSIONS, STATUS, STOP
from lspedit.service.protocol import CloseSession, OpenSession, ProgressReport, Refused, Returned, encode
from lspedit.service.recording import Recorders
from lspedit.settings.folders import private_folder
from lspedit.system.sockets import Channel, Listener

_IDLE_CHECK_SECONDS = 2


class Service:
    def __init__(self, root: str, socket_path: str) -> None:
        """Raises FileExistsError if another service has the socket."""
        private_folder(os.path.dirname(socket_path))
        self.root = root
        self.handlers: dict[bytes, Callable[[Channel], None]] = {
            SESSIONS: self._serve_sessions,
            STATUS: lambda channel: channel.send(encode(self._pool.statuses())),
            STOP: self._stop,
            RECORD: self._serve_recording,
        }
        self._listener = Listener(socket_path)
        self._pool = Pool(root)
        self.recorders = Recorders()
        self._holders: set[Channel] = set()
        self._last_use = time.monotonic()

    def run(self) -> None:
        """Serve until the service is idle for long and records for nobody, or its socket or its root is gone."""
        while self._listener.is_reachable() and os.path.isdir(self.root):
            if channel := self._listener.accept(_IDLE_CHECK_SECONDS):
                self.note_use()
                threading.Thread(target=self._dispatch, args=(channel,), daemon=True).start()
            elif time.monotonic() - self._last_use > limits.SERVICE_IDLE_SECONDS:
                if not self._holders:
                    break
                self._pool.close()
        self.close()

    def note_use(self) -> None:
        self._last_use = time.monotonic()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.unlink()
        self._pool.close()
        self.recorders.close()

    def _serve_recording(self, channel: Channel) -> None:
        self._holders.add(channel)
        try:
            self.recorders.serve(self.root, channel)
        finally:
            self._holders.discard(channel)

    def _dispatch(self, channel: Channel) -> None:
        with channel, contextlib.suppress(OSError):
            if handler := self.handlers.get(channel.receive()):
                handler(channel)

    def _stop(self, _: Channel) -> None:
        self.close()
        # The channel closes as the process ends, which tells the client that all is over.
        os._exit(0)

    def _serve_sessions(self, channel: Channel) -> None:
        listing: Listing = {}
        texts = protocol.SentTexts()
        with contextlib.ExitStack() as current:
            while True:
                request = protocol.decode_request(channel.receive())
                self.note_use()
                if isinstance(request, CloseSession):
                    current.close()
                    continue
                shown = texts.unpacked(request.shown)
                try:
                    if isinstance(request, OpenSession):
                        if request.stamps:
                            listing = RevisedListing(listing, request.stamps)
                        deadline = Deadline(_ClientProgress(channel), request.seconds)
                        session = current.enter_context(self._pool.session(request.spec, listing, shown, deadline))
                        reply: Returned | Refused = Returned(session.capabilities)
                    else:
                        session.show(shown)
                        reply = Returned(getattr(session, request.method)(request.argument))
                except Refusal as refusal:
                    reply = Refused(refusal.code, refusal.message, isinstance(refusal, Declined))
                channel.send(encode(reply))


class _ClientProgress(Progress):
    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel

    def report(self, message: str) -> None:
        """Dropped for a client that has stopped reading, since this may run during its turn on a server."""
        if self._channel.is_writable():
            self._channel.send(encode(ProgressReport(message)))

    def stop_if_cancelled(self) -> None:
        """A client says nothing while it waits for an answer, so anything readable means that it has hung up."""
        if self._channel.is_readable():
            raise ConnectionResetError
