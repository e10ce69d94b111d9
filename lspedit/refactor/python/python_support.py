"""Python's side of `LanguageSupport`."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from functools import cache, cached_property
from itertools import chain, filterfalse, groupby
from operator import attrgetter

from lspedit.documents.search import files_containing, listing
from lspedit.refactor.analysis import Location
from lspedit.refactor.diagnostics_check import unwritten_files
from lspedit.refactor.language_support import LanguageSupport
from lspedit.refactor.model.name_index import NameIndex, in_text_order, is_test
from lspedit.refactor.model.relocation import Reference, Relocation, all_files
from lspedit.refactor.model.symbol import Reason, Symbol
from lspedit.refactor.python.dependencies import dependencies_look_up, dependencies_may_have
from lspedit.refactor.python.import_updates import ImportUpdater
from lspedit.refactor.python.loading import new_circles
from lspedit.refactor.python.module_move import DottedNames, ModuleMove, is_python
from lspedit.refactor.python.move_hazards import (
    computed_imports,
    hidden_names,
    orphaned_loggers,
    skipped_packages,
    starred_submodules,
)
from lspedit.refactor.python.resolver import ImportResolver, location_of, module_holding, resolver_for
from lspedit.refactor.python.statements import statements_in
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.calls import Parameter, Parameters
from lspedit.syntax.names.occurrences import Occurrence, find_occurrences
from lspedit.syntax.names.rules import found

_LONGEST_CHAIN = 8
_STAR_IMPORT = r"^\s*from\s+\S+\s+import\s+\*"
_MODULE_HOVER = r"^[<(]module"
_UNTYPED_HOVER = r"(^|\| )(Unknown|Any)( \||$)"
_READING_BASE = r"BaseModel|Schema|Serializer|Form\b|Type\b|Table\b"
_STAND_IN = re.compile(r"fake|mock|stub|dummy", re.IGNORECASE)


class PythonSupport(LanguageSupport):
    trusts_server_rename = False

    def needs_definition(self, each: Occurrence) -> bool:
        symbol = self.symbol
        if each.role == "keyword":
            return symbol.is_parameter or (symbol.reach == "member" and symbol.origin.role != "definition")
        if symbol.reach != "global":
            return symbol.reach == "member" and each.role in ("member", "macro")
        if each.role == "member":
            return each.binding is None and not self.index.ancestry(each).is_only_member()
        return each.role in ("import", "original", "string", "macro") or not self.index.binders(each)

    def correct_definitions(self) -> None:
        """ty knows no module that is only a draft, nor `a.b` after a mere `import a`."""
        has_drafts = bool(unwritten_files(self.index.snapshot))
        for each, locations in self.symbol.definitions.items():
            locations[:] = filterfalse(self._is_machinery, locations)
            if not locations and self.symbol.reach == "global" and (has_drafts or each.role == "member"):
                locations += (Location(one.path, one.start, one.end) for one in self._imported_declarations(each))

    def _is_machinery(self, location: Location) -> bool:
        """`__getattr__` or `__call__` says how a name is looked up or called, and not what it names."""
        if self.symbol.named_by(location) or self.index.name.startswith("__"):
            return False
        return self.analysis.document(location.path).data.startswith(b"__", location.start, location.end)

    def _receiver(self, each: Occurrence) -> str:
        return text_of(self.index.ancestry(each).receiver()) if each.role == "member" else ""

    @cached_property
    def _resolver(self) -> ImportResolver:
        return resolver_for(self.index.snapshot.root.with_slashes, all_files(self.index.snapshot))

    def _imported_declarations(self, use: Occurrence, depth: int = 0) -> list[Occurrence]:
        """The declarations that an imported name, or an attribute of an imported module, leads to."""
        absolute = self.index.snapshot.root.absolute
        name = module_holding(use, self._receiver(use), statements_in(use.path, self.index.document(use.path)))
        if name and use.role == "member" and not self._is_imported(use):
            return []
        module = name and depth <= _LONGEST_CHAIN and self._resolver.resolve(name, absolute(use.path))
        if not module or not module.is_certain:
            return []
        files = (found for path, found in self.index.by_path.items() if location_of(absolute(path)) == module.location)
        top_level = [each for found in files for each in found if each.binding and not each.binding.labels]
        imported = (self._imported_declarations(each, depth + 1) for each in top_level if each.role == "import")
        return [*(each for each in top_level if each.declares), *chain.from_iterable(imported)]

    def _is_imported(self, use: Occurrence) -> bool:
        """Whether the first word of a receiver is bound by an import, and not by a variable that is spelled like it."""
        head, receiver = self._receiver(use).partition(".")[0], self.index.ancestry(use).receiver()
        same = find_occurrences(use.path, self.index.document(use.path), head)
        binding = next((each.binding for each in same if receiver and each.start == receiver.start_byte), None)
        declared = (each for each in same if each.declares and each.binding == binding)
        return all(self.index.ancestry(each).ancestors[-1].node.type == "aliased_import" for each in declared)

    def is_vouched_for(self, each: Occurrence) -> bool:
        if not each.declares or each.binding is None:
            return False
        return each.binding.reach == self.symbol.reach == "member" or not self.analysis.offers("definition")

    def implementations(self, members: list[Occurrence]) -> dict[Occurrence, list[Location]]:
        return {}

    def parameter_family(self, parameters: list[Occurrence]) -> list[Occurrence]:
        """The same parameter in the function's overloads, stubs and overrides."""
        index, hierarchy = self.index, self.symbol.hierarchy
        if not parameters or not (function := index.ancestry(parameters[0]).function_name()):
            return []
        if function not in index.rules.constructors:
            hierarchy.add((each.path, each.owner) for each in parameters if each.owner is not None)
        scopes = {(each.binding.home, each.binding.labels[:-1]) for each in parameters if each.binding}
        return [
            each
            for each in index.code
            if each.role == "parameter" and each.binding
            if (each.binding.home, each.binding.labels[:-1]) in scopes or (each.path, each.owner) in hierarchy.bases
            if index.ancestry(each).function_name() == function
        ]

    def ruled_out(self, untraced: list[Occurrence]) -> set[Occurrence]:
        """Modules, and what comes from a library that is not installed."""
        members = [each for each in untraced if each.role == "member"]
        hovers, is_library = (
            self.analysis.hovers([(each.path, each.start) for each in members]),
            cache(self._is_library),
        )
        return {
            *(each for each, hover in zip(members, hovers, strict=True) if found(_MODULE_HOVER, hover)),
            *(each for each in members if self._fits(each) is False and not self.analysis.is_after_change),
            *(each for each in members if is_library(each.path, self._receiver(each))),
            *(each for each in untraced if each.role in ("import", "original") and not self._may_be_local_import(each)),
        }

    def _fits(self, use: Occurrence) -> bool | None:
        """Whether a call fits the method, or one of its family. None where its parameters are not plain to see."""
        declarations, transparent = self.symbol.declarations(), self.index.rules.conventions.transparent
        if use.arguments is None or self.symbol.kind not in ("method", "global") or not declarations:
            return None
        fits = False
        for each in declarations:
            decorators = self.index.ancestry(each).decorators()
            is_plain = all(
                found(transparent, name) and not re.search("property|etter|deleter", name) for name in decorators
            )
            if each.role != "definition" or not is_plain or (parameters := self.parameters(each)) is None:
                return None
            is_static = "staticmethod" in decorators or each.owner is None
            ways = [0] if is_static else [1, 0] if re.search(r"cls|class|type|[A-Z]", self._receiver(use)) else [1]
            fits |= any(parameters.misfit(use.arguments, implicit) is None for implicit in ways)
        return fits

    def by_elimination(self, untraced: list[Occurrence]) -> list[Occurrence]:
        """The calls that fit a method, if nothing else in the project or its dependencies has a member of its name."""
        symbol = self.symbol
        decorators = (name for each in symbol.declarations() for name in self.index.ancestry(each).decorators())
        is_property = any(name.endswith("property") for name in decorators) and "_" in self.index.name.strip("_")
        calls = [each for each in untraced if each.role == "member" and (is_property or self._fits(each))]
        if is_property and files_containing(self.index.snapshot, self.index.name.replace("_", "-").encode()):
            return []
        if (
            not calls
            or symbol.reach != "member"
            or not symbol.is_unique()
            or any(each.role == "keyword" for each in self.index.code)
        ):
            return []
        is_assigned = (re.match(r"\s*=(?!=)", self.index.around(each)[1]) for each in untraced)
        is_quoted = (
            each.role == "string" and text_of(self.index.ancestry(each).leaf) == self.index.name
            for each in self.index.texts()
            if each.path in self.index.by_path
        )
        if any(is_assigned) or any(is_quoted) or dependencies_may_have(symbol, self._project_names):
            return []
        is_library = cache(self._is_library)
        return [each for each in calls if not is_library(each.path, self._receiver(each))]

    def is_sought_by_library(self, as_attribute: bool = False) -> bool:
        return dependencies_look_up(self.symbol, self._project_names, as_attribute)

    @cached_property
    def _project_names(self) -> set[str]:
        """The names of its folders and source files. An import of one may be the project's, on some module path."""
        paths = (*listing(self.index.snapshot), *self.index.by_path)
        return {
            part for path in filter(self.index.is_same_language, paths) for part in os.path.splitext(path)[0].split("/")
        }

    def _may_be_local_import(self, each: Occurrence) -> bool:
        source = self.index.ancestry(each).imported_module()
        parts = source.split(".")
        return source.startswith(".") or not self._project_names.isdisjoint((parts[0], parts[-1]))

    def _is_library(self, path: str, receiver: str) -> bool:
        """Whether the receiver is a module that only a plain `import` of another project's code binds."""
        if not re.fullmatch(r"\w+", receiver):
            return False
        same = find_occurrences(path, self.index.document(path), receiver)
        binders = [one for one in same if one.declares or one.role == "import"]
        lines = [self.index.around(one) for one in binders]
        imports = [re.match(r"\s*import\s+(\w*)", before + receiver) for before, _ in lines]
        return bool(imports) and all(match and match[1] not in self._project_names for match in imports)

    def half_typed(self) -> list[Occurrence]:
        """A receiver of type `A | Unknown` is traced to A's member."""
        symbol = self.symbol
        if symbol.reach != "member" or symbol.is_unique():
            return []
        traced = (each for each, locations in symbol.definitions.items() if locations and each.role == "member")
        foreign = [
            each for each in traced if not (each.binding or each in symbol.references or each in symbol.unresolved)
        ]
        hovers = self.analysis.hovers([(each.path, self._end_of_receiver(each)) for each in foreign])
        pairs = zip(foreign, hovers, strict=True)
        return [each for each, hover in pairs if "|" in hover and found(_UNTYPED_HOVER, hover)]

    def _end_of_receiver(self, each: Occurrence) -> int:
        """An offset whose type is the receiver's, or failing that the member's own."""
        receiver = self.index.ancestry(each).receiver()
        return receiver.end_byte - 1 if receiver and text_of(receiver)[-1:].isalnum() else each.start

    def tied_definitions(self) -> Iterator[tuple[Occurrence, Reason]]:
        others = self.symbol.other_definitions()
        if others and self.symbol.reach == "member":
            yield from self._same_shape(others)
            yield from self._declared_readers(others)
            yield from self._set_by_metaclass(others)
        for other in others if self.symbol.reach == "global" else ():
            if other.role == "definition" and other.owner is not None and self.symbol.is_class:
                yield other, Reason("a member that may be found by this class's name", is_likely=False)
            elif other.binding and other.binding.reach == "global" and self._wraps_symbol(other):
                yield other, Reason("publishes it again under the same name")
            elif other.binding and other.binding.reach == "global" and self._takes_all_of(other, self.symbol.origin):
                yield other, Reason("one of the two replaces the other, after a star import", is_likely=False)

    def _takes_all_of(self, one: Occurrence, other: Occurrence) -> bool:
        """Whether either's module has a star import of the other's."""
        return any(
            statement.source and statement.source.parts[-1:] == (self.index.module_name(source.path),)
            for importer, source in ((one, other), (other, one))
            for statement in statements_in(importer.path, self.index.document(importer.path))
            if [item.name for item in statement.items] == ["*"]
        )

    def _declared_readers(self, others: list[Occurrence]) -> Iterator[tuple[Occurrence, Reason]]:
        """A schema or a form reads, from any object, the attribute that has the name of each of its own fields."""
        is_property = any(name.endswith("property") for name in self.index.ancestry(self.symbol.origin).decorators())
        for other in others if is_property or self.symbol.kind == "field" else ():
            owner = self.index.owner(other)
            if owner and other.role == "variable" and re.search(_READING_BASE, " ".join(owner.bases)):
                yield other, Reason(f"{owner.name} may read its field from this attribute", is_likely=False)

    def _set_by_metaclass(self, others: list[Occurrence]) -> Iterator[tuple[Occurrence, Reason]]:
        """What a metaclass assigns to `cls` is a member of the classes that it makes."""
        for other in others:
            owners = filter(None, map(self.index.owner, (other, self.symbol.origin)))
            if any(base == "type" or base.endswith("Meta") for owner in owners for base in owner.bases):
                yield other, Reason("a metaclass and its classes share this member")

    def _wraps_symbol(self, other: Occurrence) -> bool:
        """As in `name = curry(module.name)`."""
        ancestry = self.index.ancestry(other)
        if other.role != "variable" and not ancestry.decorators():
            return False
        inside = range(other.start, ancestry.ancestors[-1].node.end_byte)
        return any(each.start in inside and each in self.symbol.references for each in self.index.by_path[other.path])

    def _same_shape(self, others: list[Occurrence]) -> Iterator[tuple[Occurrence, Reason]]:
        """The members of protocols and fakes, which are tied to the symbol's class by their shape alone."""
        symbol, name = self.symbol, self.index.name
        related = list(filter(None, map(symbol.hierarchy.class_at, symbol.hierarchy.bases)))
        members = {member for each in related for member in each.members} | {name}
        protocols = [each for each in related if "Protocol" in each.bases and name in each.members]
        used = {symbol.named_by(location) for locations in symbol.definitions.values() for location in locations}
        for other in others:
            if (owner := self.index.owner(other)) is None:
                continue
            inherits = not set(owner.bases) <= set(self.index.rules.conventions.plain_bases)
            fitting = (each for each in protocols if inherits or each.members <= owner.members | {name})
            if "Protocol" in owner.bases and owner.members <= members:
                yield other, Reason(f"the protocol {owner.name}, which this class fits")
            elif protocol := next(fitting, None):
                yield other, Reason(f"{owner.name} may implement the protocol {protocol.name}")
            elif is_test(other.path) and _STAND_IN.search(owner.name) and other not in used:
                resembles = any(each.lower().strip("_") in owner.name.lower() for each in symbol.class_names())
                yield other, Reason(f"{owner.name} may stand in for this class", resembles)

    def other_spellings(self) -> Iterator[tuple[Occurrence, Reason]]:
        if re.fullmatch(r"__\w*[^_]_?", self.index.name):
            for prefix, place in self.index.endings(r"_\w+", self.index.name):
                yield place, Reason("its mangled name", is_likely=prefix.lstrip("_") in self.symbol.class_names())
        if self.symbol.is_class:
            yield from self._mangled_members()

    def _mangled_members(self) -> Iterator[tuple[Occurrence, Reason]]:
        """`_Safe__peek` is the member `__peek` of the class `Safe`."""
        name = self.index.name.lstrip("_").encode()
        for path in files_containing(self.index.snapshot, b"_%s__" % name, self.index.is_same_language):
            document = self.index.document(path)
            for match in re.finditer(rb"\b_(%s)__\w" % re.escape(name), document.data):
                place = Occurrence(path, *match.span(1), document.line_at(match.start()), "string")
                yield place, Reason("the mangled name of one of its members")

    def bound_in_examples(self, occurrences: list[Occurrence]) -> list[Occurrence]:
        return bound_in_doctests(self.symbol, occurrences) if self.symbol.reach == "global" else []

    def may_be_captured(self, after: NameIndex, renamed: Set[Occurrence]) -> list[Occurrence]:
        starred = {path for path in after.by_path if found(_STAR_IMPORT, after.document(path).text)}
        return [each for each in after.code if each.path in starred and each.role == "name"]

    def plain_importers(self, edited: Collection[Occurrence], new_name: str) -> dict[str, list[Occurrence]]:
        """Those that only import the name and use it bare, where syntax and the server agree on every occurrence."""
        symbol = self.symbol
        # A leading underscore changes what a name means in a class and to a star import.
        if new_name.startswith("_") or symbol.reach != "global" or not self.analysis.offers("definition"):
            return {}

        def is_plain(each: Occurrence) -> bool:
            is_agreed = each in symbol.references and each in edited and each not in symbol.foreign_imports
            return is_agreed and each.role in ("import", "name") and bool(self.index.binders(each))

        renamed = {
            path: [each for each in found if each.role != "comment" or each in symbol.references]
            for path, found in self.index.by_path.items()
        }
        return {path: found for path, found in renamed.items() if all(map(is_plain, found))}

    def parameters(self, definition: Occurrence) -> Parameters | None:
        listed = self.index.ancestry(definition).ancestors[-1].node.child_by_field_name("parameters")
        if listed is None or listed.has_error:
            return None
        named: list[Parameter] = []
        by_position, stars = True, set()
        for node in listed.named_children:
            name = text_of(node).partition(":")[0].partition("=")[0].strip()
            if name == "/":
                named = [each._replace(by_keyword=False) for each in named]
            elif name.startswith("*"):
                by_position = False
                stars.add(name.count("*") if name != "*" else 0)
            elif not node.is_extra:
                is_required = node.child_by_field_name("value") is None
                named.append(Parameter(name, is_required, by_position, by_keyword=True))
        return Parameters(tuple(named), 1 in stars, 2 in stars)

    def implicit_arguments(self, definition: Occurrence, call: Occurrence) -> list[int]:
        decorators, receiver = self.index.ancestry(definition).decorators(), self._receiver(call) or "cls"
        if definition.owner is None or "staticmethod" in decorators:
            return [0]
        # `Base.method(self)` passes the instance itself.
        is_class = receiver == "cls" or (receiver.rpartition(".")[2].lstrip("_")[:1].isupper() and receiver[-1] != ")")
        return [1, 0] if is_class and definition == self.symbol.origin and "classmethod" not in decorators else [1]

    move_faults = staticmethod(new_circles)

    @staticmethod
    def move_references(move: Relocation) -> Iterator[Reference]:
        if not any(map(is_python, move.moved)):
            return
        modules = ModuleMove(move)
        dotted = DottedNames(modules)
        for path in sorted({*modules.mentioning, *modules.neighbours, *filter(is_python, move.moved)}):
            if is_python(path):
                yield from ImportUpdater(modules, path).references()
            yield from dotted.references(path)
        yield from hidden_names(modules)
        yield from computed_imports(modules)
        yield from orphaned_loggers(modules)
        yield from skipped_packages(modules)
        yield from starred_submodules(modules)
        for old, new in move.moved.items():
            rival = location_of(new) + (".py" if new.endswith("/__init__.py") else "/__init__.py")
            if new.endswith(".py") and rival in move.after:
                reason = f"{new} and {rival} would be one module, and hide each other"
                yield Reference(old, 0, 0, None, "unresolved", reason)
            stub = f"{old}i"
            if old.endswith(".py") and stub in move.before and stub not in move.moved:
                reason = f"is the stub of {os.path.basename(old)}, so move it too"
                yield Reference(stub, 0, 0, None, "unresolved", reason)


def bound_in_doctests(symbol: Symbol, occurrences: list[Occurrence]) -> list[Occurrence]:
    importers = {each.path for each in symbol.references if each.binding and not each.binding.labels}
    holders = {location_of(f"/{path}") for path in importers}
    packages = symbol.module_names() if occurrences and symbol.is_unique() else set()

    def has_it(module: str) -> bool:
        """Whether a dotted name may be a module that binds the symbol, or one of its packages if it is unique."""
        parts = module.strip(".").split(".")
        return any(holder.endswith("/".join(["", *parts])) for holder in holders) or packages.issuperset(parts)

    by_path = groupby(in_text_order(occurrences), attrgetter("path"))
    return [each for path, found in by_path for each in _bound_in(symbol.index, found, path in importers, has_it)]


def _bound_in(
    index: NameIndex, found: Iterable[Occurrence], is_in_scope: bool, has_it: Callable[[str], bool]
) -> list[Occurrence]:
    settled = []
    for each in found:
        before, after = index.around(each)
        if before.count("'") % 2 or before.count('"') % 2:
            continue
        if source := re.search(r"\bfrom\s+([\w.]+)\s+import\b", before):
            if not has_it(source[1]):
                return []
            is_in_scope = True
            settled.append(each)
        elif before.endswith("."):
            qualifier = re.search(r"(?<![\w.)\]])([\w.]+)\.$", before)
            if qualifier and has_it(qualifier[1]):
                settled.append(each)
        elif _binds(before, after) or not is_in_scope:
            return []
        else:
            settled.append(each)
    return settled


def _binds(before: str, after: str) -> bool:
    """Whether this may be anything but a plain use."""
    opens = re.search(r"\b(def|class|as|import)\s+$|\b(def|lambda)\b[^:]*$|\bfor\b((?!\bin\b).)*$", before)
    return bool(opens or (re.match(r"[\w\s,]*(:?=)(?!=)", after) and not (after.startswith(",") and "(" in before)))
