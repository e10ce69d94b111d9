"""Copilot CLI. It has no call ids, and its own payloads do not name their event.

It also runs the hooks in a project's Claude Code settings. They get Claude Code's field and tool names, with
Copilot's arguments and results.
"""

from lspedit.hooks.clients import claude
from lspedit.hooks.clients.adapter import Adapter, Call, Fields, Report, one_edit, shell, shown_from
from lspedit.hooks.events import Moment, Patch, Read, Tool, Write

_TOO_LARGE = "File too large to read at once"


def _recognises(payload: Fields) -> bool:
    if "hook_event_name" in payload:
        return "timestamp" in payload and ("transcript_path" not in payload or "stop_reason" in payload)
    return "sessionId" in payload and "hookEventName" not in payload


def _report(payload: Fields) -> Report:
    if "hook_event_name" in payload:
        return claude.report(payload)._replace(result=payload.get("tool_result", {}).get("text_result_for_llm"))
    moment: Moment = "start" if "source" in payload else "other"
    if "toolName" in payload:
        moment = "after" if "toolResult" in payload or "error" in payload else "before"
    return Report(
        moment,
        payload["sessionId"],
        payload["cwd"],
        payload.get("toolName"),
        payload.get("toolArgs"),
        payload.get("toolResult", {}).get("textResultForLlm"),
        failed="error" in payload,
    )


def _view(call: Call) -> Read:
    first, *_ = call.arguments.get("view_range") or [1]
    has_text = call.result is not None and not call.result.startswith(_TOO_LARGE)
    return Read(call.arguments["path"], shown_from(first, call.result) if has_text else None)


def _create(call: Call) -> Write:
    return Write(call.arguments["path"], call.arguments["file_text"], replaces=False)


def _edit(call: Call) -> Tool:
    if isinstance(call.arguments, str):
        return Patch(call.arguments)
    return one_edit(call.arguments["path"], call.arguments["old_str"], call.arguments.get("new_str", ""))


ADAPTER = Adapter(
    "copilot",
    recognises=_recognises,
    report=_report,
    tools={
        **dict.fromkeys(("view", "Read"), _view),
        **dict.fromkeys(("create", "Write"), _create),
        **dict.fromkeys(("edit", "apply_patch", "Edit"), _edit),
        **dict.fromkeys(("bash", "Bash", "powershell"), shell),
    },
    denial=lambda reason: {"permissionDecision": "deny", "permissionDecisionReason": reason},
    remark=lambda text, event: {"additionalContext": text},
)
