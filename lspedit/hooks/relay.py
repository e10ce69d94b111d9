"""Carries a hook's payload to the engine, and its answer back. It never fails: with no answer, the call goes on.

Some clients start a process for every hook, so this module imports next to nothing.
"""

import json
import os
import sys

from lspedit.service.discovery import HOOKS, connect_to_service, shares_service
from lspedit.system.paths import real_path
from lspedit.system.places import project_folder, state_path
from lspedit.system.sockets import Channel
lazy from lspedit.hooks.engine import Engine
lazy from lspedit.service.recording import Recorders


class Relay:
    def __init__(self, *, is_lasting: bool) -> None:
        self._is_lasting = is_lasting
        self._channels: dict[str, Channel] = {}
        self._engine: Engine | None = None

    def answer(self, payload: bytes) -> bytes:
        """JSON, or no bytes where there is nothing to say."""
        try:
            fields = json.loads(payload)
            folder = real_path(fields.get("cwd") or fields["workspace_roots"][0])
            answer = self._from_service(folder, payload) if shares_service() else None
            return self._own_engine().answer(payload) if answer is None else answer
        except Exception:
            return b""

    def close(self) -> None:
        if self._engine:
            self._engine.close()

    def _from_service(self, folder: str, payload: bytes) -> bytes | None:
        state = real_path(state_path())
        root = (project_folder(folder) if os.path.isdir(folder) else None) or os.sep
        # A kept connection may lead to a service that has left since, and a new one to one that is just leaving.
        for _ in range(2):
            channel = self._channels.pop(root, None)
            try:
                channel = channel or connect_to_service(state, root, HOOKS)
                channel.send(payload)
                answer = channel.receive()
            except OSError as error:
                if channel:
                    channel.close()
                if isinstance(error, TimeoutError):
                    return b""
            else:
                self._channels[root] = channel
                return answer
        return None

    def _own_engine(self) -> Engine:
        self._engine = self._engine or Engine(Recorders(watch=self._is_lasting))
        return self._engine


def main(*, by_lines: bool) -> None:
    """One payload on standard input or, `by_lines`, one on each line with an answer on each line."""
    relay, source, sink = Relay(is_lasting=by_lines), sys.stdin.buffer, sys.stdout.buffer
    try:
        for payload in source if by_lines else [source.read()]:
            answer = relay.answer(payload)
            sink.write((answer or b"{}") + b"\n" if by_lines else answer)
            sink.flush()
    except OSError:
        pass
    finally:
        relay.close()
