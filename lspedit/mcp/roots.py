"""Which project a client means, when it names none with `--root`.

Usually that is the one that the server starts in. But a desktop client may start it in the home folder, and Copilot
starts a plugin's server in the plugin's folder. So the folders that the client says it has open come first, and where
it says nothing and the start is plainly no project, the folder in which the client itself runs.
"""

import contextlib
import os
from itertools import islice

from lspedit.documents.root import default_root
from lspedit.results import Refusal
from lspedit.system.paths import real_path
from lspedit.system.processes import folders_of_ancestors

_PLUGIN_MARKS = (".claude-plugin", "plugin.json", "gemini-extension.json")


def root_for(open_folders: list[str]) -> str:
    start = real_path(".")
    if open_folders:
        is_among = any(os.path.join(start, "").startswith(os.path.join(folder, "")) for folder in open_folders)
        candidates = [start, *open_folders] if is_among else open_folders
    elif _is_installed_plugin(start):
        # A launcher such as `uvx` runs in the same folder as the server.
        candidates = [folder for folder in folders_of_ancestors() if folder != start][:1]
    else:
        candidates = [start, *islice(folders_of_ancestors(), 1)]
    for folder in candidates:
        with contextlib.suppress(Refusal):
            return default_root(folder)
    advice = "Ask the user to start the client in a project's folder, or to configure `lspedit --root FOLDER mcp`."
    raise Refusal("invalid", f"lspedit was started in {start}, which is not a project. {advice}")


def _is_installed_plugin(folder: str) -> bool:
    """A client names a plugin's folder in the environment, or keeps it in a hidden one. Its author does neither."""
    named = {real_path(value) for name, value in os.environ.items() if name.endswith("PLUGIN_ROOT")}
    is_hidden = any(part.startswith(".") for part in folder.split(os.sep)) and not os.path.exists(f"{folder}/.git")
    return folder in named or (is_hidden and any(os.path.exists(f"{folder}/{mark}") for mark in _PLUGIN_MARKS))
