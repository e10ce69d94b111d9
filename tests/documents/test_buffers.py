"""Another process reads and edits the unsaved buffers of a real `lspedit serve`."""

import contextlib
import os
import stat
import threading
import time
from pathlib import Path

import pytest
from proxy.stage import NO_ANSWER, SECONDS, Stage, span
from support.project import Project, replace
from support.servers import held_text, use_faulty

from lspedit.documents import attachment

APPLY = "workspace/applyEdit"
SAVED = "one\ntwo\nthree\nfour\n"


@pytest.fixture
def stage(project):
    project["a.md"] = SAVED
    with contextlib.closing(Stage(project)) as started:
        yield started


def attached(stage, typed="typed\n", **plugin):
    editor = stage.editor(**plugin)
    editor.open("a.md", language="markdown")
    if plugin:
        editor.declare("a.md", False)
    if typed:
        editor.type("a.md", typed)
    return editor


def read(project, path="a.md"):
    [file] = project.workspace.read(paths=[path]).files
    return file.where or "disk", "".join(row.partition(":")[2] + "\n" for row in file.text.splitlines())


def last_line(project, content="FOUR"):
    return [project.section("a.md", replace(5, 5, content))]


def test_an_unsaved_buffer_is_read_and_edited_in_place_of_the_disk(stage, project):
    project["a.md"] = on_disk = "\ufeff🚀 one\r\ntwo"
    editor = attached(stage, "typed ")
    assert read(project) == ("buffer", "typed 🚀 one\ntwo\n")
    result = project.write("a.md", replace(1, 1, "typed 🚀 ONE"))
    assert (result.files[0].where, editor.text("a.md"), project["a.md"]) == ("buffer", "typed 🚀 ONE\r\ntwo", on_disk)
    [step] = editor.next(APPLY)["params"]["edit"]["documentChanges"]
    assert (step["textDocument"]["version"], step["edits"]) == (2, [{"range": span(0, 9, 12), "newText": "ONE"}])
    project.write("a.md", replace(1, 1, "again"), tag=result.files[0].tag)
    assert editor.text("a.md") == "again\r\ntwo"


def test_without_a_plugin_the_changes_tell_what_is_unsaved(stage, project):
    editor = attached(stage, typed="")
    project["a.md"] = "newer\n"
    assert read(project) == ("disk", "newer\n")
    editor.change(editor.uri("a.md"), [{"range": span(0, 0, 0, end_line=4), "newText": "newer\n"}])
    editor.settle()
    assert read(project) == ("disk", "newer\n")
    editor.type("a.md", "typed\n")
    assert read(project) == ("buffer", "typed\nnewer\n")

    project["a.md"] = "moved\n"
    said = project.refused("conflict", "read", paths=["a.md"]).message
    assert said.startswith("a.md is unsaved in an editor, and has changed on disk since it was loaded there.")
    project["a.md"] = editor.text("a.md")
    editor.notify("textDocument/didSave", editor.at("a.md"))
    editor.settle()
    assert read(project) == ("disk", "typed\nnewer\n")


def test_a_plugin_can_declare_a_buffer_unsaved_from_the_start_and_save_it(stage, project):
    editor = stage.editor(trusted=False)
    editor.open("a.md", "restored\n", "markdown")
    editor.declare("a.md", True)
    assert read(project) == ("buffer", "restored\n")

    def save(params):
        project["a.md"] = editor.texts[params["uri"]]
        editor.declare("a.md", False)
        return {"saved": True}

    editor.answers["lspedit/save"] = save
    project.write("a.md", replace(1, 1, "edited"), save=True)
    assert read(project) == ("disk", "edited\n")


def test_two_editors_share_an_edit_or_conflict(stage, project):
    first, second = attached(stage), attached(stage)
    project.workspace.write(edits=last_line(project))
    assert first.text("a.md") == second.text("a.md") == "typed\none\ntwo\nthree\nFOUR\n"
    second.answers[APPLY] = {"applied": False, "failureReason": "read-only"}
    assert "refused the edit (read-only)" in project.refused("busy", "write", edits=last_line(project, "4")).message
    assert first.text("a.md") == second.text("a.md")
    second.type("a.md", "mine\n")
    assert "different unsaved text in two editors" in project.refused("conflict", "read", paths=["a.md"]).message


def test_keystrokes_may_follow_the_edit_in_the_same_notification(stage, project):
    editor = attached(stage)
    editor.answers[APPLY] = lambda params: editor.apply(params, then=[{"range": span(4, 4, 4), "newText": "!"}])
    assert project.workspace.write(edits=last_line(project)).status == "applied"
    assert editor.text("a.md").endswith("three\nFOUR!\n")


@pytest.mark.parametrize("manner", ["refuses it", "skips it and says applied", "ignores the version"])
def test_an_edit_that_a_keystroke_overtakes_is_merged_onto_the_new_text(stage, project, manner):
    editor = attached(stage)

    def overtaken(params):
        editor.answers[APPLY] = editor.apply_checked
        editor.type("a.md", "sooner\n")
        return editor.apply(params) if manner == "ignores the version" else {"applied": manner != "refuses it"}

    editor.answers[APPLY] = overtaken
    project.workspace.write(edits=last_line(project), on_stale="merge")
    assert editor.text("a.md") == "sooner\ntyped\none\ntwo\nthree\nFOUR\n"


def test_a_busy_editor_is_given_up_on_and_its_late_edit_taken_back(stage, project):
    editor = attached(stage)
    editor.answers[APPLY] = NO_ANSWER
    said = project.refused("busy", "write", edits=last_line(project)).message
    assert "a.md is unsaved in an editor, which gave no answer within 5 seconds." in said
    editor.answers[APPLY] = editor.apply_checked
    late = editor.next(APPLY)
    editor.reply(late, editor.apply(late["params"]))
    editor.next(APPLY)
    assert editor.text("a.md") == "typed\n" + SAVED


def test_an_editor_that_only_says_applied_is_not_believed(stage, project):
    editor = attached(stage)
    editor.answers[APPLY] = {"applied": True}
    edits = [{"path": "new.md", "ops": [{"op": "create_file", "content": "x"}]}, *last_line(project)]
    assert "has not shown the edit" in project.refused("busy", "write", edits=edits).message


def test_an_editor_that_was_killed_holds_nothing(stage, project):
    editor = attached(stage)
    editor.process.kill()
    editor.process.wait(SECONDS)
    assert read(project) == ("disk", SAVED)
    assert not os.listdir(attachment.editors_folder(os.environ["LSPEDIT_STATE_DIR"]))


def test_any_root_that_holds_the_file_finds_the_editor_under_a_long_private_path(stage, project, monkeypatch):
    monkeypatch.setenv("LSPEDIT_STATE_DIR", state := os.path.join(os.environ["LSPEDIT_STATE_DIR"], "long" * 40))
    project["inner/b.md"] = "b\n"
    editor = stage.editor(folders=[])
    editor.open("inner/b.md", language="markdown")
    editor.type("inner/b.md", "typed ")
    for root, path in ((project.root / "inner", "b.md"), (project.root.parent, "my project/inner/b.md")):
        with contextlib.closing(Project(root)) as other:
            assert read(other, path) == ("buffer", "typed b\n")
    folder = Path(attachment.editors_folder(state))
    assert sorted(stat.S_IMODE(each.stat().st_mode) for each in (folder, *folder.iterdir())) == [0o600, 0o600, 0o700]
    editor.close()
    assert not list(folder.iterdir())


def test_edits_amid_bursts_of_typing_lose_nothing(stage, project):
    editor = attached(stage)

    def burst():
        for pause in range(6):
            time.sleep(pause / 1000)
            editor.change(editor.uri("a.md"), [{"range": span(0, 0, 0), "newText": "k"}])

    lines = [f"line {number}\n" for number in range(20)]
    for line in lines:
        (typist := threading.Thread(target=burst)).start()
        project.write("a.md", {"op": "append", "content": line}, on_stale="merge")
        typist.join()
    assert editor.text("a.md") == "".join(["k" * 120, "typed\n", SAVED, *lines])


def test_a_key_is_private_in_an_unsaved_buffer_and_behind_a_bom(stage, project):
    key = "-----BEGIN PRIVATE KEY-----\n"
    attached(stage, typed=key)
    project["b.md"] = "\ufeff" + key
    for path in ("a.md", "b.md"):
        assert project.refused("protected", "read", paths=[path]).message.startswith(f"{path} may hold secrets")


def test_an_unsaved_private_file_keeps_no_server_from_working(stage, project):
    use_faulty(project, "none")
    editor = stage.editor(guardOnly=True)
    editor.open(".env.py", "")
    editor.type(".env.py", "KEY = 1\n")
    assert held_text(project.workspace) == "shown"
