"""The subcommands through which programs reach lspedit."""

import sys
from itertools import groupby

import click

from lspedit.arguments import OPERATIONS
from lspedit.cli.garbage import collect_as_usual
from lspedit.cli.group import finish, lspedit, named_root, open_workspace, read_input, want_json
lazy from lspedit.hooks import relay
lazy from lspedit.mcp.server import serve as serve_agents
lazy from lspedit.proxy.serve import serve as serve_editor


@lspedit.command()
@click.argument("operation", type=click.Choice(list(OPERATIONS)))
@click.pass_context
def call(context: click.Context, operation: str) -> None:
    """Run an operation on JSON from standard input.

    \b
    echo '{"paths": ["app.py#total"]}' | lspedit call read
    """
    want_json(context)
    finish(open_workspace().call(operation, read_input(sys.stdin.buffer).strip() or b"{}"))


@lspedit.command()
@click.option("--json", "as_json", is_flag=True, help="Answer with the result object instead of compact text.")
def mcp(as_json: bool) -> None:
    """Serve agents: MCP on standard input and output.

    \b
    claude mcp add lspedit -- lspedit mcp
    """
    collect_as_usual()
    serve_agents(named_root(), as_json)


@lspedit.command(context_settings={"allow_interspersed_args": False})
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False, help="Some editors always pass this.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND... [-- COMMAND...]]")
@click.pass_context
def serve(context: click.Context, words: tuple[str, ...]) -> None:
    """Serve an editor: LSP on standard input and output.

    \b
    lspedit serve                              in front of the configured servers
    lspedit serve -- ty server -- ruff server  in front of these
    """
    commands = [list(command) for is_break, command in groupby(words, "--".__eq__) if not is_break]
    collect_as_usual()
    context.exit(serve_editor(commands, named_root()))


@lspedit.command()
@click.option("--lines", "by_lines", is_flag=True, help="Go on: a payload on each line, and an answer on each line.")
def hook(by_lines: bool) -> None:
    """Answer an agent client's hook, whose payload is on standard input. `lspedit setup` installs it.

    \b
    lspedit hook < payload.json
    """
    collect_as_usual()
    relay.main(by_lines=by_lines)
