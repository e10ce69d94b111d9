"""What a person does beside an agent, the same in each editor."""

import pytest
from editors.drivers.waiting import seen_by_agent, until
from support.project import replace

import lspedit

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


@pytest.mark.parametrize("editor", ["stock nvim"], indirect=True)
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


@with_plugin
def test_a_rename_rewrites_only_the_doubts_that_are_ticked(editor):
    project = editor.project
    text = "class Box:\n    def volume(self): ...\n\n\ndef show(box, jar):\n    box.volume\n    jar.volume\n"
    project["boxes.py"], project["boxes.json"] = text, '{"volume": 11}\n'
    editor.open("boxes.py")
    editor.go_to(2, 10)
    editor.rename("capacity")
    until(lambda: len(editor.doubts()), 3)
    editor.tick_and_rename("box.")
    renamed = text.replace("volume", "capacity", 2)
    until(lambda: seen_by_agent(project, "boxes.py"), renamed)
    assert seen_by_agent(project, "boxes.json") == '{"volume": 11}\n'
    until(lambda: project.workspace.history().changes[0].paths, ["boxes.py"])
    project.workspace.undo(id=project.workspace.history().changes[0].id)
    until(lambda: seen_by_agent(project, "boxes.py"), text)


def agent_writes(project, author, path, *ops):
    with lspedit.Workspace(project.root, author=author) as workspace:
        tag = workspace.read(paths=[path]).files[0].tag
        return workspace.write(edits=[{"path": path, "tag": tag, "ops": ops}]).id


@with_plugin
def test_an_agents_lines_are_marked_until_kept_or_taken_back(editor):
    project = editor.project
    open_and_type(editor, "marked.txt", "a\nb\nc\nd\n")
    agent_writes(project, "ada", "marked.txt", replace(3, 3, "B\nBB"))
    until(editor.marked, (2, {"ada"}))
    editor.keep_edit(3)
    until(editor.marked, (0, set()))

    agent_writes(project, "bob", "marked.txt", replace(6, 6, "D"))
    until(editor.marked, (1, {"bob"}))
    editor.take_back_edit(6)
    until(editor.text, "typed\na\nB\nBB\nc\nd\n")
    until(editor.marked, (0, set()))


@with_plugin
def test_edits_to_other_files_are_counted_and_all_of_one_agents_are_taken_back(editor):
    project = editor.project
    project["here.txt"], project["far.txt"], project["farther.txt"] = "here\n", "far\n", "farther\n"
    editor.open("here.txt")
    for path in ("far.txt", "farther.txt"):
        agent_writes(project, "eve", path, {"op": "append", "content": "by eve"})
    until(lambda: "files edited" in editor.status_line())
    editor.take_back_all("eve")
    editor.agree("Take back")
    until(lambda: (project["far.txt"], project["farther.txt"]), ("far\n", "farther\n"))


@with_plugin
def test_the_history_knows_of_the_editors_own_undo(editor):
    open_and_type(editor, "undone.txt", "a\nb\nc\n")
    change = agent_writes(editor.project, "ada", "undone.txt", replace(4, 4, "C"))
    until(editor.text, "typed\na\nb\nC\n")
    editor.undo()
    until(lambda: seen_by_agent(editor.project, "undone.txt"), "typed\na\nb\nc\n")
    until(lambda: "taken back" in editor.history_row(change))
    assert editor.project.workspace.undo(id=change).status == "unchanged"


def save_and_lose(editor, path, words):
    project = editor.project
    project[path] = "first line\nsecond line\n"
    editor.open(path)
    until(lambda: bool(project.workspace.history(path=path).versions))
    editor.type_line_at_top(words)
    editor.save_all()
    until(lambda: project.workspace.history(path=path).versions[0].author, "editor")
    project[path] = "first line\nsecond line\n"
    until(lambda: f"A program removed 1 line of your uncommitted work from {path}." in editor.messages())


@with_plugin
def test_the_user_is_told_of_destroyed_work_and_restores_it(editor):
    save_and_lose(editor, "essay.txt", "an hour of thought")
    editor.restore_lost("essay.txt")
    editor.agree("Restore")
    until(lambda: editor.project["essay.txt"], "an hour of thought\nfirst line\nsecond line\n")


@with_plugin
def test_lost_text_is_found_by_its_words(editor):
    save_and_lose(editor, "poem.txt", "the quiet heron waits")
    editor.restore_found("quiet heron")
    editor.agree("Restore")
    until(lambda: editor.project["poem.txt"], "the quiet heron waits\nfirst line\nsecond line\n")


@with_plugin
def test_move_and_signature_are_commands(editor):
    project = editor.project
    project["tools.py"], project["shop.py"] = (
        "def grind(bean):\n    return bean\n",
        "from tools import grind\n\ngrind(1)\n",
    )
    editor.open("tools.py")
    editor.change_signature("bean, size", "2")
    editor.agree("Change")
    until(lambda: project["shop.py"], "from tools import grind\n\ngrind(1, 2)\n")
    editor.open("tools.py")
    until(lambda: "size" in editor.text())
    editor.move("mill.py")
    editor.agree("Move")
    until(lambda: project["shop.py"], "from mill import grind\n\ngrind(1, 2)\n")
