"""Decides which of the changes on the disk during a shell command are the agent's.

A person may save while a command runs, and the disk does not say who wrote. So a step in a file's timeline is the
agent's only on some evidence: the command names the file as its target, or has git restore files and this one came
back as committed, or the step is too close to the command's start or end, and too unlike typing, to be chance.
"""

import os
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from lspedit.documents.committed import is_among
from lspedit.hooks.shell import Command
from lspedit.pipeline.call import Call
from lspedit.results import OUTSIDE
from lspedit.store.conversations import ToolCall
from lspedit.store.timeline import Period
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import between, changed_lines
from lspedit.text.document import Document

# Nobody happens to save within so short a command, but once in thousands.
_INSTANT_SECONDS = 0.5
_NEAR_SECONDS = 1.0
# File times lag the clock a little.
_CLOCK_LAG_SECONDS = 0.02
_FILES_OF_A_PROGRAM = 3
_TYPED_PLACES = 3


def steps_during(call: Call, began: ToolCall) -> dict[str, list[Period]]:
    """For each file that changed during a command, the period that it began in and those since."""
    steps: dict[str, list[Period]] = {}
    for period in call.store.timeline.after(began.position, call.root.path):
        path = call.root.relative(period.path) or period.path
        if period.since < began.time - _CLOCK_LAG_SECONDS:
            steps[path] = [period]
        else:
            steps[path] = [*(steps.get(path) or filter(None, [call.store.timeline.before(period)])), period]
    return {path: periods for path, periods in steps.items() if len(periods) > 1}


class Attribution:
    def __init__(
        self,
        call: Call,
        command: Command,
        began: float,
        ended: float,
        steps: dict[str, list[Period]],
        in_git: Callable[[str], list[Document]],
    ) -> None:
        self._command, self._began, self._ended, self._steps, self._in_git = command, began, ended, steps, in_git
        self._version = lru_cache(8)(lambda digest: call.store.versions.get(digest) if digest else None)
        self._files_by_second = Counter(
            second for periods in steps.values() for second in {int(each.since) for each in periods[1:]}
        )

    def change(self) -> Change:
        files = (self._part(path, periods) for path, periods in self._steps.items())
        return Change(tuple(file for file in files if file and not file.is_idle))

    def _part(self, path: str, periods: list[Period]) -> FileChange | None:
        """The last run of the agent's steps in a file."""
        run: list[Period] = []
        for old, new in reversed(list(pairwise(periods))):
            if new.author == OUTSIDE and self._is_agents(path, old, new, is_last=new is periods[-1]):
                run = [old, run[1] if run else new]
            elif run:
                break
        return between(path, self._version(run[0].digest), self._version(run[1].digest)) if run else None

    def _is_agents(self, path: str, old: Period, new: Period, *, is_last: bool) -> bool:
        command, is_instant = self._command, self._ended - self._began <= _INSTANT_SECONDS
        was, now = self._version(old.digest), self._version(new.digest)
        if any(f"{new.path}/".startswith(os.path.join(target, "")) for target in command.targets):
            is_the_only_step = len(self._steps[path]) == 2
            is_like_typing = _is_like_typing(was, now) and not (is_last and self._is_at_an_end(new))
            return is_instant or is_the_only_step or not is_like_typing
        if not command.may_write_anywhere:
            return False
        if is_instant or (command.restores and (now is None or is_among(now, self._in_git(path)))):
            return True
        if sum(self._files_by_second[int(new.since) + step] for step in (-1, 0, 1)) >= _FILES_OF_A_PROGRAM:
            return not _is_like_typing(was, now) or self._is_at_an_end(new)
        return self._is_at_an_end(new) and not _is_like_typing(was, now)

    def _is_at_an_end(self, period: Period) -> bool:
        return min(period.since - self._began, self._ended - period.since) <= _NEAR_SECONDS


def _is_like_typing(was: Document | None, now: Document | None) -> bool:
    """A few places changed, in a file that is otherwise as it was."""
    if not (was and now and now.data):
        return False
    hunks = changed_lines(was, now)
    replaced = sum(hunk.old_end - hunk.old_start for hunk in hunks)
    return len(hunks) <= _TYPED_PLACES and replaced <= max(was.line_count / 2, _TYPED_PLACES)
