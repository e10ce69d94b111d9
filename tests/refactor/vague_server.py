"""A server as a careless one may be: it publishes nothing, and leads every word to the start of the second line."""

import sys

from lspedit.lsp import frames

out, start = frames.FrameWriter(1), {"line": 1, "character": 0}
while body := frames.read_frame(sys.stdin.buffer):
    message = frames.decode(body)
    if message.get("method") == "initialize":
        out.write(frames.response(message["id"], {"capabilities": {"definitionProvider": True}}))
    elif message.get("method") == "textDocument/definition":
        place = {"uri": message["params"]["textDocument"]["uri"], "range": {"start": start, "end": start}}
        out.write(frames.response(message["id"], [place]))
    elif "id" in message:
        out.write(frames.error_response(message["id"], -32601, "unknown"))
