"""Every version's bytes, once each, compressed."""

from compression import zstd
from contextlib import suppress

from lspedit.store.database import Damaged, Database
from lspedit.text.document import Document


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._compressor = zstd.ZstdCompressor(level=1)

    def keep(self, document: Document) -> bytes:
        """Store a version and return its digest. It lasts for as long as some row names it."""
        if not self._database.execute("SELECT 1 FROM versions WHERE digest = ?", [document.digest]).fetchone():
            packed = self._compressor.compress(document.data, zstd.ZstdCompressor.FLUSH_FRAME)
            row = [document.digest, document.line_count, packed]
            self._database.execute("INSERT OR IGNORE INTO versions VALUES (?, ?, ?)", row)
        return document.digest

    def get(self, digest: bytes) -> Document | None:
        """None once the version has expired or been forgotten."""
        row = self._database.execute("SELECT packed FROM versions WHERE digest = ?", [digest]).fetchone()
        if not row:
            return None
        document = Document(unpacked(row[0]))
        if document.digest != digest:
            raise Damaged("a version does not match its digest")
        return document


def unpacked(packed: bytes) -> bytes:
    with suppress(zstd.ZstdError, TypeError):
        return zstd.decompress(packed)
    raise Damaged("a record cannot be unpacked")
