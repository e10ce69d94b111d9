"""The projects whose code and configuration the user lets lspedit run."""

import contextlib
import os
from hashlib import sha256

from lspedit.settings.folders import private_folder, state_folder
from lspedit.system.locks import open_privately
from lspedit.system.paths import is_own
from lspedit.system.places import state_path

_FOLDER = "trusted"


def _marker(root: str) -> str:
    return os.path.join(state_path(), _FOLDER, sha256(os.fsencode(root)).hexdigest())


def is_trusted(root: str) -> bool:
    """Trust names one root. A repository that is cloned inside it later is not trusted."""
    with contextlib.suppress(OSError):
        # The state folder may be one that other users can write to.
        return is_own(os.lstat(_marker(root)))
    return False


def trust(root: str) -> None:
    private_folder(os.path.join(state_folder(), _FOLDER))
    with open(_marker(root), "wb", opener=open_privately) as marker:
        marker.write(os.fsencode(root))


def revoke(root: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(_marker(root))
