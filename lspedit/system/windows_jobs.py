"""How Windows ties a process to its parent, with a job object, and how it lets one go."""

import _winapi
import contextlib
import ctypes
import subprocess
from collections.abc import Mapping, Sequence
from ctypes.wintypes import DWORD, HANDLE, INT, LPCWSTR, LPVOID
from typing import Any

from lspedit.system.win32 import function

_SUSPENDED = 0x4
_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000

_new_job = function("kernel32", "CreateJobObjectW", LPVOID, LPCWSTR, returns=HANDLE)
_set_limits = function("kernel32", "SetInformationJobObject", HANDLE, INT, LPVOID, DWORD)
_assign = function("kernel32", "AssignProcessToJobObject", HANDLE, HANDLE)
_resume = function("ntdll", "NtResumeProcess", HANDLE, returns=ctypes.c_uint64)


class Group:
    """A process with all that it starts. They are killed when the job's one handle closes, as it does at any exit."""

    def start(self, command: Sequence[str], env: Mapping[str, str], **options: Any) -> subprocess.Popen[bytes]:
        self._jobs = [job := _new_job(None, None)]
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.end)
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose flags follow two time limits.
            limits = (ctypes.c_uint64 * 18)(0, 0, _KILL_ON_CLOSE)
            _set_limits(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            # npm's launchers are scripts, and the shell would look for `node` in the working folder first.
            env = {**env, "NoDefaultCurrentDirectoryInExePath": "1"}
            # Suspended, it cannot start a child before it is in the job.
            flags = _SUSPENDED | subprocess.CREATE_NO_WINDOW
            process = subprocess.Popen(command, env=env, **options, creationflags=flags)
            on_failure.callback(process.kill)
            handle = int(process._handle)  # type: ignore[attr-defined]
            _assign(job, handle)
            _resume(handle)
            on_failure.pop_all()
        return process

    def end(self) -> None:
        with contextlib.suppress(IndexError):
            _winapi.CloseHandle(self._jobs.pop())


def detach(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """With a hidden console of its own, so that no program that it runs opens a window."""
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        return subprocess.Popen(command, **options, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except PermissionError:
        # The caller's job lets no process leave it. The service then ends with that job, and the next call starts one.
        return subprocess.Popen(command, **options, creationflags=flags)
