"""The subcommands that change nothing."""

from typing import Any

import click

from lspedit.cli.group import json_option, lspedit, name_option, run, symbol_place, tag_option


@lspedit.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("--symbol", "-s", help="Definitions with this name, Class.method or glob.")
@click.option("--text", "-t", help="Lines that hold this.")
@click.option("--regex", "-E", is_flag=True, help="The text is a regular expression.")
@click.option("--limit", type=int, help="How many to list.")
@json_option
def find(**arguments: Any) -> None:
    """Find definitions, lines or files.

    \b
    lspedit find --symbol Cart.total
    lspedit find --text 'TODO|FIXME' --regex src
    lspedit find '*.toml'
    """
    run("find", **arguments)


@lspedit.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@json_option
def problems(**arguments: Any) -> None:
    """List errors, by default in the files that you changed.

    \b
    lspedit problems
    lspedit problems src/app.py tests
    """
    run("problems", **arguments)


@lspedit.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--mode",
    type=click.Choice(["auto", "full", "signature", "stripped", "raw"]),
    help="signature is an outline; raw is a notebook's JSON.",
)
@click.option("--budget", type=int, help="The most to show, in tokens.")
@click.option("--tag", help="An earlier tag, whose lines the new one should cover too.")
@json_option
def read(**arguments: Any) -> None:
    """Show numbered lines, and the tag to edit them with.

    \b
    lspedit read app.py
    lspedit read app.py#40-60 app.py#Cart.total 'README.md## Install'
    """
    run("read", **arguments)


@lspedit.command()
@click.argument("place", metavar="PATH#NAME", type=click.Path(readable=False))
@click.argument("at", required=False, metavar="")
@name_option
@tag_option
@json_option
def callers(place: str, at: str | None, **arguments: Any) -> None:
    """List the uses of a symbol.

    \b
    lspedit callers app.py#Cart.total
    """
    run("callers", **symbol_place(place, at), **arguments)


@lspedit.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--id", help="Show this change's diff.")
@click.option("--tag", help="Show the text of this version.")
@click.option("--text", help="List the versions that hold these words.")
@click.option("--author", "--by", help="List only what this author did.")
@click.option("--limit", type=int, help="How many to list.")
@json_option
def history(**arguments: Any) -> None:
    """List changes and a file's versions, or show one.

    \b
    lspedit history
    lspedit history --id c10c6
    lspedit history --text 'words that I typed'
    lspedit history notes.md
    lspedit history notes.md --tag 3fa85f6457c1
    """
    run("history", **arguments)
