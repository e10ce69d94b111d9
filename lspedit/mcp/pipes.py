"""Standard input and output for the SDK's transport. Its own take three thread switches for each call."""

import asyncio
import contextlib
import os
import stat
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from typing import IO

from lspedit.limits import FRAME_BYTES
from lspedit.system.errors import attempts
from lspedit.system.pipes import PipeWriter, standard_pipes

_LAST_ANSWER_SECONDS = 5


class Pipes:
    """Reads messages as bytes, so that one in a wrong encoding is rejected and not written to a file as U+FFFD."""

    def __init__(self, incoming: IO[bytes], writer: PipeWriter) -> None:
        self._incoming, self._writer = incoming, writer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reader, loop = asyncio.StreamReader(limit=FRAME_BYTES), asyncio.get_running_loop()
        mode = os.fstat(self._incoming.fileno()).st_mode
        if os.name == "posix" and (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
            await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), self._incoming)
        else:
            threading.Thread(target=self._feed, args=(reader, loop), daemon=True).start()
        while True:
            try:
                line = await reader.readline()
            except ValueError:
                print(f"lspedit: dropped a message of over {FRAME_BYTES} bytes. Split the call.", file=sys.stderr)
                continue
            if not line:
                return
            yield line

    def _feed(self, reader: asyncio.StreamReader, loop: asyncio.AbstractEventLoop) -> None:
        """For what the loop cannot wait on: a file, or an ordinary pipe on Windows."""
        with contextlib.suppress(RuntimeError):
            with contextlib.suppress(OSError):
                while chunk := os.read(self._incoming.fileno(), 1 << 16):
                    loop.call_soon_threadsafe(reader.feed_data, chunk)
            loop.call_soon_threadsafe(reader.feed_eof)

    async def write(self, text: str) -> None:
        """Never waits, since a client that writes before it reads must not find both sides waiting."""
        self._writer.put(b"", text.encode())

    async def flush(self) -> None:
        """Nothing is held back."""


@contextlib.contextmanager
def opened_pipes() -> Iterator[Pipes]:
    with standard_pipes() as (incoming, outgoing):
        yield Pipes(incoming, writer := PipeWriter(outgoing))
        any(not writer.unsent for _ in attempts(_LAST_ANSWER_SECONDS))
