"""Moves top-level definitions to another file: whole, or with a question.

    move {path: "shapes.py", at: "#area", dest: "round.py"}

The language's `DefinitionMover` edits the texts and the imports. Three checks follow: of the order in which modules
load, of what may find the definitions by their place, and of the errors that the server reports afterwards.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence

from lspedit.arguments import Move
from lspedit.documents.search import files_containing, restat
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import move_back
from lspedit.refactor.analysis import Analysis, analysis_for
from lspedit.refactor.callers.unseen import no_name
from lspedit.refactor.diagnostics_check import DiagnosticsCheck
from lspedit.refactor.model.extraction import DefinitionMover, Extraction
from lspedit.refactor.model.relocation import Reference
from lspedit.refactor.move.importers import settled
from lspedit.refactor.move.load_order import ask_about_loading
from lspedit.refactor.references.implicit_uses import implicit_uses
from lspedit.refactor.references.openness import binders_of
from lspedit.refactor.references.target import target_of
from lspedit.refactor.references.tracing import Tracer
from lspedit.refactor.registry import MOVERS
from lspedit.results import Refusal
from lspedit.syntax.blocks.find import Block, blocks, find_blocks
from lspedit.syntax.names.occurrences import ancestry_at, code_rules
from lspedit.text.change import Change
from lspedit.text.compose import composed
from lspedit.text.notebook import is_notebook
from lspedit.text.wording import abridged

# Stubs, and CommonJS by its suffix.
_OTHER_KINDS = (r"\.pyi$|\.d\.ts$", r"\.c[jt]s$")


def propose_move(call: Call, arguments: Move, names: Sequence[str]) -> Proposal:
    restat(call.snapshot)
    source, dest = call.path(arguments.path), call.path(arguments.dest)
    call.document(source)
    mover_class = _mover_for(source, dest)
    with analysis_for(call, source) as (analysis, absence):

        def planned() -> DefinitionMover:
            mover = mover_class(Extraction(analysis, _blocks(analysis, source, names), dest, arguments.reexport))
            mover.run()
            mover.move.carry_remarks()
            return mover

        mover = planned()
        move = mover.move
        change = move.change()
        ask_about_loading(mover, change)
        questions = [*move.questions, *_bound_by_place(mover)]
        proposal = settled(call, move.workspace, Change(), questions, arguments.unresolved)
        check = DiagnosticsCheck(analysis, _to_check(move, change))
        if proposal.change.files:
            analysis.turn_to(call.snapshot.after(proposal.change))
            change = composed(proposal.change, planned().move.change())
            analysis.turn_to(call.snapshot)
        check.show(change)
        # An import that the source has too fails there as well, and did before.
        known = {each.message for each in check.before.get(source, ()) if re.search("import|module", each.message)}
        problems = [each for each in check.problems(move.names, [dest]) if each.message not in known]
    if problems and arguments.unresolved is None:
        move_back(problems, change)
        advice = 'To go ahead all the same, call again with `unresolved: "leave"`.'
        message = f"The server reports {len(problems)} new error(s) after the move. {advice}"
        raise Refusal("incomplete", message, problems=problems)
    proposal.change, proposal.problems = change, problems or None
    others = len([file for file in change.files if file.path not in (source, dest) and file.before is not None])
    moved = abridged([f"`{name}`" for name in move.names], 8)
    proposal.notes.append(f"Moved {moved} to {dest}, and updated {others} other file(s).")
    proposal.unchecked = [f"Not checked for errors: {absence.message}"] if absence else []
    return proposal


def _mover_for(source: str, dest: str) -> type[DefinitionMover]:
    rules = code_rules(source)
    if rules is None or rules.name not in MOVERS:
        advice = "Move the whole file, or use delete_block and insert_after_block in one `write`."
        raise Refusal(
            "invalid", f"Definitions move in Python, TypeScript, JavaScript and Go, not in {source}. {advice}"
        )
    if source == dest:
        raise Refusal("invalid", f"`dest` is {source} itself. Name another file.")
    suffix = posixpath.splitext(source)[1].replace("ipynb", "py")
    kinds = ([re.search(kind, path) is not None for kind in _OTHER_KINDS] for path in (source, dest))
    if code_rules(dest) is not rules or is_notebook(dest) or next(kinds) != next(kinds):
        raise Refusal(
            "invalid", f"{dest} is another kind of file than {source}. Give `dest` a name that ends in {suffix}."
        )
    return MOVERS[rules.name]


def _blocks(analysis: Analysis, path: str, names: Sequence[str]) -> list[Block]:
    """With their overloads, and a type with the methods that are declared beside it."""
    parsed = ancestry_at(path, analysis.document(path), 0).parsed
    chosen: dict[tuple[int, str], Block] = {}
    for name in names:
        found = find_blocks(parsed, "#" + name.removeprefix("#"))
        if not (top := [block for block in found if block.parent is None]):
            advice = f"Only top-level definitions move: name #{found[0].names[0]}, or edit it with `write`."
            raise Refusal("invalid", f"{path}: #{found[0].path} lies inside another block. {advice}")
        top += (each for each in blocks(parsed) if len(each.names) > 1 and each.names[:1] == top[0].names)
        chosen |= {(block.start, block.name): block for block in top}
    for block in chosen.values():
        is_shared = block.site.group or not {name for _, name in chosen}.issuperset(block.declared_with)
        if is_shared or parsed.document.data[parsed.document.line_start(block.first_line) : block.start]:
            cause = "is declared together with other names" if is_shared else "stands under a condition, or beside code"
            raise Refusal("invalid", f"{path}: #{block.path} {cause}. Give it a statement of its own first.")
    return [chosen[key] for key in sorted(chosen)]


def _bound_by_place(mover: DefinitionMover) -> Iterator[Reference]:
    """What finds a definition without an import looks for it in its old module, or takes that module's name."""
    move = mover.move
    targets = {block.name: target_of(block) for block in reversed(move.blocks)}
    for name, target in targets.items():
        if target is None or target.rules.package or not move.analysis.offers("definition"):
            continue
        symbol = Tracer(target.name_index(move.snapshot), move.analysis, [target.occurrence]).symbol
        doubts = [
            (each.asks[0], f"{each.name} may depend on the module that has `{name}`")
            for each in binders_of(symbol)
            if each.asks and (name not in mover.kept or each.name.startswith(("`@", "its base")))
        ]
        if name not in mover.kept:
            untyped = (
                (each, why) for each, why in symbol.unresolved.items() if each.role == "member" and why.is_likely
            )
            doubts += ((each, why.text) for each, why in (*untyped, *implicit_uses(symbol, no_name(name))))
        yield from (Reference(each.path, each.start, each.start, None, "unresolved", why) for each, why in doubts)


def _to_check(move: Extraction, change: Change) -> set[str]:
    """A file that has a name and was not edited may reach it in a way that was missed."""
    rules = code_rules(move.source)
    holding = (
        files_containing(move.snapshot, name.encode(), lambda path: code_rules(path) is rules) for name in move.names
    )
    return {file.path for file in change.files}.union(*holding)
