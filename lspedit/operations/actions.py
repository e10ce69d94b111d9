"""`actions`: the fixes and refactors that a file's servers offer, listed or applied."""

from itertools import islice
from typing import Any

from lspedit.arguments import Actions, line_or_name
from lspedit.lsp.catalog import no_server
from lspedit.operations.selectors import check_range, parsed_or_refuse
from lspedit.pipeline.call import Call, line_now
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.staleness import require_current
from lspedit.refactor.actions import Offer, Region, by_title, edit_of, offers_for
from lspedit.refactor.diagnostics import introduced
from lspedit.refactor.references.witness import Witness
from lspedit.refactor.sessions import open_session, session_with, settled_change
from lspedit.results import Action, Problem, Refusal, Result
from lspedit.syntax.blocks.find import find_block
from lspedit.syntax.languages import language_for
from lspedit.syntax.tokens import Span, before_space, past_space
from lspedit.text.change import Change
from lspedit.text.document import Document
from lspedit.text.renumbering import forward
from lspedit.text.words import WORD

_CURSORS = 24


def run(call: Call, arguments: Actions) -> Result | Proposal:
    path = call.path(arguments.path)
    region = _region(call, path, arguments)
    language = language_for(path)
    if not (specs := call.servers().specs(language)):
        raise no_server(path, language, call.root.path, call.configuration)
    offers: list[Offer] = []
    failures: list[Refusal] = []
    for spec in specs:
        try:
            with session_with(call, spec) as session:
                offers += offers_for(call, session, spec, region, arguments.kind)
        except Refusal as refusal:
            call.progress.stop_if_cancelled()
            failures.append(refusal)
    titled = by_title(offers)
    if arguments.title in titled:
        return _proposal(call, region, arguments.kind, titled[arguments.title])
    if failures and (arguments.title is not None or len(failures) == len(specs)):
        raise Refusal.of_all(failures)
    listed = [Action(title, offer.kind) for title, offer in titled.items()]
    if arguments.title is None:
        return Result("ok", message="\n".join(each.message for each in failures) or None, actions=listed)
    if several := [each for each in listed if each.title.startswith(f"{arguments.title} (")]:
        raise Refusal("ambiguous", f"{path}: several actions have that title. Give one of these.", actions=several)
    advice = "Give one of these titles." if listed else "None is offered there; try other lines."
    raise Refusal("not_found", f"{path}: no action is titled {arguments.title!r}. {advice}", actions=listed)


def _region(call: Call, path: str, arguments: Actions) -> Region:
    document = require_current(call, path, arguments.tag)
    at = None if arguments.at is None else line_or_name(arguments.at)
    start, end = arguments.start, arguments.end
    if (at is not None and (start or end)) or (end and not start):
        raise Refusal("invalid", "actions: give `at`, or `start` with an optional `end`, or neither for the file.")
    if isinstance(at, str):
        block = find_block(parsed_or_refuse(path, document), at)
        return Region(path, document, _trimmed(document, block.first_line, block.last_line), [block.name_start])
    if (first := start if at is None else at) is None:
        return Region(path, document, _trimmed(document, 1, document.line_count), [])
    first, last = line_now(call, path, first), line_now(call, path, end or first)
    check_range(path, document, first, last)
    span = _trimmed(document, first, last)
    cursors = [word.start() for word in islice(WORD.finditer(document.data, *span), _CURSORS if first == last else 0)]
    if at is not None and (block_lines := _block_around(path, document, first)):
        span = _trimmed(document, *block_lines)
    return Region(path, document, span, cursors)


def _block_around(path: str, document: Document, line: int) -> tuple[int, int] | None:
    try:
        block = find_block(parsed_or_refuse(path, document), line)
    except Refusal:
        return None
    return block.first_line, block.last_line


def _trimmed(document: Document, first: int, last: int) -> Span:
    """Lines without the white space around them, as a person would select them."""
    start, end = document.line_start(first), document.line_start(last + 1)
    start = min(past_space(document.data, start), end)
    return start, max(before_space(document.data, end), start)


def _proposal(call: Call, region: Region, kind: str | None, chosen: Offer) -> Proposal:
    with session_with(call, chosen.spec) as session:

        def ask() -> dict[str, Any] | None:
            # An action belongs to the texts that the server held when it listed it, so it is listed anew.
            for offer in offers_for(call, session, chosen.spec, region, kind):
                if offer.identity == chosen.identity:
                    return edit_of(session, offer)
            raise Refusal("incomplete", f"{session.name} no longer offers that action. List the actions again.")

        change = settled_change(call, session, {region.path}, ask)
    return Proposal(change, problems=_problems(call, region.path, change) or None)


def _problems(call: Call, path: str, change: Change) -> list[Problem]:
    """The errors that the primary server finds in the changed files only afterwards."""
    try:
        with open_session(call, path) as session:
            if not session.speculates:
                return []
            witness = Witness(call.snapshot, session)
            before = witness.findings(file.path for file in change.files)
            witness.turn_to(call.snapshot.after(change))
            return introduced(before, witness.findings(change.outcome()), forward(change), ())
    except Refusal:
        # A companion's fix does not depend on another server.
        call.progress.stop_if_cancelled()
        return []
