"""Turns a change into steps on the disk, and refuses what can be seen to fail before anything is touched."""

import os
import stat
from collections.abc import Iterator
from itertools import count

from lspedit.documents.commit import swap
from lspedit.documents.commit.intent import Intent, about
from lspedit.documents.commit.steps import Content, Create, Remove, Replace, Respell, Step
from lspedit.documents.disk import TEMPORARY_PREFIX, Outdated, refuse_oversize
from lspedit.documents.snapshot import Snapshot
from lspedit.results import Refusal
from lspedit.store.traces import Traces
from lspedit.system.paths import ignores_case
from lspedit.text.change import Change, FileChange
from lspedit.text.document import Document


def plan(change: Change, snapshot: Snapshot, traces: Traces) -> Intent:
    planner = _Planner(snapshot, traces, check_content=len(change.files) > 1)
    refusals = []
    for file in change.files:
        try:
            with about(snapshot.root.absolute(file.path)):
                planner.add(file)
        except Refusal as refusal:
            refusals.append(refusal.about(file.path))
    if refusals:
        raise Refusal.of_all(refusals)
    planner.refuse_strays(change)
    return planner.intent()


class _Planner:
    def __init__(self, snapshot: Snapshot, traces: Traces, check_content: bool) -> None:
        self._snapshot = snapshot
        self._absolute = snapshot.root.absolute
        self._traces = traces
        self._check_content = check_content
        self._names: Iterator[str] = map(f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}-{{}}".format, count())
        self._creates: list[Create] = []
        self._removes: list[Remove] = []
        self._replaces: list[Replace] = []
        self._respelled: dict[str, Respell] = {}
        self._buffers: list[str] = []
        self._folders: dict[str, bool] = {snapshot.root.path: True}
        """Each folder on the way to a file, outermost first, and whether it exists."""
        self._linked: dict[tuple[int, int], FileChange] = {}

    def intent(self) -> Intent:
        """Files leave before any arrives, so that they can trade names. Edits follow moves."""
        if clashes := [step.path for step in self._creates if step.path in self._folders]:
            name = self._snapshot.root.relative(clashes[0])
            raise Refusal("overlap", f"This change makes {name} both a file and a folder. Choose another path.")
        self._refuse_twins()
        steps: list[Step] = [*self._removes, *self._creates, *self._replaces, *self._respelled.values()]
        return Intent(steps, [folder for folder, exists in self._folders.items() if not exists], self._buffers)

    def _refuse_twins(self) -> None:
        root, first = self._snapshot.root, dict[str, str]()
        made = [*(step.path for step in self._creates), *(path for path, exists in self._folders.items() if not exists)]
        for path in filter(None, map(root.relative, made)) if ignores_case(root.path) else ():
            if first.setdefault(path.lower(), path) != path:
                cause = f"{first[path.lower()]} and {path} are one name on this disk, which ignores case"
                raise Refusal("overlap", f"{cause}. Spell them alike, or give one of them another name.")

    def refuse_strays(self, change: Change) -> None:
        """A folder takes all its files along, also one that has come since the change was worked out."""
        own = {self._absolute(file.path).lower() for file in change.files}
        for parent, _, names in (found for folder in self._respelled for found in os.walk(folder)):
            for path in (os.path.join(parent, name) for name in names if "__pycache__" not in parent):
                if path.lower() not in own:
                    cause = f"{self._snapshot.root.relative(path)} is no part of this change, and would be renamed too"
                    raise Refusal("stale", f"{cause}. Use `move` on its folder, which updates its importers.")

    def add(self, file: FileChange) -> None:
        path, final = self._absolute(file.path), self._absolute(file.final_path)
        if self._snapshot.where(file.path) == "buffer":
            if file.moved_to or file.deleted:
                advice = "Ask the user to save or close it, and try again."
                raise Refusal("conflict", f"{file.path} has unsaved text in an editor, which would be lost. {advice}")
            self._buffers.append(path)
            return
        before, after = self._content(file.path, file.before), self._content(file.final_path, file.after)
        self._enter(os.path.dirname(final))
        if after and file.before is None:
            mode = self._traces.mode(path, after.digest)
            self._creates.append(Create(path, self._aside(path), after, mode=mode))
        if not before:
            return
        status = self._status(file, before)
        mode = stat.S_IMODE(status.st_mode)
        if self._snapshot.root.is_respelling(file):
            self._respell(path, final)
            final = path
        elif file.moved_to or file.deleted:
            if file.moved_to:
                self._enter(os.path.dirname(path))
                self._creates.append(Create(final, self._aside(final), before, source=path, mode=mode))
            self._removes.append(Remove(path, self._aside(path), before, mode, file.moved_to and final))
        if after and after.data != before.data:
            self._replaces.append(Replace(final, self._aside(final), before, after, path, status.st_nlink > 1))

    def _respell(self, old: str, new: str) -> None:
        while old != new:
            if os.path.basename(old) != os.path.basename(new):
                path = os.path.join(os.path.dirname(old), os.path.basename(new))
                self._respelled.setdefault(old, Respell(path, self._aside(old), old))
            old, new = os.path.dirname(old), os.path.dirname(new)

    def _content(self, path: str, document: Document | None) -> Content | None:
        if document is None:
            return None
        content = Content.of(path, document, self._snapshot.configuration.encoding_of(path))
        refuse_oversize(path, len(content.data))
        return content

    def _aside(self, path: str) -> str:
        return os.path.join(os.path.dirname(path), next(self._names))

    def _status(self, file: FileChange, before: Content) -> os.stat_result:
        path = self._absolute(file.path)
        status = swap.status_of(path)
        # Finding a changed file now spares the others a write and its undoing.
        if (
            not status
            or not stat.S_ISREG(status.st_mode)
            or (self._check_content and not swap.holds(path, before.data))
        ):
            raise Outdated(path)
        if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
            raise Refusal("io", f"{file.path} is read-only. If it is meant to change, make it writable first.")
        if status.st_nlink > 1:
            twin = self._linked.setdefault((status.st_dev, status.st_ino), file)
            if twin is not file and any(each.after not in (None, each.before) for each in (twin, file)):
                raise Refusal("overlap", f"{twin.path} and {file.path} are hard links to one file. Change only one.")
        return status

    def _enter(self, folder: str) -> None:
        """Note the folders that must be made, and see that none has become a link since the paths were resolved."""
        missing = []
        while folder not in self._folders:
            missing.append(folder)
            folder = os.path.dirname(folder)
        for folder in reversed(missing):
            status = swap.status_of(folder)
            if status and not stat.S_ISDIR(status.st_mode):
                name = self._snapshot.root.relative(folder)
                if stat.S_ISLNK(status.st_mode):
                    raise Refusal("stale", f"The folder {name} has become a link. Read its files again.")
                raise Refusal("exists", f"{name} is a file, so nothing can be put inside it. Choose another path.")
            self._folders[folder] = status is not None
