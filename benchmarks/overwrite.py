"""The `overwrite` guard on real history: three consecutive versions of published files.

An agent reads the oldest version. Someone else then saves the middle one, uncommitted, and the agent reads again.

- A *stale* write sends the oldest copy whole, with a small edit of the agent's own. None may land.
- An *honest* write makes the real next change, as edits of the lines that differ or as the whole file.

    python benchmarks/overwrite.py [--show]
"""

import contextlib
import itertools
import random
import re
import sys
from collections import Counter

from corpus import npm_package, npm_versions, pypi_versions, pypi_wheel
from replay import NOT_SOURCE, line_ops
from scratch import scratch_folder
from timing import print_table

import lspedit

TRIALS = 1000
# Every release from the first to the last. Django's patch releases are on branches, so its line is listed.
RELEASES = [
    (pypi_wheel, "django", ["4.1", "4.2", "5.0", "5.1", "5.2"]),
    (pypi_wheel, "rich", pypi_versions("rich", "13.0.0", "13.9.4")),
    (pypi_wheel, "werkzeug", pypi_versions("werkzeug", "2.3.0", "3.1.3")),
    (pypi_wheel, "sqlalchemy", pypi_versions("sqlalchemy", "2.0.20", "2.0.38")),
    (npm_package, "eslint", npm_versions("eslint", "9.0.0", "9.22.0")),
    (npm_package, "webpack", npm_versions("webpack", "5.88.0", "5.98.0")),
]


def triples():
    """Each file's versions in threes. A release in which it did not change is no version of it."""
    for fetch, name, versions in RELEASES:
        roots, history = [fetch(name, version) for version in versions], {}
        for root in roots:
            for file in sorted(root.rglob("*")):
                path = file.relative_to(root)
                if file.suffix in (".py", ".js", ".ts", ".md", ".html", ".css") and file.is_file():
                    history.setdefault(path, []).append(file.read_bytes())
        for path, contents in history.items():
            distinct = [content for content, _ in itertools.groupby(contents)]
            if set(path.parts).isdisjoint(NOT_SOURCE) and all(each.endswith(b"\n") for each in distinct):
                yield from ((name, path, *three) for three in zip(distinct, distinct[1:], distinct[2:], strict=False))


def outcome(root, path, oldest, middle, ops):
    """The guard's answer to a new agent. The other guards are lifted, so that they cannot answer for it."""
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    with lspedit.Workspace(root) as workspace:
        for content in (oldest, middle):
            file.write_bytes(content)
            tag = workspace.read(paths=[path], mode="full", budget=10**8).files[0].tag
        edits = [{"path": path, "tag": tag, "ops": ops}]
        return workspace.call("write", {"edits": edits, "allow": ["rewrite", "syntax", "placeholder"], "dry_run": True})


def whole(old, new):
    return [{"op": "replace", "start": 1, "end": len(old.splitlines()), "content": new.decode()}]


def is_layout(old, new):
    """Only white space, commas, quotes, parentheses, the stars of a comment or the order of lines differ."""
    lines = [sorted(each.split()) for each in (old, new)]
    signs = [re.sub(rb"[\s,*()'\"]", b"", each) for each in (old, new)]
    return lines[0] == lines[1] or signs[0] == signs[1]


def main():
    trials = list(triples())
    random.Random(0).shuffle(trials)
    counts = {kind: Counter() for kind in ("stale", "stale, layout only", "honest, by lines", "honest, whole file")}
    with scratch_folder() as folder:
        (root := folder / "root").mkdir()
        for number, (name, path, oldest, middle, newest) in enumerate(trials):
            stale = "stale, layout only" if is_layout(oldest, middle) else "stale"
            writes = {
                stale: whole(middle, oldest + b"\nthe_agents_own_edit\n"),
                "honest, by lines": line_ops(middle, newest)[0],
                "honest, whole file": whole(middle, newest),
            }
            for kind, ops in writes.items():
                if counts[kind].total() < TRIALS:
                    with contextlib.suppress(lspedit.Refusal):
                        result = outcome(root, f"{number} {kind}/{path}", oldest, middle, ops)
                        if result.code in (None, "overwrite"):
                            counts[kind][result.code] += 1
                        if "--show" in sys.argv and result.code == (None if kind == "stale" else "overwrite"):
                            print(f"## {number} {kind}: {name} {path}\n{result.message}")
            if counts["stale"].total() == TRIALS:
                break
    rows = [[kind, str(each.total()), str(each["overwrite"]), str(each[None])] for kind, each in counts.items()]
    print_table(["Write", "Trials", "Refused", "Passed"], rows)


if __name__ == "__main__":
    main()
