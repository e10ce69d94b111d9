"""What backends send of their own accord, made to look to the editor as if it came from one server."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from lspedit.lsp import frames
from lspedit.lsp.catalog import merged
from lspedit.lsp.frames import Envelope
from lspedit.lsp.rpc import Id, Json, dig, new_id
from lspedit.lsp.uris import path_of, uri_of
from lspedit.proxy.editor import Editor
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.relay.capabilities import REGISTERED_LATER
from lspedit.proxy.relay.features import FEATURES, REGISTERED_AS, has

_PUBLISH = "textDocument/publishDiagnostics"
_INITIALIZED_SECONDS = 5
# The proxy takes these for every document already, and an editor would send them twice.
_SYNC = {f"textDocument/did{event}" for event in ("Open", "Change", "Save", "Close")}


class _Published(msgspec.Struct):
    uri: str
    diagnostics: list[msgspec.Raw]


class _Publication(msgspec.Struct):
    params: _Published


_decode_publication = msgspec.json.Decoder(_Publication).decode


class Upstream:
    def __init__(self, editor: Editor, apply_edit: Callable[[Backend, Id, Json], None]) -> None:
        self.registrations = Registrations(editor)
        self._editor = editor
        self._apply_edit = apply_edit
        self._lock = threading.Lock()
        self._diagnostics: dict[str, dict[Backend, list[msgspec.Raw]]] = {}
        self._tokens: dict[tuple[Backend, Id], Id] = {}
        """The editor's name for each progress token that a backend has made."""
        self._asked: dict[tuple[Backend, Id], Id] = {}
        self._withheld: set[str] = set()

    def release_diagnostics(self, uri: str) -> None:
        if self._withheld:
            self._withheld.discard(_respelled(uri))

    def withhold_diagnostics(self, uri: str, is_withheld: bool) -> None:
        with self._lock:
            key = _respelled(uri)
            (self._withheld.add if is_withheld else self._withheld.discard)(key)
            found = [] if is_withheld else [each for own in self._diagnostics.get(key, {}).values() for each in own]
            self._editor.notify(_PUBLISH, {"uri": uri, "diagnostics": found})
        self._editor.refresh("diagnostics")

    def on_ready(self, backend: Backend) -> None:
        self._editor.initialized.wait(_INITIALIZED_SECONDS)
        self.registrations.update(backend)
        if backend.has_restarted:
            self._editor.refresh("diagnostics")
            self._editor.refresh("semanticTokens")

    def on_end(self, backend: Backend, cause: str | None) -> None:
        if cause:
            self._editor.show(cause)
        self.registrations.update(backend)
        for uri in [uri for uri, by_backend in list(self._diagnostics.items()) if backend in by_backend]:
            self._publish(backend, frames.notification(_PUBLISH, {"uri": uri, "diagnostics": []}))
        for key in [key for key in list(self._tokens) if key[0] is backend]:
            self._editor.notify("$/progress", {"token": self._tokens.pop(key), "value": {"kind": "end"}})

    def on_message(self, backend: Backend, envelope: Envelope, body: bytes) -> None:
        method = envelope.method or ""
        if method == _PUBLISH:
            self._publish(backend, body)
            return
        message = frames.decode(body)
        params = message.get("params") or {}
        backend.readiness.observe(method, params)
        if envelope.id is not None:
            self._on_request(backend, envelope.id, message)
        elif method == "$/progress":
            self._progress(backend, message, body)
        elif method == "$/cancelRequest":
            self._editor.cancel(self._asked.get((backend, params["id"]), ""))
        elif method != "experimental/serverStatus" or self._editor.can("experimental", "serverStatusNotification"):
            self._editor.send(body)

    def cancel_work(self, params: Json) -> None:
        for (backend, own), token in list(self._tokens.items()):
            if token == params["token"]:
                backend.notify("window/workDoneProgress/cancel", params | {"token": own})

    def _on_request(self, backend: Backend, id_: Id, message: Json) -> None:
        method, params = message["method"], message.get("params") or {}
        if method == "workspace/applyEdit":
            self._apply_edit(backend, id_, params)
        elif method in ("client/registerCapability", "client/unregisterCapability"):
            removed = params.get("unregisterations") or params.get("unregistrations") or ()
            if offered := backend.offered:
                backend.offered = offered.changed(params.get("registrations") or (), {each["id"] for each in removed})
            self.registrations.update(backend)
            backend.answer(frames.response(id_, None))
        elif method == "workspace/workspaceFolders" and backend.has_own_folders:
            backend.answer(frames.response(id_, backend.init_params["workspaceFolders"]))
        elif method == "workspace/configuration":
            self._configuration(backend, id_, message)
        elif method == "window/workDoneProgress/create":
            with self._lock:
                own = params["token"]
                token = self._tokens[backend, own] = new_id() if own in self._tokens.values() else own
            self._relay(backend, id_, message | {"params": params | {"token": token}})
        else:
            self._relay(backend, id_, message)

    def _relay(self, backend: Backend, id_: Id, message: Json, revise: Callable[[Json], Json] = dict) -> None:
        """Backends number their requests alike, so each goes to the editor under a new id."""
        started = backend.started_ns

        def on_reply(body: bytes) -> None:
            self._asked.pop((backend, id_), None)
            if backend.started_ns == started:
                backend.answer(frames.encode(revise(frames.decode(body)) | {"id": id_}))

        alias = self._asked[backend, id_] = new_id()
        self._editor.forward(alias, message["method"], frames.encode(message | {"id": alias}), on_reply)

    def _configuration(self, backend: Backend, id_: Id, message: Json) -> None:
        """lspedit's settings go over the editor's, since they hold what keeps an untrusted project from running."""
        own = [backend.spec.setting(item) for item in message["params"]["items"]]

        def with_own(reply: Json) -> Json:
            given: list[Any] = reply.get("result") or []
            pairs = zip([*given, *[None] * len(own)], own, strict=False)
            return {
                "jsonrpc": "2.0",
                "result": [under if over is None else merged(under, over) for under, over in pairs],
            }

        if self._editor.can("workspace", "configuration"):
            self._relay(backend, id_, message, with_own)
        else:
            backend.answer(frames.response(id_, own))

    def _progress(self, backend: Backend, message: Json, body: bytes) -> None:
        params = message["params"]
        key = backend, params["token"]
        token = self._tokens.get(key, key[1])
        self._editor.send(body if token == key[1] else frames.encode(message | {"params": params | {"token": token}}))
        if dig(params, "value", "kind") == "end":
            self._tokens.pop(key, None)

    def _publish(self, backend: Backend, body: bytes) -> None:
        """A publication replaces all of a document's diagnostics, so it has to repeat those of other backends."""
        published = frames.decoded_by(_decode_publication, body).params
        uri = _respelled(published.uri)
        with self._lock:
            by_backend = self._diagnostics.pop(uri, {}) | {backend: published.diagnostics}
            if by_backend := {each: found for each, found in by_backend.items() if found}:
                self._diagnostics[uri] = by_backend
            if by_backend.keys() - {backend}:
                message = frames.decode(body)
                message["params"]["diagnostics"] = [each for found in by_backend.values() for each in found]
                body = frames.encode(message)
            if uri not in self._withheld:
                self._editor.send(body)


def _respelled(uri: str) -> str:
    """Servers escape a path in different ways."""
    return uri_of(path) if (path := path_of(uri)) else uri


class Registrations:
    """Keeps the editor's dynamic registrations equal to what the running backends need."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._lock = threading.Lock()
        self._needs: dict[Backend, dict[bytes, Json]] = {}
        self._registered: dict[bytes, Json] = {}

    def update(self, backend: Backend) -> None:
        """What two backends both need is registered once, because the proxy asks both on each request."""
        with self._lock:
            self._needs[backend] = dict(self._needs_of(backend))
            needed = {key: each for needs in reversed(self._needs.values()) for key, each in needs.items()}
            if gone := [self._registered.pop(key) for key in self._registered.keys() - needed.keys()]:
                named = [{"id": each["id"], "method": each["method"]} for each in gone]
                self._editor.ask("client/unregisterCapability", {"unregisterations": named})
            if new := [self._enter(key, each) for key, each in needed.items() if key not in self._registered]:
                self._editor.ask("client/registerCapability", {"registrations": new})

    def _enter(self, key: bytes, registration: Json) -> Json:
        if any(each["id"] == registration["id"] for each in self._registered.values()):
            registration = registration | {"id": new_id()}
        self._registered[key] = registration
        return registration

    def _needs_of(self, backend: Backend) -> Iterator[tuple[bytes, Json]]:
        announced, own = self._editor.announced, offered.registrations if (offered := backend.offered) else []
        for each in own:
            method = each["method"]
            if method not in _SYNC and not (method in REGISTERED_AS and has(announced, *REGISTERED_AS[method])):
                yield frames.encode([method, each.get("registerOptions")]), each
        for method in REGISTERED_LATER.keys() - {each["method"] for each in own}:
            capability = FEATURES[method].capability
            if has(backend.capabilities, *capability) and not has(announced, *capability):
                offer = dig(backend.capabilities, *capability)
                for language in list(backend.language_ids):
                    options = (offer if isinstance(offer, dict) else {}) | {
                        "documentSelector": [{"language": language}]
                    }
                    registration = {"id": new_id(), "method": method, "registerOptions": options}
                    yield frames.encode([method, language]), registration
