"""Finds blocks by name, by line and by offset.

In prose, a heading's section runs to the next heading of its level or above.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

from tree_sitter import Node
lazy from rapidfuzz.fuzz import ratio

from lspedit.results import Refusal
from lspedit.syntax import tokens
from lspedit.syntax.blocks.bounds import Bounds, Part, leading_parts
from lspedit.syntax.blocks.members import CALLABLE_KINDS, Block, Site, members, name_between, selected_names
from lspedit.syntax.parsing import Parsed
from lspedit.syntax.spec import Rule
from lspedit.syntax.tokens import Span, before_space, past_indent, past_space
from lspedit.text.wording import abridged

__all__ = ["Block", "block_named_at", "blocks", "blocks_ending_in", "find_block", "find_blocks", "peers", "walk"]

_LISTED = 12
_SEARCHES_BEFORE_INDEX = 50
_RULE = Rule("heading", body="")
_CLOSING_MARKS = re.compile(rb"[ \t]#+$")


def blocks(parsed: Parsed, spans: Sequence[Span] | None = None) -> list[Block]:
    """The top-level blocks: all, or at least those that meet some sorted spans."""
    if spans is not None and not parsed.spec.headings:
        return members(parsed, None, [parsed.root], spans)
    if "blocks" not in parsed.memo:
        parsed.memo["blocks"] = sections(parsed) if parsed.spec.headings else members(parsed, None, [parsed.root], None)
    return list(sections_in(parsed.memo["blocks"], spans))


def peers(block: Block, spans: Sequence[Span] | None = None) -> list[Block]:
    """The blocks that have the same parent, itself among them: all, or at least those that meet some sorted spans."""
    if block.parent is None:
        return blocks(block.parsed, spans)
    return block.parent.children if spans is None else block.parent.children_in(spans)


def walk(
    parsed: Parsed, spans: Sequence[Span] | None = None, enters: Callable[[Block], bool] = lambda block: True
) -> Iterator[Block]:
    """Blocks at every depth, in the order of the text."""
    pending = blocks(parsed, spans)[::-1]
    while pending:
        yield (block := pending.pop())
        if enters(block):
            pending += reversed(block.children if spans is None else block.children_in(spans))


def block_named_at(parsed: Parsed, offset: int) -> Block | None:
    around = walk(parsed, [(max(offset - 1, 0), offset + 1)])
    return next((block for block in around if block.name_start <= offset <= block.name_end), None)


def blocks_ending_in(parsed: Parsed, name: str) -> list[Block]:
    """At any depth, though one has the whole name."""
    for path in _spellings(parsed, name, name):
        if found := [each for each in walk(parsed, _places_of_last_word(parsed, path)) if _ends(each.names, path)]:
            return found
    return []


def find_blocks(parsed: Parsed, at: str | int) -> list[Block]:
    """Every block that `at` may mean: "#name", "#Outer.inner", "## Heading" or a line."""
    if isinstance(at, int):
        return _on_line(parsed, at)
    if parsed.spec.headings and (heading := re.fullmatch(r"(#{1,6})\s+(.*?)\s*", at)):
        level, name = len(heading[1]), heading[2]
        found = _ending_in(name, (b for b in walk(parsed) if isinstance(b, Section) and b.level == level))
    else:
        name = at.removeprefix("#").strip()
        found = next(filter(None, (_by_path(parsed, path) for path in _spellings(parsed, at, name))), [])
    if not found:
        raise _not_found(parsed, at, name)
    return found


def find_block(parsed: Parsed, at: str | int) -> Block:
    found = find_blocks(parsed, at)
    if len(found) > 1 and isinstance(at, str):
        found = _main_definition(found)
    if len({block.site.node.id for block in found}) > 1:
        have_own_names = len({block.path for block in found}) == len(found)
        advice = "Give one of these names" if have_own_names else "Give the line of the one you mean as `at`"
        subject = f"line {at} starts" if isinstance(at, int) else f"{at} names"
        raise Refusal("ambiguous", f"{parsed.path}: {subject} {len(found)} blocks: {_listing(found)}. {advice}.")
    return found[0]


def _main_definition(found: list[Block]) -> list[Block]:
    """A type wins over its `impl`s and constructors, and a function over its one prototype."""
    paths = {block.names for block in found}
    main = [block for block in found if not block.rule.secondary]
    main = [block for block in main if block.kind not in CALLABLE_KINDS or block.names[:-1] not in paths]
    if len(main) != 1 or any(block.names[: len(main[0].names)] != main[0].names for block in found):
        return found
    return found if main[0].kind in CALLABLE_KINDS and len(found) > 2 else main


def _spellings(parsed: Parsed, at: str, name: str) -> Iterable[str]:
    """The name as given; with its `#`, as CSS ids and private members have; and with `::` or `[0]` read as dots."""
    if parsed.language.is_code:
        # As documentation writes it: Go's `(*T).f`, `A<T>::f`, Ruby's `A#f` and `self.f`, and `f()`.
        bare = re.sub(r"^\(\*?(\w+)\)|(?<=\w)(?:<[\w, ]+>|\[[\w, ]+\]|\(\)$)|\bself\.", r"\1", name)
        dotted = re.sub(r"(?:::|->|[:\\.]|(?<=\w)#|^(?=\$))\$?", ".", bare)
    else:
        dotted = re.sub(r"\[(\d+)\]", r".\1", name)
    unquoted = re.sub(r"""["']""", "", dotted).removeprefix(".")
    return dict.fromkeys((name, at, unquoted, name.lstrip("# ") if parsed.spec.headings else name))


def _by_path(parsed: Parsed, path: str) -> list[Block]:
    parsed.memo["searches"] = parsed.memo.get("searches", 0) + 1
    if parsed.memo["searches"] > _SEARCHES_BEFORE_INDEX and (indexed := _ending_in(path, _index(parsed).get(path, ()))):
        return indexed
    spans = _places_of_last_word(parsed, path)
    on_the_way = walk(parsed, spans, lambda block: path.startswith(f"{block.path}."))
    if whole := [block for block in on_the_way if block.path == path]:
        return whole
    candidates = list(walk(parsed, spans))
    if found := _ending_in(path, candidates):
        return found
    # A heading's link is in lower case, so it need not stand in the text.
    return [block for block in (walk(parsed) if parsed.spec.headings else candidates) if _is_also_called(block, path)]


def _index(parsed: Parsed) -> dict[str, list[Block]]:
    """Every block under each ending of its path, so that a call with many ops does not search the text for each."""
    index: dict[str, list[Block]] = parsed.memo.setdefault("index", {})
    if not index:
        for block in walk(parsed):
            for first in range(len(block.names)):
                index.setdefault(".".join(block.names[first:]), []).append(block)
    return index


def _places_of_last_word(parsed: Parsed, path: str) -> list[Span] | None:
    """A block's name stands in its text, so only the nodes that hold it need a look. An index does not."""
    words = re.findall(r"\w+", path.rpartition(".")[2])
    if not words or words[-1].isdigit():
        return None
    source, word, spans = parsed.source, words[-1].encode(), []
    end = 0
    while (start := source.find(word, end)) >= 0:
        end = start + len(word)
        if not source[start - 1 : start].isalnum() and not source[end : end + 1].isalnum():
            spans.append((start, end))
    return spans


def _ending_in(path: str, candidates: Iterable[Block]) -> list[Block]:
    found = [block for block in candidates if _ends(block.names, path)]
    return [block for block in found if block.path == path] or found


def _ends(names: Sequence[str], path: str) -> bool:
    return path.endswith(names[-1]) and any(".".join(names[first:]) == path for first in range(len(names)))


def _is_also_called(block: Block, path: str) -> bool:
    """By another name or its link, or by its path without backticks, emphasis, `companion` or list indexes."""
    aliases = selected_names(block.parsed, block.definition, block.rule.alias)
    if any(_ends((*block.names[:-1], *alias.parts), path) for alias in aliases):
        return True
    if block.parsed.language.is_code:
        return _ends([name.strip("`") for name in block.names if name != "companion"] or block.names, path)
    if block.kind == "heading":
        link = re.sub(r"[^\w -]", "", block.name.lower()).replace(" ", "-")
        return link == path or _ends([re.sub(r"[*`]", "", name) for name in block.names], path)
    return block.kind == "key" and _ends([*(name for name in block.names[:-1] if not name.isdigit()), block.name], path)


def _on_line(parsed: Parsed, line: int) -> list[Block]:
    document = parsed.document
    if not 1 <= line <= document.line_count:
        raise Refusal("not_found", f"{parsed.path} has {document.line_count} lines, so no block is at line {line}.")
    start, end = document.line_start(line), document.line_end(line)
    # Comments and decorators may lie outside the node of their block.
    reach = max(tokens.code_before(parsed, start) - 2, 0), max(end, _code_from(parsed, start) + 1)
    around = [block for block in walk(parsed, [reach]) if block.start <= end and block.end > start]
    starting = [b for b in around if any(start <= at <= end for at in (b.start, b.bounds.core, b.name_start))]
    found = starting or around
    if not found:
        near = sorted(blocks(parsed), key=lambda block: min(abs(block.first_line - line), abs(block.last_line - line)))
        hint = f" The nearest: {_listing(near[:3])}." if near else ""
        raise Refusal("not_found", f"{parsed.path}: line {line} is in no block.{hint} A line op can edit any line.")
    parents = {id(block.parent) for block in found}
    return [block for block in found if id(block) not in parents]


def _code_from(parsed: Parsed, offset: int) -> int:
    """Where the definition starts that the comment or decorator at an offset leads up to."""
    offset = tokens.past_space(parsed.source, offset)
    around = (node for node in tokens.nodes_at(parsed.root, offset) if node.type in parsed.spec.decorators)
    return leading_parts(parsed, next((node.start_byte for node in around), offset))[1]


def _listing(found: Sequence[Block]) -> str:
    return abridged(found, _LISTED, _with_line)


def _with_line(block: Block) -> str:
    return f"#{block.path} (line {block.parsed.document.line_at(block.bounds.core)})"


def _not_found(parsed: Parsed, at: str, name: str) -> Refusal:
    wanted = name.casefold()
    last = wanted.rpartition(".")[2]

    def likeness(block: Block) -> float:
        own = block.name.casefold()
        contained = 70 if len(last) > 2 and last in own else 0
        return max(ratio(wanted, block.path.casefold()), ratio(wanted, own), ratio(last, own) - 1, contained)

    near = [block for block in sorted(walk(parsed), key=likeness, reverse=True)[:5] if likeness(block) >= 65]
    if near:
        hint = f"Did you mean {_listing(near)}?"
    elif top := blocks(parsed):
        hint = f"It has {_listing(top)}."
    else:
        hint = "It has no blocks: address it by lines."
    if parsed.root.has_error:
        hint += " A syntax error may hide the block; a line op works anywhere."
    return Refusal("not_found", f"{parsed.path}: no block is named {at}. {hint}")


class Section(Block):
    def __init__(self, parsed: Parsed, parent: Section | None, heading: Node, level: int) -> None:
        title = next((child for child in heading.children if child.type == "title"), None)
        title = title or heading.child_by_field_name("heading_content")
        start, end = title.byte_range if title else (heading.start_byte, heading.start_byte)
        start, end = past_indent(parsed.source, start), max(start, before_space(parsed.source, end))
        if closing := _CLOSING_MARKS.search(parsed.source, start, end):
            end = before_space(parsed.source, closing.start())
        name = name_between(parsed, start, end)
        super().__init__(parsed, parent, Site(heading, parsed.root), heading, _RULE, "heading", name)
        self.level = level
        self.children = []

    def close(self, offset: int) -> None:
        source = self.parsed.source
        start = past_space(source, max(self.definition.start_byte, self.parsed.document.start))
        end = past_indent(source, before_space(source, offset))
        self.bounds = Bounds(_labels_of(self.parsed, self.definition), start, end, end, end)

    def children_in(self, spans: Sequence[Span] | None) -> list[Block]:
        return sections_in(self.children, spans)


def _labels_of(parsed: Parsed, heading: Node) -> list[Part]:
    """Those that stand above a heading, and make it the target of links."""
    labels, above = list[Part](), heading.prev_named_sibling if parsed.spec.decorators else None
    while above and above.type in parsed.spec.decorators and not above.child_by_field_name("link"):
        labels.insert(0, Part(above.start_byte, before_space(parsed.source, above.end_byte), is_comment=False))
        above = above.prev_named_sibling
    return labels


def sections_in(siblings: list[Block], spans: Sequence[Span] | None) -> list[Block]:
    """Those from the first span to the last."""
    if not spans:
        return siblings if spans is None else []
    first = bisect_left(siblings, spans[0][0], key=lambda section: section.end)
    return siblings[first : bisect_right(siblings, spans[-1][1], key=lambda section: section.start)]


def sections(parsed: Parsed) -> list[Block]:
    top: list[Block] = []
    open_sections: list[Section] = []
    for heading, level in _headings(parsed):
        while open_sections and open_sections[-1].level >= level:
            open_sections.pop().close(min([heading.start_byte, *(each.start for each in _labels_of(parsed, heading))]))
        parent = open_sections[-1] if open_sections else None
        open_sections.append(Section(parsed, parent, heading, level))
        (parent.children if parent else top).append(open_sections[-1])
    for section in open_sections:
        section.close(len(parsed.source))
    return top


def _headings(parsed: Parsed) -> Iterator[tuple[Node, int]]:
    """Those in quotes, lists and code are not the document's own."""
    spec, pending = parsed.spec, parsed.root.named_children[::-1]
    adornments: dict[tuple[bool, bytes], int] = {}
    while pending:
        node = pending.pop()
        if node.type in spec.transparent or node.is_error:
            pending += reversed(node.named_children)
        elif spec.headings.get(node.type) == 0:
            text = parsed.source[node.start_byte : node.end_byte].strip()
            yield node, adornments.setdefault((text.count(b"\n") > 1, text[-1:]), len(adornments) + 1)
        elif node.type in spec.blocks:
            yield node, next((spec.headings[mark.type] for mark in node.children if mark.type in spec.headings), 1)
