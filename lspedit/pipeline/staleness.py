"""The one version check: an edit lands only on the text that it was computed on, or by a merge that was asked for."""

import time

from lspedit.pipeline.call import Call, Receipt
from lspedit.pipeline.proposal import Proposal
from lspedit.results import File, Refusal
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between
from lspedit.text.document import Document
from lspedit.text.merge import rebased
from lspedit.text.unified import unified

_RACE_SECONDS = 300
_READ_AGAIN = "Read it again, and keep what changed."


def check_versions(call: Call, proposal: Proposal) -> tuple[Change, list[Refusal], bool]:
    """The files that pass, on their current versions; the refusals of the others; and whether a merge settles those."""
    change, may_merge = proposal.change, not proposal.searched
    passed, refusals, can_merge = [], [], may_merge
    vacated = {file.path for file in change.files if file.deleted or file.moved_to}
    for file in change.files:
        current = call.snapshot.document(file.path)
        merged = rebased(file, current, may_adjoin=proposal.handling.restores)
        if file.moved_to and file.moved_to not in vacated and call.snapshot.blocks(file):
            refusals.append(stale(call, file.moved_to, None, "Move that file away first."))
            can_merge = False
        elif merged and ((proposal.merges and may_merge) or current == file.before):
            passed.append(merged)
        elif merged and may_merge:
            call.store.views.clear_loss(call.root.absolute(file.path))
            refusals.append(stale(call, file.path, file.before, "Your edit is clear of that change."))
        else:
            lost_again = proposal.handling.counts_races and not merged and _lost_again(call, file)
            refusal = stale(call, file.path, file.before)
            refusals.append(_race(file, current) if lost_again and current else refusal)
            can_merge = False
    return Change(tuple(passed)), refusals, can_merge


def stale(call: Call, path: str, base: Document | None, advice: str = _READ_AGAIN) -> Refusal:
    """Refuse what was computed on `base`, showing what has changed since."""
    current = (call.draft.base if call.draft else call.snapshot).document(path)
    if current is None:
        return Refusal("stale", f"{path} has been deleted or moved. `history` still has its text.").about(path)
    last = call.store.timeline.periods(call.root.absolute(path), 2)
    is_own = base and [each.digest for each in last] == [current.digest, base.digest] and last[0].author == call.author
    with call.store.transaction():
        # A tag can outlive the connection that read it, and then stands for the caller's first look.
        if base and not call.store.views.get(call.root.absolute(path), call.author):
            call.show(path, base, Coverage())
        call.show(path, current, Coverage())
    message = f"{path} has {'changed' if base else 'been created'} meanwhile, as the diff shows. {advice}"
    message += " That change was your own: each write answers with the tag to go on with." * bool(is_own)
    diff = unified(between(path, base, current))
    return Refusal("stale", message, files=[File(path, diff=diff, code="stale", message=message)])


def current_receipt(call: Call, path: str, tag: str) -> Receipt:
    """What a tag covers in `call.snapshot`. In a batch, the tag names the file as it was before the batch."""
    drafted = call.draft and call.draft.file(path)
    if drafted and drafted.before and drafted.after:
        receipt = call.receipt(drafted.path, tag)
        if receipt.document != drafted.before:
            raise stale(call, drafted.path, receipt.document)
        return Receipt(drafted.after, receipt.coverage.after(drafted, is_author=False))
    receipt = call.receipt(path, tag)
    if receipt.document != call.snapshot.document(path):
        if path in call.snapshot.drafts:
            raise Refusal("overlap", f"An earlier step moved, deleted or made {path}. Name the file as it stands now.")
        raise stale(call, path, receipt.document)
    return receipt


def require_current(call: Call, path: str, tag: str | None) -> Document:
    """A file's current version, which must be the one that the tag names if there is a tag."""
    return call.document(path) if tag is None else current_receipt(call, path, tag).document


def _lost_again(call: Call, file: FileChange) -> bool:
    if file.before is None:
        return False
    absolute = call.root.absolute(file.path)
    last = call.store.views.last_loss(absolute)
    call.store.views.record_loss(absolute, file.before.digest)
    # The same edit sent twice has lost once.
    return last is not None and last[0] != file.before.digest and time.time() - last[1] <= _RACE_SECONDS


def _race(file: FileChange, current: Document) -> Refusal:
    message = (
        f"{file.path}: for the second time in a row, someone changed the very lines of your edit. "
        "Stop and report this to the user, with the current text and your proposed diff, both attached."
    )
    entry = File(file.path, text=current.text, diff=unified(file), code="race", message=message)
    return Refusal("race", message, files=[entry])
