"""The journal: every change, written before it touches a file, and kept as the history."""

import os
import time
from collections.abc import Container, Sequence
from typing import NamedTuple

from lspedit.store.database import Database
from lspedit.store.schema import under
from lspedit.store.timeline import Timeline

# An id ends in digits that depend on its time, so a mistyped id, or one from another store, names no change.
_CHECK_DIGITS = 3
GIT_OPERATION = "git"
"""A command that only took files from one commit to another."""
SHELL_OPERATION = "shell"
# A change that was made with a subfolder for its root is one of the project too.
_HERE = f"(root = :root OR {under('root', ':root')})"


class EntryFile(NamedTuple):
    path: str
    moved_to: str | None
    before: bytes | None
    after: bytes | None


class Entry(NamedTuple):
    id: str
    time: float
    operation: str
    door: str
    author: str
    files: list[EntryFile]
    whole: bool = True
    """False once some of its files have been forgotten."""


class Source(NamedTuple):
    """Where a change came from."""

    operation: str
    door: str
    author: str


class Pending(NamedTuple):
    """A change whose commit has not ended: it is under way, or was interrupted."""

    number: int
    root: str
    time: float
    operation: str
    author: str
    landed: bool

    @property
    def id(self) -> str:
        return _id(self.number, self.time)


class Journal:
    def __init__(self, database: Database, timeline: Timeline) -> None:
        self._database = database
        self._timeline = timeline

    def begin(self, root: str, source: Source, files: Sequence[EntryFile], steps: bytes) -> Pending:
        """Record a change whose versions are stored. What `steps` holds is the commit's business."""
        execute, now = self._database.execute, time.time()
        query = "INSERT INTO changes (root, time, operation, door, author) VALUES (?, ?, ?, ?, ?)"
        number = execute(query, [root, now, *source]).lastrowid or 0
        self._database.execute_many("INSERT INTO change_files VALUES (?, ?, ?, ?, ?)", [(number, *f) for f in files])
        execute("INSERT INTO pending VALUES (?, ?)", [number, steps])
        return Pending(number, root, now, source.operation, source.author, landed=False)

    def revise(self, change: Pending, steps: bytes) -> None:
        with self._database.durable_transaction():
            self._database.execute("UPDATE pending SET steps = ? WHERE change = ?", [steps, change.number])

    def land(self, change: Pending, unsaved: Container[str], only: Sequence[str] | None = None) -> None:
        """Enter a change in the history: all of it, or only some paths. Those `unsaved` changed in a buffer."""
        with self._database.transaction():
            self._database.execute("UPDATE changes SET landed = 1 WHERE number = ?", [change.number])
            for file in self.files(change.number):
                if only is not None and file.path not in only:
                    query = "DELETE FROM change_files WHERE change = ? AND path = ?"
                    self._database.execute(query, [change.number, file.path])
                    continue
                written, is_unsaved = self._timeline.written, file.path in unsaved
                written(file.path, file.before, None if file.moved_to else file.after, change.author, is_unsaved)
                if file.moved_to:
                    written(file.moved_to, None, file.after, change.author, is_unsaved)

    def end(self, change: Pending) -> None:
        """A change that has not landed by now leaves only the versions that it saw."""
        with self._database.transaction():
            self._database.execute("DELETE FROM pending WHERE change = ?", [change.number])
            self._database.execute("DELETE FROM changes WHERE number = ? AND NOT landed", [change.number])

    def pending(self, root: str) -> list[Pending]:
        """Those of this root, of the roots inside it and of those around it, newest first."""
        query = (
            "SELECT number, root, time, operation, author, landed FROM pending CROSS JOIN changes ON change = number"
        )
        found = map(Pending._make, self._database.execute(query + " ORDER BY change DESC").fetchall())
        return [change for change in found if _contains(root, change.root) or _contains(change.root, root)]

    def steps(self, change: Pending) -> bytes:
        return bytes(self._database.execute("SELECT steps FROM pending WHERE change = ?", change[:1]).fetchone()[0])

    def files(self, number: int) -> list[EntryFile]:
        query = "SELECT path, moved_to, before, after FROM change_files WHERE change = ?"
        return list(map(EntryFile._make, self._database.execute(query, [number])))

    def changes(self, root: str, path: str | None, limit: int, author: str | None = None) -> list[Entry]:
        """The newest changes of a root: all, or those that touch one file or folder; anyone's, or one author's."""
        if path is None or path == root:
            sources = [f"SELECT number AS change FROM changes WHERE landed AND {_HERE}"]
        else:
            # Asked for apart, the changes of one file come from the index in order, however many there are.
            joined = "SELECT DISTINCT change FROM change_files CROSS JOIN changes ON change = number"
            sources = [
                f"{joined} WHERE landed AND {_HERE} AND {condition}"
                for column in ("path", "moved_to")
                for condition in (f"{column} = :path", under(column))
            ]
        values = {"root": root, "path": path, "limit": limit, "author": author}
        order = " AND author = coalesce(:author, author) ORDER BY change DESC LIMIT :limit"
        numbers = {number for source in sources for (number,) in self._database.execute(source + order, values)}
        return [entry for number in sorted(numbers, reverse=True)[:limit] if (entry := self._entry(root, number))]

    def moved_from(self, path: str, root: str) -> str | None:
        """Where a file was before the last change that moved it here."""
        query = (
            "SELECT path FROM change_files CROSS JOIN changes ON change = number"
            " WHERE moved_to = ? AND root = ? AND landed ORDER BY change DESC LIMIT 1"
        )
        row = self._database.execute(query, [path, root]).fetchone()
        return row[0] if row else None

    def entry(self, root: str, id: str) -> Entry | None:
        id = id.strip().lower()
        digits = id[1:-_CHECK_DIGITS]
        entry = self._entry(root, int(digits)) if digits.isdecimal() and len(digits) < 18 else None
        return entry if entry and entry.id == id else None

    def _entry(self, root: str, number: int) -> Entry | None:
        query = f"SELECT time, operation, door, author, whole FROM changes WHERE number = :id AND {_HERE} AND landed"
        if not (row := self._database.execute(query, {"id": number, "root": root}).fetchone()):
            return None
        when, operation, door, author, whole = row
        return Entry(_id(number, when), when, operation, door, author, self.files(number), bool(whole))

    def authors(self, root: str) -> list[str]:
        """Those who have changed a root, the latest first."""
        query = f"SELECT author FROM changes WHERE landed AND {_HERE} GROUP BY author ORDER BY max(number) DESC"
        return [author for (author,) in self._database.execute(query, {"root": root})]

    def position(self) -> int:
        """Rises as changes land."""
        return self._database.number("SELECT coalesce(max(number), 0) FROM changes WHERE landed")


def _contains(outer: str, inner: str) -> bool:
    return os.path.join(inner, "").startswith(os.path.join(outer, ""))


def _id(number: int, when: float) -> str:
    return f"c{number}{int(when * 1e6) % 16**_CHECK_DIGITS:0{_CHECK_DIGITS}x}"
