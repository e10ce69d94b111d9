"""The errors that servers report in some files: all that they have now, or only those that a change brings."""

from collections.abc import Iterable

from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.call import Call
from lspedit.refactor.analysis import Analysis, FileDiagnostics, open_session
from lspedit.refactor.diagnostics_check import new_diagnostics
from lspedit.refactor.missing_imports import with_import_hints
from lspedit.results import Problem, Refusal
from lspedit.syntax.names.occurrences import code_rules
from lspedit.text.change import Change
from lspedit.text.wording import abridged


def by_language(paths: Iterable[str]) -> dict[str, list[str]]:
    """The files that are code, in groups that one server answers for."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        if rules := code_rules(path):
            groups.setdefault(rules.name, []).append(path)
    return groups


def current_problems(call: Call, paths: list[str]) -> list[Problem]:
    """For files of one language."""
    with open_session(call, paths[0]) as session:
        analysis = Analysis(call.snapshot, session)
        found = _reported(analysis, paths)
        errors = [(path, each) for path in paths for each in sorted(found.get(path, ())) if each.is_error]
        return with_import_hints(analysis, errors)


def introduced_problems(
    call: Call, before: Snapshot, change: Change, paths: list[str], patience: float | None
) -> list[Problem]:
    """For files of one language, named as after the change. Most changes leave no error, which one question shows."""
    after = before.after(change)
    with open_session(call, paths[0], patience) as session:
        analysis = Analysis(after, session)
        analysis.show(path for file in change.files for path in (file.path, file.final_path))
        now = _reported(analysis, paths)
        if not any(each.is_error for found in now.values() for each in found):
            return []
        analysis.turn_to(before)
        then = analysis.diagnostics(file.path for file in change.files if file.final_path in now or file.deleted)
        analysis.turn_to(after)
        return with_import_hints(analysis, new_diagnostics(before, change, then, now))


def _reported(analysis: Analysis, paths: list[str]) -> FileDiagnostics:
    if not (found := analysis.diagnostics(paths)):
        assert analysis.session
        raise Refusal("incomplete", f"{analysis.session.name} does not check {abridged(paths, 3)}.")
    return found
