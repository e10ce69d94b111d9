"""Shapes edits for an editor, so that its cursors, marks and final newline stay where they are."""

from collections.abc import Iterator, Sequence

from lspedit.lsp.rpc import Json
from lspedit.lsp.workspace_edit import text_edits, token_edits
from lspedit.text.change import FileChange
from lspedit.text.document import Document, Edit


def editor_edits(before: Document, edits: Sequence[Edit], for_neovim: bool) -> list[Json]:
    """Edits as an editor should get them: small, so that cursors, marks and folds stay where they are."""
    small = token_edits(before, edits)
    if for_neovim:
        small = _clear_of_final_newline(before, before.edited(edits), tuple(_after_the_line_above(before, small)))
    return text_edits(FileChange("", before, small), "utf-16")


def _after_the_line_above(before: Document, edits: Sequence[Edit]) -> Iterator[Edit]:
    """Neovim leaves its cursor in front of an insert, so new lines at column 0 would catch the next keystrokes."""
    free_from = 0
    for start, end, new in edits:
        line = before.line_at(start)
        if start == end == before.line_start(line) and line > 1 and (above := before.line_end(line - 1)) >= free_from:
            ending = before.data[above:start]
            if new.endswith(ending):
                start, end, new = above, above, ending + new.removesuffix(ending)
        free_from = end
        yield Edit(start, end, new)


def _clear_of_final_newline(before: Document, after: Document, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
    """The same change, made before the final newline. Neovim adds or drops a line where an edit reaches past it.

    It is not for VS Code, where an insert at the end of the last line would carry the cursor along.
    """
    if not edits or before.ends_open or after.ends_open or not before.data or not after.data:
        return edits
    old_end, new_end = before.line_end(before.line_count), after.line_end(after.line_count)
    kept = list(edits)
    while kept and kept[-1].end > old_end:
        kept.pop()
    while len(kept) < len(edits):
        growth = sum(len(new) - (end - start) for start, end, new in kept)
        start = min(edits[len(kept)].start, old_end, new_end - growth)
        if not kept or kept[-1].end <= start:
            return (*kept, Edit(start, old_end, after.data[start + growth : new_end]))
        kept.pop()
    return edits
