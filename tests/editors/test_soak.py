"""An agent edits a buffer in a real editor while a person never stops typing in it."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from editors.drivers.neovim import Remote
from editors.drivers.terminal import open_emacs
from editors.drivers.waiting import seen_by_agent, until
from support.project import replace

import lspedit

EDITS = 1000
KEYS = [*"abcdefgh é🚀", "<BS>", "<CR>"]
LONGEST_PAUSE, LONGEST_REST = 0.04, 2


def type_until(stop, press, rests=0.0):
    """Return the lines that the keys should have made, and their count. A share of the keys ends in a long rest."""
    chance, lines, keystrokes = random.Random(1), ["typed"], 0
    while not stop.wait(chance.uniform(0, LONGEST_REST if chance.random() < rests else LONGEST_PAUSE)):
        key = chance.choice(KEYS if lines[-1] else KEYS[:-2])
        press(key)
        keystrokes += 1
        if key == "<CR>":
            lines.append("")
        else:
            lines[-1] = lines[-1][:-1] if key == "<BS>" else lines[-1] + key
    return lines, keystrokes


def choose_edit(chance, lines, new):
    """An op anywhere in the buffer, with the agent's own lines that it adds and removes."""
    own = [number for number, line in enumerate(lines, 1) if line.startswith("AGENT")]
    kind = chance.choice(["insert_before", "insert_after", "append", *["replace", "delete"] * bool(own)])
    if kind == "append":
        return {"op": kind, "content": new}, {new}, set()
    if kind.startswith("insert"):
        return {"op": kind, "line": chance.randint(1, len(lines)), "content": new}, {new}, set()
    number = chance.choice(own)
    if kind == "delete":
        return {"op": kind, "start": number, "end": number}, set(), {lines[number - 1]}
    return replace(number, number, new), {new}, {lines[number - 1]}


def edit_until_done(project, edits):
    """Return the lines that the applied edits should have left, and how often each refusal came."""
    chance, expected, refusals, applied = random.Random(2), set(), Counter(), 0
    while applied < edits:
        assert refusals.total() < 20 * edits, f"the agent is starved: {refusals}"
        read = project.workspace.read(paths=["notes.txt"], mode="full", budget=10**8).files[0]
        lines = [row.partition(":")[2] for row in read.text.splitlines()]
        op, added, removed = choose_edit(chance, lines, f"AGENT {applied + refusals.total()} é🚀")
        try:
            result = project.write("notes.txt", op, tag=read.tag, on_stale="merge")
        except lspedit.Refusal as refusal:
            refusals[refusal.code] += 1
            continue
        assert (result.status, result.files[0].where) == ("applied", "buffer")
        expected = (expected - removed) | added
        applied += 1
    return expected, refusals


def test_no_keystroke_and_no_applied_edit_is_lost(project, start_neovim):
    project["notes.txt"] = "\n"
    editor = start_neovim()
    editor.open("notes.txt")
    editor.command("setlocal noautoindent")
    editor.press("ityped")
    until(lambda: seen_by_agent(project, "notes.txt"), "typed\n")

    keyboard = Remote(editor.address)
    refusals = soak(editor, EDITS, lambda key: keyboard.call("input", key))
    keyboard.close()
    assert set(refusals) <= {"stale", "race"}


@pytest.mark.parametrize(("with_setup", "edits", "rests"), [(True, 200, 0), (False, 60, 0.1)])
def test_every_answer_is_true_in_emacs(project, with_setup, edits, rests):
    project["notes.txt"] = "\n"
    with open_emacs(project, with_setup) as editor:
        editor.open("notes.txt")
        editor.press("typed")
        until(lambda: seen_by_agent(project, "notes.txt"), "typed\n")
        soak(editor, edits, lambda key: editor.press({"<BS>": "\x7f", "<CR>": "\r"}.get(key, key)), rests)


def soak(editor, edits, press, rests=0.0):
    project, stop = editor.project, threading.Event()
    with ThreadPoolExecutor() as pool:
        typist = pool.submit(type_until, stop, press, rests)
        try:
            written, refusals = edit_until_done(project, edits)
        finally:
            stop.set()
    typed, keystrokes = typist.result()

    def lines(are_agents):
        return [line for line in editor.text().splitlines() if line.startswith("AGENT") == are_agents]

    until(lambda: lines(are_agents=False), typed)
    until(lambda: sorted(lines(are_agents=True)), sorted(written))
    assert project["notes.txt"] == "\n"
    until(lambda: seen_by_agent(project, "notes.txt"), editor.text())
    print(f"{edits} edits applied among {keystrokes} keystrokes; refused: {dict(refusals)}")
    return refusals
