"""Checks a built-in write, edit or patch before it runs.

It is denied only to prevent a loss: it meets `overwrite` or `placeholder`, or would replace lines that the agent has
not seen as they are, or would write beneath an unsaved buffer. The denial offers a plan where one can do the job.
"""

import contextlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from lspedit.arguments import Apply
from lspedit.documents.committed import committed, uncommitted_lines
from lspedit.documents.disk import read_bytes
from lspedit.documents.keeping import meet
from lspedit.documents.withheld import withheld
from lspedit.hooks.events import Answer, Edit, Event, Tool
from lspedit.hooks.intent import change_of, quoted_in, replaced_whole
from lspedit.hooks.looks import files_of, is_unsaved, knows_by_stamp, saved_text
from lspedit.pipeline.call import Call
from lspedit.pipeline.check import check
from lspedit.pipeline.looks import turned_to
from lspedit.pipeline.others import marks_on
from lspedit.pipeline.overwrite import described, overwrite
from lspedit.pipeline.plans import keep_plan
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.rendering import TextForm
from lspedit.results import Refusal
from lspedit.store.views import View
from lspedit.text import document as text
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between, changed_lines, edited_lines
from lspedit.text.document import Document
from lspedit.text.merge import rebased
from lspedit.text.wording import listed_lines

_ONLY_LOSSES = Handling(only_losses=True)


def before_write(call: Call, event: Event, tool: Tool) -> Answer:
    paths, unstored = files_of(call, tool)
    whole = {call.root.resolve(each, call.cwd) for each in replaced_whole(tool)}
    # A denial would quote and store such a file, though the agent has not asked for its text.
    unstored += withheld(call.snapshot, (path for path in paths if path in whole and _is_unknown(call, path)))
    paths = [path for path in paths if path not in unstored]
    refusals = [each for path in unstored if path in whole and (each := _unstored_unseen(call, path))]

    def saved(path: str) -> Document | None:
        # The text of such a file stays in memory, where it only lets the rest of a patch be foreseen.
        return (
            Document(read_bytes(call.root.absolute(path), path) or b"") if path in unstored else saved_text(call, path)
        )

    forecast = change_of(tool, lambda given: call.root.resolve(given, call.cwd), saved) if paths else None
    change = forecast and Change(tuple(each for each in forecast.files if each.path in paths and not each.is_idle))
    if unsaved := [path for path in paths if is_unsaved(call, path)]:
        return _denial(_beneath_buffers(call, tool, change, unsaved))
    with call.store.transaction():
        for path in paths:
            meet(call.snapshot, call.store, path, call.snapshot.saved(path))
        call.store.conversations.begin(call.author, event.call_id, call.root.path, call.store.timeline.position())
    if change is None:
        refusals += _misquoted(call, tool, paths)
    elif found := _losses(call, tool, change, whole):
        refusals.append(_with_plan(call, Refusal.of_all(found), change, {each.code for each in found}))
    return _denial(Refusal.of_all(refusals)) if refusals else Answer()


def _is_unknown(call: Call, path: str) -> bool:
    is_seen = call.store.views.get(call.root.absolute(path), call.author) or knows_by_stamp(call, path)
    return not is_seen and call.snapshot.saved(path) is not None


def _denial(refusal: Refusal) -> Answer:
    return Answer(denial=f"lspedit {TextForm(refusal.result)}\nDo not get round this with another tool.")


def _losses(call: Call, tool: Tool, change: Change, whole: set[str]) -> list[Refusal]:
    for file in change.files:
        if file.before and knows_by_stamp(call, file.path):
            call.show(file.path, file.before, Coverage([(1, file.before.line_count)]))
    sent = Change(tuple(as_sent(tool, file, file.path in whole) for file in change.files))
    found = check(call, Proposal(sent, handling=_ONLY_LOSSES)).refusals
    refused = {entry.path for each in found for entry in each.result.files}
    others = (_blind(call, tool, file, file.path in whole) for file in change.files if file.path not in refused)
    return [*found, *filter(None, others)]


def as_sent(tool: Tool, file: FileChange, is_whole: bool) -> FileChange:
    """A diff shows small edits, where the agent sent one text for all that lies between them."""
    is_one_text = is_whole or (isinstance(tool, Edit) and len(tool.replacements) == 1 and not tool.replacements[0].all)
    if not (is_one_text and file.before and file.after and len(file.edits) > 1):
        return file
    start, end = file.edits[0].start, file.edits[-1].end
    new = file.after.data[start : len(file.after.data) - (len(file.before.data) - end)]
    return replace(file, edits=(text.Edit(start, end, new),))


def _blind(call: Call, tool: Tool, file: FileChange, is_whole: bool) -> Refusal | None:
    """Refuses to replace lines that the agent neither quotes nor has seen as they are now."""
    if not (document := file.before) or (quoted := quoted_in(tool, document)) is None:
        return None
    lines = (line for hunk in edited_lines(file) for line in range(hunk.old_start, hunk.old_end))
    if file.after:
        kept = {line.strip() for line in file.after.data[file.after.start :].splitlines()}
        lines = (line for line in lines if document.line(line).strip() not in kept)
    unquoted = Coverage((line, line) for line in lines if document.line(line).strip() not in quoted)
    view = call.store.views.get(call.root.absolute(file.path), call.author)
    view = turned_to(call.store, view, document) if view else View(())
    if missed := unquoted & Coverage(view.missed):
        marks = marks_on(call, file.path, document)
        if rows := [row for row in described(document, marks.added, marks.revised) if missed.touches(row[0], row[0])]:
            message = f"{file.path} has changed since you saw it, and this would replace:{listed_lines(rows)}"
            return Refusal("stale", f"{message}\nRead it again, and keep what changed.")
    unseen = unquoted - Coverage(view.shown) - Coverage(view.missed) if is_whole else None
    if unseen and (unseen := unseen & uncommitted_lines(document, committed(call.snapshot, [file.path])[file.path])):
        first, last = unseen.spans[0][0], unseen.spans[-1][1]
        rows = [(line, text.readable(document.line(line))) for line in range(first, min(last, first + 2) + 1)]
        return Refusal(
            "unseen",
            f"{file.path} holds uncommitted text that you have not seen, and this would destroy it:"
            f"{listed_lines(rows)}\nRead lines {first}-{last} first, and keep what is not yours to remove.",
        )
    return None


def _unstored_unseen(call: Call, path: str) -> Refusal | None:
    absolute = call.root.absolute(path)
    if not os.path.isfile(absolute) or not os.path.getsize(absolute) or knows_by_stamp(call, path):
        return None
    with contextlib.suppress(Refusal):
        if Document(read_bytes(absolute, path) or b"") in committed(call.snapshot, [path])[path]:
            return None
    return Refusal(
        "unseen",
        f"{path} holds uncommitted content that you have not seen as it is now, and lspedit keeps no copy of such a "
        "file. Change only the lines concerned, or ask the user.",
    )


def _copies(call: Call, path: str) -> list[Document]:
    """The earlier versions that the agent may be working from, the newest first."""
    view, current = call.store.views.get(call.root.absolute(path), call.author), call.snapshot.saved(path)
    digests = dict.fromkeys(reversed((*view.own, *view.later))) if view else {}
    return [each for each in map(call.store.versions.get, digests) if each and each != current]


def _misquoted(call: Call, tool: Tool, paths: list[str]) -> Iterator[Refusal]:
    """A tool that guesses where a quote belongs would put the old copy's text over whatever stands there now."""
    if isinstance(tool, Edit) and tool.fuzzy and len(paths) == 1 and (current := call.snapshot.saved(path := paths[0])):
        is_for_copy = any(quoted_in(tool, copy) is None for copy in _copies(call, path))
        if is_for_copy and (marks := marks_on(call, path, current)):
            rows = listed_lines(described(current, marks.added, marks.revised))
            yield Refusal("stale", f"{path} no longer holds the text that you quote:{rows}\nRead it again.")


def _with_plan(call: Call, refusal: Refusal, change: Change, codes: set[str]) -> Refusal:
    """A plan that makes the agent's edit and keeps the others' work or, failing that, one that the user can allow."""
    if "unseen" in codes:
        return refusal
    merged = [_merged(call, file) for file in change.files]
    proposal = Proposal(Change(tuple(filter(None, merged))), merges=True)
    if all(merged) and (checked := check(call, proposal)).change.files and not checked.refusals:
        goal = "To make your change and keep theirs"
    elif codes <= {"overwrite", "placeholder"}:
        proposal, goal = Proposal(change), f"Only if the user wants this as it is, with allow {sorted(codes)}"
    else:
        return refusal
    refusal.result.add_note(f"{goal}, {_applying(call, proposal)}.")
    return refusal


def _merged(call: Call, file: FileChange) -> FileChange | None:
    """What the agent changed in the copy that its text is most like, moved onto the current version."""
    if not (file.before and (after := file.after) and (copies := _copies(call, file.path))):
        return file
    copy = min(copies, key=lambda each: sum(max(b - a, d - c) for a, b, c, d in changed_lines(each, after)))
    # The tool that sent this text knows nothing of the copy's byte order mark.
    marked = copy.edited((text.Edit(copy.start, len(copy.data), after.data[after.start :]),))
    return rebased(between(file.path, copy, marked, file.moved_to), file.before)


def _applying(call: Call, proposal: Proposal) -> str:
    plan = keep_plan(call, Apply(plan=""), proposal)
    return f"apply plan {plan}: use lspedit's `apply` tool, or run `lspedit apply {plan}`"


def _beneath_buffers(call: Call, tool: Tool, on_disk: Change | None, unsaved: list[str]) -> Refusal:
    refusal = Refusal(
        "conflict", f"{', '.join(unsaved)} has unsaved text in the user's editor, and this tool would write beneath it."
    )
    with contextlib.suppress(Refusal):
        document = call.snapshot.document
        files = [rebased(file, document(file.path), may_adjoin=True) for file in (on_disk.files if on_disk else ())]
        change = Change(tuple(filter(None, files))) if files and all(files) else None
        if change is None and not replaced_whole(tool):
            exact = replace(tool, fuzzy=False) if isinstance(tool, Edit) else tool
            change = change_of(exact, lambda given: call.root.resolve(given, call.cwd), document)
        if change and not (on_disk and _losses_on_disk(call, tool, on_disk)):
            refusal.result.add_note(
                f"To make this edit in the editor, {_applying(call, Proposal(change, merges=True))}."
            )
            return refusal
    refusal.result.add_note("Use lspedit's `read` and `write`, which work on that text, or ask the user to save it.")
    return refusal


def _losses_on_disk(call: Call, tool: Tool, change: Change) -> bool:
    whole = {call.root.resolve(each, call.cwd) for each in replaced_whole(tool)}
    return any(
        overwrite(call, as_sent(tool, file, file.path in whole), change) or _blind(call, tool, file, file.path in whole)
        for file in change.files
    )
