"""Renames random functions, classes and methods of published projects, and lets their tests or compiler judge.

    python benchmarks/renames.py [--seed N] [--count N] [--verbose] [PROJECT ...]
    python benchmarks/renames.py --django

Exits with 1 if a rename that asked nothing broke a project.
"""

import argparse
import os
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from corpus import pypi_wheel
from rename_projects import PROJECTS
from scratch import scratch_folder

import lspedit
from lspedit.refactor.model.name_index import is_test
from lspedit.syntax.blocks.find import walk
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document

KINDS = {"function", "method", "class", "struct", "enum", "trait", "interface", "type"}
OUTCOMES = {
    "done": "Done, no question",
    "broken": "Done and broken",
    "answered": "Done by the first answer",
    "reanswered": "By another single answer",
    "stuck": "Asked, and no answer tried passed",
    "refused": "Refused",
}


def candidates(project, folder):
    """Every definition outside the tests, but for the special methods, whose names the language fixes."""
    for file in sorted(folder.glob(project.sources)):
        path = str(file.relative_to(folder))
        if not is_test(path):
            document = Document(file.read_bytes())
            for block in walk(parse(path, document)):
                if block.kind in KINDS and re.fullmatch(r"(?!__\w+__$|constructor$)\w+", block.name):
                    yield path, document.line_at(block.name_start), block.name


def answers(refusal):
    """Made from the refusal alone, with no look at the code: the likely rows; then all code; then all; then none."""
    rows = [row for row in refusal.unresolved or () if "edit it yourself" not in row.reason]
    definitions = re.findall(r"([\w./-]+:\d+)[,;]", refusal.message.partition("is also defined at")[2])
    likely = [f"{row.path}:{row.line}" for row in rows if row.reason.startswith("likely")]
    code = [f"{row.path}:{row.line}" for row in rows if re.search("receiver|may mean|macro|compiled", row.reason)]
    everything = [f"{row.path}:{row.line}" for row in rows]
    distinct = dict.fromkeys(tuple(sorted({*each})) for each in (likely, likely + code + definitions, everything, []))
    return [list(answer) or "leave" for answer in distinct]


class Trial:
    def __init__(self, project, folder, workspace, verbose):
        self.project, self.folder, self.workspace, self.verbose = project, folder, workspace, verbose
        self.baseline, output = project.judge(folder)
        if not any(word in each for each in self.baseline for word in ("passed", "compiles")):
            sys.exit(f"{project.name} does not pass its own check:\n{output[-2000:]}")

    def passes(self, result):
        verdict, output = self.project.judge(self.folder)
        self.workspace.undo(id=result.id)
        if verdict != self.baseline and self.verbose:
            print("      " + "\n      ".join(line[:200] for line in output.strip().splitlines()[-4:]))
        return verdict == self.baseline

    def outcome(self, path, line, name):
        new_name = name + ("_renamed" if name.islower() else "Renamed")
        tag = self.workspace.read(paths=[f"{path}#{line}-{line}"]).files[0].tag
        arguments = {"path": path, "at": line, "tag": tag, "name": name, "new_name": new_name}
        first = self.workspace.call("rename", arguments)
        if first.status == "applied":
            return "done" if self.passes(first) else "broken"
        if self.verbose:
            print(f"    {first.code}: {first.message[:300]}")
            for row in [*(first.unresolved or ())[:6], *(first.problems or ())[:3]]:
                print(f"      {row.path}:{row.line} {row.text.strip()[:90]}  [{row.reason or row.message}]")
        if first.code != "incomplete":
            return "refused"
        for attempt, answer in enumerate(answers(first)):
            result = self.workspace.call("rename", arguments | {"unresolved": answer})
            if result.status == "applied" and self.passes(result):
                return "reanswered" if attempt else "answered"
        return "stuck"


def measure(project, options):
    counts = Counter()
    with scratch_folder() as scratch:
        project.lay_out(folder := scratch / "project")
        found = list(candidates(project, folder))
        chosen = random.Random(f"{options.seed} {project.name}").sample(found, min(options.count, len(found)))
        with lspedit.Workspace(folder) as workspace:
            trial = Trial(project, folder, workspace, options.verbose)
            for path, line, name in chosen:
                counts[outcome := trial.outcome(path, line, name)] += 1
                if options.verbose or outcome in ("broken", "stuck"):
                    print(f"  {outcome}: {project.name} {path}:{line} {name}", flush=True)
    return counts


def django():
    """One large rename, counted against a plain search, and its undo."""
    with scratch_folder() as scratch:
        shutil.copytree(pypi_wheel("django", "5.2"), folder := scratch / "project")

        def tree():
            return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

        before = tree()
        with lspedit.Workspace(folder) as workspace:
            result = workspace.rename(
                path="django/utils/module_loading.py", at="#import_string", new_name="load_dotted"
            )
            counts = [data.count(b"load_dotted") for path, data in tree().items() if data != before[path]]
            workspace.undo(id=result.id)
        is_restored = tree() == before
    print(f"{sum(counts)} places in {len(counts)} files; undo {'restored' if is_restored else 'LOST'} every byte")
    return int((sum(counts), len(counts), is_restored) != (73, 32, True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=", ".join(each.name for each in PROJECTS))
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--count", type=int, default=20, help="renames in each project")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--django", action="store_true")
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(__file__).resolve().parent.parent / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if options.django:
        return django()
    print(
        f"| Project | Language | Renames | {' | '.join(OUTCOMES.values())} |\n|---|---|{'--:|' * (len(OUTCOMES) + 1)}"
    )
    broken = 0
    for project in PROJECTS:
        if project.name in (options.projects or [project.name]):
            counts = measure(project, options)
            cells = " | ".join(str(counts[outcome]) for outcome in OUTCOMES)
            print(f"| {project.name} {project.version} | {project.language} | {counts.total()} | {cells} |", flush=True)
            broken += counts["broken"]
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main())
