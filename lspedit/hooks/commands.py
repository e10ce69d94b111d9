"""An agent's shell command: every file is kept before it runs, and what it changed is one change afterwards.

A command is never denied. If it removes someone else's uncommitted work, the agent is told what, and how to undo it.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from functools import cache

from lspedit.arguments import Apply
from lspedit.documents import git
from lspedit.documents.committed import committed, is_among
from lspedit.documents.keeping import meet
from lspedit.documents.protection import installer
from lspedit.documents.recorder import Recorder
from lspedit.documents.root import is_showable
from lspedit.hooks.attribution import Attribution, steps_during
from lspedit.hooks.events import Shell
from lspedit.hooks.looks import note_unstored, saved_text
from lspedit.hooks.losses import loss_report, suspicion_report
from lspedit.hooks.shell import Command
from lspedit.operations.authors import COMMAND_KEY
from lspedit.pipeline.call import Call
from lspedit.pipeline.lost_work import lost_work
from lspedit.pipeline.plans import keep_plan
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.pipeline.record import record
from lspedit.results import Refusal
from lspedit.store.journal import GIT_OPERATION, SHELL_OPERATION
from lspedit.system.paths import changed_ns, real_path
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between
from lspedit.text.document import Document

_FILES_SEEN = 200


def before(call: Call, recorder: Recorder, call_id: str, tool: Shell, command: Command) -> None:
    named = _inside(call, command.named)
    recorder.catch_up(named)
    documents = _storable(call, recorder, named)
    with call.store.transaction():
        for path, document in documents.items():
            call.show(path, document, Coverage([(1, document.line_count)]))
        key = COMMAND_KEY if "lspedit" in tool.command else None
        call.store.conversations.begin(call.author, call_id, call.root.path, call.store.timeline.position(), key)


def _inside(call: Call, paths: list[str]) -> list[str]:
    return [path for each in paths if (path := call.root.relative(real_path(each))) and is_showable(path)]


def _storable(call: Call, recorder: Recorder, named: list[str]) -> dict[str, Document]:
    """The named files that the record may hold. Of the others, it is only noted that the agent has seen them."""
    files = [path for path in named if os.path.isfile(call.root.absolute(path))][:_FILES_SEEN]
    unknown = {path for path in files if not recorder.knows(path)}
    barred = {path for path in unknown if installer(call.root.path, path.split("/")[:-1]) or path.startswith(".git/")}
    barred |= git.ignored(call.root.path, unknown - barred) if unknown - barred else set()
    documents = {}
    for path in files:
        with contextlib.suppress(Refusal):
            if path not in barred and (document := saved_text(call, path)):
                documents[path] = document
                continue
        note_unstored(call, path)
    return documents


def after(call: Call, recorder: Recorder, call_id: str, command: Command, other_root: str | None) -> list[str]:
    """Returns what the agent must be told. `other_root` is this root, if it is not the conversation's."""
    ended, began = time.time(), call.store.conversations.end(call.author, call_id)
    if not (began and (command.targets.globs or command.may_write_anywhere)):
        return []
    recorder.catch_up(named := _inside(call, command.named))
    documents = _storable(call, recorder, named)
    with call.store.transaction():
        for path, document in documents.items():
            meet(call.snapshot, call.store, path, document)
    steps = steps_during(call, began)
    suspected = list(_no_longer_text(call, command, set(named) - documents.keys() - steps.keys(), began.time))
    found = cache(lambda: committed(call.snapshot, [*steps, *(file.path for file in suspected)], since=began.time))

    def in_git(path: str) -> list[Document]:
        return found()[path]

    attribution = Attribution(call, command, began.time, ended, steps, in_git)
    change, remarks = attribution.change(), []
    suspected += attribution.suspected(change)
    whole = Change((*change.files, *suspected))
    lost = {file.path: rows for file in change.files if (rows := lost_work(call, file, whole, in_git))}
    perhaps_lost = {file.path: rows for file in suspected if (rows := lost_work(call, file, whole, in_git))}
    if change.files:
        change_id = _record(call, change, command, in_git)
        remarks += [loss_report(lost, change_id, other_root)] if lost else []
    if perhaps_lost:
        files = tuple(between(f.path, f.after, f.before) for f in suspected if f.path in perhaps_lost)
        way_back = Proposal(Change(files), merges=True, handling=Handling(restores=True))
        remarks.append(suspicion_report(perhaps_lost, keep_plan(call, Apply(plan=""), way_back), other_root))
    return remarks


def _no_longer_text(call: Call, command: Command, unstored: set[str], began: float) -> Iterator[FileChange]:
    """The record has no step for a target that has become binary, though its text is gone."""
    for path in sorted(unstored):
        absolute = call.root.absolute(path)
        period = command.targets.is_one(absolute) and call.store.timeline.newest(absolute, on_disk=True)
        if period and period.digest and os.path.isfile(absolute) and changed_ns(os.stat(absolute)) / 1e9 > began - 1:
            with contextlib.suppress(Refusal):
                if (now := call.snapshot.saved(path)) and b"\0" in now.data:
                    yield between(path, call.store.versions.get(period.digest), now)


def _record(call: Call, change: Change, command: Command, in_git: Callable[[str], list[Document]]) -> str:
    """Text that a command only brought back, from git or from a copy, is not its author's own."""
    absolute, timeline = call.root.absolute, call.store.timeline

    def is_committed(path: str, document: Document | None) -> bool:
        return document is None or is_among(document, in_git(path))

    stayed = {file.path: file.after for file in change.files if file.after and not file.moved_to}
    again = {
        path
        for path, now in stayed.items()
        if any(each.digest == now.digest for each in timeline.periods(absolute(path))[1:])
    }
    from_git = {path for path in stayed if command.restores and not command.targets.hold(absolute(path))}
    is_between_commits = command.restores and all(
        is_committed(file.path, file.before) and is_committed(file.final_path, file.after) for file in change.files
    )
    change_id = record(
        call, change, GIT_OPERATION if is_between_commits else SHELL_OPERATION, restored=again | from_git
    )
    with call.store.transaction():
        for path in from_git - again:
            if not is_committed(path, stayed[path]):
                timeline.disown(absolute(path), stayed[path].digest)
    return change_id
