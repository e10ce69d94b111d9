"""Files as LSP names them."""

import os
from functools import lru_cache
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from lspedit.system.paths import real_path


@lru_cache(maxsize=4096)
def uri_of(absolute: str) -> str:
    drive, rest = os.path.splitdrive(absolute)
    # A share, such as `\\host\share`, has its host in the URI's authority.
    start = f"///{drive}" if len(drive) == 2 else quote(drive.replace(os.sep, "/")) or "//"
    return f"file:{start}{quote(os.fsencode(rest.replace(os.sep, '/')))}"


@lru_cache(maxsize=4096)
def path_of(uri: str) -> str | None:
    """The absolute path that a URI spells, or None if it names no file that this system can reach."""
    try:
        parts = urlsplit(uri, allow_fragments=False)
        path = os.fsdecode(unquote_to_bytes(parts.path + (f"?{parts.query}" if parts.query else "")))
    except ValueError:
        return None
    if parts.scheme != "file" or not path.startswith("/") or "\0" in path:
        return None
    is_local = parts.netloc in ("", "localhost")
    if os.sep == "/":
        return path if is_local else None
    # VS Code writes `/c%3A/`, and Neovim `/C:/`.
    path = path[1:2].upper() + path[2:] if is_local else f"//{unquote(parts.netloc)}{path}"
    return os.path.normpath(path) if os.path.isabs(path) else None


def canonical(uri: str) -> str | None:
    """The file that a URI names. Editors and servers spell one file in different ways."""
    path = path_of(uri)
    return path and real_path(path)
