"""`Marks`: the places in one version of a file where others have been at work."""

from msgspec import Struct

from lspedit.text import reverts
from lspedit.text.change import FileChange
from lspedit.text.foreign import ForeignSpan, followed


class Marks(Struct, frozen=True, array_like=True):
    added: list[ForeignSpan] = []
    revised: list[reverts.Revision] = []

    def __bool__(self) -> bool:
        return bool(self.added or self.revised)

    def after(self, file: FileChange) -> Marks:
        """Those that still stand after the agent's own change."""
        return Marks(followed(self.added, file), reverts.carried(self.revised, file)) if self else self
