"""JSON-RPC: one end of a connection, the replies that it waits for, and what a server says of its readiness."""

import contextlib
import itertools
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from typing import Any, NamedTuple

from lspedit.lsp import frames
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.codes import REQUEST_CANCELLED, REQUEST_FAILED
from lspedit.lsp.process import Process
from lspedit.progress import Progress
from lspedit.results import Refusal
from lspedit.settings.configuration import Readiness

Id = int | str
Json = dict[str, Any]
OnReply = Callable[[bytes], None]
Reply = Future[bytes]

MALFORMED = (frames.BodyError, LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""The exceptions that come of using a message of the wrong shape."""

ANSWER_SECONDS = 120
POLL_SECONDS = 0.05

_numbers = itertools.count(1)
# Most servers put a reply's id before its result, which spares a scan of the result.
_REPLY_HEAD = re.compile(rb'\{(?:"jsonrpc": ?"2\.0", ?)?"id": ?(\d{1,18}), ?(?:"jsonrpc": ?"2\.0", ?)?"result":')


class ReadinessWatch:
    def __init__(self, readiness: Readiness) -> None:
        self._readiness = readiness
        self._logged = readiness.log is None
        self._quiescent = not readiness.quiescent
        self._work: dict[int | str, str] = {}
        self.failure: str | None = None
        """Why the server could not load the project."""

    @property
    def is_ready(self) -> bool:
        return self._logged and self._quiescent and not (self._readiness.progress and self._work)

    @property
    def activity(self) -> str:
        """The title of the newest work that has not ended, or ""."""
        return next(reversed(self._work.values()), "")

    def observe(self, method: str, params: Mapping[str, Any]) -> None:
        """Take in a server's request or notification."""
        if method in ("window/logMessage", "language/status") and not self._logged:
            self._logged = re.search(self._readiness.log or "", params["message"]) is not None
        elif method == "experimental/serverStatus" and self._readiness.quiescent:
            self._quiescent = params["quiescent"]
            self.failure = params.get("message", "error") if self._quiescent and params["health"] == "error" else None
        elif method == "window/workDoneProgress/create":
            self._work[params["token"]] = ""
        elif method == "$/progress" and isinstance(value := params["value"], dict):
            if value.get("kind") == "begin":
                self._work[params["token"]] = value.get("title", "")
            elif value.get("kind") == "end":
                self._work.pop(params["token"], None)


class RpcError(Exception):
    """The error with which a request was answered, or is to be."""

    def __init__(self, message: str, code: int = REQUEST_FAILED, data: Any = None) -> None:
        super().__init__(message)
        self.message, self.code, self.data = message, code, data


class Response(NamedTuple):
    result: Any
    error: RpcError | None

    @property
    def code(self) -> int | None:
        return self.error.code if self.error else None


def new_id() -> str:
    """Relayed requests keep the editor's ids, so lspedit's own must differ from any of those."""
    return f"lspedit-{next(_numbers)}"


class Peer(ABC):
    name: str

    def __init__(self) -> None:
        self._owed: dict[Id, OnReply] = {}

    @abstractmethod
    def send(self, body: bytes) -> None:
        """Never waits."""

    def forward(self, id_: Id, method: str, body: bytes, on_reply: OnReply) -> None:
        """Send a request as it is. `on_reply` runs on the thread that reads this peer."""
        self._owed[id_] = on_reply
        self.send(body)

    def notify(self, method: str, params: Any = None) -> None:
        self.send(frames.notification(method, params))

    def ask(self, method: str, params: Any = None) -> Reply:
        """Cancelling the future cancels the request."""
        id_, reply = new_id(), Reply()

        def deliver(body: bytes) -> None:
            with contextlib.suppress(InvalidStateError):
                reply.set_result(body)

        reply.add_done_callback(lambda _: self.cancel(id_))
        self.forward(id_, method, frames.request(id_, method, params), deliver)
        return reply

    def result(self, reply: Reply, progress: Progress, seconds: float = ANSWER_SECONDS) -> Any:
        """Wait for a reply. The peer's own error is raised as it came."""
        deadline = time.monotonic() + seconds
        try:
            while time.monotonic() < deadline:
                progress.stop_if_cancelled()
                with contextlib.suppress(TimeoutError):
                    return result_in(reply.result(POLL_SECONDS))
        finally:
            reply.cancel()
        raise Refusal("busy", f"{self.name} gave no answer in {seconds:g} seconds. Try again.")

    def take_reply(self, id_: Id, body: bytes) -> None:
        if on_reply := self._owed.pop(id_, None):
            on_reply(body)

    def cancel(self, id_: Id) -> None:
        """The request is answered at once, since a peer that hangs would never do so."""
        if on_reply := self._owed.pop(id_, None):
            self.notify("$/cancelRequest", {"id": id_})
            on_reply(frames.error_response(id_, REQUEST_CANCELLED, "The request was cancelled."))

    def fail_all(self, message: str) -> None:
        for id_ in list(self._owed):
            self.take_reply(id_, frames.error_response(id_, REQUEST_FAILED, message))


class ServerPeer(Peer):
    """A language server, whose process one thread reads."""

    def __init__(self, spec: ServerSpec) -> None:
        super().__init__()
        self.name = spec.name
        self.spec = spec
        self.readiness = ReadinessWatch(spec.readiness)
        self.lagging = False
        """It has kept others waiting, and has not answered since."""

    @abstractmethod
    def on_message(self, envelope: frames.Envelope, body: bytes) -> None:
        """One of the server's own requests or notifications."""

    def read(self, process: Process, skipping: tuple[type[Exception], ...] = ()) -> str:
        """Take a process's messages until it ends or breaks the protocol, and say which.

        A message that raises one of `skipping` is passed over instead.
        """
        try:
            while (body := process.receive()) is not None:
                try:
                    self.take(body)
                except skipping:
                    continue
        except (frames.FrameError, *MALFORMED) as error:
            process.stop()
            process.stdout.close()
            return f"{self.name} does not keep to the protocol: {error}"
        return process.describe_exit()

    def take(self, body: bytes) -> None:
        head = _REPLY_HEAD.match(body)
        envelope = frames.Envelope(int(head[1])) if head else frames.peek(body)
        if envelope.method is not None:
            self.on_message(envelope, body)
        elif envelope.id is not None:
            self.lagging = False
            self.take_reply(envelope.id, body)


def response_in(body: bytes) -> Response:
    """Raises BodyError."""
    reply = frames.decode(body)
    if not (error := reply.get("error")):
        return Response(reply.get("result"), None)
    code = found if isinstance(found := dig(error, "code"), int) else REQUEST_FAILED
    return Response(None, RpcError(str(dig(error, "message") or error), code, dig(error, "data")))


def result_in(body: bytes) -> Any:
    """Raises RpcError."""
    try:
        result, error = response_in(body)
    except frames.BodyError as fault:
        raise RpcError(f"A reply cannot be read: {fault}.") from None
    if error:
        raise error
    return result


def dig(value: Any, *keys: str) -> Any:
    """A nested field of some JSON, or None where the way to it ends."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
