"""`check`: the version check and every guard. No change lands, or goes to an editor, without passing here."""

from collections.abc import Collection
from typing import NamedTuple, get_args

from lspedit.pipeline.call import Call
from lspedit.pipeline.guards import guard_refusals
from lspedit.pipeline.proposal import Proposal
from lspedit.pipeline.staleness import check_versions
from lspedit.results import Guard, Refusal
from lspedit.text.change import Change

GUARDS = frozenset(get_args(Guard))


class Checked(NamedTuple):
    change: Change
    """On the current versions, without the files that are stale or that it leaves as they are."""
    stale: list[Refusal]
    can_merge: bool
    """Whether a merge would settle all that is stale."""
    final: list[Refusal]
    """Those that nothing lifts."""
    guarded: list[Refusal]
    """Those that `allow` could lift."""

    @property
    def refusals(self) -> list[Refusal]:
        return [*self.stale, *self.final, *self.guarded]


def check(call: Call, proposal: Proposal, allow: Collection[str] = ()) -> Checked:
    current, stale, can_merge = check_versions(call, proposal)
    change = Change(tuple(file for file in current.files if not file.is_idle))
    found = [*proposal.refusals, *guard_refusals(call, proposal, change)]
    final = [refusal for refusal in found if refusal.code not in GUARDS]
    guarded = [refusal for refusal in found if refusal.code in GUARDS and refusal.code not in allow]
    return Checked(change, stale, can_merge, final, guarded)
