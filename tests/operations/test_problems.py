import venv

import pytest
from support.project import replace

SHOWN = "import os\n\n\ndef show():\n    print(old_mistake)\n    return os.sep\n"


def rows(result):
    return [(row.line, row.message) for row in result.problems or ()]


def test_a_write_tells_of_its_own_errors_and_the_import_that_mends_one(project):
    project["a.py"] = SHOWN
    result = project.write("a.py", replace(6, 6, "    return json.dumps(os.sep)"))
    assert rows(result) == [(6, "Name `json` used when not defined. Add: import json")]
    assert [row.line for row in project.workspace.problems().problems] == [5, 6]


@pytest.mark.parametrize(
    ("content", "new_lines"),
    [
        ("def show():\n    print(new_mistake)", [5]),
        ("def show():\n    pass\n    print(1, old_mistake)", []),
        ("def show():\n    print(old_mistake)\n    print(old_mistake)", [6]),
    ],
)
def test_an_old_error_stands_only_for_itself(project, content, new_lines):
    project["a.py"] = SHOWN
    assert [line for line, _ in rows(project.write("a.py", replace(4, 5, content)))] == new_lines


def test_of_several_imports_the_projects_own_is_named(project):
    project["a.py"], project["b.py"] = "x = 1\n", "from pathlib import Path\n"
    assert rows(project.write("a.py", replace(1, 1, "x = Path()")))[0][1].endswith("Add: from pathlib import Path")


def test_typescript_and_go(project):
    project["tsconfig.json"], project["a.ts"], project["b.ts"] = "{}", "export const a = 1;\n", "export const b = 1;\n"
    project["go.mod"], project["m.go"] = "module m\n\ngo 1.19\n", "package main\n\nfunc main() {}\n"
    project.workspace.problems(paths=["."])
    edits = [
        project.section("b.ts", replace(1, 1, "export const b = a;")),
        project.section("m.go", replace(3, 3, "func main() { fmt.Println() }")),
    ]
    typescript, go = project.workspace.write(edits=edits).problems
    assert typescript.message.endswith('Add: import { a } from "./a";') and go.message.endswith('import "fmt"')


def test_a_package_that_was_just_installed_is_not_missing(project):
    project["a.py"] = "x = 1\n"
    venv.create(project.root / ".venv")
    # It is installed beside lspedit, and not in the project.
    assert rows(project.write("a.py", replace(1, 1, "import click"))) == [(1, "Cannot resolve imported module `click`")]
    (next(project.root.glob(".venv/lib/*/site-packages")) / "fresh.py").write_text("")
    assert rows(project.write("a.py", replace(1, 1, "import fresh"))) == []


def test_no_check_and_no_server(project):
    project["a.py"], project["a.rb"], project["a.md"] = "x = 1\n", "x = 1\n", "x\n"
    assert project.write("a.py", replace(1, 1, "x = nothing  # 1"), check=False).problems is None
    assert "Not checked for errors: there is no ruby server." in project.write("a.rb", replace(1, 1, "x = 2")).message
    assert "Not checked" not in (project.write("a.md", replace(1, 1, "y")).message or "")
    project.refused("no_server", "problems", paths=["a.rb"])


def test_an_error_that_comes_back_is_new_though_the_last_check_saw_it(project):
    project["lib.py"], project["a.py"] = "", "import lib\nold_fault\nlib.value\nx = 0\n"
    assert not project.write("a.py", replace(4, 4, "x = 1")).problems
    assert not project.write("a.py", replace(4, 4, "x = 2")).problems
    assert [each.line for each in project.write("a.py", replace(4, 4, "x = new_fault")).problems] == [4]
    project["lib.py"] = "value = 1\n"
    project.write("a.py", replace(4, 4, "x = 3"), check=False)
    project["lib.py"], project["other.py"] = "", ""
    assert not project.write("a.py", replace(4, 4, "x = 4")).problems
    project["a.py"] = project["a.py"].replace("old_fault\n", "\n")
    assert [each.line for each in project.write("a.py", replace(2, 2, "old_fault")).problems] == [2]
