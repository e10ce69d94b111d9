"""Labels that a change takes out of a file which still uses them: YAML's anchors, and Markdown's link definitions."""

import re

from lspedit.syntax.parsing import Parsed, parse, parse_after
from lspedit.syntax.tokens import nodes_at
from lspedit.text.change import FileChange
from lspedit.text.document import readable

_QUOTING = re.compile("comment|code_block|scalar")


def lost_labels(file: FileChange, defining: str, using: str) -> list[tuple[int, str]]:
    """The lines that use one, as they are after the change."""
    if not (file.before and file.after) or _spelled(defining, file.before.data) <= _spelled(defining, file.after.data):
        return []
    before, after = parse(file.final_path, file.before), parse_after(file)
    if not (before and after):
        return []
    lost = _labels(before, defining).keys() - _labels(after, defining).keys()
    return [
        (after.document.line_at(offset), f"`{label}` is still used, so keep its definition")
        for label, offset in _labels(after, using).items()
        if label in lost
    ]


def _spelled(pattern: str, data: bytes) -> set[bytes]:
    return set(re.findall(pattern.encode(), data))


def _labels(parsed: Parsed, pattern: str) -> dict[str, int]:
    """Each with the first place where it stands."""
    labels: dict[str, int] = {}
    for found in re.finditer(pattern.encode(), parsed.source):
        if not any(_QUOTING.search(node.type) for node in nodes_at(parsed.root, found.start())):
            label = readable(found[found.lastindex or 0])
            labels.setdefault(label.lower() if parsed.spec.headings else label, found.start())
    return labels
