"""What the hooks and the recorder cost on Django, beside a bare Python process and a shadow git.

python benchmarks/hooks.py
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from corpus import pypi_wheel
from mcp_client import McpServer
from scratch import scratch_folder
from timing import in_turns, milliseconds, print_table

LSPEDIT = str(Path(sys.executable).with_name("lspedit"))
FILE = "django/utils/text.py"
ROUNDS = 40
IDLE_SECONDS = 40
CALLS = itertools.count()


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


class Hooks:
    """Each method makes one tool call, and adds the time of its hooks alone to `spent`."""

    def __init__(self, root, send):
        self.root, self.send, self.spent = root, send, []

    def around(self, tool, arguments, act=lambda: None, events=("PreToolUse", "PostToolUse")):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(next(CALLS))}
        total = 0
        for event in events:
            response = act() if event == "PostToolUse" else None
            payload = {"session_id": "s", "cwd": str(self.root), "hook_event_name": event, "tool_response": response}
            began = time.perf_counter()
            answer = self.send(payload | call)
            total += time.perf_counter() - began
            assert answer in ("", "{}"), answer
        self.spent.append(total * 1000)

    def read(self):
        shown = {"type": "text", "file": {"startLine": 1, "content": (self.root / FILE).read_text()}}
        self.around("Read", {"file_path": FILE}, lambda: shown, ["PostToolUse"])

    def edit(self):
        old = (self.root / FILE).read_text().splitlines()[-1]
        new = f"# edit {next(CALLS)}"
        self.around("Edit", {"file_path": FILE, "old_string": old, "new_string": new}, lambda: self.change(new))

    def change(self, last_line=None):
        lines = (self.root / FILE).read_text().splitlines()
        (self.root / FILE).write_text("\n".join([*lines[:-1], last_line or f"# change {next(CALLS)}", ""]))

    def command(self):
        self.around("Bash", {"command": "python -m pytest -q"})

    def changing_command(self):
        self.around("Bash", {"command": "python generate.py"}, self.change)

    def median(self):
        spent, self.spent = sorted(self.spent), []
        return spent[len(spent) // 2]


def service_process(root):
    found = run("pgrep", "-f", f"lspedit.background {root}", text=True)
    return int(found.split()[0])


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main():
    with scratch_folder() as folder:
        del os.environ["LSPEDIT_NO_DAEMON"]
        root = shutil.copytree(pypi_wheel("django", "5.2"), folder / "root")
        with (root / FILE).open("a") as file:
            file.write("# the last line\n")
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        for command in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
            run("git", *identity, *command, cwd=root)
        time.sleep(2)

        def shadow(_=None):
            for command in (["add", "-A"], ["write-tree"]):
                run("git", f"--git-dir={folder}/shadow", f"--work-tree={root}", *command, cwd=root)

        def process(payload):
            return run(LSPEDIT, "hook", input=json.dumps(payload), text=True)

        run("git", "init", "--bare", folder / "shadow")
        started = Hooks(root, process)
        try:
            first = [milliseconds(shadow), milliseconds(started.command)]
            print_table(["First snapshot", "Shadow git, ms", "lspedit, with its start, ms"], [["Django", *first]])
            with McpServer([LSPEDIT, "mcp"], root) as server:
                compare(shadow, Hooks(root, lambda payload: server.call("hook", **payload)), started)
                pid = service_process(root)
                used = cpu_seconds(pid)
                time.sleep(IDLE_SECONDS)
                share = (cpu_seconds(pid) - used) / IDLE_SECONDS
                megabytes = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
                print(f"\nIdle: {share:.2%} of a core, {megabytes:.0f} MB")
        finally:
            run(LSPEDIT, "stop", cwd=root)


def compare(shadow, kept, started):
    rows = []
    for name, hooks in (("read", 1), ("edit", 2), ("command", 2), ("changing_command", 2)):
        actions = {
            "kept": lambda _, name=name: getattr(kept, name)(),
            "started": lambda _, name=name: getattr(started, name)(),
            "python": lambda _: run(sys.executable, "-c", ""),
            "git": shadow,
        }
        times = in_turns(actions, ROUNDS)
        both, over_python = kept.median(), started.median() / hooks - times["python"]
        git = [times["git"], both / times["git"]] if "command" in name else ["", ""]
        rows.append([name.replace("_", " "), both / hooks, over_python, *git])
    header = ["Call", "A hook, kept running, ms", "As a process, ms over Python", "Shadow git, ms", "Both hooks / git"]
    print()
    print_table(header, rows)


if __name__ == "__main__":
    main()
