"""The code actions that one server offers for a region, their titles, and the edit that each makes."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lspedit.lsp.answers import CodeAction, has_capability, read_code_actions, read_diagnostics
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.session import Declined, Request, Session
from lspedit.lsp.uris import uri_of
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.analysis import Analysis, open_session, session_with, settled_change
from lspedit.refactor.diagnostics_check import DiagnosticsCheck
from lspedit.results import Refusal
from lspedit.syntax.tokens import Span
from lspedit.text.document import Document
from lspedit.text.positions import Positions


class Region(NamedTuple):
    path: str
    document: Document
    span: Span
    cursors: list[int]
    """Offsets to ask about as well, since many refactors are offered only on a name."""


class Offer(NamedTuple):
    spec: ServerSpec
    action: CodeAction

    @property
    def kind(self) -> str:
        return self.action.kind or ""

    def is_a(self, kind: str) -> bool:
        return f"{self.kind}.".startswith(f"{kind}.")

    @property
    def place(self) -> tuple[int, ...]:
        """The line and column of the problem that it fixes, if any."""
        start = next((each.range["start"] for each in self.action.diagnostics or ()), None)
        return (start["line"] + 1, start["character"] + 1) if start and not self.kind.startswith("source") else ()

    @property
    def identity(self) -> tuple[str, str, tuple[int, ...]]:
        return self.spec.name, " ".join(self.action.title.split()), self.place


def offers_for(call: Call, session: Session, spec: ServerSpec, region: Region, kind: str | None) -> list[Offer]:
    if not has_capability(session.capabilities, "codeActionProvider"):
        return []
    session.show({region.path: region.document})
    offers: dict[object, Offer] = {}
    for answer in session.request_all(list(_questions(call, session, region, kind))):
        for offer in (Offer(spec, action) for action in read_code_actions(answer)):
            if _can_apply(offer) and (not kind or offer.is_a(kind)):
                offers.setdefault(offer.identity, offer)
    return list(offers.values())


def _questions(call: Call, session: Session, region: Region, kind: str | None) -> Iterator[Request]:
    path, positions = region.path, Positions(region.document, session.encoding)
    uri, (start, end) = uri_of(call.root.absolute(path)), region.span

    def question(span: Span, diagnostics: list[dict[str, Any]], only: str | None) -> Request:
        context = {"diagnostics": diagnostics, "triggerKind": 1} | ({"only": [only]} if only else {})
        params: dict[str, Any] = {"textDocument": {"uri": uri}, "range": positions.range(*span)}
        return "textDocument/codeAction", params | {"context": context}

    report = []
    with suppress(Declined):
        report = session.diagnostics([path])[path]
    for diagnostic, raw in zip(read_diagnostics(report), report, strict=True):
        span = positions.span(diagnostic.range)
        if span[0] <= end and span[1] >= start:
            yield question(span, [raw], "quickfix")
    for span in (region.span, *((cursor, cursor) for cursor in region.cursors)):
        yield question(span, [], kind)
    if not kind:
        # Some servers keep actions on the whole file back unless they are asked for them.
        yield question(region.span, [], "source")


def _can_apply(offer: Offer) -> bool:
    action = offer.action
    if action.disabled or any(map(offer.is_a, offer.spec.writing_kinds)):
        return False
    return bool(action.edit or not action.command or re.fullmatch(offer.spec.edit_commands, action.command["command"]))


def by_title(offers: list[Offer]) -> dict[str, Offer]:
    """Offers of one title get as much added to it as tells them apart, unless they make the same edit."""
    distinct = {(each.identity[1], repr(each.action.edit or each.identity)): each for each in reversed(offers)}
    offers = list(distinct.values())[::-1]
    titled: dict[str, Offer] = {}
    for detail in range(4):
        titles = [_title(offer, detail) for offer in offers]
        counts = Counter(titles)
        titled |= {title: offer for title, offer in zip(titles, offers, strict=True) if counts[title] == 1}
        offers = [offer for title, offer in zip(titles, offers, strict=True) if counts[title] > 1]
    return dict(sorted(titled.items(), key=lambda item: (not item[1].place, item[1].place)))


def _title(offer: Offer, detail: int) -> str:
    server, title, place = offer.identity
    details = [f"line {place[0]}", f"column {place[1]}", server] if place else [server]
    return f"{title} ({', '.join(details[:detail])})" if detail else title


def proposal_of(call: Call, region: Region, kind: str | None, chosen: Offer) -> Proposal:
    with session_with(call, chosen.spec) as session:

        def ask() -> dict[str, Any] | None:
            # An action belongs to the texts that the server held when it listed it, so it is listed anew.
            for offer in offers_for(call, session, chosen.spec, region, kind):
                if offer.identity == chosen.identity:
                    return _edit_of(session, offer)
            raise Refusal("incomplete", f"{session.name} no longer offers that action. List the actions again.")

        change = settled_change(call, session, {region.path}, ask)
    try:
        with open_session(call, region.path) as session:
            check = DiagnosticsCheck(Analysis(call.snapshot, session), (file.path for file in change.files))
            check.show(change)
            return Proposal(change, problems=check.problems() or None)
    except Refusal as refusal:
        # A companion's fix does not depend on the primary server, which checks it.
        call.progress.stop_if_cancelled()
        return Proposal(change, notes=[] if refusal.code == "no_server" else [f"Not checked: {refusal.message}"])


def _edit_of(session: Session, offer: Offer) -> dict[str, Any] | None:
    action = offer.action
    if not action.edit and has_capability(session.capabilities, "codeActionProvider", "resolveProvider"):
        resolved = session.request("codeAction/resolve", action.raw)
        (action,) = [action] if resolved is None else read_code_actions([resolved])
    if action.edit or not action.command or not re.fullmatch(offer.spec.edit_commands, action.command["command"]):
        return action.edit
    edits = session.edits_of_command(action.command)
    if len(edits) > 1:
        raise Declined(f"{session.name} applies this action in {len(edits)} steps. Choose it in an editor instead.")
    return edits[0] if edits else None
