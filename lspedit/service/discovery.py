"""Finds and starts a root's background service. There is one for each version of lspedit and environment.

A hook takes this way too, so the module imports next to nothing. `state` is the state folder.
"""

import os
import sys
from _blake2 import blake2b

from lspedit.system.sockets import Channel, connect
from lspedit.version import __version__
lazy from lspedit.system.processes import start_detached

SESSIONS, STATUS, STOP, RECORD, HOOKS = b"sessions", b"status", b"stop", b"record", b"hooks"
"""The topics, one of which is a connection's first frame."""

_ENTRY = "lspedit.background"
# Variables that change what a server finds. The rest, such as a terminal's, must not cost a second server.
_ENVIRONMENT = (
    "PATH", "HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "TY_", "RUFF_", "NODE_",
    "GO", "CGO_", "CARGO", "RUST", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "JAVA_HOME",
    "LSPEDIT_CONFIG", "XDG_CONFIG_HOME",
)  # fmt: skip
_STALLED_SECONDS = 30


def shares_service() -> bool:
    return os.environ.get("LSPEDIT_NO_DAEMON", "0") in ("", "0")


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=6).hexdigest()


def socket_path(state: str, root: str) -> str:
    environment = sorted(item for item in os.environ.items() if item[0].startswith(_ENVIRONMENT))
    name = f"{_digest(root)}-{_digest(__version__, __file__, sys.prefix, environment)}.sock"
    return os.path.join(state, "services", name)


def socket_paths(state: str, root: str) -> list[str]:
    """Those of all the root's services, whatever their environment."""
    folder = os.path.dirname(socket_path(state, root))
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.startswith(_digest(root))]


def connect_to_service(state: str, root: str, topic: bytes) -> Channel:
    """A channel to the service's handler of a topic. Starts the service if none runs, or else raises OSError.

    The caller takes no lock, so suspending it holds up nobody. Of services that start together, one gets the socket.
    """
    path = socket_path(state, root)
    if (channel := connect(path, _STALLED_SECONDS)) is None:
        # -P keeps the current folder off the module path.
        start_detached([sys.executable, "-P", "-m", _ENTRY, root, path], _STALLED_SECONDS)
        if (channel := connect(path, _STALLED_SECONDS)) is None:
            raise ConnectionRefusedError("the background service did not start")
    channel.send(topic)
    return channel
