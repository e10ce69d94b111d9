"""Asks where moving definitions would make a circle of imports fail, or change what gets loaded to some effect."""

import posixpath
from collections.abc import Callable

from lspedit.refactor.model.extraction import DefinitionMover
from lspedit.refactor.model.loading import Program
from lspedit.text.change import Change
from lspedit.text.document import Document


def _program(mover: DefinitionMover, document: Callable[[str], Document]) -> Program:
    return Program(
        lambda path: mover.loads(path, document(path)),
        lambda path, name, offset: mover.is_bound(path, document(path), name, offset),
    )


def ask_about_loading(mover: DefinitionMover, change: Change) -> None:
    move = mover.move
    before, after = _program(mover, move.original), _program(mover, move.text)
    existing = [file.path for file in change.files if file.before is not None]
    nearby = [each.path for path in (move.source, move.dest) for each in after.loads(path)]
    old = {path: before.start(path) for path in dict.fromkeys([*existing, *nearby]) if move.snapshot.document(path)}
    new = {path: after.start(path) for path in dict.fromkeys([*old, move.dest])}
    known = {failure for start in old.values() for failure in start.failures}
    failures = sorted({failure for start in new.values() for failure in start.failures} - known)
    if failures and not mover.ask_about_circle():
        circle, name = failures[0], failures[0].name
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
