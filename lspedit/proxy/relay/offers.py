"""What one backend offers: the capabilities that it started with, and those that it has registered since."""

from collections.abc import Collection, Iterable

from lspedit.lsp.catalog import merged
from lspedit.lsp.codes import SYNC_INCREMENTAL
from lspedit.proxy.peer import Json, dig
from lspedit.proxy.relay.features import FEATURES, REGISTERED_AS, has


class Offers:
    """Never changes, so any thread may read it."""

    def __init__(self, static: Json, registrations: Iterable[Json] = ()) -> None:
        self._static = self.capabilities = static
        self.registrations = list(registrations)
        for registration in self.registrations:
            if place := REGISTERED_AS.get(registration["method"]):
                offer = registration.get("registerOptions") or {}
                for key in reversed(place):
                    offer = {key: offer}
                self.capabilities = merged(self.capabilities, offer)
        self.lacking = {method for method, each in FEATURES.items() if not has(self.capabilities, *each.capability)}
        options = (static.get("executeCommandProvider"), *(each.get("registerOptions") for each in self.registrations))
        self.commands: set[str] = {command for each in options for command in dig(each, "commands") or ()}
        sync = static.get("textDocumentSync")
        self.is_incremental = SYNC_INCREMENTAL in (sync, dig(sync, "change"))
        saves = [each.get("registerOptions") for each in self.registrations if each["method"] == "textDocument/didSave"]
        self.wants_saves = bool(saves) or not isinstance(sync, dict) or has(sync, "save")
        self.wants_saved_text = any(dig(each, "includeText") for each in (dig(sync, "save"), *saves))

    def changed(self, added: Iterable[Json], removed: Collection[str]) -> "Offers":
        return Offers(self._static, [*(each for each in self.registrations if each["id"] not in removed), *added])
