"""Every saved version is kept, whoever saved it."""

import contextlib
import os
import subprocess
import time
from datetime import datetime

import pytest
from support.faults import remembered
from support.project import eventually

from lspedit import limits
from lspedit.documents.recorder import Recorder
from lspedit.operations.doctor import recording
from lspedit.service.client import stop_service
from lspedit.system import watch


@pytest.fixture(params=["watching", "polling", "comparing"])
def recorder(request, project, monkeypatch):
    if request.param == "comparing":
        monkeypatch.setattr("lspedit.documents.recorder.watch", watch.ComparingWatch)
    if request.param == "polling":
        monkeypatch.setattr(watch, "is_local", lambda root: False)
    with contextlib.closing(Recorder(project.root)) as started:
        yield started


def recorded(project):
    with project.workspace.calling() as call:
        return recording(call)


def holding(project, text):
    return sorted(version.path for version in project.workspace.history(text=text).versions)


@pytest.mark.parametrize("has_git", [True, False])
def test_what_is_recorded(project, recorder, has_git):
    left_out = [".env", "ignored.txt", "build/a.txt", "node_modules/a/a.js", "env/a.py", "config/credentials.json"]
    project[".gitignore"], project["env/pyvenv.cfg"] = "ignored.txt\nbuild/\n", ""
    if has_git:
        project.commit()
    for text in ("as found", "saved later"):
        for path in ["a.txt", f"{text}/deep/b.txt", *left_out]:
            project[path] = text
        project["binary"] = f"{text}\0"
        recorder.catch_up()
        assert holding(project, text) == ["a.txt", f"{text}/deep/b.txt"]


def test_a_file_is_recorded_once_it_is_no_longer_ignored_and_is_not_taken_for_new(project, recorder):
    project[".gitignore"], project["a.txt"] = "a.txt\n", "old words"
    time.sleep(0.05)
    recorder.catch_up()
    moment, project[".gitignore"] = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(time.time() + 1)), ""
    recorder.catch_up()
    assert holding(project, "old words") == ["a.txt"]
    assert project.workspace.undo(since=moment).status == "unchanged"


def test_files_come_back_as_they_stood(project, recorder):
    project["a.txt"], project["old/b.txt"], project["other.txt"] = "first\n", "b\n", "other\n"
    recorder.catch_up()
    before = project.tree()
    time.sleep(0.05)
    moment = time.time()
    time.sleep(0.05)
    project["a.txt"], project["new.txt"] = "second\n", "new\n"
    (project.root / "old").rename(project.root / "renamed")
    recorder.catch_up()
    project["renamed/b.txt"] = "changed\n"
    recorder.catch_up()
    later = project.tree()
    assert project.workspace.undo(since=f"{time.time() - moment:.3f}s", within=["a.txt"], dry_run=True).files[0].diff
    done = project.run("restore", "--at", datetime.fromtimestamp(moment).isoformat())
    assert done.returncode == 0 and project.tree() == before
    project.run("undo", "--yes")
    assert project.tree() == later
    assert "is not a time" in project.refused("invalid", "undo", since="teatime").message
    project.refused("not_found", "undo", since="3 weeks ago", within=["a.txt"])


def test_a_branch_switch_of_thousands_of_files(project, recorder):
    paths = [f"{number % 50}/{number}.txt" for number in range(5000)]
    recorder.catch_up()
    for branch in ("first", "second"):
        for path in paths:
            project[path] = f"{branch} branch {path}\n"
        recorder.catch_up()
    assert len(project.workspace.history(text="second branch", limit=9999).versions) == len(paths)


def test_a_log_is_stored_seldom_and_whole_before_it_is_cut(project, recorder):
    lines = [f"entry {number}\n" for number in range(100)]
    for count in range(len(lines) + 1):
        project["app.log"] = "".join(lines[:count])
        recorder.catch_up()
    project["app.log"] = "rotated\n"
    recorder.catch_up()
    kept = remembered(project, "app.log")
    assert kept[:2] == ["rotated\n", "".join(lines)] and len(kept) < 30


def test_saves_push_out_neither_changes_nor_the_last_version(project, recorder):
    project.configure("[history]\nmegabytes = 0.5")
    project["notes.txt"], project["kept.txt"] = "a person's words\n", "kept\n"
    done = project.write("kept.txt", {"op": "append", "content": "more"})
    recorder.catch_up()
    (project.root / "notes.txt").unlink()
    for _ in range(40):
        project["noise.txt"] = os.urandom(40_000).hex()
        recorder.catch_up()
        project.workspace.history()
    assert len(remembered(project, "noise.txt")) < 20
    assert holding(project, "a person's words") == ["notes.txt"]
    assert project.workspace.undo(id=done.id).status == "applied"


@pytest.mark.parametrize("limit", ["RECORDED_FILE_BYTES", "RECORDED_TREE_BYTES", "RECORDED_TREE_FILES"])
def test_past_a_limit_only_what_is_named_is_recorded(project, recorder, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    project["a.txt"], project["b.txt"] = "some words", "some words"
    recorder.catch_up(["a.txt"])
    assert holding(project, "some words") == ["a.txt"]
    assert "an agent names" in recorded(project)


def test_it_can_be_turned_off_by_the_user_alone(project, recorder):
    project["lspedit.toml"], project["a.txt"] = "record = false", "first words"
    project.run("trust")
    recorder.catch_up()
    project.configure("record = false")
    project["a.txt"] = "second words"
    recorder.catch_up()
    assert (holding(project, "first words"), holding(project, "second words")) == (["a.txt"], [])


def test_the_home_folder_is_never_recorded(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root))
    project["a.txt"] = "some words"
    assert project.run("--root", ".", "watch").returncode == 1
    assert holding(project, "some words") == []


@pytest.mark.parametrize(("door", "has_service"), [("watch", False), ("mcp", False), ("mcp", True)])
def test_a_door_keeps_the_root_recorded(project, monkeypatch, door, has_service):
    if has_service:
        monkeypatch.delenv("LSPEDIT_NO_DAEMON")
    with subprocess.Popen(
        ["lspedit", door], cwd=project.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as running:
        try:
            eventually(lambda: recorded(project) == "yes")
            project["a.txt"] = "words\ntyped here"
            eventually(lambda: holding(project, "words typed"))
        finally:
            running.terminate()
    stop_service(str(project.root))
    assert recorded(project).startswith("no")


def test_a_file_is_recorded_once_git_no_longer_excludes_it(project, recorder):
    project["a.txt"] = "a"
    project.commit()
    project[".git/info/exclude"], project["b.txt"] = "b.txt\n", "old words"
    recorder.catch_up()
    project[".git/info/exclude"] = ""
    recorder.catch_up()
    assert holding(project, "old words") == ["b.txt"]
