"""Tells backends what has changed on disk. Editors do so late or, like Neovim on Linux, not at all."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable

from lspedit.documents.root import Root
from lspedit.documents.search import listing
from lspedit.documents.snapshot import Snapshot
from lspedit.lsp.codes import FILE_CHANGED, FILE_CREATED, FILE_DELETED
from lspedit.lsp.listing import changed_paths
from lspedit.lsp.rpc import Json
from lspedit.lsp.uris import canonical
from lspedit.proxy.editor import Editor
from lspedit.proxy.relay.backend import Backend, Notified
from lspedit.proxy.workspace_folders import Folders
from lspedit.results import Refusal
from lspedit.settings.folders import state_folder
from lspedit.system.files import system
from lspedit.system.paths import absolute_in, real_path

_LOOK_SECONDS = 1
# Where a look has to walk the tree, looking takes no more than a hundredth of the time.
_REST_PER_LOOK = 100

_lock = threading.Lock()


def changed_ns(path: str) -> int | None:
    """The change time, which unlike the modification time no program can set back."""
    try:
        return system.change_time(path)
    except OSError:
        return None


def catch_up(backend: Backend, folders: Folders, uri: str | None = None) -> bool:
    """Tell a backend of all that it has missed around a document, or else in its folders. False if that is nothing."""
    has_news = False
    own_root = backend.has_own_folders and canonical(backend.init_params["rootUri"] or "")
    roots = [folders.project_of(canonical(uri))] if uri else [own_root] if own_root else folders.roots
    for root in filter(None, roots):
        with contextlib.suppress(Refusal):
            files = listing(Snapshot(Root(root), folders.configuration(root), state_folder()))
            if files is not (known := backend.listings.get(root, {})):
                has_news |= tell(backend, folders, (absolute_in(root, path) for path in changed_paths(known, files)))
                backend.listings[root] = files
    return has_news


def tell(backend: Backend, folders: Folders, paths: Iterable[str]) -> bool:
    """Of these files, those that have changed since the backend last heard of them."""
    with _lock:
        changes = {path: changed for path in paths if _is_unannounced(backend, path, changed := changed_ns(path))}
        events = [
            {"uri": folders.uri_for(path), "type": kind}
            for path in changes
            for kind in _kinds(backend, path, changes[path])
        ]
        if events:
            backend.notify("workspace/didChangeWatchedFiles", {"changes": events})
        now = time.time_ns()
        for path, changed in changes.items():
            if changed is None:
                backend.notified.pop(path, None)
            else:
                backend.notified[path] = Notified(now, changed)
    return bool(events)


def pass_on(backends: Iterable[Backend], params: Json) -> None:
    """The events of an editor that does watch files."""
    paths, heard = [canonical(each["uri"]) for each in params["changes"]], time.time_ns()
    for backend in backends:
        backend.notify("workspace/didChangeWatchedFiles", params)
        backend.notified |= dict.fromkeys(filter(None, paths), Notified(time.time_ns(), heard))


def has_missed(backend: Backend, path: str, asked_ns: int) -> bool:
    """Whether a file had changed without the backend knowing when it was asked something."""
    changed, last = changed_ns(path) or 0, backend.notified.get(path)
    return changed > backend.started_ns and not (last and changed <= last.up_to_ns and last.at_ns <= asked_ns)


def watch_for_editor(editor: Editor, running: Callable[[], list[Backend]], folders: Folders) -> None:
    """Stand in for an editor that does not watch files, for as long as the process lives."""
    cost = 0.0
    while True:
        time.sleep(max(_LOOK_SECONDS, cost * _REST_PER_LOOK))
        started = time.thread_time()
        # The home folder is too large to watch unasked.
        for backend in running() if real_path(os.path.expanduser("~")) not in folders.roots else ():
            if backend.offered and catch_up(backend, folders):
                editor.refresh("diagnostics")
        cost = time.thread_time() - started


def _is_unannounced(backend: Backend, path: str, changed: int | None) -> bool:
    last = backend.notified.get(path)
    return changed is None or changed > (last.up_to_ns if last else backend.started_ns)


def _kinds(backend: Backend, path: str, changed: int | None) -> list[int]:
    """A file that the backend was never told of may be new to it."""
    if changed is None:
        return [FILE_DELETED]
    return [FILE_CHANGED] if path in backend.notified else [FILE_CREATED, FILE_CHANGED]
