"""Private sockets between one user's lspedit processes. They carry frames of bytes, each after its length.

    listener = Listener(path)                   with connect(path, seconds=5) as channel:
    channel = listener.accept()                     channel.send(b"question")
    channel.send(answer(channel.receive()))         print(channel.receive())

A hook pays for every import, so this module uses `_socket`, which loads in a tenth of the time of `socket`.
"""

import _socket
import errno
import fcntl
import os
import select
import time

_LENGTH_BYTES = 8
_PATH_BYTES = 100
_CHUNK_BYTES = 1 << 20
_LOCK_SECONDS = 2


class Channel:
    """One connection. Once the other end has closed it, or has stalled for `seconds`, its methods raise OSError."""

    def __init__(self, connected: _socket.socket, seconds: float | None) -> None:
        self._socket = connected
        connected.settimeout(seconds)

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, frame: bytes) -> None:
        self._socket.sendall(len(frame).to_bytes(_LENGTH_BYTES) + frame)

    def receive(self) -> bytes:
        return self._read(int.from_bytes(self._read(_LENGTH_BYTES)))

    def is_readable(self, seconds: float = 0) -> bool:
        """Whether a frame, or the end of the connection, arrives within this time."""
        return _is_ready(self._socket, select.POLLIN, seconds)

    def is_writable(self) -> bool:
        """Whether a small frame can be sent without waiting for the reader."""
        return _is_ready(self._socket, select.POLLOUT, 0)

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytes:
        """Unbuffered, so that `is_readable` sees all that is unread."""
        chunks = []
        while size:
            if not (chunk := self._socket.recv(min(size, _CHUNK_BYTES))):
                raise ConnectionResetError("the other end has closed the connection")
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)


def connect(path: str, seconds: float) -> Channel | None:
    """None if no process listens there. Raises OSError for any other failure, such as a socket of another user."""
    client = _socket.socket(_socket.AF_UNIX)
    channel = Channel(client, seconds)
    try:
        if os.stat(path).st_uid != os.getuid():
            raise PermissionError(errno.EACCES, "The socket belongs to another user")
        _attach(client, path, listens=False)
    except OSError as error:
        channel.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return channel


def is_listening(path: str) -> bool:
    if channel := connect(path, _LOCK_SECONDS):
        channel.close()
    return channel is not None


class Listener:
    def __init__(self, path: str) -> None:
        """Listen at a path in a private folder. Raises FileExistsError if a living process does so already."""
        self._path = path
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            _lock_briefly(folder)
            if is_listening(path):
                raise FileExistsError(errno.EEXIST, "Another process listens there", path)
            # Under its own name the socket appears complete, and replaces a dead one in the same step.
            draft = os.path.join(os.path.dirname(path), f"{os.urandom(6).hex()}.new")
            self._socket = _socket.socket(_socket.AF_UNIX)
            _attach(self._socket, draft, listens=True)
            os.chmod(draft, 0o600)
            self._identity = os.stat(draft)
            os.replace(draft, path)
        finally:
            os.close(folder)

    def accept(self, seconds: float | None = None) -> Channel | None:
        """The next connection, which may stall for any time, or None if none comes in time."""
        if not _is_ready(self._socket, select.POLLIN, seconds):
            return None
        descriptor, _ = self._socket._accept()  # type: ignore[attr-defined]
        return Channel(_socket.socket(fileno=descriptor), None)

    def is_reachable(self) -> bool:
        """False once the path is gone, or leads to another listener."""
        try:
            return os.path.samestat(os.stat(self._path), self._identity)
        except OSError:
            return False

    def unlink(self) -> None:
        """Take no further connection. The socket itself closes with the process."""
        if self.is_reachable():
            os.remove(self._path)


def _is_ready(socket: _socket.socket, event: int, seconds: float | None) -> bool:
    poll = select.poll()
    poll.register(socket, event)
    return bool(poll.poll(seconds and seconds * 1000))


def _attach(socket: _socket.socket, path: str, listens: bool) -> None:
    """Connect or listen. A path that is too long for a socket's name is reached through its open folder."""
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        name = path if len(os.fsencode(path)) <= _PATH_BYTES else f"/proc/self/fd/{folder}/{os.path.basename(path)}"
        if listens:
            socket.bind(name)
            socket.listen(_socket.SOMAXCONN)
        else:
            socket.connect(name)
    finally:
        os.close(folder)


def _lock_briefly(descriptor: int) -> None:
    """The lock is held for microseconds, so a holder that keeps it for seconds is suspended and is passed over."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.005)
    return None
