"""What a language server says about one snapshot, in paths and byte offsets, and its edits as a `Change`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from lspedit.documents.disk import read_bytes
from lspedit.documents.protection import DEPENDENCY_FOLDERS
from lspedit.documents.search import listing
from lspedit.documents.snapshot import Snapshot
from lspedit.lsp.answers import Malformed, ServerLocation, has_capability, read_diagnostics, read_hover, read_locations
from lspedit.lsp.catalog import ServerSpec, no_server
from lspedit.lsp.session import Declined, Session
from lspedit.lsp.uris import path_of, uri_of
from lspedit.lsp.waiting import Deadline
from lspedit.lsp.workspace_edit import to_change
from lspedit.pipeline.call import Call
from lspedit.results import Refusal
from lspedit.syntax.languages import language_for
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.system.paths import absolute_in, real_path
from lspedit.text.change import Change
from lspedit.text.document import EMPTY, Document
from lspedit.text.notebook import as_python, is_in_cells, is_notebook
from lspedit.text.positions import Positions

FileOffset = tuple[str, int]


class Location(NamedTuple):
    """Bytes that a server pointed at. The path is absolute if it is not the project's own code."""

    path: str
    start: int
    end: int

    @property
    def is_outside(self) -> bool:
        return os.path.isabs(self.path)


class Diagnostic(NamedTuple):
    start: int
    end: int
    line: int
    code: str
    message: str
    is_error: bool
    number: int = 0
    """Its place in the server's report, which keeps two that are alike from being compared by `raw`."""
    raw: Any = None


FileDiagnostics = Mapping[str, list[Diagnostic]]
"""By path. A file that the server did not check has no entry."""


class Analysis:
    """Without a session, or where the server lacks a feature, every question gets an empty answer."""

    def __init__(self, snapshot: Snapshot, session: Session | None) -> None:
        self.snapshot = snapshot
        self.session = session
        self.is_after_change = False
        """Then a call that does not fit a definition may be one that the change has broken."""
        self.hierarchy_answers: dict[tuple[str, FileOffset], Any] = {}
        self._shown: dict[str, Document | None] = {}
        self._positions: dict[str, Positions] = {}
        self._paths: dict[str, str] = {}

    def offers(self, feature: str) -> bool:
        return self.session is not None and has_capability(self.session.capabilities, f"{feature}Provider")

    def show(self, paths: Iterable[str]) -> None:
        documents = {path: self.snapshot.document(path) for path in paths}
        if changed := {path: now for path, now in documents.items() if self._shown.get(path, False) != now}:
            self._shown |= changed
            if self.session:
                self.session.show(_as_served(changed))

    def turn_to(self, snapshot: Snapshot) -> None:
        """From here on, ask about another state of the workspace."""
        self.snapshot, self.is_after_change = snapshot, True
        self._positions.clear()
        self.hierarchy_answers.clear()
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

    def at(self, path: str, offset: int) -> dict[str, Any]:
        """A server that read the file by itself may count its offsets otherwise, so it is shown the text."""
        if path not in self._shown and not os.path.isabs(path):
            self.show([path])
        uri = uri_of(self._absolute(_served_path(path)))
        return {"textDocument": {"uri": uri}, "position": self.positions(path).position(offset)}

    def ask(self, feature: str, method: str, questions: Sequence[Any]) -> list[Any]:
        if self.session is None or not questions or not self.offers(feature):
            return [None] * len(questions)
        return _answered(self.session.request_all, [(method, params) for params in questions])

    def locate(self, feature: str, occurrences: Sequence[Occurrence]) -> dict[Occurrence, list[Location]]:
        """The answers to `definition` or `implementation`."""
        found = self.locations(feature, [(each.path, each.start) for each in occurrences])
        return dict(zip(occurrences, found, strict=True))

    def locations(self, feature: str, places: Sequence[FileOffset]) -> list[list[Location]]:
        replies = self.ask(feature, f"textDocument/{feature}", [self.at(*place) for place in places])
        return [list(map(self.location, read_locations(reply))) for reply in replies]

    def references(self, places: Sequence[FileOffset]) -> list[Location]:
        questions = [self.at(*place) | {"context": {"includeDeclaration": True}} for place in places]
        replies = self.ask("references", "textDocument/references", questions)
        return [self.location(each) for reply in replies for each in read_locations(reply)]

    def location(self, given: ServerLocation) -> Location:
        """A place that the project does not have would pass for another symbol's definition, so it is refused."""
        path = self._path(given.path)
        document, (line, column) = self.document(path), (given.range["start"][key] for key in ("line", "character"))
        start, end = self.positions(path).span(given.range)
        if document is EMPTY:
            fits = os.path.isabs(path) or path in self.snapshot.drafts or os.path.lexists(self._absolute(path))
        else:
            is_in_text = 0 <= line <= document.line_count and 0 <= column <= len(document.line(line + 1))
            fits = os.path.isabs(path) or (is_in_text and start <= end)
        if not fits:
            raise Malformed("location", f"{path} has no such place as {line + 1}:{column + 1}")
        return Location(path, start, end)

    def _absolute(self, path: str) -> str:
        return absolute_in(self.snapshot.root.path, path)

    def _path(self, given: str) -> str:
        if given not in self._paths:
            absolute = _own_path(real_path(given, self.snapshot.root.path))
            path = self.snapshot.root.relative(absolute)
            is_own = path and DEPENDENCY_FOLDERS.keys().isdisjoint(path.split("/"))
            self._paths[given] = path if path and is_own else absolute.replace(os.sep, "/")
        return self._paths[given]

    def hovers(self, places: Sequence[FileOffset]) -> list[str]:
        return list(map(read_hover, self.ask("hover", "textDocument/hover", [self.at(*place) for place in places])))

    def diagnostics(self, paths: Iterable[str]) -> FileDiagnostics:
        """The errors and warnings in each file, in the order of their ends."""
        session, paths = self.session, [path for path in paths if self.snapshot.document(path) is not None]
        if session is None or not paths:
            return {}
        self.show(paths)
        # A server may decline a file that the build leaves out.
        served = _answered(lambda some: list(session.diagnostics(some).items()), list(map(_served_path, paths)))
        reports = ((_own_path(path), report) for path, report in filter(None, served))
        return {path: sorted(self._diagnostics(path, report), key=attrgetter("end")) for path, report in reports}

    def _diagnostics(self, path: str, report: Any) -> Iterator[Diagnostic]:
        for number, (each, raw) in enumerate(zip(read_diagnostics(report), report, strict=True)):
            if (severity := each.severity or 1) <= 2:
                start, end = self.positions(path).span(each.range)
                line, message = self.document(path).line_at(start), each.message.partition("\n")[0]
                yield Diagnostic(start, end, line, str(each.code or ""), message, severity == 1, number, raw)


def _served_path(path: str) -> str:
    """A server gets a notebook's cells as a Python file of their own, beside it."""
    return f"{path}.py" if is_notebook(path) else path


def _own_path(served: str) -> str:
    return served.removesuffix(".py") if is_notebook(served.removesuffix(".py")) else served


def _as_served(documents: Mapping[str, Document | None]) -> dict[str, Document | None]:
    def served(path: str, document: Document | None) -> Document | None:
        if not (document and is_notebook(path)):
            return document
        # The first line is a marker, which can make room for the names that every kernel has.
        code = as_python(document.data) if is_in_cells(path, document) else b""
        return Document(b'display = get_ipython = eval("")\n' + code.partition(b"\n")[2])

    return {_served_path(path): served(path, document) for path, document in documents.items()}


def _answered[Question](ask: Callable[[list[Question]], list[Any]], questions: list[Question]) -> list[Any]:
    """The answers, with None for each question that the server declines."""
    try:
        return ask(questions)
    except Declined:
        half = len(questions) // 2
        return [*_answered(ask, questions[:half]), *_answered(ask, questions[half:])] if half else [None]


@contextmanager
def analysis_for(call: Call, path: str) -> Iterator[tuple[Analysis, Refusal | None]]:
    """An analysis by a file's primary server. Where there is none, one by syntax alone, and the reason."""
    with ExitStack() as stack:
        session, absence = None, None
        try:
            session = stack.enter_context(open_session(call, path))
        except Refusal as refusal:
            if refusal.code != "no_server":
                raise
            absence = refusal
        yield Analysis(call.snapshot, session), absence


def open_session(call: Call, path: str, patience: float | None = None) -> AbstractContextManager[Session]:
    """The primary server of a file's language. `patience` bounds the whole session, in seconds."""
    language = language_for(path)
    spec = next((spec for spec in call.servers().specs(language) if not spec.companion), None)
    if spec is None:
        raise no_server(path, language, call.root.path, call.configuration)
    return session_with(call, spec, patience)


def session_with(call: Call, spec: ServerSpec, patience: float | None = None) -> AbstractContextManager[Session]:
    snapshot, waiting = call.snapshot, Deadline(call.progress, patience)
    differing = sorted(path for path in snapshot.differs_from_disk() if spec.serves(language_for(path)))
    shown = _as_served({path: snapshot.document(path) for path in differing})
    return call.servers().session(spec, listing(snapshot), shown, waiting)


_ROUNDS = 4


def checked_change(call: Call, session: Session, workspace_edit: Mapping[str, Any] | None) -> Change:
    @cache
    def path_for(uri: str) -> str:
        absolute = path_of(uri)
        if absolute is None or (path := call.root.relative(_own_path(real_path(absolute, call.root.path)))) is None:
            raise Refusal(
                "outside",
                f"{session.name} would change {absolute or uri}, which is outside the root, {call.root.path}. "
                "Change only what this project defines, or name a wider root.",
            )
        return path

    def files_in(folder: str) -> list[str]:
        walk = os.walk(call.root.absolute(folder))
        return sorted(call.root.resolve(os.path.join(parent, name)) for parent, _, names in walk for name in names)

    return to_change(workspace_edit, session.encoding, path_for, call.snapshot.document, files_in)


def settled_change(
    call: Call, session: Session, shown: Set[str], ask: Callable[[], Mapping[str, Any] | None]
) -> Change:
    """Ask for an edit until the server has been shown every file that it edits.

    A file that the server read from disk by itself may differ from the snapshot's, in age, encoding or BOM.
    """
    for _ in range(_ROUNDS):
        change = checked_change(call, session, ask())
        unshown = {file.path: file.before for file in change.files if file.before and file.path not in shown}
        if not unshown:
            return change
        session.show(unshown)
        shown = {*shown, *unshown}
    raise Refusal("incomplete", f"{session.name} edits other files each time that it is asked. Edit with `write`.")
