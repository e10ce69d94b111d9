"""One request put to several backends at once, none of which can hold up the others' answers for long."""

import time
from collections.abc import Mapping, Sequence
from concurrent import futures
from typing import Any, NamedTuple

from lspedit.lsp.codes import METHOD_NOT_FOUND, SERVER_CANCELLED
from lspedit.lsp.rpc import ANSWER_SECONDS, POLL_SECONDS, Reply, RpcError, result_in
from lspedit.lsp.uris import canonical
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Mirror, Moment, Seen
from lspedit.proxy.editor import Editor
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.relay.features import FEATURES
from lspedit.results import Refusal

# Once there is something to show, the others get this long. One that has already missed that gets the second.
_GRACE_SECONDS = 1.5
_LAGGING_SECONDS = 0.05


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
