"""Documents as the disk holds them."""

import os
import stat
from contextlib import suppress
from functools import partial
from io import FileIO
from typing import Literal

from lspedit.limits import FILE_BYTES, MEGABYTE
from lspedit.results import Refusal
from lspedit.system.errors import attempts
from lspedit.system.opening import open_descriptor
from lspedit.system.paths import is_reserved


class Outdated(Exception):
    """A document changed after its snapshot was taken. Nothing of the change remains, so it can be checked again."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


TEMPORARY_PREFIX = ".lspedit-"
"""Starts the name of each file that a commit keeps beside its own for a moment."""

_LEASE_SECONDS = 10


def open_file(absolute: str, mode: Literal["rb", "r+b"] = "rb", *, follows_links: bool = True) -> FileIO:
    """Open a file, waiting while another program holds a lease on it, as a commit does for a moment."""
    for _ in attempts(_LEASE_SECONDS):
        with suppress(BlockingIOError):
            return FileIO(absolute, mode, opener=partial(open_descriptor, follows_links=follows_links))
    raise Refusal("busy", f"Another program keeps {absolute} to itself. Try again when it has let go.")


def read_bytes(absolute: str, path: str) -> bytes | None:
    """A regular file's bytes, or None where there is no file. `path` is its name in messages."""
    if is_reserved(absolute):
        return None
    try:
        status = os.stat(absolute)
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
            raise Refusal("not_text", f"{path} is {kind}. Name a text file.")
        refuse_oversize(path, status.st_size)
        with open_file(absolute) as file:
            return file.readall()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise Refusal("io", f"{path} cannot be read: {error.strerror}. Check its path and permissions.") from error


def refuse_oversize(path: str, size: int) -> None:
    if size > FILE_BYTES:
        limit = FILE_BYTES // MEGABYTE
        raise Refusal(
            "too_large", f"{path} is over {limit} MB, the limit for a file. Split it, or use a stream editor."
        )
