"""The before-and-after check: which errors does a server report only once it is shown a change?"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.analysis import Analysis, Diagnostic, FileDiagnostics
from lspedit.refactor.missing_imports import with_import_hints
from lspedit.results import Problem
from lspedit.text.change import Change
from lspedit.text.diff import edited_lines, forward
from lspedit.text.document import EMPTY

_RELATIVE_IMPORT = re.compile(r"resolve imported module `(\.+)([\w.]*)`")


class DiagnosticsCheck:
    """Make it while the server holds the old texts, `show` it the change, and then ask for the `problems`."""

    def __init__(self, analysis: Analysis, paths: Iterable[str]) -> None:
        self._analysis, self._old = analysis, analysis.snapshot
        self._paths = sorted(paths)
        self._change = Change()
        self.before = analysis.diagnostics(self._paths)
        self.after: FileDiagnostics = {}

    def show(self, change: Change) -> None:
        self._change = change
        self._analysis.turn_to(self._analysis.snapshot.after(change))

    def problems(self, names: Iterable[str] = (), more_paths: Iterable[str] = ()) -> list[Problem]:
        """`names` are those of the definitions that the change is about. A warning counts only if it has one."""
        final = {file.path: file.final_path for file in self._change.files}
        self.after = self._analysis.diagnostics(sorted({*(final.get(path, path) for path in self._paths), *more_paths}))
        new = new_diagnostics(self._old, self._change, self.before, self.after, names)
        return with_import_hints(self._analysis, new)


class _Report(NamedTuple):
    """A diagnostic, at its place after the change."""

    path: str
    line: int
    line_text: bytes
    diagnostic: Diagnostic


def new_diagnostics(
    old: Snapshot, change: Change, before: FileDiagnostics, after: FileDiagnostics, names: Iterable[str] = ()
) -> list[tuple[str, Diagnostic]]:
    """Those after a change for which none from before it stands."""
    moved, now, about = forward(change), old.after(change), _any_word(names)
    files = {file.final_path: file for file in change.files}

    def reports(snapshot: Snapshot, found: FileDiagnostics, is_old: bool) -> Iterator[_Report]:
        for path, diagnostics in found.items():
            for each in diagnostics:
                place = moved(path, each.line) if is_old else (path, each.line)
                yield _Report(*place, (snapshot.document(path) or EMPTY).line(each.line).strip(), each)

    @cache
    def hunk_starts(path: str) -> dict[int, int]:
        hunks = edited_lines(files[path]) if path in files else ()
        return {line: hunk.new_start for hunk in hunks for line in range(hunk.new_start, hunk.new_end)}

    earlier, later = list(reports(old, before, is_old=True)), list(reports(now, after, is_old=False))
    # An old error may have kept its line, gone elsewhere with it, or had its line written anew. On a line that is as
    # it was, a message may quote other types than it did.
    likenesses: list[Callable[[_Report], Hashable]] = [
        lambda each: (each.path, each.line, each.diagnostic.message),
        lambda each: (each.line_text, each.diagnostic.message),
        lambda each: (each.path, hunk_starts(each.path).get(each.line, each.line), each.diagnostic.message),
        lambda each: (each.path, each.line, each.line_text, each.diagnostic.code),
    ]
    for likeness in likenesses:
        earlier, later = _without(earlier, later, likeness), _without(later, earlier, likeness)
    renamed = [each for each in earlier if about.search(each.diagnostic.message)]
    later = _without(later, renamed, lambda each: (each.path, each.line, each.diagnostic.code))
    # A server may know no module that is not on disk yet, so it cannot judge the imports of one.
    drafts = (os.path.splitext(path)[0].removesuffix("/__init__") for path in unwritten_files(now))
    about_draft = _any_word(map(os.path.basename, drafts), r"(?i:import|module).*")
    return [
        (path, each)
        for path, _, _, each in sorted(later)
        if (each.is_error or about.search(each.message)) and not about_draft.search(each.message)
        if not _is_sound_import_of_draft(now, path, each)
    ]


def _without(reports: list[_Report], others: list[_Report], likeness: Callable[[_Report], Hashable]) -> list[_Report]:
    """Each of the others takes away one that is like it."""
    left, kept = Counter(map(likeness, others)), []
    for each in reports:
        left[key := likeness(each)] -= 1
        kept += [each] * (left[key] < 0)
    return kept


def _is_sound_import_of_draft(snapshot: Snapshot, path: str, diagnostic: Diagnostic) -> bool:
    """Such a server cannot tell which package a new file is in either, so it follows none of its relative imports."""
    relative = _RELATIVE_IMPORT.search(diagnostic.message)
    if not relative or os.path.exists(snapshot.root.absolute(path)):
        return False
    module = posixpath.normpath(posixpath.join(path, *[".."] * len(relative[1]), *relative[2].split(".")))
    return any(snapshot.document(posixpath.normpath(module + end)) for end in (".py", "/__init__.py"))


def _any_word(words: Iterable[str], lead: str = "") -> re.Pattern[str]:
    return re.compile("|".join(rf"{lead}\b{re.escape(word)}\b" for word in words) or "(?!)")


def unwritten_files(snapshot: Snapshot) -> list[str]:
    drafted = (path for path, document in snapshot.drafts.items() if document is not None)
    return [path for path in drafted if not os.path.exists(snapshot.root.absolute(path))]
