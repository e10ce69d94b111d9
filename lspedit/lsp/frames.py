"""LSP's base protocol: bodies of raw bytes under a Content-Length header, and the JSON in them."""

import re
from collections.abc import Callable
from typing import IO, Any

import msgspec

from lspedit.limits import FRAME_BYTES, MEGABYTE
from lspedit.system.pipes import PipeWriter

Json = dict[str, Any]

_HEADER_LINES = 32
_HEADER_LINE_BYTES = 1024
_ESCAPE = re.compile(rb"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w)|.)", re.DOTALL)


class FrameError(Exception):
    """The stream cannot be read any further."""


class BodyError(Exception):
    """One frame holds no message. The next can still be read."""


def read_frame(stream: IO[bytes]) -> bytes | None:
    """The next body from a buffered, blocking stream, or None at its end."""
    length = None
    for _ in range(_HEADER_LINES):
        line = stream.readline(_HEADER_LINE_BYTES)
        if not line and length is None:
            return None
        if not line.strip():
            if length is not None:
                return _read_body(stream, length)
            continue
        name, colon, value = line.partition(b":")
        if not colon or not name.replace(b"-", b"").isalnum():
            raise FrameError(f"expected a Content-Length header, not {line[:80].decode(errors='replace')!r}")
        if name.lower() == b"content-length":
            if not value.strip().isdigit():
                raise FrameError(f"Content-Length is {value.strip()[:80].decode(errors='replace')!r}, not a number")
            length = int(value)
    raise FrameError("a frame has no Content-Length header, or its headers do not end")


def _read_body(stream: IO[bytes], length: int) -> bytes:
    if length > FRAME_BYTES:
        raise FrameError(f"a frame of {length} bytes is over the limit of {FRAME_BYTES // MEGABYTE} MB")
    body = stream.read(length)
    if len(body) < length:
        raise FrameError(f"the stream ended after {len(body)} of a frame's {length} bytes")
    return body


class FrameWriter(PipeWriter):
    def write(self, body: bytes) -> None:
        self.put(b"Content-Length: %d\r\n\r\n" % len(body), body)


class Envelope(msgspec.Struct, gc=False):
    """A request has both, a notification only a method, and a response only an id."""

    id: int | str | None = None
    method: str | None = None


_decode_envelope = msgspec.json.Decoder(Envelope).decode
_decode_message = msgspec.json.Decoder(Json).decode
encode = msgspec.json.Encoder().encode


def peek(body: bytes) -> Envelope:
    """A message's id and method, without building the rest."""
    return decoded_by(_decode_envelope, body)


def decode(body: bytes) -> Json:
    return decoded_by(_decode_message, body)


def decoded_by[T](decoder: Callable[[bytes], T], body: bytes) -> T:
    """Run a msgspec decoder. A lone surrogate or a byte that is not UTF-8 becomes U+FFFD."""
    try:
        try:
            return decoder(body)
        except ValueError:
            mended = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], body)
            return decoder(mended.decode(errors="replace").encode())
    except RecursionError:
        raise BodyError("a message is nested too deeply") from None
    except ValueError as error:
        raise BodyError(f"a frame holds no JSON-RPC message ({error})") from None


def request(id_: int | str, method: str, params: Any = None) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id_, "method": method} | ({} if params is None else {"params": params}))


def notification(method: str, params: Any = None) -> bytes:
    return encode({"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params}))


def response(id_: int | str | None, result: Any) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id_, "result": result})


def error_response(id_: int | str | None, code: int, message: str) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id_, "error": {"code": code, "message": message}})
