"""Renames of symbols that start in the editor."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from lspedit.arguments import Unresolved
from lspedit.documents.search import files_containing
from lspedit.lsp.answers import read_confirmations
from lspedit.lsp.rpc import POLL_SECONDS, Json
from lspedit.lsp.uris import canonical
from lspedit.lsp.workspace_edit import steps_of, with_steps
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import fill_rows
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.doubts import answer_to, for_preview, place_of
from lspedit.proxy.edits.editor_session import EditorSession
from lspedit.proxy.edits.landings import Doubtful
from lspedit.proxy.edits.review import Review
from lspedit.proxy.edits.stamping import Stamper
from lspedit.proxy.handlers import Request
from lspedit.proxy.relay.backend import Backend, Backends
from lspedit.proxy.workspace_folders import Folders
from lspedit.refactor.analysis import checked_change
from lspedit.refactor.rename.renamer import complete_rename
from lspedit.refactor.unresolved import is_manual
from lspedit.results import Place, Refusal
from lspedit.text.change import Change
from lspedit.text.document import EMPTY, Document
from lspedit.text.positions import Positions
from lspedit.text.words import WORD

_RENAME = "textDocument/rename"


class _Whole(NamedTuple):
    edit: Json | None
    doubtful: Doubtful | None = None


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
            edit, doubtful = self._server_edit(backend, request, stamper), None
        else:
            with self._folders.workspace(root) as workspace, workspace.calling(request.progress) as call:
                edit, doubtful = self._whole_edit(call, call.root.resolve(absolute or uri), backend, request, stamper)
        return edit and self._review.approved(edit, stamper, uri, "rename", request.progress, doubtful=doubtful)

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

    def _whole_edit(self, call: Call, path: str, backend: Backend, request: Request, stamper: Stamper) -> _Whole:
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
                return _Whole(None)
            complete = partial(
                complete_rename, call, session, path, offset, request.params["newName"], server_edit=edit
            )
            change, preview = self._completed(call, complete) if document is not EMPTY else (None, None)
            self._require_no_new_use(name, stamper)
            if not preview and (change is None or change.outcome() == checked_change(call, session, edit).outcome()):
                return _Whole(edit)
            # The new steps carry none of its annotations, so the editor will not ask what the server wants confirmed.
            self._review.consent(read_confirmations(edit), request.progress)
            whole = preview or _Whole(with_steps(edit, self._review.steps_for(call.root.path, change or Change())))
            # Of the edits that move a file, only one that takes a class's own along is ever completed.
            moves = [step for step in steps_of(edit) if step.get("kind") == "rename"]
            return whole._replace(edit=with_steps(whole.edit or {}, [*steps_of(whole.edit), *moves]))

    def _text_of(self, call: Call, path: str) -> Document:
        """Empty where lspedit does not read the file, which the review then asks about."""
        with contextlib.suppress(Refusal):
            return call.snapshot.document(path) or EMPTY
        return EMPTY

    def _completed(self, call: Call, complete: Callable[[Unresolved], Proposal]) -> tuple[Change | None, _Whole | None]:
        """The change, or else an edit for the editor's preview. Neither if the user takes the server's as it is."""
        rows: list[Place] = []
        try:
            proposal = complete(None)
        except Refusal as refusal:
            if not (refusal.result.unresolved or refusal.result.problems):
                self._review.consent([refusal.message], call.progress)
                return None, None
            fill_rows(call, refusal.result)
            rows = refusal.result.unresolved or []
            is_asked = rows and not self._editor.says("previewsDoubts")
            # Any answer gets the proposal, whose problems are then put to the user.
            answer = answer_to(self._editor, call.root.path, rows, call.progress) if is_asked else "leave"
            proposal = complete(answer)
            if answer != "leave":
                self._review.consent(_unseen_places(proposal.change, complete("leave").change, rows), call.progress)
        if not (rows and self._editor.says("previewsDoubts")):
            self._review.consent(_concerns(proposal), call.progress)
            return proposal.change, None
        widest = complete([place_of(each) for each in rows if not is_manual(each)])
        # An error that a tick mends is none to ask about.
        unmended = set(_concerns(widest))
        errors = [each for each in _concerns(proposal) if each in unmended]
        self._review.consent(list(dict.fromkeys([*(each.message for each in widest.refusals), *errors])), call.progress)
        return None, _Whole(*for_preview(self._folders, call.root.path, proposal.change, widest.change, rows))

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


def _unseen_places(chosen: Change, sure: Change, rows: list[Place]) -> list[str]:
    """A definition that the user has chosen takes its uses along, which were not in the list."""

    def places(change: Change) -> dict[str, None]:
        starts = ((file, edit.start) for file in change.files for edit in file.edits)
        return {f"{file.path}:{(file.before or EMPTY).line_at(start)}": None for file, start in starts}

    seen = {*places(sure), *map(place_of, rows)}
    return [
        f"This renames {place} too, a use of a definition that you chose."
        for place in places(chosen)
        if place not in seen
    ]


def _concerns(proposal: Proposal) -> list[str]:
    errors = (f"New error at {each.path}:{each.line}: {each.message}" for each in proposal.problems or ())
    return [*(each.message for each in proposal.refusals), *errors]
