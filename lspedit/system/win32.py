"""Calls into Windows that Python does not wrap."""

import ctypes
from collections.abc import Callable
from ctypes.wintypes import BOOL, HANDLE
from typing import Any

INVALID_HANDLE = HANDLE(-1).value


def function(library: str, name: str, *parameters: Any, returns: Any = BOOL) -> Callable[..., Any]:
    """A function that raises OSError where it would return false or no handle."""

    def checked(result: Any, *_: object) -> Any:
        if not result or result == INVALID_HANDLE:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    found = ctypes.WinDLL(library, use_last_error=True)[name]
    found.argtypes, found.restype = parameters, returns
    if returns in (BOOL, HANDLE):
        found.errcheck = checked
    return found
