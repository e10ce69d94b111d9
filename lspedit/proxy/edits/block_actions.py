"""Code actions on the block at the cursor, which need no server."""

from collections.abc import Iterator

from lspedit.proxy.buffers.proof import editor_edits
from lspedit.proxy.peer import Json
from lspedit.results import Refusal
from lspedit.syntax.blocks.edits import BlockOp, block_edits
from lspedit.syntax.blocks.find import Block, blocks, find_blocks
from lspedit.syntax.parsing import Parsed
from lspedit.text.change import in_order
from lspedit.text.document import readable

KIND = "refactor.rewrite"


def block_actions(parsed: Parsed, uri: str, line: int, for_neovim: bool = False) -> Iterator[Json]:
    try:
        block = find_blocks(parsed, line)[0]
    except Refusal:
        return
    for title, ops in _choices(parsed, block):
        try:
            edits = in_order(parsed.path, parsed.document, (e for each in block_edits(parsed, ops) for e in each.edits))
        except Refusal:
            continue
        yield {
            "title": title,
            "kind": KIND,
            "edit": {"changes": {uri: editor_edits(parsed.document, edits, for_neovim)}},
        }


def _choices(parsed: Parsed, block: Block) -> Iterator[tuple[str, list[BlockOp]]]:
    named = f"{'section' if block.kind == 'heading' else block.kind} {block.name}"
    siblings = block.parent.children if block.parent else blocks(parsed)
    above = next((each for each in reversed(siblings) if each.end <= block.start), None)
    below = next((each for each in siblings if each.start >= block.end), None)
    for direction, other in (("up", above), ("down", below)):
        if other:
            swap = [BlockOp("replace", one, _text(two), keep=False) for one, two in ((block, other), (other, block))]
            yield f"Move {named} {direction}", swap
    yield f"Duplicate {named}", [BlockOp("insert_after", block, _text(block))]
    yield f"Delete {named}", [BlockOp("delete", block)]


def _text(block: Block) -> str:
    """At its own depth, as block ops take it."""
    document = block.parsed.document
    lead = document.data[document.line_start(block.first_line) : block.start]
    return readable((b"" if lead.strip() else lead) + document.data[block.start : block.end])
