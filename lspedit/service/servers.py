"""A workspace's way to its language servers: through the background service, or else in this process."""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.listing import Listing, changed_paths
from lspedit.lsp.servers import Servers
from lspedit.lsp.session import Declined, Diagnostics, Request, Session
from lspedit.lsp.waiting import Patience
from lspedit.results import Refusal
from lspedit.service import protocol
from lspedit.service.rendezvous import reach_service
from lspedit.settings.configuration import Configuration
from lspedit.text.document import Document, readable

# The service keeps the same deadline and knows better what was late, so its refusal gets time to arrive.
_GRACE_SECONDS = 0.05


class ServiceGone(Refusal):
    def __init__(self) -> None:
        super().__init__("incomplete", "lspedit's background service ended during the call. Try again.")


class Borrower:
    """A line to the service, which serves one session after another."""

    def __init__(self, line: protocol.Line[protocol.Reply]) -> None:
        self._line = line
        self._listing: Listing = {}
        self.is_open = True

    def borrow(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], patience: Patience
    ) -> Session:
        changed = changed_paths(self._listing, listing)
        # No server can name a file whose name is not UTF-8.
        stamps = {path: listing.get(path) for path in changed if path.isascii() or _is_unicode(path)}
        self._listing = listing
        borrow = protocol.Borrow(spec, stamps, self._line.texts.packed(shown), patience.seconds_left)
        patience = Patience(patience.progress, patience.seconds_left + _GRACE_SECONDS)
        return _BorrowedSession(self, spec.name, self.ask(borrow, spec.name, patience), patience)

    def show(self, documents: Mapping[str, Document | None]) -> None:
        self.tell(protocol.Show(self._line.texts.packed(documents)))

    def give_back(self) -> None:
        with contextlib.suppress(ServiceGone):
            self.tell(protocol.GiveBack())

    def tell(self, message: protocol.Question) -> None:
        try:
            self._line.send(message)
        except OSError:
            self.close()
            raise ServiceGone from None

    def ask(self, question: protocol.Question, server: str, patience: Patience) -> Any:
        self.tell(question)
        try:
            reply = self._reply(server, patience)
        except BaseException as error:
            # Hanging up cancels the work, and no late answer can be taken for the next one.
            self.close()
            if isinstance(error, OSError | EOFError):
                raise ServiceGone from None
            raise
        if isinstance(reply, protocol.Refused):
            raise Declined(reply.message) if reply.declined else Refusal(reply.code, reply.message)
        return reply.value

    def _reply(self, server: str, patience: Patience) -> protocol.Answer | protocol.Refused:
        while True:
            patience.wait(self._line.has_news, lambda: f"{server} has not answered", quietly=True)
            if not isinstance(reply := self._line.receive(), protocol.Report):
                return reply
            patience.progress.report(reply.message)

    def close(self) -> None:
        self.is_open = False
        self._line.close()


def _is_unicode(path: str) -> bool:
    return readable(path.encode(errors="surrogateescape")) == path


class _BorrowedSession(Session):
    def __init__(self, borrower: Borrower, name: str, capabilities: dict[str, Any], patience: Patience) -> None:
        self.name = name
        self.capabilities = capabilities
        self._borrower = borrower
        self._patience = patience

    def show(self, documents: Mapping[str, Document | None]) -> None:
        self._borrower.show(documents)

    def request_all(self, requests: Sequence[Request]) -> list[Any]:
        return cast(list[Any], self._ask(protocol.Ask(list(requests))))

    def diagnostics(self, paths: Iterable[str]) -> Diagnostics:
        return cast(Diagnostics, self._ask(protocol.Diagnose(list(paths))))

    def edits_of_command(self, command: Mapping[str, Any]) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._ask(protocol.RunCommand(dict(command))))

    def _ask(self, question: protocol.Question) -> Any:
        return self._borrower.ask(question, self.name, self._patience)


class SharedServers(Servers):
    """Borrows the servers of the background service, and runs its own only where that cannot start."""

    def __init__(self, root: str, configuration: Configuration, commands: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(root, configuration, commands)
        self._shares = os.environ.get("LSPEDIT_NO_DAEMON", "0") in ("", "0")
        self._idle: deque[Borrower] = deque()

    @contextlib.contextmanager
    def session(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], patience: Patience
    ) -> Iterator[Session]:
        if (borrowed := self._borrow(spec, listing, shown, patience)) is None:
            with super().session(spec, listing, shown, patience) as session:
                yield session
            return
        borrower, session = borrowed
        try:
            yield session
        finally:
            borrower.give_back()
            self._keep(borrower)

    def close(self) -> None:
        """End the servers of this process. Those of the service stay for the next caller."""
        while self._idle:
            self._idle.pop().close()
        super().close()

    def _borrow(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], patience: Patience
    ) -> tuple[Borrower, Session] | None:
        # A kept line may lead to a service that has left since, and a new one to a service that is just leaving.
        for _ in range(len(self._idle) + 2 if self._shares else 0):
            try:
                borrower = self._line()
            except OSError:
                break
            try:
                return borrower, borrower.borrow(spec, listing, shown, patience)
            except ServiceGone:
                continue
            except BaseException:
                self._keep(borrower)
                raise
        self._shares = False
        return None

    def _line(self) -> Borrower:
        try:
            return self._idle.pop()
        except IndexError:
            return Borrower(reach_service(self._root))

    def _keep(self, borrower: Borrower) -> None:
        if borrower.is_open:
            self._idle.append(borrower)
