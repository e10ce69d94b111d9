"""The files in payloads/ were captured from the real clients, each doing the same few things."""

import json
from pathlib import Path

import pytest

from lspedit.hooks.clients import parse, reply
from lspedit.hooks.events import Answer, Edit, NotebookEdit, OwnTool, Patch, Read, Replacement, Shell, Shown, Write
from lspedit.hooks.intent import paths_of

CAPTURES = {file.stem: file for file in sorted(Path(__file__).with_name("payloads").glob("*.jsonl"))}
WITH_FILE_TOOLS = [name for name in CAPTURES if name != "codex"]


def payloads(capture):
    return [json.loads(line) for line in CAPTURES[capture].read_text().splitlines()]


def events(capture):
    return [parse(payload) for payload in payloads(capture)]


def finished(capture, kind):
    return [event for event in events(capture) if event.moment == "after" and isinstance(event.tool, kind)]


@pytest.mark.parametrize("capture", CAPTURES)
def test_every_payload_is_told_to_be_its_clients(capture):
    assert {event.client for event in events(capture)} == {capture.split("-")[0]}
    assert events(capture)[0].moment == "start"
    assert all(event.conversation and event.cwd.startswith("/project") for event in events(capture))


@pytest.mark.parametrize("capture", CAPTURES)
def test_each_call_ends_under_the_id_with_which_it_began(capture):
    for earlier, event in zip(events(capture), events(capture)[1:], strict=False):
        if event.moment == "after":
            assert event.tool and event.call_id
            assert (earlier.moment, earlier.call_id) == ("before", event.call_id)


@pytest.mark.parametrize("capture", WITH_FILE_TOOLS)
def test_a_read_says_which_lines_were_shown(capture):
    whole, part, missing, *_ = finished(capture, Read)
    assert (whole.tool.shown.first, whole.tool.shown.last) == (1, 6)
    assert part.tool.shown == Shown(2, 3, "line 2\nline 3")
    assert missing.failed and missing.tool.shown is None


@pytest.mark.parametrize("capture", WITH_FILE_TOOLS)
def test_edits_and_writes_are_understood(capture):
    edit, write = finished(capture, Edit)[0], finished(capture, Write)[0]
    assert edit.tool.path.endswith("notes.md") and edit.tool.replacements == (Replacement("line 2\n", "two\n"),)
    assert write.tool.path.endswith("new.md") and write.tool.content == "new\n"
    assert not edit.failed and not write.failed


@pytest.mark.parametrize("capture", CAPTURES)
def test_commands_and_lspedits_own_tools_are_understood(capture):
    assert Shell("echo hi", "/project") in [event.tool for event in finished(capture, Shell)]
    assert [event.tool for event in finished(capture, OwnTool)] == [OwnTool("read", {"paths": ["notes.md"]})]


@pytest.mark.parametrize("capture", [name for name in CAPTURES if not name.startswith("copilot")])
def test_a_command_has_the_folder_that_it_runs_in(capture):
    assert finished(capture, Shell)[-1].tool.cwd == "/project/sub"


def test_a_notebook_edit_is_understood():
    assert finished("claude", NotebookEdit)[0].tool == NotebookEdit("/project/n.ipynb", "aa", "x = 2\ny")


def test_copilots_notice_that_a_file_is_too_large_shows_no_line():
    assert finished("copilot", Read)[-1].tool == Read("/project/long.txt")


def test_a_call_that_two_hook_files_report_is_one_call():
    own, imitated = ([(e.moment, e.call_id, e.tool) for e in events(name)] for name in CAPTURES if "copilot" in name)
    assert own == imitated and isinstance(own[-2][2], Patch)


def test_a_patch_sent_through_the_shell_is_one_call():
    *_, outer, inner, after = [event for event in events("codex") if event.tool]
    assert outer.call_id == inner.call_id == after.call_id
    assert paths_of(outer.tool) == paths_of(after.tool) == ["/project/sub/b.txt"]


def test_an_mcp_tool_hook_sends_objects_as_strings_and_leaves_missing_fields_empty():
    for payload in payloads("claude"):
        fields = ("hook_event_name", "session_id", "cwd", "tool_name", "tool_input", "tool_response", "tool_use_id")
        sent = {field: payload.get(field, "") for field in fields}
        sent = {field: value if isinstance(value, str) else json.dumps(value) for field, value in sent.items()}
        assert parse(sent | {"client": "claude"}) == parse(payload)


@pytest.mark.parametrize("capture", CAPTURES)
def test_a_reply_denies_only_before_a_call_and_never_allows(capture):
    for event in events(capture):
        assert reply(event, Answer()) is None
        text = json.dumps(reply(event, Answer("STOP", "NOTE")))
        assert ("STOP" in text) == (event.moment == "before")
        assert ("NOTE" in text) == (event.moment in ("start", "after"))
        assert "allow" not in text


CALL = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/project", "tool_name": "Write"}


@pytest.mark.parametrize(
    "payload",
    [
        {},
        [],
        "text",
        {"client": []},
        CALL,
        CALL | {"tool_input": "{"},
        CALL | {"tool_input": {"file_path": 1, "content": ""}},
    ],
)
def test_what_no_client_sends_is_no_event(payload):
    assert parse(payload) is None


def test_cursors_payload_as_documented():
    payload = {"hook_event_name": "preToolUse", "conversation_id": "c", "cursor_version": "3.0", "tool_use_id": "t"}
    call = {
        "workspace_roots": ["/project"],
        "cwd": "",
        "tool_name": "Shell",
        "tool_input": {"command": "ls", "cwd": ""},
    }
    event = parse(payload | call)
    assert (event.client, event.moment, event.tool) == ("cursor", "before", Shell("ls", "/project"))
    assert reply(event, Answer("no")) == {"permission": "deny", "agent_message": "no"}


@pytest.mark.parametrize("names", [("hookEventName", "sessionId"), ("hook_event_name", "session_id")])
def test_vs_codes_payload_as_documented(names):
    payload = dict(zip(names, ("PreToolUse", "s"), strict=True)) | {"timestamp": "2026", "transcript_path": "/t.json"}
    steps = [{"filePath": path, "oldString": "a", "newString": "b"} for path in ("/project/a", "/project/b")]
    call = {"cwd": "/project", "tool_name": "multi_replace_string_in_file", "tool_input": {"replacements": steps}}
    event = parse(payload | call)
    assert (event.client, event.moment, paths_of(event.tool)) == ("vscode", "before", ["/project/a", "/project/b"])
