"""Which files a caller's `paths` mean. Each is a file, a folder or a glob."""

import os
from collections.abc import Sequence

from lspedit.documents.private import is_private
from lspedit.documents.root import is_showable
from lspedit.pipeline.call import Call
from lspedit.refactor.model.relocation import all_files
from lspedit.results import Refusal
from lspedit.settings.globs import BadGlob, choices, matches


class PathFilter:
    """With no paths, it lets every file pass."""

    def __init__(self, call: Call, paths: Sequence[str]) -> None:
        self._call = call
        self.named: list[str] = []
        self._globs: list[tuple[str, str]] = []
        """Each with the folder that it starts from."""
        for given in paths:
            place = call.path(given)
            if os.path.exists(call.root.absolute(place)) or call.snapshot.drafts.get(place):
                self.named.append(place)
            elif not set("*?[{").isdisjoint(place):
                self._globs += _globs(call, place, is_anywhere="/" not in given)
            else:
                call.document(place)
        self._prefixes = tuple("" if place == "." else f"{place}/" for place in self.named) if paths else ("",)

    def __call__(self, path: str) -> bool:
        return f"{path}/".startswith(self._prefixes) or any(
            path.startswith(folder) and matches(path[len(folder) :], [glob], self._call.root.path)
            for folder, glob in self._globs
        )

    def files(self) -> list[str]:
        """Those that pass and that a search visits, in order of path."""
        passed = filter(self, all_files(self._call.snapshot))
        return sorted(path for path in passed if is_showable(path) and not is_private(path, self._call.configuration))


def _globs(call: Call, place: str, is_anywhere: bool) -> list[tuple[str, str]]:
    """A folder that exists is taken by its name, though that may look like a glob, as `[id]` does."""
    folder = os.path.dirname(place)
    while not os.path.isdir(call.root.absolute(folder)):
        folder = os.path.dirname(folder)
    folder += "/" * bool(folder)
    globs = choices(place[len(folder) :] if is_anywhere else f"/{place[len(folder) :]}")
    try:
        matches("", globs)
    except BadGlob as error:
        raise Refusal("invalid", f"In `paths`, {error}. Correct it.") from None
    return [(folder, glob) for glob in globs]
