"""`history`: the changes, one change's diff, or the text of one version."""

from datetime import datetime

from lspedit.arguments import History
from lspedit.documents.private import refuse_private, touches_private
from lspedit.pipeline.call import Call
from lspedit.results import File, PastChange, PastVersion, Refusal, Result
from lspedit.store.journal import Entry
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document
from lspedit.text.unified import unified


def run(call: Call, arguments: History) -> Result:
    path = call.path(arguments.path) if arguments.path else None
    if path == ".":
        path = None
    if path:
        refuse_private(path, call.configuration)
    if arguments.tag and arguments.id is not None:
        raise Refusal("invalid", "history takes an id, for a change's diff, or a tag, for a version's text. Send one.")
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
    entries = call.store.journal.changes(call.root.path, path and call.root.absolute(path), arguments.limit + 1)
    result = Result("ok", changes=[_described(call, entry) for entry in entries[: arguments.limit]])
    if len(entries) > arguments.limit:
        result.message = f"These are the newest {arguments.limit} changes. Raise `limit` for older ones."
    if path:
        result.versions = _versions(call, path, arguments.limit)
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
    return PastChange(entry.id, _moment(entry.time), entry.operation, paths, entry.door)


def _versions(call: Call, path: str, limit: int) -> list[PastVersion]:
    absolute, versions = call.root.absolute(path), []
    with call.store.transaction():
        for known in call.store.journal.versions(absolute, limit):
            tag = call.store.tags.name(absolute, known.digest, known.time)
            versions.append(PastVersion(tag, _moment(known.time), known.lines, "written" if known.written else "seen"))
    return versions


def _inside(call: Call, absolute: str) -> str:
    return call.root.relative(absolute) or absolute


def _moment(seconds: float) -> str:
    """ISO 8601, in the user's own time zone."""
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
