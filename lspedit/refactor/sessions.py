"""Takes a server's edit onto the road: inside the root, and computed on the snapshot's text."""

import os
from collections.abc import Callable, Mapping, Set
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from lspedit.documents.search import listing
from lspedit.lsp.catalog import ServerSpec, no_server
from lspedit.lsp.session import Session
from lspedit.lsp.uris import path_of
from lspedit.lsp.waiting import Deadline
from lspedit.lsp.workspace_edit import to_change
from lspedit.pipeline.call import Call
from lspedit.results import Refusal
from lspedit.syntax.languages import language_for
from lspedit.text.change import Change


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
    shown = {path: snapshot.document(path) for path in differing}
    return call.servers().session(spec, listing(snapshot), shown, waiting)


_ROUNDS = 4


def checked_change(call: Call, session: Session, workspace_edit: Mapping[str, Any] | None) -> Change:
    @cache
    def path_for(uri: str) -> str:
        absolute = path_of(uri)
        if absolute is None or (path := call.root.relative(os.path.realpath(absolute))) is None:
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
