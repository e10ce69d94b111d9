"""Turns the block ops of one file, gathered by the block that they are aimed at, into disjoint edits."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from lspedit import limits
from lspedit.results import Refusal
from lspedit.syntax import tokens
from lspedit.syntax.blocks.find import peers
from lspedit.syntax.blocks.fragments import Fragment
from lspedit.syntax.blocks.indentation import needed_after, piece_of
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.placement import (
    Insert,
    end_with_separator,
    insertion,
    removal,
    replacement,
    taking_semicolon,
)
from lspedit.syntax.blocks.reliability import require_reliable
from lspedit.syntax.blocks.siblings import Siblings
from lspedit.syntax.parsing import Parsed
from lspedit.text.content import content_lines, keep_open_end
from lspedit.text.document import Edit

__all__ = ["BlockEdit", "BlockOp", "block_edits"]


class BlockOp(NamedTuple):
    kind: Literal["replace", "delete", "insert_before", "insert_after"]
    block: Block
    content: str = ""
    keep: bool = True


class Slot:
    """One block, and the numbers of its ops."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.before: list[int] = []
        self.after: list[int] = []
        self.replaced: list[int] = []
        self.deleted: list[int] = []

    @property
    def vanishes(self) -> bool:
        return bool(self.deleted) and not self.before and not self.after

    @property
    def loses_text(self) -> bool:
        return bool(self.deleted or self.replaced)


def slots_of(ops: Sequence[BlockOp]) -> list[Slot]:
    """Refuses ops that contradict each other, or that would take away more than they name."""
    slots: dict[int, Slot] = {}
    for number, op in enumerate(ops):
        block = op.block
        if op.kind == "delete" or (op.kind == "replace" and not op.content.strip()):
            _slot(slots, block).deleted.append(number)
        elif op.kind == "replace":
            _slot(slots, _redeclared_group(op) or block).replaced.append(number)
        elif op.content.strip():
            whole = block.whole_group()
            slot = _slot(
                slots, whole if whole and Fragment(block.parsed, content_lines(op.content)).stands_alone else block
            )
            (slot.before if op.kind == "insert_before" else slot.after).append(number)
    for slot in slots.values():
        _refuse_overlap(slot, slots)
        _refuse_lost_names(slot, ops)
    _take_emptied_groups(slots)
    return list(slots.values())


def _slot(slots: dict[int, Slot], block: Block) -> Slot:
    return slots.setdefault(block.site.node.id, Slot(block))


def _redeclared_group(op: BlockOp) -> Block | None:
    """The group of a member, if the content declares that group anew with all its other members."""
    whole = op.block.whole_group()
    if whole is None:
        return None
    new = Fragment(whole.parsed, content_lines(op.content))
    if not new.stands_alone or not new.blocks[0].site.group:
        return None
    others = {member.name for member in peers(whole, [whole.site.node.byte_range])} - {op.block.name}
    return whole if others <= {block.name for block in new.blocks} else None


def _refuse_overlap(slot: Slot, slots: dict[int, Slot]) -> None:
    block = slot.block
    clash = block if len(slot.replaced) + bool(slot.deleted) > 1 else None
    if block.site.group and (group := slots.get(block.site.group.node.id)) and group.replaced:
        clash = group.block
    outer = block.parent
    while outer and not clash:
        other = slots.get(outer.site.node.id)
        clash, outer = outer if other and other.loses_text else None, outer.parent
    if clash:
        names = f"#{block.path}" if clash is block else f"#{block.path} and #{clash.path}"
        message = f"{block.parsed.path}: the ops on {names} both change line {block.first_line}. Join them into one."
        raise Refusal("overlap", message)


def _refuse_lost_names(slot: Slot, ops: Sequence[BlockOp]) -> None:
    """An op on `a` must not take `b` away unnoticed, as it would in `a, b = pair`."""
    block = slot.block
    if not block.declared_with or not slot.loses_text:
        return
    numbers = slot.deleted + slot.replaced
    accounted = {"_", *(ops[number].block.name for number in numbers)}
    content = ops[numbers[0]].content
    lost = [
        name
        for name in block.declared_with
        if name not in accounted and not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", content)
    ]
    if lost:
        raise Refusal(
            "ambiguous",
            f"{block.parsed.path}: line {block.parsed.document.line_at(block.name_start)} defines {', '.join(lost)} "
            f"along with {block.name}. Replace it with a declaration of what stays, or delete each name.",
        )


def _take_emptied_groups(slots: dict[int, Slot]) -> None:
    """A group goes with its last member, unless it can stand empty and has a comment of its own."""
    groups: dict[int, list[Slot]] = {}
    for slot in slots.values():
        if slot.block.site.group and slot.vanishes:
            groups.setdefault(slot.block.site.group.node.id, []).append(slot)
    for members in groups.values():
        first = members[0].block
        whole = first.whole_group()
        if whole and len(members) == len(Siblings(first).spans) and (first.site.separators or not whole.bounds.lead):
            for member in members:
                del slots[member.block.site.node.id]
                _slot(slots, whole).deleted += member.deleted


class BlockEdit(NamedTuple):
    """`needs` is the first and last line that the caller must have been shown; `note` says what was kept."""

    edits: list[Edit]
    needs: tuple[int, int] | None
    note: str | None


class _Placed(NamedTuple):
    edit: Edit
    op: int
    rank: int = 0
    """Orders the inserts at one offset: those after a block from the inside out, then those before one."""
    is_lines: bool = False


def block_edits(parsed: Parsed, ops: Sequence[BlockOp]) -> list[BlockEdit]:
    """One result for each op. The edits are final and disjoint; one that serves several ops stands with the first."""
    for op in ops:
        require_reliable(op.block)
    by_container: dict[object, list[Slot]] = {}
    for slot in sorted(slots_of(ops), key=lambda slot: slot.block.start):
        site, parent = slot.block.site, slot.block.parent
        by_container.setdefault((site.container.id, site.separators, parent and parent.name_start), []).append(slot)
    results = [BlockEdit([], None, None) for _ in ops]
    placed = [each for slots in by_container.values() for each in _Container(slots, ops, results).edits()]
    for each in _settled(parsed, placed):
        results[each.op].edits.append(each.edit)
    return results


class _Container:
    """The slots in one body or list. It enters what each op needs and kept into `results`."""

    def __init__(self, slots: list[Slot], ops: Sequence[BlockOp], results: list[BlockEdit]) -> None:
        self.slots, self.ops, self.results = slots, ops, results
        self.parsed = slots[0].block.parsed
        self.siblings = Siblings(slots[0].block)
        self.removed: list[Edit] = []

    def edits(self) -> Iterator[_Placed]:
        if not any(slot.deleted or slot.before or slot.after for slot in self.slots):
            for slot in self.slots:
                yield self._replaced(slot, None)
            return
        siblings = self.siblings
        gone = {siblings.index(slot.block) for slot in self.slots if slot.vanishes}
        last = next((index for index in reversed(range(len(siblings.spans))) if index not in gone), None)
        removals = list(self._removals(empties=last is None))
        if siblings.separators and last is not None and last + 1 < len(siblings.spans):
            removals[-1:] = self._closed_at(last, removals[-1])
        self.removed = [each.edit for each in removals]
        yield from removals
        for slot in self.slots:
            for number in slot.deleted:
                # A group in brackets is deleted with its members, but only they were named.
                shown = slot.block if self.ops[number].block.site.separators else self.ops[number].block
                self.results[number] = BlockEdit([], (shown.first_line, shown.last_line), None)
            if not slot.vanishes:
                yield from self._filled(slot, is_last=siblings.index(slot.block) == last)

    def _removals(self, empties: bool) -> Iterator[_Placed]:
        source = self.parsed.source
        runs: list[list[Slot]] = []
        for slot in (slot for slot in self.slots if slot.vanishes):
            if (
                runs
                and tokens.past_space(source, end_with_separator(runs[-1][-1].block, self.siblings)) >= slot.block.start
            ):
                runs[-1].append(slot)
            else:
                runs.append([slot])
        container = self.slots[0].block.site.container
        filler = self.parsed.spec.fillers.get(container.type) if empties else None
        if empties and self.slots[0].block.parent and source.startswith(b":", container.start_byte):
            # A body that a colon opens, as in Scala, cannot stand empty.
            yield _Placed(Edit(container.start_byte, container.start_byte + 1, b""), runs[0][0].deleted[0])
        for run in runs:
            first, last = run[0].block, run[-1].block
            if filler and run is runs[0]:
                yield _Placed(Edit(first.start, last.end, filler.encode()), run[0].deleted[0])
            else:
                edit = removal(first, last, self.siblings)
                yield _Placed(edit, run[0].deleted[0], is_lines=source[edit.start - 1 : edit.start] == b"\n")

    def _closed_at(self, last: int, removed: _Placed) -> list[_Placed]:
        """The item that is now the last loses its separator, if the old last item had none."""
        separator = self.siblings.separator_after(last)
        own = (slot for slot in self.slots if self.siblings.index(slot.block) == last)
        is_rewritten = any(slot.loses_text or slot.after for slot in own)
        if separator is None or is_rewritten or self.siblings.ends_in_separator:
            return [removed]
        with_semicolon = taking_semicolon(self.parsed, removed.edit)
        closing = _Placed(Edit(separator, separator + 1, b";" if with_semicolon else b""), removed.op)
        return [closing, removed._replace(edit=with_semicolon or removed.edit)]

    def _filled(self, slot: Slot, is_last: bool) -> Iterator[_Placed]:
        """What a slot comes to hold, each thing with the separator that its new place asks for."""
        block, siblings = slot.block, self.siblings
        own = between = final = None
        if siblings.separators:
            own = siblings.separator_after(siblings.index(block))
            between = siblings.separators[:1] if own is None else self.parsed.source[own : own + 1]
            final = b"" if is_last and not siblings.ends_in_separator else between
        if slot.deleted:
            yield from self._stand_in(slot, between, final)
            return
        if slot.before:
            yield self._inserted(block, slot.before, between, between, is_after=False)
        wanted, stop = between if slot.after else final, block.bounds.stop
        if slot.replaced:
            yield self._replaced(slot, None if bool(wanted) == (own is not None) else wanted)
        elif slot.after and own is None and (mark := needed_after(self.parsed.source[stop - 1 : stop], between)):
            yield _Placed(Edit(stop, stop, mark), slot.after[0], rank=-2 * limits.NESTING)
        if slot.after:
            yield self._inserted(block, slot.after, between, final, is_after=True)

    def _replaced(self, slot: Slot, separator: bytes | None) -> _Placed:
        (number,), block = slot.replaced, slot.block
        op = self.ops[number]
        done = replacement(block, piece_of(op.content, block, replaces=True), op.keep, separator)
        note = f"kept the {' and '.join(done.kept)} of {block.name}" if done.kept else None
        self.results[number] = BlockEdit([], done.needs, note)
        return _Placed(done.edit, number)

    def _inserted(
        self, block: Block, numbers: list[int], between: bytes | None, final: bytes | None, is_after: bool
    ) -> _Placed:
        inserts = [
            Insert(
                piece_of(self.ops[number].content, block, replaces=False), final if number == numbers[-1] else between
            )
            for number in numbers
        ]
        edit = insertion(block, self.siblings, inserts, is_after, self.removed)
        depth = len(block.parent.names) + 1 if block.parent else 1
        return _Placed(edit, numbers[0], -depth if is_after else depth, edit.new.endswith((b"\n", b"\r")))

    def _stand_in(self, slot: Slot, between: bytes | None, final: bytes | None) -> Iterator[_Placed]:
        """What is inserted beside a deleted block takes its place."""
        *earlier, number = slot.before + slot.after
        if earlier:
            yield self._inserted(slot.block, earlier, between, between, is_after=False)
        piece = piece_of(self.ops[number].content, slot.block, replaces=True)
        yield _Placed(replacement(slot.block, piece, keep=False, separator=final).edit, slot.deleted[0])


def _settled(parsed: Parsed, placed: list[_Placed]) -> list[_Placed]:
    """In order, with the inserts at one offset joined, and with a missing final newline still missing."""
    result: list[_Placed] = []
    for each in sorted(placed, key=lambda each: (each.edit.start, each.edit.end, each.rank)):
        start, end, new = each.edit
        earlier = result[-1].edit if result else Edit(-1, -1, b"")
        if earlier.start == earlier.end == end and result[-1].is_lines == each.is_lines:
            result[-1] = result[-1]._replace(edit=Edit(start, end, earlier.new + new))
        elif start < earlier.end and not new and not earlier.new and not parsed.source[start : earlier.end].strip():
            # Removals in different containers may both claim the blank lines between them.
            result.append(each._replace(edit=Edit(earlier.end, max(end, earlier.end), new)))
        else:
            result.append(each)
    first = len(result)
    while first and result[first - 1].is_lines:
        first -= 1
    closed = keep_open_end(parsed.document, tuple(each.edit for each in result[first:]))
    return result[:first] + [each._replace(edit=edit) for each, edit in zip(result[first:], closed, strict=False)]
