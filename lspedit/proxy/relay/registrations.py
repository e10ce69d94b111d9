"""Keeps the editor's dynamic registrations equal to what the running backends need."""

import threading
from collections.abc import Iterator

from lspedit.lsp import frames
from lspedit.proxy.editor import Editor
from lspedit.proxy.peer import Json, dig, new_id
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.relay.capabilities import REGISTERED_LATER
from lspedit.proxy.relay.features import FEATURES, REGISTERED_AS, has

# The proxy takes these for every document already, and an editor would send them twice.
_SYNC = {f"textDocument/did{event}" for event in ("Open", "Change", "Save", "Close")}


class Registrations:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._lock = threading.Lock()
        self._needs: dict[Backend, dict[bytes, Json]] = {}
        self._registered: dict[bytes, Json] = {}

    def update(self, backend: Backend) -> None:
        """What two backends both need is registered once, because the proxy asks both on each request."""
        with self._lock:
            self._needs[backend] = dict(self._needs_of(backend))
            needed = {key: each for needs in reversed(self._needs.values()) for key, each in needs.items()}
            if gone := [self._registered.pop(key) for key in self._registered.keys() - needed.keys()]:
                named = [{"id": each["id"], "method": each["method"]} for each in gone]
                self._editor.ask("client/unregisterCapability", {"unregisterations": named})
            if new := [self._enter(key, each) for key, each in needed.items() if key not in self._registered]:
                self._editor.ask("client/registerCapability", {"registrations": new})

    def _enter(self, key: bytes, registration: Json) -> Json:
        if any(each["id"] == registration["id"] for each in self._registered.values()):
            registration = registration | {"id": new_id()}
        self._registered[key] = registration
        return registration

    def _needs_of(self, backend: Backend) -> Iterator[tuple[bytes, Json]]:
        announced, own = self._editor.announced, offered.registrations if (offered := backend.offered) else []
        for each in own:
            method = each["method"]
            if method not in _SYNC and not (method in REGISTERED_AS and has(announced, *REGISTERED_AS[method])):
                yield frames.encode([method, each.get("registerOptions")]), each
        for method in REGISTERED_LATER.keys() - {each["method"] for each in own}:
            capability = FEATURES[method].capability
            if has(backend.capabilities, *capability) and not has(announced, *capability):
                offer = dig(backend.capabilities, *capability)
                for language in list(backend.language_ids):
                    options = (offer if isinstance(offer, dict) else {}) | {
                        "documentSelector": [{"language": language}]
                    }
                    registration = {"id": new_id(), "method": method, "registerOptions": options}
                    yield frames.encode([method, language]), registration
