"""Moves definitions between Python modules: the imports that they need, and those that need them."""

import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import dirname

from tree_sitter import Node

from lspedit.refactor.model.extraction import DefinitionMover, Extraction
from lspedit.refactor.model.lists import lines_before, without_items, without_statement
from lspedit.refactor.model.loading import Load
from lspedit.refactor.python.definition_doubts import Doubts
from lspedit.refactor.python.definition_importers import ImporterUpdates
from lspedit.refactor.python.import_editor import ImportEditor
from lspedit.refactor.python.loading import acts_on_loading, attribute_loads, is_bound, libraries_of, loads_of
from lspedit.refactor.python.module_names import WORD, Uses, own_uses
from lspedit.refactor.python.modules import Modules, imported, module_imports
from lspedit.refactor.python.statements import Import, ModuleName, statements_in
from lspedit.results import Refusal
from lspedit.syntax.blocks.find import Block, blocks
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import ancestry_at, find_occurrences
from lspedit.text.document import Document, Edit, readable


class PythonMover(DefinitionMover):
    def __init__(self, move: Extraction) -> None:
        super().__init__(move)
        self._source, self._dest = move.source, move.dest
        self._new_packages = list(self._missing_package_files())
        self._modules = Modules(move.snapshot, move.dest, *self._new_packages)
        self._imports = ImportEditor(move, self._modules)
        self._document = move.original(move.source)
        for block in move.blocks:
            _take_in_docstring(block)
        self._circle: list[str] = []
        """What the destination needs of a source that imports it."""

    def _missing_package_files(self) -> Iterator[str]:
        """A new folder in a package is made a package too, or packaging would leave it out."""
        folder, missing = dirname(self._dest), []
        while folder and not any(path.startswith(f"{folder}/") for path in self.move.workspace.before):
            missing.append(f"{folder}/__init__.py")
            folder = dirname(folder)
        if f"{folder}/__init__.py" in self.move.workspace.before:
            yield from (path for path in missing if path != self._dest)

    def run(self) -> None:
        move = self.move
        staying = {name: [use for use in self._uses(name) if not move.moves(use[0].start)] for name in move.names}
        listed = {name for name, uses in staying.items() if any(each.role == "listed" for each, _ in uses)}
        is_front = self._source.endswith("__init__.py")
        used = {name for name, uses in staying.items() if any(each.role != "listed" for each, _ in uses)}
        self.kept |= used.union(
            name for name in move.names if move.reexports or (is_front and (name[0] != "_" or name in listed))
        )
        self._refuse_collisions()
        Doubts(move, self._imports, self._needs, self.kept).ask(staying)
        needed = [each for name in self._needs for each in self._imports_for(name)]
        texts = move.take_out(self._local_imports())
        has_list = any(block.name == "__all__" for block in blocks(move.parsed))
        starred = listed if has_list else {name for name in move.names if name[0] != "_"}
        ImporterUpdates(move, self._imports).update(sorted(starred - self.kept))
        for name in self._needs:
            self._imports.drop_if_unused(self._source, name)
        for name in sorted(listed - self.kept):
            self._unlist(name)
        self._import_back([name for name in move.names if name in self.kept], staying)
        move.put_in(texts, self._place_in_dest())
        for wanted, for_typing in sorted([*self._futures(texts), *needed], key=lambda pair: pair[1]):
            self._imports.add(self._dest, wanted, for_typing)
        for path in self._new_packages:
            move.edit(path, [])

    def _unlist(self, name: str) -> None:
        """Takes a name out of the source's `__all__`."""
        move, source = self.move, self._source
        for use, _ in reversed(list(own_uses(source, move.text(source), name))):
            string, holder = (each.node for each in ancestry_at(source, move.text(source), use.start).ancestors[:-3:-1])
            items = [each for each in holder.named_children if not each.is_extra]
            if holder.type == "argument_list":
                move.edit(source, [without_statement(move.text(source), *(holder.parent or holder).byte_range)])
            elif len(items) == 1:
                move.edit(source, [Edit(holder.start_byte + 1, holder.end_byte - 1, b"")])
            elif len(items) == 2 and holder.type != "list":
                move.edit(source, [Edit(*holder.byte_range, b"(%b,)" % (items[items[0] == string].text or b""))])
            else:
                spans = [each.byte_range for each in items]
                move.edit(source, without_items(move.text(source), spans, [each == string for each in items]))

    def _import_back(self, names: list[str], staying: dict[str, Uses]) -> None:
        """Where the two modules import each other, the source must first define what the destination needs."""
        move, source = self.move, self._source
        wanted = [
            Import(self._imports.spelled(self._dest, source), name, None if staying[name] else name) for name in names
        ]
        if not (self._circle and wanted):
            for each in wanted:
                self._imports.add(source, each)
            return
        document, statements = move.text(source), move.tree(source).root.named_children
        bindings = (
            each
            for name in self._circle
            for each in find_occurrences(source, document, name)
            if each.declares or each.role == "import"
        )
        last = max((each.start for each in bindings if each.binding and not each.binding.labels), default=0)
        end = next(node.end_byte for node in statements if node.end_byte > last)
        needs = (
            each
            for name in names
            for each, time in own_uses(source, document, name)
            if time == "loading" and each.role != "listed"
        )
        if any(each.start < end for each in needs):
            self.ask_about_circle()
        line = document.line_at(end - 1) + 1
        statement = f"from {wanted[0].source} import {', '.join(each.item for each in wanted)}"
        is_crowded = line <= document.line_count and document.line(line).strip()
        text = f"\n\n# After `{'`, `'.join(self._circle)}`, which that module imports.\n{statement}" + "\n" * bool(
            is_crowded
        )
        move.edit(source, [lines_before(document, line, text)])

    def _uses(self, name: str) -> Uses:
        return list(own_uses(self._source, self._document, name))

    @cached_property
    def _needs(self) -> dict[str, Uses]:
        """The other top-level names that the moved code uses."""
        move, data = self.move, self._document.data
        words = dict.fromkeys(
            word for each in move.blocks for word in WORD.findall(readable(data[each.start : each.end]))
        )
        placed = module_imports(self._source, self._document, None)
        has_star = any(each.statement.items[0].name == "*" for each in placed)
        known = {item.bound for each in placed for item in each.statement.items} | self._rebound
        known.update(block.name for block in blocks(move.parsed))
        needs = {}
        for word in (each for each in words if each not in move.names and each not in ("self", "cls")):
            if word in known or (
                has_star and (not hasattr(builtins, word) or self._modules.origin_of(self._source, word))
            ):
                needs[word] = [use for use in self._uses(word) if move.moves(use[0].start)]
        return {
            name: uses for name, uses in needs.items() if name in known or any(each.binding for each, _ in uses) if uses
        }

    @cached_property
    def _rebound(self) -> set[str]:
        """The names that the source binds other than by a plain statement: in a loop, with `as`, or as a `global`."""
        heads = re.findall(r"(?m)^\s*(?:for|global|with .* as) ([\w, ()]+)|(\w+) :=", self._document.text)
        words = {word for head in heads for word in WORD.findall(" ".join(head))}
        return {word for word in words if any(each.declares for each, _ in self._uses(word))}

    def _imports_for(self, name: str) -> Iterator[tuple[Import, bool]]:
        """What the destination must import for a name, each with whether only a type checker needs it."""
        placed = module_imports(self._source, self._document, None)
        own = [(each, item) for each in placed for item in each.statement.items if item.bound == name]
        is_defined = any(each.declares for each, _ in self._uses(name))
        if is_defined or not own or any(each.holder not in ("", "typing") for each, _ in own):
            for_typing = bool(self.kept) and all(time == "typing" for _, time in self._needs[name])
            if self.kept and not for_typing:
                self._circle.append(name)
            yield Import(self._imports.spelled(self._source, self._dest), name), for_typing
            return
        moved = b"".join(self._document.data[each.start : each.end] for each in self.move.blocks)
        spelled = [pair for pair in own if pair[1].name.encode() in moved]
        for each, item in spelled or own:
            wanted = self._respelled(imported(each.statement, item), each.statement.source)
            if self._modules.file_of(each.statement.source, self._source) != self._dest:
                yield wanted, each.holder == "typing"
            elif item.alias and item.alias != item.name:
                self.move.ask(self._source, item.start, f"calls `{item.name}` of the destination `{item.alias}`")

    def _respelled(self, wanted: Import, source: ModuleName | None) -> Import:
        """A relative import as the destination must write it."""
        if not (source and source.level) or dirname(self._source) == dirname(self._dest):
            return wanted
        if (home := self._modules.file_of(source, self._source)) is None:
            raise Refusal("incomplete", f"{self._source} imports {source}, which is not found. Keep `dest` beside it.")
        return wanted._replace(source=self._imports.spelled(home, self._dest, is_relative=True))

    def _local_imports(self) -> Iterator[Edit]:
        for statement in statements_in(self._source, self._document):
            if self.move.moves(statement.start) and statement.source:
                wanted = self._respelled(Import(str(statement.source), ""), statement.source)
                yield Edit(*statement.source_span, wanted.source.encode())

    def ask_about_circle(self) -> bool:
        for name in self._circle:
            self._offer_local_import(name)
        return bool(self._circle)

    def _offer_local_import(self, name: str) -> None:
        """A function can import the name itself, when it runs."""
        move, document = self.move, self._document
        reason = f"needs `{name}` from {self._source}, which needs `{min(self.kept)}` back. Add #{name} to `at`"
        for use, time in self._needs[name]:
            functions = (each.node for each in ancestry_at(self._source, document, use.start).ancestors)
            body = next((_first_statement(node) for node in functions if node.type == "function_definition"), None)
            lead = body and document.data[document.line_start(document.line_at(body.start_byte)) : body.start_byte]
            # A script that is imported by its name runs a second time, with names of its own.
            if (
                b"__main__" in document.data
                or time == "loading"
                or not body
                or not lead
                or lead.strip()
                or use.start < body.start_byte
            ):
                move.ask(self._source, use.start, reason)
                continue
            statement = f"{readable(lead)}from {self._imports.spelled(self._source, self._dest)} import {name}"
            start, _, new = lines_before(document, document.line_at(body.start_byte), statement)
            move.ask(self._source, start, f"{reason}, or update this line to import it here", start, readable(new))

    def _futures(self, texts: list[str]) -> Iterator[tuple[Import, bool]]:
        is_new = self.move.snapshot.document(self._dest) is None
        for statement in statements_in(self._source, self._document):
            if str(statement.source) == "__future__" and (is_new or re.search(r"\w: *\S|->", "".join(texts))):
                yield from ((imported(statement, item), False) for item in statement.items)

    def _refuse_collisions(self) -> None:
        """No name may change its meaning, in the destination's code or in the code that arrives."""
        move, dest = self.move, self._dest
        document, rivals = move.original(dest), [f"{folder}.py" for folder in PurePosixPath(dest).parents]
        for rival in move.workspace.before.intersection([*rivals, f"{dest.removesuffix('.py')}/__init__.py"]):
            raise Refusal("exists", f"{rival} and {dest} would claim the same module's name. Choose another `dest`.")
        items = [
            (each.statement, item) for each in module_imports(dest, document, None) for item in each.statement.items
        ]
        text = readable(b"\n".join(self._document.data[each.start : each.end] for each in move.blocks))
        used = (word for word in WORD.findall(text) if hasattr(builtins, word) and word.encode() in document.data)
        used = (word for word in set(used) if any(move.moves(each.start) for each, _ in self._uses(word)))
        for name in dict.fromkeys([*move.names, *self._needs, *used]):
            own = [(statement, item) for statement, item in items if item.bound == name]
            uses = [each for each, _ in own_uses(dest, document, name) if each.binding]
            origin = self._imports.origin(self._source, name)
            if (own or any(each.declares for each in uses)) and self._imports.origin(dest, name) != origin:
                move.refuse_collision(name, dest, own[0][1].start if own else uses[0].start)
            if uses and not own and hasattr(builtins, name) and origin and not any(each.declares for each in uses):
                move.refuse_collision(name, dest, uses[0].start)

    def _place_in_dest(self) -> int | None:
        """Before the first statement that needs it or that runs the program."""
        move, dest = self.move, self._dest
        parsed = move.tree(dest)
        uses = [
            each.start
            for name in move.names
            for each, _ in own_uses(dest, parsed.document, name)
            if each.role != "listed"
        ]
        for node in parsed.root.named_children:
            if text_of(node).startswith("if __name__") or any(node.start_byte <= use < node.end_byte for use in uses):
                around = blocks(parsed, [node.byte_range])
                return min([node.start_byte, *(block.start for block in around)])
        return None

    def loads(self, path: str, document: Document) -> Sequence[Load]:
        taken = attribute_loads(self._modules, path, document, (self._source, self._dest))
        return sorted([*loads_of(self._modules, path, document), *taken], key=lambda each: each.offset)

    def libraries(self, path: str, document: Document) -> set[str]:
        return libraries_of(self._modules, path, document)

    def is_bound(self, path: str, document: Document, name: str, offset: int) -> bool:
        return is_bound(self._modules, path, document, name, offset)

    def acts_on_loading(self, path: str, document: Document) -> bool:
        return acts_on_loading(path, document)


def _take_in_docstring(block: Block) -> None:
    """A string right below a variable describes it."""
    below, document = block.site.node.next_named_sibling, block.parsed.document
    is_string = below and below.type == "expression_statement" and below.named_children[0].type == "string"
    if below and is_string and block.kind == "variable" and document.line_at(below.start_byte) == block.last_line + 1:
        block.bounds = block.bounds._replace(stop=below.end_byte, separator_end=below.end_byte, end=below.end_byte)


def _first_statement(function: Node) -> Node | None:
    """Of its body, after the docstring."""
    body = function.child_by_field_name("body")
    statements = [node for node in body.named_children if not node.is_extra] if body else []
    has_docstring = bool(statements) and text_of(statements[0]).lstrip("rRuU")[:1] in "'\""
    return next(iter(statements[has_docstring:]), None)
