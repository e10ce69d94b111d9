"""A scratch workspace, driven through the Python door."""

import os
import subprocess
import time
from functools import cached_property
from pathlib import Path

import pytest

import lspedit
from support.tools import require_posix


class Project:
    def __init__(self, root):
        self.root = root.resolve()
        self.root.mkdir(parents=True, exist_ok=True)

    @cached_property
    def workspace(self):
        return lspedit.Workspace(self.root, author="tester")

    def close(self):
        """Let go of the workspace. The next call opens a new one, as a restart would."""
        if workspace := self.__dict__.pop("workspace", None):
            workspace.close()

    def configure(self, toml):
        Path(os.environ["LSPEDIT_CONFIG"]).write_text(toml)
        self.close()

    def __setitem__(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def __getitem__(self, path):
        return (self.root / path).read_bytes().decode()

    def tree(self):
        files = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def git(self, script):
        """Run shell commands that use git, as a person would."""
        require_posix("git")
        identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        subprocess.run(script, shell=True, cwd=self.root, env=os.environ | identity, check=True, capture_output=True)

    def commit(self):
        self.git("git init -qb main && git add -A && git commit -qm work")

    def tag(self, *paths):
        return self.workspace.read(paths=list(paths), mode="full", budget=10**8).files[-1].tag

    def section(self, path, *ops, tag=None):
        """One file's part of a write, by default under the tag of a fresh read."""
        return {"path": path, "tag": tag or self.tag(path), "ops": list(ops)}

    def write(self, path, *ops, tag=None, **options):
        return self.workspace.write(edits=[self.section(path, *ops, tag=tag)], **options)

    def refused(self, code, operation, /, **arguments):
        """The result of a call that must be refused with this code and change nothing."""
        before = self.tree()
        with pytest.raises(lspedit.Refusal) as caught:
            getattr(self.workspace, operation)(**arguments)
        assert caught.value.code == code, caught.value.result
        assert self.tree() == before
        return caught.value.result

    def run(self, *arguments, stdin=""):
        command = ["lspedit", *arguments]
        return subprocess.run(command, cwd=self.root, input=stdin, capture_output=True, text=True, timeout=60)


def replace(start, end, content):
    return {"op": "replace", "start": start, "end": end, "content": content}


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
