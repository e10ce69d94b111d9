"""A view of the workspace that gives the same answer for its whole life."""

import copy
import time

from lspedit.documents.buffers import Buffers
from lspedit.documents.disk import read_bytes
from lspedit.documents.private import is_private, public_document, refuse_private
from lspedit.documents.root import Root
from lspedit.results import Where
from lspedit.settings.configuration import Configuration
from lspedit.text.change import Change
from lspedit.text.document import Document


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
        self.time = time.time()
        """Each document was read at this time or later."""
        self._saved: dict[str, Document | None] = {}
        self._unsaved: dict[str, Document | None] = {}

    def document(self, path: str) -> Document | None:
        """None where there is no such file."""
        return self.drafts[path] if path in self.drafts else self._buffer(path) or self.saved(path)

    def saved(self, path: str) -> Document | None:
        """What the disk holds, whatever an editor does."""
        if path not in self._saved:
            refuse_private(path, self.configuration)
            raw = read_bytes(self.root.absolute(path), path)
            self._saved[path] = None if raw is None else public_document(path, raw, self.configuration)
        return self._saved[path]

    def where(self, path: str) -> Where:
        return "buffer" if self._buffer(path) else "disk"

    def where_found(self, path: str, document: Document | None) -> Where | None:
        """Where this snapshot has read a version. None for one that it has not, such as a draft."""
        if path in self._saved and self._saved[path] == document:
            return "disk"
        return "buffer" if document and self._unsaved.get(path) == document else None

    def differs_from_disk(self) -> set[str]:
        """The paths for which a program that reads the disk may see other text than this snapshot."""
        unsaved = {path for path in self.buffers.unsaved_paths() if not is_private(path, self.configuration)}
        return unsaved | self.drafts.keys()

    def after(self, change: Change) -> Snapshot:
        """The workspace as it would be after a change."""
        later = copy.copy(self)
        later.drafts = self.drafts | change.outcome()
        return later

    def renewed(self) -> Snapshot:
        return Snapshot(self.root, self.configuration, self.state_folder)

    def _buffer(self, path: str) -> Document | None:
        if path not in self._unsaved:
            if unsaved := self.buffers.unsaved(path, self.saved(path)):
                refuse_private(path, self.configuration, unsaved.data)
            self._unsaved[path] = unsaved
        return self._unsaved[path]
