"""The files that some other tool writes, each with the tool to use instead."""

import os
import re

from lspedit.settings.configuration import PROJECT_FILES, Configuration
from lspedit.settings.globs import matches
from lspedit.system.paths import absolute_in, folded, ignores_case, real_path
from lspedit.text.document import Document

_LOCK_FILES = {
    "Cargo.lock": "cargo update",
    "package-lock.json": "npm install",
    "npm-shrinkwrap.json": "npm shrinkwrap",
    "yarn.lock": "yarn install",
    "pnpm-lock.yaml": "pnpm install",
    "bun.lock": "bun install",
    "deno.lock": "deno install",
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock",
    "pixi.lock": "pixi lock",
    "pylock.toml": "pip lock",
    "Pipfile.lock": "pipenv lock",
    "go.sum": "go mod tidy",
    "go.work.sum": "go work sync",
    "Gemfile.lock": "bundle install",
    "composer.lock": "composer update",
    "Package.resolved": "swift package resolve",
    "Podfile.lock": "pod install",
    "packages.lock.json": "dotnet restore",
    "gradle.lockfile": "gradle dependencies --write-locks",
    "pubspec.lock": "dart pub get",
    "mix.lock": "mix deps.get",
    "flake.lock": "nix flake update",
    ".terraform.lock.hcl": "terraform init",
}
DEPENDENCY_FOLDERS = {
    "node_modules": "npm",
    "bower_components": "bower",
    "site-packages": "pip",
    "dist-packages": "pip",
    ".venv": "pip",
    ".tox": "tox",
    ".nox": "nox",
    "Pods": "pod",
}
# Other folders are installed only where a tool has left its mark: plenty of projects keep their own code in `vendor`.
INSTALL_MARKS = {"pyvenv.cfg": "pip", "conda-meta": "conda"}
VENDOR_MARKS = {"modules.txt": "go mod vendor", "autoload.php": "composer", "bundle": "bundle"}
VERSION_CONTROL = {".git": "git", ".hg": "hg", ".svn": "svn", ".jj": "jj"}

_GENERATED_NAMES = (".min.js", ".min.css", ".js.map", ".css.map", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".pb.go")
_COMMENT = re.compile(rb"\s*(?://|#|/\*|\*|<!--|--|;|\"\"\"|''')")
_GENERATED_MARK = re.compile(
    rb"(?:^|[\s*/#])@generated\b|<auto-?generated"
    rb"|generated\b.{0,200}\bdo not (?:edit|modify|change)|\bdo not (?:edit|modify|change)\b.{0,200}generated\b",
    re.IGNORECASE,
)
_HEADER_BYTES = 4096


def is_generated(path: str, document: Document | None) -> bool:
    """By its name, or by what the comments at its top say."""
    if path.endswith(_GENERATED_NAMES):
        return True
    head = document.data[document.start : _HEADER_BYTES] if document else b""
    if b"generated" not in head.lower():
        return False
    # In prose, `#` and `*` open a heading or a list.
    opens_comment = (
        re.compile(rb"\s*<!--").match if path.endswith((".md", ".markdown", ".txt", ".rst")) else _COMMENT.match
    )
    header = []
    for line in head.splitlines():
        if opens_comment(line):
            header.append(line)
        elif line.strip() and not line.startswith((b"<?", b"package ")):
            break
    return bool(_GENERATED_MARK.search(b" ".join(header)))


def protection(
    path: str, document: Document | None, configuration: Configuration, *, restores: bool = False
) -> str | None:
    """Why lspedit does not edit a file, and what to use instead. None for a file that it does edit.

    What a tool has generated may be restored, since a command that is undone may well have run that tool.
    """
    parts, root = path.split("/"), configuration.root
    if parts[-1].lower() in PROJECT_FILES or absolute_in(root, path) == real_path(configuration.user_file):
        return f"{path} is lspedit's own configuration, which holds its guards. Ask the user to edit it."
    if tool := next((VERSION_CONTROL[part.lower()] for part in parts if part.lower() in VERSION_CONTROL), None):
        reason = f"belongs to {tool}. Use the {tool} command"
    elif (tool := _entry(_LOCK_FILES, parts[-1], root)) and not restores:
        reason = f"is a lock file. Edit the manifest and run `{tool}`"
    elif installed := installer(root, parts[:-1]):
        reason = f"is in the dependency folder {installed[0]}. Change the dependency with {installed[1]}"
    elif is_generated(folded(path) if ignores_case(root) else path, document) and not restores:
        reason = "is generated. Edit its source and run the generator again"
    elif matches(path, configuration.protect, root):
        reason = "is listed under `protect` in the configuration. Ask the user to edit it"
    else:
        return None
    if matches(path, configuration.release, root):
        return None
    return f"{path} {reason}. (The user can add it to `release` in lspedit's configuration.)"


def installer(root: str, folders: list[str]) -> tuple[str, str] | None:
    """The outermost dependency folder on a path, and the tool that fills it."""
    folder = root
    for name in folders:
        folder = f"{folder}/{name}"
        if tool := _entry(DEPENDENCY_FOLDERS, name, root):
            return name, tool
        for mark, tool in marks_of(name).items():
            if os.access(f"{folder}/{mark}", os.F_OK):
                return name, tool
    return None


def _entry(table: dict[str, str], name: str, root: str) -> str | None:
    """Where the disk ignores case, a tool finds its file however it is spelled."""
    if name in table or not ignores_case(root):
        return table.get(name)
    return next((value for key, value in table.items() if folded(key) == folded(name)), None)


def marks_of(folder_name: str) -> dict[str, str]:
    """The entries that show a folder of this name to hold installed code, each with the tool that installs it."""
    return INSTALL_MARKS | VENDOR_MARKS if folder_name.lower() == "vendor" else INSTALL_MARKS
