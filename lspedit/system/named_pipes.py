"""The streams under `sockets` on Windows: named pipes that only this user can open, and only from this machine.

A pipe has a random name, which is written in the file that stands for the socket. Any user can list the pipes, and
could take the name of one that has ended, so a client checks whose pipe it has reached before it sends anything.
"""

import _winapi
import ctypes
import errno
import os
from ctypes import byref
from ctypes.wintypes import BOOL, DWORD, HANDLE, INT, LPCWSTR, LPVOID, LPWSTR
from functools import cache
from typing import Any

from lspedit.system.errors import attempts
from lspedit.system.opening import open_descriptor
from lspedit.system.win32 import function

_PREFIX = "\\\\.\\pipe\\lspedit-"
_BUFFER_BYTES = 1 << 20
_LOCAL_CLIENTS_ONLY = 0x8
# The pipe's maker may learn who the client is, and may not act as that user.
_IDENTIFY_ONLY = 0x00110000
_TOKEN_QUERY, _TOKEN_USER, _KERNEL_OBJECT, _OWNER = 0x8, 1, 6, 0x1

_open_token = function("advapi32", "OpenProcessToken", HANDLE, DWORD, LPVOID)
_token_information = function("advapi32", "GetTokenInformation", HANDLE, INT, LPVOID, DWORD, LPVOID)
_sid_as_text = function("advapi32", "ConvertSidToStringSidW", LPVOID, LPVOID)
_descriptor_from_text = function(
    "advapi32", "ConvertStringSecurityDescriptorToSecurityDescriptorW", LPCWSTR, DWORD, LPVOID, LPVOID
)
_security = function("advapi32", "GetSecurityInfo", HANDLE, INT, DWORD, *[LPVOID] * 5, returns=DWORD)
_free = function("kernel32", "LocalFree", LPVOID, returns=None)


class Stream:
    def __init__(self, pipe: int, seconds: float | None) -> None:
        self._pipe, self._seconds = pipe, seconds

    def write(self, data: bytes) -> None:
        if not _ends(_winapi.WriteFile(self._pipe, data, overlapped=True)[0], self._seconds):
            raise TimeoutError("timed out")

    def read(self, most: int) -> bytes:
        try:
            reading = _winapi.ReadFile(self._pipe, most, overlapped=True)[0]
            if not _ends(reading, self._seconds):
                raise TimeoutError("timed out")
        except BrokenPipeError:
            return b""
        return reading.getbuffer() or b""

    def is_readable(self, seconds: float = 0) -> bool:
        try:
            # A read of no bytes ends when there are some, and takes none.
            waits = seconds and not _winapi.PeekNamedPipe(self._pipe)[0]
            if waits:
                _ends(_winapi.ReadFile(self._pipe, 0, overlapped=True)[0], seconds)
            return bool(_winapi.PeekNamedPipe(self._pipe)[0])
        except OSError:
            return True

    def is_writable(self) -> bool:
        """Windows does not say. The buffer holds far more notes of progress than the longest call sends."""
        return True

    def close(self) -> None:
        if pipe := self._pipe:
            self._pipe = 0
            _winapi.CloseHandle(pipe)

    __del__ = close


def open_stream(path: str, seconds: float) -> int:
    with open(open_descriptor(path, os.O_RDONLY), "rb") as file:
        name = _PREFIX + file.read().hex()
    access, options = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, _winapi.FILE_FLAG_OVERLAPPED | _IDENTIFY_ONLY
    for _ in attempts(seconds):
        try:
            pipe = _winapi.CreateFile(name, access, 0, 0, _winapi.OPEN_EXISTING, options, 0)
        except OSError as error:
            if error.winerror != _winapi.ERROR_PIPE_BUSY:
                raise
        else:
            if _owner(pipe) == _user():
                return pipe
            _winapi.CloseHandle(pipe)
            raise PermissionError(errno.EACCES, "The pipe belongs to another user")
    raise TimeoutError("timed out")


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", DWORD), ("descriptor", LPVOID), ("is_inherited", BOOL))


class Acceptor:
    """One instance of the pipe is always waiting, so its name is never free for another user to take."""

    def __init__(self, path: str) -> None:
        _descriptor_from_text(f"O:{_user()}D:P(A;;GA;;;{_user()})", 1, byref(descriptor := LPVOID()), None)
        self._security = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
        self._name = _PREFIX + (random := os.urandom(16)).hex()
        self._waiting = self._new_instance(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
        with open(path, "xb") as file:
            file.write(random)

    def accept(self, seconds: float | None) -> int | None:
        try:
            if not _ends(_winapi.ConnectNamedPipe(self._waiting, overlapped=True), seconds):
                return None
        except BrokenPipeError:
            # The client has come and gone. What it sent can still be read.
            pass
        connected, self._waiting = self._waiting, self._new_instance()
        return connected

    def _new_instance(self, options: int = 0) -> int:
        return _winapi.CreateNamedPipe(
            self._name,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | options,
            _LOCAL_CLIENTS_ONLY,
            _winapi.PIPE_UNLIMITED_INSTANCES,
            _BUFFER_BYTES,
            _BUFFER_BYTES,
            0,
            ctypes.addressof(self._security),
        )


def _ends(operation: Any, seconds: float | None) -> bool:
    """Whether an overlapped operation ends in time. Otherwise it is cancelled."""
    try:
        # Unlike a wait for a single object, this one lets Ctrl-C through.
        _winapi.WaitForMultipleObjects(
            [operation.event], False, _winapi.INFINITE if seconds is None else int(seconds * 1000)
        )
    finally:
        operation.cancel()
        _, status = operation.GetOverlappedResult(True)
    return bool(status != _winapi.ERROR_OPERATION_ABORTED)


@cache
def _user() -> str:
    _open_token(_winapi.GetCurrentProcess(), _TOKEN_QUERY, byref(token := HANDLE()))
    _token_information(token, _TOKEN_USER, user := (LPVOID * 16)(), ctypes.sizeof(user), byref(DWORD()))
    _winapi.CloseHandle(token.value or 0)
    return _as_text(user[0])


def _owner(pipe: int) -> str | None:
    owner, descriptor = LPVOID(), LPVOID()
    if _security(pipe, _KERNEL_OBJECT, _OWNER, byref(owner), None, None, None, byref(descriptor)):
        return None
    try:
        return _as_text(owner) if owner else None
    finally:
        _free(descriptor)


def _as_text(sid: object) -> str:
    _sid_as_text(sid, byref(text := LPWSTR()))
    try:
        return text.value or ""
    finally:
        _free(text)
