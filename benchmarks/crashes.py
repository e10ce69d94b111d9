"""Interrupts commits, and counts the torn trees and stray files that the next call leaves.

A change of 60 files is killed at random moments. Then strace fails each system call of a smaller commit in turn,
SQLite's among them, and kills the process at each. Both changes hold every kind of step.

    python benchmarks/crashes.py [--kills 200] [--every 1] [--without exchange,lease]

Windows has no strace, so there the smaller commit is killed before each call that it makes to change the file system.
"""

import argparse
import collections
import ctypes
import itertools
import multiprocessing
import os
import random
import re
import signal
import subprocess
import sys
import time
import traceback

from scratch import scratch_folder, switch_off

import lspedit
from lspedit.documents.commit.transaction import commit
from lspedit.store.journal import Source
from lspedit.system.files import system
from lspedit.text.change import Change
from lspedit.text.diff import between
from lspedit.text.document import Document

APPLIED, REFUSED, INTERRUPTED, TRACEBACK = range(4)
PR_SET_PTRACER = 0x59616D61
TRACED = "%file,%desc,getppid"


def lay_out(root, size):
    """Make the files of a change, and return it."""
    files = []
    for number in range(size):
        name, moved, kind = f"folder{number % 2}/file{number}.txt", f"moved/{number}.txt", number % 6
        old = Document("".join(f"line {line} of {number}\n" for line in range(1000)).encode())
        new = Document(b"a new first line\n" + old.data)
        if kind == 0:
            files.append(between(f"new/deep/{number}.txt", None, new))
            continue
        files.append(between(name, old, *[(new,), (new,), (None,), (old, moved), (new, moved)][kind - 1]))
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(old.data)
        file.chmod(0o750)
        if kind == 1:
            file.with_suffix(".twin").hardlink_to(file)
    return Change(tuple(files))


def tree(root):
    """Every file and folder, with its mode, and each file's bytes and number of names."""
    return {
        str(path.relative_to(root)): (path.stat().st_mode, path.is_file() and (path.read_bytes(), path.stat().st_nlink))
        for path in root.rglob("*")
    }


def write(root, change, at_start=lambda: None, at_end=lambda: None):
    with lspedit.Workspace(root) as workspace, workspace.calling() as call:
        for file in change.files:
            assert call.snapshot.document(file.path) == file.before
        at_start()
        try:
            commit(change, call.snapshot, call.store, Source("write", "python", "crashes"))
        finally:
            at_end()


class Trial:
    """One commit in a child process, which waits at the commit's first line until `go`."""

    def __init__(self, folder, size):
        self.root = folder / "root"
        change = lay_out(self.root, size)
        self.before = tree(self.root)
        self._heard, say = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            self._be_the_child(change, say)
        os.close(say)
        assert os.read(self._heard, 1)

    def _be_the_child(self, change, say):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ctypes.CDLL(None).prctl(PR_SET_PTRACER, os.getppid())
        status = TRACEBACK
        try:
            # getppid marks the commit's start and end in a trace.
            write(
                self.root,
                change,
                at_start=lambda: (os.write(say, b"("), signal.sigwait([signal.SIGUSR1]), os.getppid()),
                at_end=lambda: (os.getppid(), os.write(say, b")")),
            )
            status = APPLIED
        except lspedit.Refusal:
            status = REFUSED
        except KeyboardInterrupt:
            status = INTERRUPTED
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def go(self):
        os.kill(self.pid, signal.SIGUSR1)

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    def reaches_the_end(self):
        return bool(os.read(self._heard, 1))

    def wait(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        os.close(self._heard)
        return status

    def verdict(self, after):
        status, at_exit = self.wait(), tree(self.root)
        with lspedit.Workspace(self.root) as workspace:
            recorded = bool(workspace.history().changes)
        now = tree(self.root)
        if any(".lspedit-" in path for path in now):
            return "stray files"
        if now not in (self.before, after):
            return "torn"
        landed = now == after
        if status == TRACEBACK or recorded != landed:
            return "misreported"
        if status == INTERRUPTED and at_exit != now:
            return "torn"
        if (status == APPLIED and not landed) or (status == REFUSED and (landed or at_exit != self.before)):
            return "misreported"
        return "landed" if landed else "not landed"


class WindowsTrial(Trial):
    """With no fork, the child is a new Python. It ends itself at the `moment`, if one is given."""

    def __init__(self, folder, size, moment=None):
        self.root = folder / "root"
        change = [
            (file.path, file.before and file.before.data, file.after and file.after.data, file.moved_to)
            for file in lay_out(self.root, size).files
        ]
        self.before = tree(self.root)
        self._pipe, theirs = multiprocessing.Pipe()
        self._child = multiprocessing.Process(target=be_the_windows_child, args=(self.root, change, theirs, moment))
        self._child.start()
        theirs.close()
        self._pipe.recv()

    def go(self):
        self._pipe.send("go")

    def kill(self):
        self._child.kill()

    def reaches_the_end(self):
        try:
            return bool(self._pipe.recv())
        except EOFError, OSError:
            return False

    def wait(self):
        self._child.join()
        # An exception ends a child with status 1.
        return TRACEBACK if self._child.exitcode == 1 else self._child.exitcode


def be_the_windows_child(root, files, pipe, moment):
    moments, changing = itertools.count(1), {"link", "rename", "unlink", "mkdir", "rmdir", "write", "truncate", "fsync"}

    def count(frame, event, function):
        is_change = (
            function.__name__ in changing
            if event == "c_call"
            else event == "call" and frame.f_code is system.replace.__code__
        )
        if is_change and next(moments) == moment:
            os.kill(os.getpid(), signal.SIGTERM)

    change = Change(
        tuple(between(path, old and Document(old), new and Document(new), to) for path, old, new, to in files)
    )
    write(
        root,
        change,
        lambda: (pipe.send("ready"), pipe.recv(), moment and sys.setprofile(count)),
        lambda: (sys.setprofile(None), pipe.send("done")),
    )


def killed_at_each_change(every, size=6):
    after = outcome(size)
    for moment in itertools.count(1, every):
        with scratch_folder() as folder:
            trial = WindowsTrial(folder, size, moment)
            trial.go()
            if trial.reaches_the_end():
                trial.wait()
                return
            yield trial.verdict(after)


def outcome(size):
    """The tree that the change makes. This also loads every module that the children need."""
    with scratch_folder() as folder:
        root = folder / "root"
        write(root, lay_out(root, size))
        return tree(root)


def random_kills(count, size=60):
    """Only kills inside the commit count. The span that they are drawn from keeps to a little more than its length."""
    after, moments, span = outcome(size), random.Random(1), size / 2000
    while count:
        with scratch_folder() as folder:
            trial = (Trial if os.name == "posix" else WindowsTrial)(folder, size)
            trial.go()
            time.sleep(moments.uniform(0, span))
            trial.kill()
            if trial.reaches_the_end():
                trial.wait()
                span *= 0.7
            else:
                count, span = count - 1, span * 1.05
                yield trial.verdict(after)


def traced(after, size, *options):
    """The verdict on one commit under strace, and its trace."""
    with scratch_folder() as folder:
        trial, log = Trial(folder, size), folder / "trace"
        command = ["strace", "-p", str(trial.pid), "-o", log, f"--trace={TRACED}", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
            greeting = strace.stderr.readline()
            trial.go()
            verdict = trial.verdict(after)
        assert "attached" in greeting, greeting
        return verdict, log.read_text()


def injected(fault, every, size=6):
    # Whether files are flushed together depends on the machine's load, and each trial must make the same calls.
    system.flush_together = lambda folders, count: False
    after, made = outcome(size), collections.Counter()
    committing = traced(after, size)[1].split("getppid()")[1]
    for index, call in enumerate(re.findall(r"^(\w+)\(", committing, re.MULTILINE)):
        made[call] += 1
        if index % every == 0 and call != "mmap":
            verdict, trace = traced(after, size, f"--inject={call}:{fault.format(made[call])}")
            assert re.search("INJECTED|SIGKILL|SIGINT", trace), f"{call} number {made[call]} was not reached"
            if verdict not in ("landed", "not landed"):
                print(f"{verdict}: {call} number {made[call]}", file=sys.stderr)
            yield verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--every", type=int, default=1, help="try only every Nth system call")
    parser.add_argument("--without", default="", help="what Linux is to do without: exchange, lease, link")
    options, failed = parser.parse_args(), False
    switch_off(options.without)
    columns = ["landed", "not landed", "torn", "stray files", "misreported"]
    print(f"| Fault | Trials | {' | '.join(map(str.capitalize, columns))} |\n|{'---|' * (len(columns) + 2)}")
    faults = {"A kill at a random moment, 60 files": random_kills(options.kills)}
    if os.name == "posix":
        faults["`kill -9` at each system call"] = injected("signal=KILL:when={}", options.every)
        faults["Ctrl-C at each system call"] = injected("signal=INT:when={}", options.every)
        faults["`EIO` from each system call"] = injected("error=EIO:when={}", options.every)
    else:
        faults["A kill before each change to the file system"] = killed_at_each_change(options.every)
    for name, verdicts in faults.items():
        counts = collections.Counter(verdicts)
        print(f"| {name} | {counts.total()} | {' | '.join(str(counts[column]) for column in columns)} |", flush=True)
        failed |= any(counts[column] for column in columns[2:])
    sys.exit(failed)


if __name__ == "__main__":
    main()
