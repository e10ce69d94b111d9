"""From what a caller points at to the declaration that it means."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from lspedit.arguments import Callers, Rename, line_or_name
from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.call import Call, line_now
from lspedit.pipeline.staleness import require_current
from lspedit.refactor.analysis import Analysis, Location
from lspedit.refactor.model.name_index import NameIndex
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.references.tracing import find_definitions
from lspedit.results import Code, Refusal
from lspedit.syntax.blocks.find import Block, find_block, find_blocks
from lspedit.syntax.blocks.members import CALLABLE_KINDS
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.calls import erased, parameter_types
from lspedit.syntax.names.occurrences import (
    TEXT,
    Occurrence,
    ancestry_at,
    code_rules,
    find_occurrences,
    has_exact_binding,
    names_on,
)
from lspedit.syntax.names.rules import Rules
from lspedit.syntax.parsing import Parsed
from lspedit.text.document import Document


class Target(NamedTuple):
    name: str
    occurrence: Occurrence
    rules: Rules
    overloads: tuple[Occurrence, ...] = ()
    """The other declarations that its name stands for."""

    def name_index(self, snapshot: Snapshot) -> NameIndex:
        """Of the whole workspace, unless the name is a local variable that no other file can reach."""
        binding, in_file = self.occurrence.binding, NameIndex(snapshot, self.rules, self.name, [self.occurrence.path])
        is_local = binding and binding.reach == "local" and has_exact_binding(self.rules, self.occurrence)
        is_shared = any(each.role in ("parameter", "import") for each in in_file.code if each.binding == binding)
        return in_file if is_local and not is_shared else NameIndex(snapshot, self.rules, self.name)


def find_target(call: Call, arguments: Rename | Callers) -> Target:
    path = call.path(arguments.path)
    at = line_or_name(arguments.at)
    if isinstance(at, int) and arguments.tag is None:
        raise Refusal("invalid", f'A line as `at` needs the `tag` of a read of {path}. Or name the symbol: "#name".')
    document = require_current(call, path, arguments.tag)
    if (rules := code_rules(path)) is None:
        raise Refusal("no_server", f"{path} is not code in a language that lspedit knows. Edit it with `write`.")
    if isinstance(at, int):
        return _on_line(path, document, rules, line_now(call, path, at), arguments.name)
    parsed = ancestry_at(path, document, 0).parsed
    try:
        block = _one_symbol(parsed, at)
    except Refusal as refusal:
        # An attribute that only methods assign, a parameter or a local variable is no block.
        outer, _, inner = at.rpartition(".")
        if refusal.code == "not_found" and outer.strip("#"):
            with suppress(Refusal):
                if (part := _inside(rules, _one_symbol(parsed, outer), inner)).occurrence.declares:
                    return part
        raise
    if arguments.name not in (None, block.name):
        return _inside(rules, block, arguments.name or "")
    if target := target_of(block):
        others = (target_of(each) for each in overloads(parsed, at) if rules.overloads and each.start != block.start)
        return target._replace(overloads=tuple(each.occurrence for each in others if each))
    raise Refusal("invalid", f"{path}: {at} has no identifier for a name. Edit it with `write`.")


def target_of(block: Block) -> Target | None:
    return target_at(block.parsed.path, block.parsed.document, max(block.name_end - 1, block.name_start))


def target_at(path: str, document: Document, offset: int) -> Target | None:
    """The identifier that holds an offset or ends at it."""
    if rules := code_rules(path):
        for start in (offset, max(offset - 1, 0)):
            leaf = ancestry_at(path, document, start).leaf
            name = "" if leaf.child_count else text_of(leaf)
            for each in find_occurrences(path, document, name) if name.strip() else ():
                if each.start == leaf.start_byte and each.role not in TEXT:
                    return Target(name, each, rules)
    return None


def _one_symbol(parsed: Parsed, at: str) -> Block:
    """Overloads, and a getter with its setter, are one symbol."""
    found = overloads(parsed, at)
    return next((block for block in found if not block.rule.secondary), found[0])


def overloads(parsed: Parsed, at: str) -> list[Block]:
    """`#add(int, String)` is the one with those parameters."""
    has_overloads = (rules := code_rules(parsed.path)) is not None and rules.overloads
    if not (typed := has_overloads and re.fullmatch(r"([^()]+)\((.*)\)", at)):
        found = find_blocks(parsed, at)
        if len({block.names for block in found}) > 1:
            return [find_block(parsed, at)]
        # A field may have the name of a method.
        return [block for block in found if has_overloads and block.kind in CALLABLE_KINDS] or found
    found = find_blocks(parsed, typed[1])
    wanted = tuple(filter(None, erased(re.sub(r"<[^()]*?>+(?=\s*(,|$|\[|\.))", "", typed[2])).split(",")))
    if same := [block for block in found if parameter_types(block.definition) == wanted]:
        return same
    raise Refusal("not_found", f"{parsed.path} has no {at}. It has: {spelled_overloads(found)}.")


def spelled_overloads(found: Iterable[Block]) -> str:
    return "; ".join(f"#{each.path}({', '.join(parameter_types(each.definition) or ())})" for each in found)


def _inside(rules: Rules, block: Block, name: str) -> Target:
    """A member, parameter or variable of a block, or else whatever else it calls so."""
    path = block.parsed.path
    found = find_occurrences(path, block.parsed.document, name) if name else ()
    inside = [each for each in found if block.start <= each.start < block.end and each.role not in TEXT]
    if not inside:
        raise Refusal(
            "not_found", f"{path}: #{block.path} holds no identifier {name!r}. Check `name`, or leave it out."
        )
    wanted = "parameter" if block.kind in CALLABLE_KINDS else "field"
    return Target(name, min(inside, key=lambda each: (each.role != wanted, not each.declares)), rules)


def _on_line(path: str, document: Document, rules: Rules, line: int, name: str | None) -> Target:
    if line > document.line_count:
        raise Refusal("not_found", f"{path} has {document.line_count} lines, so no symbol is on line {line}.")
    names = names_on(path, document, line)
    listing = f"It has: {', '.join(names)}." if names else "It has none."
    if name is None:
        candidates = names
        for roles in (("definition", "field"), ("variable",)):
            if declared := {word: found for word, found in names.items() if found[0].role in roles}:
                candidates = declared
                break
        if len(candidates) != 1:
            code: Code = "ambiguous" if candidates else "not_found"
            raise Refusal(code, f"{path}: pick an identifier of line {line} with `name`. {listing}")
        (name,) = candidates
    if name not in names:
        raise Refusal("not_found", f"{path}: line {line} has no identifier {name!r}. {listing}")
    return Target(name, min(names[name], key=lambda each: (not each.declares, each.role == "module")), rules)


def origins_of(index: NameIndex, analysis: Analysis, pointed_at: Occurrence) -> list[Occurrence]:
    """The declarations that an occurrence leads to; itself, where nothing can be asked."""
    if pointed_at.path not in index.by_path:
        raise Refusal(
            "outside",
            f"{pointed_at.path} is among dependencies or build output, where lspedit does not search for uses. "
            "Name a symbol of this project, or make that folder the root.",
        )
    target = next(each for each in index.by_path[pointed_at.path] if each.start == pointed_at.start)
    group = [target, *index.group(target)]
    # A variable that rebinds a parameter is that parameter.
    declared = min((each for each in group if each.declares), key=lambda each: each.role != "parameter", default=None)
    if declared or not analysis.offers("definition"):
        return [declared or target]
    analysis.show(index.by_path)
    (locations,) = analysis.locate("definition", [target]).values()
    symbol = Symbol(index, analysis, target)
    if index.rules.duck_typed:
        find_definitions(symbol, [target])
        locations = symbol.definitions[target] or [Location(target.path, target.start, target.end)]
    if named := list(filter(None, map(symbol.named_by, locations))):
        return named
    if alias := next((each for each in index.by_path[target.path] if each.declares and locations), None):
        return [alias]
    place = f"{target.path}:{target.line}: `{index.name}`"
    if locations and all(location.is_outside for location in locations):
        raise Refusal(
            "outside", f"{place} is defined outside the root, in {locations[0].path}. Name a symbol of this project."
        )
    if target.role == "module" or any(
        index.name in os.path.splitext(location.path)[0].split("/") for location in locations
    ):
        raise Refusal("invalid", f"{place} is a module. To rename it, use `move` on its file.")
    raise Refusal("not_found", f"{place} has no definition that the server can find. Point at the definition itself.")
