"""Pipes whose writer never waits for the reader."""

import contextlib
import os
import select
import sys
import threading
from collections import deque
from collections.abc import Iterator

from lspedit.limits import MEGABYTE


def widen_pipe(descriptor: int) -> None:
    """Let a large message cross a pipe in one turn instead of sixteen, where the system allows it."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, MEGABYTE)


class PipeWriter:
    """Writes whole messages, in order, from any thread.

    On a blocking descriptor `put` waits for the reader. On a non-blocking one it never does: what does not fit is
    left to a thread, so a reader that hangs stalls nobody.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lock = threading.Lock()
        self._backlog: deque[bytes | memoryview] = deque()

    def put(self, header: bytes, body: bytes) -> None:
        """What is written to a reader that is gone is dropped."""
        with self._lock:
            draining = bool(self._backlog)
            self._backlog += (header, body)
            if not draining and not self._flush():
                threading.Thread(target=self._drain, args=(os.dup(self._descriptor),), daemon=True).start()

    @property
    def unsent(self) -> int:
        """How many bytes wait for the reader."""
        with self._lock:
            return sum(map(len, self._backlog))

    def close(self) -> None:
        """Drop what is unsent and write no more. The descriptor stays its owner's to close."""
        with self._lock:
            self._backlog.clear()
            self._descriptor = -1

    def _flush(self) -> bool:
        backlog = self._backlog
        try:
            while backlog:
                written = os.writev(self._descriptor, [backlog[0], backlog[1]] if len(backlog) > 1 else [backlog[0]])
                while backlog and written >= len(backlog[0]):
                    written -= len(backlog.popleft())
                if written:
                    backlog[0] = memoryview(backlog[0])[written:]
        except BlockingIOError:
            return False
        except OSError:
            backlog.clear()
        return True

    def _drain(self, watched: int) -> None:
        room = select.poll()
        room.register(watched, select.POLLOUT)
        while room.poll():
            with self._lock:
                if self._flush():
                    break
        os.close(watched)


@contextlib.contextmanager
def non_blocking_stdout() -> Iterator[int]:
    """Its descriptor. Where stdin is the same open file it stays blocking, since reads would fail otherwise."""
    descriptor = sys.stdout.fileno()
    widen_pipe(descriptor)
    widen_pipe(sys.stdin.fileno())
    os.set_blocking(descriptor, os.path.sameopenfile(descriptor, sys.stdin.fileno()))
    try:
        yield descriptor
    finally:
        os.set_blocking(descriptor, True)
