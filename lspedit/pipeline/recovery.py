"""Looks, at the start of every call, for a change that a crash interrupted."""

from lspedit.documents.root import Root
from lspedit.store.store import Store
from lspedit.system.errors import attempts
lazy from lspedit.documents.commit.recovery import settle_interrupted

# A change that is under way mostly ends within this time, and the call then sees all of it.
_LIVE_CHANGE_SECONDS = 0.5


def recover(root: Root, store: Store) -> list[str]:
    """Finish or roll back what was interrupted in, around or inside a root, and say what was done."""
    for _ in attempts(_LIVE_CHANGE_SECONDS):
        if not store.journal.pending(root.path):
            break
        if lock := store.locks.tree_if_free(root.path):
            with lock:
                return settle_interrupted(root, store)
    return []
