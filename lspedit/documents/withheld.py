"""The files that a search looks into but neither shows nor stores: those that git ignores and are not source code.

People keep credentials in such files under any name. A search gives the place of a match and leaves the file as it
is. A caller that names the file can still read and edit it.
"""

from collections.abc import Iterable

from lspedit.documents.snapshot import Snapshot
from lspedit.settings.globs import matches
from lspedit.syntax.languages import language_for
lazy from lspedit.documents import git


def withheld(snapshot: Snapshot, paths: Iterable[str]) -> set[str]:
    released = snapshot.configuration.release
    if not (doubtful := [path for path in set(paths) if not _is_source(path) and not matches(path, released)]):
        return set()

    return git.ignored(snapshot.root.path, doubtful)


def _is_source(path: str) -> bool:
    language = language_for(path)
    return language is not None and language.is_code
