"""One of a client's files, edited in memory and then written whole.

These files can hold credentials, so they do not take the road through the journal, which would keep a copy.
"""

import contextlib
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from typing import Any

from lspedit.documents.commit.swap import NeedsInPlace, adopt_metadata, content_of, rewrite
from lspedit.documents.disk import Outdated
from lspedit.results import Refusal
from lspedit.setup import jsonc, toml
from lspedit.setup.clients import Piece
from lspedit.setup.jsonc import Keys
from lspedit.system.errors import patiently
from lspedit.text.diff import differences, shared_start

_BOM = "\ufeff"
_EMPTY_JSON = "{}\n"
_RUNS_HOOK = re.compile(r"lspedit(\.exe)?\W* hook\b")


class SettingsFile:
    """`text` is None while there is no such file."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._format = toml if path.endswith(".toml") else jsonc
        # A link into a folder of dotfiles stays a link.
        self.target = os.path.realpath(path)
        try:
            if os.path.exists(path) and not os.path.isfile(path):
                raise self.refusal("it is not a regular file")
            self._found = content_of(self.target)
            found = None if self._found is None else self._found.decode()
        except (OSError, UnicodeDecodeError) as error:
            raise self.refusal(f"it cannot be read ({error})") from error
        self._bom = _BOM * bool(found and found.startswith(_BOM))
        self.text = self._found_text = found and found.removeprefix(_BOM)

    def refusal(self, cause: str) -> Refusal:
        return Refusal("invalid", f"{self.path} was left alone: {cause}. Correct that, and run this again.")

    @property
    def is_changed(self) -> bool:
        return self.text != self._found_text

    def at(self, keys: Keys) -> Any:
        """The value at some keys, or None where there is none. With no keys, that of the whole file."""
        if not (self.text or "").strip():
            return None
        try:
            value = self._format.load(self.text)
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed ({error})") from error
        for depth, key in enumerate(keys):
            if not isinstance(value, dict):
                raise self.refusal(f"{'.'.join(keys[:depth]) or 'its content'} is not an object")
            if key not in value:
                return None
            value = value[key]
        if value is None:
            raise self.refusal(f"{'.'.join(keys) or 'its content'} is null")
        return value

    def rivals(self, piece: Piece) -> list[Any]:
        """What stands in the piece's place: the piece itself, or something of the user's that does its job."""
        if not piece.keys:
            # Git may have checked a project's file out with CRLF.
            return [] if self.text is None else [self.text.replace("\r\n", "\n")]
        value = self.at(piece.keys)
        if not piece.is_item or value is None:
            return [] if value is None else [value]
        if not isinstance(value, list):
            raise self.refusal(f"{'.'.join(piece.keys)} is not a list")
        return [item for item in value if _is_our_hook(item) and item.get("matcher") == piece.value.get("matcher")]

    def add(self, piece: Piece) -> list[Keys]:
        """Returns the objects and lists that had to be made for it."""
        if not piece.keys:
            self.text = piece.value
            return []
        holder = piece.keys if piece.is_item else piece.keys[:-1]
        missing = [holder[:depth] for depth in range(len(holder) + 1) if self.at(holder[:depth]) is None]
        self.text = self.text or ""
        for keys in missing if self._format is jsonc else ():
            empty: object = [] if piece.is_item and keys == holder else {}
            self.text = jsonc.add(self.text, keys[:-1], keys[-1], empty) if keys else _EMPTY_JSON + self.text
        self.text = self._format.add(self.text, holder, None if piece.is_item else piece.keys[-1], piece.value)
        if piece.value not in self.rivals(piece):
            raise self.refusal("its layout has no place for lspedit's entry")
        return missing

    def remove(self, piece: Piece) -> None:
        if not piece.keys:
            self.text = None
        elif piece.is_item:
            self._remove(piece.keys, self.at(piece.keys).index(piece.value))
        else:
            self._remove(piece.keys[:-1], piece.keys[-1])

    def _remove(self, keys: Keys, key: str | int) -> None:
        text = self._format.remove(self.text, keys, key)
        try:
            self._format.load(text)
        except ValueError as error:
            raise self.refusal("lspedit's entry shares a line with other text") from error
        self.text = text

    def prune(self, made: list[Keys]) -> None:
        """Remove those of some objects and lists that hold nothing now, not even a comment."""
        for keys in sorted(made, key=len, reverse=True) if self._format is jsonc else ():
            if self.text and self.at(keys) in ({}, []) and jsonc.is_blank(self.text, keys):
                if keys:
                    self._remove(keys[:-1], keys[-1])
                else:
                    self.text = self.text.replace(_EMPTY_JSON, "", 1)

    def diff(self) -> Iterator[str]:
        """Without context, and without the rest of a line that gains an entry, which may hold the user's secrets."""
        old, new = ((text or "").splitlines() for text in (self._found_text, self.text))
        without_commas = ([line.replace(",", "") for line in lines] for lines in (old, new))
        for old_start, old_end, new_start, new_end in differences(*without_commas):
            yield f"@@ line {new_start + 1} @@"
            removed, added = old[old_start:old_end], new[new_start:new_end]
            if len(removed) == len(added) == 1:
                removed, added = _only_differing(removed[0], added[0])
            yield from (f"-{line}" for line in removed)
            yield from (f"+{line}" for line in added)

    def missing_folders(self) -> Iterator[str]:
        folder = self.target
        while not os.path.exists(folder := os.path.dirname(folder)):
            yield folder

    def check_writable(self) -> None:
        if self._found is not None and not (
            os.stat(self.target).st_mode & stat.S_IWUSR and os.access(self.target, os.W_OK)
        ):
            raise self.refusal("it is read-only")

    def write(self, new_file_mode: int) -> None:
        try:
            self._write(new_file_mode)
        except Outdated as error:
            raise Refusal("race", f"{self.path} changed meanwhile, and was left alone. Run this again.") from error

    def _write(self, new_file_mode: int) -> None:
        data = (self._bom + (self.text or "")).encode()
        if self._found is None:
            os.makedirs(os.path.dirname(self.target), exist_ok=True)
            with open(self.target, "xb", opener=lambda path, flags: os.open(path, flags, new_file_mode)) as file:
                file.write(data)
        elif self.text is None:
            self._check_unchanged()
            os.remove(self.target)
        else:
            try:
                self._replace(data)
            except NeedsInPlace:
                rewrite(self.target, self._found, data)

    def _check_unchanged(self) -> None:
        if content_of(self.target) != self._found:
            raise Outdated(self.path)

    def _replace(self, data: bytes) -> None:
        """In one step, since a running client may read the file at any time."""
        if os.stat(self.target).st_nlink > 1:
            raise NeedsInPlace(everywhere=False)
        descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(self.target), prefix=".lspedit-")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                adopt_metadata(self.target, descriptor)
                os.fsync(descriptor)
            self._check_unchanged()
            patiently(os.replace, temporary, self.target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(temporary)


def _is_our_hook(item: Any) -> bool:
    handlers = item.get("hooks") if isinstance(item, dict) else None
    return isinstance(handlers, list) and any(
        isinstance(handler, dict)
        and (handler.get("server") == "lspedit" or _RUNS_HOOK.search(str(handler.get("command"))))
        for handler in handlers
    )


def _only_differing(old: str, new: str) -> tuple[list[str], list[str]]:
    head = shared_start(was := old.encode(), now := new.encode())
    tail = shared_start(was[head:][::-1], now[head:][::-1])
    middles = (each[head : len(each) - tail].decode(errors="ignore") for each in (was, now))
    removed, added = ([f"{'…' * bool(head)}{each}{'…' * bool(tail)}"] * bool(each) for each in middles)
    return removed, added
