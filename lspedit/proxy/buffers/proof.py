"""An edit that was sent to a buffer, and what the text that comes back says of it."""

from collections.abc import Iterator, Sequence

from lspedit.documents.attachment import fingerprint
from lspedit.lsp.edits import text_edits
from lspedit.lsp.tokens import token_edits
from lspedit.proxy.buffers.mirror import Buffer, Update
from lspedit.proxy.buffers.version import Version
from lspedit.proxy.peer import Json
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document, Edit
from lspedit.text.merge import rebased
from lspedit.text.sync import SyncedText, synced

# Keystrokes may follow an edit in one notification. Each costs a look at the whole text, so not too many.
_TRAILING_CHANGES = 1000


def passes_through(update: Update, earlier: Version | None, wanted: bytes) -> bool:
    """Whether the text had this fingerprint at the end of an update, or on the way there."""
    if update.version is None:
        return False
    if fingerprint(update.version.document()) == wanted:
        return True
    if earlier and len(update.changes) > 1:
        text = SyncedText(earlier.document())
        for left, change in enumerate(update.changes[:-1], 1 - len(update.changes)):
            text.apply(change)
            if -left <= _TRAILING_CHANGES and fingerprint(text.document()) == wanted:
                return True
    return False


class Attempt:
    """One `workspace/applyEdit`, and all that has become of the buffer since."""

    def __init__(self, buffer: Buffer, version: Version, edits: Sequence[Edit], for_neovim: bool) -> None:
        before = version.document()
        self.buffer = buffer
        self.versions = [version]
        self.closed = False
        self._expected = before.edited(edits)
        self._file = FileChange(buffer.uri, before, tuple(edits))
        self.lsp_edits = editor_edits(before, edits, for_neovim)

    def is_proven_by(self, update: Update) -> bool:
        if update.buffer is not self.buffer or update.version is self.versions[0]:
            return False
        if update.version is None:
            self.closed = True
            return False
        self.versions.append(update.version)
        return passes_through(update, self.versions[-2], fingerprint(self._expected))

    def shows_amid_typing(self) -> bool:
        """For an editor that sends whole texts, in which the edit and the next keystrokes are one change."""
        current = self.versions[-1].document()
        return rebased(self._file, current) is None and rebased(self.undoing(), current) is not None

    def undoing(self) -> FileChange:
        return between(self.buffer.uri, self._expected, self._file.before)

    def misplaced(self) -> FileChange | None:
        """What takes the edit back, if the editor ignored its version and applied it to a later text."""
        changes = [{"range": edit["range"], "text": edit["newText"]} for edit in reversed(self.lsp_edits)]
        texts = [version.document() for version in self.versions[1:]]
        for index, text in enumerate(texts[:-1]):
            if (garbled := synced(text, changes)) != text and garbled in texts[index + 1 :]:
                return between(self.buffer.uri, garbled, text)
        return None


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
