"""References in languages that know a file by its module's name, or by the package that its folder is."""

import posixpath
import re
from collections.abc import Iterator

from lspedit.refactor.move.relocation import Reference, Relocation
from lspedit.refactor.move.rules import MoveRules, matches_in, move_rules
from lspedit.syntax.blocks.find import blocks
from lspedit.syntax.names.occurrences import TEXT, find_occurrences
from lspedit.syntax.parsing import parse


def named_references(move: Relocation) -> Iterator[Reference]:
    for old, new in move.moved.items():
        rules = move_rules(old)
        if rules.module_of(old) != rules.module_of(new):
            yield from _uses_of_module(move, old, rules)
            yield from _submodules_left(move, old, rules)
        if rules.package_is_folder and move.changes_folder(old) and posixpath.dirname(old) not in move.moved_folders:
            yield from _uses_of_definitions(move, old, rules)


def _kin_with(move: Relocation, word: str, rules: MoveRules) -> list[str]:
    return [path for path in move.files_with([word]) if move_rules(path).family == rules.family]


def _uses_of_module(move: Relocation, old: str, rules: MoveRules) -> Iterator[Reference]:
    name = posixpath.basename(rules.module_of(old))
    for path in _kin_with(move, name, rules) if rules.by_name and name else ():
        for found in matches_in(rules.by_name.replace("NAME", re.escape(name)), move.document(path).data):
            if not move.is_prose(path, found.start()):
                yield Reference(path, *found.span(), None, "unresolved", f"may use the module of {old}")


def _submodules_left(move: Relocation, old: str, rules: MoveRules) -> Iterator[Reference]:
    folder, new_folder = rules.module_of(old), rules.module_of(move.final(old))
    for path in sorted(move.before - {old}) if rules.nests else ():
        is_inside = path.startswith(f"{folder}/") and move_rules(path).family == rules.family
        if is_inside and move.final(path) != new_folder + path[len(folder) :]:
            yield Reference(path, 0, 0, None, "unresolved", f"is a submodule of {old}, so move it too")


def _uses_of_definitions(move: Relocation, old: str, rules: MoveRules) -> Iterator[Reference]:
    parsed, folder = parse(old, move.document(old)), posixpath.dirname(old)
    for name in {block.name for block in blocks(parsed)} if parsed else ():
        for path in _kin_with(move, name, rules):
            if posixpath.dirname(move.final(path)) == posixpath.dirname(move.final(old)):
                continue
            document = move.document(path)
            qualifier = f"{posixpath.basename(folder)}.".encode()
            for each in find_occurrences(path, document, name):
                can_see = posixpath.dirname(path) == folder or document.data.endswith(qualifier, 0, each.start)
                if can_see and each.role not in TEXT and not each.declares:
                    yield Reference(path, each.start, each.end, None, "unresolved", f"may use a definition of {old}")
