"""The shared background service, `doctor` and `stop`. No process is left behind."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.project import Project
from support.servers import PYTHON, eventually, executable, held_text, is_running, use_faulty

import lspedit
from lspedit import limits
from lspedit.operations.doctor import Finding, examine
from lspedit.service import server as service
from lspedit.service.client import running_servers, stop_service
from lspedit.settings.configuration import load_configuration


def pids(starts):
    """The scripted server, its parent, its watchdog and its child."""
    server = int(starts.read_text().split()[-1])
    parent, group = map(int, Path(f"/proc/{server}/stat").read_text().rpartition(") ")[2].split()[1:3])
    return [server, parent, group, int(starts.with_suffix(".child").read_text())]


def sockets():
    return list(Path(os.environ["LSPEDIT_STATE_DIR"]).glob("services/*"))


def test_commands_share_one_server_until_it_is_stopped(shared):
    PYTHON.create(shared, 2)
    assert "c1.py" in shared.run("callers", "a.py", "#ping").stdout
    [first] = running_servers(str(shared.root))
    assert "c1.py" in shared.run("callers", "a.py", "#ping").stdout
    assert running_servers(str(shared.root)) == [first]
    findings = examine(shared.workspace.root, load_configuration(str(shared.root)))
    assert [each.state for each in findings if each.server == "ty"] == ["ready"]
    assert stat.S_IMODE(sockets()[0].parent.stat().st_mode) == 0o700

    assert stop_service(str(shared.root))
    assert not is_running(first.pid)
    assert (sockets(), stop_service(str(shared.root))) == ([], False)


def test_callers_that_start_at_once_get_one_server_and_their_own_texts(shared):
    starts = use_faulty(shared, "none")

    def ask(number):
        with lspedit.Workspace(shared.root) as workspace:
            return {held_text(workspace, f"text {number}") for _ in range(10)}

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(ask, range(5))) == [{f"text {number}"} for number in range(5)]
    assert len(starts.read_text().split()) == 1


def test_another_environment_gets_its_own_service(shared, monkeypatch):
    use_faulty(shared, "none")
    for variable, count in (("TERM", 1), ("OLDPWD", 1), ("VIRTUAL_ENV", 2)):
        monkeypatch.setenv(variable, "/elsewhere")
        held_text(shared.workspace)
        shared.close()
        assert len(sockets()) == count


def test_a_killed_service_leaves_nothing_and_is_replaced(shared):
    starts = use_faulty(shared, "has-a-child")
    held_text(shared.workspace)
    _, the_service, *_ = family = pids(starts)
    assert the_service != os.getpid()
    os.kill(the_service, signal.SIGKILL)
    eventually(lambda: not any(map(is_running, family)))
    assert held_text(shared.workspace) == "shown"
    assert pids(starts)[1] not in (the_service, os.getpid())


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_process_that_runs_its_own_servers_leaves_nothing(project, ending):
    starts = use_faulty(project, "has-a-child")
    program = "import lspedit, sys; from support.servers import held_text; w = lspedit.Workspace(sys.argv[1]); "
    command = [sys.executable, "-c", program + "print(held_text(w), flush=True); sys.stdin.read()", str(project.root)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]
    ) as owner:
        assert owner.stdout.readline() == b"shown\n"
        family = pids(starts)
        assert all(map(is_running, family))
        if ending == "kill":
            owner.kill()
    eventually(lambda: not any(map(is_running, family)))
    assert sockets() == []


def test_where_the_service_cannot_start_the_work_is_done_in_process(shared, monkeypatch):
    starts = use_faulty(shared, "has-a-child")
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert held_text(shared.workspace) == "shown"
    assert pids(starts)[1] == os.getpid()


def test_the_service_imports_nothing_from_the_project(shared, monkeypatch):
    shared["socket.py"] = shared["lspedit/__init__.py"] = "raise SystemExit\n"
    starts = use_faulty(shared, "has-a-child")
    monkeypatch.chdir(shared.root)
    held_text(shared.workspace)
    assert pids(starts)[1] != os.getpid()


def test_a_state_folder_too_deep_for_a_socket_name(shared, monkeypatch, tmp_path):
    monkeypatch.setenv("LSPEDIT_STATE_DIR", str(tmp_path / ("deep" * 40)))
    use_faulty(shared, "none")
    held_text(shared.workspace)
    assert stop_service(str(shared.root))


def test_an_idle_service_leaves(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SERVICE_IDLE_SECONDS", 0.05)
    monkeypatch.setattr(service, "_IDLE_CHECK_SECONDS", 0.01)
    service.Service(str(tmp_path), str(tmp_path / "s")).run()
    assert not (tmp_path / "s").exists()


def test_doctor_says_how_to_install_what_is_missing(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    findings = examine(project.workspace.root, load_configuration(str(project.root)))
    advice = "Install gopls with: go install golang.org/x/tools/gopls@latest."
    assert Finding("go", "gopls", "missing", advice=advice) in findings
    python = [(each.server, each.state) for each in findings if each.language == "python"]
    assert python == [("ty", "installed"), ("ruff", "missing")]


def test_a_program_of_the_right_name_that_is_no_such_server_counts_as_missing(project, monkeypatch, tmp_path):
    programs = Project(tmp_path / "bin")
    executable(programs, "rust-analyzer", "#!/bin/sh\necho \"Unknown binary 'rust-analyzer'\"\nexit 1\n")
    executable(programs, "rustc", "#!/bin/sh\necho /toolchain\n")
    executable(programs, "tsc", "#!/bin/sh\necho Version 5.9.3\n")
    monkeypatch.setenv("PATH", str(programs.root))
    findings = examine(project.workspace.root, load_configuration(str(project.root)))
    assert {each.state for each in findings if each.server in ("rust-analyzer", "tsc")} == {"missing"}
    project["a.rs"] = ""
    assert project.refused("no_server", "actions", path="a.rs").message == (
        "No rust server is installed for a.rs. Install rust-analyzer with: rustup component add rust-analyzer rust-src."
    )


def test_the_way_to_the_service_imports_no_library():
    program = "import sys, lspedit; known = set(sys.modules); import lspedit.service.discovery; "
    program += "print(*(name for name in sys.modules.keys() - known if not name.startswith('lspedit')))"
    imported = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert set(imported.split()) <= {"_socket", "_blake2", "errno", "fcntl", "select"}
