"""Takes a proposal through `check` to its end: a refusal, a preview, or the commit with its record and report."""

import time
from collections.abc import Callable
from functools import partial
from typing import Self
lazy import threading

from msgspec.structs import replace

from lspedit.arguments import Changing, name_of
from lspedit.documents.commit.transaction import commit, save_buffers
from lspedit.documents.disk import Outdated
from lspedit.limits import FILES_PER_CHANGE
from lspedit.pipeline.call import Call
from lspedit.pipeline.check import Checked, check
from lspedit.pipeline.plans import keep_plan
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.record import record
from lspedit.pipeline.reports import add_diffs, add_rows, add_tags, applied, move_back, previewed, rows_of, unchanged
from lspedit.results import File, Refusal, Result
from lspedit.store.journal import Source
from lspedit.text.change import Change
from lspedit.text.unified import unified

_PATIENCE_SECONDS = 2.0

FindImpact = Callable[[Call, Proposal, Change], None]
"""Puts on a proposal the callers and errors that follow from it. That needs servers, which the pipeline lacks."""


def land(call: Call, arguments: Changing, proposal: Proposal, find_impact: FindImpact) -> Result:
    if len(proposal.change.files) > FILES_PER_CHANGE:
        raise Refusal("too_large", f"A change holds {FILES_PER_CHANGE:,} files at most. Split it into several calls.")
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.001
    while True:
        checked = check(call, proposal, arguments.allow)
        if checked.refusals:
            raise refusal_with_plan(call, arguments, proposal, checked)
        if not (change := checked.change).files:
            return unchanged(call, proposal)
        if arguments.dry_run or proposal.handling.needs_review:
            find_impact(call, proposal, change)
            return previewed(call, proposal, change, keep_plan(call, arguments, proposal))
        try:
            return _committed(call, arguments, proposal, change, find_impact)
        except Outdated as outdated:
            if time.monotonic() > deadline:
                advice = "Try again when it has finished."
                raise Refusal("busy", f"A program keeps writing {outdated.path}. {advice}") from None
            time.sleep(pause)
            call.snapshot, pause = call.snapshot.renewed(), min(pause * 1.5, 0.02)


def _committed(call: Call, arguments: Changing, proposal: Proposal, change: Change, find_impact: FindImpact) -> Result:
    call.progress.stop_if_cancelled()
    operation, restores = name_of(type(arguments)), proposal.handling.restores
    stored, storing = call.snapshot.to_store(change), call.on_stored_files()
    # What is found belongs to this attempt alone.
    proposal = replace(proposal)
    # A server is shown the text of an edited file, but looks at the disk for one that comes or goes.
    only_edits = all(file.before and file.after and not file.moved_to for file in change.files)
    impact = _Meanwhile(partial(find_impact, call, proposal, change), only_edits and proposal.handling.lists_callers)
    with impact:
        done = commit(
            stored, storing.snapshot, call.store, Source(operation, call.door, call.author), restores=restores
        )
        result = applied(call, proposal, change, done)
        # The change has landed, so nothing that fails from here on may read as a refusal.
        try:
            with call.store.guarded():
                if not done.partial:
                    restored = {file.path for file in change.files if restores}
                    with call.store.transaction():
                        record(storing, stored, operation, change_id=done.id, restored=restored)
                        add_tags(call, proposal, change, result)
                if proposal.handling.shows_diff:
                    add_diffs(change, result)
                if not done.partial:
                    if arguments.save and (note := save_buffers(change, call.snapshot)):
                        result.add_note(note)
                    impact.finish()
                    add_rows(call, proposal, change, result)
        except Exception as error:
            result.add_note(f"The change landed, but this report of it is not whole: {Refusal.of(error).message}")
        return result


class _Meanwhile:
    """Work that waits for a server, and so can go on in a thread while the commit waits for the disk."""

    def __init__(self, work: Callable[[], None], starts_now: bool) -> None:
        self._work = work
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, daemon=True) if starts_now else None

    def __enter__(self) -> Self:
        if self._thread:
            self._thread.start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._thread and kind is not KeyboardInterrupt:
            self._thread.join()

    def finish(self) -> None:
        (self._thread.join if self._thread else self._work)()
        if self._error:
            raise self._error

    def _run(self) -> None:
        try:
            self._work()
        except BaseException as error:
            self._error = error


def refusal_with_plan(call: Call, arguments: Changing, proposal: Proposal, checked: Checked) -> Refusal:
    """One refusal for all that a check found. Where a merge or `allow` would settle it, a plan keeps the change."""
    refusal = Refusal.of_all(checked.refusals)
    result = refusal.result
    if proposal.callers or proposal.problems:
        move_back(rows_of(proposal.callers, proposal.problems), proposal.change)
        result.callers, result.problems = proposal.callers, proposal.problems
        if refusal.code == "callers":
            # Whoever judges these callers needs to see what was done to their definition.
            result.files = [File(file.final_path, diff=unified(file)) for file in checked.change.files]
    if not checked.final and (checked.can_merge or not checked.stale):
        result.plan = keep_plan(call, arguments, replace(proposal, merges=proposal.merges or bool(checked.stale)))
        codes = ", ".join(dict.fromkeys(f'"{each.code}"' for each in checked.guarded))
        goal = "merge the two" if checked.stale else "go ahead as it is"
        result.add_note(f"To {goal}, apply plan {result.plan}{codes and f' with allow: [{codes}]'}.")
    return refusal
