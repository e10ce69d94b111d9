"""What the system's errors mean, and waiting for those that pass."""

import errno
import os
import time
lazy import ctypes
lazy from collections.abc import Callable, Iterator

UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM, errno.EXDEV)
"""The file system cannot do this, or not to this file."""

# Access denied, and a sharing violation.
_IN_USE_ON_WINDOWS = (5, 32)
_IN_USE_SECONDS = 2
_LONGEST_ON_WINDOWS = 260


def attempts(seconds: float) -> Iterator[None]:
    """Yields at once, and then after short pauses until the time is up."""
    yield
    deadline, pause = time.monotonic() + seconds, 0.0002
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 0.005)
        yield


def is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE_ON_WINDOWS


def is_too_long(error: OSError) -> bool:
    """Unless long paths are switched on, Windows says of one that it does not exist."""
    longest = max(len(str(each)) for each in (error.filename, error.filename2))
    return os.name == "nt" and error.errno == errno.ENOENT and longest >= _LONGEST_ON_WINDOWS


def patiently(action: Callable[..., object], *paths: str) -> None:
    """Rename or delete a file. Windows refuses while a program has it open, as virus scanners do for a moment."""
    for _ in attempts(_IN_USE_SECONDS):
        try:
            action(*paths)
            return
        except PermissionError as error:
            if not is_in_use(error):
                raise
    action(*paths)


def checked(result: int) -> None:
    """Raise the error of a C library function that has failed."""
    if result:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
