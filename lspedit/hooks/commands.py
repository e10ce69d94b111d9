"""An agent's shell command: every file is kept before it runs, and what it changed is one change afterwards.

A command is never denied. If it removes someone else's uncommitted work, the agent is told what, and how to undo it.
"""

import contextlib
import os
import time
from functools import cache

from lspedit.documents import git
from lspedit.documents.committed import committed, is_among
from lspedit.documents.keeping import meet
from lspedit.documents.protection import installer
from lspedit.documents.recorder import Recorder
from lspedit.hooks.attribution import Attribution, steps_during
from lspedit.hooks.events import Answer, Event, Shell
from lspedit.hooks.looks import note_unstored, saved_text
from lspedit.hooks.losses import loss_report, lost_work
from lspedit.hooks.shell import read_command
from lspedit.operations.authors import COMMAND_KEY
from lspedit.pipeline.call import Call
from lspedit.pipeline.record import record
from lspedit.results import Refusal
from lspedit.text.coverage import Coverage
from lspedit.text.document import Document

_FILES_SEEN = 200


def before(call: Call, recorder: Recorder, event: Event, tool: Shell) -> Answer:
    named = _inside(call, read_command(tool.command, tool.cwd).named)
    recorder.catch_up(named)
    documents = _storable(call, recorder, named)
    with call.store.transaction():
        for path, document in documents.items():
            call.show(path, document, Coverage([(1, document.line_count)]))
        key = COMMAND_KEY if "lspedit" in tool.command else None
        call.store.conversations.begin(call.author, event.call_id, call.root.path, call.store.timeline.position(), key)
    return Answer()


def _inside(call: Call, paths: list[str]) -> list[str]:
    return [path for each in paths if (path := call.root.relative(os.path.realpath(each)))]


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


def after(call: Call, recorder: Recorder, event: Event, tool: Shell) -> Answer:
    ended = time.time()
    if not (began := call.store.conversations.end(call.author, event.call_id)):
        return Answer()
    command = read_command(tool.command, tool.cwd)
    if not (command.targets or command.may_write_anywhere):
        return Answer()
    recorder.catch_up(named := _inside(call, command.named))
    documents = _storable(call, recorder, named)
    with call.store.transaction():
        for path, document in documents.items():
            meet(call.snapshot, call.store, path, document)
    if not (steps := steps_during(call, began)):
        return Answer()
    found = cache(lambda: committed(call.snapshot, list(steps), since=began.time))

    def in_git(path: str) -> list[Document]:
        return found()[path]

    if not (change := Attribution(call, command, began.time, ended, steps, in_git).change()).files:
        return Answer()
    lost = {file.path: rows for file in change.files if (rows := lost_work(call, file, change, in_git))}
    files = change.files if command.restores else ()
    restored = {file.path for file in files if file.after and is_among(file.after, in_git(file.path))}
    change_id = record(call, change, "shell", restored=restored)
    return Answer(remark=loss_report(lost, change_id) if lost else None)
