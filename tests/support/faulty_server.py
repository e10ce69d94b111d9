"""A server for the faults that a real one cannot be made to show. Usage: faulty_server.py FAULT COUNTER_FILE

It answers `hover` with the text that it holds for the document, unless its fault strikes first.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from lspedit.lsp import frames

MALFORMED = {
    "sends-no-json": b"<html>",
    "sends-half-a-reply": b'{"id": ID, "result": [',
    "sends-a-bare-error": b'{"id": ID, "error": "no luck"}',
    "publishes-no-uri": b'{"method": "textDocument/publishDiagnostics", "params": {"diagnostics": []}}',
}

fault, counter = sys.argv[1], Path(sys.argv[2])
with counter.open("a") as starts:
    starts.write(f"{os.getpid()}\n")
is_first_start = len(counter.read_text().split()) == 1
out, texts, asked = frames.FrameWriter(1), {}, 0

if fault == "has-a-child":
    counter.with_suffix(".child").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
if fault == "never-starts":
    sys.exit("the licence has expired")
if fault == "prints-a-banner":
    print("Welcome!", flush=True)
if fault == "starts-slowly":
    while not counter.with_suffix(".go").exists():
        time.sleep(0.01)

while body := frames.read_frame(sys.stdin.buffer):
    message = frames.decode(body)
    method, params = message.get("method"), message.get("params")
    if method == "initialize":
        out.write(frames.response(message["id"], {"capabilities": {}}))
    elif method == "textDocument/didOpen":
        texts[params["textDocument"]["uri"]] = params["textDocument"]["text"]
    elif method == "textDocument/didChange":
        texts[params["textDocument"]["uri"]] = params["contentChanges"][0]["text"]
    elif method == "textDocument/diagnostic":
        out.write(frames.response(message["id"], ["no report"]))
    elif method == "textDocument/hover":
        asked += 1
        if fault == "crashes" or (fault == "crashes-once" and is_first_start):
            sys.exit("out of memory")
        if fault == "hangs-once" and is_first_start:
            time.sleep(600)
        if fault == "is-slow":
            time.sleep(0.05)
        if fault in MALFORMED:
            out.write(MALFORMED[fault].replace(b"ID", b"%d" % message["id"]))
        elif fault == "declines":
            out.write(frames.error_response(message["id"], -32803, "no symbol here"))
        elif fault == "is-modified" and asked < 3:
            out.write(frames.error_response(message["id"], -32801, "content modified"))
        else:
            out.write(frames.response(message["id"], texts.get(params["textDocument"]["uri"])))
