"""Waiting for a server, and for a turn on it. Every wait is bounded, shows progress and can be cancelled."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lspedit import limits
from lspedit.progress import Progress
from lspedit.results import Refusal

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 1.0
_SLICE_SECONDS = 1.0
_PAUSE_SECONDS = 0.2


class Deadline:
    """How long one session may take, and where its waits report progress."""

    def __init__(self, progress: Progress, seconds: float | None = None) -> None:
        self.progress = progress
        self._seconds = limits.SERVER_WAIT_SECONDS if seconds is None else seconds
        self._started = self._reported = time.monotonic()

    @property
    def seconds_left(self) -> float:
        return self._started + self._seconds - time.monotonic()

    def wait(self, done_within: Callable[[float], object], doing: Callable[[], str], quietly: bool = False) -> None:
        """Call `done_within` with a short timeout until it is true. `doing` says what is waited for."""
        while True:
            self.progress.stop_if_cancelled()
            if self.seconds_left <= 0:
                raise Refusal("incomplete", f"After {self._seconds:.3g} s, {doing()}. Try again shortly.")
            if done_within(min(_POLL_SECONDS, max(self.seconds_left, 0))):
                return
            if not quietly and (now := time.monotonic()) - self._reported >= _REPORT_SECONDS:
                self._reported = now
                self.progress.report(f"{doing()} ({now - self._started:.0f} s)")


class Turns:
    """Lets sessions use one server in turn, first come first served.

    A session keeps the turn from one step to the next, since a change of hands costs the server work. It loses the turn
    to one that waits when it pauses, as it does when its process is suspended, or has had its time slice.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holder: object = None
        self._waiting: list[object] = []
        self._free_at = 0.0
        """From this time on, the turn can be taken from the holder."""
        self._slice_ends: float | None = None

    @contextmanager
    def step(self, session: object, deadline: Deadline, doing: str) -> Iterator[None]:
        """Wait for the turn, which cannot be lost inside the block."""
        try:
            deadline.wait(lambda seconds: self._acquire(session, seconds), lambda: doing)
        except BaseException:
            self.leave(session)
            raise
        try:
            yield
        finally:
            with self._changed:
                now = time.monotonic()
                # The slice starts after the first step, which pays for the change of hands.
                self._slice_ends = self._slice_ends or now + _SLICE_SECONDS
                self._free_at = min(now + _PAUSE_SECONDS, self._slice_ends)

    def leave(self, session: object) -> None:
        with self._changed:
            self._waiting = [each for each in self._waiting if each is not session]
            if self._holder is session:
                self._holder, self._free_at = None, 0.0
                self._changed.notify_all()

    def _acquire(self, session: object, seconds: float) -> bool:
        def has_turn() -> bool:
            if session is not self._holder and session not in self._waiting:
                self._waiting.append(session)
            if self._waiting and time.monotonic() >= self._free_at:
                self._holder, self._slice_ends, self._free_at = self._waiting.pop(0), None, math.inf
                self._changed.notify_all()
            elif session is self._holder:
                self._free_at = math.inf
            return session is self._holder

        with self._changed:
            return self._changed.wait_for(has_turn, seconds)
