"""One move of top-level definitions to another file, while it is being worked out.

It holds the texts as they become and the places to ask about. What a language must add, which is mostly imports, is
up to its `DefinitionMover`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import pairwise

from lspedit.refactor.analysis import Analysis
from lspedit.refactor.model.lists import lines_before
from lspedit.refactor.model.loading import Load
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.results import Refusal
from lspedit.syntax.blocks.edits import BlockOp, block_edits
from lspedit.syntax.blocks.members import Block
from lspedit.syntax.parsing import Parsed, parse
from lspedit.text.change import Change, in_order
from lspedit.text.diff import between, changed_lines
from lspedit.text.document import Document, Edit, readable

_REMARK = re.compile(rb"""(\w+)(?:[\s,}]+from ["'][^"']*|[^\w#/]*?)[^\w#/]*?([ \t]+)((?:#|//) .*)""")


class Extraction:
    def __init__(self, analysis: Analysis, blocks: Sequence[Block], dest: str, reexports: bool) -> None:
        """`blocks` are of one file, in the order of its text."""
        self.analysis, self.snapshot = analysis, analysis.snapshot
        self.blocks, self.parsed = blocks, blocks[0].parsed
        self.source, self.dest, self.reexports = self.parsed.path, dest, reexports
        self.names = list(dict.fromkeys(block.name for block in blocks))
        self.workspace = Relocation(self.snapshot, {})
        self.questions: list[Reference] = []
        """These name the texts from before the move."""
        self._texts: dict[str, Document] = {}

    def original(self, path: str) -> Document:
        return self.workspace.document(path)

    def text(self, path: str) -> Document:
        """As far as the move has got."""
        return self._texts.get(path) or self.original(path)

    def tree(self, path: str) -> Parsed:
        if (parsed := parse(path, self.text(path))) is None:
            raise Refusal("too_large", f"{path} cannot be parsed, so its imports are unknown. Edit it with `write`.")
        return parsed

    def edit(self, path: str, edits: Iterable[Edit]) -> None:
        self._texts[path] = self.text(path).edited(in_order(path, self.text(path), edits))

    def ask(self, path: str, start: int, reason: str, end: int = 0, new: str | None = None) -> None:
        """`new` is the text that would settle it, where there is one."""
        self.questions.append(Reference(path, start, max(start, end), new, "unresolved", reason))

    def moves(self, offset: int) -> bool:
        """Whether an offset of the source lies in what moves."""
        return any(block.start <= offset < block.end for block in self.blocks)

    def refuse_collision(self, name: str, path: str, offset: int) -> None:
        place = f"{path}:{self.original(path).line_at(offset)}"
        raise Refusal("exists", f"`{name}` already means something else at {place}. Rename one of the two first.")

    def take_out(self, changes: Iterable[Edit] = ()) -> list[str]:
        """Removes the blocks from the source, which must be as it was, and returns their texts with some changes."""
        results = block_edits(self.parsed, [BlockOp("delete", block) for block in self.blocks])
        self.edit(self.source, (edit for result in results for edit in result.edits))
        data, changes, texts = self.parsed.document.data, sorted(changes), []
        for start, end in dict.fromkeys((block.start, block.end) for block in self.blocks):
            inside = (Edit(a - start, b - start, new) for a, b, new in changes if start <= a and b <= end)
            texts.append(readable(b"\n".join(Document(data[start:end]).edited(inside).data.splitlines())))
        return texts

    def put_in(self, texts: Sequence[str], before: int | None = None) -> None:
        """Adds top-level code to the destination, before the statement at an offset or else at its end."""
        document, blank = self.text(self.dest), "\n" * self.parsed.spec.top_spacing
        whole = texts[0]
        for earlier, later in pairwise(texts):
            is_tight = "\n" not in earlier and (
                earlier[:20] == later[:20] or ("\n" not in later and later[-1] not in ".}")
            )
            whole += "\n" + blank * (not is_tight) + later
        if before is not None:
            above = document.data[len(document.data[:before].rstrip()) : before]
            gap = blank[max(above.count(b"\n") - 1, 0) :] if document.line_at(before) > 1 else ""
            self.edit(self.dest, [lines_before(document, document.line_at(before), gap + whole + blank)])
            return
        last = document.line_at(len(document.data.rstrip()) - 1) if document.text.strip() else 0
        gap = blank[max(document.line_count - last, 0) :] if last else ""
        self.edit(self.dest, [lines_before(document, document.line_count + 1, gap + whole)])

    def carry_remarks(self) -> None:
        """The comment that ended an import's line goes to the new line that has its last name."""
        for path in list(self._texts):
            old = self.original(path)
            gone = (line for hunk in changed_lines(old, self.text(path)) for line in range(*hunk[:2]))
            for found in filter(None, (_REMARK.search(old.line(line)) for line in gone)):
                if not any(found[3] in self.text(each).data for each in (path, self.dest)):
                    self._put_remark(path if path != self.source else self.dest, found[1], found[2] + found[3])

    def _put_remark(self, path: str, name: bytes, remark: bytes) -> None:
        text, word = self.text(path), re.compile(rb"\b%b\b" % re.escape(name))
        come = (line for hunk in changed_lines(self.original(path), text) for line in range(*hunk[2:]))
        if line := next((each for each in come if word.search(text.line(each))), None):
            self.edit(path, [Edit(text.line_end(line), text.line_end(line), remark)])

    def change(self) -> Change:
        """A new file gets the source's line endings, and one that was emptied on the way its own again."""
        files = []
        for path, text in self._texts.items():
            before = self.snapshot.document(path)
            if b"\r" not in text.data:
                text = Document(text.data.replace(b"\n", (before or self.parsed.document).newline))
            files.append(between(path, before, text))
        return Change(tuple(file for file in files if not file.is_idle))


class DefinitionMover(ABC):
    def __init__(self, move: Extraction) -> None:
        self.move = move
        self.kept: set[str] = set()
        """The names that the source still has after the move, as imports."""

    @abstractmethod
    def run(self) -> None:
        """Make the move's edits, and ask what it cannot vouch for."""

    def ask_about_circle(self) -> bool:
        """Called where imports would fail in a circle. Says whether it has asked, with better advice than that."""
        return False

    def loads(self, path: str, document: Document) -> Sequence[Load]:
        """The project's modules that a module loads as it starts, in order."""
        return ()

    def libraries(self, path: str, document: Document) -> set[str]:
        """The packages that must be installed for a module to load."""
        return set()

    def is_bound(self, path: str, document: Document, name: str, offset: int) -> bool:
        """Whether a module that has run up to an offset has a name."""
        return False

    def acts_on_loading(self, path: str, document: Document) -> bool:
        """Whether loading a module does more than define its own names."""
        return False
