"""The languages, each a data folder under `grammars/`. Nothing is loaded before it is needed."""

import os
import re
from functools import cache, cached_property, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

lazy import tree_sitter

from lspedit.text.document import Document
from lspedit.text.notebook import is_raw
lazy from lspedit.syntax.spec import Spec, load_spec

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_IN_WHEEL = os.path.join(_PACKAGE, "grammars")
_IN_CHECKOUT = os.path.join(os.path.dirname(_PACKAGE), "grammars")
GRAMMARS = _IN_CHECKOUT if os.path.isfile(os.path.join(_IN_CHECKOUT, "python", "language.toml")) else _IN_WHEEL


class Language:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.name = os.path.basename(folder)
        with open(os.path.join(folder, "language.toml"), encoding="utf-8") as file:
            description = file.read()
        self.patterns = _listed(description, "patterns")
        self.aliases = _listed(description, "aliases")

    def __repr__(self) -> str:
        return f"Language({self.name!r})"

    @cached_property
    def spec(self) -> Spec:
        return load_spec(self.folder)

    @property
    def servers(self) -> tuple[str, ...]:
        """The names of its default servers, in order of preference."""
        return self.spec.servers

    @property
    def is_code(self) -> bool:
        return self.spec.is_code

    def lsp_id(self, path: str) -> str:
        return self.spec.lsp_ids.get(os.path.splitext(path)[1], self.spec.lsp_id)

    def is_identifier(self, name: str) -> bool:
        # Letters are judged by Unicode's rules for identifiers, which admit combining marks and `\w` does not.
        plain = "".join(_stand_in(character) for character in name)
        return bool(re.fullmatch(self.spec.identifier, plain)) and name not in self.spec.reserved.split()

    @cached_property
    def grammar(self) -> tree_sitter.Language:
        package, _, function = self.spec.grammar.partition(":")
        return tree_sitter.Language(getattr(_binding(package), function or "language")())


def _stand_in(character: str) -> str:
    if character.isascii():
        return character
    return "a" if character.isidentifier() else "0" if f"a{character}".isidentifier() else " "


def _listed(description: str, key: str) -> tuple[str, ...]:
    """One list of strings. Every language's is read on each start, for which a TOML parser is too slow."""
    rest = f"\n{description}".partition(f"\n{key} = [")[2]
    return tuple(rest.partition("]")[0].split('"')[1::2])


def _binding(package: str) -> object:
    """A grammar wheel's compiled module. Its `__init__` is passed by: it imports 10 ms of modules that go unused."""
    found = find_spec(package)
    spec = found and PathFinder.find_spec(f"{package}._binding", found.submodule_search_locations)
    if not spec:
        raise ModuleNotFoundError(f"The grammar {package} is not installed.", name=package)
    module = module_from_spec(spec)
    assert spec.loader
    spec.loader.exec_module(module)
    return module


@cache
def all_languages() -> tuple[Language, ...]:
    folders = (os.path.join(GRAMMARS, name) for name in sorted(os.listdir(GRAMMARS)))
    return tuple(Language(folder) for folder in folders if os.path.isfile(os.path.join(folder, "language.toml")))


@cache
def _by_pattern() -> dict[str, Language]:
    return {pattern: language for language in all_languages() for pattern in language.patterns}


@lru_cache(maxsize=32_768)
def language_for(path: str) -> Language | None:
    """The language of a file, by its whole name, or else by its extension."""
    name, known = os.path.basename(path), _by_pattern()
    stem, extension = name.partition(".")[0], os.path.splitext(name)[1]
    keys = (name, f"{stem}.*{extension}", f"*{extension}", f"*{extension.lower()}")
    return next((known[key] for key in keys if key in known), None)


def language_in(path: str, document: Document | None) -> Language | None:
    """The language of one version of a file. A notebook has two forms."""
    return language_named("json") if is_raw(path, document) else language_for(path)


def language_named(name: str) -> Language | None:
    name = name.lower()
    return next((each for each in all_languages() if name == each.name or name in each.aliases), None)
