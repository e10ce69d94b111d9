"""Cursor, which can run the hooks in Claude Code's settings. Written from its documentation, and never run."""

from lspedit.hooks.clients import claude
from lspedit.hooks.clients.adapter import Adapter, Call, Fields, Report, one_edit, shell
from lspedit.hooks.events import Read, Shown, Tool, Write


def _report(payload: Fields) -> Report:
    name = payload["hook_event_name"]
    as_claude_names_them = {
        "hook_event_name": name[:1].upper() + name[1:],
        "session_id": payload["conversation_id"],
        "cwd": payload.get("cwd") or payload["workspace_roots"][0],
        "tool_response": payload.get("tool_output"),
    }
    return claude.report(payload | as_claude_names_them)


def _read(call: Call) -> Read:
    first, count = call.arguments.get("offset") or 1, call.arguments.get("limit")
    shown = None if call.result is None else Shown(first, count and first + count - 1)
    return Read(call.arguments["file_path"], shown)


def _write(call: Call) -> Tool:
    """Cursor reports edits under this name too."""
    given = call.arguments
    if "old_string" in given:
        return one_edit(given["file_path"], given["old_string"], given["new_string"], given.get("replace_all"))
    return Write(given["file_path"], given["content"])


ADAPTER = Adapter(
    "cursor",
    recognises=lambda payload: "cursor_version" in payload,
    report=_report,
    tools={"Read": _read, "Write": _write, "Shell": shell},
    denial=lambda reason: {"permission": "deny", "agent_message": reason},
    remark=lambda text, event: {"additional_context": text},
)
