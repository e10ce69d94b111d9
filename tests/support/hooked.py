"""An agent with built-in tools only, whose hooks fire as Claude Code fires them."""

import itertools
import json
import re
import subprocess

from support.tools import require_posix

_CALLS = itertools.count(1)


class Hooked:
    """Each tool returns what the hooks said, and `denied` is whether it was kept from running."""

    def __init__(self, project, answer, conversation="one"):
        self.project, self.answer, self.conversation, self.cwd = project, answer, conversation, project.root
        self.fire("SessionStart", source="startup")

    def fire(self, event, **fields):
        payload = {"session_id": self.conversation, "cwd": str(self.cwd), "hook_event_name": event, **fields}
        return json.loads(self.answer(json.dumps(payload).encode()) or "{}").get("hookSpecificOutput", {})

    def use(self, tool, arguments, act):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call {next(_CALLS)}"}
        verdict = self.fire("PreToolUse", **call)
        self.denied = verdict.get("permissionDecision") == "deny"
        if self.denied:
            return verdict["permissionDecisionReason"]
        return self.fire("PostToolUse", **call, tool_response=act()).get("additionalContext", "")

    def read(self, path, lines=None):
        shown = "".join(self.project[path].splitlines(keepends=True)[:lines])
        response = {"type": "text", "file": {"startLine": 1, "content": shown}}
        return self.use("Read", {"file_path": str(self.project.root / path)}, lambda: response)

    def write(self, path, content, meanwhile=lambda: None):
        def act():
            meanwhile()
            self.project[path] = content

        return self.use("Write", {"file_path": str(self.project.root / path), "content": content}, act)

    def edit(self, path, old, new):
        def act():
            self.project[path] = self.project[path].replace(old, new)

        given = {"file_path": str(self.project.root / path), "old_string": old, "new_string": new}
        return self.use("Edit", given, act)

    def shell(self, command, meanwhile=lambda: None):
        require_posix("a shell")

        def act():
            with subprocess.Popen(command, shell=True, cwd=self.cwd, stdout=subprocess.DEVNULL):
                meanwhile()

        return self.use("Bash", {"command": command}, act)


def id_in(message):
    return re.search(r"undo (c[0-9a-f]+)", message)[1]


def plan_in(message):
    return re.search(r"plan (p[0-9a-f]+)", message)[1]
