"""The subcommand that connects agent clients to lspedit."""

import sys
from collections.abc import Iterator

import click

from lspedit.cli.group import chosen_root, lspedit
from lspedit.cli.terminal import print_lines
from lspedit.rendering import Line, Style
from lspedit.results import Refusal
lazy from lspedit.setup.clients import CLIENTS, Scope, installed_clients
lazy from lspedit.setup.installation import Installation, link_fallback_program

_DIFF_STYLES: dict[str, Style] = {"+": "added", "-": "removed", "@": "hunk"}


@lspedit.command()
@click.argument("clients", nargs=-1, type=click.Choice(["claude", "codex", "gemini", "opencode", "copilot"]))
@click.option("--project", is_flag=True, help="Install into the root, for all who work on it, not into your home.")
@click.option("--dry-run", "-n", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--remove", is_flag=True, help="Take out what setup installed.")
@click.pass_context
def setup(context: click.Context, clients: tuple[str, ...], project: bool, dry_run: bool, remove: bool) -> None:
    """Install the MCP server, the hooks and the skill into agent clients.

    \b
    lspedit setup                   for every client that it finds
    lspedit setup codex --project   into this project's .codex/
    lspedit setup --remove
    """
    scope, failed = Scope(chosen_root().path if project else None), False
    if not (names := clients or (list(CLIENTS) if remove else installed_clients())):
        raise Refusal("not_found", f"Found no agent client. Name yours: lspedit setup {'|'.join(CLIENTS)}")
    for name in dict.fromkeys(names):
        try:
            installation = Installation(name, scope)
            (installation.remove if remove else installation.install)()
            if not dry_run:
                installation.write()
        except Refusal as refusal:
            failed = True
            print_lines(
                [Line(f"{CLIENTS[name].title}: refused ({refusal.code}): {refusal.message}", "bad")], sys.stderr
            )
        else:
            print_lines(_report(installation, dry_run, remove))
    if project and not (dry_run or remove or link_fallback_program()):
        print_lines([Line("A project's settings hold no path of this machine: keep lspedit on each client's PATH.")])
    context.exit(failed)


def _report(installation: Installation, dry_run: bool, remove: bool) -> Iterator[Line]:
    client = installation.client
    if installation.changed:
        state = "dry run, nothing written" if dry_run else "removed" if remove else "set up"
    else:
        state = "nothing to remove" if remove else "already set up"
    yield Line(f"{client.title}: {state}", "heading")
    for file in installation.changed:
        action = ("would delete", "deleted") if file.text is None else ("would write", "wrote")
        yield Line(f"  {action[not dry_run]} {file.path} ({', '.join(installation.parts_in(file))})")
        if dry_run:
            yield from (Line(row, _DIFF_STYLES[row[0]]) for row in file.diff())
    advice = "It is your own: remove it by hand." if remove else "For lspedit's, remove it and run setup again."
    for part, path in dict.fromkeys((piece.part, piece.file) for piece in installation.kept):
        yield Line(f"  kept your version of the {part} in {path}. {advice}")
    if not remove:
        steps = (client.project_approval if installation.scope.root else "", client.approval)
        yield from (Line(f"  still to do: {step}", "bad") for step in steps if step)
