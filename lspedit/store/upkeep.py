"""Keeps the store within its age and size.

The recorder's saves go first when room runs out, the oldest before the newer. Those that must stay, which are each
file's current version and the last that a person saved, do not count against the limit. So no amount of saving
pushes a change out.
"""

import time
from collections.abc import Callable

from lspedit.limits import MEGABYTE
from lspedit.results import EDITOR, OUTSIDE
from lspedit.settings.configuration import History
from lspedit.store.database import Database
from lspedit.store.schema import PATH_TABLES

_DAY = 86_400
# Trimming takes a pass over the whole store, so it runs this seldom, and leaves this much of the size limit free.
_PASSES_PER_LIFETIME = 30
_HEADROOM = 0.2
# What a row of the timeline takes, with its version's row and their indexes.
_ROW_BYTES = 400

_TIMED_TABLES = (*PATH_TABLES, "plans", "changes")
_NAMED_BY_CALLS = " UNION ALL ".join(
    f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL"
    for table, column in [
        ("tags", "digest"),
        ("plan_files", "digest"),
        ("change_files", "before"),
        ("change_files", "after"),
    ]
)
_CURRENT = "SELECT max(id) FROM timeline WHERE NOT unsaved GROUP BY path"
_LAST_BY_A_PERSON = (
    f"SELECT max(id) FROM timeline WHERE digest IS NOT NULL AND author IN ('{OUTSIDE}', '{EDITOR}') GROUP BY path"
)
_KEPT = f"id IN ({_CURRENT} UNION {_LAST_BY_A_PERSON})"
_IS_RECORDED = (
    "EXISTS (SELECT 1 FROM roots WHERE recorded >= :time AND substr(timeline.path, 1, length(roots.path)) = roots.path)"
)
_SPARE_SAVES = f"FROM timeline WHERE origin = 'saved' AND NOT {_KEPT}"


def drop_unnamed_versions(database: Database) -> None:
    named = f"{_NAMED_BY_CALLS} UNION ALL SELECT digest FROM timeline WHERE digest IS NOT NULL"
    database.execute(f"DELETE FROM versions WHERE rowid IN (SELECT rowid FROM versions WHERE digest NOT IN ({named}))")


class Upkeep:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_pass = 0.0
        self._allowance = 0

    def run(self, history: History, spare_from: float) -> None:
        """Enforce the limits if that is due. What is as new as `spare_from` stays, even past the size limit."""
        lifetime, limit = history.days * _DAY, history.megabytes * MEGABYTE
        if self._is_due(lifetime / _PASSES_PER_LIFETIME):
            with self._database.transaction():
                self._database.execute("UPDATE upkeep SET time = ?", [time.time()])
                self._expire(min(time.time() - lifetime, spare_from))
            self._database.give_back_free_pages()
        if self._size() > max(limit, self._allowance):
            kept = self._size_of_kept_saves()
            if self._size() > limit + kept:
                self._shrink(limit, kept, spare_from)
            self._allowance = max(int(limit + kept), self._size())

    def _is_due(self, interval: float) -> bool:
        if time.time() - self._last_pass > interval:
            self._last_pass = self._database.execute("SELECT total(time) FROM upkeep").fetchone()[0]
        return abs(time.time() - self._last_pass) > interval

    def _size(self) -> int:
        return self._database.number("PRAGMA page_count") * self._database.number("PRAGMA page_size")

    def _size_of_kept_saves(self) -> int:
        digests = (
            f"SELECT digest FROM timeline WHERE origin = 'saved' AND {_KEPT} EXCEPT SELECT * FROM ({_NAMED_BY_CALLS})"
        )
        return self._database.number(
            f"SELECT total(length(packed) + {_ROW_BYTES}) FROM versions WHERE digest IN ({digests})"
        )

    def _expire(self, when: float) -> None:
        self._drop_before(when, spare_newest_change=False, spared=f"id IN ({_CURRENT}) AND {_IS_RECORDED}")
        for table in ("conversations", "tool_calls"):
            self._database.execute(f"DELETE FROM {table} WHERE time < ?", [when])
        self._database.execute("UPDATE roots SET recorded = NULL, stamps = NULL WHERE recorded < ?", [when])
        self._database.execute(
            "DELETE FROM roots WHERE time < ? AND recorded IS NULL AND path NOT IN (SELECT root FROM changes)", [when]
        )

    def _shrink(self, limit: float, kept: int, spare_from: float) -> None:
        def drop_saves(when: float) -> None:
            self._database.execute(f"DELETE {_SPARE_SAVES} AND time < ?", [when])
            drop_unnamed_versions(self._database)

        def drop_all(when: float) -> None:
            self._drop_before(when, spare_newest_change=True, spared=f"{_KEPT} AND origin = 'saved'")

        goal = limit * (1 - _HEADROOM) + kept
        self._drop_oldest(f"SELECT time {_SPARE_SAVES}", drop_saves, goal, float("inf"))
        if self._size() > limit + kept:
            self._drop_oldest(
                " UNION ALL ".join(f"SELECT time FROM {each}" for each in _TIMED_TABLES), drop_all, goal, spare_from
            )
        self._database.empty_log()

    def _drop_oldest(self, query: str, drop_before: Callable[[float], None], goal: float, spare_from: float) -> None:
        times = sorted(when for (when,) in self._database.execute(query) if when < spare_from)
        times.append(spare_from)
        while times and (size := self._size()) > goal:
            # Rows differ in size, so the share that would do if they did not is approached in bounded steps.
            count = min(int(len(times) * min(max(1 - goal / size, 0.05), 0.25)), len(times) - 1)
            with self._database.transaction():
                drop_before(times[count])
            self._database.give_back_free_pages()
            del times[: count + 1]

    def _drop_before(self, when: float, spare_newest_change: bool, spared: str) -> None:
        """`spared` is a condition on the rows of the timeline."""
        for table in (*PATH_TABLES, "plans"):
            condition = f"AND NOT ({spared})" if table == "timeline" else ""
            self._database.execute(f"DELETE FROM {table} WHERE time < :time {condition}", {"time": when})
        self._database.execute(
            "DELETE FROM changes WHERE time < ? AND number NOT IN (SELECT change FROM pending)"
            " AND NOT (? AND number = (SELECT max(number) FROM changes))",
            [when, spare_newest_change],
        )
        drop_unnamed_versions(self._database)
