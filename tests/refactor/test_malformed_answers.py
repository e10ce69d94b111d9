"""A malformed answer is a refusal that says so. It is never a traceback, and never taken for "no"."""

import json
import sys
from pathlib import Path

import pytest
from proxy.stage import SECONDS, span
from support.tools import require

RENAME = ("rename", {"path": "a.py", "at": "#A.ping", "new_name": "pong", "unresolved": "leave"})
CALLERS = ("callers", {"path": "a.py", "at": "#A.ping"})
ACTIONS = ("actions", {"path": "b.py"})
SPAN = span(0, 0, 1)
WRONG_TYPES = [7, "text", [None], [7], {}, [{}]]
LOCATIONS = [
    *WRONG_TYPES,
    {"uri": "ROOT/a.py"},
    [{"uri": "ROOT/a.py", "range": None}],
    [{"uri": None, "range": SPAN}],
    [{"uri": "ROOT/a.py", "range": {"start": {"line": "1", "character": 0}, "end": None}}],
    [{"uri": "a.py", "range": SPAN}],
    [{"uri": "file://[", "range": SPAN}],
    [{"uri": "ROOT/absent.py", "range": SPAN}],
    [{"targetUri": "ROOT/a.py", "targetSelectionRange": span(99, 0, 1)}],
    [{"uri": "ROOT/a.py", "range": span(0, 99, 100)}],
    [{"uri": "ROOT/a.py", "range": span(-1, 0, 1)}],
    [{"uri": "ROOT/a.py", "range": span(0, 5, 1)}],
]
REPORTS = [*WRONG_TYPES, None, {"items": 7}, {"items": [None]}, {"items": [{"message": "no range"}]}]
CASES = {
    "textDocument/definition": (LOCATIONS, RENAME, CALLERS),
    "textDocument/prepareTypeHierarchy": (WRONG_TYPES, RENAME),
    "typeHierarchy/subtypes": (LOCATIONS, RENAME),
    "typeHierarchy/supertypes": (LOCATIONS, RENAME),
    "textDocument/hover": ([*WRONG_TYPES, {"contents": [7]}, {"contents": {"value": None}}], RENAME),
    "textDocument/diagnostic": (REPORTS, RENAME, CALLERS, ACTIONS),
    "textDocument/rename": ([7, "text", [], {"changes": 7}, {"changes": {"ROOT/a.py": [{"newText": "x"}]}}], RENAME),
    "textDocument/codeAction": ([*WRONG_TYPES, [{"title": 7}], [{"title": "x", "command": {}}]], ACTIONS),
}


@pytest.fixture
def garble(project):
    project["a.py"] = "class A:\n    def ping(self): ...\nclass B(A): ...\n"
    project["b.py"] = "from a import A\nA().ping()\ndef f(x):\n    x.ping()\n    x.ping\n"
    orders = project.root.parent / "garble.json"
    wrapper = Path(__file__).parent.parent / "support" / "garbling_server.py"
    command = json.dumps([sys.executable, str(wrapper), str(orders), require("ty"), "server"])
    project.configure(f'[languages.python]\nservers = ["garbled"]\n[servers.garbled]\ncommand = {command}\n')

    def garble(method, answer):
        orders.with_suffix(".new").write_text(json.dumps([method, answer]).replace("ROOT", project.root.as_uri()))
        orders.with_suffix(".new").replace(orders)

    garble("", None)
    return garble


@pytest.mark.parametrize("method", CASES)
def test_it_is_refused(project, garble, method):
    answers, *calls = CASES[method]
    for answer in answers:
        garble(method, answer)
        for operation, arguments in calls:
            assert "malformed" in project.refused("incomplete", operation, **arguments).message, answer
    garble("", None)
    assert project.workspace.rename(**RENAME[1]).status == "applied"


def test_a_write_lands_with_its_callers_unknown(project, garble):
    project.workspace.callers(**CALLERS[1])
    garble("textDocument/definition", {"uri": "ROOT/a.py"})
    result = project.write("a.py", {"op": "replace_text", "old": "(self)", "new": "(self, x)"})
    assert (result.status, {(row.line, row.verdict) for row in result.callers}) == (
        "applied",
        {(2, "unknown"), (4, "unknown"), (5, "unknown")},
    )


@pytest.mark.parametrize("method", ["textDocument/definition", "textDocument/diagnostic"])
def test_an_editors_user_is_asked(project, stage, garble, method):
    project["b.py"] = "from a import A\nA().ping()\n"
    garble(method, [{}])
    editor = stage.editor()
    editor.open("a.py")
    reply = editor.start("textDocument/rename", editor.at("a.py", 1, 9, newName="pong")).result(SECONDS)
    assert "malformed" in editor.next("window/showMessageRequest")["params"]["message"]
    assert reply["error"]["message"].startswith("Nothing was changed.")
