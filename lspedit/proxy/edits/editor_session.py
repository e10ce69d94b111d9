"""An editor's backend as a `Session`, so that a rename in the editor is completed as an agent's is."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lspedit.lsp.rpc import POLL_SECONDS, RpcError, dig
from lspedit.lsp.session import Declined, Diagnostics, Request, Session
from lspedit.lsp.uris import canonical
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Mirror, Version
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.workspace_folders import Folders
from lspedit.syntax.languages import language_for
from lspedit.system.paths import absolute_in
from lspedit.text.document import Document

# An editor's settings can silence the signal that is waited for. What a server then misses is still found unresolved.
_READY_SECONDS = 30


class EditorSession(Session):
    speculates = False

    def __init__(self, backend: Backend, mirror: Mirror, folders: Folders, root: str, progress: Progress) -> None:
        self.name = backend.name
        self.capabilities = backend.capabilities
        self._backend = backend
        self._mirror = mirror
        self._folders = folders
        self._root = root
        self._progress = progress
        self._lent: dict[str, Version] = {}

    def show(self, documents: Mapping[str, Document | None]) -> None:
        """Opens, until `close`, the files that the editor has not. For the others the editor's text stands."""
        opened = self._mirror.moment().seen
        for path, document in documents.items():
            absolute, language = absolute_in(self._root, path), language_for(path)
            uri = self._folders.uri_for(absolute)
            is_new = absolute not in opened and uri not in self._lent
            if document and language and is_new and self._backend.spec.serves(language):
                self._lent[uri] = Version(0, document)
                self._backend.copies.lend(uri, language.lsp_id(path), self._lent[uri])

    def await_ready(self) -> None:
        deadline = time.monotonic() + _READY_SECONDS
        while self._backend.alive and not self._backend.readiness.is_ready and time.monotonic() < deadline:
            self._progress.stop_if_cancelled()
            self._progress.report(f"{self.name} is still reading the project")
            time.sleep(4 * POLL_SECONDS)

    def request_all(self, requests: Sequence[Request]) -> list[Any]:
        opened = self._mirror.moment().seen

        def respelled(params: Any) -> Any:
            """With the URI that the backend holds the document under."""
            if not (path := canonical(dig(params, "textDocument", "uri") or "")):
                return params
            uri = opened[path].buffer.uri if path in opened else self._folders.uri_for(path)
            return params | {"textDocument": {"uri": uri}}

        replies = [self._backend.ask(method, respelled(params)) for method, params in requests]
        try:
            return [self._backend.result(reply, self._progress) for reply in replies]
        except RpcError as error:
            raise Declined(f"{self.name} declined a request: {error.message.rstrip('.')}.") from None
        finally:
            for reply in replies:
                reply.cancel()

    def diagnostics(self, paths: Iterable[str]) -> Diagnostics:
        raise Declined(f"{self.name} holds the editor's texts, so changes are checked on another server.")

    def close(self) -> None:
        while self._lent:
            self._backend.copies.reclaim(*self._lent.popitem())
