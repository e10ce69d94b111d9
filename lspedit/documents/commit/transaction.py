"""The one function that writes workspace files."""

import errno
import os
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from lspedit.documents.commit.intent import Failed, Work, about, remove_if_empty
from lspedit.documents.commit.planning import plan
from lspedit.documents.commit.recovery import land, roll_back, settle_interrupted
from lspedit.documents.commit.steps import Remove
from lspedit.documents.disk import Moved
from lspedit.documents.private import is_private
from lspedit.documents.root import Root
from lspedit.documents.snapshot import Snapshot
from lspedit.results import Refusal
from lspedit.store.journal import EntryFile, Pending
from lspedit.store.store import FAILURES, Store
from lspedit.system.signals import signals_deferred
from lspedit.text.change import Change, FileChange


class Committed(NamedTuple):
    id: str
    partial: bool
    """An editor took part of the change and would not give it back. `id` names that part."""
    notes: list[str]


def commit(change: Change, snapshot: Snapshot, store: Store, *, operation: str, door: str, save: bool) -> Committed:
    """Land a change whole: journal, then buffers, then disk. Raises `Moved` or refuses, with everything put back."""
    root = snapshot.root
    with store.locks.tree(root.path):
        store.notes += settle_interrupted(root, store)
        try:
            committed = _Commit(change, snapshot, store, operation).run(door)
        except Moved as moved:
            raise Moved(root.relative(moved.path) or moved.path) from None
        except Failed as failure:
            raise _refusal(root, failure) from failure
        except KeyboardInterrupt:
            store.notes += settle_interrupted(root, store)
            raise
    if save and not committed.partial:
        committed.notes.extend(_save(change, snapshot))
    return committed


def record_landed(change: Change, snapshot: Snapshot, store: Store, *, operation: str, door: str) -> str | None:
    """Enter in the history a change that an editor applied itself. None if it touched only private files."""
    files = [
        file
        for file in change.files
        if not any(
            is_private(path, snapshot.configuration, document.data if document else b"")
            for path, document in ((file.path, file.before), (file.final_path, file.after))
        )
    ]
    if not files:
        return None
    with store.transaction():
        entry = store.journal.begin(snapshot.root.path, operation, door, _kept(files, snapshot.root, store), b"")
        store.journal.land(entry)
        store.journal.end(entry)
    return entry.id


class _Commit:
    def __init__(self, change: Change, snapshot: Snapshot, store: Store, operation: str) -> None:
        self._change = change
        self._snapshot = snapshot
        self._root = snapshot.root
        self._store = store
        self._operation = operation
        self._applied: list[FileChange] = []

    def run(self, door: str) -> Committed:
        store, work = self._store, plan(self._change, self._snapshot, self._store.traces)
        with store.durable_transaction():
            files = _kept(list(self._change.files), self._root, store)
            pending = store.journal.begin(self._root.path, self._operation, door, files, work.packed())
        try:
            self._prepare(work, pending)
        except BaseException as error:
            return self._abort(work, pending, error)
        with signals_deferred() as interrupted:
            committed = self._finish(work, pending)
            if interrupted:
                store.notes.append(f"The {self._operation} could no longer be stopped, and is change {pending.id}.")
        return committed

    def _prepare(self, work: Work, pending: Pending) -> None:
        work.stage(partial(self._revise, work, pending))
        for file in self._change.files:
            if self._snapshot.where(file.path) == "buffer":
                self._snapshot.buffers.apply(file, f"lspedit {self._operation}")
                self._applied.append(file)
        if work.steps:
            with about(self._store.folder, missing_is_moved=False):
                self._refuse_newly_unsaved()

    def _finish(self, work: Work, pending: Pending) -> Committed:
        try:
            work.perform(partial(self._revise, work, pending))
        except BaseException as error:
            return self._abort(work, pending, error)
        try:
            land(work, pending, self._store)
        except FAILURES as error:
            return self._abort(work, pending, error)
        # The change stands whatever happens now. What is not cleared up here, the next call clears up.
        with suppress(Failed, OSError), self._store.tolerant():
            work.discard_old_files()
            if self._operation == "undo":
                self._remove_emptied_folders(work)
            self._store.journal.end(pending)
        return Committed(pending.id, False, [])

    def _revise(self, work: Work, pending: Pending) -> None:
        self._store.journal.revise(pending, work.packed())

    def _refuse_newly_unsaved(self) -> None:
        """Someone may have begun to type in a file while the change was worked out."""
        now = self._snapshot.renewed()
        unsaved = now.buffers.unsaved_paths()
        for file in self._change.files:
            if file.path in unsaved and self._snapshot.where(file.path) != now.where(file.path) == "buffer":
                raise Moved(self._root.absolute(file.path))

    def _abort(self, work: Work, pending: Pending, cause: BaseException) -> Committed:
        """Put everything back and raise the cause, unless an editor keeps a part, for which the result stands."""
        kept = [file.path for file in reversed(self._applied) if not self._snapshot.buffers.take_back(file)]
        self._store.notes += roll_back(work, pending, self._root, self._store, list(map(self._root.absolute, kept)))
        if not kept or not isinstance(cause, Exception):
            raise cause
        if isinstance(cause, Moved):
            reason = f"{self._root.relative(cause.path) or cause.path} changed meanwhile."
        else:
            reason = str(_refusal(self._root, cause) if isinstance(cause, Failed) else cause)
        note = f"The change failed, but the editor kept its edit to {', '.join(kept)}; no other file changed. {reason}"
        return Committed(pending.id, True, [note])

    def _remove_emptied_folders(self, work: Work) -> None:
        traces, inside = self._store.traces, os.path.join(self._root.path, "")
        for folder in {os.path.dirname(step.path) for step in work.steps if isinstance(step, Remove)}:
            while folder.startswith(inside) and traces.made_folder(folder) and remove_if_empty(folder):
                traces.drop_folder(folder)
                folder = os.path.dirname(folder)


def _kept(files: list[FileChange], root: Root, store: Store) -> list[EntryFile]:
    keep = store.versions.keep
    return [
        EntryFile(
            root.absolute(file.path),
            file.moved_to and root.absolute(file.moved_to),
            keep(file.before) if file.before else None,
            keep(file.after) if file.after else None,
        )
        for file in files
    ]


def _save(change: Change, snapshot: Snapshot) -> list[str]:
    paths = [file.path for file in change.files if snapshot.where(file.path) == "buffer"]
    if unsaved := paths and snapshot.buffers.save(paths):
        return [f"The editor did not save {', '.join(unsaved)}. Ask the user to save, or to install lspedit's plugin."]
    return []


def _refusal(root: Root, failure: Failed) -> Refusal:
    path = root.relative(failure.path) or failure.path
    if failure.errno in (errno.ENOSPC, errno.EDQUOT):
        advice = "Free some space, and try again."
    elif failure.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        advice = "Check the permissions of the file and its folder."
    else:
        advice = "Remove the cause, and try again."
    return Refusal("io", f"{path} cannot be written: {failure.reason}. {advice}").about(path)
