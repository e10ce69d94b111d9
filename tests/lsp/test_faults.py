"""A server that is slow, wrong or dead gives a retry or a clear refusal, in process and through the service alike."""

import pytest
from support.servers import eventually, held_text, is_running, use_faulty

from lspedit import Refusal, limits
from lspedit.lsp.session import Declined
from lspedit.lsp.uris import uri_of
from lspedit.progress import Progress
from lspedit.refactor.analysis import open_session
from lspedit.service.client import stop_service


@pytest.fixture(params=["in process", "in the service"])
def anywhere(request, project, monkeypatch):
    if request.param == "in the service":
        monkeypatch.delenv("LSPEDIT_NO_DAEMON")
    yield project
    assert stop_service(str(project.root)) == (request.param == "in the service")


def refusal_of(project, **options):
    with pytest.raises(Refusal) as caught:
        held_text(project.workspace, **options)
    return caught.value


@pytest.mark.parametrize("fault", ["crashes-once", "is-modified"])
def test_a_passing_fault_is_retried_with_the_same_texts(anywhere, fault):
    use_faulty(anywhere, fault)
    assert held_text(anywhere.workspace) == "shown"


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (
            "crashes",
            "incomplete",
            "faulty exited with status 1 (out of memory), for the second time. Check it with `lspedit doctor`.",
        ),
        ("never-starts", "no_server", "faulty exited with status 1 (the licence has expired). Check its command."),
        (
            "prints-a-banner",
            "no_server",
            "faulty does not keep to the protocol: expected a Content-Length header, not 'Welcome!\\n'. "
            "Check its command.",
        ),
        ("declines", "incomplete", "faulty declined textDocument/hover: no symbol here."),
    ],
)
def test_a_lasting_fault_is_refused_with_its_cause(anywhere, fault, code, message):
    use_faulty(anywhere, fault)
    refusal = refusal_of(anywhere)
    assert (refusal.code, refusal.message, isinstance(refusal, Declined)) == (code, message, fault == "declines")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("sends-no-json", "faulty does not keep to the protocol: a frame holds no JSON-RPC message"),
        ("sends-half-a-reply", "faulty gave a malformed answer"),
        ("sends-a-bare-error", "faulty declined textDocument/hover: no luck."),
        ("publishes-no-uri", "faulty does not keep to the protocol"),
    ],
)
def test_a_malformed_message_is_a_refusal(anywhere, fault, said):
    use_faulty(anywhere, fault)
    refusal = refusal_of(anywhere)
    assert (refusal.code, refusal.message[: len(said)]) == ("incomplete", said)


def test_a_malformed_report_of_diagnostics_is_a_refusal_and_the_session_goes_on(anywhere):
    use_faulty(anywhere, "none")
    with anywhere.workspace.calling() as call, open_session(call, "a.py") as session:
        session.show({"a.py": call.snapshot.document("a.py")})
        with pytest.raises(Refusal, match="faulty gave a malformed answer"):
            session.diagnostics(["a.py"])
        document = {"uri": uri_of(call.root.absolute("a.py"))}
        assert session.request("textDocument/hover", {"textDocument": document}) == "on disk\n"


def test_a_server_goes_on_starting_after_a_caller_runs_out_of_patience(anywhere):
    starts = use_faulty(anywhere, "starts-slowly")
    assert refusal_of(anywhere, patience=0.3).message.endswith(". Try again shortly.")
    eventually(starts.exists)
    starts.with_suffix(".go").touch()
    assert held_text(anywhere.workspace) == "shown"
    assert len(starts.read_text().split()) == 1


def test_a_long_wait_shows_progress_and_can_be_cancelled(anywhere):
    starts, reports = use_faulty(anywhere, "starts-slowly"), []
    progress = Progress(lambda message: (reports.append(message), progress.cancel()))
    assert refusal_of(anywhere, progress=progress).message == "The call was cancelled. Nothing was changed."
    assert reports[0].startswith("faulty is still starting (")
    starts.with_suffix(".go").touch()
    assert held_text(anywhere.workspace) == "shown"


def test_speculation_does_not_outlive_its_session(anywhere):
    use_faulty(anywhere, "none")
    assert held_text(anywhere.workspace) == "shown"
    assert held_text(anywhere.workspace, text=None) == "on disk\n"
    anywhere["a.py"] = "saved elsewhere\n"
    assert held_text(anywhere.workspace, text=None) == "saved elsewhere\n"


def test_a_server_that_hangs_is_stopped_and_the_next_call_gets_a_new_one(project, monkeypatch):
    starts = use_faulty(project, "hangs-once")
    with monkeypatch.context() as patch, project.workspace.calling() as call, open_session(call, "a.py") as session:
        patch.setattr(limits, "SERVER_SILENCE_SECONDS", 0.2)
        with pytest.raises(
            Refusal, match=r"faulty has not answered and has said nothing for 0\.2 s, so it was stopped"
        ):
            session.request("textDocument/hover", {})
    assert not is_running(int(starts.read_text()))
    assert held_text(project.workspace) == "shown"


def test_a_private_file_that_changes_on_disk_is_not_sent_to_the_server(anywhere):
    use_faulty(anywhere, "none")
    held_text(anywhere.workspace)
    files = {".env.py": "KEY = 1\n", "key.py": "-----BEGIN PRIVATE KEY-----\n", "b.py": "plain\n"}
    for path, text in files.items():
        anywhere[path] = text
    with anywhere.workspace.calling() as call, open_session(call, "a.py") as session:
        documents = [{"textDocument": {"uri": uri_of(call.root.absolute(path))}} for path in files]
        assert session.request_all([("textDocument/hover", each) for each in documents]) == [None, None, "plain\n"]
