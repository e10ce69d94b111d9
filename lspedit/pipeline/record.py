"""`record`: enters a change in the history, so that its words never count as foreign."""

from lspedit.documents.commit.transaction import journal_landed
from lspedit.documents.private import touches_private
from lspedit.pipeline.call import Call
from lspedit.pipeline.sightings import notice
from lspedit.text.change import Change
from lspedit.text.foreign import followed


def record(call: Call, change: Change, operation: str, *, is_journaled: bool = False) -> None:
    """Enter a change that has landed. A commit has journaled its own; one that an editor applied is journaled here."""
    store, absolute = call.store, call.root.absolute
    with store.transaction():
        if not is_journaled:
            change = Change(tuple(file for file in change.files if not touches_private(file, call.configuration)))
            journal_landed(change, call.root, store, operation=operation, door=call.door)
        earlier = [notice(store, absolute(file.path), file.before) if file.before else [] for file in change.files]
        for file, spans in zip(change.files, earlier, strict=True):
            store.sightings.clear_loss(absolute(file.path))
            if file.after is None or file.moved_to:
                store.sightings.drop(absolute(file.path))
            if file.after is not None:
                store.sightings.record(absolute(file.final_path), file.after.digest, followed(spans, file))
