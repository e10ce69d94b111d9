"""A commit changes the bytes and nothing else, or changes nothing."""

import ctypes
import os
import re
import shutil
import signal
import socket
import stat
import struct
import tempfile
from pathlib import Path
lazy import resource

import pytest
from support.faults import edit, everything, in_child, land
from support.project import Project, replace

from lspedit import Refusal
from lspedit.documents.disk import Outdated
from lspedit.limits import FILE_BYTES
from lspedit.pipeline.record import record
from lspedit.text.change import Change

NOBODY = 65534


def refusal_of(project, *files):
    before = everything(project)
    with pytest.raises(Refusal) as caught:
        land(project, *files)
    assert everything(project) == before
    assert project.workspace.history().changes == []
    return caught.value.code, caught.value.message


def identity(file):
    status = file.stat()
    return status.st_mode, status.st_uid, status.st_gid, {name: os.getxattr(file, name) for name in os.listxattr(file)}


@pytest.mark.posix("modes")
@pytest.mark.parametrize(("new", "moved_to"), [("new\n", None), ("old\n", "sub/b.txt"), ("new\n", "sub/b.txt")])
def test_mode_owner_and_attributes_survive(project, new, moved_to):
    project["a.txt"] = "old\n"
    file = project.root / "a.txt"
    if os.geteuid() == 0:
        os.chown(file, NOBODY, NOBODY)
    file.chmod(0o4751)
    os.setxattr(file, "user.origin", b"kept")
    before = identity(file)
    land(project, edit("a.txt", "old\n", new, moved_to))
    assert project.tree() == {moved_to or "a.txt": new.encode()}
    assert identity(project.root / (moved_to or "a.txt")) == before


@pytest.mark.posix("access lists")
def test_a_file_does_not_gain_its_folders_default_access_list(project):
    project["a.txt"] = "old\n"
    entries = [(1, 6, -1), (2, 6, NOBODY), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
    access_list = struct.pack("I", 2) + b"".join(struct.pack("HHi", *entry) for entry in entries)
    os.setxattr(project.root, "system.posix_acl_default", access_list)
    before = identity(project.root / "a.txt")
    land(project, edit("a.txt", "old\n", "new\n"))
    assert identity(project.root / "a.txt") == before


@pytest.mark.parametrize("moved_to", [None, "b.txt"])
@pytest.mark.parametrize("new", ["", "a much longer text\n"])
def test_hard_links_survive(project, new, moved_to):
    project["a.txt"] = "old\n"
    os.link(project.root / "a.txt", project.root / "twin.txt")
    land(project, edit("a.txt", "old\n", new, moved_to))
    assert project.tree() == {moved_to or "a.txt": new.encode(), "twin.txt": new.encode()}
    assert (project.root / "twin.txt").samefile(project.root / (moved_to or "a.txt"))


def test_two_hard_links_to_one_file_overlap(project):
    project["a.txt"] = "old\n"
    os.link(project.root / "a.txt", project.root / "twin.txt")
    assert refusal_of(project, edit("a.txt", "old\n", "one\n"), edit("twin.txt", "old\n", "two\n")) == (
        "overlap",
        "a.txt and twin.txt are hard links to one file. Change only one.",
    )
    land(project, edit("a.txt", "old\n", None), edit("twin.txt", "old\n", None))
    assert project.tree() == {}


@pytest.mark.posix("modes")
def test_files_trade_names_and_take_their_modes_along(project):
    project["a"], project["b"], project["c"], project["d"] = "A", "B", "C", "D"
    (project.root / "a").chmod(0o700)
    land(project, edit("a", "A", "A2", "b"), edit("b", "B", "B", "a"), edit("c", "C", "C", "d"), edit("d", "D", None))
    assert project.tree() == {"a": b"B", "b": b"A2", "d": b"C"}
    assert stat.S_IMODE((project.root / "b").stat().st_mode) == 0o700


def test_a_file_in_a_configured_encoding_is_written_in_it(project):
    project.configure('[encodings]\n"*.txt" = "latin-1"')
    project["a.txt"] = b"caf\xe9\n"
    land(project, edit("a.txt", "café\n", "thé\n"))
    assert project.tree() == {"a.txt": b"th\xe9\n"}


def test_a_new_file_obeys_the_umask(project):
    def create():
        os.umask(0o027)
        land(project, edit("sub/a.txt", None, "new\n"))

    in_child(project, create)
    assert everything(project)[1] == {"sub": 0o40750, "sub/a.txt": 0o100640}


def test_undo_brings_back_a_mode_and_takes_away_the_folders_it_made(project):
    project["run.sh"] = "true\n"
    (project.root / "run.sh").chmod(0o750)
    (project.root / "mine").mkdir()
    before = everything(project)
    done = land(project, edit("run.sh", "true\n", None), edit("mine/made/deep/new.txt", None, "new\n"))
    after = everything(project)
    undone = project.workspace.undo(id=done.id)
    assert everything(project) == before
    project.workspace.undo(id=undone.id)
    assert everything(project) == after


@pytest.mark.parametrize("linked", [False, True])
def test_a_reader_that_holds_the_file_open_blocks_nothing(project, linked):
    project["a.txt"] = "old\n"
    if linked:
        os.link(project.root / "a.txt", project.root / "twin.txt")
    with open(project.root / "a.txt"):
        project.write("a.txt", replace(1, 1, "new"))
    assert project["a.txt"] == "new\n"


@pytest.mark.posix("a write beneath another writer")
def test_a_program_that_keeps_the_file_open_for_writing_still_writes_to_it(project):
    project["log.txt"] = "old\n"
    with open(project.root / "log.txt", "a") as log:
        project.write("log.txt", replace(1, 1, "new"))
        log.write("later\n")
    assert project.tree() == {"log.txt": b"new\nlater\n"}


@pytest.mark.posix("inotify")
def test_the_last_that_a_watcher_hears_of_a_file_is_its_arrival(project):
    project["a.txt"] = "old\n"
    libc, moved_from, moved_to = ctypes.CDLL(None), 0x40, 0x80
    with open(libc.inotify_init(), "rb", buffering=0) as watcher:
        libc.inotify_add_watch(watcher.fileno(), bytes(project.root), moved_from | moved_to)
        land(project, edit("a.txt", "old\n", "new\n"))
        events = watcher.read(4096)
    # An event's kind stands 12 bytes before its file's name.
    assert [struct.unpack_from("I", events, name.start() - 12)[0] for name in re.finditer(rb"a\.txt", events)] == [
        moved_from,
        moved_to,
    ]


def test_every_read_only_file_is_refused(project):
    project["a.txt"] = project["b.txt"] = project["c.txt"] = "old\n"
    (project.root / "b.txt").chmod(0o444)
    (project.root / "c.txt").chmod(0o444)
    files = edit("a.txt", "old\n", "new\n"), edit("b.txt", "old\n", "new\n"), edit("c.txt", "old\n", None)
    assert refusal_of(project, *files) == (
        "io",
        "b.txt is read-only. If it is meant to change, make it writable first.\n"
        "c.txt is read-only. If it is meant to change, make it writable first.",
    )


def test_a_file_cannot_go_inside_a_file(project):
    project["a"] = "old\n"
    assert refusal_of(project, edit("a/b.txt", None, "new\n")) == (
        "exists",
        "a is a file, so nothing can be put inside it. Choose another path.",
    )


def test_a_change_cannot_make_a_file_and_a_folder_of_one_name(project):
    assert refusal_of(project, edit("a", None, "new\n"), edit("a/b.txt", None, "new\n")) == (
        "overlap",
        "This change makes a both a file and a folder. Choose another path.",
    )


def test_a_name_that_is_too_long_leaves_no_folder_behind(project):
    code, message = refusal_of(project, edit("new/" + "x" * 300, None, "new\n"))
    assert (code, message[304:]) == ("io", " cannot be written: File name too long. Remove the cause, and try again.")


@pytest.mark.posix("symbolic links")
def test_a_folder_that_became_a_link_is_not_followed(project, tmp_path):
    project["sub/a.txt"] = "old\n"
    shutil.move(project.root / "sub", tmp_path / "elsewhere")
    (project.root / "sub").symlink_to(tmp_path / "elsewhere")
    assert refusal_of(project, edit("sub/a.txt", "old\n", "new\n"))[0] == "stale"
    assert (tmp_path / "elsewhere/a.txt").read_text() == "old\n"


@pytest.mark.posix("symbolic links")
def test_a_dangling_link_is_not_written_through(project, tmp_path):
    (project.root / "a.txt").symlink_to(tmp_path / "elsewhere.txt")
    with pytest.raises(Outdated):
        land(project, edit("a.txt", None, "new\n"))
    assert not (tmp_path / "elsewhere.txt").exists()


@pytest.mark.posix("pipes and sockets in folders")
@pytest.mark.parametrize("kind", ["pipe", "socket", "folder"])
def test_what_is_no_file_is_refused_without_hanging(project, kind, monkeypatch):
    monkeypatch.chdir(project.root)
    with socket.socket(socket.AF_UNIX) as listener:
        {"pipe": os.mkfifo, "socket": listener.bind, "folder": os.mkdir}[kind]("odd")
        project.refused("not_text", "write", edits=[{"path": "odd", "ops": [{"op": "append", "content": "x"}]}])
        if kind != "folder":
            project.refused("not_text", "read", paths=["odd"])


def test_a_file_past_the_limit_is_refused_unread(project):
    with open(project.root / "huge.txt", "wb") as file:
        file.truncate(FILE_BYTES + 1)
    result = project.workspace.call("read", {"paths": ["huge.txt"]})
    assert (result.code, result.message) == (
        "too_large",
        "huge.txt is over 64 MB, the limit for a file. Split it, or use a stream editor.",
    )


def test_a_change_needs_few_descriptors(project):
    names = [f"{number % 100}/{number}.txt" for number in range(200)]
    for name in names:
        project[name] = "old\n"

    def with_few():
        highest = max(map(int, os.listdir("/proc/self/fd")))
        resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 40, highest + 40))
        land(project, *(edit(name, "old\n", "new\n") for name in names))

    in_child(project, with_few)
    assert project.tree() == dict.fromkeys(names, b"new\n")


@pytest.mark.parametrize("linked", [False, True])
def test_a_write_that_runs_out_of_room_changes_nothing(project, linked):
    old, new = "old\n" * 1000, "new\n" * 1_000_000
    project["a.txt"], project["b.txt"] = "old\n", old
    if linked:
        os.link(project.root / "b.txt", project.root / "twin.txt")

    def with_little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_001, 1_000_001))
        return refusal_of(project, edit("a.txt", "old\n", "new\n"), edit("b.txt", old, new))

    assert in_child(project, with_little_room) == (
        "io",
        "b.txt cannot be written: File too large. Remove the cause, and try again.",
    )


def test_an_editors_own_edit_enters_the_history_without_its_private_files(project):
    change = Change((edit("a.txt", "old\n", "new\n"), edit(".env", "KEY=1\n", "KEY=2\n")))
    project["a.txt"] = "new\n"
    with project.workspace.calling() as call:
        record(call, change, "rename")
    changes = project.workspace.history().changes
    assert [entry.paths for entry in changes] == [["a.txt"]]
    project.workspace.undo(id=changes[0].id)
    assert project.tree() == {"a.txt": b"old\n"}


@pytest.fixture
def shared(monkeypatch):
    """A project that a user without privileges can reach."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("LSPEDIT_STATE_DIR", f"{folder}/state")
        monkeypatch.setenv("LSPEDIT_CONFIG", f"{folder}/config.toml")
        project = Project(Path(folder, "root"))
        os.chmod(folder, 0o777)
        project.root.chmod(0o777)
        yield project


def unprivileged(project, action):
    def run():
        # Python's own files may be out of that user's reach.
        import lspedit.operations.history  # noqa: F401

        if os.geteuid() == 0:
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        return action()

    return in_child(project, run)


def test_a_permission_error_in_the_middle_changes_nothing(shared):
    def attempt():
        shared["a.txt"] = shared["closed/b.txt"] = "old\n"
        (shared.root / "closed").chmod(0o555)
        deletions = [edit(name, "old\n", None) for name in ("a.txt", "closed/b.txt")]
        return refusal_of(shared, edit("new/c.txt", None, "new\n"), *deletions)

    assert unprivileged(shared, attempt) == (
        "io",
        "closed/b.txt cannot be written: Permission denied. Check the permissions of the file and its folder.",
    )


@pytest.mark.posix("owners")
def test_a_writable_file_is_edited_whoever_owns_it_and_its_folder(shared):
    shared["theirs.txt"] = shared["closed/b.txt"] = "old\n"
    files = [shared.root / "theirs.txt", shared.root / "closed/b.txt"]
    for file in files:
        file.chmod(0o666)
    (shared.root / "closed").chmod(0o555)
    before = list(map(identity, files))
    unprivileged(shared, lambda: land(shared, *(edit(name, "old\n", "new\n") for name in shared.tree())))
    assert shared.tree() == {"theirs.txt": b"new\n", "closed/b.txt": b"new\n"}
    assert list(map(identity, files)) == before
