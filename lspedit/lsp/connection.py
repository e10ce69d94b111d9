"""JSON-RPC with one running server, with lspedit as its client."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lspedit import limits
from lspedit.lsp import frames
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.frames import BodyError, FrameError, Message
from lspedit.lsp.handshake import initialize_params, workspace_folders
from lspedit.lsp.readiness import ReadinessWatch
from lspedit.lsp.recoding import RecodedProcess
from lspedit.lsp.session import Request
from lspedit.lsp.uris import path_of
from lspedit.lsp.waiting import Patience
from lspedit.results import Refusal

_INITIALIZE = 0


class Crashed(Exception):
    """The server is gone. The text says how it ended."""


class Published(NamedTuple):
    version: int | None
    diagnostics: list[dict[str, Any]]
    time: float


class Connection:
    def __init__(self, spec: ServerSpec, root: str) -> None:
        """Start a server. It initializes in the background."""
        self.spec = spec
        self.capabilities: dict[str, Any] | None = None
        self.readiness = ReadinessWatch(spec.readiness)
        self.published: dict[str | None, Published] = {}
        """By absolute path."""
        self.asked_edits: list[dict[str, Any]] | None = None
        """Collects `workspace/applyEdit` while a command runs. At other times none is accepted."""
        self.ending: str | None = None
        self._root = root
        self._ids = itertools.count(_INITIALIZE + 1)
        self._awaited: set[int] = set()
        self._replies: dict[int, Message] = {}
        self._news = threading.Condition()
        self._heard = time.monotonic()
        self.process = RecodedProcess(spec)
        self.process.send(frames.request(_INITIALIZE, "initialize", initialize_params(spec, root)))
        threading.Thread(target=self._listen, daemon=True).start()

    def notify(self, method: str, params: Any) -> None:
        self.process.send(frames.notification(method, params))

    def exchange(self, requests: Sequence[Request], patience: Patience) -> list[Message]:
        """The responses to some requests, errors included."""
        ids = [next(self._ids) for _ in requests]
        with self._news:
            self._awaited.update(ids)
        try:
            for id_, (method, params) in zip(ids, requests, strict=True):
                self.process.send(frames.request(id_, method, params))
            self.wait(lambda: not self._awaited, "has not answered", patience)
            return [self._replies[id_] for id_ in ids]
        finally:
            with self._news:
                for id_ in self._awaited:
                    self.notify("$/cancelRequest", {"id": id_})
                self._awaited, self._replies = set(), {}

    def wait(self, condition: Callable[[], object], state: str, patience: Patience) -> None:
        """Wait until what the server has said meets a condition. Raises `Crashed`, and stops a server that hangs."""
        since = time.monotonic()

        def done_within(seconds: float) -> bool:
            with self._news:
                self._news.wait_for(lambda: self.ending or condition(), seconds)
                if condition():
                    return True
            if self.ending:
                raise Crashed(self.ending)
            if time.monotonic() - max(since, self._heard) > limits.SERVER_SILENCE_SECONDS:
                self.stop()
                silence = f"has said nothing for {limits.SERVER_SILENCE_SECONDS} s"
                raise Refusal("incomplete", f"{self.spec.name} {state} and {silence}, so it was stopped. Try again.")
            return False

        def doing() -> str:
            with self._news:
                activity = self.readiness.activity
            return f"{self.spec.name} {state}" + (f" ({activity})" if activity else "")

        patience.wait(done_within, doing)

    def stop(self) -> None:
        self.ending = self.ending or f"{self.spec.name} was stopped"
        # No shutdown request: a server holds nothing of ours, and some write their caches into the project on it.
        self.process.stop()

    def _listen(self) -> None:
        try:
            while (body := self.process.receive()) is not None:
                message = frames.decode(body)
                with self._news:
                    self._heard = time.monotonic()
                    if self._take(message):
                        self._news.notify_all()
            ending = self.process.describe_exit()
        except (FrameError, BodyError, LookupError, TypeError, AttributeError) as error:
            ending = f"{self.spec.name} does not keep to the protocol: {error}"
            self.process.stop()
        with self._news:
            self.ending = self.ending or ending
            self._news.notify_all()

    def _take(self, message: Message) -> bool:
        """Act on a message, and say whether it may end a wait."""
        method, params, id_ = message.get("method"), message.get("params") or {}, message.get("id")
        if method is None and id_ == _INITIALIZE:
            self._initialized(message)
        elif method is None:
            if id_ in self._awaited:
                self._awaited.remove(id_)
                self._replies[id_] = message
            return not self._awaited
        elif method == "textDocument/publishDiagnostics":
            found = Published(params.get("version"), params["diagnostics"] or [], self._heard)
            self.published[path_of(params["uri"])] = found
        else:
            self.readiness.observe(method, params)
            if id_ is not None:
                self.process.send(frames.response(id_, self._answer(method, params)))
        return True

    def _initialized(self, reply: Message) -> None:
        if reply.get("error"):
            self.ending = f"{self.spec.name} did not initialize ({reply['error']['message']})"
            self.process.stop()
            return
        self.notify("initialized", {})
        self.notify("workspace/didChangeConfiguration", {"settings": self.spec.settings})
        self.capabilities = dict(reply["result"]["capabilities"])

    def _answer(self, method: str, params: dict[str, Any]) -> Any:
        if method == "workspace/configuration":
            return [self.spec.setting(item) for item in params["items"]]
        if method == "workspace/workspaceFolders":
            return workspace_folders(self._root)
        if method == "workspace/applyEdit":
            if self.asked_edits is not None:
                self.asked_edits.append(params["edit"])
            return {"applied": self.asked_edits is not None}
        return {"success": False} if method == "window/showDocument" else None
