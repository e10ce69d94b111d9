"""The roots that the store knows: which are being recorded, and where one has been moved to."""

import os
import time
from contextlib import suppress
from hashlib import sha256

from lspedit.store.database import Database
from lspedit.store.schema import PATH_TABLES, under
lazy from lspedit.system.files import system

_FILES_COMPARED = 20
_SETTLED = "NOT IN (SELECT change FROM pending)"
# An interrupted commit's steps name the old paths, so its rows stay with them.
_PATH_COLUMNS = [
    *((table, "path", "1") for table in (*PATH_TABLES, "plan_files", "roots")),
    *((table, "root", "1") for table in ("plans", "conversations")),
    *(("change_files", column, f"change {_SETTLED}") for column in ("path", "moved_to")),
    ("changes", "root", f"number {_SETTLED}"),
]


class Roots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def enter(self, root: str) -> None:
        """Know a root. If it is a known one under a new name, its history follows it."""
        inode = f"{os.stat(root).st_ino}:"
        row = self._database.execute("SELECT identity FROM roots WHERE path = ?", [root]).fetchone()
        if row and (row[0] or "").startswith(inode):
            return
        identity = _identity(root)
        with self._database.transaction():
            others = self._database.execute(
                "SELECT path, identity FROM roots WHERE path != ? ORDER BY time DESC", [root]
            )
            for old, old_identity in others.fetchall():
                is_same_folder = old_identity == identity != inode and _identity(old) != identity
                if is_same_folder or (not row and self._has_come_from(old, root)):
                    self._move(old, root)
                    break
            self._database.execute(
                "INSERT INTO roots (path, identity, time) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET identity = ?2",
                [root, identity, time.time()],
            )

    def _has_come_from(self, old: str, root: str) -> bool:
        """A move to another disk makes a new folder, so there the files that changed last have to tell."""
        if os.path.lexists(old) or not os.path.isdir(os.path.dirname(old)):
            return False
        newest = f"SELECT max(id) FROM timeline WHERE {under('path')} AND NOT unsaved GROUP BY path HAVING count(*) > 1"
        query = f"SELECT path, digest FROM timeline WHERE id IN ({newest}) AND digest IS NOT NULL ORDER BY id DESC"
        files = self._database.execute(f"{query} LIMIT {_FILES_COMPARED}", {"path": old}).fetchall()
        return 2 * sum(_digest(root + path[len(old) :]) == digest for path, digest in files) > len(files)

    def _move(self, old: str, new: str) -> None:
        for table, column, condition in _PATH_COLUMNS:
            self._database.execute(
                f"UPDATE OR REPLACE {table} SET {column} = :new || substr({column}, length(:path) + 1)"
                f" WHERE ({column} = :path OR {under(column)}) AND {condition}",
                {"path": old, "new": new},
            )

    def stamps(self, root: str) -> bytes | None:
        """What the recorder has noted of the files that it has looked at. None if it has not been there."""
        row = self._database.execute("SELECT stamps FROM roots WHERE path = ?", [root]).fetchone()
        return row[0] if row else None

    def keep_stamps(self, root: str, stamps: bytes) -> None:
        self._database.execute("UPDATE roots SET stamps = ? WHERE path = ?", [stamps, root])
        self.still_recording(root)

    def still_recording(self, root: str) -> None:
        self._database.execute("UPDATE roots SET recorded = ?1, time = ?1 WHERE path = ?2", [time.time(), root])

    def last_recorded(self, root: str) -> float | None:
        row = self._database.execute("SELECT recorded FROM roots WHERE path = ?", [root]).fetchone()
        return row[0] if row else None


def _identity(folder: str) -> str | None:
    """A freed inode's number is soon used again, so it counts only along with the time at which it was made."""
    with suppress(OSError):
        return f"{os.stat(folder).st_ino}:{system.birth_time(folder) or ''}"
    return None


def _digest(path: str) -> bytes | None:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return sha256(file.read()).digest()
    return None
