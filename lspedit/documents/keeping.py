"""Puts a version that a snapshot has read into its file's history."""

from lspedit.documents.snapshot import Snapshot
from lspedit.results import EDITOR, OUTSIDE
from lspedit.store.store import Store
from lspedit.text.document import Document


def meet(snapshot: Snapshot, store: Store, path: str, document: Document | None) -> None:
    """Unless a change claims it, a new version is the editor's if it is unsaved there, and else from outside."""
    absolute, digest = snapshot.root.absolute(path), store.versions.keep(document) if document else None
    if where := snapshot.where_found(path, document):
        unsaved, since = where == "buffer", None if document or store.timeline.newest(absolute) else 0
        author = EDITOR if unsaved else OUTSIDE
        store.timeline.met(absolute, digest, snapshot.time, "seen", author, unsaved=unsaved, since=since)
