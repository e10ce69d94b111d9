"""The MCP door, through the SDK's own client."""

import asyncio
import json
import os
import re
import subprocess
import sys

import jsonschema
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters
from support.project import replace
from support.tools import require_posix

from lspedit.arguments import OPERATIONS

SILENT = [sys.executable, "-c", "import time; time.sleep(600)"]


def connect(project, *options):
    arguments = ["--root", str(project.root), "mcp", *options]
    return Client(StdioServerParameters(command="lspedit", args=arguments, env=dict(os.environ)))


async def text_of(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text, result.is_error


def fields_of(schema):
    for field in schema.get("items", schema).get("properties", {}).values():
        yield field
        yield from fields_of(field)


async def test_the_tools_are_small_and_teach_their_use(project):
    async with connect(project) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        instructions = client.instructions
    assert "stop and report" in instructions
    assert list(tools) == list(OPERATIONS)
    shown = [
        {"name": name, "description": tool.description, "inputSchema": tool.input_schema}
        for name, tool in tools.items()
    ]
    assert len(json.dumps(shown, separators=(",", ":"))) < 10_000
    reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
    assert reading == {"find", "read", "problems", "callers", "history"}
    assert not any(tool.annotations.open_world_hint is not False for tool in tools.values())
    assert all(tool.meta == {"anthropic/alwaysLoad": True} for tool in tools.values())
    # One client shows only the first line of the instructions, and another none of them.
    assert "`history`" in instructions.splitlines()[0] and "stop and report" in tools["write"].description
    fields = [field for tool in tools.values() for field in fields_of(tool.input_schema)]
    assert all(each.get("description") for field in fields for each in field.get("anyOf", [field]))
    assert not any("anyOf" in field and "description" in field for field in fields)
    assert any("replace_text" in field.get("enum", ()) for field in fields)
    ops = [
        replace(1, 2, ""),
        {"op": "delete_block", "at": 3},
        {"op": "replace_text", "old": "a", "new": "", "all": True},
    ]
    jsonschema.validate({"edits": [{"path": "a", "ops": ops}], "unresolved": ["a:1"]}, tools["write"].input_schema)


async def test_an_agents_round(project):
    project["src/app.py"] = "def f():\n    return 1\n"
    async with connect(project) as client:
        text, _ = await text_of(client, "read", paths=["src/app.py#f"])
        tag = re.fullmatch(r"\[src/app.py#(\w+)\]\n1:def f\(\):\n2:    return 1", text)[1]
        edits = [{"path": "src/app.py", "tag": tag, "ops": [replace(2, 2, "    return 2")]}]
        text, is_error = await text_of(client, "write", edits=edits)
        change = re.fullmatch(r"applied\n\[src/app.py#\w+\] wrote 2\nundo id: (\w+)", text)[1]
        assert not is_error
        text, is_error = await text_of(client, "write", edits=edits)
        assert text.startswith("refused (stale)") and "-    return 1\n+    return 2" in text and is_error
        text, is_error = await text_of(client, "write", edit=edits)
        assert text.startswith("refused (invalid)") and is_error
        await text_of(client, "undo", id=change)
    assert project["src/app.py"] == "def f():\n    return 1\n"


async def test_long_diffs_are_cut_and_say_how_to_get_the_rest(project):
    edits = [{"path": "a.txt", "ops": [{"op": "create_file", "content": "line\n" * 100_000}]}]
    async with connect(project) as client:
        text, _ = await text_of(client, "write", edits=edits, dry_run=True)
    assert "diff cut: 300 of 100001 lines" in text
    async with connect(project, "--json") as client:
        text, _ = await text_of(client, "write", edits=edits, dry_run=True)
        rest, _ = await text_of(client, "read", paths=["rest:1"])
    assert len(text) <= 40_000 and 'read the path "rest:1"' in json.loads(text)["message"] and "+line" in rest


async def test_nulls_and_a_clients_own_field_count_as_absent(project):
    edits = [{"path": "a.txt", "tag": None, "ops": [{"op": "create_file", "content": "a", "line": None, "all": None}]}]
    async with connect(project) as client:
        text, _ = await text_of(client, "write", edits=edits, dry_rn=True)
        assert text.startswith("refused (invalid)") and "dry_rn" in text
        text, _ = await text_of(
            client, "batch", steps=[{"write": {"edits": edits, "diff": None}}], allow=None, wait_for_previous=True
        )
        assert text.startswith("applied")
    assert project.workspace.read(paths=["a.txt"], mode=None, budget=None).files[0].text == "1:a"
    assert "`paths`" in project.refused("invalid", "read", paths=None).message


@pytest.mark.parametrize("start", [".plugins/lspedit", "home", "home/../another project"])
async def test_the_root_of_a_server_that_starts_elsewhere(project, tmp_path, monkeypatch, start):
    project["a.txt"] = "a\n"
    for folder in (".plugins/lspedit/.claude-plugin", "home", "another project"):
        (tmp_path / folder).mkdir(parents=True)
    environment = dict(os.environ, HOME=str(tmp_path / "home"), USERPROFILE=str(tmp_path / "home"))
    server = StdioServerParameters(command="lspedit", args=["mcp"], env=environment, cwd=tmp_path / start)

    async def roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=project.root.as_uri())])

    async with Client(server, list_roots_callback=roots, mode="legacy") as client:
        assert (await text_of(client, "read", paths=["a.txt"]))[0].endswith("1:a")
    require_posix("the folders of other processes")
    monkeypatch.chdir(project.root)
    async with Client(server) as client:
        assert (await text_of(client, "read", paths=["a.txt"]))[0].endswith("1:a") == ("another" not in start)


def test_a_malformed_message_is_answered_and_writes_nothing(project):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
    edits = [{"path": "a.txt", "ops": [{"op": "create_file", "content": "café"}]}]
    pipe = subprocess.PIPE
    with subprocess.Popen(["lspedit", "mcp"], cwd=project.root, stdin=pipe, stdout=pipe, stderr=pipe) as server:

        def exchange(method, params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            server.stdin.write(json.dumps(message, ensure_ascii=False).encode("latin-1") + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())

        exchange("initialize", hello)
        assert "error" in exchange("tools/call", {"name": "write", "arguments": {"edits": edits}})
        assert "result" in exchange("ping", {})
        assert b"Traceback" not in server.communicate()[1]
    assert project.tree() == {}


async def test_a_long_wait_shows_progress_and_can_be_cancelled(project):
    project["a.py"] = "def f(): ...\n"
    # No real server can be made to stay silent.
    project.configure('[languages.python]\nservers = ["silent"]\n[servers.silent]\ncommand = ' + json.dumps(SILENT))
    messages = asyncio.Queue()

    async def on_progress(progress, total, message):
        messages.put_nowait(message)

    async with connect(project) as client, asyncio.timeout(60):
        arguments = {"path": "a.py", "at": "#f", "new_name": "g"}
        renaming = asyncio.create_task(client.call_tool("rename", arguments, progress_callback=on_progress))
        assert "silent" in await messages.get()
        renaming.cancel()
        assert (await text_of(client, "read", paths=["a.py"]))[0].endswith("1:def f(): ...")
