"""Phrases that many messages share."""

from collections.abc import Callable, Iterable, Sequence

_QUOTES_SHOWN = 8
_QUOTE_LENGTH = 300


def abridged[Item](items: Sequence[Item], most: int, show: Callable[[Item], str] = str) -> str:
    """Such as "a, b and 3 more". `show` is called only for the items that are named."""
    named = ", ".join(map(show, items[:most]))
    return f"{named} and {len(items) - most} more" if len(items) > most else named


def listed_lines(rows: Iterable[tuple[int, str]], most: int = _QUOTES_SHOWN) -> str:
    """Numbered texts, each on a line of its own below a message."""
    lines = [f"\n  line {line}: {text[:_QUOTE_LENGTH]}{'…' * (len(text) > _QUOTE_LENGTH)}" for line, text in rows]
    more = f"\n  and {len(lines) - most} more" if len(lines) > most else ""
    return "".join(lines[:most]) + more
