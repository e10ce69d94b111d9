"""The language servers behind the proxy: which run, which serve a document, and their restart after a crash."""

import contextlib
import os
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock, Thread
from typing import NamedTuple, Protocol

from lspedit.lsp import catalog, frames
from lspedit.lsp.catalog import ServerSpec, merged
from lspedit.lsp.codes import METHOD_NOT_FOUND
from lspedit.lsp.frames import Envelope
from lspedit.lsp.launch import launchable
from lspedit.lsp.process import Process, RecodedProcess
from lspedit.lsp.rpc import MALFORMED, Id, Json, OnReply, ReadinessWatch, Reply, RpcError, ServerPeer, dig, new_id
from lspedit.lsp.uris import canonical, path_of
from lspedit.progress import Progress
from lspedit.proxy.editor import Editor
from lspedit.proxy.relay.capabilities import init_params_for
from lspedit.proxy.relay.features import Offers
from lspedit.proxy.relay.outbox import Copies, Outbox
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.syntax.languages import Language, language_for, language_named

_CRASHES_ALLOWED = 5
_CRASH_MEMORY_SECONDS = 180
# How long `initialize` waits for the named servers: for the first, and then for the others.
_FIRST_SECONDS = 20
_OTHERS_SECONDS = 3


class Notified(NamedTuple):
    """When a backend was last notified of a file, and the change time that this covered."""

    at_ns: int
    up_to_ns: int


class Host(Protocol):
    """What a backend reports to, from its own threads."""

    def on_message(self, backend: Backend, envelope: Envelope, body: bytes) -> None: ...
    def on_end(self, backend: Backend, cause: str | None) -> None: ...
    def on_ready(self, backend: Backend) -> None:
        """Returns once the editor can take the backend's requests."""


class Backend(ServerPeer):
    """One server, across the processes that it takes to keep it running."""

    def __init__(self, spec: ServerSpec, init_params: Json, host: Host, has_own_folders: bool) -> None:
        super().__init__(spec)
        self.key = new_id()
        self.init_params = init_params
        self.has_own_folders = has_own_folders
        self.offered: Offers | None = None
        """None while it starts."""
        self.alive = True
        self.has_restarted = False
        self.language_ids: set[str] = set()
        self.started_ns = time.time_ns()
        self.notified: dict[str, Notified] = {}
        """By absolute path."""
        self.listings: dict[str, Mapping[str, object]] = {}
        """The files of each root when it was last notified of them."""
        self._host = host
        self._settings: Json | None = {"settings": spec.settings} if spec.settings else None
        self._outbox = Outbox()
        self.copies = Copies(self._outbox, lambda: self.offered)
        threading.Thread(target=self._keep_running, daemon=True).start()

    @property
    def is_starting(self) -> bool:
        return self.alive and self.offered is None

    @property
    def capabilities(self) -> Json:
        return offered.capabilities if (offered := self.offered) else {}

    @property
    def commands(self) -> set[str]:
        return offered.commands if (offered := self.offered) else set()

    def offers(self, method: str) -> bool:
        """One that is still starting may offer anything."""
        return self.alive and ((offered := self.offered) is None or method not in offered.lacking)

    def send(self, body: bytes) -> None:
        self.pass_on("", body)

    def pass_on(self, method: str, body: bytes) -> None:
        """A notification, unless it is one that this server has not asked for."""
        self._outbox.post(lambda process: process.send(body) if self.offers(method) else None)

    def answer(self, body: bytes) -> None:
        """A reply skips the outbox, since a server that is starting may be waiting for it."""
        if process := self._outbox.process:
            process.send(body)

    def forward(self, id_: Id, method: str, body: bytes, on_reply: OnReply) -> None:
        with self._outbox.lock:
            self._owed[id_] = on_reply
            if self.alive:
                self._outbox.post(lambda process: process.send(body) if self.offers(method) else self._not_offered(id_))
            else:
                self._not_offered(id_)

    def configure(self, params: Json) -> None:
        own = self.spec.settings
        self._settings = params | {"settings": merged(params.get("settings"), own)} if own else params
        self.notify("workspace/didChangeConfiguration", self._settings)

    def stop(self) -> None:
        """Let the server leave in good order, if it is quick about it."""
        if self.offered:
            # LSP allows nothing but `exit` after it.
            with self._outbox.lock:
                reply = self.ask("shutdown")
                self._outbox.close()
            with contextlib.suppress(TimeoutError):
                reply.result(1)
        self.alive = False
        if process := self._outbox.process:
            process.send(frames.notification("exit"))
            process.stop(grace=0.5)

    def on_message(self, envelope: Envelope, body: bytes) -> None:
        if self.alive:
            self._host.on_message(self, envelope, body)

    def _not_offered(self, id_: Id) -> None:
        self.take_reply(id_, frames.error_response(id_, METHOD_NOT_FOUND, f"{self.name} does not offer this."))

    def _keep_running(self) -> None:
        crashes: list[float] = []
        while self.alive:
            cause = self._run_once()
            now = time.monotonic()
            crashes = [each for each in crashes if now - each < _CRASH_MEMORY_SECONDS] + [now]
            again = (self.offered is not None or self.has_restarted) and len(crashes) < _CRASHES_ALLOWED
            outcome = "It is being restarted." if again else "Correct that, then restart lspedit in the editor."
            message = f"{cause.rstrip('.')}. {outcome}" if self.alive else None
            with self._outbox.lock:
                self.alive, self.offered, self.has_restarted = self.alive and again, None, True
                self._outbox.clear(for_good=not self.alive)
                self.readiness = ReadinessWatch(self.spec.readiness)
                self.copies.reopen()
                self.fail_all(message or f"{self.name} was stopped.")
            self._host.on_end(self, message)
            time.sleep(0.1 * (2 ** (len(crashes) - 1) - 1))

    def _run_once(self) -> str:
        """Returns how the process ended."""
        self.started_ns, self.notified = time.time_ns(), {}
        try:
            process = self._outbox.process = RecodedProcess(self.spec)
        except Refusal as refusal:
            return refusal.message
        faults: list[str] = []
        threading.Thread(target=self._initialize, args=(process, faults), daemon=True).start()
        # To an editor, one bad message is no reason to lose the server.
        ending = self.read(process, skipping=MALFORMED) if self.alive else process.describe_exit()
        return faults[0] if faults else ending

    def _initialize(self, process: Process, faults: list[str]) -> None:
        id_, reply = new_id(), Reply()
        self._owed[id_] = lambda body: None if reply.cancelled() else reply.set_result(body)
        process.send(frames.request(id_, "initialize", self.init_params))
        try:
            offered = Offers(dig(self.result(reply, Progress()), "capabilities") or {})
        except (Refusal, RpcError, *MALFORMED) as error:
            faults.append(f"{self.name} did not start: {error}")
            process.stop()
            return
        with self._outbox.lock:
            if process is not self._outbox.process:
                return
            self.offered = offered
        self._host.on_ready(self)
        process.send(frames.notification("initialized", {}))
        if self._settings:
            process.send(frames.notification("workspace/didChangeConfiguration", self._settings))
        self._outbox.deliver(process)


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

    def serving(self, method: str) -> list[str]:
        """The open documents that some backend offers this for."""
        return [uri for uri, backends in list(self._by_uri.items()) if any(each.offers(method) for each in backends)]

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
        spec, _ = launchable(spec)
        backend = Backend(spec, init_params_for(spec, self._editor, folders), self._host, has_own_folders=bool(folders))
        if self.settings is not None:
            backend.configure(self.settings)
        self.all = [*self.all, backend]
        return backend
