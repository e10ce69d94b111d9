"""Translates between each agent client's hook protocol and the neutral `Event` and `Answer`.

    event = parse({"hook_event_name": "PreToolUse", "tool_name": "Write", ...})
    reply(event, Answer(denial="...")) == {"hookSpecificOutput": {"permissionDecision": "deny", ...}}

Several clients run the hooks in Claude Code's settings, so the payload alone says which one is calling.
No reply grants a permission: the client's own rules still decide every call that lspedit does not deny.
"""

import msgspec

from lspedit.hooks.clients import claude, codex, copilot, cursor, gemini, opencode, vscode
from lspedit.hooks.clients.adapter import Adapter, Fields
from lspedit.hooks.events import Answer, Event

# The others imitate Claude Code's payload and add to it, so Claude Code comes last.
_ADAPTERS: dict[str, Adapter] = {
    module.ADAPTER.name: module.ADAPTER for module in (opencode, cursor, codex, gemini, copilot, vscode, claude)
}


def parse(payload: Fields) -> Event | None:
    """None for what no known client sends, and for a call whose arguments its tool would reject."""
    try:
        # An `mcp_tool` hook sends an empty string for each field that the event lacks.
        given = {key: value for key, value in payload.items() if value != ""}
        adapter = _ADAPTERS.get(given.get("client", "")) or next(a for a in _ADAPTERS.values() if a.recognises(given))
        return msgspec.convert(msgspec.to_builtins(adapter.event(given)), Event)
    except LookupError, TypeError, ValueError, AttributeError, msgspec.MsgspecError:
        return None


def reply(event: Event, answer: Answer) -> Fields | None:
    """The hook's output, or None where there is nothing to say."""
    adapter = _ADAPTERS[event.client]
    if answer.denial and event.moment == "before":
        return adapter.denial(answer.denial)
    if answer.remark and event.moment != "other":
        return adapter.remark(answer.remark, event)
    return None
