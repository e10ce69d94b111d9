"""A server's rename is checked, not believed. No real server can be made to give these answers."""

import pytest
from support.renames import places

from lspedit import Refusal
from lspedit.lsp.session import Session
from lspedit.lsp.uris import uri_of
from lspedit.refactor.rename.renamer import complete_rename


class OnlyRenames(Session):
    name, encoding, speculates = "stub", "utf-16", False

    def __init__(self):
        self.capabilities = {"renameProvider": True}

    def show(self, documents):
        assert not any(b"pong" in document.data for document in documents.values())

    def request_all(self, requests):
        raise AssertionError(f"It was asked for what it does not offer: {requests}")

    def diagnostics(self, paths):
        raise AssertionError("An editor's backend cannot check text that the editor lacks")


def outcome(project, *spots):
    """Of a rename of `ping` in a.py, for which the server replaces four columns at each (path, line, column)."""
    changes = {}
    for path, line, column in spots:
        span = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + 4}}
        changes.setdefault(uri_of(str(project.root / path)), []).append({"range": span, "newText": "pong"})
    with project.workspace.calling() as call:
        proposal = complete_rename(call, OnlyRenames(), "a.py", 4, "pong", None, {"changes": changes})
    return {path: document.text for path, document in proposal.change.outcome().items()}


@pytest.fixture(autouse=True)
def two_modules(project):
    project["a.py"], project["b.py"] = "def ping(): ...\n", "# typed meanwhile\nfrom a import ping\nping()\n"


def test_what_syntax_ties_to_the_servers_edit_is_added(project):
    assert outcome(project, ("a.py", 0, 4), ("b.py", 1, 14)) == {
        "a.py": "def pong(): ...\n",
        "b.py": "# typed meanwhile\nfrom a import pong\npong()\n",
    }


def test_a_file_that_the_server_left_out_is_asked_about(project):
    with pytest.raises(Refusal) as caught:
        outcome(project, ("a.py", 0, 4))
    assert (caught.value.code, places(caught.value.result.unresolved)) == ("incomplete", {"b.py:2"})


def test_a_range_that_does_not_hold_the_name_is_refused(project):
    with pytest.raises(Refusal, match=r"The server would change text other than `ping` at b\.py:1"):
        outcome(project, ("a.py", 0, 4), ("b.py", 0, 13))
