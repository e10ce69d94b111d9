"""Updates one Python file's imports after a move, and the code that reaches a module through them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from lspedit.refactor.model.relocation import Reference
from lspedit.refactor.python.module_move import ModuleMove, Spelling
from lspedit.refactor.python.resolver import Resolution, is_within, parts_under
from lspedit.refactor.python.statements import Import, Item, ModuleName, Statement, rewritten, statements_in
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import TEXT, Occurrence, find_occurrences
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document, readable

_NOT_BARE = TEXT | {"member", "keyword", "module", "original", "field"}
_CHAINS = ("attribute", "dotted_name")


class _Link(NamedTuple):
    """One name of `a.b.c`."""

    start: int
    end: int
    name: str


class _Use(NamedTuple):
    """An expression that is a module."""

    start: int
    end: int
    location: str


class _BoundNames:
    """How one file uses the names that its imports bind."""

    def __init__(self, path: str, document: Document) -> None:
        self._path = path
        self._document = document

    def _bare(self, name: str) -> list[Occurrence]:
        return [each for each in find_occurrences(self._path, self._document, name) if each.role not in _NOT_BARE]

    def _sharing(self, item: Item) -> list[Occurrence]:
        """The occurrences of the variable that an import binds."""
        bare = self._bare(item.bound)
        scopes = [each.binding for each in bare if item.start <= each.start < item.end]
        return [each for each in bare if each.binding in scopes]

    def is_free(self, name: str, but_for_modules: bool = False) -> bool:
        """`but_for_modules` lets `import NAME.x` pass, since another such import binds the same package."""
        statements = statements_in(self._path, self._document) if but_for_modules else ()
        plain = {item.start for each in statements if not each.source for item in each.items if not item.alias}
        bare = self._bare(name)
        return not bare or {each.start in plain for each in bare if each.role != "name"} == {True}

    def is_only_bound_by(self, items: Sequence[Item]) -> bool:
        starts = {item.start for item in items}
        return all(
            (each.role == "name" or each.start in starts) and each.binding and each.binding.reach != "member"
            for item in items
            for each in self._sharing(item)
        )

    def is_in_string(self, name: str) -> bool:
        """Whether a string may use a name, as a quoted annotation or a doctest does."""
        data = self._document.data
        return any(
            each.role in TEXT and data.startswith(b".", each.end) and data[each.end + 1 : each.end + 2].isalpha()
            for each in find_occurrences(self._path, self._document, name)
            if not data.endswith((b".", b"/"), 0, each.start)
        )

    def chains(self, item: Item) -> Iterator[list[_Link]]:
        """Each use of an import, with the attributes that follow it."""
        parsed = parse(self._path, self._document)
        imports = [range(each.start, each.end) for each in statements_in(self._path, self._document)]
        for each in self._sharing(item) if parsed else ():
            if each.role != "name" or any(each.start in span for span in imports):
                continue
            assert parsed
            chain = [_Link(each.start, each.end, item.bound)]
            node = parsed.root.descendant_for_byte_range(each.start, each.end)
            while node and node.start_byte == each.start and (node := node.parent) and node.type in _CHAINS:
                names = node.named_children[1:] if node.start_byte == each.start else []
                chain += (_Link(*name.byte_range, text_of(name)) for name in names if not name.is_extra)
            yield chain


class _Imported(NamedTuple):
    statement: Statement
    item: Item
    found: Resolution
    """The module that the item is, or else the one that it comes from."""
    written: ModuleName
    is_module: bool

    @property
    def binds_first_part(self) -> bool:
        return self.statement.source is None and self.item.alias is None


class ImportUpdater:
    def __init__(self, modules: ModuleMove, path: str) -> None:
        self._modules = modules
        self._path = path
        self._document = modules.move.document(path)
        self._names = _BoundNames(path, self._document)
        self._wanted: dict[Item, Import] = {}
        self._extra: dict[Statement, list[Import]] = defaultdict(list)
        self._uncertain: set[Statement] = set()
        self._found: list[Reference] = []

    def references(self) -> list[Reference]:
        statements = statements_in(self._path, self._document)
        by_name: dict[str, list[_Imported]] = defaultdict(list)
        for imported in (found for statement in statements for found in self._imported(statement)):
            if imported.is_module:
                by_name[imported.item.bound].append(imported)
            elif spelling := self._spelled(imported):
                self._wanted[imported.item] = Import(str(spelling.name), imported.item.name, imported.item.alias)
        for name, imports in by_name.items():
            dotted = [each for each in imports if each.binds_first_part]
            if any("." in each.item.name or each.found.location not in self._modules.moved for each in dotted):
                self._follow_dotted(name, dotted)
                imports = [each for each in imports if each not in dotted]
            self._follow_bound(name, imports)
        for statement in statements:
            self._rewrite(statement)
        return self._found

    def _imported(self, statement: Statement) -> Iterator[_Imported]:
        modules, source = self._modules, statement.source
        package = modules.resolve(source, self._path) if source else None
        for item in statement.items:
            written = source.child(item.name) if source else ModuleName.absolute(item.name)
            if source is None and (found := modules.resolve(written, self._path)):
                yield _Imported(statement, item, found, written, is_module=True)
            elif source is None or package is None:
                if modules.may_alias(source or written) or modules.may_alias(written):
                    self._leave_unresolved(item.start, "may import a moved module under another package's name")
            elif location := modules.submodule(package.location, item.name):
                found = package._replace(location=location)
                yield _Imported(statement, item, found, written, is_module=True)
            else:
                yield _Imported(statement, item, package, source, is_module=False)

    def _spelled(self, imported: _Imported) -> Spelling | None:
        """The module's new name, if it has another. Notes what cannot be named, or not with certainty."""
        spelling = self._modules.spell(imported.found, imported.written, self._path, imported.is_module)
        if spelling is None:
            self._leave_unresolved(imported.item.start, "no import reaches this module after the move")
        elif not spelling.is_certain and (spelling.name != imported.written or imported.found.is_certain):
            self._uncertain.add(imported.statement)
        return spelling if spelling and spelling.name != imported.written else None

    def _leave_unresolved(self, offset: int, reason: str) -> None:
        self._found.append(Reference(self._path, offset, offset, None, "unresolved", reason))

    def _follow_bound(self, name: str, imports: list[_Imported]) -> None:
        """Imports that bind a name to one module."""
        spellings = {each: spelling for each in imports if (spelling := self._spelled(each))}
        new_names = {spelling.name.parts[-1] for spelling in spellings.values()}
        bound = name
        if len(spellings) == len(imports) and len(new_names) == 1 and self._may_rebind(name, min(new_names), imports):
            [bound] = new_names
        for each, spelling in spellings.items():
            level, (*package, last) = spelling.name
            alias = None if bound == last and each.item.alias != each.item.name else bound
            if each.statement.source is None and each.item.alias:
                self._wanted[each.item] = Import("", str(spelling.name), each.item.alias)
            else:
                self._wanted[each.item] = Import(str(ModuleName(level, tuple(package))), last, alias)
        done: set[int] = set()
        for each in imports:
            for use in (
                self._uses(each, each.found.location) if each.found.location in self._modules.around_moved else ()
            ):
                if use.start not in done:
                    done.add(use.start)
                    self._follow_use(use, each.found.location, bound)

    def _may_rebind(self, name: str, new: str, imports: list[_Imported]) -> bool:
        """Whether the file can call a renamed module by its new name, rather than import it under the old one."""
        if new == name or any(each.item.alias or each.statement in self._uncertain for each in imports):
            return False
        is_whole_name = all(each.written == (0, (name,)) for each in imports)
        return (
            self._names.is_free(new)
            and not any(other.name == new and not other.alias for other in self._wanted.values())
            and self._names.is_only_bound_by([each.item for each in imports])
            # Strings that spell the module's whole name are listed anyway.
            and (is_whole_name or not self._names.is_in_string(name))
            and not self._modules.may_be_taken_from(self._path, name)
        )

    def _uses(self, imported: _Imported, location: str) -> Iterator[_Use]:
        """The uses of an import, each as far as its attributes are modules."""
        for chain in self._names.chains(imported.item):
            reached, end = location, chain[0].end
            for link in chain[1:]:
                if (inner := self._modules.submodule(reached, link.name)) is None:
                    break
                reached, end = inner, link.end
            yield _Use(chain[0].start, end, reached)

    def _follow_use(self, use: _Use, location: str, bound: str) -> None:
        final = self._modules.final
        rest = parts_under(final(use.location), final(location))
        # A submodule is an attribute only once something has imported it, which may not hold in another package.
        if rest is None or (rest and dirname(final(use.location)) != final(dirname(use.location))):
            self._leave_unresolved(use.start, f"reaches the module `{basename(use.location)}` through its old package")
        else:
            self._found.append(Reference(self._path, use.start, use.end, ".".join([bound, *rest])))

    def _follow_dotted(self, name: str, imports: list[_Imported]) -> None:
        """`import a.b` binds `a`, and each use spells the module's whole name."""
        top = imports[0].found._replace(location=f"{imports[0].found.base}/{name}")
        if top.location not in self._modules.around_moved and self._path not in self._modules.move.moved:
            return
        loaded: list[tuple[str, ...]] = []
        for each in imports:
            spelling = self._spelled(each)
            loaded.append(spelling.name.parts if spelling else each.written.parts)
            if spelling:
                self._wanted[each.item] = self._plain(spelling.name, name, each.item.start)
        for use, via in {use: each for each in reversed(imports) for use in self._uses(each, top.location)}.items():
            written = ModuleName(0, (name, *(parts_under(use.location, top.location) or ())))
            spelling = self._modules.spell(top._replace(location=use.location), written, self._path)
            if spelling is None or not spelling.is_certain or via.statement in self._uncertain:
                if spelling is None or spelling.name != written:
                    self._leave_unresolved(use.start, "names a module whose import may have to change")
                continue
            parts = spelling.name.parts
            # A submodule that the file never imported is loaded by its package, for as long as it stays there.
            was_implied = not any(is_within(each.found.location, use.location) for each in imports)
            needed = parts[:1] if was_implied and parts[:-1] == written.parts[:-1] else parts
            if not any(each[: len(needed)] == needed for each in loaded):
                loaded.append(parts)
                self._extra[via.statement].append(self._plain(spelling.name, name, use.start))
            self._found.append(Reference(self._path, use.start, use.end, str(spelling.name)))

    def _plain(self, module: ModuleName, bound_before: str, offset: int) -> Import:
        if (head := module.parts[0]) != bound_before and not self._names.is_free(head, but_for_modules=True):
            self._leave_unresolved(offset, f"`{head}` already means something else in this file")
        return Import("", str(module))

    def _rewrite(self, statement: Statement) -> None:
        source = str(statement.source or "")
        reason = "what this imports depends on the module path"
        wanted = [self._wanted.get(item) or Import(source, item.name, item.alias) for item in statement.items]
        edits = list(rewritten(self._document, statement, wanted, self._extra[statement])) if wanted else []
        if statement in self._uncertain and not edits:
            self._leave_unresolved(statement.start, reason)
        elif statement in self._uncertain:
            whole = self._document.edited(sorted(edits)).data
            end = max(statement.end, *(edit.end for edit in edits))
            new = whole[statement.start : end + len(whole) - len(self._document.data)]
            self._found.append(Reference(self._path, statement.start, end, readable(new), "unresolved", reason))
        else:
            self._found += (Reference(self._path, start, end, readable(new)) for start, end, new in edits)
