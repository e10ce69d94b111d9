"""Gemini CLI. It has no call ids, and reports a failure inside the result."""

import os
import re

from lspedit.hooks.clients import claude
from lspedit.hooks.clients.adapter import Adapter, Call, Fields, Report, one_edit, shell, shown_from
from lspedit.hooks.events import Edit, Moment, Read, Write

_MOMENTS: dict[str, Moment] = {"SessionStart": "start", "BeforeTool": "before", "AfterTool": "after"}
_PARTIAL_READ = re.compile(r"\s*IMPORTANT: .*\nStatus: Showing lines (\d+)-(?s:.*?)\n--- FILE CONTENT .*\n")


def _recognises(payload: Fields) -> bool:
    is_its_chat = os.path.basename(payload.get("transcript_path") or "").startswith("session-")
    return is_its_chat or payload.get("hook_event_name", "").startswith(("Before", "After"))


def _report(payload: Fields) -> Report:
    failed = bool(payload.get("tool_response", {}).get("error"))
    return claude.report(payload)._replace(moment=_MOMENTS.get(payload["hook_event_name"], "other"), failed=failed)


def _read(call: Call) -> Read:
    path, result = call.arguments["file_path"], call.result or {}
    if result.get("error") or not isinstance(text := result.get("llmContent"), str):
        return Read(path)
    preface = _PARTIAL_READ.match(text)
    return Read(path, shown_from(int(preface[1]), text[preface.end() :]) if preface else shown_from(1, text))


def _edit(call: Call) -> Edit:
    given = call.arguments
    return one_edit(
        given["file_path"], given["old_string"], given["new_string"], given.get("allow_multiple"), fuzzy=True
    )


ADAPTER = Adapter(
    "gemini",
    recognises=_recognises,
    report=_report,
    tools={
        "read_file": _read,
        "write_file": lambda call: Write(
            call.arguments["file_path"], call.arguments["content"], keeps_line_endings=True
        ),
        "replace": _edit,
        "run_shell_command": lambda call: shell(call, "dir_path"),
    },
    denial=lambda reason: {"decision": "deny", "reason": reason},
    remark=lambda text, event: {"hookSpecificOutput": {"additionalContext": text}},
)
