"""Runs `languages/*.txt` on real servers. Each file is one project, whose server is started once for all its cases.

--- file PATH           a file of the project. The one named main.* or Main.* is a program, whose output must stay
=== title               starts a case
--- rename JSON         the call; also move, signature and callers
--- gives               it is applied. Each new line follows, after its file's name; and each move, as OLD -> NEW
--- asks                it is `incomplete`; each row follows, as its place and a part of its reason
--- refused CODE        a part of the message follows
--- lists               each caller follows, as its place and its verdict
"""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.project import Project
from support.tools import require

SERVERS = {
    "java": "jdtls",
    "kotlin": "kotlin-language-server",
    "php": "intelephense",
    "lua": "lua-language-server",
    "bash": "bash-language-server",
}
RUNNERS = {"php": ["php", "main.php"], "lua": ["lua5.4", "main.lua"], "bash": ["bash", "main.sh"]}


def steps_in(text):
    parts = (part.split("\n", 1) for part in re.split(r"(?m)^--- ", text)[1:])
    return [(*head.partition(" ")[::2], body) for head, body in parts]


def parts_of(language):
    return re.split(r"(?m)^=== ", (Path(__file__).parent / "languages" / f"{language}.txt").read_text(encoding="utf-8"))


def output_of(project, language):
    """Kotlin's compiler is not installed, so there the server's own check has to do."""

    def run(program, *arguments):
        return subprocess.run([require(program), *arguments], cwd=project.root, check=True, capture_output=True).stdout

    if language == "java":
        classes = project.root.parent / "classes"
        run("javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, *project.root.rglob("*.java"))
        return run("java", "-cp", classes, "app.Main")
    return run(*RUNNERS[language]) if language in RUNNERS else None


def lines_of(tree):
    return Counter(
        (Path(path).name, line.strip()) for path, data in tree.items() for line in data.decode().splitlines()
    )


def check(project, language, steps, printed):
    (operation, given, _), (outcome, code, expected) = steps
    arguments, tree = json.loads(given), project.tree()
    if isinstance(arguments.get("at"), int):
        arguments["tag"] = project.tag(arguments["path"])
    if outcome == "refused":
        assert expected.strip() in project.refused(code, operation, **arguments).message
    elif outcome == "asks":
        refusal = project.refused("incomplete", operation, **arguments)
        rows = {f"{Path(row.path).name}:{row.line}": row.reason for row in refusal.unresolved or ()}
        rows |= {f"{Path(row.path).name}:{row.line}": row.message for row in refusal.problems or ()}
        wanted = dict(line.split(" ", 1) for line in expected.splitlines())
        assert rows.keys() == wanted.keys() and all(wanted[place] in rows[place] for place in rows), rows
    elif outcome == "lists":
        rows = project.workspace.callers(**arguments).callers
        assert sorted(f"{Path(row.path).name}:{row.line} {row.verdict}" for row in rows) == sorted(
            expected.splitlines()
        )
    else:
        result = getattr(project.workspace, operation)(**arguments)
        try:
            after = project.tree()
            moves = dict(line.split(" -> ") for line in expected.splitlines() if re.fullmatch(r"\S+ -> \S+", line))
            before = {moves.get(path, path): data for path, data in tree.items()}
            new = [f"{name}: {line}" for name, line in (lines_of(after) - lines_of(before)).elements() if line]
            assert after.keys() == before.keys() and not result.problems
            assert sorted(new) == sorted(line for line in expected.splitlines() if line.split(" -> ")[0] not in moves)
            assert all(
                (b"\r" in before[path]) == (data.count(b"\r\n") == data.count(b"\n")) for path, data in after.items()
            )
            assert output_of(project, language) == printed
        finally:
            project.workspace.undo(id=result.id)
        assert project.tree() == tree


@pytest.mark.parametrize("language", SERVERS)
def test_the_cases_of_a_language(tmp_path, subtests, language):
    """Every other file has CRLF, where the language allows it."""
    require(SERVERS[language])
    head, *cases = parts_of(language)
    project = Project(tmp_path / "my pröject")
    for number, (_, path, text) in enumerate(steps_in(head)):
        project[path] = text.replace("\n", "\r\n") if number % 2 and language != "bash" else text
    laid_out, printed = set(project.root.rglob("*")), output_of(project, language)
    try:
        for case in cases:
            with subtests.test(case.partition("\n")[0]):
                check(project, language, steps_in(case), printed)
    finally:
        project.close()
    assert set(project.root.rglob("*")) == laid_out, "the server wrote into the project"
    assert not os.listdir(tmp_path / "state" / "servers") if language != "bash" else printed
