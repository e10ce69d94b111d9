"""A lock on an open file, which ends when the file is closed or its holder dies. It leaves the content readable."""

import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPVOID

    from lspedit.system.win32 import function

    _lock_range = function("kernel32", "LockFileEx", HANDLE, DWORD, DWORD, DWORD, DWORD, LPVOID)
    _FAIL_AT_ONCE, _EXCLUSIVE = 1, 2
    # Windows lets no other process read a locked byte, so the one that is locked lies far past the file's end.
    _FAR_OFFSET = 1 << 40

    def _lock(descriptor: int, exclusive: bool) -> None:
        overlapped = (ctypes.c_uint64 * 4)(0, 0, _FAR_OFFSET, 0)
        _lock_range(msvcrt.get_osfhandle(descriptor), _FAIL_AT_ONCE | _EXCLUSIVE * exclusive, 0, 1, 0, overlapped)

else:
    import fcntl

    def _lock(descriptor: int, exclusive: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH))


def try_lock(descriptor: int, exclusive: bool) -> bool:
    try:
        _lock(descriptor, exclusive)
    except BlockingIOError, PermissionError:
        return False
    return True
