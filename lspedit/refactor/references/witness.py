"""Questions to a language server, asked and answered in lspedit's own terms."""

import os
import re
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from lspedit.documents.disk import read_bytes
from lspedit.documents.protection import DEPENDENCY_FOLDERS
from lspedit.documents.snapshot import Snapshot
from lspedit.lsp.session import Declined, Diagnostics, Request, Session
from lspedit.lsp.uris import path_of, uri_of
from lspedit.results import Refusal
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.text.document import EMPTY, Document
from lspedit.text.positions import Positions

Spot = tuple[str, int]
"""A path and an offset."""


class Site(NamedTuple):
    """A range that a server named. Its path is absolute if it is not the project's own code."""

    path: str
    first_line: int
    first_column: int
    last_line: int
    last_column: int

    @property
    def is_outside(self) -> bool:
        return os.path.isabs(self.path)


class Finding(NamedTuple):
    """A diagnostic."""

    start: int
    end: int
    line: int
    code: str
    message: str
    is_error: bool


class Witness:
    """Without a session, or where the server lacks a feature, every question gets an empty answer."""

    def __init__(self, snapshot: Snapshot, session: Session | None) -> None:
        self.snapshot = snapshot
        self.session = session
        self._shown: dict[str, Document | None] = {}
        self._positions: dict[str, Positions] = {}
        self._paths: dict[str, str] = {}

    def offers(self, feature: str) -> bool:
        return self.session is not None and self.session.capabilities.get(f"{feature}Provider") not in (None, False)

    def show(self, paths: Iterable[str]) -> None:
        documents = {path: self.snapshot.document(path) for path in paths}
        if changed := {path: now for path, now in documents.items() if self._shown.get(path, False) != now}:
            self._shown |= changed
            if self.session:
                self.session.show(changed)

    def turn_to(self, snapshot: Snapshot) -> None:
        """From here on, ask about another state of the workspace."""
        self.snapshot = snapshot
        self._positions.clear()
        self.show(self._shown)

    def document(self, path: str) -> Document:
        return self.positions(path).document

    def positions(self, path: str) -> Positions:
        if path not in self._positions:
            try:
                document = (
                    Document(read_bytes(path, path) or b"") if os.path.isabs(path) else self.snapshot.document(path)
                )
            except Refusal:
                document = None
            self._positions[path] = Positions(document or EMPTY, self.session.encoding if self.session else "utf-8")
        return self._positions[path]

    def span(self, site: Site) -> tuple[int, int]:
        positions = self.positions(site.path)
        return (
            positions.offset({"line": site.first_line, "character": site.first_column}),
            positions.offset({"line": site.last_line, "character": site.last_column}),
        )

    def at(self, path: str, offset: int) -> dict[str, Any]:
        uri = uri_of(os.path.join(self.snapshot.root.path, path))
        return {"textDocument": {"uri": uri}, "position": self.positions(path).position(offset)}

    def ask(self, feature: str, method: str, questions: Sequence[Any]) -> list[Any]:
        """A question that the server rejects has no answer, which is never taken as a no."""
        if not questions or not self.offers(feature):
            return [None] * len(questions)
        return self._answers([(method, params) for params in questions])

    def _answers(self, requests: list[Request]) -> list[Any]:
        assert self.session
        try:
            return self.session.request_all(requests)
        except Declined:
            half = len(requests) // 2
            return [*self._answers(requests[:half]), *self._answers(requests[half:])] if half else [None]

    def locate(self, feature: str, occurrences: Sequence[Occurrence]) -> dict[Occurrence, list[Site]]:
        """The answers to `definition` or `implementation`."""
        return dict(
            zip(occurrences, self.sites(feature, [(each.path, each.start) for each in occurrences]), strict=True)
        )

    def sites(self, feature: str, spots: Sequence[Spot]) -> list[list[Site]]:
        answers = self.ask(feature, f"textDocument/{feature}", [self.at(*spot) for spot in spots])
        return [list(map(self.site, [answer] if isinstance(answer, dict) else answer or ())) for answer in answers]

    def site(self, location: dict[str, Any]) -> Site:
        """Of a `Location`, a `LocationLink` or an item of a hierarchy."""
        span = location.get("targetSelectionRange") or location.get("selectionRange") or location["range"]
        start, end = span["start"], span["end"]
        path = self._path(location.get("targetUri") or location["uri"])
        return Site(path, start["line"], start["character"], end["line"], end["character"])

    def site_of(self, occurrence: Occurrence) -> Site:
        span = self.positions(occurrence.path).range(occurrence.start, occurrence.end)
        return self.site({**self.at(occurrence.path, 0)["textDocument"], "range": span})

    def _path(self, uri: str) -> str:
        if uri not in self._paths:
            absolute = os.path.realpath(path_of(uri) or os.sep)
            path = self.snapshot.root.relative(absolute)
            self._paths[uri] = path if path and DEPENDENCY_FOLDERS.keys().isdisjoint(path.split("/")) else absolute
        return self._paths[uri]

    def hovers(self, spots: Sequence[Spot]) -> list[str]:
        """The code that the server shows for each, on one line and without its documentation."""
        texts = []
        for answer in self.ask("hover", "textDocument/hover", [self.at(*spot) for spot in spots]):
            contents = (answer or {}).get("contents") or ""
            first = contents[0] if isinstance(contents, list) else contents
            text = re.sub(r"^\s*```.*", "", first.get("value", "") if isinstance(first, dict) else first)
            texts.append(" ".join(re.split(r"\n(?:```|---|\n)", text)[0].split()))
        return texts

    def findings(self, paths: Iterable[str]) -> dict[str, list[Finding]]:
        """The errors and warnings in each file that the server checked, in the order of their ends."""
        paths = [path for path in paths if self.snapshot.document(path) is not None]
        if self.session is None or not paths:
            return {}
        self.show(paths)
        return {
            path: sorted(
                (self._finding(path, each) for each in found if (each.get("severity") or 1) <= 2), key=attrgetter("end")
            )
            for path, found in self._diagnostics(paths).items()
        }

    def _diagnostics(self, paths: list[str]) -> Diagnostics:
        """A server may decline a file that the build leaves out."""
        assert self.session
        try:
            return self.session.diagnostics(paths)
        except Declined:
            half = len(paths) // 2
            return self._diagnostics(paths[:half]) | self._diagnostics(paths[half:]) if half else {}

    def _finding(self, path: str, diagnostic: dict[str, Any]) -> Finding:
        start, end = self.positions(path).span(diagnostic["range"])
        message = str(diagnostic.get("message", "")).partition("\n")[0]
        line, is_error = diagnostic["range"]["start"]["line"] + 1, (diagnostic.get("severity") or 1) == 1
        return Finding(start, end, line, str(diagnostic.get("code", "")), message, is_error)
