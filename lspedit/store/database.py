"""The SQLite file: opening it, transactions on it, and setting it aside."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from msgspec import DecodeError, msgpack

from lspedit.results import Refusal
from lspedit.settings.folders import private_folder
from lspedit.store.schema import FORMAT, MIGRATIONS, SCHEMA
from lspedit.system import locks
from lspedit.system.signals import unsuspendable

_FILE = "store.sqlite"
_SET_ASIDE = "damaged-"
_LOG_BYTES_KEPT = 8 << 20


class Damaged(Exception):
    """The store holds something that lspedit cannot have put there."""


def code_of(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error that has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def unpacked_record[T](packed: bytes, shape: type[T]) -> T:
    try:
        return msgpack.decode(packed, type=shape)
    except (DecodeError, TypeError) as error:
        raise Damaged("a record cannot be unpacked") from error


class Database:
    """One connection. Its owner keeps two threads from using it at once."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = os.path.join(folder, _FILE)
        self.locks = locks.Locks(folder)
        self._connection: sqlite3.Connection | None = None
        self._opened: os.stat_result | None = None
        self._usable = False

    def open(self) -> None:
        """Connect, unless the connection is still to the file that bears the store's name."""
        if self._usable and self._is_in_place():
            self._format()
            return
        self.close()
        private_folder(self.folder)
        # SQLite does not wait for its turn when it switches a new file to WAL.
        with self.locks.named("opening"):
            # Closing a descriptor would drop the locks of this process's other connections, so never open an old file.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            self._opened = os.stat(self.path)
            self._connection = sqlite3.connect(
                self.path, timeout=locks.WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self.execute = self._connection.execute
            self.execute_many = self._connection.executemany
            self._connection.executescript(
                # Without `fullfsync`, a flush on macOS stops at the drive's cache. Other systems ignore it.
                "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
                f"PRAGMA journal_size_limit = {_LOG_BYTES_KEPT}"
            )
            if not self._format():
                self._connection.executescript(
                    "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                    f"BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT"
                )
            while (found := self._format()) < FORMAT:
                with self._connection:
                    self._connection.executescript(
                        f"BEGIN IMMEDIATE; {MIGRATIONS[found]} PRAGMA user_version = {found + 1}; COMMIT"
                    )
        self._usable = True

    def _is_in_place(self) -> bool:
        try:
            return self._opened is not None and os.path.samestat(self._opened, os.stat(self.path))
        except FileNotFoundError:
            return False

    def _format(self) -> int:
        """The file's format; 0 while it is empty."""
        found = self.number("PRAGMA user_version")
        if found > FORMAT:
            raise Refusal(
                "io",
                f"{self.path} was written by a newer lspedit (format {found}; this one reads {FORMAT}). "
                "Upgrade lspedit.",
            )
        if found < 1 and self.number("SELECT count(*) FROM sqlite_master"):
            raise Damaged("it has no format number")
        return found

    def number(self, query: str) -> int:
        return int(self.execute(query).fetchone()[0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction, or a part of the one that is open."""
        assert self._connection
        if self._connection.in_transaction:
            yield
            return
        with unsuspendable, self._connection:
            self.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def durable_transaction(self) -> Iterator[None]:
        """A transaction that a power cut does not take back."""
        try:
            self.execute("PRAGMA synchronous = FULL")
            with self.transaction():
                yield
        finally:
            self.execute("PRAGMA synchronous = NORMAL")

    def is_sound(self) -> bool:
        """Whether the file has this format's tables and passes SQLite's checks, which read all of it."""
        tables = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        with closing(sqlite3.connect(":memory:")) as model:
            model.executescript(SCHEMA)
            expected = set(model.execute(tables))
        try:
            return (
                (0 < self.number("PRAGMA user_version") < FORMAT or expected <= set(self.execute(tables)))
                and self.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
                and not self.execute("PRAGMA foreign_key_check").fetchone()
            )
        except (sqlite3.Error, UnicodeDecodeError) as error:
            return code_of(error) not in (0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT)

    def give_back_free_pages(self) -> None:
        assert self._connection
        # This pragma frees one page for each step, and only a script steps it to the end.
        self._connection.executescript("PRAGMA incremental_vacuum")

    def empty_log(self) -> bool:
        """Move the write-ahead log into the file, and cut it to nothing. False if a reader was in the way."""
        return not self.number("PRAGMA wal_checkpoint(TRUNCATE)")

    def set_aside(self) -> str | None:
        """Move the store to a folder of its own, and return that. None if another process was first."""
        self._usable = False
        with self.locks.named("opening"):
            if not self._is_in_place():
                return None
            # Windows moves no open file. The log is kept as it is, since it may hold what can still be saved.
            if self._connection:
                self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
            self.close()
            aside = os.path.join(self.folder, f"{_SET_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
            os.mkdir(aside, 0o700)
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    os.rename(self.path + suffix, os.path.join(aside, _FILE + suffix))
        return aside

    def stores_set_aside(self) -> list[str]:
        names = sorted(os.listdir(self.folder))
        return [os.path.join(self.folder, name) for name in names if name.startswith(_SET_ASIDE)]

    def close(self) -> None:
        self._usable = False
        if self._connection:
            self._connection.close()
