"""Runs `scenarios/*.txt` on real servers, each through an agent's door and through an editor's.

=== title            starts a scenario
--- file PATH        a file's text, with the marks of `support.renames`; the symbol is in the first file
--- rename AT NAME   the call
--- applied          it is done, after a question about the lines marked MAYBE if there are any
--- asks             it is refused for what lspedit cannot rewrite; the places follow
--- collision        it is refused; a part of the message follows
--- problems         it is refused for new errors; their places follow
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from proxy.stage import SECONDS, edited
from support.renames import check_rename, lay_out, marked, places, renamed

QUESTION = "window/showMessageRequest"


class Scenario(NamedTuple):
    files: dict
    at: str
    new_name: str
    outcome: str
    expected: str


def scenarios():
    for file in sorted((Path(__file__).parent / "scenarios").glob("*.txt")):
        for text in re.split(r"(?m)^=== ", file.read_text(encoding="utf-8"))[1:]:
            (title, _), *files, (call, _), outcome = (part.split("\n", 1) for part in re.split(r"(?m)^--- ", text))
            files = {line.removeprefix("file "): content for line, content in files}
            yield pytest.param(Scenario(files, *call.split()[1:], *outcome), id=f"{file.stem}: {title}")


@pytest.mark.parametrize("scenario", list(scenarios()))
def test_by_an_agent(project, scenario):
    files, at, new_name, outcome, expected = scenario
    if outcome == "applied":
        check_rename(project, files, at)
        return
    lay_out(project, files)
    call = {"path": next(iter(files)), "at": at, "new_name": new_name}
    if outcome == "collision":
        assert expected.strip() in project.refused("collision", "rename", **call).message
    else:
        refusal = project.refused("incomplete", "rename", **call)
        assert places(refusal.unresolved if outcome == "asks" else refusal.problems) == set(expected.split())


def rename_in(editor, scenario, picks):
    """The reply, and the questions that were put to the user, who gives these answers and then cancels."""
    path, text = next(iter(scenario.files.items()))
    start = re.compile("(?<!')PING").search(text, text.find("class A") if "." in scenario.at else 0).start()
    position = text.count("\n", 0, start), start - text.rfind("\n", 0, start) - 1
    editor.answers[QUESTION] = lambda _: {"title": picks.pop(0) if picks else "Cancel"}
    editor.open(path)
    reply = editor.start("textDocument/rename", editor.at(path, *position, newName=scenario.new_name)).result(SECONDS)
    return reply, [question["message"] for question in editor.all(QUESTION)]


def rows_in(question):
    return set(re.findall(r"(?m)^(?:New error at |  )(\S+:\d+): ", question))


@pytest.mark.parametrize("scenario", list(scenarios()))
def test_in_an_editor(project, stage, scenario):
    files, _, _, outcome, expected = scenario
    lay_out(project, files)
    editor, asked = stage.editor(), marked(files, "MAYBE")
    reply, questions = rename_in(editor, scenario, ["Rename those too", "Apply anyway"] * bool(asked))
    if outcome != "applied":
        (question,) = questions
        assert expected.strip() in question if outcome == "collision" else rows_in(question) == set(expected.split())
        assert reply["error"]["message"].startswith(
            "Nothing was renamed." if outcome == "asks" else "Nothing was changed."
        )
        return
    assert list(map(rows_in, questions[:1])) == [asked] * bool(asked)
    assert all("a use of a definition that you chose" in each for each in questions[1:])
    edits = {step["textDocument"]["uri"]: step["edits"] for step in reply["result"]["documentChanges"]}
    assert {path: edited(project[path], edits.get(editor.uri(path), [])) for path in files} == renamed(files)


PRIVATE = Scenario({"a.py": "def PING(): ...\n", "b.py": "from a import *\n"}, "#ping", "_ping", "problems", "")


def test_the_check_sees_unsaved_text_and_the_editors_backend_never_sees_the_rename(project, stage):
    lay_out(project, PRIVATE.files)
    editor = stage.editor()
    editor.open("b.py")
    editor.type("b.py", "ping()\n", 1)
    reply, questions = rename_in(editor, PRIVATE, ["Apply anyway"])
    assert list(map(rows_in, questions)) == [{"b.py:2"}]
    assert len(reply["result"]["documentChanges"]) == 2
    assert editor.ask("textDocument/definition", editor.at("b.py", 1, 1))
