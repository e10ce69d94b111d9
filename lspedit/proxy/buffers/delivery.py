"""Applies another process's edit to an editor's buffer, and confirms it by the text that comes back.

Editors answer `applied` to edits that they skipped, and some ignore versions. So an edit to version 7 counts only
once a `didChange` shows the expected text. One that lands late, or in the wrong place, is taken back.
"""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lspedit.documents.attachment import PROOF_SECONDS, ApplyEdits, Outcome, fingerprint
from lspedit.lsp.rpc import Json, Reply, RpcError, dig, result_in
from lspedit.lsp.workspace_edit import text_edits, token_edits
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Buffer, Mirror, Update, Version
from lspedit.proxy.editor import Editor
from lspedit.results import Refusal
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document, Edit
from lspedit.text.merge import rebased
from lspedit.text.sync import SyncedText, synced

EditsOn = Callable[[Document], tuple[Edit, ...] | None]

DONE, MOVED = Outcome("done"), Outcome("moved")
_SILENT = Outcome("failed", f"gave no answer within {PROOF_SECONDS} seconds. Try again when it is less busy.")
_UNPROVEN = Outcome("failed", "said that it took the edit, but its text did not change. Ask the user to save the file.")

# How long after its reply an editor may still be sending the changes that it had collected. Neovim takes 150 ms.
_SYNC_SECONDS = 0.6
_TICK_SECONDS = 0.005
_TURN_SECONDS = 2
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
        return rebased(self._file, current) is None and rebased(self.undoing(), current) is not None

    def undoing(self) -> FileChange:
        return between(self.buffer.uri, self._expected, self._file.before)

    def misplaced(self) -> FileChange | None:
        """What takes the edit back, if the editor ignored its version and applied it to a later text."""
        changes = [{"range": edit["range"], "text": edit["newText"]} for edit in reversed(self.lsp_edits)]
        texts = [version.document() for version in self.versions[1:]]
        for index, text in enumerate(texts[:-1]):
            if (garbled := synced(text, changes)) != text and garbled in texts[index + 1 :]:
                return between(self.buffer.uri, garbled, text)
        return None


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
            edits = tuple(asked.edits)
            return self._deliver(asked.uri, lambda text: edits if text.digest == asked.digest else None, asked.label)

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
            outcome = _verdict(attempt, reply, updates, _LATE_EDIT_SECONDS)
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


def editor_edits(before: Document, edits: Sequence[Edit], for_neovim: bool) -> list[Json]:
    """Edits as an editor should get them: small, so that cursors, marks and folds stay where they are."""
    small = token_edits(before, edits)
    if for_neovim:
        small = _clear_of_final_newline(before, before.edited(edits), tuple(_after_the_line_above(before, small)))
    return text_edits(FileChange("", before, small), "utf-16")


def _after_the_line_above(before: Document, edits: Sequence[Edit]) -> Iterator[Edit]:
    """Neovim leaves its cursor in front of an insert, so new lines at column 0 would catch the next keystrokes."""
    free_from = 0
    for start, end, new in edits:
        line = before.line_at(start)
        if start == end == before.line_start(line) and line > 1 and (above := before.line_end(line - 1)) >= free_from:
            ending = before.data[above:start]
            if new.endswith(ending):
                start, end, new = above, above, ending + new.removesuffix(ending)
        free_from = end
        yield Edit(start, end, new)


def _clear_of_final_newline(before: Document, after: Document, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
    """The same change, made before the final newline. Neovim adds or drops a line where an edit reaches past it.

    It is not for VS Code, where an insert at the end of the last line would carry the cursor along.
    """
    if not edits or before.ends_open or after.ends_open or not before.data or not after.data:
        return edits
    old_end, new_end = before.line_end(before.line_count), after.line_end(after.line_count)
    kept = list(edits)
    while kept and kept[-1].end > old_end:
        kept.pop()
    while len(kept) < len(edits):
        growth = sum(len(new) - (end - start) for start, end, new in kept)
        start = min(edits[len(kept)].start, old_end, new_end - growth)
        if not kept or kept[-1].end <= start:
            return (*kept, Edit(start, old_end, after.data[start + growth : new_end]))
        kept.pop()
    return edits
