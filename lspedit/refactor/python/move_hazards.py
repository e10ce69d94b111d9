"""How a move breaks Python code that never names the moved module."""

import re
import sys
from collections.abc import Iterator
from posixpath import basename, dirname

from lspedit.refactor.model.relocation import Reference
from lspedit.refactor.python.module_move import ModuleMove, is_python
from lspedit.refactor.python.resolver import is_within
from lspedit.refactor.python.statements import ModuleName, statements_in
from lspedit.syntax.names.occurrences import find_occurrences

_COMPUTED_IMPORT = re.compile(
    rb"""\b(?:import_module|__import__|iter_modules|walk_packages)\((?!\s*["'][\w.]+["']\s*[,)])[^\n]*"""
)
_OWN_LOGGER = re.compile(rb"get_?[lL]ogger\(__name__")
_EFFECT = re.compile(rb"(?m)^(?!__all__)\w+(?:\(|[.[][^=\n]*(?:\(| = ))")
_OWN_PACKAGE = re.compile(rb"""__(name|package|path)__|["']\.""")


def hidden_names(modules: ModuleMove) -> Iterator[Reference]:
    """`dice.py` as `random.py` hides the standard library's, and `p/log.py` replaces the `log` that `p` defines."""
    arrivals = {above for new in modules.moved.values() for above in modules.after.upward(new)}
    for location in sorted(each for each in arrivals if not modules.before.has(each)):
        package, name = dirname(location), basename(location)
        old = next(
            (
                old
                for old, new in modules.move.moved.items()
                if is_within(modules.absolute(new).removesuffix(".py"), location)
            ),
            None,
        )
        if old is None:
            continue
        if package in modules.after.packages:
            own = modules.file_of(package)
            if modules.defines(own, name) and basename(old) != f"{name}.py":
                yield Reference(old, 0, 0, None, "unresolved", f"importing it would replace the `{name}` of {own}")
        elif location in modules.after.modules and name in sys.stdlib_module_names and basename(old) != f"{name}.py":
            yield Reference(old, 0, 0, None, "unresolved", f"it would hide the standard library's `{name}`")
        elif location in modules.after.modules:
            yield from _captured_imports(modules, location)


def _captured_imports(modules: ModuleMove, location: str) -> Iterator[Reference]:
    move, name = modules.move, ModuleName(0, (basename(location),))
    for path in filter(is_python, move.files_with(name.parts)):
        was = modules.before.resolve(name, modules.absolute(path))
        now = modules.after.resolve(name, modules.absolute(move.final(path)))
        # An import that the same call writes is meant for the new module.
        is_meant = (
            modules.final(was.location) == location if was else path in move.snapshot.drafts and path not in move.moved
        )
        if is_meant or not now or now.location != location:
            continue
        for statement in statements_in(path, move.document(path)):
            written = (
                [statement.source] if statement.source else [ModuleName.absolute(each.name) for each in statement.items]
            )
            if any(each.level == 0 and each.parts[:1] == name.parts for each in written):
                reason = f"would import the moved module in place of another `{name}`"
                yield Reference(path, statement.start, statement.start, None, "unresolved", reason)


def computed_imports(modules: ModuleMove) -> Iterator[Reference]:
    """`import_module(f"app.plugins.{name}")` may load any module of that package."""
    move = modules.move
    left = {dirname(old) for old in modules.moved} - modules.moved.keys()
    for path in filter(
        is_python, move.files_with(["import_module(", "__import__(", "iter_modules(", "walk_packages("])
    ):
        data, folder = move.document(path).data, dirname(modules.absolute(path))
        for call in _COMPUTED_IMPORT.finditer(data):
            # The name may have been put together further up.
            nearby = data[max(call.start() - 300, 0) : call.end() + 100]
            is_named = any(
                re.search(rb"""\b%b(\.["'{%%]|\.__path__)""" % re.escape(basename(each).encode()), nearby)
                for each in left
            )
            if (is_named or (folder in left and _OWN_PACKAGE.search(call[0]))) and not move.is_prose(
                path, call.start()
            ):
                yield Reference(path, call.start(), call.start(), None, "unresolved", "imports a name that is computed")


def orphaned_loggers(modules: ModuleMove) -> Iterator[Reference]:
    """A logger that is named after its module takes its level and handlers from those of the packages above."""
    move = modules.move
    for old, new in modules.moved.items():
        path = modules.file_of(old)
        own = path and _OWN_LOGGER.search(move.document(path).data)
        left = (each for each in modules.before.upward(dirname(old)) if not is_within(new, modules.final(each)))
        if path and own and any(_has_logger(modules, package) for package in left):
            yield Reference(path, *own.span(), None, "unresolved", "its logger would leave that of its package")


def _has_logger(modules: ModuleMove, package: str) -> bool:
    move, name = modules.move, basename(package)
    if (own := modules.file_of(package)) and _OWN_LOGGER.search(move.document(own).data):
        return True
    named = re.compile(rb"""(?is)logg.{0,2000}?["'.\s=]%b["':\n]""" % re.escape(name.encode()))
    return any(
        named.search(move.document(path).data) for path in move.files_with([name]) if not path.endswith((".md", ".rst"))
    )


def skipped_packages(modules: ModuleMove) -> Iterator[Reference]:
    """Importing a module runs the `__init__` of each package above it."""
    for old, new in modules.moved.items():
        for package in modules.before.upward(dirname(old)):
            own = modules.file_of(package) if package in modules.before.packages else None
            effect = (
                own and not is_within(new, modules.final(package)) and _EFFECT.search(modules.move.document(own).data)
            )
            if own and effect:
                reason = f"would no longer run when `{basename(old)}` is imported"
                yield Reference(own, *effect.span(), None, "unresolved", reason)


def starred_submodules(modules: ModuleMove) -> Iterator[Reference]:
    """`from package import *` also brings the submodules that have been loaded."""
    for path in filter(is_python, modules.move.files_with(["import *"])):
        document = modules.move.document(path)
        starred = (each.source for each in statements_in(path, document) if each.source and each.items[0].name == "*")
        packages = {found.location for source in starred if (found := modules.resolve(source, path))}
        for old in (each for each in modules.moved if dirname(each) in packages):
            same = find_occurrences(path, document, basename(old))
            if dirname(old) not in modules.moved and not any(each.declares or each.role == "import" for each in same):
                uses = (each for each in same if each.role == "name")
                yield from (
                    Reference(path, each.start, each.end, None, "unresolved", "may be the module, by a star import")
                    for each in uses
                )
