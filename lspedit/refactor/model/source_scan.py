"""What some search finds in each source file of a language. It is remembered, since few files change between calls."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from lspedit.documents.disk import read_bytes
from lspedit.documents.private import is_private
from lspedit.documents.search import listing
from lspedit.lsp.listing import Listing, changed_paths
from lspedit.refactor.model.name_index import NameIndex
from lspedit.results import Refusal
from lspedit.syntax.names.rules import Rules
from lspedit.text.document import Document
from lspedit.text.encodings import decoded


class _Scanned:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.listing: Listing = {}
        self.found: dict[str, Any] = {}


@lru_cache(maxsize=16)
def _remembered(root: str, language: str, search: object) -> _Scanned:
    return _Scanned()


def scan[Found](index: NameIndex, search: Callable[[Document, Rules], Found | None]) -> dict[str, Found]:
    """By path, for the files in which the search finds anything but None."""
    snapshot = index.snapshot

    def read(path: str, is_on_disk: bool) -> Found | None:
        if not index.is_same_language(path) or is_private(path, snapshot.configuration):
            return None
        try:
            if not is_on_disk:
                return search(index.document(path), index.rules)
            # The snapshot would hold on to every file of the project.
            raw = read_bytes(snapshot.root.absolute(path), path)
            return search(decoded(path, raw or b"", snapshot.configuration.encoding_of(path)), index.rules)
        except Refusal:
            return None

    known, stamps = _remembered(snapshot.root.path, index.rules.name, search), listing(snapshot)
    with known.lock:
        for path in changed_paths(known.listing, stamps):
            known.found.pop(path, None)
            if path in stamps and (result := read(path, is_on_disk=True)) is not None:
                known.found[path] = result
        known.listing = stamps
        found = known.found | {path: read(path, is_on_disk=False) for path in snapshot.differs_from_disk()}
    return {path: result for path in sorted(found) if (result := found[path]) is not None}
