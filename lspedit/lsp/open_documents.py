"""Keeps what a server holds in step with the disk, and with the texts that a session shows it."""

import itertools
import os
from collections.abc import Iterable, Mapping

from msgspec import Struct

from lspedit.limits import MEGABYTE
from lspedit.lsp.codes import FILE_CHANGED, FILE_CREATED, FILE_DELETED
from lspedit.lsp.connection import Connection, Published
from lspedit.lsp.frames import Json
from lspedit.lsp.listing import Listing, as_on_disk
from lspedit.lsp.uris import uri_of
from lspedit.settings.secrets import holds_secrets
from lspedit.syntax.languages import language_for
from lspedit.system.paths import absolute_in
from lspedit.text.document import EMPTY, Document

# Documents stay open between sessions, which is what makes a second call quick.
_BYTES_KEPT_OPEN = 12 * MEGABYTE
_BYTES_PER_DOCUMENT = 4096
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc")


class _Open(Struct):
    document: Document
    version: int
    opened_at: int
    changed_at: int
    is_disk_text: bool = False


class OpenDocuments:
    def __init__(self, connection: Connection, root: str, listing: Listing) -> None:
        self.listing = listing
        self._connection = connection
        self._root = root
        self._open: dict[str, _Open] = {}
        """The one that was shown last stands last."""
        self._versions = itertools.count(1)
        self._recent: set[str] = set()
        """Held since `refresh` last ran."""
        self._was_ready = False
        self._last_edit = 0
        """The version at which the project, as the server sees it, last changed."""

    def uri(self, path: str) -> str:
        return uri_of(self._absolute(path))

    def is_open(self, path: str) -> bool:
        return path in self._open

    def catch_up(self, listing: Listing, changed: Iterable[str], shown: Mapping[str, Document | None]) -> None:
        """Afterwards the server holds a session's `shown`, and the disk's text for every other file."""
        events = {
            path: FILE_CREATED if path not in self.listing else FILE_CHANGED if path in listing else FILE_DELETED
            for path in changed
        }
        self.listing = listing
        for path, held in list(self._open.items()):
            if path not in shown and (path in events or path not in listing or not held.is_disk_text):
                self._restore(path)
            elif path in events:
                held.is_disk_text = False
        weight = 0
        for path, held in reversed(list(self._open.items())):
            weight += len(held.document.data) + _BYTES_PER_DOCUMENT
            if weight > _BYTES_KEPT_OPEN and path not in shown:
                self._close(path)
        self._announce(events)
        if self._connection.spec.watching.lags:
            for path in events.keys() - shown.keys() - self._open.keys():
                if self._is_served(path):
                    self._restore(path)
        self.show(shown)

    def show(self, documents: Mapping[str, Document | None]) -> None:
        for path, document in documents.items():
            if (document is None or self._connection.spec.needs_files) and not os.path.exists(self._absolute(path)):
                self._close(path)
            elif path in self._open or self._is_served(path):
                # LSP cannot hide a file that the disk still has. An empty one defines nothing either.
                self._hold(path, document or EMPTY)

    def published(self, path: str) -> Published | None:
        """What the server has published for a document's current text."""
        found = self._connection.published.get(self._absolute(path))
        return found if found and found.version in (None, self._open[path].version) else None

    def last_published(self, path: str) -> list[Json]:
        """For a server that has just checked the document, and publishes only what differs from the last time."""
        last = self._connection.last_published.get(self._absolute(path))
        return last.diagnostics if last else []

    def published_earlier(self, path: str) -> Published | None:
        """For its current text, though before a `recheck`, to which a server may see no reason to reply."""
        last = self._connection.last_published.get(self._absolute(path))
        return last if last and (last.version or 0) >= self._open[path].changed_at else None

    def is_parsed(self) -> bool:
        return all(map(self.published, self._open))

    def refresh(self, also: Iterable[str] = ()) -> None:
        """Have the documents of this session parsed anew if anything has changed since they were opened.

        After a mere `didChange`, clangd first answers from the headers as they were.
        """
        recent, self._recent = self._recent, set()
        # Between its close and its open a header is read from the disk, so none may come after a file that includes it.
        for path in sorted(self._open.keys() & {*recent, *also}, key=lambda path: not path.endswith(_HEADERS)):
            if (held := self._open[path]).opened_at < self._last_edit:
                self._send_close(path)
                self._send_open(path, held.document)

    def recheck(self, paths: Iterable[str]) -> None:
        """Have a server that is ready publish anew for those documents that it may have checked on an older project.

        They stay open, since between a close and an open it would check the others against the disk.
        """
        if not self._was_ready:
            self._was_ready, self._last_edit = True, next(self._versions)
        self.resend([path for path in paths if self._open[path].version < self._last_edit])

    def resend(self, paths: Iterable[str]) -> None:
        for path in paths:
            if held := self._open.get(path):
                self._send_change(path, held.document, held.opened_at)
                self._open[path].changed_at, self._open[path].is_disk_text = held.changed_at, held.is_disk_text

    def _absolute(self, path: str) -> str:
        return absolute_in(self._root, path)

    def _is_served(self, path: str) -> bool:
        return self._connection.spec.serves(language_for(path))

    def _restore(self, path: str) -> None:
        """Give the server the disk's text. Closing would not do, since some servers index a document's last text."""
        if (document := self._on_disk(path)) is None:
            self._close(path)
        else:
            self._hold(path, document)
            self._open[path].is_disk_text = True

    def _on_disk(self, path: str) -> Document | None:
        """None for a private file too, and for a link, which may lead to one."""
        absolute = self._absolute(path)
        document = None if os.path.islink(absolute) else as_on_disk(absolute)
        return None if document and holds_secrets(path, self._connection.spec.released, document.data) else document

    def _hold(self, path: str, document: Document) -> None:
        self._recent.add(path)
        held = self._open.pop(path, None)
        if held is None:
            self._send_open(path, document)
            if self._connection.spec.diagnostics == "push" and document != self._on_disk(path):
                self._last_edit = self._open[path].version
            if path not in self.listing:
                self._announce({path: FILE_CREATED})
        elif held.document == document:
            self._open[path] = held
        else:
            self._last_edit = self._send_change(path, document, held.opened_at)

    def _send_change(self, path: str, document: Document, opened_at: int) -> int:
        version = self._record(path, document, opened_at)
        identifier, changes = {"uri": self.uri(path), "version": version}, [{"text": document.text}]
        self._connection.notify("textDocument/didChange", {"textDocument": identifier, "contentChanges": changes})
        return version

    def _record(self, path: str, document: Document, opened_at: int | None = None) -> int:
        self._connection.published.pop(self._absolute(path), None)
        version = next(self._versions)
        self._open[path] = _Open(document, version, opened_at or version, version)
        return version

    def _send_open(self, path: str, document: Document) -> None:
        language = language_for(path)
        item = {
            "uri": self.uri(path),
            "languageId": language.lsp_id(path) if language else "plaintext",
            "version": self._record(path, document),
            "text": document.text,
        }
        self._connection.notify("textDocument/didOpen", {"textDocument": item})

    def _send_close(self, path: str) -> None:
        del self._open[path]
        self._recent.discard(path)
        self._connection.notify("textDocument/didClose", {"textDocument": {"uri": self.uri(path)}})

    def _close(self, path: str) -> None:
        if path not in self._open:
            return
        gone = not os.path.exists(self._absolute(path))
        if gone and not self._connection.spec.needs_files:
            self._hold(path, EMPTY)
        self._send_close(path)
        if gone:
            self._announce({path: FILE_DELETED})

    def _announce(self, events: Mapping[str, int]) -> None:
        if any(map(self._is_served, events)):
            self._last_edit = next(self._versions)
        if events:
            changes = [{"uri": self.uri(path), "type": kind} for path, kind in events.items()]
            self._connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})
