"""What a process and the background service say to each other, in MessagePack.

A connection's first frame names its topic. Under `SESSIONS` the client opens a session, calls its methods and closes
it, any number of times. The service answers `OpenSession` and `SessionCall` with a `Returned` or a `Refused`.
"""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from lspedit.lsp.catalog import ServerSpec
from lspedit.results import Code
from lspedit.text.document import Document

Method = Literal["request_all", "diagnostics", "edits_of_command"]
Texts = dict[str, bytes | bool | None]
"""True stands for the text that was sent last, and None for a file that is gone."""

_TEXTS_REMEMBERED = 400


class OpenSession(Struct, tag=True):
    """Returns the server's capabilities."""

    spec: ServerSpec
    stamps: dict[str, Any]
    """How the listing differs from the last one sent over this connection. None is a file that is gone."""
    shown: Texts
    seconds: float


class SessionCall(Struct, tag=True):
    method: Method
    argument: Any
    shown: Texts
    """What the session has been shown since its last call."""


class CloseSession(Struct, tag=True):
    pass


class Returned(Struct, tag=True):
    value: Any = None


class Refused(Struct, tag=True):
    code: Code
    message: str
    declined: bool = False


class ProgressReport(Struct, tag=True):
    message: str


encode = msgspec.msgpack.encode
decode_request = msgspec.msgpack.Decoder(OpenSession | SessionCall | CloseSession).decode
decode_reply = msgspec.msgpack.Decoder(Returned | Refused | ProgressReport).decode


class SentTexts:
    """One end's memory of the texts that crossed a connection, so that none crosses twice. Both ends forget in step."""

    def __init__(self) -> None:
        self._digests: dict[str, bytes | None] = {}
        self._documents: dict[str, Document | None] = {}

    def packed(self, documents: Mapping[str, Document | None]) -> Texts:
        if len(self._digests) > _TEXTS_REMEMBERED:
            self._digests.clear()
        texts: Texts = {
            path: None if document is None else self._digests.get(path) == document.digest or document.data
            for path, document in documents.items()
        }
        self._digests |= {path: document.digest if document else None for path, document in documents.items()}
        return texts

    def unpacked(self, texts: Texts) -> dict[str, Document | None]:
        if len(self._documents) > _TEXTS_REMEMBERED:
            self._documents.clear()
        fresh = {path: text for path, text in texts.items() if not isinstance(text, bool)}
        self._documents |= {path: None if data is None else Document(data) for path, data in fresh.items()}
        return {path: self._documents[path] for path in texts}
