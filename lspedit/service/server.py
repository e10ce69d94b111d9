"""The background service, which lends one root's servers to every lspedit process of a user.

Run as `python -m lspedit.service.server ROOT SOCKET DESCRIPTOR`, where the descriptor already listens.
"""

import contextlib
import os
import socket
import sys
import threading
import time

from lspedit import limits
from lspedit.lsp.backend import Backends
from lspedit.lsp.listing import Listing
from lspedit.lsp.session import Declined, Session
from lspedit.lsp.waiting import Patience
from lspedit.progress import Progress
from lspedit.results import Refusal
from lspedit.service import protocol
from lspedit.service.rendezvous import exclusively

_LOOK_AROUND_SECONDS = 2


class _ClientProgress(Progress):
    """A client says nothing while it waits for an answer, so any news from it means that it has hung up."""

    def __init__(self, line: protocol.Line[protocol.Question]) -> None:
        super().__init__(lambda message: line.send(protocol.Report(message)))
        self._line = line

    def stop_if_cancelled(self) -> None:
        if self._line.has_news():
            raise EOFError


class Service:
    def __init__(self, root: str, address: str, listener: socket.socket) -> None:
        self._root = root
        self._address = address
        self._listener = listener
        self._identity = os.stat(address)
        self._backends = Backends(root)
        self._borrowers: set[protocol.Line[protocol.Question]] = set()
        self._last_use = time.monotonic()

    def run(self) -> None:
        self._listener.settimeout(_LOOK_AROUND_SECONDS)
        while self._is_reachable() and os.path.isdir(self._root) and not self._is_idle():
            with contextlib.suppress(TimeoutError):
                line: protocol.Line[protocol.Question] = protocol.Line(self._listener.accept()[0], protocol.Question)
                threading.Thread(target=self._attend, args=(line,), daemon=True).start()
        self._leave()

    def _is_reachable(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._address), self._identity)
        except OSError:
            return False

    def _is_idle(self) -> bool:
        return not self._borrowers and time.monotonic() - self._last_use > limits.SERVICE_IDLE_SECONDS

    def _leave(self) -> None:
        with contextlib.suppress(OSError), exclusively(os.path.dirname(self._address)):
            if self._is_reachable():
                os.remove(self._address)
        self._backends.close()

    def _attend(self, line: protocol.Line[protocol.Question]) -> None:
        listing: Listing = {}
        with contextlib.closing(line), contextlib.suppress(OSError, EOFError):
            while True:
                question = line.receive()
                if isinstance(question, protocol.Borrow):
                    if question.stamps:
                        stamps = {**listing, **question.stamps}
                        listing = {path: stamp for path, stamp in stamps.items() if stamp is not None}
                    self._lend(question, listing, line)
                elif isinstance(question, protocol.ListServers):
                    line.send(protocol.Answer(self._backends.statuses()))
                elif isinstance(question, protocol.Stop):
                    self._leave()
                    # The line closes as the process ends, which tells the client that all is over.
                    os._exit(0)

    def _lend(self, borrow: protocol.Borrow, listing: Listing, line: protocol.Line[protocol.Question]) -> None:
        patience = Patience(_ClientProgress(line), borrow.seconds)
        shown = line.texts.unpacked(borrow.shown)
        self._borrowers.add(line)
        try:
            with self._backends.of(borrow.spec).session(listing, shown, patience) as session:
                line.send(protocol.Answer(session.capabilities))
                # A client that was suspended must not keep the server from the others for ever.
                while line.has_news(max(patience.seconds_left, 0) + 1):
                    if isinstance(question := line.receive(), protocol.GiveBack):
                        return
                    if reply := _reply(session, question, line.texts):
                        line.send(reply)
                raise EOFError
        except Refusal as refusal:
            line.send(_refused(refusal))
        finally:
            self._last_use = time.monotonic()
            self._borrowers.discard(line)


def _reply(session: Session, question: protocol.Question, sent: protocol.SentTexts) -> protocol.Reply | None:
    try:
        match question:
            case protocol.Show(texts):
                session.show(sent.unpacked(texts))
            case protocol.Ask(requests):
                return protocol.Answer(session.request_all(requests))
            case protocol.Diagnose(paths):
                return protocol.Answer(session.diagnostics(paths))
            case protocol.RunCommand(command):
                return protocol.Answer(session.edits_of_command(command))
    except Refusal as refusal:
        return _refused(refusal)
    return None


def _refused(refusal: Refusal) -> protocol.Refused:
    return protocol.Refused(refusal.code, refusal.message, isinstance(refusal, Declined))


if __name__ == "__main__":
    Service(sys.argv[1], sys.argv[2], socket.socket(fileno=int(sys.argv[3]))).run()
