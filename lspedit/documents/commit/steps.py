"""The steps of a commit on the disk: create, replace or remove one file, or change only the case of a name.

What a step leaves under its `aside` name shows how far it got, so the same code takes it back after a failure and
after a crash. Paths are absolute.
"""

import os
from contextlib import suppress
from io import FileIO
from itertools import count

from msgspec import Struct

from lspedit.documents.commit import swap
from lspedit.documents.disk import Outdated
from lspedit.system.errors import UNSUPPORTED, patiently
from lspedit.system.files import system
from lspedit.system.locks import open_privately
from lspedit.system.paths import folded
from lspedit.text.document import Document
from lspedit.text.encodings import encoded

_PAGE = 4096


class Content(Struct, array_like=True, dict=True):
    """A file's bytes. The journal holds only the fields, which name a stored version."""

    digest: bytes
    encoding: str | None

    @staticmethod
    def of(path: str, document: Document, encoding: str | None) -> Content:
        return Content(document.digest, encoding).load(path, document)

    def load(self, path: str, document: Document) -> Content:
        self.data = encoded(path, document, self.encoding)
        return self


class _Step(Struct, array_like=True, tag=True, dict=True):
    path: str
    aside: str

    def __post_init__(self) -> None:
        self.is_unwatched = False
        """It has taken out a file that another program may have open, for all that the system says."""

    @property
    def unfinished(self) -> str:
        """The staged file's name until it is whole, so that one which a crash cut short is not taken for a save."""
        return self.aside + ".part"

    @property
    def withdrawn(self) -> str:
        """Where a created file goes when it is taken back, and a replaced one on its way `aside`."""
        return self.aside + swap.WITHDRAWN

    def finish_staging(self, *, is_durable: bool = False) -> None:
        if not is_durable:
            with FileIO(self.unfinished, "r+") as file:
                os.fsync(file.fileno())
        patiently(os.rename, self.unfinished, self.aside)


class Create(_Step):
    after: Content
    source: str | None = None
    """The file that moves here. It comes as a hard link if it can, with all that belongs to its inode."""
    mode: int | None = None
    in_place: bool = False

    def stage(self) -> bool:
        """Prepare the new file. True if `finish_staging` must follow."""
        if self.source:
            with suppress(OSError):
                system.link_to_move(self.source, self.aside)
                return False
        _write_new(self.unfinished, self.after.data, self.mode, self.source)
        return True

    def perform(self) -> None:
        if self.source and not swap.holds(self.aside, self.after.data):
            raise Outdated(self.source)
        try:
            if self.in_place:
                _write_new(self.path, self.after.data, self.mode, self.source and self.aside, durably=True)
            else:
                os.link(self.aside, self.path)
        except FileExistsError:
            raise Outdated(self.path) from None
        except OSError as error:
            if error.errno in UNSUPPORTED and not self.in_place:
                raise swap.NeedsInPlace(everywhere=True) from error
            raise

    def is_confirmed(self) -> bool:
        return True

    def take_back(self) -> bool:
        """Undo whatever was done of this step. False if the file is not as the step left it, and is left alone."""
        if not swap.status_of(self.path) or not (self.in_place or swap.status_of(self.aside)):
            return True
        content = swap.content_of(self.path)
        if content is None:
            return False
        if self.in_place:
            ours = _is_mix(content, b"", self.after.data)
        else:
            ours = content == self.after.data and swap.is_same_file(self.path, self.aside)
        if ours:
            with suppress(Outdated):
                swap.take_out(self.path, self.withdrawn, content)
                if swap.confirm(self.withdrawn, content):
                    patiently(os.unlink, self.withdrawn)
                return True
        return False


class Replace(_Step):
    before: Content
    after: Content
    source: str
    """Where the file is before the change's moves."""
    in_place: bool = False

    def stage(self) -> bool:
        if self.in_place:
            return False
        try:
            with FileIO(self.unfinished, "x", opener=open_privately) as file:
                swap.write_all(file, self.after.data)
                swap.adopt_metadata(self.source, file.fileno())
        except swap.NeedsInPlace, PermissionError:
            self.in_place = True
            _discard(self.unfinished)
        return not self.in_place

    def perform(self) -> None:
        if self.in_place:
            # From here on, what is `aside` is the file itself, and not a staged copy that was of no use after all.
            _discard(self.aside)
            swap.rewrite(self.path, self.before.data, self.after.data, self.aside)
        else:
            self.is_unwatched = not swap.exchange(self.path, self.aside, self.before.data, staged=True)

    def is_confirmed(self) -> bool:
        return self.in_place or swap.confirm(self.aside, self.before.data) or not swap.status_of(self.aside)

    def take_back(self) -> bool:
        try:
            (self._rewrite_back if self.in_place else self._exchange_back)()
        except Outdated:
            return False
        return True

    def _rewrite_back(self) -> None:
        before, after = self.before.data, self.after.data
        is_out = bool(swap.status_of(self.aside)) and not swap.put_back(self.aside, self.path)
        for place in [self.aside] * is_out + [self.path]:
            content = swap.content_of(place, max(len(before), len(after)))
            if content is None or not _is_mix(content, before, after):
                raise Outdated(self.path)
            if content != before:
                swap.rewrite(place, content, before)

    def _exchange_back(self) -> None:
        swap.settle_exchange(self.path, self.aside)
        displaced = swap.content_of(self.aside)
        if displaced is None or displaced == self.after.data:
            return
        try:
            swap.exchange(self.path, self.aside, self.after.data, staged=False)
        except swap.NeedsInPlace:
            swap.rewrite(self.path, self.after.data, displaced)


class Remove(_Step):
    before: Content
    mode: int
    moved_to: str | None

    def stage(self) -> bool:
        return False

    def perform(self) -> None:
        self.is_unwatched = not swap.take_out(self.path, self.aside, self.before.data)

    def is_confirmed(self) -> bool:
        status = swap.status_of(self.aside)
        return not status or status.st_nlink > 1 or swap.confirm(self.aside, self.before.data)

    def take_back(self) -> bool:
        if self.moved_to and swap.is_same_file(self.aside, self.moved_to):
            # The file was written under its new name, and stays there. Its old name gets a copy of what it held.
            _discard(self.unfinished)
            _write_new(self.unfinished, self.before.data, self.mode, self.aside)
            self.finish_staging()
        return not swap.status_of(self.aside) or swap.put_back(self.aside, self.path)


class Respell(_Step):
    """Renames a file or folder to what the disk takes for the same name. Some disks do that only by way of a third."""

    old: str

    def stage(self) -> bool:
        return False

    def perform(self) -> None:
        if swap.is_same_file(self.old, self.path):
            patiently(os.rename, self.old, self.path)
        if not self.is_done():
            patiently(os.rename, self.old, self.aside)
            if not swap.put_back(self.aside, self.path):
                self.take_back()
                raise Outdated(self.path)

    def is_confirmed(self) -> bool:
        return not swap.status_of(self.aside)

    def is_done(self) -> bool:
        """By the folder's listing, since some disks remember for a while that another spelling was there."""
        folder, name = os.path.split(self.old)
        listed = os.listdir(folder) if os.path.isdir(folder) else []
        return (
            self.is_confirmed()
            and name not in listed
            and folded(name) in map(folded, listed)
            and bool(swap.status_of(self.path))
        )

    def take_back(self) -> bool:
        if self.is_done():
            patiently(os.rename, self.path, self.aside)
        if self.is_confirmed() or swap.put_back(self.aside, self.old):
            return True
        if os.path.isdir(self.aside):
            _merge(self.aside, self.old)
        return False


def _merge(aside: str, taken: str) -> None:
    """Move a folder's files into one that has taken its name. What finds no place there stays in sight beside it."""
    if os.path.isdir(aside) and os.path.isdir(taken) and not (os.path.islink(aside) or os.path.islink(taken)):
        for name in os.listdir(aside):
            if not swap.put_back(inner := os.path.join(aside, name), os.path.join(taken, name)):
                _merge(inner, os.path.join(taken, name))
        os.rmdir(aside)
    else:
        any(swap.put_back(aside, f"{taken}.before-{number}") for number in count(1))


Step = Create | Replace | Remove | Respell


def contents_of(step: Step) -> list[Content]:
    return [content for name in ("before", "after") if (content := getattr(step, name, None))]


def _write_new(path: str, data: bytes, mode: int | None, like: str | None, *, durably: bool = False) -> None:
    with FileIO(path, "x", opener=None if mode is None else open_privately) as file:
        try:
            swap.write_all(file, data)
            if mode is not None:
                with suppress(PermissionError):
                    os.chmod(path, mode)
            if like:
                with suppress(swap.NeedsInPlace, FileNotFoundError):
                    swap.adopt_metadata(like, file.fileno())
            if durably:
                os.fsync(file.fileno())
        except BaseException:
            file.close()
            os.unlink(path)
            raise


def _discard(path: str) -> None:
    with suppress(FileNotFoundError):
        patiently(os.unlink, path)


def _is_mix(content: bytes, before: bytes, after: bytes) -> bool:
    """Whether an interrupted write of one version over the other, which stops only between pages, can leave this."""
    size, (shorter, longer) = len(content), sorted([len(before), len(after)])
    if size not in (shorter, longer) and not (shorter < size < longer and size % _PAGE == 0):
        return False
    overlays = ((after + before[len(after) :])[:size], (before + after[len(before) :])[:size])
    return all(
        any(content[start : start + _PAGE] == overlay[start : start + _PAGE] for overlay in overlays)
        for start in range(0, size, _PAGE)
    )
