"""What a plugin is told of agents' edits and of lost work, and in which words."""

import contextlib
import subprocess

import pytest
from proxy.stage import span, until
from support.hooked import Hooked
from support.project import replace
from support.tools import require

from lspedit.hooks.relay import Relay
from lspedit.proxy.plugin.marks import places_of
from lspedit.proxy.wording import for_person
from lspedit.text.document import Document

LOSS, STATUS = "lspedit/didLoseWork", "lspedit/didChangeStatus"


@pytest.mark.parametrize(
    ("before", "after", "current", "lines", "removed"),
    [
        ("a b c", "a X Y c", "a X Y c", [(2, 3)], []),
        ("a b c", "a X Y c", "new a X typed Y c", [(3, 3), (5, 5)], []),
        ("a b c", "a X Y c", "a X retyped c", [(2, 2)], []),
        ("a b c", "a X\t c", "a X c", [(2, 2)], []),
        ("a b c", "a c", "new a c", [], [3]),
        ("a b c", "a b", "a b", [], [2]),
        ("a b c", "a X c", "a b c", None, None),
        ("a b c", "a c", "a b c", None, None),
    ],
)
def test_marks_follow_the_text(before, after, current, lines, removed):
    on_disk = (Document(("\ufeff" + each.replace(" ", "\r\n")).encode()) for each in (before, after))
    found = places_of(*on_disk, Document(current.replace(" ", "\n").encode() + b"\n"))
    assert ((found.get("lines") and list(found["lines"])) or [], found.get("removed")) == (lines or [], removed)


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("a.py has changed. Read it again.", "a.py has changed."),
        (
            "a.py is unsaved. Ask the user to save or reload it, then read it again.",
            "a.py is unsaved. Save or reload it.",
        ),
        (
            "It breaks:\n  line 1: x. Read this.\nReview the diff, then apply plan p1.",
            "It breaks:\n  line 1: x. Read this.",
        ),
    ],
)
def test_a_person_is_not_given_an_agents_next_step(message, reworded):
    assert for_person(message) == reworded


def test_the_user_hears_when_an_agent_removes_unsaved_lines_and_not_when_it_adds_some(stage, project):
    project["a.txt"] = "one\ntwo\n"
    editor = stage.editor(trusted=False)
    editor.open("a.txt", language="plaintext")
    editor.type("a.txt", "my own thought\n")
    project.write("a.txt", {"op": "append", "content": "three"})
    project.write("a.txt", replace(4, 4, "3"))
    project.write("a.txt", {"op": "delete", "start": 1, "end": 1})
    loss = editor.next(LOSS)["params"]
    assert loss["message"] == f"{project.workspace.author} removed 1 line of your unsaved work from a.txt."
    assert project.workspace.history(tag=loss["version"]).files[0].text == "my own thought\none\ntwo\n3\n"


def test_work_that_git_has_taken_is_no_loss(stage, project):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *arguments], cwd=project.root, check=True)

    def save(path, line):
        editor.open(path, language="plaintext")
        until(lambda: project.workspace.history(path=path).versions)
        editor.type(path, line)
        project[path] = editor.text(path)
        editor.notify("textDocument/didSave", {"textDocument": {"uri": editor.uri(path)}})
        until(lambda: project.workspace.history(path=path).versions[0].author == "editor")

    project["stashed.txt"], project["reset.txt"] = "one\n", "two\n"
    git("init", "-q"), git("add", "."), git("commit", "-qm", "first")
    editor = stage.editor(trusted=False)
    save("stashed.txt", "put away for later\n")
    git("stash", "-q")
    save("reset.txt", "thrown away for good\n")
    git("checkout", "-q", "reset.txt")
    assert editor.next(LOSS)["params"]["path"] == "reset.txt"
    assert not editor.all(LOSS)


def test_rust_analyzer_writes_no_snippet_into_the_text(stage, project):
    require("cargo")
    project["Cargo.toml"] = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
    project["src/lib.rs"] = "pub struct Point;\n"
    literals = {"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": [""]}}}}
    wishes = {"workspace": {"applyEdit": True}, "textDocument": literals, "experimental": {"snippetTextEdit": True}}
    editor = stage.editor([require("rust-analyzer")], capabilities=wishes)
    editor.open("src/lib.rs", language="rust")
    at = {"textDocument": {"uri": editor.uri("src/lib.rs")}, "range": span(0, 12, 12), "context": {"diagnostics": []}}

    def generate_impl():
        listed = editor.start("textDocument/codeAction", at).result().get("result") or ()
        return next((each for each in listed if each["title"].startswith("Generate impl")), None)

    editor.choose(until(generate_impl))
    assert "impl Point" in editor.text("src/lib.rs")
    assert "$" not in editor.text("src/lib.rs")


def test_an_undo_passes_over_what_the_editor_has_undone_or_only_reformed(project):
    project["a.txt"], project["b.txt"] = "one\n", "one\ntwo"
    sections = [project.section("a.txt", replace(1, 1, "1")), project.section("b.txt", replace(2, 2, "2"))]
    change = project.workspace.write(edits=sections).id
    project["a.txt"], project["b.txt"] = "one\n", "mine\r\none\r\n2\r\n"
    project.workspace.undo(id=change)
    assert (project["a.txt"], project["b.txt"]) == ("one\n", "mine\r\none\r\ntwo\r\n")


def test_an_edit_by_a_built_in_tool_is_marked(stage, project):
    def answer(payload):
        with contextlib.closing(Relay(is_lasting=False)) as relay:
            return relay.answer(payload)

    project["a.txt"] = "one\ntwo\n"
    editor, agent = stage.editor(trusted=False), Hooked(project, answer, "talk")
    agent.read("a.txt")
    agent.write("a.txt", "one\n2\n")
    (mark,) = until(lambda: next((each["marks"] for each in editor.all(STATUS) if each["marks"]), None))
    assert (mark["uri"], mark["lines"]) == (editor.uri("a.txt"), [[2, 2]])
    assert mark["author"] == project.workspace.history().changes[0].author
