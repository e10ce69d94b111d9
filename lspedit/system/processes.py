"""Children that end with this process, and background processes that outlive it."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from subprocess import DEVNULL, PIPE
from typing import IO, Any, cast

from lspedit.system.pipes import prepare_pipes

if sys.platform == "win32":
    from lspedit.system.windows_jobs import Group, detach
else:

    class Group:
        """A process with all that it starts."""

        def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
            # It leads the group, and kills the group once its input closes, which no exit of ours can skip.
            watchdog = ("/bin/sh", "-c", "read _; kill -s KILL 0")
            self._leader = subprocess.Popen(
                watchdog, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, cwd=os.sep, process_group=0
            )
            try:
                return subprocess.Popen(command, **options, process_group=self._leader.pid)
            except OSError, ValueError:
                self.end()
                raise

        def end(self) -> None:
            cast(IO[bytes], self._leader.stdin).close()
            self._leader.wait()

    def detach(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        # The shell leaves at once, so there is no lasting child to reap.
        shell = subprocess.Popen(["/bin/sh", "-c", '"$@" &', "sh", *command], **options, start_new_session=True)
        shell.wait()
        return shell


class Child:
    """A process on three pipes. It ends with all that it started when this process does, even by `kill -9`."""

    def __init__(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        """Raises OSError or ValueError if it cannot start. Its `stdin` is ready for a `PipeWriter`."""
        self._group = Group()
        self._process = process = self._group.start(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=env)
        self.pid = process.pid
        self.stdin, self.stdout, self.stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        prepare_pipes(self.stdout.fileno(), self.stdin.fileno())

    def stop(self, grace: float = 0) -> int:
        """End it, after `grace` seconds in which it may leave by itself, and return its exit status."""
        self.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        self._group.end()
        self._process.kill()
        return self._process.wait()


def start_detached(command: Sequence[str], seconds: float) -> None:
    """Start a process that no terminal's signal reaches, and wait until it ends or calls `report_started`."""
    output = cast(IO[bytes], detach(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, cwd=os.sep).stdout)

    def listen() -> None:
        with output:
            output.read(1)

    listening = threading.Thread(target=listen, daemon=True)
    listening.start()
    listening.join(seconds)


def report_started() -> None:
    with contextlib.suppress(OSError):
        os.write(1, b"\n")
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 1)


def folders_of_ancestors() -> Iterator[str]:
    """The working folder of the parent, of its parent, and so on. None where there is no `/proc`."""
    process = os.getppid()
    with contextlib.suppress(OSError):
        while process > 1:
            yield os.readlink(f"/proc/{process}/cwd")
            with open(f"/proc/{process}/stat", "rb") as status:
                # The program's name, in brackets, may hold spaces.
                process = int(status.read().rpartition(b")")[2].split()[1])
