"""A move takes its importers along, or lists what may still refer to the old place."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from posixpath import basename

from msgspec.structs import replace

from lspedit.arguments import Unresolved
from lspedit.documents.protection import protection
from lspedit.documents.search import restat
from lspedit.documents.withheld import withheld
from lspedit.lsp.answers import has_capability
from lspedit.lsp.uris import uri_of
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import move_back
from lspedit.refactor.analysis import open_session, settled_change
from lspedit.refactor.java.package_access import access_doubts
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.refactor.move.file_references import move_rules, named_references, path_references
from lspedit.refactor.move.unspelled import conventional_references, loose_references, pattern_references
from lspedit.refactor.registry import SUPPORTS
from lspedit.refactor.unresolved import UnresolvedQuestion, Wording
from lspedit.results import Place, Refusal
from lspedit.text.change import Change, FileChange, in_order
from lspedit.text.compose import composed
from lspedit.text.document import Edit, readable

_WORDING = Wording(
    verb="update",
    unlisted='{!r} is not a "path:line" that this call leaves unresolved. Copy it from a row.',
    manual="lspedit cannot update {}.",
)


_Row = tuple[Place, list[Reference]]


def with_importers(
    call: Call, change: Change, answer: Unresolved, asks_servers: bool = True, doubts: Sequence[Reference] = ()
) -> Proposal:
    """`change` with the edits that its moves call for in other files, and in the moved ones."""
    restat(call.snapshot)
    in_place = Change(tuple(replace(file, moved_to=None) for file in change.files))
    edited = replace(call, snapshot=call.snapshot.after(in_place))
    move = Relocation(edited.snapshot, {file.path: file.moved_to for file in change.files if file.moved_to})
    found = [each for support in SUPPORTS.values() for each in support.move_references(move)]
    found += [
        *path_references(move),
        *named_references(move),
        *pattern_references(move),
        *conventional_references(move),
    ]
    used = (each for each in found if each.certainty != "mention")
    named = {basename(readable(move.document(each.path).data[each.start : each.end])) for each in used}
    found += loose_references(move, named)
    if asks_servers:
        found = _with_server_edits(edited, move, found)
    certain = _as_change(move, [each for each in found if each.certainty == "certain"])
    faults = (fault for support in SUPPORTS.values() for fault in support.move_faults(move.snapshot, certain))
    found += (Reference(path, 0, 0, None, "unresolved", reason) for path, reason in faults)
    if asks_servers:
        found += access_doubts(edited, move)
    return settled(call, move, in_place, [*found, *doubts], answer)


def settled(call: Call, move: Relocation, in_place: Change, found: list[Reference], answer: Unresolved) -> Proposal:
    """A change with the references that are certain or that the answer chooses. Without an answer, it asks."""
    hidden = withheld(call.snapshot, {each.path for each in found} - {file.path for file in in_place.files})
    found = [_unless_protected(move, each, hidden) for each in found if not move.is_idle(each)]

    rows = _rows(move, in_place, [each for each in found if each.certainty == "unresolved"])
    manual = {(place.path, place.line) for place, row in rows if any(each.new is None for each in row)}
    question = UnresolvedQuestion(_WORDING, [place for place, _ in rows], manual)
    mentions = [place for place, _ in _rows(move, in_place, [each for each in found if each.certainty == "mention"])]
    if rows and answer is None:
        cause = f"This may break {len(rows)} place(s) that lspedit does not update unasked."
        raise question.refusal(cause, mentions=mentions or None)
    chosen = question.chosen(call, answer) if rows else set()
    applied = [each for each in found if each.certainty == "certain"]
    applied += [each for place, row in rows if (place.path, place.line) in chosen for each in row]
    return Proposal(
        composed(in_place, _as_change(move, applied)),
        unresolved=[place for place, _ in rows if (place.path, place.line) not in chosen] or None,
        mentions=mentions or None,
        searched=True,
    )


def _unless_protected(move: Relocation, reference: Reference, hidden: set[str]) -> Reference:
    path = reference.path
    if reference.certainty != "mention" and path in hidden:
        return reference._replace(certainty="unresolved", new=None, reason="its file is git-ignored")
    if reference.certainty != "mention" and protection(path, move.document(path), move.snapshot.configuration):
        return reference._replace(certainty="unresolved", new=None, reason="its file is generated or protected")
    return reference


def _rows(move: Relocation, in_place: Change, references: list[Reference]) -> list[_Row]:
    """The references of each line, which is numbered as it was before the call."""
    by_line: dict[tuple[str, int], list[Reference]] = defaultdict(list)
    for each in references:
        by_line[each.path, move.document(each.path).line_at(each.start)].append(each)
    rows = [(Place(*line, reason=row[0].reason or None), row) for line, row in sorted(by_line.items())]
    move_back((place for place, _ in rows), in_place)
    return rows


def _as_change(move: Relocation, references: list[Reference]) -> Change:
    edits: dict[str, dict[Edit, None]] = {path: {} for path in move.moved}
    for each in references:
        if each.new is not None:
            edits.setdefault(each.path, {})[Edit(each.start, each.end, each.new.encode())] = None
    files = (
        FileChange(path, move.document(path), in_order(path, move.document(path), found), move.moved.get(path))
        for path, found in edits.items()
    )
    return Change(tuple(files))


def _with_server_edits(call: Call, move: Relocation, found: list[Reference]) -> list[Reference]:
    """A server's edit settles an unresolved reference and gives way to a certain one, so nothing is edited twice."""
    by_path: dict[str, list[Reference]] = defaultdict(list)
    for each in found:
        by_path[each.path].append(each)
    by_family: dict[str, list[str]] = defaultdict(list)
    for old in move.moved:
        if (rules := move_rules(old)).asks_server:
            by_family[rules.family].append(old)
    for olds in by_family.values():
        try:
            change = _server_change(call, move, olds)
        except Refusal as refusal:
            if refusal.code not in ("no_server", "incomplete"):
                raise
            # With no server, text alone decides. One that fails may have known more.
            if refusal.code == "incomplete":
                by_path[olds[0]].append(Reference(olds[0], 0, 0, None, "unresolved", refusal.message))
            continue
        for file in change.files:
            known = by_path[file.path]
            offered = [Reference(file.path, start, end, readable(new)) for start, end, new in file.edits]
            certain = [each for each in known if each.certainty == "certain"]
            accepted = [edit for edit in offered if not any(_meet(edit, each) for each in certain)]
            unsettled = [each for each in known if not any(_meet(edit, each) for edit in accepted)]
            by_path[file.path] = unsettled + accepted
    return [each for references in by_path.values() for each in references]


def _meet(one: Reference, other: Reference) -> bool:
    return one.start <= other.end and other.start <= one.end


def _server_change(call: Call, move: Relocation, olds: list[str]) -> Change:
    files = [
        {"oldUri": uri_of(call.root.absolute(old)), "newUri": uri_of(call.root.absolute(move.moved[old]))}
        for old in olds
    ]
    with open_session(call, olds[0]) as session:
        if not has_capability(session.capabilities, "workspace", "fileOperations", "willRename"):
            return Change()
        session.show({old: move.document(old) for old in olds})
        ask = partial(session.request, "workspace/willRenameFiles", {"files": files})
        return settled_change(call, session, set(olds), ask)
