"""The timeline: which version each file held from when, and who made it so."""

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from lspedit.results import OUTSIDE
from lspedit.store.database import Database
from lspedit.store.schema import under

Origin = Literal["saved", "seen", "written"]
"""Only the recorder met the version; an agent was shown it or replaced it; a change wrote it."""

# File times lag the clock a little.
CLOCK_LAG_SECONDS = 0.02
# Meeting the same version again is written down only this often, which spares most calls a write.
_REFRESH_SECONDS = 10
# A save is recorded within moments, and its author may be heard from just after.
_CLAIM_SECONDS = 5
_ROWS_SEARCHED = 50
_COLUMNS = "id, path, digest, since, time, author, origin, unsaved"
_HERE = f"(path = :path OR {under('path')})"


class Period(NamedTuple):
    """A span of time in which a file held one version."""

    id: int
    path: str
    digest: bytes | None
    """None while there was no such file."""
    since: float
    time: float
    """When it ended, or was last met. Its age counts from then."""
    author: str
    origin: Origin
    unsaved: bool
    """It stood in an editor's buffer, and not on the disk."""


class Timeline:
    def __init__(self, database: Database) -> None:
        self._database = database

    def met(
        self,
        path: str,
        digest: bytes | None,
        read_at: float,
        origin: Origin = "seen",
        author: str = OUTSIDE,
        *,
        unsaved: bool = False,
        since: float | None = None,
    ) -> None:
        """Note the stored version that a file held when it was read. `author` counts only if that is news."""
        now, newest = time.time(), self.newest(path)
        last = self.newest(path, on_disk=True) if newest and newest.unsaved and not unsaved else newest
        if last and last.digest == digest:
            is_claimed = last.author == OUTSIDE != author and not unsaved and now - last.since < _CLAIM_SECONDS
            if is_claimed or now - last.time > _REFRESH_SECONDS or last.origin == "saved" != origin:
                row = [now, author if is_claimed else last.author, origin if last.origin == "saved" else last.origin]
                query = "UPDATE timeline SET time = ?, author = ?, origin = ? WHERE id = ?"
                self._database.execute(query, [*row, last.id])
        elif last and read_at < last.time <= now and any(each.digest == digest for each in self.periods(path)):
            # Another process has met a later version while this one was being read.
            return
        else:
            is_buffer_saved = newest and newest.unsaved and newest.digest == digest
            author = newest.author if newest and is_buffer_saved else author
            began = max(min(now if since is None else since, now), last.since if last else 0)
            self._add(last, path, digest, began, author, origin, unsaved)

    def written(self, path: str, before: bytes | None, after: bytes | None, author: str, unsaved: bool) -> None:
        """Note that an author's change took a file from one version to another, which may have been met already."""
        periods = self.periods(path)
        for period in periods:
            if period.digest == after and period.unsaved <= unsaved:
                query = "UPDATE timeline SET author = ?, origin = 'written', time = max(time, ?) WHERE id = ?"
                self._database.execute(query, [author, time.time(), period.id])
                return
            if period.digest == before:
                break
        else:
            self._add(periods[0] if periods else None, path, before, time.time() if before else 0, OUTSIDE, "seen")
        self._add(self.newest(path, on_disk=not unsaved), path, after, time.time(), author, "written", unsaved)

    def disown(self, path: str, digest: bytes) -> None:
        """Note that whoever brought a version in, as from a stash, did not write it."""
        self._database.execute("UPDATE timeline SET author = ? WHERE path = ? AND digest = ?", [OUTSIDE, path, digest])

    def _add(
        self,
        last: Period | None,
        path: str,
        digest: bytes | None,
        since: float,
        author: str,
        origin: Origin,
        unsaved: bool = False,
    ) -> None:
        now = time.time()
        if last:
            self._database.execute("UPDATE timeline SET time = ? WHERE id = ?", [now, last.id])
        row = [path, digest, max(since, last.since) if last else since, now, author, origin, unsaved]
        self._database.execute("INSERT INTO timeline VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)

    def newest(self, path: str, *, on_disk: bool = False) -> Period | None:
        query = f"SELECT {_COLUMNS} FROM timeline WHERE path = ? AND unsaved <= ? ORDER BY id DESC LIMIT 1"
        row = self._database.execute(query, [path, not on_disk]).fetchone()
        return Period._make(row) if row else None

    def periods(self, path: str, limit: int = _ROWS_SEARCHED) -> list[Period]:
        """A file's newest ones, newest first."""
        query = f"SELECT {_COLUMNS} FROM timeline WHERE path = ? ORDER BY id DESC LIMIT ?"
        return list(map(Period._make, self._database.execute(query, [path, limit])))

    def position(self) -> int:
        """Every period that is noted from now on has a higher id."""
        return self._database.number("SELECT coalesce(max(id), 0) FROM timeline")

    def after(self, position: int, folder: str) -> list[Period]:
        """The periods on the disk that have begun in a folder since a position, oldest first."""
        query = f"SELECT {_COLUMNS} FROM timeline NOT INDEXED WHERE id > :id AND NOT unsaved AND {_HERE} ORDER BY id"
        return list(map(Period._make, self._database.execute(query, {"id": position, "path": folder})))

    def before(self, period: Period) -> Period | None:
        """The one on the disk that this one ended."""
        query = f"SELECT {_COLUMNS} FROM timeline WHERE path = ? AND id < ? AND NOT unsaved ORDER BY id DESC LIMIT 1"
        row = self._database.execute(query, [period.path, period.id]).fetchone()
        return Period._make(row) if row else None

    def standing(self, path: str, moment: float = float("inf")) -> list[Period]:
        """What a file, or each one in a folder, held on the disk at a moment, as far as that is known."""
        newest = f"SELECT max(id) FROM timeline WHERE {_HERE} AND since <= :moment AND NOT unsaved GROUP BY path"
        query = f"SELECT {_COLUMNS} FROM timeline WHERE id IN ({newest})"
        return list(map(Period._make, self._database.execute(query, {"path": path, "moment": moment})))

    def spellings(self, path: str, folder: str) -> list[str]:
        """The recorded paths in a folder that differ from one in the case of ASCII letters at most."""
        query = f"SELECT DISTINCT path FROM timeline WHERE {under('path')} AND path = :wanted COLLATE NOCASE"
        return [found for (found,) in self._database.execute(query, {"path": folder, "wanted": path})]

    def had_files(self, folder: str, moment: float) -> bool:
        """Whether any file in a folder is known from before a moment."""
        query = f"SELECT 1 FROM timeline WHERE {under('path')} AND digest IS NOT NULL AND since < :moment LIMIT 1"
        return bool(self._database.execute(query, {"path": folder, "moment": moment}).fetchone())

    def versions(self, path: str, *, with_inside: bool = False) -> Iterator[tuple[Period, int]]:
        """Each version of a file, or also of those in a folder, once, newest first, with its number of lines."""
        where = _HERE if with_inside else "path = :path"
        newest = f"SELECT max(id) FROM timeline WHERE {where} GROUP BY path, digest"
        query = f"SELECT {_COLUMNS}, lines FROM timeline JOIN versions USING (digest) WHERE id IN ({newest})"
        for *row, lines in self._database.execute(f"{query} ORDER BY id DESC", {"path": path}).fetchall():
            yield Period._make(row), lines
