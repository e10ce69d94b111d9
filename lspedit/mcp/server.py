"""`lspedit mcp`: a tool per operation, on the official SDK."""

import asyncio
import contextlib
import gc
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec

from lspedit.answers import AnswerLimit
from lspedit.arguments import OPERATIONS, Changing
from lspedit.hooks.relay import Relay
from lspedit.lsp.uris import canonical
from lspedit.mcp.pipes import opened_pipes
from lspedit.mcp.roots import root_for
from lspedit.mcp.schemas import input_schema
from lspedit.mcp.teaching import instructions
from lspedit.operations.workspace import Workspace
from lspedit.progress import Progress
from lspedit.results import Refusal, Result
from lspedit.service.recording import Recording
from lspedit.version import __version__
lazy from lspedit.mcp.sdk import MCPError, Server, ServerRequestContext, stdio_server, types

_HEAVY_CALL_SECONDS, _HEAVY_CALLS_KEPT, _PAUSE_SECONDS = 0.04, 3, 0.1
_ROOTS_SECONDS = 3
# The client's hooks call it. It is not listed, so the model does not see it.
_HOOK_TOOL = "hook"
# Gemini CLI adds this to the schema of every tool, and then sends it.
_CLIENTS_OWN_FIELDS = ("wait_for_previous",)
# Otherwise Claude Code shows only a tool's name until the model searches for it.
_ALWAYS_LOADED = {"anthropic/alwaysLoad": True}


def tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=" ".join((declaration.__doc__ or "").split()),
            input_schema=input_schema(declaration),
            # One that changes files keeps MCP's default, destructive: it can be undone, but it does not only add.
            annotations=types.ToolAnnotations(
                read_only_hint=not issubclass(declaration, Changing), open_world_hint=False
            ),
            _meta=_ALWAYS_LOADED,
        )
        for name, declaration in OPERATIONS.items()
    ]


class _Door:
    def __init__(self, root: str | None, as_json: bool) -> None:
        self._as_json, self._limit = as_json, AnswerLimit(as_json)
        self._recordings: dict[str, Recording] = {}
        self.workspace = self._opened(root) if root else None
        """Without a root, it is opened at the first call, when the client can be asked for its folders."""
        # One worker keeps calls in their order, and leaves the loop free for progress and cancellation.
        self._worker, self._opening = ThreadPoolExecutor(max_workers=1), asyncio.Lock()
        # A hook must not wait behind a rename.
        self._hook_worker, self._relay = ThreadPoolExecutor(max_workers=1), Relay(is_lasting=True)
        self._heavy_calls = 0
        self._collection: asyncio.TimerHandle | None = None
        if not root:
            with contextlib.suppress(Refusal):
                self._record(root_for([]))

    def _opened(self, root: str) -> Workspace:
        workspace = Workspace(root, door="mcp", limit=self._limit)
        self._record(workspace.root.path)
        return workspace

    def _record(self, root: str) -> None:
        self._recordings[root] = self._recordings.get(root) or Recording(root)

    def close(self) -> None:
        for each in (*self._recordings.values(), self._relay, self.workspace):
            if each:
                each.close()

    async def list_tools(self, _context: ServerRequestContext[Any], _page: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools())

    async def call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        loop, steps = asyncio.get_running_loop(), itertools.count(1)
        if call.name == _HOOK_TOOL:
            payload = msgspec.json.encode(call.arguments)
            answer = await loop.run_in_executor(self._hook_worker, self._relay.answer, payload)
            return types.CallToolResult(content=[types.TextContent(text=answer.decode() or "{}")])

        def show(message: str) -> None:
            asyncio.run_coroutine_threadsafe(context.session.report_progress(next(steps), message=message), loop)

        progress, began = Progress(show), loop.time()
        given = {name: value for name, value in (call.arguments or {}).items() if name not in _CLIENTS_OWN_FIELDS}
        try:
            async with self._opening:
                self.workspace = self.workspace or self._opened(root_for(await _open_folders(context)))
            result, text = await loop.run_in_executor(
                self._worker, self._answer, self.workspace, call.name, given, progress
            )
        except Refusal as refusal:
            result, text = refusal.result, self._limit.answer(refusal.result)
        finally:
            progress.cancel()
        self._collect_garbage(loop, is_heavy=loop.time() - began > _HEAVY_CALL_SECONDS)
        is_error = result.status == "refused" or (result.status == "partial" and not self._as_json)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    def _collect_garbage(self, loop: asyncio.AbstractEventLoop, is_heavy: bool) -> None:
        """A few dead objects can hold large syntax trees, which Python does not count when it decides to collect.

        It waits for a pause, so that the next call does not wait for it, unless several heavy calls have had none.
        """

        def collect() -> None:
            self._heavy_calls = 0
            gc.collect()

        if self._collection:
            self._collection.cancel()
        self._heavy_calls += is_heavy
        if self._heavy_calls:
            self._collection = loop.call_later(_PAUSE_SECONDS * (self._heavy_calls < _HEAVY_CALLS_KEPT), collect)

    def _answer(self, workspace: Workspace, tool: str, given: dict[str, Any], progress: Progress) -> tuple[Result, str]:
        rest = self._limit.rest(given.get("paths")) if tool == "read" else None
        result = rest or workspace.call(tool, given, progress)
        return result, self._limit.answer(result)


async def _open_folders(context: ServerRequestContext[Any]) -> list[str]:
    """The client's roots, if it offers any."""
    session, uris = context.session, []
    if session.client_capabilities and session.client_capabilities.roots and session.can_send_request:
        with contextlib.suppress(MCPError, TimeoutError, ValueError):
            async with asyncio.timeout(_ROOTS_SECONDS):
                answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            uris = [str(root.uri) for root in answer.roots]
    return [folder for folder in map(canonical, uris) if folder and os.path.isdir(folder)]


def serve(root: str | None, as_json: bool) -> None:
    # The door starts the background service, which gets ready while the SDK loads.
    door = _Door(root, as_json)
    server = Server(
        "lspedit",
        version=__version__,
        instructions=instructions(),
        on_list_tools=door.list_tools,
        on_call_tool=door.call_tool,
    )
    # The SDK's tracing would cost each call time, and could send its arguments elsewhere.
    server.middleware.clear()
    # Otherwise each full collection would walk all that was imported.
    gc.freeze()

    async def run(pipes: Any) -> None:
        async with stdio_server(pipes, pipes) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with contextlib.closing(door), opened_pipes() as pipes:
        asyncio.run(run(pipes))
