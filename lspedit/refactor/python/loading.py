"""What a Python module does as it is loaded: which others it loads, when it has each name, and whether it acts."""

import re
import sys
from collections.abc import Container, Iterator, Sequence
from posixpath import dirname

from tree_sitter import Node

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.model.loading import Failure, Load, Program
from lspedit.refactor.model.relocation import Relocation
from lspedit.refactor.python.module_names import own_uses
from lspedit.refactor.python.modules import Modules, module_imports
from lspedit.refactor.python.statements import ModuleName
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import ancestry_at, code_rules, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.text.change import Change
from lspedit.text.document import Document, readable

# A call, or a store into an object, with the name that it starts from.
_ACTION = re.compile(r"@?(?:await )?(\w+)(\(|[.\[][^=(\n]*[=(]|$)", re.MULTILINE)
_ALL_OF_IT = "*"
_HOLDERS = ("if_statement", "try_statement", "with_statement", "for_statement", "while_statement", "block")


def loads_of(modules: Modules, path: str, document: Document) -> Sequence[Load]:
    if (known := modules.resolver.loads.get(path)) is None or known[0] != document.digest:
        known = modules.resolver.loads[path] = document.digest, _loads_of(modules, path, document)
    return known[1]


def _loads_of(modules: Modules, path: str, document: Document) -> list[Load]:
    """A failure inside `try` is the module's own business."""
    loads = [Load(-1, each) for each in modules.packages_of(path)]
    for statement, holder in module_imports(path, document, None):
        if holder == "typing" or statement.is_lazy:
            continue
        source, names = statement.source, [item.name for item in statement.items]
        inner = {
            name: modules.file_of(source.child(name) if source else ModuleName.absolute(name), path) for name in names
        }
        needed = tuple(name for name in names if not inner[name] and name != "*" and holder != "try_statement")
        for file, taken in ((modules.file_of(source, path), needed), *((file, ()) for file in inner.values())):
            if file:
                loads += (Load(statement.start, package) for package in modules.packages_of(file))
                loads.append(Load(statement.start, file, taken))
    return loads


def attribute_loads(modules: Modules, path: str, document: Document, watched: Container[str]) -> Iterator[Load]:
    """Where top-level code takes a name from one of some modules by a dot, as `tokens.Keyword` does."""
    for statement, holder in module_imports(path, document, None):
        for item in statement.items if holder != "typing" else ():
            name = statement.source.child(item.name) if statement.source else ModuleName.absolute(item.name)
            if (file := modules.file_of(name, path)) and file in watched:
                written = (item.alias or item.name).encode()
                for use, time in own_uses(path, document, item.bound):
                    taken = re.compile(rb"%b\.(\w+)" % re.escape(written)).match(document.data, use.start)
                    # A module is its package's attribute only once it has loaded.
                    names = taken and (_ALL_OF_IT if b"." in written else readable(taken[1]),)
                    yield from [Load(use.start, file, names)] if names and time == "loading" else ()


def is_bound(modules: Modules, path: str, document: Document, name: str, offset: int) -> bool:
    """A name that neither the text nor a star import binds comes in some way that cannot be followed."""
    if name == _ALL_OF_IT:
        return False
    same = (each for each in find_occurrences(path, document, name) if each.binding and not each.binding.labels)
    starts = [each.start for each in same if each.declares or each.role == "import"]
    for statement, _ in module_imports(path, document, None):
        home = statement.items[0].name == "*" and modules.file_of(statement.source, path)
        starts += [statement.end] * bool(home and modules.origin_of(home, name))
    return min(starts, default=-1) < offset


def libraries_of(modules: Modules, path: str, document: Document) -> set[str]:
    """Those that a module cannot be loaded without."""
    plain = (each.statement for each in module_imports(path, document, None) if not each.holder)
    names = (each.source or ModuleName.absolute(item.name) for each in plain for item in each.items)
    heads = {name.parts[0] for name in names if not name.level} - sys.stdlib_module_names
    return {head for head in heads if not modules.resolver.resolve(ModuleName.absolute(head), modules.absolute(path))}


def acts_on_loading(path: str, document: Document) -> bool:
    return any(acts(path, document, node) for node in ancestry_at(path, document, 0).parsed.root.named_children)


def acts(path: str, document: Document, node: Node) -> bool:
    """Whether a top-level statement calls a function for its effect, or changes an object that is another module's."""
    if node.type in _HOLDERS or node.type.endswith("_clause"):
        return "__name__" not in text_of(node.child_by_field_name("condition")) and any(
            acts(path, document, child) for child in node.named_children
        )
    if node.type == "decorated_definition":
        rules = code_rules(path)
        names = (text_of(each)[1:].partition("(")[0] for each in node.children if each.type == "decorator")
        return any(
            rules and found(rules.conventions.registering, name) and _is_foreign(path, document, name) for name in names
        )
    action = _ACTION.match(text_of(node)) if node.type == "expression_statement" else None
    return bool(action and action[2] and (action[2] == "(" or _is_foreign(path, document, action[1])))


def _is_foreign(path: str, document: Document, dotted: str) -> bool:
    head = dotted.partition(".")[0]
    return any(item.bound == head for each in module_imports(path, document, None) for item in each.statement.items)


def new_circles(before: Snapshot, change: Change) -> Iterator[tuple[str, str]]:
    """The moved files that come under another package, whose loading then makes imports fail. Each with how."""
    moved = [file for file in change.files if file.moved_to and file.path.endswith(".py")]
    moved = [file for file in moved if dirname(file.path) != dirname(file.final_path)]
    entries = [file for file in change.files if moved and file.before and file.final_path.endswith(".py")]

    def failures(snapshot: Snapshot, paths: list[str]) -> set[Failure]:
        modules, document = Modules(snapshot), Relocation(snapshot, {}).document
        program = Program(
            lambda path: loads_of(modules, path, document(path)),
            lambda path, name, offset: is_bound(modules, path, document(path), name, offset),
        )
        return {failure for path in paths for failure in program.start(path).failures}

    if entries and (now := failures(before.after(change), [file.final_path for file in entries])):
        known = {each.name for each in failures(before, [file.path for file in entries])}
        yield from ((moved[0].path, str(each)) for each in sorted(now)[:1] if each.name not in known)
