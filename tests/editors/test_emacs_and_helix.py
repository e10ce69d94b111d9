"""Editors without a plugin, one of which keeps silent while its user types."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from editors.conftest import ONLY_TY
from editors.drivers.terminal import open_emacs, open_helix
from editors.drivers.waiting import seen_by_agent, until
from support.project import replace

import lspedit

LINES = "one\ntwo\nthree\nfour\nfive\nsix\n"
IN_DOUBT = "class Square:\n    def area(self): ...\n\n\ndef show(shape):\n    shape.area\n    missing\n"
KILL_LINE, TOP = "\x0b\x0b", "\x1b<"


@pytest.fixture(params=[False, True], ids=["stock", "with lspedit.el"])
def emacs(request, project):
    project.configure(ONLY_TY)
    with open_emacs(project, with_setup=request.param) as editor:
        yield editor


def open_unsaved(emacs):
    emacs.project["notes.txt"] = LINES
    emacs.open("notes.txt")
    emacs.press("zero\r")
    until(lambda: seen_by_agent(emacs.project, "notes.txt"), "zero\n" + LINES)


def write_while_typing(emacs, first_keys, seconds, op):
    """Returns whether the write was applied, and how many keys were typed."""
    tag = emacs.project.workspace.read(paths=["notes.txt"]).files[0].tag
    emacs.press(first_keys)

    def write():
        try:
            return emacs.project.write("notes.txt", op, tag=tag, on_stale="merge").status == "applied"
        except lspedit.Refusal:
            return False

    with ThreadPoolExecutor() as pool:
        time.sleep(0.1)
        writing, count = pool.submit(write), int(seconds * 20)
        for _ in range(count):
            emacs.press("x")
            time.sleep(0.05)
    return writing.result(), count


def test_an_agent_edits_the_unsaved_buffer_of_a_user_who_has_paused(emacs):
    open_unsaved(emacs)
    assert emacs.project.write("notes.txt", replace(3, 3, "2")).files[0].where == "buffer"
    assert emacs.text() == "zero\n" + LINES.replace("two", "2")


def test_a_killed_line_that_is_not_yet_reported_does_not_shift_an_agents_deletion(emacs):
    open_unsaved(emacs)
    applied, count = write_while_typing(emacs, TOP + KILL_LINE, 1, {"op": "delete", "start": 5, "end": 5})
    assert emacs.text() == "x" * count + (LINES.replace("four\n", "") if applied else LINES)
    assert bool(emacs.project.workspace.history().changes) == applied


def test_the_answer_to_a_write_during_steady_typing_is_true_at_once(emacs):
    open_unsaved(emacs)
    applied, count = write_while_typing(emacs, "", 8, {"op": "append", "content": "seven"})
    assert emacs.text() == "zero\n" + "x" * count + LINES + "seven\n" * applied


def test_emacs_refuses_a_rename_that_it_could_not_ask_about(emacs):
    emacs.project["shapes.py"] = IN_DOUBT
    emacs.open("shapes.py")
    emacs.eval('(search-forward "def a")')
    renaming = '(condition-case error (eglot-rename "size") (error (format "%S" error)))'
    assert "1 possible use(s), at shapes.py:6" in emacs.eval(renaming)
    assert emacs.text() == IN_DOUBT


def test_a_clean_file_does_not_go_stale_in_silence_in_emacs(emacs):
    emacs.project["notes.txt"] = LINES
    emacs.open("notes.txt")
    emacs.project.write("notes.txt", replace(1, 1, "1"))
    until(lambda: emacs.text().startswith("1\n") or "notes.txt has changed on disk" in emacs.messages())


def test_helix_is_never_frozen_by_a_question_and_hears_of_the_disk(project):
    project.configure(ONLY_TY)
    project["shapes.py"] = IN_DOUBT
    with open_helix(project, "shapes.py") as helix:
        until(lambda: helix.has_shown("●"))
        helix.press("jllllllllll r")
        until(lambda: helix.has_shown("rename-to"))
        helix.press("2\r")
        until(lambda: helix.has_shown("shapes.py:6"))
        project.write("shapes.py", {"op": "append", "content": "x = 1"})
        until(lambda: helix.has_shown("disk, and is not yet reloaded"))


def test_with_lspedit_el_an_edit_is_one_undo_step_even_outside_a_narrowed_region(project):
    with open_emacs(project, with_setup=True) as emacs:
        open_unsaved(emacs)
        emacs.eval("(narrow-to-region 1 5)")
        project.write("notes.txt", replace(7, 7, "6"))
        emacs.eval("(widen)")
        assert emacs.text() == "zero\n" + LINES.replace("six", "6")
        emacs.press("\x1f")
        until(lambda: seen_by_agent(project, "notes.txt"), "zero\n" + LINES)
