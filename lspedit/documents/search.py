"""Finds the files that hold some text, as a snapshot sees them.

A process that searches often keeps an index. For each file it first holds the content, and later only the file's
vocabulary, its distinct words: that is a third of the size, and a file can hold a text only if its vocabulary holds the
words of that text. What the last searches found is remembered too, and is revised as files change.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from mmap import ACCESS_READ, mmap
from typing import NamedTuple

from lspedit.documents.disk import open_file
from lspedit.documents.private import is_private
from lspedit.documents.root import Root, is_showable
from lspedit.documents.snapshot import Snapshot
from lspedit.documents.tree import Stamp, Tree
from lspedit.limits import FILE_BYTES, MEGABYTE
from lspedit.lsp.listing import changed_paths
from lspedit.results import Refusal
from lspedit.settings.configuration import Configuration
from lspedit.text.document import Document
from lspedit.text.encodings import marked_encoding
from lspedit.text.notebook import cells_of, is_notebook

_CACHED_BYTES = 20 * MEGABYTE
_LARGEST_CACHED, _PART_BYTES = 4 * MEGABYTE, MEGABYTE // 4
_SNIFFED_BYTES = 8192
# Vocabularies pay only in a process that goes on searching. Each of its searches makes a few milliseconds' worth.
_SEARCHES_OF_A_COMMAND, _CONDENSED_BYTES = 16, 400_000
_SEARCHES_REMEMBERED, _WORDS_COMPARED = 32, 4
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))
_BINARY_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".ico", ".woff", ".woff2", ".ttf", ".mo", ".pyc", ".gz", ".zip")

Wanted = bytes | Callable[[bytes], object]
"""Some bytes, or a test of a file's content."""


def _holds(content: bytes, wanted: Wanted) -> bool:
    return wanted in content if isinstance(wanted, bytes) else bool(wanted(content))


def _vocabulary(content: bytes) -> bytes:
    return b" ".join(set(content.translate(_ONLY_WORDS).split())) or b" "


class _Found(NamedTuple):
    """What a search found."""

    paths: set[str]
    doubtful: set[str]
    """Those of which only the vocabulary was seen."""
    unsearched: set[str]
    """The files that have been read since."""


class _Index:
    def __init__(self, root: Root, state_folder: str) -> None:
        self.lock = threading.Lock()
        self.tree = Tree(root, state_folder)
        self._root = root
        self._indexed: tuple[Mapping[str, Stamp], Configuration | None] = {}, None
        self._forget()

    def _forget(self) -> None:
        # Each file that may be text is in one of these five.
        self._large: set[str] = set()
        self._unread: set[str] = set()
        self._contents: dict[str, bytes] = {}
        self._vocabularies: dict[str, bytes] = {}
        self._not_text: set[str] = set()
        self._room, self._searches = _CACHED_BYTES, 0
        self._found: dict[bytes, _Found] = {}

    def containing(self, word: Wanted, configuration: Configuration, among: Callable[[str], bool] | None) -> list[str]:
        """At least the files that hold the word, and few others."""
        self._catch_up(configuration)
        self._searches += 1
        self._condense(_CONDENSED_BYTES * (self._searches > _SEARCHES_OF_A_COMMAND))
        unread = list(filter(among, self._unread))
        if not isinstance(word, bytes):
            texts = filter(among, (*self._contents, *self._vocabularies, *self._large))
            found = [path for path in texts if word(self._contents.get(path) or self._read(path, configuration))]
        else:
            known = self._among_known(word)
            # A vocabulary does not say what stands between its words, so for a phrase the file is read, once.
            is_phrase = word.translate(_ONLY_WORDS).split() != [word]
            doubtful = set(filter(among, known.doubtful if is_phrase else known.doubtful & self._large))
            known.doubtful.difference_update(doubtful)
            known.paths.difference_update(path for path in doubtful if not self._has(path, word, configuration))
            found = list(filter(among, known.paths))
        return found + [
            path for path in unread if (content := self._take_in(path, configuration)) and _holds(content, word)
        ]

    def _among_known(self, word: bytes) -> _Found:
        contents, vocabularies, large = self._contents, self._vocabularies, self._large
        if found := self._found.pop(word, None):
            large = large & found.unsearched
            contents = {path: contents[path] for path in found.unsearched & contents.keys()}
            vocabularies = {path: vocabularies[path] for path in found.unsearched & vocabularies.keys()}
        for part in sorted(word.translate(_ONLY_WORDS).split(), key=len, reverse=True)[:_WORDS_COMPARED]:
            vocabularies = {path: vocabulary for path, vocabulary in vocabularies.items() if part in vocabulary}
        self._found[word] = found = found or _Found(set(), set(), set())
        found.paths.update(vocabularies, large, (path for path, content in contents.items() if word in content))
        found.doubtful.update(vocabularies, large)
        found.unsearched.clear()
        if len(self._found) > _SEARCHES_REMEMBERED:
            del self._found[next(iter(self._found))]
        return found

    def _has(self, path: str, word: bytes, configuration: Configuration) -> bool:
        """A large file, such as a log, is read in parts, unless it has to be decoded."""
        if path in self._large and not is_notebook(path):
            with contextlib.suppress(OSError), open_file(self._root.absolute(path)) as file:
                part, configured = file.read(_PART_BYTES), configuration.encoding_of(path)
                if not (configured or marked_encoding(part, configured)):
                    while word not in part and (more := file.read(_PART_BYTES)):
                        part = part[-len(word) :] + more
                    return word in part
        return word in self._read(path, configuration)

    def _take_in(self, path: str, configuration: Configuration) -> bytes:
        content = self._read(path, configuration)
        if len(content) > self._room and self._searches > 1:
            self._condense(len(content))
        if not content:
            self._not_text.add(path)
        elif len(content) <= self._room:
            self._contents[path] = content
            self._room -= len(content)
            for found in self._found.values():
                found.unsearched.add(path)
        else:
            return content
        self._unread.discard(path)
        return content

    def _condense(self, size: int) -> None:
        """Exchange about so many bytes of content for vocabularies."""
        while size > 0 and self._contents:
            path, content = self._contents.popitem()
            self._vocabularies[path] = vocabulary = _vocabulary(content)
            self._room += len(content) - len(vocabulary)
            size -= len(content) - len(vocabulary) + 1

    def unsearched(self, configuration: Configuration, among: Callable[[str], bool]) -> list[str]:
        self._catch_up(configuration)
        stamps = self._indexed[0]
        fresh = (path for path in self._unread if stamps[path][-1] and not self._read(path, configuration))
        return [path for path in (*self._not_text, *fresh) if stamps[path][0] and among(path)]

    def _catch_up(self, configuration: Configuration) -> None:
        stamps, (known, known_configuration) = self.tree.stamps(), self._indexed
        if configuration != known_configuration:
            known = {}
            self._forget()
        changed = set(changed_paths(known, stamps))
        self._unread -= changed
        self._large -= changed
        self._not_text -= changed
        for found in self._found.values():
            found.paths.difference_update(changed)
        for path in changed:
            self._room += len(self._contents.pop(path, b"")) + len(self._vocabularies.pop(path, b""))
            if path in stamps and stamps[path][0] > FILE_BYTES:
                self._not_text.add(path)
            elif path in stamps and not path.endswith(_BINARY_SUFFIXES):
                is_large = stamps[path][0] > _LARGEST_CACHED and self._read(path, configuration, only_start=True)
                (self._large if is_large else self._unread).add(path)
                for found in self._found.values() if is_large else ():
                    found.unsearched.add(path)
        self._indexed = stamps, configuration

    def _read(self, path: str, configuration: Configuration, *, only_start: bool = False) -> bytes:
        """A text file's content as UTF-8, and nothing for any other file."""
        if is_private(path, configuration) or not is_showable(path):
            return b""
        configured = configuration.encoding_of(path)
        try:
            with open_file(self._root.absolute(path)) as file:
                head = file.read(_SNIFFED_BYTES) or b""
                if only_start:
                    return b"" if b"\0" in head else head
                if encoding := marked_encoding(head, configured) or configured:
                    return (head + file.readall()).decode(encoding, "replace").encode()
                if b"\0" in head:
                    return b""
                if is_notebook(path):
                    return cells_of(Document(head + file.readall())).data
                return head + file.readall() if len(head) == _SNIFFED_BYTES else head
        except FileNotFoundError:
            return b""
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
        index.tree.restat(path for path in index.tree.stamps() if not path.endswith(_BINARY_SUFFIXES))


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
