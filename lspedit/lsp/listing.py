"""What is on disk, as far as a server or an index has to be told of it."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from lspedit.limits import FILE_BYTES
from lspedit.results import Refusal
from lspedit.text.document import Document
from lspedit.text.encodings import decoded

Listing = Mapping[str, Any]
"""Every file on disk, with a stamp that changes when the file does."""
_STEPS_REMEMBERED = 32


class RevisedListing(dict[str, Any]):
    """A listing that knows the steps which led to it, and so how it differs from an earlier one."""

    def __init__(self, earlier: Listing, stamps: Mapping[str, Any]) -> None:
        """`stamps` are those of the files that have changed, with None for one that is gone."""
        super().__init__(earlier)
        for path, stamp in stamps.items():
            if stamp is None:
                self.pop(path, None)
            else:
                self[path] = stamp
        steps = earlier.steps if isinstance(earlier, RevisedListing) else ()
        self.steps: tuple[list[str], ...] = (*steps[-_STEPS_REMEMBERED:], list(stamps))


def changed_paths(old: Listing, new: Listing) -> list[str]:
    if old is new:
        return []
    if isinstance(old, RevisedListing) and isinstance(new, RevisedListing):
        touched: dict[str, None] = {}
        for step in reversed(new.steps):
            if step is old.steps[-1]:
                return [path for path in touched if old.get(path) != new.get(path)]
            touched |= dict.fromkeys(step)
    return [*(path for path, stamp in new.items() if old.get(path) != stamp), *(old.keys() - new.keys())]


def as_on_disk(absolute: str) -> Document | None:
    """A file's text, by its byte order mark. None where there is none, or it is unreadable or too large."""
    with contextlib.suppress(OSError, Refusal):
        if os.path.isfile(absolute) and os.path.getsize(absolute) <= FILE_BYTES:
            with open(absolute, "rb") as file:
                return decoded(absolute, file.read(), None)
    return None
