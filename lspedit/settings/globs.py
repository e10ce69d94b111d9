"""Path patterns, as `.gitignore` spells them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lspedit.system.paths import folded, ignores_case

_WILDCARD = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]\[\\]+\]|.", re.DOTALL)
_CHOICE = re.compile(r"\{([^{}]*)\}")
_MOST_CHOICES = 200
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class BadGlob(ValueError):
    pass


def matches(path: str, globs: Iterable[str], root: str | None = None) -> bool:
    """A glob without a slash matches a name at any depth, and one that names a folder matches all inside it.

    Case is ignored if the disk that holds `root` ignores it.
    """
    if root and ignores_case(root):
        path, globs = folded(path), map(folded, globs)
    return any(_compiled(glob).fullmatch(path) for glob in globs)


def choices(glob: str) -> list[str]:
    """The globs that one with braces, such as `*.{ts,js}`, stands for."""
    globs = [glob]
    while len(globs) < _MOST_CHOICES and (choice := _CHOICE.search(globs[0])):
        first = globs.pop(0)
        globs += (first[: choice.start()] + each + first[choice.end() :] for each in choice[1].split(","))
    return globs


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    glob = glob.rstrip("/")
    anchored = glob.removeprefix("./").lstrip("/") if "/" in glob else f"**/{glob}"
    try:
        return re.compile(_WILDCARD.sub(_translated, anchored) + "(?:/.*)?", re.DOTALL)
    except re.error as error:
        raise BadGlob(f"a glob is malformed, {glob!r} ({error.msg})") from None


def _translated(found: re.Match[str]) -> str:
    part = found[0]
    if part in _MEANINGS:
        return _MEANINGS[part]
    return part.replace("[!", "[^") if len(part) > 1 else re.escape(part)
