"""Pulls of diagnostics that one backend had not answered when those of the others went to the editor."""

from collections.abc import Mapping

from lspedit.lsp.uris import canonical
from lspedit.proxy.buffers.mirror import Mirror, Moment, Seen
from lspedit.proxy.editor import Editor
from lspedit.proxy.peer import Reply
from lspedit.proxy.relay.backend import Backend


class LatePulls:
    """When the answer comes the editor is told to pull again, and that pull uses it instead of asking anew."""

    def __init__(self, editor: Editor, mirror: Mirror) -> None:
        self._editor = editor
        self._mirror = mirror
        self._kept: dict[str, tuple[Seen | None, Mapping[Backend, Reply]]] = {}

    def keep(self, uri: str, moment: Moment, late: Mapping[Backend, Reply]) -> None:
        if late:
            self._kept[uri] = moment.seen.get(canonical(uri) or uri), late
        for reply in late.values():
            reply.add_done_callback(lambda done: None if done.cancelled() else self._editor.refresh("diagnostics"))

    def under_way(self, uri: str) -> Mapping[Backend, Reply]:
        """Those that are still for the document's current version."""
        seen, late = self._kept.pop(uri, (None, {}))
        if (buffer := self._mirror.buffers.get(uri)) and buffer.seen == seen:
            return late
        for reply in late.values():
            reply.cancel()
        return {}
