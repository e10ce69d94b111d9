"""The requests `lspedit/NAME`: every operation, and a few that only a plugin needs."""

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import Any

import msgspec

from lspedit.arguments import Signature
from lspedit.documents.root import default_root
from lspedit.lsp.rpc import Json, dig
from lspedit.lsp.uris import canonical
from lspedit.operations.undo import is_taken_back
from lspedit.operations.workspace import Workspace
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.handlers import Request
from lspedit.proxy.relay.syntax_features import parsed_buffer
from lspedit.proxy.wording import for_person
from lspedit.proxy.workspace_folders import Folders
from lspedit.refactor.signature.parameters import list_in
from lspedit.results import Refusal, Result
from lspedit.syntax.blocks.find import find_blocks
from lspedit.system.paths import real_path
from lspedit.text.coverage import Coverage
from lspedit.text.document import readable
lazy from lspedit.refactor.signature.request import values_needed

PREFIX = "lspedit/"
_CHANGES_COMPARED = 50


class Requests:
    def __init__(self, editor: Editor, mirror: Mirror, folders: Folders) -> None:
        self._editor = editor
        self._mirror = mirror
        self._folders = folders
        self._lock = threading.Lock()
        self._workspaces: dict[str, Workspace] = {}

    def answer(self, request: Request) -> Any:
        name, arguments = request.method.removeprefix(PREFIX), {} if request.params is None else request.params
        if name == "roots":
            path = "uri" in arguments and f"{canonical(arguments['uri'])}{os.sep}"
            return [root for root in self._folders.projects if not path or path.startswith(os.path.join(root, ""))]
        if name == "definitionAt":
            return self._definition_at(arguments["uri"], arguments["line"])
        try:
            workspace = self._workspace(self._root_for(arguments))
            if name == "takenBack":
                return _taken_back(workspace)
            if name == "valuesNeeded":
                with contextlib.suppress(Refusal), workspace.calling() as call:
                    return values_needed(call, msgspec.convert(arguments, Signature))
                return []
            if name == "previewRestore":
                name, arguments = "write", _restoring(workspace, arguments["path"], arguments["version"])
            result: Result = workspace.call(name, arguments, request.progress)
        except Refusal as refusal:
            result = refusal.result
        if result.message and self._editor.says("plugin"):
            result.message = for_person(result.message)
        return msgspec.to_builtins(result)

    def close(self) -> None:
        for workspace in list(self._workspaces.values()):
            workspace.close()

    def _definition_at(self, uri: str, line: int) -> list[Json]:
        """The definitions around a line, from the inside out."""
        found = []
        try:
            block = find_blocks(parsed, line)[0] if (parsed := parsed_buffer(self._mirror, uri)) else None
        except Refusal:
            return []
        while block:
            listed = list_in(block.definition)
            parameters = listed and readable(listed.text or b"").removeprefix("(").removesuffix(")")
            found.append({"at": f"#{'.'.join(block.names)}", "parameters": parameters})
            block = block.parent
        return found

    def _root_for(self, arguments: Any) -> str:
        places = [real_path(path) for path in _paths_in(arguments) if os.path.isabs(path) and "\0" not in path]
        if (cwd := dig(arguments, "cwd")) in self._folders.projects:
            return str(cwd)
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


def _taken_back(workspace: Workspace) -> list[str]:
    with workspace.calling() as call:
        entries = call.store.journal.changes(call.root.path, None, _CHANGES_COMPARED)
        return [entry.id for entry in entries if is_taken_back(call, entry)]


def _restoring(workspace: Workspace, given: str, version: str) -> Json:
    """The arguments of a `write` that previews it. The person will see there all that would go."""
    with workspace.calling() as call:
        document = call.snapshot.document(path := call.path(given))
        tag = document and call.tag(path, document, Coverage([(1, document.line_count)]))
    section = {"path": path, "tag": tag, "ops": [{"op": "restore_file", "version": version}]}
    return {"edits": [section], "dry_run": True}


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
