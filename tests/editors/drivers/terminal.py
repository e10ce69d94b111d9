"""Emacs and Helix in a terminal, since both behave differently when no keyboard is attached."""

import contextlib
import json
import os
import pty
import re
import subprocess
import tempfile
import termios
import threading
from pathlib import Path

from editors.drivers.waiting import PATIENCE, until
from support.tools import require

CHECKOUT = Path(__file__).parents[3]
EMACS_SETUP = CHECKOUT / "editors" / "emacs" / "lspedit.el"
STOCK_EGLOT = """(progn (require 'eglot) (push '((prog-mode text-mode) "lspedit" "serve") eglot-server-programs))"""
HELIX_LANGUAGES = (CHECKOUT / "docs" / "editors.md").read_text().split("```toml")[1].split("```")[0]


class Terminal:
    def __init__(self, project, descriptor):
        self.project, self._descriptor, self._output = project, descriptor, bytearray()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._descriptor, 65536):
                self._output += data

    def press(self, keys):
        os.write(self._descriptor, keys.encode())

    def has_shown(self, words):
        """An editor moves its cursor over blanks, so they do not count."""
        drawn = re.sub(r"\x1b\[[0-9;?:<>=]*[ -/]*[@-~]|\s", "", self._output.decode(errors="replace"))
        return words.replace(" ", "") in drawn


@contextlib.contextmanager
def _running(project, command, home):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 220))
    (project.root / ".git").mkdir(exist_ok=True)
    places = {"HOME": home} | {f"XDG_{kind}_HOME": home for kind in ("CONFIG", "CACHE")}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | places | {"TERM": "vt100"}
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=project.root, env=environment, **streams) as process:
        os.close(theirs)
        try:
            yield ours
        finally:
            process.kill()
            os.close(ours)


class Emacs(Terminal):
    def eval(self, form):
        """The value goes by way of a file, since emacsclient garbles a long one."""
        answer = Path(self.address).with_name("answer")
        saving = f"""(let ((value (with-current-buffer (window-buffer) {form})) (coding-system-for-write 'utf-8))
          (with-temp-file "{answer}" (insert (json-encode value))))"""
        command = [require("emacsclient"), "--socket-name", self.address, "--eval", saving]
        subprocess.run(command, check=True, capture_output=True, timeout=PATIENCE)
        return json.loads(answer.read_text())

    def open(self, path):
        self.eval(f'(progn (find-file "{path}") (apply #\'eglot--connect (eglot--guess-contact)) nil)')
        until(lambda: self.eval("(and (eglot-managed-p) t)"))

    def text(self):
        return self.eval("(buffer-substring-no-properties (point-min) (point-max))")

    def messages(self):
        return self.eval('(with-current-buffer "*Messages*" (buffer-string))')


@contextlib.contextmanager
def open_emacs(project, with_setup):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        address = os.path.join(home, "socket")
        start = f"""(progn (setq server-name "{address}" auto-save-default nil create-lockfiles nil)
          (prefer-coding-system 'utf-8) (electric-indent-mode -1) (server-start))"""
        setup = ["--load", EMACS_SETUP] if with_setup else ["--eval", STOCK_EGLOT]
        with _running(project, [Path(require("emacs")).resolve(), "-nw", "-Q", *setup, "--eval", start], home) as ours:
            editor = Emacs(project, ours)
            editor.address = address
            until(lambda: os.path.exists(address))
            yield editor


@contextlib.contextmanager
def open_helix(project, path):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        Path(home, "helix").mkdir()
        Path(home, "helix", "languages.toml").write_text(HELIX_LANGUAGES)
        with _running(project, [Path(require("hx")).resolve(), path], home) as ours:
            yield Terminal(project, ours)
