"""Moves definitions between the files of one Go package, where only the two files' imports change."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from lspedit.refactor.model.extraction import DefinitionMover
from lspedit.refactor.model.lists import lines_before, without_statement
from lspedit.results import Refusal
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import TEXT, find_occurrences
from lspedit.syntax.parsing import Parsed
from lspedit.text.document import Edit, readable

_CONSTRAINT = re.compile(r"(?m)^//go:build .*")
_BUILT_APART = re.compile(r"(_(linux|darwin|windows|\w+bsd|solaris|js|wasm|amd64|386|arm(64)?))*(_test)?\.go$")
_VERSION = re.compile(r"[/.]v\d+$")


class _Import(NamedTuple):
    name: str
    text: str
    node: Node


def _imports(parsed: Parsed) -> Iterator[_Import]:
    pending = [node for node in reversed(parsed.root.named_children) if node.type == "import_declaration"]
    while pending:
        node = pending.pop()
        if node.type != "import_spec":
            pending += reversed(node.named_children)
            continue
        # A package is nearly always named as the end of its path. The server's check finds one that is not.
        last = _VERSION.sub("", text_of(node.child_by_field_name("path")).strip('"`')).rpartition("/")[2]
        name = text_of(node.child_by_field_name("name")) or re.sub(r"^go-|[-.]go$|-", "", last)
        yield _Import(name, text_of(node), node)


def _package_clause(parsed: Parsed) -> Node | None:
    return next((node for node in parsed.root.named_children if node.type == "package_clause"), None)


def _uses(parsed: Parsed, each: _Import) -> list[int]:
    data = parsed.document.data
    if each.text == '_ "embed"':
        return [match.start() for match in re.finditer(rb"//go:embed ", data)]
    same = find_occurrences(parsed.path, parsed.document, each.name) if each.name.isidentifier() else ()
    return [use.start for use in same if use.role not in (*TEXT, "member") and data.startswith(b".", use.end)]


class GoMover(DefinitionMover):
    def run(self) -> None:
        move = self.move
        self._begin_dest()
        self._ask_about_order()
        needed = [each for each in _imports(move.parsed) if any(map(move.moves, _uses(move.parsed, each)))]
        move.put_in(move.take_out())
        for each in needed:
            self._add(each)
            self._drop_if_unused(each.text)

    def _begin_dest(self) -> None:
        move, text = self.move, self.move.parsed.document.text
        clause, constraints = _package_clause(move.parsed), _CONSTRAINT.findall(text)
        if move.snapshot.document(move.dest) is None:
            head = "\n\n".join([*(each.strip() for each in constraints), text_of(clause)])
            move.edit(move.dest, [Edit(0, 0, f"{head}\n".encode())])
        dest = move.tree(move.dest)
        is_beside = posixpath.dirname(move.source) == posixpath.dirname(move.dest)
        if not is_beside or text_of(_package_clause(dest)) != text_of(clause):
            advice = f"Name a file beside {move.source}, or move the code with `write`."
            raise Refusal("invalid", f"In Go, definitions move only within their package. {advice}")
        builds = [
            (_BUILT_APART.search(each.path), [line.strip() for line in _CONSTRAINT.findall(each.document.text)])
            for each in (move.parsed, dest)
        ]
        if len({(suffix and suffix[0], *lines) for suffix, lines in builds}) > 1:
            move.ask(move.source, move.blocks[0].name_start, f"{move.dest} is built under other conditions")

    def _ask_about_order(self) -> None:
        move = self.move
        for block in move.blocks:
            if block.path == "init" or (block.kind == "variable" and re.search(r"=.*\w\(", text_of(block.definition))):
                move.ask(move.source, block.name_start, "runs at the start, in the order of the names of the files")
        for each in _imports(move.parsed):
            if each.name in (".", "C"):
                move.ask(move.source, each.node.start_byte, "an import that the moved code may need, and cannot share")

    def _add(self, wanted: _Import) -> None:
        move, dest = self.move, self.move.tree(self.move.dest)
        document, present = dest.document, list(_imports(dest))
        if any(each.text == wanted.text for each in present):
            return
        if rival := next((each for each in present if each.name == wanted.name != "_"), None):
            move.refuse_collision(wanted.name, move.dest, rival.node.start_byte)
        if not present:
            clause = _package_clause(dest)
            line = document.line_at(clause.end_byte if clause else 0) + 1
            move.edit(move.dest, [lines_before(document, line, f"\nimport {wanted.text}")])
            return
        earlier = [each for each in present if _order(each) < _order(wanted)]
        later = [each for each in present if _order(each) > _order(wanted) and _order(each)[0] == _order(wanted)[0]]
        neighbour = later[0] if later else earlier[-1] if earlier else present[0]
        gap, is_before = "\n" * (_order(neighbour)[0] != _order(wanted)[0]), neighbour not in earlier
        if neighbour.node.parent and neighbour.node.parent.type == "import_declaration":
            first, second = (wanted, neighbour) if is_before else (neighbour, wanted)
            group = f"(\n\t{first.text}\n{gap}\t{second.text}\n)".encode().replace(b"\n", document.newline)
            move.edit(move.dest, [Edit(*neighbour.node.byte_range, group)])
        else:
            text = f"\t{wanted.text}{gap}" if is_before else f"{gap}\t{wanted.text}"
            move.edit(
                move.dest, [lines_before(document, document.line_at(neighbour.node.start_byte) + (not is_before), text)]
            )

    def _drop_if_unused(self, text: str) -> None:
        parsed = self.move.tree(self.move.source)
        for each in _imports(parsed):
            if each.text == text and not _uses(parsed, each):
                node = each.node
                while node.parent and node.parent != parsed.root and node.parent.named_child_count == 1:
                    node = node.parent
                edit = without_statement(parsed.document, *node.byte_range)
                # A group's blank line goes with its last import.
                before, after = parsed.document.data[: edit.start], parsed.document.data[edit.end :]
                start = len(before.rstrip()) + len(parsed.document.newline) if after.startswith(b")") else edit.start
                end = edit.end + len(after) - len(after.lstrip(b"\r\n")) if before.rstrip().endswith(b"(") else edit.end
                self.move.edit(parsed.path, [Edit(start, end, b"")])
                return


def _order(each: _Import) -> tuple[bool, str]:
    """The standard library comes first."""
    path = readable((each.node.child_by_field_name("path") or each.node).text or b"")
    return "." in path.partition("/")[0], path
