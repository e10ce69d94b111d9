"""`rename`: changes a symbol's name everywhere, or says which places it cannot vouch for."""

from typing import Any

from lspedit.arguments import Rename, Unresolved
from lspedit.lsp.session import Session
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.references.survey import in_text_order
from lspedit.refactor.references.target import Target, find_target, origins_of, target_at, witness_for
from lspedit.refactor.references.tracing import trace
from lspedit.refactor.references.witness import Witness
from lspedit.refactor.rename.claims import claims_in, server_rename
from lspedit.refactor.rename.renaming import Renaming
from lspedit.refactor.sessions import checked_change
from lspedit.results import Refusal
from lspedit.syntax.languages import language_for
from lspedit.text.change import Change


def run(call: Call, arguments: Rename) -> Proposal:
    target, new_name = find_target(call, arguments), arguments.new_name
    _check_name(target, new_name)
    survey = target.survey(call.snapshot)
    with witness_for(call, target.occurrence.path) as (witness, absence):
        witness.show(survey.by_path)
        origins = origins_of(survey, witness, target.occurrence)
        server_edit, objections = server_rename(witness, origins[0], new_name)
        change = checked_change(call, witness.session, server_edit) if witness.session else Change()
        if _has_file_operations(change):
            raise Refusal("invalid", f"`{target.name}` is a module. To rename it, use `write` with the op `move_file`.")
        claims = claims_in(survey, change, new_name)
        renaming = Renaming(call, trace(survey, witness, origins, claims), claims, new_name)
        return renaming.proposal(arguments.unresolved, absence, objections, arguments.allow)


def account_for(
    call: Call,
    session: Session,
    path: str,
    offset: int,
    new_name: str,
    unresolved: Unresolved,
    server_edit: dict[str, Any],
) -> Proposal:
    """Complete and check the rename that an editor's backend has answered with.

    What is no symbol to lspedit, such as a module, a heading or an HTML tag, is left as the backend has it.
    """
    change = checked_change(call, session, server_edit)
    target = target_at(path, call.document(path), offset)
    if target is None or target.occurrence.role == "module" or _has_file_operations(change):
        return Proposal(change, searched=True)
    _check_name(target, new_name)
    survey, witness = target.survey(call.snapshot), Witness(call.snapshot, session)
    claims = claims_in(survey, change, new_name)
    is_alias = not survey.rules.lexical and claims and not any(each.declares for each in claims)
    origins = in_text_order(claims)[:1] if is_alias else origins_of(survey, witness, target.occurrence)
    return Renaming(call, trace(survey, witness, origins, claims), claims, new_name).proposal(unresolved)


def _check_name(target: Target, new_name: str) -> None:
    language = language_for(target.occurrence.path)
    assert language
    if not language.is_identifier(new_name):
        raise Refusal(
            "invalid", f"{new_name!r} is not an identifier in {language.name}, or is reserved. Choose another."
        )
    if new_name == target.name:
        raise Refusal("invalid", f"`{new_name}` is its name already. Give a different `new_name`.")


def _has_file_operations(change: Change) -> bool:
    return any(file.moved_to or file.deleted or file.before is None for file in change.files)
