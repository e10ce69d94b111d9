"""Installs and starts each tool that is compared. The peers are only run: nothing is taken from their code."""

import compileall
import contextlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus import CACHE, environment
from mcp_client import McpServer

LSPEDIT = Path(sys.executable).with_name("lspedit")
SERENA = "serena-agent==2.1.0"
FROM_NPM = ["@modelcontextprotocol/server-filesystem@2026.8.31", "pyright@1.1.414"]


# An installed package has its bytecode, but a checkout has none where PYTHONDONTWRITEBYTECODE is set.
compileall.compile_dir(Path(__file__).resolve().parent.parent / "lspedit", quiet=1)


def install():
    """The folders of the peers' programs from PyPI and from npm."""
    folder = CACHE / "npm-peers"
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *FROM_NPM], check=True)
    # Serena does not install on Python 3.15.
    return environment("serena", SERENA, python="python3.14"), folder / "node_modules" / ".bin"


def lspedit(root, *options):
    return McpServer([LSPEDIT, "--root", root, "mcp", *options], root)


@contextlib.contextmanager
def lspedit_with_service(root):
    with McpServer([LSPEDIT, "--root", root, "mcp"], root, LSPEDIT_NO_DAEMON="0") as server:
        yield server
    subprocess.run([LSPEDIT, "--root", root, "stop"], capture_output=True)


def ripgrep():
    folder = CACHE / "ripgrep"
    if not (folder / "bin/rg").exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "ripgrep"], check=True)
    return folder / "bin/rg"


def file_server(root):
    return McpServer([install()[1] / "mcp-server-filesystem", root], root)


def serena(root):
    from_pypi, from_npm = install()
    home = Path(tempfile.mkdtemp(dir=root.parent))
    settings = {
        "web_dashboard": False,
        "gui_log_window": False,
        "agent_interface": "tools",
        "projects": [],
        "ls_specific_settings": {"python": {"ls_path": str(from_npm / "pyright-langserver")}},
    }
    (home / "serena_config.yml").write_text(json.dumps(settings))
    command = [from_pypi / "serena", "start-mcp-server", "--project", root]
    return McpServer(command, root, SERENA_HOME=str(home), SERENA_USAGE_REPORTING="false")


def tags_in(answer):
    """Each path in one of lspedit's answers, with its tag."""
    return dict(re.findall(r"^\[(.+)#(\w+)\]", answer, re.MULTILINE))
