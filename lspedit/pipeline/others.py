"""Works out what others have done to a file since an agent saw it, which the `overwrite` guard then protects.

An agent's copy of a file is the version that it last wrote, or else the one of its first look. Wherever the current
version differs from that copy, someone else has been at work, and the place gets a mark: for words that they added,
or for a revision of what was there. When the agent writes, the marks that it respected are stored with its new copy.

Git can make a file differ too. If a checkout, stash or reset has taken away all that the copy had uncommitted, the
committed version takes the copy's place, so that only what came after it is marked.
"""

import re
from collections.abc import Iterable
from functools import partial
from itertools import dropwhile, pairwise, takewhile

from msgspec.structs import replace

from lspedit.documents.keeping import meet
from lspedit.pipeline.call import Call
from lspedit.results import OUTSIDE
from lspedit.store.database import unpacked_record
from lspedit.store.timeline import CLOCK_LAG_SECONDS, Period
from lspedit.store.views import View
from lspedit.text import reverts
from lspedit.text.coverage import Coverage
from lspedit.text.diff import Hunk, between, changed_lines, differences
from lspedit.text.document import EMPTY, Document
from lspedit.text.foreign import ForeignSpan, cut_to, followed
from lspedit.text.marks import Marks
from lspedit.text.reverts import Revision
lazy from lspedit.documents.committed import last_indexed, since_checkout

_CONFLICT = re.compile(rb"^<{7} .*?^>{7} [^\r\n]*", re.MULTILINE | re.DOTALL)
_MARKER = re.compile(rb"^(?:<{7}|\|{7}|>{7}) [^\r\n]*", re.MULTILINE)
_REVISIONS_KEPT = 5000
_NEW = "?"
"""The author of a mark until the timeline has been asked."""


def marks_on(call: Call, path: str, document: Document) -> Marks:
    """Other people's work in a version of a file, as far as the calling agent has to respect it."""
    if drafted := call.draft and call.draft.file(path):
        earlier = marks_on(replace(call, draft=None), drafted.path, drafted.before) if drafted.before else Marks()
        return earlier.after(drafted)
    if (key := (path, document.digest)) not in call.marks:
        view = call.store.views.get(call.root.absolute(path), call.author)
        call.marks[key] = _marks(call, path, view, document) if view else Marks()
    return call.marks[key]


def _marks(call: Call, path: str, view: View, current: Document) -> Marks:
    absolute, get = call.root.absolute(path), call.store.versions.get
    marks = unpacked_record(call.store.views.marks(absolute, call.author), Marks) if view.has_marks else Marks()
    later = set(view.later) - {current.digest, view.own[-1]}
    if not (later or view.own[-1] != current.digest) or not (copy := get(view.own[-1])):
        return marks if view.own[-1] == current.digest else Marks()

    base = min(since_checkout(call.snapshot, path), key=partial(_distance, new=copy), default=None)
    if (
        base
        and _is_restored(base, copy, current)
        and (not _distance(base, current) or _is_gits_doing(call, path, copy))
    ):
        copy, marks = base, Marks()
    step = between(path, copy, current)
    added = followed(marks.added, step, _NEW)
    for earlier in filter(None, map(get, view.own)) if added else ():
        added = _without_own(added, earlier, current)
    revised = reverts.carried(marks.revised, step) + reverts.revisions(step, _NEW)
    # The agent may as well write from a version that it has read since.
    for seen in filter(None, map(get, later)):
        if not base or _distance(base, seen):
            revised += reverts.revisions(between(path, seen, current), _NEW)
    return _attributed(call, path, view, current, _outside_conflicts(Marks(added, sorted(set(revised))), current))


def _unlike(old: Document, new: Document) -> list[Hunk]:
    """Git may convert line endings."""
    return differences(old.data[old.start :].splitlines(), new.data[new.start :].splitlines())


def _distance(old: Document, new: Document) -> int:
    return sum(max(hunk.old_end - hunk.old_start, hunk.new_end - hunk.new_start) for hunk in _unlike(old, new))


def _is_restored(base: Document, copy: Document, current: Document) -> bool:
    """Whether a file is as committed again in every place where the copy was not."""
    then, now = (_places(_unlike(each, base)) for each in (copy, current))
    return bool(then) and not then & now


def _is_gits_doing(call: Call, path: str, copy: Document) -> bool:
    """Whether git has written a file since it was the agent's copy. If not, someone took that back by hand."""
    periods = call.store.timeline.periods(call.root.absolute(path))
    since = min((each.since for each in periods if each.digest == copy.digest), default=0)
    return last_indexed(call.snapshot, path) >= since - CLOCK_LAG_SECONDS


def _without_own(added: list[ForeignSpan], own: Document, current: Document) -> list[ForeignSpan]:
    """Lines that the agent found or wrote are nobody else's, however they came back."""
    new = [span for span in added if span.author == _NEW]
    unknown = (
        (current.line_start(each.new_start), current.line_start(each.new_end)) for each in changed_lines(own, current)
    )
    return sorted(
        [span for span in added if span.author != _NEW] + [span for each in unknown for span in cut_to(new, *each)]
    )


def _outside_conflicts(marks: Marks, current: Document) -> Marks:
    """Resolving a conflict removes its markers, and may well put back what one side had."""
    if not (conflicts := [each.span() for each in _CONFLICT.finditer(current.data)]):
        return marks
    bounds = [0, *(bound for marker in _MARKER.finditer(current.data) for bound in marker.span()), len(current.data)]
    added = [
        span for start, end in zip(bounds[::2], bounds[1::2], strict=True) for span in cut_to(marks.added, start, end)
    ]
    revised = [
        each
        for each in marks.revised
        if not any(each.start <= end + 2 and start <= each.end for start, end in conflicts)
    ]
    return Marks(added, revised)


def _attributed(call: Call, path: str, view: View, current: Document, marks: Marks) -> Marks:
    """Each new mark under the author of the version that first showed it. The agent's own are dropped."""
    if not marks:
        return marks
    with call.store.transaction():
        meet(call.snapshot, call.store, path, current)
    known = call.store.timeline.periods(call.root.absolute(path))
    # A version that was destroyed and brought back is still the work of whoever made it first.
    makers = {each.digest: each.author for each in known if each.digest not in view.own}
    known = [each._replace(author=makers.get(each.digest, each.author)) for each in known]
    if not (known := list(dropwhile(lambda each: each.digest != current.digest, known))):
        known = [Period(0, path, current.digest, 0, 0, OUTSIDE, "seen", unsaved=False)]
    periods = [known[0], *takewhile(lambda each: each.digest != view.own[-1], known[1:])]
    is_one_author = len({each.author for each in periods}) == 1
    # With each author, the places in which the version before theirs was unlike the current one.
    unlike = [
        (period.author, _places(changed_lines(document, current)))
        for period, previous in pairwise([] if is_one_author else periods)
        if (document := call.store.versions.get(previous.digest) if previous.digest else EMPTY)
    ]

    def author_of(mark: ForeignSpan | Revision) -> str:
        if mark.author != _NEW:
            return mark.author
        line = 2 * current.line_at(mark.start)
        return next((author for author, places in unlike if places.touches(line - 1, line)), periods[-1].author)

    added = (each._replace(author=author_of(each)) for each in marks.added)
    revised = (each._replace(author=author_of(each)) for each in marks.revised[:_REVISIONS_KEPT])
    return Marks(
        [each for each in added if each.author != call.author], [each for each in revised if each.author != call.author]
    )


def _places(hunks: Iterable[Hunk]) -> Coverage:
    """The new side of some hunks. Line n counts as 2n, and the gap that a deletion leaves before it as 2n - 1."""
    return Coverage(
        (2 * start, 2 * end - 2) if end > start else (2 * start - 1, 2 * start - 1) for _, _, start, end in hunks
    )
