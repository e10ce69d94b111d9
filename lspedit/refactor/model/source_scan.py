"""What some search finds in each source file of a language. It is remembered, since few files change between calls."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from lspedit.documents.disk import read_bytes
from lspedit.documents.private import is_private
from lspedit.documents.search import listing
from lspedit.documents.tree import Stamp
from lspedit.refactor.model.name_index import NameIndex
from lspedit.results import Refusal
from lspedit.syntax.names.rules import Rules
from lspedit.text.document import Document
from lspedit.text.encodings import decoded


@lru_cache(maxsize=16)
def _remembered(root: str, language: str, search: object) -> dict[str, tuple[Stamp, Any]]:
    return {}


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
    differing = snapshot.differs_from_disk()
    found = {path: read(path, is_on_disk=False) for path in differing}
    for path in known.keys() - stamps.keys():
        known.pop(path, None)
    for path, stamp in stamps.items():
        if path not in differing:
            entry = known.get(path)
            if entry is None or entry[0] != stamp:
                entry = known[path] = stamp, read(path, is_on_disk=True)
            found[path] = entry[1]
    return {path: result for path, result in found.items() if result is not None}
