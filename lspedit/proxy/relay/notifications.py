"""The editor's notifications: taken into the mirror, and passed on to the backends that they concern."""

from collections.abc import Callable
from functools import partial
from typing import Any, NotRequired, TypedDict

import msgspec
from msgspec import Struct

from lspedit.lsp import frames
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical
from lspedit.proxy.buffers.mirror import Buffer, Mirror
from lspedit.proxy.relay import watched_files
from lspedit.proxy.relay.backend import Backends
from lspedit.proxy.relay.features import wanted_files
from lspedit.proxy.relay.upstream import Upstream
from lspedit.proxy.workspace_folders import Folders
from lspedit.text.positions import Range

_FILE_OPERATIONS = [f"workspace/did{event}Files" for event in ("Create", "Rename", "Delete")]


class ContentChange(TypedDict):
    text: str
    range: NotRequired[Range | None]


class TextDocument(Struct, rename="camel", gc=False):
    uri: str
    version: int | None = None
    language_id: str = ""
    text: str | None = None


class Params(Struct, rename="camel", gc=False):
    text_document: TextDocument | None = None
    content_changes: list[ContentChange] | None = None
    item: Any = None


class Incoming(Struct, gc=False):
    id: int | str | None = None
    method: str | None = None
    params: Params | None = None

    @property
    def uri(self) -> str | None:
        """The document that it is about. A step in a call or type hierarchy names it in its item."""
        if self.params is None:
            return None
        if self.params.text_document:
            return self.params.text_document.uri
        uri = self.params.item.get("uri") if isinstance(self.params.item, dict) else None
        return uri if isinstance(uri, str) else None


_decode = msgspec.json.Decoder(Incoming).decode


def incoming(body: bytes) -> Incoming:
    """Parameters of another shape, as a server's own method may have, are left unread. Raises BodyError."""
    try:
        return frames.decoded_by(_decode, body)
    except frames.BodyError:
        envelope = frames.peek(body)
        return Incoming(envelope.id, envelope.method)


class Notifications:
    def __init__(self, mirror: Mirror, folders: Folders, backends: Backends, upstream: Upstream) -> None:
        self._mirror = mirror
        self._folders = folders
        self._backends = backends
        self._upstream = upstream
        self._about_documents: dict[str, Callable[[Incoming, bytes], None]] = {
            "textDocument/didOpen": self._did_open,
            "textDocument/didChange": self._did_change,
            "textDocument/didSave": self._did_save,
            "textDocument/didClose": self._did_close,
        }
        self.others: dict[str, Callable[[Json], None]] = {
            **{method: partial(self._did_operate_on_files, method) for method in _FILE_OPERATIONS},
            "lspedit/didChangeState": self._did_change_state,
            "workspace/didChangeConfiguration": self._did_change_configuration,
            "workspace/didChangeWorkspaceFolders": self._did_change_folders,
            "workspace/didChangeWatchedFiles": lambda params: watched_files.pass_on(backends.all, params),
            "window/workDoneProgress/cancel": upstream.cancel_work,
        }

    def take(self, message: Incoming, body: bytes) -> None:
        method = message.method or ""
        if about_document := self._about_documents.get(method):
            about_document(message, body)
        elif other := self.others.get(method):
            other(frames.decode(body).get("params") or {})
        else:
            for backend in self._backends.of(message.uri):
                backend.pass_on(method, body)

    def _did_open(self, message: Incoming, body: bytes) -> None:
        item = message.params.text_document if message.params else None
        if item is None or item.text is None:
            raise ValueError("it has no textDocument with a uri and a text")
        if earlier := self._mirror.buffers.get(item.uri):
            self._close(earlier, None)
        buffer = self._mirror.open(item.uri, item.language_id, item.version or 0, item.text)
        self._upstream.release_diagnostics(item.uri)
        self._attach(buffer, body)

    def _attach(self, buffer: Buffer, body: bytes | None) -> None:
        for backend in self._backends.attach(buffer.uri, buffer.language_id):
            backend.copies.open(buffer.uri, buffer.language_id, buffer.current, body)
            if buffer.language_id not in backend.language_ids:
                backend.language_ids.add(buffer.language_id)
                self._upstream.registrations.update(backend)

    def _did_change(self, message: Incoming, body: bytes) -> None:
        params = message.params
        if params is None or params.text_document is None or params.content_changes is None:
            raise ValueError("it has no textDocument, or no contentChanges with a text each")
        if buffer := self._mirror.buffers.get(params.text_document.uri):
            self._mirror.change(buffer, params.text_document.version or 0, params.content_changes)
            for backend in self._backends.of(buffer.uri):
                backend.copies.change(buffer.uri, buffer.current, body)

    def _did_save(self, message: Incoming, body: bytes) -> None:
        if buffer := self._mirror.buffers.get(message.uri or ""):
            self._mirror.declare(buffer, unsaved=False)
            if buffer.path:
                self._folders.note_save(buffer.path)
            for backend in self._backends.of(buffer.uri):
                backend.copies.save(buffer.current, frames.decode(body)["params"])

    def _did_close(self, message: Incoming, body: bytes) -> None:
        if buffer := self._mirror.buffers.get(message.uri or ""):
            self._close(buffer, body)

    def _close(self, buffer: Buffer, body: bytes | None) -> None:
        self._mirror.close(buffer)
        for backend in self._backends.detach(buffer.uri):
            backend.copies.close(buffer.uri, body)

    def _did_change_state(self, params: Json) -> None:
        if buffer := self._mirror.buffers.get(params["uri"]):
            self._mirror.declare(buffer, bool(params["unsaved"]))
            buffer.line_ending = params.get("lineEnding")
            if buffer.is_served_elsewhere != bool(params.get("servedElsewhere")):
                buffer.is_served_elsewhere = not buffer.is_served_elsewhere
                self._upstream.withhold_diagnostics(buffer.uri, buffer.is_served_elsewhere)

    def _did_operate_on_files(self, method: str, params: Json) -> None:
        for path in filter(None, (canonical(uri) for file in params["files"] for uri in file.values())):
            self._folders.note_save(path)
        for backend in self._backends.all:
            if backend.offers(method) and (files := wanted_files(method, params["files"], backend.capabilities)):
                backend.pass_on(method, frames.notification(method, params | {"files": files}))

    def _did_change_configuration(self, params: Json) -> None:
        self._backends.settings = params
        for backend in self._backends.all:
            backend.configure(params)

    def _did_change_folders(self, params: Json) -> None:
        added, removed = params["event"]["added"], params["event"]["removed"]
        before = set(self._folders.roots)
        self._folders.change(added, removed)
        if self._backends.are_named:
            for backend in self._backends.all:
                kept = [folder for folder in backend.init_params.get("workspaceFolders") or () if folder not in removed]
                backend.init_params["workspaceFolders"] = kept + added
                backend.notify("workspace/didChangeWorkspaceFolders", params)
            return
        self._backends.retire(before.difference(self._folders.roots))
        for buffer in list(self._mirror.buffers.values()):
            if (earlier := self._backends.of(buffer.uri)) != self._backends.attach(buffer.uri, buffer.language_id):
                for backend in earlier:
                    backend.copies.close(buffer.uri)
                self._attach(buffer, None)
