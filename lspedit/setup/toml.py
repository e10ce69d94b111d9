"""Adds and removes one table in TOML text, and leaves every other byte.

The table is appended as text where TOML allows that, because tomlkit takes the comments that follow a table to be
part of it, and would remove them with it.
"""

import contextlib
import tomllib
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit

Keys = tuple[str, ...]
load = tomllib.loads


def _table(text: str, keys: Keys, value: dict[str, Any]) -> tuple[str, str]:
    """The table's text, and the file's line ending."""
    newline = "\r\n" if "\r\n" in text else "\n"
    return f"[{'.'.join(keys)}]\n{tomlkit.dumps(value)}".rstrip().replace("\n", newline), newline


def _at(document: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, document)


def add(text: str, keys: Keys, key: str | None, value: Any) -> str:
    table, newline = _table(text, (*keys, str(key)), value)
    appended = text + newline * bool(text) + (table + newline if text.endswith("\n") or not text else newline + table)
    with contextlib.suppress(tomllib.TOMLDecodeError):
        load(appended)
        return appended
    # The table that is to hold it is an inline one.
    document = tomlkit.parse(text)
    _at(document, keys)[key] = value
    return tomlkit.dumps(document)


def remove(text: str, keys: Keys, key: str | int) -> str:
    table, newline = _table(text, (*keys, str(key)), _at(load(text), keys)[key])
    for written in (newline + table + newline, table + newline, newline * 2 + table):
        if written in text:
            return text.replace(written, "", 1)
    document = tomlkit.parse(text)
    del _at(document, keys)[key]
    return tomlkit.dumps(document)
