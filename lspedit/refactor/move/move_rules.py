"""How a language refers to files, read from `grammars/LANGUAGE/moves.toml`. An empty pattern matches nothing."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

import msgspec
from msgspec import Struct

from lspedit.syntax.languages import language_for
from lspedit.syntax.names.rules import table_of


class MoveRules(Struct, frozen=True, forbid_unknown_fields=True):
    family: str = ""
    """The same for languages that can import each other."""
    imports: str = ""
    """A path that is looked up from the file's own folder, as the first group that matches."""
    dot_means_relative: bool = False
    """Whether such a path is a package's name unless it starts with a dot."""
    suffixes: list[tuple[str, str]] = []
    """How a path may end, each with how its file then ends, in the order of lookup."""
    bare_paths: bool = False
    """Whether a path can stand outside quotes."""
    own_place: str = ""
    """Text whose meaning depends on the file's folder."""
    by_name: str = ""
    """A use of the module NAME, in a language where a file's name is its module's."""
    folder_file: str = ""
    """The name of a file that stands for its folder."""
    nests: bool = False
    """Whether the folder of a module's name holds its submodules."""
    package_is_folder: bool = False
    """Whether the files of a folder share their top-level names."""
    asks_server: bool = False

    def module_of(self, path: str) -> str:
        folder, name = posixpath.split(path)
        return folder if name == self.folder_file else posixpath.splitext(path)[0]


def matches_in(pattern: str, data: bytes) -> Iterator[re.Match[bytes]]:
    return re.finditer(pattern.encode(), data, re.MULTILINE) if pattern else iter(())


def move_rules(path: str) -> MoveRules:
    language = language_for(path)
    return _rules_in(language.folder) if language else MoveRules()


@cache
def _rules_in(folder: str) -> MoveRules:
    family, table = table_of(folder, "moves.toml")
    return msgspec.convert({"family": family, **table}, MoveRules) if table else MoveRules()
