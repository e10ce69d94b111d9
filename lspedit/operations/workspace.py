"""`Workspace`: the operations on one root, for one reader. It is the Python door, and the others stand on it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from lspedit import arguments as declared
from lspedit.arguments import Arguments, parse_arguments
from lspedit.documents.root import Root, default_root
from lspedit.documents.snapshot import Snapshot
from lspedit.operations.authors import announcer, new_author
from lspedit.operations.dispatch import carry_out
from lspedit.pipeline.call import Call, Reader
from lspedit.pipeline.recovery import recover
from lspedit.progress import Progress
from lspedit.results import Refusal, Result
from lspedit.settings.configuration import Configuration, load_configuration
from lspedit.settings.folders import state_folder
from lspedit.store.store import Store
lazy from lspedit.answers import AnswerLimit
lazy from lspedit.lsp.servers import Servers
lazy from lspedit.service.client import SharedServers


class _Method[**Fields]:
    """An operation as a method, whose keyword arguments are the fields of its declaration."""

    def __init__(self, declaration: Callable[Fields, Arguments]) -> None:
        self._operation, self.__doc__ = declaration.__name__.lower(), declaration.__doc__

    def __get__(self, workspace: Workspace, _owner: object = None) -> Callable[Fields, Result]:
        def method(*unnamed: Fields.args, **given: Fields.kwargs) -> Result:
            if unnamed:
                raise TypeError(f"Workspace.{self._operation} takes keyword arguments only")
            result = workspace.call(self._operation, given)
            if result.code:
                raise Refusal.carrying(result)
            return result

        method.__name__, method.__doc__ = self._operation, self.__doc__
        return method


class Workspace:
    """Each operation is a method that returns a `Result` or raises a `Refusal`. Calls run one at a time."""

    find = _Method(declared.Find)
    read = _Method(declared.Read)
    write = _Method(declared.Write)
    problems = _Method(declared.Problems)
    rename = _Method(declared.Rename)
    move = _Method(declared.Move)
    signature = _Method(declared.Signature)
    callers = _Method(declared.Callers)
    actions = _Method(declared.Actions)
    rewrite = _Method(declared.Rewrite)
    batch = _Method(declared.Batch)
    apply = _Method(declared.Apply)
    history = _Method(declared.History)
    undo = _Method(declared.Undo)

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        door: str = "python",
        author: str | None = None,
        commands: Sequence[Sequence[str]] = (),
        trusted: bool = False,
        limit: AnswerLimit | None = None,
    ) -> None:
        """Without an `author`, it is an agent of its own. `commands` replace the configured language servers."""
        self.author, self._is_anonymous = author or new_author(door), author is None
        self.root = Root(default_root() if root is None else root)
        self._door, self._commands, self._trusted = door, commands, trusted
        self._reader, self._limit = Reader(), limit
        self._one_call = threading.RLock()
        self._store: Store | None = None
        self._servers: tuple[Servers, Configuration] | None = None

    def call(self, operation: str, arguments: Any, progress: Progress | None = None) -> Result:
        """Run an operation by name, on arguments as JSON bytes or plain values. A refusal is returned, not raised."""
        with self._one_call:
            result = None
            try:
                parsed = parse_arguments(operation, arguments)
                with self.calling(progress) as call:
                    if self._is_anonymous and (found := announcer(call.store, self.root.path, self._door, parsed)):
                        self.author = call.author = found
                    result = carry_out(call, parsed)
            except Exception as error:
                if result and result.id:
                    result.add_note(Refusal.of(error).message)
                else:
                    result = Refusal.of(error).result
            for note in self.take_notes():
                result.add_note(note)
            return result

    def take_notes(self) -> list[str]:
        """What the user has not yet been told about recoveries and the store."""
        if self._store is None:
            return []
        notes, self._store.notes = self._store.notes, []
        return notes

    @contextmanager
    def calling(self, progress: Progress | None = None) -> Iterator[Call]:
        """A fresh view of the workspace, once any interrupted change has been settled."""
        with self._one_call:
            store = self._store = self._store or Store(state_folder())
            configuration = load_configuration(self.root.path, self._trusted)
            try:
                with store.guarded():
                    store.roots.enter(self.root.path)
                    store.notes += recover(self.root, store)
                    snapshot = Snapshot(self.root, configuration, store.folder)
                    servers = partial(self._servers_for, configuration)
                    progress = progress or Progress()
                    yield Call(snapshot, store, self._reader, servers, self._door, self.author, progress, self._limit)
            finally:
                store.maintain(configuration.history)

    def _servers_for(self, configuration: Configuration) -> Servers:
        if self._servers and self._servers[1] != configuration:
            self._stop_servers()
        self._servers = self._servers or (SharedServers(self.root.path, configuration, self._commands), configuration)
        return self._servers[0]

    def _stop_servers(self) -> None:
        if self._servers:
            self._servers[0].close()
        self._servers = None

    def close(self) -> None:
        with self._one_call:
            self._stop_servers()
            if self._store:
                self._store.close()
            self._store = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
