"""The recorder keeps every saved version of a root's text files, whoever saved it.

    recorder = Recorder(root)
    recorder.catch_up()    # all that is on the disk now is in the store
    recorder.follow(stop)  # and each save from now on, within moments

`catch_up` reads the system's notifications on demand, so a hook can call it before a command and be sure that nothing
is missed. Private, git-ignored and dependency files are left out, and so is what passes the limits, unless an agent
names it. Where the system gives no notifications, the whole tree is looked over instead.
"""

import contextlib
import os
import stat
import threading
import time
from array import array
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from hashlib import sha256
from io import FileIO
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from lspedit import limits
from lspedit.documents import git
from lspedit.documents.disk import TEMPORARY_PREFIX, read_bytes
from lspedit.documents.gitignore import IgnoreFiles
from lspedit.documents.private import is_private, public_document
from lspedit.documents.protection import VERSION_CONTROL, installer
from lspedit.documents.root import Root, is_showable
from lspedit.results import OUTSIDE, Refusal
from lspedit.settings.configuration import Configuration, load_configuration
from lspedit.settings.folders import state_folder
from lspedit.store.store import Store
from lspedit.system.paths import changed_ns, stamp_of
from lspedit.system.places import is_too_wide
from lspedit.system.watch import Watch, watch
from lspedit.text.document import Document

# A save is several system calls, and is read once they are over.
_SETTLING_SECONDS = 0.02
_RESTLESS_SECONDS = 0.25
_POLL_SECONDS = 1.0
_SHARE_OF_TIME_POLLING = 0.01
_HEARTBEAT_SECONDS = 30
# Two writes this close together can leave the same times, on the coarsest file systems.
_CLOCK_TICK_SECONDS = 2
_FILES_PER_TRANSACTION = 200
_APPENDS_OF_A_LOG = 20
_LOG_PAUSE_SECONDS = 30
_LOG_STORED_SECONDS = 300
_EXCLUDED = ".git/info/exclude"
_RULES = ("/.gitignore", "/.git", f"/{_EXCLUDED}")
_TOO_LARGE = (
    f"only the files that an agent names, since the tree has over {limits.RECORDED_TREE_FILES:,} files or "
    f"{limits.RECORDED_TREE_BYTES // limits.MEGABYTE:,} MB that git does not ignore"
)
_POLLING = (
    "yes, but by polling, so a version that lasts only moments can be missed. The system cannot watch this tree: it is "
    "on a remote disk, or fs.inotify.max_user_watches or max_user_instances is too low"
)


class _Growth(NamedTuple):
    """A file that has lately only been added to. Once it looks like a log, its newest version is `held` in memory."""

    size: int
    digest: bytes
    time: float
    appends: int = 0
    held: Document | None = None
    held_since: float = 0


class Recorder:
    """Any thread may call it."""

    def __init__(self, root: str, *, watches: bool = True) -> None:
        self.root = Root(root)
        self.status = "no"
        """Whether the root is being recorded, and with what limits, as `doctor` says it."""
        self._store, self._lock, self._watches = Store(state_folder()), threading.RLock(), watches
        self._announcement: FileIO | None = None
        self._start_anew()

    def _start_anew(self) -> None:
        self._watch: Watch | None = None
        self._stamps: dict[str, int | None] = {}
        """Each file that has been looked at, with a number that changes when the file does."""
        self._ignored: set[str] = set()
        self._unsettled: set[str] = set()
        self._restless_since = 0.0
        self._oversize: set[str] = set()
        self._growing: dict[str, _Growth] = {}
        self._caught_up: float | None = None
        self._is_too_large = False

    def knows(self, path: str) -> bool:
        """Whether a file is one of those that git does not ignore."""
        return path in self._stamps

    def catch_up(self, named: Collection[str] = (), *, lets_settle: bool = False) -> None:
        """Store what has changed. The files and folders `named` are recorded even past the limits.

        With `lets_settle`, a file that was touched since the last look waits for the next, as it may be half saved.
        """
        with self._lock:
            changed, began = self._watch.changed_paths(may_be_late=lets_settle) if self._watch else None, time.time()
            if changed is None:
                self._unsettled = set()
            elif lets_settle:
                waited, self._unsettled = self._unsettled, changed
                self._restless_since = self._restless_since if waited else began
                if began - self._restless_since > _RESTLESS_SECONDS:
                    self._unsettled = set()
                changed = (waited | changed) - self._unsettled
            else:
                changed, self._unsettled = changed | self._unsettled, set()
            if changed is not None and not changed and self._oversize.isdisjoint(named):
                return
            configuration = load_configuration(self.root.path)
            if not configuration.record or is_too_wide(self.root.path):
                self._start_anew()
                reason = "it is no project's folder" if configuration.record else "`record` is false"
                self._announce(f"no: {reason}")
                return
            try:
                with self._store.guarded():
                    self._take_in(changed, named, configuration)
            except BaseException:
                # The notifications are spent, so only a look at the whole tree can make up for them.
                self._watch = None
                raise
            self._caught_up = began
            self._announce(self._described())

    def keep_up(self) -> None:
        """Catch up, unless a thread that `follow`s does so anyway."""
        if not self._watches:
            self.catch_up()

    def claim(self, path: str, author: str) -> None:
        """Name who has just saved a file."""
        with self._lock, self._store.guarded():
            self.catch_up()
            if self.knows(path) and (last := self._store.timeline.newest(self.root.absolute(path), on_disk=True)):
                with self._store.transaction():
                    self._store.timeline.met(last.path, last.digest, time.time(), "saved", author)

    def follow(self, stop: threading.Event) -> None:
        """Record until told to stop. A failure, such as a full disk, is announced and then tried again."""
        next_heartbeat = 0.0
        while not stop.is_set() and os.path.isdir(self.root.path):
            began = time.monotonic()
            try:
                if began > next_heartbeat:
                    next_heartbeat = began + _HEARTBEAT_SECONDS
                    self._heartbeat()
                self.catch_up(lets_settle=True)
            except (Refusal, OSError) as error:
                self._announce(f"no: {error}")
            if (watching := self._watch) and watching.is_whole:
                if self._unsettled:
                    time.sleep(_SETTLING_SECONDS)
                else:
                    watching.wait(_POLL_SECONDS)
            else:
                stop.wait(min(max(_POLL_SECONDS, (time.monotonic() - began) / _SHARE_OF_TIME_POLLING), 30))

    def close(self) -> None:
        with self._lock:
            with contextlib.suppress(Refusal), self._store.guarded():
                if self._caught_up and os.path.isdir(self._store.folder):
                    self._store_logs(float("inf"))
                    self._keep_stamps()
            self._store.close()
            if self._announcement:
                self._announcement.close()

    def _heartbeat(self) -> None:
        with self._lock, self._store.guarded():
            if self._caught_up and self._store.roots.last_recorded(self.root.path) is None:
                # The store has been replaced, and holds nothing of this tree.
                self._start_anew()
            elif self._caught_up:
                self._store.roots.still_recording(self.root.path)
                self._store_logs(time.time())
                self._store.maintain(load_configuration(self.root.path).history)

    def _described(self) -> str:
        if self._is_too_large:
            return _TOO_LARGE
        status = "yes" if self._watch and self._watch.is_whole else _POLLING
        size = limits.RECORDED_FILE_BYTES // limits.MEGABYTE
        return status + f". Of {len(self._oversize)} file(s) over {size} MB, only those that an agent names" * bool(
            self._oversize
        )

    def _announce(self, status: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            is_news, self.status = status != self.status, status
            if is_news and self._watches:
                if not self._announcement:
                    self._store.locks.announcements(self.root.path)
                    self._announcement = self._store.locks.announce(self.root.path)
                self._announcement.truncate(0)
                self._announcement.write(status.encode(errors="replace"))

    def _take_in(self, changed: set[str] | None, named: Collection[str], configuration: Configuration) -> None:
        if changed is not None and not any(f"/{path}".endswith(_RULES) for path in changed):
            self._record(self._concerned(changed), configuration, are_new=True)
        elif not self._is_too_large:
            self._survey(configuration)
        if self._is_too_large:
            named = self._concerned({path + "/" * os.path.isdir(self.root.absolute(path)) for path in named})
            named |= set(self._recorded_under(named))
        else:
            named = self._oversize.intersection(named)
        self._record(islice(named, limits.FILES_PER_CHANGE), configuration, are_named=True)

    def _survey(self, configuration: Configuration) -> None:
        """Look over the whole tree, and read the files that have changed since this or an earlier recorder did."""
        roots, root = self._store.roots, self.root.path
        roots.enter(root)
        self._caught_up = self._caught_up or roots.last_recorded(root)
        self._watch, self._ignored = watch(root) if self._watches else None, set()
        found = self._walk([""])
        paths = [] if found is None else list(self._recordable(git.files(root)))
        statuses = {path: status for path in paths if (status := self._status(path))}
        sizes = (each.st_size for each in statuses.values() if each.st_size <= limits.RECORDED_FILE_BYTES)
        self._is_too_large = found is None or sum(sizes) > limits.RECORDED_TREE_BYTES
        if found is None or self._is_too_large:
            self._watch = None
            roots.still_recording(root)
            return
        # Git can track files in a folder that it otherwise ignores.
        for folder in {os.path.dirname(path) for path in statuses.keys() - found}:
            self._add_watch(folder and f"{folder}/")
        self._add_watch(".git/info/")
        self._ignored = found - statuses.keys()
        standing = set(self._recorded_under([""]))
        stamps = {*self._stamps.values(), *array("q", roots.stamps(root) or b"")} - {None}
        earlier, self._stamps = self._stamps, {}
        for path, status in statuses.items():
            if (stamp := _stamp(path, status)) in stamps and (path in standing or path in earlier):
                self._stamps[path] = stamp
        gone = (path for path in standing - statuses.keys() if not self._status(path))
        unread = [path for path in statuses if path not in self._stamps]
        self._stamps |= dict.fromkeys(self._once_ignored([path for path in unread if path not in standing]))
        self._record([*unread, *gone], configuration)
        self._keep_stamps()

    def _once_ignored(self, paths: list[str]) -> Iterable[str]:
        """Those that the last look may have passed over. To take one for new would let an undo delete it."""
        if not (paths and (last_look := self._caught_up)):
            return ()
        if (status := self._status(_EXCLUDED)) and status.st_mtime > last_look - _SETTLING_SECONDS:
            return paths

        def as_then(absolute: str) -> bytes | None:
            digests = (period.digest for period in self._store.timeline.standing(absolute, last_look))
            return next((found.data for each in digests if each and (found := self._store.versions.get(each))), None)

        return filter(IgnoreFiles(self.root.path, as_then).ignores, paths)

    def _keep_stamps(self) -> None:
        with self._store.transaction():
            self._store.roots.keep_stamps(self.root.path, array("q", filter(None, self._stamps.values())).tobytes())

    def _recorded_under(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            for period in self._store.timeline.standing(os.path.normpath(self.root.absolute(path))):
                if period.digest and (found := self.root.relative(period.path)):
                    yield found

    def _concerned(self, changed: set[str]) -> set[str]:
        """The files to look at, for some that were touched and for folders that came or went."""
        folders = [path for path in changed if path.endswith("/")]
        touched = changed.difference(folders)
        if folders:
            touched |= {*(self._walk(folders) or ()), *self._recorded_under(folders)}
        new = [path for path in self._recordable(touched - self._ignored) if path not in self._stamps]
        present = [path for path in new if self._status(path)]
        self._ignored |= git.ignored(self.root.path, present) if present else set()
        return {path for path in touched if path in self._stamps}.union(new) - self._ignored

    def _walk(self, folders: list[str]) -> set[str] | None:
        """Watch some folders and all in them that git does not ignore. Returns their files, or None for too many."""
        found: set[str] = set()
        while folders := [each for each in self._recordable(folders) if os.path.isdir(self.root.absolute(each))]:
            ignored = git.matching_ignore_rules(self.root.path, (each[:-1] for each in folders if each))
            entered, folders = (each for each in folders if each[:-1] not in ignored), []
            for prefix in entered:
                with contextlib.suppress(OSError):
                    self._add_watch(prefix)
                    with os.scandir(self.root.absolute(prefix)) as entries:
                        for entry in entries:
                            if entry.is_dir(follow_symlinks=False):
                                folders.append(f"{prefix}{entry.name}/")
                            else:
                                found.add(prefix + entry.name)
                if len(found) + len(folders) > limits.RECORDED_TREE_FILES:
                    return None
        return found

    def _add_watch(self, prefix: str) -> None:
        if self._watch:
            self._watch.add(self.root.absolute(prefix), prefix)

    def _recordable(self, paths: Iterable[str]) -> Iterator[str]:
        """Those of some files and folders that belong neither to a tool nor to lspedit, nor lie behind a link."""

        @cache
        def is_own(folder: str) -> bool:
            above, _, name = folder.rpartition("/")
            absolute = self.root.absolute(folder)
            is_tools = name in VERSION_CONTROL or name == "__pycache__" or absolute == self._store.folder
            return not folder or (
                is_own(above)
                and not (is_tools or os.path.islink(absolute) or installer(self.root.absolute(above), [name]))
            )

        for path in paths:
            folder, _, name = path.rpartition("/")
            if is_own(folder) and is_showable(path) and name != ".git" and not name.startswith(TEMPORARY_PREFIX):
                yield path

    def _status(self, path: str) -> os.stat_result | None:
        """None for all but a regular file."""
        try:
            status = os.lstat(self.root.absolute(path))
        except OSError:
            return None
        return status if stat.S_ISREG(status.st_mode) else None

    def _record(
        self,
        paths: Iterable[str],
        configuration: Configuration,
        *,
        are_new: bool = False,
        are_named: bool = False,
    ) -> None:
        """With `are_new`, a file that has not been looked at before is known to have just come."""
        waiting = iter(paths)
        while some := list(islice(waiting, _FILES_PER_TRANSACTION)):
            with self._store.transaction():
                for path in some:
                    if status := self._status(path):
                        self._record_file(path, status, configuration, are_new, are_named)
                    else:
                        self._record_absence(path)

    def _record_file(
        self, path: str, status: os.stat_result, configuration: Configuration, is_new: bool, is_named: bool
    ) -> None:
        absolute, timeline, read_at = self.root.absolute(path), self._store.timeline, time.time()
        last_look = (self._caught_up or read_at) - _SETTLING_SECONDS
        is_recent = _changed(status) > last_look
        is_new = path not in self._stamps and (is_new or is_recent or self._came_with_a_folder(path, last_look))
        self._stamps[path] = _stamp(path, status)
        (self._oversize.add if status.st_size > limits.RECORDED_FILE_BYTES else self._oversize.discard)(path)
        if (path in self._oversize and not is_named) or is_private(path, configuration):
            return
        try:
            raw = read_bytes(absolute, path)
            if raw is None or b"\0" in (document := public_document(path, raw, configuration)).data:
                return
        except Refusal:
            return
        if self._caught_up and self._holds_back(path, document, _changed(status)):
            return
        # A file that has come along with its folder keeps its old times.
        since = read_at if is_new and _changed(status) <= (self._caught_up or 0) else _changed(status)
        if not timeline.newest(absolute):
            if is_new and self._caught_up:
                timeline.met(absolute, None, read_at, "saved", since=0)
            else:
                since = min(since, status.st_mtime)
        timeline.met(absolute, self._store.versions.keep(document), read_at, "saved", OUTSIDE, since=since)
        # A file that comes back gets the usual mode, unless another is kept for it.
        if status.st_mode & 0o144 != 0o044:
            self._store.traces.keep_mode(absolute, document.digest, stat.S_IMODE(status.st_mode))

    def _came_with_a_folder(self, path: str, last_look: float) -> bool:
        """Whether a folder above a file is new, as after a move: it has changed, and held no recorded file."""
        while self._caught_up and (path := os.path.dirname(path)):
            with contextlib.suppress(OSError):
                if _changed(os.stat(absolute := self.root.absolute(path))) > last_look:
                    return not self._store.timeline.had_files(absolute, last_look)
        return False

    def _record_absence(self, path: str) -> None:
        self._stamps.pop(path, None)
        self._oversize.discard(path)
        self._store_log(path)
        self._growing.pop(path, None)
        if self._store.timeline.newest(folder := (absolute := self.root.absolute(path))):
            while not os.path.isdir(folder := os.path.dirname(folder)):
                pass
            self._store.timeline.met(absolute, None, time.time(), "saved", since=_changed(os.stat(folder)))

    def _holds_back(self, path: str, document: Document, when: float) -> bool:
        """Each version of a log holds all the earlier ones, so only some are stored, and the last before it shrinks."""
        last, size = self._growing.get(path), len(document.data)
        if last and last.digest == document.digest:
            return last.held is not None
        if (
            not last
            or when - last.time > _LOG_PAUSE_SECONDS
            or sha256(document.data[: last.size]).digest() != last.digest
        ):
            self._store_log(path)
            self._growing[path] = _Growth(size, document.digest, when)
            return False
        held = document if last.appends >= _APPENDS_OF_A_LOG else None
        since = last.held_since if last.held else when
        self._growing[path] = _Growth(size, document.digest, when, last.appends + 1, held, since)
        return held is not None

    def _store_logs(self, now: float) -> None:
        for path, growth in list(self._growing.items()):
            is_quiet = now - growth.time > _LOG_PAUSE_SECONDS
            if is_quiet or now - growth.held_since > _LOG_STORED_SECONDS:
                self._store_log(path)
            if is_quiet:
                del self._growing[path]

    def _store_log(self, path: str) -> None:
        if (growth := self._growing.get(path)) and growth.held:
            with self._store.transaction():
                digest = self._store.versions.keep(growth.held)
                self._store.timeline.met(self.root.absolute(path), digest, time.time(), "saved", since=growth.time)
            self._growing[path] = growth._replace(held=None)


def _changed(status: os.stat_result) -> float:
    return changed_ns(status) / 1e9


def _stamp(path: str, status: os.stat_result) -> int | None:
    """The same in every process, and without the file's name, which `forget` must be able to erase."""
    if time.time() - _changed(status) < _CLOCK_TICK_SECONDS:
        return None
    return hash((crc32(path.encode()), *stamp_of(status)))
