"""The lines that agents have written since the editor started, until the user keeps them or takes them back."""

import contextlib
import os
from collections import Counter, deque
from collections.abc import Hashable

from msgspec import Struct

from lspedit.documents.attachment import plain
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical
from lspedit.proxy.buffers.mirror import Buffer, Mirror
from lspedit.proxy.relay.watched_files import changed_ns
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.store.journal import Entry, EntryFile
from lspedit.store.store import Store
from lspedit.text.coverage import Coverage
from lspedit.text.diff import changed_lines, line_after
from lspedit.text.document import Document

_MOST_MARKS = 1000
# Each costs a diff of its file after every keystroke there.
_MOST_IN_A_FILE = 30


class _Mark(Struct, eq=False):
    """One file of one change."""

    root: str
    entry: Entry
    file: EntryFile
    path: str
    found_in: Hashable = None
    places: Json = {}
    is_kept: bool = False


class Marks:
    def __init__(self, mirror: Mirror, folders: Folders) -> None:
        self._mirror = mirror
        self._folders = folders
        self._marks: deque[_Mark] = deque(maxlen=_MOST_MARKS)

    def add(self, root: str, entry: Entry) -> None:
        self._marks += (_Mark(root, entry, file, file.moved_to or file.path) for file in entry.files)

    def keep(self, params: Json) -> None:
        """Ends the marks that fit all that is given: a change's `id`, a file's `uri`, an `author`."""
        wanted = params.get("id"), params.get("author"), params.get("uri") and canonical(params["uri"])
        for mark in list(self._marks):
            own = mark.entry.id, mark.entry.author, mark.path
            mark.is_kept |= all(each in (None, value) for each, value in zip(wanted, own, strict=True))

    def shown(self, store: Store) -> list[Json]:
        """One whose lines are gone is only hidden, since a reload or a redo may bring them."""
        buffers = {buffer.path: buffer for buffer in list(self._mirror.buffers.values())}
        shown = []
        counts: Counter[str] = Counter()
        for mark in (each for each in reversed(list(self._marks)) if not each.is_kept):
            counts[mark.path] += 1
            if counts[mark.path] > _MOST_IN_A_FILE:
                continue
            buffer = buffers.get(mark.path)
            if (state := (buffer and buffer.seen, changed_ns(mark.path))) != mark.found_in:
                mark.found_in, mark.places = state, {}
                with contextlib.suppress(Refusal):
                    mark.places = self._places(store, mark, buffer)
            if mark.places:
                uri, entry = buffer.uri if buffer else self._folders.uri_for(mark.path), mark.entry
                about = {"id": entry.id, "author": entry.author, "files": len(entry.files), "root": mark.root}
                shown.append({"uri": uri} | about | mark.places)
        return shown[::-1]

    def _places(self, store: Store, mark: _Mark, buffer: Buffer | None) -> Json:
        """A file that was deleted, or only moved, is marked at its first line."""
        before, after = (store.versions.get(each) if each else None for each in (mark.file.before, mark.file.after))
        if not os.path.exists(mark.path):
            return {} if mark.file.after else {"lines": [], "removed": [1]}
        if mark.file.moved_to and before == after:
            return {"lines": [(1, 1)], "removed": []}
        current = buffer.current.document() if buffer else self._folders.on_disk(mark.path)
        return places_of(before, after, current) if after and current else {}


def places_of(before: Document | None, after: Document, current: Document) -> Json:
    """Where a change stands now: spans of the `lines` that it wrote, and the lines at which it `removed` some."""
    before, after, current = (_as_shown(each) for each in (before, after, current))
    own = changed_lines(before, after)
    # A formatter that only moves blanks about has not looked at the lines. An undo of such an edit does end its mark.
    is_undone = current == before
    later = changed_lines(*((after, current) if is_undone else map(_without_blanks, (after, current))))
    written = Coverage((hunk.new_start, hunk.new_end - 1) for hunk in own)
    retyped = Coverage((hunk.old_start, hunk.old_end - 1) for hunk in later)
    standing = (line for first, last in written.spans for span in retyped.missing(first, last) for line in _all(span))
    lines = Coverage((line_after(later, line),) * 2 for line in standing).spans
    removed = [
        max(min(line_after(later, hunk.new_start), current.line_count), 1)
        for hunk in own
        if hunk.new_start == hunk.new_end
        and not any(each.old_start <= hunk.new_start <= each.old_end for each in later)
    ]
    return {"lines": lines, "removed": removed} if lines or removed else {}


def _all(span: tuple[int, int]) -> range:
    return range(span[0], span[1] + 1)


def _without_blanks(document: Document) -> Document:
    return Document(document.data.translate(None, b" \t"))


def _as_shown(document: Document | None) -> Document:
    text = plain(document)
    return Document(text and text.removesuffix(b"\n") + b"\n")
