"""The store is private, keeps to its limits, erases for real, and never deletes what it cannot read."""

import os
import random
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
lazy import resource

import pytest
from support.faults import edit, in_child, land, remembered
from support.project import Project, replace

from lspedit.system import locks

DAY = 86_400


@pytest.fixture
def state():
    return Path(os.environ["LSPEDIT_STATE_DIR"])


def noise(seed, size=50_000):
    """Text that compresses by half at most."""
    return random.Random(seed).randbytes(size).hex() + "\n"


def files_in(state):
    return [file for file in state.rglob("*") if file.is_file()]


def sql(state, statement):
    with closing(sqlite3.connect(state / "store.sqlite", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def forget(project, path):
    with project.workspace.calling() as call:
        return call.store.forget(str(project.root / path)), list(call.store.notes)


@pytest.mark.posix("modes")
def test_nobody_else_can_read_the_state(project, state):
    project["a.txt"] = "old\n"
    project.write("a.txt", replace(1, 1, "new"))
    assert len(files_in(state)) > 3
    assert {stat.S_IMODE(path.stat().st_mode) for path in [state, *state.rglob("*")]} == {0o600, 0o700}


def test_versions_are_compressed_and_kept_once(project, state):
    for name in "abc":
        project[name] = "the same line\n" * 10_000
        project.tag(name)
    assert sql(state, "SELECT count(*), sum(length(packed)) < 1000 FROM versions") == [(1, True)]


def test_many_processes_create_the_store_at_once(state):
    script = "import sys; from lspedit.store.store import Store; print(flush=True); input(); "
    script += "assert not Store(sys.argv[1]).notes"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    processes = [subprocess.Popen([sys.executable, "-c", script, state], **pipes) for _ in range(6)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0] * 6


def test_the_journal_lists_by_root_file_and_folder(project):
    ids = [
        land(project, edit("sub/a.txt", None, "one\n")).id,
        land(project, edit("sub.txt", None, "two\n")).id,
        land(project, edit("sub/a.txt", "one\n", "one\n", "b.txt")).id,
    ]

    def listed(path, limit=9):
        return [ids.index(change.id) for change in project.workspace.history(path=path, limit=limit).changes]

    assert (listed(None), listed(None, 2)) == ([2, 1, 0], [2, 1])
    assert (listed("sub"), listed("sub/a.txt"), listed("b.txt")) == ([2, 0], [2, 0], [2])
    inner = Project(project.root / "sub")
    assert inner.workspace.history().changes == []
    inner.refused("not_found", "undo", id=ids[0])
    inner.close()


def test_a_mistyped_id_names_no_change(project):
    first, _ = (land(project, edit(name, None, "new\n")).id for name in "ab")
    for wrong in (first[:-1] + "g", "c1", "1", "c" + "9" * 30, "c²abc", ""):
        assert project.workspace.call("undo", {"id": wrong}).code in ("not_found", "invalid")


def test_what_is_past_the_age_limit_goes(project, state, monkeypatch):
    project["a.txt"] = noise(0, 500_000)
    old = land(project, edit("a.txt", project["a.txt"], "first\n"))
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 20 * DAY)
    newer = project.write("a.txt", replace(1, 1, "second"))
    assert [change.id for change in project.workspace.history().changes] == [newer.id, old.id]
    monkeypatch.setattr(time, "time", lambda: now + 31 * DAY)
    project.workspace.history()
    assert [change.id for change in project.workspace.history().changes] == [newer.id]
    assert sorted(remembered(project, "a.txt")) == ["first\n", "second\n"]
    project.workspace.undo(id=newer.id)
    project.close()
    assert (state / "store.sqlite").stat().st_size < 200_000


def test_the_oldest_goes_when_the_store_is_past_its_size_limit(project, state):
    project.configure("[history]\nmegabytes = 1")
    ids = []
    for number in range(60):
        ids.append(land(project, edit(f"{number}.txt", None, noise(number))).id)
        assert sql(state, "PRAGMA page_count")[0][0] * 4096 <= 2**20
    kept = [change.id for change in project.workspace.history(limit=100).changes]
    assert len(kept) >= 8 and kept == ids[::-1][: len(kept)]
    project.workspace.undo(id=kept[len(kept) // 2])
    project.close()
    assert sum(file.stat().st_size for file in files_in(state)) <= 2**20


def test_the_newest_change_can_be_undone_whatever_its_size(project):
    project.configure("[history]\nmegabytes = 0.01")
    project["a.txt"] = noise(0)
    done = land(project, edit("a.txt", noise(0), None))
    project.close()
    project.workspace.history()
    project.workspace.undo(id=done.id)
    assert project["a.txt"] == noise(0)


def test_forget_leaves_no_byte_and_no_name_in_any_file(project, state):
    other = Project(project.root)
    other.workspace.history()
    # Too short and too random to compress, so it stands in the store as it is.
    secret = "Zq7#Lw9!xT"
    project["old-name.txt"], project["kept.txt"] = f"{secret}\n", "kept\n"
    project.write("old-name.txt", replace(1, 1, f"{secret}1"))
    land(project, edit("old-name.txt", f"{secret}1\n", f"{secret}2\n", "hidden/name.txt"))
    plan = project.write("hidden/name.txt", replace(1, 1, f"{secret}3"), dry_run=True).plan
    kept = project.write("kept.txt", replace(1, 1, "changed"))

    def traces():
        stored = b"".join(file.read_bytes() for file in files_in(state))
        return [word for word in (secret, "name.txt", "hidden") if word.encode() in stored]

    assert len(in_child(project, traces)) == 3
    assert forget(project, "hidden") == (3, [])
    assert in_child(project, traces) == []
    assert [change.id for change in other.workspace.history().changes] == [kept.id]
    other.refused("not_found", "apply", plan=plan)
    other.workspace.undo(id=kept.id)
    other.close()


def test_forget_keeps_a_later_file_of_an_earlier_name(project):
    land(project, edit("a.txt", None, "secret\n"))
    land(project, edit("a.txt", "secret\n", "secret\n", "b.txt"))
    land(project, edit("a.txt", None, "another file\n"))
    forget(project, "b.txt")
    assert remembered(project, "a.txt") == ["another file\n"]


def test_forget_names_the_copies_that_it_keeps(project):
    project["a.txt"] = project["copy.txt"] = "secret\n"
    project.tag("a.txt", "copy.txt")
    assert forget(project, "a.txt") == (
        1,
        [f"The same text is still in the history of {project.root}{os.sep}copy.txt."],
    )


def test_half_of_a_change_is_not_undone(project):
    done = land(project, edit("a.txt", None, "one\n"), edit("b.txt", None, "two\n"))
    forget(project, "a.txt")
    assert project.workspace.call("undo", {"id": done.id}).status == "refused"


def test_a_store_from_a_newer_release_is_refused_untouched(project, state):
    project["a.txt"] = "old\n"
    project.tag("a.txt")
    sql(state, "PRAGMA user_version = 3")
    project.refused("io", "history")
    project.close()
    before = (state / "store.sqlite").read_bytes()
    assert project.refused("io", "read", paths=["a.txt"]).message == (
        f"{state}{os.sep}store.sqlite was written by a newer lspedit (format 3; this one reads 2). Upgrade lspedit."
    )
    assert (state / "store.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[:5000],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data[:60] + bytes(4) + data[64:],
        lambda data: data.replace(b"CREATE TABLE tags", b"CREATE \xffABLE tags"),
        lambda data: data.replace(b"marks BLOB", b"masks BLOB"),
    ],
    ids=["garbage", "cut short", "overwritten", "no format", "bad schema", "other column"],
)
def test_a_damaged_store_is_set_aside_whole(project, state, damage):
    project["a.txt"] = "old\n"
    project.tag("a.txt")
    project.close()
    damaged = damage((state / "store.sqlite").read_bytes())
    (state / "store.sqlite").write_bytes(damaged)
    message = project.workspace.call("read", {"paths": ["a.txt"]}).message
    (aside,) = state.glob("damaged-*")
    assert f"has been set aside in {aside}. The history starts anew" in message
    assert (aside / "store.sqlite").read_bytes() == damaged
    assert project.write("a.txt", replace(1, 1, "new")).message is None
    assert forget(project, "a.txt")[1] == [
        f"The damaged store in {aside} may hold it too. Delete that folder to erase it."
    ]


@pytest.mark.posix("an open file to be moved")
@pytest.mark.parametrize("packed", ["x'00'", "(SELECT packed FROM versions WHERE lines = 2)"])
def test_a_damaged_version_is_never_written_and_other_processes_follow_to_the_new_store(project, state, packed):
    project["a.txt"] = "old\n"
    done = project.write("a.txt", replace(1, 1, "new\nlines"))
    other = Project(project.root)
    other.workspace.history()
    sql(state, f"UPDATE versions SET packed = {packed} WHERE lines = 1")
    assert "store was damaged" in project.refused("io", "undo", id=done.id).message
    tag = project.tag("a.txt")
    again = other.write("a.txt", replace(1, 1, "newer"), tag=tag)
    other.close()
    assert [change.id for change in project.workspace.history().changes] == [again.id]


@pytest.mark.posix("an open file to be deleted")
def test_a_state_folder_that_was_deleted_is_made_again(project, state):
    project["a.txt"] = "old\n"
    project.tag("a.txt")
    shutil.rmtree(state)
    done = project.write("a.txt", replace(1, 1, "new"))
    project.close()
    project.workspace.undo(id=done.id)
    assert project["a.txt"] == "old\n"


@pytest.mark.posix("paths of bytes")
def test_a_root_whose_path_is_not_utf8_is_refused(tmp_path):
    odd = Project(tmp_path / os.fsdecode(b"caf\xe9"))
    odd["a.txt"] = "old\n"
    assert "is not UTF-8" in odd.refused("invalid", "read", paths=["a.txt"]).message
    odd.close()


def test_a_locked_store_is_busy(project, state, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.01)
    project["a.txt"] = "old\n"
    edits = [project.section("a.txt", replace(1, 1, "new"))]
    with closing(sqlite3.connect(state / "store.sqlite", isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        message = project.refused("busy", "write", edits=edits).message
    assert message == f"Another program keeps {state}{os.sep}store.sqlite locked. End it, and try again."


def test_no_file_changes_when_the_journal_has_no_room(project, state):
    project["a.txt"] = "old\n"
    edits = [project.section("a.txt", replace(1, 1, noise(0, 300_000)))]

    def with_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
        return project.refused("io", "write", edits=edits).message

    assert in_child(project, with_little_room).startswith(
        f"lspedit cannot use its store, {state}{os.sep}store.sqlite: "
    )
    assert project.workspace.write(edits=edits).status == "applied"


@pytest.mark.posix("modes")
def test_a_folder_that_was_there_keeps_its_mode(project, state):
    state.mkdir()
    state.chmod(0o755)
    project["a.txt"] = "old\n"
    project.write("a.txt", replace(1, 1, "new"))
    assert project.run("trust").returncode == 0
    assert stat.S_IMODE(state.stat().st_mode) == 0o755
    assert {stat.S_IMODE(path.stat().st_mode) for path in state.rglob("*")} == {0o600, 0o700}


@pytest.mark.parametrize("blocked", ["", "locks", "store.sqlite"])
def test_a_state_that_cannot_be_written_is_not_to_be_swapped_for_another(project, state, blocked):
    if blocked == "store.sqlite":
        (state / blocked).mkdir(parents=True)
    else:
        (state / blocked).parent.mkdir(exist_ok=True)
        (state / blocked).touch()
    message = project.refused("io", "read", paths=["a.txt"]).message
    assert "MCP tools" in message and "LSPEDIT_STATE_DIR" not in message
