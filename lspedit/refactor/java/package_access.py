"""What two Java files share only through their package, and so lose when a move parts them.

The server cannot be shown a package whose folder is not on disk yet. So it is asked, before the move, which uses in
one file lead to a declaration in the other that is not public.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from lspedit.pipeline.call import Call
from lspedit.refactor.analysis import analysis_for
from lspedit.refactor.java.package_move import PackageMove
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.syntax.blocks.find import walk
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import TEXT, Occurrence, ancestry_at, find_occurrences
from lspedit.syntax.parsing import parse

_ALL_PUBLIC = ("interface_body", "annotation_type_body", "enum_body")


def access_doubts(call: Call, move: Relocation) -> list[Reference]:
    if not any(old.endswith(".java") and move.changes_folder(old) for old in move.moved):
        return []
    packages = PackageMove(move)
    old, new = packages.old, packages.new
    split = {old[path] for path in old if old[path] != new[path]}
    suspects = [
        suspect
        for path in old
        if old[path] in split
        for suspect in _suspects(
            move, path, [each for each in old if old[each] == old[path] and new[each] != new[path]]
        )
    ]
    if not suspects:
        return []
    with analysis_for(call, suspects[0][1]) as (analysis, _):
        analysis.show({path for use, home, _ in suspects for path in (use.path, home)})
        found = analysis.locate("definition", list({use: None for use, _, _ in suspects if not use.declares}))
    return [
        Reference(use.path, use.start, use.start, None, "unresolved", f"may need {home} in its own package")
        for use, home, start in suspects
        if start is None or not found.get(use) or any(each[:2] == (home, start) for each in found[use])
    ]


def _modifiers(definition: Node) -> set[str]:
    if definition.type == "variable_declarator" and definition.parent:
        definition = definition.parent
    words = {one.type for each in definition.children if each.type == "modifiers" for one in each.children}
    return words | {"public"} if definition.parent and definition.parent.type in _ALL_PUBLIC else words


def _suspects(move: Relocation, path: str, parted: list[str]) -> Iterator[tuple[Occurrence, str, int | None]]:
    """Each occurrence that has the name of a restricted declaration, with that one's place if it needs proof."""
    parsed = parse(path, move.document(path)) if parted else None
    for block in walk(parsed) if parsed else ():
        modifiers = _modifiers(block.definition)
        if "sealed" not in modifiers and not modifiers.isdisjoint(("public", "private")):
            continue
        for use in (each for other in parted for each in find_occurrences(other, move.document(other), block.name)):
            if use.role in TEXT:
                continue
            ancestry = ancestry_at(use.path, move.document(use.path), use.start)
            is_heir = any(re.match("super|extends", each.node.type) for each in ancestry.ancestors[-3:])
            if "sealed" in modifiers and is_heir:
                yield use, path, None
            elif not modifiers.isdisjoint(("public", "private")):
                continue
            elif "protected" in modifiers:
                is_made = block.kind == "constructor" and use.arguments is not None
                if is_made or (use.role == "member" and text_of(ancestry.receiver()) not in ("this", "super")):
                    yield use, path, block.name_start
            elif use.declares:
                if block.kind == "method" and _may_override(move, use, block.names[-2]):
                    yield use, path, None
            else:
                yield use, path, None if is_heir and block.kind == "constructor" else block.name_start


def _may_override(move: Relocation, method: Occurrence, base: str) -> bool:
    """Across packages it would no longer, and nothing would say so."""
    text = move.document(method.path).text
    return method.role == "field" and re.search(rf"\bextends\b|\bnew {re.escape(base)}\b", text) is not None
