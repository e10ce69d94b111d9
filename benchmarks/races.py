"""Counts the outside saves that are lost while they race with a tight loop of edits to the same file.

A saver that knows nothing of lspedit writes the file, pauses, and looks whether its line is still there. One that is
not has been displaced, and it is lost if the history does not hold it either. The same race against a plain
"check, then rename" shows that the counts can be other than 0.

    python benchmarks/races.py [--saves 5000] [--without exchange,lease]
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import random
import sys
import time

from scratch import scratch_folder, switch_off

import lspedit


def text(save):
    return f"save {save} of many\n\n\nedit\n"


def save_in_place(file, content):
    file.write_text(content)


def save_by_rename(file, content):
    beside = file.with_name("saving")
    beside.write_text(content)
    beside.replace(file)


def until_it_works(action, *arguments):
    """Windows refuses a save while the file is being replaced, and says so. A file can be absent for a moment."""
    while True:
        with contextlib.suppress(PermissionError, FileNotFoundError):
            return action(*arguments)


def keep_saving(save, file, saves, longest_pause, displaced):
    pauses = random.Random(1)
    for number in range(saves):
        until_it_works(save, file, text(number))
        time.sleep(pauses.uniform(0, longest_pause))
        # A save that came out in an exchange is put back within the commit.
        looks = (time.sleep(pause) or until_it_works(file.read_text) for pause in (0, 0.1, 0.4))
        displaced[number] = not any(each.startswith(f"save {number} of") for each in looks)


def edit_with_lspedit(workspace, file, number):
    with contextlib.suppress(lspedit.Refusal):
        tag = workspace.read(paths=[file.name]).files[0].tag
        ops = [{"op": "replace", "start": 4, "end": 4, "content": f"edit {number}"}]
        return workspace.write(edits=[{"path": file.name, "tag": tag, "ops": ops}]).status == "applied"
    return False


def edit_after_a_check(workspace, file, number):
    staged = file.with_name("staged")
    try:
        before = file.read_text()
        with staged.open("w") as out:
            out.write(f"{before.partition('edit')[0]}edit {number}\n")
            out.flush()
            os.fsync(out.fileno())
        return "edit" in before and file.read_text() == before and bool(staged.replace(file))
    except PermissionError:
        return False
    finally:
        staged.unlink(missing_ok=True)


def race(edit, save, hard_linked, options):
    """The saves displaced, those of them that are lost, the edits that landed, and the stray files."""
    with scratch_folder() as folder:
        file = folder / "root/notes.txt"
        file.parent.mkdir()
        file.write_text(text("none"))
        if hard_linked:
            (folder / "twin").hardlink_to(file)
        is_displaced = multiprocessing.Array("b", options.saves)
        arguments = save, file, options.saves, options.pause / 1000, is_displaced
        (saver := multiprocessing.Process(target=keep_saving, args=arguments)).start()
        with lspedit.Workspace(file.parent) as workspace:
            numbers = itertools.takewhile(lambda _: saver.is_alive(), itertools.count())
            landed = sum(edit(workspace, file, number) for number in numbers)
            workspace.history()
            displaced = list(itertools.compress(itertools.count(), is_displaced))
            lost = sum(not workspace.history(text=f"save {number} of").versions for number in displaced)
        if saver.exitcode:
            sys.exit("The saver failed.")
        return len(displaced), lost, landed, len(os.listdir(file.parent)) - 1


RACES = [
    ("lspedit", edit_with_lspedit, "writes in place", save_in_place, False),
    ("lspedit", edit_with_lspedit, "renames over the file", save_by_rename, False),
    ("lspedit", edit_with_lspedit, "writes a hard-linked file in place", save_in_place, True),
]
CONTROLS = [
    ("check, then rename", edit_after_a_check, "writes in place", save_in_place, False),
    ("check, then rename", edit_after_a_check, "renames over the file", save_by_rename, False),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--saves", type=int, default=5000)
    parser.add_argument("--no-control", action="store_true", help="leave out the plain editor")
    parser.add_argument("--pause", type=float, default=8, help="the saver's longest pause, in milliseconds")
    parser.add_argument("--without", default="", help="what Linux is to do without: exchange, lease, link")
    options = parser.parse_args()
    switch_off(options.without)
    saves, failed = options.saves, False
    print("| Editor | Saver | Saves displaced | Lost | Edits landed | Stray files |\n|---|---|---|---|---|---|")
    for editor, edit, saver, save, hard_linked in RACES + ([] if options.no_control else CONTROLS):
        displaced, lost, landed, strays = race(edit, save, hard_linked, options)
        print(f"| {editor} | {saver} | {displaced} of {saves:,} | {lost} | {landed:,} | {strays} |", flush=True)
        failed |= editor == "lspedit" and bool(lost or strays or not landed)
    sys.exit(failed)


if __name__ == "__main__":
    main()
