"""The language servers of one root, run by this process."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

from lspedit.lsp.catalog import ServerSpec, servers_for, spec_for_command
from lspedit.lsp.listing import Listing
from lspedit.lsp.session import Session
from lspedit.lsp.waiting import Deadline
from lspedit.settings.configuration import Configuration
from lspedit.syntax.languages import Language
from lspedit.text.document import Document
lazy from lspedit.lsp.pool import Pool


class Servers:
    def __init__(self, root: str, configuration: Configuration, commands: Sequence[Sequence[str]] = ()) -> None:
        """`commands`, where given, replace the configured servers."""
        self._root = root
        self._configuration = configuration
        self._commands = commands
        self._specs: dict[str | None, list[ServerSpec]] = {}
        self._pool: Pool | None = None
        self._lock = threading.Lock()

    def specs(self, language: Language | None) -> list[ServerSpec]:
        """The installed servers of a language. Where no primary was found, the next call looks again."""
        key = language.name if language else None
        if all(spec.companion for spec in self._specs.get(key, ())):
            if self._commands:
                named = (spec_for_command(command, self._root, self._configuration) for command in self._commands)
                self._specs[key] = [spec for spec in named if spec.serves(language)]
            else:
                self._specs[key] = servers_for(language, self._root, self._configuration) if language else []
        return self._specs[key]

    def session(
        self, spec: ServerSpec, listing: Listing, shown: Mapping[str, Document | None], deadline: Deadline
    ) -> AbstractContextManager[Session]:
        """A session in which the server sees `shown` over the files of `listing`."""
        with self._lock:
            self._pool = self._pool or Pool(self._root)
        return self._pool.session(spec, listing, shown, deadline)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
