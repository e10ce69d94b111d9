"""Compare-and-swap on one file, against programs that know nothing of lspedit. Paths are absolute.

Each function acts only if the file holds the bytes expected, and raises `Outdated` otherwise.
"""

import errno
import os
import stat
import sys
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from typing import Literal

from lspedit.documents.disk import Outdated, open_file
from lspedit.system.files import system
from lspedit.system.locks import attempts

# A program that holds a file open for this long without changing it is not in the middle of a save.
_SAVE_SECONDS = 0.1
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_NOT_A_FILE = (*_ABSENT, errno.ELOOP, errno.EISDIR, errno.ENXIO)
UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM, errno.EXDEV)


class NeedsInPlace(Exception):
    """A file cannot be replaced by another. `everywhere` if the file system is the cause."""

    def __init__(self, *, everywhere: bool) -> None:
        self.everywhere = everywhere


def can_exchange() -> bool:
    return system.CAN_EXCHANGE


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError as error:
        if error.errno in _ABSENT:
            return None
        raise


def content_of(path: str, at_most: float = float("inf")) -> bytes | None:
    """None where there is no regular file, or a longer one."""
    with suppress(Outdated), _opened(path) as file:
        if os.fstat(file.fileno()).st_size <= at_most:
            return file.readall()
    return None


def holds(path: str, expected: bytes) -> bool:
    return content_of(path, len(expected)) == expected


def exchange(path: str, aside: str, expected: bytes, *, staged: bool) -> None:
    """Exchange a file with the one `aside`, which is either newly `staged` or the one that an exchange took out."""
    with _settled(path, expected) as (old, lease), _opened(aside, "r+b" if staged else "rb") as new:
        if lease == "contested":
            # What that program writes later would go to a file without a name.
            raise NeedsInPlace(everywhere=False)
        if staged:
            adopt_metadata(old.fileno(), new.fileno())
        guarded = _lease(new, against_readers=staged) == "held"
        ours = os.fstat(new.fileno())
        _exchange(path, aside)
        if _is_undisturbed(old, lease, aside):
            return
        _give_back(path, aside, ours)
        if staged and guarded and os.path.samestat(os.lstat(aside), ours):
            # Whoever opened the path in that moment waits for the lease, and must not see an edit that never was.
            _overwrite(new, content_of(path) or b"")
            if not system.writer_waits(new.fileno()):
                os.unlink(aside)
        raise Outdated(path)


def take_out(path: str, aside: str, expected: bytes) -> None:
    """Remove a file by moving it `aside`."""
    with _settled(path, expected) as (file, lease):
        if sys.platform == "win32":
            # An open file cannot be renamed there. `confirm` still checks what came out.
            file.close()
        try:
            os.rename(path, aside)
        except FileNotFoundError:
            raise Outdated(path) from None
        if not file.closed and not _is_undisturbed(file, lease, aside):
            put_back(aside, path)
            raise Outdated(path)


def confirm(aside: str, expected: bytes) -> bool:
    """Whether a file that was taken out is unwritten. A saver may have looked it up before, and opened it since."""
    with suppress(Outdated), _settled(aside, expected):
        return True
    return False


def put_back(aside: str, path: str) -> bool:
    """Give a file its name again. False if another has taken it."""
    try:
        system.rename_if_free(aside, path)
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
        if status_of(path):
            return False
        os.rename(aside, path)
    return True


def rewrite(path: str, expected: bytes, new: bytes) -> None:
    """Write a file in place, which keeps all that belongs to its inode. A failure puts the old bytes back."""
    with _settled(path, expected, "r+b") as (file, _):
        status = os.fstat(file.fileno())
        try:
            # Growing the file first meets a full disk before any old byte is gone.
            write_all(file, memoryview(new)[len(expected) :], at=len(expected))
            _overwrite(file, new)
            os.fsync(file.fileno())
            if not (now := status_of(path)) or not os.path.samestat(now, status):
                raise Outdated(path)
        except BaseException:
            _restore(file, expected)
            raise
        finally:
            if os.fstat(file.fileno()).st_mode != status.st_mode:
                # Writing clears the set-user-id bit, which only the owner may set again.
                with suppress(PermissionError):
                    os.chmod(file.fileno(), stat.S_IMODE(status.st_mode))


def wait_for_writers(path: str) -> None:
    with suppress(Outdated), _opened(path) as file:
        any(_lease(file) != "contested" for _ in attempts(_SAVE_SECONDS))


def write_all(file: FileIO, data: bytes | memoryview, at: int = 0) -> None:
    rest = memoryview(data)
    file.seek(at)
    while rest:
        rest = rest[file.write(rest) :]


def adopt_metadata(source: str | int, descriptor: int) -> None:
    """Give a new file the owner, extended attributes and mode of the one that it stands in for."""
    wanted, present = os.stat(source), os.fstat(descriptor)
    try:
        if (wanted.st_uid, wanted.st_gid) != (present.st_uid, present.st_gid):
            os.chown(descriptor, wanted.st_uid, wanted.st_gid)
        system.copy_attributes(source, descriptor)
        if os.fstat(descriptor).st_mode != wanted.st_mode:
            os.chmod(descriptor, stat.S_IMODE(wanted.st_mode))
    except OSError as error:
        if error.errno in (*UNSUPPORTED, errno.EACCES):
            raise NeedsInPlace(everywhere=False) from error
        raise


_Lease = Literal["held", "contested", "unavailable"]


def _lease(file: FileIO, *, against_readers: bool = False) -> _Lease:
    try:
        return "held" if system.lease(file.fileno(), against_readers=against_readers) else "unavailable"
    except BlockingIOError:
        return "contested"


@contextmanager
def _opened(path: str, mode: Literal["rb", "r+b"] = "rb") -> Iterator[FileIO]:
    try:
        file = open_file(path, mode, _NO_FOLLOW)
    except OSError as error:
        if error.errno in _NOT_A_FILE:
            raise Outdated(path) from None
        raise
    try:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise Outdated(path)
        yield file
    finally:
        # What was written has been flushed, so a failure to close says nothing about the file.
        with suppress(OSError), closing(file):
            if not file.closed:
                system.end_lease(file.fileno())


@contextmanager
def _settled(path: str, expected: bytes, mode: Literal["rb", "r+b"] = "rb") -> Iterator[tuple[FileIO, _Lease]]:
    """A file that holds `expected`, leased against savers if that can be had."""
    with _opened(path, mode) as file:
        for _ in attempts(_SAVE_SECONDS):
            # A descriptor that can write gets only the kind of lease that shuts out readers too.
            if (lease := _lease(file, against_readers=mode == "r+b")) != "contested":
                break
        if os.fstat(file.fileno()).st_size != len(expected) or file.readall() != expected:
            raise Outdated(path)
        yield file, lease


def _exchange(path: str, aside: str) -> None:
    try:
        # In this order watchers see the file leave and then arrive. VS Code's takes the reverse for no change at all.
        system.exchange(path, aside)
    except FileNotFoundError:
        raise Outdated(path) from None
    except OSError as error:
        # A file that is itself a mount point, as in containers, is busy.
        if error.errno in (*UNSUPPORTED, errno.EBUSY):
            raise NeedsInPlace(everywhere=error.errno != errno.EBUSY) from error
        raise


def _is_undisturbed(file: FileIO, lease: _Lease, aside: str) -> bool:
    """Whether the file that was checked is the one that came out, and nobody is about to write it."""
    return os.path.samestat(os.fstat(file.fileno()), os.lstat(aside)) and not (
        lease == "held" and system.writer_waits(file.fileno())
    )


def _give_back(path: str, aside: str, put_in: os.stat_result) -> None:
    """Undo an exchange. If yet another save comes out, that is the newest, and goes back in its turn."""
    while True:
        going_in = os.lstat(aside)
        _exchange(path, aside)
        came_out = os.lstat(aside)
        # A freed inode's number is soon used again.
        if os.path.samestat(came_out, put_in) and came_out.st_mtime_ns == put_in.st_mtime_ns:
            return
        put_in = going_in


def _overwrite(file: FileIO, data: bytes) -> None:
    write_all(file, data)
    file.truncate(len(data))


def _restore(file: FileIO, old: bytes) -> None:
    """Write no further than the damage reaches, since what stopped the first write would stop this one there."""
    file.seek(0)
    damaged, end = file.read(len(old)), len(old)
    if len(damaged) == end:
        end = bisect_left(range(end), True, key=lambda start: damaged[start:] == old[start:])
    write_all(file, old[:end])
    file.truncate(len(old))
    os.fsync(file.fileno())
