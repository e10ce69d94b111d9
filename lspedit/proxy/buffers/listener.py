"""The card and the private socket through which lspedit's other processes reach this editor's unsaved buffers."""

import contextlib
import errno
import os
import socket
import threading
import time
from collections.abc import Callable

import msgspec

from lspedit.documents import attachment
from lspedit.documents.attachment import Question
from lspedit.settings.folders import private_folder, state_folder
from lspedit.system.sockets import socket_address

_decode = msgspec.msgpack.Decoder(Question).decode


class Listener:
    def __init__(self, answer: Callable[[Question], object]) -> None:
        self._answer = answer
        folder = private_folder(attachment.editors_folder(state_folder()))
        _sweep(folder)
        self._stem = os.path.join(folder, os.urandom(6).hex())
        self._socket = socket.socket(socket.AF_UNIX)
        with socket_address(self._stem + attachment.SOCKET) as address:
            self._socket.bind(address)
        os.chmod(self._stem + attachment.SOCKET, 0o600)
        self._socket.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def publish(self, paths: set[str]) -> None:
        """List the files that may be unsaved. A card is of no use after a crash, so it is not synced."""
        draft = self._stem + ".new"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as card:
            card.write(b"\0".join(map(os.fsencode, paths)))
        os.replace(draft, self._stem + attachment.CARD)

    def close(self) -> None:
        attachment.detach(self._stem)
        self._socket.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._socket.accept()[:1], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, contextlib.suppress(OSError, msgspec.DecodeError):
            connection.settimeout(attachment.PROOF_SECONDS)
            connection.sendall(msgspec.msgpack.encode(self._answer(_decode(stream.read()))))


def _sweep(folder: str) -> None:
    """Remove what editors that were killed have left. A new socket may not be listening yet."""
    for name in os.listdir(folder):
        stem, suffix = os.path.splitext(path := os.path.join(folder, name))
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe, socket_address(path) as address:
            probe.setblocking(False)
            is_old = suffix == attachment.SOCKET and os.stat(path).st_mtime < time.time() - 10
            if is_old and probe.connect_ex(address) == errno.ECONNREFUSED:
                attachment.detach(stem)
