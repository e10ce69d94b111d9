"""What refers to moved files by their path or their module's name, found in the text by the rules of `moves.toml`."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from functools import cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from lspedit.refactor.model.relocation import Certainty, NameSet, Reference, Relocation
from lspedit.syntax.blocks.find import blocks
from lspedit.syntax.languages import all_languages, language_for
from lspedit.syntax.names.occurrences import TEXT, find_occurrences, offsets_of
from lspedit.syntax.names.rules import table_of
from lspedit.syntax.parsing import parse
from lspedit.text.document import readable

_FOLDERS_BEFORE = re.compile(rb"[\w\x80-\xff@~.+/-]*\Z")
_RUNS_ON = re.compile(rb"[.-]?\w")
_RELATIVE = rb"(?<![\w./])\.\.?/[\w\x80-\xff@~.+/-]*[\w\x80-\xff]"
_OTHER_SUFFIX = re.compile(rb"(?:\.\w+)*+(?![\w/-])")
_BUILT_SUFFIXES = (".o", ".obj", ".lo", ".so", ".js", ".mjs", ".cjs", ".d.ts", ".css", ".c", ".class", ".pyc")
_STYLES = (".scss", ".sass", ".less", ".styl")
_LONGEST_PATH = 300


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
    renames_class: bool = False
    """Whether a file that gets a new name gives it to the class that had its old one."""
    embedded_in: list[str] = []
    """The suffixes of other files that may hold code in this language."""
    kinds: list[str] = []
    """Paths that a tool treats in its own way, such as tests. A file that leaves or enters one changes its meaning."""
    governed_by: dict[str, str] = {}
    """The names of files that configure all below their folder, each with the paths that it applies to."""
    runs_in_order: str = ""
    """Code that runs at the start, in the order of the names of its folder's files."""
    found_by_path: dict[str, str] = {}
    """Paths from which a tool loads a file that nothing imports, each with text that the file then holds."""

    def module_of(self, path: str) -> str:
        folder, name = posixpath.split(path)
        return folder if name == self.folder_file else posixpath.splitext(path)[0]


def matches_in(pattern: str, data: bytes) -> Iterator[re.Match[bytes]]:
    return re.finditer(pattern.encode(), data, re.MULTILINE) if pattern else iter(())


def move_rules(path: str) -> MoveRules:
    language = language_for(path)
    return _rules_in(language.folder) if language else MoveRules()


def _rules_within(path: str) -> list[MoveRules]:
    """Those of a file's own language, and of the languages that it may embed."""
    return [move_rules(path), *_embedded_rules(posixpath.splitext(path)[1])]


@cache
def _embedded_rules(suffix: str) -> list[MoveRules]:
    own = {each.name: _rules_in(each.folder) for each in all_languages()} if suffix else {}
    return [rules for name, rules in own.items() if suffix in rules.embedded_in and rules.family == name]


@cache
def _rules_in(folder: str) -> MoveRules:
    family, table = table_of(folder, "moves.toml")
    return msgspec.convert({"family": family, **table}, MoveRules) if table else MoveRules()


class _Match(NamedTuple):
    path: str
    written: str
    real: str
    """The last two say how the reference ends, and how the file's path does in its place."""


def path_references(move: Relocation) -> Iterator[Reference]:
    """Imports, includes and links that spell a moved file's path, and paths in strings and configuration."""
    finder = _PathFinder(move)
    for path in sorted({*move.files_with(finder.words), *move.moved}):
        taken: set[int] = set()
        for each in (
            *finder.imports(path),
            *finder.named_files(path),
            *finder.stems(path),
            *finder.own_surroundings(path),
        ):
            if taken.isdisjoint(span := range(each.start, each.end)):
                taken.update(span)
                yield each


def _joined(folder: str, spelled: str) -> str:
    return posixpath.normpath(posixpath.join(folder, spelled))


def _stem_of(path: str) -> str:
    """A partial style sheet, `_colours.scss`, is imported without its underscore."""
    stem = posixpath.splitext(path)[0]
    return re.sub(r"(?<![^/])_(?=[^/]+$)", "", stem) if path.endswith(_STYLES) else stem


def _looked_up(stem: str, rules: MoveRules, files: Set[str]) -> _Match | None:
    for written, real in (("", ""), *rules.suffixes):
        if stem.endswith(written) and (path := (stem.removesuffix(written) + real).removeprefix("./")) in files:
            return _Match(path, written, real)
    return None


def _stems(path: str, like: _Match, rules: MoveRules) -> Iterator[str]:
    """The ways to write a file's path, first those in the style of an earlier reference."""
    for written, real in ((like.written, like.real), *rules.suffixes):
        if written == like.written and f"/{path}".endswith(real):
            yield f"/{path}".removesuffix(real)[1:] + written
    yield path


def _relative(path: str, folder: str, dotted: bool) -> str:
    spelled = posixpath.relpath(f"/{path}", f"/{folder}")
    return f"./{spelled}" if dotted and spelled.split("/")[0] not in (".", "..") else spelled


def _with_tail(spelled: str, old: str, new: str) -> str | None:
    """Where `spelled` ends as `old` does, the same spelling of `new`, provided that it lies under the same start."""
    parts, old_parts = spelled.split("/"), old.split("/")
    shared = sum(takewhile(bool, map(eq, parts[::-1], old_parts[::-1], strict=False)))
    start = "".join(f"{part}/" for part in old_parts[: len(old_parts) - shared])
    return "/".join([*parts[: len(parts) - shared], new[len(start) :]]) if new.startswith(start) else None


class _PathFinder:
    def __init__(self, move: Relocation) -> None:
        self._move = move
        self._moved = move.moved | move.moved_folders
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for old in self._moved:
            self._by_name[posixpath.basename(old)].append(old)
        self._names = NameSet(self._by_name)
        self._namesakes = Counter(map(posixpath.basename, move.before))
        stems = {(name.partition(".")[0] or name).lstrip("_") for name in self._by_name}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for old in filter(lambda old: "." in posixpath.basename(old)[1:], move.moved):
            self._by_stem[posixpath.basename(_stem_of(old))].append(old)
        self._stems = NameSet(self._by_stem)
        # A folder's index file is imported by the folder's name, or by dots alone.
        indexes = [
            old for old in move.moved if any(old.endswith(real) for _, real in move_rules(old).suffixes if "/" in real)
        ]
        self.words = stems | set(map(posixpath.basename, move.moved.values())) | ({"."} if indexes else set())

    def imports(self, path: str) -> Iterator[Reference]:
        for rules in _rules_within(path):
            for found in matches_in(rules.imports, self._move.document(path).data):
                span = found.span(found.lastindex or 0)
                spelled = readable(found[found.lastindex or 0])
                if reference := self._import(path, span, spelled, rules):
                    yield reference

    def _import(self, path: str, span: tuple[int, int], spelled: str, rules: MoveRules) -> Reference | None:
        move, plain = self._move, unquote(spelled)
        is_relative = plain.startswith(".") or not rules.dot_means_relative
        target = _looked_up(_joined(posixpath.dirname(path), plain), rules, move.before) if is_relative else None
        if target is None:
            beside = _joined(posixpath.dirname(move.final(path)), plain)
            is_captured = beside in move.after and beside not in move.before and not rules.dot_means_relative
            if is_captured and any(each.endswith(f"/{plain}") and each not in move.moved for each in move.before):
                return Reference(path, *span, None, "unresolved", f"would find {beside} in place of another file")
            return self._aliased(path, span, plain, rules)
        folder, final = posixpath.dirname(move.final(path)), move.final(target.path)
        dotted = rules.dot_means_relative or plain.startswith("./")
        for new in (plain, *(_relative(stem, folder, dotted) for stem in _stems(final, target, rules))):
            if (now := _looked_up(_joined(folder, new), rules, move.after)) and now.path == final:
                is_link = spelled != plain or (" " in new and " " not in plain and move.is_prose(path, span[0]))
                return Reference(path, *span, spelled if new == plain else quote(new) if is_link else new)
        return None

    def _aliased(self, path: str, span: tuple[int, int], spelled: str, rules: MoveRules) -> Reference | None:
        """A path from some other start: an alias, a base URL or an include folder."""
        tail = spelled.partition("/")[2] if spelled[:1] in "@~#$/" else spelled
        if spelled.startswith(".") or (rules.dot_means_relative and "/" not in spelled):
            return None
        for written, real in (("", ""), *rules.suffixes):
            wanted = tail.removesuffix(written) + real
            for old in self._by_name.get(posixpath.basename(wanted), ()) if tail.endswith(written) else ():
                if f"/{old}".endswith(f"/{wanted}"):
                    new = _with_tail(spelled.removesuffix(written) + real, old, self._moved[old])
                    new = new.removesuffix(real) + written if new and new.endswith(real) else None
                    return Reference(path, *span, new, "unresolved", f"may import {old}")
        return None

    def named_files(self, path: str) -> Iterator[Reference]:
        document = self._move.document(path)
        data = document.data
        for name in self._names.maybe_in(document):
            for offset in offsets_of(document, name.encode()):
                end = offset + len(name.encode())
                folders = _FOLDERS_BEFORE.search(data, max(offset - _LONGEST_PATH, document.start), offset)
                if folders and folders[0][-1:] in b"/" and not _RUNS_ON.match(data, end):
                    yield from self._named(path, (folders.start(), end), offset, self._by_name[name])

    def _named(self, path: str, span: tuple[int, int], offset: int, olds: list[str]) -> Iterator[Reference]:
        move = self._move
        spelled = readable(move.document(path).data[slice(*span)])
        beside = _joined(posixpath.dirname(path), spelled)
        for old in olds:
            if beside == old and (old in move.moved or "/" in spelled):
                new: str | None = _relative(self._moved[old], posixpath.dirname(move.final(path)), spelled[:2] == "./")
            elif beside not in move.before and self._may_end(spelled, old):
                new = _with_tail(spelled, old, self._moved[old])
            else:
                continue
            if new != spelled and (certainty := self._certainty(path, offset, posixpath.basename(old))):
                yield Reference(path, *span, new, certainty, f"may be the path of {old}")

    def stems(self, path: str) -> Iterator[Reference]:
        """A path without the file's suffix, or with that of what is built from it: `lib/dates`, `dates.o`."""
        move, document = self._move, self._move.document(path)
        for stem in self._stems.maybe_in(document):
            for offset in offsets_of(document, stem.encode()):
                end = offset + len(stem.encode())
                folders = _FOLDERS_BEFORE.search(document.data, max(offset - _LONGEST_PATH, document.start), offset)
                suffix = _OTHER_SUFFIX.match(document.data, end)
                if not (folders and folders[0][-1:] in b"/" and suffix) or move.is_prose(path, offset):
                    continue
                spelled = readable(document.data[folders.start() : end])
                for old in self._by_stem[stem]:
                    new = self._new_stem(path, spelled, readable(suffix[0]), old)
                    if new != spelled and self._certainty(path, offset, stem) == "unresolved":
                        yield Reference(path, folders.start(), end, new, "unresolved", f"may stand for {old}")

    def _new_stem(self, path: str, spelled: str, suffix: str, old: str) -> str | None:
        """As it is spelled now, if it cannot mean the moved file."""
        move, language = self._move, language_for(path)
        beside, is_code = _joined(posixpath.dirname(path), spelled), language and language.is_code
        is_output = suffix in _BUILT_SUFFIXES and not old.endswith(suffix) and not is_code
        is_style = path.endswith(_STYLES) and old.endswith(_STYLES)
        is_path = ("/" in spelled or is_style) and not suffix
        is_another = any(language_for(each + suffix) and each + suffix in move.before for each in (beside, spelled))
        if is_another or not (is_output or is_path):
            return spelled
        stem, final = _stem_of(old), _stem_of(move.moved[old])
        if beside == stem:
            return _relative(final, posixpath.dirname(move.final(path)), spelled[:2] == "./")
        tail = "/".join(part for part in spelled.split("/") if part not in ("", ".", "..", "@", "~"))
        if is_output or ("/" in tail and f"/{stem}".endswith(f"/{tail}")):
            return _with_tail(spelled, stem, final)
        return spelled

    def _may_end(self, spelled: str, old: str) -> bool:
        """Whether a path from an unknown start may lead to a moved file or folder."""
        tail = "/".join(part for part in spelled.split("/") if part not in ("", ".", ".."))
        if "/" not in tail:
            return old in self._move.moved and (tail == old or self._namesakes[tail] == 1)
        is_longer = tail.endswith(f"/{old}") and not any(
            tail[cut + 1 :] in self._move.before for cut in _cuts(tail, old)
        )
        return f"/{old}".endswith(f"/{tail}") or is_longer

    def _certainty(self, path: str, offset: int, name: str) -> Certainty | None:
        if self._move.is_prose(path, offset):
            return "mention"
        if self._move.is_directive(path, offset):
            return "unresolved"
        language, word = language_for(path), re.match(r"\w+", name)
        if language and language.is_code and word and not move_rules(path).bare_paths:
            roles = {each.start: each.role for each in find_occurrences(path, self._move.document(path), word[0])}
            role = roles.get(offset, "string")
            return None if role not in TEXT else "mention" if role == "comment" else "unresolved"
        return "unresolved"

    def own_surroundings(self, path: str) -> Iterator[Reference]:
        """What a file that changes its folder says of the files around it."""
        move = self._move
        folder, data = posixpath.dirname(path), move.document(path).data
        if not move.changes_folder(path):
            return
        for found in re.finditer(_RELATIVE, data):
            if (target := _joined(folder, spelled := readable(found[0]))) in move.before:
                new = _relative(move.final(target), posixpath.dirname(move.final(path)), dotted=True)
                if new != spelled:
                    certainty: Certainty = "mention" if move.is_prose(path, found.start()) else "unresolved"
                    yield Reference(path, *found.span(), new, certainty, f"may be the path of {target}")
        stays_in_step = folder in move.moved_folders and path.count("/") == move.final(path).count("/")
        for found in matches_in("" if stays_in_step else move_rules(path).own_place, data):
            if not move.is_prose(path, found.start()):
                yield Reference(path, *found.span(), None, "unresolved", "depends on the folder of its file")


def _cuts(tail: str, old: str) -> list[int]:
    """Where a longer path than `old` may start in `tail`."""
    return [-1, *(found.start() for found in re.finditer("/", tail[: -len(old) - 1]))]


def named_references(move: Relocation) -> Iterator[Reference]:
    """For languages that know a file by its module's name, or by the package that its folder is."""
    for old, new in move.moved.items():
        rules = move_rules(old)
        if rules.module_of(old) != rules.module_of(new):
            yield from _uses_of_module(move, old, rules)
            yield from _submodules_left(move, old, rules)
        if rules.package_is_folder and move.changes_folder(old) and posixpath.dirname(old) not in move.moved_folders:
            yield from _uses_of_definitions(move, old, rules)


def _family_files_with(move: Relocation, word: str, rules: MoveRules) -> list[str]:
    return [path for path in move.files_with([word]) if move_rules(path).family == rules.family]


def _uses_of_module(move: Relocation, old: str, rules: MoveRules) -> Iterator[Reference]:
    name = posixpath.basename(rules.module_of(old))
    for path in _family_files_with(move, name, rules) if rules.by_name and name else ():
        for found in matches_in(rules.by_name.replace("NAME", re.escape(name)), move.document(path).data):
            if not move.is_prose(path, found.start()):
                yield Reference(path, *found.span(), None, "unresolved", f"may use the module of {old}")


def _submodules_left(move: Relocation, old: str, rules: MoveRules) -> Iterator[Reference]:
    folder, new_folder = rules.module_of(old), rules.module_of(move.final(old))
    for path in sorted(move.before - {old}) if rules.nests else ():
        is_inside = path.startswith(f"{folder}/") and move_rules(path).family == rules.family
        if is_inside and move.final(path) != new_folder + path[len(folder) :]:
            yield Reference(path, 0, 0, None, "unresolved", f"is a submodule of {old}, so move it too")


def _uses_of_definitions(move: Relocation, old: str, rules: MoveRules) -> Iterator[Reference]:
    parsed, folder = parse(old, move.document(old)), posixpath.dirname(old)
    for name in {block.name for block in blocks(parsed)} if parsed else ():
        for path in _family_files_with(move, name, rules):
            if posixpath.dirname(move.final(path)) == posixpath.dirname(move.final(old)):
                continue
            document = move.document(path)
            qualifier = f"{posixpath.basename(folder)}.".encode()
            for each in find_occurrences(path, document, name):
                can_see = posixpath.dirname(path) == folder or document.data.endswith(qualifier, 0, each.start)
                if can_see and each.role not in TEXT and not each.declares:
                    yield Reference(path, each.start, each.end, None, "unresolved", f"may use a definition of {old}")
