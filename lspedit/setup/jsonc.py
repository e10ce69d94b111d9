"""Adds and removes one entry in JSON text, comments and trailing commas allowed, and leaves every other byte.

    add('{\\n\\t"a": 1 // why\\n}', (), "b", [2]) == '{\\n\\t"a": 1, // why\\n\\t"b": [\\n\\t\\t2\\n\\t]\\n}'

An entry goes last in its container, laid out like its neighbours. Removing it gives back the former text exactly.
"""

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str, ...]

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[{{\[]\s*,)|,(?=\s*[}}\]])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Entry(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    """`inside` is just past the opening bracket, and `closing` is at the other."""

    inside: int
    closing: int
    entries: list[_Entry]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces for what the pattern matches outside strings, so that offsets and line numbers hold."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def load(text: str) -> Any:
    return json.loads(_blanked(_TRAILING_COMMA, _blanked(_COMMENT, text)))


def _container(code: str, keys: Keys) -> _Container:
    plain = _blanked(_TRAILING_COMMA, code)

    def after_gap(offset: int) -> int:
        return next(_GAP.finditer(plain, offset)).end()

    def at(opening: int) -> _Container:
        entries: list[_Entry] = []
        offset = opening + 1
        while plain[start := after_gap(offset)] not in "}]":
            key, key_end = _DECODER.raw_decode(plain, start) if plain[opening] == "{" else (len(entries), start)
            _, offset = _DECODER.raw_decode(plain, after_gap(key_end))
            entries.append(_Entry(key, start, after_gap(key_end), offset))
        return _Container(opening + 1, start, entries)

    container = at(after_gap(0))
    for key in keys:
        container = at(container.entries[_index(container, key)].value_start)
    return container


def _index(container: _Container, key: str | int) -> int:
    """Of a key that stands twice, the last counts."""
    return max(index for index, entry in enumerate(container.entries) if entry.key == key)


def _line_before(text: str, offset: int) -> str:
    return text[text.rfind("\n", 0, offset) + 1 : offset]


def _margin(text: str, offset: int) -> str:
    return re.split(r"[^ \t]", _line_before(text, offset), maxsplit=1)[0]


def add(text: str, keys: Keys, key: str | None, value: Any) -> str:
    """Add a member to the object at `keys`, or with no `key` an item to the list there."""
    code, newline = _blanked(_COMMENT, text), "\r\n" if "\r\n" in text else "\n"
    inside, closing, entries = _container(code, keys)
    indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    step = indented[0] if indented else "  "
    name = "" if key is None else f"{json.dumps(key)}: "

    def laid_out(margin: str) -> str:
        return f"\n{name}{json.dumps(value, indent=step, ensure_ascii=False)}".replace("\n", newline + margin)

    if not entries:
        margin = _margin(text, inside)
        return text[:inside] + laid_out(margin + step) + newline + margin + text[inside:]
    last = entries[-1]
    if _line_before(text, last.start).strip():
        return f"{text[: last.end]}, {name}{json.dumps(value, ensure_ascii=False)}{text[last.end :]}"
    place, entry = len(text[:closing].rstrip("\r\n\t ")), laid_out(_margin(text, last.start))
    if "," in code[last.end : closing]:
        return f"{text[:place]}{entry},{text[place:]}"
    return f"{text[: last.end]},{text[last.end : place]}{entry}{text[place:]}"


def remove(text: str, keys: Keys, key: str | int) -> str:
    """Remove a member or an item from the container at `keys`. Comments round it stay."""
    code = _blanked(_COMMENT, text)
    inside, closing, entries = container = _container(code, keys)
    entry = entries[index := _index(container, key)]
    start, end = len(text[: entry.start].rstrip("\r\n\t ")), entry.end
    if (comma := code.find(",", end, closing)) >= 0:
        return text[:start] + text[end:comma] + text[comma + 1 :]
    if index:
        comma = code.index(",", entries[index - 1].end)
        return text[:comma] + text[comma + 1 : start] + text[end:]
    closing_line = re.compile(rf"\r?\n{_margin(text, inside)}").match(text, end) if start == inside else None
    return text[:start] + text[closing_line.end() if closing_line else end :]


def is_blank(text: str, keys: Keys) -> bool:
    inside, closing, _ = _container(_blanked(_COMMENT, text), keys)
    return not text[inside:closing].strip()
