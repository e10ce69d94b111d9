"""Renames random symbols and moves random files of published projects, and lets their tests judge.

    python benchmarks/renames.py [--tuning | --more-languages] [--seed N] [--count N] [--kind KIND] [PROJECT ...]
    python benchmarks/renames.py --django

Exits with 1 if a trial that asked nothing broke a project.
"""

import argparse
import os
import random
import re
import shutil
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

from corpus import pypi_wheel
from rename_projects import HELD_OUT, MORE_LANGUAGES, TUNING, Packaged
from scratch import scratch_folder

import lspedit
from lspedit.refactor.model.name_index import NameIndex, is_test
from lspedit.syntax.names.occurrences import code_rules
from lspedit.text.document import Document

KINDS = ("function", "class", "method", "parameter", "field", "attribute", "constant", "file")
OUTCOMES = {
    "done": "Done, no question",
    "broken": "Done and broken",
    "answered": "Settled by the likely rows",
    "reanswered": "By another answer",
    "stuck": "No answer tried passed",
    "refused": "Refused",
}


def kind_of(declaration, index):
    """None for a local variable. A field is declared in the body of its type, and an attribute only in methods."""
    ancestry = index.ancestry(declaration)
    node, reach = ancestry.ancestors[-1].node, declaration.binding and declaration.binding.reach
    if declaration.role == "parameter":
        return "parameter"
    if index.is_constructor(declaration):
        return None
    if reach == "member" and index.is_function(declaration):
        return "method"
    if declaration.role == "definition":
        return "function" if "function" in node.type else "constant" if "const" in node.type else "class"
    if reach == "member":
        return "attribute" if node.type in ("attribute", "dot_index_expression") else "field"
    return "constant" if reach == "global" else None


def candidates(project, folder, snapshot):
    """By kind, what is declared outside the tests, but for the names that the language fixes."""
    found = defaultdict(list)
    for file in sorted(folder.glob(project.sources)):
        path, document = str(file.relative_to(folder)), Document(file.read_bytes())
        if is_test(path):
            continue
        if not re.match(r"__|(index|lib|mod)\.", file.name):
            found["file"].append((path, 0, file.name))
        for name in sorted(
            set(re.findall(r"\b(?!(?:__\w+__|__construct|constructor|self|cls|_)\b)[A-Za-z_]\w*", document.text))
        ):
            index = NameIndex(snapshot, code_rules(path), name, [path])
            declarations = [each for each in index.code if each.declares]
            for each in {each.binding or each: each for each in reversed(declarations)}.values():
                found[kind_of(each, index)].append((path, each.line, name))
    return found


def sample(found, kinds, count, chance):
    """The kinds take turns, so that each is tried about as often as the others."""
    shuffled = [[(kind, *each) for each in chance.sample(found[kind], len(found[kind]))] for kind in kinds]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*shuffled))), count))


def answers(refusal):
    """Made from the refusal alone, with no look at the code: the likely rows; then all code; then all; then none."""
    rows = [row for row in refusal.unresolved or () if "edit it yourself" not in row.reason]
    definitions = re.findall(r"([\w./-]+:\d+)[,;]", refusal.message.partition("is also defined at")[2])
    likely = [f"{row.path}:{row.line}" for row in rows if not row.reason.startswith("possible")]
    code = [f"{row.path}:{row.line}" for row in rows if re.search("receiver|may mean|macro|compiled", row.reason)]
    everything = [f"{row.path}:{row.line}" for row in rows]
    distinct = dict.fromkeys(tuple(sorted({*each})) for each in (likely, likely + code + definitions, everything, []))
    return [list(answer) or "leave" for answer in distinct]


class Trial:
    def __init__(self, project, folder, workspace, verbose):
        self.project, self.folder, self.workspace, self.verbose = project, folder, workspace, verbose
        self.baseline, output = project.judge(folder)
        if verbose:
            print(f"{project.name}: {', '.join(map(str, self.baseline))[:200]}")
        if not any(word in each for each in self.baseline for word in ("passed", "compiles")):
            sys.exit(f"{project.name} does not pass its own check:\n{output[-2000:]}")

    def passes(self, result):
        verdict, output = self.project.judge(self.folder)
        self.workspace.undo(id=result.id)
        if verdict != self.baseline and self.verbose:
            print("      " + "\n      ".join(line[:200] for line in output.strip().splitlines()[-4:]))
        return verdict == self.baseline

    def explain(self, refusal):
        if self.verbose:
            print(f"    {refusal.code}: {refusal.message[:300]}")
            for row in [*(refusal.unresolved or ())[:6], *(refusal.problems or ())[:3]]:
                print(f"      {row.path}:{row.line} {(row.text or '').strip()[:90]}  [{row.reason or row.message}]")

    def request(self, kind, path, line, name):
        tag = self.workspace.read(paths=[f"{path}#{line}-{line}" if line else path]).files[0].tag
        if kind != "file":
            new_name = name + ("_renamed" if name.islower() else "_RENAMED" if name.isupper() else "Renamed")
            return "rename", {"path": path, "at": line, "tag": tag, "name": name, "new_name": new_name}
        # About half go into a new folder, except in Go, where that would split a package.
        is_rehoused = len(name) % 2 and not name.endswith(".go")
        destination = Path(path).parent / (f"moved/{name}" if is_rehoused else f"moved_{name}")
        if name.endswith(".java"):
            return "move", {"path": path, "dest": str(destination)}
        return "write", {"edits": [{"path": path, "tag": tag, "ops": [{"op": "move_file", "dest": str(destination)}]}]}

    def outcome(self, *symbol):
        operation, arguments = self.request(*symbol)
        first = self.workspace.call(operation, arguments)
        if first.status == "applied":
            return "done" if self.passes(first) else "broken"
        self.explain(first)
        if first.code != "incomplete":
            return "refused"
        for attempt, answer in enumerate(answers(first)):
            result = self.workspace.call(operation, arguments | {"unresolved": answer})
            if result.status == "applied" and self.passes(result):
                return "reanswered" if attempt else "answered"
        return "stuck"


def measure(options, project):
    counts = Counter()
    with scratch_folder() as scratch:
        project.lay_out(folder := scratch / "project")
        chance = random.Random(f"{options.seed} {project.name}")
        with lspedit.Workspace(folder) as workspace:
            with workspace.calling(None) as call:
                found = candidates(project, folder, call.snapshot)
            kinds = KINDS[:-1] if isinstance(project, Packaged) else KINDS
            chosen = sample(found, options.kind or kinds, options.count, chance)
            trial = Trial(project, folder, workspace, options.verbose)
            for kind, path, line, name in chosen:
                counts[project.language, kind, outcome := trial.outcome(kind, path, line, name)] += 1
                if options.verbose or outcome == "broken":
                    print(f"  {outcome}: {project.name} {kind} {path}:{line} {name}", flush=True)
    return counts


def print_row(title, counts, belongs=lambda language, kind: True):
    cells = [sum(count for key, count in counts.items() if key[2] == each and belongs(*key[:2])) for each in OUTCOMES]
    if any(cells):
        print(f"| {title} | {sum(cells)} | {' | '.join(map(str, cells))} |", flush=True)


def print_head(title):
    print(f"\n| {title} | Trials | {' | '.join(OUTCOMES.values())} |\n|---|{'--:|' * (len(OUTCOMES) + 1)}", flush=True)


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
    parser.add_argument("projects", nargs="*", metavar="PROJECT")
    parser.add_argument("--tuning", action="store_true", help="the projects that the rules were tuned on")
    parser.add_argument("--more-languages", action="store_true", help="the projects in Java, PHP and Lua")
    parser.add_argument("--seed", type=int, default=200)
    parser.add_argument("--count", type=int, default=40, help="trials in each project")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--jobs", type=int, default=1, help="projects at a time")
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--django", action="store_true")
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(__file__).resolve().parent.parent / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if options.django:
        return django()
    known = TUNING if options.tuning else MORE_LANGUAGES if options.more_languages else HELD_OUT
    projects = [each for each in known if each.name in (options.projects or [each.name])]
    total = Counter()
    print_head("Project")
    with ProcessPoolExecutor(options.jobs) as pool:
        for project, counts in zip(projects, pool.map(partial(measure, options), projects), strict=True):
            print_row(f"{project.name} {project.version}, {project.framework or project.language}", counts)
            total += counts
    print_head("Kind")
    for wanted in KINDS:
        print_row(wanted.capitalize(), total, lambda _, kind, wanted=wanted: kind == wanted)
    print_row("**All**", total)
    print_row(
        "Python's functions, classes and methods",
        total,
        lambda language, kind: language == "Python" and kind in KINDS[:3],
    )
    return int(any(outcome == "broken" for *_, outcome in total))


if __name__ == "__main__":
    sys.exit(main())
