"""An agent's overwrite stopped, a destroyed file brought back, and a rename, on a temporary copy of `shop/`.

No agent runs here. The script plays one, and tells `lspedit hook` of each tool call just as Claude Code does.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from pathlib import Path

SHOP = Path(__file__).resolve().parent / "shop"
PROGRAM = shutil.which("lspedit", path=sysconfig.get_path("scripts"))
NOTES = "# Launch\n\nPrices include tax.\nShipping is free over 50.\n"
SENTENCE = "Refunds go back to the same card within five days.\n"


def lspedit(*words):
    print(f"\n$ lspedit {shlex.join(words)}", flush=True)
    done = subprocess.run([PROGRAM, *words], stdout=subprocess.PIPE, encoding="utf-8", check=True)
    print(done.stdout, end="")
    return done.stdout


def hook(event, **fields):
    payload = json.dumps({"session_id": "demo", "cwd": os.getcwd(), "hook_event_name": event, **fields})
    done = subprocess.run([PROGRAM, "hook"], input=payload, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})


def agent(does, tool, arguments, act):
    """Use one of an agent's built-in tools, unless the hook denies it. Returns what the agent is told."""
    print(f"\nThe agent {does}.", flush=True)
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": does}
    told = hook("PreToolUse", **call).get("permissionDecisionReason")
    told = told or hook("PostToolUse", **call, tool_response=act()).get("additionalContext", "")
    print(textwrap.indent(f"{told}\n", "  | ") if told else "", end="")
    return told


def expect(condition):
    if not condition:
        sys.exit("The files are not as they should be.")


def demonstrate():
    notes = Path("notes.md").resolve()
    notes.write_bytes(NOTES.encode())
    hook("SessionStart")

    def read(does, lines):
        shown = "".join(notes.read_text().splitlines(keepends=True)[:lines])
        agent(
            does,
            "Read",
            {"file_path": str(notes)},
            lambda: {"type": "text", "file": {"startLine": 1, "content": shown}},
        )

    def write(does, text):
        agent(does, "Write", {"file_path": str(notes), "content": text}, lambda: notes.write_text(text))

    print("1. An agent writes from its old copy of a file.")
    read("reads notes.md", 10)
    print(f"\nYou add a sentence: {SENTENCE}", end="")
    notes.write_bytes((NOTES + SENTENCE).encode())
    old_copy = NOTES.replace("Launch", "Launch plan")
    write("writes the whole file, with a new title and without your sentence", old_copy)
    read("reads the first three lines again, and sees nothing new", 3)
    write("writes it again", old_copy)
    expect(notes.read_text() == NOTES + SENTENCE)

    print("\n2. A shell command destroys the file, and it comes back.")
    told = agent("runs `rm notes.md`", "Bash", {"command": "rm notes.md"}, notes.unlink)
    lspedit("undo", re.search(r"undo (c\w+)", told)[1])
    expect(notes.read_text() == NOTES + SENTENCE)

    print("\n3. A function is renamed wherever it is used, as one change.")
    lspedit("rename", "prices.py#with_tax", "gross")
    expect(not any("with_tax" in path.read_text() for path in Path().glob("*.py")))
    print("\nYour sentence is still in notes.md.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(SHOP, Path(scratch, "shop")))
        # An empty `.git` makes the copy its own root, wherever the temporary folder is.
        Path(".git").mkdir()
        os.environ.update(LSPEDIT_STATE_DIR=f"{scratch}/state", LSPEDIT_CONFIG=f"{scratch}/none", LSPEDIT_NO_DAEMON="1")
        if sys.stdout.isatty():
            os.environ["FORCE_COLOR"] = "1"
        demonstrate()
        os.chdir(SHOP)
