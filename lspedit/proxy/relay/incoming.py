"""As much of an editor's message as the relay needs to see."""

from typing import Any, NotRequired, TypedDict

import msgspec
from msgspec import Struct

from lspedit.lsp import frames
from lspedit.text.positions import Range


class ContentChange(TypedDict):
    text: str
    range: NotRequired[Range | None]


class TextDocument(Struct, rename="camel", gc=False):
    uri: str
    version: int | None = None
    language_id: str = ""
    text: str | None = None


class Params(Struct, rename="camel", gc=False):
    text_document: TextDocument | None = None
    content_changes: list[ContentChange] | None = None
    item: Any = None


class Incoming(Struct, gc=False):
    id: int | str | None = None
    method: str | None = None
    params: Params | None = None

    @property
    def uri(self) -> str | None:
        """The document that it is about. A step in a call or type hierarchy names it in its item."""
        if self.params is None:
            return None
        if self.params.text_document:
            return self.params.text_document.uri
        uri = self.params.item.get("uri") if isinstance(self.params.item, dict) else None
        return uri if isinstance(uri, str) else None


_decode = msgspec.json.Decoder(Incoming).decode


def incoming(body: bytes) -> Incoming:
    """Parameters of another shape, as a server's own method may have, are left unread. Raises BodyError."""
    try:
        return frames.decoded_by(_decode, body)
    except frames.BodyError:
        envelope = frames.peek(body)
        return Incoming(envelope.id, envelope.method)
