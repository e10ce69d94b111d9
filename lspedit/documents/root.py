"""The root of a workspace, and each file's identity in it: its canonical path.

That path has its links followed, forward slashes, and the disk's own spelling where the disk ignores case.
"""

import os
import re

from lspedit.results import Refusal
from lspedit.system.paths import folded, ignores_case, real_path
from lspedit.system.places import project_folder
lazy from lspedit.text.change import FileChange


class Root:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = _real(folder)
        if not os.path.isdir(self.path):
            raise Refusal("not_found", f"The root {self.path} is not a folder. Name the project's folder with --root.")
        self._prefix = os.path.join(self.path, "")
        self.with_slashes = self.path.replace(os.sep, "/")
        """For work on paths as text, which knows one separator."""

    def absolute(self, path: str) -> str:
        return self._prefix + path.replace("/", os.sep)

    def relative(self, absolute: str) -> str | None:
        """The workspace's name for a canonical absolute path, or None outside the root."""
        if absolute == self.path:
            return "."
        return absolute[len(self._prefix) :].replace(os.sep, "/") if absolute.startswith(self._prefix) else None

    def spelled(self, given: str, cwd: str | None = None) -> str:
        """A caller's path made absolute, with its links not yet followed."""
        if not given or "\0" in given or "\0" in (cwd or ""):
            raise Refusal("invalid", f"{given!r} is not a path. Name a file in {self.path}.")
        return os.path.join(self.path, cwd or "", given)

    def resolve(self, given: str, cwd: str | None = None) -> str:
        """The canonical path, relative to the root, of a file that need not exist."""
        real = _real(self.spelled(given, cwd), self.path)
        if (path := self.relative(real)) is None:
            raise Refusal(
                "outside", f"{given} is outside the root, {self.path}. Name a file inside it, or another root."
            )
        return path

    def is_same(self, one: str, other: str) -> bool:
        """Whether two paths name one file here."""
        if one == other or folded(one) != folded(other) or not ignores_case(self.path):
            return one == other
        return real_path(self.absolute(one), self.path) == real_path(self.absolute(other), self.path)

    def is_respelling(self, file: FileChange) -> bool:
        """Whether a file moves to another spelling of its own path."""
        return file.moved_to is not None and self.is_same(file.path, file.moved_to)

    def still_leads_to(self, path: str) -> bool:
        """False once a link stands in a path that was canonical."""
        return folded(self.resolve(path)) == folded(path)


def is_showable(path: str) -> bool:
    """Whether a name found on the disk is UTF-8, and has no control character that would break a line of output."""
    return path.isprintable() or not re.search("[\0-\x1f\x7f-\x9f\ud800-\udfff]", path)


def _real(path: str | os.PathLike[str], real_folder: str = "") -> str:
    try:
        real = real_path(path, real_folder)
        real.encode()
    except OSError, ValueError, RecursionError:
        raise Refusal("invalid", f"{path!a} leads nowhere, or to a name that is not UTF-8. Use another path.") from None
    return real


def default_root(start: str = ".") -> str:
    """The enclosing git work tree, else the folder itself, but never the home folder or `/`."""
    if folder := project_folder(start := _real(start)):
        return folder
    raise Refusal("invalid", f"{start} is too wide to be the root. Enter a project's folder, or name one with --root.")
