"""Finds the uncommitted work of others that a shell command has removed, and words that for the agent."""

import shlex
from collections.abc import Callable

from lspedit.documents.committed import committed, is_among
from lspedit.documents.protection import protection
from lspedit.pipeline.call import Call
from lspedit.pipeline.overwrite import described
from lspedit.results import OUTSIDE
from lspedit.store.timeline import Period
from lspedit.text import reverts
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import between, changed_lines
from lspedit.text.document import EMPTY, Document
from lspedit.text.foreign import by_line, cut_to, dropped, followed, is_minor_part
from lspedit.text.marks import Marks
from lspedit.text.wording import abridged, listed_lines

_PERIODS_SEARCHED = 500
_TURNS_FOLLOWED = 40
_FILES_QUOTED, _LINES_QUOTED = 5, 3


def lost_work(
    call: Call, file: FileChange, change: Change, in_git: Callable[[str], list[Document]]
) -> list[tuple[int, str]]:
    """The uncommitted work of others that a command removed from a file. Changing a word of it is no removal."""
    if not (document := file.before) or protection(file.path, document, call.configuration):
        return []
    if file.moved_to or is_among(document, versions := in_git(file.path)):
        return []
    periods = _saved_periods(call, call.root.absolute(file.path))
    if origin := call.store.journal.moved_from(call.root.absolute(file.path), call.root.path):
        periods += _saved_periods(call, origin)
        former = call.root.relative(origin) or origin
        versions = versions or committed(call.snapshot, [former])[former]
    marks = _uncommitted_work(call, file.path, periods, document, versions[0] if versions else EMPTY)
    added = [each for each in marks.added if each.author != call.author]
    revised = [each for each in marks.revised if each.author != call.author]
    gone = by_line(document, dropped(added, file, change.files))
    lines = (line for line, spans in gone.items() if not is_minor_part(document, line, spans, added))
    mostly = [span for line in lines for span in cut_to(added, document.line_start(line), document.line_end(line))]
    return list(described(document, mostly, reverts.reverted(revised, file)))


def _saved_periods(call: Call, absolute: str) -> list[Period]:
    return [each for each in call.store.timeline.periods(absolute, _PERIODS_SEARCHED) if not each.unsaved]


def _turns(periods: list[Period], document: Document, base: Document) -> list[tuple[bytes, str]]:
    """The way from the committed version to this one, as the version with which each author's turn ended.

    A version that came back, as from a stash or a copy, is followed from where it first stood.
    """
    oldest = {each.digest: index for index, each in enumerate(periods)}
    turns: list[tuple[bytes, str]] = []
    digest: bytes | None = document.digest
    while digest and digest != base.digest:
        index = oldest.get(digest, len(periods))
        is_beginning = index + 1 >= len(periods) or len(turns) == _TURNS_FOLLOWED
        author = OUTSIDE if is_beginning else periods[index].author
        if not turns or turns[-1][1] != author:
            turns.append((digest, author))
        digest = None if is_beginning else periods[index + 1].digest
    return turns[::-1]


def _uncommitted_work(call: Call, path: str, periods: list[Period], document: Document, base: Document) -> Marks:
    """All in which a version differs from the committed one, each part under whoever brought it in."""
    marks, earlier = Marks(), base
    for digest, author in _turns(periods, document, base):
        if version := call.store.versions.get(digest):
            step, earlier = between(path, earlier, version), version
            revised = sorted(reverts.carried(marks.revised, step) + reverts.revisions(step, author))
            marks = Marks(followed(marks.added, step, author), revised)
    hunks = changed_lines(base, document)
    stretches = [(document.line_start(hunk.new_start), document.line_start(hunk.new_end)) for hunk in hunks]
    return Marks(
        [span for stretch in stretches for span in cut_to(marks.added, *stretch)],
        [each for each in marks.revised if any(start <= each.start <= end for start, end in stretches)],
    )


def loss_report(lost: dict[str, list[tuple[int, str]]], change_id: str, other_root: str | None) -> str:
    way_back = f"`{_program(other_root)} undo {change_id}`"
    way_back = way_back if other_root else f"lspedit's `undo` tool, or {way_back}"
    return (
        f"lspedit: this command removed uncommitted work that was not yours.\n{_listed(lost)}\n"
        f"Unless the user asked for that, undo {change_id} ({way_back}), and tell them."
    )


def suspicion_report(lost: dict[str, list[tuple[int, str]]], plan: str, other_root: str | None) -> str:
    return (
        f"lspedit: uncommitted work that was not yours vanished while this command ran.\n{_listed(lost)}\n"
        "If the command removed it, and the user did not ask for that, tell them, and bring it back with "
        f"plan {plan}: `{_program(other_root)} apply {plan}`."
    )


def _program(other_root: str | None) -> str:
    return f"lspedit --root {shlex.quote(other_root)}" if other_root else "lspedit"


def _listed(lost: dict[str, list[tuple[int, str]]]) -> str:
    paths = list(lost)
    rows = [f"{path}:{listed_lines(lost[path], _LINES_QUOTED)}" for path in paths[:_FILES_QUOTED]]
    return "\n".join(rows + [f"Also in {abridged(paths[_FILES_QUOTED:], 20)}."] * (len(paths) > _FILES_QUOTED))
