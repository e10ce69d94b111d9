"""Code actions on real servers, by each route that delivers one."""

from types import SimpleNamespace

import pytest
from support.servers import use
from support.tools import require

from lspedit import Refusal
from lspedit.lsp.uris import uri_of
from lspedit.refactor.analysis import checked_change


def titles(project, **arguments):
    return [action.title for action in project.workspace.actions(**arguments).actions]


@pytest.fixture
def python(project):
    require("ruff")
    project["a.py"] = "def ping(): ...\n"
    project["m.py"] = "\ufeffimport os\r\n\r\n\r\ndef f():\r\n    return '🚀', ping()\r\n"
    return project


def test_every_server_of_the_language_is_asked(python):
    assert {"import a.ping", "Ruff (F401): Remove unused import: `os`"} <= set(titles(python, path="m.py"))
    assert "Ruff (F401): Remove unused import: `os`" not in titles(python, path="m.py", at="#f")
    assert titles(python, path="m.py", kind="source.organizeImports") == ["Ruff: Organize imports"]


def test_an_edit_keeps_the_bytes_that_it_does_not_name_and_can_be_undone(python):
    before = python["m.py"]
    result = python.workspace.actions(path="m.py", start=5, title="import a.ping")
    assert python["m.py"].replace("from a import ping\r\n", "") == before != python["m.py"]
    python.workspace.undo(id=result.id)
    assert python["m.py"] == before


def test_an_action_that_is_resolved_is_previewed_without_a_change(python):
    before = python.tree()
    preview = python.workspace.actions(path="m.py", title="Ruff: Fix all auto-fixable problems", dry_run=True)
    assert (preview.status, python.tree()) == ("preview", before)
    python.workspace.apply(plan=preview.plan)
    assert "import os" not in python["m.py"]


def test_actions_of_one_title_are_told_apart(python):
    python["m.py"] = "import os\nimport re\n"
    title = "Ruff (F401): Disable for this line"
    refusal = python.refused("ambiguous", "actions", path="m.py", title=title)
    assert [action.title for action in refusal.actions] == [f"{title} (line 1)", f"{title} (line 2)"]
    python.workspace.actions(path="m.py", title=f"{title} (line 2)")
    assert python["m.py"] == "import os\nimport re  # noqa: F401\n"


def test_a_line_may_be_quoted(python):
    assert "import a.ping" in titles(python, path="m.py", at="5")
    python.refused("invalid", "actions", path="m.py", at="0")


def test_wrong_arguments(python):
    refusal = python.refused("not_found", "actions", path="m.py", start=5, title="Make it blue")
    assert refusal.message == "m.py: no action is titled 'Make it blue'. Give one of these titles."
    assert "import a.ping" in [action.title for action in refusal.actions]
    python.refused("not_found", "actions", path="m.py", start=99)
    python.refused("invalid", "actions", path="m.py", at="#f", start=1)
    tag = python.tag("m.py")
    python["m.py"] += "x = 1\r\n"
    python.refused("stale", "actions", path="m.py", start=5, title="import a.ping", tag=tag)


def test_a_file_without_a_server(project):
    project["notes.txt"] = "x\n"
    message = project.refused("no_server", "actions", path="notes.txt").message
    assert message == "lspedit knows no language server for notes.txt. Edit it with `write`."


def test_a_command_followed_by_apply_edit(project):
    use(project, "typescript-language-server").create(project, 0)
    project["m.ts"] = "export function f(x: number) {\n  const y = x;\n  return y;\n}\n"
    # For this one the server would create the file itself.
    assert "Move to a new file" not in titles(project, path="m.ts", at="#f")
    project.workspace.actions(path="m.ts", start=2, title="Inline variable")
    assert project["m.ts"] == "export function f(x: number) {\n  return x;\n}\n"


def test_a_tweak_of_clangd(project):
    use(project, "clangd")
    project["m.cpp"] = "int f() {\n  auto x = 1;\n  return x;\n}\n"
    project.workspace.actions(path="m.cpp", start=2, title="Replace with deduced type")
    assert project["m.cpp"] == "int f() {\n  int x = 1;\n  return x;\n}\n"


def test_an_action_that_makes_a_file_and_none_that_runs_a_program(project):
    use(project, "gopls").create(project, 1)
    project["a_test.go"] = 'package m\n\nimport "testing"\n\nfunc TestPing(t *testing.T) {}\n'
    assert titles(project, path="a_test.go", at="#TestPing", kind="source.test") == []
    project.workspace.actions(path="a.go", at="#ping", title="Extract declarations to new file")
    assert ("ping" in project["a.go"], "func ping" in project["ping.go"]) == (False, True)


@pytest.mark.parametrize("name", ["../other.py", "link.py"])
def test_an_edit_that_leaves_the_root(project, name):
    (project.root.parent / "other.py").touch()
    (project.root / "link.py").symlink_to("../other.py")
    start = {"line": 0, "character": 0}
    edit = {"changes": {uri_of(f"{project.root}/{name}"): [{"range": {"start": start, "end": start}, "newText": "x"}]}}
    with project.workspace.calling() as call, pytest.raises(Refusal, match="which is outside the root") as caught:
        checked_change(call, SimpleNamespace(name="ty", encoding="utf-16"), edit)
    assert caught.value.code == "outside"


def test_an_error_that_an_action_brings_is_reported(project):
    use(project, "clangd")
    project["m.cpp"] = "class A {\n  struct B {};\n public:\n  static B b();\n};\nvoid f() {\n  auto x = A::b();\n}\n"
    result = project.workspace.actions(path="m.cpp", start=7, title="Replace with deduced type")
    assert [(each.line, each.message) for each in result.problems] == [(6, "Unknown type name 'B'")]
