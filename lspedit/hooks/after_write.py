"""Records what a built-in write, edit or patch has done, and tells the agent what that broke, if anything."""

import contextlib
from collections.abc import Iterator
from itertools import combinations

from msgspec.structs import replace

from lspedit.documents.keeping import meet
from lspedit.documents.protection import protection
from lspedit.hooks.before_write import as_sent
from lspedit.hooks.events import Answer, Event, Tool, Write
from lspedit.hooks.intent import change_of
from lspedit.hooks.looks import files_of, note_unstored
from lspedit.operations.dispatch import find_impact
from lspedit.pipeline.call import Call
from lspedit.pipeline.guards import syntax
from lspedit.pipeline.overwrite import overwrite
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.pipeline.record import record
from lspedit.pipeline.reports import fill_rows
from lspedit.rendering import TextForm
from lspedit.results import Refusal, Result
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between
from lspedit.text.notebook import cells_of, is_notebook

_OPERATIONS = {"Write": "write", "Edit": "edit", "Patch": "patch", "NotebookEdit": "edit"}
_VERSIONS_TRIED = 6


def after_write(call: Call, event: Event, tool: Tool) -> Answer:
    paths, unstored = files_of(call, tool)
    with call.store.transaction():
        began = call.store.conversations.end(call.author, event.call_id)
        if not began or event.failed:
            return Answer()
        for path in unstored:
            note_unstored(call, path)
        for path in paths:
            meet(call.snapshot, call.store, path, call.snapshot.saved(path))
    change = _done(call, tool, paths, began.position)
    if not change.files:
        return Answer()
    # The user may have saved while the client waited for their approval.
    late = [
        each for file in change.files if (each := overwrite(call, as_sent(tool, file, isinstance(tool, Write)), change))
    ]
    change_id = record(call, change, _OPERATIONS[type(tool).__name__])
    for file in change.files:
        if file.after and (
            isinstance(tool, Write) or not call.store.views.get(call.root.absolute(file.final_path), call.author)
        ):
            call.show(file.final_path, file.after, Coverage([(1, file.after.line_count)] * isinstance(tool, Write)))
    told = [each.message.rpartition("\n")[0].replace("would undo", "undid") for each in late]
    told += [f"To bring that back, undo {change_id}."] * bool(late)
    told += _consequences(call, change)
    return Answer(remark="lspedit: " + "\n".join(told) if told else None)


def _done(call: Call, tool: Tool, paths: list[str], position: int) -> Change:
    """What the tool did. Where others saved a file too, it is the step that the tool's input explains, or the last."""
    files = {}
    for path in paths:
        periods = [each for each in call.store.timeline.periods(call.root.absolute(path)) if not each.unsaved]
        since = periods[: sum(each.id > position for each in periods) + 1]
        versions = [call.store.versions.get(each.digest) if each.digest else None for each in reversed(since)]
        if len(versions) > 1:
            *earlier, newest = versions
            # A tool may empty its file first, so a step can pass over some versions.
            tried = [each for each in earlier if each is earlier[0] or each is None or each.data] + [newest]
            steps = (between(path, old, new) for old, new in reversed(list(combinations(tried[-_VERSIONS_TRIED:], 2))))
            explained = (step for step in steps if len(earlier) > 1 and _explains(call, tool, step))
            last = next((each for each in reversed(earlier) if each and each.data), earlier[0])
            files[path] = next(explained, None) or between(path, last, newest)
    return Change(tuple(file for file in files.values() if not file.is_idle))


def _explains(call: Call, tool: Tool, step: FileChange) -> bool:
    forecast = change_of(tool, lambda given: call.root.resolve(given, call.cwd), lambda _: step.before)
    return forecast is not None and forecast.outcome().get(step.path) == step.after


def _consequences(call: Call, change: Change) -> Iterator[str]:
    for file in change.files:
        if file.before and (reason := protection(file.path, file.before, call.configuration)):
            yield reason.partition(" (The user can add")[0]
        elif errors := syntax(file):
            yield errors.message.replace("would get a", "now has a")
    call, change = replace(call, snapshot=call.snapshot.with_cells()), Change(tuple(map(_in_cells, change.files)))
    proposal = Proposal(change, handling=Handling(lists_callers=True))
    with contextlib.suppress(Refusal):
        find_impact(call, proposal, change)
        broken = [caller for caller in proposal.callers or () if caller.verdict == "broken"]
        if broken or proposal.problems:
            result = Result("ok", callers=broken or None, problems=proposal.problems)
            fill_rows(call, result)
            yield f"This edit broke something.\n{TextForm(result)}"


def _in_cells(file: FileChange) -> FileChange:
    if not is_notebook(file.path):
        return file
    return between(file.path, file.before and cells_of(file.before), file.after and cells_of(file.after))
