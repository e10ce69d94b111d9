"""Moves definitions between JavaScript or TypeScript modules: the imports that they need, and those that need them.

In CommonJS, a name that the source exports stays among its exports, so no other file has to change.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from lspedit.refactor.javascript.definition_importers import ImportEditor, ImporterUpdates
from lspedit.refactor.javascript.modules import (
    Form,
    Modules,
    Name,
    Statement,
    Style,
    is_directive,
    origin_in,
    statements_in,
    without_names,
)
from lspedit.refactor.javascript.uses import (
    LOADED_BY_CALL,
    acts,
    exported_as,
    is_assigned,
    is_module,
    is_type_use,
    runs_at_once,
    uses_of,
)
from lspedit.refactor.model.extraction import DefinitionMover, Extraction
from lspedit.refactor.model.lists import lines_before, with_item
from lspedit.refactor.model.loading import Load
from lspedit.syntax.blocks.find import Block, blocks
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.parsing import parse
from lspedit.syntax.tokens import nodes_at
from lspedit.text.document import Document, Edit, readable

_WORD = re.compile(r"(?<![\w$])(?:[^\W\d]|\$)[\w$]*")
_OWN_FOLDER = re.compile(rb"\b__dirname\b|\b__filename\b|\bimport\.meta\.(url|dirname|filename|glob)\b|\beval\(")
_EXPORTS = re.compile(rb"(?m)^module\.exports *= *")


class JavaScriptMover(DefinitionMover):
    def __init__(self, move: Extraction) -> None:
        super().__init__(move)
        self._source, self._dest, self._parsed = move.source, move.dest, move.parsed
        self._modules = Modules(move.analysis, move.dest)
        self._statements = statements_in(move.source, move.parsed.document, None)
        is_common = re.search(r"\b(require\(|module\.exports|exports\.\w+ *=)", move.parsed.document.text)
        has_modern = any(node.type in ("import_statement", "export_statement") for node in move.parsed.root.children)
        self._form: Form = "require" if is_common and not has_modern else "import"
        self._is_script = not (is_common or has_modern)
        self._imports = ImportEditor(move, self._modules, self._form)
        self._exported = {block.name: exported_as(block) for block in move.blocks}

    def run(self) -> None:
        move, source, dest = self.move, self._source, self._dest
        staying = {
            name: [use for use in uses_of(self._parsed, name) if not move.moves(use.start_byte)] for name in move.names
        }
        self._refuse_collisions()
        self._ask_about_surroundings(staying)
        needed = [each for name in self._needs for each in self._import_for(name)]
        importers = ImporterUpdates(move, self._imports, self._exported)
        listed = {each.theirs for one in self._statements if one.specifier is None for each in one.names}
        wanted = {name for name in move.names if staying[name] or name in listed or move.reexports}
        marks = (Edit(b.bounds.core, b.bounds.core, b"export ") for b in move.blocks if self._needs_export(b, wanted))
        texts = move.take_out([*marks, *self._respelled_calls()])
        for name in self._needs:
            self._drop_if_unused(name)
        importers.update()
        for name in move.names:
            self._keep(name, staying[name], is_listed=name in listed)
        if move.snapshot.document(dest) is None:
            move.edit(
                dest,
                (
                    Edit(0, 0, f"{text_of(each)}\n".encode())
                    for each in self._parsed.root.children
                    if is_directive(each)
                ),
            )
        move.put_in(texts, self._place_in_dest())
        for each in needed:
            self._imports.add(dest, each)
            if self._modules.file_of(each, dest) == source:
                self._export(source, each.names[0].ours)
        for name in sorted(wanted) if self._form == "require" else ():
            self._export(dest, name)

    def _needs_export(self, block: Block, wanted: set[str]) -> bool:
        return self._form == "import" and block.name in wanted and not exported_as(block)

    @cached_property
    def _needs(self) -> dict[str, list[Node]]:
        """The other top-level names that the moved code uses."""
        move, data = self.move, self._parsed.document.data
        known = [each.ours for one in self._statements if one.form != "export" for each in one.names]
        known += (block.names[0] for block in blocks(self._parsed))
        words = {word for each in move.blocks for word in _WORD.findall(readable(data[each.start : each.end]))}
        names = (name for name in dict.fromkeys(known) if name in words and name not in move.names)
        needs = {name: [use for use in uses_of(self._parsed, name) if move.moves(use.start_byte)] for name in names}
        if re.search(rb"</|/>", b"".join(data[each.start : each.end] for each in move.blocks)) and "React" in known:
            # Older compilers turn JSX into calls of React.
            needs["React"] = needs.get("React") or [move.blocks[0].definition]
        return {name: uses for name, uses in needs.items() if uses and name not in ("module", "exports")}

    def _import_for(self, name: str) -> Iterator[Statement]:
        move, source = self.move, self._source
        for statement in (each for each in self._statements if each.form != "export"):
            for each in (one for one in statement.names if one.ours == name):
                home, specifier = self._modules.file_of(statement, source), statement.specifier or ""
                if home == self._dest and each.theirs != each.ours:
                    move.ask(source, each.span[0], f"calls `{each.theirs}` of the destination `{each.ours}`")
                elif home != self._dest:
                    yield statement._replace(specifier=self._respelled(specifier), names=(each,))
                return
        own = [block for block in blocks(self._parsed) if block.names[0] == name]
        theirs = "default" if exported_as(own[0]) == "default" else name
        is_type = all(map(is_type_use, self._needs[name]))
        yield Statement(self._form, self._imports.specifier(source, self._dest), (Name(theirs, name, is_type),))

    def _respelled(self, specifier: str) -> str:
        """As the destination must write it."""
        folders = posixpath.dirname(self._source), posixpath.dirname(self._dest)
        if not specifier.startswith(".") or folders[0] == folders[1]:
            return specifier
        relative = posixpath.relpath(f"/root/{folders[0]}/{specifier}", f"/root/{folders[1]}")
        return relative if relative.startswith(".") else f"./{relative}"

    def _respelled_calls(self) -> Iterator[Edit]:
        for match in LOADED_BY_CALL.finditer(self._parsed.document.data):
            if self.move.moves(match.start()):
                yield Edit(*match.span(1), self._respelled(readable(match[1])).encode())

    def _export(self, path: str, name: str) -> None:
        parsed, document = self.move.tree(path), self.move.text(path)
        own = [block for block in blocks(parsed) if block.path == name]
        if self._form == "import":
            listed = (each for one in statements_in(path, document, None) if not one.specifier for each in one.names)
            if not any(each[:2] == (name, name) for each in listed):
                starts = {(b.whole_group() or b).bounds.core for b in own if not exported_as(b.whole_group() or b)}
                self.move.edit(path, (Edit(start, start, b"export ") for start in starts))
            return
        semicolon, assignment = Style.of(self._parsed.document.text).semicolon, _EXPORTS.search(document.data)
        holders = nodes_at(parsed.root, assignment.end()) if assignment else ()
        table = next((node for node in holders if node.type == "object"), None)
        if table and (items := [each for each in table.named_children if not each.is_extra]):
            if name not in map(text_of, items):
                self.move.edit(path, [with_item(document, [each.byte_range for each in items], name, len(items))])
            return
        is_first = b"exports" not in document.data
        text = f"module.exports = {{ {name} }}" if is_first else f"module.exports.{name} = {name}"
        self.move.edit(path, [lines_before(document, document.line_count + 1, f"\n{text}{semicolon}")])

    def _drop_if_unused(self, name: str) -> None:
        parsed = self.move.tree(self._source)
        statements = statements_in(self._source, parsed.document, None)
        is_listed = any(each.theirs == name for one in statements if not one.specifier for each in one.names)
        if is_listed or any(uses_of(parsed, name)) or (name == "React" and re.search(r"</|/>", parsed.document.text)):
            return
        for statement in reversed(statements):
            if statement.form != "export" and any(leaves := [each.ours == name for each in statement.names]):
                self.move.edit(self._source, without_names(self.move.text(self._source), statement, leaves))

    def _keep(self, name: str, uses: list[Node], is_listed: bool) -> None:
        """The source imports what it still uses. An `index` file goes on exporting all that it did."""
        moved, specifier = self._imports.moved_name(name), self._imports.specifier(self._dest, self._source)
        is_front = self._exported[name] and posixpath.basename(self._source).startswith("index.")
        if uses or is_listed or (self.move.reexports and self._form == "require"):
            is_type = moved.is_type or (not is_listed and bool(uses) and all(map(is_type_use, uses)))
            self._imports.add(self._source, Statement(self._form, specifier, (moved._replace(is_type=is_type),)))
        if self._form == "import" and (is_front or (self.move.reexports and not is_listed)):
            self._imports.add(self._source, Statement("export", specifier, (moved._replace(ours=moved.theirs),)))
        if is_front or is_listed or self.move.reexports or not self._exported[name]:
            self.kept.add(name)

    def _refuse_collisions(self) -> None:
        move, dest = self.move, self._dest
        parsed, statements = move.tree(dest), statements_in(dest, move.original(dest), None)
        places = {block.names[0]: block.name_start for block in blocks(parsed)}
        places |= {each.ours: each.span[0] for one in statements if one.form != "export" for each in one.names}
        defaults = [node for node in parsed.root.children if text_of(node).startswith("export default")]
        if defaults and "default" in self._exported.values():
            move.refuse_collision("default", dest, defaults[0].start_byte)
        text = readable(b"\n".join(self._parsed.document.data[each.start : each.end] for each in move.blocks))
        used = (
            word
            for word in places
            if word in text and any(move.moves(use.start_byte) for use in uses_of(self._parsed, word))
        )
        for name in dict.fromkeys([*move.names, *self._needs, *used]):
            # A name that the destination uses and does not bind is a global one, which would be hidden.
            place = places.get(name, next((use.start_byte for use in uses_of(parsed, name)), None))
            if (
                place is not None
                and name not in ("module", "exports")
                and self._origin(dest, name) != self._origin(self._source, name)
            ):
                move.refuse_collision(name, dest, place)

    def _origin(self, path: str, name: str) -> object:
        """Equal for two names that mean the same."""
        statements = statements_in(path, self.move.original(path), None)
        outside = (
            (self._modules.file_of(one, path) or one.specifier, each.theirs)
            for one in statements
            for each in one.names
            if each.ours == name
        )
        return origin_in(self._modules, self.move.snapshot, path, name) or next(outside, None)

    def _ask_about_surroundings(self, staying: dict[str, list[Node]]) -> None:
        move, source, data = self.move, self._source, self._parsed.document.data
        if self._is_script:
            move.ask(source, move.blocks[0].name_start, "is in a script, whose names are global, and not in a module")
        if self._form == "import" and _EXPORTS.search(move.original(self._dest).data):
            move.ask(self._dest, 0, f"is CommonJS, and {source} is not")
        for block in move.blocks:
            if re.match(rb"\s*[(\[`]", data[block.end : block.end + 200]) and not data[: block.start].rstrip().endswith(
                b";"
            ):
                move.ask(
                    source, block.end, "the line after it would continue the one before it, for want of a semicolon"
                )
            if (len(block.names) > 1 and block.names[0] not in move.names) or block.name == "default":
                move.ask(source, block.name_start, "has no name of its own to be imported by")
            elif (block.kind == "variable" and re.search(r"\w[(.]", text_of(block.definition))) or text_of(
                block.site.node
            ).startswith("@"):
                for node in (
                    each for each in self._parsed.root.children if acts(each) and each.start_byte < block.start
                ):
                    move.ask(source, node.start_byte, f"runs before `{block.name}` is worked out, which it may affect")
        for match in _OWN_FOLDER.finditer(data):
            if move.moves(match.start()) and (
                posixpath.dirname(source) != posixpath.dirname(self._dest) or b"dirname" not in match[0]
            ):
                move.ask(source, match.start(), f"`{readable(match[0])}` depends on the module that it stands in")
        for match in re.finditer(rb"(?<![\w$.])(module\.)?exports\b", data) if self._form == "require" else ():
            if move.moves(match.start()):
                move.ask(source, match.start(), "means the exports of the module that it stands in")
        self._ask_about_assignments(staying)

    def _ask_about_assignments(self, staying: dict[str, list[Node]]) -> None:
        move, source = self.move, self._source
        for name, uses in (*self._needs.items(), *staying.items()):
            for use in (each for each in uses if is_assigned(each)):
                move.ask(source, use.start_byte, f"assigns to `{name}`, which would be an import")
            if self._form == "require" and uses and any(map(is_assigned, uses_of(self._parsed, name))):
                move.ask(source, uses[0].start_byte, f"would keep a copy of `{name}`, which is assigned again")

    def _place_in_dest(self) -> int | None:
        """Before the first statement that needs it."""
        parsed = self.move.tree(self._dest)
        starts = [use.start_byte for name in self.move.names for use in uses_of(parsed, name)]
        starts += (match.start() for match in _EXPORTS.finditer(parsed.document.data))
        for node in parsed.root.named_children:
            if any(node.start_byte <= start < node.end_byte for start in starts):
                return min([node.start_byte, *(block.start for block in blocks(parsed, [node.byte_range]))])
        return None

    def loads(self, path: str, document: Document) -> Sequence[Load]:
        """An `import` is loaded before any of the module's own code, and its names are needed where that runs."""
        statements = [
            each
            for each in statements_in(path, document, None)
            if not all(n.is_type for n in each.names) or not each.names
        ]
        homes = [(each, home) for each in statements if (home := self._modules.file_of(each, path)) and is_module(home)]
        loads = [
            Load(each.start, home, tuple(name.theirs for name in each.names) * (each.form == "require"))
            for each, home in homes
        ]
        if path not in self._nearby or (parsed := parse(path, document)) is None:
            return loads
        for home, name in ((home, name) for each, home in homes if each.form == "import" for name in each.names):
            if any(runs_at_once(parsed, use, set()) for use in uses_of(parsed, name.ours)):
                origin = origin_in(self._modules, self.move.snapshot, home, name.theirs)
                is_direct = home in (self._source, self._dest) or name.theirs in self.move.names
                loads.append(Load(len(document.data), home if is_direct or not origin else origin[0], (name.theirs,)))
        return loads

    @cached_property
    def _nearby(self) -> set[str]:
        """The modules that may need a name of the two files as they load."""
        names = [
            block.name
            for path in (self._source, self._dest)
            for block in blocks(self.move.tree(path))
            if exported_as(block)
        ]
        return {self._source, self._dest, *self.move.workspace.files_with([*names, *self.move.names])}

    def libraries(self, path: str, document: Document) -> set[str]:
        taking = (each for each in statements_in(path, document, None) if not all(one.is_type for one in each.names))
        return {each.specifier for each in taking if each.specifier and not self._modules.file_of(each, path)}

    def acts_on_loading(self, path: str, document: Document) -> bool:
        parsed = parse(path, document)
        imported = {each.ours for one in statements_in(path, document, None) for each in one.names}
        return parsed is not None and any(acts(each, imported) for each in parsed.root.children)
