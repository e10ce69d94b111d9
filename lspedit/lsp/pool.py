"""The servers that this process runs for operations, and the sessions that share them.

A session shows a server its own texts, such as unsaved buffers or a rename's outcome, and asks about them:

    with pool.session(spec, listing, {}, deadline) as session:
        session.show({"a.py": renamed})
        problems = session.diagnostics(["a.py"])

Sessions take turns. Each step first puts the server in that session's state, so neither another session's turn nor a
restart after a crash changes an answer. A long batch is cut into steps; a single request is never interrupted.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from lspedit.lsp.answers import Malformed, has_capability, read_as
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.codes import CONTENT_MODIFIED, METHOD_NOT_FOUND, REQUEST_CANCELLED, SERVER_CANCELLED
from lspedit.lsp.connection import Connection, Crashed
from lspedit.lsp.listing import Listing, changed_paths
from lspedit.lsp.open_documents import OpenDocuments
from lspedit.lsp.packages import InstalledPackages
from lspedit.lsp.rpc import MALFORMED, Json, Response
from lspedit.lsp.session import Declined, Diagnostics, Request, Session, Status
from lspedit.lsp.waiting import Deadline, Turns
from lspedit.results import Refusal
from lspedit.settings.globs import matches
from lspedit.text.document import Document

_ASK_AGAIN = (REQUEST_CANCELLED, CONTENT_MODIFIED, SERVER_CANCELLED)
_ATTEMPTS = 12
# A server that is slow to see the disk gets changed files opened. Past this many, a new start is quicker.
_CHANGES_OPENED = 200
# A batch goes in chunks that are sized to take about this long.
_CHUNK_SECONDS = 0.5
_SMALLEST_CHUNK, _LARGEST_CHUNK = 4, 256
# A server that publishes no versions may publish in several parts. It counts as done after this long a pause.
_QUIET_SECONDS = 0.3
_TSSERVER_CHECKS = ("syntacticDiagnosticsSync", "semanticDiagnosticsSync", "suggestionDiagnosticsSync")
_TSSERVER_SEVERITIES = {"error": 1, "warning": 2}


class Pool:
    def __init__(self, root: str) -> None:
        self._root = root
        self._backends: list[_SharedBackend] = []
        self._lock = threading.Lock()

    @contextmanager
    def session(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], deadline: Deadline
    ) -> Iterator[Session]:
        with self._lock:
            if not (backend := next((each for each in self._backends if each.spec == spec), None)):
                self._backends.append(backend := _SharedBackend(spec, self._root))
        session = _LocalSession(backend, listing, shown, deadline)
        try:
            session.capabilities = session.step(lambda: session.connection.capabilities or {})
            yield session
        finally:
            backend.turns.leave(session)

    def statuses(self) -> list[Status]:
        return [status for backend in self._backends if (status := backend.status())]

    def close(self) -> None:
        with self._lock:
            while self._backends:
                self._backends.pop().close()


class _SharedBackend:
    """One server, which is started again when it has to be."""

    def __init__(self, spec: ServerSpec, root: str) -> None:
        self.spec = spec
        self.turns = Turns()
        self._root = root
        self._running: tuple[Connection, OpenDocuments] | None = None
        self._synced_for: _LocalSession | None = None
        self._closed = False

    def status(self) -> Status | None:
        if self._running is None or (connection := self._running[0]).ending:
            return None
        return Status(self.spec.name, "ready" if connection.is_ready else "starting", connection.process.pid)

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].stop()

    def synced(self, session: _LocalSession, is_restart: bool) -> tuple[Connection, OpenDocuments]:
        """An initialized server that holds the session's texts over the session's state of the disk."""
        unsent, session.unsent = session.unsent, {}
        if self._closed:
            raise Refusal("incomplete", f"{self.spec.name} was stopped during the call. Try again.")
        if self._running and self._synced_for is session and not is_restart:
            self._running[1].show(unsent)
            return self._running
        self._synced_for = None
        changed = changed_paths(self._running[1].listing, session.listing) if self._running else []
        if self._running and (self._running[0].ending or self._needs_restart(changed)):
            self._stop()
        if self._running is None:
            self._packages = InstalledPackages(self.spec.watching, self._root)
            connection = Connection(self.spec, self._root)
            self._running, changed = (connection, OpenDocuments(connection, self._root, session.listing)), []
        connection, documents = self._running
        connection.wait(lambda: connection.capabilities is not None, "is still starting", session.deadline)
        documents.catch_up(session.listing, changed, session.shown)
        self._synced_for = session
        return connection, documents

    def _needs_restart(self, changed: Sequence[str]) -> bool:
        watching = self.spec.watching
        too_many = watching.lags and len(changed) > _CHANGES_OPENED
        is_respelled = len(set(map(str.lower, changed))) < len(changed)
        return (
            too_many
            or is_respelled
            or self._packages.have_changed()
            or any(matches(path, watching.restart_on) for path in changed)
        )


class _LocalSession(Session):
    def __init__(
        self, backend: _SharedBackend, listing: Listing, shown: Mapping[str, Document | None], deadline: Deadline
    ) -> None:
        self.name = backend.spec.name
        self.listing = listing
        self.shown = dict(shown)
        self.unsent: dict[str, Document | None] = {}
        """Shown since the last step."""
        self.deadline = deadline
        self._backend = backend
        self._has_restarted = False
        self._error_counts: dict[str, int] = {}

    def show(self, documents: Mapping[str, Document | None]) -> None:
        self.shown |= documents
        self.unsent |= documents

    def request_all(self, requests: Sequence[Request]) -> list[Any]:
        responses = self._in_chunks(requests, self._responses)
        for (method, _), (_, error) in zip(requests, responses, strict=True):
            if error:
                raise Declined(f"{self.name} declined {method}: {error.message.strip().rstrip('.')}.")
        return [result for result, _ in responses]

    def diagnostics(self, paths: Iterable[str]) -> Diagnostics:
        paths, route = list(paths), self._backend.spec.diagnostics
        if route == "push":
            # Such a server pauses before it publishes, and would for each chunk.
            return dict(self.step(partial(self._diagnosed, paths)))
        found = dict(self._in_chunks(paths, self._diagnosed))
        counts = (
            {path: sum(each.get("severity") == 1 for each in found[path]) for path in found} if route == "jdtls" else {}
        )
        if any(count > self._error_counts.get(path, count) for path, count in counts.items()):
            # It may lose the classes of a file that changes while it checks that, until the file changes again.
            self.step(lambda: self._documents.resend(self.shown))
            found = dict(self._in_chunks(paths, self._diagnosed))
        self._error_counts |= counts
        return found

    def edits_of_command(self, command: Mapping[str, Any]) -> list[dict[str, Any]]:
        def run() -> list[dict[str, Any]]:
            edits: list[dict[str, Any]] = []
            self.connection.asked_edits = edits
            try:
                params = {"command": command["command"], "arguments": command.get("arguments") or []}
                [(_, error)] = self._responses([("workspace/executeCommand", params)])
            finally:
                self.connection.asked_edits = None
            if error:
                raise Declined(f"{self.name} could not run {command['command']}: {error}")
            return edits

        return self.step(run)

    def step[T](self, work: Callable[[], T]) -> T:
        """Do some work in this session's turn. It is done again after the session's first crash."""
        is_restart = False
        with self._backend.turns.step(self, self.deadline, f"{self.name} is busy"):
            while True:
                has_started = False
                try:
                    self.connection, self._documents = self._backend.synced(self, is_restart)
                    has_started = True
                    return work()
                except Crashed as crash:
                    if is_restart and not has_started:
                        raise Refusal("no_server", f"{crash}. {self._backend.spec.remedy}") from None
                    if self._has_restarted:
                        advice = "Check it with `lspedit doctor`."
                        raise Refusal("incomplete", f"{crash}, for the second time. {advice}") from None
                    self._has_restarted = is_restart = True
                    self.deadline.progress.report(f"{crash}; starting it again")
                except MALFORMED as error:
                    raise Malformed("a message", repr(error), self.name) from None

    def _in_chunks[Item, T](self, items: Sequence[Item], work: Callable[[Sequence[Item]], Iterable[T]]) -> list[T]:
        """One step for each chunk, so that another session can have its turn in between."""
        results: list[T] = []
        done, size = 0, 2 * _SMALLEST_CHUNK
        while chunk := items[done : done + size]:
            started = time.monotonic()
            results += self.step(partial(work, chunk))
            done += size
            fitting = int(size * _CHUNK_SECONDS / (time.monotonic() - started + 1e-6))
            size = max(_SMALLEST_CHUNK, min(fitting, 4 * size, _LARGEST_CHUNK))
        return results

    def _responses(self, requests: Sequence[Request]) -> list[Response]:
        """Responses that the server gave while it was ready, and did not take back."""
        connection, needs_parse = self.connection, self._backend.spec.readiness.parsed

        def is_ready() -> bool:
            return connection.is_ready and (not needs_parse or self._documents.is_parsed())

        if needs_parse:
            self._documents.refresh()
        final: dict[int, Response] = {}
        for attempt in range(_ATTEMPTS):
            connection.wait(is_ready, "is still reading the project", self.deadline)
            if failure := connection.readiness.failure:
                raise Refusal("incomplete", f"{self.name} cannot load the project: {failure.strip()} Correct that.")
            open_ = [index for index in range(len(requests)) if index not in final]
            responses = connection.exchange([requests[index] for index in open_], self.deadline)
            # Work that began under the first answers may change them. Some servers announce work for every request.
            if attempt or is_ready():
                final.update(pair for pair in zip(open_, responses, strict=True) if pair[1].code not in _ASK_AGAIN)
            if len(final) == len(requests):
                return [final[index] for index in range(len(requests))]
            time.sleep(max(min(0.02 * attempt**2, self.deadline.seconds_left), 0))
        raise Refusal("incomplete", f"{self.name} keeps saying that the project has changed. Try again when it rests.")

    def _diagnosed(self, paths: Sequence[str]) -> Iterable[tuple[str, list[Json]]]:
        """A path that the server does not hold open has no diagnostics. One that it has not checked is left out."""
        held = [path for path in paths if self._documents.is_open(path)]
        route = {"pull": self._pulled, "push": self._pushed, "tsserver": self._of_tsserver, "jdtls": self._of_jdtls}
        if (ask := route.get(self._backend.spec.diagnostics)) is None:
            return []
        return ({path: [] for path in paths if path not in held} | ask(held)).items()

    def _report(self, response: Response, shape: type[Any]) -> Any:
        if response.error:
            raise Declined(f"{self.name} could not check a file: {response.error}")
        return read_as(response.result, shape, "diagnostic report", self.name)

    def _pulled(self, paths: Sequence[str]) -> Diagnostics:
        """Some servers answer this without saying that they do, so it is simply tried."""
        params = ({"textDocument": {"uri": self._documents.uri(path)}} for path in paths)
        responses = self._responses([("textDocument/diagnostic", each) for each in params])
        is_offered = self.connection.offers_diagnostics
        if any(each.code == METHOD_NOT_FOUND or (each.error and not is_offered) for each in responses):
            return self._pushed(paths)
        if not is_offered and any(each == (None, None) for each in responses):
            raise Declined(f"{self.name} does not check files.")
        reports = {path: self._report(each, _Report) for path, each in zip(paths, responses, strict=True)}
        return {path: self._items(path, report) for path, report in reports.items()}

    def _items(self, path: str, report: _Report) -> list[Json]:
        """lua-language-server publishes what it finds, and then answers that nothing has changed."""
        if report.kind == "unchanged":
            return self._documents.last_published(path)
        if report.items is UNSET:
            raise Malformed("diagnostic report", "it has no `items`", self.name)
        return report.items or []

    def _of_jdtls(self, paths: Sequence[str]) -> Diagnostics:
        """It publishes late and without versions, but has a command that takes in all edits and then publishes."""
        arguments = ([self._documents.uri(path), "thisFile", False, True] for path in paths)
        commands = ({"command": "java.project.refreshDiagnostics", "arguments": each} for each in arguments)
        found = {}
        # One at a time, so that no late publication for an older text comes between.
        for path, command in zip(paths, commands, strict=True):
            if not self._responses([("workspace/executeCommand", command)])[0].error:
                found[path] = self._documents.last_published(path)
        return found

    def _pushed(self, paths: Sequence[str]) -> Diagnostics:
        """Many servers publish nothing for a file without faults, so the wait ends once they have fallen silent."""
        connection, since = self.connection, time.monotonic()

        def has_all() -> bool:
            nonlocal since
            now, found = time.monotonic(), list(map(self._documents.published, paths))
            since = max([since if connection.is_ready else now, *(last.time for last in found if last)])
            is_whole = all(last and (last.version is not None or now - last.time >= _QUIET_SECONDS) for last in found)
            return is_whole or now - since > connection.spec.diagnostics_seconds

        if connection.spec.readiness.parsed:
            self._documents.refresh(paths)
        else:
            # A question about a document makes a server take in its changes, before it checks another against them.
            asked = paths if has_capability(self.capabilities, "documentSymbolProvider") else ()
            uris = map(self._documents.uri, asked)
            self._responses([("textDocument/documentSymbol", {"textDocument": {"uri": uri}}) for uri in uris])
            self._documents.recheck(paths)
        connection.wait(has_all, "is still checking files", self.deadline)
        found = {path: self._documents.published(path) or self._documents.published_earlier(path) for path in paths}
        return {path: last.diagnostics for path, last in found.items() if last}

    def _of_tsserver(self, paths: Sequence[str]) -> Diagnostics:
        """typescript-language-server pushes in parts and without versions, but passes requests on to tsserver."""
        commands = (
            {"command": "typescript.tsserverRequest", "arguments": [check, {"file": self._documents.uri(path)}]}
            for path in paths
            for check in _TSSERVER_CHECKS
        )
        responses = self._responses([("workspace/executeCommand", each) for each in commands])
        reports = (self._report(each, _TsserverReport).body or () for each in responses)
        return {path: [each.as_lsp() for _ in _TSSERVER_CHECKS for each in next(reports)] for path in paths}


class _Report(Struct):
    kind: str = "full"
    items: list[Json] | UnsetType | None = UNSET


class _TsserverPosition(Struct):
    line: int
    offset: int


class _TsserverDiagnostic(Struct):
    start: _TsserverPosition
    end: _TsserverPosition
    text: str
    category: str
    code: int | None = None

    def as_lsp(self) -> Json:
        start, end = ({"line": at.line - 1, "character": at.offset - 1} for at in (self.start, self.end))
        severity = _TSSERVER_SEVERITIES.get(self.category, 4)
        return {"range": {"start": start, "end": end}, "message": self.text, "code": self.code, "severity": severity}


class _TsserverReport(Struct):
    body: list[_TsserverDiagnostic] | None = None
