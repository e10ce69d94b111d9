"""The command line, as a person or a script sees it."""

import json
import re
import subprocess

import pytest
from support.tools import require

from lspedit.arguments import OPERATIONS


def tag_of(project, path):
    return re.match(r"\[.*#(\w+)\]\n", project.run("read", path).stdout)[1]


def test_read_write_and_undo(project):
    project["a b.txt"] = "one\ntwo\n"
    done = project.run("write", f"a b.txt#{tag_of(project, 'a b.txt')}", "replace", "2", "2", "- deux")
    change = re.search(r" one\n-two\n\+- deux\nTo take it back: lspedit undo (\w+)\n$", done.stdout)[1]
    assert re.fullmatch(rf"{change}  \S+  write by cli  a b.txt\n", project.run("history").stdout)
    declined = project.run("undo", stdin="n\n")
    assert (declined.returncode, project["a b.txt"]) == (1, "one\n- deux\n")
    assert "+- deux" in declined.stdout and f"lspedit undo {change}" in declined.stderr
    assert (project.run("undo", stdin="y\n").returncode, project["a b.txt"]) == (0, "one\ntwo\n")


def test_block_content_comes_from_standard_input(project):
    project["a.py"] = "class A:\n    def f(self):\n        pass\n"
    project.run(
        "write", "a.py", "--tag", tag_of(project, "a.py"), "replace_block", "A.f", stdin="def f(self):\n    return 1\n"
    )
    assert project["a.py"] == "class A:\n    def f(self):\n        return 1\n"


def test_a_refusal_goes_to_standard_error_with_its_next_step(project):
    project["a.txt"] = "a\nb\nc\n"
    tag = tag_of(project, "a.txt")
    project["a.txt"] = "a\nb\nC\n"
    done = project.run("write", f"a.txt#{tag}", "replace", "1", "1", "A")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("refused (stale): a.txt has changed") and "-c\n+C\n" in done.stderr
    project.run("apply", re.search(r"apply plan (\w+)", done.stderr)[1])
    assert project["a.txt"] == "A\nb\nC\n"


def test_restore_asks_first(project):
    project["a.txt"] = "precious\nwords\n"
    tag = tag_of(project, "a.txt")
    project["a.txt"] = "clobbered\nby another tool\n"
    assert project.run("restore", "a.txt", tag).returncode == 1
    assert "-clobbered" in project.run("restore", "a.txt", tag, stdin="y\n").stdout
    assert project["a.txt"] == "precious\nwords\n"


def test_paths_are_relative_to_the_current_folder(project):
    project[".git/HEAD"], project["src/a.txt"] = "", "a\n"
    done = subprocess.run(["lspedit", "read", "a.txt", "--json"], cwd=project.root / "src", capture_output=True)
    assert json.loads(done.stdout)["files"][0]["path"] == "src/a.txt"


@pytest.mark.parametrize(
    "words",
    [
        ["frobnicate"],
        ["call", "frobnicate"],
        ["read"],
        ["rename", "a.txt", "b"],
        ["write", "a.txt#0", "replace", "one", "2", "x"],
        ["write", "a.txt#0", "replace", "1", "1"],
        ["write", "a.txt#0", "append", "--dryrun"],
        ["batch", "missing.toml"],
    ],
    ids=" ".join,
)
def test_wrong_usage(project, words):
    done = project.run(*words)
    assert done.returncode == 2 and "Usage:" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("{", "cannot be read"),
        ("[]", "Expected `object`"),
        ('{"paths": ["a"], "mood": 1}', "unknown field `mood`. It takes: paths, "),
        ('{"paths": ["\\ud800"]}', "valid Unicode"),
        ('{"paths": ' + "[" * 100_000, "Expected `str`"),
    ],
    ids=["malformed", "a list", "an unknown field", "a lone surrogate", "deep nesting"],
)
def test_bad_arguments_to_call(project, arguments, words):
    done = project.run("call", "read", stdin=arguments)
    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr, result["code"]) == (1, "", "invalid") and words in result["message"]


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_file_cannot_drive_the_terminal(project, options):
    project["a\x1b[2J.txt"] = "\x1b]0;title\x07\x9b2J\x7f\n"
    shown = project.run("read", "a\x1b[2J.txt", "b\x1b", *options).stdout
    assert "title" in shown and shown.replace("\n", "").isprintable()


def test_diffs_are_coloured_on_request(project, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[32m+new" in project.run("write", "a.txt", "create_file", "new").stdout


@pytest.mark.parametrize("name", ["steps.json", "steps.toml"])
def test_git_applies_the_dry_run_of_a_batch_file(project, name):
    project["a.txt"] = "a\r\nb"
    tag = tag_of(project, "a.txt")
    edits = {"edits": [{"path": "a.txt", "tag": tag, "ops": [{"op": "append", "content": "é"}]}]}
    toml = f'[[steps]]\r\nwrite.edits = [{{path = "a.txt", tag = "{tag}", ops = [{{op = "append", content = "é"}}]}}]'
    project[name] = "\ufeff" + (toml if name.endswith("toml") else json.dumps([{"write": edits}]))
    patch = subprocess.run(["lspedit", "batch", name, "--dry-run"], cwd=project.root, capture_output=True).stdout
    assert project["a.txt"] == "a\r\nb"
    subprocess.run([require("git"), "apply", "--whitespace=nowarn"], input=patch, cwd=project.root, check=True)
    assert project["a.txt"] == "a\r\nb\r\né"


def test_a_malformed_batch_file(project):
    project["steps.toml"] = "[[steps]\n"
    done = project.run("batch", "steps.toml")
    assert done.returncode == 1 and "steps.toml is not valid TOML" in done.stderr and "line 1" in done.stderr


@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_operation_has_help_with_an_example(project, operation):
    assert f"\n  lspedit {operation} " in project.run(operation, "--help").stdout


def test_completion(project, monkeypatch):
    assert "complete -o nosort -F _lspedit_completion lspedit" in project.run("completion", "bash").stdout
    for name, value in {"_LSPEDIT_COMPLETE": "bash_complete", "COMP_WORDS": "lspedit ren", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert project.run().stdout == "plain,rename\n"


def test_text_operations_load_no_protocol_library(project, monkeypatch):
    project["a.py"] = "x = 1\n"
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = project.run("write", f"a.py#{tag_of(project, 'a.py')}", "replace", "1", "1", "x = 2")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lspedit.pipeline.land" in loaded and not loaded & {"pygls", "mcp", "asyncio"}
