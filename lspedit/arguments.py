"""Each operation's arguments, declared once. Every door is made from these; the docstrings are what agents read."""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from lspedit.results import Guard, Refusal

Line = Annotated[int, Meta(ge=1, le=2**31)]
At = Annotated[str | Line, Meta(description='"#name", "#Outer.inner" or a line')]
Unresolved = Annotated[
    Literal["leave", "rename"] | list[str] | None, Meta(description='After `incomplete`. A list names "path:line"s')
]
OnStale = Literal["refuse", "merge"]


class _Op(Struct, frozen=True, tag_field="op", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Replace(_Op, frozen=True, tag="replace"):
    start: Line
    end: Line
    content: str


class Delete(_Op, frozen=True, tag="delete"):
    start: Line
    end: Line


class InsertBefore(_Op, frozen=True, tag="insert_before"):
    line: Line
    content: str


class InsertAfter(_Op, frozen=True, tag="insert_after"):
    line: Line
    content: str


class Prepend(_Op, frozen=True, tag="prepend"):
    content: str


class Append(_Op, frozen=True, tag="append"):
    content: str


class CreateFile(_Op, frozen=True, tag="create_file"):
    content: str


class ReplaceText(_Op, frozen=True, tag="replace_text"):
    old: Annotated[str, Meta(min_length=1)]
    new: str
    all: bool = False


class ReplaceBlock(_Op, frozen=True, tag="replace_block"):
    at: At
    content: str
    keep: bool = True


class InsertBeforeBlock(_Op, frozen=True, tag="insert_before_block"):
    at: At
    content: str


class InsertAfterBlock(_Op, frozen=True, tag="insert_after_block"):
    at: At
    content: str


class DeleteBlock(_Op, frozen=True, tag="delete_block"):
    at: At


class DeleteFile(_Op, frozen=True, tag="delete_file"):
    pass


class MoveFile(_Op, frozen=True, tag="move_file"):
    dest: str


class RestoreFile(_Op, frozen=True, tag="restore_file"):
    version: Annotated[str, Meta(description="A tag from history")]


LineOp = Replace | Delete | InsertBefore | InsertAfter | Prepend | Append | CreateFile
BlockOp = ReplaceBlock | InsertBeforeBlock | InsertAfterBlock | DeleteBlock
Op = LineOp | ReplaceText | BlockOp | DeleteFile | MoveFile | RestoreFile


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    path: str
    tag: Annotated[str | None, Meta(description="From read or the last write. Omit only to create a file")] = None
    ops: Annotated[list[Op], Meta(min_length=1)]


class Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    cwd: str | None = None


class Changing(Arguments, frozen=True, kw_only=True):
    """The arguments of an operation that changes files."""

    dry_run: bool = False
    allow: list[Guard] = []
    save: bool = False


class Read(Arguments, frozen=True, kw_only=True):
    """Read files as N:line rows under a [path#TAG] header. The tag lets write change the lines shown."""

    paths: Annotated[
        list[str], Meta(min_length=1, description="path, path#44-89, path#44, path#Class.method, path#Heading")
    ]
    mode: Literal["auto", "full", "signature", "stripped"] = "auto"
    budget: Annotated[int, Meta(ge=1, description="Tokens")] = 24_000
    tag: Annotated[str | None, Meta(description="An earlier tag to add to")] = None


class Write(Changing, frozen=True, kw_only=True):
    """Edit, create, move or delete files, all or nothing. Line numbers are those of the read. Returns new tags."""

    edits: Annotated[list[Section], Meta(min_length=1)]
    diff: bool = False
    on_stale: OnStale | None = None
    unresolved: Unresolved = None


class Rename(Changing, frozen=True, kw_only=True):
    """Rename a symbol and all its uses. A line as `at` needs tag; name picks the identifier on it."""

    path: str
    at: At
    new_name: str
    name: str | None = None
    tag: str | None = None
    unresolved: Unresolved = None


class Callers(Arguments, frozen=True, kw_only=True):
    """List a symbol's uses, each with a verdict and a tag for its line."""

    path: str
    at: At
    name: str | None = None
    tag: str | None = None


class Actions(Changing, frozen=True, kw_only=True):
    """List the language server's fixes and refactors for a block or lines; with title, apply that one."""

    path: str
    at: At | None = None
    start: Line | None = None
    end: Line | None = None
    kind: str | None = None
    title: str | None = None
    tag: str | None = None


class Rewrite(Changing, frozen=True, kw_only=True):
    """Preview an ast-grep codemod ($X matches a node, $$$XS several); then apply its plan."""

    pattern: Annotated[str, Meta(min_length=1)]
    replacement: str
    language: str
    paths: list[str] = []


class Step(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One operation of a batch."""

    write: Write | None = None
    rename: Rename | None = None
    rewrite: Rewrite | None = None
    actions: Actions | None = None

    def __post_init__(self) -> None:
        if sum(operation is not None for operation in msgspec.structs.astuple(self)) != 1:
            raise ValueError("A step holds exactly one of write, rename, rewrite and actions")

    @property
    def operation(self) -> Changing:
        return next(operation for operation in (self.write, self.rename, self.rewrite, self.actions) if operation)


class Batch(Changing, frozen=True, kw_only=True):
    """Run steps as one change, refused if a caller is left broken. Tags and lines are from before the batch."""

    steps: Annotated[list[Step], Meta(min_length=1)]
    source: Annotated[str | None, Meta(description="The file that holds these steps, which is not searched")] = None


class Apply(Changing, frozen=True, kw_only=True):
    """Apply the plan from a preview or a refusal, after checking it again."""

    plan: str


class History(Arguments, frozen=True, kw_only=True):
    """List changes, and with path that file's versions. With id: one change's diff. With tag: that version's text."""

    path: str | None = None
    id: str | None = None
    tag: str | None = None
    limit: Annotated[int, Meta(ge=1, le=2**31)] = 200


class Undo(Changing, frozen=True, kw_only=True):
    """Take back one change and keep later ones."""

    id: str


def name_of(declaration: type[Arguments]) -> str:
    return declaration.__name__.lower()


OPERATIONS: dict[str, type[Arguments]] = {
    name_of(declaration): declaration
    for declaration in (Read, Write, Rename, Callers, Actions, Rewrite, Batch, Apply, History, Undo)
}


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
        return msgspec.json.decode(encoded, type=declaration)
    except msgspec.ValidationError as error:
        raise Refusal("invalid", f"{operation}: {error}. {_expected(declaration, str(error))}") from None
    except (ValueError, TypeError, RecursionError) as error:
        advice = "Send one JSON object, in valid Unicode."
        raise Refusal("invalid", f"{operation}: the arguments cannot be read ({error}). {advice}") from None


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
