"""Linux's notifications of changed files. They are read on demand, so none that has happened can be missed."""

import ctypes
import os
import select
import struct
import sys
import weakref

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE, _SELF = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200, 0xC00
_UNMOUNT, _OVERFLOW, _IS_FOLDER = 0x2000, 0x4000, 0x40000000
_WATCHED = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED | _CREATE | _DELETE | _SELF
_EVENT = struct.Struct("iIII")
# ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. A shared or remote file system changes without notice.
_LOCAL_FILE_SYSTEMS = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}


class Watch:
    """Watches the folders that it is given. Once `is_whole` is false, its reports may have gaps."""

    def __init__(self, root: str) -> None:
        self._folders: dict[int, str] = {}
        self.is_whole = False
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None)
            status = (ctypes.c_ulong * 32)()
            if self._libc.statfs(os.fsencode(root), status) == 0 and status[0] in _LOCAL_FILE_SYSTEMS:
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
                self.is_whole = self._descriptor >= 0
        if self.is_whole:
            self._device = os.stat(root).st_dev
            weakref.finalize(self, os.close, self._descriptor).atexit = False

    def add(self, absolute: str, prefix: str) -> None:
        """Watch a folder, whose entries are reported with this prefix."""
        if self.is_whole:
            watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(absolute), _WATCHED)
            if watch < 0 and not os.access(absolute, os.R_OK):
                return
            self._folders[watch] = prefix
            self.is_whole = watch >= 0 and os.stat(absolute).st_dev == self._device

    def wait(self, seconds: float) -> bool:
        """Whether there is something to report within this time."""
        poll = select.poll()
        poll.register(self._descriptor, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def changed_paths(self) -> set[str] | None:
        """What was touched since the last call, folders with a final slash. None where reports were lost."""
        changed: set[str] = set()
        has_gap = False
        while self.is_whole:
            try:
                events, offset = os.read(self._descriptor, 1 << 16), 0
            except BlockingIOError:
                return None if has_gap else changed
            while offset < len(events):
                watch, mask, _, length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + length
                name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
                # The folder above reports that one has gone, unless it is the root.
                if mask & (_OVERFLOW | _UNMOUNT) or (mask & _SELF and not self._folders[watch]):
                    has_gap = True
                elif name and name != "__pycache__":
                    changed.add(self._folders[watch] + name + "/" * bool(mask & _IS_FOLDER))
        return None
