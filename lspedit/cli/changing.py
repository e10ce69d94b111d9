"""The subcommands that change files."""

import os
import sys
from typing import IO, Any, NoReturn, get_args

import click
import msgspec

from lspedit.arguments import Op, op_name, parse_arguments
from lspedit.cli.group import (
    ask,
    changing_options,
    finish,
    lspedit,
    name_option,
    read_input,
    run,
    show,
    split_place,
    symbol_place,
    tag_option,
    unresolved_option,
    wants_json,
)
from lspedit.cli.terminal import harmless
from lspedit.results import Refusal, Result

_OPS = {op_name(op): op for op in get_args(Op)}
_NUMBERS = ("start", "end", "line")


@lspedit.command(context_settings={"ignore_unknown_options": True})
@click.argument("place", metavar="PATH#TAG", type=click.Path(readable=False), default="-")
@click.argument("op", required=False, metavar="OP", type=click.Choice(list(_OPS)))
@click.argument("values", nargs=-1)
@tag_option
@click.option("--all", "everywhere", is_flag=True, help="With replace_text, replace every match.")
@click.option("--no-keep", is_flag=True, help="With replace_block, drop the old decorators and comment.")
@click.option("--check/--no-check", default=None, help="Whether to look for new errors. The default is to look.")
@click.option("--on-stale", type=click.Choice(["refuse", "merge"]), help="What to do if the file has changed.")
@unresolved_option
@changing_options
def write(
    place: str,
    op: str | None,
    values: tuple[str, ...],
    tag: str | None,
    everywhere: bool,
    no_keep: bool,
    **options: Any,
) -> None:
    """Edit a file under the tag of a read.

    An op takes its values in this order. CONTENT that is left out is read from standard input.

    \b
    replace START END CONTENT     replace_block AT CONTENT        replace_text OLD NEW
    delete START END              insert_before_block AT CONTENT  create_file CONTENT
    insert_before LINE CONTENT    insert_after_block AT CONTENT   delete_file
    insert_after LINE CONTENT     delete_block AT                 move_file DEST
    prepend CONTENT               append CONTENT                  restore_file VERSION

    Without an op, the argument is a JSON or TOML file of `edits`, for several ops or files at once.

    \b
    lspedit write app.py#3fa85f6457c1 replace 12 12 '    return 0'
    lspedit write app.py#3fa85f6457c1 replace_block Cart.total < total.py
    lspedit write notes.md create_file '# Notes'
    lspedit write edits.json
    """
    if op is None:
        with _opened(place) as source:
            _run_file("write", "edits", source, options | {"diff": True})
        return
    path, attached = split_place(place)
    fields = _fields(op, values) | ({"all": True} if everywhere else {}) | ({"keep": False} if no_keep else {})
    section = {"path": path, "tag": tag or (attached and attached[1:]), "ops": [fields]}
    run("write", edits=[section], diff=True, **options)


def _fields(op: str, values: tuple[str, ...]) -> dict[str, Any]:
    names = [field.name for field in msgspec.structs.fields(_OPS[op]) if field.required]
    if names[len(values) :] == ["content"]:
        content = read_input(sys.stdin.buffer).decode("utf-8", "surrogateescape")
        if not content and op.startswith("replace"):
            raise click.UsageError(f"{op} got no CONTENT, as a value or on standard input. To delete, use a delete op.")
        values = (*values, content)
    # A mistyped option would otherwise be written into the file.
    is_option = any(value.startswith("--") and value[2:].replace("-", "").isalpha() for value in values)
    if len(values) != len(names) or (is_option and "--" not in sys.argv):
        usage = " ".join([op, *map(str.upper, names)])
        raise click.UsageError(f"Expected: {usage}. Put -- before a value that looks like an option.")
    typed = {name: click.INT(value) if name in _NUMBERS else value for name, value in zip(names, values, strict=True)}
    return {"op": op, **typed}


def _opened(path: str) -> IO[Any]:
    if path == "-" and sys.stdin.isatty():
        raise click.UsageError("Name a file and an op.")
    try:
        return click.open_file(path, "rb")
    except OSError as error:
        raise click.UsageError(
            f"{path} cannot be read as a file of edits ({error.strerror}). Is the op missing?"
        ) from None


def _run_file(operation: str, list_name: str, source: IO[bytes], options: dict[str, Any]) -> None:
    """Run an operation whose arguments, or just their list, stand in a JSON or TOML file."""
    data = read_input(source)
    name = str(source.name)
    is_toml = name.endswith(".toml") or (not name.endswith(".json") and data.lstrip().startswith((b"[[", b"#")))
    try:
        given = msgspec.toml.decode(data) if is_toml else msgspec.json.decode(data)
    except (ValueError, RecursionError) as error:
        raise Refusal("invalid", f"{name} is not valid {'TOML' if is_toml else 'JSON'}: {error}. Correct it.") from None
    given = {list_name: given} if isinstance(given, list) else given
    parse_arguments(operation, given)
    options["allow"] += tuple(given.get("allow", ()))
    chosen = {name: value for name, value in options.items() if value or (name, value) == ("check", False)}
    run(operation, **{"cwd": None} | given | chosen)


@lspedit.command()
@click.argument("place", metavar="PATH#NAME", type=click.Path(readable=False))
@click.argument("names", nargs=-1, required=True, metavar="NEW_NAME")
@name_option
@tag_option
@unresolved_option
@changing_options
def rename(place: str, names: tuple[str, ...], **arguments: Any) -> None:
    """Rename a symbol and all its uses.

    \b
    lspedit rename app.py#Cart.total amount
    lspedit rename app.py#Cart.total amount --unresolved tests/test_app.py:14
    lspedit rename app.py#12 count --name n --tag 3fa85f6457c1
    """
    if len(names) > 2:
        raise click.UsageError("Expected: PATH#NAME NEW_NAME.")
    run("rename", **symbol_place(place, names[0] if len(names) == 2 else None), new_name=names[-1], **arguments)


@lspedit.command()
@click.argument("place", metavar="PATH[#NAME,...]", type=click.Path(readable=False))
@click.argument("dest", type=click.Path(readable=False))
@click.option("--reexport", is_flag=True, help="Keep the definitions importable from their old file.")
@unresolved_option
@changing_options
def move(place: str, **arguments: Any) -> None:
    """Move a file, a folder or definitions, and update their imports.

    \b
    lspedit move shop/cart.py shop/basket.py
    lspedit move shop store
    lspedit move 'shop/cart.py#Cart,total' shop/models.py
    """
    path, selector = split_place(place)
    run("move", path=path, at=selector and selector.split(","), **arguments)


def _pairs(_context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("Expected a name, =, and its value.")
    return {name.strip(): value for name, _, value in (each.partition("=") for each in given)}


@lspedit.command()
@click.argument("place", metavar="PATH#NAME", type=click.Path(readable=False))
@click.argument("parameters")
@click.option("--value", "values", multiple=True, callback=_pairs, metavar="NAME=CODE", help="For a new parameter.")
@click.option("--renamed", multiple=True, callback=_pairs, metavar="OLD=NEW", help="A parameter's new name.")
@unresolved_option
@changing_options
def signature(place: str, **arguments: Any) -> None:
    """Change a function's parameters, with its overrides and every call.

    \b
    lspedit signature disk.py#Disk.copy 'self, dst, src, *, tries' --value tries=3
    lspedit signature sums.go#sub 'b, a int'
    """
    run("signature", **symbol_place(place, None), **arguments)


@lspedit.command()
@click.argument("place", metavar="PATH[#NAME|#FIRST-LAST]", type=click.Path(readable=False))
@click.option("--kind", help="Only actions of this kind, such as quickfix or source.organizeImports.")
@click.option("--title", help="Apply the action with this title.")
@tag_option
@changing_options
def actions(place: str, **arguments: Any) -> None:
    """List the server's code actions, or apply one.

    \b
    lspedit actions app.py#Cart.total
    lspedit actions app.py --title 'Ruff: Organize imports'
    """
    path, selector = split_place(place)
    first, _, last = (selector or "")[1:].partition("-")
    if first.isdecimal() and (last or first).isdecimal():
        run("actions", path=path, start=int(first), end=int(last or first), **arguments)
    run("actions", path=path, at=selector, **arguments)


@lspedit.command()
@click.argument("pattern")
@click.argument("replacement")
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("--language", "-l", required=True)
@changing_options
def rewrite(**arguments: Any) -> None:
    """Preview an ast-grep codemod.

    \b
    lspedit rewrite 'JSON.parse(JSON.stringify($X))' 'structuredClone($X)' -l javascript src
    """
    run("rewrite", **arguments)


@lspedit.command()
@click.argument("file", type=click.File("rb"))
@changing_options
def batch(file: IO[bytes], **options: Any) -> None:
    """Run the steps in a JSON or TOML file as one change.

    \b
    lspedit batch steps.toml
    lspedit batch steps.toml --dry-run > review.patch
    """
    _run_file("batch", "steps", file, options | {"source": os.path.abspath(file.name)})


@lspedit.command()
@click.argument("plan")
@changing_options
def apply(**arguments: Any) -> None:
    """Apply the plan from a preview or a refusal.

    \b
    lspedit apply p8c41d09a77
    lspedit apply p8c41d09a77 --allow syntax
    """
    run("apply", **arguments)


_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@lspedit.command()
@click.argument("change_id", metavar="[ID]", required=False)
@click.option("--by", "author", help="Take back all of this author's changes.")
@_yes_option
@changing_options
def undo(change_id: str | None, author: str | None, yes: bool, **options: Any) -> None:
    """Take back one change and keep the later ones.

    \b
    lspedit undo      show the newest change, and ask
    lspedit undo c10c6
    lspedit undo --by claude-3f9a1c
    """
    if change_id is None and author is None:
        newest = _served(ask("history", limit=1)).changes
        if not newest:
            raise Refusal("not_found", "lspedit has changed nothing in this root, so there is nothing to undo.")
        change_id = newest[0].id
        if not (yes or options["dry_run"]):
            _confirm(_served(ask("history", id=change_id)), f"Undo change {change_id}?", f"lspedit undo {change_id}")
    run("undo", id=change_id, author=author, **options)


@lspedit.command()
@click.argument("words", nargs=-1, metavar="PATH TAG | --at TIME [PATH]...", type=click.Path(readable=False))
@click.option("--at", "moment", metavar="TIME", help="A date and time, a time of today, or an age such as 10m.")
@_yes_option
@changing_options
def restore(words: tuple[str, ...], moment: str | None, yes: bool, **options: Any) -> None:
    """Bring back a version that `history` lists, or files as they stood at some time.

    \b
    lspedit restore notes.md 3fa85f6457c1
    lspedit restore --at 10m docs/
    """
    if moment is not None:
        asks = not (yes or options["dry_run"]) and sys.stdin.isatty()
        preview = ask("undo", since=moment, within=words, **options | {"dry_run": asks or options["dry_run"]})
        _apply_if_agreed(preview, f"Restore {len(preview.files)} file(s)?" if asks else None)
    if len(words) != 2:
        raise click.UsageError("Give a path and a tag from `lspedit history`, or --at TIME.")
    path, version = words
    tag = next((file.tag for file in ask("read", paths=[path], budget=1).files), None)
    edits = [{"path": path, "tag": tag, "ops": [{"op": "restore_file", "version": version}]}]
    # To restore is to replace what came since, and the person sees that in the diff.
    options["allow"] += ("overwrite", "syntax", "placeholder")
    preview = ask(
        "write", edits=edits, diff=True, on_stale="refuse", **options | {"dry_run": options["dry_run"] or not yes}
    )
    _apply_if_agreed(preview, None if yes or options["dry_run"] else f"Restore {path}?")


def _apply_if_agreed(preview: Result, question: str | None) -> NoReturn:
    if not question or preview.status != "preview":
        finish(preview)
    _confirm(Result("ok", message=preview.message, files=preview.files), question, f"lspedit apply {preview.plan}")
    run("apply", plan=preview.plan)


def _served(result: Result) -> Result:
    if result.code:
        raise Refusal.carrying(result)
    return result


def _confirm(shown: Result, question: str, command: str) -> None:
    if not wants_json():
        show(shown)
    try:
        is_agreed = click.confirm(harmless(question), err=True)
    except click.Abort:
        is_agreed = False
    if not is_agreed:
        raise Refusal("invalid", f"Not confirmed, so nothing was changed. To go ahead, run: {command}")
