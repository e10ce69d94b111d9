"""Finds, starts and stops a root's background services: one for each version of lspedit and environment."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from hashlib import sha256

import msgspec

from lspedit.lsp.backend import Status
from lspedit.service import protocol
from lspedit.settings.folders import private_folder, state_folder
from lspedit.system.sockets import socket_address
from lspedit.version import __version__

# Variables that change what a server finds. The rest, such as a terminal's, must not cost a second server.
_ENVIRONMENT = (
    "PATH", "HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "TY_", "RUFF_", "NODE_",
    "GO", "CGO_", "CARGO", "RUST", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "JAVA_HOME",
)  # fmt: skip
_ANSWER_SECONDS = 5
_STALLED_SECONDS = 30


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:12]


def _folder() -> str:
    return private_folder(os.path.join(state_folder(), "services"))


@contextlib.contextmanager
def exclusively(folder: str) -> Iterator[None]:
    """Keeps two processes from starting or ending a service at once."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _connected(address: str) -> protocol.Line[protocol.Reply]:
    with socket.socket(socket.AF_UNIX) as client, socket_address(address) as name:
        client.settimeout(_STALLED_SECONDS)
        client.connect(name)
        return protocol.Line(client.dup(), protocol.Reply)


def reach_service(root: str) -> protocol.Line[protocol.Reply]:
    """A line to this environment's service, which is started if none runs. Raises OSError where that is impossible."""
    environment = sorted(item for item in os.environ.items() if item[0].startswith(_ENVIRONMENT))
    name = f"{_digest(root)}-{_digest(__version__, __file__, sys.prefix, environment)}.sock"
    address = os.path.join(_folder(), name)
    with exclusively(_folder()):
        try:
            return _connected(address)
        except (FileNotFoundError, ConnectionRefusedError):
            _start(root, address)
            return _connected(address)


def _start(root: str, address: str) -> None:
    """The service inherits a socket that already listens, so nobody has to wait for it to appear."""
    with contextlib.suppress(FileNotFoundError):
        os.remove(address)
    with socket.socket(socket.AF_UNIX) as listener, socket_address(address) as name:
        listener.bind(name)
        listener.listen(socket.SOMAXCONN)
        # -P keeps the current folder off the module path. The shell leaves at once, so we have no child to reap.
        service = [sys.executable, "-P", "-m", "lspedit.service.server", root, address, str(listener.fileno())]
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *service],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )


def _replies(root: str, question: protocol.Question) -> Iterator[protocol.Reply | None]:
    """Put a question to each of a root's services. None stands for one that ended instead of answering."""
    for name in sorted(os.listdir(_folder())):
        if name.startswith(_digest(root)):
            with contextlib.suppress(OSError), contextlib.closing(_connected(os.path.join(_folder(), name))) as line:
                line.send(question)
                try:
                    if line.has_news(_ANSWER_SECONDS):
                        yield line.receive()
                except EOFError:
                    yield None


def running_servers(root: str) -> list[Status]:
    answers = (reply.value for reply in _replies(root, protocol.ListServers()) if isinstance(reply, protocol.Answer))
    return [status for answer in answers for status in msgspec.convert(answer, list[Status])]


def stop_service(root: str) -> bool:
    """End a root's services and their servers, and say whether any ran."""
    return bool(list(_replies(root, protocol.Stop())))
