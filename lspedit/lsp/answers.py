"""Reads a server's answers into typed values.

An answer of the wrong shape raises `Malformed`. It is never read as an empty one, which would mean "there is none".
"""

import os
import re
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import msgspec
from msgspec import Struct

from lspedit.lsp.rpc import dig
from lspedit.lsp.uris import path_of
from lspedit.results import Refusal
from lspedit.text.positions import Range

_OTHER_SCHEME = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)


class Malformed(Refusal):
    def __init__(self, what: str, fault: object, server: str = "The server") -> None:
        advice = "Run `lspedit stop` and try again, or edit with `write`."
        super().__init__("incomplete", f"{server} gave a malformed answer ({what}: {fault}). {advice}")


def read_as(answer: Any, shape: Any, what: str, server: str = "The server") -> Any:
    try:
        return msgspec.convert(answer, shape)
    except msgspec.ValidationError as error:
        raise Malformed(what, error, server) from None


def has_capability(capabilities: Any, *keys: str) -> bool:
    return dig(capabilities, *keys) not in (None, False)


class _Location(Struct, rename="camel"):
    """A `Location`, a `LocationLink` or an item of a type hierarchy."""

    uri: str = ""
    target_uri: str = ""
    range: Range | None = None
    selection_range: Range | None = None
    target_selection_range: Range | None = None


class ServerLocation(NamedTuple):
    path: str
    """For a document that is no local file, such as one inside an archive, a path that no file has."""
    range: Range
    raw: Any


def read_locations(answer: Any) -> list[ServerLocation]:
    locations = []
    for raw in answer if isinstance(answer, list) else [] if answer is None else [answer]:
        given: _Location = read_as(raw, _Location, "location")
        uri, span = given.target_uri or given.uri, given.target_selection_range or given.selection_range or given.range
        if span is None:
            raise Malformed("location", "it has no range")
        if path_of(uri) is None and not _OTHER_SCHEME.match(uri):
            raise Malformed("location", f"{uri[:200]!r} names no document")
        locations.append(ServerLocation(path_of(uri) or _as_path(uri), span, raw))
    return locations


def _as_path(uri: str) -> str:
    return os.path.join(os.path.abspath(os.sep), *re.findall(r"[\w$-][\w$.-]*", uri.partition("?")[0]))


class _Markup(Struct):
    value: str


class _Hover(Struct):
    contents: str | _Markup | list[str | _Markup]


def read_hover(answer: Any) -> str:
    """The code that a hover shows, on one line and without its documentation."""
    contents = "" if answer is None else read_as(answer, _Hover, "hover").contents or ""
    first = contents[0] if isinstance(contents, list) else contents
    text = re.sub(r"^\s*```.*", "", first if isinstance(first, str) else first.value)
    return " ".join(re.split(r"\n(?:```|---|\n)", text)[0].split())


class ServerDiagnostic(Struct):
    range: Range
    message: str
    code: int | str | None = None
    severity: Literal[0, 1, 2, 3, 4] | None = None


def read_diagnostics(answer: Any) -> list[ServerDiagnostic]:
    return list(read_as(answer, list[ServerDiagnostic], "diagnostic"))


class ServerCommand(TypedDict):
    command: str
    arguments: NotRequired[list[Any] | None]


class CodeAction(Struct):
    title: str
    kind: str | None = None
    diagnostics: list[ServerDiagnostic] | None = None
    disabled: Any = None
    edit: dict[str, Any] | None = None
    command: ServerCommand | None = None
    raw: Any = None


def read_code_actions(answer: Any) -> list[CodeAction]:
    actions = []
    for raw in read_as(answer, list[dict[str, Any]] | None, "code action") or ():
        # An entry may be a bare command.
        action = {"title": raw.get("title"), "command": raw} if isinstance(raw.get("command"), str) else raw
        actions.append(read_as(action | {"raw": action}, CodeAction, "code action"))
    return actions


class _Annotation(Struct, rename="camel"):
    label: str
    needs_confirmation: bool | None = None


def read_confirmations(workspace_edit: dict[str, Any]) -> list[str]:
    """What the server wants the user to confirm before its edit is applied."""
    annotations = read_as(workspace_edit.get("changeAnnotations") or {}, dict[str, _Annotation], "edit")
    return [each.label for each in annotations.values() if each.needs_confirmation]
