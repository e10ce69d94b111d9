"""The errors that a server reports only after a change."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from lspedit.refactor.references.witness import Finding
from lspedit.results import Problem
from lspedit.text.renumbering import Renumbering

Findings = Mapping[str, list[Finding]]


def introduced(before: Findings, after: Findings, moved: Renumbering, names: Iterable[str]) -> list[Problem]:
    """`moved` gives a line's place after the change. A warning counts only if it is about one of `names`."""
    about = re.compile("|".join(rf"\b{re.escape(name)}\b" for name in names) or "$^")
    old = [(*moved(path, each.line), each) for path, found in before.items() for each in found]
    exact = Counter((path, line, each.code, each.message) for path, line, each in old)
    # A message may differ only in the names and types that it quotes, so one of the same kind also stands for it.
    similar = Counter((path, line, each.code) for path, line, each in old)
    new = [(path, each) for path, found in after.items() for each in found]
    problems = []
    for path, each in sorted(new, key=lambda pair: not exact[pair[0], pair[1].line, pair[1].code, pair[1].message]):
        similar[path, each.line, each.code] -= 1
        if similar[path, each.line, each.code] < 0 and (each.is_error or about.search(each.message)):
            problems.append(Problem(path, each.line, message=each.message))
    return sorted(problems, key=lambda problem: (problem.path, problem.line))
