"""Edits the editor's buffers, and believes only the text that comes back."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pygls.exceptions import JsonRpcException

from lspedit.documents.attachment import PROOF_SECONDS, ApplyEdits, Outcome
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Mirror, Update
from lspedit.proxy.buffers.proof import Attempt
from lspedit.proxy.editor import Editor
from lspedit.proxy.peer import Json, Reply, dig, result_in
from lspedit.results import Refusal
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document, Edit
from lspedit.text.merge import rebased

EditsOn = Callable[[Document], tuple[Edit, ...] | None]

DONE, MOVED = Outcome("done"), Outcome("moved")
_SILENT = Outcome("failed", f"gave no answer within {PROOF_SECONDS} seconds. Try again when it is less busy.")
_UNPROVEN = Outcome("failed", "said that it took the edit, but its text did not change. Ask the user to save the file.")

# How long after its reply an editor may still be sending the changes that it had collected. Neovim takes 150 ms.
_SYNC_SECONDS = 0.6
_TICK_SECONDS = 0.005
_TURN_SECONDS = 2
_STRAGGLER_SECONDS = 3600
_TAKE_BACK_TRIES = 20


class _Answer(NamedTuple):
    applied: bool
    reason: str
    time: float


class Delivery:
    def __init__(self, editor: Editor, mirror: Mirror) -> None:
        self._editor = editor
        self._mirror = mirror
        self._turn = threading.Lock()

    def apply(self, asked: ApplyEdits) -> Outcome:
        if not self._editor.can("workspace", "applyEdit"):
            return Outcome("failed", "takes no edits. Ask the user to save the file.")
        with self._turn_to_edit() as has_turn:
            # Whoever asked would give up before the proof could come.
            if not has_turn or time.time() > asked.asked_at + _TURN_SECONDS:
                return _SILENT
            edits = tuple(asked.edits)
            return self._deliver(asked.uri, lambda text: edits if text.digest == asked.digest else None, asked.label)

    def take_back(self, uri: str, before: Document, edits: list[Edit]) -> Outcome:
        with self._turn_to_edit() as has_turn:
            return self._revert(between(uri, before.edited(edits), before)) if has_turn else _SILENT

    def save(self, uri: str) -> Outcome:
        if self._editor.says("plugin"):
            with contextlib.suppress(Refusal, JsonRpcException):
                reply = self._editor.ask("lspedit/save", {"uri": uri})
                if dig(self._editor.result(reply, Progress(), PROOF_SECONDS), "saved"):
                    return DONE
        return Outcome("failed")

    @contextlib.contextmanager
    def _turn_to_edit(self) -> Iterator[bool]:
        """Two equal edits on one version would take the same text for their proof, so edits go one at a time."""
        has_turn = self._turn.acquire(timeout=_TURN_SECONDS)
        try:
            yield has_turn
        finally:
            if has_turn:
                self._turn.release()

    def _revert(self, undoing: FileChange) -> Outcome:
        def edits_on(text: Document) -> tuple[Edit, ...] | None:
            moved = rebased(undoing, text)
            return moved.edits if moved else None

        outcome = MOVED
        for _ in range(_TAKE_BACK_TRIES):
            if (outcome := self._deliver(undoing.path, edits_on, "take back", reverting=True)) != MOVED:
                break
        return outcome

    def _deliver(self, uri: str, edits_on: EditsOn, label: str, reverting: bool = False) -> Outcome:
        with contextlib.ExitStack() as watching:
            updates = watching.enter_context(self._mirror.watch())
            if (buffer := self._mirror.buffers.get(uri)) is None:
                return MOVED
            version = buffer.current
            if (edits := edits_on(version.document())) is None:
                return MOVED
            attempt = Attempt(buffer, version, edits, self._editor.is_neovim)
            if not attempt.lsp_edits:
                return DONE
            reply = self._editor.ask("workspace/applyEdit", _request(attempt, label))
            outcome = _verdict(attempt, reply, updates, PROOF_SECONDS)
            if outcome == _SILENT and not reverting:
                late = (attempt, reply, updates, watching.pop_all())
                threading.Thread(target=self._undo_if_late, args=late, daemon=True).start()
        if outcome == MOVED and not reverting and (undoing := attempt.misplaced()) and self._revert(undoing) != DONE:
            return Outcome("failed", "put the edit in the wrong place and kept it. Ask the user to undo it there.")
        return outcome

    def _undo_if_late(
        self, attempt: Attempt, reply: Reply, updates: queue.SimpleQueue[Update], watching: contextlib.ExitStack
    ) -> None:
        """The caller was told that nothing changed, which has to stay true when a busy editor wakes up."""
        with watching:
            outcome = _verdict(attempt, reply, updates, _STRAGGLER_SECONDS)
        with self._turn:
            if outcome == DONE and self._revert(attempt.undoing()) != DONE:
                self._editor.show(f"An edit that had been given up arrived late in {attempt.buffer.path}. Undo it.")


def _request(attempt: Attempt, label: str) -> Json:
    document = {"uri": attempt.buffer.uri, "version": attempt.versions[0].number}
    entry = {"textDocument": document, "edits": attempt.lsp_edits}
    return {"label": f"lspedit {label}", "edit": {"documentChanges": [entry]}}


def _verdict(attempt: Attempt, reply: Reply, updates: queue.SimpleQueue[Update], seconds: float) -> Outcome:
    deadline = time.monotonic() + seconds
    answer: _Answer | None = None
    while time.monotonic() < deadline:
        if answer is None and reply.done():
            answer = _answer(reply)
            deadline = min(deadline, answer.time + PROOF_SECONDS)
        try:
            if attempt.is_proven_by(updates.get(timeout=_TICK_SECONDS)):
                return DONE
        except queue.Empty:
            pass
        if answer and updates.empty() and (outcome := _without_proof(attempt, answer)):
            return outcome
    return _UNPROVEN if answer else _SILENT


def _without_proof(attempt: Attempt, answer: _Answer) -> Outcome | None:
    """None while proof may still come."""
    moved, synced_since = len(attempt.versions) > 1, time.monotonic() > answer.time + _SYNC_SECONDS
    if attempt.closed or (moved and not answer.applied):
        return MOVED
    if synced_since and moved:
        return DONE if attempt.shows_amid_typing() and not attempt.misplaced() else MOVED
    if synced_since and not answer.applied:
        return Outcome("failed", f"refused the edit ({answer.reason}). Ask the user to save the file.")
    return None


def _answer(reply: Reply) -> _Answer:
    try:
        result = result_in(reply.result())
    except JsonRpcException as error:
        return _Answer(False, error.message, time.monotonic())
    return _Answer(bool(dig(result, "applied")), dig(result, "failureReason") or "it gave no reason", time.monotonic())
