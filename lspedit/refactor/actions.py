"""The code actions that one server offers for a region, their titles, and the edit that each makes."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.session import Declined, Request, Session
from lspedit.lsp.uris import uri_of
from lspedit.pipeline.call import Call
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
    action: dict[str, Any]

    @property
    def kind(self) -> str:
        return self.action.get("kind") or ""

    def is_a(self, kind: str) -> bool:
        return f"{self.kind}.".startswith(f"{kind}.")

    @property
    def place(self) -> tuple[int, ...]:
        """The line and column of the problem that it fixes, if any."""
        start = next((each["range"]["start"] for each in self.action.get("diagnostics") or ()), None)
        return (start["line"] + 1, start["character"] + 1) if start and not self.kind.startswith("source") else ()

    @property
    def identity(self) -> tuple[str, str, tuple[int, ...]]:
        return self.spec.name, " ".join(self.action["title"].split()), self.place


def offers_for(call: Call, session: Session, spec: ServerSpec, region: Region, kind: str | None) -> list[Offer]:
    if session.capabilities.get("codeActionProvider") in (None, False):
        return []
    session.show({region.path: region.document})
    offers: dict[object, Offer] = {}
    for actions in session.request_all(list(_questions(call, session, region, kind))):
        for action in actions or ():
            # An answer may be a bare command.
            offer = Offer(spec, {"title": action["title"], "command": action} if _is_command(action) else action)
            if _can_apply(offer) and (not kind or offer.is_a(kind)):
                offers.setdefault(offer.identity, offer)
    return list(offers.values())


def _questions(call: Call, session: Session, region: Region, kind: str | None) -> Iterator[Request]:
    path, positions = region.path, Positions(region.document, session.encoding)
    start, end = region.span

    def question(span: Span, diagnostics: list[dict[str, Any]], only: str | None) -> Request:
        context = {"diagnostics": diagnostics, "triggerKind": 1} | ({"only": [only]} if only else {})
        document = {"uri": uri_of(call.root.absolute(path))}
        return "textDocument/codeAction", {
            "textDocument": document,
            "range": positions.range(*span),
            "context": context,
        }

    for diagnostic in session.diagnostics([path])[path]:
        span = positions.span(diagnostic["range"])
        if span[0] <= end and span[1] >= start:
            yield question(span, [diagnostic], "quickfix")
    for span in (region.span, *((cursor, cursor) for cursor in region.cursors)):
        yield question(span, [], kind)
    if not kind:
        # Some servers keep actions on the whole file back unless they are asked for them.
        yield question(region.span, [], "source")


def _is_command(action: dict[str, Any]) -> bool:
    return isinstance(action.get("command"), str)


def _can_apply(offer: Offer) -> bool:
    action = offer.action
    if action.get("disabled") or any(map(offer.is_a, offer.spec.writing_kinds)):
        return False
    return _runs_command(offer.spec, action) if action.get("command") and not action.get("edit") else True


def _runs_command(spec: ServerSpec, action: dict[str, Any]) -> bool:
    return bool(action.get("command") and re.fullmatch(spec.edit_commands, action["command"]["command"]))


def by_title(offers: list[Offer]) -> dict[str, Offer]:
    """Offers of one title get as much added to it as tells them apart."""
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


def edit_of(session: Session, offer: Offer) -> dict[str, Any] | None:
    action, provider = offer.action, session.capabilities["codeActionProvider"]
    if not action.get("edit") and isinstance(provider, dict) and provider.get("resolveProvider"):
        action = session.request("codeAction/resolve", action) or action
    if edit := action.get("edit"):
        return dict(edit)
    if not _runs_command(offer.spec, action):
        return None
    edits = session.edits_of_command(action["command"])
    if len(edits) > 1:
        raise Declined(f"{session.name} applies this action in {len(edits)} steps. Choose it in an editor instead.")
    return edits[0] if edits else None
