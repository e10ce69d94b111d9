"""The files of a workspace that a search visits, kept up to date with the disk.

Most ignored files are visited, since a local settings file can hold a caller. Two kinds of folder are not walked:
those that a tool fills (dependencies, caches, another work tree), and build output or clones that git ignores.
Even there, whatever git tracks is visited.
"""

import contextlib
import os
import stat
import time
from collections.abc import Collection, Iterable, Mapping

from lspedit.documents import git
from lspedit.documents.disk import TEMPORARY_PREFIX
from lspedit.documents.protection import DEPENDENCY_FOLDERS, VERSION_CONTROL, marks_of
from lspedit.documents.root import Root
from lspedit.lsp.listing import RevisedListing
from lspedit.system.paths import stamp_of
from lspedit.system.watch import Watch, stamp, watch

Stamp = tuple[int, ...]

_NEVER_SEARCHED = frozenset({*VERSION_CONTROL, "__pycache__"})
_OUTPUT_IF_IGNORED = frozenset({
    "build", "_build", "dist", "out", "target", "coverage", "htmlcov", "site", "vendor",
    ".next", ".nuxt", ".svelte-kit", ".turbo", ".cache", ".gradle", ".eggs", ".hypothesis",
})  # fmt: skip
_CACHE_MARK = "CACHEDIR.TAG"
_SHAPES_THE_WALK = frozenset({".gitignore", ".git", _CACHE_MARK, *marks_of("vendor")})
# Asking about a file in a folder finds `build/*` as well as `build/`.
_ANY_NEW_FILE = "new-file"


class Tree:
    def __init__(self, root: Root, state_folder: str) -> None:
        self._root = root
        self._state_folder = state_folder
        self._stamps: dict[str, Stamp] | None = None
        self._watch: Watch | None = None
        self._walked_folders: set[str] = set()
        self._index: Stamp | None = None
        """The state of git's index, if the last walk depended on it."""

    def stamps(self) -> dict[str, Stamp]:
        """Each file with a value that changes when the file does. The same object while nothing has changed."""
        changed = self._watch.changed_paths() if self._watch else None
        if self._stamps is None or changed is None or self._needs_walk(changed):
            # A process that looks only once would gain nothing from a watch.
            if self._stamps is not None and not (self._watch and self._watch.is_whole):
                self._watch = watch(self._root.path)
            found = self._walk()
            self._revise(dict.fromkeys(self._stamps or ()) | found)
        elif changed:
            self._restamp(changed)
        assert self._stamps is not None
        return self._stamps

    def restat(self, paths: Iterable[str]) -> None:
        """A watch is told nothing of a write through a hard link in another folder, or through a memory map."""
        if self._watch and (stamps := self._stamps):
            prefix, changed = self._root.absolute(""), []
            for path in paths:
                try:
                    if path not in stamps or stamps[path][1:] != (hash(stamp_of(os.lstat(prefix + path))), 0):
                        changed.append(path)
                except OSError:
                    changed.append(path)
            self._restamp(changed)

    def _restamp(self, paths: Collection[str]) -> None:
        found: dict[str, Stamp] = {}
        self._add_files(found, paths)
        self._revise(dict.fromkeys(paths) | found)

    def _revise(self, stamps: Mapping[str, Stamp | None]) -> None:
        known = self._stamps or {}
        if (changed := {path: now for path, now in stamps.items() if known.get(path) != now}) or self._stamps is None:
            self._stamps = RevisedListing(known, changed)

    def _needs_walk(self, changed: set[str]) -> bool:
        return self._index not in (None, self._index_now()) or any(
            not name or name in _SHAPES_THE_WALK or folder + slash not in self._walked_folders
            for folder, slash, name in (path.rpartition("/") for path in changed)
        )

    def _index_now(self) -> Stamp:
        with contextlib.suppress(OSError):
            status = os.stat(self._root.absolute(".git/index"))
            return status.st_size, status.st_mtime_ns
        return ()

    def _walk(self) -> dict[str, Stamp]:
        found: dict[str, Stamp] = {}
        self._walked_folders.clear()
        index, root = self._index_now(), self._root.path
        foreign: list[str] = []
        ignored: list[str] = []
        folders = [""]
        while folders:
            doubtful = self._walk_from(folders, found, foreign)
            matched = git.matching_ignore_rules(root, doubtful)
            ignored += (folder for question, folder in doubtful.items() if question in matched)
            folders = [folder for question, folder in doubtful.items() if question not in matched]
        self._add_kept(found, [*git.tracked(root, foreign), *(git.files(root, ignored) if ignored else ())])
        self._index = index if foreign or ignored else None
        return found

    def _walk_from(self, starts: list[str], found: dict[str, Stamp], foreign: list[str]) -> dict[str, str]:
        """Returns the folders that are walked only if git does not ignore them, each by the path to ask git about."""
        doubtful: dict[str, str] = {}
        waiting, cleared = list(starts), set(starts)
        while waiting:
            folder = waiting.pop()
            prefix, name = folder and f"{folder}/", folder.rpartition("/")[2]
            if folder not in cleared and name in _OUTPUT_IF_IGNORED:
                is_repository = os.path.exists(self._root.absolute(f"{prefix}.git"))
                doubtful[folder if is_repository else prefix + _ANY_NEW_FILE] = folder
                continue
            entries = {} if name in DEPENDENCY_FOLDERS else self._entries(prefix)
            if folder and self._is_foreign(prefix, name, entries):
                foreign.append(folder)
            elif folder not in cleared and ".git" in entries:
                doubtful[folder] = folder
            else:
                self._walked_folders.add(prefix)
                waiting += self._add_entries(found, prefix, entries)
        return doubtful

    def _add_entries(self, found: dict[str, Stamp], prefix: str, entries: dict[str, os.DirEntry[str]]) -> list[str]:
        """Add a folder's files, and return the folders in it."""
        folders, now = [], time.time_ns()
        for name, entry in entries.items():
            try:
                if entry.is_dir(follow_symlinks=False):
                    if name not in _NEVER_SEARCHED and entry.path != self._state_folder:
                        folders.append(prefix + name)
                # A folder's listing still calls a file regular when a sandbox has mounted a device over it.
                elif stat.S_ISREG((status := entry.stat(follow_symlinks=False)).st_mode):
                    found[prefix + name] = stamp(status, now)
            except OSError:
                continue
        return folders

    def _is_foreign(self, prefix: str, name: str, entries: dict[str, os.DirEntry[str]]) -> bool:
        if name in DEPENDENCY_FOLDERS or _CACHE_MARK in entries or not marks_of(name).keys().isdisjoint(entries):
            return True
        return ".git" in entries and not git.is_repository(self._root.absolute(prefix))

    def _entries(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        try:
            if self._watch:
                self._watch.add(self._root.absolute(prefix), prefix)
            with os.scandir(self._root.absolute(prefix)) as entries:
                return {entry.name: entry for entry in entries if not entry.name.startswith(TEMPORARY_PREFIX)}
        except OSError:
            return {}

    def _add_kept(self, found: dict[str, Stamp], paths: list[str]) -> None:
        """Add files in folders that were not walked. Git may still list one whose folder has become a link."""
        real = set()
        for folder in set(map(os.path.dirname, paths)):
            absolute = self._root.absolute(folder)
            if os.path.realpath(absolute) == absolute and os.path.isdir(absolute):
                real.add(folder)
                if self._watch:
                    self._watch.add(absolute, f"{folder}/")
        self._add_files(found, (path for path in paths if os.path.dirname(path) in real))

    def _add_files(self, found: dict[str, Stamp], paths: Iterable[str]) -> None:
        now, prefix, temporary = time.time_ns(), self._root.absolute(""), f"/{TEMPORARY_PREFIX}"
        for path in paths:
            try:
                status = os.lstat(absolute := f"{prefix}/{path}")
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) and not absolute.startswith(temporary, absolute.rfind("/")):
                found[path] = stamp(status, now)
