"""Reads a shell command for the files that it names and may change, without running any of it.

    read_command("cd docs && sed -i s/a/b/ 'my notes.md' > ../log", "/shop").named

gives /shop/docs/s/a/b, /shop/docs/my notes.md and /shop/log. Only a program knows which of its arguments are paths,
so every one that could be is listed, whether or not it exists. A word that holds a variable is left out.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

lazy from tree_sitter import Node

from lspedit.hooks.events import Patch
from lspedit.hooks.intent import paths_of
from lspedit.system.paths import real_path
from lspedit.text.document import Document
lazy from lspedit.syntax.parsing import parse

_SHELLS = re.compile(r"(ba|da|z|k)?sh")
_INTERPRETERS = re.compile(r"python[\d.]*|node|perl|ruby")
_STRING_LITERAL = re.compile(r"""(["'])([^"'\n]+)\1""")
_WORDS = ("word", "number", "raw_string", "string", "concatenation")
_WILD = re.compile(r"[*?[]")
_LONGEST_PATH = 4096
# On Windows a command is for PowerShell or for Git Bash, and no payload says which. Both are read as Bash.
_WINDOWS_SEPARATOR = re.compile(r"\\(?=[\w.*])")
_GIT_BASH_DRIVE = re.compile(r"""(?<![^\s"'=>])/([a-zA-Z])/""")
# A program that is in none of these lists may write anywhere.
_GIT = r"git (?:-[Cc] \S+ |-\S+ )*"
_SED_WRITES = r"""sed .*[\s'"/;{}\d$][gIp]*[wW] """
_WRITES_NO_FILE = re.compile(
    r"(?:cat|cd|cut|date|diff|du|echo|[ef]?grep|false|file|head|jq|ls|nl|printf|pwd|rg|sleep|stat|tail|test|tr|tree|true"
    rf"|wc|which|mkdir|rmdir|(?!{_SED_WRITES})sed|(?i:Get-\w+|Select-\w+|Test-Path|Write-Output|Set-Location)"
    rf"|find(?!.* -(?:delete|exec|ok|fp))|{_GIT}(?:add|blame|diff|grep|log|ls-files|show|status))(?: |$)",
    re.DOTALL,
)
_WRITES_ITS_ARGUMENTS = re.compile(
    rf"(?:cp|mv|rm|tee|touch|truncate|unlink|{_GIT}(?:mv|rm)) |(?:sed|perl) (?:.* )?(?:-\w*i|--in-place)"
    r"|(?i:(?:Set|Add|Clear)-Content|Out-File|(?:Copy|Move|New|Remove|Rename)-Item|del) ",
    re.DOTALL,
)
_WRITES_WHAT_IT_FINDS = re.compile(
    rf"(?:xargs|find) (?:.* )?(?:rm|mv|sed|perl|truncate|-delete)\b|patch\b|{_GIT}(?:am|apply)\b"
    rf"|{_SED_WRITES}",
    re.DOTALL,
)
_RESTORES = re.compile(rf"{_GIT}(?:checkout|clean|merge|pull|rebase|reset|restore|revert|stash|switch)\b")
_PATCH_COMMAND = re.compile(
    r"""\s*(?:cd\s+(?P<folder>'[^']*'|"[^"]*"|[^\s&;]+)\s*&&\s*)?apply_?patch\s*<<-?\s*(['"]?)(?P<end>\w+)\2\s*\n"""
    r"(?P<text>.*)\n(?P=end)\s*",
    re.DOTALL,
)


def patch_in(command: str, cwd: str) -> Patch | None:
    """The patch of a command that is `apply_patch <<EOF` and no more, perhaps after a `cd`. Codex applies it itself."""
    if not (found := _PATCH_COMMAND.fullmatch(command)):
        return None
    folder = os.path.join(cwd, *shlex.split(found["folder"] or ""))
    return Patch(found["text"].strip(), os.path.normpath(folder))


class Places:
    """Absolute paths as globs. They are kept unexpanded, since what `rm *.md` matched is gone once it has run."""

    def __init__(self) -> None:
        self.globs: set[str] = set()
        self._wild: set[str] = set()

    def add(self, patterns: list[str]) -> None:
        self.globs.update(real := [real_path(each) for each in patterns if "\0" not in each])
        self._wild.update(filter(_WILD.search, real))

    def is_one(self, path: str) -> bool:
        depth = path.count(os.sep)
        return path in self.globs or any(each.count(os.sep) == depth and fnmatchcase(path, each) for each in self._wild)

    def hold(self, path: str) -> bool:
        """Whether one of them is this file, or a folder above it."""
        return any(self.is_one(path[: end.start()] or os.sep) for end in re.finditer(f"{re.escape(os.sep)}|$", path))


class Command:
    """What can be told from a command's text. Paths are absolute, of files and folders."""

    def __init__(self) -> None:
        self.named: list[str] = []
        self.folders: list[str] = []
        """Those that it enters, or sends git into."""
        self.targets = Places()
        """What it redirects to, or hands to a program that is known to write its arguments."""
        self.handed = Places()
        """What it hands to any other program that may write."""
        self.restores = False
        """It has git bring back or remove files."""
        self.may_write_anywhere = False
        self.has_unknown_targets = False
        """It surely writes, to files that its text does not name."""


def read_command(text: str, cwd: str) -> Command:
    """Globs are expanded as the disk stands now."""
    command = Command()
    if os.sep != "/":
        text = _GIT_BASH_DRIVE.sub(r"\1:/", _WINDOWS_SEPARATOR.sub("/", text))
    paths = map(os.path.normpath, _Shell(cwd, command).script(text))
    command.named = [path for path in dict.fromkeys(paths) if len(path) < _LONGEST_PATH and "\0" not in path]
    return command


class _Shell:
    """Follows the commands in their order, to know the folder that each runs in."""

    def __init__(self, cwd: str, command: Command) -> None:
        self.cwd, self.command = cwd, command
        self.program = ""

    def script(self, text: str) -> Iterator[str]:
        parsed = parse("command.sh", Document(text.encode()))
        self.command.may_write_anywhere |= not parsed or parsed.root.has_error
        return self.paths(parsed.root) if parsed else iter(())

    def paths(self, root: Node) -> Iterator[str]:
        pending = [root]
        while pending:
            node = pending.pop()
            if node is not root and node.type in ("subshell", "command_substitution", "process_substitution"):
                yield from _Shell(self.cwd, self.command).paths(node)
                continue
            if node.type == "command":
                yield from self._command(node)
            elif node.type == "file_redirect":
                words = node.children_by_field_name("destination")
                is_output = any(">" in child.type for child in node.children)
                self._writes(words if is_output else [])
                yield from self._expanded(words)
            elif node.type == "for_statement":
                yield from self._expanded(node.children_by_field_name("value"))
            elif node.type == "heredoc_redirect":
                # The body is for the command before the `<<`, though others may stand between the two.
                bodies = [_text(child) for child in node.children if child.type == "heredoc_body"]
                yield from self._in_input("".join(bodies))
            pending += reversed(node.named_children)

    def _command(self, node: Node) -> Iterator[str]:
        name = node.child_by_field_name("name")
        program = _literal(name.children[0]) if name and name.children else None
        self.program = os.path.basename(program or "")
        arguments = node.children_by_field_name("argument")
        words = " ".join([self.program, *map(_text, arguments)])
        if _WRITES_ITS_ARGUMENTS.match(words):
            self._writes(arguments, copies=self.program == "cp", moves=bool(re.match(f"(?:{_GIT})?mv ", words)))
        elif _RESTORES.match(words):
            self.command.restores = self.command.may_write_anywhere = True
        elif not _WRITES_NO_FILE.match(words):
            self.command.may_write_anywhere = True
            self.command.has_unknown_targets |= bool(_WRITES_WHAT_IT_FINDS.match(words))
            self.command.handed.add(self._globs(arguments))
        if words.startswith("git -C "):
            self.command.folders += self._expanded(arguments[1:2])
        if self.program in ("cd", "pushd", "Set-Location"):
            self.cwd = next(self._expanded(arguments), self.cwd)
            self.command.folders.append(self.cwd)
        elif self.program not in ("echo", "printf"):
            takes_code = _SHELLS.fullmatch(self.program) or _INTERPRETERS.fullmatch(self.program)
            for previous, argument in zip([name, *arguments], arguments, strict=False):
                is_code = takes_code and previous and re.fullmatch(r"-[a-z]*[ce]", _text(previous))
                yield from self._in_input(_literal(argument) or "") if is_code else self._expanded([argument])

    def _writes(self, words: list[Node], *, copies: bool = False, moves: bool = False) -> None:
        targets = self._globs(words)
        if (copies or moves) and len(targets) > 1 and not any(re.match("-t|--target", _text(each)) for each in words):
            *sources, destination = targets
            inside = [os.path.join(destination, os.path.basename(each.rstrip("/"))) for each in sources]
            targets = (sources if moves else []) + (inside if any(map(glob.glob, inside)) else [destination])
        self.command.targets.add(targets)
        if any(_literal(word) is None for word in words):
            self.command.may_write_anywhere = self.command.has_unknown_targets = True

    def _in_input(self, text: str) -> Iterator[str]:
        """What the current program's code or patch names. Any other input is data."""
        if _SHELLS.fullmatch(self.program):
            yield from _Shell(self.cwd, self.command).script(text)
        elif _INTERPRETERS.fullmatch(self.program):
            paths = [os.path.join(self.cwd, found[2]) for found in _STRING_LITERAL.finditer(text)]
            self.command.handed.add([glob.escape(path) for path in paths])
            yield from paths
        elif self.program in ("apply_patch", "applypatch"):
            paths = paths_of(Patch(text, self.cwd))
            self.command.targets.add([glob.escape(path) for path in paths])
            yield from paths

    def _expanded(self, words: list[Node]) -> Iterator[str]:
        for word, is_glob in _choices(words):
            matches = glob.glob(word, root_dir=self.cwd) if is_glob else []
            yield from (os.path.join(self.cwd, match) for match in sorted(matches) or [word])

    def _globs(self, words: list[Node]) -> list[str]:
        folder = glob.escape(real_path(self.cwd))
        return [os.path.join(folder, word if is_glob else glob.escape(word)) for word, is_glob in _choices(words)]


def _choices(words: list[Node]) -> Iterator[tuple[str, bool]]:
    """Each word that could be a path, and whether it is a glob."""
    for node in words:
        word = _literal(node) or ""
        if word.startswith("-"):
            word = word.partition("=")[2]
        if not word or "\n" in word or "\0" in word or node.type == "number":
            continue
        unquoted = "".join(_text(part) for part in (node, *node.children) if part.type == "word")
        if unquoted.startswith("~"):
            word = os.path.expanduser(word)
        for choice in _brace_choices(word) if "{" in unquoted else [word]:
            yield choice, bool(_WILD.search(unquoted))


def _brace_choices(word: str) -> list[str]:
    """`a.{c,h}` as `a.c` and `a.h`. Only the first braces, so that the list stays short."""
    found = re.search(r"\{([^{}]*,[^{}]*)\}", word)
    return [word[: found.start()] + each + word[found.end() :] for each in found[1].split(",")] if found else [word]


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _literal(node: Node) -> str | None:
    """A word without its quotes. None where only running the command would tell what it is."""
    if node.type not in _WORDS or any(
        _literal(part) is None for part in node.named_children if part.type != "string_content"
    ):
        return None
    try:
        return "".join(shlex.split(_text(node)))
    except ValueError:
        return None
