"""What an operation that changes files hands to the pipeline."""

from msgspec import Struct

from lspedit.results import Caller, Place, Problem, Refusal
from lspedit.text.change import Change
from lspedit.text.coverage import Coverage


class Handling(Struct, frozen=True):
    """How the pipeline treats one operation's changes. A plan keeps this."""

    restores: bool = False
    """The change brings back text that the files have held before, so the guards on new text do not apply."""
    only_losses: bool = False
    """Another tool makes the change, so it is refused only where someone's text would be lost."""
    needs_review: bool = False
    """The change is always previewed, and lands only through its plan."""
    counts_races: bool = False
    """Losing the same lines to someone else twice in a row is a `race`."""
    lists_callers: bool = False
    """The result says what the change does to callers, and which errors it brings."""
    shows_diff: bool = True
    is_brief: bool = False
    """The result has no tags for the files that the caller has not seen."""
    allowed: dict[str, list[str]] = {}
    """The guards that are lifted for single files, by each file's old path."""


class Proposal(Struct):
    change: Change
    refusals: list[Refusal] = []
    """What the operation found against the change. `allow` lifts those whose code is a guard's."""
    notes: list[str] = []

    unresolved: list[Place] | None = None
    mentions: list[Place] | None = None
    """These two name lines as they are before the change."""
    callers: list[Caller] | None = None
    problems: list[Problem] | None = None
    """These two name paths and lines as they are after it."""
    unchecked: list[str] = []
    """Why those two may not be whole."""

    coverage: dict[str, Coverage] = {}
    """By each file's old path, the lines that the caller knows after the change, where it wrote some itself."""
    searched: bool = False
    """Whether the change depends on files that it does not touch, so that `apply` has to compute it again."""
    merges: bool = False
    """Whether the change may be moved onto newer versions, where it stays apart from what changed."""
    handling: Handling = Handling()
