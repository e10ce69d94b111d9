"""What a person does beside an agent, the same in each editor."""

import pytest
from editors.drivers.waiting import seen_by_agent, until
from support.project import replace

WITH_PLUGIN = ["nvim", "nvim-0.11", "vscode"]
with_plugin = pytest.mark.parametrize("editor", WITH_PLUGIN, indirect=True)
in_every_editor = pytest.mark.parametrize("editor", ["stock nvim", *WITH_PLUGIN], indirect=True)


@pytest.fixture
def editor(request, start_neovim):
    if request.param == "vscode":
        return request.getfixturevalue("vscode")
    return start_neovim(request.param.removeprefix("stock "), plugin=request.param in WITH_PLUGIN)


def open_and_type(editor, path, saved):
    editor.project[path] = saved
    editor.open(path)
    editor.type_line_at_top("typed")
    until(lambda: seen_by_agent(editor.project, path), "typed\n" + saved.replace("\r", "").lstrip("\ufeff"))


@in_every_editor
def test_a_rename_reaches_a_file_that_is_not_open(editor):
    project = editor.project
    project["net.py"] = "def ping():\n    return 1\n"
    project["app.py"] = 'from net import ping\n\nprint("🚀 é", ping())\n'
    editor.open("net.py")
    editor.go_to(1, 6)
    editor.rename("pong")
    until(editor.text, "def pong():\n    return 1\n")
    until(lambda: seen_by_agent(project, "app.py"), 'from net import pong\n\nprint("🚀 é", pong())\n')
    editor.save_all()
    until(lambda: project["net.py"], "def pong():\n    return 1\n")
    until(lambda: project["app.py"], 'from net import pong\n\nprint("🚀 é", pong())\n')


@in_every_editor
def test_an_action_chosen_after_typing_changes_nothing(editor):
    editor.project["paths.py"] = "print(PurePath())\n"
    editor.open("paths.py")
    editor.wait_for_problem()
    editor.go_to(1, 9)
    editor.list_actions()
    editor.duplicate_line()
    until(editor.text, "print(PurePath())\n" * 2)
    editor.choose("import pathlib.PurePath")
    until(lambda: "paths.py" in editor.messages() and "changed" in editor.messages())
    assert editor.text() == "print(PurePath())\n" * 2

    editor.go_to(1, 9)
    editor.list_actions()
    editor.choose("import pathlib.PurePath")
    until(editor.text, "from pathlib import PurePath\n" + "print(PurePath())\n" * 2)


@in_every_editor
def test_an_agent_edits_an_unsaved_markdown_buffer(editor):
    project = editor.project
    open_and_type(editor, "notes.md", "# Notes\n\né 🚀 old\n")
    result = project.write("notes.md", replace(4, 4, "é 🚀 new"), {"op": "append", "content": "last"})
    assert result.files[0].where == "buffer"
    until(editor.text, "typed\n# Notes\n\né 🚀 new\nlast\n")
    assert project["notes.md"] == "# Notes\n\né 🚀 old\n"


@in_every_editor
def test_typing_goes_on_in_its_own_line_after_an_agent_adds_lines_beside_it(editor):
    project = editor.project
    project["beside.txt"] = "one\n"
    editor.open("beside.txt")
    editor.start_typing_at_end_of_line()
    editor.keep_typing(" two")
    until(lambda: seen_by_agent(project, "beside.txt"), "one two\n")
    project.write("beside.txt", {"op": "prepend", "content": "one above"}, {"op": "append", "content": "below two"})
    editor.keep_typing(" three")
    until(editor.text, "one above\none two three\nbelow two\n")


@with_plugin
def test_an_agents_edit_is_one_undo_step(editor):
    open_and_type(editor, "steps", "one\ntwo\nthree\n")
    editor.project.write("steps", replace(2, 2, "1"), replace(4, 4, "3"))
    until(editor.text, "typed\n1\ntwo\n3\n")
    editor.undo()
    until(editor.text, "typed\none\ntwo\nthree\n")


@with_plugin
def test_an_agent_can_save_the_buffer_in_the_files_own_form(editor):
    open_and_type(editor, "windows.txt", "\ufeffone\r\ntwo\r\n")
    editor.project.write("windows.txt", replace(3, 3, "2\nand 3"), save=True)
    assert editor.project["windows.txt"] == "\ufefftyped\r\none\r\n2\r\nand 3\r\n"
    until(editor.unsaved, False)


@with_plugin
def test_a_clean_file_is_edited_on_disk_and_reloads(editor):
    project = editor.project
    project["clean.py"] = "count = 0\n"
    editor.open("clean.py")
    for count in range(1, 4):
        assert project.write("clean.py", replace(1, 1, f"count = {count}")).files[0].where == "disk"
        assert project["clean.py"] == f"count = {count}\n"
        until(editor.text, f"count = {count}\n")
        assert not editor.unsaved()


@with_plugin
def test_undo_from_the_history_keeps_a_later_change(editor):
    project = editor.project
    project["list.txt"] = "a\nb\nc\nd\n"
    editor.open("list.txt")
    first = project.write("list.txt", replace(1, 1, "first")).id
    project.write("list.txt", replace(4, 4, "second"))
    editor.show_change(first)
    until(lambda: "\n-a\n+first\n" in editor.text())

    editor.undo_change(first)
    until(lambda: "\n-first\n+a\n" in editor.text())
    assert project["list.txt"] == "first\nb\nc\nsecond\n"
    editor.agree_to_undo()
    until(lambda: project["list.txt"], "a\nb\nc\nsecond\n")
    until(lambda: f"as change {project.workspace.history().changes[0].id}." in editor.messages())


@in_every_editor
def test_a_rename_asks_about_what_is_unresolved(editor):
    project = editor.project
    project["shapes.py"] = "class Square:\n    def area(self): ...\n\n\ndef show(shape):\n    shape.area\n"
    editor.open("shapes.py")
    editor.go_to(2, 10)
    editor.rename("size")
    until(lambda: "shapes.py:6" in editor.question())
    assert editor.text() == project["shapes.py"]
    editor.answer("Rename")
    until(editor.text, project["shapes.py"].replace("area", "size"))
