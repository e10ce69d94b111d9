"""The Neovim plugin's own behaviour: which buffers it guards, their state, and its commands."""

import random
import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from editors.drivers.neovim import PLUGIN
from editors.drivers.programs import kill_last, wrap
from editors.drivers.waiting import seen_by_agent, until
from support.project import replace
from support.tools import require

from lspedit.proxy.wording import for_person


@pytest.fixture
def editor(project, start_neovim):
    project["a.txt"] = "one\ntwo\n"
    editor = start_neovim()
    editor.open("a.txt")
    return editor


def press_and_settle(editor, keys, path="a.txt"):
    editor.press(keys)
    until(lambda: seen_by_agent(editor.project, path), editor.text())


def test_an_edit_in_the_middle_of_an_insert_is_its_own_undo_step(editor, project):
    press_and_settle(editor, "jA before")
    project.write("a.txt", replace(1, 1, "1\n1.5"))
    editor.press(" after<Esc>")
    assert editor.text() == "1\n1.5\ntwo before after\n"
    for text in ("1\n1.5\ntwo before\n", "one\ntwo before\n", "one\ntwo\n"):
        editor.undo()
        assert editor.text() == text


@pytest.mark.parametrize(("keys", "line"), [("ggO", 1), ("ggo", 2), ("Go", 3)])
def test_typing_stays_on_an_empty_line_when_lines_are_added_around_it(editor, project, keys, line):
    press_and_settle(editor, keys)
    project.write(
        "a.txt",
        {"op": "insert_before", "line": line, "content": "above"},
        {"op": "insert_after", "line": line, "content": "below"},
    )
    editor.press("typed")
    assert editor.text().splitlines()[line - 1 : line + 2] == ["above", "typed", "below"]


def test_a_buffer_that_is_undone_to_its_saved_text_is_clean_and_catches_up(editor, project):
    press_and_settle(editor, "x")
    project["a.txt"] = "outside\n"
    project.refused("conflict", "read", paths=["a.txt"])
    assert editor.text() == "ne\ntwo\n"
    editor.undo()
    until(editor.text, "outside\n")
    # The conflict lasts until the editor's word of the reload has arrived.
    until(lambda: project.workspace.call("read", {"paths": ["a.txt"]}).status, "ok")
    assert project.write("a.txt", replace(1, 1, "agent")).files[0].where == "disk"


def test_a_hidden_buffer_reloads_even_without_autoread(editor, project):
    editor.command("set noautoread")
    editor.open("other.txt")
    project.write("a.txt", replace(1, 1, "1"))
    until(lambda: editor.eval("getbufline('a.txt', 1, '$')"), ["1", "two"])


def test_a_buffer_follows_its_new_name(editor, project):
    editor.command("saveas b.txt")
    until(editor.attached)
    press_and_settle(editor, "x", "b.txt")
    assert project.write("b.txt", replace(2, 2, "2")).files[0].where == "buffer"
    assert project.write("a.txt", replace(2, 2, "zwei")).files[0].where == "disk"
    assert (editor.text(), project["a.txt"]) == ("ne\n2\n", "one\nzwei\n")


def test_a_file_that_was_never_saved(editor, project):
    editor.open("new/draft")
    press_and_settle(editor, "idraft<Esc>", "new/draft")
    project.write("new/draft", {"op": "append", "content": "more"}, save=True)
    assert project["new/draft"] == "draft\nmore\n"


@pytest.mark.parametrize("saved", ["one\ntwo", "\ufeffone\r\ntwo\r\n", "", "\n\n"])
def test_lspedit_keeps_step_with_edits_at_the_ends_of_a_buffer(project, start_neovim, saved):
    project["a.txt"] = saved
    editor, chance = start_neovim(), random.Random(saved)
    editor.open("a.txt")
    moves = ["Goé<Esc>", "Go<Esc>", "Gdd", "ggdd", "ggdG", "GA🚀<Esc>", "ggOx<Esc>", "Gyyp", "GkJ", "GVkd"]
    for step in range(40):
        press_and_settle(editor, f"{chance.choice(moves)}ggI{step}<Esc>")
        lines, content = editor.text().splitlines(), chance.choice(["z", "z\n\n"])
        if chance.random() < 0.5:
            project.write("a.txt", {"op": "append", "content": content})
        else:
            project.write("a.txt", replace(len(lines), len(lines), content), allow=["overwrite"])
            lines.pop()
        assert editor.text().splitlines() == lines + content.splitlines()


def test_a_server_that_crashes_is_restarted_and_learns_what_is_unsaved(project, start_neovim, tmp_path):
    project["a.txt"] = "one\n"
    editor = start_neovim(command=wrap(tmp_path / "lspedit", "lspedit", tmp_path / "runs"))
    editor.open("a.txt")
    press_and_settle(editor, "x")
    kill_last(tmp_path / "runs")
    until(lambda: len((tmp_path / "runs").read_text().splitlines()), 2)
    press_and_settle(editor, "")
    assert project.write("a.txt", replace(1, 1, "1")).files[0].where == "buffer"


def test_guard_only_offers_no_language_feature(project, start_neovim):
    project["a.py"] = "x = 1\n"
    editor = start_neovim(guard_only=True)
    editor.open("a.py")
    press_and_settle(editor, "A0<Esc>", "a.py")
    assert project.write("a.py", replace(1, 1, "x = 2")).files[0].where == "buffer"
    features = ["hover", "rename", "codeAction", "documentSymbol", "completion", "foldingRange"]
    assert [feature for feature in features if editor.supports(f"textDocument/{feature}")] == []


def test_undo_without_an_id_asks_about_the_newest_change(editor, project):
    change = project.write("a.txt", replace(1, 1, "1")).id
    editor.command("LspeditUndo")
    assert editor.menu()["prompt"] == f"Undo change {change}?"
    editor.choose("Cancel")
    until(editor.text, "1\ntwo\n")
    editor.command(f"LspeditUndo {change}")
    until(editor.text, "one\ntwo\n")


def test_the_history_gives_local_time(project, start_neovim, monkeypatch):
    monkeypatch.setenv("TZ", "IST-5:30")
    project["a.txt"] = "one\n"
    project.write("a.txt", replace(1, 1, "1"))
    change = project.workspace.history().changes[0]
    local = datetime.fromisoformat(change.time).astimezone(timezone(timedelta(hours=5.5)))
    editor = start_neovim()
    editor.open("a.txt")
    editor.command("LspeditHistory")
    until(lambda: editor.text().split(), f"{change.id} {local:%Y-%m-%d %H:%M:%S} write {change.author} a.txt".split())


def test_a_refused_undo_says_why(editor, project):
    refusal = project.refused("not_found", "undo", id="404")
    editor.command("LspeditUndo 404")
    until(lambda: for_person(refusal.message) in editor.messages())


def health(editor):
    editor.command("checkhealth lspedit")
    return editor.text()


def test_health_names_the_program_and_its_servers(editor, project):
    report = health(editor)
    assert project.run("--version").stdout.strip() in report
    assert "Buffers guarded: 1" in report
    assert "ty" in report.split()
    assert "ERROR" not in report


def test_a_missing_program_is_explained(start_neovim):
    editor = start_neovim(command="absent-lspedit")
    assert "absent-lspedit was not found. Run :checkhealth lspedit." in editor.messages()
    assert "uv tool install" in health(editor)


def test_the_help_file_has_its_tags(editor, project):
    project["plugin/doc/lspedit.txt"] = (PLUGIN / "editors" / "nvim" / "doc" / "lspedit.txt").read_bytes()
    editor.command("set runtimepath+=plugin | helptags plugin/doc | help :LspeditUndo")
    assert "*:LspeditUndo*" in editor.eval("getline('.')")


def test_the_plugin_installs_from_a_repository_with_vim_pack(project, start_neovim, tmp_path):
    for part in ("lua", "editors/nvim"):
        shutil.copytree(PLUGIN / part, tmp_path / "clone" / part)
    for command in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "t"]):
        subprocess.run(["git", *command], cwd=tmp_path / "clone", check=True, capture_output=True)
    editor = start_neovim(plugin=False)
    # `--clean` leaves out the folder that it installs into.
    editor.lua("vim.opt.packpath:prepend(vim.fn.stdpath('data') .. '/site')")
    editor.lua("vim.pack.add({ ... }, { confirm = false }) require('lspedit').setup()", (tmp_path / "clone").as_uri())
    assert editor.eval("exists(':LspeditHistory')") == 2
    editor.command("help lspedit-commands")


def test_beside_another_server_nothing_shows_twice_and_a_refused_rename_stays_refused(project, start_neovim):
    project["a.py"] = "def ping(): ...\ndef pong(): ...\nprint(ping(), pong(), missing)\n"
    editor = start_neovim()
    editor.open("a.py")
    editor.wait_for_problem()
    editor.lua("vim.lsp.start({ name = 'ty', cmd = { ..., 'server' }, root_dir = vim.fn.getcwd() })", require("ty"))
    shown_by = """return vim.tbl_map(function(each)
      return vim.diagnostic.get_namespace(each.namespace).name:find('lspedit') and 'lspedit' or 'other'
    end, vim.diagnostic.get(0))"""
    until(lambda: editor.lua(shown_by), ["other"])
    until(lambda: editor.lua("return #vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/rename' })"), 1)
    editor.go_to(1, 6)
    editor.rename("pong")
    editor.answer("Cancel")
    until(lambda: "Nothing was changed" in editor.messages())
    assert editor.text() == project["a.py"]


@pytest.mark.parametrize("saved", ["one\rtwo\nkeep\ntarget\n", "one\r\nkeep\ntarget\n"])
def test_a_buffer_with_a_stray_carriage_return_is_not_edited_at_a_guess(project, start_neovim, saved):
    project["log.txt"] = saved
    editor = start_neovim()
    editor.open("log.txt")
    editor.press("A typed<Esc>")
    until(lambda: "stray carriage return" in project.workspace.call("read", {"paths": ["log.txt"]}).message)
    editor.save_all()
    until(lambda: project.workspace.call("read", {"paths": ["log.txt"]}).status, "ok")


def test_take_back_means_the_edit_under_the_cursor_right_after_typing(project, start_neovim):
    project["a.txt"] = "a\nb\nc\n"
    editor = start_neovim()
    editor.open("a.txt")
    project.write("a.txt", replace(2, 2, "B"))
    project.write("a.txt", replace(3, 3, "C"))
    until(lambda: editor.marked()[0], 2)
    editor.press("ggOt<Esc>3G:LspeditTakeBack<CR>")
    until(editor.text, "t\na\nb\nC\n")


def test_an_edit_that_a_stalled_editor_takes_late_is_not_doubled_by_a_retry(project, start_neovim):
    project["a.txt"] = "one\n"
    editor = start_neovim()
    editor.open("a.txt")
    editor.type_line_at_top("typed")
    until(lambda: seen_by_agent(project, "a.txt"), "typed\none\n")
    edits = [project.section("a.txt", {"op": "append", "content": "two"})]
    editor.lua("vim.schedule(function() vim.uv.sleep(7000) end)")
    project.refused("busy", "write", edits=edits)
    until(lambda: project.workspace.call("write", {"edits": edits}).status, "applied")
    assert editor.text() == "typed\none\ntwo\n"
