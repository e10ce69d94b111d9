"""Which files have changed since the last look. The answer is worked out on demand, so no change can be missed.

Linux queues a notification as a change is made, and `Watch` reads that queue. Windows and macOS deliver theirs late,
so there it compares the folders' listings, and uses notifications only to learn early where to look.
"""

import ctypes
import os
import select
import struct
import sys
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

lazy import watchfiles

from lspedit.system.paths import changed_ns, stamp_of
lazy from lspedit.system.linux import is_local

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE, _SELF = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200, 0xC00
_UNMOUNT, _OVERFLOW, _IS_FOLDER = 0x2000, 0x4000, 0x40000000
_WATCHED = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED | _CREATE | _DELETE | _SELF
_EVENT = struct.Struct("iIII")
# Two writes this close together can leave the same times, on the coarsest file systems.
_CLOCK_TICK_NANOSECONDS = 2_000_000_000
_POLL_SECONDS, _REST_PER_LOOK = 1, 100


def stamp(status: os.stat_result, now: int) -> tuple[int, ...]:
    """A file's size, and what changes when it does. That of a file which has only just been written equals no other."""
    return status.st_size, hash(stamp_of(status)), now if now - changed_ns(status) < _CLOCK_TICK_NANOSECONDS else 0


class NotifiedWatch:
    """Watches the folders that it is given. Once `is_whole` is false, its reports may have gaps."""

    def __init__(self, root: str) -> None:
        self._folders: dict[int, str] = {}
        self.is_whole = False
        self._libc = ctypes.CDLL(None)
        if is_local(root):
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

    def changed_paths(self, *, may_be_late: bool = False) -> set[str] | None:
        """What was touched since the last call, folders with a final slash. None where reports were lost.

        If it `may_be_late`, a change can be left for a later call.
        """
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


class ComparingWatch:
    """Has the methods of `NotifiedWatch`. Its reports have no gaps, though they may name a file that is unchanged."""

    is_whole = True

    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[str, tuple[str, dict[str, int]]] = {}
        self._notices: Iterator[set[tuple[Any, str]]] | None = None
        self._noticed: list[str] = []
        self._next_whole_look = 0.0

    def add(self, absolute: str, prefix: str) -> None:
        if (folder := os.path.normpath(absolute)) not in self._folders:
            self._folders[folder] = prefix, _listing(folder)

    def wait(self, seconds: float) -> bool:
        self._notices = self._notices or watchfiles.watch(
            self._root,
            watch_filter=lambda _, path: os.path.dirname(path) in self._folders,
            debounce=50,
            step=10,
            rust_timeout=int(seconds * 1000),
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            self._noticed += {os.path.dirname(path) for _, path in next(self._notices)}
        except OSError, RuntimeError, StopIteration:
            self._notices = None
            time.sleep(seconds)
        return bool(self._noticed)

    def changed_paths(self, *, may_be_late: bool = False) -> set[str] | None:
        began, changed = time.monotonic(), set[str]()
        is_whole_look = not may_be_late or began > self._next_whole_look
        noticed, self._noticed = self._noticed, []
        for folder in list(self._folders) if is_whole_look else set(noticed):
            prefix, before = self._folders[folder]
            self._folders[folder] = prefix, (now := _listing(folder))
            changed.update(prefix + name for name, _ in before.items() ^ now.items())
        if is_whole_look:
            self._next_whole_look = began + max(_POLL_SECONDS, (time.monotonic() - began) * _REST_PER_LOOK)
        return changed


def _listing(folder: str) -> dict[str, int]:
    found, now = {}, time.time_ns()
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if not entry.is_dir(follow_symlinks=False):
                    found[entry.name] = hash(stamp(entry.stat(follow_symlinks=False), now))
                elif entry.name != "__pycache__":
                    found[f"{entry.name}/"] = 0
    return found


type Watch = NotifiedWatch | ComparingWatch


def watch(root: str) -> Watch:
    return NotifiedWatch(root) if sys.platform == "linux" else ComparingWatch(root)
