"""The editor at the other end of stdio: what it can do, and how lspedit speaks to its user."""

import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Any

from lsprotocol.types import MessageType

from lspedit.lsp.frames import FrameWriter
from lspedit.lsp.rpc import POLL_SECONDS, Json, Peer, Reply, RpcError, dig, new_id, result_in
from lspedit.progress import Progress
from lspedit.proxy.wording import for_person

_USER_SECONDS = 3600


class Editor(Peer):
    name = "The editor"

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._writer = FrameWriter(descriptor)
        self.init_params: Json = {}
        """The parameters of its `initialize`."""
        self.announced: Json = {}
        """The capabilities that lspedit answered with."""
        self.initialized = threading.Event()

    def send(self, body: bytes) -> None:
        # An editor that is gone shows as the end of stdin.
        self._writer.write(body)

    @property
    def is_neovim(self) -> bool:
        return self._is("neovim")

    @property
    def reports_when_idle(self) -> bool:
        """Eglot tells of changes, and counts its version up, only once the user pauses."""
        return self._is("eglot") and not self.says("reportsBeforeEdits")

    @property
    def keeps_returns_in_lines(self) -> bool:
        return self._is("neovim") or self._is("eglot")

    @property
    def can_be_asked(self) -> bool:
        """While they wait for an edit, Helix shows no question, and Eglot withdraws one after ten seconds."""
        return not (self._is("helix") or self._is("eglot"))

    @property
    def watches_files(self) -> bool:
        """Helix says that it does, and reports only its own saves."""
        return self.can("workspace", "didChangeWatchedFiles", "dynamicRegistration") and not self._is("helix")

    def _is(self, name: str) -> bool:
        return str(dig(self.init_params, "clientInfo", "name")).lower() == name

    def can(self, *capability: str) -> bool:
        return bool(dig(self.init_params, "capabilities", *capability))

    def says(self, option: str) -> bool:
        """One of the switches that lspedit's plugins send."""
        return dig(self.init_params, "initializationOptions", "lspedit", option) is True

    def show(self, message: str, level: MessageType = MessageType.Warning) -> None:
        self.notify("window/showMessage", {"type": level.value, "message": f"lspedit: {for_person(message)}"})

    def log(self, message: str) -> None:
        self.notify("window/logMessage", {"type": MessageType.Info.value, "message": message})

    def refresh(self, feature: str) -> None:
        """Have the editor ask for something again, if it can be told to."""
        if self.can("workspace", feature, "refreshSupport"):
            self.ask(f"workspace/{'diagnostic' if feature == 'diagnostics' else feature}/refresh")

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._writer.unsent and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def choice(self, question: str, answers: Sequence[str], progress: Progress) -> str | None:
        """What the user picks, or None for "Cancel" and for a question that was dismissed."""
        if not self.can_be_asked:
            return None
        actions = [{"title": title} for title in (*answers, "Cancel")]
        params = {"type": MessageType.Warning.value, "message": for_person(question), "actions": actions}
        picked = dig(self.users_answer("window/showMessageRequest", params, progress), "title")
        return picked if picked in answers else None

    def users_answer(self, method: str, params: Json, progress: Progress) -> Any:
        return self.result(self.ask(method, params), progress, _USER_SECONDS)


class ProgressBar:
    """The first report asks for a token, which LSP lets a server use only if the editor accepts it."""

    def __init__(self, editor: Editor, title: str) -> None:
        self._editor = editor
        self._title = title
        self._lock = threading.Lock()
        self._token: str | None = None
        self._message = ""
        self._has_begun = self._has_ended = False

    def report(self, message: str) -> None:
        with self._lock:
            self._message = message
            self._send({"kind": "report", "message": message})
        if self._token is None and self._editor.can("window", "workDoneProgress"):
            self._token = new_id()
            self._editor.ask("window/workDoneProgress/create", {"token": self._token}).add_done_callback(self._begin)

    def end(self) -> None:
        with self._lock:
            self._has_ended = True
            self._send({"kind": "end"})

    def _begin(self, created: Reply) -> None:
        with self._lock, contextlib.suppress(RpcError):
            result_in(created.result())
            self._has_begun = True
            self._send({"kind": "begin", "title": self._title, "message": self._message})
            if self._has_ended:
                self._send({"kind": "end"})

    def _send(self, value: Json) -> None:
        if self._has_begun:
            self._editor.notify("$/progress", {"token": self._token, "value": value})
