"""A slow or suspended caller holds up no other, and gets its own answers when it goes on."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.servers import PYTHON, held_text, use_faulty

from lspedit.refactor.analysis import open_session
from lspedit.settings.folders import private_folder
from lspedit.text.document import Document

# Far more than a turn takes, and far less than the other caller would keep the server.
DEADLINE = 15

SESSION = """
import os, signal, sys, lspedit
from lspedit.lsp.uris import uri_of
from lspedit.refactor.analysis import open_session
from lspedit.text.document import Document

def suspend(*_):
    os.kill(os.getpid(), signal.SIGSTOP)

with lspedit.Workspace(sys.argv[1]) as workspace, workspace.calling() as call, open_session(call, "a.py") as session:
    hover = "textDocument/hover", {"textDocument": {"uri": uri_of(call.root.absolute("a.py"))}}
"""


@contextlib.contextmanager
def running(program, argument):
    command = [sys.executable, "-u", "-c", program, str(argument)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def in_session(project, *lines):
    return running(SESSION + "".join(f"    {line}\n" for line in lines), project.root)


def await_suspension(process):
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])


def resumed(process):
    process.send_signal(signal.SIGCONT)
    return process.stdout.read()


def test_a_caller_that_is_suspended_between_requests(shared):
    starts = use_faulty(shared, "none")
    show, ask = "session.show({'a.py': Document(b'first')})", "print(session.request(*hover))"
    with in_session(shared, show, ask, "suspend()", ask) as first:
        await_suspension(first)
        assert held_text(shared.workspace, text=None, patience=DEADLINE) == "on disk\n"
        assert held_text(shared.workspace, "second", patience=DEADLINE) == "second"
        assert resumed(first) == "first\nfirst\n"
    assert len(starts.read_text().split()) == 1


def test_a_caller_that_is_suspended_before_it_reads_a_large_answer(shared):
    use_faulty(shared, "none")
    lines = (
        "session.show({'a.py': Document(b'x' * 2_000_000)})",
        "session.channel.receive = lambda real=session.channel.receive: suspend() or real()",
        "print(len(session.request(*hover)))",
    )
    with in_session(shared, *lines) as first:
        await_suspension(first)
        assert held_text(shared.workspace, patience=DEADLINE) == "shown"
        while os.WIFSTOPPED(first.send_signal(signal.SIGCONT) or os.waitpid(first.pid, os.WUNTRACED)[1]):
            pass
        assert first.stdout.read() == "2000000\n"


@pytest.mark.parametrize(
    "work", ["session.request_all([hover] * 2000)", "[session.request(*hover) for _ in range(2000)]"]
)
def test_a_caller_with_minutes_of_work(shared, work):
    use_faulty(shared, "is-slow")
    with in_session(shared, "print(session.request(*hover))", work) as first:
        first.stdout.readline()
        assert [held_text(shared.workspace, text, patience=DEADLINE) for text in "ab"] == ["a", "b"]
        assert first.poll() is None


def test_a_batch_that_loses_its_turn_is_answered_on_its_own_text(shared):
    use_faulty(shared, "is-slow")
    lines = "session.show({'a.py': Document(b'first')})", "print()", "print(*set(session.request_all([hover] * 80)))"
    with in_session(shared, *lines) as first:
        first.stdout.readline()
        while first.poll() is None:
            assert held_text(shared.workspace, "second") == "second"
        assert first.stdout.read() == "first\n"


def test_a_process_that_is_suspended_with_the_start_up_lock(shared):
    use_faulty(shared, "none")
    folder = private_folder(os.path.join(os.environ["LSPEDIT_STATE_DIR"], "services"))
    program = "import fcntl, os, signal, sys; fcntl.flock(os.open(sys.argv[1], 0), fcntl.LOCK_EX); "
    with running(program + "os.kill(os.getpid(), signal.SIGSTOP)", folder) as holder:
        await_suspension(holder)
        assert held_text(shared.workspace) == "shown"
    assert len(list(Path(folder).iterdir())) == 1


def test_a_real_server_answers_each_session_on_its_own_texts(project):
    PYTHON.create(project, 1)
    broken = {"a.py": Document(b"def pong(): ...\n"), "c0.py": Document(project["c0.py"].encode())}
    with project.workspace.calling() as call, open_session(call, "a.py") as one, open_session(call, "a.py") as two:
        one.show(broken)
        two.show({"c0.py": broken["c0.py"]})
        for _ in range(2):
            assert "ping" in one.diagnostics(["c0.py"])["c0.py"][0]["message"]
            assert two.diagnostics(["c0.py"]) == {"c0.py": []}
