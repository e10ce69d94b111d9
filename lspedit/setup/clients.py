"""What lspedit puts where, for each agent client.

Hooks reach lspedit in one of three ways. A call of the MCP server's `hook` tool, or a line to a process that
opencode's plugin keeps, is fastest. Gemini CLI and Copilot CLI can only start a process for each.
"""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from lspedit.mcp.teaching import skill_file
from lspedit.system.paths import short_path

# Where a project's files, which hold no path of this machine, look for an lspedit that is not on the PATH.
FALLBACK_PROGRAM = "~/.local/state/lspedit/lspedit"
_SECONDS = 30
_ON_WINDOWS = sys.platform == "win32"
# Codex hands an MCP server only the variables that are listed for it.
_VARIABLES = ["LSPEDIT_STATE_DIR", "LSPEDIT_CONFIG", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "VIRTUAL_ENV"]


class Piece(Struct, frozen=True):
    """One thing that `setup` installs: a whole file, or the value at `keys` in one, or an item of the list there."""

    part: Literal["MCP server", "hooks", "skill"]
    file: str
    value: Any
    keys: tuple[str, ...] = ()
    is_item: bool = False


def program() -> str:
    """The `lspedit` command of this installation, by the name that the user knows it by."""
    is_command = os.path.basename(sys.argv[0]).removesuffix(".exe") == "lspedit"
    folder = os.path.dirname(os.path.abspath(sys.argv[0])) if is_command else sysconfig.get_path("scripts")
    return os.path.join(folder, "lspedit.exe" if _ON_WINDOWS else "lspedit")


class Scope(NamedTuple):
    """The user's own settings, or with a `root` those of that project."""

    root: str | None = None

    def place(self, in_project: str, in_home: str, variable: str = "", under_variable: str = "") -> str:
        """A file or folder. A client's `variable` takes the place of its usual folder in the home."""
        if self.root:
            return os.path.join(self.root, in_project)
        if named := os.environ.get(variable):
            return os.path.abspath(os.path.join(os.path.expanduser(named), under_variable))
        return os.path.join(os.path.expanduser("~"), in_home)

    def _program(self) -> str:
        return f'"$(command -v lspedit || echo {FALLBACK_PROGRAM})"' if self.root else shlex.quote(program())

    def command(self, *arguments: str) -> list[str]:
        if self.root and _ON_WINDOWS:
            return ["lspedit", *arguments]
        if self.root:
            return ["sh", "-c", f"exec {self._program()} {shlex.join(arguments)}"]
        return [program(), *arguments]

    def server(self) -> dict[str, Any]:
        command, *arguments = self.command("mcp")
        return {"command": command, "args": arguments}

    def hook_process(self) -> str:
        """It cannot fail, even once lspedit is uninstalled: Copilot would then deny every call."""
        return f"{self._program()} hook || true"

    def hook_in_powershell(self) -> str:
        quoted = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", "lspedit" if self.root else program())
        return f"try {{ & '{quoted}' hook }} catch {{}}; exit 0"

    def hook_in_any_shell(self) -> str:
        """Clients on Windows run a hook in Git Bash, PowerShell or cmd, which agree on no kind of quoting."""
        if not _ON_WINDOWS:
            return self.hook_process()
        spellings = () if self.root else (program(), short_path(program()))
        plain = (each.replace(os.sep, "/") for each in spellings if re.fullmatch(r"[\w:\\.~-]+", each))
        return f"{next(plain, 'lspedit')} hook"


class Client(NamedTuple):
    title: str
    folder: Callable[[Scope], str]
    settings: Callable[[Scope, str], Iterator[Piece]]
    approval: str
    """What the user must still do, wherever it is installed."""
    project_approval: str

    def pieces(self, scope: Scope) -> list[Piece]:
        folder = self.folder(scope)
        return [*self.settings(scope, folder), Piece("skill", f"{folder}/skills/lspedit/SKILL.md", skill_file())]


def _hook(file: str, event: str, matcher: str | None, handler: dict[str, Any]) -> Piece:
    group = {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}
    return Piece("hooks", file, group, ("hooks", event), is_item=True)


def _process(scope: Scope, timeout: int = _SECONDS) -> dict[str, Any]:
    return {"type": "command", "command": scope.hook_in_any_shell(), "timeout": timeout}


def _mcp_tool(client: str, *more_fields: str) -> dict[str, Any]:
    fields = ("hook_event_name", "session_id", "cwd", "tool_name", "tool_input", "tool_use_id", *more_fields)
    payload = {"client": client} | {field: f"${{{field}}}" for field in fields}
    return {"type": "mcp_tool", "server": "lspedit", "tool": "hook", "input": payload, "timeout": _SECONDS}


def _claude(scope: Scope, folder: str) -> Iterator[Piece]:
    servers = scope.place(".mcp.json", ".claude.json", "CLAUDE_CONFIG_DIR", ".claude.json")
    yield Piece("MCP server", servers, {"type": "stdio", **scope.server()}, ("mcpServers", "lspedit"))
    file, changing = f"{folder}/settings.json", "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|mcp__lspedit__.*"
    # The start comes before the MCP servers are connected.
    yield _hook(file, "SessionStart", None, _process(scope))
    yield _hook(file, "PreToolUse", f"^({changing})$", _mcp_tool("claude"))
    yield _hook(file, "PostToolUse", f"^(Read|{changing})$", _mcp_tool("claude", "tool_response"))
    yield _hook(file, "PostToolUseFailure", f"^({changing})$", _mcp_tool("claude"))


def _codex(scope: Scope, folder: str) -> Iterator[Piece]:
    server = scope.server() | {"env_vars": _VARIABLES}
    yield Piece("MCP server", f"{folder}/config.toml", server, ("mcp_servers", "lspedit"))
    file = f"{folder}/hooks.json"
    yield _hook(file, "SessionStart", None, _process(scope))
    for event in ("PreToolUse", "PostToolUse"):
        # Codex does not restart an MCP server, and skips its hooks then. A patch must be checked even so.
        yield _hook(file, event, "^apply_patch$", _process(scope))
        yield _hook(file, event, "^(Bash|mcp__lspedit__.*)$", _mcp_tool("codex"))


def _gemini(scope: Scope, folder: str) -> Iterator[Piece]:
    file, changing = f"{folder}/settings.json", "write_file|replace|run_shell_command|mcp_lspedit_.*"
    yield Piece("MCP server", file, scope.server(), ("mcpServers", "lspedit"))
    handler = {"name": "lspedit", **_process(scope, timeout=_SECONDS * 1000)}
    yield _hook(file, "SessionStart", None, handler)
    yield _hook(file, "BeforeTool", f"^({changing})$", handler)
    yield _hook(file, "AfterTool", f"^(read_file|{changing})$", handler)


def _opencode_folder(scope: Scope) -> str:
    if os.environ.get("OPENCODE_CONFIG_DIR"):
        return scope.place(".opencode", "", "OPENCODE_CONFIG_DIR")
    return scope.place(".opencode", ".config/opencode", "XDG_CONFIG_HOME", "opencode")


def _opencode(scope: Scope, folder: str) -> Iterator[Piece]:
    file = os.path.join(scope.root or folder, "opencode.json")
    file += "c" * os.path.exists(f"{file}c")
    yield Piece("MCP server", file, {"type": "local", "command": scope.command("mcp")}, ("mcp", "lspedit"))
    plugin = files(__package__).joinpath("opencode.js").read_text("utf-8")
    command = json.dumps(scope.command("hook", "--lines"))
    yield Piece("hooks", f"{folder}/plugins/lspedit.js", plugin.replace('["lspedit", "hook", "--lines"]', command))


def _copilot(scope: Scope, folder: str) -> Iterator[Piece]:
    """Not as a plugin, whose server Copilot would start in the plugin's folder instead of the project."""
    servers = f"{folder}/{'mcp.json' if scope.root else 'mcp-config.json'}"
    # `tools` says which of the server's tools the model is shown. Each call still needs its approval.
    yield Piece("MCP server", servers, {"type": "local", **scope.server(), "tools": ["*"]}, ("mcpServers", "lspedit"))
    handler = {
        "type": "command",
        "bash": scope.hook_process(),
        "powershell": scope.hook_in_powershell(),
        "timeoutSec": _SECONDS,
    }
    changing = "create|edit|apply_patch|bash|powershell|lspedit-.*"
    hooks = {
        "sessionStart": [handler],
        "preToolUse": [{"matcher": changing, **handler}],
        "postToolUse": [{"matcher": f"view|{changing}", **handler}],
        "postToolUseFailure": [{"matcher": changing, **handler}],
    }
    yield Piece("hooks", f"{folder}/hooks/lspedit.json", json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n")


CLIENTS = {
    "claude": Client(
        "Claude Code",
        lambda scope: scope.place(".claude", ".claude", "CLAUDE_CONFIG_DIR"),
        _claude,
        approval="",
        project_approval="Trust the folder and approve the lspedit server when asked. The hooks need that server.",
    ),
    "codex": Client(
        "Codex",
        lambda scope: scope.place(".codex", ".codex", "CODEX_HOME"),
        _codex,
        approval="Start Codex, enter /hooks, and trust each lspedit hook. Until then Codex skips them.",
        project_approval="Trust the folder when asked. Codex reads a project's settings only then.",
    ),
    "gemini": Client(
        "Gemini CLI",
        lambda scope: scope.place(".gemini", ".gemini", "GEMINI_CLI_HOME", ".gemini"),
        _gemini,
        approval="Trust each project's folder when asked. In other folders Gemini CLI runs no hook or MCP server.",
        project_approval="",
    ),
    "opencode": Client("opencode", _opencode_folder, _opencode, approval="", project_approval=""),
    "copilot": Client(
        "Copilot CLI",
        lambda scope: scope.place(".github", ".copilot", "COPILOT_HOME"),
        _copilot,
        approval="",
        project_approval="Trust the folder when asked. Until then Copilot skips a project's hooks.",
    ),
}


def installed_clients() -> list[str]:
    """Those that are on the PATH, or have left their folder in the home."""
    return [name for name, client in CLIENTS.items() if shutil.which(name) or os.path.isdir(client.folder(Scope()))]
