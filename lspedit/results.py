"""The result object that every door returns, and the exception that carries a refusal."""

from collections.abc import Sequence
from typing import Any, Literal
lazy import traceback

from msgspec import Struct

Guard = Literal["overwrite", "syntax", "placeholder", "rewrite", "collision", "callers"]
Code = Literal[
    Guard,
    "stale", "race", "conflict",
    "unseen", "unknown_tag",
    "exists", "not_found", "ambiguous", "overlap",
    "protected", "outside", "not_text", "too_large",
    "incomplete", "no_server",
    "invalid", "io", "busy", "internal",
]  # fmt: skip
EDITOR, OUTSIDE = "editor", "outside"
"""The authors that are no agents: a person in an attached editor, and whoever else saves a file."""
Where = Literal["disk", "buffer"]
Verdict = Literal["ok", "broken", "unknown"]

STATE_ADVICE = (
    "In an agent's sandbox, use lspedit's MCP tools, which run outside it. Otherwise ask the user to make that folder "
    "writable, with free space. Do not switch to another folder: unsaved text in editors is found through this one."
)

UNISSUED_TAG = "0" * 12
"""Takes a tag's room while an answer is measured, since what a tag may cover depends on what fits."""


class Record(Struct, omit_defaults=True, repr_omit_defaults=True):
    """Part of a result. A field that does not apply is left out of its JSON."""


class File(Record):
    path: str
    tag: str | None = None
    text: str | None = None
    diff: str | None = None
    where: Where | None = None
    lines: str | None = None
    """Where the written lines stand now, such as "4-6, 20"."""
    code: Code | None = None
    message: str | None = None


class Place(Record):
    """One line of a document. Its `text` and `tag` are filled in as the result leaves the workspace."""

    path: str
    line: int
    text: str | None = None
    tag: str | None = None
    reason: str | None = None


class Caller(Place, kw_only=True):
    verdict: Verdict


class Problem(Place, kw_only=True):
    message: str


class Match(Place, kw_only=True):
    kind: str
    """That of a definition, such as "method"; or "text"."""
    name: str | None = None
    """A definition's, as `at` takes it."""


class Action(Record):
    title: str
    kind: str


class PastChange(Record):
    id: str
    time: str
    operation: str
    paths: list[str]
    door: str
    author: str


class PastVersion(Record):
    """A version of one file that was saved, read or written. `history` gives its text by its tag."""

    path: str
    tag: str
    time: str
    lines: int
    origin: Literal["saved", "seen", "written"]
    author: str


class Result(Record):
    status: Literal["ok", "applied", "unchanged", "preview", "refused", "partial"]
    code: Code | None = None
    message: str | None = None
    files: list[File] = []
    id: str | None = None
    plan: str | None = None
    matches: list[Match] | None = None
    callers: list[Caller] | None = None
    unresolved: list[Place] | None = None
    mentions: list[Place] | None = None
    problems: list[Problem] | None = None
    actions: list[Action] | None = None
    changes: list[PastChange] | None = None
    versions: list[PastVersion] | None = None

    def add_note(self, note: str) -> None:
        self.message = f"{self.message}\n{note}" if self.message else note


class Refusal(Exception):
    """A call that changed nothing. The message names the cause and the next step."""

    def __init__(self, code: Code, message: str, **fields: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.result = Result("refused", code, message, **fields)

    @staticmethod
    def of(error: Exception) -> Refusal:
        """Any failure as a refusal, since callers get a result and never a traceback."""
        if isinstance(error, Refusal):
            return error

        place = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{type(error).__name__} in {place.name}, line {place.lineno}: {error}"
        return Refusal("internal", f"lspedit met a fault of its own ({fault}). Please report it.")

    @staticmethod
    def carrying(result: Result) -> Refusal:
        refusal = Refusal(result.code or "invalid", result.message or "")
        refusal.result = result
        return refusal

    def about(self, path: str) -> Refusal:
        """Give this refusal an entry in `files`, unless it has one."""
        self.result.files = self.result.files or [File(path, code=self.code, message=self.message)]
        return self

    @staticmethod
    def of_all(refusals: Sequence[Refusal]) -> Refusal:
        """One refusal that reports them all, under the code of the first."""
        merged = Refusal(refusals[0].code, "\n".join(dict.fromkeys(each.result.message or "" for each in refusals)))
        for rows in ("files", "callers", "unresolved", "mentions", "problems"):
            if found := [row for each in refusals for row in getattr(each.result, rows) or ()]:
                setattr(merged.result, rows, found)
        return merged
