"""What macOS offers for replacing a file that others may be saving. It has an exchange, and no leases.

Written from the manual pages rename(2), getattrlist(2), fcntl(2) and copyfile(3), and not run on a Mac.
"""

import ctypes
import errno
import fcntl
import os
import struct
from collections.abc import Collection, Sequence

from lspedit.system.errors import checked

_RENAME_SWAP, _RENAME_EXCL = 0x2, 0x4
_VOLUME_CAN = {_RENAME_SWAP: 0x40000, _RENAME_EXCL: 0x80000}
# An `attrlist` that asks for ATTR_VOL_INFO and ATTR_VOL_CAPABILITIES.
_ASK_FOR_CAPABILITIES = struct.pack("HH5I", 5, 0, 0, 0x80020000, 0, 0, 0)
# Its answer: a length, four words of capabilities and four that say which are valid. The second is for interfaces.
_INTERFACES = struct.Struct("8xI12xI8x")
_COPYFILE_ACL, _COPYFILE_XATTR = 0x1, 0x4
_F_FULLFSYNC = 51

_libc = ctypes.CDLL(None, use_errno=True)


def exchange(first: str, second: str) -> None:
    _rename(first, second, _RENAME_SWAP)


def rename_if_free(source: str, destination: str) -> None:
    _rename(source, destination, _RENAME_EXCL)


def _rename(source: str, destination: str, flag: int) -> None:
    """The manual promises a flag's effect only on a volume that claims it, so no other is trusted to refuse it."""
    answer, folder = ctypes.create_string_buffer(_INTERFACES.size), os.fsencode(os.path.dirname(source))
    failed = _libc.getattrlist(folder, _ASK_FOR_CAPABILITIES, answer, ctypes.c_size_t(len(answer)), 0)
    offered, valid = _INTERFACES.unpack(answer)
    if failed or not offered & valid & _VOLUME_CAN[flag]:
        raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))
    checked(_libc.renamex_np(os.fsencode(source), os.fsencode(destination), flag))


def lease(descriptor: int, *, against_readers: bool = False) -> bool:
    return False


def end_lease(descriptor: int) -> None:
    pass


def writer_waits(descriptor: int) -> bool:
    return False


def discard(paths: Sequence[str]) -> None:
    for path in paths:
        os.unlink(path)


def flush(descriptor: int) -> None:
    """`fsync` stops at the drive's cache. This empties that too, with all that earlier calls of `fsync` put there."""
    try:
        fcntl.fcntl(descriptor, _F_FULLFSYNC)
    except OSError:
        # Not every file system offers it.
        os.fsync(descriptor)


def flush_together(folders: Collection[str], count: int) -> bool:
    return False


def copy_attributes(source: str | int, destination: int) -> None:
    with open(source, "rb", closefd=isinstance(source, str)) as file:
        checked(_libc.fcopyfile(file.fileno(), destination, None, _COPYFILE_ACL | _COPYFILE_XATTR))


def birth_time(path: str) -> int | None:
    return int(getattr(os.stat(path), "st_birthtime", 0) * 10**9) or None
