"""What an agent's built-in tools have shown it. Of a file that is not stored, only size and times are noted."""

import contextlib
import os
from hashlib import sha256

from lspedit.hooks.events import Answer, Read, Tool
from lspedit.hooks.intent import lines_seen, paths_of
from lspedit.pipeline.call import Call
from lspedit.results import Refusal
from lspedit.store.views import View
from lspedit.text.document import Document
from lspedit.text.encodings import refuse_binary

# Views under this name hold a digest of a file's size and times, for the files whose text is not stored.
_BY_STAMP = "{} (by stamp)"


def saved_text(call: Call, path: str) -> Document | None:
    """Refuses a file that lspedit does not store: a private, binary or huge one."""
    if document := call.snapshot.saved(path):
        refuse_binary(path, document)
    return document


def note_unstored(call: Call, path: str) -> None:
    """Note that the agent knows a file as it stands, without keeping its text."""
    if stamp := _stamp(call, path):
        call.store.views.put(call.root.absolute(path), _BY_STAMP.format(call.author), View((stamp,)))


def _stamp(call: Call, path: str) -> bytes | None:
    with contextlib.suppress(OSError):
        status = os.stat(call.root.absolute(path))
        return sha256(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ino)).digest()
    return None


def knows_by_stamp(call: Call, path: str) -> bool:
    view = call.store.views.get(call.root.absolute(path), _BY_STAMP.format(call.author))
    return view is not None and view.latest == _stamp(call, path)


def after_read(call: Call, tool: Read) -> Answer:
    path = call.root.resolve(tool.path, call.cwd)
    try:
        document = saved_text(call, call.path(tool.path))
    except Refusal:
        note_unstored(call, path)
        return Answer()
    if document and tool.shown:
        call.show(path, document, lines_seen(tool, document))
    if not is_unsaved(call, path):
        return Answer()
    advice = "lspedit's `read` and `write` work on that text, and other tools cannot change the file until it is saved."
    return Answer(remark=f"lspedit: {path} has unsaved text in the user's editor, which you did not get. {advice}")


def is_unsaved(call: Call, path: str) -> bool:
    try:
        return path in call.snapshot.buffers.unsaved_paths() and call.snapshot.where(path) == "buffer"
    except Refusal as refusal:
        return refusal.code in ("conflict", "busy")


def files_of(call: Call, tool: Tool) -> tuple[list[str], list[str]]:
    """Those that lspedit may store, and the others."""
    paths, unstored = [], []
    for given in paths_of(tool):
        try:
            saved_text(call, path := call.path(given))
            paths.append(path)
        except Refusal:
            unstored.append(call.root.resolve(given, call.cwd))
    return paths, unstored
