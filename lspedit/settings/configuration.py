"""The user's configuration, overlaid with as much of the project's as is trusted."""

import codecs
import os
import re
from typing import Annotated, Any, Literal
lazy import tomllib

import msgspec
from msgspec import Meta, Struct

from lspedit.limits import MEGABYTE
from lspedit.results import Refusal
from lspedit.settings.globs import matches
from lspedit.settings.trust import is_trusted
from lspedit.system.places import user_configuration_file

PROJECT_FILES = ("lspedit.toml", ".lspedit.toml")
# Neither of these can run code or lift a guard.
_SAFE_WHEN_UNTRUSTED = ("encodings", "protect")
# One store serves every project, so no project may shrink it. Nor may one decide what is kept of the user's work.
_USER_ONLY = ("history", "record")

DiagnosticsRoute = Literal["pull", "push", "none", "tsserver", "jdtls"]


class History(Struct, frozen=True, forbid_unknown_fields=True):
    days: Annotated[float, Meta(gt=0)] = 30
    megabytes: Annotated[float, Meta(gt=0)] = 1024


class Readiness(Struct, frozen=True, forbid_unknown_fields=True):
    """What has to hold before a server's answers cover the whole project."""

    log: str | None = None
    """It has logged a line, or reported a status, that matches."""
    quiescent: bool = False
    """Its `experimental/serverStatus` says so."""
    progress: bool = False
    """All the work that it announced has ended."""
    parsed: bool = False
    """It has published diagnostics for each open document's current text."""
    seconds: Annotated[float, Meta(ge=0, le=100)] = 0
    """This long has passed since it was initialized."""

    def __post_init__(self) -> None:
        try:
            re.compile(self.log or "")
        except re.error as error:
            raise ValueError(f"`log` is no regular expression ({error})") from None


class Server(Struct, frozen=True, forbid_unknown_fields=True):
    """Overrides a default server of the same name, or adds one."""

    command: Annotated[list[str], Meta(min_length=1)] | None = None
    initialization_options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    env: dict[str, str] = {}
    readiness: Readiness | None = None
    diagnostics: DiagnosticsRoute | None = None
    diagnostics_seconds: Annotated[float, Meta(gt=0)] | None = None


class LanguageChoice(Struct, frozen=True, forbid_unknown_fields=True):
    servers: list[str]


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """What a configuration file may say."""

    on_stale: Literal["refuse", "merge"] = "refuse"
    protect: list[str] = []
    release: list[str] = []
    encodings: dict[str, str] = {}
    history: History = History()
    record: bool = True
    servers: dict[str, Server] = {}
    languages: dict[str, LanguageChoice] = {}

    def __post_init__(self) -> None:
        for encoding in self.encodings.values():
            try:
                "".encode(codecs.lookup(encoding).name)
            except LookupError:
                raise ValueError(f"{encoding!r} is not a text encoding") from None
        matches("", [*self.protect, *self.release, *self.encodings])


class Configuration(Options, frozen=True):
    root: str = ""
    trusted: bool = False
    user_file: str = ""
    ignored: list[str] = []
    """The project's settings that are not in force."""

    def encoding_of(self, path: str) -> str | None:
        """None stands for UTF-8."""
        return next((encoding for glob, encoding in self.encodings.items() if matches(path, [glob], self.root)), None)


def load_configuration(root: str, trusted_by_editor: bool = False) -> Configuration:
    user_file = user_configuration_file()
    trusted = trusted_by_editor or is_trusted(root)
    merged, ignored = _read(user_file), []
    for name in PROJECT_FILES:
        for key, value in _read(os.path.join(root, name)).items():
            if key in _USER_ONLY or not (trusted or key in _SAFE_WHEN_UNTRUSTED):
                ignored.append(key)
            elif key in merged and not isinstance(value, str):
                merged[key] = merged[key] + value if isinstance(value, list) else merged[key] | value
            else:
                merged[key] = value
    origin = {"root": root, "trusted": trusted, "user_file": user_file, "ignored": ignored}
    return msgspec.convert(merged | origin, Configuration)


def _read(path: str) -> dict[str, Any]:
    if not os.path.isfile(path) or not os.path.getsize(path):
        return {}
    if os.path.getsize(path) > MEGABYTE:
        raise Refusal("too_large", f"{path} is over 1 MB, the limit for a configuration file. Shorten it.")

    try:
        with open(path, encoding="utf-8-sig") as file:
            options = tomllib.loads(file.read())
        msgspec.convert(options, Options)
    except (OSError, ValueError, RecursionError) as error:
        raise Refusal("invalid", f"The configuration in {path} cannot be used: {error}. Correct it.") from error
    return options
