"""Where a project's packages are installed, so that a server can be started again when one has come or gone."""

import os
from glob import glob

from lspedit.lsp.catalog import Watching


def environment(watching: Watching, root: str) -> dict[str, str]:
    unset = {name: mark for name, mark in watching.environments.items() if not os.getenv(name)}
    found = {name: sorted(glob(mark, root_dir=root, include_hidden=True)) for name, mark in unset.items()}
    return {name: os.path.join(root, os.path.dirname(marks[0])) for name, marks in found.items() if marks}


class InstalledPackages:
    """As they are when it is made. A folder's time changes whenever an entry is added to it or taken away."""

    def __init__(self, watching: Watching, root: str) -> None:
        patterns = [
            os.path.expanduser(os.path.expandvars(pattern.replace("$PATH", folder)))
            for pattern in watching.packages
            for folder in (os.get_exec_path() if "$PATH" in pattern else [""])
        ]
        # What has no wildcard is watched before it exists.
        paths = (path for each in patterns for path in (glob(each, root_dir=root) if "*" in each else [each]))
        self._times = {absolute: _time_of(absolute) for path in paths if (absolute := os.path.join(root, path))}

    def have_changed(self) -> bool:
        return any(_time_of(path) != time for path, time in self._times.items())


def _time_of(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None
