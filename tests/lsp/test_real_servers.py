"""Each real server, through a session: complete from a cold start, in step with the disk, and free of speculation."""

import pytest
from support.moves import moving
from support.servers import SERVERS, use

from lspedit.refactor.analysis import checked_change, open_session
from lspedit.text.document import Document

each_server = pytest.mark.parametrize("server", SERVERS)


def renamed(project, sample):
    """The files as a bare rename would leave them. The server is shown the definition alone."""
    with project.workspace.calling() as call, open_session(call, sample.home) as session:
        session.show({sample.home: call.document(sample.home)})
        edit = session.request("textDocument/rename", sample.position(project) | {"newName": "pong"})
        return {file.path: file.after.text for file in checked_change(call, session, edit).files}


def expected(project, *paths):
    return {path: project[path].replace("ping", "pong") for path in paths}


def errors(project, path, shown):
    with project.workspace.calling() as call, open_session(call, path) as session:
        session.show({path: call.document(path)} | {name: Document(text.encode()) for name, text in shown.items()})
        return [
            each["range"]["start"]["line"] + 1 for each in session.diagnostics([path])[path] if each["severity"] == 1
        ]


@each_server
def test_the_first_answer_is_complete_and_later_ones_follow_the_disk(project, server):
    sample = use(project, server)
    callers = sample.create(project, 60)
    assert renamed(project, sample) == expected(project, sample.home, *callers)

    project[callers[0]] = "\n\n" + project[callers[0]]
    late, callers[1:3] = callers[1:3], []
    texts = {path: project[path] for path in late}
    project[late[0]] = texts[late[0]].splitlines(keepends=True)[0] if sample.language == "go" else "\n"
    (project.root / late[1]).unlink()
    assert renamed(project, sample) == expected(project, sample.home, *callers)

    for path, text in texts.items():
        project[path] = text
    assert renamed(project, sample) == expected(project, sample.home, *callers, *late)


@each_server
def test_speculative_text_is_checked_and_then_forgotten(project, server):
    sample = use(project, server)
    [caller] = sample.create(project, 1)
    call_line = next(n for n, line in enumerate(project[caller].splitlines(), 1) if "ping(1)" in line)
    without_parameter = sample.definition.replace("x: int", "").replace("x: number", "").replace("x: i32", "")
    without_parameter = without_parameter.replace("x int", "").replace("int x", "void").replace(" x", " 0")

    assert errors(project, caller, {}) == []
    assert errors(project, caller, {sample.home: without_parameter}) == [call_line]
    assert errors(project, caller, {}) == []
    assert errors(project, caller, {caller: project[caller].replace("ping(1)", "ping()")}) == [call_line]
    assert renamed(project, sample) == expected(project, sample.home, caller)


@each_server
def test_a_rename_sent_at_once_after_a_cold_start_is_complete(project, server):
    sample = use(project, server)
    whole = expected(project, sample.home, *sample.create(project, 60))
    project.workspace.rename(path=sample.home, at="#ping", new_name="pong")
    assert {path: project[path] for path in whole} == whole


@pytest.mark.parametrize("server", ["ty", "basedpyright", "tsc", "typescript-language-server", "gopls"])
def test_a_file_that_exists_only_in_a_batch_is_seen_and_then_forgotten(project, server):
    sample = use(project, server)
    [caller] = sample.create(project, 1)
    assert renamed(project, sample) == expected(project, sample.home, caller)
    moved = "b" + sample.home[1:]
    steps = [{"write": {"edits": moving(project, {sample.home: moved})}}]
    steps.append({"rename": {"path": moved, "at": "#ping", "new_name": "pong"}})
    preview = project.workspace.batch(steps=steps, dry_run=True)
    assert [file.path for file in preview.files if "pong(" in file.diff] in ([moved, caller], [caller, moved])
    assert renamed(project, sample) == expected(project, sample.home, caller)
