"""The dialogue about unresolved places, which every refactor holds in the same way.

The refactor is refused as `incomplete`, with a row for each line that it is unsure of. The caller repeats the call
with `unresolved`: "rename" to edit all those lines, "leave" to edit none, or a list such as ["app.py:12"].
"""

from collections.abc import Iterable, Set
from typing import Any, NamedTuple

from lspedit.arguments import Unresolved
from lspedit.documents.withheld import withheld
from lspedit.pipeline.call import Call, place_now
from lspedit.results import Code, Place, Refusal
from lspedit.text.wording import abridged

FileLine = tuple[str, int]
_MANUAL = "; edit it yourself"


def is_manual(row: Place) -> bool:
    """Whether a question's row is one that lspedit cannot edit."""
    return (row.reason or "").endswith(_MANUAL)


class Wording(NamedTuple):
    verb: str
    unlisted: str
    """For a line of the answer that is not in the question. This and the next are formatted with the place."""
    manual: str


class UnresolvedQuestion(NamedTuple):
    wording: Wording
    rows: list[Place]
    manual: Set[FileLine]
    """The lines that lspedit cannot edit."""
    caveat: str = ""
    """Why "rename" is not offered, if it is not."""
    code: Code = "incomplete"

    def chosen(self, call: Call, answer: Unresolved, others: Iterable[FileLine] = ()) -> set[FileLine]:
        """The lines to edit. A list may also name `others`, which were not asked about."""
        chosen = {(row.path, row.line) for row in self.rows}
        if answer != "rename":
            allowed = chosen.union(others)
            paths = {path for path, _ in allowed}
            chosen = {self._line(call, each, allowed, paths) for each in answer} if isinstance(answer, list) else set()
        hidden = withheld(call.snapshot, (path for path, _ in chosen))
        if ignored := [f"{path}:{line}" for path, line in sorted(chosen) if path in hidden]:
            raise self.refusal(f"A refactor edits no git-ignored file that is not code: {abridged(ignored, 5)}.")
        if stuck := [f"{path}:{line}" for path, line in sorted(chosen & self.manual)]:
            raise self.refusal(self.wording.manual.format(abridged(stuck, 5)))
        return chosen

    def _line(self, call: Call, place: str, allowed: Set[FileLine], paths: Set[str]) -> FileLine:
        if (line := place_now(call, place, paths)) is None:
            raise Refusal("invalid", f'{place!r} in `unresolved` is not a "path:line". Copy it from an unresolved row.')
        if line not in allowed:
            raise Refusal("invalid", self.wording.unlisted.format(place))
        return line

    def refusal(self, cause: str, **more_rows: Any) -> Refusal:
        manual = [row for row in self.rows if (row.path, row.line) in self.manual]
        for row in manual:
            row.reason = f"{row.reason}{_MANUAL}"
        if len(manual) == len(self.rows) and not self.caveat:
            advice = '`unresolved: "leave"`, and make the edits that they need.'
        elif manual or self.caveat:
            advice = f'`unresolved`: a list of the "path:line"s to {self.wording.verb}, or "leave".'
        else:
            advice = f'`unresolved`: "rename" to {self.wording.verb} them all, a list of "path:line"s, or "leave".'
        message = f"{cause} Call again with {advice} {self.caveat}".rstrip()
        return Refusal(self.code, message, unresolved=self.rows or None, **more_rows)
