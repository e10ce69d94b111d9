"""Asks git what it tracks, ignores and has committed. This is the only module that runs git.

A repository's configuration can name programs: a file monitor, hooks, filters, diff drivers, a signature checker,
a transport for the objects that a partial clone lacks. Opening a project must run none of them, so `run` turns
each one off. Where there is no git, or no repository, `pathspec` reads the `.gitignore` files and nothing is tracked.

    run(root, "cat-file", "blob", "HEAD:./a.py")  # the committed bytes, or None
    files(root)                                   # [".gitignore", "a.py", "library/b.py"]
    ignored(root, ["a.py", "local.json"])         # {"local.json"}

`root` is an absolute folder, which may lie below the top of its work tree. Paths are relative to it.
"""

import contextlib
import os
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from lspedit.documents.gitignore import IgnoreFiles
from lspedit.limits import GIT_SECONDS
from lspedit.lsp.programs import Programs

_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "diff.autoRefreshIndex": "false",
    "diff.submodule": "short",
    "log.showSignature": "false",
}
_NO_DRIVERS = ("--no-ext-diff", "--no-textconv")
# A submodule has a configuration of its own.
_NO_SUBMODULES = "--ignore-submodules=all"
_COMMANDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["cat-file", "check-ignore", "config", "diff-tree", "for-each-ref", "ls-files", "ls-tree"], ()),
    **dict.fromkeys(["merge-base", "rev-list", "rev-parse"], ()),
    **dict.fromkeys(["log", "show"], (*_NO_DRIVERS, "--pretty=medium")),
    "diff": (*_NO_DRIVERS, _NO_SUBMODULES),
    "status": (_NO_SUBMODULES,),
}
"""The commands that only read, each with the options that keep it from running a program."""
_USES_FILTERS = frozenset({"diff", "status", "--modified", "-m", "--filters"})
_SUBMODULE_MODE = "160000"
_MOST_PATH_ARGUMENTS = 200


def run(root: str, command: str, *arguments: str, input: bytes = b"") -> bytes | None:
    """What a git command prints. None if it fails or takes too long, or if there is no git or no repository."""
    program = _program(root, os.environ.get("PATH"))
    settings = _SETTINGS if _USES_FILTERS.isdisjoint((command, *arguments)) else _SETTINGS | _without_filters(root)
    # A key with an equals sign cannot be overridden.
    if program is None or any("=" in key for key in settings):
        return None
    overrides = [part for key, value in settings.items() for part in ("-c", f"{key}={value}")]
    try:
        done = subprocess.run(
            [program, "--no-pager", *overrides, command, *_COMMANDS[command], *arguments],
            cwd=root,
            env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _ENVIRONMENT,
            input=input,
            capture_output=True,
            timeout=GIT_SECONDS,
        )
    except OSError, ValueError, subprocess.TimeoutExpired:
        return None
    found_nothing = done.returncode == 1 and command == "check-ignore"
    return done.stdout if done.returncode == 0 or found_nothing else None


def files(root: str, within: Collection[str] = ()) -> list[str]:
    """The files that are tracked or not ignored, in submodules and nested repositories too.

    `within` narrows them to some folders. A path may be a link, or a tracked file that is gone from the disk.
    """
    return sorted(set(_listed(root, within, untracked=True)))


def tracked(root: str, within: Collection[str]) -> set[str]:
    """The tracked files among, or under, some paths."""
    return set(_listed(root, within, untracked=False)) if within else set()


def ignored(root: str, paths: Iterable[str]) -> set[str]:
    """Those of some files that git ignores. They need not exist. A tracked file is never ignored."""
    own, nested = _by_repository(root, paths)
    matched = _checked(root, [*own, *nested])
    found = matched.intersection(own)
    found -= tracked(root, found)
    for folder, inside in nested.items():
        is_ignored_whole = folder in matched and not tracked(root, [folder])
        found.update(
            f"{folder}/{path}" for path in (inside if is_ignored_whole else ignored(f"{root}/{folder}", inside))
        )
    return found


def matching_ignore_rules(root: str, paths: Iterable[str]) -> set[str]:
    """Those of some paths that the rules of their own repository ignore, be they tracked or not."""
    own, nested = _by_repository(root, paths)
    found = _checked(root, own)
    for folder, inside in nested.items():
        found.update(f"{folder}/{path}" for path in matching_ignore_rules(f"{root}/{folder}", inside))
    return found


def is_repository(folder: str) -> bool:
    """Whether a folder is the top of a repository or a submodule. A second work tree of a repository is neither."""
    mark = os.path.join(folder, ".git")
    if not os.path.isfile(mark):
        return os.path.isdir(mark)
    with contextlib.suppress(OSError), open(mark, "rb") as file:
        target = os.path.join(folder, os.fsdecode(file.readline().removeprefix(b"gitdir:").strip()))
        return os.path.isdir(os.path.join(target, "objects"))
    return False


def _checked(root: str, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    # The leading `./` keeps a name that starts with a colon from being read as an option.
    asked = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    answer = run(root, "check-ignore", "--no-index", "--stdin", "-z", input=asked) if _is_in_repository(root) else None
    if answer is None:
        return set(filter(IgnoreFiles(root).ignores, paths))
    return {path.removeprefix("./") for path in _entries(answer)}


def _listed(root: str, within: Collection[str], untracked: bool) -> Iterator[str]:
    own, nested = _by_repository(root, within)
    for folder, inside in nested.items():
        yield from (f"{folder}/{path}" for path in _listed(f"{root}/{folder}", inside, untracked))
    if within and not own:
        return
    options = ["-z", "-t", "--stage", *(["--others", "--exclude-standard"] if untracked else [])]
    narrowed = [f":(literal){path}" for path in own] if len(own) <= _MOST_PATH_ARGUMENTS else []
    answer = run(root, "ls-files", *options, "--", *narrowed) if _is_in_repository(root) else None
    if answer is None:
        paths = IgnoreFiles(root).walk(own) if untracked else ()
    else:
        paths = map(_listed_path, _entries(answer))
    wanted = set(own)
    for path in paths:
        if wanted and wanted.isdisjoint((path, *_folders_above(path))):
            continue
        if not path.endswith("/"):
            yield path
        elif os.path.exists(f"{root}/{path}.git"):
            yield from (path + inner for inner in _listed(f"{root}/{path[:-1]}", (), untracked))


def _listed_path(entry: str) -> str:
    """The path in `? PATH` or `H MODE OBJECT STAGE<tab>PATH`. That of another repository ends in a slash."""
    if entry.startswith("?"):
        return entry[2:]
    return entry.partition("\t")[2] + ("/" if entry.startswith(_SUBMODULE_MODE, 2) else "")


def _by_repository(root: str, paths: Iterable[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The paths of the root's own repository, and those of each one nested in it, relative to its folder."""
    has_git = cache(lambda folder: os.path.exists(f"{root}/{folder}/.git"))
    own, nested = [], defaultdict(list)
    for path in paths:
        if folder := next(filter(has_git, _folders_above(path)), None):
            nested[folder].append(path[len(folder) + 1 :])
        else:
            own.append(path)
    return own, nested


def _folders_above(path: str) -> Iterator[str]:
    end = -1
    while (end := path.find("/", end + 1)) >= 0:
        yield path[:end]


def _is_in_repository(root: str) -> bool:
    """A repository that ignores the whole root, as one of dotfiles may, has nothing to say about its files."""
    return os.path.exists(f"{root}/.git") or run(root, "check-ignore", root) == b""


def _entries(answer: bytes) -> list[str]:
    return os.fsdecode(answer).split("\0")[:-1]


def _without_filters(root: str) -> dict[str, str]:
    """No option turns all filters off, so each of their settings is emptied by name."""
    return dict.fromkeys(_entries(run(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or b""), "")


@cache
def _program(root: str, _search_path: str | None) -> str | None:
    return next(iter(Programs(root, trusted=False).find("git")), None)
