"""The entry of the background service: `python -m lspedit.background ROOT SOCKET`."""

import sys
from functools import cache

from lspedit.service.discovery import HOOKS
from lspedit.service.server import Service
from lspedit.system.processes import report_started
from lspedit.system.sockets import Channel
lazy from lspedit.hooks.engine import Engine

# How long a hook waits for Python's lock while the recorder computes. The default is 5 ms.
_SWITCH_SECONDS = 0.0005


def main(root: str, socket_path: str) -> None:
    service = Service(root, socket_path)

    @cache
    def engine() -> Engine:
        return Engine(service.recorders)

    def serve_hooks(channel: Channel) -> None:
        while True:
            payload = channel.receive()
            service.note_use()
            channel.send(engine().answer(payload))

    service.handlers[HOOKS] = serve_hooks
    sys.setswitchinterval(_SWITCH_SECONDS)
    report_started()
    service.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
