"""Points the Python files that use moved definitions at their new module."""

import builtins

from lspedit.refactor.model.extraction import Extraction
from lspedit.refactor.python.import_editor import ImportEditor
from lspedit.refactor.python.module_names import OutsideUse, outside_uses, own_uses, star_importers
from lspedit.refactor.python.modules import imported, module_imports, without_imports
from lspedit.refactor.python.statements import Import, rewritten, statements_in
from lspedit.syntax.names.occurrences import ancestry_at, find_occurrences
from lspedit.text.document import Edit, readable


class ImporterUpdates:
    def __init__(self, move: Extraction, imports: ImportEditor) -> None:
        self.move, self._imports, self._modules = move, imports, imports.modules
        self._source, self._dest = move.source, move.dest

    def update(self, starred: list[str]) -> None:
        """`starred` are the names that a star import of the source no longer brings."""
        move = self.move
        uses = [
            (name, use) for name in move.names for use in outside_uses(move.snapshot, self._modules, self._source, name)
        ]
        for path in dict.fromkeys(use.path for _, use in uses if use.way in ("import", "attribute")):
            if path != self._source:
                self._update_attributes(
                    path, [(name, use) for name, use in uses if (use.path, use.way) == (path, "attribute")]
                )
                self._update_statements(path)
        for path in star_importers(move.snapshot, self._modules, self._source) if starred else ():
            for name in starred if path != self._dest else ():
                is_taken = any(outside_uses(move.snapshot, self._modules, path, name))
                is_passed_on = path.endswith("__init__.py") or any(star_importers(move.snapshot, self._modules, path))
                if is_taken or is_passed_on or any(own_uses(path, move.text(path), name)):
                    self._imports.add(path, Import(self._imports.spelled(self._dest, path), name))

    def _update_statements(self, path: str) -> None:
        move = self.move
        added: list[tuple[Import, bool]] = []
        holders = {each.statement: each.holder for each in module_imports(path, move.text(path), None)}
        for statement in reversed(statements_in(path, move.text(path))):
            leaves = [item.name in move.names for item in statement.items]
            if not any(leaves) or self._modules.file_of(statement.source, path) != self._source:
                continue
            assert statement.source
            if path == self._dest:
                for item in (each for each in statement.items if each.name in move.names and each.bound != each.name):
                    move.ask(path, 0, f"imports `{item.name}` as `{item.bound}`, a name that would go")
                move.edit(path, without_imports(path, move.text(path), statement, leaves))
                continue
            new = self._imports.spelled(self._dest, path, statement.source.level > 0)
            wanted = [imported(statement, item) for item in statement.items]
            wanted = [each._replace(source=new) if goes else each for each, goes in zip(wanted, leaves, strict=True)]
            peers = (each for each, holder in holders.items() if str(each.source) == new and not holder)
            if holders.get(statement) == "" and not statement.is_lazy and any(peers):
                move.edit(path, without_imports(path, move.text(path), statement, leaves))
                added += ((each, False) for each in wanted if each.source == new)
            else:
                move.edit(path, rewritten(move.text(path), statement, wanted))
        for each, for_typing in added:
            self._imports.add(path, each, for_typing)

    def _update_attributes(self, path: str, uses: list[tuple[str, OutsideUse]]) -> None:
        """`shapes.area` becomes `round.area`, by an import beside the one that it replaces."""
        move, document = self.move, self.move.text(path)
        edits: dict[Edit, None] = {}
        heads = set()
        for name, use in uses:
            written = readable(document.data[use.start : use.end]).rpartition(".")[0].strip()
            heads.add(head := written.partition(".")[0])
            if path == self._dest:
                if any(each.declares for each in find_occurrences(path, document, name)):
                    move.refuse_collision(name, path, use.start)
                edits[Edit(use.start, use.end, name.encode())] = None
                continue
            binding = (each for each in statements_in(path, document) if head in (item.bound for item in each.items))
            statement = max((each for each in binding if each.start < use.start), default=None)
            is_relative = bool(statement and statement.source and statement.source.level)
            wanted, prefix = self._module_import(path, name, is_relative, is_dotted="." in written)
            edits[Edit(use.start, use.end, f"{prefix}{name}".encode())] = None
            scope = statement and ancestry_at(path, document, statement.start).enclosing_function()
            if (scope and not scope.start_byte <= use.start < scope.end_byte) or not statement:
                move.ask(path, use.start, f"reaches `{name}` by an import that lspedit cannot place")
            elif not any(
                imported(each, item) == wanted
                for each, _ in module_imports(path, document, None)
                for item in each.items
            ):
                same = [imported(statement, item) for item in statement.items]
                edits |= dict.fromkeys(rewritten(document, statement, same, [wanted]))
        move.edit(path, edits)
        for head in heads:
            self._imports.drop_if_unused(path, head)

    def _module_import(self, path: str, name: str, is_relative: bool, is_dotted: bool) -> tuple[Import, str]:
        """An import by which a file can reach a moved name, and what then stands before that name."""
        module = self._imports.spelled(self._dest, path, is_relative)
        package, _, last = module.rpartition(".")
        package = package + "." if module.startswith(".") and not package.strip(".") else package
        document = self.move.original(path)

        def is_free(word: str) -> bool:
            return not any(each.binding and each.role != "member" for each in find_occurrences(path, document, word))

        def has(word: str) -> bool:
            return self._imports.origin(path, word) in (self._dest, module) and not any(
                e.declares for e in find_occurrences(path, document, word)
            )

        if (
            is_dotted
            and not module.startswith(".")
            and (is_free(head := module.partition(".")[0]) or self._imports.origin(path, head) == head)
        ):
            return Import("", module), f"{module}."
        is_hidden = last in self.move.names or hasattr(builtins, last)
        if last and not is_hidden and (is_free(last) or has(last)):
            return Import(package, last), f"{last}."
        if is_free(name):
            return Import(module, name), ""
        return Import(module, name, f"{last}_{name}"), f"{last}_"
