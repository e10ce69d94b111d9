"""Fills in the placeholders of a server's entry that are known only when it starts.

`{data}` is a folder of its own in the state folder. Each start gets a new one: an editor's server and an agent's run on
one root at the same time, and what a server stored while a project was trusted must not be loaded once it is not.
"""

import atexit
import os
import re
import shutil
from contextlib import suppress
from io import FileIO
from typing import Any

from msgspec.structs import replace

from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.listing import as_on_disk
from lspedit.lsp.uris import uri_of
from lspedit.settings.folders import private_folder, state_folder
from lspedit.syntax.names.packages import source_root
from lspedit.system.locks import Locks

_announced: dict[str, FileIO] = {}
_NOT_SOURCE = re.compile(r"\..*|node_modules")


def launchable(spec: ServerSpec) -> tuple[ServerSpec, str]:
    """The entry as it is to be started, and its folder if it has one."""
    parts, data = [spec.command, spec.initialization_options, spec.settings], ""
    if "{data}" in repr(parts):
        data = _new_folder(spec.name)
        atexit.register(remove_data, data)
    sources = _java_sources(spec.root) if "{java_sources}" in repr(parts) else []

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(filled, value))
        if value in ("{java_sources}", "{settings}"):
            return sources if value == "{java_sources}" else filled(spec.settings)
        is_text = isinstance(value, str)
        return value.replace("{data}", data).replace("{root_uri}", uri_of(spec.root)) if is_text else value

    command, options, settings = filled(parts)
    return replace(spec, command=command, initialization_options=options, settings=settings), data


def remove_data(folder: str) -> None:
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
    if announcement := _announced.pop(folder, None):
        announcement.close()


def ascii_link(root: str, data: str) -> str | None:
    """None where the root needs none, or the system allows none."""
    with suppress(OSError):
        if data and not root.isascii():
            os.symlink(root, link := os.path.join(data, "root"), target_is_directory=True)
            return link
    return None


def _new_folder(server: str) -> str:
    """A process that is killed leaves its servers' folders behind, so those that nobody announces go first."""
    parent, locks = private_folder(os.path.join(state_folder(), "servers")), Locks(state_folder())
    present = set(os.listdir(parent))
    for abandoned in present.difference(locks.announcements(parent)):
        remove_data(os.path.join(parent, abandoned))
    name = re.sub(r"\W", "-", server) + f"-{os.urandom(4).hex()}"
    folder = os.path.join(parent, name)
    _announced[folder] = locks.announce(parent)
    _announced[folder].write(name.encode())
    return private_folder(folder)


def _java_sources(root: str) -> list[str]:
    """The folders from which packages start, which only the build would otherwise tell."""
    found = set()
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not _NOT_SOURCE.fullmatch(name)]
        for name in sorted(name for name in files if name.endswith(".java") and name != "module-info.java"):
            path = os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/")
            if (document := as_on_disk(os.path.join(folder, name))) and (
                start := source_root(path, document)
            ) is not None:
                found.add(start or ".")
                break
    return sorted(found)
