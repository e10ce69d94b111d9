"""`actions`: the fixes and refactors that a file's servers offer, listed or applied."""

from itertools import islice

from lspedit.arguments import Actions, line_or_name
from lspedit.lsp.catalog import no_server
from lspedit.operations.selectors import check_range, parsed_or_refuse
from lspedit.pipeline.call import Call, line_now
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.staleness import require_current
from lspedit.refactor.analysis import session_with
from lspedit.refactor.code_actions import Offer, Region, by_title, offers_for, proposal_of
from lspedit.results import Action, Refusal, Result
from lspedit.syntax.blocks.find import find_block
from lspedit.syntax.languages import language_for
from lspedit.syntax.tokens import Span, before_space, past_space
from lspedit.text.document import Document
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
    kinds: list[str] = []
    for spec in specs:
        try:
            with session_with(call, spec) as session:
                offers += offers_for(call, session, spec, region, arguments.kind)
                provider = session.capabilities.get("codeActionProvider")
                kinds += (
                    provider.get("codeActionKinds", ["refactor"])
                    if isinstance(provider, dict)
                    else ["refactor"] * bool(provider)
                )
        except Refusal as refusal:
            call.progress.stop_if_cancelled()
            failures.append(refusal)
    titled = by_title(offers)
    if arguments.title in titled:
        return proposal_of(call, region, arguments.kind, titled[arguments.title])
    if failures and (arguments.title is not None or len(failures) == len(specs)):
        raise Refusal.of_all(failures)
    listed = [Action(title, offer.kind) for title, offer in titled.items()]
    if arguments.title is None:
        notes = [each.message for each in failures]
        if not any(offer.is_a("refactor") for offer in offers) and (arguments.kind or "refactor").startswith(
            "refactor"
        ):
            notes += [_about_refactors(specs[0].name, kinds)] * bool(arguments.kind or not listed)
        return Result("ok", message="\n".join(notes) or None, actions=listed)
    if several := [each for each in listed if each.title.startswith(f"{arguments.title} (")]:
        raise Refusal("ambiguous", f"{path}: several actions have that title. Give one of these.", actions=several)
    advice = "Give one of these titles." if listed else "None is offered there; try other lines."
    raise Refusal("not_found", f"{path}: no action is titled {arguments.title!r}. {advice}", actions=listed)


def _about_refactors(server: str, kinds: list[str]) -> str:
    """`kinds` are those that the servers say they have."""
    if any(kind.startswith("refactor") for kind in kinds):
        return f"{server} offers no refactor here. Try the exact lines of a statement or an expression."
    return f"{server} has no refactors, such as extract or inline. Use `write`, `move` or `signature`."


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
