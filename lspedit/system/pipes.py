"""Writing to another process's pipe without waiting for it to read."""

import contextlib
import os
import queue
import select
import sys
import threading
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from lspedit.limits import MEGABYTE

if sys.platform == "win32":

    class PipeWriter:
        """Windows cannot wait for room in a pipe, so a thread does all the writing."""

        def __init__(self, descriptor: int) -> None:
            self._messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
            self._is_closed = False
            self._counting = threading.Lock()
            self.unsent = 0
            threading.Thread(target=self._write, args=(os.dup(descriptor),), daemon=True).start()

        def put(self, header: bytes, body: bytes) -> None:
            if not self._is_closed:
                with self._counting:
                    self.unsent += len(header) + len(body)
                self._messages.put(header + body)

        def close(self) -> None:
            self._is_closed = True
            self._messages.put(None)

        def _write(self, descriptor: int) -> None:
            while message := self._messages.get():
                rest = memoryview(message)
                with contextlib.suppress(OSError):
                    while rest and not self._is_closed:
                        rest = rest[os.write(descriptor, rest) :]
                with self._counting:
                    self.unsent -= len(message)
            os.close(descriptor)

    def prepare_pipes(incoming: int, outgoing: int) -> None:
        pass

    @contextlib.contextmanager
    def standard_pipes() -> Iterator[tuple[IO[bytes], int]]:
        """While a thread waits on standard input, a library that looks at it as it loads would hang. So it moves."""
        incoming = os.dup(sys.stdin.fileno())
        with open(os.devnull, "rb") as null:
            os.dup2(null.fileno(), sys.stdin.fileno())
        # It is never closed, since that too would wait for the thread.
        yield open(incoming, "rb", closefd=False), sys.stdout.fileno()  # noqa: SIM115

else:
    import fcntl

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
                    written = os.writev(self._descriptor, list(islice(backlog, 2)))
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

    def prepare_pipes(incoming: int, outgoing: int) -> None:
        """Make the two pipes to another process ready for a `PipeWriter`."""
        for descriptor in (incoming, outgoing):
            # A large message then crosses in one turn instead of sixteen. Only Linux allows it.
            with contextlib.suppress(AttributeError, OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, MEGABYTE)
        # Where both are the same open file it stays blocking, since reads would fail otherwise.
        os.set_blocking(outgoing, os.path.sameopenfile(incoming, outgoing))

    @contextlib.contextmanager
    def standard_pipes() -> Iterator[tuple[IO[bytes], int]]:
        """This process's input, and the descriptor of its output for a `PipeWriter`."""
        prepare_pipes(sys.stdin.fileno(), sys.stdout.fileno())
        try:
            yield sys.stdin.buffer, sys.stdout.fileno()
        finally:
            os.set_blocking(sys.stdout.fileno(), True)
