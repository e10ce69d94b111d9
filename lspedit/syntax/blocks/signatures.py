"""The definitions whose callers a change may break."""

import re
from collections import defaultdict

from lspedit.syntax.blocks.find import Block, blocks, walk
from lspedit.syntax.blocks.members import CALLABLE_KINDS
from lspedit.syntax.differences import differences
from lspedit.syntax.languages import language_in
from lspedit.syntax.parsing import Parsed, parse, parse_after
from lspedit.syntax.tokens import Span, before_space, leaves, past_space
from lspedit.text.change import FileChange

_INNER_DEPTH = 4


def changed_definitions(file: FileChange) -> list[tuple[Block, Block | None]]:
    """Each function whose signature changed, with its new block, and each definition that is gone, with None."""
    language = language_in(file.path, file.before)
    if language is None or not language.is_code or language.spec.is_embedded or file.before is None:
        return []
    before = parse(file.path, file.before)
    if before is None or file.deleted:
        return [(block, None) for block in blocks(before) if not block.rule.secondary] if before else []
    after, changes = parse_after(file), differences(file)
    if after is None or not changes:
        return []
    old = _touched(before, [(change.old_start, change.old_end) for change in changes])
    new = _by_names(_touched(after, [(change.start, change.end) for change in changes]))
    if any(block.names not in new for block in old):
        # It may have moved, or have another definition that the change did not touch.
        missing = {block.names for block in old} - new.keys()
        ancestry = {names[:length] for names in missing for length in range(len(names))}
        others = walk(after, enters=lambda block: block.names in ancestry)
        new |= _by_names([block for block in others if block.names in missing])
    found: list[tuple[Block, Block | None]] = []
    for names, olds in _by_names(old).items():
        if names in new:
            found += _resigned(olds, new[names])
            was, now = olds[0], new[names][0]
            found += [(was, now)] * (fields_of(was) != fields_of(now) or has_hidden_change(was, now))
        elif (parent := olds[0].parent) is None or parent.names in new or parent.rule.secondary:
            found += [(block, None) for block in olds if block.kind not in ("impl", "test")][:1]
    return found


def _touched(parsed: Parsed, spans: list[Span]) -> list[Block]:
    """The blocks in some spans and right beside them, so that both versions have the same neighbours."""
    source = parsed.source
    return list(walk(parsed, [(before_space(source, start) - 1, past_space(source, end) + 1) for start, end in spans]))


def _by_names(blocks: list[Block]) -> dict[tuple[str, ...], list[Block]]:
    grouped = defaultdict(list)
    for block in blocks:
        grouped[block.names].append(block)
    return dict(grouped)


def _resigned(olds: list[Block], news: list[Block]) -> list[tuple[Block, Block | None]]:
    """Pairs the overloads of one name whose signatures are not on both sides."""
    olds = [block for block in olds if block.kind in CALLABLE_KINDS]
    if len(olds) == len(news) == 1 and _head(olds[0]) == _head(news[0]):
        return []
    old_signatures, new_signatures = [signature_of(block) for block in olds], [signature_of(block) for block in news]
    lost = [block for block, each in zip(olds, old_signatures, strict=True) if each not in new_signatures]
    gained = iter(block for block, each in zip(news, new_signatures, strict=True) if each not in old_signatures)
    return [(block, next(gained, None)) for block in lost]


def fields_of(block: Block) -> list[bytes]:
    """The heads of the fields that a class's constructor is made from, as a dataclass's is."""
    spec, source = block.parsed.spec, block.parsed.source
    head = source[block.start : _head_end(block)] if spec.records and block.kind == "class" else None
    if not (head and re.search(spec.records.encode(), head)):
        return []
    lines = (source[each.name_start : each.end] for each in block.children if each.kind not in CALLABLE_KINDS)
    fields = (re.match(rb"(\w+) *:(?! *(?:\w+\.)?ClassVar)[^=#]*(=?)", line) for line in lines)
    return [field[1] + field[2] for field in fields if field]


def has_hidden_change(old: Block, new: Block) -> bool:
    """Whether a struct's fields change places, or the parameters do in a function that a type or a value holds."""
    if old.kind == "struct":
        was, now = ([each.name for each in block.children] for block in (old, new))
        return [name for name in was if name in now] != [name for name in now if name in was]
    return old.kind in ("type", "variable", "field", "property") and _inner_parameters(old) != _inner_parameters(new)


def _inner_parameters(block: Block) -> list[bytes]:
    level = [] if block.bodies else [block.definition]
    for _ in range(_INNER_DEPTH):
        if listed := next(filter(None, (node.child_by_field_name("parameters") for node in level)), None):
            return [b"".join((each.text or b"").split()) for each in listed.named_children if not each.is_extra]
        level = [child for node in level for child in node.named_children[:3]]
    return []


def _head_end(block: Block) -> int:
    return block.bodies[0].start_byte if block.bodies else block.site.node.end_byte


def _head(block: Block) -> bytes:
    return block.parsed.source[block.site.node.start_byte : _head_end(block)]


def signature_of(block: Block) -> list[bytes]:
    """Its tokens up to the body, so that layout, comments and most decorators do not count."""
    parsed = block.parsed
    spec = parsed.spec
    words: list[bytes] = []
    for leaf in leaves(block.site.node, spec.comments | spec.decorators | spec.strings, _head_end(block)):
        word = parsed.source[leaf.start_byte : leaf.end_byte]
        if leaf.type in spec.decorators and word.strip().decode(errors="replace") not in spec.signature_decorators:
            continue
        if word == b")" and words[-1:] == [b","]:
            words.pop()
        if leaf.type not in spec.comments:
            words.append(word)
    while words and words[-1] in (b";", b"end", b"=", b""):
        words.pop()
    return words
