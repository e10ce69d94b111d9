"""Turns a `signature` request into a proposal: finds the function, reads its new list, and checks the result."""

import re

from msgspec.structs import replace
from tree_sitter import Node

from lspedit.arguments import Callers, Rename, Signature
from lspedit.documents.search import restat
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.reports import move_back
from lspedit.refactor.analysis import analysis_for
from lspedit.refactor.diagnostics_check import DiagnosticsCheck
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.refactor.move.importers import settled
from lspedit.refactor.references.target import Target, find_target, overloads, spelled_overloads
from lspedit.refactor.rename.first_step import as_references, renamed_first
from lspedit.refactor.signature.changer import Changer, definition_of
from lspedit.refactor.signature.layout import items_of
from lspedit.refactor.signature.parameters import Reshaping, check_names, framed, list_in, parameters_in
from lspedit.results import Place, Refusal
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import ancestry_at
from lspedit.text.change import Change
from lspedit.text.compose import composed


def propose_signature(call: Call, arguments: Signature) -> Proposal:
    restat(call.snapshot)
    at = _function_at(call, arguments)
    renaming, doubts = _renamed(call, arguments, at)
    drafting = replace(call, snapshot=call.snapshot.after(renaming))
    target = find_target(drafting, Callers(path=arguments.path, at=at))
    reshaping, listed = _reshaping(drafting, target, arguments)
    if lacking := _lacking_values(reshaping, arguments):
        advice = "Give it a default or an entry in `values`, or its old name in `renamed`."
        raise Refusal("invalid", f"`{lacking[0]}` is new, and the calls have nothing to pass for it. {advice}")
    with analysis_for(drafting, target.occurrence.path) as (analysis, absence):
        if absence:
            raise Refusal("no_server", f"{absence.message} Without one, the calls cannot be found.")
        changer = Changer(analysis, target, reshaping, listed)
        workspace = Relocation(drafting.snapshot, {})
        proposal = settled(call, workspace, Change(), [*doubts, *changer.references], arguments.unresolved)
        change = changer.change({(row.path, row.line) for row in proposal.unresolved or ()})
        check = DiagnosticsCheck(analysis, changer.paths)
        check.show(change)
        problems = check.problems([target.name]) or changer.rebound(change)
    proposal.change = composed(renaming, change)
    if problems and arguments.unresolved is None:
        move_back(problems, proposal.change)
        advice = 'Correct the call, or to go ahead all the same, add `unresolved: "leave"`.'
        message = f"The server reports {len(problems)} new error(s) after the change. {advice}"
        raise Refusal("incomplete", message, problems=problems)
    proposal.problems = problems or None
    counts = f"{changer.definitions} definition(s) and {changer.calls} call(s) in {len(proposal.change.files)} file(s)"
    proposal.notes.append(f"The new parameters of `{target.name}` changed {counts}.")
    return proposal


def values_needed(call: Call, arguments: Signature) -> list[str]:
    """The new parameters for which the calls have nothing to pass."""
    target = find_target(call, Callers(path=arguments.path, at=_function_at(call, arguments)))
    return _lacking_values(_reshaping(call, target, arguments)[0], arguments)


def _lacking_values(reshaping: Reshaping, arguments: Signature) -> list[str]:
    return [each.name for each in reshaping.added if each.is_required and each.name not in arguments.values]


def _function_at(call: Call, arguments: Signature) -> str:
    """A class stands for its constructor."""
    at = "#" + arguments.at.removeprefix("#")
    target = find_target(call, Callers(path=arguments.path, at=at))
    if not target.rules.signatures.frame:
        advice = "Use `callers`, and then a `batch` that edits the definition and its calls."
        raise Refusal("invalid", f"`signature` knows Python, TypeScript, JavaScript, Go and Java. {advice}")
    node = definition_of(call.document(target.occurrence.path), target.occurrence)
    if target.rules.overloads:
        return _one_overload(call, arguments, at, node)
    if "class" in node.type:
        body = text_of(node.child_by_field_name("body"))
        return next((f"{at}.{name}" for name in target.rules.constructors if re.search(rf"\b{name}\(", body)), at)
    return at


def _one_overload(call: Call, arguments: Signature, at: str, node: Node) -> str:
    if node.type == "record_declaration":
        raise Refusal("invalid", f"The parameters of {at} are a record's fields. Edit them and the calls in a `batch`.")
    at = f"{at}.{text_of(node.child_by_field_name('name'))}" if node.type.startswith(("class", "enum_d")) else at
    path = call.path(arguments.path)
    if len(found := overloads(ancestry_at(path, call.document(path), 0).parsed, at)) > 1:
        raise Refusal("ambiguous", f"{at} is overloaded. Name one of these: {spelled_overloads(found)}.")
    return at


def _renamed(call: Call, arguments: Signature, at: str) -> tuple[Change, list[Reference]]:
    """The parameters are renamed first, each as by `rename`, whose questions join the others."""
    change, doubts = Change(), list[Place]()
    for old, new in arguments.renamed.items():
        drafting = replace(call, snapshot=call.snapshot.after(change))
        step = Rename(path=arguments.path, at=at, name=old, new_name=new, unresolved="leave")
        if find_target(drafting, step).occurrence.role != "parameter":
            raise Refusal("invalid", f"`renamed` has `{old}`, which is no parameter of {at}. Correct it.")
        renaming, found = renamed_first(drafting, step, arguments.unresolved)
        change, doubts = composed(change, renaming), doubts + found
    return change, as_references(call.snapshot.after(change), doubts)


def _reshaping(call: Call, target: Target, arguments: Signature) -> tuple[Reshaping, Node]:
    path, rules = target.occurrence.path, target.rules
    definition = definition_of(call.document(path), target.occurrence)
    listed = list_in(definition)
    decorators = ancestry_at(path, call.document(path), target.occurrence.start).decorators()
    if (
        listed is None
        or any(name.endswith("property") for name in decorators)
        or re.match("[gs]et ", text_of(definition))
    ):
        raise Refusal(
            "invalid", f"{path}: {arguments.at} has no parameters that a call fills. Name a function or a method."
        )
    given = framed(path, rules.signatures.frame, arguments.parameters, "`parameters`")
    old, new = parameters_in(listed, rules), parameters_in(given, rules)
    check_names(new)
    reshaping = Reshaping(old, new, arguments.values)
    if old and old[0].name in rules.selves and reshaping.sources[:1] != [0]:
        raise Refusal("invalid", f"`parameters` must begin with `{old[0].name}`, as the old ones do.")
    for name, value in arguments.values.items():
        if name not in (each.name for each in new if each.kind == "plain"):
            raise Refusal("invalid", f"`values` has `{name}`, which is not among the new `parameters`. Correct it.")
        items = items_of(framed(path, rules.signatures.call_frame, value, f"The value for `{name}`"))
        if (
            len(items) != 1
            or text_of(items[0]) != value.strip()
            or re.search("keyword|splat|spread|variadic", items[0].type)
        ):
            raise Refusal("invalid", f"The value for `{name}` is not one expression. Correct it.")
    return reshaping, given
