"""The editor's open buffers: their versions, and which of them may be unsaved."""

import contextlib
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from lspedit.documents.attachment import UnsavedBuffer, fingerprint, plain
from lspedit.limits import MEGABYTE
from lspedit.lsp.uris import canonical
from lspedit.results import Refusal
from lspedit.system.paths import stamp_of
from lspedit.text.document import EMPTY, Document
from lspedit.text.sync import ContentChange, synced

ContentChanges = Sequence[ContentChange]
# Changes wait unapplied until they weigh this much, which bounds both memory and the wait for a text.
_FOLD_WEIGHT = 4 * MEGABYTE
_CHANGE_WEIGHT = _FOLD_WEIGHT // 256


class Version:
    """Making the next one costs the same in any file, which is what keeps a keystroke cheap."""

    __slots__ = ("_changes", "_lock", "_source", "number")

    def __init__(self, number: int, source: Document | Version, changes: ContentChanges = ()) -> None:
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


class Buffer:
    def __init__(self, uri: str, language_id: str, opened: Version) -> None:
        self.uri = uri
        self.path = canonical(uri)
        self.language_id = language_id
        self.current = opened
        self.first_number = opened.number
        self.seen = Seen(self, opened.number, 0)
        self.base = opened
        """The version that the buffer and the disk last had in common, as far as is known."""
        self.declared_unsaved: bool | None = None
        """What a plugin, or a save, has said last."""
        self.disk_stamp: tuple[int, ...] | None = None
        self.opened_ns = time.time_ns()
        self.is_served_elsewhere = False
        """Whether another extension or server gives the editor this language's features."""
        self.line_ending: str | None = None
        """What a plugin says that the editor ends each line with."""
        self.awaits_report = False
        """Whether an edit that was given up may be in the buffer, unknown to the mirror."""
        self.weight = 0
        self.rebasing: Future[None] | None = None

    @property
    def may_be_unsaved(self) -> bool:
        return bool(self.declared_unsaved) or self.current is not self.base


class Update(NamedTuple):
    """A buffer was opened or changed. `version` is None if it was closed."""

    buffer: Buffer
    version: Version | None
    changes: ContentChanges = ()


class Seen(NamedTuple):
    """Names a version without keeping its text alive. An editor may use one number twice, so changes are counted."""

    buffer: Buffer
    number: int
    change_count: int


class Moment(NamedTuple):
    """The editor's versions when it made a request, by file, or by URI where there is no file."""

    time_ns: int
    seen: dict[str, Seen]


class Mirror:
    """Only the relay's thread changes it, and never waits in it. Any thread may read it."""

    def __init__(self, on_disk: Callable[[str], Document | None], publish: Callable[[set[str]], None]) -> None:
        self.buffers: dict[str, Buffer] = {}
        self.keeps_returns_in_lines = False
        """Whether the editor, against LSP, takes a carriage return for a character unless it ends every line."""
        self._on_disk = on_disk
        self._publish = publish
        self._listed: set[Buffer] = set()
        self._watchers: list[queue.SimpleQueue[Update]] = []
        self._background = ThreadPoolExecutor(1)

    def open(self, uri: str, language_id: str, number: int, text: str) -> Buffer:
        buffer = self.buffers[uri] = Buffer(uri, language_id, Version(number, Document(text.encode())))
        self._tell(Update(buffer, buffer.current))
        return buffer

    def change(self, buffer: Buffer, number: int, changes: ContentChanges) -> None:
        buffer.current = Version(number, buffer.current, changes)
        buffer.seen = Seen(buffer, number, buffer.seen.change_count + 1)
        buffer.weight += sum(_CHANGE_WEIGHT + len(change["text"]) for change in changes)
        if buffer.weight > _FOLD_WEIGHT:
            buffer.weight = 0
            self._background.submit(lambda: buffer.current.document())
        if not buffer.declared_unsaved:
            self._notice_reload(buffer)
        self._relist(buffer)
        self._tell(Update(buffer, buffer.current, changes))

    def declare(self, buffer: Buffer, unsaved: bool) -> None:
        if not unsaved:
            buffer.base = buffer.current
        elif buffer.declared_unsaved is None and buffer.current is buffer.base:
            # It was opened with unsaved text, so that text says nothing of the disk.
            buffer.rebasing = self._background.submit(self._base_on_disk, buffer, buffer.base)
        buffer.declared_unsaved = unsaved
        self._relist(buffer)

    def close(self, buffer: Buffer) -> None:
        del self.buffers[buffer.uri]
        self.declare(buffer, unsaved=False)
        self._tell(Update(buffer, None))

    def moment(self) -> Moment:
        buffers = list(self.buffers.values())
        return Moment(time.time_ns(), {each.path or each.uri: each.seen for each in buffers})

    def held(self, path: str) -> list[UnsavedBuffer]:
        """A file's unsaved buffers: those that have changed since they last matched the disk."""
        found = []
        for buffer in list(self.buffers.values()):
            if buffer.path == path and buffer.may_be_unsaved:
                if buffer.rebasing:
                    buffer.rebasing.result()
                base, text = buffer.base.document(), buffer.current.document()
                if buffer.declared_unsaved or plain(text) != plain(base):
                    certain, is_miscounted = bool(buffer.declared_unsaved), self.miscounts(buffer)
                    found.append(UnsavedBuffer(buffer.uri, text.data, fingerprint(base), certain, is_miscounted))
        return found

    def miscounts(self, buffer: Buffer) -> bool:
        """Whether the editor's positions in a buffer may mean other places here, and to every backend."""
        if not self.keeps_returns_in_lines or b"\r" not in (data := buffer.current.document().data):
            return False
        is_uniform = data.count(b"\r") == data.count(b"\r\n") == data.count(b"\n") or b"\n" not in data
        return buffer.line_ending == "\n" or not is_uniform

    @contextlib.contextmanager
    def watch(self) -> Iterator[queue.SimpleQueue[Update]]:
        updates: queue.SimpleQueue[Update] = queue.SimpleQueue()
        self._watchers.append(updates)
        try:
            yield updates
        finally:
            self._watchers.remove(updates)

    def _tell(self, update: Update) -> None:
        for watcher in list(self._watchers):
            watcher.put(update)

    def _relist(self, buffer: Buffer) -> None:
        if buffer.path and buffer.may_be_unsaved != (buffer in self._listed):
            self._listed ^= {buffer}
            self._publish({each.path for each in self._listed if each.path})

    def _notice_reload(self, buffer: Buffer) -> None:
        """A reload looks like typing, except that it follows a change of the disk and matches it."""
        stamp = _stamp(buffer.path)
        if stamp != buffer.disk_stamp and not (buffer.rebasing and not buffer.rebasing.done()):
            buffer.rebasing = self._background.submit(self._match_disk, buffer, buffer.base, buffer.current, stamp)

    def _match_disk(self, buffer: Buffer, base: Version, candidate: Version, stamp: tuple[int, ...] | None) -> None:
        on_disk = fingerprint(self._readable_on_disk(buffer))
        if on_disk == fingerprint(base.document()):
            buffer.disk_stamp = stamp
        elif on_disk == fingerprint(candidate.document()) and buffer.base is base:
            buffer.base, buffer.disk_stamp = candidate, stamp

    def _base_on_disk(self, buffer: Buffer, opened: Version) -> None:
        on_disk = self._readable_on_disk(buffer)
        if buffer.base is opened:
            buffer.base = Version(opened.number, on_disk or EMPTY)

    def _readable_on_disk(self, buffer: Buffer) -> Document | None:
        try:
            return self._on_disk(buffer.path) if buffer.path else None
        except Refusal:
            return None


def _stamp(path: str | None) -> tuple[int, ...] | None:
    try:
        status = os.stat(path or "")
    except OSError:
        return None
    return stamp_of(status)
