"""What Python code may lose by moving to another module, though every import is right.

global count                 the other module would keep a copy
mock.patch("shapes.time")    replaces a name that the moved code no longer looks up there
@register                    runs only if something still loads the new module
"""

import re
from posixpath import basename, dirname

from tree_sitter import Node

from lspedit.refactor.model.extraction import Extraction
from lspedit.refactor.model.relocation import Certainty, Reference
from lspedit.refactor.python.import_editor import ImportEditor
from lspedit.refactor.python.loading import acts
from lspedit.refactor.python.module_names import WORD, OutsideUse, Uses, outside_uses, own_uses, star_importers
from lspedit.refactor.python.resolver import location_of
from lspedit.refactor.python.statements import ModuleName, statements_in
from lspedit.syntax.names.ancestry import decorators_of, text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, code_rules, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.text.document import Document, readable

_OWN_MODULE = re.compile(rb"(?<![\w.])(__name__|__package__|__spec__|__doc__|globals\(\)|eval\(|exec\()")
_READ_ANNOTATION = re.compile(
    rb"(?m)^(?:class .*\n(?:[ \t].*\n|\r?\n)*?(?:    |\t)\w+: \S|@(?!overload).*\n(?:async )?def .*\w: )"
)
_OWN_FOLDER = re.compile(rb"(?<![\w.])__file__")


class Doubts:
    def __init__(self, move: Extraction, imports: ImportEditor, needs: dict[str, Uses], kept: set[str]) -> None:
        self.move, self._imports, self._modules, self._needs, self.kept = move, imports, imports.modules, needs, kept
        self._source, self._dest, self._document = move.source, move.dest, move.parsed.document

    def ask(self, staying: dict[str, Uses]) -> None:
        """What the moved code gets from its module, other than by a name that it can import."""
        move, source = self.move, self._source
        patterns = [_OWN_MODULE, *[_OWN_FOLDER] * (dirname(source) != dirname(self._dest))]
        for match in (each for pattern in patterns for each in pattern.finditer(self._document.data)):
            leaf = move.moves(match.start()) and ancestry_at(source, self._document, match.start()).leaf
            if leaf and leaf.type == "identifier":
                move.ask(source, match.start(), f"`{readable(match[0])}` depends on the module that it stands in")
        for name in (*move.names, *self._needs):
            uses = [each for each, _ in own_uses(source, self._document, name)]
            is_split = name in self._needs or staying[name]
            for each in uses:
                if is_split and each.role == "global":
                    move.ask(source, each.start, f"rebinds `{name}`, of which the other module would keep a copy")
                elif (
                    name in move.names
                    and not move.moves(each.start)
                    and (each.declares or _is_deleted(self._document, each))
                ):
                    move.ask(source, each.start, f"binds `{name}` again")
            for use in outside_uses(move.snapshot, self._modules, source, name):
                if use.way in ("store", "dotted", "looked up"):
                    self._ask_about_outside_use(name, use)
        for name in move.names:
            for each in find_occurrences(source, self._document, name):
                if each.role == "import" and each.binding and not each.binding.labels:
                    move.ask(source, each.start, f"binds `{name}` too")
        self._ask_about_loading()
        self._ask_about_conditions()
        self._ask_about_destination()

    def _ask_about_conditions(self) -> None:
        """A name that is bound in one branch alone may be missing, and an import of it would fail at once."""
        for name, uses in self._needs.items():
            same = find_occurrences(self._source, self._document, name)
            binders = [
                each
                for each in same
                if each.binding and not each.binding.labels and (each.declares or each.role == "import")
            ]
            top = (
                ancestry_at(self._source, self._document, binders[0].start).ancestors[1].node
                if len(binders) == 1
                else None
            )
            is_for_typing = text_of(top and top.child_by_field_name("condition")).endswith("TYPE_CHECKING")
            if top and top.type in ("if_statement", "try_statement") and not is_for_typing and uses:
                self.move.ask(
                    self._source, binders[0].start, f"may leave `{name}` unbound, which the moved code would import"
                )

    def _ask_about_destination(self) -> None:
        move, dest = self.move, self._dest
        stem, document = basename(location_of(self._modules.absolute(dest))), move.original(dest)
        for package in self._modules.packages_of(dest)[-1:] if move.snapshot.document(dest) is None else ():
            if (origin := self._modules.origin_of(package, stem)) and not (
                origin[0] == self._source and origin[1] in move.names
            ):
                move.ask(package, 0, f"has the name `{stem}`, which loading the new module would replace")
        for path in star_importers(move.snapshot, self._modules, dest):
            for name in (
                each
                for each in (*move.names, *self._needs)
                if self._imports.origin(path, each) != self._imports.origin(self._source, each)
            ):
                for use, _ in own_uses(path, move.original(path), name):
                    move.ask(path, use.start, f"would get another `{name}` from its star import of {dest}")
        postpones = [
            any(str(each.source) == "__future__" for each in statements_in(path, move.original(path)))
            for path in (self._source, dest)
        ]
        moved = b"\n".join(self._document.data[each.start : each.end] for each in move.blocks)
        if (
            document.data
            and postpones[0] != postpones[1]
            and _READ_ANNOTATION.search(document.data if postpones[0] else moved)
        ):
            reason = "only one of the two files imports `annotations` from the future, which changes what fields hold"
            move.ask(self._source, move.blocks[0].name_start, reason)

    def _ask_about_outside_use(self, name: str, use: OutsideUse) -> None:
        move, document = self.move, self.move.original(use.path)
        line = readable(document.line(document.line_at(use.start)))
        is_patch = use.way == "store" or re.search(r"patch|setattr|delattr|spy|mock", line) or line.lstrip()[0] in "'\""
        is_whole = not document.data.startswith(b".", use.end)
        is_example = line.lstrip().startswith((">>> ", "... "))
        if move.workspace.is_prose(use.path, use.start) or self._is_docstring(use):
            if name in move.names and name not in self.kept:
                certainty: Certainty = "unresolved" if is_example else "mention"
                move.questions.append(Reference(use.path, use.start, use.end, None, certainty, "names its old module"))
        elif name not in move.names:
            if is_patch and is_whole:
                move.ask(
                    use.path, use.start, f"may replace `{name}` in {self._source}, which the moved code would miss"
                )
        elif name not in self.kept or (is_patch and is_whole):
            written = readable(document.data[use.start : use.end - len(name.encode()) - 1])
            new = self._imports.spelled(self._dest, self._source, is_relative=False)
            is_plain = (
                use.way == "dotted" and self._modules.file_of(ModuleName.absolute(written), use.path) == self._source
            )
            reason = f"may name `{name}` in its old module"
            move.ask(
                use.path,
                use.start,
                reason,
                use.start + len(written.encode()),
                new if is_plain and new[0] != "." else None,
            )

    def _is_docstring(self, use: OutsideUse) -> bool:
        if code_rules(use.path) is not code_rules(self._source):
            return False
        return ancestry_at(use.path, self.move.original(use.path), use.start).declared_role() == "comment"

    def _ask_about_loading(self) -> None:
        """Code that runs as it is defined will run at another time, or not at all until something imports it."""
        move, rules = self.move, code_rules(self._source)
        assert rules
        earlier = [node for node in move.parsed.root.named_children if acts(self._source, self._document, node)]
        for block in move.blocks:
            known = f"{rules.conventions.transparent}|{rules.conventions.plain_decorators}|cache$"
            decorators = [name for name in decorators_of(block.definition) if not found(known, name)]
            if decorators and not self.kept:
                move.ask(
                    self._source, block.name_start, f"`@{decorators[0]}` may register it, once its module is loaded"
                )
            elif block.kind == "class" and not self.kept and self._is_found_by_a_base(block.definition):
                move.ask(
                    self._source, block.name_start, "a base may list its subclasses, once their modules are loaded"
                )
            elif block.kind == "variable" and re.search(r"\w[(\[]", text_of(block.definition).partition("=")[2]):
                for node in (
                    each for each in earlier if each.start_byte < block.start and "definition" not in each.type
                ):
                    move.ask(
                        self._source, node.start_byte, f"runs before `{block.name}` is worked out, which it may affect"
                    )

    def _is_found_by_a_base(self, definition: Node) -> bool:
        move = self.move
        bases = text_of(definition.child_by_field_name("superclasses"))
        homes = [self._modules.origin_of(self._source, word) for word in WORD.findall(bases)]
        marks = ("__init_subclass__", "metaclass=")
        is_marked = any(mark in move.original(home[0]).text for home in homes if home for mark in marks)
        return "metaclass" in bases or is_marked or (any(homes) and bool(move.workspace.files_with(["__subclasses__"])))


def _is_deleted(document: Document, use: Occurrence) -> bool:
    return document.line(use.line).lstrip().startswith(b"del ") and document.data[use.end : use.end + 1] not in b"[."
