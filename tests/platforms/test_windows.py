"""What is particular to Windows. `test_under_wine` runs this."""

import _winapi
import contextlib
import ctypes
import itertools
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.faults import at, edit, land, remembered
from support.project import eventually, replace

from lspedit.documents import disk
from lspedit.documents.disk import Outdated
from lspedit.lsp.programs import Programs
from lspedit.lsp.uris import path_of, uri_of
from lspedit.service.client import running_servers, stop_service
from lspedit.system import errors, named_pipes
from lspedit.system.locks import Locks
from lspedit.system.sockets import Listener, connect


@pytest.fixture
def shared(project, monkeypatch):
    monkeypatch.delenv("LSPEDIT_NO_DAEMON")
    project["a.py"], project["sub/b.py"] = "def ping():\r\n    pass\r\n", "from a import ping\n\nping()\n"
    yield project
    stop_service(str(project.root))


def is_running(pid):
    try:
        process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
    except OSError:
        return False
    try:
        return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
    finally:
        _winapi.CloseHandle(process)


@pytest.mark.parametrize(
    ("path", "uri"),
    [(r"C:\my p\é.py", "file:///C:/my%20p/%C3%A9.py"), (r"\\host\share\a.py", "file://host/share/a.py")],
)
def test_uris(path, uri):
    assert (uri_of(path), path_of(uri)) == (uri, path)
    assert (path_of("file:///c%3A/p/a.py"), path_of("file:///p/a.py")) == (r"C:\p\a.py", None)


@pytest.mark.parametrize("path", ["Cargo.lock::$DATA", "a.txt:stream", "NUL", "sub/con.txt", "what?.txt"])
def test_a_name_that_windows_takes_for_something_else_is_refused(project, path):
    result = project.workspace.call(
        "write", {"edits": [{"path": path, "ops": [{"op": "create_file", "content": "x"}]}]}
    )
    assert (result.code in ("invalid", "outside"), project.tree()) == (True, {})


def test_backslashes_and_a_final_dot_name_the_same_file(project):
    project["sub/a.txt"], project["Cargo.lock"] = "text\n", "old\n"
    for path in (r"sub\a.txt", rf"{project.root}\sub\a.txt"):
        assert project.workspace.read(paths=[path]).files[0].path == "sub/a.txt"
    project.refused("protected", "write", edits=[project.section("Cargo.lock.", replace(1, 1, "new"))])


@pytest.mark.parametrize("by_rename", [False, True])
@pytest.mark.parametrize("new", ["new\n", None])
def test_a_save_at_any_moment_stays_or_is_refused_to_its_face(project, by_rename, new):
    outcomes = set()
    for moment in itertools.count(1):
        project["0.txt"] = project["a.txt"] = "old\n"
        saves = []

        def save(saves=saves):
            saves.append(False)
            with contextlib.suppress(PermissionError):
                project["saving" if by_rename else "a.txt"] = "saved\n"
                try:
                    by_rename and os.replace(project.root / "saving", project.root / "a.txt")
                finally:
                    (project.root / "saving").unlink(missing_ok=True)
                saves[0] = True

        try:
            land(project, edit("0.txt", "old\n", "new\n"), edit("a.txt", "old\n", new), see=at((None, moment, save)))
            expected = {"0.txt": b"new\n"} | ({"a.txt": b"new\n"} if new else {})
        except Outdated:
            expected = {"0.txt": b"old\n"}
        if not saves:
            break
        assert project.tree() == expected | ({"a.txt": b"saved\n"} if saves[0] else {}), moment
        outcomes.add((expected["0.txt"], saves[0]))
    assert outcomes >= {(b"old\n", True), (b"new\n", True)}


def test_a_file_that_a_reader_holds_is_written_in_place(project):
    project["a.txt"] = "old\n"
    with open(project.root / "a.txt", "rb") as held:
        project.write("a.txt", replace(1, 1, "new"))
        assert held.read() == b"new\n"
    assert (project.tree(), remembered(project, "a.txt")) == ({"a.txt": b"new\n"}, ["new\n", "old\n"])


def test_a_file_that_a_writer_holds_is_not_written_beneath_it(project, monkeypatch):
    monkeypatch.setattr(disk, "_LEASE_SECONDS", 0.05)
    project["0.txt"] = project["a.txt"] = "old\n"
    edits = [project.section(path, replace(1, 1, "new")) for path in ("0.txt", "a.txt")]
    with open(project.root / "a.txt", "ab"):
        assert "Try again when it has let go" in project.refused("busy", "write", edits=edits).message


def test_a_deletion_waits_for_a_brief_reader_and_names_a_lasting_one(project, monkeypatch):
    project["a.txt"] = "old\n"
    edits = [project.section("a.txt", {"op": "delete_file"})]
    with open(project.root / "a.txt", "rb") as held:
        with monkeypatch.context() as patch:
            patch.setattr(errors, "_IN_USE_SECONDS", 0.01)
            assert "Close it there" in project.refused("io", "write", edits=edits).message
        threading.Timer(0.3, held.close).start()
        project.workspace.write(edits=edits)
    assert project.tree() == {}


def test_a_move_of_a_file_that_is_held_leaves_nothing_behind(project, monkeypatch):
    monkeypatch.setattr(errors, "_IN_USE_SECONDS", 0.01)
    project["a.txt"] = "old\n"
    with open(project.root / "a.txt", "rb"):
        project.refused("io", "move", path="a.txt", dest="b.txt")
    project.workspace.move(path="a.txt", dest="new\\")
    assert project.tree() == {"new/a.txt": b"old\n"}


def test_roots_on_one_drive_do_not_keep_each_other_out(tmp_path):
    locks = Locks(str(tmp_path))
    with locks.tree(r"C:\work\one"), locks.tree_if_free(r"C:\work\two"):
        assert [locks.tree_if_free(root) for root in (r"C:\work", r"C:\work\one\inner")] == [None, None]


def test_a_pipe_lets_in_only_its_user_and_a_client_checks_whose_it_is(tmp_path, monkeypatch):
    listener = Listener(path := str(tmp_path / "a.sock"))
    with connect(path, 5) as client, listener.accept(5) as server:
        assert not server.is_readable(0.05)
        threading.Thread(target=client.send, args=(large := os.urandom(5_000_000),)).start()
        assert server.is_readable(5) and server.receive() == large
        descriptor, text, advapi = ctypes.c_void_p(), ctypes.c_wchar_p(), ctypes.windll.advapi32
        named_pipes._security(client._pipe, 6, 4, None, None, None, None, ctypes.byref(descriptor))
        advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor, 1, 4, ctypes.byref(text), None)
        assert text.value.count("(") == 1 and named_pipes._user() in text.value
    monkeypatch.setattr(named_pipes, "_user", lambda: "S-1-5-21-1-2-3-4")
    with pytest.raises(PermissionError, match="another user"):
        connect(path, 5)


SERVER = """
import subprocess, sys
sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
print(sleeper.pid, flush=True)
sleeper.wait()
"""
OWNER = f"""
import os, sys, time
from lspedit.system.processes import Child
child = Child([sys.executable, "-c", {SERVER!r}], os.getcwd(), os.environ)
print(child.pid, int(child.stdout.readline()), flush=True)
time.sleep(99)
"""


def test_a_server_and_its_children_end_with_a_killed_owner():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        pids = list(map(int, owner.stdout.readline().split()))
        assert list(map(is_running, pids)) == [True, True]
        owner.kill()
    eventually(lambda: not any(map(is_running, pids)))


def test_a_projects_own_programs_are_found_only_once_it_is_trusted(project, monkeypatch):
    project[".venv/Scripts/tool.exe"] = project["node_modules/.bin/tool.cmd"] = project["node_modules/.bin/tool"] = ""
    monkeypatch.setenv("PATH", f"{str(project.root).upper()}\\.venv\\Scripts;{os.environ['PATH']}")
    monkeypatch.chdir(project.root / ".venv/Scripts")
    assert Programs(str(project.root), trusted=False).find("tool") == []
    found = Programs(str(project.root), trusted=True).find("tool")
    assert [Path(each).name.lower() for each in found[:2]] == ["tool.exe", "tool.cmd"]


def test_commands_share_the_service_which_records_saves(shared):
    assert "sub/b.py" in shared.run("callers", "a.py#ping").stdout
    [first] = running_servers(str(shared.root))
    assert shared.run("rename", "a.py#ping", "pong").returncode == 0
    assert (shared["a.py"], running_servers(str(shared.root))) == ("def pong():\r\n    pass\r\n", [first])
    with subprocess.Popen(["lspedit", "watch"], cwd=shared.root, stdout=subprocess.PIPE) as watching:
        watching.stdout.readline()
        for text in ("first save", "second save"):
            shared["sub/notes.txt"] = text
            eventually(lambda text=text: shared.workspace.history(text=text).versions)
        watching.kill()
    assert stop_service(str(shared.root))
    eventually(lambda: not is_running(first.pid))


def test_serve_renames_and_lends_its_unsaved_buffer(shared, stage):
    editor = stage.editor()
    # As VS Code spells it.
    editor.uri = lambda path: (shared.root / path).as_uri().replace("///C:", "///c%3A")
    editor.open("sub/b.py")
    editor.type("sub/b.py", "# unsaved\n")
    shared.write("sub/b.py", replace(4, 4, "ping(), ping()"))
    assert editor.text("sub/b.py") == "# unsaved\nfrom a import ping\n\nping(), ping()\n"
    steps = editor.ask("textDocument/rename", editor.at("sub/b.py", 3, 1, newName="pong"))["documentChanges"]
    found = {
        path_of(step["textDocument"]["uri"]): (step["textDocument"]["version"], len(step["edits"])) for step in steps
    }
    version = editor.versions[editor.uri("sub/b.py")]
    assert found == {str(shared.root / "a.py"): (None, 1), str(shared.root / "sub/b.py"): (version, 3)}
    assert editor.uri("sub/b.py") in [step["textDocument"]["uri"] for step in steps]


@pytest.mark.parametrize("command", [r"Set-Content sub\b.py 'x = 1'", "echo x = 1 > /c{root}/sub/b.py"])
def test_setup_installs_a_hook_that_reports_what_a_command_destroyed(shared, tmp_path, command):
    home = {name: str(tmp_path / "my home") for name in ("USERPROFILE", "LOCALAPPDATA", "APPDATA")}
    own = {
        name: os.environ[name] for name in ("SYSTEMROOT", "PATH", "PYTHONUTF8", "LSPEDIT_STATE_DIR", "LSPEDIT_CONFIG")
    }
    run = {"env": home | own, "cwd": shared.root, "capture_output": True, "text": True, "check": True}
    (tmp_path / "my home").mkdir()
    subprocess.run(["lspedit", "setup", "claude", "codex", "gemini", "opencode", "copilot"], input="", **run)
    settings = json.loads((tmp_path / "my home/.claude/settings.json").read_text())
    hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert hook.endswith("/Scripts/lspedit.exe hook")

    def fire(event, **fields):
        payload = {"session_id": "one", "cwd": str(shared.root), "hook_event_name": event, **fields}
        return subprocess.run(hook.split(), input=json.dumps(payload), **run).stdout

    text = command.format(root=shared.root.as_posix()[2:].replace(" ", "' '"))
    call = {"tool_name": "PowerShell", "tool_input": {"command": text}, "tool_use_id": "1"}
    fire("SessionStart")
    shared["sub/b.py"] += "print('a line that a person has added')\n"
    time.sleep(0.1)
    fire("PreToolUse", **call)
    shared["sub/b.py"] = "x = 1\n"
    said = fire("PostToolUse", **call)
    assert "a person has added" in said and "undo c" in said
    subprocess.run(["lspedit", "setup", "--remove"], input="", **run)
    assert not [path for path in (tmp_path / "my home").rglob("*") if path.is_file()]
