"""Finds the work that a change has removed, and that git cannot bring back."""

from collections.abc import Callable, Container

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

_PERIODS_SEARCHED = 500
_TURNS_FOLLOWED = 40


def lost_work(
    call: Call,
    file: FileChange,
    change: Change,
    in_git: Callable[[str], list[Document]],
    owners: Container[str] | None = None,
    unsaved: bool = False,
) -> list[tuple[int, str]]:
    """The uncommitted work of `owners`, or else of all but the caller, that has gone from a file.

    Changing a word of it is no removal.
    """

    def counts(author: str) -> bool:
        return author != call.author if owners is None else author in owners

    def periods_of(absolute: str) -> list[Period]:
        found = call.store.timeline.periods(absolute, _PERIODS_SEARCHED)
        return [each for each in found if each.unsaved == unsaved]

    if not (document := file.before) or protection(file.path, document, call.configuration):
        return []
    if file.moved_to or is_among(document, versions := in_git(file.path)):
        return []
    periods = periods_of(call.root.absolute(file.path))
    if origin := call.store.journal.moved_from(call.root.absolute(file.path), call.root.path):
        periods += periods_of(origin)
        former = call.root.relative(origin) or origin
        versions = versions or committed(call.snapshot, [former])[former]
    marks = _uncommitted_work(call, file.path, periods, document, versions[0] if versions else EMPTY)
    added = [each for each in marks.added if counts(each.author)]
    revised = [each for each in marks.revised if counts(each.author)]
    gone = by_line(document, dropped(added, file, change.files))
    lines = (line for line, spans in gone.items() if not is_minor_part(document, line, spans, added))
    mostly = [span for line in lines for span in cut_to(added, document.line_start(line), document.line_end(line))]
    return list(described(document, mostly, reverts.reverted(revised, file)))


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
