"""The streams under `sockets` on Linux and macOS.

A hook pays for every import, so this module uses `_socket`, which loads in a tenth of the time of `socket`.
"""

import _socket
import errno
import os
import select
lazy import tempfile
lazy from collections.abc import Callable

# A socket's name may have 107 bytes on Linux, and 103 on macOS.
_NAME_BYTES = 100
_OPEN_FILES = "/proc/self/fd"


class Stream:
    def __init__(self, connected: _socket.socket, seconds: float | None) -> None:
        self._socket = connected
        connected.settimeout(seconds)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self, most: int) -> bytes:
        """No bytes once the other end has closed."""
        return self._socket.recv(most)

    def is_readable(self, seconds: float = 0) -> bool:
        """Whether some bytes, or the end of the connection, arrive within this time."""
        return _is_ready(self._socket, select.POLLIN, seconds)

    def is_writable(self) -> bool:
        """Whether a few bytes can be written without waiting for the reader."""
        return _is_ready(self._socket, select.POLLOUT, 0)

    def close(self) -> None:
        self._socket.close()


def open_stream(path: str, seconds: float) -> _socket.socket:
    if os.stat(path).st_uid != os.getuid():
        raise PermissionError(errno.EACCES, "The socket belongs to another user")
    client = _socket.socket(_socket.AF_UNIX)
    client.settimeout(seconds)
    try:
        _by_short_name(client.connect, path)
    except OSError:
        client.close()
        raise
    return client


class Acceptor:
    def __init__(self, path: str) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX)
        _by_short_name(self._socket.bind, path)
        self._socket.listen(_socket.SOMAXCONN)

    def accept(self, seconds: float | None) -> _socket.socket | None:
        if not _is_ready(self._socket, select.POLLIN, seconds):
            return None
        descriptor, _ = self._socket._accept()  # type: ignore[attr-defined]
        return _socket.socket(fileno=descriptor)


def _is_ready(socket: _socket.socket, event: int, seconds: float | None) -> bool:
    poll = select.poll()
    poll.register(socket, event)
    return bool(poll.poll(seconds and seconds * 1000))


def _by_short_name(attach: Callable[[str], None], path: str) -> None:
    """A path that is too long for a socket's name is reached through its open folder, or else through a link to it."""
    folder, name = os.path.split(path)
    if len(os.fsencode(path)) <= _NAME_BYTES:
        attach(path)
    elif os.path.isdir(_OPEN_FILES):
        opened = os.open(folder, os.O_RDONLY)
        try:
            attach(f"{_OPEN_FILES}/{opened}/{name}")
        finally:
            os.close(opened)
    else:
        with tempfile.TemporaryDirectory(dir="/tmp") as private:
            os.symlink(folder, f"{private}/to")
            attach(f"{private}/to/{name}")
