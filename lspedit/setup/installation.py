"""Brings one client's settings to hold lspedit, or not to, and changes nothing that is the user's.

    installation = Installation("codex", Scope())
    installation.install()      # in memory; refuses if a file cannot be parsed
    installation.write()

A receipt in the state folder lists what was added, and which files, folders and objects were made for it. Removal
takes out what it lists and the user has not changed since. Without a receipt, as in a fresh clone of a project, it
takes out what this version would install.
"""

import contextlib
import os
from datetime import datetime
from hashlib import sha256

import msgspec
from msgspec import Struct

from lspedit.documents.root import Root
from lspedit.results import Refusal
from lspedit.settings.folders import private_folder, state_folder
from lspedit.setup.clients import CLIENTS, FALLBACK_PROGRAM, Piece, Scope, program
from lspedit.setup.files import SettingsFile
from lspedit.setup.jsonc import Keys
from lspedit.system.places import state_path


class _Receipt(Struct):
    pieces: list[Piece] = []
    containers: dict[str, list[Keys]] = {}
    files: list[str] = []
    folders: list[str] = []


class Installation:
    def __init__(self, name: str, scope: Scope) -> None:
        self.client, self.scope = CLIENTS[name], scope
        self.wanted = self.client.pieces(scope)
        self.kept: list[Piece] = []
        """Those in whose place something of the user's stands, and stays."""
        self._files: dict[str, SettingsFile] = {}
        place = sha256(os.fsencode(os.path.realpath(self.client.folder(scope)))).hexdigest()[:16]
        self._receipt_file = os.path.join(state_path(), "setup", f"{name}-{place}.json")
        self._receipt = _Receipt()
        with contextlib.suppress(OSError, msgspec.MsgspecError), open(self._receipt_file, "rb") as file:
            self._receipt = msgspec.json.decode(file.read(), type=_Receipt)

    def _file(self, path: str) -> SettingsFile:
        if path not in self._files:
            # A cloned project could link its settings to any file of the user's.
            if self.scope.root and Root(self.scope.root).relative(os.path.realpath(path)) is None:
                raise Refusal("outside", f"{path} was left alone: it links out of the project. Remove the link.")
            self._files[path] = SettingsFile(path)
        return self._files[path]

    @property
    def changed(self) -> list[SettingsFile]:
        return [file for file in self._files.values() if file.is_changed]

    def parts_in(self, file: SettingsFile) -> list[str]:
        return list(dict.fromkeys(piece.part for piece in self.wanted if piece.file == file.path))

    def missing(self) -> list[Piece]:
        return [piece for piece in self.wanted if not self._file(piece.file).rivals(piece)]

    def install(self) -> None:
        receipt = self._receipt
        # What an earlier version installed, or this one from another place.
        self._take_out([piece for piece in receipt.pieces if piece not in self.wanted])
        for piece in self.wanted:
            file = self._file(piece.file)
            if not (rivals := file.rivals(piece)):
                if file.text is None:
                    receipt.files.append(file.path)
                    receipt.folders += file.missing_folders()
                receipt.containers.setdefault(file.path, []).extend(file.add(piece))
                receipt.pieces += [piece] * (piece not in receipt.pieces)
            elif piece.value not in rivals:
                self.kept.append(piece)

    def remove(self) -> None:
        if not self._receipt.pieces:
            self._receipt = self._assumed_receipt()
        self._take_out(list(self._receipt.pieces))
        self.kept = [piece for piece in self.wanted if self._file(piece.file).rivals(piece)]
        for path, made in self._receipt.containers.items():
            file = self._file(path)
            file.prune(made)
            if file.text == "" and path in self._receipt.files:
                file.text = None

    def _assumed_receipt(self) -> _Receipt:
        receipt, folder = _Receipt(), self.client.folder(self.scope)
        for piece in self.wanted:
            if piece.value in self._file(piece.file).rivals(piece):
                receipt.pieces.append(piece)
                receipt.files.append(piece.file)
                holders = [piece.keys[:depth] for depth in range(len(piece.keys) + piece.is_item)]
                receipt.containers.setdefault(piece.file, []).extend(holders)
                inner = piece.file
                while (inner := os.path.dirname(inner)).startswith(folder):
                    receipt.folders.append(inner)
        return receipt

    def _take_out(self, pieces: list[Piece]) -> None:
        for piece in reversed(pieces):
            file = self._file(piece.file)
            if piece.value in file.rivals(piece):
                file.remove(piece)
            self._receipt.pieces.remove(piece)

    def write(self) -> None:
        for file in self.changed:
            file.check_writable()
        try:
            # First, so that whatever part of the rest gets done can be removed.
            if self._receipt.pieces:
                private_folder(os.path.join(state_folder(), "setup"))
                with open(self._receipt_file, "wb") as receipt:
                    receipt.write(msgspec.json.encode(self._receipt))
            for file in self.changed:
                # A client may later put its credentials in a file of the user's own.
                file.write(new_file_mode=0o666 if self.scope.root else 0o600)
        except OSError as error:
            raise Refusal("io", f"{error.filename}: {error.strerror}. Correct that, and run this again.") from error
        if not self._receipt.pieces:
            for folder in sorted(self._receipt.folders, reverse=True):
                with contextlib.suppress(OSError):
                    os.rmdir(folder)
            with contextlib.suppress(FileNotFoundError):
                os.remove(self._receipt_file)


def link_fallback_program() -> bool:
    """Put this lspedit where a project's settings look for it. False on Windows, and if the state is elsewhere."""
    link = os.path.expanduser(FALLBACK_PROGRAM)
    if os.name == "nt" or os.path.realpath(os.path.dirname(link)) != state_folder():
        return False
    if link != program():
        with contextlib.suppress(FileNotFoundError):
            os.remove(link)
        os.symlink(program(), link)
    return True


class ClientState(Struct, omit_defaults=True):
    client: str
    setup: str
    last_fired: str | None = None


def client_states(root: str, last_heard: dict[str, float]) -> list[ClientState]:
    """Every client that `setup` knows, and any other whose hooks have fired."""
    states = []
    for name in dict.fromkeys([*CLIENTS, *last_heard]):
        when = datetime.fromtimestamp(last_heard[name]).astimezone() if name in last_heard else None
        setup = _setup_state(name, root) if name in CLIENTS else "runs Claude Code's hooks"
        states.append(ClientState(name, setup, when.isoformat(timespec="seconds") if when else None))
    return states


def _setup_state(name: str, root: str) -> str:
    found = []
    for scope, whose, option in ((Scope(), "you", ""), (Scope(root), "this project", " --project")):
        try:
            installation = Installation(name, scope)
            missing = installation.missing()
        except Refusal as refusal:
            found.append(refusal.message)
            continue
        if not missing:
            found.append(f"set up for {whose}")
        elif len(missing) < len(installation.wanted):
            parts = " and ".join(dict.fromkeys(piece.part for piece in missing))
            found.append(f"lacks the {parts}: run `lspedit setup {name}{option}`")
    return ", ".join(found) or "not set up"
