"""The editor's workspace folders, and the root that each file belongs to."""

import contextlib
import os
from collections.abc import Iterable, Sequence

from lspedit.documents.disk import read_bytes
from lspedit.documents.root import Root, default_root
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical, path_of, uri_of
from lspedit.operations.workspace import Workspace
from lspedit.proxy.editor import Editor
from lspedit.results import EDITOR, Refusal
from lspedit.service.recording import Recording
from lspedit.settings.configuration import Configuration, load_configuration
from lspedit.system.paths import real_path, relative_to
from lspedit.system.places import project_folder
from lspedit.text.document import Document
from lspedit.text.encodings import decoded


class Folders:
    def __init__(self, editor: Editor, commands: Sequence[Sequence[str]], root: str | None) -> None:
        self.roots: list[str] = [Root(root).path] if root else []
        self._spellings: dict[str, str] = {}
        self._editor = editor
        self._commands = commands
        self._recordings: dict[str, Recording] = {}

    def adopt(self, init_params: Json) -> None:
        named = init_params.get("workspaceFolders") or (
            [{"uri": init_params["rootUri"]}] if init_params.get("rootUri") else []
        )
        self.change(named, [])
        if not self.roots and init_params.get("rootPath"):
            self.roots = [real_path(init_params["rootPath"])]
            self._record(self.roots)

    def change(self, added: Iterable[Json], removed: Iterable[Json]) -> None:
        gone = {canonical(folder["uri"]) for folder in removed}
        new = {real_path(path): path for folder in added if (path := path_of(folder["uri"]))}
        self._spellings |= new
        self.roots = list(dict.fromkeys([*(root for root in self.roots if root not in gone), *new]))
        self._record(self.roots)

    def note_save(self, path: str) -> None:
        if (root := self.folder_of(path)) in self._recordings:
            self._recordings[root].saved_in_editor(relative_to(root, path))

    def close(self) -> None:
        self._record([])

    def _record(self, roots: list[str]) -> None:
        for root in self._recordings.keys() - roots:
            self._recordings.pop(root).close()
        self._recordings |= {root: Recording(root) for root in roots if root not in self._recordings}

    @property
    def projects(self) -> list[str]:
        """The roots that agents take for these folders: the whole repository, where a part of it is open."""
        return list(dict.fromkeys(project_folder(root) or root for root in self.roots))

    def folder_of(self, path: str) -> str | None:
        """The innermost workspace folder that holds a canonical path."""
        holding = (root for root in self.roots if os.path.join(path, "").startswith(os.path.join(root, "")))
        return max(holding, key=len, default=None)

    def project_of(self, path: str | None) -> str | None:
        """None for a buffer without a file, and for a stray file in a place like the home folder."""
        with contextlib.suppress(Refusal):
            root = path and (self.folder_of(path) or default_root(os.path.dirname(path)))
            return root if root and os.path.isdir(root) else None
        return None

    def configuration(self, root: str) -> Configuration:
        return load_configuration(root, self._is_trusted(root))

    def workspace(self, root: str) -> Workspace:
        return Workspace(root, door="lsp", author=EDITOR, commands=self._commands, trusted=self._is_trusted(root))

    def on_disk(self, path: str) -> Document | None:
        root = self.project_of(path) or os.path.dirname(path)
        raw = read_bytes(path, path)
        encoding = self.configuration(root).encoding_of(relative_to(root, path))
        return None if raw is None else decoded(path, raw, encoding)

    def uri_for(self, path: str) -> str:
        """A canonical path by way of the editor's name for its folder, which may go through a link."""
        root = self.folder_of(path)
        return uri_of(
            os.path.normpath(self._spellings[root] + path[len(root) :]) if root and root in self._spellings else path
        )

    def name_of(self, path: str) -> str:
        """A path as a message gives it."""
        folder = self.folder_of(path)
        return relative_to(folder, path) if folder else path

    def _is_trusted(self, root: str) -> bool:
        """The editor's trust covers its workspace folders, not every file that it opens."""
        return self._editor.says("trusted") and root in self.roots
