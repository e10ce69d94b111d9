"""Follows Python's module paths by syntax, where a server cannot."""

import os
import re

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.references.survey import Survey
from lspedit.results import Problem
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.trail import text_of

_LONGEST_CHAIN = 8


def unwritten_modules(snapshot: Snapshot) -> list[str]:
    drafted = (path for path, document in snapshot.drafts.items() if document is not None)
    return [module_path(path) for path in drafted if not os.path.exists(snapshot.root.absolute(path))]


def without_unwritten_imports(problems: list[Problem], snapshot: Snapshot) -> list[Problem]:
    names = "|".join(re.escape(module.rpartition("/")[2]) for module in unwritten_modules(snapshot))
    return [each for each in problems if not (names and re.search(rf"(?i:import|module).*\b({names})\b", each.message))]


def module_path(path: str) -> str:
    """With a slash before each part, so that a dotted name is one of its endings."""
    return re.sub(r"(/__init__)?\.\w+$", "", f"/{path}")


def is_named(path: str, dotted: str) -> bool:
    return path.endswith("/" + dotted.strip(".").replace(".", "/"))


def traced_by_syntax(survey: Survey, untraced: list[Occurrence]) -> list[tuple[Occurrence, Occurrence]]:
    """Uses with their declarations. ty knows no module that is only a draft, nor `a.b` after a mere `import a`."""
    if not unwritten_modules(survey.snapshot):
        untraced = [
            each for each in untraced if each.role == "member" and "." in text_of(survey.trail(each).receiver())
        ]
    return [(each, declaration) for each in untraced for declaration in _followed(survey, each)]


def _followed(survey: Survey, use: Occurrence, depth: int = 0) -> list[Occurrence]:
    """The declarations that an imported name, or a module's attribute, leads to."""
    if use.role not in ("import", "original", "member") or depth > _LONGEST_CHAIN:
        return []
    trail = survey.trail(use)
    source = text_of(trail.receiver()) if use.role == "member" else trail.imported_module()
    if dots := len(source) - len(source.lstrip(".")):
        source = ".".join([*use.path.split("/")[:-dots], source[dots:]])
    holders = [path for path in survey.by_path if source and is_named(module_path(path), source)]
    if len(holders) != 1:
        return []
    top_level = [each for each in survey.by_path[holders[0]] if each.binding and not each.binding.labels]
    imported = (one for each in top_level if each.role == "import" for one in _followed(survey, each, depth + 1))
    return [*(each for each in top_level if each.declares), *imported]
