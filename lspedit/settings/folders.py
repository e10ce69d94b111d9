"""lspedit's own places, outside every workspace."""

import os

from lspedit.results import STATE_ADVICE, Refusal


def state_path() -> str:
    """Where the history, trust and sockets are kept."""
    if named := os.environ.get("LSPEDIT_STATE_DIR"):
        return named
    import platformdirs

    return platformdirs.user_state_dir("lspedit", appauthor=False)


def state_folder() -> str:
    """The state's folder, which exists."""
    return private_folder(os.path.realpath(state_path()))


def private_folder(folder: str) -> str:
    """Make a folder that only this user can enter. One that is there keeps its mode, so each file is private too."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        if os.name == "posix" and os.stat(folder).st_uid != os.getuid():
            raise Refusal("io", f"{folder} belongs to another user. Ask the user to give lspedit one of their own.")
    except OSError as error:
        raise Refusal("io", f"lspedit cannot keep its state in {folder}: {error.strerror}. {STATE_ADVICE}") from error
    return folder


def user_configuration_file() -> str:
    if named := os.environ.get("LSPEDIT_CONFIG"):
        return os.path.abspath(named)
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("lspedit", appauthor=False), "config.toml")
