"""Outside saves at every moment of a commit, and many lspedit processes on one file."""

import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.faults import at, edit, lacking, land, remembered
from support.project import replace

from lspedit.documents.commit import intent
from lspedit.documents.disk import Outdated, read_bytes
from lspedit.system import linux, locks
from lspedit.system.errors import attempts


class Saver:
    """Another program. Its save is whole when `start` returns, unless a lease makes it wait."""

    def __init__(self, file, how, text="saved\n"):
        self.file, self.how, self.text = file, how, text
        self.started, self.thread = False, None

    def start(self):
        self.started = True
        if self.how == "by rename":
            beside = self.file.with_name("saving")
            beside.write_text(self.text)
            beside.replace(self.file)
            return
        try:
            with open(self.file, "w", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK, 0o644)) as file:
                file.write(self.text)
        except BlockingIOError:
            # The lease is broken now. Wait for it on the very file that was found, as a blocking open does.
            self.thread = threading.Thread(target=self._write_to, args=[os.open(self.file, os.O_PATH)])
            self.thread.start()

    def _write_to(self, found):
        Path(f"/proc/self/fd/{found}").write_text(self.text)
        os.close(found)

    def finish(self):
        if self.thread:
            self.thread.join()


CHANGES = {
    "edit": ("old\n", "new\n", None),
    "edit of a hard link": ("old\n", "new\n", None),
    "delete": ("old\n", None, None),
    "create": (None, "new\n", None),
    "move": ("old\n", "new\n", "moved.txt"),
}


@pytest.mark.parametrize("how", ["in place", "by rename"])
@pytest.mark.parametrize("kind", CHANGES)
@pytest.mark.parametrize("without", ["nothing", "lease", "exchange", "exchange, lease"])
def test_a_save_at_any_moment_survives_and_the_change_is_whole_or_absent(
    project, tmp_path, monkeypatch, without, kind, how
):
    lacking(monkeypatch, without)
    old, new, moved_to = CHANGES[kind]
    outcomes = set()
    for moment in itertools.count(1):
        for name in project.tree():
            (project.root / name).unlink()
        project["0.txt"] = "old\n"
        if old:
            project["a.txt"] = old
        if "link" in kind:
            os.link(project.root / "a.txt", tmp_path / f"twin{moment}")
        saver = Saver(project.root / "a.txt", how)
        try:
            files = edit("0.txt", "old\n", "new\n"), edit("a.txt", old, new, moved_to)
            land(project, *files, see=at((None, moment, saver.start)))
            expected = {"0.txt": b"new\n"} | ({moved_to: b"new\n"} if moved_to else {})
        except Outdated:
            expected = {"0.txt": b"old\n"}
        saver.finish()
        if not saver.started:
            break
        assert project.tree() == expected | {"a.txt": b"saved\n"}, moment
        outcomes.add(expected["0.txt"])
    assert outcomes == {b"old\n", b"new\n"}


@pytest.mark.parametrize("without", ["lease", "exchange, lease"])
def test_without_leases_a_saver_that_opened_the_old_file_gets_time_to_write_it(project, monkeypatch, without):
    lacking(monkeypatch, without)
    project["a.txt"] = "old\n"
    with open(project.root / "a.txt", "r+b", buffering=0) as opened:
        monkeypatch.setattr(intent.time, "sleep", lambda seconds: opened.write(b"saved\n"))
        with pytest.raises(Outdated):
            land(project, edit("a.txt", "old\n", "new\n"))
    assert project.tree() == {"a.txt": b"saved\n"}


def test_a_save_between_two_renames_keeps_the_files_mode(project, monkeypatch):
    lacking(monkeypatch, "exchange")
    project["a.txt"] = "old\n"
    (file := project.root / "a.txt").chmod(0o600)
    with pytest.raises(Outdated):
        land(project, edit("a.txt", "old\n", "new\n"), see=at(("rename_if_free", 1, Saver(file, "in place").start)))
    assert (project.tree(), file.stat().st_mode & 0o777) == ({"a.txt": b"saved\n"}, 0o600)


def test_of_two_saves_around_an_exchange_the_later_stays_and_the_earlier_is_in_the_history(project):
    project["a.txt"] = "old\n"
    first, second = (Saver(project.root / "a.txt", "by rename", text) for text in ("first\n", "second\n"))
    see = at(("exchange", 1, first.start), ("exchange", 2, second.start))
    with pytest.raises(Outdated):
        land(project, edit("a.txt", "old\n", "new\n"), see=see)
    assert project.tree() == {"a.txt": b"second\n"}
    assert remembered(project, "a.txt") == ["first\n", "old\n"]


def test_a_reader_never_sees_an_edit_that_lost(project):
    project["a.txt"] = "old\n"
    file, found = project.root / "a.txt", []
    see = at(
        ("exchange", 1, Saver(file, "by rename").start),
        ("exchange", 2, lambda: found.append(os.open(file, os.O_PATH))),
    )
    with pytest.raises(Outdated):
        land(project, edit("a.txt", "old\n", "new\n"), see=see)
    assert Path(f"/proc/self/fd/{found[0]}").read_text() == "saved\n"
    os.close(found[0])


def test_a_saver_that_found_the_old_file_and_opens_it_after_the_exchange_is_not_lost(project):
    project["a.txt"] = "old\n"
    found = os.open(project.root / "a.txt", os.O_PATH)
    save = Path(f"/proc/self/fd/{found}").write_text
    with pytest.raises(Outdated):
        land(project, edit("a.txt", "old\n", "new\n"), see=at(("fsync", 2, lambda: save("saved\n"))))
    os.close(found)
    assert project.tree() == {"a.txt": b"saved\n"}


@pytest.mark.parametrize("old", ["old\n", None])
def test_the_same_edit_by_someone_else_is_not_rolled_back(project, tmp_path, old):
    if old:
        project["a.txt"] = old
        os.link(project.root / "a.txt", tmp_path / "twin")
    saver = Saver(project.root / "a.txt", "in place", "new\n")
    with pytest.raises(Outdated):
        land(project, edit("a.txt", old, "new\n"), see=at((None, 1, saver.start)))
    assert project.tree() == {"a.txt": b"new\n"}


def test_a_file_saved_before_its_rollback_is_left_alone_and_named(project):
    project["a.txt"] = project["b.txt"] = "old\n"
    see = at(*(("exchange", 2, Saver(project.root / name, "by rename").start) for name in ("a.txt", "b.txt")))
    with pytest.raises(Outdated):
        land(project, edit("a.txt", "old\n", "new\n"), edit("b.txt", "old\n", "new\n"), see=see)
    assert project.tree() == {"a.txt": b"saved\n", "b.txt": b"saved\n"}
    assert project.workspace.history().message == (
        "Left alone, because another program has written there since: a.txt. "
        "Check it; `history` with the path has the earlier versions."
    )


def test_a_read_waits_for_a_lease(project):
    project["a.txt"] = "old\n"
    with ThreadPoolExecutor() as pool:
        with open(project.root / "a.txt", "r+b", buffering=0) as file:
            assert linux.lease(file.fileno(), against_readers=True)
            reading = pool.submit(read_bytes, str(project.root / "a.txt"), "a.txt")
            next(None for _ in attempts(10) if linux.fcntl.fcntl(file, linux.fcntl.F_GETLEASE) == 0)
            file.write(b"new\n")
        assert reading.result() == b"new\n"


def test_a_stopped_writer_blocks_its_own_tree_only_and_never_a_read(project, tmp_path, monkeypatch):
    project["a.txt"] = "old\n"
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.01)
    with project.workspace.calling() as call:
        for other_root in (project.root, project.root / "inner", project.root.parent):
            with call.store.locks.tree(str(other_root)):
                edits = [project.section("a.txt", replace(1, 1, "new"))]
                assert "If it is suspended, resume or end it" in project.refused("busy", "write", edits=edits).message
        # Folders share lock files by a hash of their paths, and two that meet in one do wait for each other.
        own = locks._tree_files(str(project.root))
        others = (str(tmp_path / f"unrelated {number}") for number in itertools.count())
        with call.store.locks.tree(next(other for other in others if locks._file_of(other) not in own)):
            project.write("a.txt", replace(1, 1, "new"))
    assert project["a.txt"] == "new\n"


WRITER = """
import sys, lspedit
root, prefix, name = sys.argv[1:]
workspace, done = lspedit.Workspace(root), 0
while done < 15:
    ops = [{"op": "append", "content": f"{name} {done}"}]
    files = workspace.read(paths=[prefix + "a.txt", prefix + "b.txt"]).files
    result = workspace.call("write", {"edits": [{"path": file.path, "tag": file.tag, "ops": ops} for file in files]})
    assert result.status == "applied" or result.code in ("stale", "race"), result
    assert "interrupted" not in (result.message or ""), result
    done += result.status == "applied"
"""


def test_writers_on_the_same_and_nested_roots_lose_nothing_of_each_other(project):
    project["inner/a.txt"] = project["inner/b.txt"] = "start\n"
    roots = [(project.root, "inner/"), (project.root / "inner", "")] * 2
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, *root, str(n)]) for n, root in enumerate(roots)]
    assert [writer.wait(120) for writer in writers] == [0] * 4
    assert sorted(project["inner/a.txt"].splitlines()[1:]) == sorted(f"{n} {i}" for n in range(4) for i in range(15))
    assert project.tree() == dict.fromkeys(["inner/a.txt", "inner/b.txt"], project["inner/a.txt"].encode())


def test_the_race_benchmark_in_short():
    script = Path(__file__).parents[2] / "benchmarks/races.py"
    # The pauses are long enough for edits to land on a busy machine too.
    options = ["--saves", "100", "--pause", "80", "--no-control"]
    run = subprocess.run([sys.executable, script, *options], capture_output=True, text=True)
    assert run.returncode == 0 and run.stdout.count("| 0 of 100 | 0 |") == 3, run.stdout + run.stderr
