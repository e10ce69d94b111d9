"""Locks between the processes that share a state folder. The system frees them when their holder dies."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from io import FileIO
from zlib import crc32

from lspedit.results import STATE_ADVICE, Refusal
from lspedit.system.errors import attempts
from lspedit.system.file_lock import try_lock
from lspedit.system.signals import unsuspendable

WAIT_SECONDS = 30.0
# Folders share this many lock files. Two that meet in one only wait for each other needlessly.
_FILES = 4096


class Locks:
    def __init__(self, state_folder: str) -> None:
        self._folder = os.path.join(state_folder, "locks")

    def named(self, name: str) -> ExitStack:
        return self._wait({name: True})

    def tree(self, root: str) -> ExitStack:
        """Keep out whoever works on this root, on one inside it or on one around it."""
        return self._wait(_tree_files(root))

    def tree_if_free(self, root: str) -> ExitStack | None:
        return self._try(_tree_files(root))

    def announce(self, root: str) -> FileIO:
        """A file that `announcements` reads for as long as this process keeps it open."""
        file = self._open(os.path.join(self._folder, f"{_announcing(root)}{os.urandom(6).hex()}"))
        any(try_lock(file.fileno(), exclusive=True) for _ in attempts(WAIT_SECONDS))
        return file

    def announcements(self, root: str) -> list[str]:
        """What living processes have written about a root. The files of the others are removed."""
        found = []
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        for name in (each for each in names if each.startswith(_announcing(root))):
            # Windows lets no one open or remove a file that another process is removing or reading.
            with suppress(FileNotFoundError, PermissionError):
                with FileIO(path := os.path.join(self._folder, name)) as file:
                    is_living, text = not try_lock(file.fileno(), exclusive=False), file.readall().decode()
                if is_living:
                    found.append(text)
                elif text:
                    # One that is still empty may be just about to be locked.
                    os.remove(path)
        return found

    def _wait(self, files: Mapping[str, bool]) -> ExitStack:
        for _ in attempts(WAIT_SECONDS):
            if held := self._try(files):
                return held
        raise Refusal(
            "busy",
            f"Another lspedit process has been writing for over {WAIT_SECONDS:g} seconds. "
            "If it is suspended, resume or end it; then try again.",
        )

    def _try(self, files: Mapping[str, bool]) -> ExitStack | None:
        try:
            with ExitStack() as held:
                held.enter_context(unsuspendable)
                for name, exclusive in files.items():
                    file = self._open(self._folder + os.sep + name)
                    held.callback(_release, file)
                    if not try_lock(file.fileno(), exclusive):
                        return None
                return held.pop_all()
        except OSError as error:
            cause = f"lspedit cannot take a lock in {self._folder}: {error.strerror}"
            raise Refusal("io", f"{cause}. {STATE_ADVICE}") from error

    def _open(self, path: str) -> FileIO:
        try:
            return FileIO(path, "a", opener=open_privately)
        except FileNotFoundError:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            return FileIO(path, "a", opener=open_privately)


def open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _release(file: FileIO) -> None:
    with suppress(OSError):
        file.close()


def _file_of(folder: str) -> str:
    return str(crc32(os.fsencode(folder)) % _FILES)


def _announcing(root: str) -> str:
    return f"announced-{crc32(os.fsencode(root))}-"


def _tree_files(root: str) -> dict[str, bool]:
    """The root's own lock, exclusive, and a shared one for each folder above it."""
    files = {_file_of(root): True}
    while root != (root := os.path.dirname(root)):
        files.setdefault(_file_of(root), False)
    return files
