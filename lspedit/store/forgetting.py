"""Erases a file from the store, so that no byte of it stays in the state folder."""

from math import inf
from typing import NamedTuple

from lspedit.results import Refusal
from lspedit.store.database import Database
from lspedit.store.schema import PATH_TABLES, under
from lspedit.store.upkeep import drop_unnamed_versions

_HERE = f"(path = :path OR {under('path')})"
_MOVED_HERE = f"(moved_to = :path OR {under('moved_to')})"
_EARLY_ENOUGH = "(SELECT time FROM changes WHERE number = change) <= :time"


class Forgotten(NamedTuple):
    versions: int
    copies: list[str]
    """Other files, which keep a version with the very same bytes."""


def forget(database: Database, path: str) -> Forgotten:
    """Erase a file, with what it was under earlier names, or all under a folder."""
    digests: set[bytes] = set()
    with database.transaction():
        under_way = f"SELECT 1 FROM pending JOIN change_files USING (change) WHERE {_HERE} OR {_MOVED_HERE}"
        if database.execute(under_way, {"path": path}).fetchone():
            raise Refusal("busy", f"A change to {path} is being written. Try again when it has ended.")
        names = [(path, inf)]
        while names:
            name, until = names.pop()
            names += _earlier_names(database, name, until)
            digests |= _erase(database, name, until)
        drop_unnamed_versions(database)
    # Deleted rows linger in free pages, in the gaps of pages in use and in the log.
    database.execute("VACUUM")
    if not database.empty_log():
        raise Refusal("busy", f"Another program is reading {database.path}, so its log was not erased. Try again.")
    others = database.execute("SELECT path, digest FROM timeline JOIN versions USING (digest) WHERE lines > 0")
    return Forgotten(len(digests), sorted({other for other, digest in others if digest in digests}))


def _earlier_names(database: Database, path: str, until: float) -> list[tuple[str, float]]:
    """Each name that the file was moved from, and when."""
    query = f"SELECT path, time FROM change_files JOIN changes ON change = number WHERE {_MOVED_HERE} AND time <= :time"
    return database.execute(query, {"path": path, "time": until}).fetchall()


def _erase(database: Database, path: str, until: float) -> set[bytes]:
    """Delete the rows about a path up to a time, and return the versions that they named."""
    values = {"path": path, "time": until}
    seen = f"{_HERE} AND time <= :time"
    held = f"{_HERE} AND since <= :time"
    changed = f"({_HERE} OR {_MOVED_HERE}) AND {_EARLY_ENOUGH}"
    query = (
        f"SELECT digest FROM timeline WHERE {held} AND digest IS NOT NULL UNION SELECT digest FROM tags WHERE {seen}"
    )
    digests = {digest for (digest,) in database.execute(query, values)}
    for statement in (
        f"UPDATE changes SET whole = 0 WHERE number IN (SELECT change FROM change_files WHERE {changed})",
        f"DELETE FROM change_files WHERE {changed}",
        "DELETE FROM changes WHERE NOT whole AND NOT EXISTS (SELECT 1 FROM change_files WHERE change = number)",
        f"DELETE FROM plans WHERE time <= :time AND id IN (SELECT plan FROM plan_files WHERE {_HERE})",
        *(f"DELETE FROM {table} WHERE {seen}" for table in PATH_TABLES),
        f"DELETE FROM timeline WHERE {held} OR ({_HERE} AND digest IS NULL)",
    ):
        database.execute(statement, values)
    return digests
