"""The files that look names up at run time, and the names that they build."""

from collections.abc import Mapping
from functools import lru_cache

from lspedit.documents.disk import decoded, read_bytes
from lspedit.documents.private import is_private
from lspedit.documents.search import listing
from lspedit.documents.tree import Stamp
from lspedit.refactor.references.survey import Survey
from lspedit.results import Refusal
from lspedit.syntax.names.built_names import BuiltName, built_names

_Built = tuple[BuiltName, ...] | None


@lru_cache(maxsize=4)
def _remembered(root: str, language: str) -> dict[str, tuple[Stamp, _Built]]:
    """Such files are too many to read for each rename, and few of them change between two."""
    return {}


def reflective_files(survey: Survey) -> Mapping[str, tuple[BuiltName, ...]]:
    snapshot = survey.snapshot
    if not survey.rules.strings.reflection:
        return {}
    known, stamps = _remembered(snapshot.root.path, survey.rules.name), listing(snapshot)
    differing = snapshot.differs_from_disk()
    found = {path: _read(survey, path, is_on_disk=False) for path in differing}
    for path in known.keys() - stamps.keys():
        known.pop(path, None)
    for path, stamp in stamps.items():
        if path not in differing:
            entry = known.get(path)
            if entry is None or entry[0] != stamp:
                entry = known[path] = stamp, _read(survey, path, is_on_disk=True)
            found[path] = entry[1]
    return {path: names for path, names in found.items() if names is not None}


def _read(survey: Survey, path: str, is_on_disk: bool) -> _Built:
    """The disk is read past the snapshot, which would hold on to every file of the project."""
    snapshot, strings = survey.snapshot, survey.rules.strings
    if not survey.is_kin(path) or is_private(path, snapshot.configuration):
        return None
    try:
        raw = read_bytes(snapshot.root.absolute(path), path) if is_on_disk else survey.document(path).data
        if raw is None or not any(mark.encode() in raw for mark in strings.reflection):
            return None
        document = decoded(path, raw, snapshot.configuration.encoding_of(path) if is_on_disk else None)
    except Refusal:
        return None
    return built_names(document, strings.fragments)
