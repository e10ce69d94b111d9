"""From what a caller points at to the declaration that it means."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from lspedit.arguments import Callers, Rename, line_or_name
from lspedit.documents.snapshot import Snapshot
from lspedit.pipeline.call import Call, line_now
from lspedit.pipeline.staleness import require_current
from lspedit.refactor.references.survey import Survey
from lspedit.refactor.references.symbol import Symbol
from lspedit.refactor.references.witness import Witness
from lspedit.refactor.sessions import open_session
from lspedit.results import Code, Refusal
from lspedit.syntax.blocks.find import Block, find_block, find_blocks
from lspedit.syntax.blocks.members import CALLABLE_KINDS
from lspedit.syntax.names.occurrences import TEXT, Occurrence, code_rules, find_occurrences, names_on, trail_to
from lspedit.syntax.names.rules import Rules
from lspedit.syntax.names.trail import text_of
from lspedit.syntax.parsing import Parsed
from lspedit.text.document import Document


class Target(NamedTuple):
    name: str
    occurrence: Occurrence
    rules: Rules

    def survey(self, snapshot: Snapshot) -> Survey:
        binding, path = self.occurrence.binding, self.occurrence.path
        same = [each for each in Survey(snapshot, self.rules, self.name, [path]).code if each.binding == binding]
        is_private = all(each.role not in ("parameter", "import") for each in same)
        stays_in_file = self.rules.lexical and binding is not None and binding.reach == "local" and is_private
        return Survey(snapshot, self.rules, self.name, [path] if stays_in_file else None)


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
    parsed = trail_to(path, document, 0).parsed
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
        return target
    raise Refusal("invalid", f"{path}: {at} has no identifier for a name. Edit it with `write`.")


def target_of(block: Block) -> Target | None:
    return target_at(block.parsed.path, block.parsed.document, max(block.name_end - 1, block.name_start))


def target_at(path: str, document: Document, offset: int) -> Target | None:
    """The identifier that holds an offset or ends at it."""
    if rules := code_rules(path):
        for start in (offset, max(offset - 1, 0)):
            leaf = trail_to(path, document, start).leaf
            name = "" if leaf.child_count else text_of(leaf)
            for each in find_occurrences(path, document, name) if name.strip() else ():
                if each.start == leaf.start_byte and each.role not in TEXT:
                    return Target(name, each, rules)
    return None


def _one_symbol(parsed: Parsed, at: str) -> Block:
    """Overloads, and a getter with its setter, are one symbol."""
    found = find_blocks(parsed, at)
    if len({block.names for block in found}) == 1:
        return next((block for block in found if not block.rule.secondary), found[0])
    return find_block(parsed, at)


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
    return Target(name, next((each for each in names[name] if each.declares), names[name][0]), rules)


@contextmanager
def witness_for(call: Call, path: str) -> Iterator[tuple[Witness, Refusal | None]]:
    """With the reason, where it has no server behind it."""
    with ExitStack() as stack:
        session, absence = None, None
        try:
            session = stack.enter_context(open_session(call, path))
        except Refusal as refusal:
            if refusal.code != "no_server":
                raise
            absence = refusal
        yield Witness(call.snapshot, session), absence


def origins_of(survey: Survey, witness: Witness, pointed_at: Occurrence) -> list[Occurrence]:
    """The declarations that an occurrence leads to; itself, where nothing can be asked."""
    if pointed_at.path not in survey.by_path:
        raise Refusal(
            "outside",
            f"{pointed_at.path} is among dependencies or build output, where lspedit does not search for uses. "
            "Name a symbol of this project, or make that folder the root.",
        )
    target = next(each for each in survey.by_path[pointed_at.path] if each.start == pointed_at.start)
    group = [target, *survey.group(target)]
    # A variable that rebinds a parameter is that parameter.
    declared = min((each for each in group if each.declares), key=lambda each: each.role != "parameter", default=None)
    if declared or not witness.offers("definition"):
        return [declared or target]
    witness.show(survey.by_path)
    (sites,) = witness.locate("definition", [target]).values()
    if named := list(filter(None, map(Symbol(survey, witness, target).named_by, sites))):
        return named
    if alias := next((each for each in survey.by_path[target.path] if each.declares and sites), None):
        return [alias]
    place = f"{target.path}:{target.line}: `{survey.name}`"
    if sites and all(site.is_outside for site in sites):
        raise Refusal(
            "outside", f"{place} is defined outside the root, in {sites[0].path}. Name a symbol of this project."
        )
    if target.role == "module" or any(survey.name in os.path.splitext(site.path)[0].split("/") for site in sites):
        raise Refusal("invalid", f"{place} is a module. To rename it, use `write` with the op `move_file`.")
    raise Refusal("not_found", f"{place} has no definition that the server can find. Point at the definition itself.")
