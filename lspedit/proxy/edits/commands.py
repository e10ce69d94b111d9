"""Runs backends' commands, and takes the edits that backends ask for to the editor."""

import threading
import time
from typing import Any

from msgspec import Struct

from lspedit.lsp import frames
from lspedit.lsp.rpc import MALFORMED, Id, Json, RpcError, dig
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Mirror, Moment
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.review import Review
from lspedit.proxy.edits.stamping import Stamper
from lspedit.proxy.relay.backend import Backend
from lspedit.results import Refusal

# A command may ask the user a question, or run a build.
_COMMAND_SECONDS = 3600
# Some servers answer a command first and ask for its edit just after.
_AFTERMATH_SECONDS = 1


class _Command(Struct, eq=False):
    stamper: Stamper
    about: str | None
    ended: float | None = None


class Commands:
    def __init__(self, editor: Editor, mirror: Mirror, review: Review) -> None:
        self._editor = editor
        self._mirror = mirror
        self._review = review
        self._lock = threading.Lock()
        self._without_edit: list[_Command] = []

    def run(self, backend: Backend, params: Json, moment: Moment, about: str | None, progress: Progress) -> Any:
        """Until one of them is applied, the edits that the command asks for are held to the versions of `moment`."""
        command = _Command(self._review.prepare(moment, backend, about), about)
        with self._lock:
            self._without_edit = [*self._possible(), command]
        try:
            return backend.result(backend.ask("workspace/executeCommand", params), progress, _COMMAND_SECONDS)
        finally:
            command.ended = time.monotonic()

    def on_apply_edit(self, backend: Backend, id_: Id, params: Json) -> None:
        """An edit does not name its command. The oldest that still runs is the strictest guess."""
        own = [each for each in self._possible() if each.stamper.backend is backend]
        likely = [each for each in own if each.ended is None] or own[-1:]
        command = likely[0] if likely else _Command(self._review.stamper(self._mirror.moment(), backend), None)
        threading.Thread(target=self._apply_for, args=(backend, id_, params, command), daemon=True).start()

    def apply(self, params: Json, progress: Progress) -> Json:
        """Have the editor apply an approved edit."""
        return self._editor.result(self._editor.ask("workspace/applyEdit", params), progress) or {"applied": False}

    def _possible(self) -> list[_Command]:
        since = time.monotonic() - _AFTERMATH_SECONDS
        return [each for each in self._without_edit if each.ended is None or each.ended > since]

    def _apply_for(self, backend: Backend, id_: Id, params: Json, command: _Command) -> None:
        progress, stamper = Progress(), command.stamper
        try:
            if command.about:
                stamper.require_unchanged(command.about)
            stamper.require_claimed_versions(edit := dig(params, "edit") or {}, is_answer=False)
            edit = self._review.approved(edit, stamper, command.about, "actions", progress)
            result = self.apply(params | {"edit": edit}, progress)
        except (Refusal, RpcError) as failure:
            # Few servers pass the reason on to the user.
            self._editor.show(failure.message)
            result = {"applied": False, "failureReason": failure.message}
        except MALFORMED:
            result = {"applied": False, "failureReason": "The edit is malformed."}
        if result.get("applied"):
            with self._lock:
                self._without_edit = [each for each in self._without_edit if each is not command]
        backend.answer(frames.response(id_, result))
