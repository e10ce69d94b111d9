"""Java's packages, whose names follow the folders below a source root."""

import posixpath
import re

from lspedit.text.document import BOM, Document, readable

_CLAUSE = re.compile(rb"(?:%b)?(?:\s+|//.*|/\*(?s:.*?)\*/|@[\w.]+(?:\([^()]*\))?)*+package\s+([^\s;]+)\s*;" % BOM)


def package_clause(document: Document) -> re.Match[bytes] | None:
    """Its group is the package's name."""
    return _CLAUSE.match(document.data)


def package_of(document: Document) -> str:
    return readable(clause[1]) if (clause := package_clause(document)) else ""


def source_root(path: str, document: Document) -> str | None:
    """None where a file's folder does not end as its package says."""
    folder, tail = (
        f"/{posixpath.dirname(path)}",
        "".join(f"/{part}" for part in package_of(document).split(".") if part),
    )
    return folder.removesuffix(tail).lstrip("/") if folder.endswith(tail) else None
