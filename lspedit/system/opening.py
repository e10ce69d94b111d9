"""Opens a file that other programs may be using. Every command does, so this loads no `ctypes`."""

import os
import sys

if sys.platform == "win32":
    import _winapi
    import errno
    import msvcrt

    SHARE_READ, SHARE_DELETE, SHARE_ALL, SHARING_VIOLATION = 1, 4, 7, 32
    _THE_LINK_ITSELF = 0x00200000

    def open_descriptor(path: str, flags: int, *, follows_links: bool = True) -> int:
        """A reader keeps nobody from saving, renaming or deleting the file. A writer holds it against all of those."""
        writes = flags & os.O_RDWR
        access = _winapi.GENERIC_READ | (_winapi.GENERIC_WRITE if writes else 0)
        sharing, options = SHARE_READ if writes else SHARE_ALL, 0 if follows_links else _THE_LINK_ITSELF
        try:
            handle = _winapi.CreateFile(path, access, sharing, 0, _winapi.OPEN_EXISTING, options, 0)
        except PermissionError as error:
            if error.winerror == SHARING_VIOLATION:
                raise BlockingIOError(errno.EAGAIN, error.strerror) from None
            if os.path.isdir(path):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR)) from None
            raise
        return msvcrt.open_osfhandle(handle, flags)

else:

    def open_descriptor(path: str, flags: int, *, follows_links: bool = True) -> int:
        """Whatever stands at the path, this does not hang. Raises `BlockingIOError` while the file is leased."""
        return os.open(path, flags | os.O_NONBLOCK | (0 if follows_links else os.O_NOFOLLOW))
