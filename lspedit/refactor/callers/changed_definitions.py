"""The definitions that a change removes, renames or gives another signature."""

from collections.abc import Iterator
from typing import NamedTuple

from lspedit.refactor.references.target import Target, target_of
from lspedit.syntax.blocks.find import Block, peers, walk
from lspedit.syntax.blocks.members import CALLABLE_KINDS
from lspedit.syntax.blocks.signatures import changed_definitions, signature_of
from lspedit.syntax.names.occurrences import Occurrence, find_occurrences
from lspedit.syntax.parsing import parse_after
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import edited_lines, line_after
from lspedit.text.document import readable

_Pair = tuple[Block, Block | None]


class ChangedDefinition(NamedTuple):
    old: Target
    new: Target | None
    signature_changed: bool = False
    """Whether its signature differs by more than the names of things that the change renames."""
    keeps_positions: bool = False
    """Whether only parameters' names differ."""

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
    was, now = (signature_of(block) if old.kind in CALLABLE_KINDS else [] for block in (old, new))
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
