"""`commit`: the one function that writes workspace files."""

import errno
import os
from collections.abc import Container
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from lspedit.documents.commit.intent import Intent, StepFailed, about, remove_if_empty
from lspedit.documents.commit.planning import plan
from lspedit.documents.commit.recovery import land, roll_back, settle_interrupted
from lspedit.documents.commit.steps import Remove
from lspedit.documents.disk import Outdated
from lspedit.documents.keeping import meet
from lspedit.documents.root import Root
from lspedit.documents.snapshot import Snapshot
from lspedit.results import Refusal
from lspedit.store.journal import EntryFile, Pending, Source
from lspedit.store.store import FAILURES, Store
from lspedit.system.signals import signals_deferred
from lspedit.text.change import Change, FileChange


class Committed(NamedTuple):
    id: str
    partial: bool
    """An editor took part of the change and would not give it back. `id` names that part."""
    notes: list[str]


def commit(change: Change, snapshot: Snapshot, store: Store, source: Source, *, restores: bool = False) -> Committed:
    """Land a change whole: journal, then buffers, then disk. Raises `Outdated` or refuses, with everything put back.

    A change that `restores` an earlier state also removes the folders that lspedit made and that it leaves empty.
    """
    root = snapshot.root
    with store.locks.tree(root.path):
        store.notes += settle_interrupted(root, store)
        try:
            return _Commit(change, snapshot, store, source, restores).run()
        except Outdated as outdated:
            raise Outdated(root.relative(outdated.path) or outdated.path) from None
        except StepFailed as failure:
            raise _refusal(root, failure) from failure
        except KeyboardInterrupt:
            store.notes += settle_interrupted(root, store)
            raise


def journal_landed(change: Change, snapshot: Snapshot, store: Store, source: Source, unsaved: Container[str]) -> str:
    """Journal a change that someone else has applied, to the disk or to the buffers `unsaved`, and return its id."""
    entry = store.journal.begin(snapshot.root.path, source, _kept(change, snapshot.root, store), b"")
    store.journal.land(entry, unsaved)
    store.journal.end(entry)
    return entry.id


class _Commit:
    def __init__(self, change: Change, snapshot: Snapshot, store: Store, source: Source, restores: bool) -> None:
        self._change = change
        self._snapshot = snapshot
        self._root = snapshot.root
        self._store = store
        self._source = source
        self._restores = restores
        self._applied: list[FileChange] = []

    def run(self) -> Committed:
        store, intent = self._store, plan(self._change, self._snapshot, self._store.traces)
        with store.durable_transaction():
            files = _kept(self._change, self._root, store)
            for file in self._change.files:
                meet(self._snapshot, store, file.path, file.before)
            pending = store.journal.begin(self._root.path, self._source, files, intent.packed())
        try:
            self._prepare(intent, pending)
        except BaseException as error:
            return self._abort(intent, pending, error)
        with signals_deferred() as interrupted:
            committed = self._finish(intent, pending)
            if interrupted:
                store.notes.append(
                    f"The {self._source.operation} could no longer be stopped, and is change {pending.id}."
                )
        return committed

    def _prepare(self, intent: Intent, pending: Pending) -> None:
        intent.stage(partial(self._revise, intent, pending))
        for file in self._change.files:
            if self._snapshot.where(file.path) == "buffer":
                self._snapshot.buffers.apply(file, f"lspedit {self._source.operation}")
                self._applied.append(file)
        if intent.steps:
            with about(self._store.folder, missing_is_outdated=False):
                self._refuse_newly_unsaved()

    def _finish(self, intent: Intent, pending: Pending) -> Committed:
        try:
            intent.perform(partial(self._revise, intent, pending))
        except BaseException as error:
            return self._abort(intent, pending, error)
        try:
            land(intent, pending, self._store)
        except FAILURES as error:
            return self._abort(intent, pending, error)
        # The change stands whatever happens now. What is not cleared up here, the next call clears up.
        with suppress(StepFailed, OSError), self._store.tolerant():
            intent.discard_old_files()
            self._remove_emptied_folders(intent)
            self._store.journal.end(pending)
        return Committed(pending.id, False, [])

    def _revise(self, intent: Intent, pending: Pending) -> None:
        self._store.journal.revise(pending, intent.packed())

    def _refuse_newly_unsaved(self) -> None:
        """Someone may have begun to type in a file while the change was worked out."""
        now = self._snapshot.renewed()
        unsaved = now.buffers.unsaved_paths()
        for file in self._change.files:
            if file.path in unsaved and self._snapshot.where(file.path) != now.where(file.path) == "buffer":
                raise Outdated(self._root.absolute(file.path))

    def _abort(self, intent: Intent, pending: Pending, cause: BaseException) -> Committed:
        """Put everything back and raise the cause, unless an editor keeps a part, for which the result stands."""
        kept = [file.path for file in reversed(self._applied) if not self._snapshot.buffers.take_back(file)]
        self._store.notes += roll_back(intent, pending, self._root, self._store, list(map(self._root.absolute, kept)))
        if not kept or not isinstance(cause, Exception):
            raise cause
        if isinstance(cause, Outdated):
            reason = f"{self._root.relative(cause.path) or cause.path} changed meanwhile."
        else:
            reason = str(_refusal(self._root, cause) if isinstance(cause, StepFailed) else cause)
        note = f"The change failed, but the editor kept its edit to {', '.join(kept)}; no other file changed. {reason}"
        return Committed(pending.id, True, [note])

    def _remove_emptied_folders(self, intent: Intent) -> None:
        traces, inside = self._store.traces, os.path.join(self._root.path, "")
        removals = [step for step in intent.steps if isinstance(step, Remove) and (step.moved_to or self._restores)]
        # Python would still import a folder that a move has emptied, as a package with nothing in it.
        moved_from = {os.path.dirname(step.path) for step in removals if not self._restores}
        for start in sorted({os.path.dirname(step.path) for step in removals}, reverse=True):
            folder = start
            while folder.startswith(inside) and (start in moved_from or traces.made_folder(folder)):
                if start in moved_from:
                    _drop_lone_bytecode(folder)
                if not remove_if_empty(folder):
                    break
                traces.drop_folder(folder)
                folder = os.path.dirname(folder)


def _drop_lone_bytecode(folder: str) -> None:
    """Python never loads a cached module whose source is gone."""
    cache = os.path.join(folder, "__pycache__")
    with suppress(OSError):
        if os.listdir(folder) == ["__pycache__"] and not os.path.islink(cache):
            for name in filter(lambda name: name.endswith(".pyc"), os.listdir(cache)):
                os.remove(os.path.join(cache, name))
            os.rmdir(cache)


def _kept(change: Change, root: Root, store: Store) -> list[EntryFile]:
    keep = store.versions.keep
    return [
        EntryFile(
            root.absolute(file.path),
            file.moved_to and root.absolute(file.moved_to),
            keep(file.before) if file.before else None,
            keep(file.after) if file.after else None,
        )
        for file in change.files
    ]


def save_buffers(change: Change, snapshot: Snapshot) -> str | None:
    """Have the editor save the buffers that a change has edited. Says so if it does not."""
    paths = [file.path for file in change.files if snapshot.where(file.path) == "buffer"]
    if unsaved := paths and snapshot.buffers.save(paths):
        return f"The editor did not save {', '.join(unsaved)}. Ask the user to save, or to install lspedit's plugin."
    return None


def _refusal(root: Root, failure: StepFailed) -> Refusal:
    path = root.relative(failure.path) or failure.path
    if failure.errno in (errno.ENOSPC, errno.EDQUOT):
        advice = "Free some space, and try again."
    elif failure.is_in_use:
        advice = "Another program may have it open. Close it there, and try again."
    elif failure.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        advice = "Check the permissions of the file and its folder."
    else:
        advice = "Remove the cause, and try again."
    return Refusal("io", f"{path} cannot be written: {failure.reason}. {advice}").about(path)
