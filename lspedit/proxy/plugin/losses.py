"""Finds the user's own unsaved or uncommitted work that a program has just removed."""

from collections.abc import Callable, Container, Iterator
from functools import cache

lazy from rapidfuzz.fuzz import ratio
lazy from rapidfuzz.process import extractOne

from lspedit.documents.committed import committed
from lspedit.lsp.rpc import Json
from lspedit.pipeline.call import Call
from lspedit.pipeline.lost_work import lost_work
from lspedit.results import EDITOR, OUTSIDE
from lspedit.store.journal import Entry
from lspedit.store.timeline import Period
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import between, changed_lines
from lspedit.text.document import EMPTY, Document

_ALIKE = 75


def lost_from_disk(call: Call, periods: list[Period], guarded: Container[tuple[str, bytes | None]]) -> Iterator[Json]:
    """`guarded` are the versions that agents' edit tools wrote, which have passed the guards and are marked."""
    timeline = call.store.timeline
    # For each file, the periods since the user or a guarded tool last wrote it.
    runs: dict[str, list[Period]] = {}
    for period in periods:
        runs.setdefault(period.path, []).append(period)
        if period.author == EDITOR or (period.path, period.digest) in guarded:
            del runs[period.path]
    first, last = ({path: run[end] for path, run in runs.items()} for end in (0, -1))
    earlier = [path for path in runs if any(each.author == EDITOR for each in timeline.periods(path))]
    if not earlier:
        return
    # Text that only went to another file is not lost.
    files = {
        path: _change(call, path, (before := timeline.before(first[path])) and before.digest, period.digest)
        for path, period in last.items()
    }
    since = min(first[path].since for path in earlier)
    in_git = cache(lambda: committed(call.snapshot, [files[path].path for path in earlier], since=since - 2))
    for path in earlier:
        rows = lost_work(call, files[path], Change(tuple(files.values())), lambda each: in_git()[each], {EDITOR})
        yield from _loss(call, files[path], rows, last[path].author, "uncommitted")


def lost_from_buffers(call: Call, entry: Entry) -> Iterator[Json]:
    timeline = call.store.timeline
    unsaved = {
        each.path
        for each in entry.files
        if any(period.unsaved and period.digest == each.before for period in timeline.periods(each.path, 5))
    }
    whole = Change(tuple(_change(call, each.path, each.before, each.after) for each in entry.files if unsaved))
    for file in (each for each in whole.files if call.root.absolute(each.path) in unsaved):
        if all(start == end for start, end, _ in file.edits) and not file.deleted:
            continue
        rows = lost_work(call, file, whole, _saved(call), {EDITOR, OUTSIDE}, unsaved=True)
        yield from _loss(call, file, rows, entry.author, "unsaved")


def _saved(call: Call) -> Callable[[str], list[Document]]:
    return lambda path: [document] if (document := call.snapshot.saved(path)) else []


def _change(call: Call, absolute: str, before: bytes | None, after: bytes | None) -> FileChange:
    old, new = (call.store.versions.get(digest) if digest else None for digest in (before, after))
    return between(call.root.relative(absolute) or absolute, old, new)


def _loss(call: Call, file: FileChange, rows: list[tuple[int, str]], author: str, state: str) -> Iterator[Json]:
    if not rows:
        return
    before, after = file.before or EMPTY, file.after or EMPTY
    new = [line for hunk in changed_lines(before, after) for line in after.lines(hunk.new_start, hunk.new_end - 1)]
    # A line that has a close successor was edited, as by a search and replace.
    lines = {line for line, _ in rows if not extractOne(before.line(line), new, scorer=ratio, score_cutoff=_ALIKE)}
    if lines:
        with call.store.transaction():
            version = call.store.tags.name(call.root.absolute(file.path), before.digest, call.snapshot.time)
        who, count = "A program" if author == OUTSIDE else author, len(lines)
        message = f"{who} removed {count} line{'s' * (count > 1)} of your {state} work from {file.path}."
        yield {"root": call.root.path, "path": file.path, "version": version, "message": message}
