"""The files that one call moves, the workspace before and after, and what may refer to them."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from lspedit.documents.search import files_containing, listing
from lspedit.documents.snapshot import Snapshot
from lspedit.syntax.languages import language_for
from lspedit.syntax.parsing import parse
from lspedit.syntax.tokens import comment_at
from lspedit.text.document import EMPTY, Document

_PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt", ".po", ".log", ".patch", ".diff")
_PROSE_NAMES = ("README", "CHANGE", "HISTORY", "NEWS", "AUTHORS", "NOTICE", "LICENSE", "PKG-INFO")
_BUILD_FILES = ("CMakeLists", "requirements")
_BUILD_RECORDS = (".dist-info", ".egg-info")
RELEASE_NOTE = re.compile(r"(^|/)(releasenotes/notes|changelog\.d|newsfragments|\.changeset)/")
"""These speak of the past, in whatever format."""
_DIRECTIVE = re.compile(
    rb"[ \t]*(//[a-z]+:\w|//[#@] |///? *<|(// *)?#(include|cgo|!)|(#|//|--) *[\w-]+:? [\w-]+ ?=|\.\. [\w-]+:: |--8<--)"
)
_MAVEN_SITE = re.compile(r"(^|/)src/(site|changes)/")
_WORD = re.compile(rb"\w+")
# Past this many words, one pass over every file is quicker than a search for each.
_WORDS_SEARCHED = 40


Certainty = Literal["certain", "unresolved", "mention"]


class Reference(NamedTuple):
    """Bytes of a file, under its path from before the move."""

    path: str
    start: int
    end: int
    new: str | None
    """What they should become, where lspedit can tell."""
    certainty: Certainty = "certain"
    reason: str = ""


class NameSet:
    """Names to look for in many files, at a cost that does not grow with their number."""

    def __init__(self, names: Iterable[str]) -> None:
        self._all = sorted(set(names))
        self._by_first_word: dict[bytes, list[str]] = {}
        for name in self._all:
            self._by_first_word.setdefault(b"".join(_WORD.findall(name.encode())[:1]), []).append(name)

    def maybe_in(self, document: Document) -> list[str]:
        if len(self._all) <= _WORDS_SEARCHED:
            return self._all
        words = {b"", *_WORD.findall(document.data)}
        return sorted(name for word in words for name in self._by_first_word.get(word, ()))


class Relocation:
    def __init__(self, snapshot: Snapshot, moved: dict[str, str]) -> None:
        """`snapshot` has the call's other edits, and every file still in its old place."""
        self.snapshot = snapshot
        self.moved = moved
        self.before = all_files(snapshot) | moved.keys()
        self.after = {self.final(path) for path in self.before}

    def final(self, path: str) -> str:
        return self.moved.get(path, path)

    def document(self, path: str) -> Document:
        return self.snapshot.document(path) or EMPTY

    def changes_folder(self, path: str) -> bool:
        return posixpath.dirname(path) != posixpath.dirname(self.final(path))

    @cached_property
    def moved_folders(self) -> dict[str, str]:
        """The folders whose files all go, under their own names, to one new folder."""
        found: dict[str, str] = {}
        for old, new in self.moved.items():
            while posixpath.basename(old) == posixpath.basename(new) and "/" in old and "/" in new:
                old, new = posixpath.dirname(old), posixpath.dirname(new)
                found[old] = new
        for path in self.before if found else ():
            folder = path
            while folder := posixpath.dirname(folder):
                if folder in found and self.final(path) != found[folder] + path[len(folder) :]:
                    del found[folder]
        return found

    def files_with(self, words: Iterable[str]) -> list[str]:
        """At least the text files that hold one of some words."""
        wanted = {word.encode() for word in words}
        searches = wanted if len(wanted) <= _WORDS_SEARCHED else {b""}
        return sorted({path for word in searches for path in files_containing(self.snapshot, word)})

    def is_idle(self, reference: Reference) -> bool:
        old = self.document(reference.path).data[reference.start : reference.end]
        return reference.certainty == "certain" and reference.new is not None and reference.new.encode() == old

    def is_directive(self, path: str, offset: int) -> bool:
        """Whether an offset's line only looks like a comment or prose, and is an order to some tool."""
        document = self.document(path)
        return _DIRECTIVE.match(document.data, document.line_start(document.line_at(offset))) is not None

    def is_prose(self, path: str, offset: int) -> bool:
        """Whether an offset lies in documentation, a comment or a build's record, where nothing breaks."""
        folder, name = posixpath.split(path)
        if folder.endswith(_BUILD_RECORDS) or _MAVEN_SITE.search(path) or RELEASE_NOTE.search(path):
            return True
        if self.is_directive(path, offset):
            return False
        if name.endswith(_PROSE) or (name.startswith(_PROSE_NAMES) and language_for(path) is None):
            return not name.startswith(_BUILD_FILES)
        parsed = parse(path, self.document(path))
        return parsed is not None and comment_at(parsed, offset) is not None


def all_files(snapshot: Snapshot) -> set[str]:
    return (listing(snapshot).keys() | snapshot.drafts) - {path for path, text in snapshot.drafts.items() if not text}
