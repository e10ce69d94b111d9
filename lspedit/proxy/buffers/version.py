"""One version of an editor's buffer, whose text is put together only when someone needs it."""

import threading
from collections.abc import Sequence

from lspedit.text.document import Document
from lspedit.text.sync import ContentChange, synced

ContentChanges = Sequence[ContentChange]


class Version:
    """Making the next one costs the same in any file, which is what keeps a keystroke cheap."""

    __slots__ = ("_changes", "_lock", "_source", "number")

    def __init__(self, number: int, source: "Document | Version", changes: ContentChanges = ()) -> None:
        self.number = number
        self._source = source
        self._changes = changes
        self._lock: threading.Lock = source._lock if isinstance(source, Version) else threading.Lock()

    def document(self) -> Document:
        """May be slow, so it is not for the relay's thread. Lets go of the versions before."""
        with self._lock:
            source: Document | Version = self
            steps = []
            while isinstance(source, Version):
                steps.append(source._changes)
                source = source._source
            if changes := [change for step in reversed(steps) for change in step]:
                source = synced(source, changes)
            self._source, self._changes = source, ()
            return source
