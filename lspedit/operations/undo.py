"""`undo`: a new change that takes back an old one, all of one author's, or all since a moment."""

import os
import re
import time
from datetime import date, datetime
from datetime import time as time_of_day

from msgspec.structs import replace

from lspedit.arguments import Undo
from lspedit.operations.history import no_change_by, recorded, recorded_files
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.results import File, Refusal
from lspedit.store.journal import GIT_OPERATION, Entry
from lspedit.text.change import Change, FileChange
from lspedit.text.compose import composed
from lspedit.text.diff import between, edits_between
from lspedit.text.document import EMPTY, Document
from lspedit.text.merge import rebased
from lspedit.text.unified import unified
from lspedit.text.wording import abridged

_AGE_PART = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])[a-z]* ?")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_EVERY_CHANGE = 2**31


def run(call: Call, arguments: Undo) -> Proposal:
    proposal = Proposal(Change(), merges=True, handling=Handling(restores=True, lists_callers=True))
    if arguments.id is not None:
        entry = recorded(call, arguments.id)
        files = zip(recorded_files(call, entry), _inverse(call, entry), strict=True)
        left = tuple(_fitted(call, inverse) for file, inverse in files if not _stands_again(call, file))
        proposal.change = Change(left)
        proposal.notes += [f"Change {entry.id} has been taken back already."] * (not left)
    elif arguments.author is not None:
        proposal.change = _without_author(call, arguments.author, proposal.notes)
    else:
        # What is saved between the preview and the answer has not been agreed to.
        proposal.merges = False
        proposal.change = _as_at(call, _moment(arguments.since or ""), arguments.within, proposal.notes)
    return proposal


def is_taken_back(call: Call, entry: Entry) -> bool:
    """Whether all that a change replaced stands again, as it does after an editor's own undo."""
    try:
        return entry.whole and all(_stands_again(call, file) for file in recorded_files(call, entry))
    except Refusal:
        return False


def _stands_again(call: Call, file: FileChange) -> bool:
    current = call.snapshot.document(file.path)
    if file.moved_to and call.snapshot.document(file.moved_to):
        return False
    if current == file.before or not (current and file.before and file.after):
        return current == file.before
    undone = between(file.path, file.after, file.before).edits
    return bool(undone) and set(undone) <= set(edits_between(file.after, current))


def _fitted(call: Call, inverse: FileChange) -> FileChange:
    """Where an editor has since changed a file's line endings or given it a final one, the undo keeps to that."""
    current = call.snapshot.document(inverse.path)
    if not (current and inverse.before and inverse.after) or rebased(inverse, current, may_adjoin=True):
        return inverse
    ending = b"\r\n" if b"\r\n" in current.data else b"\n"
    last = b"" if current.ends_open else ending
    old, new = (Document(ending.join(each.data.splitlines()) + last) for each in (inverse.before, inverse.after))
    fitted = rebased(between(inverse.path, old, new, inverse.moved_to), current, may_adjoin=True)
    return fitted if fitted and fitted.edits else inverse


def _inverse(call: Call, entry: Entry) -> list[FileChange]:
    if not entry.whole:
        advice = "Restore its other files one by one from `history`."
        raise Refusal("incomplete", f"Part of change {entry.id} was forgotten, so it cannot be undone whole. {advice}")
    inverse = []
    for file in recorded_files(call, entry):
        if not all(map(call.root.still_leads_to, (file.path, file.final_path))):
            raise Refusal("stale", f"A link now stands in the path of {file.path}. Remove it, or use `history`.")
        inverse.append(between(file.final_path, file.after, file.before, file.path if file.moved_to else None))
    return inverse


def _without_author(call: Call, author: str, notes: list[str]) -> Change:
    """Each of the author's changes is taken back in memory, the newest first."""
    if not (entries := call.store.journal.changes(call.root.path, None, _EVERY_CHANGE, author)):
        raise Refusal("not_found", no_change_by(call, author))
    if by_git := [entry.id for entry in entries if entry.operation == GIT_OPERATION]:
        notes.append(f"Left to git, since they only went from one commit to another: {abridged(by_git, 5)}.")
    whole, gone = Change(), set()
    for entry in (each for each in entries if each.operation != GIT_OPERATION):
        call.progress.stop_if_cancelled()
        draft, files = call.snapshot.after(whole), []
        for inverse in _inverse(call, entry):
            current = draft.document(inverse.path)
            file = _moved_onto(inverse, current)
            if file is None or draft.blocks(file):
                raise _overlap(entry, inverse, current)
            files += [file] * (not file.is_idle)
            gone |= {inverse.path} if current is None and inverse.before and inverse.after else set()
        whole = composed(whole, Change(tuple(files)))
    if gone:
        notes.append(f"No longer there, so nothing was taken back in: {abridged(sorted(gone), 5)}.")
    return whole


def _moved_onto(inverse: FileChange, current: Document | None) -> FileChange | None:
    """What is left to take back. A file that the author made stays if others have added to it, with their lines."""
    if current is None and (inverse.deleted or inverse.before):
        return FileChange(inverse.path, None, deleted=True)
    if current == inverse.after and not inverse.moved_to:
        return FileChange(inverse.path, current)
    if inverse.before and current and current != inverse.before:
        edits = edits_between(inverse.before, EMPTY) if inverse.deleted else inverse.edits
        done = set(edits_between(inverse.before, current))
        inverse = replace(inverse, edits=tuple(edit for edit in edits if edit not in done), deleted=False)
    return rebased(inverse, current, may_adjoin=True)


def _overlap(entry: Entry, inverse: FileChange, current: Document | None) -> Refusal:
    message = (
        f"{inverse.path}: later work, which the diff shows, overlaps {entry.author}'s change {entry.id}. "
        "Undo their other changes by id, and edit this place by hand."
    )
    diff = unified(between(inverse.path, inverse.before, current))
    return Refusal("stale", message, files=[File(inverse.path, diff=diff, code="stale", message=message)])


def _moment(given: str) -> float:
    text = given.strip().lower().removesuffix("ago")
    if text and not _AGE_PART.sub("", text):
        return time.time() - sum(float(count) * _SECONDS[unit] for count, unit in _AGE_PART.findall(text))
    try:
        if re.match(r"\d\d?:", text):
            return datetime.combine(date.today(), time_of_day.fromisoformat(text.zfill(5))).timestamp()
        return datetime.fromisoformat(given.strip()).timestamp()
    except ValueError, OverflowError:
        examples = "an age such as 10m or 2h, a time such as 14:30, or a date and time such as 2027-01-05T14:30"
        raise Refusal("invalid", f"{given!r} is not a time. Give {examples}.") from None


def _as_at(call: Call, moment: float, within: list[str], notes: list[str]) -> Change:
    places = [os.path.normpath(call.root.absolute(call.path(each))) for each in within] or [call.root.path]
    then = {period.path: period for place in places for period in call.store.timeline.standing(place, moment)}
    if not then:
        advice = "`history` with a path lists the versions that it has."
        raise Refusal(
            "not_found", f"The record holds nothing of {abridged(within, 3) or 'this root'} so early. {advice}"
        )
    known = {period.path for place in places for period in call.store.timeline.standing(place)}
    files, left = [], [call.root.relative(each) or each for each in known - then.keys()]
    for absolute, period in sorted(then.items()):
        path = call.root.relative(absolute) or absolute
        try:
            is_in_place = call.root.still_leads_to(path)
            current = call.snapshot.document(path) if is_in_place else None
        except Refusal:
            is_in_place = False
        if not is_in_place:
            left.append(path)
        elif period.digest != (current and current.digest):
            files.append(between(path, current, call.store.versions.get(period.digest) if period.digest else None))
    if left:
        notes.append(f"Left as they are, since the record cannot bring them back to then: {abridged(sorted(left), 5)}.")
    return Change(tuple(files))
