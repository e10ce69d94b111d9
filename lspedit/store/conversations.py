"""The conversations of hooked clients, and their tool calls that have begun and not yet ended."""

import time
from typing import NamedTuple

from lspedit.store.database import Database

# A call that the user declines never ends, as far as hooks tell.
_CLAIM_SECONDS = 600


class ToolCall(NamedTuple):
    position: int
    """That of the timeline when the call began."""
    time: float


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def root_of(self, author: str) -> str | None:
        row = self._database.execute("SELECT root FROM conversations WHERE author = ?", [author]).fetchone()
        return row[0] if row else None

    def heard_from(self, author: str, client: str, root: str) -> None:
        query = (
            "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET root = ?3, time = ?4 WHERE root != ?3 OR abs(?4 - time) > 1"
        )
        self._database.execute(query, [author, client, root, time.time()])

    def last_heard(self) -> dict[str, float]:
        """When each client's hooks last fired, in any root."""
        return dict(self._database.execute("SELECT client, max(time) FROM conversations GROUP BY client"))

    def begin(self, author: str, call_id: str, root: str, position: int, key: bytes | None = None) -> None:
        """`key` is for a call that will reach lspedit through another door, and is known there by that."""
        query = "INSERT OR REPLACE INTO tool_calls VALUES (?, ?, ?, ?, ?, ?)"
        self._database.execute(query, [author, call_id, root, key, position, time.time()])

    def end(self, author: str, call_id: str) -> ToolCall | None:
        query = "DELETE FROM tool_calls WHERE author = ? AND id = ? RETURNING position, time"
        return next(map(ToolCall._make, self._database.execute(query, [author, call_id]).fetchall()), None)

    def announced(self, root: str) -> list[tuple[bytes, str]]:
        """The key and the author of each call that is on its way to lspedit."""
        query = "SELECT key, author FROM tool_calls WHERE key IS NOT NULL AND root = ? AND time > ?"
        return self._database.execute(query, [root, time.time() - _CLAIM_SECONDS]).fetchall()
