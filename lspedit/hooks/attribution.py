"""Decides which of the changes on the disk during a shell command are the agent's.

A person may save while a command runs, and the disk does not say who wrote. So a step in a file's timeline is the
agent's only on some evidence: the command names the file as its target, or has git restore files and this one came
back as committed, or the step is too close to the command's start or end, and too unlike typing, to be chance.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from lspedit.documents.committed import is_among
from lspedit.hooks.shell import Command
from lspedit.pipeline.call import Call
from lspedit.results import EDITOR, OUTSIDE
from lspedit.store.conversations import ToolCall
from lspedit.store.timeline import CLOCK_LAG_SECONDS, Period
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import between, changed_lines
from lspedit.text.document import Document

# Nobody happens to save within so short a command, but once in thousands.
_INSTANT_SECONDS = 0.5
_NEAR_SECONDS = 0.3
_TYPING_SECONDS = 30
# A person may save a few files at once.
_FILES_SAVED_TOGETHER = 3
_FILES_OF_A_PROGRAM = 10
_TYPED_PLACES = 3


def steps_during(call: Call, began: ToolCall) -> dict[str, list[Period]]:
    """For each file that changed during a command, the period that it began in and those since."""
    steps: dict[str, list[Period]] = {}
    for period in call.store.timeline.after(began.position, call.root.path):
        path = call.root.relative(period.path) or period.path
        if period.since < began.time - CLOCK_LAG_SECONDS:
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
        self._timeline = call.store.timeline
        self._version = lru_cache(8)(lambda digest: call.store.versions.get(digest) if digest else None)
        self._files_by_second = Counter(
            second for periods in steps.values() for second in {int(each.since) for each in periods[1:]}
        )

    def change(self) -> Change:
        files = (self._part(path, periods) for path, periods in self._steps.items())
        return Change(tuple(_with_moves([file for file in files if file and not file.is_idle])))

    def suspected(self, change: Change) -> list[FileChange]:
        """The steps outside the agent's change that its command may well have made."""
        command, certain, found = self._command, change.outcome(), []
        for path, (first, *_, last) in self._steps.items():
            if path not in certain and last.author == OUTSIDE and command.may_write_anywhere:
                now = self._version(last.digest)
                is_aimed_at = command.has_unknown_targets or command.handed.is_one(last.path)
                if is_aimed_at or (now and is_among(now, self._in_git(path))):
                    found.append(between(path, self._version(first.digest), now))
        return found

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
        is_at_the_end = is_last and self._ended - new.since <= _NEAR_SECONDS
        if command.targets.hold(new.path):
            is_the_only_step = len(self._steps[path]) == 2
            return is_instant or is_the_only_step or is_at_the_end or not _is_like_typing(was, now)
        if not command.may_write_anywhere:
            return False
        if command.restores and (now is None or is_among(now, self._in_git(path))):
            return True
        if command.handed.is_one(new.path):
            return is_instant or is_at_the_end or not _is_like_typing(was, now)
        together = sum(self._files_by_second[int(new.since) + step] for step in (-1, 0, 1))
        if together >= _FILES_OF_A_PROGRAM:
            return not (self._is_being_typed(new) and _is_like_typing(was, now))
        is_at_an_end = is_instant or is_at_the_end or new.since - self._began <= _NEAR_SECONDS
        if not _is_like_typing(was, now):
            return is_at_an_end or together >= _FILES_SAVED_TOGETHER
        return (is_instant or (is_at_an_end and together >= _FILES_SAVED_TOGETHER)) and not self._is_being_typed(new)

    def _is_being_typed(self, period: Period) -> bool:
        """Whether someone has kept saving a file, as an editor does that saves by itself."""
        earlier = (each for each in self._timeline.periods(period.path, 10)[:-1] if each.id < period.id and each.digest)
        recent = (each for each in earlier if period.since - each.since < _TYPING_SECONDS)
        return sum(each.author in (OUTSIDE, EDITOR) for each in recent) >= 2


def _with_moves(files: list[FileChange]) -> Iterator[FileChange]:
    """A file that is gone has moved, if a new one holds just what it held."""
    made = {file.after.digest: file.path for file in files if file.before is None and file.after and file.after.data}
    moves = {f.path: made.pop(f.before.digest) for f in files if f.deleted and f.before and f.before.digest in made}
    arrived = set(moves.values())
    for file in files:
        if file.path not in arrived:
            yield FileChange(file.path, file.before, moved_to=moves[file.path]) if file.path in moves else file


def _is_like_typing(was: Document | None, now: Document | None) -> bool:
    """A few places changed, in a file that is otherwise as it was."""
    if not (was and now and now.data):
        return False
    hunks = changed_lines(was, now)
    replaced = sum(hunk.old_end - hunk.old_start for hunk in hunks)
    return len(hunks) <= _TYPED_PLACES and replaced <= max(was.line_count / 2, _TYPED_PLACES)
