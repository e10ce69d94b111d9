"""A workspace's way to its language servers: through the background service, or else in this process."""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import msgspec

from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.listing import Listing, changed_paths
from lspedit.lsp.servers import Servers
from lspedit.lsp.session import Declined, Diagnostics, Request, Session, Status
from lspedit.lsp.waiting import Deadline
from lspedit.progress import Progress
from lspedit.results import Refusal
from lspedit.service import protocol
from lspedit.service.discovery import SESSIONS, STATUS, STOP, connect_to_service, shares_service, socket_paths
from lspedit.service.protocol import CloseSession, OpenSession, ProgressReport, Refused, SessionCall
from lspedit.settings.configuration import Configuration
from lspedit.settings.folders import state_folder
from lspedit.system.sockets import connect
from lspedit.text.document import Document, readable

# The service keeps the same deadline and knows better what was late, so its refusal gets time to arrive.
_GRACE_SECONDS = 0.05
_ANSWER_SECONDS = 5


class SharedServers(Servers):
    """Uses the servers of the background service, and runs its own only where that cannot start."""

    def __init__(self, root: str, configuration: Configuration, commands: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(root, configuration, commands)
        self._shares = shares_service()
        self._idle: deque[_RemoteSession] = deque()

    @contextlib.contextmanager
    def session(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], deadline: Deadline
    ) -> Iterator[Session]:
        # A kept connection may lead to a service that has left since, and a new one to a service that is just leaving.
        for _ in range(len(self._idle) + 2 if self._shares else 0):
            if (remote := self._connection()) is None:
                break
            try:
                try:
                    remote.open(spec, listing, shown, deadline)
                except _ServiceGone:
                    continue
                yield remote
                return
            finally:
                if remote.finish():
                    self._idle.append(remote)
        self._shares = False
        with super().session(spec, listing, shown, deadline) as session:
            yield session

    def close(self) -> None:
        """End the servers of this process. Those of the service stay for the next caller."""
        while self._idle:
            self._idle.pop().channel.close()
        super().close()

    def _connection(self) -> _RemoteSession | None:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        with contextlib.suppress(OSError):
            return _RemoteSession(self._root)
        return None


class _ServiceGone(Refusal):
    def __init__(self) -> None:
        super().__init__("incomplete", "lspedit's background service ended during the call. Try again.")


class _RemoteSession(Session):
    """A session in the service. It can be opened again, which spares sending the listing and the texts anew."""

    def __init__(self, root: str) -> None:
        self.channel = connect_to_service(state_folder(), root, SESSIONS)
        self._texts = protocol.SentTexts()
        self._listing: Listing = {}
        self._unsent: dict[str, Document | None] = {}
        self._deadline = Deadline(Progress())

    def open(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], deadline: Deadline
    ) -> None:
        changed = changed_paths(self._listing, listing)
        # No server can name a file whose name is not UTF-8.
        stamps = {path: listing.get(path) for path in changed if path.isascii() or readable(os.fsencode(path)) == path}
        self.name, self._listing, self._unsent = spec.name, listing, {}
        self._deadline = Deadline(deadline.progress, deadline.seconds_left + _GRACE_SECONDS)
        self.capabilities = self._ask(OpenSession(spec, stamps, self._texts.packed(shown), deadline.seconds_left))

    def finish(self) -> bool:
        """End the session, and say whether the connection can serve another."""
        try:
            self.channel.send(protocol.encode(CloseSession()))
        except OSError:
            self.channel.close()
            return False
        return True

    def show(self, documents: Mapping[str, Document | None]) -> None:
        self._unsent |= documents

    def request_all(self, requests: Sequence[Request]) -> list[Any]:
        return cast(list[Any], self._call("request_all", list(requests)))

    def diagnostics(self, paths: Iterable[str]) -> Diagnostics:
        return cast(Diagnostics, self._call("diagnostics", list(paths)))

    def edits_of_command(self, command: Mapping[str, Any]) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._call("edits_of_command", dict(command)))

    def _call(self, method: protocol.Method, argument: Any) -> Any:
        shown, self._unsent = self._unsent, {}
        return self._ask(SessionCall(method, argument, self._texts.packed(shown)))

    def _ask(self, request: OpenSession | SessionCall) -> Any:
        try:
            self.channel.send(protocol.encode(request))
            while True:
                self._deadline.wait(self.channel.is_readable, lambda: f"{self.name} has not answered", quietly=True)
                if not isinstance(reply := protocol.decode_reply(self.channel.receive()), ProgressReport):
                    break
                self._deadline.progress.report(reply.message)
        except BaseException as error:
            # Hanging up cancels the work, and no late answer can be taken for the next one.
            self.channel.close()
            if isinstance(error, OSError):
                raise _ServiceGone from None
            raise
        if isinstance(reply, Refused):
            raise Declined(reply.message) if reply.declined else Refusal(reply.code, reply.message)
        return reply.value


def _answers(root: str, topic: bytes) -> Iterator[bytes]:
    """What each of a root's services says on a topic. One that ends instead of answering gives no bytes."""
    for path in socket_paths(state_folder(), root):
        with contextlib.suppress(OSError):
            if channel := connect(path, _ANSWER_SECONDS):
                with channel:
                    channel.send(topic)
                    try:
                        yield channel.receive()
                    except ConnectionResetError:
                        yield b""


def running_servers(root: str) -> list[Status]:
    answers = filter(None, _answers(root, STATUS))
    return [status for answer in answers for status in msgspec.msgpack.decode(answer, type=list[Status])]


def stop_service(root: str) -> bool:
    """End a root's services and their servers, and say whether any ran."""
    return bool(list(_answers(root, STOP)))
