"""A file has one identity on a disk that ignores case, however its path is spelled.

Of the two disks that Linux mounts here, NTFS lists every name in lower case, and exFAT has neither links nor a rename
that refuses to replace.
"""

import contextlib
import itertools
import os
import subprocess

import pytest
from support.faults import at, die, edit, in_child, land
from support.hooked import Hooked
from support.project import Project, replace
from support.tools import require

from lspedit.documents.disk import Outdated
from lspedit.hooks.relay import Relay
from lspedit.settings import trust

MOUNTS = {
    "NTFS": ("lowntfs-3g", "mkntfs -F -Q image && lowntfs-3g -o ignore_case image disk"),
    "exFAT": (
        "mount.exfat-fuse",
        "mkfs.exfat image && loop=$(losetup -f --show image) && mount.exfat-fuse $loop disk && losetup -d $loop",
    ),
}
_FOLDERS = itertools.count()


@pytest.fixture(scope="module", params=["Windows"] if os.name == "nt" else MOUNTS)
def disk(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "disk").mkdir()
    if request.param == "Windows":
        yield folder / "disk"
        return
    program, mount = MOUNTS[request.param]
    require(program)
    if os.getuid():
        pytest.skip("only root can mount a disk")
    subprocess.run(f"truncate -s 32M image && {mount}", shell=True, cwd=folder, check=True, capture_output=True)
    yield folder / "disk"
    subprocess.run(["umount", "--lazy", folder / "disk"], check=True)


@pytest.fixture
def project(disk):
    with contextlib.closing(Project(disk / f"my project {next(_FOLDERS)}")) as made:
        made["pkg/__init__.py"], made["pkg/a.py"] = "", "def ping():\n    return 1\n"
        made["main.py"] = "from pkg.a import ping\n\nping()\n"
        yield made


def keeps_case(project):
    return "NTFS" not in str(project.root)


def create(path):
    return {"path": path, "ops": [{"op": "create_file", "content": "new"}]}


@pytest.mark.parametrize(
    "path",
    ["cargo.lock", "CARGO.LOCK", "NODE_MODULES/a/b.js", "KEEP.txt", "DOCS/Old/a.md", "A.MIN.JS", ".GIT/x", ".ENV"],
)
@pytest.mark.parametrize("exists", [True, False])
def test_no_spelling_walks_round_a_guard(project, path, exists):
    project.configure('protect = ["keep.txt", "docs/old/"]')
    if exists:
        project["Cargo.lock"] = project["node_modules/a/a.js"] = project["keep.txt"] = project["a.min.js"] = "old\n"
    is_there = (project.root / path).exists()
    project.refused(
        "protected", "write", edits=[project.section(path, replace(1, 1, "new")) if is_there else create(path)]
    )


def test_a_tag_and_the_history_hold_for_every_spelling(project):
    read = project.workspace.read(paths=["PKG/A.PY"]).files[0]
    assert read.path == "pkg/a.py"
    project.write("Pkg/a.py", replace(2, 2, "    return 2"), tag=read.tag, check=False)
    project.refused("stale", "write", edits=[project.section("pkg/A.py", replace(2, 2, "    return 3"), tag=read.tag)])
    assert [len(project.workspace.history(path=path).changes) for path in ("pkg/a.py", "PKG/A.py")] == [1, 1]


def test_the_history_of_a_deleted_file_is_found_by_any_spelling(project):
    project["notes.txt"] = "words\n"
    project.write("notes.txt", {"op": "delete_file"})
    assert len(project.workspace.history(path="NOTES.txt").changes) == 1


def test_a_new_file_is_undone_and_found_again(project):
    done = project.workspace.write(edits=[create("PKG/New.txt")])
    assert done.files[0].path == "pkg/New.txt"
    assert [each.id for each in project.workspace.history(path="pkg/NEW.TXT").changes] == [done.id]
    project.workspace.undo(id=done.id)
    assert sorted(project.tree()) == ["main.py", "pkg/__init__.py", "pkg/a.py"]


def test_two_spellings_in_one_write_are_one_file(project):
    assert (
        "one name on this disk" in project.refused("overlap", "write", edits=[create("b.txt"), create("B.txt")]).message
    )
    tag = project.tag("main.py")
    twice = [project.section(path, replace(3, 3, f"ping({path!r})"), tag=tag) for path in ("main.py", "MAIN.py")]
    project.refused("overlap", "write", edits=twice)


def test_refactors_by_another_spelling_reach_the_importer(project):
    project.workspace.rename(path="PKG/A.py", at="#ping", new_name="pong")
    project.workspace.move(path="PKG/a.py", dest="Pkg/b.py")
    assert project["main.py"] == "from pkg.b import pong\n\npong()\n"


@pytest.mark.parametrize(("path", "dest", "module"), [("pkg/a.py", "pkg/A.py", "pkg.A"), ("pkg", "Pkg", "Pkg.a")])
def test_a_move_that_changes_only_case(project, path, dest, module):
    before = project.tree()
    done = project.workspace.move(path=path, dest=dest)
    assert project["main.py"] == f"from {module} import ping\n\nping()\n"
    moved = f"{module.replace('.', '/')}.py"
    assert (moved if keeps_case(project) else moved.lower()) in project.tree()
    project.workspace.undo(id=done.id)
    assert project.tree() == before


def test_a_kill_at_any_moment_of_such_a_move(project):
    before = project.tree()
    files = edit("pkg/a.py", project["pkg/a.py"], "new\n", "Pkg/A.py"), edit("main.py", project["main.py"], "new\n")
    files += (edit("pkg/__init__.py", "", "", "Pkg/__init__.py"),)
    for moment in itertools.count(1):
        outcome = in_child(project, lambda moment=moment: land(project, *files, see=at((None, moment, die))).id)
        message = project.workspace.history().message
        if outcome != "killed" or "was finished" in message:
            break
        assert project.tree() == before, (moment, message)
    after = {"Pkg/A.py": b"new\n", "Pkg/__init__.py": b"", "main.py": b"new\n"}
    assert moment > 8
    assert project.tree() == {path if keeps_case(project) else path.lower(): data for path, data in after.items()}


def test_a_root_has_one_history_and_one_trust(project):
    project.write("main.py", replace(3, 3, "ping(), ping()"), check=False)
    trust.trust(project.workspace.root.path)
    with contextlib.closing(Project(project.root.with_name(project.root.name.upper()))) as other:
        assert len(other.workspace.history().changes) == 1
        assert trust.is_trusted(other.workspace.root.path)


def test_a_hook_guards_a_file_by_any_spelling(project):
    with contextlib.closing(Relay(is_lasting=False)) as relay:
        agent = Hooked(project, relay.answer)
        agent.read("main.py")
        project["main.py"] += "print('a line that a person has added')\n"
        reason = agent.write("MAIN.PY", "from pkg.a import ping\n")
    assert agent.denied and "a person has added" in reason


@pytest.mark.parametrize(("one", "other"), [("ß", "ss"), ("\u00e9", "e\u0301")])
def test_names_that_this_disk_keeps_apart_are_two_files(project, one, other):
    project[f"{one}.txt"], project[f"{other}.txt"], project[f"x{one}/a.txt"] = "one\n", "other\n", "a\n"
    project.refused("exists", "move", path=f"{one}.txt", dest=f"{other}.txt")
    project.workspace.move(path=f"x{one}", dest=f"x{other}")
    assert [path for path in project.tree() if path.endswith("a.txt")] == [f"x{other}/a.txt"]


def test_a_batch_follows_its_own_changes_of_case(project):
    project["u.py"], project["k.py"] = "def h(): ...\n", "from u import h\n"
    steps = [
        {"move": {"path": "pkg/", "dest": "Pkg/"}},
        {"move": {"path": "u.py", "dest": "pkg/u.py"}},
        {"move": {"path": "main.py", "dest": "between.py"}},
        {"move": {"path": "between.py", "dest": "Main.py"}},
    ]
    done = project.workspace.apply(plan=project.workspace.batch(steps=steps, dry_run=True).plan)
    assert (done.problems, project["k.py"]) == (None, "from Pkg.u import h\n")
    if keeps_case(project):
        assert sorted(project.tree()) == ["Main.py", "Pkg/__init__.py", "Pkg/a.py", "Pkg/u.py", "k.py"]
        assert not project.workspace.problems(paths=["k.py", "main.py"]).problems


def test_an_undo_does_not_rename_a_file_that_came_later(project):
    done = project.workspace.move(path="pkg", dest="Pkg")
    project["Pkg/later.py"] = ""
    assert "later.py is no part of this change" in project.refused("stale", "undo", id=done.id).message


def test_a_folder_whose_name_is_taken_meanwhile_gives_up_its_files(project):
    def save():
        if not (project.root / "pkg").exists():
            project["pkg/a.py"] = "saved\n"

    before, files = (
        project.tree(),
        [edit(path, project[path], project[path], f"P{path[1:]}") for path in ("pkg/a.py", "pkg/__init__.py")],
    )
    with contextlib.suppress(Outdated):
        land(project, *files, see=lambda name: save())
    after = {path.lower(): data for path, data in project.tree().items()}
    assert after in (before, before | {"pkg/a.py": b"saved\n", "pkg/a.py.before-1": before["pkg/a.py"]})


def test_globs_and_marks_ignore_case(project):
    project["Vendor/autoload.php"] = ""
    project.refused("protected", "write", edits=[create("vendor/x.txt")])
    project.refused("overlap", "write", edits=[create("New/a.txt"), create("new/b.txt")])
    assert [file.path for file in project.workspace.find(paths=["**/MA*.PY"]).files] == ["main.py"]
