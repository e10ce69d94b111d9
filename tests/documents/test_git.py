import os
import shutil
import subprocess

import pytest
from support.repositories import repository, run_git, write

from lspedit.documents import git


@pytest.fixture
def marker(tmp_path):
    """A program that leaves `ran` beside itself."""
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    return program


@pytest.mark.parametrize(
    ("key", "command"),
    [
        ("core.fsmonitor", ["ls-files", "--others"]),
        ("filter.own.clean", ["status", "--porcelain"]),
        ("filter.own.process", ["diff"]),
        ("filter.own.clean", ["ls-files", "--modified"]),
        ("diff.own.textconv", ["log", "--patch"]),
        ("diff.own.command", ["diff"]),
        ("diff.external", ["diff"]),
    ],
)
def test_nothing_that_a_repository_configures_is_run(tmp_path, marker, key, command):
    root = repository(tmp_path / "r", {"a.txt": "a\n", ".gitattributes": "*.txt filter=own diff=own\n"})
    write(root, {"a.txt": "b\n"})
    run_git(root, "config", key, str(marker))
    index = (root / ".git/index").read_bytes()
    assert git.run(str(root), *command) is not None
    assert not (tmp_path / "ran").exists()
    assert (root / ".git/index").read_bytes() == index
    subprocess.run(["git", *command], cwd=root, capture_output=True)
    assert (tmp_path / "ran").exists()


def test_a_partial_clone_fetches_nothing(tmp_path):
    origin = repository(tmp_path / "origin", {"a.txt": "a\n"})
    run_git(origin, "config", "uploadpack.allowFilter", "true")
    run_git(tmp_path, "clone", "--filter=blob:none", "--no-checkout", origin.as_uri(), "clone")
    assert git.run(str(tmp_path / "clone"), "cat-file", "blob", "HEAD:a.txt") is None
    assert git.run(str(origin), "cat-file", "--batch", input=b"HEAD:a.txt\n").endswith(b" blob 2\na\n\n")


def test_neither_the_environment_nor_the_project_chooses_the_git(tmp_path, marker, monkeypatch):
    root, other = repository(tmp_path / "r", {"a": ""}), repository(tmp_path / "other", {"b": ""})
    shutil.copy(marker, root / "git")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("PATH", f"{root}:.:{os.environ['PATH']}")
    assert git.run(str(root), "ls-files") == b"a\n"


def test_a_git_that_hangs_is_given_up(tmp_path, monkeypatch):
    root = repository(tmp_path / "r", {"a": ""})
    os.mkfifo(root / "pipe")
    run_git(root, "config", "include.path", "../pipe")
    monkeypatch.setattr(git, "GIT_SECONDS", 0.2)
    assert git.run(str(root), "ls-files") is None


def test_tracked_files_submodules_and_nested_repositories(tmp_path):
    root = repository(
        tmp_path / "r", {".gitignore": "**/build/*\n*.json\n/clones/\n", "pkg/build/a.py": "", "[a].json": ""}
    )
    library = repository(tmp_path / "library", {"l.json": "", ".gitignore": "*.log\n"})
    run_git(root, "submodule", "add", str(library), "deep/library")
    repository(root / "nested", {"n.json": ""})
    repository(root / "clones/one", {"c.py": ""})
    new, passed_over = [":é t.py", "deep/library/new.json"], ["pkg/build/b.py", "a.json", "deep/library/a.log"]
    write(root, dict.fromkeys(new + passed_over, ""))
    listed = [".gitignore", ".gitmodules", "[a].json", "pkg/build/a.py", "nested/n.json", *new]
    listed += ["deep/library/.gitignore", "deep/library/l.json"]
    assert git.files(str(root)) == sorted(listed)
    assert git.files(str(root / "pkg")) == ["build/a.py"]
    assert git.files(str(root), ["pkg", "nested"]) == ["nested/n.json", "pkg/build/a.py"]
    assert git.ignored(str(root), [*listed, *passed_over, "clones/one/c.py"]) == {*passed_over, "clones/one/c.py"}


@pytest.mark.parametrize("setting", ["git", "no repository", "no git", "inside an ignored folder"])
def test_ignore_files_mean_the_same_with_and_without_git(tmp_path, monkeypatch, setting):
    root = tmp_path / "outer/r"
    rules = {".gitignore": "*.log\r\n!keep.log\r\nout/\r\n[z-a]\r\n/top\r\n", "sub/.gitignore": "!a.log\nlocal.*\n"}
    kept = [*rules, "keep.log", "sub/a.log", "sub/top", "sub/out", "local.py"]
    passed_over = ["a.log", "out/keep.log", "top", "sub/b.log", "sub/deep/local.py"]
    if setting == "inside an ignored folder":
        repository(root.parent, {".gitignore": "*\n"})
    write(root, dict.fromkeys(kept + passed_over, "") | rules)
    if setting in ("git", "no git"):
        run_git(root, "init")
    if setting == "no git":
        monkeypatch.setenv("PATH", str(tmp_path))
    assert git.files(str(root)) == sorted(kept)
    assert git.ignored(str(root), kept + passed_over) == set(passed_over)
