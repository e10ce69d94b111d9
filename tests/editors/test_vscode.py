"""The extension's own behaviour: batches, status, settings and MCP."""

import json

import pytest
from editors.conftest import ONLY_TY
from editors.drivers.programs import kill_last, wrap
from editors.drivers.waiting import seen_by_agent, until
from support.project import replace
from support.tools import require

from lspedit.arguments import OPERATIONS


def open_batch(vscode, name, *sections):
    vscode.project[name] = json.dumps({"steps": [{"write": {"edits": sections}}]})
    vscode.open(name)
    vscode.command("lspedit: Run Batch File")


def test_a_batch_is_previewed_and_then_applied(vscode):
    project = vscode.project
    project["one.txt"], project["two.txt"] = "1\n", "2\n"
    sections = project.section("one.txt", replace(1, 1, "one")), project.section("two.txt", replace(1, 1, "two"))
    open_batch(vscode, "words.json", *sections)
    until(lambda: "\n-1\n+one\n" in vscode.text() and "\n-2\n+two\n" in vscode.text())
    assert (project["one.txt"], project["two.txt"]) == ("1\n", "2\n")
    vscode.apply_preview()
    until(lambda: "Batch words.json: applied as change" in vscode.messages())
    assert (project["one.txt"], project["two.txt"]) == ("one\n", "two\n")


def test_a_batch_that_went_stale_during_its_preview_is_refused(vscode):
    project = vscode.project
    project["stale.txt"] = "old\n"
    open_batch(vscode, "late.json", project.section("stale.txt", replace(1, 1, "batch")))
    until(vscode.tab, "Batch late.json.diff")
    project["stale.txt"] = "outside\n"
    vscode.apply_preview()
    until(lambda: "stale.txt" in vscode.messages())
    assert project["stale.txt"] == "outside\n"


def test_the_user_is_asked_about_a_guard(vscode):
    project = vscode.project
    project["guarded.py"] = "x = 1\n"
    open_batch(vscode, "broken.json", project.section("guarded.py", replace(1, 1, "x = (")))
    until(lambda: "# guarded.py would get a syntax error" in vscode.text() and "\n+x = (\n" in vscode.text())
    assert project["guarded.py"] == "x = 1\n"
    vscode.apply_preview("Apply Anyway")
    until(lambda: project["guarded.py"], "x = (\n")


def test_a_link_in_a_message_stays_text(vscode):
    vscode.project["link.json"] = json.dumps({"[click](command:workbench.action.reloadWindow)": 1})
    vscode.open("link.json")
    vscode.command("lspedit: Run Batch File")
    until(lambda: "command:workbench.action.reloadWindow" in vscode.messages())
    assert vscode.page.locator(".notification-list-item-message a").count() == 0


def test_the_status_item_shows_the_servers(vscode):
    assert vscode.status() == "lspedit"
    vscode.status_item.click()
    until(vscode.tab, "lspedit servers.txt")
    until(lambda: "ty" in vscode.text().split())


@pytest.fixture
def configure(vscode):
    def write(settings):
        vscode.project[".vscode/settings.json"] = json.dumps(settings)

    yield write
    write({})
    until(vscode.status, "lspedit")


def test_guard_only_and_a_crash_both_leave_unsaved_text_guarded(vscode, configure, tmp_path):
    project, runs = vscode.project, tmp_path / "runs"
    project["kept.py"] = "print(missing)\n"
    vscode.open("kept.py")
    vscode.duplicate_line()
    vscode.wait_for_problem()
    configure({"lspedit.guardOnly": True, "lspedit.path": wrap(tmp_path / "lspedit", "lspedit", runs)})
    until(vscode.status, "lspedit: guard only")
    until(lambda: seen_by_agent(project, "kept.py"), "print(missing)\n" * 2)
    assert vscode.page.locator(".squiggly-error").count() == 0

    before = runs.read_text()
    kill_last(runs)
    until(lambda: runs.read_text() != before)
    until(lambda: seen_by_agent(project, "kept.py"), "print(missing)\n" * 2)
    assert project.write("kept.py", replace(1, 1, "print(absent)"), save=True).files[0].where == "buffer"
    assert project["kept.py"] == "print(absent)\nprint(missing)\n"


def test_a_missing_program_is_explained(vscode, configure):
    configure({"lspedit.path": "absent/lspedit"})
    until(vscode.status, "lspedit: off")
    until(lambda: "absent/lspedit was not found. Install it from a clone" in vscode.messages())


def test_renaming_a_file_in_the_explorer_updates_its_importers(vscode):
    project = vscode.project
    project["maths.py"], project["user.py"] = "PI = 3\n", "from maths import PI\n"
    vscode.open("maths.py")
    vscode.command("File: Reveal Active File in Explorer View")
    vscode.page.locator(".explorer-folders-view .monaco-list:focus .focused", has_text="maths.py").wait_for()
    vscode.press("F2")
    vscode.page.locator(".explorer-folders-view input").fill("sums.py")
    vscode.press("Enter")
    vscode.answer("OK")
    until(lambda: seen_by_agent(project, "user.py"), "from sums import PI\n")
    until(lambda: project["sums.py"], "PI = 3\n")

    until(lambda: project.workspace.history().changes[0].operation, "move")
    vscode.undo_change(project.workspace.history().changes[0].id)
    vscode.agree_to_undo()
    until(lambda: seen_by_agent(project, "user.py"), "from maths import PI\n")
    assert (project["maths.py"], (project.root / "sums.py").exists()) == ("PI = 3\n", False)


def test_typescript_shows_once_and_a_cancelled_rename_goes_to_no_other_provider(vscode):
    require("tsc")
    text = "const left = 1;\nconst right = 2;\nexport const sum: string = left + right;\n"
    vscode.project["sum.ts"] = text
    vscode.open("sum.ts")
    vscode.wait_for_problem()
    vscode.go_to(1, 8)
    vscode.rename("right")
    until(lambda: "right" in vscode.question())
    vscode.answer("Cancel")
    until(lambda: "Nothing was changed" in vscode.messages())
    assert (vscode.text(), vscode.unsaved()) == (text, False)
    assert vscode.page.locator('[id="status.problems"]').inner_text().split() == ["1", "0"]


def test_organize_imports_works_from_its_key(vscode):
    vscode.project.configure('languages.python.servers = ["ty", "ruff"]\n')
    try:
        vscode.command("lspedit: Restart")
        vscode.project["unsorted.py"] = "import sys\nimport os\n\nprint(os, sys, nobody)\n"
        vscode.open("unsorted.py")
        vscode.wait_for_problem()
        vscode.press("Shift+Alt+O")
        until(lambda: vscode.text().startswith("import os\nimport sys\n"))
    finally:
        vscode.project.configure(ONLY_TY)
        vscode.command("lspedit: Restart")


def test_a_second_click_on_apply_reports_no_failure(vscode):
    project = vscode.project
    project["twice.txt"] = "1\n"
    open_batch(vscode, "twice.json", project.section("twice.txt", replace(1, 1, "one")))
    vscode.page.locator(".codelens-decoration a", has_text="Apply").dblclick()
    until(lambda: "applied as change" in vscode.messages())
    assert len(vscode.messages().splitlines()) == 1


def test_vscode_starts_the_mcp_server_and_finds_its_tools(vscode):
    vscode.command("MCP: List Servers")
    vscode.pick("lspedit")
    vscode.pick("Start Server")
    vscode.page.locator(".panel .view-line", has_text=f"Discovered {len(OPERATIONS)} tools").wait_for()
    vscode.command("View: Toggle Panel Visibility")
