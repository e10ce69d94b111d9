"""Which servers serve a language, and how to start them: the defaults, under the user's settings and trust."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from lspedit.lsp.programs import Programs
from lspedit.results import Refusal
from lspedit.settings.configuration import Configuration, DiagnosticsRoute, Readiness, Server
from lspedit.syntax.languages import GRAMMARS, Language, all_languages

_PLACEHOLDER = re.compile(r"\{(program|beside|output):(.+)\}")


class Watching(Struct, frozen=True, forbid_unknown_fields=True):
    """How a server takes changes on disk."""

    lags: bool = True
    """It may answer a request before it has read a file that was announced as changed."""
    restart_on: list[str] = []
    """Files that define the project, which it reloads with no sign that it has begun."""
    packages: list[str] = []
    """Where packages are installed, which it reads only once: globs from the root, with `$NAME` for a variable."""
    environments: dict[str, str] = {}
    """Variables that are set to a folder of the root if they are not set, each with a glob of a file in it."""


class ServerSpec(Struct, frozen=True):
    """All that it takes to start one server for one root."""

    name: str
    command: list[str]
    cwd: str
    env: dict[str, str] = {}
    """Added to lspedit's own environment."""
    initialization_options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    readiness: Readiness = Readiness()
    watching: Watching = Watching()
    diagnostics: DiagnosticsRoute = "pull"
    diagnostics_seconds: float = 3
    """After a silence of this length, a file for which it has published nothing counts as not checked."""
    unreliable: tuple[str, ...] = ()
    """Capabilities that it announces, and that operations do better without."""
    needs_ascii: bool = False
    """It fails on a root whose path has other letters, so it is given a link to that."""
    needs_files: bool = False
    """It fails on a document that the disk does not have, so it is shown none."""
    companion: bool = False
    """A linter that serves beside the primary server, and is never asked for a rename."""
    edit_commands: str = ""
    """Matches the commands that do nothing but ask for an edit. Others may run tests or write files."""
    writing_kinds: tuple[str, ...] = ()
    """Kinds of action for which the server writes files by itself, past the journal."""
    barred_by: tuple[str, tuple[str, ...]] | None = None
    """An untrusted root, with the files that must be nowhere in it when the server starts."""
    released: list[str] = []
    """Globs of the private files that it may be sent."""
    languages: list[str] | None = None
    """None stands for any."""
    install: str = ""
    root: str = ""

    def serves(self, language: Language | None) -> bool:
        return self.languages is None or (language is not None and language.name in self.languages)

    @property
    def remedy(self) -> str:
        return f"Install it with: {self.install}." if self.install else "Check its command."

    def setting(self, item: Mapping[str, Any]) -> Any:
        """The answer to one item of `workspace/configuration`."""
        section, found = item.get("section"), self.settings
        for key in str(section).split(".") if section else ():
            if not isinstance(found, dict) or key not in found:
                return self.initialization_options or None if section == self.name else None
            found = found[key]
        return found


class _Probe(Struct, frozen=True, forbid_unknown_fields=True):
    arguments: list[str]
    expect: str


class _Untrusted(Server, frozen=True):
    barred_by: tuple[str, ...] = ()
    barred: bool = False


class _Known(Server, frozen=True):
    """An entry of `servers.toml`."""

    arguments: tuple[str, ...] = ()
    """Added to the user's own command too, unless that has the first of them."""
    install: str = ""
    bundled: bool = False
    companion: bool = False
    probe: _Probe | None = None
    watching: Watching = Watching()
    unreliable: tuple[str, ...] = ()
    needs_ascii: bool = False
    needs_files: bool = False
    edit_commands: str = ""
    writing_kinds: tuple[str, ...] = ()
    untrusted: _Untrusted = _Untrusted()


_TRAITS = (
    "install",
    "companion",
    "watching",
    "unreliable",
    "needs_ascii",
    "needs_files",
    "edit_commands",
    "writing_kinds",
)
_ADJUSTABLE = ("readiness", "diagnostics", "diagnostics_seconds")
_UNKNOWN = _Known(readiness=Readiness(progress=True), edit_commands=".*")


@cache
def _known() -> dict[str, _Known]:
    with open(os.path.join(GRAMMARS, "servers.toml"), "rb") as file:
        return msgspec.convert(tomllib.load(file), dict[str, _Known])


def names_for(language: Language, configuration: Configuration) -> Sequence[str]:
    """The servers that may serve a language, installed or not, the best first."""
    choice = configuration.languages.get(language.name)
    return choice.servers if choice else language.servers


def is_companion(name: str) -> bool:
    return _known().get(name, _UNKNOWN).companion


def servers_for(language: Language, root: str, configuration: Configuration) -> list[ServerSpec]:
    """The first installed primary server, then the installed companions."""
    names = names_for(language, configuration)

    def installed(companions: bool) -> Iterator[ServerSpec]:
        return filter(None, (spec_for(name, root, configuration) for name in names if is_companion(name) == companions))

    primary = next(installed(companions=False), None)
    return [*([primary] if primary else []), *installed(companions=True)]


def spec_for(name: str, root: str, configuration: Configuration) -> ServerSpec | None:
    """None if the server is not installed where lspedit may run it."""
    known, own = _known().get(name, _UNKNOWN), configuration.servers.get(name, Server())
    programs = Programs(root, configuration.trusted)
    program, *arguments = own.command or known.command or [name]
    probe = None if own.command else known.probe
    # Version managers pick a program by the files in the current folder.
    cwd = root if configuration.trusted else os.sep
    for path in programs.find(program, bundled=known.bundled and os.sep not in program):
        if probe is None or programs.answers((path, *probe.arguments), probe.expect):
            return _spec(name, [path, *arguments], cwd, programs, configuration)
    return None


def spec_for_command(argv: Sequence[str], root: str, configuration: Configuration) -> ServerSpec:
    """A server that the user named by its command. One that lspedit knows gets its defaults."""
    program = os.path.basename(argv[0])
    name = next((name for name, known in _known().items() if known.command and known.command[0] == program), None)
    programs = Programs(root, configuration.trusted)
    bundled = name is not None and _known()[name].bundled
    found = [os.path.abspath(argv[0])] if os.sep in argv[0] else programs.find(program, bundled)
    cwd = os.sep if name and not configuration.trusted else os.getcwd()
    spec = found and _spec(name or program, [found[0], *argv[1:]], cwd, programs, configuration)
    if not spec:
        raise Refusal(
            "no_server", f"{argv[0]} cannot be started. {_remedy(name or program, program, root, configuration)}"
        )
    return spec if name else msgspec.structs.replace(spec, languages=None)


def install_hint(name: str, root: str, configuration: Configuration) -> str:
    """The next step for a server that `spec_for` does not find."""
    command = configuration.servers.get(name, Server()).command or _known().get(name, _UNKNOWN).command or [name]
    return _remedy(name, command[0], root, configuration)


def _remedy(name: str, program: str, root: str, configuration: Configuration) -> str:
    if not configuration.trusted:
        allowed = Programs(root, trusted=False)
        if inside := [path for path in Programs(root, trusted=True).find(program) if not allowed.may_run(path)]:
            return f"{inside[0]} is part of this project, which is not trusted. If you trust it, run: lspedit trust."
        if _known().get(name, _UNKNOWN).untrusted.barred and allowed.find(program):
            return f"{name} runs a project's code, and this one is not trusted. If you trust it, run: lspedit trust."
    install = _known().get(name, _UNKNOWN).install
    return f"Install {name} with: {install}." if install else f"Put {program} on the PATH, or correct its command."


def no_server(path: str, language: Language | None, root: str, configuration: Configuration) -> Refusal:
    """The refusal for a file that no primary server serves."""
    names = [name for name in names_for(language, configuration) if not is_companion(name)] if language else []
    if language is None or not names:
        table = f"[languages.{language.name}]" if language else "[languages]"
        advice = f"Name one under {table} in {configuration.user_file}." if language else "Edit it with `write`."
        return Refusal("no_server", f"lspedit knows no language server for {path}. {advice}")
    hint = install_hint(names[0], root, configuration)
    return Refusal("no_server", f"No {language.name} server is installed for {path}. {hint}")


def _spec(
    name: str, command: list[str], cwd: str, programs: Programs, configuration: Configuration
) -> ServerSpec | None:
    known = _known().get(name, _UNKNOWN)
    if known.untrusted.barred and not configuration.trusted:
        return None
    options: dict[str, Any] = {"env": {"PATH": programs.search_path}}
    own = configuration.servers.get(name, Server())
    for layer in (known, own) if configuration.trusted else (known, own, known.untrusted):
        given = {"env": layer.env, "initialization_options": layer.initialization_options, "settings": layer.settings}
        try:
            options = merged(options, _filled(given, command[0], programs) if layer is not own else given)
        except FileNotFoundError:
            return None
        options |= {trait: value for trait in _ADJUSTABLE if (value := getattr(layer, trait)) is not None}
    return ServerSpec(
        name,
        command if set(known.arguments[:1]) & set(command) else [*command, *known.arguments],
        cwd,
        barred_by=None if configuration.trusted else (programs.root, known.untrusted.barred_by),
        released=configuration.release,
        root=programs.root,
        languages=[language.name for language in all_languages() if name in names_for(language, configuration)],
        **{trait: getattr(known, trait) for trait in _TRAITS},
        **options,
    )


def merged(under: Any, over: Any) -> Any:
    """Settings laid over others, table by table."""
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}


def _filled(value: Any, server: str, programs: Programs) -> Any:
    """Replace the placeholders for paths. Without such a path a server would fall back on the project's own."""
    if isinstance(value, dict):
        return {key: _filled(each, server, programs) for key, each in value.items()}
    if not isinstance(value, str) or not (placeholder := _PLACEHOLDER.fullmatch(value)):
        return value
    kind, (wanted, *arguments) = placeholder[1], placeholder[2].split()
    path = programs.beside(server, wanted) if kind == "beside" else next(iter(programs.find(wanted)), None)
    if path and kind == "output":
        path = programs.output((path, *arguments)).strip()
    if not path:
        raise FileNotFoundError(wanted)
    return path
