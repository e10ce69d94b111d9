"""Printing. Whatever a file, a path or a server holds stays text: none of it can drive the terminal."""

import os
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO

import click
import msgspec

from lspedit.rendering import Line, Style

_COLOURS: dict[Style, dict[str, Any]] = {
    "good": {"fg": "green", "bold": True},
    "bad": {"fg": "red", "bold": True},
    "heading": {"bold": True},
    "faint": {"dim": True},
    "added": {"fg": "green"},
    "removed": {"fg": "red"},
    "hunk": {"fg": "cyan"},
}
# A form feed, and a CR that ends a line, are harmless, and a diff needs them to apply.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]|\r(?!\n|\Z)")
_CONTROLS_THAT_JSON_ALLOWS = re.compile(rb"\x7f|\xc2([\x80-\x9f])")


def harmless(text: str) -> str:
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    is_coloured = not os.environ.get("NO_COLOR") and (stream.isatty() or os.environ.get("FORCE_COLOR"))
    texts = (
        click.style(harmless(text), **_COLOURS[style]) if is_coloured and style in _COLOURS else harmless(text)
        for text, style, _ in lines
    )
    _send(stream, "".join(f"{text}\n" for text in texts).encode("utf-8", "replace"))


def print_json(value: Any) -> None:
    escaped = _CONTROLS_THAT_JSON_ALLOWS.sub(lambda found: b"\\u%04x" % found[0][-1], msgspec.json.encode(value))
    _send(sys.stdout, escaped + b"\n")


def show_progress(message: str) -> None:
    if sys.stderr.isatty():
        print_lines([Line(message, "faint")], sys.stderr)


def _send(stream: TextIO, data: bytes) -> None:
    stream.buffer.write(data)
    stream.buffer.flush()
