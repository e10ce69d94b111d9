"""`record`: enters a change in the history, and makes its outcome the copy that its author works from."""

from collections.abc import Container

from msgspec import msgpack

from lspedit.documents.commit.transaction import journal_landed
from lspedit.documents.private import touches_private
from lspedit.pipeline.call import Call
from lspedit.pipeline.looks import COPIES_KEPT, turned_to
from lspedit.pipeline.others import marks_on
from lspedit.store.journal import Source
from lspedit.store.views import View
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import named_lines
from lspedit.text.marks import Marks


def record(
    call: Call, change: Change, operation: str, *, change_id: str | None = None, restored: Container[str] = ()
) -> str:
    """Enter a change that has landed, and return its id. A commit has journaled its own, and gives `change_id`.

    The files `restored` got text back that their author did not type, so its copy of them stays as it was.
    """
    store, absolute = call.store, call.root.absolute
    change = (
        change if change_id else Change(tuple(f for f in change.files if not touches_private(f, call.configuration)))
    )
    views = [(file, _view_after(call, file)) for file in change.files if file.path not in restored]
    with store.transaction():
        if not change_id:
            paths = call.snapshot.buffers.unsaved_paths() & {file.path for file in change.files}
            unsaved = {
                absolute(f.path) for f in change.files if f.path in paths and call.snapshot.saved(f.path) != f.after
            }
            change_id = journal_landed(change, call.snapshot, store, Source(operation, call.door, call.author), unsaved)
        for file, found in views:
            store.views.clear_loss(absolute(file.path))
            if file.after is None or file.moved_to:
                store.views.drop(absolute(file.path), call.author)
            if found:
                store.views.put(absolute(file.final_path), call.author, found[0], msgpack.encode(found[1]))
    return change_id


def _view_after(call: Call, file: FileChange) -> tuple[View, Marks] | None:
    """None for a file that is gone, or that the author has changed without ever seeing it, as a rename does."""
    if file.after is None:
        return None
    if file.before is None:
        return View((file.after.digest,), shown=((1, file.after.line_count),)), Marks()
    if not (view := call.store.views.get(call.root.absolute(file.path), call.author)):
        return None
    marks, view = marks_on(call, file.path, file.before).after(file), turned_to(call.store, view, file.before)
    own = (view.own[0], *(*view.own[1:], file.after.digest)[-COPIES_KEPT:])
    shown, missed = Coverage(view.shown).after(file, is_author=True), Coverage(view.missed).outside(named_lines(file))
    return View(own, (), shown.spans, missed.spans, bool(marks)), marks
