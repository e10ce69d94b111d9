"""Which backends run, and which of them serve a document."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock, Thread

from lspedit.lsp import catalog
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.uris import canonical, path_of
from lspedit.proxy.editor import Editor
from lspedit.proxy.folders import Folders
from lspedit.proxy.peer import Json
from lspedit.proxy.relay.backend import Backend, Host
from lspedit.proxy.relay.capabilities import hello_for
from lspedit.results import Refusal
from lspedit.syntax.languages import Language, language_for, language_named

# How long `initialize` waits for the named servers: for the first, and then for the others.
_FIRST_SECONDS = 20
_OTHERS_SECONDS = 3


class Backends:
    """Named servers get all the folders. A configured one runs once for each, since settings and trust go by folder."""

    def __init__(self, editor: Editor, folders: Folders, host: Host, commands: Sequence[Sequence[str]]) -> None:
        self.all: list[Backend] = []
        self.are_named = bool(commands)
        self.settings: Json | None = None
        self._editor = editor
        self._folders = folders
        self._host = host
        self._commands = commands
        self._starting = Lock()
        self._by_uri: dict[str, list[Backend]] = {}
        self._by_root: dict[tuple[str | None, str], Backend] = {}
        self._by_language: dict[tuple[str | None, str], list[Backend]] = {}

    def start_named(self) -> None:
        for command in () if self._editor.says("guardOnly") else self._commands:
            root = self._folders.roots[0] if self._folders.roots else os.getcwd()
            try:
                self._start(catalog.spec_for_command(command, root, self._folders.configuration(root)), {})
            except Refusal as refusal:
                self._editor.show(refusal.message)

    def await_named(self) -> bool:
        """Whether it is now known all that any backend will offer."""
        deadline = time.monotonic() + _FIRST_SECONDS
        while (late := [each for each in self.all if each.is_starting]) and time.monotonic() < deadline:
            if any(each.offered for each in self.all):
                deadline = min(deadline, time.monotonic() + _OTHERS_SECONDS)
            time.sleep(0.005)
        return self.are_named and not late

    def of(self, uri: str | None) -> list[Backend]:
        """The backends of a document, which start if they are not running. Without a document, all that run."""
        if uri is None:
            return self.all
        return self._by_uri[uri] if uri in self._by_uri else self._serving(uri, "")

    def attach(self, uri: str, language_id: str) -> list[Backend]:
        serving = self._by_uri[uri] = self._serving(uri, language_id)
        return serving

    def detach(self, uri: str) -> list[Backend]:
        return self._by_uri.pop(uri, [])

    def _serving(self, uri: str, language_id: str) -> list[Backend]:
        path = canonical(uri)
        language = language_for(path or "") or language_named(language_id)
        if self.are_named or self._editor.says("guardOnly"):
            return [backend for backend in self.all if backend.spec.serves(language)]
        if language is None or not (path or uri.startswith("untitled:")):
            return []
        root = path and self._folders.folder_of(path)
        if not root:
            # A library that was reached from a project is best known to that project's servers.
            if running := next((found for (_, name), found in self._by_language.items() if name == language.name), []):
                return running
            root = self._folders.project_of(path)
        with self._starting:
            if (root, language.name) not in self._by_language:
                self._by_language = self._by_language | {(root, language.name): self._start_for(language, root)}
            return self._by_language[root, language.name]

    def by_key(self, key: str) -> Backend | None:
        return next((backend for backend in self.all if backend.key == key), None)

    def retire(self, roots: set[str]) -> None:
        """Stop the backends of folders that have left the workspace."""
        self._by_language = {key: found for key, found in self._by_language.items() if key[0] not in roots}
        for key in [key for key in self._by_root if key[0] in roots]:
            backend = self._by_root.pop(key)
            self.all = [each for each in self.all if each is not backend]
            Thread(target=backend.stop, daemon=True).start()

    def stop(self) -> None:
        stopping, self.all = self.all, []
        with ThreadPoolExecutor(len(stopping) + 1) as pool:
            list(pool.map(Backend.stop, stopping))

    def _start_for(self, language: Language, root: str | None) -> list[Backend]:
        # Outside any project there is no project configuration to read, and none is found under this name.
        place = root or os.devnull
        try:
            configuration = self._folders.configuration(place)
            specs = catalog.servers_for(language, place, configuration)
        except Refusal as refusal:
            self._editor.show(refusal.message)
            return []
        if not specs and (names := catalog.names_for(language, configuration)):
            self._editor.log(f"No {language.name} server runs. {catalog.install_hint(names[0], place, configuration)}")
        uri = root and self._folders.uri_for(root)
        named = [{"uri": uri, "name": os.path.basename(place)}] if uri else None
        folders = {"rootPath": uri and path_of(uri), "rootUri": uri, "workspaceFolders": named}
        for spec in specs:
            if (root, spec.name) not in self._by_root:
                self._by_root[root, spec.name] = self._start(spec, folders)
        return [self._by_root[root, spec.name] for spec in specs]

    def _start(self, spec: ServerSpec, folders: Json) -> Backend:
        backend = Backend(spec, hello_for(spec, self._editor, folders), self._host, has_own_folders=bool(folders))
        if self.settings is not None:
            backend.configure(self.settings)
        self.all = [*self.all, backend]
        return backend
