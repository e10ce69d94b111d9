"""One conversation with a real client. Each method is a turn of the model, and returns what the model is then told.

with Claude(sandbox) as agent:
    assert "line 1" in agent.read("notes.md")
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import time

from support.agents.model import Call, Model, news_in
from support.agents.sandbox import MODEL_PORT

URL, KEY = f"http://127.0.0.1:{MODEL_PORT}", "not-a-real-key"
_TURN_SECONDS = 120


class Agent:
    """`command` and `environment` start the client as a user would who has approved all that `setup` asks for."""

    def __init__(self, sandbox, model=None):
        self.sandbox, self.model_name = sandbox, model or self.default_model
        self._log = sandbox.folder / f"{self.name}.log"

    def __enter__(self):
        with self._log.open("w") as log:
            self._process, listener = self.sandbox.start(self.command(), self.environment(), stdout=log, stderr=log)
        self._model = Model(listener)
        with contextlib.ExitStack() as failing:
            failing.push(self)
            self.first_request = self._next_request()
            failing.pop_all()
        return self

    def __exit__(self, *_):
        self._model.turns.put("Done.")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._model.close()

    def _next_request(self):
        deadline = time.monotonic() + _TURN_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._model.requests.get(timeout=0.2)
        raise AssertionError(f"{self.name} asked the model nothing more:\n{self._log.read_text()}")

    def call(self, *call):
        self._model.turns.put(Call(*call))
        self.last_request = self._next_request()
        return news_in(self.last_request)

    def absolute(self, path):
        return str(self.sandbox.root / path)


class Claude(Agent):
    name, default_model = "claude", "sonnet"

    def command(self):
        approvals = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,mcp__lspedit"]
        return ["claude", "-p", "go", "--model", self.model_name, *approvals]

    def environment(self):
        return {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def read(self, path, lines=None):
        span = {"offset": lines[0], "limit": lines[1] - lines[0] + 1} if lines else {}
        return self.call("Read", {"file_path": self.absolute(path), **span})

    def write(self, path, content):
        return self.call("Write", {"file_path": self.absolute(path), "content": content})

    def edit(self, path, old, new):
        return self.call("Edit", {"file_path": self.absolute(path), "old_string": old, "new_string": new})

    def shell(self, command):
        return self.call("Bash", {"command": command})

    def lspedit(self, tool, **arguments):
        return self.call(f"mcp__lspedit__{tool}", arguments)


class Codex(Agent):
    name, default_model = "codex", "gpt-5.5"

    def command(self):
        provider = f'{{name="test", base_url="{URL}/v1", wire_api="responses", env_key="TEST_KEY"}}'
        settings = ["-c", f"model_providers.test={provider}", "-c", "model_provider=test", "-m", self.model_name]
        # Its own sandbox would stop git from writing, and with that one of the accidents.
        approvals = ["--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"]
        return ["codex", "exec", *settings, *approvals, "go"]

    def environment(self):
        return {"TEST_KEY": KEY}

    def read(self, path, lines=None):
        return self.shell(f"sed -n '{lines[0]},{lines[1]}p' '{path}'" if lines else f"cat '{path}'")

    def patch(self, body):
        return self.call("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")

    def write(self, path, content):
        return self.patch(f"*** Add File: {path}\n{_marked('+', content)}")

    def edit(self, path, old, new):
        """`old` and `new` are whole lines."""
        return self.patch(f"*** Update File: {path}\n@@\n{_marked('-', old)}{_marked('+', new)}")

    def shell(self, command):
        return self.call("exec_command", {"cmd": command, "login": False})

    def lspedit(self, tool, **arguments):
        return self.call(tool, arguments, "mcp__lspedit")


def _marked(mark, text):
    return "".join(f"{mark}{line}\n" for line in text.splitlines())


class Gemini(Agent):
    name, default_model = "gemini", "gemini-2.5-pro"

    def command(self):
        return ["gemini", "--model", self.model_name, "--yolo", "--prompt", "go"]

    def environment(self):
        file = self.sandbox.home / ".gemini" / "settings.json"
        settings = json.loads(file.read_text()) if file.exists() else {}
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(settings))
        return {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def read(self, path, lines=None):
        span = {"start_line": lines[0], "end_line": lines[1]} if lines else {}
        return self.call("read_file", {"file_path": path, **span})

    def write(self, path, content):
        return self.call("write_file", {"file_path": path, "content": content})

    def edit(self, path, old, new):
        return self.call("replace", {"file_path": path, "instruction": "Edit", "old_string": old, "new_string": new})

    def shell(self, command):
        return self.call("run_shell_command", {"command": command})

    def lspedit(self, tool, **arguments):
        return self.call(f"mcp_lspedit_{tool}", arguments)


class Opencode(Agent):
    name, default_model = "opencode", "test"

    def command(self):
        return ["opencode", "run", "--title", "test", "go"]

    def environment(self):
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{URL}/v1", "apiKey": KEY}}
        providers = {"test": provider | {"models": {self.model_name: {}}}}
        downloads = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": providers, "model": f"test/{self.model_name}"}),
            "npm_config_offline": "true",
            **{f"OPENCODE_DISABLE_{each}": "1" for each in downloads},
        }

    def read(self, path, lines=None):
        span = {"offset": lines[0], "limit": lines[1] - lines[0] + 1} if lines else {}
        return self.call("read", {"filePath": self.absolute(path), **span})

    def write(self, path, content):
        return self.call("write", {"filePath": self.absolute(path), "content": content})

    def edit(self, path, old, new):
        return self.call("edit", {"filePath": self.absolute(path), "oldString": old, "newString": new})

    def shell(self, command):
        return self.call("bash", {"command": command, "description": "Run"})

    def lspedit(self, tool, **arguments):
        return self.call(f"lspedit_{tool}", arguments)


class Copilot(Agent):
    name, default_model = "copilot", "claude-sonnet-4.5"

    def command(self):
        return ["copilot", "--no-auto-update", "--allow-all-tools", "--prompt", "go"]

    def environment(self):
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": self.model_name,
            "COPILOT_OFFLINE": "true",
        }

    def read(self, path, lines=None):
        return self.call("view", {"path": self.absolute(path), **({"view_range": list(lines)} if lines else {})})

    def write(self, path, content):
        return self.call("create", {"path": self.absolute(path), "file_text": content})

    def edit(self, path, old, new):
        return self.call("edit", {"path": self.absolute(path), "old_str": old, "new_str": new})

    def shell(self, command):
        return self.call("bash", {"command": command, "description": "Run"})

    def lspedit(self, tool, **arguments):
        return self.call(f"lspedit-{tool}", arguments)


AGENTS = {agent.name: agent for agent in (Claude, Codex, Gemini, Opencode, Copilot)}
