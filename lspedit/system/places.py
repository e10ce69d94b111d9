"""Where the state and the projects are. A hook needs both at every call, so this imports nothing on Linux."""

import os
import sys

lazy import platformdirs

from lspedit.system.paths import real_path


def state_path() -> str:
    """Where the history, trust and sockets are kept."""
    if named := os.environ.get("LSPEDIT_STATE_DIR"):
        return named
    return _user_folder("XDG_STATE_HOME", "~/.local/state", "user_state_dir")


def user_configuration_file() -> str:
    if named := os.environ.get("LSPEDIT_CONFIG"):
        return os.path.abspath(named)
    return os.path.join(_user_folder("XDG_CONFIG_HOME", "~/.config", "user_config_dir"), "config.toml")


def _user_folder(variable: str, on_linux: str, elsewhere: str) -> str:
    if sys.platform == "linux":
        return os.path.join(os.environ.get(variable, "").strip() or os.path.expanduser(on_linux), "lspedit")

    return str(getattr(platformdirs, elsewhere)("lspedit", appauthor=False))


def is_too_wide(folder: str) -> bool:
    """Whether a real path is the home folder or one above it, which are nobody's project."""
    home = real_path(os.path.expanduser("~"))
    return os.path.join(home, "").startswith(os.path.join(folder, "")) or folder == os.path.dirname(folder)


def project_folder(start: str) -> str | None:
    """The git work tree around a real path, else that folder itself, unless it is too wide."""
    folder, home = start, real_path(os.path.expanduser("~"))
    while folder not in (home, os.path.dirname(folder)):
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return None if is_too_wide(start) else start
