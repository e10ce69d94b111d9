"""Keeps track of which words of a file came from outside, over the versions that lspedit sees."""

import time

from lspedit.store.store import Store
from lspedit.text.diff import between
from lspedit.text.document import Document
from lspedit.text.foreign import ForeignSpan, followed

_MEMORY_SECONDS = 3600
# A sighting of the same version is written again only this often, which spares most calls a write.
_REFRESH_SECONDS = 10


def notice(store: Store, absolute: str, document: Document) -> list[ForeignSpan]:
    """Take in the current version of a file, and return its words that came from outside within the last hour."""
    now, last = time.time(), store.sightings.last(absolute)
    spans: list[ForeignSpan] = []
    if last and now - last.time <= _MEMORY_SECONDS:
        spans = [span for span in last.foreign_spans if now - span.time <= _MEMORY_SECONDS]
        if last.digest != document.digest:
            earlier = store.versions.get(last.digest)
            spans = followed(spans, between(absolute, earlier, document), outside_at=now) if earlier else []
        elif now - last.time < _REFRESH_SECONDS:
            return spans
    with store.transaction():
        store.sightings.record(absolute, store.versions.keep(document), spans)
    return spans
