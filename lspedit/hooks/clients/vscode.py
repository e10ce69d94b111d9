"""VS Code's agent: Claude Code's protocol, with tools of its own. Written from its documentation, and never run."""

from lspedit.hooks.clients import claude
from lspedit.hooks.clients.adapter import Adapter, Call, Fields, Report, one_edit, shell
from lspedit.hooks.events import Edit, Patch, Read, Replacement, Shown, Write


def _report(payload: Fields) -> Report:
    older_names = {"hook_event_name": payload.get("hookEventName"), "session_id": payload.get("sessionId")}
    return claude.report(older_names | payload)


def _read(call: Call) -> Read:
    given = call.arguments
    return Read(given["filePath"], Shown(given.get("startLine", 1), given.get("endLine")))


def _replace(call: Call) -> Edit:
    return one_edit(call.arguments["filePath"], call.arguments["oldString"], call.arguments["newString"], fuzzy=True)


def _replace_several(call: Call) -> Edit:
    steps = call.arguments["replacements"]
    replacements = tuple(Replacement(step["oldString"], step["newString"], path=step["filePath"]) for step in steps)
    return Edit(steps[0]["filePath"], replacements, fuzzy=True)


ADAPTER = Adapter(
    "vscode",
    recognises=lambda payload: "timestamp" in payload or "hookEventName" in payload,
    report=_report,
    tools={
        "read_file": _read,
        "create_file": lambda call: Write(call.arguments["filePath"], call.arguments["content"]),
        "replace_string_in_file": _replace,
        "multi_replace_string_in_file": _replace_several,
        "apply_patch": lambda call: Patch(call.arguments["input"]),
        "run_in_terminal": shell,
    },
    denial=claude.denial,
    remark=claude.remark,
)
