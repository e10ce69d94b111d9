"""A view of the workspace that gives the same answer for its whole life."""

import copy
import time

from lspedit.documents.buffers import Buffers
from lspedit.documents.disk import read_bytes
from lspedit.documents.private import is_private, public_document, refuse_private
from lspedit.documents.root import Root
from lspedit.results import Where
from lspedit.settings.configuration import Configuration
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document
from lspedit.text.notebook import cells_of, is_in_cells, is_notebook, is_raw, with_cells

_DOCUMENTS_RECALLED, _LARGEST_RECALLED = 128, 100_000
_recent: dict[str, Document] = {}


def _recalled(path: str, document: Document) -> Document:
    """The equal document of an earlier snapshot, whose digest and lines have been worked out already."""
    if len(document.data) > _LARGEST_RECALLED:
        return document
    if len(_recent) > _DOCUMENTS_RECALLED:
        _recent.clear()
    if (known := _recent.get(path)) and known == document:
        return known
    _recent[path] = document
    return document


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
        self._cells: dict[str, Document] = {}
        self._raw_notebooks: set[str] | None = None
        """Those that are not shown as their cells. None stands for all."""

    def document(self, path: str) -> Document | None:
        """None where there is no such file."""
        if path in self.drafts:
            return self.drafts[path]
        stored = self.stored(path)
        if self._raw_notebooks is None or not is_raw(path, stored) or path in self._raw_notebooks or not stored:
            return stored
        return self._cells.get(path) or self._cells.setdefault(path, cells_of(stored))

    def blocks(self, file: FileChange) -> bool:
        """Whether another file stands where this one is to move."""
        return not self.root.is_same(file.path, file.final_path) and self.document(file.final_path) is not None

    def stored(self, path: str) -> Document | None:
        """What the editor or else the disk has, with no draft over it. A notebook is its JSON."""
        return self._buffer(path) or self.saved(path)

    def with_cells(self, shown: bool = True) -> Snapshot:
        """The same workspace, with each notebook as its cells or else as its JSON."""
        other = copy.copy(self)
        other._raw_notebooks = set() if shown else None
        return other

    def keep_raw(self, path: str) -> None:
        if self._raw_notebooks is not None:
            self._raw_notebooks.add(path)

    def to_store(self, change: Change) -> Change:
        """A change to this snapshot's documents as one to the stored files, which differ only for notebooks."""

        def stored(file: FileChange) -> FileChange:
            is_new_in_cells = file.before is None and is_notebook(file.path) and not is_raw(file.path, file.after)
            if not (
                is_new_in_cells or (is_in_cells(file.path, file.before) and is_raw(file.path, self.stored(file.path)))
            ):
                return file
            before, after = self.stored(file.path), file.after
            if after and not is_raw(file.path, after):
                after = with_cells(before, after) if file.edits or before is None else before
            return between(file.path, before, after, file.moved_to)

        return Change(tuple(map(stored, change.files))) if self._raw_notebooks is not None else change

    def saved(self, path: str) -> Document | None:
        """What the disk holds, whatever an editor does."""
        if path not in self._saved:
            refuse_private(path, self.configuration)
            raw = read_bytes(self.root.absolute(path), path)
            self._saved[path] = None if raw is None else _recalled(path, public_document(path, raw, self.configuration))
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
        fresh = Snapshot(self.root, self.configuration, self.state_folder)
        fresh._raw_notebooks = self._raw_notebooks
        return fresh

    def _buffer(self, path: str) -> Document | None:
        if path not in self._unsaved:
            if unsaved := self.buffers.unsaved(path, self.saved(path)):
                refuse_private(path, self.configuration, unsaved.data)
            self._unsaved[path] = unsaved
        return self._unsaved[path]
