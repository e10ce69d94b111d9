"""Moves random definitions and changes random signatures in published projects, and lets their tests judge.

    python benchmarks/reshapes.py [--tuning | --more-languages] [--seed N] [--count N] [--no-rope] [PROJECT ...]

rope gets the same trials in the Python projects. Exits with 1 if a trial that lspedit asked nothing about broke one.
"""

import argparse
import os
import random
import re
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from rename_projects import HELD_OUT, MORE_LANGUAGES, TUNING
from renames import Trial, sample
from rope_peer import Rope
from scratch import scratch_folder

import lspedit
from lspedit.refactor.model.name_index import is_test
from lspedit.refactor.registry import MOVERS
from lspedit.refactor.signature.parameters import list_in, parameters_in
from lspedit.syntax.blocks.find import walk
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import code_rules
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document

SIGNATURES = ("add", "drop", "reorder", "keyword-only")
MOVES = ("move to a new file", "move to a file beside it")
OUTCOMES = ("done", "broken", "asked", "refused")
# A parameter that no call has yet, with what the calls are to pass.
NEW = {
    "python": ("extra_flag", "False"),
    "typescript": ("_extraFlag: boolean", "false"),
    "java": ("boolean extraFlag", "false"),
    "go": ("extraFlag bool", "false"),
}


def signature_changes(block, rules, namesakes):
    """By kind, the new parameters as texts, with the index of the one that the change is about.

    A parameter is unused if no function of the same name has it in its body, since one of them may be an override.
    """
    listed = list_in(block.definition)
    if (
        listed is None
        or re.fullmatch(r"__(?!init)\w+__", block.name)
        or re.search(r"@.*(property|setter)|^[gs]et ", text_of(block.site.node))
    ):
        return
    old = parameters_in(listed, rules)
    texts = [each.text for each in old]
    own = [index for index, each in enumerate(old) if each.kind == "plain" and each.name not in rules.selves]
    required = [index for index in own if old[index].is_required and old[index].by_position]
    place = required[-1] + 1 if required else int(bool(old) and old[0].name in (*rules.selves, "this"))
    yield "add", [*texts[:place], NEW[rules.name][0], *texts[place:]], place
    body = block.bodies and " ".join(text_of(body) for each in namesakes for body in each.bodies)
    for index in own:
        is_unused = (
            body and not re.search(rf"\b{re.escape(old[index].name)}\b", body) and old[index].name.isidentifier()
        )
        if is_unused and not (texts[index - 1 : index] == ["*"] and index == own[-1]):
            yield "drop", texts[:index] + texts[index + 1 :], index
            break
    if len(required) > 1 and old[required[-2]].by_keyword == old[required[-1]].by_keyword:
        first, second = required[-2:]
        yield "reorder", [*texts[:first], texts[second], texts[first], *texts[second + 1 :]], first
    if own and old[own[-1]].by_keyword and all(each.by_position and each.kind != "rest" for each in old):
        yield "keyword-only", [*texts[: own[-1]], "*", *texts[own[-1] :]], own[-1]


def candidates(project, folder, chance):
    """Outside the tests: every top-level function, class, type and variable, and every function and method."""
    found = defaultdict(list)
    paths = [str(file.relative_to(folder)) for file in sorted(folder.glob(project.sources))]
    paths = [path for path in paths if not is_test(path) and not path.endswith(".d.ts")]
    trees, named = [parse(path, Document((folder / path).read_bytes())) for path in paths], defaultdict(list)
    for block in (each for parsed in trees for each in walk(parsed)):
        named[block.name].append(block)
    for path, parsed in zip(paths, trees, strict=True):
        rules, file = code_rules(path), Path(path)
        beside = [
            each
            for each in paths
            if Path(each).parent == file.parent and each != path and Path(each).suffix == file.suffix
        ]
        beside = [each for each in beside if not re.match(r"__|index\.", Path(each).name)]
        blocks = list(walk(parsed, enters=lambda block: block.kind in ("class", "interface")))
        counts = Counter(block.path for block in blocks)
        for block in (each for each in blocks if counts[each.path] == 1):
            is_top = len(block.names) == 1 and not block.name.startswith("__") and not block.site.group
            if (
                is_top
                and rules.name in MOVERS
                and block.site.container == parsed.root
                and block.kind != "test"
                and block.name != "default"
            ):
                found[MOVES[0]].append((path, block.path, str(file.with_stem("moved_here"))))
                found[MOVES[1]] += [(path, block.path, chance.choice(beside))] if beside else []
            if block.kind in ("function", "method", "constructor"):
                for kind, texts, index in signature_changes(
                    block, rules, [block] if block.name in rules.constructors else named[block.name]
                ):
                    found[kind].append((path, block.path, (", ".join(texts), index)))
    return found


def request(kind, path, name, detail):
    if kind in MOVES:
        return "move", {"path": path, "at": f"#{name}", "dest": detail}
    new, value = NEW[code_rules(path).name]
    values = {re.search(r"extra_?[fF]lag|_extraFlag", new)[0]: value} if kind == "add" else {}
    return "signature", {"path": path, "at": f"#{name}", "parameters": detail[0], "values": values}


def by_lspedit(trial, *case):
    began = time.perf_counter()
    result = trial.workspace.call(*request(*case))
    seconds = time.perf_counter() - began
    if result.status == "applied":
        return "done" if trial.passes(result) else "broken", seconds
    trial.explain(result)
    return "asked" if result.code == "incomplete" else "refused", seconds


def by_rope(trial, rope, *case):
    began = time.perf_counter()
    with rope.changed(*case) as has_changed:
        seconds = time.perf_counter() - began
        if not has_changed:
            return "refused", seconds
        return "done" if trial.project.judge(trial.folder)[0] == trial.baseline else "broken", seconds


def measure(options, project):
    rows = []
    with scratch_folder() as scratch:
        project.lay_out(folder := scratch / "project")
        chance = random.Random(f"{options.seed} {project.name}")
        found = candidates(project, folder, chance)
        groups = ([kind for kind in group if kind in (options.kind or group)] for group in (MOVES, SIGNATURES))
        chosen = [each for kinds in groups for each in sample(found, kinds, options.count, chance)]
        rope = Rope(folder) if project.language == "Python" and options.rope else None
        with lspedit.Workspace(folder) as workspace:
            trial = Trial(project, folder, workspace, options.verbose)
            for case in chosen:
                outcome, seconds = by_lspedit(trial, *case)
                rows.append(("lspedit", project.language, case[0], outcome, seconds))
                if options.verbose or outcome == "broken":
                    print(f"  {outcome}: {project.name} {' '.join(map(str, case))}", flush=True)
                # rope has no way to make a parameter keyword-only.
                if rope and case[0] != "keyword-only":
                    rows.append(("rope", project.language, case[0], *by_rope(trial, rope, *case)))
    return rows


def print_row(title, rows):
    counts = Counter(row[3] for row in rows)
    if rows:
        cells = " | ".join(str(counts[outcome]) for outcome in OUTCOMES)
        print(f"| {title} | {len(rows)} | {cells} | {1000 * median(row[4] for row in rows):.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="*", metavar="PROJECT")
    parser.add_argument("--tuning", action="store_true", help="the projects that the rules were tuned on")
    parser.add_argument("--more-languages", action="store_true", help="the project in Java")
    parser.add_argument("--seed", type=int, default=300)
    parser.add_argument("--count", type=int, default=14, help="moves in each project, and as many signatures")
    parser.add_argument("--kind", action="append", choices=(*MOVES, *SIGNATURES))
    parser.add_argument("--no-rope", dest="rope", action="store_false")
    parser.add_argument("--jobs", type=int, default=1, help="projects at a time")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    os.environ["PATH"] = f"{Path(__file__).resolve().parent.parent / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    known = TUNING if options.tuning else MORE_LANGUAGES if options.more_languages else HELD_OUT
    known = (each for each in known if each.language not in ("Rust", "PHP", "Lua"))
    projects = [each for each in known if each.name in (options.projects or [each.name])]
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = [row for found in pool.map(partial(measure, options), projects) for row in found]
    print("\n| Trial | Count | Done, no question | Done and broken | Asked | Refused | Median ms |\n|---|" + "--:|" * 6)
    own = [row for row in rows if row[0] == "lspedit"]
    for title, kinds in (("moves", MOVES), ("signatures", SIGNATURES)):
        for kind in kinds:
            print_row(kind.capitalize(), [row for row in own if row[2] == kind])
        print_row(f"**All {title}**", [row for row in own if row[2] in kinds])
        for tool in ("lspedit", "rope"):
            shared = (row for row in rows if row[:2] == (tool, "Python") and row[2] != "keyword-only")
            print_row(f"Python {title} that both have: {tool}", [row for row in shared if row[2] in kinds])
    return int(any(row[3] == "broken" for row in own))


if __name__ == "__main__":
    sys.exit(main())
