"""The files of a workspace that a search visits, kept up to date with the disk."""

import contextlib
import os
import stat
import time

from lspedit.documents.disk import TEMPORARY_PREFIX, read_bytes
from lspedit.documents.protection import DEPENDENCY_FOLDERS, VERSION_CONTROL, marks_of
from lspedit.documents.root import Root
from lspedit.results import Refusal
from lspedit.settings.globs import matches
from lspedit.system.watch import Watch
from lspedit.text.document import Document

Stamp = tuple[int, ...]

_NEVER_SEARCHED = frozenset({*DEPENDENCY_FOLDERS, *VERSION_CONTROL, "__pycache__"})
# Other ignored files are searched, since a local settings file can hold a caller.
_OUTPUT_IF_IGNORED = frozenset({
    "build", "_build", "dist", "out", "target", "coverage", "htmlcov", "site", "vendor",
    ".next", ".nuxt", ".svelte-kit", ".turbo", ".cache", ".gradle", ".eggs", ".hypothesis",
})  # fmt: skip
_FOREIGN_MARKS = frozenset({".git", "CACHEDIR.TAG"})
_SHAPES_THE_WALK = frozenset({".gitignore", *_FOREIGN_MARKS, *marks_of("vendor")})
# Two writes this close together can leave the same times, on the coarsest file systems.
_CLOCK_TICK_NANOSECONDS = 2_000_000_000


class Tree:
    def __init__(self, root: Root, state_folder: str) -> None:
        self._root = root
        self._state_folder = state_folder
        self._stamps: dict[str, Stamp] | None = None
        self._watch: Watch | None = None
        self._searched_folders: set[str] = set()

    def stamps(self) -> dict[str, Stamp]:
        """Each file with a value that changes when the file does. The same object while nothing has changed."""
        changed = self._watch.changed_files() if self._watch else None
        if self._stamps is None or changed is None or not _SHAPES_THE_WALK.isdisjoint(map(os.path.basename, changed)):
            # A process that looks only once would gain nothing from a watch.
            if self._stamps is not None and not (self._watch and self._watch.is_whole):
                self._watch = Watch(self._root.path)
            found = self._walk()
        elif changed:
            found = self._restamped(self._stamps, changed)
        else:
            return self._stamps
        if self._stamps is None or found != self._stamps:
            self._stamps = found
        return self._stamps

    def _restamped(self, stamps: dict[str, Stamp], changed: set[str]) -> dict[str, Stamp]:
        found, now = dict(stamps), time.time_ns()
        for path in changed:
            if os.path.basename(path).startswith(TEMPORARY_PREFIX):
                continue
            found.pop(path, None)
            with contextlib.suppress(OSError):
                status = os.lstat(self._root.absolute(path))
                if stat.S_ISREG(status.st_mode) and path[: path.rfind("/") + 1] in self._searched_folders:
                    found[path] = _stamp(status, now)
        return found

    def _walk(self) -> dict[str, Stamp]:
        found: dict[str, Stamp] = {}
        self._searched_folders.clear()
        now = time.time_ns()
        waiting: list[tuple[str, str, list[tuple[str, list[str]]]]] = [("", "", [])]
        while waiting:
            prefix, name, ignored = waiting.pop()
            entries = self._entries(prefix)
            if prefix and not (_FOREIGN_MARKS.isdisjoint(entries) and marks_of(name).keys().isdisjoint(entries)):
                continue
            self._searched_folders.add(prefix)
            if ".gitignore" in entries:
                ignored = [*ignored, (prefix, self._ignored_globs(prefix + ".gitignore"))]
            for name, entry in entries.items():
                try:
                    if entry.is_file(follow_symlinks=False):
                        found[prefix + name] = _stamp(entry.stat(), now)
                    elif entry.is_dir(follow_symlinks=False) and self._enters(prefix + name, entry, ignored):
                        waiting.append((f"{prefix}{name}/", name, ignored))
                except OSError:
                    continue
        return found

    def _entries(self, prefix: str) -> dict[str, os.DirEntry[str]]:
        try:
            if self._watch:
                self._watch.add(self._root.absolute(prefix), prefix)
            with os.scandir(self._root.absolute(prefix)) as entries:
                return {entry.name: entry for entry in entries if not entry.name.startswith(TEMPORARY_PREFIX)}
        except OSError:
            return {}

    def _enters(self, path: str, entry: os.DirEntry[str], ignored: list[tuple[str, list[str]]]) -> bool:
        if entry.name in _OUTPUT_IF_IGNORED:
            return not any(matches(path[len(prefix) :], globs) for prefix, globs in ignored)
        return entry.name not in _NEVER_SEARCHED and entry.path != self._state_folder

    def _ignored_globs(self, path: str) -> list[str]:
        """The lines that name an output folder and that no `!` line may take back."""
        try:
            lines = Document(read_bytes(self._root.absolute(path), path) or b"").text.splitlines()
        except Refusal:
            return []
        taken_back = {part for line in lines if line.startswith("!") for part in line[1:].split("/")}
        rules = (line.strip() for line in lines if not line.startswith(("!", "#")))
        named = (rule.removesuffix("/**").removesuffix("/*").rstrip("/") for rule in rules)
        return [
            glob for glob in named if glob.rpartition("/")[2] in _OUTPUT_IF_IGNORED - taken_back and "[" not in glob
        ]


def _stamp(status: os.stat_result, now: int) -> Stamp:
    unsettled = now if now - status.st_ctime_ns < _CLOCK_TICK_NANOSECONDS else 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, unsettled
