"""What a change to signatures, or the removal of definitions, does to their callers."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from lspedit.documents.protection import is_generated
from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.call import Call
from lspedit.refactor.analysis import Analysis, Diagnostic, FileDiagnostics, open_session
from lspedit.refactor.callers.silent_breaks import (
    changed_meanings,
    judge_relatives,
    misdirected_uses,
    passed_arguments,
    relatives_of,
    unawaited_calls,
    unseen_uses,
    uses_by_position,
)
from lspedit.refactor.callers.verdicts import (
    Judgement,
    Usage,
    caller_rows,
    error_at,
    judgements_of,
    paths_of,
    usages,
    worst,
)
from lspedit.refactor.diagnostics_check import DiagnosticsCheck
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.problems import by_language, introduced_problems
from lspedit.refactor.references.target import Target, target_at, target_of
from lspedit.refactor.references.tracing import find_definitions
from lspedit.results import Caller, Problem, Refusal
from lspedit.syntax.blocks.find import Block, peers, walk
from lspedit.syntax.blocks.members import CALLABLE_KINDS
from lspedit.syntax.blocks.signatures import changed_definitions, fields_of, has_hidden_change, signature_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, code_rules, find_occurrences
from lspedit.syntax.parsing import parse_after
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import Renumbering, edited_lines, forward, line_after
from lspedit.text.document import readable
from lspedit.text.notebook import is_raw

_Pair = tuple[Block, Block | None]
_TWO_SPELLINGS = "Not checked for errors: a server cannot follow a change of case. Call `problems` afterwards."
_NOT_CALLS = ("import", "original", "listed", "global", "nonlocal")


class ChangedDefinition(NamedTuple):
    old: Target
    new: Target | None
    signature_changed: bool = False
    """Whether its signature differs by more than the names of things that the change renames."""
    keeps_positions: bool = False
    """Whether only parameters' names differ."""
    is_hidden: bool = False
    """Whether what changed is no signature of its own, so that no use can be judged."""

    def may_break(self, use: Occurrence) -> bool:
        by_position = use.arguments is None or not (use.arguments.keywords or use.arguments.spread)
        return not (self.keeps_positions and by_position)


def definitions_changed_by(change: Change) -> list[ChangedDefinition]:
    pairs = [pair for file in change.files for old, new in changed_definitions(file) for pair in _pairs(file, old, new)]
    renamed = {(old.name.encode(), new.name.encode()) for old, new in pairs if new and new.name != old.name}
    return [definition for old, new in pairs if (definition := _definition(old, new, renamed))]


def _pairs(file: FileChange, old: Block, new: Block | None) -> Iterator[_Pair]:
    """A definition whose place another has taken was renamed, and its members went with it."""
    new = new or _successor(file, old)
    yield old, new
    if new and new.name != old.name and old.kind not in CALLABLE_KINDS:
        members = {member.name: member for member in new.children}
        for member in old.children:
            yield from _pairs(file, member, members.get(member.name))


def _successor(file: FileChange, old: Block) -> Block | None:
    if (after := parse_after(file)) is None:
        return None
    line = line_after(hunks := edited_lines(file), old.parsed.document.line_at(old.name_start))
    first, last = next(((h.new_start, h.new_end - 1) for h in hunks if h.new_start <= line < h.new_end), (line, line))
    span = after.document.line_start(first), after.document.line_end(last)
    taken = {block.name for block in peers(old)}
    candidates = {
        block: abs(after.document.line_at(block.name_start) - line)
        for block in walk(after, [span])
        if span[0] <= block.name_start <= span[1]
        if (block.kind, len(block.names)) == (old.kind, len(old.names)) and block.name not in taken
    }
    return min(candidates, key=candidates.__getitem__, default=None)


def _definition(old: Block, new: Block | None, renamed: set[tuple[bytes, bytes]]) -> ChangedDefinition | None:
    before, after = target_of(old), target_of(new) if new else None
    if before is None or new is None or after is None:
        return before and ChangedDefinition(before, None)
    if has_hidden_change(old, new):
        return ChangedDefinition(before, after, signature_changed=True, is_hidden=True)
    was, now = (signature_of(block) if old.kind in CALLABLE_KINDS else fields_of(block) for block in (old, new))
    if len(was) != len(now):
        return ChangedDefinition(before, after, signature_changed=True)
    differing = {(a, b) for a, b in zip(was, now, strict=True) if a != b and not _is_renamed(a, b, renamed)}
    if not differing:
        return ChangedDefinition(before, after) if before.name != after.name else None
    is_reordered = not {a for a, _ in differing}.isdisjoint(b for _, b in differing)
    keeps_positions = not is_reordered and all(_is_parameter(old, word) for word, _ in differing)
    return ChangedDefinition(before, after, signature_changed=True, keeps_positions=keeps_positions)


def _is_renamed(was: bytes, now: bytes, renamed: set[tuple[bytes, bytes]]) -> bool:
    """A token may be a quoted annotation."""
    return any(was.replace(old, new) == now for old, new in renamed)


def _is_parameter(function: Block, word: bytes) -> bool:
    found = find_occurrences(function.parsed.path, function.parsed.document, readable(word))
    return any(each.role == "parameter" and function.start <= each.start < function.end for each in found)


class Impact(NamedTuple):
    """Rows name paths and lines as they are after the change."""

    callers: list[Caller]
    problems: list[Problem]
    blocking: list[Caller]
    """The callers that the change breaks, and those of a changed signature that could not be checked."""
    notes: Sequence[str] = ()
    """Which servers did not answer."""


def check_callers(call: Call, change: Change, patience: float | None) -> Impact:
    """`call.snapshot` is the workspace before the change. Where a server is absent or late, syntax answers.

    With no bound on its patience, it also checks the calls in the files that the change edits.
    """
    edited = (file for file in change.files if file.edits and not is_raw(file.final_path, file.after))
    written = by_language(file.final_path for file in edited)
    definitions: dict[str, list[ChangedDefinition]] = {name: [] for name in written}
    for definition in definitions_changed_by(change):
        definitions.setdefault(definition.old.rules.name, []).append(definition)
    before, started = _as_before(call.snapshot, change), time.monotonic()
    if any(map(call.root.is_respelling, change.files)):
        samples = ((each[0].old.occurrence.path, each) for each in definitions.values() if each)
        return _joined(
            [_impact(change, path, each, Analysis(before, None)) for path, each in samples], [_TWO_SPELLINGS]
        )
    impacts, notes = [], []
    for name, changed in definitions.items():
        left = None if patience is None else max(patience - (time.monotonic() - started), 0)
        path = changed[0].old.occurrence.path if changed else written[name][0]
        try:
            if changed or (patience is None and (rules := code_rules(path)) and rules.nodes.calls):
                with open_session(call, path, left) as session:
                    impacts.append(_impact(change, path, changed, Analysis(before, session)))
            else:
                impacts.append(Impact([], introduced_problems(call, before, change, written[name], left), []))
        except Refusal as refusal:
            if patience is None and changed and refusal.code != "no_server":
                raise
            cause = f"there is no {name} server." if refusal.code == "no_server" else refusal.message
            notes.append(f"Not checked for errors: {cause}")
            impacts += [_impact(change, path, changed, Analysis(before, None))] if changed else []
    return _joined(impacts, notes)


def _joined(impacts: list[Impact], notes: list[str]) -> Impact:
    return Impact(
        [row for each in impacts for row in each.callers],
        [row for each in impacts for row in each.problems],
        [row for each in impacts for row in each.blocking],
        notes,
    )


def _as_before(snapshot: Snapshot, change: Change) -> Snapshot:
    """With the old texts as drafts, since a search and a server read the disk, which may have the change already."""
    old = dict.fromkeys(change.outcome()) | {file.path: file.before for file in change.files}
    return snapshot.after(Change(tuple(FileChange(path, text, deleted=text is None) for path, text in old.items())))


def _impact(change: Change, sample: str, changed: list[ChangedDefinition], analysis: Analysis) -> Impact:
    """The impact in one language, that of the file `sample`."""
    before, moved = analysis.snapshot, forward(change)
    touched = [file for file in change.files if code_rules(sample) is code_rules(file.final_path)]
    analysis.show(path for file in touched for path in (file.path, file.final_path))
    old = [usages(each.old.name_index(before), analysis, [each.old.occurrence]) for each in changed]
    relatives = {each.path for found in old for each in relatives_of(found[0].symbol)}
    check = DiagnosticsCheck(analysis, paths_of(chain(*old)) | relatives | {file.path for file in touched})
    old_passed = {
        number: passed_arguments(old[number]) for number, each in enumerate(changed) if each.signature_changed
    }
    # A fault is worded by the server or, where that finds nothing new, by syntax.
    old_faults = {
        (*moved(use.path, use.line), why)
        for errors in (check.before, _only_new(check.before, []))
        for use, (verdict, why) in judgements_of(chain(*old), errors).items()
        if verdict == "broken"
    }

    check.show(change)
    new = {
        number: usages(each.new.name_index(analysis.snapshot), analysis, [each.new.occurrence])
        for number, each in enumerate(changed)
        if each.new and each.signature_changed
    }
    problems = check.problems([each.old.name for each in changed], paths_of(chain(*new.values())))
    diagnostics = _only_new(check.after, problems)
    judgements: dict[Occurrence, Judgement] = {}
    unchecked: set[tuple[str, int]] = set()
    for number, (definition, found) in enumerate(zip(changed, old, strict=True)):
        ruled = judgements_of(new.get(number, ()), diagnostics)
        ruled = {use: judgement for use, judgement in ruled.items() if use.role not in _NOT_CALLS}
        if number in new:
            misdirected = chain(
                misdirected_uses(old_passed[number], passed_arguments(new[number]), moved),
                unawaited_calls(found, new[number]),
                changed_meanings(found, new[number], change),
                uses_by_position(new[number]) if definition.is_hidden else (),
                () if definition.keeps_positions else unseen_uses(found, new[number], change),
            )
            ruled |= {
                use: worst(judgement, ruled.get(use)) for use, judgement in misdirected if use.role not in _NOT_CALLS
            }
        if definition.new:
            ruled |= judge_relatives(found[0].symbol, definition.new, analysis, moved, diagnostics)
            own = definition.new.occurrence
            faults = (each for each in diagnostics.get(own.path, ()) if each.start == own.start and number in new)
            if fault := next(faults, None):
                ruled[own] = Judgement("broken", fault.message)
        unchecked |= {(use.path, use.line) for use in ruled if definition.may_break(use)}
        if definition.new is None or definition.new.name != definition.old.name:
            ruled |= _after_removal(found, analysis, moved, diagnostics)
        judgements |= {use: worst(judgement, judgements.get(use)) for use, judgement in ruled.items()}

    judgements = _faulted(judgements, problems) | _wrong_calls(analysis, diagnostics)
    was_wrong = {(path, line) for path, line, _ in old_faults}
    for use, (verdict, why) in judgements.items():
        if (use.path, use.line, why) in old_faults or (verdict == "ok" and _has_error(check.after, use, was_wrong)):
            judgements[use] = Judgement("unknown", "it had an error before this change, and still has")
            unchecked.discard((use.path, use.line))
    callers = caller_rows(judgements)
    blocking = [
        row
        for row in callers
        if row.verdict == "broken" or (row.verdict == "unknown" and (row.path, row.line) in unchecked)
    ]
    return Impact(callers, problems, blocking)


def _only_new(diagnostics: FileDiagnostics, problems: list[Problem]) -> FileDiagnostics:
    """A row's message is the server's, perhaps with advice after it."""
    new: dict[tuple[str, int], list[str]] = {}
    for row in problems:
        new.setdefault((row.path, row.line), []).append(row.message)
    return {
        path: [each for each in found if any(m.startswith(each.message) for m in new.get((path, each.line), ()))]
        for path, found in diagnostics.items()
    }


def _has_error(diagnostics: FileDiagnostics, use: Occurrence, lines: set[tuple[str, int]]) -> bool:
    rules = code_rules(use.path)
    return bool((use.path, use.line) in lines and rules and error_at(rules, use, diagnostics))


def _after_removal(
    found: list[Usage], analysis: Analysis, moved: Renumbering, diagnostics: FileDiagnostics
) -> dict[Occurrence, Judgement]:
    """A class can still be called once its constructor is gone, so there only diagnostics decide."""
    *classes, own = found
    if own.symbol.index.name not in own.symbol.index.rules.constructors:
        return _orphans(found[0], analysis, moved, diagnostics)
    indexes = [NameIndex(analysis.snapshot, each.symbol.index.rules, each.symbol.index.name) for each in classes]
    calls = [(index, each) for index in indexes for each in index.code if each.arguments]
    return {each: error for index, each in calls if (error := error_at(index.rules, each, diagnostics))}


def _faulted(judgements: dict[Occurrence, Judgement], problems: list[Problem]) -> dict[Occurrence, Judgement]:
    """A call whose arguments fit may still break on what it does with the result."""
    faults = {(each.path, each.line): Judgement("broken", each.message) for each in problems}
    passed = (use for use, judgement in judgements.items() if judgement.verdict == "ok")
    return judgements | {use: faults[use.path, use.line] for use in passed if (use.path, use.line) in faults}


def _orphans(
    usage: Usage, analysis: Analysis, moved: Renumbering, diagnostics: FileDiagnostics
) -> dict[Occurrence, Judgement]:
    """The uses of a definition that is gone. `usage` is from before the change, and `analysis` from after it."""
    before = usage.symbol
    uses = [each for each in usage.uses if each not in before.foreign_imports]
    certain = {moved(each.path, each.line) for each in uses if each in before.references}
    possible = {moved(each.path, each.line): before.reason_for(each) for each in uses if each not in before.references}
    index = NameIndex(analysis.snapshot, before.index.rules, before.index.name)
    analysis.show(index.by_path)
    remaining = [
        each for each in index.code if not each.declares and not is_generated(each.path, index.document(each.path))
    ]
    after = Symbol(index, analysis, before.origin)
    find_definitions(
        after, [each for each in remaining if each.path in diagnostics or possible or each.role in _NOT_CALLS]
    )
    judgements, modules = {}, before.module_names()
    for each in remaining:
        place, is_defined = (each.path, each.line), _is_defined(after, each)
        if place in certain and is_defined:
            judgements[each] = error_at(index.rules, each, diagnostics) or Judgement(
                "ok", "it reaches another definition now"
            )
        elif place in certain and any(location.is_outside for location in after.definitions.get(each, ())):
            judgements[each] = Judgement("unknown", "it reaches a library's definition now")
        elif place in certain and _is_imported_anew(modules, index, each, diagnostics):
            judgements[each] = Judgement("unknown", "imported from a module that was not checked")
        elif place in certain and (analysis.session or before.reach != "member"):
            judgements[each] = Judgement("broken", f"`{index.name}` is no longer defined")
        elif not is_defined and each.path in diagnostics and (error := error_at(index.rules, each, diagnostics)):
            judgements[each] = error
        elif not is_defined and (place in possible or place in certain):
            judgements[each] = Judgement(
                "unknown", possible[place].text if place in possible else "no server checked it"
            )
    return judgements


def _is_imported_anew(old_modules: set[str], index: NameIndex, use: Occurrence, diagnostics: FileDiagnostics) -> bool:
    imports = [each for each in index.binders(use) or [use] if each.role in ("import", "original")]
    sources = {index.ancestry(each).imported_module().rpartition(".")[2] for each in imports}
    is_faulted = any(error_at(index.rules, each, diagnostics) for each in imports)
    return bool(index.rules.nodes.imports and sources - old_modules) and not is_faulted


def _is_defined(after: Symbol, use: Occurrence) -> bool:
    """A name is as defined as the import that binds it, however many modules pass it on."""
    trail = [use]
    for each in trail:
        named = map(after.named_by, after.definitions.get(each, ()))
        trail += (one for one in (*after.index.binders(each), *named) if one and one not in trail)
    return any(each.declares for each in trail)


def _wrong_calls(analysis: Analysis, diagnostics: FileDiagnostics) -> dict[Occurrence, Judgement]:
    """The calls of the project's definitions that the change writes wrongly. Any other new error is a problem."""
    judgements = {}
    for path, found in diagnostics.items():
        for each in found:
            callee = _callee_around(analysis, path, each)
            if callee and (judgement := error_at(callee.rules, callee.occurrence, {path: [each]})):
                judgements[callee.occurrence] = judgement
    traced = analysis.locate("definition", list(judgements))
    return {
        call: judgements[call]
        for call, locations in traced.items()
        if any(not location.is_outside for location in locations)
    }


def _callee_around(analysis: Analysis, path: str, diagnostic: Diagnostic) -> Target | None:
    document = analysis.document(path)
    ancestry = ancestry_at(path, document, diagnostic.start)
    fields = dict(slot.split(".") for slot in ancestry.rules.nodes.calls)
    for node, _ in reversed(ancestry.ancestors):
        callee = ancestry.rules.child(node, fields[node.type]) if node.type in fields else None
        if callee and node.end_byte >= diagnostic.end:
            return target_at(path, document, callee.end_byte - 1)
    return None
