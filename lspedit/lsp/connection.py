"""One running server with lspedit as its client: the handshake, batches of requests, and the server's own requests."""

import itertools
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from lspedit import limits
from lspedit.lsp import frames
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.launch import ascii_link, launchable, remove_data
from lspedit.lsp.process import RecodedProcess
from lspedit.lsp.rpc import Response, ServerPeer, response_in
from lspedit.lsp.session import Request
from lspedit.lsp.uris import path_of, uri_of
from lspedit.lsp.waiting import Deadline
from lspedit.results import Refusal
from lspedit.version import __version__

_ACTION_KINDS = ["", "quickfix", "refactor", "refactor.extract", "refactor.inline", "refactor.rewrite", "source"]

_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
    "workspace": {
        "applyEdit": True,
        "configuration": True,
        "workspaceFolders": True,
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]},
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "executeCommand": {},
        "fileOperations": {"willRename": True},
    },
    "textDocument": {
        "synchronization": {},
        "publishDiagnostics": {"versionSupport": True, "dataSupport": True, "relatedInformation": True},
        "diagnostic": {"dynamicRegistration": True, "dataSupport": True, "relatedInformation": True},
        "rename": {"prepareSupport": True},
        "references": {},
        "definition": {},
        "declaration": {},
        "typeDefinition": {},
        "implementation": {},
        "typeHierarchy": {},
        "callHierarchy": {},
        "hover": {"contentFormat": ["plaintext"]},
        "signatureHelp": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": _ACTION_KINDS}},
            "dataSupport": True,
            "disabledSupport": True,
            "resolveSupport": {"properties": ["edit"]},
        },
    },
}


class Crashed(Exception):
    """The server is gone. The text says how it ended."""


class Published(NamedTuple):
    version: int | None
    diagnostics: list[dict[str, Any]]
    time: float


class Connection(ServerPeer):
    def __init__(self, spec: ServerSpec, root: str) -> None:
        """Start a server. It initializes in the background."""
        spec, self._data = launchable(spec)
        link = ascii_link(root, self._data) if spec.needs_ascii else None
        self._alias = (uri_of(root).encode(), uri_of(link).encode()) if link else None
        super().__init__(spec)
        self.capabilities: dict[str, Any] | None = None
        self.offers_diagnostics = False
        self.published: dict[str | None, Published] = {}
        """By absolute path. An entry goes when its document changes."""
        self.last_published: dict[str | None, Published] = {}
        self.initialized_at = math.inf
        self.asked_edits: list[dict[str, Any]] | None = None
        """Collects `workspace/applyEdit` while a command runs. At other times none is accepted."""
        self.ending: str | None = None
        self._folders = [{"uri": uri_of(root), "name": os.path.basename(root)}]
        self._ids = itertools.count(1)
        self._changed = threading.Condition()
        self._heard = time.monotonic()
        self.process = RecodedProcess(spec)
        params = {
            "processId": os.getpid(),
            "clientInfo": {"name": "lspedit", "version": __version__},
            "rootUri": uri_of(root),
            "workspaceFolders": self._folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": spec.initialization_options,
        }
        self.forward(0, "initialize", frames.request(0, "initialize", params), self._initialized)
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_ready(self) -> bool:
        return self.readiness.is_ready and time.monotonic() >= self.initialized_at + self.spec.readiness.seconds

    def send(self, body: bytes) -> None:
        self.process.send(body.replace(*self._alias) if self._alias else body)

    def exchange(self, requests: Sequence[Request], deadline: Deadline) -> list[Response]:
        """Send requests without waiting in between, and wait for all the responses."""
        ids = [next(self._ids) for _ in requests]
        bodies: dict[int, bytes] = {}
        try:
            for id_, (method, params) in zip(ids, requests, strict=True):
                self.forward(id_, method, frames.request(id_, method, params), partial(bodies.__setitem__, id_))
            self.wait(lambda: len(bodies) == len(ids), "has not answered", deadline)
        finally:
            for id_ in ids:
                self.cancel(id_)
        return [response_in(bodies[id_]) for id_ in ids]

    def wait(self, condition: Callable[[], object], state: str, deadline: Deadline) -> None:
        """Wait until what the server has said meets a condition. Raises `Crashed`, and stops a server that hangs."""
        since = time.monotonic()

        def done_within(seconds: float) -> bool:
            with self._changed:
                self._changed.wait_for(lambda: self.ending or condition(), seconds)
                if condition():
                    return True
            if self.ending:
                raise Crashed(self.ending)
            if time.monotonic() - max(since, self._heard) > limits.SERVER_SILENCE_SECONDS:
                self.stop()
                silence = f"has said nothing for {limits.SERVER_SILENCE_SECONDS} s"
                raise Refusal("incomplete", f"{self.name} {state} and {silence}, so it was stopped. Try again.")
            return False

        def doing() -> str:
            with self._changed:
                activity = self.readiness.activity
            return f"{self.name} {state}" + (f" ({activity})" if activity else "")

        deadline.wait(done_within, doing)

    def stop(self) -> None:
        self.ending = self.ending or f"{self.name} was stopped"
        # No shutdown request: a server holds nothing of ours, and some write their caches into the project on it.
        self.process.stop()
        remove_data(self._data)

    def take(self, body: bytes) -> None:
        with self._changed:
            self._heard = time.monotonic()
            super().take(body.replace(*self._alias[::-1]) if self._alias else body)
            if not self._owed:
                self._changed.notify_all()

    def on_message(self, envelope: frames.Envelope, body: bytes) -> None:
        method, params = envelope.method or "", frames.decode(body).get("params") or {}
        if method == "textDocument/publishDiagnostics":
            found = Published(params.get("version"), params["diagnostics"] or [], self._heard)
            path = path_of(params["uri"])
            self.published[path] = self.last_published[path] = found
        elif method == "client/registerCapability":
            self.offers_diagnostics |= any(
                each["method"] == "textDocument/diagnostic" for each in params["registrations"]
            )
        self.readiness.observe(method, params)
        if envelope.id is not None:
            self.send(frames.response(envelope.id, self._answer(method, params)))
        self._changed.notify_all()

    def _listen(self) -> None:
        ending = self.read(self.process)
        with self._changed:
            self.ending = self.ending or ending
            self._changed.notify_all()

    def _initialized(self, body: bytes) -> None:
        result, error = response_in(body)
        if error:
            self.ending = f"{self.name} did not initialize ({error})"
            self.process.stop()
            return
        self.notify("initialized", {})
        self.notify("workspace/didChangeConfiguration", {"settings": self.spec.settings})
        self.offers_diagnostics |= "diagnosticProvider" in result["capabilities"]
        self.initialized_at = time.monotonic()
        offered = result["capabilities"].items()
        self.capabilities = {key: value for key, value in offered if key not in self.spec.unreliable}

    def _answer(self, method: str, params: dict[str, Any]) -> Any:
        if method == "workspace/configuration":
            return [self.spec.setting(item) for item in params["items"]]
        if method == "workspace/workspaceFolders":
            return self._folders
        if method == "workspace/applyEdit":
            if self.asked_edits is not None:
                self.asked_edits.append(params["edit"])
            return {"applied": self.asked_edits is not None}
        return {"success": False} if method == "window/showDocument" else None
