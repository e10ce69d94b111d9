"""A client's settings are the user's data. Every command here runs in a scratch home."""

import json
import tomllib

import pytest
from support.agents.drivers import AGENTS
from support.agents.sandbox import LSPEDIT, Sandbox

THEIR_SETTINGS = {
    ".claude.json": '{"mcpServers":{"other":{"command":"x"}},"token":"secret-token"}',
    ".claude/settings.json": '{\r\n\t"hooks": {"PreToolUse": [{"hooks": []}]},\r\n\t"permissions": {"deny": []}\r\n}',
    ".codex/config.toml": '# My model\nmodel = "é"\n\n[mcp_servers.other]\ncommand = "x"  # mine\n',
    ".gemini/settings.json": '\ufeff{\n  // My theme\n  "ui": {"theme": "dark"}, /* more */\n}\n',
    ".config/opencode/opencode.jsonc": '{\n    "mcp": {\n        // none yet\n    }\n}\n',
    ".copilot/mcp-config.json": "",
}


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


def lay(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def contents(folder):
    found = {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    return {path: data for path, data in found.items() if not path.startswith(".local")}


@pytest.mark.parametrize("settings", [{}, THEIR_SETTINGS], ids=["none", "theirs"])
def test_setup_can_be_repeated_and_removed_to_the_byte(sandbox, settings):
    lay(sandbox.home, settings)
    before = contents(sandbox.home)
    shown = sandbox.lspedit("setup", "--dry-run", *AGENTS)
    assert contents(sandbox.home) == before and "would write" in shown and "secret-token" not in shown
    assert "/hooks" in sandbox.lspedit("setup", *AGENTS)
    installed = contents(sandbox.home)
    assert sandbox.lspedit("setup", *AGENTS).count("already set up") == len(AGENTS)
    assert contents(sandbox.home) == installed
    assert sandbox.lspedit("doctor").count("set up for you; hooks never fired") == len(AGENTS)
    sandbox.lspedit("setup", "--remove")
    assert contents(sandbox.home) == before


def test_the_rest_of_the_settings_stays_and_no_permission_is_added(sandbox):
    lay(sandbox.home, THEIR_SETTINGS)
    sandbox.lspedit("setup", *AGENTS)
    claude = json.loads((sandbox.home / ".claude/settings.json").read_text())
    assert claude["permissions"] == {"deny": []} and claude["hooks"]["PreToolUse"][0] == {"hooks": []}
    codex = (sandbox.home / ".codex/config.toml").read_text()
    assert codex.startswith(THEIR_SETTINGS[".codex/config.toml"])
    assert list(tomllib.loads(codex)["mcp_servers"]) == ["other", "lspedit"]
    assert "// My theme" in (sandbox.home / ".gemini/settings.json").read_text()


def test_what_the_user_adds_afterwards_outlives_the_removal(sandbox):
    sandbox.lspedit("setup", "gemini")
    file = sandbox.home / ".gemini/settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"ui": {"theme": "dark"}}))
    sandbox.lspedit("setup", "--remove")
    assert json.loads(file.read_text()) == {"ui": {"theme": "dark"}}


@pytest.mark.parametrize("text", ['{"hooks": ', "[]", '{"hooks": 3}'])
def test_a_file_that_cannot_be_used_is_left_alone_with_all_of_that_clients(sandbox, text):
    lay(sandbox.home, {".claude/settings.json": text})
    before = contents(sandbox.home)
    done = sandbox.run(LSPEDIT, "setup", "claude")
    assert done.returncode == 1 and "settings.json was left alone" in done.stderr
    assert contents(sandbox.home) == before


def test_a_projects_settings_hold_no_path_of_this_machine(sandbox):
    sandbox.lspedit("setup", "--project", *AGENTS)
    written = [data for data in contents(sandbox.root).values() if data]
    assert len(written) > 10 and not any(str(LSPEDIT.parent).encode() in data for data in written)
    assert contents(sandbox.home) == {}
    sandbox.lspedit("setup", "--project", "--remove")
    assert contents(sandbox.root) == {}
