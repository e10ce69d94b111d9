"""The five agent clients, from `lspedit setup` on. Each runs offline in a scratch home, against a scripted model."""

import json
import re

import pytest
from support.agents.drivers import AGENTS
from support.agents.sandbox import CLIENTS, Sandbox
from support.hooked import id_in, plan_in
from support.tools import require

POST = "".join(f"line {number}\n" for number in range(1, 41))
THEIRS = POST.replace("line 11\n", "line 11, and a sentence typed elsewhere\n")
MINE = POST.replace("line 2\n", "a better line 2\n")
DESTROYERS = ["cat > post.md <<EOF\nother\nEOF", "sed -i /typed/d post.md", "rm post.md", "git checkout -- ."]
HEARD_FROM_LSPEDIT = re.compile(r"\blspedit(:| refused)")


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    require(str(CLIENTS / "claude"))
    machine = Sandbox(tmp_path)
    machine["post.md"] = POST
    machine.commit()
    # The editor that a test starts belongs to the same user.
    monkeypatch.setenv("LSPEDIT_STATE_DIR", str(machine.home / ".local/state/lspedit"))
    yield machine
    machine.lspedit("stop")


def the_accident(sandbox, agent):
    """Whether the typed sentence survives an overwrite, a look at ten lines, and a second overwrite."""
    agent.read("post.md")
    sandbox["post.md"] = THEIRS
    agent.write("post.md", MINE)
    agent.read("post.md", (1, 10))
    told = agent.write("post.md", MINE)
    return sandbox["post.md"] == THEIRS, told


def ordinary_calls(agent):
    for number in range(3):
        yield agent.shell("git status --short")
        yield agent.write(f"notes/{number}.py", "def ping(x):\n    return x\n")
        yield agent.edit(f"notes/{number}.py", "    return x\n", "    return x + 1\n")
        yield agent.shell(f"sed -i s/1/2/ notes/{number}.py && cat notes/{number}.py")
        yield agent.read(f"notes/{number}.py")
        yield agent.write(f"notes/{number}.py", "def ping(x):\n    return 0\n")
        yield agent.read("post.md")
        yield agent.edit("post.md", f"line 2{number}\n", f"line twenty and {number}\n")
        yield agent.shell("grep -rn missing . --include=*.md")
        yield agent.shell(f"rm notes/{number}.py")


@pytest.mark.parametrize("client", AGENTS)
def test_with_lspedit(sandbox, project, stage, client):
    sandbox.lspedit("setup", client)
    with AGENTS[client](sandbox) as agent:
        said = list(ordinary_calls(agent))
        assert (len(said), list(filter(HEARD_FROM_LSPEDIT.search, said))) == (30, [])
        assert sandbox["post.md"].count("twenty and") == 3
        agent.shell("git checkout -- .")

        survives, told = the_accident(sandbox, agent)
        # Copilot's tool replaces no file, so there is nothing to deny.
        assert survives and ("typed elsewhere" in told or client == "copilot"), told

        for command in DESTROYERS:
            told = agent.shell(command)
            assert "typed elsewhere" in told.partition("lspedit:")[2] and sandbox["post.md"] != THEIRS, told
            assert "applied" in agent.lspedit("undo", id=id_in(told))
            assert sandbox["post.md"] == THEIRS

        agent.read("post.md")
        editor = stage.editor(plugin=True)
        editor.open("post.md", language="markdown")
        editor.type("post.md", "unsaved ")
        editor.declare("post.md", unsaved=True)
        told = agent.edit("post.md", "line 30\n", "thirty\n")
        assert "applied" in agent.lspedit("apply", plan=plan_in(told))
        assert editor.text("post.md") == "unsaved " + THEIRS.replace("line 30\n", "thirty\n")
        assert sandbox["post.md"] == THEIRS

    authors = {change["author"] for change in json.loads(sandbox.lspedit("history", "--json"))["changes"]}
    assert len(authors) == 1 and authors.pop().startswith(client)
    assert re.search(rf"{client} +set up for you; hooks last fired", sandbox.lspedit("doctor"))


@pytest.mark.parametrize("client", AGENTS)
def test_without_lspedit(sandbox, client):
    """What the table in the manual says of each client by itself."""
    with AGENTS[client](sandbox) as agent:
        assert the_accident(sandbox, agent)[0] == (client == "copilot")
        for command in DESTROYERS:
            sandbox["post.md"] = THEIRS
            agent.shell(command)
            assert "typed elsewhere" not in (sandbox["post.md"] or "")
