"""`read`: numbered lines within a budget, under a tag that covers exactly the lines shown whole."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from lspedit.arguments import Read
from lspedit.limits import ANSWER_TOKENS, BYTES_PER_TOKEN, FILES_PER_CHANGE
from lspedit.operations.selectors import Selection, select
from lspedit.pipeline.call import Call
from lspedit.results import UNISSUED_TAG, File, Refusal, Result
from lspedit.text.coverage import Coverage, Span
from lspedit.text.document import readable
from lspedit.text.encodings import refuse_binary
lazy from lspedit.syntax.blocks.outline import outline_lines, without_comments
lazy from lspedit.syntax.parsing import parse

_MOST_PATHS_IN_AN_ANSWER = 1000
_SHARE_OF_HEADERS = 0.5
_LONG_FILE_LINES = 1000
_LINES_AT_A_TIME = 4096

Rows = Iterable[tuple[int, bytes]]
_Shown = dict[str, list[Span]]


class _Page(NamedTuple):
    text: bytes
    shown: Coverage
    note: str | None


def run(call: Call, arguments: Read) -> Result:
    if len(arguments.paths) > FILES_PER_CHANGE:
        raise Refusal("too_large", f"A read takes {FILES_PER_CHANGE:,} paths at most. Split it into several calls.")
    wanted = [_selected(call, given) for given in arguments.paths[: _MOST_PATHS_IN_AN_ANSWER if call.limit else None]]
    failures = [each for each in wanted if isinstance(each, Refusal)]
    if len(failures) == len(wanted):
        raise Refusal.of_all(failures)
    result, shown = _within_limit(call, arguments, wanted)
    with call.store.transaction():
        tags = {path: _tag(call, arguments, path, Coverage(spans)) for path, spans in shown.items()}
    for entry in result.files:
        entry.tag = entry.tag and tags[entry.path]
    if note := _about_earlier_tag(call, arguments.tag, list(shown)):
        result.add_note(note)
    return result


def _selected(call: Call, given: str) -> Selection | File | Refusal:
    try:
        selection = select(call, given)
        if isinstance(selection, Selection):
            refuse_binary(selection.path, selection.document)
    except Refusal as refusal:
        return refusal.about(given)
    return selection


def _within_limit(call: Call, arguments: Read, wanted: list[Selection | File | Refusal]) -> tuple[Result, _Shown]:
    """Where the door has a limit, the budget shrinks until the answer fits, and so does a long list of paths."""
    room = min(arguments.budget, ANSWER_TOKENS if call.limit else arguments.budget) * BYTES_PER_TOKEN
    while True:
        result, shown = _laid_out(call, wanted, arguments.mode, room)
        if len(wanted) < len(arguments.paths):
            result.message = f"Only the first {len(wanted)} paths fit in one answer. Read the others in another call."
        if not call.limit or (overrun := call.limit.overrun(result)) <= 1 or not room:
            return result, shown
        headers = Result("ok", files=[replace(entry, text=None) for entry in result.files])
        if len(wanted) > 1 and call.limit.overrun(headers) > _SHARE_OF_HEADERS:
            wanted = wanted[: len(wanted) * 3 // 4]
        else:
            room = int(room * 0.99 / overrun)


def _laid_out(call: Call, wanted: list[Selection | File | Refusal], mode: str, room: int) -> tuple[Result, _Shown]:
    entries: list[File] = []
    selected: list[tuple[File, Selection]] = []
    for each in wanted:
        if isinstance(each, Refusal):
            entries += each.result.files
        elif isinstance(each, File):
            entries.append(each)
        else:
            entries.append(File(each.path, UNISSUED_TAG, where=call.snapshot.where(each.path)))
            selected.append((entries[-1], each))
    shown: _Shown = {}
    # The small ones go first, so that each large one gets an equal share of what they leave.
    for served, (entry, selection) in enumerate(sorted(selected, key=lambda pair: pair[1].size)):
        page = _page(selection, mode, room // (len(selected) - served), is_limited=call.limit is not None)
        room = max(room - len(page.text), 0)
        entry.text, entry.message = readable(page.text), page.note
        shown.setdefault(selection.path, []).extend(page.shown.spans)
    return Result("ok", files=entries), shown


def _tag(call: Call, arguments: Read, path: str, shown: Coverage) -> str | None:
    document = call.document(path)
    if arguments.mode == "stripped":
        call.show(path, document, Coverage())
        return None
    return call.tag(path, document, shown | (_earlier_coverage(call, arguments.tag, path) or Coverage()))


def _earlier_coverage(call: Call, tag: str | None, path: str) -> Coverage | None:
    found = call.store.tags.find(call.root.absolute(path), tag) if tag else None
    return found[1] if found and found[0] == call.document(path).digest else None


def _about_earlier_tag(call: Call, tag: str | None, paths: list[str]) -> str | None:
    if not tag or any(_earlier_coverage(call, tag, path) is not None for path in paths):
        return None
    return f"The tag {tag} does not name the current version, so the lines read under it no longer count as seen."


def _page(selection: Selection, mode: str, room: int, is_limited: bool) -> _Page:
    path, document = selection.path, selection.document
    is_long = selection.is_whole_file and document.line_count > (_LONG_FILE_LINES if selection.size <= room else 1)
    if mode == "stripped":
        return _fitted(path, _stripped(selection), room, is_limited)
    if (mode == "signature" or (mode == "auto" and is_long)) and (outline := _outline(selection)):
        page = _fitted(path, ((line, document.line(line)) for line in outline), room, is_limited)
        note = f"An outline of {document.line_count} lines. Read {path}#NAME or {path}#FIRST-LAST, or use mode full."
        return page._replace(note=" ".join(filter(None, [note, page.note])))
    return _fitted(path, _plain(selection), room, is_limited)


def _plain(selection: Selection) -> Iterator[tuple[int, bytes]]:
    document = selection.document
    for first, last in selection.lines.spans:
        for start in range(first, last + 1, _LINES_AT_A_TIME):
            end = min(start + _LINES_AT_A_TIME, last + 1)
            yield from enumerate(
                document.data[document.line_start(start) : document.line_start(end)].splitlines(), start
            )


def _outline(selection: Selection) -> list[int]:
    parsed = parse(selection.path, selection.document)
    return [line for line in outline_lines(parsed) if not selection.lines.missing(line, line)] if parsed else []


def _stripped(selection: Selection) -> Rows:
    if parsed := parse(selection.path, selection.document):
        return (row for row in without_comments(parsed) if not selection.lines.missing(row[0], row[0]))
    return (row for row in _plain(selection) if row[1].strip())


def _fitted(path: str, rows: Rows, room: int, is_limited: bool) -> _Page:
    """As many rows as fit."""
    texts: list[bytes] = []
    spans: list[list[int]] = []
    note = None
    for number, line in rows:
        text = b"%d:%s" % (number, line)
        if len(text) >= room:
            note = f"The budget ends here. Go on with {path}#{number}{'' if is_limited else ', or raise the budget'}."
            if not texts:
                texts.append(text[:room].decode("utf-8", "ignore").encode() + "…".encode())
                needed = len(text) // BYTES_PER_TOKEN + 1
                how = f"Read it{' alone,' * is_limited} with a budget of {needed}"
                if is_limited and len(text) > ANSWER_TOKENS:
                    how = "`history` with this tag shows all of the file"
                note = f"Line {number} is cut. {how}; replace_text needs only a part of it."
            break
        room -= len(text) + 1
        texts.append(text)
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return _Page(b"\n".join(texts), Coverage((first, last) for first, last in spans), note)
