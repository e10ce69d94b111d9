"""What is still to be sent to one backend, in order. Whoever posts to it never waits."""

import threading
from collections import deque
from collections.abc import Callable

from lspedit.limits import FRAME_BYTES
from lspedit.lsp.process import Process

Step = Callable[[Process], None]


class Outbox:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.process: Process | None = None
        self._posted = threading.Condition(self.lock)
        self._steps: deque[tuple[object, Step]] = deque()
        self._idle = False
        self._is_closed = False

    def post(self, step: Step) -> None:
        """Take a quick step now, if nothing is ahead of it."""
        with self.lock:
            if self._is_closed or not (self._idle and self.process):
                self.defer(step)
                return
            step(self.process)
            if self.process.writer.unsent > FRAME_BYTES:
                # A server that has left this much unread is hung, and a restart bounds the memory that it holds up.
                self._idle = False
                threading.Thread(target=self.process.stop, daemon=True).start()

    def defer(self, step: Step, topic: object = None) -> None:
        """Leave a step to the backend's own thread. It replaces the one before it if they have the same topic."""
        with self.lock:
            if self._is_closed:
                return
            if topic and self._steps and self._steps[-1][0] == topic:
                self._steps.pop()
            self._steps.append((topic, step))
            self._idle = False
            self._posted.notify_all()

    def deliver(self, process: Process) -> None:
        """Take the steps for as long as this process is the backend's."""
        while True:
            with self.lock:
                while process is self.process and not self._steps:
                    self._idle = True
                    self._posted.wait()
                if process is not self.process:
                    return
                _, step = self._steps.popleft()
            step(process)

    def close(self) -> None:
        """Take no further step. Those that wait are still delivered."""
        with self.lock:
            self._is_closed = True

    def clear(self, for_good: bool) -> None:
        """The process has ended."""
        with self.lock:
            self.process, self._idle, self._is_closed = None, False, for_good
            self._steps.clear()
            self._posted.notify_all()
