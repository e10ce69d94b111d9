"""`Call`: all that one operation works with, from its snapshot to what its caller has been shown."""

# msgspec reads the annotations of `Call`, which would load the lazy imports.
from __future__ import annotations

import os
from collections.abc import Callable, Container
from typing import NamedTuple
lazy from difflib import get_close_matches

import msgspec
from msgspec import Struct

from lspedit.arguments import line_or_name
from lspedit.documents.keeping import meet
from lspedit.documents.private import refuse_private
from lspedit.documents.root import Root, is_showable
from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.looks import look
from lspedit.progress import Progress
from lspedit.results import Refusal
from lspedit.settings.configuration import Configuration
from lspedit.store.store import Store
from lspedit.system.paths import folded, ignores_case
from lspedit.text.coverage import Coverage
from lspedit.text.diff import edited_lines, line_after
from lspedit.text.document import Document
from lspedit.text.notebook import is_in_cells
lazy from lspedit.answers import AnswerLimit
lazy from lspedit.documents.search import listing
lazy from lspedit.lsp.servers import Servers
lazy from lspedit.pipeline.draft import Draft
lazy from lspedit.text.marks import Marks

_FILES_REMEMBERED = 20_000


class Reader:
    """Adds up coverage over reads of the same content. Only each file's newest version is remembered."""

    def __init__(self) -> None:
        self._shown: dict[str, tuple[bytes, Coverage]] = {}

    def coverage(self, path: str, document: Document) -> Coverage:
        digest, coverage = self._shown.get(path, (None, Coverage()))
        return coverage if digest == document.digest else Coverage()

    def add(self, path: str, document: Document, coverage: Coverage) -> Coverage:
        """Note that lines were shown, and return all that is covered now."""
        total = coverage | self.coverage(path, document)
        self._shown.pop(path, None)
        self._shown[path] = document.digest, total
        if len(self._shown) > _FILES_REMEMBERED:
            del self._shown[next(iter(self._shown))]
        return total


class Receipt(NamedTuple):
    """What a tag names."""

    document: Document
    coverage: Coverage


class Call(Struct):
    snapshot: Snapshot
    store: Store
    reader: Reader
    servers: Callable[[], Servers]
    """A function, so that a text operation never pays for loading the LSP client."""
    door: str
    author: str
    progress: Progress
    limit: AnswerLimit | None = None
    """Set where the door cuts long answers."""
    cwd: str | None = None
    draft: Draft | None = None
    """In a batch, what the earlier steps did. `snapshot` already shows it."""
    marks: dict[tuple[str, bytes], Marks] = {}
    """What `others.marks_on` has worked out so far, by path and digest."""

    @property
    def root(self) -> Root:
        return self.snapshot.root

    @property
    def configuration(self) -> Configuration:
        return self.snapshot.configuration

    def on_stored_files(self) -> Call:
        return msgspec.structs.replace(self, snapshot=self.snapshot.with_cells(False))

    def path(self, given: str) -> str:
        """The canonical path of a file that the caller named."""
        path = self.root.resolve(given, self.cwd)
        if os.path.basename(given) != os.path.basename(path):
            # A link's own name may be all that says that its target is private.
            refuse_private(
                self.root.relative(os.path.normpath(self.root.spelled(given, self.cwd))) or path, self.configuration
            )
        return (
            self.draft.spelled(path, os.path.basename(given)) if self.draft and ignores_case(self.root.path) else path
        )

    def recorded_names(self, path: str) -> set[str]:
        """A file's absolute paths in the store. Where case is ignored, it may have been made or deleted as another."""
        absolute, root = os.path.normpath(self.root.absolute(path)), self.root.path
        return {absolute, *(self.store.timeline.spellings(absolute, root) if ignores_case(root) else ())}

    def destination(self, source: str, given: str) -> str:
        """Where a move leads. One that only changes the case of a name keeps the spelling that it was given."""
        path, name = self.path(given), os.path.basename(given)
        folder, slash, old_name = path.rpartition("/")
        return folder + slash + name if path == source and folded(old_name) == folded(name) else path

    def document(self, path: str) -> Document:
        """The current version of a file that must exist."""
        if (document := self.snapshot.document(path)) is None:
            raise Refusal("not_found", f"{path} does not exist. {self._similar_files(path)}")
        return document

    def receipt(self, path: str, tag: str) -> Receipt:
        """The version that a tag names, current or not, with all that this reader was shown of it."""
        if found := self.store.tags.find(self.root.absolute(path), tag):
            digest, coverage = found
            current = self.snapshot.document(path)
            if document := (current if current and current.digest == digest else self.store.versions.get(digest)):
                return Receipt(document, coverage | self.reader.coverage(path, document))
        self.document(path)
        raise Refusal(
            "unknown_tag", f"{path}: the tag {tag!r} was not issued for this file, or has expired. Read it again."
        )

    def tag(self, path: str, document: Document, shown: Coverage) -> str:
        """A tag for the current version of a file, which covers the lines shown now and before."""
        absolute = self.root.absolute(path)
        with self.store.transaction():
            if shown or not document.data:
                self.show(path, document, shown)
            else:
                meet(self.snapshot, self.store, path, document)
            return self.store.tags.issue(absolute, document, self.reader.add(path, document, shown))

    def show(self, path: str, document: Document, shown: Coverage) -> None:
        """Keep a version, and note that the caller has looked at it and knows some of its lines."""
        if is_in_cells(path, document):
            # What the caller has seen is kept by the stored versions, which is what other programs change.
            if path in self.snapshot.drafts or document != self.snapshot.document(path):
                return
            is_whole, document = not shown.missing(1, document.line_count), self.snapshot.stored(path) or document
            shown = Coverage([(1, document.line_count)] * is_whole)
        with self.store.transaction():
            meet(self.snapshot, self.store, path, document)
            look(self.store, self.root.absolute(path), self.author, document, shown)

    def _similar_files(self, path: str) -> str:
        folder, name = os.path.split(path)
        try:
            similar = get_close_matches(name, os.listdir(self.root.absolute(folder)))
        except OSError:
            similar = []
        similar = [f"{folder}/{each}" if folder else each for each in similar]
        known = [each for each in listing(self.snapshot) if is_showable(each)]
        namesakes = [each for each in known if f"/{each}".casefold().endswith(f"/{name.casefold()}")]
        similar = get_close_matches(path, namesakes, cutoff=0) + similar or get_close_matches(path, known, cutoff=0.8)
        if similar:
            return f"Did you mean {', '.join(list(dict.fromkeys(similar))[:3])}?"
        return f"Paths are relative to {os.path.normpath(self.root.spelled('.', self.cwd))}."


def line_now(call: Call, path: str, line: int) -> int:
    """Where a line that the caller numbered stands in `call.snapshot`."""
    file = call.draft and call.draft.file(path)
    return line_after(edited_lines(file), line) if file and file.before else line


def place_now(call: Call, place: str, listed_paths: Container[str]) -> tuple[str, int] | None:
    """Where a "path:line" of `unresolved` stands in `call.snapshot`. None if it has another form."""
    given, _, number = place.rpartition(":")
    if not given or not isinstance(line := line_or_name(number), int):
        return None
    # Rows give paths from the root, and a caller may hand them back from any folder.
    path = given if given in listed_paths else call.path(given)
    return path, line_now(call, path, line)
