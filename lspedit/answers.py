"""Fits a result into one answer of the size that every agent's client passes on whole.

A client cuts a longer answer by itself, without telling lspedit, and a tag would then cover lines that the agent never
saw. So lspedit cuts first. Each part of a result (message, files, callers and so on) gets the same room, which lets
short parts stay whole beside a long one. What was cut is kept, and the answer ends with how to get it:

    Cut to fit one answer. For the rest, read the path "rest:1".

Tags are issued after asking what will fit: `read` shortens itself by `overrun`, and rows ask `rows_shown`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from lspedit.limits import ANSWER_TOKENS, BYTES_PER_TOKEN
from lspedit.rendering import Line, TextForm
from lspedit.results import File, Place, Refusal, Result

_ANSWER_BYTES = ANSWER_TOKENS * BYTES_PER_TOKEN
# Notes are added to a result after its tags have been issued.
_SHARE_BEFORE_TAGS = 0.96
_RESTS_KEPT, _LARGE_REST_BYTES = 8, 1_000_000
_REST = "rest:"
_HOW_TO_GO_ON = 'Cut to fit one answer. For the rest, read the path "{}".'
# Roughly a model's tokens: a word with the sign before it, three digits, a few signs, or a character beyond ASCII.
_TOKEN = re.compile(r"[!-/:-@\[-`{-~]?[A-Z]{0,4}[a-z]{1,12}|[A-Z]{1,4}|[0-9]{1,3}|[!-/:-@\[-`{-~]{1,3}|[^\x00-\x7f]")
_LISTS = [field for field in Result.__struct_fields__ if field not in ("status", "code", "message", "id", "plan")]


class _Answer(NamedTuple):
    text: str
    rows: list[Place]
    rest: Callable[[], str] | None
    """Gives what was cut. Most callers never ask."""


class AnswerLimit:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._rests: dict[str, Callable[[], str]] = {}
        self._names = (f"{_REST}{number}" for number in count(1))
        self._next_name = next(self._names)
        self._large_rest = ""
        """Of those that take megabytes, only the newest is kept."""

    def answer(self, result: Result) -> str:
        text, _, rest = self._fitted(result, 1)
        if rest:
            if sum(len(file.text or file.diff or "") for file in result.files) > _LARGE_REST_BYTES:
                self._rests.pop(self._large_rest, None)
                self._large_rest = self._next_name
            self._rests[self._next_name] = rest
            self._next_name = next(self._names)
            if len(self._rests) > _RESTS_KEPT:
                del self._rests[next(iter(self._rests))]
        return text

    def rest(self, paths: Any) -> Result | None:
        """What was cut from an earlier answer, if that is what a read names."""
        name = str(paths[0]) if isinstance(paths, list) and paths else ""
        if not re.fullmatch(rf"{_REST}[0-9]+", name):
            return None
        if name not in self._rests:
            return Refusal("not_found", f"{name} is no longer kept. Make the call again, or see `history`.").result
        note = "Only the first path was read. Ask for the others in another call." if len(paths) > 1 else None
        return Result("ok", message=note, files=[File(name, text=self._rests[name]())])

    def overrun(self, result: Result) -> float:
        """How many times its room a result takes uncut. It fits up to 1."""
        text = msgspec.json.encode(result).decode() if self.as_json else str(TextForm(result))
        return _load(text) / _SHARE_BEFORE_TAGS

    def rows_shown(self, result: Result) -> list[Place]:
        return self._fitted(result, _SHARE_BEFORE_TAGS).rows

    def _fitted(self, result: Result, share: float) -> _Answer:
        form = (_AsJson if self.as_json else _AsText)(result, _HOW_TO_GO_ON.format(self._next_name))
        if _load((best := form.within(_ANSWER_BYTES)).text) <= share:
            return best
        fits, too_much, best = 0, _ANSWER_BYTES, form.within(0)
        while too_much - fits > _ANSWER_BYTES // 500:
            room = (fits + too_much) // 2
            if _load((answer := form.within(room)).text) <= share:
                fits, best = room, answer
            else:
                too_much = room
        return best


def _load(text: str) -> float:
    """The share of one answer that a text takes, by its bytes or, where it is dense, by its tokens."""
    size = len(text) if len(text) > _ANSWER_BYTES else len(text.encode(errors="replace"))
    if not ANSWER_TOKENS // 2 < size <= _ANSWER_BYTES:
        return size / _ANSWER_BYTES
    return max(size / _ANSWER_BYTES, _TOKEN.subn("", text)[1] / ANSWER_TOKENS)


def _head(text: str, room: int) -> str:
    """As many whole lines as fit, or else the start of the first."""
    return text if len(text) <= room else text[: text.rfind("\n", 0, room) + 1 or room]


class _AsText:
    def __init__(self, result: Result, how_to_go_on: str) -> None:
        self._result, self._how_to_go_on = result, how_to_go_on
        form = TextForm(result)
        self._sections = [list(section) for section in form.sections()]
        self._is_abridged = form.is_cut

    def within(self, room: int) -> _Answer:
        """The answer with so many characters for each section."""
        kept = [list(_first_lines(section, room)) for section in self._sections]
        lines: list[Line] = []
        for shown, section in zip(kept, self._sections, strict=True):
            lines += shown if shown == section else [*shown, Line("…")]
        is_cut = self._is_abridged or kept != self._sections
        text = "\n".join([*(line.text for line in lines), *[self._how_to_go_on] * is_cut])
        return _Answer(
            text, [line.place for line in lines if line.place], (lambda: self._rest(kept)) if is_cut else None
        )

    def _rest(self, kept: list[list[Line]]) -> str:
        rests = []
        for shown, section in zip(kept, TextForm(self._result, whole=True).sections(), strict=True):
            lines = list(section)
            same = 0
            while same < min(len(shown), len(lines)) and shown[same].text == lines[same].text:
                same += 1
            if same < len(lines):
                rest = "\n".join(line.text for line in lines[same:])
                heading = [line.text for line in lines[:same] if line.style == "heading"][-1:]
                begun = shown[same].text if same < len(shown) else ""
                rests += [*(each for each in heading if not each.startswith(f"[{_REST}")), _after(begun, rest)]
        return "\n".join(rests)


def _after(begun: str, text: str) -> str:
    return text.removeprefix(begun).removeprefix("\n") if begun else text


def _first_lines(lines: Iterable[Line], room: int) -> Iterator[Line]:
    """A row is shown whole or not at all, since its tag covers it."""
    for index, line in enumerate(lines):
        if len(line.text) > room:
            if not line.place and room > 0 and (index < 2 or "\n" in line.text[:room]):
                yield Line(_head(line.text, room).removesuffix("\n"))
            return
        room -= len(line.text) + 1
        yield line


class _AsJson:
    def __init__(self, result: Result, how_to_go_on: str) -> None:
        self._result, self._how_to_go_on = result, how_to_go_on

    def within(self, room: int) -> _Answer:
        """The answer with so many characters for each field."""
        whole = self._result
        shown, rest = replace(whole), Result("ok")
        shown.message, rest.message = _split_text(whole.message, room)
        for field in _LISTS:
            if rows := getattr(whole, field):
                first, others = _split_rows(rows, room)
                setattr(shown, field, first)
                if others:
                    setattr(rest, field, others)
        places = [row for field in _LISTS for row in getattr(shown, field) or () if isinstance(row, Place)]
        cut = [field for field in ("message", *_LISTS) if getattr(rest, field)]
        if cut:
            shown.add_note(f"Not whole: {', '.join(cut)}. {self._how_to_go_on}")
        text = msgspec.json.encode(shown).decode()
        return _Answer(text, places, (lambda: _as_rest(rest)) if cut else None)


def _as_rest(rest: Result) -> str:
    if rest.files and rest.files[0].path.startswith(_REST):
        return rest.files[0].text or ""
    return str(TextForm(rest, whole=True))


def _split_text(text: str | None, room: int) -> tuple[str | None, str | None]:
    if text is None:
        return None, None
    head = _head(text, room)
    return head, text[len(head) :] or None


def _split_rows(rows: list[Any], room: int) -> tuple[list[Any], list[Any]]:
    """The rows that fit, and the others. A first row that is too long by itself is split in two."""
    left = room
    for index, row in enumerate(rows):
        is_long = isinstance(row, File) and len(row.text or row.diff or "") > left
        left = -1 if is_long else left - len(msgspec.json.encode(row).decode())
        if left >= 0:
            continue
        if index or not isinstance(row, File):
            return rows[:index], rows[index:]
        text, later_text = _split_text(row.text, room)
        diff, later_diff = _split_text(row.diff, room)
        message, _ = _split_text(row.message, room)
        later = (
            [File(row.path, text="".join(filter(None, [later_text, later_diff])))] if later_text or later_diff else []
        )
        return [replace(row, path=row.path[:room], text=text, diff=diff, message=message)], [*later, *rows[1:]]
    return rows, []
