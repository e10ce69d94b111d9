"""What a process and the background service say to each other, in MessagePack over a private socket."""

import select
import socket
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from lspedit.lsp.catalog import ServerSpec
from lspedit.results import Code
from lspedit.text.document import Document

T = TypeVar("T")
Texts = dict[str, bytes | bool | None]
"""True stands for the text that was sent last, and None for a file that is gone."""

_TEXTS_REMEMBERED = 400
_LENGTH_BYTES = 8


class Borrow(Struct, tag=True):
    """Starts a session. The answer is the server's capabilities."""

    spec: ServerSpec
    stamps: dict[str, Any]
    """How the listing differs from the last one sent over this line. None is a file that is gone."""
    shown: Texts
    seconds: float


class Show(Struct, tag=True):
    """Has no answer."""

    texts: Texts


class Ask(Struct, tag=True):
    requests: list[tuple[str, Any]]


class Diagnose(Struct, tag=True):
    paths: list[str]


class RunCommand(Struct, tag=True):
    command: dict[str, Any]


class GiveBack(Struct, tag=True):
    """Ends a session, as does the end of the line. Has no answer."""


class ListServers(Struct, tag=True):
    pass


class Stop(Struct, tag=True):
    """Has no answer. The line closes once the servers have ended."""


class Answer(Struct, tag=True):
    value: Any = None


class Refused(Struct, tag=True):
    code: Code
    message: str
    declined: bool = False


class Report(Struct, tag=True):
    """Progress, before the answer."""

    message: str


Question = Borrow | Show | Ask | Diagnose | RunCommand | GiveBack | ListServers | Stop
Reply = Answer | Refused | Report


class SentTexts:
    """One end's memory of the texts that crossed a line, so that none crosses twice. Both ends forget in step."""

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


class Line(Generic[T]):
    """One connection, which receives messages of type `T`. Once it is cut, its methods raise OSError or EOFError."""

    def __init__(self, connected: socket.socket, incoming: Any) -> None:
        self.texts = SentTexts()
        self._socket = connected
        self._arrivals = select.poll()
        self._arrivals.register(connected, select.POLLIN)
        self._decoder: msgspec.msgpack.Decoder[T] = msgspec.msgpack.Decoder(incoming)

    def send(self, message: Question | Reply) -> None:
        body = msgspec.msgpack.encode(message)
        self._socket.sendall(len(body).to_bytes(_LENGTH_BYTES) + body)

    def has_news(self, seconds: float = 0) -> bool:
        return bool(self._arrivals.poll(seconds * 1000))

    def receive(self) -> T:
        return self._decoder.decode(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))

    def _read(self, size: int) -> bytearray:
        """Unbuffered, so that `has_news` sees all that is unread."""
        data = bytearray()
        while len(data) < size:
            if not (chunk := self._socket.recv(size - len(data))):
                raise EOFError
            data += chunk
        return data

    def close(self) -> None:
        self._socket.close()
