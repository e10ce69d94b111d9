"""A language server's process, as a stream of frames in each direction."""

import os
import threading

from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.frames import FrameWriter, read_frame
from lspedit.lsp.programs import refuse_if_barred
from lspedit.results import Refusal
from lspedit.system.processes import Child

_STDERR_KEPT = 2000


class Process(Child):
    def __init__(self, spec: ServerSpec) -> None:
        """Start a server, or refuse with `no_server`."""
        if spec.barred_by:
            refuse_if_barred(spec.name, *spec.barred_by)
        try:
            super().__init__(spec.command, spec.cwd, os.environ | spec.env)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise Refusal("no_server", f"{spec.command[0]} cannot be started: {cause}. {spec.remedy}") from None
        self.name = spec.name
        self.writer = FrameWriter(self.stdin.fileno())
        self._stderr_tail = b""
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    def send(self, body: bytes) -> None:
        """Never waits. A server that is gone shows as the end of `receive`."""
        self.writer.write(body)

    def receive(self) -> bytes | None:
        """The next frame, or None once the server is gone. For one thread only. Raises FrameError."""
        return read_frame(self.stdout)

    def stop(self, grace: float = 0) -> int:
        self.writer.close()
        return super().stop(grace)

    def describe_exit(self) -> str:
        """How a server that has closed its output ended, for a message. Stops what is left of it."""
        status = self.stop(grace=0.5)
        self.stdout.close()
        self._stderr_reader.join(0.5)
        ending = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        said = " ".join(self._stderr_tail.decode(errors="replace").split())[-400:]
        return f"{self.name} {ending}" + (f" ({said})" if said else "")

    def _read_stderr(self) -> None:
        with self.stderr:
            while chunk := os.read(self.stderr.fileno(), 65536):
                self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_KEPT:]
