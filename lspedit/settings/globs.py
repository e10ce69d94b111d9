"""Path patterns, as `.gitignore` spells them."""

import re
from collections.abc import Iterable
from functools import lru_cache

_WILDCARD = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]\[\\]+\]|.", re.DOTALL)
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class BadGlob(ValueError):
    pass


def matches(path: str, globs: Iterable[str]) -> bool:
    """A glob without a slash matches a name at any depth, and one that names a folder matches all inside it."""
    return any(_compiled(glob).fullmatch(path) for glob in globs)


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
