"""Checks a planned rename: that the new name is free wherever it lands, and that no new error follows."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from lspedit.documents.search import files_containing
from lspedit.pipeline.call import Call
from lspedit.refactor.analysis import Analysis, FileDiagnostics, open_session
from lspedit.refactor.diagnostics_check import DiagnosticsCheck
from lspedit.refactor.model.name_index import NameIndex, place_list
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.references.tracing import find_definitions
from lspedit.refactor.registry import support_for
from lspedit.results import Problem, Refusal
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.rules import found
from lspedit.text.change import Change, placed
from lspedit.text.document import Edit

# Past this many types with a member of the name, the users of the symbol's own types alone are checked.
_MOST_TYPES = 12


def check_rename(
    call: Call, symbol: Symbol, edited: Collection[Occurrence], new_name: str, change: Change
) -> tuple[list[Refusal], list[Problem]]:
    """`edited` are the occurrences that the server's own rename changes."""
    # A class is checked in its old file, since a server may know none that is not on disk.
    misplaced = symbol.index.rules.errors.of_file_name * any(file.moved_to for file in change.files)
    change = Change(tuple(replace(file, moved_to=None) for file in change.files))
    collisions, session = _Collisions(symbol, change, new_name), symbol.analysis.session
    if colliding := collisions.by_syntax():
        return [collisions.refusal(colliding)], []

    def on_server(analysis: Analysis) -> tuple[list[Refusal], list[Problem]]:
        # Having the server check every plain importer would take longer than the rest of a rename.
        importers = support_for(symbol).plain_importers(edited, new_name)
        analysis.show(symbol.index.by_path)
        check = DiagnosticsCheck(analysis, _affected(symbol) - importers.keys())
        check.show(change)
        if colliding := collisions.by_server(analysis):
            return [collisions.refusal(colliding)], []
        growth = len(new_name.encode()) - len(symbol.index.name.encode())
        problems = [each for each in check.problems([symbol.index.name]) if not found(misplaced, each.message)]
        return [], _lost_imports(analysis, importers.values(), growth) + problems + _stand_ins(symbol, check.before)

    if session and session.speculates:
        return on_server(symbol.analysis)
    if not symbol.analysis.offers("definition"):
        # No server, or one that does not even resolve names.
        return [], []
    try:
        # An editor's backend must not see text that the editor lacks, so the root's shared server is shown it.
        with open_session(call, symbol.origin.path) as shared:
            return on_server(Analysis(call.snapshot, shared))
    except Refusal as refusal:
        call.progress.stop_if_cancelled()
        return [Refusal(refusal.code, f"The rename could not be checked for new errors. {refusal.message}")], []


def _lost_imports(analysis: Analysis, files: Iterable[list[Occurrence]], growth: int) -> list[Problem]:
    imports = {
        (each.path, each.start + count * growth): each
        for renamed in files
        for count, each in enumerate(renamed)
        if each.role == "import"
    }
    pairs = zip(imports.values(), analysis.locations("definition", list(imports)), strict=True)
    return [
        Problem(each.path, each.line, message="The import leads nowhere") for each, locations in pairs if not locations
    ]


def _stand_ins(symbol: Symbol, before: FileDiagnostics) -> list[Problem]:
    """Where code passes one class for another, the server has an error already, and traces calls to the wrong one."""
    others = (owner.name for each in symbol.other_definitions() if (owner := symbol.index.owner(each)))
    theirs, ours = set(others) - symbol.class_names(), symbol.class_names()
    why = f"a class stands in here for another, and only one would get the new name for `{symbol.index.name}`"
    return [
        Problem(path, each.line, message=f"{each.message}: {why}")
        for path, errors in (before.items() if symbol.reach == "member" and theirs else ())
        for each in errors
        if each.is_error and (words := set(re.findall(r"\w+", each.message))) & ours and words & theirs
    ]


def _affected(symbol: Symbol) -> set[str]:
    """The files to check. A class that no longer fits an interface shows wherever the class is used."""
    index = symbol.index
    paths = {each.path for each in index.code if symbol.reach != "local" or each in symbol.references}
    others = [*symbol.other_definitions(), *(each for each in symbol.unresolved if each.declares)]
    if symbol.reach == "member" and others:
        bindings = (each.binding for each in (*symbol.declarations(), *others) if each.binding)
        types = {label for binding in bindings for label in binding.labels[-1:] if isinstance(label, str)}
        for name in types if len(types) <= _MOST_TYPES else symbol.class_names():
            paths.update(files_containing(index.snapshot, name.encode(), index.is_same_language))
    return paths


class _Collisions:
    """Looks at the workspace after the rename, where the new name's occurrences are either renamed or were there."""

    def __init__(self, symbol: Symbol, change: Change, new_name: str) -> None:
        self._symbol = symbol
        before, changed = symbol.index, [file.path for file in change.files]
        is_local, snapshot = symbol.reach == "local", before.snapshot
        nearby = changed if is_local else files_containing(snapshot, new_name.encode(), before.is_same_language)
        holding = NameIndex(snapshot, before.rules, new_name, nearby)
        self._members = symbol.hierarchy.members_named(new_name) if symbol.reach == "member" else []
        # A library's member of the new name may take a call over, where the server is what binds it.
        may_be_taken = not before.rules.complete_scopes and (
            symbol.kind == "method" or before.rules.overloads or before.rules.ignores_case
        )
        paths = holding.by_path.keys() | changed if holding.code or may_be_taken else ()
        self._index = NameIndex(snapshot.after(change), before.rules, new_name, paths)
        written = {place for file in change.files for place in _written(file.path, file.edits, new_name.encode())}
        self._renamed = {each for each in self._index.code if (each.path, each.start) in written}
        self._existing = [each for each in self._index.code if each not in self._renamed]

    def by_syntax(self) -> list[Occurrence]:
        taken = {each.binding for each in self._renamed if each.binding}
        return [*self._members, *(each for each in self._existing if each.binding in taken)]

    def by_server(self, analysis: Analysis) -> list[Occurrence]:
        """The uses that the rename has captured or shadowed, by a server that has been shown it."""
        support, rules = support_for(self._symbol), self._index.rules
        if takers := support.other_takers(self._index, self._renamed):
            return takers
        if not (asked := support.may_be_captured(self._index, self._renamed)):
            return []
        analysis.show({each.path for each in asked})
        after, colliding = Symbol(self._index, analysis, asked[0]), []
        if self._index.rules.duck_typed:
            find_definitions(after, asked)
        for each, locations in (after.definitions or analysis.locate("definition", asked)).items():
            named = [one for one in map(after.named_by, locations) if one and one.role != "shorthand"]
            if crossed := [one for one in named if (one in self._renamed) != (each in self._renamed)]:
                colliding.append(crossed[0] if each in self._renamed else each)
            elif (
                each in self._renamed
                and (each.role == "member" or rules.overloads)
                and locations
                and all(one.is_outside for one in locations)
            ) or (
                each in self._renamed
                and rules.ignores_case
                and any(one.is_outside for one in locations)
                and not self._is_namespaced()
            ):
                colliding.append(each)
        return colliding

    def _is_namespaced(self) -> bool:
        """Outside a namespace, a function or class cannot share its name with one of the language."""
        origin = self._symbol.origin
        return origin.role != "definition" or found(r"\bnamespace\s+\w", self._symbol.index.document(origin.path).text)

    def refusal(self, colliding: list[Occurrence]) -> Refusal:
        own = [each for each in colliding if not os.path.isabs(each.path)]
        declared = [each for each in own if each.declares or each.role == "import"]
        where = place_list(declared or own or colliding, most=8)
        return Refusal(
            "collision", f"`{self._index.name}` already means something else at {where}. Choose another name."
        )


def _written(path: str, edits: Sequence[Edit], name: bytes) -> Iterator[tuple[str, int]]:
    """Where the new name stands afterwards. An edit may keep the old one before or after it."""
    for (_, _, new), start, _ in placed(edits):
        yield path, start + (0 if new.split(b":")[0].split()[0] == name else new.rfind(name))
