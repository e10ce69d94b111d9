"""Finds programs, and never among the files of a project that the user has not trusted."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache

from lspedit.results import Refusal
from lspedit.system.paths import real_path

_SCRIPTS = os.path.basename(sysconfig.get_path("scripts", "venv"))
_PROJECT_FOLDERS = ((".venv", _SCRIPTS), ("venv", _SCRIPTS), ("node_modules", ".bin"))


class Programs:
    def __init__(self, root: str, trusted: bool) -> None:
        self.root = root
        self._trusted = trusted
        folders = os.get_exec_path()
        if trusted:
            self._folders = [os.path.join(root, *parts) for parts in (*_PROJECT_FOLDERS, *zip(folders))]
        else:
            self._folders = folders = [each for each in folders if os.path.isabs(each) and self.may_run(each)]
        self.search_path = os.pathsep.join(folders)
        """The PATH for a server, which looks for programs of its own."""

    def may_run(self, absolute: str) -> bool:
        inside = os.path.join(self.root, "")
        spellings = (os.path.normpath(absolute), real_path(absolute))
        return self._trusted or not any(os.path.join(each, "").startswith(inside) for each in spellings)

    def find(self, program: str, bundled: bool = False) -> list[str]:
        """Every copy that may be run, the best first. A bundled program was installed with lspedit itself."""
        if os.path.dirname(program):
            candidates = [os.path.join(self.root, os.path.expanduser(program))]
        else:
            candidates = [os.path.join(folder, program) for folder in self._folders]
        found = [path for path in map(shutil.which, candidates) if path and self.may_run(path)]
        if bundled:
            user_scheme = sysconfig.get_preferred_scheme("user")
            beside = (os.path.dirname(sys.executable), *map(_scripts, (sysconfig.get_default_scheme(), user_scheme)))
            found[:0] = filter(None, (shutil.which(os.path.join(folder, program)) for folder in beside))
        return list(dict.fromkeys(found))

    def beside(self, program: str, relative: str) -> str | None:
        """A file that was installed with a program: `relative` to one of the folders above it."""
        folder = os.path.realpath(program)
        while folder != (folder := os.path.dirname(folder)):
            if os.path.exists(path := os.path.join(folder, relative)) and self.may_run(path):
                return path
        return None

    def output(self, command: tuple[str, ...]) -> str:
        """What a command prints when run away from the project, or "" if it fails."""
        return _output(command, self.search_path, os.stat(command[0]).st_mtime_ns)

    def answers(self, command: tuple[str, ...], expected: str) -> bool:
        return re.search(expected, self.output(command)) is not None


def refuse_if_barred(server: str, root: str, barring: Sequence[str]) -> None:
    """Some of a project's files make a server run programs whatever it is told, so with them it does not start."""
    first_parts = {path.partition("/")[0] for path in barring}
    for folder, folders, files in os.walk(root) if barring else ():
        if not first_parts.isdisjoint(map(str.lower, (*folders, *files))):
            for path in filter(os.path.exists, (os.path.join(folder, each) for each in barring)):
                cause = f"{os.path.relpath(path, root)} can make {server} run programs, and this project is not trusted"
                raise Refusal("no_server", f"{cause}. If you trust it, run: lspedit trust.")


def _scripts(scheme: str) -> str:
    return sysconfig.get_path("scripts", scheme)


@cache
def _output(command: tuple[str, ...], search_path: str, _installed_at: int) -> str:
    environment = os.environ | {"PATH": search_path}
    try:
        done = subprocess.run(
            command, cwd=os.sep, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True
        )
    except OSError, subprocess.SubprocessError:
        return ""
    return done.stdout.decode(errors="replace")
