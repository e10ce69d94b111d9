"""What a client's hook reports and what lspedit answers, in terms that hold for every client.

A tool's paths stand as the agent gave them: absolute, or relative to the event's `cwd`.
"""

from typing import Any, Literal

from msgspec import Struct

Moment = Literal["start", "before", "after", "other"]


class _Tool(Struct, frozen=True, tag=True):
    pass


class Shown(Struct, frozen=True):
    """The lines that a read gave the model. `intent.lines_seen` compares them with a document."""

    first: int = 1
    last: int | None = None
    """None stands for the end of the file."""
    text: str | None = None
    """Where the payload has it. Clients drop the BOM, change line endings and cut long lines."""


class Read(_Tool, frozen=True):
    path: str
    shown: Shown | None = None
    """None before the call, and where the model got no text."""


class Write(_Tool, frozen=True):
    """A whole file. The flags say how this client's tool treats one that exists."""

    path: str
    content: str
    replaces: bool = True
    keeps_bom: bool = False
    keeps_line_endings: bool = False


class Replacement(Struct, frozen=True):
    old: str
    new: str
    all: bool = False
    path: str | None = None
    """Set where one call edits several files. `intent.paths_of` lists them all."""


class Edit(_Tool, frozen=True):
    """Quoted texts, replaced one after the other."""

    path: str
    replacements: tuple[Replacement, ...]
    fuzzy: bool = False
    """Where a quote does not fit, this client's tool replaces the text that is most like it."""


class Patch(_Tool, frozen=True):
    """Text in the `*** Begin Patch` format, whose paths are relative to `cwd`."""

    text: str
    cwd: str = ""


class NotebookEdit(_Tool, frozen=True):
    """An insert goes after the cell named, or first where none is."""

    path: str
    cell_id: str | None
    source: str
    mode: Literal["replace", "insert", "delete"] = "replace"
    cell_type: str | None = None


class Shell(_Tool, frozen=True):
    command: str
    cwd: str
    """Absolute."""


class OwnTool(_Tool, frozen=True):
    """A call of one of lspedit's MCP tools, such as `read`."""

    name: str
    arguments: dict[str, Any]


Tool = Read | Write | Edit | Patch | NotebookEdit | Shell | OwnTool


class Event(Struct, frozen=True):
    """One firing of a hook.

    A `before` may have no `after`: the user can decline the call, and Codex reports no failed patch.
    """

    client: str
    conversation: str
    """A subagent has its parent's."""
    cwd: str
    moment: Moment
    call_id: str = ""
    """The same before and after a call, and for each hook that reports it.

    Where the client has no ids it is made from the tool's input, so a call that is repeated has it again.
    """
    tool: Tool | None = None
    """None for a tool that neither shows nor changes files."""
    failed: bool = False
    """A shell command that failed may have changed files all the same."""


class Answer(Struct, frozen=True):
    denial: str | None = None
    """Why the call must not run. It counts only before the call."""
    remark: str | None = None
    """What the model is told at the start, or along with a tool's result."""
