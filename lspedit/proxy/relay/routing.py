"""Sends each of the editor's requests to the backends that can answer it, raw wherever one answer will do."""

from functools import partial
from typing import Any

from lspedit.lsp import frames
from lspedit.lsp.codes import METHOD_NOT_FOUND
from lspedit.lsp.rpc import Id, Json, RpcError, dig
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.handlers import Handlers, Request
from lspedit.proxy.relay import merging, syntax_features
from lspedit.proxy.relay.backend import Backend, Backends
from lspedit.proxy.relay.fanout import BackendResult, Fanout, LatePulls
from lspedit.proxy.relay.features import FEATURES, RESOLVED_BY, is_triggered

_PULL = "textDocument/diagnostic"
_TRIGGERED = ("textDocument/completion", "textDocument/signatureHelp", "textDocument/onTypeFormatting")


class Router:
    def __init__(self, editor: Editor, mirror: Mirror, backends: Backends, handlers: Handlers) -> None:
        self._editor = editor
        self._mirror = mirror
        self._backends = backends
        self._handlers = handlers
        self._pulls = LatePulls(editor, mirror)
        self._unmarked_from: dict[str, Backend] = {}
        """For each kind of resolve, the backend whose items last went out raw, and so name no owner."""
        for method in RESOLVED_BY.values():
            handlers.on(method, self._resolve)

    def route(self, id_: Id, method: str, body: bytes, uri: str | None) -> None:
        asked = [backend for backend in self._backends.of(uri) if backend.offers(method)]
        if method in _TRIGGERED:
            params = frames.decode(body).get("params") or {}
            asked = [each for each in asked if each.is_starting or is_triggered(method, params, each.capabilities)]
        first_is_ready = bool(asked) and asked[0].offered is not None
        if first_is_ready and len(asked) > 1 and method in FEATURES and FEATURES[method].combination == "first":
            del asked[1:]
        if first_is_ready and len(asked) == 1 and self._relay(asked[0], id_, method, body):
            return
        params = frames.decode(body).get("params")
        fanout = Fanout(asked, method, params, self._pulls.under_way(uri) if method == _PULL and uri else {})
        self._handlers.hand(id_, method, params, self._mirror.moment(), partial(self._combine, fanout))

    def _relay(self, backend: Backend, id_: Id, method: str, body: bytes) -> bool:
        """False if the answer has to be changed."""
        if method.startswith("textDocument/semantic") and merging.needs_translation(backend, self._editor.announced):
            return False
        if resolve := RESOLVED_BY.get(method):
            # Only the newest list of completions is ever resolved. Lenses and hints live on beside others.
            if resolve != "completionItem/resolve" and sum(each.offers(resolve) for each in self._backends.all) > 1:
                return False
            self._unmarked_from[resolve] = backend
            backend.forward(id_, method, body, partial(self._send_items, backend, id_, method))
        else:
            backend.forward(id_, method, body, self._editor.send)
        return True

    def _send_items(self, backend: Backend, id_: Id, method: str, body: bytes) -> None:
        announced = self._editor.announced
        is_affected = merging.unannounced_commands(backend, announced) and b'"command"' in body
        if is_affected and (result := frames.decode(body).get("result")):
            body = frames.response(
                id_, merging.combined(method, [BackendResult(backend, result)], announced, is_whole=True)
            )
        self._editor.send(body)

    def _combine(self, fanout: Fanout, request: Request) -> Any:
        method = request.method
        uri = dig(request.params, "textDocument", "uri")
        if method == _PULL:
            answers = fanout.answers(request.progress, cancels_late=False)
            self._pulls.keep(uri, request.moment, fanout.late)
        else:
            answers = fanout.answers(request.progress)
        if answers or method == _PULL:
            return merging.combined(method, answers, self._editor.announced, is_whole=not fanout.late)
        if method not in FEATURES:
            raise RpcError(f"Method Not Found: {method}", METHOD_NOT_FOUND)
        if method in syntax_features.FROM_SYNTAX and not self._editor.says("guardOnly"):
            parsed = syntax_features.parsed_buffer(self._mirror, uri)
            return parsed and syntax_features.FROM_SYNTAX[method](parsed, request.params)
        if method == "textDocument/prepareRename":
            can_rename = any(backend.offers("textDocument/rename") for backend in self._backends.of(uri))
            return {"defaultBehavior": True} if can_rename else None
        return None

    def _resolve(self, request: Request) -> Json:
        key, item = merging.unmarked(request.params)
        backend = self._backends.by_key(key) if key else self._unmarked_from.get(request.method)
        if backend is None or not backend.offers(request.method):
            return dict(request.params)
        resolved = backend.result(backend.ask(request.method, item), request.progress) or item
        announced = self._editor.announced
        return (merging.marked if key else merging.with_runnable_commands)(resolved, backend, announced)
