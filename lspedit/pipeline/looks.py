"""Keeps each agent's view of a file up to date as it is shown versions of it."""

from msgspec.structs import replace

from lspedit.store.store import Store
from lspedit.store.views import View
from lspedit.text.coverage import Coverage
from lspedit.text.diff import changed_lines
from lspedit.text.document import Document

COPIES_KEPT = 4


def look(store: Store, absolute: str, author: str, document: Document, shown: Coverage) -> None:
    """Note that an agent was shown some lines of a stored version."""
    view = turned_to(store, store.views.get(absolute, author) or View((document.digest,)), document)
    known, missed = Coverage(view.shown) | shown, Coverage(view.missed) - shown
    store.views.put(absolute, author, replace(view, shown=known.spans, missed=missed.spans))


def turned_to(store: Store, view: View, document: Document) -> View:
    """A view with its lines numbered as in another version, of which the agent has seen nothing yet."""
    if view.latest == document.digest:
        return view
    shown = missed = Coverage()
    if latest := store.versions.get(view.latest):
        hunks = changed_lines(latest, document)
        shown = Coverage(view.shown).outside(hunks)
        missed = Coverage(view.missed).outside(hunks) | Coverage((each.new_start, each.new_end - 1) for each in hunks)
    later = (*view.later, document.digest)[-COPIES_KEPT:]
    return replace(view, later=later, shown=shown.spans, missed=missed.spans)
