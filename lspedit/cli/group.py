"""The `lspedit` command, and what its subcommands share."""

import os
import sys
from collections.abc import Callable
from typing import IO, Any, NoReturn, get_args

import click

from lspedit.cli.terminal import harmless, print_json, print_lines, show_progress
from lspedit.documents.root import Root, default_root
from lspedit.limits import FRAME_BYTES, MEGABYTE
from lspedit.progress import Progress
from lspedit.rendering import Line, TextForm
from lspedit.results import Guard, Refusal, Result
from lspedit.text.document import BOM
from lspedit.version import __version__
lazy from lspedit.operations.authors import named_author
lazy from lspedit.operations.selectors import split_selector
lazy from lspedit.operations.workspace import Workspace

_WANTS_JSON = "lspedit.json"


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            finish(refusal.result, ctx)
        except click.UsageError as error:
            raise click.UsageError(harmless(error.format_message()), error.ctx) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("--root", type=click.Path(file_okay=False), help="The workspace. By default the enclosing git work tree.")
@click.version_option(__version__, message="lspedit %(version)s")
def lspedit(root: str | None) -> None:
    """Edit and refactor files without losing anyone's work.

    \b
    lspedit read app.py#total                 show a function, and a tag for it
    lspedit write app.py#TAG replace 3 3 'x'  edit, unless the file has changed
    lspedit rename app.py#total amount        rename it everywhere
    lspedit undo                              take the last change back
    """


def named_root() -> str | None:
    root: str | None = click.get_current_context().find_root().params["root"]
    return root


def chosen_root() -> Root:
    return Root(named_root() or default_root())


def open_workspace() -> Workspace:
    context = click.get_current_context()
    workspace = context.with_resource(Workspace(named_root(), door="cli", author=named_author()))
    # After Ctrl-C no result is printed that could say what became of the change.
    context.call_on_close(lambda: print_lines(map(Line, workspace.take_notes()), sys.stderr))
    return workspace


def shell_folder() -> str | None:
    """The folder that a person's paths are relative to: the current one, unless they named a root."""
    return None if named_root() else os.getcwd()


def ask(operation: str, **arguments: Any) -> Result:
    """Call an operation with the options that were given."""
    given = {name: value for name, value in ({"cwd": shell_folder()} | arguments).items() if value not in (None, ())}
    return open_workspace().call(operation, given, Progress(show_progress))


def run(operation: str, **arguments: Any) -> NoReturn:
    finish(ask(operation, **arguments))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_WANTS_JSON))


def want_json(context: click.Context, _: click.Parameter | None = None, is_wanted: bool = True) -> None:
    context.meta[_WANTS_JSON] = is_wanted


def show(result: Result) -> None:
    stream = sys.stderr if result.status == "refused" else sys.stdout
    print_lines(TextForm(result, for_shell=True, whole=not stream.isatty()).lines(), stream)


def finish(result: Result, context: click.Context | None = None) -> NoReturn:
    context = context or click.get_current_context()
    if context.meta.get(_WANTS_JSON):
        print_json(result)
        context.exit(result.status == "refused")
    show(result)
    context.exit(result.status in ("refused", "partial"))


def read_input(source: IO[bytes]) -> bytes:
    """A file or standard input, without a BOM."""
    data = source.read(FRAME_BYTES + 1)
    if len(data) > FRAME_BYTES:
        raise Refusal("too_large", f"The input is over {FRAME_BYTES // MEGABYTE} MB, the limit for one call. Split it.")
    return data.removeprefix(BOM)


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=want_json, help="Print the result object."
)
tag_option = click.option("--tag", help="The tag of the read that line numbers refer to.")
name_option = click.option("--name", help="With a line number, the identifier on that line.")


def changing_options[Command: Callable[..., Any]](command: Command) -> Command:
    allow = click.option("--allow", multiple=True, type=click.Choice(get_args(Guard)), help="Lift a guard.")
    dry_run = click.option("--dry-run", "-n", is_flag=True, help="Show the diff, and keep a plan to apply.")
    save = click.option("--save", is_flag=True, help="Have the editor save the buffers that are edited.")
    return dry_run(allow(save(json_option(command))))


def _answer(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> str | tuple[str, ...]:
    return given[0] if given in (("leave",), ("rename",)) else given


unresolved_option = click.option(
    "--unresolved",
    multiple=True,
    callback=_answer,
    metavar="leave|rename|PATH:LINE",
    help="What to do with the unresolved places. Repeat it to name several.",
)


def split_place(place: str) -> tuple[str, str | None]:
    """`PATH#WHAT` as its two parts."""
    path, selector = split_selector(chosen_root(), shell_folder(), place)
    return path, selector or None


def symbol_place(place: str, at: str | None) -> dict[str, Any]:
    """The `path` and `at` of `PATH#NAME`, `PATH#LINE`, or the two given apart."""
    path, selector = (place, at) if at else split_place(place)
    if not selector:
        raise click.UsageError(f"Name the symbol too: {path}#NAME, or {path}#LINE with --tag.")
    line = selector.removeprefix("#")
    return {"path": path, "at": int(line) if line.isdecimal() else "#" * (line == selector) + selector}
