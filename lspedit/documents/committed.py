"""The versions of a file that git has committed. Without git there are none."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from lspedit.documents import git
from lspedit.documents.root import is_showable
from lspedit.documents.snapshot import Snapshot
from lspedit.results import Refusal
from lspedit.system.paths import relative_to, stamp_of
from lspedit.text.coverage import Coverage
from lspedit.text.diff import differences
from lspedit.text.document import Document
from lspedit.text.encodings import decoded

# The two sides of a conflict count, and so does the commit that is being merged.
_CURRENT = ("HEAD", "MERGE_HEAD", ":2", ":3")
_REFLOG_ENTRIES = 20
_NAMES_REMEMBERED = 12


def committed(snapshot: Snapshot, paths: list[str], since: float | None = None) -> dict[str, list[Document]]:
    """For each file, its version in the current commit and in whatever is being merged into that.

    With `since`, the one that was current at that time comes first, and those in later commits and stashes count too.
    """
    found: dict[str, list[Document]] = {path: [] for path in paths}
    for folder, inside in _by_work_tree(snapshot, paths).items():
        found |= _versions(snapshot, folder, inside, (*(_commits_since(folder, since) if since else ()), *_CURRENT))
    return found


def _commits_since(top: str, since: float) -> list[str]:
    """Git's logs are asked only if they have been written to, which most commands do not do."""
    commits = []
    for name, log in (("HEAD", "HEAD"), ("stash", "refs/stash")):
        with suppress(OSError):
            if os.path.isfile(f"{top}/.git") or os.path.getmtime(f"{top}/.git/logs/{log}") >= since - 1:
                answer = git.run(top, "log", "-g", f"-{_REFLOG_ENTRIES}", "--date=unix", "--format=%H %gd", name, "--")
                entries = re.findall(r"(\w+) \S*@\{(\d+)", (answer or b"").decode(errors="replace"))
                later = [commit for commit, when in entries if int(when) >= int(since)]
                if name == "HEAD":
                    commits += [commit for commit, _ in reversed(entries[: len(later) + 1])]
                else:
                    # A stash's third parent holds the untracked files.
                    commits += [commit + parent for commit in later for parent in ("", "^3")]
    return list(dict.fromkeys(commits))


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


def last_indexed(snapshot: Snapshot, path: str) -> float:
    """When a file had last changed, as of git's last writing or adding it. 0 where git does not know."""
    for folder in _by_work_tree(snapshot, [path]):
        entry = git.run(folder, "ls-files", "--debug", "--", f":(literal){snapshot.root.absolute(path)}")
        if found := re.search(rb"ctime: (\d+):(\d+)", entry or b""):
            return int(found[1]) + int(found[2]) / 1e9
    return 0


def is_among(document: Document, versions: list[Document]) -> bool:
    """Git may convert line endings."""
    return any(each == document or each.text.splitlines() == document.text.splitlines() for each in versions)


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
    asked = [(path, revision) for path in paths if is_showable(path) for revision in revisions]
    names = (f"{revision}:{relative_to(top, snapshot.root.absolute(path))}\n" for path, revision in asked)
    answer, at = _objects(top, "".join(names).encode()), 0
    for path, _ in asked if answer else ():
        end = answer.index(b"\n", at)
        *_, kind, size = answer[at:end].split()
        at = end + 1 + (int(size) + 1 if size.isdigit() else 0)
        if kind == b"blob" and size.isdigit():
            with suppress(Refusal):
                document = decoded(path, answer[end + 1 : at - 1], snapshot.configuration.encoding_of(path))
                found[path] += [] if document in found[path] else [document]
    return found


def _objects(top: str, names: bytes) -> bytes:
    """An answer holds until git writes to the work tree's log or index, as it does for every commit and merge."""
    try:
        statuses = [os.stat(f"{top}/.git/{name}") for name in ("logs/HEAD", "index", "")]
    except OSError:
        statuses = []
    is_worth_keeping = statuses and names.count(b"\n") <= _NAMES_REMEMBERED
    state = tuple(map(stamp_of, statuses))
    return (_read_objects if is_worth_keeping else _read_objects.__wrapped__)(top, names, state)


@lru_cache(16)
def _read_objects(top: str, names: bytes, _state: object) -> bytes:
    return git.run(top, "cat-file", "--batch", input=names) or b""
