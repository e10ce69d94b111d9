"""The interface through which an operation uses a language server."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from lspedit.results import Refusal
from lspedit.text.document import Document
from lspedit.text.positions import Encoding

Request = tuple[str, Any]
Diagnostics = dict[str, list[dict[str, Any]]]


class Status(Struct):
    """A server that runs, as `doctor` shows it."""

    name: str
    state: Literal["starting", "ready"]
    pid: int


class Declined(Refusal):
    """A server's own error in answer to one request, as opposed to a server that is absent, late or dead."""

    def __init__(self, message: str) -> None:
        super().__init__("incomplete", message)


class Session(ABC):
    """Paths are relative to the root. Every wait is bounded and can be cancelled, and ends in a refusal if it fails."""

    name: str
    capabilities: dict[str, Any]
    encoding: Encoding = "utf-16"
    speculates: bool = True
    """False over an editor's backend, which must never be shown text that the editor lacks."""

    @abstractmethod
    def show(self, documents: Mapping[str, Document | None]) -> None:
        """Make the server hold exactly these texts, beside those shown before. None is a file that is gone."""

    @abstractmethod
    def request_all(self, requests: Sequence[Request]) -> list[Any]:
        """Send requests without waiting in between, once the server is ready. Raises `Declined` if it rejects one."""

    @abstractmethod
    def diagnostics(self, paths: Iterable[str]) -> Diagnostics:
        """What the server finds in the texts that it was last shown."""

    def request(self, method: str, params: Any) -> Any:
        return self.request_all([(method, params)])[0]

    def edits_of_command(self, command: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Run a server's command, and return the workspace edits that it asks for instead of applying them."""
        raise Refusal("invalid", f"This action runs a command of {self.name}. Choose it from the editor's own menu.")
