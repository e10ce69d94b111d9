"""`Draft`: the workspace as the earlier steps of a batch have left it, in memory."""

from itertools import accumulate

from lspedit.documents.snapshot import Snapshot
from lspedit.system.paths import folded
from lspedit.text.change import Change, FileChange
from lspedit.text.compose import composed


class Draft:
    """A step costs time only for the files that it touches."""

    def __init__(self, base: Snapshot) -> None:
        self.base = base
        """The workspace before the batch."""
        self.snapshot = base.after(Change())
        self._by_origin: dict[str, FileChange] = {}
        self._by_place: dict[str, FileChange] = {}
        self._spellings: dict[str, str] = {}
        """Of the files that the steps have made or moved, and of their folders."""

    @property
    def change(self) -> Change:
        return Change(tuple(self._by_origin.values()))

    def file(self, path: str) -> FileChange | None:
        """What has become of the file that now stands at a path."""
        return self._by_place.get(path)

    def spelled(self, path: str, given_name: str) -> str:
        """Where case is ignored: a path in the disk's spelling, as the steps so far have left that."""
        parts = path.split("/")
        if self.snapshot.drafts.get(path, True) is None and folded(given_name) == folded(parts[-1]):
            # The name is free now, however it is spelled, though the disk still has the file.
            parts[-1] = given_name
            self.snapshot.drafts.setdefault("/".join(parts), None)
        for length in range(len(parts), 0, -1):
            if known := self._spellings.get("/".join(parts[:length]).lower()):
                return "/".join([known, *parts[length:]])
        return "/".join(parts)

    def add(self, step: Change) -> None:
        found = (table.get(path) for path in step.outcome() for table in (self._by_origin, self._by_place))
        earlier = Change(tuple({file.path: file for file in found if file}.values()))
        for file in earlier.files:
            del self._by_origin[file.path]
            self._by_place.pop(file.final_path, None)
        for file in (each for each in step.files if each.moved_to or each.deleted):
            self._spellings.pop(file.path.lower(), None)
        for path in (file.final_path for file in step.files if file.moved_to or file.before is None):
            self._spellings |= {each.lower(): each for each in accumulate(path.split("/"), "{}/{}".format)}
        joined = composed(earlier, step)
        self._by_origin |= {file.path: file for file in joined.files}
        self._by_place |= {file.final_path: file for file in joined.files if not file.deleted}
        self.snapshot = self.snapshot.after(joined)
        for path in earlier.outcome().keys() - joined.outcome().keys():
            del self.snapshot.drafts[path]
