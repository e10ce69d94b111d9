"""Claude Code, whose payloads and answers most other clients imitate."""

from lspedit.hooks.clients.adapter import Adapter, Call, Fields, Report, decoded, one_edit, shell, shown_from
from lspedit.hooks.events import Edit, Event, Moment, NotebookEdit, Read, Shown, Write

MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
}


def report(payload: Fields) -> Report:
    name = payload["hook_event_name"]
    return Report(
        MOMENTS.get(name, "other"),
        payload["session_id"],
        payload["cwd"],
        payload.get("tool_name"),
        payload.get("tool_input"),
        payload.get("tool_response"),
        payload.get("tool_use_id"),
        failed=name == "PostToolUseFailure",
    )


def denial(reason: str) -> Fields:
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def remark(text: str, event: Event) -> Fields:
    name = next(name for name, moment in MOMENTS.items() if moment == event.moment) + "Failure" * event.failed
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def _read(call: Call) -> Read:
    shown = None
    match decoded(call.result):
        case {"type": "text", "file": {"startLine": first, "content": text}}:
            shown = shown_from(max(first, 1), text)
        case {"type": "notebook"}:
            shown = Shown()
    return Read(call.arguments["file_path"], shown)


def _edit(call: Call) -> Edit:
    path, steps = call.arguments["file_path"], call.arguments.get("edits", [call.arguments])
    edits = (one_edit(path, step["old_string"], step["new_string"], step.get("replace_all")) for step in steps)
    return Edit(path, tuple(edit.replacements[0] for edit in edits))


def _notebook_edit(call: Call) -> NotebookEdit:
    given = call.arguments
    mode = given.get("edit_mode", "replace")
    source = given.get("new_source", "")
    return NotebookEdit(given["notebook_path"], given.get("cell_id"), source, mode, given.get("cell_type"))


ADAPTER = Adapter(
    "claude",
    recognises=lambda payload: True,
    report=report,
    tools={
        "Read": _read,
        "Write": lambda call: Write(call.arguments["file_path"], call.arguments["content"], keeps_bom=True),
        "Edit": _edit,
        "MultiEdit": _edit,
        "NotebookEdit": _notebook_edit,
        "Bash": shell,
        "PowerShell": shell,
    },
    denial=denial,
    remark=remark,
)
