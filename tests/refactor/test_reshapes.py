"""Runs `reshapes/*.txt` on real servers: moves of definitions, and changes of signature.

=== title               starts a scenario
--- file PATH           a file's text. The one named m.* is a program, whose output must stay the same
--- move JSON           the call; also signature
--- gives PATH          the text of each file that changes
--- asks                it is `incomplete`; each row follows, as its place and a part of its reason
--- refused CODE        a part of the message follows
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

OPTIONS = {"strict": True, "allowJs": True, "noEmit": True, "allowImportingTsExtensions": True, "module": "nodenext"}
SETTINGS = {
    "typescript": {"package.json": '{"type": "module"}', "tsconfig.json": json.dumps({"compilerOptions": OPTIONS})},
    "go": {"go.mod": "module example.com/m\n\ngo 1.19\n"},
}
RUNNERS = {".py": [sys.executable, "-B"], ".go": ["go", "run"]}
SAVED_AS = {"clean": lambda text: text, "crlf and a bom": lambda text: "\ufeff" + text.replace("\n", "\r\n")}


def scenarios():
    for file in sorted((Path(__file__).parent / "reshapes").glob("*.txt")):
        for text in re.split(r"(?m)^=== ", file.read_text(encoding="utf-8"))[1:]:
            (title, _), *parts = (part.split("\n", 1) for part in re.split(r"(?m)^--- ", text))
            steps = [(*head.partition(" ")[::2], body) for head, body in parts]
            yield pytest.param(file.stem.partition("_")[2], steps, id=f"{file.stem}: {title}")


def output_of(project, files):
    programs = [path for path in files if path.startswith("m.")]
    commands = ([*RUNNERS.get(Path(path).suffix, ["node"]), "." if path == "m.go" else path] for path in programs)
    return [subprocess.run(each, cwd=project.root, check=True, capture_output=True).stdout for each in commands]


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(("language", "steps"), list(scenarios()))
def test_a_scenario(project, language, steps, saved_as):
    files = {path: SAVED_AS[saved_as](text) for kind, path, text in steps if kind == "file"}
    for path, text in (SETTINGS.get(language, {}) | files).items():
        project[path] = text
    (operation, given, _), (outcome, code, expected) = steps[len(files) : len(files) + 2]
    if outcome == "refused":
        assert expected.strip() in project.refused(code, operation, **json.loads(given)).message
    elif outcome == "asks":
        rows = project.refused("incomplete", operation, **json.loads(given)).unresolved
        wanted = dict(line.split(" ", 1) for line in expected.splitlines())
        assert {f"{row.path}:{row.line}" for row in rows} == wanted.keys()
        assert all(wanted[f"{row.path}:{row.line}"] in row.reason for row in rows)
    else:
        tree, printed = project.tree(), output_of(project, files)
        result = getattr(project.workspace, operation)(**json.loads(given))
        changed = {path: SAVED_AS[saved_as](text) for kind, path, text in steps if kind == "gives"}
        # A new file gets the line endings of the old one, and no mark.
        changed = {path: text if path in files else text.lstrip("\ufeff") for path, text in changed.items()}
        assert project.tree() == tree | {path: text.encode() for path, text in changed.items()}
        assert output_of(project, files) == printed and not result.problems
        project.workspace.undo(id=result.id)
        assert project.tree() == tree
