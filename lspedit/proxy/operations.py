"""The requests `lspedit/NAME`, each on the workspace folder that its arguments point into."""

import os
import threading
from collections.abc import Iterator
from typing import Any

import msgspec

from lspedit.documents.root import default_root
from lspedit.lsp.rpc import dig
from lspedit.operations.workspace import Workspace
from lspedit.proxy.handlers import Request
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal

PREFIX = "lspedit/"


class Operations:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._lock = threading.Lock()
        self._workspaces: dict[str, Workspace] = {}

    def call(self, request: Request) -> Any:
        arguments = {} if request.params is None else request.params
        try:
            workspace = self._workspace(self._root_for(arguments))
            result = workspace.call(request.method.removeprefix(PREFIX), arguments, request.progress)
        except Refusal as refusal:
            result = refusal.result
        return msgspec.to_builtins(result)

    def close(self) -> None:
        for workspace in list(self._workspaces.values()):
            workspace.close()

    def _root_for(self, arguments: Any) -> str:
        places = [os.path.realpath(path) for path in _paths_in(arguments) if os.path.isabs(path) and "\0" not in path]
        if root := next(filter(None, map(self._folders.folder_of, places)), None):
            return root
        if places and not self._folders.roots:
            return default_root(places[0] if os.path.isdir(places[0]) else os.path.dirname(places[0]))
        return self._folders.roots[0] if self._folders.roots else default_root()

    def _workspace(self, root: str) -> Workspace:
        with self._lock:
            if root not in self._workspaces:
                self._workspaces[root] = self._folders.workspace(root)
            return self._workspaces[root]


def _paths_in(arguments: Any) -> Iterator[str]:
    """The paths that a call names, `cwd` last. The arguments have not been checked yet."""
    listed = {
        key: found if isinstance(found := dig(arguments, key), list) else [] for key in ("paths", "edits", "steps")
    }
    paths = [dig(arguments, "path"), *listed["paths"], *(dig(section, "path") for section in listed["edits"])]
    yield from (path for path in paths if isinstance(path, str))
    for step in listed["steps"]:
        for operation in step.values() if isinstance(step, dict) else ():
            yield from _paths_in(operation)
    if isinstance(cwd := dig(arguments, "cwd"), str):
        yield cwd
