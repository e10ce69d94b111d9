"""Finds the uncommitted work of others that a shell command has removed, and words that for the agent."""

from collections.abc import Callable, Iterator

from lspedit.documents.committed import is_among
from lspedit.documents.protection import protection
from lspedit.pipeline.call import Call
from lspedit.pipeline.overwrite import described
from lspedit.text import reverts
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import between, changed_lines
from lspedit.text.document import EMPTY, Document
from lspedit.text.foreign import by_line, cut_to, dropped, followed, is_minor_part
from lspedit.text.marks import Marks
from lspedit.text.wording import abridged, listed_lines

_VERSIONS_FOLLOWED = 20
_RESULTS_KEPT = 100
_FILES_QUOTED, _LINES_QUOTED = 5, 3
_FOLLOWED: dict[tuple[int, str, bytes | None, bytes], Marks] = {}
"""The marks as of some periods, so that a file's next command goes on from there."""


def lost_work(
    call: Call, file: FileChange, change: Change, in_git: Callable[[str], list[Document]]
) -> list[tuple[int, str]]:
    """The uncommitted work of others that a command removed from a file. Changing a word of it is no removal."""
    if not (document := file.before) or protection(file.path, document, call.configuration):
        return []
    if is_among(document, versions := in_git(file.path)):
        return []
    marks = _uncommitted_work(call, file.path, document, versions[0] if versions else EMPTY)
    added = [each for each in marks.added if each.author != call.author]
    revised = [each for each in marks.revised if each.author != call.author]
    gone = by_line(document, dropped(added, file, change.files))
    lines = (line for line, spans in gone.items() if not is_minor_part(document, line, spans, added))
    mostly = [span for line in lines for span in cut_to(added, document.line_start(line), document.line_end(line))]
    return list(described(document, mostly, reverts.reverted(revised, file)))


def _uncommitted_work(call: Call, path: str, document: Document, base: Document) -> Marks:
    """All in which a version differs from the committed one, each part under whoever brought it in."""
    periods = [each for each in call.store.timeline.periods(call.root.absolute(path)) if not each.unsaved]
    newest = next((index for index, each in enumerate(periods) if each.digest == document.digest), 0)
    makers = {each.digest: each.author for each in periods}
    marks, earlier, recent = Marks(), base, periods[newest : newest + _VERSIONS_FOLLOWED]
    keys = [(each.id, each.path, each.digest, base.digest) for each in recent]
    if (known := next((index for index, key in enumerate(keys) if key in _FOLLOWED), None)) is not None:
        marks, earlier = (
            _FOLLOWED.get(keys[known], marks),
            call.store.versions.get(recent[known].digest or b"") or EMPTY,
        )
    for period in reversed(recent[:known]):
        if version := period.digest and call.store.versions.get(period.digest):
            step, author, earlier = between(path, earlier, version), makers[period.digest], version
            revised = sorted(reverts.carried(marks.revised, step) + reverts.revisions(step, author))
            marks = Marks() if version == base else Marks(followed(marks.added, step, author), revised)
    if len(_FOLLOWED) > _RESULTS_KEPT:
        _FOLLOWED.clear()
    _FOLLOWED.update(dict.fromkeys(keys[:1], marks))
    hunks = changed_lines(base, document)
    stretches = [(document.line_start(hunk.new_start), document.line_start(hunk.new_end)) for hunk in hunks]
    return Marks(
        [span for stretch in stretches for span in cut_to(marks.added, *stretch)],
        [each for each in marks.revised if any(start <= each.start <= end for start, end in stretches)],
    )


def loss_report(lost: dict[str, list[tuple[int, str]]], change_id: str) -> str:
    def parts() -> Iterator[str]:
        yield "lspedit: this command removed uncommitted work that was not yours."
        for path in list(lost)[:_FILES_QUOTED]:
            yield f"{path}:{listed_lines(lost[path], _LINES_QUOTED)}"
        if others := list(lost)[_FILES_QUOTED:]:
            yield f"Also in {abridged(others, 20)}."
        yield (
            f"Unless the user asked for that, undo {change_id} (lspedit's `undo` tool, or `lspedit undo {change_id}`), "
            "and tell them."
        )

    return "\n".join(parts())
