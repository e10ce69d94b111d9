"""A real server whose answers to one method are replaced. Usage: garbling_server.py FILE COMMAND...

FILE holds [method, answer] as JSON, and is read anew for each answer.
"""

import json
import subprocess
import sys
import threading
from pathlib import Path

from lspedit.lsp import frames

server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
to_server, to_client, methods = frames.FrameWriter(server.stdin.fileno()), frames.FrameWriter(1), {}


def relay_answers():
    while body := frames.read_frame(server.stdout):
        message = frames.decode(body)
        method, answer = json.loads(Path(sys.argv[1]).read_text())
        is_garbled = "method" not in message and methods.get(message["id"]) == method
        to_client.write(frames.response(message["id"], answer) if is_garbled else body)


threading.Thread(target=relay_answers, daemon=True).start()
while body := frames.read_frame(sys.stdin.buffer):
    message = frames.decode(body)
    if "method" in message and "id" in message:
        methods[message["id"]] = message["method"]
    to_server.write(body)
server.kill()
