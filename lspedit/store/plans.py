"""Plans: changes that wait for `apply`. What a plan holds is its owner's business."""

import os
import time
from collections.abc import Mapping
from compression import zstd

from lspedit.store.database import Database
from lspedit.store.versions import Versions, unpacked
from lspedit.text.document import Document


class Plans:
    def __init__(self, database: Database, versions: Versions) -> None:
        self._database = database
        self._versions = versions

    def keep(self, root: str, body: bytes, bases: Mapping[str, Document | None]) -> str:
        """Store a plan with the versions that it was computed on, and return its name."""
        plan = "p" + os.urandom(5).hex()
        with self._database.transaction():
            row = [plan, root, time.time(), _packed(body)]
            self._database.execute("INSERT INTO plans VALUES (?, ?, ?, ?)", row)
            for path, base in bases.items():
                digest = base and self._versions.keep(base)
                self._database.execute("INSERT INTO plan_files VALUES (?, ?, ?)", [plan, path, digest])
        return plan

    def get(self, root: str, plan: str) -> bytes | None:
        row = self._database.execute("SELECT packed FROM plans WHERE id = ? AND root = ?", [plan, root]).fetchone()
        return unpacked(row[0]) if row else None

    def update(self, plan: str, body: bytes) -> None:
        self._database.execute("UPDATE plans SET packed = ? WHERE id = ?", [_packed(body), plan])


def _packed(body: bytes) -> bytes:
    """With a checksum, as a plan has no digest to be checked against."""
    parameter = zstd.CompressionParameter
    return zstd.compress(body, options={parameter.compression_level: 1, parameter.checksum_flag: True})
