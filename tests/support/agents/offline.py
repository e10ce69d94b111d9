"""Runs first in a new network namespace: `offline.py CHANNEL PORT COMMAND...`.

It listens on the loopback port, hands that socket to the test over the descriptor CHANNEL, and becomes the command.
So the test can play the model for a client that reaches nothing else.
"""

import os
import socket
import subprocess
import sys

if __name__ == "__main__":
    channel, port, *command = sys.argv[1:]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": "/usr/sbin:/sbin:/usr/bin:/bin"})
    with socket.socket(fileno=int(channel)) as test, socket.create_server(("127.0.0.1", int(port))) as listener:
        socket.send_fds(test, [b"listening"], [listener.fileno()])
    os.execvp(command[0], command)
