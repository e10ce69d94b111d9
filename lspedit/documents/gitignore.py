"""What a folder's `.gitignore` files say, for where there is no git to ask."""

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterator

lazy from pathspec import GitIgnoreSpec
lazy from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from lspedit.documents.disk import read_bytes
from lspedit.documents.protection import VERSION_CONTROL
from lspedit.results import Refusal
from lspedit.text.document import BOM


class IgnoreFiles:
    def __init__(self, root: str, read: Callable[[str], bytes | None] | None = None) -> None:
        """`read` gives a file's content by its absolute path, if that is not to come from the disk."""
        self._root, self._read = root, read or (lambda path: read_bytes(path, ".gitignore"))
        self._rules: dict[str, GitIgnoreSpec | None] = {}

    def ignores(self, path: str) -> bool:
        """As in git, nothing inside an ignored folder can be taken back."""
        folders = [path[: end + 1] for end, character in enumerate(path) if character == "/"]
        return any(map(self._matches, [*folders, path + "/" * os.path.isdir(f"{self._root}/{path}")]))

    def walk(self, within: Collection[str]) -> Iterator[str]:
        """The files that are not ignored, as `git ls-files` gives them: a repository is its folder and a slash."""
        waiting = [f"{folder}/" for folder in within if not self.ignores(folder)] if within else [""]
        while waiting:
            prefix = waiting.pop()
            if prefix and os.path.exists(f"{self._root}/{prefix}.git"):
                yield prefix
                continue
            with contextlib.suppress(OSError), os.scandir(f"{self._root}/{prefix}") as entries:
                for entry in entries:
                    path = prefix + entry.name + "/" * entry.is_dir(follow_symlinks=False)
                    if entry.name in VERSION_CONTROL or self._matches(path):
                        continue
                    if path.endswith("/"):
                        waiting.append(path)
                    elif entry.is_file(follow_symlinks=False):
                        yield path

    def _matches(self, path: str) -> bool:
        """The nearest `.gitignore` with a rule for the path decides. A folder's path ends in a slash."""
        end = len(path) - 1
        while end >= 0:
            end = path.rfind("/", 0, end)
            rules = self._rules_of(path[: end + 1])
            if rules and (verdict := rules.check_file(path[end + 1 :]).include) is not None:
                return verdict
        return False

    def _rules_of(self, prefix: str) -> GitIgnoreSpec | None:
        if prefix not in self._rules:
            self._rules[prefix] = None
            with contextlib.suppress(Refusal):
                if content := self._read(f"{self._root}/{prefix}.gitignore"):
                    self._rules[prefix] = _parsed(os.fsdecode(content.removeprefix(BOM)).splitlines())
        return self._rules[prefix]


def _parsed(lines: list[str]) -> GitIgnoreSpec:
    rules: list[GitIgnoreSpecPattern] = []
    for line in lines:
        # Git passes over a malformed line.
        with contextlib.suppress(ValueError, re.error):
            rules.append(GitIgnoreSpecPattern(line))
    return GitIgnoreSpec(rules)
