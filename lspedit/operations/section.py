"""Turns the ops of one section into edits, and checks that they replace only lines that were shown."""

from collections.abc import Callable, Sequence

from lspedit.arguments import (
    Append,
    BlockOp,
    CreateFile,
    Delete,
    DeleteBlock,
    InsertAfter,
    InsertAfterBlock,
    InsertBefore,
    InsertBeforeBlock,
    LineOp,
    Op,
    Prepend,
    Replace,
    ReplaceBlock,
    ReplaceText,
    line_or_name,
)
from lspedit.operations.selectors import check_range, parsed_or_refuse
from lspedit.pipeline.call import Receipt
from lspedit.pipeline.guards import REWRITE_LINES, REWRITE_SHARE
from lspedit.text.change import in_order
from lspedit.text.content import content_lines, keep_open_end, replace_lines
from lspedit.text.coverage import Coverage, Span
from lspedit.text.diff import differences
from lspedit.text.document import Document, Edit
from lspedit.text.quoted import replace_quoted
lazy from lspedit.syntax.blocks import edits as blocks
lazy from lspedit.syntax.blocks.find import find_block


class SectionEdits:
    """The edits that some ops make of one version, with what there is to say about them."""

    def __init__(self, path: str, receipt: Receipt, ops: Sequence[Op], renumber: Callable[[int], int]) -> None:
        self._path = path
        self._document = receipt.document
        self._renumber = renumber
        self.replaced: list[Span] = []
        """The lines that line and block ops replace or delete."""
        self._anchors: list[Span] = []
        self.notes: list[str] = []
        self.edits = self._edits_of(ops)
        needed = Coverage(self.replaced + self._anchors)
        self.unseen = needed - receipt.coverage

    def _edits_of(self, ops: Sequence[Op]) -> tuple[Edit, ...]:
        path, document = self._path, self._document
        from_blocks = iter(self._block_edits([op for op in ops if isinstance(op, BlockOp)]))
        by_line: list[Edit] = []
        others: list[Edit] = []
        for op in ops:
            if isinstance(op, ReplaceText):
                others += replace_quoted(path, document, op.old, op.new, op.all)
            elif isinstance(op, BlockOp):
                others += next(from_blocks)
            elif isinstance(op, LineOp):
                (by_line if document.ends_open else others).append(self._line_edit(op))
        closes_end = any(edit.end == len(document.data) and edit.new.endswith((b"\n", b"\r")) for edit in others)
        if by_line and not closes_end:
            by_line = [*keep_open_end(document, in_order(path, document, by_line))]
        return in_order(path, document, others + by_line)

    def _line_edit(self, op: LineOp) -> Edit:
        document = self._document
        lines = [] if isinstance(op, Delete) else content_lines(op.content)
        match op:
            case Replace() | Delete():
                first, last = self._renumber(op.start), self._renumber(op.end)
                check_range(self._path, document, first, last)
                self.replaced.append((first, last))
                if lines:
                    self._hint_at_smaller_edits(first, last, lines)
                return replace_lines(document, first, last, lines)
            case InsertBefore() | InsertAfter():
                line = self._renumber(op.line)
                check_range(self._path, document, line, line)
                self._anchors.append((line, line))
                before = line + isinstance(op, InsertAfter)
            case Prepend():
                before = 1
            case Append() | CreateFile():
                before = document.line_count + 1
        if not document.line_count:
            # An empty file has no line ending of its own yet, so the content's stand.
            given = Document(op.content.encode())
            return Edit(document.start, document.start, given.data + given.newline * given.ends_open)
        return replace_lines(document, before, before - 1, lines)

    def _hint_at_smaller_edits(self, first: int, last: int, lines: list[bytes]) -> None:
        total, replaced = self._document.line_count, last - first + 1
        if replaced < REWRITE_SHARE * total or total > REWRITE_LINES:
            return
        old = [self._document.line(line) for line in range(first, last + 1)]
        changed = sum(hunk.old_end - hunk.old_start for hunk in differences(old, lines))
        if changed < REWRITE_SHARE * total:
            self.notes.append(f"Hint: only {changed} of {total} lines changed; smaller edits are shorter and safer.")

    def _block_edits(self, ops: list[BlockOp]) -> list[list[Edit]]:
        if not ops:
            return []

        parsed = parsed_or_refuse(self._path, self._document)
        resolved = []
        for op in ops:
            block = find_block(parsed, self._block_address(op.at))
            match op:
                case ReplaceBlock():
                    resolved.append(blocks.BlockOp("replace", block, op.content, op.keep))
                case DeleteBlock():
                    resolved.append(blocks.BlockOp("delete", block))
                case InsertBeforeBlock():
                    resolved.append(blocks.BlockOp("insert_before", block, op.content))
                case InsertAfterBlock():
                    resolved.append(blocks.BlockOp("insert_after", block, op.content))
        results = blocks.block_edits(parsed, resolved)
        self.replaced += (result.needs for result in results if result.needs)
        self.notes += (result.note for result in results if result.note)
        return [result.edits for result in results]

    def _block_address(self, given: str | int) -> str | int:
        """An `at` as the syntax package takes it. Callers often leave out the `#`."""
        if isinstance(at := line_or_name(given), int):
            return self._renumber(at)
        return at if at.startswith("#") else f"#{at}"
