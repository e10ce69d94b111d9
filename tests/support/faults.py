"""Runs a commit, and makes something happen at a chosen moment of it."""

import errno
import inspect
import os
import pickle
import signal
import sys
import traceback
from contextlib import contextmanager

from lspedit.documents.commit import intent
from lspedit.documents.commit.transaction import commit
from lspedit.store.journal import Source
from lspedit.system.files import system
from lspedit.text.change import Change
from lspedit.text.diff import between
from lspedit.text.document import Document
from support.tools import require_posix

_CHANGING = {"link", "rename", "unlink", "mkdir", "rmdir", "chmod", "write", "truncate", "fsync", "fcntl"}
_WRITERS = tuple(os.path.dirname(inspect.getfile(each)) for each in (commit, system))
_THROUGH_CTYPES = {each.__code__ for each in (system.exchange, system.rename_if_free, system.replace)}


def failing(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


def edit(path, old, new, moved_to=None):
    """One file's change, from one text to another. None stands for no file."""
    return between(path, *(None if text is None else Document(text.encode()) for text in (old, new)), moved_to)


@contextmanager
def watching(see):
    """Call `see` with the name of each call that changes the file system, just before it. Yields those names."""
    found = []

    def profile(frame, event, function):
        if frame.f_code is system.end_lease.__code__:
            return
        if event == "c_call" and function.__name__ in _CHANGING and frame.f_code.co_filename.startswith(_WRITERS):
            found.append(function.__name__)
            see(function.__name__)
        elif event == "call" and frame.f_code in _THROUGH_CTYPES:
            see(frame.f_code.co_name)

    sys.setprofile(profile)
    try:
        yield found
    finally:
        sys.setprofile(None)


def at(*moments):
    """For `watching`: (name, n, action) acts before the nth call of that name; a name of None counts them all."""
    seen = []

    def see(called):
        seen.append(called)
        for name, number, action in moments:
            if name in (None, called) and number == (seen.count(name) if name else len(seen)):
                action()

    return see


def land(project, *files, see=lambda name: None, operation="write"):
    with project.workspace.calling() as call:
        for file in files:
            assert call.snapshot.document(file.path) == file.before
        with watching(see) as found:
            source = Source(operation, "python", "tester")
            done = commit(Change(files), call.snapshot, call.store, source, restores=operation == "undo")
    is_on_disk = any(call.snapshot.where(file.path) == "disk" for file in files)
    assert found or not is_on_disk, f"No call that changes the file system was seen in {_WRITERS}"
    return done


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def in_child(project, action):
    """What a function returns in a process of its own, or "killed"."""
    require_posix("fork")
    project.close()
    heard, say = os.pipe()
    if not (pid := os.fork()):
        try:
            os.write(say, pickle.dumps(action()))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(say)
    with open(heard, "rb") as pipe:
        answer = pipe.read()
    return "killed" if os.WIFSIGNALED(os.waitpid(pid, 0)[1]) else pickle.loads(answer)


def everything(project):
    """The tree with its folders and modes."""
    modes = {str(path.relative_to(project.root)): path.lstat().st_mode for path in project.root.rglob("*")}
    return project.tree(), modes


def remembered(project, path):
    """The text of each version in a file's history, newest first."""
    versions = project.workspace.history(path=path, limit=1000).versions
    return [project.workspace.history(path=path, tag=version.tag).files[0].text for version in versions]


def lacking(monkeypatch, what):
    """Make Linux do without some of "exchange", "lease" and "link", as macOS and other file systems do."""
    if "exchange" in what:
        monkeypatch.setattr(system.kernel, "_rename", failing(errno.EINVAL))
    if "lease" in what:
        monkeypatch.setattr(system, "lease", lambda descriptor, against_readers=False: False)
        monkeypatch.setattr(intent, "_SAVER_SECONDS", 0)
    if "link" in what:
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
