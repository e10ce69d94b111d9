"""`history`: the changes, one change's diff, the text of one version, or the versions that hold some words."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from heapq import merge
from itertools import islice

from lspedit.arguments import History
from lspedit.documents.private import is_private, refuse_private, touches_private
from lspedit.pipeline.call import Call
from lspedit.results import File, PastChange, PastVersion, Refusal, Result
from lspedit.store.journal import Entry
from lspedit.store.timeline import Period
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document
from lspedit.text.unified import unified
from lspedit.text.wording import abridged


def run(call: Call, arguments: History) -> Result:
    path = call.path(arguments.path) if arguments.path else None
    if path == ".":
        path = None
    if path:
        refuse_private(path, call.configuration)
    if sum(each is not None for each in (arguments.tag or None, arguments.id, arguments.text)) > 1:
        choices = "an id, for a change's diff, a tag, for a version's text, or a text to search for"
        raise Refusal("invalid", f"history takes {choices}. Send one.")
    if arguments.text is not None:
        return _search(call, path, arguments.text, arguments.author, arguments.limit)
    if arguments.tag:
        path = path or _path_of(call, arguments.tag)
        return Result("ok", files=[File(path, text=call.receipt(path, arguments.tag).document.text)])
    if arguments.id is not None:
        entry = recorded(call, arguments.id)
        files = [file for file in recorded_files(call, entry) if path in (None, file.path, file.final_path)]
        diffs = [
            File(file.final_path, diff=None if touches_private(file, call.configuration) else unified(file))
            for file in files
        ]
        return Result("ok", files=diffs, changes=[_described(call, entry)])
    names, author, journal = call.recorded_names(path) if path else (), arguments.author, call.store.journal
    listed = (journal.changes(call.root.path, name, arguments.limit + 1, author) for name in names or [None])
    entries = list({entry.id: entry for entry in merge(*listed, key=lambda entry: -entry.time)}.values())
    result = Result("ok", changes=[_described(call, entry) for entry in entries[: arguments.limit]])
    if len(entries) > arguments.limit:
        result.message = f"These are the newest {arguments.limit} changes. Raise `limit` for older ones."
    elif author and not entries:
        result.message = no_change_by(call, author)
    if names:
        found = (each for each in _newest_first(call, names) if author in (None, each[0].author))
        result.versions = _versions(call, islice(found, arguments.limit))
    return result


def _newest_first(call: Call, names: Iterable[str], *, with_inside: bool = False) -> Iterator[tuple[Period, int]]:
    versions = (call.store.timeline.versions(name, with_inside=with_inside) for name in names)
    return merge(*versions, key=lambda version: -version[0].id)


def no_change_by(call: Call, author: str) -> str:
    authors = abridged(call.store.journal.authors(call.root.path), 10) or "none"
    return f"No change here is by {author!r}. The authors of this root's changes: {authors}."


def _search(call: Call, path: str | None, text: str, author: str | None, limit: int) -> Result:
    """White space is free to differ, since people remember words and not where the lines broke."""
    if not (words := text.encode().split()):
        raise Refusal("invalid", "history needs some words to search for. Give them as `text`.")
    pattern, longest = re.compile(rb"\s+".join(map(re.escape, words))), max(words, key=len)

    def holds_them(period: Period) -> bool:
        document = period.digest and author in (None, period.author) and call.store.versions.get(period.digest)
        if not document or longest not in document.data or not pattern.search(document.data):
            return False
        return not is_private(_inside(call, period.path), call.configuration, document.data)

    versions = _newest_first(call, call.recorded_names(path) if path else [call.root.path], with_inside=True)
    found = list(islice((each for each in versions if holds_them(each[0])), limit + 1))
    result = Result("ok", versions=_versions(call, found[:limit]))
    if len(found) > limit:
        result.message = f"These are the newest {limit} versions. Raise `limit` for older ones."
    return result


def recorded_files(call: Call, entry: Entry) -> list[FileChange]:
    """A past change, as edits on the versions that it replaced."""

    def version(digest: bytes | None) -> Document | None:
        if digest and (document := call.store.versions.get(digest)):
            return document
        if digest:
            raise Refusal("not_found", f"The text of change {entry.id} has expired or been forgotten.")
        return None

    return [
        between(
            _inside(call, file.path),
            version(file.before),
            version(file.after),
            file.moved_to and _inside(call, file.moved_to),
        )
        for file in entry.files
    ]


def recorded(call: Call, change_id: str) -> Entry:
    if (entry := call.store.journal.entry(call.root.path, change_id)) is None:
        raise Refusal("not_found", f"This root has no change {change_id!r}, or it has expired. `history` lists them.")
    return entry


def _path_of(call: Call, tag: str) -> str:
    if (absolute := call.store.tags.path_of(tag)) and (path := call.root.relative(absolute)):
        return path
    raise Refusal(
        "unknown_tag", f"The tag {tag!r} was not issued in this root, or has expired. Try `history` with a path."
    )


def _described(call: Call, entry: Entry) -> PastChange:
    paths = [_inside(call, path) for file in entry.files for path in (file.path, file.moved_to) if path]
    return PastChange(entry.id, _moment(entry.time), entry.operation, paths, entry.door, entry.author)


def _versions(call: Call, found: Iterable[tuple[Period, int]]) -> list[PastVersion]:
    versions = []
    with call.store.transaction():
        for period, lines in found:
            tag = call.store.tags.name(period.path, period.digest or b"", period.time)
            path = _inside(call, period.path)
            versions.append(PastVersion(path, tag, _moment(period.since), lines, period.origin, period.author))
    return versions


def _inside(call: Call, absolute: str) -> str:
    return call.root.relative(absolute) or absolute


def _moment(seconds: float) -> str:
    """ISO 8601, in the user's own time zone. It is rounded up, so that `restore --at` that time includes the event."""
    return datetime.fromtimestamp(math.ceil(seconds)).astimezone().isoformat(timespec="seconds")
