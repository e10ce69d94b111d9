"""Everything in a project that refers to moved Python modules. It goes by syntax, which no server matches here."""

import posixpath
from collections.abc import Iterator

from lspedit.refactor.move.relocation import Reference, Relocation
from lspedit.refactor.python.imports import import_references
from lspedit.refactor.python.module_move import ModuleMove, is_source
from lspedit.refactor.python.strings import DottedNames


def python_references(move: Relocation) -> Iterator[Reference]:
    if not any(map(is_source, move.moved)):
        return
    modules = ModuleMove(move)
    dotted = DottedNames(modules)
    for path in sorted({*modules.mentioning, *modules.neighbours, *filter(is_source, move.moved)}):
        if is_source(path):
            yield from import_references(modules, path)
        yield from dotted.references(path)
    for old, new in move.moved.items():
        rival = new.removesuffix("/__init__.py") + ".py" if new.endswith("/__init__.py") else f"{new[:-3]}/__init__.py"
        if new.endswith(".py") and rival in move.after:
            yield Reference(
                old, 0, 0, None, "unresolved", f"{new} and {rival} would be one module, and hide each other"
            )
        stub = f"{old}i"
        if old.endswith(".py") and stub in move.before and stub not in move.moved:
            reason = f"is the stub of {posixpath.basename(old)}, so move it too"
            yield Reference(stub, 0, 0, None, "unresolved", reason)
