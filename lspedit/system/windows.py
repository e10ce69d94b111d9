"""File operations on Windows. `posix` and `linux` say what each of them is for.

A handle that does not share writing stands in for a lease. It cannot be had while another program has the file open
for writing, and while it is held a save fails with an error instead of waiting. `ReplaceFileW` stands in for the
exchange: it hands over the old file, and gives the new one its access list, streams and creation time.
"""

import _winapi
import ctypes
import errno
import msvcrt
import os
from collections.abc import Collection, Sequence
from ctypes.wintypes import DWORD, HANDLE, INT, LPCWSTR, LPVOID

from lspedit.system.errors import patiently
from lspedit.system.opening import SHARE_ALL, SHARE_DELETE, SHARE_READ, SHARING_VIOLATION
from lspedit.system.win32 import function

EXCHANGES_OPEN_FILES = False

_DELETE, _READ_ATTRIBUTES, _FOLDERS_TOO = 0x10000, 0x80, 0x02000000
_CANNOT_REMOVE_OLD, _CANNOT_MOVE_NEW = 1175, (1176, 1177)
_FILE_BASIC_INFO, _UNIX_EPOCH = 0, 116_444_736 * 10**9

_reopen = function("kernel32", "ReOpenFile", HANDLE, DWORD, DWORD, DWORD, returns=HANDLE)
_replace = function("kernel32", "ReplaceFileW", LPCWSTR, LPCWSTR, LPCWSTR, DWORD, LPVOID, LPVOID)
_information = function("kernel32", "GetFileInformationByHandleEx", HANDLE, INT, LPVOID, DWORD)
_leases: dict[int, int] = {}


def exchange(first: str, second: str) -> None:
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


def replace(path: str, new: str, backup: str) -> None:
    try:
        _replace(path, new, backup, 0, None, None)
    except OSError as error:
        if error.winerror in _CANNOT_MOVE_NEW and os.path.lexists(backup) and os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, error.strerror) from None
        if error.winerror in (SHARING_VIOLATION, _CANNOT_REMOVE_OLD, *_CANNOT_MOVE_NEW):
            raise OSError(errno.EBUSY, error.strerror) from None
        raise


def rename_if_free(source: str, destination: str) -> None:
    patiently(os.rename, source, destination)


def link_to_move(source: str, destination: str) -> None:
    _winapi.CloseHandle(_winapi.CreateFile(source, _DELETE, SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0))
    os.link(source, destination)


def lease(descriptor: int, *, against_readers: bool = False) -> bool:
    """A file that is opened for writing, and so leased `against_readers`, has its lease from `open_descriptor`."""
    if not against_readers:
        try:
            handle = msvcrt.get_osfhandle(descriptor)
            _leases[descriptor] = _reopen(handle, _winapi.GENERIC_READ, SHARE_READ | SHARE_DELETE, 0)
        except OSError as error:
            if error.winerror == SHARING_VIOLATION:
                raise BlockingIOError(errno.EAGAIN, error.strerror) from None
            return False
    return True


def end_lease(descriptor: int) -> None:
    if handle := _leases.pop(descriptor, None):
        _winapi.CloseHandle(handle)


def writer_waits(descriptor: int) -> bool:
    return False


def discard(paths: Sequence[str]) -> None:
    for path in paths:
        patiently(os.unlink, path)


def flush_together(folders: Collection[str], count: int) -> bool:
    return False


def flush_folder(folder: str) -> None:
    """NTFS keeps a log of renames, and Windows has no call to flush a folder."""


def copy_attributes(source: str | int, destination: int) -> None:
    """`replace` carries them over, and a file that is moved by a link keeps its own."""


def birth_time(path: str) -> int | None:
    return os.stat(path).st_birthtime_ns


def change_time(path: str) -> int:
    """Python's `st_ctime` is the time of creation here."""
    handle = _winapi.CreateFile(path, _READ_ATTRIBUTES, SHARE_ALL, 0, _winapi.OPEN_EXISTING, _FOLDERS_TOO, 0)
    try:
        _information(handle, _FILE_BASIC_INFO, times := (ctypes.c_int64 * 5)(), ctypes.sizeof(times))
    finally:
        _winapi.CloseHandle(handle)
    created, _, written, changed, _ = times
    # FAT keeps no time of change.
    return (int(changed or max(created, written)) - _UNIX_EPOCH) * 100
