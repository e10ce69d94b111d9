"""The edits that go with files that the editor is about to move, make or delete."""

import os

from lspedit.documents.search import listing
from lspedit.lsp.catalog import merged
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical
from lspedit.lsp.workspace_edit import steps_of, uris_in
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.review import Review
from lspedit.proxy.handlers import Request
from lspedit.proxy.relay.backend import Backends
from lspedit.proxy.relay.features import wanted_files
from lspedit.proxy.relay.routing import Fanout
from lspedit.proxy.workspace_folders import Folders
from lspedit.refactor.move.importers import with_importers
from lspedit.refactor.registry import updates_imports
from lspedit.results import Refusal

_PLACES_SHOWN = 8


class FileOperations:
    def __init__(self, editor: Editor, folders: Folders, backends: Backends, review: Review) -> None:
        self._editor = editor
        self._folders = folders
        self._backends = backends
        self._review = review

    def before(self, request: Request) -> Json | None:
        files = [
            file
            for file in request.params["files"]
            if (canonical(file.get("oldUri", "")), canonical(file.get("newUri", "")))
            not in self._review.moves_under_way
        ]
        self._review.moves_under_way = set()
        if not files:
            return None
        about = files[0].get("oldUri") or files[0]["uri"]
        candidates = dict.fromkeys([*self._backends.of(about), *self._backends.all])
        wanted = {
            backend: own
            for backend in candidates
            if backend.offers(request.method) and (own := wanted_files(request.method, files, backend.capabilities))
        }
        stampers = {backend: self._review.prepare(request.moment, backend, about) for backend in wanted}
        asked = {each: each.ask(request.method, request.params | {"files": own}) for each, own in wanted.items()}
        fanout = Fanout(list(wanted), request.method, None, asked)
        whole: Json = {}
        for backend, edit in fanout.answers(request.progress):
            if steps := _apart_from(whole, steps_of(edit)):
                edit = stampers[backend].versioned(edit | {"documentChanges": steps})
                whole = merged(edit, whole) | {"documentChanges": steps_of(whole) + steps_of(edit)}
        is_seen_to = any(updates_imports(uri) for step in steps_of(whole) for uri in uris_in(step))
        if not is_seen_to and (steps := _apart_from(whole, self._python_imports(files, request))):
            whole["documentChanges"] = steps_of(whole) + steps
        stamper = self._review.stamper(request.moment, None)
        moves = [file | {"kind": "rename"} for file in files if "oldUri" in file]
        return self._review.approved(whole, stamper, about, "move", request.progress, then=moves) if whole else None

    def _python_imports(self, files: list[Json], request: Request) -> list[Json]:
        """Python's servers leave these out, as ty does for a move to another package."""
        olds = [(canonical(file.get("oldUri", "")) or "", file) for file in files]
        moves = [file | {"kind": "rename"} for old, file in olds if updates_imports(old) or os.path.isdir(old)]
        if not moves or not (root := self._folders.project_of(canonical(moves[0]["oldUri"]))):
            return []
        try:
            with self._folders.workspace(root) as workspace, workspace.calling(request.progress) as call:
                sources = (f"{call.root.absolute(path)}/" for path in listing(call.snapshot) if updates_imports(path))
                moving = tuple(f"{old}/" for old, _ in olds if old)
                if not any(source.startswith(moving) for source in sources):
                    return []
                proposal = with_importers(call, self._review.change_of(call, moves), "leave", asks_servers=False)
        except Refusal as refusal:
            self._editor.show(f"No import was updated for this move. {refusal.message}")
            return []
        if left := [f"{each.path}:{each.line}" for each in proposal.unresolved or ()]:
            shown = ", ".join(left[:_PLACES_SHOWN])
            self._editor.show(f"The move may break {len(left)} place(s) that were not updated. Check {shown}.")
        return self._review.steps_for(root, proposal.change)


def _apart_from(edit: Json, steps: list[Json]) -> list[Json]:
    """A second edit of one file would be counted on text that the first has changed."""
    edited = {canonical(uri) for step in steps_of(edit) for uri in uris_in(step)}
    return [step for step in steps if edited.isdisjoint(map(canonical, uris_in(step)))]
