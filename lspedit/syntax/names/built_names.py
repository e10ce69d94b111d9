"""Names that code puts together at run time, such as `"on_" + event`."""

import re
from typing import NamedTuple

from lspedit.text.document import Document, readable

_LEAD_BYTES = 24
_SIGN_OF_BUILDING = re.compile(rb"[{%+]|ith\(|fix|FIX")
_HOLE = re.compile(r"\$?\{[^{}]*\}|%s|%\(\w+\)s")
_JOINED_BEFORE = re.compile(rb"(\+\s*|\.(endswith|endsWith|removesuffix)\()[fr]?$")
_JOINED_AFTER = re.compile(rb"\s*\+")
_TESTED_BEFORE = re.compile(rb"(\.(startswith|startsWith|removeprefix)\(|(?i:prefix)\w*\s*=\s*)$")


class BuiltName(NamedTuple):
    offset: int
    parts: tuple[str, ...]
    """The literal parts, with anything between them."""

    def fits(self, name: str) -> bool:
        if not (name.startswith(self.parts[0]) and name.endswith(self.parts[-1])):
            return False
        return re.fullmatch(".+".join(map(re.escape, self.parts)), name) is not None


def built_names(document: Document, fragments: str) -> tuple[BuiltName, ...]:
    """Found in the text, since parsing every file that uses reflection would cost more than the rest of a rename."""
    data, names = document.data, []
    for string in re.finditer(fragments.encode(), data):
        if not _SIGN_OF_BUILDING.search(data, max(string.start() - _LEAD_BYTES, 0), string.end() + _LEAD_BYTES):
            continue
        lead = data[max(string.start() - _LEAD_BYTES, 0) : string.start()]
        parts = _HOLE.split(re.split(r"[.:](?![^{]*\})", readable(string[1]))[-1])
        if _JOINED_BEFORE.search(lead):
            parts.insert(0, "")
        if _JOINED_AFTER.match(data, string.end()) or _TESTED_BEFORE.search(lead):
            parts.append("")
        # An underscore alone fits half of all names, and says nothing of this one.
        if len(parts) > 1 and "".join(parts).strip("_"):
            names.append(BuiltName(string.start(1), tuple(parts)))
    return tuple(names)
