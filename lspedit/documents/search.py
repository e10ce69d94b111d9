"""Finds the files that hold some text, as a snapshot sees them."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from mmap import ACCESS_READ, mmap

from lspedit.documents.private import is_private
from lspedit.documents.root import Root, is_showable
from lspedit.documents.snapshot import Snapshot
from lspedit.documents.tree import Stamp, Tree
from lspedit.limits import FILE_BYTES, MEGABYTE
from lspedit.lsp.listing import changed_paths
from lspedit.results import Refusal
from lspedit.settings.configuration import Configuration
from lspedit.system.files import system
from lspedit.text.document import Document
from lspedit.text.encodings import marked_encoding
from lspedit.text.notebook import cells_of, is_notebook

_CACHED_BYTES = 24 * MEGABYTE
_SNIFFED_BYTES = 8192
_BINARY_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".ico", ".woff", ".woff2", ".ttf", ".mo", ".pyc", ".gz", ".zip")

Wanted = bytes | Callable[[bytes], object]
"""Some bytes, or a test of a file's content."""


def _holds(content: bytes, wanted: Wanted) -> bool:
    return wanted in content if isinstance(wanted, bytes) else bool(wanted(content))


class _Index:
    """One root's files, and as much of their content as fits the cache."""

    def __init__(self, root: Root, state_folder: str) -> None:
        self.lock = threading.Lock()
        self.tree = Tree(root, state_folder)
        self._root = root
        self._indexed: tuple[Mapping[str, Stamp], Configuration | None] = {}, None
        self._contents: dict[str, bytes | None] = {}
        """None stands for a file that is read afresh for each search."""
        self._room = _CACHED_BYTES

    def containing(self, word: Wanted, configuration: Configuration, among: Callable[[str], bool] | None) -> list[str]:
        self._catch_up(configuration)
        contents = {path: self._contents[path] for path in filter(among, self._contents)} if among else self._contents
        found = [path for path, content in contents.items() if content and _holds(content, word)]
        for path in [path for path, content in contents.items() if content is None]:
            content = self._read(path, configuration)
            if len(content) <= self._room:
                self._contents[path] = content
                self._room -= len(content)
            if content and _holds(content, word):
                found.append(path)
        return found

    def unsearched(self, configuration: Configuration, among: Callable[[str], bool]) -> list[str]:
        self._catch_up(configuration)

        def is_unsearched(path: str, size: int, is_fresh: bool) -> bool:
            if is_fresh and self._contents.get(path, b"") is None:
                return not self._read(path, configuration)
            return size > FILE_BYTES or self._contents.get(path) == b""

        stamps = self._indexed[0].items()
        return [
            path for path, (size, *_, fresh) in stamps if size and is_unsearched(path, size, fresh > 0) and among(path)
        ]

    def _catch_up(self, configuration: Configuration) -> None:
        stamps, (known, known_configuration) = self.tree.stamps(), self._indexed
        if configuration != known_configuration:
            known, self._contents, self._room = {}, {}, _CACHED_BYTES
        for path in changed_paths(known, stamps):
            self._room += len(self._contents.pop(path, None) or b"")
            if path in stamps and stamps[path][0] <= FILE_BYTES and not path.endswith(_BINARY_SUFFIXES):
                self._contents[path] = None
        self._indexed = stamps, configuration

    def _read(self, path: str, configuration: Configuration) -> bytes:
        """A text file's content as UTF-8, and nothing for any other file."""
        if is_private(path, configuration) or not is_showable(path):
            return b""
        configured = configuration.encoding_of(path)
        try:
            with open(self._root.absolute(path), "rb", 0, opener=system.open_file) as file:
                head = file.read(_SNIFFED_BYTES) or b""
                if encoding := marked_encoding(head, configured) or configured:
                    return (head + file.readall()).decode(encoding, "replace").encode()
                if b"\0" in head:
                    return b""
                if is_notebook(path):
                    return cells_of(Document(head + file.readall())).data
                return head + file.readall() if len(head) == _SNIFFED_BYTES else head
        except FileNotFoundError:
            return b""
        except BlockingIOError:
            raise Refusal("busy", f"{path} is being written, so it could not be searched. Try again.") from None
        except OSError as error:
            if os.access(self._root.absolute(path), os.R_OK):
                raise Refusal("io", f"{path} could not be searched: {error.strerror}. Try again.") from error
            return b""


@lru_cache(maxsize=2)
def _index(root: str, state_folder: str) -> _Index:
    return _Index(Root(root), state_folder)


def listing(snapshot: Snapshot) -> Mapping[str, Stamp]:
    """The files on disk, each with a value that changes when it does. The same object while nothing has changed."""
    index = _index(snapshot.root.path, snapshot.state_folder)
    with index.lock:
        return index.tree.stamps()


def restat(snapshot: Snapshot) -> None:
    """Look at every file again, for a caller that must not miss one."""
    index = _index(snapshot.root.path, snapshot.state_folder)
    with index.lock:
        index.tree.restat()


def passed_over(snapshot: Snapshot, word: bytes, among: Callable[[str], bool]) -> list[str]:
    """The files that `files_containing` does not search though they hold some bytes, or may, being unreadable."""
    index, found = _index(snapshot.root.path, snapshot.state_folder), []
    with index.lock:
        paths = index.unsearched(snapshot.configuration, among)
    for path in sorted(paths):
        try:
            with open(snapshot.root.absolute(path), "rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
                found += [path] * (data.find(word) >= 0)
        except PermissionError:
            found.append(path)
        except OSError, ValueError:
            continue
    return found


def files_containing(snapshot: Snapshot, word: Wanted, among: Callable[[str], bool] | None = None) -> list[str]:
    """The text files that hold these bytes, in order of path. Private files are not searched."""
    index = _index(snapshot.root.path, snapshot.state_folder)
    with index.lock:
        on_disk = index.containing(word, snapshot.configuration, among)
    found = []
    for path in sorted({*on_disk, *filter(among, snapshot.differs_from_disk())} - snapshot.unsearched):
        try:
            document = snapshot.document(path)
        except Refusal as refusal:
            if refusal.code == "protected":
                continue
            raise
        if document and _holds(document.data, word):
            found.append(path)
    return found
