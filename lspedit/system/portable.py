"""Stands in for `linux` on macOS and Windows, where it is untested. With no exchange, files are rewritten in place."""

import errno
import os
from collections.abc import Collection

CAN_EXCHANGE = False


def exchange(first: str, second: str) -> None:
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


rename_if_free = exchange


def lease(descriptor: int, *, against_readers: bool = False) -> bool:
    return False


def end_lease(descriptor: int) -> None:
    pass


def writer_waits(descriptor: int) -> bool:
    return False


def flush_together(folders: Collection[str], count: int) -> bool:
    return False


def copy_attributes(source: str | int, destination: int) -> None:
    """Python cannot reach them here. A file that is rewritten in place, or moved by a link, keeps its own."""


def birth_time(path: str) -> int | None:
    return int(getattr(os.stat(path), "st_birthtime", 0) * 10**9) or None
