"""The before-and-after check: which errors does a server report only once it is shown a change?"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.analysis import Analysis, Diagnostic, FileDiagnostics
from lspedit.results import Problem
from lspedit.text.change import Change
from lspedit.text.diff import forward

_RELATIVE_IMPORT = re.compile(r"resolve imported module `(\.+)([\w.]*)`")


class DiagnosticsCheck:
    """Make it while the server holds the old texts, `show` it the change, and then ask for the `problems`."""

    def __init__(self, analysis: Analysis, paths: Iterable[str]) -> None:
        self._analysis = analysis
        self._paths = sorted(paths)
        self._change = Change()
        self.before = analysis.diagnostics(self._paths)
        self.after: FileDiagnostics = {}

    def show(self, change: Change) -> None:
        self._change = change
        self._analysis.turn_to(self._analysis.snapshot.after(change))

    def problems(self, names: Iterable[str] = (), more_paths: Iterable[str] = ()) -> list[Problem]:
        """A warning counts only if it is about one of `names`."""
        final = {file.path: file.final_path for file in self._change.files}
        self.after = self._analysis.diagnostics(sorted({*(final.get(path, path) for path in self._paths), *more_paths}))
        # A server may know no module that is not on disk yet, so it cannot judge the imports of one.
        drafts = (
            os.path.splitext(path)[0].removesuffix("/__init__") for path in unwritten_files(self._analysis.snapshot)
        )
        about, about_draft = _any_word(names), _any_word(map(os.path.basename, drafts), r"(?i:import|module).*")
        return [
            Problem(path, each.line, message=each.message)
            for path, each in sorted(self._new(), key=lambda pair: (pair[0], pair[1].line))
            if (each.is_error or about.search(each.message)) and not about_draft.search(each.message)
            if not self._is_sound_import_of_draft(path, each)
        ]

    def _is_sound_import_of_draft(self, path: str, diagnostic: Diagnostic) -> bool:
        """Nor can such a server tell which package a new file is in, so it follows none of its relative imports."""
        snapshot, relative = self._analysis.snapshot, _RELATIVE_IMPORT.search(diagnostic.message)
        if not relative or os.path.exists(snapshot.root.absolute(path)):
            return False
        module = os.path.normpath(os.path.join(path, *[".."] * len(relative[1]), *relative[2].split(".")))
        return any(snapshot.document(os.path.normpath(module + end)) for end in (".py", "/__init__.py"))

    def _new(self) -> Iterator[tuple[str, Diagnostic]]:
        moved = forward(self._change)
        old = [(*moved(path, each.line), each) for path, found in self.before.items() for each in found]
        exact = Counter((path, line, each.code, each.message) for path, line, each in old)
        # A message may differ only in the names and types that it quotes, so one of the same kind also stands for it.
        similar = Counter((path, line, each.code) for path, line, each in old)
        new = [(path, each) for path, found in self.after.items() for each in found]
        for path, each in sorted(new, key=lambda pair: not exact[pair[0], pair[1].line, pair[1].code, pair[1].message]):
            similar[path, each.line, each.code] -= 1
            if similar[path, each.line, each.code] < 0:
                yield path, each


def _any_word(words: Iterable[str], lead: str = "") -> re.Pattern[str]:
    return re.compile("|".join(rf"{lead}\b{re.escape(word)}\b" for word in words) or "(?!)")


def unwritten_files(snapshot: Snapshot) -> list[str]:
    drafted = (path for path, document in snapshot.drafts.items() if document is not None)
    return [path for path in drafted if not os.path.exists(snapshot.root.absolute(path))]
