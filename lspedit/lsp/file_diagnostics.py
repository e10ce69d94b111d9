"""The ways to get a server's diagnostics for the texts that it holds now."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from lspedit.lsp.answers import read_as
from lspedit.lsp.codes import METHOD_NOT_FOUND
from lspedit.lsp.connection import Connection
from lspedit.lsp.open_documents import OpenDocuments
from lspedit.lsp.rpc import Response
from lspedit.lsp.session import Declined, Diagnostics, Request
from lspedit.lsp.waiting import Deadline

Ask = Callable[[Sequence[Request]], list[Response]]

# A server that publishes no versions may publish in several parts. It counts as done after this long a pause.
_QUIET_SECONDS = 0.3
_TSSERVER_CHECKS = ("syntacticDiagnosticsSync", "semanticDiagnosticsSync", "suggestionDiagnosticsSync")
_TSSERVER_SEVERITIES = {"error": 1, "warning": 2}


def diagnostics_of(
    paths: Sequence[str], connection: Connection, documents: OpenDocuments, ask: Ask, deadline: Deadline
) -> Diagnostics:
    """A path that the server does not hold open has none."""
    held = [path for path in paths if documents.is_open(path)]
    uris, spec = [documents.uri(path) for path in held], connection.spec
    if spec.diagnostics == "tsserver":
        found: list[list[dict[str, Any]]] | None = _from_tsserver(uris, ask, spec.name)
    else:
        found = _pulled(uris, ask, connection) if spec.diagnostics == "pull" else None
    if found is None:
        found = _pushed(held, connection, documents, deadline)
    return {path: [] for path in paths} | dict(zip(held, found, strict=True))


class _Report(Struct):
    items: list[dict[str, Any]] | None


class _TsserverPosition(Struct):
    line: int
    offset: int


class _TsserverDiagnostic(Struct):
    start: _TsserverPosition
    end: _TsserverPosition
    text: str
    category: str
    code: int | None = None


class _TsserverReport(Struct):
    body: list[_TsserverDiagnostic] | None = None


def _result(reply: Response, server: str, shape: type[Any]) -> Any:
    if reply.error:
        raise Declined(f"{server} could not check a file: {reply.error}")
    return read_as(reply.result, shape, "diagnostic report")


def _pulled(uris: Sequence[str], ask: Ask, connection: Connection) -> list[list[dict[str, Any]]] | None:
    """Some servers answer this without saying that they do, so it is simply tried."""
    replies = ask([("textDocument/diagnostic", {"textDocument": {"uri": uri}}) for uri in uris])
    if any(error and error.code == METHOD_NOT_FOUND for _, error in replies):
        return None
    if not connection.offers_diagnostics and any(result is None and not error for result, error in replies):
        raise Declined(f"{connection.name} does not check files.")
    return [_result(reply, connection.name, _Report).items or [] for reply in replies]


def _pushed(
    paths: Sequence[str], connection: Connection, documents: OpenDocuments, deadline: Deadline
) -> list[list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {}

    def has_all() -> bool:
        for path in paths:
            published = documents.published(path)
            if not published or (published.version is None and time.monotonic() - published.time < _QUIET_SECONDS):
                return False
            found[path] = published.diagnostics
        return True

    documents.refresh(paths)
    connection.wait(has_all, "is still checking files", deadline)
    return [found[path] for path in paths]


def _from_tsserver(uris: Sequence[str], ask: Ask, server: str) -> list[list[dict[str, Any]]]:
    """typescript-language-server pushes in parts and without versions, but passes requests on to tsserver."""
    commands = [
        {"command": "typescript.tsserverRequest", "arguments": [check, {"file": uri}]}
        for uri in uris
        for check in _TSSERVER_CHECKS
    ]
    replies = ask([("workspace/executeCommand", command) for command in commands])
    reports = (_result(reply, server, _TsserverReport).body or () for reply in replies)
    return [[_converted(each) for _ in _TSSERVER_CHECKS for each in next(reports)] for _ in uris]


def _converted(found: _TsserverDiagnostic) -> dict[str, Any]:
    start, end = ({"line": at.line - 1, "character": at.offset - 1} for at in (found.start, found.end))
    severity = _TSSERVER_SEVERITIES.get(found.category, 4)
    return {"range": {"start": start, "end": end}, "message": found.text, "code": found.code, "severity": severity}
