"""The versions of a file that git has committed. Without git there are none."""

import os
from contextlib import suppress
from itertools import pairwise

from lspedit.documents import git
from lspedit.documents.snapshot import Snapshot
from lspedit.results import Refusal
from lspedit.text.coverage import Coverage
from lspedit.text.diff import differences
from lspedit.text.document import Document
from lspedit.text.encodings import decoded

# The two sides of a conflict count, and so does the commit that is being merged.
_CURRENT = ("HEAD", "MERGE_HEAD", ":2", ":3")
_REFLOG_ENTRIES = 20


def committed(snapshot: Snapshot, paths: list[str]) -> dict[str, list[Document]]:
    """For each file, its version in the current commit and in whatever is being merged into that."""
    found: dict[str, list[Document]] = {path: [] for path in paths}
    for folder, inside in _by_work_tree(snapshot, paths).items():
        found |= _versions(snapshot, folder, inside, _CURRENT)
    return found


def since_checkout(snapshot: Snapshot, path: str) -> list[Document]:
    """A file's versions from the last checkout or reset through the pulls and commits since, oldest first."""
    for folder in _by_work_tree(snapshot, [path]):
        log = git.run(folder, "log", "--walk-reflogs", f"-{_REFLOG_ENTRIES}", "--format=%H %gs", "HEAD") or b""
        entries = [line.partition(" ") for line in log.decode(errors="replace").splitlines()]
        commits = ["HEAD"]
        for (commit, _, subject), (previous, _, _) in pairwise(entries):
            # A stash logs a reset too, which stays on its commit.
            if subject.startswith(("checkout:", "reset:")) and commit != previous:
                break
            commits.append(previous)
        return _versions(snapshot, folder, [path], tuple(reversed(commits)))[path]
    return []


def uncommitted_lines(document: Document, versions: list[Document]) -> Coverage:
    """The lines of a document that stand in none of its committed versions. Git may convert line endings."""
    left, lines = Coverage([(1, document.line_count)]), document.data[document.start :].splitlines()
    for version in versions:
        hunks = differences(version.data[version.start :].splitlines(), lines)
        left &= Coverage((hunk.new_start + 1, hunk.new_end) for hunk in hunks)
    return left


def _by_work_tree(snapshot: Snapshot, paths: list[str]) -> dict[str, list[str]]:
    """The paths in each work tree, by its top folder. A submodule is one of its own."""
    found: dict[str, list[str]] = {}
    tops: dict[str, str] = {}
    for path in paths:
        folder = top = os.path.dirname(snapshot.root.absolute(path))
        while folder not in tops and top and not os.path.exists(os.path.join(top, ".git")):
            top = os.path.dirname(top) if os.path.dirname(top) != top else ""
        if top := tops.setdefault(folder, top):
            found.setdefault(top, []).append(path)
    return found


def _versions(snapshot: Snapshot, top: str, paths: list[str], revisions: tuple[str, ...]) -> dict[str, list[Document]]:
    found: dict[str, list[Document]] = {path: [] for path in paths}
    asked = [(path, revision) for path in paths if path.isprintable() for revision in revisions]
    names = (f"{revision}:{os.path.relpath(snapshot.root.absolute(path), top)}\n" for path, revision in asked)
    answer, at = git.run(top, "cat-file", "--batch", input="".join(names).encode()) or b"", 0
    for path, _ in asked if answer else ():
        end = answer.index(b"\n", at)
        *_, kind, size = answer[at:end].split()
        at = end + 1 + (int(size) + 1 if size.isdigit() else 0)
        if kind == b"blob" and size.isdigit():
            with suppress(Refusal):
                document = decoded(path, answer[end + 1 : at - 1], snapshot.configuration.encoding_of(path))
                found[path] += [] if document in found[path] else [document]
    return found
