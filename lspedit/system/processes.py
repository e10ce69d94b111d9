"""Starts processes: children that end with this one, and background processes that outlive it."""

import contextlib
import os
import subprocess
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL, PIPE
from typing import IO, cast

from lspedit.system.pipes import widen_pipe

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
        except (OSError, ValueError):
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
