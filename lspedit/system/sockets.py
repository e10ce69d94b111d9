"""Private connections between one user's lspedit processes. They carry frames of bytes, each after its length.

    listener = Listener(path)                   with connect(path, seconds=5) as channel:
    channel = listener.accept()                     channel.send(b"question")
    channel.send(answer(channel.receive()))         print(channel.receive())

The path is a Unix socket or, on Windows, a file that names a pipe.
"""

import errno
import os
import sys

from lspedit.system.errors import attempts, patiently
lazy from lspedit.system.file_lock import try_lock

if sys.platform == "win32":
    from lspedit.system.named_pipes import Acceptor, Stream, open_stream
else:
    from lspedit.system.unix_sockets import Acceptor, Stream, open_stream

_LENGTH_BYTES = 8
_CHUNK_BYTES = 1 << 20
_LOCK_SECONDS = 2


class Channel(Stream):
    """One connection. Once the other end has closed it, or has stalled for `seconds`, its methods raise OSError."""

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, frame: bytes) -> None:
        self.write(len(frame).to_bytes(_LENGTH_BYTES) + frame)

    def receive(self) -> bytes:
        return self._read_exactly(int.from_bytes(self._read_exactly(_LENGTH_BYTES)))

    def _read_exactly(self, size: int) -> bytes:
        """Unbuffered, so that `is_readable` sees all that is unread."""
        chunks = []
        while size:
            if not (chunk := self.read(min(size, _CHUNK_BYTES))):
                raise ConnectionResetError("the other end has closed the connection")
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)


def connect(path: str, seconds: float) -> Channel | None:
    """None if no process listens there. Raises OSError for any other failure, such as a socket of another user."""
    try:
        return Channel(open_stream(path, seconds), seconds)
    except FileNotFoundError, ConnectionRefusedError:
        return None


def is_listening(path: str) -> bool:
    if channel := connect(path, _LOCK_SECONDS):
        channel.close()
    return channel is not None


class Listener:
    def __init__(self, path: str) -> None:
        """Listen at a path in a private folder. Raises FileExistsError if a living process does so already."""
        self._path, folder = path, os.path.dirname(path)
        lock = os.open(f"{folder}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            # The lock is held for microseconds, so a holder that keeps it for seconds is suspended and is passed over.
            any(try_lock(lock, exclusive=True) for _ in attempts(_LOCK_SECONDS))
            if is_listening(path):
                raise FileExistsError(errno.EEXIST, "Another process listens there", path)
            # Under its own name the socket appears complete, and replaces a dead one in the same step.
            draft = os.path.join(folder, f"{os.urandom(6).hex()}.new")
            self._acceptor = Acceptor(draft)
            os.chmod(draft, 0o600)
            self._identity = os.stat(draft)
            patiently(os.replace, draft, path)
        finally:
            os.close(lock)

    def accept(self, seconds: float | None = None) -> Channel | None:
        """The next connection, which may stall for any time, or None if none comes in time."""
        connected = self._acceptor.accept(seconds)
        return Channel(connected, None) if connected else None

    def is_reachable(self) -> bool:
        """False once the path is gone, or leads to another listener."""
        try:
            return os.path.samestat(os.stat(self._path), self._identity)
        except OSError:
            return False

    def unlink(self) -> None:
        """Take no further connection. The socket itself closes with the process."""
        if self.is_reachable():
            patiently(os.remove, self._path)
