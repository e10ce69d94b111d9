"""lspedit's own places, outside every workspace."""

import os

from lspedit.results import STATE_ADVICE, Refusal
from lspedit.system.paths import is_own, real_path
from lspedit.system.places import state_path


def state_folder() -> str:
    """The state's folder, which exists."""
    return private_folder(real_path(state_path()))


def private_folder(folder: str) -> str:
    """Make a folder that only this user can enter. One that is there keeps its mode, so each file is private too."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        if not is_own(os.stat(folder)):
            raise Refusal("io", f"{folder} belongs to another user. Ask the user to give lspedit one of their own.")
    except OSError as error:
        raise Refusal("io", f"lspedit cannot keep its state in {folder}: {error.strerror}. {STATE_ADVICE}") from error
    return folder
