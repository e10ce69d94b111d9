"""The store: one database for all roots, in which a file is known by its absolute path."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lspedit.results import STATE_ADVICE, Code, Refusal
from lspedit.settings.configuration import History
from lspedit.store.conversations import Conversations
from lspedit.store.database import Damaged, Database, code_of
from lspedit.store.journal import Journal
from lspedit.store.plans import Plans
from lspedit.store.roots import Roots
from lspedit.store.tags import Tags
from lspedit.store.timeline import Timeline
from lspedit.store.traces import Traces
from lspedit.store.upkeep import Upkeep
from lspedit.store.versions import Versions
from lspedit.store.views import Views
from lspedit.system.errors import is_in_use
from lspedit.text.wording import abridged
lazy from lspedit.store.forgetting import forget

FAILURES = (sqlite3.Error, Damaged)
"""What the store's methods raise, outside `guarded`, when it cannot do its work."""


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.notes: list[str] = []
        """Sentences for the user. Whoever shows them clears them."""
        self._database = Database(folder)
        self.locks = self._database.locks
        self.transaction = self._database.transaction
        self.durable_transaction = self._database.durable_transaction
        self.versions = Versions(self._database)
        self.tags = Tags(self._database, self.versions)
        self.timeline = Timeline(self._database)
        self.views = Views(self._database)
        self.roots = Roots(self._database)
        self.conversations = Conversations(self._database)
        self.plans = Plans(self._database, self.versions)
        self.journal = Journal(self._database, self.timeline)
        self.traces = Traces(self._database)
        self._upkeep = Upkeep(self._database)
        self._in_call = False
        self._open()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """The span of one call, in which a failure of the store is a refusal."""
        if not (nested := self._in_call):
            self._open()
        try:
            self._in_call = True
            yield
        except FAILURES as error:
            raise Refusal(_code(error), self._handle(error)) from error
        except UnicodeError as error:
            # SQLite takes only Unicode, and its message about damage may quote bytes that are none.
            if isinstance(error, UnicodeEncodeError) and os.path.isabs(error.object):
                raise Refusal("invalid", f"The path {error.object!a} is not UTF-8. Rename it.") from error
            if self._is_damage(error):
                raise Refusal("io", self._handle(error)) from error
            raise
        finally:
            self._in_call = nested

    @contextmanager
    def tolerant(self) -> Iterator[None]:
        """For work after a change has landed, when it is too late to refuse: a failure ends it with a note."""
        try:
            yield
        except FAILURES as error:
            self.notes.append(self._handle(error))

    def maintain(self, history: History) -> None:
        with self.tolerant():
            self._upkeep.run(history, spare_from=self._call_began)

    def forget(self, path: str) -> int:
        """Erase a file, or all under a folder, and return the number of its versions."""
        versions, copies = forget(self._database, path)
        if copies:
            self.notes.append(f"The same text is still in the history of {abridged(copies, 3)}.")
        for folder in self._database.stores_set_aside():
            self.notes.append(f"The damaged store in {folder} may hold it too. Delete that folder to erase it.")
        return versions

    def close(self) -> None:
        self._database.close()

    def _open(self) -> None:
        self._call_began = time.time()
        try:
            try:
                self._database.open()
            except (*FAILURES, UnicodeDecodeError) as error:
                if not self._is_damage(error):
                    raise
                self.notes.append(self._set_aside(error))
        except (*FAILURES, OSError) as error:
            raise Refusal(_code(error), self._explain(error)) from error

    def _handle(self, error: Exception) -> str:
        try:
            return self._set_aside(error) if self._is_damage(error) else self._explain(error)
        except (*FAILURES, OSError) as later:
            return self._explain(later)

    def _is_damage(self, error: Exception) -> bool:
        if isinstance(error, Damaged) or code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return True
        # A fault of lspedit's own would look the same, and must not cost the user the history.
        return code_of(error) in (0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT) and not self._database.is_sound()

    def _set_aside(self, error: Exception) -> str:
        aside = self._database.set_aside()
        self._database.open()
        return (
            f"lspedit's store was damaged ({error}) and has been set aside in {aside or self.folder}. "
            "The history starts anew; read files again for new tags."
        )

    def _explain(self, error: Exception) -> str:
        if _code(error) == "busy" or (isinstance(error, OSError) and is_in_use(error)):
            return f"Another program keeps {self._database.path} locked. End it, and try again."
        return (
            f"lspedit cannot use its store, {self._database.path}: {getattr(error, 'strerror', error)}. {STATE_ADVICE}"
        )


def _code(error: Exception) -> Code:
    return "busy" if code_of(error) == sqlite3.SQLITE_BUSY else "io"
