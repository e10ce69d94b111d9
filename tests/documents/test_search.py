import os
import random
import subprocess

import pytest
from support.repositories import repository, run_git

from lspedit.documents import search, tree
from lspedit.documents.search import files_containing, listing
from lspedit.system.watch import ComparingWatch


def found(project):
    with project.workspace.calling() as call:
        return files_containing(call.snapshot, b"needle")


def test_what_a_search_visits(project):
    visited = ["a.py", "local_settings.py", "src/build/a.py", "vendor/own.py"]
    passed_over = ["build/a.py", ".env", "node_modules/a.js", "env/a.py", "nested/a.py", "target/a.rs", ".git/a"]
    for path in visited + passed_over:
        project[path] = "needle\n"
    project[".gitignore"], project["binary"] = "/build/\r\nlocal_settings.py\r\n", "\0needle"
    project["env/pyvenv.cfg"] = project["nested/.git"] = project["target/CACHEDIR.TAG"] = ""
    os.mkfifo(project.root / "pipe")
    (project.root / "loop").symlink_to(".")
    assert found(project) == visited


@pytest.mark.parametrize("watch", [tree.watch, ComparingWatch, lambda _: None])
def test_a_warm_search_follows_the_disk(project, monkeypatch, watch):
    monkeypatch.setattr(tree, "watch", watch)
    project["sub/a.txt"] = "thread\n"
    assert found(project) == found(project) == []
    project["sub/a.txt"] = "needle\n"
    assert found(project) == ["sub/a.txt"]
    (project.root / "sub").rename(project.root / "moved")
    project["new/deep/b.txt"] = "needle\n"
    assert found(project) == ["moved/a.txt", "new/deep/b.txt"]
    project["moved/c.txt"] = "needle\n"
    (project.root / "moved/a.txt").unlink()
    assert found(project) == ["moved/c.txt", "new/deep/b.txt"]
    project["new/.git"] = ""
    assert found(project) == ["moved/c.txt"]


def test_a_listing_changes_with_its_file(project):
    project["a.txt"] = "a"
    with project.workspace.calling() as call:
        before = listing(call.snapshot)["a.txt"]
        project["a.txt"] = "b"
        assert listing(call.snapshot)["a.txt"] != before


def test_whatever_git_tracks_is_searched(project):
    tracked = ["node_modules/own/a.js", "pkg/build/a.py", "target/a.rs"]
    repository(project.root, dict.fromkeys(tracked, "needle\n") | {".gitignore": "**/build/*\n!keep.py\ntarget\n"})
    for path in ["node_modules/other/a.js", "pkg/build/b.py", "pkg/build/keep.py", "target/b.rs"]:
        project[path] = "needle\n"
    assert found(project) == found(project) == sorted([*tracked, "pkg/build/keep.py"])
    run_git(project.root, "add", "--force", "target/b.rs")
    project["pkg/build/a.py"] = "thread\n"
    assert found(project) == ["node_modules/own/a.js", "pkg/build/keep.py", "target/a.rs", "target/b.rs"]
    project["target/a.rs"] = "thread\n"
    assert "target/a.rs" not in found(project)


def test_submodules_and_clones_are_searched_but_not_a_second_work_tree(project, tmp_path):
    repository(project.root, {"a.py": "needle\n", ".gitignore": "/clones/\n"})
    library = repository(tmp_path / "library", {"a.py": "needle\n", ".gitignore": "dist\n"})
    run_git(project.root, "submodule", "add", str(library), "library")
    run_git(project.root, "worktree", "add", "trees/second")
    for clone in ("nested", "clones/one"):
        run_git(project.root, "clone", str(library), clone)
    project["library/new.py"] = project["library/dist/a.py"] = "needle\n"
    assert found(project) == ["a.py", "library/a.py", "library/new.py", "nested/a.py"]


def test_a_device_that_is_mounted_over_a_file_is_passed_over(project):
    project["a.py"], project[".idea"] = "def needle(): ...\n", ""
    script = "mount --bind /dev/null .idea && mount -o remount,bind,nodev .idea && lspedit rename a.py#needle pin"
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script], cwd=project.root, check=True)
    assert project["a.py"] == "def pin(): ...\n"


@pytest.mark.parametrize("room", [10**7, 300])
def test_a_long_lived_index_agrees_with_a_plain_search(project, monkeypatch, room):
    """Its files go through each form: unread, content, vocabulary, and too large to hold."""
    for name, value in {
        "_CACHED_BYTES": room,
        "_LARGEST_CACHED": 60,
        "_PART_BYTES": 16,
        "_CONDENSED_BYTES": 40,
    }.items():
        monkeypatch.setattr(search, name, value)
    chance, words = random.Random(room), ["ab", "abc", "b_c", "é", " ", ".", "\n"]

    def text(most):
        return "".join(chance.choices(words, k=chance.randint(1, most)))

    wanted = [text(3).encode() for _ in range(40)]
    for _ in range(400):
        if chance.random() < 0.1 and (paths := sorted(project.tree())):
            (project.root / chance.choice(paths)).unlink()
        elif chance.random() < 0.4:
            project[f"{chance.randrange(12)}.txt"] = text(60)
        word, among = chance.choice(wanted), chance.choice([bool, lambda path: path < "5"])
        with project.workspace.calling() as call:
            found = search.files_containing(call.snapshot, word, among)
        assert found == sorted(path for path, data in project.tree().items() if word in data and among(path))
