"""The intent of a commit: its steps on the disk, which the journal keeps until the commit has ended."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import starmap

from msgspec import Struct, msgpack

from lspedit.documents.commit import swap
from lspedit.documents.commit.steps import Create, Remove, Replace, Respell, Step, contents_of
from lspedit.documents.disk import Outdated
from lspedit.results import Refusal
from lspedit.store.database import Damaged, unpacked_record
from lspedit.store.journal import Pending
from lspedit.store.store import Store
from lspedit.system.errors import is_in_use, is_too_long, patiently
from lspedit.system.files import system
from lspedit.system.paths import folded
from lspedit.text.document import Document
from lspedit.text.encodings import decoded

# Without leases, this is the time that a saver gets between opening the old file and changing it.
_SAVER_SECONDS = 0.05


class Intent(Struct, dict=True):
    steps: list[Step]
    folders: list[str]
    """Those that the change makes, outermost first."""
    buffers: list[str]
    """The files that it edits in an editor instead."""

    def __post_init__(self) -> None:
        self.reached = len(self.steps)
        """How many steps may have touched their file. After a crash, that is any of them."""

    @staticmethod
    def of(change: Pending, store: Store) -> Intent:
        intent = unpacked_record(store.journal.steps(change), Intent)
        for step in intent.steps:
            for content in contents_of(step):
                if (document := store.versions.get(content.digest)) is None:
                    raise Damaged("a version of an unfinished change is missing")
                content.load(step.path, document)
        return intent

    def packed(self) -> bytes:
        return msgpack.encode(self)

    def stage(self, revise: Callable[[], None]) -> None:
        """Write every new file under a hidden name. `revise` journals a change of method before it is used."""
        self.reached, planned = 0, self._in_place()
        for folder in self.folders:
            with about(folder), suppress(FileExistsError):
                os.mkdir(folder)
        written = []
        for step in self.steps:
            with about(step.path):
                written += [step] if step.stage() else []
        is_durable = _flush_together({os.path.dirname(step.path) for step in written}, len(written))
        for step in written:
            with about(step.path):
                step.finish_staging(is_durable=is_durable)
        if self._in_place() != planned:
            revise()

    def perform(self, revise: Callable[[], None]) -> None:
        for index, step in enumerate(self.steps):
            with about(step.path):
                try:
                    self._perform(index)
                except swap.NeedsInPlace as cause:
                    for other in self.steps[index:] if cause.everywhere else [step]:
                        if isinstance(other, Create | Replace) and type(other) is type(step):
                            other.in_place = True
                    revise()
                    self._perform(index)
        last_swap = time.monotonic()
        self.sync()
        if any(step.is_unwatched for step in self.steps):
            time.sleep(max(0, last_swap + _SAVER_SECONDS - time.monotonic()))
        for step in self.steps:
            with about(step.path):
                if not step.is_confirmed():
                    raise Outdated(step.path)

    def _perform(self, index: int) -> None:
        self.reached = index + 1
        try:
            self.steps[index].perform()
        except Outdated:
            # The step has left the file as it was. If that equals this change's text, it is someone else's work.
            self.reached = index
            raise

    def _in_place(self) -> int:
        return sum(isinstance(step, Create | Replace) and step.in_place for step in self.steps)

    def sync(self) -> None:
        """Make the new names durable."""
        parents = self._parents()
        for folder in () if _flush_together(parents, len(parents)) else parents:
            with about(folder):
                system.flush_folder(folder)

    def _parents(self) -> set[str]:
        return {os.path.dirname(path) for path in (*self.folders, *(step.path for step in self.steps))}

    def is_complete(self) -> bool:
        """Whether every file is as the change leaves it, and none of them displaced a save."""
        files = [step for step in self.steps if not isinstance(step, Respell)]
        outcome = {step.path: None if isinstance(step, Remove) else step.after.data for step in files}
        return all(step.is_done() if isinstance(step, Respell) else step.is_confirmed() for step in self.steps) and all(
            starmap(_is_as, outcome.items())
        )

    def drop_redirected(self) -> list[str]:
        """Give up the files whose folder has become a link, since that may lead anywhere, and return them."""
        redirected = {folder for folder in self._parents() if folded(os.path.realpath(folder)) != folded(folder)}
        dropped = [step.path for step in self.steps if os.path.dirname(step.path) in redirected]
        self.steps = [step for step in self.steps if os.path.dirname(step.path) not in redirected]
        self.folders = [folder for folder in self.folders if os.path.dirname(folder) not in redirected]
        return dropped

    def take_back(self) -> list[str]:
        """Undo every step, and return the files that were left alone because they have been written since."""
        left_alone, failure = [], None
        for step in reversed(self.steps[: self.reached]):
            try:
                with about(step.path, missing_is_outdated=False):
                    left_alone += [] if step.take_back() else [step.path]
            except StepFailed as error:
                failure = failure or error
        if failure:
            raise failure
        if self.reached:
            self.sync()
        files = [step for step in reversed(self.steps) if not isinstance(step, Respell)]
        start = {step.path: None if isinstance(step, Create) else step.before.data for step in files}
        return [path for path in left_alone if not _is_as(path, start.get(path))]

    def discard_old_files(self) -> None:
        """Clear up after `perform`, which has just confirmed that the journal holds all that these files do."""
        system.discard([step.aside for step in self.steps if swap.status_of(step.aside)])

    def sweep(self, store: Store) -> list[str]:
        """Clear up whatever is left. Returns the files of which a displaced save was found, and put in the history."""
        rescued = []
        for step in self.steps:
            with about(step.path, missing_is_outdated=False):
                for name in (step.unfinished, step.withdrawn, step.aside):
                    if status := swap.status_of(name):
                        is_rescued = name != step.unfinished and status.st_nlink == 1 and _rescue(step, name, store)
                        if is_rescued and not isinstance(step, Respell):
                            rescued.append(step.path)
                        patiently(os.unlink, name)
        return rescued

    def remove_made_folders(self) -> None:
        for folder in reversed(self.folders):
            with about(folder, missing_is_outdated=False):
                remove_if_empty(folder)


class StepFailed(Exception):
    """The system refused a step."""

    def __init__(self, path: str, error: OSError) -> None:
        self.path = path
        self.reason = error.strerror or str(error)
        self.errno = error.errno
        self.is_in_use = is_in_use(error)


@contextmanager
def about(path: str, missing_is_outdated: bool = True) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_too_long(error):
            raise StepFailed(path, OSError(errno.ENAMETOOLONG, "File name too long")) from error
        if missing_is_outdated and isinstance(error, FileNotFoundError):
            raise Outdated(path) from error
        raise StepFailed(path, error) from error


def remove_if_empty(folder: str) -> bool:
    try:
        if swap.status_of(folder):
            os.rmdir(folder)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            return False
        raise
    return True


def _is_as(path: str, data: bytes | None) -> bool:
    """Whether a file holds these bytes or, for None, is absent."""
    with about(path, missing_is_outdated=False):
        return not swap.status_of(path) if data is None else swap.holds(path, data)


def _rescue(step: Step, name: str, store: Store) -> bool:
    """Keep a leftover's bytes in the history, unless they are known or are what the file holds."""
    swap.wait_for_writers(name)
    content, known = swap.content_of(name), contents_of(step)
    if content is None:
        raise OSError(errno.EINVAL, f"{name} is not a regular file, and is in the way")
    if any(content == each.data for each in known) or swap.holds(step.path, content):
        return False
    try:
        document = decoded(step.path, content, known[0].encoding if known else None)
    except Refusal:
        document = Document(content)
    with store.durable_transaction():
        store.timeline.met(step.path, store.versions.keep(document), time.time())
    return True


def _flush_together(folders: set[str], count: int) -> bool:
    with about(min(folders, default="")), suppress(FileNotFoundError, NotADirectoryError):
        return system.flush_together(folders, count)
    return False
