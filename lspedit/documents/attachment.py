"""How a process finds the editors that hold unsaved text, and what it asks of them.

Each `lspedit serve` keeps a list, in the state folder, of the files that may be unsaved in its editor. Only for those
files does another process connect to the socket beside the list: one request and one answer, in MessagePack.
"""

import contextlib
import os
import re
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from lspedit.text.document import Document, Edit

PROOF_SECONDS = 5
LIST = ".card"
SOCKET = ".sock"

_CARRIAGE_RETURN = re.compile(rb"\r\n?")


class GetUnsaved(Struct, tag=True):
    """Asks for each `UnsavedBuffer` of a file."""

    path: bytes


class UnsavedBuffer(Struct):
    uri: str
    text: bytes
    base: bytes
    """The fingerprint of what the disk held when the buffer last agreed with it."""
    certain: bool
    """Whether the editor itself says that the buffer is unsaved."""
    is_miscounted: bool = False
    """Whether it holds a carriage return that the editor does not count as a line's end, so `text` may be wrong."""


class ApplyEdits(Struct, tag=True):
    """Asks for edits to the text with this digest. The answer is an `Outcome`, as it is for the next two."""

    uri: str
    digest: bytes
    edits: list[Edit]
    label: str
    asked_at: float


class TakeBack(Struct, tag=True):
    uri: str
    before: bytes
    edits: list[Edit]


class Save(Struct, tag=True):
    uri: str


class Outcome(Struct):
    status: Literal["done", "moved", "failed"]
    reason: str = ""


BufferRequest = GetUnsaved | ApplyEdits | TakeBack | Save


def editors_folder(state_folder: str) -> str:
    return os.path.join(state_folder, "editors")


def detach(stem: str) -> None:
    for suffix in (LIST, SOCKET):
        with contextlib.suppress(OSError):
            os.remove(stem + suffix)


def plain(document: Document | None) -> bytes:
    """A text without what editors change as they load it: the BOM and the kind of line ending."""
    data = document.data[document.start :] if document else b""
    return _CARRIAGE_RETURN.sub(b"\n", data) if b"\r" in data else data


def fingerprint(document: Document | None) -> bytes:
    """Also sets aside the final newline, which Neovim adds to an empty buffer and, on saving, to any."""
    return sha256(plain(document).removesuffix(b"\n")).digest()
