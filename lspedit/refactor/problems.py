"""The errors that servers report in some files: all that they have now, or only those that a change brings."""

from collections.abc import Iterable
from typing import NamedTuple

from lspedit.documents.search import listing
from lspedit.documents.snapshot import Snapshot
from lspedit.lsp.listing import Listing, changed_paths
from lspedit.pipeline.call import Call
from lspedit.refactor.analysis import Analysis, FileDiagnostics, open_session
from lspedit.refactor.diagnostics_check import new_diagnostics
from lspedit.refactor.missing_imports import with_import_hints
from lspedit.results import Problem, Refusal
from lspedit.syntax.names.occurrences import code_rules
from lspedit.text.change import Change
from lspedit.text.wording import abridged


class _Check(NamedTuple):
    """The errors that a change left. The next one to those files need not ask the server which were there before."""

    on_disk: Listing
    held: dict[str, bytes | None]
    found: FileDiagnostics

    def stands_for(self, before: Snapshot, change: Change) -> bool:
        """Whether the workspace is as it was then, and the change keeps to the files that were checked."""
        held = _held(before)
        is_same_disk = held.keys() >= set(changed_paths(self.on_disk, listing(before)))
        return is_same_disk and held == self.held and self.found.keys() == {file.path for file in change.files}


_last_checks: dict[tuple[str, str], _Check] = {}


def _held(snapshot: Snapshot) -> dict[str, bytes | None]:
    documents = {path: snapshot.document(path) for path in snapshot.differs_from_disk()}
    return {path: document.digest if document else None for path, document in documents.items()}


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
        last = _last_checks.pop((call.root.path, session.name), None)
        if not any(each.is_error for found in now.values() for each in found):
            return []
        _last_checks[call.root.path, session.name] = _Check(listing(after), _held(after), now)
        if last and last.stands_for(before, change) and not new_diagnostics(before, change, last.found, now):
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
