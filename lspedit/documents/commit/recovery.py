"""Ends a commit: marks it as landed or rolls it back, in its own process or in the next one after a crash."""

from collections.abc import Sequence

from lspedit.documents.commit.intent import Intent, StepFailed, about
from lspedit.documents.commit.steps import Remove
from lspedit.documents.disk import Outdated
from lspedit.documents.root import Root
from lspedit.documents.snapshot import Snapshot
from lspedit.results import Refusal
from lspedit.settings.configuration import load_configuration
from lspedit.store.journal import Pending
from lspedit.store.store import Store
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.wording import abridged

_NAMES_SHOWN = 5


def land(intent: Intent, change: Pending, store: Store) -> None:
    # If a power cut took this mark from a change of several steps, a later save could have the others rolled back.
    with store.durable_transaction() if len(intent.steps) > 1 else store.transaction():
        store.journal.land(change, intent.buffers)
        for folder in intent.folders:
            store.traces.keep_folder(folder)
        for step in intent.steps:
            if isinstance(step, Remove) and not step.moved_to:
                store.traces.keep_mode(step.path, step.before.digest, step.mode)


def roll_back(intent: Intent, change: Pending, root: Root, store: Store, kept: Sequence[str]) -> list[str]:
    """Put the disk back, and return what the user must know. The edits to the buffers `kept` enter the history."""
    try:
        left_alone = intent.take_back()
        rescued = intent.sweep(store)
        intent.remove_made_folders()
    except StepFailed as failure:
        return [_stuck(change, root, failure)]
    with store.tolerant(), store.transaction():
        if kept:
            store.journal.land(change, intent.buffers, only=kept)
        store.journal.end(change)
    return _left_alone(root, left_alone) + _rescued(root, rescued)


def settle_interrupted(root: Root, store: Store) -> list[str]:
    """Settle the changes that overlap a root. The caller holds its lock, which shows that their processes are gone."""
    if not store.journal.pending(root.path):
        return []
    # Two roots side by side may both lie in that of the change.
    with store.locks.named("recovery"):
        return [note for change in store.journal.pending(root.path) for note in _settle(change, root, store)]


def _settle(change: Pending, root: Root, store: Store) -> list[str]:
    intent = Intent.of(change, store)
    paths = _names(root, [file.path for file in store.journal.files(change.number)])
    subject = f"An interrupted {change.operation} of {paths}"
    notes = _left_alone(root, intent.drop_redirected())
    try:
        edited, typed_in = ([], []) if change.landed else _buffers_now(intent, change, store)
        with about(change.root, missing_is_outdated=False):
            complete = change.landed or (len(edited) == len(intent.buffers) and not notes and intent.is_complete())
        if complete:
            intent.sync()
            land(intent, change, store)
            notes += _rescued(root, intent.sweep(store))
            store.journal.end(change)
            return [f"{subject} was finished, as change {change.id}.", *notes]
    except StepFailed as failure:
        return [_stuck(change, root, failure)]
    if kept := [snapshot.root.absolute(back.path) for snapshot, back in edited if not _gives_back(snapshot, back)]:
        notes.append(f"Its edit to {_names(root, kept)} was made in an editor and stays, as change {change.id}.")
    notes += _left_alone(root, typed_in) + roll_back(intent, change, root, store, kept)
    return notes if change in store.journal.pending(root.path) else [f"{subject} was rolled back.", *notes]


def _buffers_now(intent: Intent, change: Pending, store: Store) -> tuple[list[tuple[Snapshot, FileChange]], list[str]]:
    """The edits that take back the buffers which are as the change left them, and the buffers that have moved on."""
    edited, typed_in = [], []
    for file in store.journal.files(change.number) if intent.buffers else ():
        if file.path not in intent.buffers or not file.before:
            continue
        try:
            snapshot = Snapshot(Root(change.root), load_configuration(change.root), store.folder)
            now = snapshot.document(path := snapshot.root.resolve(file.path))
        except Refusal:
            now = None
        if now and now.digest == file.after:
            edited.append((snapshot, between(path, now, store.versions.get(file.before))))
        elif not now or now.digest != file.before:
            typed_in.append(file.path)
    return edited, typed_in


def _gives_back(snapshot: Snapshot, back: FileChange) -> bool:
    if snapshot.where(back.path) != "buffer":
        return False
    try:
        snapshot.buffers.apply(back, "lspedit recovery")
    except Outdated, Refusal:
        return False
    return True


def _names(root: Root, paths: Sequence[str]) -> str:
    return abridged(sorted({root.relative(path) or path for path in paths}), _NAMES_SHOWN)


def _left_alone(root: Root, paths: Sequence[str]) -> list[str]:
    text = f"Left alone, because another program has written there since: {_names(root, paths)}."
    return [f"{text} Check it; `history` with the path has the earlier versions."] if paths else []


def _rescued(root: Root, paths: Sequence[str]) -> list[str]:
    text = f"Another program saved {_names(root, paths)} in that very moment, and the file no longer holds that text."
    return [f"{text} `history` with the path has it."] if paths else []


def _stuck(change: Pending, root: Root, failure: StepFailed) -> str:
    return (
        f"An interrupted {change.operation} is not settled, because of {_names(root, [failure.path])}: "
        f"{failure.reason}. Remove the cause, and the next call will settle it."
    )
