"""Compare-and-swap on one file, against programs that know nothing of lspedit. Paths are absolute.

Each function acts only if the file holds the bytes expected, and raises `Outdated` otherwise. The old file is taken
out whole and checked once more, so a save that came in between is noticed and put back. Where two files cannot trade
names in one step, the old one leaves first, by way of a third name:

    a.py ─▶ aside.out      aside ─▶ a.py, unless a save has taken that name      aside.out ─▶ aside
"""

import errno
import os
import stat
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from typing import Literal

from lspedit.documents.disk import Outdated, open_file
from lspedit.system.errors import UNSUPPORTED, attempts, patiently
from lspedit.system.files import system

# A program that holds a file open for this long without changing it is not in the middle of a save.
_SAVE_SECONDS = 0.1
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_NOT_A_FILE = (*_ABSENT, errno.ELOOP, errno.EISDIR, errno.ENXIO)
WITHDRAWN = ".out"
"""Ends the third name."""


class NeedsInPlace(Exception):
    """A file cannot be replaced by another. `everywhere` if the file system is the cause."""

    def __init__(self, *, everywhere: bool) -> None:
        self.everywhere = everywhere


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


def exchange(path: str, aside: str, expected: bytes, *, staged: bool) -> bool:
    """Exchange a file with the one `aside`, which is either newly `staged` or the one that an exchange took out.

    Says whether a lease has shown that no program had the old file open for writing.
    """
    with _settled(path, expected) as (old, lease), _opened(aside, "r+b" if staged else "rb") as new:
        if lease == "contested":
            # What that program writes later would go to a file without a name.
            raise NeedsInPlace(everywhere=False)
        if staged:
            adopt_metadata(old.fileno(), new.fileno())
        ours = os.fstat(new.fileno())
        guarded = system.EXCHANGES_OPEN_FILES and _lease(new, against_readers=staged) == "held"
        if not system.EXCHANGES_OPEN_FILES:
            new.close()
        _exchange(path, aside)
        if _is_undisturbed(old, lease, aside):
            return lease == "held"
        _give_back(path, aside, ours)
        if staged and guarded and os.path.samestat(os.lstat(aside), ours):
            # Whoever opened the path in that moment waits for the lease, and must not see an edit that never was.
            _overwrite(new, content_of(path) or b"")
            if not system.writer_waits(new.fileno()):
                os.unlink(aside)
        raise Outdated(path)


def settle_exchange(path: str, aside: str) -> None:
    """Finish or take back an exchange that stopped between its renames. What a save has made homeless stays out."""
    if not status_of(out := aside + WITHDRAWN):
        return
    if is_same_file(aside, path):
        os.unlink(aside)
    if status_of(aside):
        put_back(out, path)
    else:
        patiently(os.rename, out, aside)


def is_same_file(first: str, second: str) -> bool:
    one, other = status_of(first), status_of(second)
    return bool(one and other and os.path.samestat(one, other))


def take_out(path: str, aside: str, expected: bytes) -> bool:
    """Remove a file by moving it `aside`. Answers as `exchange` does."""
    with _settled(path, expected) as (file, lease):
        try:
            patiently(os.rename, path, aside)
        except FileNotFoundError:
            raise Outdated(path) from None
        if not _is_undisturbed(file, lease, aside):
            put_back(aside, path)
            raise Outdated(path)
        return lease == "held"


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
    return True


def rewrite(path: str, expected: bytes, new: bytes, aside: str | None = None) -> None:
    """Write a file in place, which keeps all that belongs to its inode. A failure puts the old bytes back.

    Where no lease keeps savers out, the file is `aside` meanwhile, if it can be moved, and a saver makes a new one.
    """
    with _settled(path, expected, "r+b") as (file, lease):
        if not (aside and lease == "unavailable" and _moves(path, aside)):
            _rewrite(file, path, expected, new)
            return
        try:
            file.seek(0)
            if not os.path.samestat(os.fstat(file.fileno()), os.lstat(aside)) or file.readall() != expected:
                raise Outdated(path)
            _rewrite(file, aside, expected, new)
        finally:
            is_back = put_back(aside, path)
        if not is_back:
            _restore(file, expected)
            raise Outdated(path)


def _moves(path: str, aside: str) -> bool:
    with suppress(OSError):
        os.rename(path, aside)
        return True
    return False


def _rewrite(file: FileIO, path: str, expected: bytes, new: bytes) -> None:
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
        file = open_file(path, mode, follows_links=False)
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
        try:
            # In this order watchers see the file leave and then arrive. VS Code's takes the reverse for no change.
            system.exchange(path, aside)
        except OSError as error:
            if error.errno not in UNSUPPORTED:
                raise
            try:
                system.replace(path, aside, aside + WITHDRAWN)
            finally:
                settle_exchange(path, aside)
    except FileNotFoundError, FileExistsError:
        raise Outdated(path) from None
    except OSError as error:
        # A file is busy if it is itself a mount point, as in containers, or if a program on Windows has it open.
        if error.errno in (*UNSUPPORTED, errno.EBUSY):
            raise NeedsInPlace(everywhere=False) from error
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
