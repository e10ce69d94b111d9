"""What a change to signatures, or the removal of definitions, does to their callers."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.call import Call
from lspedit.refactor.callers.alterations import Alteration, alterations
from lspedit.refactor.callers.miscalls import miscalls
from lspedit.refactor.callers.removal import orphans
from lspedit.refactor.callers.usage import Usage, usages
from lspedit.refactor.callers.verdicts import Ruling, caller_rows, error_at
from lspedit.refactor.diagnostics import Findings, introduced
from lspedit.refactor.python.modules import without_unwritten_imports
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.witness import Witness
from lspedit.refactor.sessions import open_session
from lspedit.results import Caller, Problem, Refusal
from lspedit.syntax.names.occurrences import Occurrence, code_rules
from lspedit.text.change import Change, FileChange
from lspedit.text.renumbering import Renumbering, forward

_NOT_CALLS = ("import", "original", "listed", "global", "nonlocal")


class Impact(NamedTuple):
    """Rows name paths and lines as they are after the change."""

    callers: list[Caller]
    problems: list[Problem]
    blocking: list[Caller]
    """The callers that the change breaks, and those of a changed signature that could not be checked."""


def check_callers(call: Call, change: Change, patience: float | None) -> Impact:
    """`call.snapshot` is the workspace before the change. Where a server is absent or late, syntax answers.

    With no bound on its patience, it also checks the calls in the files that the change edits.
    """
    by_language: dict[str, tuple[str, list[Alteration]]] = {}
    for alteration in alterations(change):
        by_language.setdefault(alteration.old.rules.name, (alteration.old.occurrence.path, []))[1].append(alteration)
    for file in change.files if patience is None else ():
        if (rules := code_rules(file.final_path)) and rules.nodes.calls and file.edits:
            by_language.setdefault(rules.name, (file.final_path, []))
    before = _as_before(call.snapshot, change)
    whole, started = Impact([], [], []), time.monotonic()
    for path, altered in by_language.values():
        left = None if patience is None else max(patience - (time.monotonic() - started), 0)
        try:
            with open_session(call, path, left) as session:
                impact = _impact(change, path, altered, Witness(before, session))
        except Refusal as refusal:
            if patience is None and altered and refusal.code != "no_server":
                raise
            impact = _impact(change, path, altered, Witness(before, None))
        whole = Impact(
            whole.callers + impact.callers, whole.problems + impact.problems, whole.blocking + impact.blocking
        )
    return whole


def _as_before(snapshot: Snapshot, change: Change) -> Snapshot:
    """With the old texts as drafts, since a search and a server read the disk, which may have the change already."""
    old = dict.fromkeys(change.outcome()) | {file.path: file.before for file in change.files}
    return snapshot.after(Change(tuple(FileChange(path, text, deleted=text is None) for path, text in old.items())))


def _impact(change: Change, sample: str, altered: list[Alteration], witness: Witness) -> Impact:
    """In the language of the file `sample`."""
    before, moved = witness.snapshot, forward(change)
    touched = [file for file in change.files if code_rules(sample) is code_rules(file.final_path)]
    witness.show(path for file in touched for path in (file.path, file.final_path))
    old = [usages(each.old.survey(before), witness, [each.old.occurrence]) for each in altered]
    paths = _paths(old) | {file.path for file in touched}
    old_findings = witness.findings(paths)
    old_rulings = _rulings((usage for found in old for usage in found), old_findings)
    already = {moved(use.path, use.line) for use, ruling in old_rulings.items() if ruling.verdict == "broken"}

    after = before.after(change)
    witness.turn_to(after)
    resigned = [
        (each, usages(each.new.survey(after), witness, [each.new.occurrence]))
        for each in altered
        if each.new and each.is_resigned
    ]
    findings = witness.findings(_paths(found for _, found in resigned) | {moved(path, 1)[0] for path in paths})
    rulings: dict[Occurrence, Ruling] = {}
    unchecked: set[tuple[str, int]] = set()
    for alteration, found in resigned:
        ruled = {use: ruling for use, ruling in _rulings(found, findings).items() if use.role not in _NOT_CALLS}
        unchecked |= {(use.path, use.line) for use in ruled if alteration.may_break(use)}
        rulings |= ruled
    for alteration, found in zip(altered, old, strict=True):
        if alteration.new is None or alteration.new.name != alteration.old.name:
            rulings |= _after_removal(found, witness, moved, findings)

    problems = without_unwritten_imports(
        introduced(old_findings, findings, moved, [each.old.name for each in altered]), after
    )
    callers = caller_rows(_faulted(rulings, problems) | miscalls(witness, findings, problems))
    blocking = [
        row
        for row in callers
        if (row.verdict == "broken" and (row.path, row.line) not in already)
        or (row.verdict == "unknown" and (row.path, row.line) in unchecked)
    ]
    return Impact(callers, problems, blocking)


def _after_removal(
    found: list[Usage], witness: Witness, moved: Renumbering, findings: Findings
) -> dict[Occurrence, Ruling]:
    """A class without its constructor is still there to be called, as diagnostics will say."""
    *classes, own = found
    if own.symbol.survey.name not in own.symbol.survey.rules.constructors:
        return orphans(found[0], witness, moved, findings)
    surveys = [Survey(witness.snapshot, each.symbol.survey.rules, each.symbol.survey.name) for each in classes]
    calls = [(survey, each) for survey in surveys for each in survey.code if each.arguments]
    return {each: error for survey, each in calls if (error := error_at(survey, each, findings))}


def _faulted(rulings: dict[Occurrence, Ruling], problems: list[Problem]) -> dict[Occurrence, Ruling]:
    """A call whose arguments fit may still break on what it does with the result."""
    faults = {(each.path, each.line): Ruling("broken", each.message) for each in problems}
    passed = (use for use, ruling in rulings.items() if ruling.verdict == "ok")
    return rulings | {use: faults[use.path, use.line] for use in passed if (use.path, use.line) in faults}


def _paths(groups: Iterable[list[Usage]]) -> set[str]:
    return {path for found in groups for usage in found for path in usage.paths()}


def _rulings(found: Iterable[Usage], findings: Findings) -> dict[Occurrence, Ruling]:
    return {use: ruling for usage in found for use, ruling in usage.rulings(findings, is_changed=True).items()}
