"""A change lands whole or not at all, wherever it is interrupted, and the next call says which."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from os import link
from pathlib import Path

import pytest
from support.faults import at, die, edit, everything, failing, in_child, lacking, land, remembered, watching
from support.project import Project
from support.tools import require

from lspedit import Refusal
from lspedit.pipeline import recovery
from lspedit.system import linux, locks, posix

CHANGE = (
    edit("edited", "old\n", "new\n"),
    edit("linked", "old text\n", "new\n"),
    edit("deleted", "old\n", None),
    edit("moved", "old\n", "new\n", "made/deep/moved"),
    edit("made/new", None, "new\n"),
)
EDITS = (edit("a.txt", "old\n", "new\n"), edit("b.txt", "old\n", "new\n"), edit("c.txt", "old\n", "new\n"))


@pytest.fixture(autouse=True)
def the_same_moments_each_time(monkeypatch):
    """Whether files are flushed together depends on what else the machine is writing."""
    monkeypatch.setattr(linux, "_unwritten_megabytes", lambda: float("inf"))


@pytest.fixture(params=["nothing", "lease", "exchange, lease", "exchange, lease, link"], ids="without {}".format)
def system(request, monkeypatch):
    lacking(monkeypatch, request.param)


def lay_out(project):
    shutil.rmtree(project.root)
    for file in CHANGE[:-1]:
        project[file.path] = file.before.data
        (project.root / file.path).chmod(0o750)
    twin = project.root.parent / "twin"
    twin.unlink(missing_ok=True)
    link(project.root / "linked", twin)
    return everything(project)


def ends(project):
    """The tree before and after the change, and the number of its moments."""
    before, moments = lay_out(project), []
    land(project, *CHANGE, see=moments.append)
    assert project.tree() == dict.fromkeys(["edited", "linked", "made/deep/moved", "made/new"], b"new\n")
    return before, everything(project), len(moments)


def crash(project, files, *moments):
    assert in_child(project, lambda: land(project, *files, see=at(*moments))) == "killed"


def crash_between_edits(project):
    project["a.txt"] = project["b.txt"] = project["c.txt"] = "old\n"
    crash(project, EDITS, ("exchange", 3, die))


def test_a_kill_at_any_moment(project, system):
    before, after, moments = ends(project)
    subject = "An interrupted write of deleted, edited, linked, made/new, moved"
    landed = []
    for moment in range(1, moments + 1):
        lay_out(project)
        crash(project, CHANGE, (None, moment, die))
        result = project.workspace.history(limit=1000)
        landed.append(everything(project) == after)
        assert landed[-1] or everything(project) == before, moment
        outcome = f"finished, as change {result.changes[0].id}" if landed[-1] else "rolled back"
        assert result.message == f"{subject} was {outcome}."
        assert len(result.changes) == 1 + sum(landed)
    assert landed == sorted(landed) and set(landed) == {False, True}


def test_a_kill_at_any_moment_of_files_trading_names(project):
    files = edit("a", "A", "A2", "b"), edit("b", "B", "B", "a")
    for moment in itertools.count(1):
        project["a"], project["b"] = "A", "B"
        crash(project, files, (None, moment, die))
        message = project.workspace.history().message
        if "was finished" in message:
            break
        assert (message, project.tree()) == ("An interrupted write of a, b was rolled back.", {"a": b"A", "b": b"B"})
    assert project.tree() == {"a": b"B", "b": b"A2"}


def test_a_kill_at_any_moment_of_the_recovery(project):
    before = lay_out(project)
    for moment in itertools.count(1):
        crash(project, CHANGE, ("exchange", 2, die))

        def recover(moment=moment):
            with watching(at((None, moment, die))):
                project.workspace.history()

        killed = in_child(project, recover) == "killed"
        project.workspace.history()
        assert everything(project) == before, moment
        if not killed:
            break
    assert moment > 10


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(("fault", "raised"), [(failing(errno.ENOSPC), Refusal), (interrupt, KeyboardInterrupt)])
def test_a_full_disk_or_ctrl_c_at_any_moment(project, system, fault, raised):
    before, after, moments = ends(project)
    failures = 0
    for moment in range(1, moments + 1):
        lay_out(project)
        try:
            land(project, *CHANGE, see=at((None, moment, fault)))
        except raised as error:
            failures += 1
            if raised is Refusal:
                assert "cannot be written: No space left on device. Free some space" in error.message
            assert everything(project) in ([before] if raised is Refusal else [before, after]), moment
        else:
            project.workspace.history()
            assert everything(project) == after, moment
    assert failures > moments / 2


def test_files_are_flushed_together_unless_others_have_much_to_write(project, monkeypatch):
    monkeypatch.setattr(linux._libc, "syncfs", failing(errno.EIO))
    land(project, *(edit(name, None, "old\n") for name in "abcd"))
    monkeypatch.setattr(linux, "_unwritten_megabytes", lambda: 1)
    with pytest.raises(Refusal, match="Input/output error"):
        land(project, *(edit(name, "old\n", "new\n") for name in "abcd"))
    assert project.tree() == dict.fromkeys("abcd", b"old\n")


def test_ctrl_c_and_kill_wait_for_the_last_swap(project):
    project["a.txt"] = project["b.txt"] = project["c.txt"] = "old\n"

    def interrupted():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            land(project, *EDITS, see=at(("exchange", 2, lambda: signal.raise_signal(signal.SIGINT))))
        return project.workspace.history()

    history = in_child(project, interrupted)
    assert history.message == f"The write could no longer be stopped, and is change {history.changes[0].id}."
    back = [edit(file.path, "new\n", "newer\n") for file in EDITS]
    crash(project, back, ("exchange", 2, lambda: signal.raise_signal(signal.SIGTERM)))
    assert project.tree() == dict.fromkeys(["a.txt", "b.txt", "c.txt"], b"newer\n")


@pytest.mark.parametrize("by_rename", [False, True])
def test_what_was_written_after_the_crash_stays(project, by_rename):
    crash_between_edits(project)
    if by_rename:
        (project.root / "a.txt").unlink()
    project["a.txt"] = project["c.txt"] = "mine\n"
    assert project.workspace.read(paths=["b.txt"]).message == (
        "An interrupted write of a.txt, b.txt, c.txt was rolled back.\n"
        "Left alone, because another program has written there since: a.txt. "
        "Check it; `history` with the path has the earlier versions."
    )
    assert project.tree() == {"a.txt": b"mine\n", "b.txt": b"old\n", "c.txt": b"mine\n"}
    assert remembered(project, "a.txt") == ["old\n"]


def test_whatever_the_moment_of_the_crash_a_later_write_stays(project, system):
    names = ["edited", "linked", "deleted", "moved", "made/deep/moved", "made/new"]
    for moment in range(1, ends(project)[2] + 1, 2):
        lay_out(project)
        crash(project, CHANGE, (None, moment, die))
        for name in names:
            project[name] = "mine\n"
        project.workspace.history()
        assert project.tree() == dict.fromkeys(names, b"mine\n"), moment


def test_a_moved_file_that_was_written_after_the_crash_stays_and_its_old_name_returns(project):
    project["a.txt"] = project["b.txt"] = "old\n"
    crash(project, [edit("a.txt", "old\n", "old\n", "moved.txt"), EDITS[1]], ("exchange", 1, die))
    project["moved.txt"] = "mine\n"
    assert "has written there since: moved.txt." in project.workspace.history().message
    assert project.tree() == {"a.txt": b"old\n", "b.txt": b"old\n", "moved.txt": b"mine\n"}


def test_the_same_files_made_by_hand_after_the_crash_stay(project):
    project["b.txt"] = project["c.txt"] = "old\n"
    crash(project, [edit("a.txt", None, "new\n"), *EDITS[1:]], ("write", 2, die))
    project["a.txt"] = project["b.txt"] = "new\n"
    project.workspace.history()
    assert project.tree() == {"a.txt": b"new\n", "b.txt": b"new\n", "c.txt": b"old\n"}


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_save_that_was_displaced_at_the_moment_of_the_crash_is_not_lost(project, saved_again):
    def save():
        (project.root / "a.txt").unlink()
        project["a.txt"] = "saved\n"

    project["a.txt"] = "old\n"
    crash(project, EDITS[:1], ("exchange", 1, save), ("exchange", 2, die))
    assert project["a.txt"] == "new\n"
    if saved_again:
        project["a.txt"] = "again\n"
        assert "Another program saved a.txt in that very moment" in project.workspace.history().message
        assert remembered(project, "a.txt") == ["saved\n", "old\n"]
    project.workspace.history()
    assert project.tree() == {"a.txt": b"again\n" if saved_again else b"saved\n"}


def test_a_file_torn_in_place_is_mended_in_its_encoding(project, tmp_path):
    project.configure('[encodings]\n"*.txt" = "latin-1"')
    old, new = "é" * 20_000, "à" * 10_000
    project["a.txt"] = old.encode("latin-1")
    os.link(project.root / "a.txt", tmp_path / "twin")
    crash(project, [edit("a.txt", old, new)], ("write", 1, die))
    project["a.txt"] = (new[:8192] + old[8192:]).encode("latin-1")
    project.workspace.history()
    assert project.tree() == {"a.txt": old.encode("latin-1")}


@pytest.mark.parametrize("other_root", ["inner", ".."])
def test_a_call_on_a_nested_root_recovers_too(project, other_root):
    crash_between_edits(project)
    other = Project(project.root / other_root)
    assert "was rolled back" in other.workspace.history().message
    other.close()
    assert set(project.tree().values()) == {b"old\n"}


def test_a_commit_first_settles_a_crash_that_fell_after_its_snapshot(project, monkeypatch):
    crash_between_edits(project)
    monkeypatch.setattr(recovery, "attempts", lambda seconds: ())
    land(project, EDITS[2])
    assert project.tree() == {"a.txt": b"old\n", "b.txt": b"old\n", "c.txt": b"new\n"}
    assert "was rolled back" in project.workspace.history().message


def test_recovery_never_waits_for_its_own_lock(project, monkeypatch):
    monkeypatch.setattr(locks, "_FILES", 1)
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.01)
    crash_between_edits(project)
    assert "was rolled back" in project.workspace.history().message


def test_a_live_commit_is_not_taken_for_a_crashed_one(project, monkeypatch):
    monkeypatch.setattr(recovery, "_LIVE_CHANGE_SECONDS", 0.01)
    project["a.txt"] = project["b.txt"] = project["c.txt"] = "old\n"
    other, seen = Project(project.root), []
    land(project, *EDITS, see=at(("exchange", 3, lambda: seen.append(other.workspace.history()))))
    other.close()
    assert (seen[0].message, seen[0].changes) == (None, [])
    assert set(project.tree().values()) == {b"new\n"}


def test_recovery_does_not_follow_a_folder_that_became_a_link(project, tmp_path):
    project["sub/a.txt"] = project["b.txt"] = "old\n"
    crash(project, [edit("sub/a.txt", "old\n", "new\n"), EDITS[1]], ("exchange", 2, die))
    shutil.move(project.root / "sub", tmp_path / "elsewhere")
    (project.root / "sub").symlink_to(tmp_path / "elsewhere")
    assert "has written there since: sub/a.txt" in project.workspace.history().message
    assert (tmp_path / "elsewhere/a.txt").read_text() == "new\n"


def test_a_recovery_that_the_system_refuses_says_so_and_is_tried_again(project, monkeypatch):
    crash_between_edits(project)
    with monkeypatch.context() as patch:
        patch.setattr(posix, "exchange", failing(errno.EROFS))
        assert project.workspace.history().message == (
            "An interrupted write is not settled, because of b.txt: Read-only file system. "
            "Remove the cause, and the next call will settle it."
        )
    assert "was rolled back" in project.workspace.history().message
    assert project.tree() == dict.fromkeys(["a.txt", "b.txt", "c.txt"], b"old\n")


def test_the_crash_benchmark_in_short():
    require("strace")
    script = Path(__file__).parents[2] / "benchmarks/crashes.py"
    run = subprocess.run([sys.executable, script, "--kills", "5", "--every", "61"], capture_output=True, text=True)
    assert run.returncode == 0 and run.stdout.count("| 0 | 0 | 0 |\n") == 4, run.stdout + run.stderr
