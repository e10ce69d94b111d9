"""The text form of a result, which agents and people both read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, takewhile
from operator import eq
from typing import Literal, NamedTuple

from lspedit.results import Action, Caller, File, Match, PastChange, PastVersion, Place, Problem, Result

Style = Literal["plain", "good", "bad", "heading", "faint", "added", "removed", "hunk"]

_DIFF_STYLES: dict[str, Style] = {"+": "added", "-": "removed", "@": "hunk"}
_ROWS_SHOWN = 100
# Each unresolved place needs an answer, so more of them are worth their room.
_QUESTIONS_SHOWN = 250
_FINE_CALLERS_SHOWN = 5
_MENTIONS_SHOWN = 10
_UNTAGGED_FILES_SHOWN = 4
_PATHS_SHOWN = 4
_DIFF_LINES_TO_REVIEW = 300
_DIFF_LINES_AFTERWARDS = 80
_ATTACHED_TEXT_LENGTH = 40_000
_CHANGED_ROW_LENGTH = 3000
_CONTEXT_ROW_LENGTH = 200


class Line(NamedTuple):
    text: str
    style: Style = "plain"
    place: Place | None = None
    """The row that it shows."""


class TextForm:
    """`for_shell` names next steps as commands and keeps git's diff headers. `whole` cuts nothing."""

    def __init__(self, result: Result, *, for_shell: bool = False, whole: bool = False) -> None:
        self._result, self._for_shell, self._whole = result, for_shell, whole
        self._diff_room = _DIFF_LINES_AFTERWARDS if result.id else _DIFF_LINES_TO_REVIEW
        self._diff_total = self._diff_shown = 0
        self.is_cut = False
        """Whether the lines that have been taken so far leave something out."""

    def __str__(self) -> str:
        return "\n".join(line.text for line in self.lines())

    def lines(self) -> Iterator[Line]:
        return chain.from_iterable(self.sections())

    def sections(self) -> list[Iterable[Line]]:
        """The same kinds in the same order for every result, so that each can be shortened by itself."""
        result = self._result
        verdict = list(self._verdict())
        said = {(caller.path, caller.line, caller.reason) for caller in result.callers or ()}
        problems = [row for row in result.problems or () if (row.path, row.line, row.message) not in said]
        return [
            verdict[:-1],
            # A refusal's last line is its next step.
            verdict[-1:],
            self._changes(),
            self._files(),
            () if result.matches is None else self._matches(result.matches),
            self._listed("problems", problems, _place_row) if problems or result.problems == [] else (),
            self._listed("unresolved", result.unresolved, _place_row, _QUESTIONS_SHOWN) if result.unresolved else (),
            () if result.callers is None else self._callers(result.callers),
            self._listed("mentions", result.mentions, _place_row, _MENTIONS_SHOWN) if result.mentions else (),
            () if result.actions is None else self._listed("actions", result.actions, _action_row),
            self._versions(),
            self._next_step(),
        ]

    def _changes(self) -> Iterator[Line]:
        if (changes := self._result.changes) is not None:
            yield from self._listed(None if changes else "changes", changes, _change_row)

    def _versions(self) -> Iterator[Line]:
        result = self._result
        if result.versions or (result.versions is not None and result.changes is None):
            yield from self._listed("versions", result.versions, _version_row)

    def _files(self) -> Iterator[Line]:
        result = self._result
        files = [file for file in result.files if result.status != "refused" or file.diff or file.text]
        is_read = result.status == "ok" and result.changes is None
        if result.id and not self._whole:
            bare = [file for file in files if not (file.tag or file.diff or file.where == "buffer")]
            if len(bare) > _UNTAGGED_FILES_SHOWN:
                files = [file for file in files if file.tag or file.diff or file.where == "buffer"]
        for file in files if is_read or self._whole else files[:_ROWS_SHOWN]:
            yield from self._file(file)
        if len(files) > _ROWS_SHOWN and not (is_read or self._whole):
            yield self._cut(f"{len(files) - _ROWS_SHOWN} more files, of {len(files)}")
        if self._diff_shown < self._diff_total:
            yield self._cut(f"diff cut: {self._diff_shown} of {self._diff_total} lines shown")

    def _matches(self, matches: list[Match]) -> Iterator[Line]:
        """As a read shows lines, so that a file's path and tag stand once."""
        if not matches:
            yield Line("matches: none", "heading")
        for (path, tag), rows in groupby(matches, lambda row: (row.path, row.tag)):
            yield Line(f"[{path}#{tag}]" if tag else f"[{path}]", "heading")
            for row in rows:
                inside = f"({row.kind} {row.name}) " if row.name and "." in row.name else ""
                yield Line(f"{inside}{row.line}:{'' if row.text is None else row.text}", place=row)

    def _cut(self, remark: str) -> Line:
        self.is_cut = True
        return Line(f"… {remark}", "faint")

    def _callers(self, callers: list[Caller]) -> Iterator[Line]:
        """Beside a change, the callers that are fine are only counted, unless they are few."""
        troubled = sorted((caller for caller in callers if caller.verdict != "ok"), key=lambda it: it.verdict)
        fine = [caller for caller in callers if caller.verdict == "ok"]
        if self._result.status == "ok" or len(fine) <= _FINE_CALLERS_SHOWN:
            yield from self._listed("callers", troubled + fine, _place_row)
        else:
            yield Line(f"callers: {len(callers)}, of which {len(fine)} ok", "heading")
            yield from self._listed(None, troubled, _place_row)

    def _verdict(self) -> Iterator[Line]:
        result = self._result
        if result.code:
            first, _, rest = (result.message or "").partition("\n")
            yield Line(f"refused ({result.code}): {first}", "bad")
            *reasons, last = rest.split("\n")
            yield from self._listed(None, reasons, Line)
            yield from [Line(last)] if last else []
            return
        if result.status != "ok":
            in_buffer = any(file.where == "buffer" for file in result.files) and result.id
            place = " in the editor's buffer" if in_buffer else ""
            count = f" ({len(result.files)} files)" if len(result.files) > 1 else ""
            yield Line(f"{result.status}{place}{count}", "bad" if result.status == "partial" else "good")
        if result.message:
            yield Line(result.message)

    def _file(self, file: File) -> Iterator[Line]:
        if file.code and self._result.status != "refused":
            yield Line(f"[{file.path}] {file.code}: {file.message}", "bad")
            return
        if file == File(file.path):
            yield Line(file.path)
            return
        is_remark = file.message and not file.code and file.text is None
        remarks = [
            file.where == "buffer" and "buffer",
            file.lines and f"wrote {file.lines}",
            is_remark and file.message,
        ]
        if file.tag or any(remarks) or not (self._for_shell and file.diff):
            header = f"[{file.path}#{file.tag}]" if file.tag else f"[{file.path}]"
            yield Line(" ".join([header, *(remark for remark in remarks if remark)]).replace("\n", "\\n"), "heading")
        if file.text:
            is_cut = file.code and not self._whole and len(file.text) > _ATTACHED_TEXT_LENGTH
            yield Line(file.text[:_ATTACHED_TEXT_LENGTH] if is_cut else file.text.removesuffix("\n"))
            if is_cut:
                yield self._cut(f"text cut: {_ATTACHED_TEXT_LENGTH} of {len(file.text)} characters shown")
        if file.message and not file.code and not is_remark:
            yield Line(f"({file.message})", "faint")
        if file.diff:
            yield from self._diff(file.diff)

    def _diff(self, diff: str) -> Iterator[Line]:
        header, at, body = diff.partition("\n@@ ")
        if self._for_shell and (self._whole or self._diff_shown < self._diff_room):
            yield Line(header.removesuffix("\n"), "heading")
        rows = (at[1:] + body).split("\n")[:-1]
        self._diff_total += len(rows)
        shown = rows if self._whole else [*islice(_narrowed(rows), self._diff_room - self._diff_shown)]
        self._diff_shown += len(shown)
        yield from (Line(row, _DIFF_STYLES.get(row[:1], "plain")) for row in shown)

    def _listed[Row](
        self, title: str | None, rows: Sequence[Row], show: Callable[[Row], Line], most: int = _ROWS_SHOWN
    ) -> Iterator[Line]:
        if title:
            yield Line(f"{title}: {len(rows) or 'none'}", "heading")
        yield from map(show, rows if self._whole else rows[:most])
        if len(rows) > most and not self._whole:
            yield self._cut(f"{len(rows) - most} more, of {len(rows)}")

    def _next_step(self) -> Iterator[Line]:
        result = self._result
        if result.id:
            yield Line(
                f"To take it back: lspedit undo {result.id}" if self._for_shell else f"undo id: {result.id}", "faint"
            )
        elif result.status == "preview":
            command = "lspedit apply" if self._for_shell else "apply plan"
            yield Line(f"Nothing has changed yet. To go ahead: {command} {result.plan}", "faint")


def _narrowed(rows: list[str]) -> Iterator[str]:
    """A diff's rows, each long one cut down to where it begins to differ from the row that it pairs with."""
    for is_change, run in groupby(rows, lambda row: row[0] in "-+\\"):
        group = list(run)
        sides = {mark: iter([row for row in group if row[0] == other]) for mark, other in ("-+", "+-")}
        for row in group:
            partner = next(sides[row[0]], "") if row[0] in sides else ""
            if len(row) > (length := _CHANGED_ROW_LENGTH if is_change else _CONTEXT_ROW_LENGTH):
                shared = sum(takewhile(bool, map(eq, row[1:], partner[1:], strict=False)))
                start = max(shared - _CONTEXT_ROW_LENGTH, 1)
                row = row[0] + "…" * (start > 1) + row[start : start + length] + "…" * (start + length < len(row))
            yield row


def _place_row(place: Place) -> Line:
    verdict = place.verdict if isinstance(place, Caller) else None
    reason = place.message if isinstance(place, Problem) else place.reason
    remark = ": ".join(filter(None, [verdict, None if verdict == "ok" else reason]))
    parts = [
        f"{place.path}:{place.line}",
        place.tag and f"#{place.tag}",
        remark and f"({remark})",
        None if place.text is None else f"|{place.text}",
    ]
    return Line(" ".join(filter(None, parts)), "bad" if verdict == "broken" else "plain", place)


def _action_row(action: Action) -> Line:
    return Line(f"{action.title} ({action.kind})")


def _version_row(version: PastVersion) -> Line:
    return Line(f"{version.tag}  {version.time}  {version.lines} lines by {version.author}  {version.path}")


def _change_row(change: PastChange) -> Line:
    more = f" and {len(change.paths) - _PATHS_SHOWN} more" if len(change.paths) > _PATHS_SHOWN else ""
    paths = ", ".join(change.paths[:_PATHS_SHOWN]) + more
    return Line(f"{change.id}  {change.time}  {change.operation} by {change.author}  {paths}")
