"""`read`: numbered lines within a budget, under a tag that covers exactly the lines shown whole."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lspedit.arguments import Read
from lspedit.limits import FILES_PER_CHANGE
from lspedit.operations.selectors import Selection, select
from lspedit.pipeline.call import Call
from lspedit.pipeline.guards import refuse_binary
from lspedit.pipeline.sightings import notice
from lspedit.results import File, Refusal, Result
from lspedit.text.coverage import Coverage, Span
from lspedit.text.document import readable

_BYTES_PER_TOKEN = 4
_LONG_FILE_LINES = 1000
_LINES_AT_A_TIME = 4096

Rows = Iterable[tuple[int, bytes]]


class _Page(NamedTuple):
    text: bytes
    shown: Coverage
    note: str | None


def run(call: Call, arguments: Read) -> Result:
    if len(arguments.paths) > FILES_PER_CHANGE:
        raise Refusal("too_large", f"A read takes {FILES_PER_CHANGE:,} paths at most. Split it into several calls.")
    entries: list[File] = []
    wanted: list[tuple[File, Selection]] = []
    failures = []
    for given in arguments.paths:
        try:
            selection = select(call, given)
            refuse_binary(selection.path, selection.document)
        except Refusal as refusal:
            failures.append(refusal.about(given))
            entries += refusal.result.files
            continue
        entries.append(File(selection.path, where=call.snapshot.where(selection.path)))
        wanted.append((entries[-1], selection))
    if not wanted:
        raise Refusal.of_all(failures)

    shown: dict[str, list[Span]] = {}
    room = arguments.budget * _BYTES_PER_TOKEN
    # The small ones go first, so that each large one gets an equal share of what they leave.
    for served, (entry, selection) in enumerate(sorted(wanted, key=lambda pair: pair[1].size)):
        page = _page(selection, arguments.mode, room // (len(wanted) - served))
        room = max(room - len(page.text), 0)
        entry.text, entry.message = readable(page.text), page.note
        shown.setdefault(selection.path, []).extend(page.shown.spans)
    with call.store.transaction():
        tags = {path: _tag(call, arguments, path, Coverage(spans)) for path, spans in shown.items()}
    for entry, selection in wanted:
        entry.tag = tags[selection.path]
    return Result("ok", files=entries, message=_about_earlier_tag(call, arguments.tag, list(shown)))


def _tag(call: Call, arguments: Read, path: str, shown: Coverage) -> str | None:
    document = call.document(path)
    if arguments.mode == "stripped":
        notice(call.store, call.root.absolute(path), document)
        return None
    return call.tag(path, document, shown | (_earlier_coverage(call, arguments.tag, path) or Coverage()))


def _earlier_coverage(call: Call, tag: str | None, path: str) -> Coverage | None:
    found = call.store.tags.find(call.root.absolute(path), tag) if tag else None
    return found[1] if found and found[0] == call.document(path).digest else None


def _about_earlier_tag(call: Call, tag: str | None, paths: list[str]) -> str | None:
    if not tag or any(_earlier_coverage(call, tag, path) is not None for path in paths):
        return None
    return f"The tag {tag} does not name the current version, so the lines read under it no longer count as seen."


def _page(selection: Selection, mode: str, room: int) -> _Page:
    path, document = selection.path, selection.document
    is_long = selection.is_whole_file and document.line_count > (_LONG_FILE_LINES if selection.size <= room else 1)
    if mode == "stripped":
        return _fitted(path, _stripped(selection), room)
    if (mode == "signature" or (mode == "auto" and is_long)) and (outline := _outline(selection)):
        page = _fitted(path, ((line, document.line(line)) for line in outline), room)
        note = f"An outline of {document.line_count} lines. Read {path}#NAME or {path}#FIRST-LAST, or use mode full."
        return page._replace(note=" ".join(filter(None, [note, page.note])))
    return _fitted(path, _plain(selection), room)


def _plain(selection: Selection) -> Iterator[tuple[int, bytes]]:
    document = selection.document
    for first, last in selection.lines.spans:
        for start in range(first, last + 1, _LINES_AT_A_TIME):
            end = min(start + _LINES_AT_A_TIME, last + 1)
            yield from enumerate(
                document.data[document.line_start(start) : document.line_start(end)].splitlines(), start
            )


def _outline(selection: Selection) -> list[int]:
    from lspedit.syntax.blocks.outline import outline_lines
    from lspedit.syntax.parsing import parse

    parsed = parse(selection.path, selection.document)
    return [line for line in outline_lines(parsed) if not selection.lines.missing(line, line)] if parsed else []


def _stripped(selection: Selection) -> Rows:
    from lspedit.syntax.blocks.outline import without_comments
    from lspedit.syntax.parsing import parse

    if parsed := parse(selection.path, selection.document):
        return (row for row in without_comments(parsed) if not selection.lines.missing(row[0], row[0]))
    return (row for row in _plain(selection) if row[1].strip())


def _fitted(path: str, rows: Rows, room: int) -> _Page:
    """As many rows as fit."""
    texts: list[bytes] = []
    spans: list[list[int]] = []
    note = None
    for number, line in rows:
        text = b"%d:%s" % (number, line)
        if len(text) >= room:
            note = f"The budget ends here. Go on with {path}#{number}, or raise the budget."
            if not texts:
                texts.append(text[:room].decode("utf-8", "ignore").encode() + "…".encode())
                needed = len(text) // _BYTES_PER_TOKEN + 1
                note = f"Line {number} is cut. Read it with a budget of {needed}, or quote part of it in replace_text."
            break
        room -= len(text) + 1
        texts.append(text)
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return _Page(b"\n".join(texts), Coverage((first, last) for first, last in spans), note)
