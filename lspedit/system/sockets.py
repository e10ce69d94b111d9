"""Names for the private sockets in the state folder."""

import contextlib
import os
from collections.abc import Iterator

_ADDRESS_BYTES = 100


@contextlib.contextmanager
def socket_address(path: str) -> Iterator[str]:
    """A name for a socket's path that is short enough to bind or connect to."""
    if len(os.fsencode(path)) <= _ADDRESS_BYTES:
        yield path
        return
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{os.path.basename(path)}"
    finally:
        os.close(folder)
