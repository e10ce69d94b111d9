"""What Linux offers for replacing a file that others may be saving: exchanges, leases and extended attributes."""

import ctypes
import errno
import fcntl
import os
import signal
import struct
from _thread import start_new_thread
from collections.abc import Collection, Sequence
from contextlib import suppress

from lspedit.system.errors import checked

_AT_FDCWD = -100
_RENAME_NOREPLACE = 1
_RENAME_EXCHANGE = 2
_STATX_BTIME = 0x800
_FEW_FILES, _MOST_HELD = 4, 256
# ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
_LOCAL_FILE_SYSTEMS = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}

_libc = ctypes.CDLL(None, use_errno=True)
_renameat2 = getattr(_libc, "renameat2", None)


def exchange(first: str, second: str) -> None:
    """Give each of two files the other's name, in one step."""
    _rename(first, second, _RENAME_EXCHANGE)


def rename_if_free(source: str, destination: str) -> None:
    _rename(source, destination, _RENAME_NOREPLACE)


def _rename(source: str, destination: str, flags: int) -> None:
    if not _renameat2:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    checked(_renameat2(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(destination), flags))


def lease(descriptor: int, *, against_readers: bool = False) -> bool:
    """Make whoever opens a file for writing wait until `end_lease`. False where leases are not given.

    Raises `BlockingIOError` if such a program has it open already.
    """
    try:
        # The default signal for a broken lease would kill this process; this one is ignored.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK if against_readers else fcntl.F_RDLCK)
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True


def end_lease(descriptor: int) -> None:
    """Closing is not enough where a forked process holds a copy of the descriptor."""
    with suppress(OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)


def writer_waits(descriptor: int) -> bool:
    """Whether a program is waiting to write a leased file."""
    return fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_UNLCK


def is_local(path: str) -> bool:
    """A shared or remote file system changes without notice, and hides a deleted file that is open under a new name."""
    status = (ctypes.c_ulong * 32)()
    return _libc.statfs(os.fsencode(path), status) == 0 and status[0] in _LOCAL_FILE_SYSTEMS


def discard(paths: Sequence[str]) -> None:
    """Delete some files. Freeing their blocks takes far longer than that, and waits until a thread closes them."""
    held: list[int] = []
    most = min(_MOST_HELD, os.sysconf("SC_OPEN_MAX") // 8)
    try:
        for path in paths:
            if len(held) < most and is_local(path):
                with suppress(OSError):
                    held.append(os.open(path, os.O_PATH | os.O_NOFOLLOW))
            os.unlink(path)
    finally:
        if held:
            start_new_thread(list, (map(os.close, held),))


def flush(descriptor: int) -> None:
    os.fsync(descriptor)


def flush_together(folders: Collection[str], count: int) -> bool:
    """Make all that was written in some folders durable at once, if that is quicker than `count` calls of `fsync`."""
    # This flushes what other programs have written too, and a megabyte of that takes about as long as one `fsync`.
    if count < _FEW_FILES or _unwritten_megabytes() > count:
        return False
    for folder in {os.stat(folder).st_dev: folder for folder in folders}.values():
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except PermissionError:
            return False
        try:
            checked(_libc.syncfs(descriptor))
        finally:
            os.close(descriptor)
    return True


def _unwritten_megabytes() -> float:
    try:
        with open("/proc/meminfo", "rb") as memory:
            return int(memory.read().partition(b"\nDirty:")[2].split(maxsplit=1)[0]) / 1024
    except OSError, IndexError:
        return float("inf")


def copy_attributes(source: str | int, destination: int) -> None:
    """Make a file's extended attributes, its access lists among them, those of another."""
    wanted, present = _attributes(source), _attributes(destination)
    for name in present.keys() - wanted.keys():
        os.removexattr(destination, name)
    for name, value in wanted.items() - present.items():
        os.setxattr(destination, name, value)


def _attributes(file: str | int) -> dict[str, bytes]:
    try:
        return {name: os.getxattr(file, name) for name in os.listxattr(file)}
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return {}
        raise


def birth_time(path: str) -> int | None:
    """When a file was made, in nanoseconds. None where the file system does not say."""
    status = ctypes.create_string_buffer(256)
    statx = getattr(_libc, "statx", None)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, status):
        return None
    given, seconds, nanoseconds = struct.unpack_from("I76xqI", status)
    return seconds * 10**9 + nanoseconds if given & _STATX_BTIME else None
