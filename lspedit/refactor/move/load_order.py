"""Plays through the loading of modules before and after a move, to find what only that order would break.

A circle of imports is harmless until one module needs a name from another that is still on its way to defining it.
A module that is no longer loaded, or newly so, matters if loading it does something.
"""

import posixpath
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from lspedit.refactor.model.extraction import DefinitionMover, Load
from lspedit.text.change import Change
from lspedit.text.document import Document


class _Failure(NamedTuple):
    importer: str
    module: str
    name: str


class _Start(NamedTuple):
    """What happens when a program starts with one module."""

    loaded: set[str]
    failures: set[_Failure]


class _Program:
    def __init__(self, mover: DefinitionMover, document: Callable[[str], Document]) -> None:
        self._mover, self._document = mover, document
        self.loads: Callable[[str], Sequence[Load]] = cache(lambda path: mover.loads(path, document(path)))
        self._is_bound = cache(lambda path, name, offset: mover.is_bound(path, document(path), name, offset))

    def start(self, entry: str) -> _Start:
        start, running = _Start(set(), set()), dict[str, int]()

        def run(path: str) -> None:
            start.loaded.add(path)
            for offset, module, names in self.loads(path):
                running[path] = offset
                if module not in start.loaded:
                    run(module)
                elif module in running and module != path:
                    missing = (name for name in names if not self._is_bound(module, name, running[module]))
                    start.failures.update(_Failure(path, module, name) for name in missing)
            running.pop(path, None)

        # A module's packages are loaded before it, and are the loads that it lists before its own code.
        for path in (*(each.path for each in self.loads(entry) if each.offset < 0), entry):
            if path not in start.loaded:
                run(path)
        return start


def ask_about_loading(mover: DefinitionMover, change: Change) -> None:
    move = mover.move
    before, after = _Program(mover, move.original), _Program(mover, move.text)
    existing = [file.path for file in change.files if file.before is not None]
    nearby = [each.path for path in (move.source, move.dest) for each in after.loads(path)]
    old = {path: before.start(path) for path in dict.fromkeys([*existing, *nearby]) if move.snapshot.document(path)}
    new = {path: after.start(path) for path in dict.fromkeys([*old, move.dest])}
    known = {failure for start in old.values() for failure in start.failures}
    failures = sorted({failure for start in new.values() for failure in start.failures} - known)
    if failures and not mover.ask_about_circle():
        importer, module, name = failures[0]
        circle = f"{importer} would need `{name}` from {module} while that is still loading"
        advice = "Choose another `dest`" if name in move.names else f"Move `{name}` too, or choose another `dest`"
        move.ask(move.source, move.blocks[0].name_start, f"{circle}. {advice}")
    told = set(change.outcome()) - set(existing)
    for entry in existing:
        were, are = old[entry].loaded, new[entry].loaded
        for path in sorted((were ^ are) - told):
            told.add(path)
            name, how = posixpath.basename(path), "now" if path in are else "no longer"
            if mover.acts_on_loading(path, move.text(path)):
                move.ask(entry, 0, f"would {how} load {name}, which does something when it is loaded")
            elif path in are and (needed := mover.libraries(path, move.original(path))):
                needed = needed.difference(*(mover.libraries(each, move.original(each)) for each in were))
                for library in sorted(needed)[:1]:
                    move.ask(entry, 0, f"would now load {name}, and so need `{library}` installed")
