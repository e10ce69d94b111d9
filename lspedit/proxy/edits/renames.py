"""Renames of symbols that start in the editor."""

import contextlib
import time

from lspedit.arguments import Unresolved
from lspedit.documents.search import files_containing
from lspedit.lsp.answers import read_confirmations
from lspedit.lsp.rpc import POLL_SECONDS, Json
from lspedit.lsp.uris import canonical
from lspedit.lsp.workspace_edit import steps_of, with_steps
from lspedit.pipeline.call import Call
from lspedit.pipeline.reports import fill_rows
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.editor_session import EditorSession
from lspedit.proxy.edits.review import Review
from lspedit.proxy.edits.stamping import Stamper
from lspedit.proxy.handlers import Request
from lspedit.proxy.relay.backend import Backend, Backends
from lspedit.proxy.workspace_folders import Folders
from lspedit.refactor.analysis import checked_change
from lspedit.refactor.rename.renamer import complete_rename
from lspedit.results import Refusal
from lspedit.text.change import Change
from lspedit.text.document import EMPTY, Document
from lspedit.text.positions import Positions
from lspedit.text.words import WORD

_RENAME = "textDocument/rename"
_PLACES_SHOWN = 8
_ANSWERS: dict[str, Unresolved] = {"Rename those too": "rename", "Leave those": "leave"}


class Renames:
    def __init__(self, editor: Editor, mirror: Mirror, folders: Folders, backends: Backends, review: Review) -> None:
        self._editor = editor
        self._mirror = mirror
        self._folders = folders
        self._backends = backends
        self._review = review

    def rename(self, request: Request) -> Json | None:
        uri = request.params["textDocument"]["uri"]
        backend = self._renamer(uri, request)
        stamper = self._review.prepare(request.moment, backend, uri)
        absolute = canonical(uri)
        if (root := self._folders.project_of(absolute)) is None:
            edit = self._server_edit(backend, request, stamper)
        else:
            with self._folders.workspace(root) as workspace, workspace.calling(request.progress) as call:
                edit = self._whole_edit(call, call.root.resolve(absolute or uri), backend, request, stamper)
        return edit and self._review.approved(edit, stamper, uri, "rename", request.progress)

    def _renamer(self, uri: str, request: Request) -> Backend:
        for backend in self._backends.of(uri):
            while backend.is_starting:
                request.progress.stop_if_cancelled()
                time.sleep(POLL_SECONDS / 5)
            if backend.offers(_RENAME):
                return backend
        name = self._folders.name_of(canonical(uri) or uri)
        raise Refusal("no_server", f"No running server renames in {name}. `lspedit doctor` says what is missing.")

    def _server_edit(self, backend: Backend, request: Request, stamper: Stamper) -> Json | None:
        uri = request.params["textDocument"]["uri"]
        stamper.require_unchanged(uri)
        edit: Json | None = backend.result(backend.ask(_RENAME, request.params), request.progress)
        stamper.require_unchanged(uri)
        stamper.versioned(edit or {})
        return edit if steps_of(edit) else None

    def _whole_edit(self, call: Call, path: str, backend: Backend, request: Request, stamper: Stamper) -> Json | None:
        """The server's edit, with what lspedit's own search for the old name adds to it or takes away."""
        session = EditorSession(backend, self._mirror, self._folders, call.root.path, request.progress)
        with contextlib.closing(session):
            document = self._text_of(call, path)
            offset = Positions(document).offset(request.params["position"])
            name = _word_at(document, offset)
            with contextlib.suppress(Refusal):
                session.show({each: call.snapshot.document(each) for each in files_containing(call.snapshot, name)})
            session.await_ready()
            if (edit := self._server_edit(backend, request, stamper)) is None:
                return None
            change = self._completed(call, session, path, offset, request, edit) if document is not EMPTY else None
            self._require_no_new_use(name, stamper)
            if change is None or change.outcome() == checked_change(call, session, edit).outcome():
                return edit
            # The new steps carry no annotations, so the editor will not ask what the server wants confirmed.
            self._review.consent(read_confirmations(edit), request.progress)
            # Only an edit that moves no file is ever completed.
            return with_steps(edit, self._review.steps_for(call.root.path, change))

    def _text_of(self, call: Call, path: str) -> Document:
        """Empty where lspedit does not read the file, which the review then asks about."""
        with contextlib.suppress(Refusal):
            return call.snapshot.document(path) or EMPTY
        return EMPTY

    def _completed(
        self, call: Call, session: EditorSession, path: str, offset: int, request: Request, edit: Json
    ) -> Change | None:
        """None if the user takes the server's edit as it is."""
        answers = dict(_ANSWERS)
        unresolved: Unresolved = None
        while True:
            try:
                proposal = complete_rename(call, session, path, offset, request.params["newName"], unresolved, edit)
            except Refusal as refusal:
                if refusal.result.problems and not refusal.result.unresolved:
                    # Any answer gets the proposal, whose problems are then put to the user.
                    unresolved = "leave"
                    continue
                if not (refusal.result.unresolved and answers):
                    self._review.consent([refusal.message], request.progress)
                    return None
                fill_rows(call, refusal.result)
                question = _question(refusal, is_second=unresolved is not None)
                if (picked := self._editor.choice(question, list(answers), request.progress)) is None:
                    raise Refusal("incomplete", f"Nothing was renamed. {question}") from None
                unresolved = answers.pop(picked)
            else:
                errors = (f"New error at {each.path}:{each.line}: {each.message}" for each in proposal.problems or ())
                self._review.consent([*(each.message for each in proposal.refusals), *errors], request.progress)
                return proposal.change

    def _require_no_new_use(self, name: bytes, stamper: Stamper) -> None:
        """Typing in a file that the edit leaves alone matters only if that file now holds the name."""
        for key, seen in self._mirror.moment().seen.items():
            if stamper.moment.seen.get(key, seen) != seen and name in seen.buffer.current.document().data:
                stamper.require_unchanged(seen.buffer.uri)


def _word_at(document: Document, offset: int) -> bytes:
    line = document.line_at(offset)
    words = WORD.finditer(document.data, document.line_start(line), document.line_end(line))
    # No text holds a NUL, so nothing is searched for where there is no word.
    return next((word[0] for word in words if word.start() <= offset <= word.end()), b"\0")


def _question(refusal: Refusal, is_second: bool) -> str:
    places = refusal.result.unresolved or []
    rows = [
        f"{each.path}:{each.line}: {(each.text or '').strip()[:100]} ({each.reason})" for each in places[:_PLACES_SHOWN]
    ]
    if len(places) > _PLACES_SHOWN:
        rows.append(f"and {len(places) - _PLACES_SHOWN} more")
    lead = "Not all of these can be renamed safely:" if is_second else "The rename does not reach these possible uses:"
    return "\n".join([lead, *rows])
