"""`lspedit serve`: reads the editor's frames, and relays each or hands it to whatever part of lspedit it concerns."""

import contextlib
import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import IO

from lsprotocol.types import ErrorCodes

from lspedit.documents.attachment import ApplyEdits, BufferRequest, GetUnsaved, TakeBack
from lspedit.lsp import frames
from lspedit.lsp.rpc import MALFORMED, Id, Json
from lspedit.proxy import operations
from lspedit.proxy.buffers.delivery import Delivery
from lspedit.proxy.buffers.endpoint import Endpoint
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.code_actions import CodeActions
from lspedit.proxy.edits.commands import Commands
from lspedit.proxy.edits.file_operations import FileOperations
from lspedit.proxy.edits.renames import Renames
from lspedit.proxy.edits.review import Review
from lspedit.proxy.handlers import Handlers, Request
from lspedit.proxy.relay import capabilities, watched_files
from lspedit.proxy.relay.backend import Backends
from lspedit.proxy.relay.notifications import Incoming, Notifications, incoming
from lspedit.proxy.relay.routing import Router
from lspedit.proxy.relay.upstream import Upstream
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.system.pipes import non_blocking_stdout
from lspedit.text.document import Document
from lspedit.version import __version__

# How long the relay waits for Python's lock while another thread computes. The default is 5 ms.
_SWITCH_SECONDS = 0.0002


def serve(commands: Sequence[Sequence[str]], root: str | None) -> int:
    """Speak LSP on stdio until the editor leaves, in front of the named servers or else the configured ones."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Otherwise each full collection would pause the relay to walk all that was imported.
    gc.freeze()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        # With a blocking stdout, an editor that is busy writing could deadlock with the proxy.
        with non_blocking_stdout() as stdout, contextlib.closing(Proxy(Editor(stdout), commands, root)) as proxy:
            return proxy.relay(sys.stdin.buffer)
    except frames.FrameError as error:
        print(f"lspedit serve reads LSP frames from an editor, and {error}.", file=sys.stderr)
    except Refusal as refusal:
        print(refusal.message, file=sys.stderr)
    return 1


class Proxy:
    def __init__(self, editor: Editor, commands: Sequence[Sequence[str]], root: str | None) -> None:
        self._editor = editor
        self._folders = folders = Folders(editor, commands, root)
        self._mirror = mirror = Mirror(folders.on_disk, self._publish)
        self._delivery = Delivery(editor, mirror)
        self._handlers = handlers = Handlers(editor)
        self._operations = operations.Operations(folders)
        review = Review(editor, mirror, folders)
        running = Commands(editor, mirror, review)
        upstream = Upstream(editor, running.on_apply_edit)
        self._backends = backends = Backends(editor, folders, upstream, commands)
        self._notifications = Notifications(mirror, folders, backends, upstream)
        self._router = Router(editor, mirror, backends, handlers)
        self._is_greeted = self._is_shut_down = False

        actions, renames = (
            CodeActions(editor, mirror, backends, review, running),
            Renames(editor, mirror, folders, backends, review),
        )
        handlers.on("textDocument/codeAction", actions.offer)
        handlers.on("codeAction/resolve", actions.resolve)
        handlers.on("workspace/executeCommand", actions.execute)
        handlers.on("textDocument/rename", renames.rename)
        files = FileOperations(editor, folders, backends, review)
        for event in ("Create", "Rename", "Delete"):
            handlers.on(f"workspace/will{event}Files", files.before)
        self._endpoint = Endpoint(self._answer)

    def relay(self, stream: IO[bytes]) -> int:
        while (body := frames.read_frame(stream)) is not None:
            try:
                message = incoming(body)
            except frames.BodyError as error:
                self._reject(None, ErrorCodes.ParseError, f"lspedit skipped a message: {error}.")
                continue
            if message.method == "exit":
                return 0 if self._is_shut_down else 1
            try:
                self._take(message, body)
            except MALFORMED as error:
                fault = f"{message.method} is malformed, and was skipped: {error}."
                if message.id is None:
                    self._editor.show(fault)
                else:
                    self._reject(message.id, ErrorCodes.InvalidParams, fault)
        return 0

    def close(self) -> None:
        self._endpoint.close()
        self._backends.stop()
        self._editor.fail_all("The editor has left.")
        self._handlers.finish()
        self._operations.close()
        self._editor.flush(seconds=1)

    def _take(self, message: Incoming, body: bytes) -> None:
        id_, method = message.id, message.method
        if method is None:
            if id_ is not None:
                self._editor.take_reply(id_, body)
        elif id_ is not None:
            self._on_request(id_, method, message, body)
        elif method == "$/cancelRequest":
            cancelled = frames.decode(body)["params"]["id"]
            self._handlers.cancel(cancelled)
            for backend in self._backends.all:
                backend.cancel(cancelled)
        elif method == "initialized":
            self._editor.initialized.set()
        elif self._is_greeted and not self._is_shut_down:
            self._notifications.take(message, body)

    def _on_request(self, id_: Id, method: str, message: Incoming, body: bytes) -> None:
        if self._is_shut_down or (self._is_greeted and method == "initialize"):
            self._reject(id_, ErrorCodes.InvalidRequest, f"It is too late in the session for {method}.")
        elif method == "initialize":
            self._editor.hello = hello = dict(frames.decode(body)["params"])
            self._folders.adopt(hello)
            self._is_greeted = True
            self._backends.start_named()
            self._handlers.hand(id_, method, hello, self._mirror.moment(), self._initialize)
        elif not self._is_greeted:
            self._reject(id_, ErrorCodes.ServerNotInitialized, "Send initialize first.")
        elif method == "shutdown":
            self._is_shut_down = True
            self._handlers.hand(id_, method, None, self._mirror.moment(), lambda _: self._backends.stop())
        elif self._handlers.handles(method) or method.startswith(operations.PREFIX):
            handler = self._operations.call if method.startswith(operations.PREFIX) else None
            self._handlers.hand(id_, method, frames.decode(body).get("params"), self._mirror.moment(), handler)
        else:
            self._router.route(id_, method, body, message.uri)

    def _initialize(self, _: Request) -> Json:
        all_known = self._backends.await_named()
        offers = [backend.capabilities for backend in self._backends.all if backend.offered]
        self._editor.announced = capabilities.announcement(self._editor, offers, all_known)
        if not self._editor.can("workspace", "didChangeWatchedFiles", "dynamicRegistration"):
            watched = (lambda: self._backends.all, self._folders)
            threading.Thread(target=watched_files.keep_telling, args=watched, daemon=True).start()
        return {"capabilities": self._editor.announced, "serverInfo": {"name": "lspedit", "version": __version__}}

    def _reject(self, id_: Id | None, code: ErrorCodes, message: str) -> None:
        self._editor.send(frames.error_response(id_, code.value, message))

    def _publish(self, paths: set[str]) -> None:
        try:
            self._endpoint.publish(paths)
        except OSError as error:
            self._editor.show(f"Agents cannot be told which files are unsaved: {error}. Save before they edit.")

    def _answer(self, question: BufferRequest) -> object:
        """What another lspedit process asks of this editor."""
        if isinstance(question, GetUnsaved):
            return self._mirror.held(os.fsdecode(question.path))
        if isinstance(question, ApplyEdits):
            return self._delivery.apply(question)
        if isinstance(question, TakeBack):
            return self._delivery.take_back(question.uri, Document(question.before), question.edits)
        return self._delivery.save(question.uri)
