"""A view of the workspace that gives the same answer for its whole life."""

import copy

from lspedit.documents.buffers import Buffers
from lspedit.documents.disk import read_bytes
from lspedit.documents.private import is_private, refuse_private
from lspedit.documents.root import Root
from lspedit.results import Where
from lspedit.settings.configuration import Configuration
from lspedit.text.change import Change
from lspedit.text.document import Document
from lspedit.text.encodings import decoded


class Snapshot:
    """An unsaved buffer is the document; otherwise the disk is. Paths are canonical."""

    def __init__(self, root: Root, configuration: Configuration, state_folder: str) -> None:
        self.root = root
        self.configuration = configuration
        self.state_folder = state_folder
        self.buffers = Buffers(root, state_folder)
        self.drafts: dict[str, Document | None] = {}
        """What changes in memory have made of some paths. None stands for a file that they removed."""
        self.unsearched: frozenset[str] = frozenset()
        self._seen: dict[str, tuple[Document | None, Where]] = {}

    def document(self, path: str) -> Document | None:
        """None where there is no such file."""
        return self.drafts[path] if path in self.drafts else self._look(path)[0]

    def where(self, path: str) -> Where:
        return self._look(path)[1]

    def differs_from_disk(self) -> set[str]:
        """The paths for which a program that reads the disk may see other text than this snapshot."""
        unsaved = {path for path in self.buffers.unsaved_paths() if not is_private(path, self.configuration)}
        return unsaved | self.drafts.keys()

    def after(self, change: Change) -> "Snapshot":
        """The workspace as it would be after a change."""
        later = copy.copy(self)
        later.drafts = self.drafts | change.outcome()
        return later

    def renewed(self) -> "Snapshot":
        return Snapshot(self.root, self.configuration, self.state_folder)

    def _look(self, path: str) -> tuple[Document | None, Where]:
        if path not in self._seen:
            refuse_private(path, self.configuration)
            raw = read_bytes(self.root.absolute(path), path)
            refuse_private(path, self.configuration, raw or b"")
            on_disk = None if raw is None else decoded(path, raw, self.configuration.encoding_of(path))
            unsaved = self.buffers.unsaved(path, on_disk)
            if current := unsaved or on_disk:
                refuse_private(path, self.configuration, current.data)
            self._seen[path] = (unsaved, "buffer") if unsaved else (on_disk, "disk")
        return self._seen[path]
