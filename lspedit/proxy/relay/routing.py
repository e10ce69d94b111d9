"""Sends each of the editor's requests to the backends that can answer it. None can hold up the others for long."""

import time
from collections.abc import Mapping, Sequence
from concurrent import futures
from functools import partial
from typing import Any, NamedTuple

from lspedit.lsp import frames
from lspedit.lsp.codes import METHOD_NOT_FOUND, SERVER_CANCELLED
from lspedit.lsp.rpc import ANSWER_SECONDS, POLL_SECONDS, Id, Json, Reply, RpcError, dig, result_in
from lspedit.lsp.uris import canonical
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Mirror, Moment, Seen
from lspedit.proxy.editor import Editor
from lspedit.proxy.handlers import Handlers, Request
from lspedit.proxy.relay import semantic_tokens, syntax_features
from lspedit.proxy.relay.backend import Backend, Backends
from lspedit.proxy.relay.capabilities import BACKEND_COMMAND
from lspedit.proxy.relay.features import FEATURES, RESOLVED_BY, is_triggered
from lspedit.results import Refusal

# Once there is something to show, the others get this long. One that has already missed that gets the second.
_GRACE_SECONDS = 1.5
_LAGGING_SECONDS = 0.05
_PULL = "textDocument/diagnostic"
_TRIGGERED = ("textDocument/completion", "textDocument/signatureHelp", "textDocument/onTypeFormatting")
# What would show twice beside another server. An editor takes a rename or a formatting from one provider only.
_SHOWN = {method for method in FEATURES if not method.lower().endswith(("rename", "formatting"))}
_OWNER = "lspedit.owner"


class BackendResult(NamedTuple):
    backend: Backend
    result: Any


class Fanout:
    def __init__(
        self, backends: Sequence[Backend], method: str, params: Any, under_way: Mapping[Backend, Reply] | None = None
    ) -> None:
        """Sends at once, so that the request keeps its place among the editor's changes."""
        if isinstance(params, dict):
            # Partial results would pass by the merge, and several backends cannot share a token or a result id.
            dropped = ["partialResultToken", *(("workDoneToken", "previousResultId") if len(backends) > 1 else ())]
            params = {key: value for key, value in params.items() if key not in dropped}
        self._wants_all = method in FEATURES and FEATURES[method].combination == "all"
        self._replies = {backend: (under_way or {}).get(backend) or backend.ask(method, params) for backend in backends}
        self._results: dict[Backend, Any] = {}
        self._errors: list[RpcError] = []
        self.late: dict[Backend, Reply] = dict(self._replies)

    def answers(self, progress: Progress, cancels_late: bool = True) -> list[BackendResult]:
        """In the order of the backends, without those that lack the feature. An error counts only if none answers."""
        try:
            self._collect(progress)
        except Refusal:
            cancels_late = True
            raise
        finally:
            for reply in self.late.values() if cancels_late else ():
                reply.cancel()
        for error in self._errors:
            # On this code the editor repeats its request.
            if not self._results or error.code == SERVER_CANCELLED:
                raise error
        return [BackendResult(backend, self._results[backend]) for backend in self._replies if backend in self._results]

    def _collect(self, progress: Progress) -> None:
        started = time.monotonic()
        useful_since = None
        while self.late and not self._is_decided():
            progress.stop_if_cancelled()
            futures.wait(self.late.values(), POLL_SECONDS, futures.FIRST_COMPLETED)
            for backend in [backend for backend, reply in self.late.items() if reply.done()]:
                self._take(backend)
            now = time.monotonic()
            if self._results if self._wants_all else any(self._results.values()):
                useful_since = useful_since or now
                grace = _LAGGING_SECONDS if all(backend.lagging for backend in self.late) else _GRACE_SECONDS
                if now >= useful_since + grace:
                    for backend in self.late:
                        backend.lagging = True
                    return
            elif self.late and now > started + ANSWER_SECONDS:
                raise Refusal("busy", f"{next(iter(self.late)).name} gave no answer in {ANSWER_SECONDS} seconds.")

    def _is_decided(self) -> bool:
        """Whether no answer that is still out could win over one that is in."""
        for backend in () if self._wants_all else self._replies:
            if backend in self.late or self._results.get(backend):
                return backend not in self.late
        return False

    def _take(self, backend: Backend) -> None:
        try:
            self._results[backend] = result_in(self.late.pop(backend).result())
        except RpcError as error:
            if error.code != METHOD_NOT_FOUND:
                self._errors.append(error)


class LatePulls:
    """Pulls of diagnostics that a backend answers late. The editor is told to pull again, and then gets that answer."""

    def __init__(self, editor: Editor, mirror: Mirror) -> None:
        self._editor = editor
        self._mirror = mirror
        self._kept: dict[str, tuple[Seen | None, Mapping[Backend, Reply]]] = {}

    def keep(self, uri: str, moment: Moment, late: Mapping[Backend, Reply]) -> None:
        if late:
            self._kept[uri] = moment.seen.get(canonical(uri) or uri), late
        for reply in late.values():
            reply.add_done_callback(lambda done: None if done.cancelled() else self._editor.refresh("diagnostics"))

    def under_way(self, uri: str) -> Mapping[Backend, Reply]:
        """Those that are still for the document's current version."""
        seen, late = self._kept.pop(uri, (None, {}))
        if (buffer := self._mirror.buffers.get(uri)) and buffer.seen == seen:
            return late
        for reply in late.values():
            reply.cancel()
        return {}


class Router:
    def __init__(self, editor: Editor, mirror: Mirror, backends: Backends, handlers: Handlers) -> None:
        self._editor = editor
        self._mirror = mirror
        self._backends = backends
        self._handlers = handlers
        self._pulls = LatePulls(editor, mirror)
        self._unmarked_from: dict[str, Backend] = {}
        """For each kind of resolve, the backend whose items last went out raw, and so name no owner."""
        handlers.by_method |= dict.fromkeys(RESOLVED_BY.values(), self._resolve)

    def route(self, id_: Id, method: str, body: bytes, uri: str | None) -> None:
        if (buffer := self._mirror.buffers.get(uri or "")) and buffer.is_served_elsewhere and method in _SHOWN:
            self._editor.send(frames.response(id_, {"kind": "full", "items": []} if method == _PULL else None))
            return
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
        self._handlers.hand(id_, method, params, partial(self._combine, fanout))

    def _relay(self, backend: Backend, id_: Id, method: str, body: bytes) -> bool:
        """False if the answer has to be changed."""
        if method.startswith("textDocument/semantic") and _needs_translation(backend, self._editor.announced):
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
        is_affected = _unannounced_commands(backend, announced) and b'"command"' in body
        if is_affected and (result := frames.decode(body).get("result")):
            body = frames.response(id_, _combined(method, [BackendResult(backend, result)], announced, is_whole=True))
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
            return _combined(method, answers, self._editor.announced, is_whole=not fanout.late)
        if method not in FEATURES:
            raise RpcError(f"Method Not Found: {method}", METHOD_NOT_FOUND)
        if method in syntax_features.FROM_SYNTAX and not self._editor.says("guardOnly"):
            parsed = syntax_features.parsed_buffer(self._mirror, uri)
            return parsed and syntax_features.FROM_SYNTAX[method](parsed, request.params)
        if method == "textDocument/prepareRename":
            can_rename = any(backend.offers("textDocument/rename") for backend in self._backends.of(uri))
            return {"defaultBehavior": True} if can_rename else None
        # Helix takes no null for this.
        return [] if method == "textDocument/documentColor" else None

    def _resolve(self, request: Request) -> Json:
        key, item = _unmarked(request.params)
        backend = self._backends.by_key(key) if key else self._unmarked_from.get(request.method)
        if backend is None or not backend.offers(request.method):
            return dict(request.params)
        resolved = backend.result(backend.ask(request.method, item), request.progress) or item
        announced = self._editor.announced
        return (_marked if key else _with_runnable_commands)(resolved, backend, announced)


def _combined(method: str, answers: Sequence[BackendResult], announced: Json, is_whole: bool) -> Any:
    if method == "textDocument/completion":
        lists = [answer for answer in answers if answer.result is not None]
        items = [_marked(item, backend, announced) for backend, result in lists for item in _completions(result)]
        incomplete = not is_whole or any(dig(result, "isIncomplete") for _, result in lists)
        return {"isIncomplete": incomplete, "items": items} if lists else None
    if method == "textDocument/diagnostic":
        if len(answers) == 1 and dig(answers[0].result, "kind") == "unchanged":
            return answers[0].result
        return {"kind": "full", "items": [item for _, result in answers for item in dig(result, "items") or ()]}
    if method in RESOLVED_BY:
        return [_marked(item, backend, announced) for backend, result in answers for item in result or ()]
    if method in FEATURES and FEATURES[method].combination == "all":
        return [item for _, result in answers for item in result or ()]
    for backend, result in answers:
        if result and method.startswith("textDocument/semanticTokens") and _needs_translation(backend, announced):
            data = semantic_tokens.translated(result["data"], _legend(backend.capabilities), _legend(announced))
            return {"data": data}
        if result:
            return result
    return answers[0].result if answers else None


def _needs_translation(backend: Backend, announced: Json) -> bool:
    own, given = _legend(backend.capabilities), _legend(announced)
    return bool(own and given) and not semantic_tokens.fits(own, given)


def _legend(capabilities: Json) -> Json:
    return dig(capabilities, "semanticTokensProvider", "legend") or {}


def _completions(result: Any) -> list[Json]:
    """A list's items with its defaults written into each, since a merged list can have none."""
    if isinstance(result, list):
        return result
    defaults = dict(result.get("itemDefaults") or {})
    span = defaults.pop("editRange", None)
    items = [defaults | item for item in result.get("items") or ()]
    for item in items if span else ():
        text = item.pop("textEditText", item["label"])
        item.setdefault("textEdit", (span if "insert" in span else {"range": span}) | {"newText": text})
    return items


def _marked(item: Json, backend: Backend, announced: Json) -> Json:
    item = _with_runnable_commands(item, backend, announced)
    return item | {"data": {_OWNER: backend.key} | ({"data": item["data"]} if "data" in item else {})}


def _unmarked(item: Json) -> tuple[str | None, Json]:
    """The key of an item's backend, and the item as that backend made it."""
    if (key := dig(item, "data", _OWNER)) is None:
        return None, item
    own = {name: value for name, value in item.items() if name != "data"}
    if dig(own, "command", "command") == BACKEND_COMMAND:
        own["command"] = own["command"]["arguments"][1]
    return key, own | ({"data": item["data"]["data"]} if "data" in item["data"] else {})


def _unannounced_commands(backend: Backend, announced: Json) -> set[str]:
    return backend.commands.difference(dig(announced, "executeCommandProvider", "commands") or ())


def _with_runnable_commands(item: Json, backend: Backend, announced: Json) -> Json:
    """Editors run only the commands that were announced at the start, so any other goes inside one of lspedit's."""
    if isinstance(item.get("label"), list):
        item = item | {"label": [_with_runnable_commands(part, backend, announced) for part in item["label"]]}
    name = dig(item, "command", "command")
    if name is None or name not in _unannounced_commands(backend, announced):
        return item
    command = item["command"]
    return item | {"command": command | {"command": BACKEND_COMMAND, "arguments": [backend.key, command]}}
