"""Holds back Ctrl-C and `kill` while files are being swapped."""

import signal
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
