"""A move takes its importers along, or lists what may still refer to the old place."""

from collections import defaultdict

from msgspec.structs import replace

from lspedit.arguments import Unresolved
from lspedit.documents.protection import protection
from lspedit.pipeline.call import Call, place_now
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import move_back
from lspedit.refactor.move.by_name import named_references
from lspedit.refactor.move.by_path import path_references
from lspedit.refactor.move.by_server import with_server_edits
from lspedit.refactor.move.relocation import Reference, Relocation
from lspedit.refactor.python.moves import python_references
from lspedit.results import Place, Refusal
from lspedit.text.change import Change, FileChange, in_order
from lspedit.text.compose import composed
from lspedit.text.document import Edit

Row = tuple[Place, list[Reference]]


def with_importers(call: Call, change: Change, unresolved: Unresolved, asks_servers: bool = True) -> Proposal:
    """`change` with the edits that its moves call for in other files, and in the moved ones."""
    in_place = Change(tuple(replace(file, moved_to=None) for file in change.files))
    edited = replace(call, snapshot=call.snapshot.after(in_place))
    move = Relocation(edited.snapshot, {file.path: file.moved_to for file in change.files if file.moved_to})
    found = [*python_references(move), *path_references(move), *named_references(move)]
    if asks_servers:
        found = with_server_edits(edited, move, found)
    found = [_unless_protected(move, each) for each in found if not move.is_idle(each)]

    doubts = _rows(move, in_place, [each for each in found if each.standing == "unresolved"])
    chosen = _chosen(call, doubts, unresolved)
    applied = [each for each in found if each.standing == "certain"] + [each for _, row in chosen for each in row]
    mentions = _rows(move, in_place, [each for each in found if each.standing == "mention"])
    settled = {(place.path, place.line) for place, _ in chosen}
    left = [place for place, _ in doubts if (place.path, place.line) not in settled]
    return Proposal(
        composed(in_place, _as_change(move, applied)),
        unresolved=left or None,
        mentions=[place for place, _ in mentions] or None,
        searched=True,
    )


def _unless_protected(move: Relocation, reference: Reference) -> Reference:
    path = reference.path
    if reference.standing != "mention" and protection(path, move.document(path), move.snapshot.configuration):
        return reference._replace(standing="unresolved", new=None, reason="its file is generated or protected")
    return reference


def _rows(move: Relocation, in_place: Change, references: list[Reference]) -> list[Row]:
    """The references of each line, which is numbered as it was before the call."""
    by_line: dict[tuple[str, int], list[Reference]] = defaultdict(list)
    for each in references:
        by_line[each.path, move.document(each.path).line_at(each.start)].append(each)
    rows = [(Place(*line, reason=row[0].reason or None), row) for line, row in sorted(by_line.items())]
    move_back((place for place, _ in rows), in_place)
    return rows


def _chosen(call: Call, doubts: list[Row], answer: Unresolved) -> list[Row]:
    """The doubtful lines that the caller wants updated."""
    if not doubts or answer == "leave":
        return []
    if answer is None:
        raise _incomplete(doubts, f"The move may break {len(doubts)} place(s) that lspedit does not update unasked.")
    chosen = doubts if answer == "rename" else _rows_named(call, doubts, answer)
    if stuck := [f"{place.path}:{place.line}" for place, row in chosen if not _can_update(row)]:
        raise _incomplete(doubts, f"lspedit cannot update {', '.join(stuck[:5])}.")
    return chosen


def _can_update(row: list[Reference]) -> bool:
    return all(each.new is not None for each in row)


def _rows_named(call: Call, doubts: list[Row], places: list[str]) -> list[Row]:
    by_line = {(place.path, place.line): (place, references) for place, references in doubts}
    chosen, paths = {}, {path for path, _ in by_line}
    for named in places:
        if (line := place_now(call, named, paths)) is None or line not in by_line:
            message = f'{named!r} is not a "path:line" that this move leaves unresolved. Copy it from a row.'
            raise Refusal("invalid", message)
        chosen[line] = by_line[line]
    return list(chosen.values())


def _incomplete(doubts: list[Row], cause: str) -> Refusal:
    updatable = [_can_update(row) for _, row in doubts]
    for (place, _), can in zip(doubts, updatable, strict=True):
        place.reason = f"{place.reason}{'' if can or not any(updatable) else '; edit it yourself'}"
    if all(updatable):
        advice = 'Call again with `unresolved`: "rename" to update them all, a list of "path:line"s, or "leave".'
    elif any(updatable):
        advice = 'Call again with `unresolved`: a list of the "path:line"s to update, or "leave".'
    else:
        advice = 'Call again with `unresolved: "leave"`, and with the edits that they need.'
    return Refusal("incomplete", f"{cause} {advice}", unresolved=[place for place, _ in doubts])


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
