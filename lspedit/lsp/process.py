"""A language server's process, as a stream of frames in each direction.

A server that insists on UTF-8 or UTF-32 columns is made to look like one that counts UTF-16 units, as it was asked to.
"""

import os
import threading
from collections.abc import Mapping
from typing import Any

from lspedit.lsp import frames
from lspedit.lsp.catalog import ServerSpec
from lspedit.lsp.codes import SYNC_FULL
from lspedit.lsp.frames import FrameWriter, read_frame
from lspedit.lsp.listing import as_on_disk
from lspedit.lsp.packages import environment
from lspedit.lsp.programs import refuse_if_barred
from lspedit.lsp.uris import path_of
from lspedit.results import Refusal
from lspedit.system.processes import Child
from lspedit.text.document import EMPTY, Document, Edit
from lspedit.text.positions import Encoding, Position, Positions

_STDERR_KEPT = 2000
Texts = Mapping[str, Document]

# These come back to the server as it wrote them.
_OPAQUE = ("data", "arguments")


class Process(Child):
    def __init__(self, spec: ServerSpec) -> None:
        """Start a server, or refuse with `no_server`."""
        if spec.barred_by:
            refuse_if_barred(spec.name, *spec.barred_by)
        try:
            super().__init__(spec.command, spec.cwd, os.environ | environment(spec.watching, spec.root) | spec.env)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise Refusal("no_server", f"{spec.command[0]} cannot be started: {cause}. {spec.remedy}") from None
        self.name = spec.name
        self.writer = FrameWriter(self.stdin.fileno())
        self._stderr_tail = b""
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()

    def send(self, body: bytes) -> None:
        """Never waits. A server that is gone shows as the end of `receive`."""
        self.writer.write(body)

    def receive(self) -> bytes | None:
        """The next frame, or None once the server is gone. For one thread only. Raises FrameError."""
        return read_frame(self.stdout)

    def stop(self, grace: float = 0) -> int:
        self.writer.close()
        return super().stop(grace)

    def describe_exit(self) -> str:
        """How a server that has closed its output ended, for a message. Stops what is left of it."""
        status = self.stop(grace=0.5)
        self.stdout.close()
        self._stderr_reader.join(0.5)
        ending = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        said = " ".join(self._stderr_tail.decode(errors="replace").split())[-400:]
        return f"{self.name} {ending}" + (f" ({said})" if said else "")

    def _read_stderr(self) -> None:
        with self.stderr:
            while chunk := os.read(self.stderr.fileno(), 65536):
                self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_KEPT:]


class RecodedProcess(Process):
    """For a server that counts UTF-16 units, every frame passes as it is."""

    def __init__(self, spec: ServerSpec) -> None:
        super().__init__(spec)
        self._is_initialized = False
        self._encoding: Encoding | None = None
        self._texts: Texts = {}
        self._uri = ""
        """The document that was named last. A resolve names none."""
        self._asked: dict[str, tuple[Texts, str]] = {}

    def send(self, body: bytes) -> None:
        super().send(self._for_server(frames.decode(body), self._encoding) if self._encoding else body)

    def receive(self) -> bytes | None:
        body = super().receive()
        if body is None or (self._is_initialized and not self._encoding):
            return body
        try:
            message = frames.decode(body)
        except frames.BodyError:
            return body
        if self._encoding:
            asked = None if "method" in message else self._asked.pop(str(message.get("id")), None)
            texts, uri = asked or (self._texts, "")
            return frames.encode(_Recoder(texts, self._encoding, "utf-16").recoded(message, uri))
        self._is_initialized = "method" not in message
        match message:
            case {"result": {"capabilities": {"positionEncoding": "utf-8" | "utf-32" as encoding} as offers}}:
                self._encoding = encoding
                _offer_utf_16(offers)
                return frames.encode(message)
        return body

    def _for_server(self, message: frames.Json, encoding: Encoding) -> bytes:
        self._uri = uri = _uri_in(message.get("params")) or self._uri
        match message:
            case {"params": {"textDocument": {"text": str(text)}} | {"contentChanges": [*_, {"text": str(text)}]}}:
                self._texts = {**self._texts, _key(uri): Document(text.encode())}
            case {"method": "textDocument/didClose"}:
                self._texts = {key: text for key, text in self._texts.items() if key != _key(uri)}
            case {"method": _, "id": id_}:
                self._asked[str(id_)] = self._texts, uri
        return frames.encode(_Recoder(self._texts, "utf-16", encoding).recoded(message, uri))


def _offer_utf_16(offers: frames.Json) -> None:
    """Changes by range, and semantic tokens, hold columns that cannot be converted one by one."""
    sync = offers.get("textDocumentSync")
    offers["textDocumentSync"] = sync | {"change": SYNC_FULL} if isinstance(sync, dict) else SYNC_FULL
    offers["positionEncoding"] = "utf-16"
    offers.pop("semanticTokensProvider", None)


class _Recoder:
    def __init__(self, texts: Texts, source: Encoding, target: Encoding) -> None:
        self._texts = dict(texts)
        self._source = source
        self._target = target

    def recoded(self, value: Any, uri: str) -> Any:
        """Some JSON with its positions converted, each in the document that is named nearest to it."""
        match value:
            case list():
                return [self.recoded(each, uri) for each in value]
            case {"line": int(line), "character": int(character)}:
                return value | {"character": self._column(uri, {"line": line, "character": character})}
            case {"kind": "rename", "oldUri": str(old), "newUri": str(new)}:
                self._texts[_key(new)] = self._text(old)
            case {"textDocument": {"uri": str(edited)}, "edits": list(edits)}:
                step = value | {"edits": self.recoded(edits, edited)}
                # A later step counts its columns in the text that this one leaves.
                positions = Positions(self._text(edited), self._source)
                made = (Edit(*positions.span(edit["range"]), edit.get("newText", "").encode()) for edit in edits)
                self._texts[_key(edited)] = positions.document.edited(sorted(made, key=lambda edit: edit[:2]))
                return step
            case dict():
                own = _uri_in(value) or uri
                return {
                    key: self._field(key, each, uri if key == "originSelectionRange" else own)
                    for key, each in value.items()
                }
        return value

    def _field(self, key: str, value: Any, uri: str) -> Any:
        if key == "documentChanges":
            return _Recoder(self._texts, self._source, self._target).recoded(value, uri)
        if key == "changes" and isinstance(value, dict):
            return {edited: self.recoded(edits, edited) for edited, edits in value.items()}
        return value if key in _OPAQUE else self.recoded(value, uri)

    def _column(self, uri: str, position: Position) -> int:
        text = self._text(uri)
        if not 0 <= position["line"] < text.line_count:
            return position["character"]
        offset = Positions(text, self._source).offset(position)
        return Positions(text, self._target).position(offset)["character"]

    def _text(self, uri: str) -> Document:
        if (key := _key(uri)) not in self._texts:
            self._texts[key] = as_on_disk(key) or EMPTY
        return self._texts[key]


def _key(uri: str) -> str:
    return path_of(uri) or uri


def _uri_in(value: Any) -> str | None:
    match value:
        case {"uri": str(uri)} | {"targetUri": str(uri)} | {"textDocument": {"uri": str(uri)}}:
            return uri
        case {"item": {"uri": str(uri)}} | {"from": {"uri": str(uri)}}:
            return uri
    return None
