"""Children that end with this process, background processes that outlive it, and the pipes between processes."""

import contextlib
import os
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from subprocess import DEVNULL, PIPE
from typing import IO, cast
lazy import fcntl

from lspedit.limits import MEGABYTE

# Leads the child's process group, and kills the group once its input closes, which no exit of ours can skip.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class Child:
    """A process on three pipes. It ends with all that it started when this process does, even by `kill -9`."""

    def __init__(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        """Raises OSError or ValueError if it cannot start. Its `stdin` is non-blocking."""
        self._watchdog = watchdog = subprocess.Popen(
            _WATCHDOG, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, cwd=os.sep, process_group=0
        )
        try:
            self._process = process = subprocess.Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=env, process_group=watchdog.pid
            )
        except OSError, ValueError:
            watchdog.communicate()
            raise
        self.pid = process.pid
        self.stdin, self.stdout, self.stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        widen_pipe(self.stdin.fileno())
        widen_pipe(self.stdout.fileno())
        os.set_blocking(self.stdin.fileno(), False)

    def stop(self, grace: float = 0) -> int:
        """End it, after `grace` seconds in which it may leave by itself, and return its exit status."""
        self.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        cast(IO[bytes], self._watchdog.stdin).close()
        self._watchdog.wait()
        self._process.kill()
        return self._process.wait()


def start_detached(command: Sequence[str], seconds: float) -> None:
    """Start a process that no terminal's signal reaches, and wait until it ends or calls `report_started`."""
    # The shell leaves at once, so there is no child to reap.
    shell = ["/bin/sh", "-c", '"$@" &', "sh", *command]
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(
            shell, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, cwd=os.sep, start_new_session=True, timeout=seconds
        )


def report_started() -> None:
    """Closes the pipe that `start_detached` is reading."""
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 1)


def widen_pipe(descriptor: int) -> None:
    """Let a large message cross a pipe in one turn instead of sixteen, where the system allows it."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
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


def folders_of_ancestors() -> Iterator[str]:
    """The working folder of the parent, of its parent, and so on. None where there is no `/proc`."""
    process = os.getppid()
    with contextlib.suppress(OSError):
        while process > 1:
            yield os.readlink(f"/proc/{process}/cwd")
            with open(f"/proc/{process}/stat", "rb") as status:
                # The program's name, in brackets, may hold spaces.
                process = int(status.read().rpartition(b")")[2].split()[1])
