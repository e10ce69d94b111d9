"""File operations on Linux and macOS. Where the kernel or the file system lacks a call, portable ones stand in."""

import errno
import os
import stat
import sys
from contextlib import suppress

from lspedit.system.errors import UNSUPPORTED

if sys.platform == "darwin":
    from lspedit.system import macos as kernel
else:
    from lspedit.system import linux as kernel

EXCHANGES_OPEN_FILES = True

exchange, discard = kernel.exchange, kernel.discard
lease, end_lease, writer_waits = kernel.lease, kernel.end_lease, kernel.writer_waits
flush_together, copy_attributes, birth_time = kernel.flush_together, kernel.copy_attributes, kernel.birth_time


def replace(path: str, new: str, backup: str) -> None:
    """Move a file to `backup`, and `new` to its place. Raises `FileExistsError` if a save takes that place first."""
    os.rename(path, backup)
    try:
        rename_if_free(new, path)
    except FileExistsError:
        # The saver found no file, so it gave its own the usual mode, which may be less private.
        with suppress(OSError):
            os.chmod(path, stat.S_IMODE(os.stat(backup).st_mode))
        raise


def rename_if_free(source: str, destination: str) -> None:
    """Raises `FileExistsError` rather than replace a file."""
    for rename in (kernel.rename_if_free, _link_and_unlink):
        try:
            return rename(source, destination)
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
    if os.path.lexists(destination):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), destination)
    return os.rename(source, destination)


def link_to_move(source: str, destination: str) -> None:
    """Give a file a second name. Raises OSError if that could not be taken away again."""
    os.link(source, destination)


def _link_and_unlink(source: str, destination: str) -> None:
    os.link(source, destination)
    os.unlink(source)


def flush_folder(folder: str) -> None:
    """Make the names in a folder durable."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError, NotADirectoryError, PermissionError:
        return
    try:
        kernel.flush(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
    finally:
        os.close(descriptor)


def change_time(path: str) -> int:
    """In nanoseconds. Unlike the modification time, no program can set it back."""
    return os.stat(path).st_ctime_ns
