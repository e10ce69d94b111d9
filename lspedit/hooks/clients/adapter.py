"""What every client's adapter is made of."""

import os
import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from lspedit.hooks.events import Edit, Event, Moment, OwnTool, Read, Replacement, Shell, Shown, Tool

Fields = dict[str, Any]

# Each client joins the server's name to the tool's in its own way: mcp__lspedit__read, lspedit-read, ...
_OWN_TOOL = re.compile(r"(?:mcp_+)?lspedit[_-]+([a-z]+)")


class Call(NamedTuple):
    """A tool call as the client reports it."""

    name: str
    arguments: Any
    result: Any
    """None before the call."""
    cwd: str


class Report(NamedTuple):
    """A payload's fields under common names."""

    moment: Moment
    conversation: str
    cwd: str
    tool: str | None = None
    arguments: Any = None
    result: Any = None
    call_id: str | None = None
    failed: bool = False


class Adapter(NamedTuple):
    name: str
    recognises: Callable[[Fields], bool]
    report: Callable[[Fields], Report]
    tools: Mapping[str, Callable[[Call], Tool]]
    denial: Callable[[str], Fields]
    remark: Callable[[str, Event], Fields]

    def event(self, payload: Fields) -> Event:
        report = self.report(payload)
        tool = self._tool(Call(report.tool or "", decoded(report.arguments), report.result, report.cwd))
        call_id = report.call_id or (_id_from(tool) if tool else "")
        return Event(self.name, report.conversation, report.cwd, report.moment, call_id, tool, report.failed)

    def _tool(self, call: Call) -> Tool | None:
        if own := _OWN_TOOL.fullmatch(call.name):
            return OwnTool(own[1], call.arguments or {})
        return self.tools[call.name](call) if call.name in self.tools else None


def _id_from(tool: Tool) -> str:
    asked = Read(tool.path) if isinstance(tool, Read) else tool
    return sha256(msgspec.json.encode(asked, order="sorted")).hexdigest()[:16]


def decoded(value: Any) -> Any:
    """An object, whether it was sent as one or as a string of JSON."""
    return msgspec.json.decode(value) if isinstance(value, str) and value.startswith("{") else value


def shown_from(first: int, text: str) -> Shown:
    return Shown(first, first + len(text.encode().splitlines()) - 1, text)


def one_edit(path: str, old: str, new: str, everywhere: object = False, *, fuzzy: bool = False) -> Edit:
    return Edit(path, (Replacement(old, new, everywhere in (True, "true")),), fuzzy)


def shell(call: Call, folder_key: str = "cwd") -> Shell:
    folder = os.path.join(call.cwd, call.arguments.get(folder_key) or "")
    return Shell(call.arguments["command"], os.path.normpath(folder))
