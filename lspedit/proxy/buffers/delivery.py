"""Applies another process's edit to an editor's buffer, and confirms it by the text that comes back.

Editors answer `applied` to edits that they skipped, and some ignore versions. So an edit to version 7 counts only
once a `didChange` shows the expected text. One that lands late, or in the wrong place, is taken back.
An editor that keeps silent while its user types is first made to report a pause.
"""

import contextlib
import os
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from lspedit.documents.attachment import PROOF_SECONDS, ApplyEdits, Outcome, fingerprint
from lspedit.lsp.rpc import Json, Reply, RpcError, dig, result_in
from lspedit.lsp.workspace_edit import steps_of
from lspedit.progress import Progress
from lspedit.proxy.buffers.editor_edits import editor_edits
from lspedit.proxy.buffers.mirror import Buffer, Mirror, Update, Version
from lspedit.proxy.editor import Editor
from lspedit.results import Refusal
from lspedit.text.change import FileChange
from lspedit.text.diff import between, edits_between
from lspedit.text.document import Document, Edit
from lspedit.text.merge import rebased
from lspedit.text.sync import SyncedText, synced

EditsOn = Callable[[Document], tuple[Edit, ...] | None]

DONE, MOVED = Outcome("done"), Outcome("moved")
_SILENT = Outcome("failed", f"gave no answer within {PROOF_SECONDS} seconds. Try again when it is less busy.")
_UNPROVEN = Outcome("failed", "has not shown the edit, so it is withdrawn. Ask the user to save the file.")
_TYPING = Outcome("failed", "is being typed in, or takes no edits. Try again in a moment.")
_UNSETTLED = Outcome("failed", "has yet to report on an earlier edit, which was withdrawn. Try again in a moment.")

# How long after its reply an editor may still be sending the changes that it had collected. Neovim takes 150 ms.
_SYNC_SECONDS = 0.6
_TICK_SECONDS = 0.005
_TURN_SECONDS = 2
_PAUSE_SECONDS = 2
_LATE_EDIT_SECONDS = 3600
_TAKE_BACK_TRIES = 20
# Keystrokes may follow an edit in one notification. Each costs a look at the whole text, so not too many.
_TRAILING_CHANGES = 1000


class _Answer(NamedTuple):
    applied: bool
    reason: str
    time: float


class Attempt:
    """One `workspace/applyEdit`, and all that has become of the buffer since."""

    def __init__(self, buffer: Buffer, version: Version, edits: Sequence[Edit], for_neovim: bool) -> None:
        before = version.document()
        self.buffer = buffer
        self.versions = [version]
        self.closed = False
        self._expected = before.edited(edits)
        self._file = FileChange(buffer.uri, before, tuple(edits))
        self.lsp_edits = editor_edits(before, edits, for_neovim)

    @classmethod
    def of_lsp_edits(cls, buffer: Buffer, version: Version, lsp_edits: list[Json]) -> Attempt:
        ordered = sorted(lsp_edits, key=lambda edit: itemgetter("line", "character")(edit["range"]["start"]))
        before = version.document()
        attempt = cls(buffer, version, edits_between(before, _edited(before, ordered)), for_neovim=False)
        attempt.lsp_edits = ordered
        return attempt

    def is_proven_by(self, update: Update) -> bool:
        if update.buffer is not self.buffer or update.version is self.versions[0]:
            return False
        if update.version is None:
            self.closed = True
            return False
        self.versions.append(update.version)
        return passes_through(update, self.versions[-2], fingerprint(self._expected))

    def shows_amid_typing(self) -> bool:
        """For an editor that sends whole texts, in which the edit and the next keystrokes are one change."""
        current = self.versions[-1].document()
        if rebased(self._file, current) is None and rebased(self.undoing(), current) is not None:
            return True
        # Right beside the typing, the lines that it wrote have to be new, or those that it removed gone.
        now, then = Counter(current.text.splitlines()), Counter(self.versions[0].document().text.splitlines())
        wanted = Counter(self._expected.text.splitlines())
        return all(now[line] == wanted[line] for line in (wanted - then) + (then - wanted)) and wanted != then

    def undoing(self) -> FileChange:
        return between(self.buffer.uri, self._expected, self._file.before)

    def misplaced(self) -> FileChange | None:
        """What takes the edit back, if the editor ignored its version and applied it to a later text."""
        texts = [version.document() for version in self.versions[1:]]
        for index, text in enumerate(texts[:-1]):
            if (garbled := _edited(text, self.lsp_edits)) != text and garbled in texts[index + 1 :]:
                return between(self.buffer.uri, garbled, text)
        return None


def _edited(text: Document, ordered: list[Json]) -> Document:
    return synced(text, [{"range": edit["range"], "text": edit["newText"]} for edit in reversed(ordered)])


class Delivery:
    def __init__(self, editor: Editor, mirror: Mirror) -> None:
        self._editor = editor
        self._mirror = mirror
        self._turn = threading.Lock()

    def apply(self, asked: ApplyEdits) -> Outcome:
        if not self._editor.can("workspace", "applyEdit"):
            return Outcome("failed", "takes no edits. Ask the user to save the file.")
        with self._turn_to_edit() as has_turn:
            # The caller would time out before the edit could be confirmed.
            if not has_turn or time.time() > asked.asked_at + _TURN_SECONDS:
                return _SILENT
            if (buffer := self._mirror.buffers.get(asked.uri)) and buffer.awaits_report:
                return _UNSETTLED
            edits = tuple(asked.edits)
            return self._deliver(asked.uri, lambda text: edits if text.digest == asked.digest else None, asked.label)

    def apply_versioned(self, params: Json, progress: Progress) -> Json:
        """Send an action's edit. Where an editor ignores the versions in it, take it back from any later text."""
        with contextlib.ExitStack() as watching:
            attempts = []
            for step in () if self._editor.says("plugin") else steps_of(params["edit"]):
                document = step.get("textDocument") or {}
                if (buffer := self._mirror.buffers.get(document.get("uri", ""))) and document["version"] is not None:
                    updates, version = watching.enter_context(self._mirror.watch()), buffer.current
                    if version.number != document["version"]:
                        return {"applied": False}
                    attempts.append((Attempt.of_lsp_edits(buffer, version, step["edits"]), updates))
            reply = self._editor.ask("workspace/applyEdit", params)
            result: Json = self._editor.result(reply, progress) or {"applied": False}
            if not result.get("applied"):
                return result
            deadline = time.monotonic() + _SYNC_SECONDS
            outcomes = [_verdict(each, reply, seen, deadline - time.monotonic()) for each, seen in attempts]
        undoings = [
            attempt.undoing() if outcome == DONE else attempt.misplaced()
            for (attempt, _), outcome in zip(attempts, outcomes, strict=True)
        ]
        if not any(undoing and outcome != DONE for undoing, outcome in zip(undoings, outcomes, strict=True)):
            return result
        with self._turn:
            outcomes = [self._revert(undoing) for undoing in undoings if undoing]
            if any(outcome != DONE for outcome in outcomes):
                raise Refusal("stale", "You typed as the action arrived, and the editor misplaced it. Undo it.")
        if len(attempts) < len(steps_of(params["edit"])):
            done = "It was taken back in the open files. Undo it in the others, and try again."
            raise Refusal("stale", f"You typed as the action arrived. {done}")
        return {"applied": False, "failureReason": "you typed as it arrived, so it was taken back"}

    def take_back(self, uri: str, before: Document, edits: list[Edit]) -> Outcome:
        with self._turn_to_edit() as has_turn:
            return self._revert(between(uri, before.edited(edits), before)) if has_turn else _SILENT

    def save(self, uri: str) -> Outcome:
        if self._editor.says("plugin"):
            with contextlib.suppress(Refusal, RpcError):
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
            moved = rebased(undoing, text, may_adjoin=True)
            return moved.edits if moved else None

        outcome = MOVED
        for _ in range(_TAKE_BACK_TRIES):
            if (outcome := self._deliver(undoing.path, edits_on, "lspedit take back", reverting=True)) != MOVED:
                break
        return outcome

    def _deliver(self, uri: str, edits_on: EditsOn, label: str, reverting: bool = False) -> Outcome:
        if (buffer := self._mirror.buffers.get(uri)) is None:
            return MOVED
        patience = _LATE_EDIT_SECONDS if reverting and buffer.awaits_report else _PAUSE_SECONDS
        if self._editor.reports_when_idle and not self._reports_pause(buffer, patience):
            return _TYPING
        with contextlib.ExitStack() as watching:
            updates = watching.enter_context(self._mirror.watch())
            version = buffer.current
            if (edits := edits_on(version.document())) is None:
                return MOVED
            attempt = Attempt(buffer, version, edits, self._editor.is_neovim)
            if not attempt.lsp_edits:
                return DONE
            reply = self._editor.ask("workspace/applyEdit", _request(attempt, label))
            outcome = _verdict(attempt, reply, updates, PROOF_SECONDS)
            if outcome in (_SILENT, _UNPROVEN) and not reverting:
                buffer.awaits_report = True
                late = (attempt, reply, updates, watching.pop_all())
                threading.Thread(target=self._undo_if_late, args=late, daemon=True).start()
        if outcome == MOVED and not reverting and (undoing := attempt.misplaced()) and self._revert(undoing) != DONE:
            return Outcome("failed", "put the edit in the wrong place and kept it. Ask the user to undo it there.")
        return outcome

    def _reports_pause(self, buffer: Buffer, seconds: float) -> bool:
        """Whether the mirror has just caught up with the editor.

        Silence may be a pause or steady typing. A space that is put in and taken out again does no harm in any text,
        and is reported, with all that was typed, at the next pause.
        """
        start, end = {"line": 0, "character": 0}, {"line": 0, "character": 1}
        steps = [
            {"textDocument": {"uri": buffer.uri, "version": None}, "edits": [{"range": span, "newText": text}]}
            for span, text in (({"start": start, "end": start}, " "), ({"start": start, "end": end}, ""))
        ]
        deadline = time.monotonic() + seconds
        with self._mirror.watch() as updates, contextlib.suppress(queue.Empty, Refusal, RpcError):
            reply = self._editor.ask("workspace/applyEdit", {"label": "lspedit", "edit": {"documentChanges": steps}})
            while updates.get(timeout=max(deadline - time.monotonic(), 0)).buffer is not buffer:
                pass
            return bool(self._editor.result(reply, Progress(), PROOF_SECONDS))
        return False

    def _undo_if_late(
        self, attempt: Attempt, reply: Reply, updates: queue.SimpleQueue[Update], watching: contextlib.ExitStack
    ) -> None:
        """The caller was told that nothing changed, which has to stay true when a busy editor wakes up."""
        with watching:
            outcome = _verdict(attempt, reply, updates, _LATE_EDIT_SECONDS, tick=0.1)
        undoing = attempt.undoing() if outcome == DONE else attempt.misplaced()
        if undoing and self._revert(undoing) != DONE:
            name = os.path.basename(attempt.buffer.path or "")
            self._editor.show(f"An agent's edit reached {name} after it had been withdrawn, and is still there.")
        attempt.buffer.awaits_report = False


def _request(attempt: Attempt, label: str) -> Json:
    document = {"uri": attempt.buffer.uri, "version": attempt.versions[0].number}
    entry = {"textDocument": document, "edits": attempt.lsp_edits}
    return {"label": label, "edit": {"documentChanges": [entry]}}


def _verdict(
    attempt: Attempt, reply: Reply, updates: queue.SimpleQueue[Update], seconds: float, tick: float = _TICK_SECONDS
) -> Outcome:
    deadline = time.monotonic() + seconds
    answer: _Answer | None = None
    while time.monotonic() < deadline or not updates.empty():
        if answer is None and reply.done():
            answer = _answer(reply)
        try:
            if attempt.is_proven_by(updates.get(timeout=tick)):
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
    except RpcError as error:
        return _Answer(False, error.message, time.monotonic())
    return _Answer(bool(dig(result, "applied")), dig(result, "failureReason") or "it gave no reason", time.monotonic())


def passes_through(update: Update, earlier: Version | None, wanted: bytes) -> bool:
    """Whether the text had this fingerprint at the end of an update, or on the way there."""
    if update.version is None:
        return False
    if fingerprint(update.version.document()) == wanted:
        return True
    if earlier and len(update.changes) > 1:
        text = SyncedText(earlier.document())
        for left, change in enumerate(update.changes[:-1], 1 - len(update.changes)):
            text.apply(change)
            if -left <= _TRAILING_CHANGES and fingerprint(text.document()) == wanted:
                return True
    return False
