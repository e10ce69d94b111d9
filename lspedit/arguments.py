"""Each operation's arguments, declared once. Every door is made from these; the docstrings are what agents read."""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from lspedit.limits import ANSWER_TOKENS
from lspedit.results import Guard, Refusal

_LINE = Meta(ge=1, le=2**31)
Line = Annotated[int, _LINE, Meta(description="A line")]
FirstLine = Annotated[int, _LINE, Meta(description="First line")]
LastLine = Annotated[int, _LINE, Meta(description="Last line, included")]
At = Annotated[str, Meta(description="#name or #Outer.inner")] | Line
Path = Annotated[str, Meta(description="A file")]
Content = Annotated[str, Meta(description="Whole lines, without N: prefixes")]
TagForLines = Annotated[str | None, Meta(description="With a line")]
NameOnLine = Annotated[str | None, Meta(description="Its identifier")]
Unresolved = (
    Annotated[Literal["leave", "rename"], Meta(description="After `incomplete`")]
    | Annotated[list[str], Meta(description="path:line each")]
    | None
)
Paths = Annotated[list[str], Meta(description="Files, folders or globs")]
Diff = Annotated[bool, Meta(description="Show the diff")]
OnStale = Literal["refuse", "merge"]


class _Op(Struct, frozen=True, tag_field="op", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Replace(_Op, frozen=True, tag="replace"):
    start: FirstLine
    end: LastLine
    content: Content


class Delete(_Op, frozen=True, tag="delete"):
    start: FirstLine
    end: LastLine


class InsertBefore(_Op, frozen=True, tag="insert_before"):
    line: Line
    content: Content


class InsertAfter(_Op, frozen=True, tag="insert_after"):
    line: Line
    content: Content


class Prepend(_Op, frozen=True, tag="prepend"):
    content: Content


class Append(_Op, frozen=True, tag="append"):
    content: Content


class CreateFile(_Op, frozen=True, tag="create_file"):
    content: Content


class ReplaceText(_Op, frozen=True, tag="replace_text"):
    old: Annotated[str, Meta(min_length=1, description="Exact text, found once")]
    new: Annotated[str, Meta(description="Its replacement")]
    all: Annotated[bool, Meta(description="Replace every match")] = False


class ReplaceBlock(_Op, frozen=True, tag="replace_block"):
    at: At
    content: Content
    keep: Annotated[bool, Meta(description="false replaces its decorators and comments too")] = True


class InsertBeforeBlock(_Op, frozen=True, tag="insert_before_block"):
    at: At
    content: Content


class InsertAfterBlock(_Op, frozen=True, tag="insert_after_block"):
    at: At
    content: Content


class DeleteBlock(_Op, frozen=True, tag="delete_block"):
    at: At


class DeleteFile(_Op, frozen=True, tag="delete_file"):
    pass


class MoveFile(_Op, frozen=True, tag="move_file"):
    dest: Annotated[str, Meta(description="The new path")]


class RestoreFile(_Op, frozen=True, tag="restore_file"):
    version: Annotated[str, Meta(description="A tag from history")]


LineOp = Replace | Delete | InsertBefore | InsertAfter | Prepend | Append | CreateFile
BlockOp = ReplaceBlock | InsertBeforeBlock | InsertAfterBlock | DeleteBlock
Op = LineOp | ReplaceText | BlockOp | DeleteFile | MoveFile | RestoreFile


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    path: Path
    tag: Annotated[str | None, Meta(description="From find, read or write. Omit for a new file")] = None
    ops: Annotated[list[Op], Meta(min_length=1, description="Edits to this file")]


class Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    cwd: str | None = None


class Changing(Arguments, frozen=True, kw_only=True):
    """The arguments of an operation that changes files."""

    dry_run: Annotated[bool, Meta(description="Only preview")] = False
    allow: Annotated[list[Guard], Meta(description="Refusal codes to lift")] = []
    save: Annotated[bool, Meta(description="Save editor buffers")] = False


class Find(Arguments, frozen=True, kw_only=True):
    """Find definitions, lines or files. Each line has a tag, so write needs no read."""

    symbol: Annotated[str | None, Meta(description="name, Class.method or glob")] = None
    text: Annotated[str | None, Meta(description="In any line")] = None
    regex: Annotated[bool, Meta(description="text is one")] = False
    paths: Paths = []
    limit: Annotated[int, Meta(ge=1, le=2**31, description="Most rows")] = 50

    def __post_init__(self) -> None:
        if (self.symbol and self.text) or not (self.symbol or self.text or self.paths):
            raise ValueError("Give symbol or text, or else paths alone")


class Read(Arguments, frozen=True, kw_only=True):
    """Read files, with unsaved text, as N:line rows under [path#TAG]. The tag lets write change those lines."""

    paths: Annotated[
        list[str], Meta(min_length=1, description="path, path#44-89, path#Class.method, #name in any file, folder")
    ]
    mode: Annotated[
        Literal["auto", "full", "signature", "stripped", "raw"], Meta(description="auto outlines a long file")
    ] = "auto"
    budget: Annotated[int, Meta(ge=1, description="Tokens")] = ANSWER_TOKENS
    tag: Annotated[str | None, Meta(description="An earlier tag to add to")] = None


class Write(Changing, frozen=True, kw_only=True):
    """Edit, create, move or delete files, all or nothing. Prefer it to other tools: people may be editing too.

    Line numbers are those of the read. It returns new tags and new errors, so do not read again. A refusal changes
    nothing and says what to do: never get round it with another tool. On race or conflict, stop and report to the
    user. Only the user can allow overwrite.
    """

    edits: Annotated[list[Section], Meta(min_length=1, description="One for each file")]
    diff: Diff = False
    check: Annotated[bool, Meta(description="false skips errors")] = True
    on_stale: Annotated[OnStale | None, Meta(description="If the file changed elsewhere")] = None
    unresolved: Unresolved = None


class Problems(Arguments, frozen=True, kw_only=True):
    """List the current errors, by default in the files that you changed."""

    paths: Paths = []


class Refactoring(Changing, frozen=True, kw_only=True):
    """The arguments of an operation that is whole, or asks."""

    unresolved: Unresolved = None
    diff: Diff = False


class Rename(Refactoring, frozen=True, kw_only=True):
    """Rename a symbol and all its uses. On `incomplete`, judge each line listed, and repeat with `unresolved`."""

    path: Path
    at: At
    new_name: Annotated[str, Meta(description="An identifier")]
    name: NameOnLine = None
    tag: TagForLines = None


class Move(Refactoring, frozen=True, kw_only=True):
    """Move a file or folder, or with `at` some definitions, and update all imports."""

    path: Annotated[str, Meta(description="A file or folder")]
    dest: Annotated[str, Meta(description="Its path; with at, a file")]
    at: (
        Annotated[str, Meta(description="#name")] | Annotated[list[str], Meta(min_length=1, description="Several")]
    ) | None = None
    reexport: Annotated[bool, Meta(description="Keep them importable from path")] = False


class Signature(Refactoring, frozen=True, kw_only=True):
    """Change a function's parameters, with its overrides and every call."""

    path: Path
    at: Annotated[str, Meta(description="#name or #Class.method")]
    parameters: Annotated[str, Meta(description="The new list, as source text")]
    values: Annotated[dict[str, str], Meta(description="{new parameter: expression for calls}")] = {}
    renamed: Annotated[dict[str, str], Meta(description="{old name: new}")] = {}


class Callers(Arguments, frozen=True, kw_only=True):
    """List a symbol's uses and overrides, each with a verdict and a tag for its line."""

    path: Path
    at: At
    name: NameOnLine = None
    tag: TagForLines = None


class Actions(Changing, frozen=True, kw_only=True):
    """List the language server's fixes and refactors for a block or lines; with title, apply that one."""

    path: Path
    at: At | None = None
    start: FirstLine | None = None
    end: LastLine | None = None
    kind: Annotated[str | None, Meta(description="Such as quickfix")] = None
    title: Annotated[str | None, Meta(description="The one to apply")] = None
    tag: TagForLines = None


class Rewrite(Changing, frozen=True, kw_only=True):
    """Preview an ast-grep codemod, for apply."""

    pattern: Annotated[str, Meta(min_length=1, description="Code; $X matches a node, $$$XS several")]
    replacement: Annotated[str, Meta(description="Code that may use them")]
    language: Annotated[str, Meta(description="Such as python")]
    paths: Paths = []


class Step(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One operation of a batch."""

    write: Write | None = None
    rename: Rename | None = None
    move: Move | None = None
    signature: Signature | None = None
    rewrite: Rewrite | None = None
    actions: Actions | None = None

    def __post_init__(self) -> None:
        if sum(operation is not None for operation in msgspec.structs.astuple(self)) != 1:
            raise ValueError(f"A step holds exactly one of {', '.join(self.__struct_fields__)}")

    @property
    def operation(self) -> Changing:
        operation: Changing = next(filter(None, msgspec.structs.astuple(self)))
        return operation


class Batch(Changing, frozen=True, kw_only=True):
    """Run steps as one change, refused if a caller is left broken. Tags and lines are from before the batch."""

    steps: Annotated[list[Step], Meta(min_length=1, description="Each is {a changing tool's name: its arguments}")]
    diff: Diff = False
    source: Annotated[str | None, Meta(description="The file that holds these steps, which is not searched")] = None


class Apply(Changing, frozen=True, kw_only=True):
    """Apply the plan from a preview or a refusal."""

    plan: Annotated[str, Meta(description="Its id")]


class History(Arguments, frozen=True, kw_only=True):
    """List changes and versions. Lost text is here, even if another tool destroyed it; restore_file brings it back."""

    path: Annotated[str | None, Meta(description="List this file's versions")] = None
    id: Annotated[str | None, Meta(description="Show this change's diff")] = None
    tag: Annotated[str | None, Meta(description="Show this version's text")] = None
    text: Annotated[str | None, Meta(description="Find the versions that hold this")] = None
    author: Annotated[str | None, Meta(description="List only their changes")] = None
    limit: Annotated[int, Meta(ge=1, le=2**31, description="Most rows")] = 200


class Undo(Changing, frozen=True, kw_only=True):
    """Take back one change, or all of one author's, and keep all other work."""

    id: Annotated[str | None, Meta(description="From its result or history")] = None
    author: Annotated[str | None, Meta(description="From history")] = None
    since: str | None = None
    """A time. All that anyone has done since then is taken back."""
    within: list[str] = []
    """The files and folders that `since` is about."""

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.id, self.author, self.since)) != 1:
            raise ValueError("Give exactly one of id, author and since")
        if self.within and self.since is None:
            raise ValueError("`within` goes only with `since`")


def name_of(declaration: type[Arguments]) -> str:
    return declaration.__name__.lower()


OPERATIONS: dict[str, type[Arguments]] = {
    name_of(declaration): declaration
    for declaration in (
        Find, Read, Write, Problems, Rename, Move, Signature, Callers, Actions, Rewrite, Batch, Apply, History, Undo
    )
}  # fmt: skip


def line_or_name(at: str | int) -> str | int:
    """Callers often quote a line number."""
    return int(at) if isinstance(at, str) and at.isascii() and at.isdecimal() and len(at) < 12 else at


def op_name(op: type[_Op]) -> str:
    return str(op.__struct_config__.tag)


def parse_arguments(operation: str, given: Any) -> Arguments:
    """Check a caller's arguments, given as JSON bytes or as Python values, against their declaration."""
    if operation not in OPERATIONS:
        raise Refusal("invalid", f"{operation!r} is not an operation. Use one of: {', '.join(OPERATIONS)}.")
    declaration = OPERATIONS[operation]
    try:
        # Going through JSON also rejects lone surrogates, which no file can hold.
        encoded = given if isinstance(given, bytes) else msgspec.json.encode(given, enc_hook=_path_text)
        return _decoded(encoded, declaration)
    except msgspec.ValidationError as error:
        raise Refusal("invalid", f"{operation}: {error}. {_expected(declaration, str(error))}") from None
    except (ValueError, TypeError, RecursionError) as error:
        advice = "Send one JSON object, in valid Unicode."
        raise Refusal("invalid", f"{operation}: the arguments cannot be read ({error}). {advice}") from None


def _decoded(encoded: bytes, declaration: type[Arguments]) -> Arguments:
    """A field that is null counts as absent: some models must send every field of a schema."""
    try:
        return msgspec.json.decode(encoded, type=declaration)
    except msgspec.ValidationError:
        if b"null" not in encoded:
            raise
        return msgspec.convert(_without_nulls(msgspec.json.decode(encoded)), declaration)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(field) for name, field in value.items() if field is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _path_text(value: Any) -> str:
    if not hasattr(value, "__fspath__"):
        raise TypeError(f"{type(value).__name__} is not a JSON value")
    return str(value)


def signature(declaration: type[Struct]) -> str:
    fields = sorted(msgspec.structs.fields(declaration), key=lambda field: not field.required)
    return ", ".join(field.name + "?" * (not field.required) for field in fields)


def op_signatures() -> str:
    return " ".join(f"{op_name(op)}({signature(op)})" for op in get_args(Op))


def _expected(declaration: type[Arguments], complaint: str) -> str:
    place = complaint.rpartition(" - at ")[2]
    if ".ops[" in place:
        return f"The ops are: {op_signatures()}."
    if ".edits[" in place:
        return f"A section takes: {signature(Section)}."
    if ".allow[" in place:
        return f"Only these can be allowed: {', '.join(get_args(Guard))}."
    return f"It takes: {signature(declaration)}."
