"""Remembers what was worked out from a version of a file, without keeping that version."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock

from lspedit.text.document import Document

type Reading[Key, Value] = Callable[[str, Document, Key], Value]


def by_content[Key: Hashable, Value](entries: int) -> Callable[[Reading[Key, Value]], Reading[Key, Value]]:
    def decorate(read: Reading[Key, Value]) -> Reading[Key, Value]:
        remembered: dict[tuple[str, bytes, Key], Value] = {}
        lock = Lock()

        @wraps(read)
        def recall(path: str, document: Document, key: Key) -> Value:
            identity = path, document.digest, key
            if (value := remembered.get(identity)) is None:
                value = read(path, document, key)
                with lock:
                    remembered[identity] = value
                    if len(remembered) > entries:
                        del remembered[next(iter(remembered))]
            return value

        return recall

    return decorate
