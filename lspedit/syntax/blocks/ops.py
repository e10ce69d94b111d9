"""Block ops, gathered by the block that they are aimed at."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from lspedit.results import Refusal
from lspedit.syntax.blocks.find import peers
from lspedit.syntax.blocks.fragments import Fragment
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.blocks.siblings import Siblings
from lspedit.text.content import content_lines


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
