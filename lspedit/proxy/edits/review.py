"""Every edit on its way to the editor passes here: versions refuse it, and the other guards ask the user."""

import contextlib
import os
from collections.abc import Sequence

from lspedit.documents.root import Root
from lspedit.documents.search import listing
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical
from lspedit.lsp.workspace_edit import steps_of, to_change, uris_in
from lspedit.pipeline.call import Call
from lspedit.pipeline.check import check
from lspedit.pipeline.proposal import Proposal
from lspedit.progress import Progress
from lspedit.proxy.buffers.editor_edits import editor_edits
from lspedit.proxy.buffers.mirror import Mirror, Moment
from lspedit.proxy.editor import Editor
from lspedit.proxy.edits.landings import Doubtful, Landings
from lspedit.proxy.edits.stamping import Stamper
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.relay.watched_files import catch_up
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.system.paths import absolute_in
from lspedit.text.change import Change
from lspedit.text.document import EMPTY

_CONCERNS_SHOWN = 5
# The edit itself makes no sense, which no answer from the user could mend.
_UNUSABLE = ("incomplete", "overlap")


class Review:
    def __init__(self, editor: Editor, mirror: Mirror, folders: Folders) -> None:
        self.moves_under_way: set[tuple[str | None, str | None]] = set()
        """The files that the newest edit moves, with their importers already seen to."""
        self._editor = editor
        self._mirror = mirror
        self._folders = folders
        self._landings = Landings(mirror, folders)

    def stamper(self, moment: Moment, backend: Backend | None) -> Stamper:
        return Stamper(self._mirror, self._folders, moment, backend)

    def prepare(self, moment: Moment, backend: Backend, about: str | None) -> Stamper:
        """Before a backend computes an edit, tell it what has changed on disk around a document."""
        catch_up(backend, self._folders, about)
        return self.stamper(moment, backend)

    def approved(
        self,
        edit: Json,
        stamper: Stamper,
        about: str | None,
        operation: str,
        progress: Progress,
        *,
        asks: bool = True,
        then: Sequence[Json] = (),
        doubtful: Doubtful | None = None,
    ) -> Json:
        """The edit with its versions, checked again after any question.

        `about` is the document of the request, and `then` are the moves that the editor makes after the edit.
        """
        stamper.versioned(edit)
        concerns: list[str] = []
        changes = {}
        later = self._by_root(list(then), about, [])
        for root, steps in self._by_root(steps_of(edit), about, concerns).items():
            try:
                with self._folders.workspace(root) as workspace, workspace.calling(progress) as call:
                    changes[root] = self.change_of(call, steps)
                    if asks:
                        # A person's editor works on the text that it shows, and never on an old copy.
                        checked = check(call, Proposal(changes[root]), allow=["overwrite"])
                        concerns += (each.message for each in checked.refusals)
                    if root in later:
                        # An entry without the move would be undone by half, so rather there is none.
                        del changes[root]
                        with contextlib.suppress(Refusal):
                            changes[root] = self.change_of(call, steps + later[root])
            except Refusal as refusal:
                if refusal.code in _UNUSABLE:
                    raise
                concerns.append(refusal.message)
        self.consent(concerns, progress)
        versioned = stamper.versioned(edit)
        for root, change in changes.items():
            self._landings.expect(root, change, operation, doubtful or {})
        moves = (step for step in steps_of(edit) if step.get("kind") == "rename")
        self.moves_under_way = {(canonical(step["oldUri"]), canonical(step["newUri"])) for step in moves}
        return versioned

    def consent(self, concerns: Sequence[str], progress: Progress) -> None:
        if not concerns:
            return
        more = f"\nAnd {len(concerns) - _CONCERNS_SHOWN} more." if len(concerns) > _CONCERNS_SHOWN else ""
        said = "\n".join(concerns[:_CONCERNS_SHOWN]) + more
        if not self._editor.choice(said, ["Apply anyway"], progress):
            raise Refusal("invalid", f"Nothing was changed. {said}")

    def _by_root(self, steps: list[Json], about: str | None, concerns: list[str]) -> dict[str, list[Json]]:
        own = about and canonical(about)
        home = self._folders.project_of(own)
        by_root: dict[str, list[Json]] = {}
        for step in steps:
            paths = [path for uri in uris_in(step) if (path := canonical(uri)) and not self._is_blank(uri, path)]
            roots = {self._folders.folder_of(path) or (home and Root(home).relative(path) and home) for path in paths}
            if len(roots) == 1 and (root := roots.pop()):
                by_root.setdefault(root, []).append(step)
            else:
                strays = (path for path in paths if path != own and not self._folders.folder_of(path))
                concerns += (f"The edit changes {path}, which is outside the workspace." for path in strays)
        return by_root

    def _is_blank(self, uri: str, path: str) -> bool:
        """A clean buffer without a file, of which a snapshot knows nothing."""
        return uri in self._mirror.buffers and not os.path.exists(path) and not self._mirror.held(path)

    def steps_for(self, root: str, change: Change) -> list[Json]:
        """The text edits of lspedit's own change, as `documentChanges`."""
        return [
            {
                "textDocument": {"uri": self._folders.uri_for(absolute_in(root, file.path))},
                "edits": editor_edits(file.before or EMPTY, file.edits, self._editor.is_neovim),
            }
            for file in change.files
            if file.edits
        ]

    def change_of(self, call: Call, steps: list[Json]) -> Change:
        def path_for(uri: str) -> str:
            return call.root.resolve(canonical(uri) or uri)

        def files_in(folder: str) -> list[str]:
            is_folder = os.path.isdir(call.root.absolute(folder))
            return [path for path in listing(call.snapshot) if path.startswith(f"{folder}/")] if is_folder else []

        change = to_change({"documentChanges": steps}, "utf-16", path_for, call.snapshot.document, files_in)
        for path in call.snapshot.buffers.unsaved_paths() & {file.path for file in change.files}:
            if call.snapshot.where(path) == "buffer" and not self._mirror.held(call.root.absolute(path)):
                raise Refusal("conflict", f"{path} is unsaved in another editor, whose text this edit does not see.")
        return change
