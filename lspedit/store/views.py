"""What each agent has seen of each file, and the last edit of a file that lost to someone else's."""

import time

from msgspec import Struct, msgpack

from lspedit.store.database import Database, unpacked_record
from lspedit.text.coverage import Span

_MEMORY_SECONDS = 86_400


class View(Struct, frozen=True, array_like=True):
    """One agent's knowledge of one file. Versions are named by their digests."""

    own: tuple[bytes, ...]
    """The version of its first look, then those that it wrote last. The newest is the copy that it works from."""
    later: tuple[bytes, ...] = ()
    """The versions that it was shown last, since it wrote."""
    shown: tuple[Span, ...] = ()
    """The lines of the latest version that it knows."""
    missed: tuple[Span, ...] = ()
    """The lines of that version which someone else has changed since it was shown them."""
    has_marks: bool = False

    @property
    def latest(self) -> bytes:
        return (self.later or self.own)[-1]


class Views:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, path: str, author: str) -> View | None:
        """None once a day has passed since the agent's last call on the file."""
        query = "SELECT seen FROM views WHERE path = ? AND author = ? AND time > ?"
        row = self._database.execute(query, [path, author, time.time() - _MEMORY_SECONDS]).fetchone()
        return unpacked_record(row[0], View) if row else None

    def put(self, path: str, author: str, view: View, marks: bytes | None = None) -> None:
        """Marks, whose form is their owner's business, stay as they are unless new ones are given."""
        self._database.execute(
            "INSERT INTO views VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT DO UPDATE SET time = ?3, seen = ?4, marks = coalesce(?5, marks)",
            [path, author, time.time(), msgpack.encode(view), marks],
        )

    def marks(self, path: str, author: str) -> bytes:
        query = "SELECT marks FROM views WHERE path = ? AND author = ?"
        return bytes(self._database.execute(query, [path, author]).fetchone()[0])

    def drop(self, path: str, author: str) -> None:
        self._database.execute("DELETE FROM views WHERE path = ? AND author = ?", [path, author])

    def last_loss(self, path: str) -> tuple[bytes, float] | None:
        """The version that the losing edit was computed on, and when it lost."""
        row = self._database.execute("SELECT digest, time FROM losses WHERE path = ?", [path]).fetchone()
        return (row[0], row[1]) if row else None

    def record_loss(self, path: str, digest: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO losses VALUES (?, ?, ?)", [path, digest, time.time()])

    def clear_loss(self, path: str) -> None:
        self._database.execute("DELETE FROM losses WHERE path = ?", [path])
