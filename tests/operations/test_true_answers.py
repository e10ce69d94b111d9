"""A change that landed is reported as landed, and no failure reaches a caller as a traceback."""

import os
import signal
import subprocess
import sys

import pytest
from support.project import replace


def fail(*_, **__):
    raise KeyError("range")


@pytest.mark.parametrize("step", ["record", "add_tags", "add_diffs", "add_rows", "save_buffers"])
def test_a_change_whose_report_fails_is_still_applied(project, monkeypatch, step):
    project["a.txt"] = "a\n"
    monkeypatch.setattr(f"lspedit.pipeline.land.{step}", fail)
    result = project.write("a.txt", replace(1, 1, "b"), diff=True, save=True)
    assert (result.status, project["a.txt"]) == ("applied", "b\n") and "The change landed" in result.message
    assert [change.id for change in project.workspace.history().changes] == [result.id]


def test_a_failure_before_the_commit_is_a_refusal(project, monkeypatch):
    project["a.txt"] = "a\n"
    edits = [project.section("a.txt", replace(1, 1, "b"))]
    monkeypatch.setattr("lspedit.pipeline.land.check", fail)
    assert "KeyError in fail" in project.refused("internal", "write", edits=edits).message


def test_a_malformed_glob_is_named(project):
    project["a.py"] = "x = 1\n"
    result = project.refused("invalid", "rewrite", pattern="x", replacement="y", language="python", paths=["*[z-a].py"])
    assert "*[z-a].py" in result.message


SUSPENDED_WHILE_WRITING = """
import os, signal
from lspedit.cli import main
from lspedit.documents.commit.intent import Intent

stage = Intent.stage
Intent.stage = lambda *arguments: (os.kill(os.getpid(), signal.SIGTSTP), stage(*arguments))
main()
"""


def test_ctrl_z_waits_until_a_command_holds_no_lock(project):
    command = [sys.executable, "-c", SUSPENDED_WHILE_WRITING, "write", "a.txt", "create_file", "a"]
    with subprocess.Popen(command, cwd=project.root, process_group=0, stdout=subprocess.DEVNULL) as suspended:
        try:
            assert os.WIFSTOPPED(os.waitpid(suspended.pid, os.WUNTRACED)[1])
            project.workspace.write(edits=[{"path": "b.txt", "ops": [{"op": "create_file", "content": "b"}]}])
        finally:
            suspended.send_signal(signal.SIGCONT)
    assert (suspended.returncode, project.tree()) == (0, {"a.txt": b"a\n", "b.txt": b"b\n"})
