"""One language server behind the proxy, across the processes that it takes to keep it running."""

import contextlib
import re
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from pygls.exceptions import JsonRpcException

from lspedit.lsp import frames
from lspedit.lsp.catalog import ServerSpec, merged
from lspedit.lsp.codes import METHOD_NOT_FOUND
from lspedit.lsp.frames import Envelope
from lspedit.lsp.process import Process
from lspedit.lsp.readiness import ReadinessWatch
from lspedit.lsp.recoding import RecodedProcess
from lspedit.progress import Progress
from lspedit.proxy.peer import MALFORMED, Id, Json, OnReply, Peer, Reply, dig, new_id
from lspedit.proxy.relay.copies import Copies
from lspedit.proxy.relay.offers import Offers
from lspedit.proxy.relay.outbox import Outbox
from lspedit.results import Refusal

_CRASHES_ALLOWED = 5
_CRASH_MEMORY_SECONDS = 180
# Most servers put a reply's id before its result, which spares a scan of the result.
_REPLY_HEAD = re.compile(rb'\{(?:"jsonrpc": ?"2\.0", ?)?"id": ?(\d{1,18}), ?(?:"jsonrpc": ?"2\.0", ?)?"result":')


class Told(NamedTuple):
    """At one time, a backend was told of a file's changes up to another."""

    at_ns: int
    up_to_ns: int


class Host(Protocol):
    """What a backend reports to, from its own threads."""

    def on_message(self, backend: "Backend", envelope: Envelope, body: bytes) -> None: ...
    def on_end(self, backend: "Backend", cause: str | None) -> None: ...
    def on_ready(self, backend: "Backend") -> None:
        """Returns once the editor can take the backend's requests."""


class Backend(Peer):
    def __init__(self, spec: ServerSpec, hello: Json, host: Host, has_own_folders: bool) -> None:
        super().__init__()
        self.name = spec.name
        self.key = new_id()
        self.spec = spec
        self.hello = hello
        self.has_own_folders = has_own_folders
        self.offered: Offers | None = None
        """None while it starts."""
        self.alive = True
        self.has_restarted = False
        self.lagging = False
        """It has kept others waiting, and has not answered since."""
        self.readiness = ReadinessWatch(spec.readiness)
        self.language_ids: set[str] = set()
        self.started_ns = time.time_ns()
        self.told: dict[str, Told] = {}
        """What it last heard of each file on disk."""
        self.listings: dict[str, Mapping[str, object]] = {}
        """The files of each root as of then."""
        self._host = host
        self._settings: Json | None = {"settings": spec.settings} if spec.settings else None
        self._outbox = Outbox()
        self.copies = Copies(self._outbox, lambda: self.offered)
        threading.Thread(target=self._keep_running, daemon=True).start()

    @property
    def is_starting(self) -> bool:
        return self.alive and self.offered is None

    @property
    def capabilities(self) -> Json:
        return offered.capabilities if (offered := self.offered) else {}

    @property
    def commands(self) -> set[str]:
        return offered.commands if (offered := self.offered) else set()

    def offers(self, method: str) -> bool:
        """One that is still starting may offer anything."""
        return self.alive and ((offered := self.offered) is None or method not in offered.lacking)

    def send(self, body: bytes) -> None:
        self.pass_on("", body)

    def pass_on(self, method: str, body: bytes) -> None:
        """A notification, unless it is one that this server has not asked for."""
        self._outbox.post(lambda process: process.send(body) if self.offers(method) else None)

    def answer(self, body: bytes) -> None:
        """A reply skips the outbox, since a server that is starting may be waiting for it."""
        if process := self._outbox.process:
            process.send(body)

    def forward(self, id_: Id, method: str, body: bytes, on_reply: OnReply) -> None:
        with self._outbox.lock:
            self._owed[id_] = on_reply
            if self.alive:
                self._outbox.post(lambda process: process.send(body) if self.offers(method) else self._lack(id_))
            else:
                self._lack(id_)

    def configure(self, params: Json) -> None:
        own = self.spec.settings
        self._settings = params | {"settings": merged(params.get("settings"), own)} if own else params
        self.notify("workspace/didChangeConfiguration", self._settings)

    def stop(self) -> None:
        """Let the server leave in good order, if it is quick about it."""
        if self.offered:
            # LSP allows nothing but `exit` after it.
            with self._outbox.lock:
                reply = self.ask("shutdown")
                self._outbox.close()
            with contextlib.suppress(TimeoutError):
                reply.result(1)
        self.alive = False
        if process := self._outbox.process:
            process.send(frames.notification("exit"))
            process.stop(grace=0.5)

    def _lack(self, id_: Id) -> None:
        self.take_reply(id_, frames.error_response(id_, METHOD_NOT_FOUND, f"{self.name} does not offer this."))

    def _keep_running(self) -> None:
        crashes: list[float] = []
        while self.alive:
            cause = self._run_once()
            now = time.monotonic()
            crashes = [each for each in crashes if now - each < _CRASH_MEMORY_SECONDS] + [now]
            again = (self.offered is not None or self.has_restarted) and len(crashes) < _CRASHES_ALLOWED
            outcome = "It is being restarted." if again else "Correct that, then restart lspedit in the editor."
            message = f"{cause.rstrip('.')}. {outcome}" if self.alive else None
            with self._outbox.lock:
                self.alive, self.offered, self.has_restarted = self.alive and again, None, True
                self._outbox.clear(for_good=not self.alive)
                self.readiness = ReadinessWatch(self.spec.readiness)
                self.copies.reopen()
                self.fail_all(message or f"{self.name} was stopped.")
            self._host.on_end(self, message)
            time.sleep(0.1 * (2 ** (len(crashes) - 1) - 1))

    def _run_once(self) -> str:
        """Returns how the process ended."""
        self.started_ns, self.told = time.time_ns(), {}
        try:
            process = self._outbox.process = RecodedProcess(self.spec)
        except Refusal as refusal:
            return refusal.message
        faults: list[str] = []
        threading.Thread(target=self._speak, args=(process, faults), daemon=True).start()
        try:
            while self.alive and (body := process.receive()) is not None:
                self._take(body)
        except frames.FrameError as error:
            faults.append(f"{self.name} does not speak LSP: {error}")
        last_words = process.describe_exit()
        return faults[0] if faults else last_words

    def _take(self, body: bytes) -> None:
        try:
            head = _REPLY_HEAD.match(body)
            envelope = Envelope(int(head[1])) if head else frames.peek(body)
            if envelope.method is not None:
                self._host.on_message(self, envelope, body)
            elif envelope.id is not None:
                self.lagging = False
                self.take_reply(envelope.id, body)
        except MALFORMED:
            # One bad message is no reason to lose the server.
            return

    def _speak(self, process: Process, faults: list[str]) -> None:
        id_, reply = new_id(), Reply()
        self._owed[id_] = lambda body: None if reply.cancelled() else reply.set_result(body)
        process.send(frames.request(id_, "initialize", self.hello))
        try:
            offered = Offers(dig(self.result(reply, Progress()), "capabilities") or {})
        except (Refusal, JsonRpcException, *MALFORMED) as error:
            faults.append(f"{self.name} did not start: {error}")
            process.stop()
            return
        with self._outbox.lock:
            if process is not self._outbox.process:
                return
            self.offered = offered
        self._host.on_ready(self)
        process.send(frames.notification("initialized", {}))
        if self._settings:
            process.send(frames.notification("workspace/didChangeConfiguration", self._settings))
        self._outbox.deliver(process)
