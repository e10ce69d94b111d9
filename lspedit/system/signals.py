"""Holds back Ctrl-C and `kill` while files are being swapped, and Ctrl-Z while a lock is held."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def signals_deferred() -> Iterator[list[int]]:
    """Yields the signals that have come so far. They are delivered at the end."""
    caught: list[int] = []
    handlers = {}
    try:
        # Only the main thread may set handlers, and only it is interrupted by them.
        with suppress(ValueError):
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) is not None:
                    handlers[number] = signal.signal(number, lambda received, _: caught.append(received))
        yield caught
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in dict.fromkeys(caught):
            signal.raise_signal(received)


class _Unsuspendable:
    """Marks the short spans in which this process holds a lock that others wait for. Any thread may enter one."""

    def __init__(self) -> None:
        self._holders: list[None] = []
        self._is_asked_to_stop = False

    def __enter__(self) -> None:
        self._holders.append(None)

    def __exit__(self, *_: object) -> None:
        self._holders.pop()
        if self._is_asked_to_stop and not self._holders:
            self._is_asked_to_stop = False
            os.kill(os.getpid(), signal.SIGTSTP)

    def handle_ctrl_z(self) -> None:
        """From now on Ctrl-Z waits for the end of such a span. A program calls this, and a library does not."""
        if sys.platform != "win32" and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
            signal.signal(signal.SIGTSTP, self._suspend)

    def _suspend(self, number: int, _frame: object) -> None:
        self._is_asked_to_stop = True
        if not self._holders:
            self._is_asked_to_stop = False
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, self._suspend)


unsuspendable = _Unsuspendable()
