"""`lspedit serve`: a language server that stands between an editor and the real servers, its backends.

One thread reads the editor's frames. Most are relayed as raw bytes (`relay/`), while the text of each buffer is
mirrored for agents (`buffers/`). A request that gives an edit runs on its own thread and is checked (`edits/`):

    textDocument/hover   ->  the backend, and its reply straight back
    textDocument/rename  ->  the backend  ->  versions and guards  ->  a versioned WorkspaceEdit
"""

import contextlib
import gc
import signal
import sys
import threading
from collections.abc import Sequence
from typing import IO

from lsprotocol.types import ErrorCodes

from lspedit.lsp import frames
from lspedit.lsp.rpc import MALFORMED, Id, Json
from lspedit.proxy.activity import Activity
from lspedit.proxy.buffers.delivery import Delivery
from lspedit.proxy.buffers.endpoint import Endpoint
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.code_actions import CodeActions, Commands
from lspedit.proxy.edits.file_operations import FileOperations
from lspedit.proxy.edits.renames import Renames
from lspedit.proxy.edits.review import Review
from lspedit.proxy.handlers import Handlers, Request
from lspedit.proxy.plugin.requests import PREFIX, Requests
from lspedit.proxy.relay import capabilities, watched_files
from lspedit.proxy.relay.backend import Backends
from lspedit.proxy.relay.notifications import Incoming, Notifications, incoming
from lspedit.proxy.relay.routing import Router
from lspedit.proxy.relay.upstream import Upstream
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.system.pipes import standard_pipes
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
        with standard_pipes() as (stdin, stdout), contextlib.closing(Proxy(Editor(stdout), commands, root)) as proxy:
            return proxy.relay(stdin)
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
        self._handlers = handlers = Handlers(editor, mirror)
        self._requests = Requests(editor, mirror, folders)
        review, delivery = Review(editor, mirror, folders), Delivery(editor, mirror)
        running = Commands(editor, mirror, review, delivery)
        upstream = Upstream(editor, running.on_apply_edit)
        self._backends = backends = Backends(editor, folders, upstream, commands)
        self._notifications = Notifications(mirror, folders, backends, upstream)
        self._activity = Activity(editor, mirror, folders, backends)
        self._notifications.others["lspedit/keep"] = self._activity.marks.keep
        self._router = Router(editor, mirror, backends, handlers)
        self._is_initialized = self._is_shut_down = False

        actions = CodeActions(editor, mirror, backends, review, running)
        files = FileOperations(editor, folders, backends, review)
        handlers.by_method |= {
            "textDocument/codeAction": actions.offer,
            "codeAction/resolve": actions.resolve,
            "workspace/executeCommand": actions.execute,
            "textDocument/rename": Renames(editor, mirror, folders, backends, review).rename,
            **{f"workspace/will{event}Files": files.before for event in ("Create", "Rename", "Delete")},
        }
        self._endpoint = Endpoint(mirror, delivery)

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
        self._activity.stop()
        self._backends.stop()
        self._editor.fail_all("The editor has left.")
        self._handlers.finish()
        self._requests.close()
        self._folders.close()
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
        elif self._is_initialized and not self._is_shut_down:
            self._notifications.take(message, body)

    def _on_request(self, id_: Id, method: str, message: Incoming, body: bytes) -> None:
        if self._is_shut_down or (self._is_initialized and method == "initialize"):
            self._reject(id_, ErrorCodes.InvalidRequest, f"It is too late in the session for {method}.")
        elif method == "initialize":
            self._editor.init_params = init_params = dict(frames.decode(body)["params"])
            self._folders.adopt(init_params)
            self._mirror.keeps_returns_in_lines = self._editor.keeps_returns_in_lines
            self._is_initialized = True
            self._backends.start_named()
            self._handlers.hand(id_, method, init_params, self._initialize)
        elif not self._is_initialized:
            self._reject(id_, ErrorCodes.ServerNotInitialized, "Send initialize first.")
        elif method == "shutdown":
            self._is_shut_down = True
            self._handlers.hand(id_, method, None, lambda _: self._backends.stop())
        elif method in self._handlers.by_method or method.startswith(PREFIX):
            handler = self._requests.answer if method.startswith(PREFIX) else None
            self._handlers.hand(id_, method, frames.decode(body).get("params"), handler)
        else:
            self._router.route(id_, method, body, message.uri)

    def _initialize(self, _: Request) -> Json:
        all_known = self._backends.await_named()
        offers = [backend.capabilities for backend in self._backends.all if backend.offered]
        self._editor.announced = capabilities.announcement(self._editor, offers, all_known)
        self._activity.start()
        if not self._editor.watches_files:
            watched = (self._editor, lambda: self._backends.all, self._folders)
            threading.Thread(target=watched_files.watch_for_editor, args=watched, daemon=True).start()
        return {"capabilities": self._editor.announced, "serverInfo": {"name": "lspedit", "version": __version__}}

    def _reject(self, id_: Id | None, code: ErrorCodes, message: str) -> None:
        self._editor.send(frames.error_response(id_, code.value, message))

    def _publish(self, paths: set[str]) -> None:
        try:
            self._endpoint.publish(paths)
        except OSError as error:
            self._editor.show(f"Agents cannot be told which files are unsaved: {error}. Save before they edit.")
