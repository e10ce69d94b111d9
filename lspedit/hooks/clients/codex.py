"""Codex: Claude Code's protocol, with two tools. It reads through the shell, and edits by patch."""

import os

from lspedit.hooks.clients import claude
from lspedit.hooks.clients.adapter import Adapter, Call, Fields, Report, shell
from lspedit.hooks.events import Patch, Tool
from lspedit.hooks.shell import patch_in


def _recognises(payload: Fields) -> bool:
    transcript = payload.get("transcript_path")
    # At the start there is no turn yet, and a conversation that is not kept has no transcript.
    is_unkept = transcript is None and "permission_mode" in payload
    return "turn_id" in payload or is_unkept or os.path.basename(transcript or "").startswith("rollout-")


def _report(payload: Fields) -> Report:
    report = claude.report(payload)
    # A patch sent through the shell is announced twice, under two ids, and ends under the second.
    return report._replace(call_id=None) if "*** Begin Patch" in str(report.arguments) else report


def _shell(call: Call) -> Tool:
    command = shell(call)
    return patch_in(command.command, command.cwd) or command


ADAPTER = Adapter(
    "codex",
    recognises=_recognises,
    report=_report,
    tools={"Bash": _shell, "apply_patch": lambda call: Patch(call.arguments["command"].strip(), call.cwd)},
    denial=claude.denial,
    remark=claude.remark,
)
