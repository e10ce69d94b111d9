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


def changed_paths(old: Listing, new: Listing) -> list[str]:
    if old is new:
        return []
    return [*(path for path, stamp in new.items() if old.get(path) != stamp), *(old.keys() - new.keys())]


def as_on_disk(absolute: str) -> Document | None:
    """A file's text, by its byte order mark. None where there is none, or it is unreadable or too large."""
    with contextlib.suppress(OSError, Refusal):
        if os.path.isfile(absolute) and os.path.getsize(absolute) <= FILE_BYTES:
            with open(absolute, "rb") as file:
                return decoded(absolute, file.read(), None)
    return None
