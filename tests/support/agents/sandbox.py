"""A user's machine in small: a scratch home and a project, with no inherited variable and no network but loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

CLIENTS = Path(__file__).parents[3] / ".tools" / "clients" / "bin"
LSPEDIT = Path(sys.executable).with_name("lspedit")
MODEL_PORT = 8400
_UNSHARE = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]


class Sandbox:
    """lspedit is not on its PATH, as it is not for a client that a desktop starts."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home, self.root = self.folder / "home", self.folder / "my project"
        for each in (self.home, self.root, self.folder / "tmp"):
            each.mkdir(parents=True, exist_ok=True)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "PWD": str(self.root),
            "PATH": f"{CLIENTS}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
        }

    def start(self, command, environment=(), **options):
        """A command in a namespace of its own, and a socket that listens on the model's port there."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                launcher = [sys.executable, "-IS", Path(__file__).with_name("offline.py"), theirs.fileno(), MODEL_PORT]
                process = subprocess.Popen(
                    [str(word) for word in (*_UNSHARE, *launcher, *command)],
                    env=self.environment | dict(environment),
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                    **{"cwd": self.root, "stdin": subprocess.DEVNULL} | options,
                )
            _, (listener,), _, _ = socket.recv_fds(ours, 64, 1)
        return process, socket.socket(fileno=listener)

    def run(self, *command, environment=(), stdin="", **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process, listener = self.start(command, environment, text=True, **pipes, **options)
        listener.close()
        printed = process.communicate(stdin, timeout=60)
        return subprocess.CompletedProcess(command, process.returncode, *printed)

    def lspedit(self, *arguments, **options):
        """What a command of lspedit prints. It must succeed."""
        done = self.run(LSPEDIT, *arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self):
        script = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm work"
        subprocess.run(script, shell=True, cwd=self.root, env=self.environment, check=True)

    def __setitem__(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def __getitem__(self, path):
        """A project file's text, or None."""
        return (self.root / path).read_bytes().decode() if (self.root / path).exists() else None
