"""Answers one hook's payload: finds its conversation and its root, and hands it to the code for its kind of tool."""

import contextlib
import os
import threading
from functools import lru_cache

import msgspec

from lspedit.arguments import OPERATIONS, parse_arguments
from lspedit.documents.root import Root
from lspedit.hooks import clients, commands
from lspedit.hooks.after_write import after_write
from lspedit.hooks.before_write import before_write
from lspedit.hooks.events import Answer, Event, OwnTool, Read, Shell
from lspedit.hooks.intent import paths_of
from lspedit.hooks.looks import after_read
from lspedit.hooks.shell import Command, read_command
from lspedit.operations.authors import conversation_author, key_of
from lspedit.operations.workspace import Workspace
from lspedit.pipeline.call import Call
from lspedit.results import Refusal
from lspedit.service.recording import Recorders
from lspedit.settings.folders import state_folder
from lspedit.store.store import Store
from lspedit.system.paths import real_path
from lspedit.system.places import project_folder

_WORKSPACES_KEPT = 32


class Engine:
    """Any thread may call it. The calls of one conversation in one root take turns."""

    def __init__(self, recorders: Recorders) -> None:
        self._recorders, self._lock = recorders, threading.Lock()
        self._store: Store | None = None
        self._workspace = lru_cache(_WORKSPACES_KEPT)(lambda root, author: Workspace(root, door="hook", author=author))

    def answer(self, payload: bytes) -> bytes:
        """A failure of lspedit's own lets the call through."""
        with contextlib.suppress(Exception):
            if (event := clients.parse(msgspec.json.decode(payload))) and event.moment != "other":
                reply = clients.reply(event, self.answer_to(event))
                return msgspec.json.encode(reply) if reply else b""
        return b""

    def close(self) -> None:
        self._recorders.close()

    def answer_to(self, event: Event) -> Answer:
        author, tool = conversation_author(event.client, event.conversation), event.tool
        root = self._root_of(event, author)
        recorder = self._recorders.of(root) if root else None
        if event.moment == "start" and recorder:
            recorder.keep_up()
        if tool is None:
            return Answer()
        if isinstance(tool, Shell):
            return self._around_command(event, tool, author, root)
        if isinstance(tool, OwnTool):
            if not root:
                return Answer()
            with self._workspace(root, author).calling() as call:
                return _announce(call, event, tool)
        paths = [real_path(os.path.join(event.cwd, path)) for path in paths_of(tool)]
        if not paths or not (root := _root_for(paths, root)) or (isinstance(tool, Read) and event.moment == "before"):
            return Answer()
        with self._workspace(root, author).calling() as call:
            call.cwd = event.cwd
            if isinstance(tool, Read):
                return after_read(call, tool)
            return (before_write if event.moment == "before" else after_write)(call, event, tool)

    def _around_command(self, event: Event, tool: Shell, author: str, own_root: str | None) -> Answer:
        command, remarks = read_command(tool.command, tool.cwd), []
        for root in filter(None, [own_root, *_other_work_trees(command, own_root)]):
            recorder, other_root = self._recorders.of(root), None if root == own_root else root
            call_id = event.call_id + (other_root or "")
            with self._workspace(root, author).calling() as call:
                if event.moment == "before":
                    commands.before(call, recorder, call_id, tool, command)
                else:
                    remarks += commands.after(call, recorder, call_id, command, other_root)
        return Answer(remark="\n".join(remarks) or None)

    def _root_of(self, event: Event, author: str) -> str | None:
        """A conversation keeps its root while its shell moves about inside it."""
        folder = real_path(event.cwd)
        with self._lock:
            store = self._store = self._store or Store(state_folder())
            with store.guarded():
                earlier = store.conversations.root_of(author)
                root = earlier if earlier and _holds(earlier, [folder]) else project_folder(folder)
                store.conversations.heard_from(author, event.client, root or "")
        return root


def _holds(root: str, paths: list[str]) -> bool:
    return os.path.isdir(root) and all(map(Root(root).relative, paths))


def _other_work_trees(command: Command, root: str | None) -> list[str]:
    """The git work trees beside the root in which a command may write."""
    places = [*command.targets.globs, *(command.folders if command.may_write_anywhere else ())]
    outside = {each for each in map(real_path, places) if not (root and _holds(root, [each]))}
    tops = {_root_for([os.path.join(each, "")], None) for each in outside}
    trees = (top for top in tops if top and os.path.exists(os.path.join(top, ".git")))
    return sorted(top for top in trees if not (root and _holds(top, [root])))


def _root_for(paths: list[str], root: str | None) -> str | None:
    """Files outside the conversation's root are guarded too, in a root of their own that is not recorded."""
    if root and _holds(root, paths):
        return root
    folder = os.path.commonpath([os.path.dirname(path) for path in paths])
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return project_folder(folder)


def _announce(call: Call, event: Event, tool: OwnTool) -> Answer:
    """Let the MCP server know whose call it is about to get."""
    if event.moment == "after":
        call.store.conversations.end(call.author, event.call_id)
    elif declaration := OPERATIONS.get(tool.name):
        with contextlib.suppress(Refusal):
            given = {name: value for name, value in tool.arguments.items() if name in declaration.__struct_fields__}
            key = key_of(parse_arguments(tool.name, given))
            call.store.conversations.begin(call.author, event.call_id, call.root.path, 0, key)
    return Answer()
