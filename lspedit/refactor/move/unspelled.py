"""What finds a moved file without spelling its name: a glob, a path that is put together, or a tool's convention."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Set
from functools import partial
from pathlib import PurePosixPath

from lspedit.documents import git
from lspedit.refactor.model.relocation import Reference, Relocation
from lspedit.refactor.move.file_references import move_rules
from lspedit.refactor.references.texts import is_prose_file
from lspedit.settings.globs import BadGlob, matches
from lspedit.syntax.languages import language_for
from lspedit.text.document import readable

_HOLE = rb"\$?\{[^{}\s]*\}|%s|\$\w+"
_PATTERN = re.compile(rb"(?<![\w./@~*-])(?:[\w./@~*-]|%b){1,300}+" % _HOLE)
_OPEN_END = re.compile(rb"""["'] *[+.] """)
_COMPUTED_IMPORT = re.compile(
    rb"""\b(import|require|run_path|spec_from_file_location|dofile)\(\s*(?![\s"']|["'][^"']*["']\))"""
)
_FOLDER_DIRECTIVE = re.compile(rb"(?m)^//go:embed .*")
_LOADED_FOLDERS = re.compile(r"(^|/)(templates|static|public|fixtures|locales?|migrations|\.\w+)/")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".s", ".S", ".f90")
_BUILD_FILE = re.compile(r"(?i)(^|/)(\w*makefile[.\w]*|cmakelists\.txt|meson\.build|\w+\.(mk|cmake))$")
_SETTINGS_FILE = re.compile(
    r"(^|/)(\.[\w.-]+|\w+file|(package|[tj]sconfig|composer)\.json|(pyproject|Cargo)\.toml|go\.mod|(setup|tox|pytest)\.(cfg|ini))$"
)
_ONLY_FILTERS = re.compile(r"(^|/)\.[\w-]*(ignore|attributes|editorconfig)$")


def pattern_references(move: Relocation) -> Iterator[Reference]:
    """The patterns that take in a file where it is, and would not where it goes."""
    words = {f"*{posixpath.splitext(old)[1]}" for old in move.moved}
    words |= {f"{folder}/" for old in move.moved for folder in old.split("/")[:-1]}
    for path in move.files_with(words | {"//go:embed"}):
        for start, end, glob in () if _ONLY_FILTERS.search(path) else _globs_in(move, path):
            # A hole is filled with one name, so no other name will do, whereas a star takes any.
            is_exact = b"*" not in move.document(path).data[start:end] and not path.endswith(".go")
            with contextlib.suppress(BadGlob):
                lost = next((old for old in move.moved if _loses(move, path, glob, old, is_exact)), None)
                if lost and not move.is_prose(path, start):
                    yield Reference(path, start, end, None, "unresolved", f"may take in {lost}, and not its new path")


def _globs_in(move: Relocation, path: str) -> Iterator[tuple[int, int, str]]:
    data = move.document(path).data
    for found in _PATTERN.finditer(data):
        if b"/" in found[0] or b"*." in found[0]:
            glob = re.sub(_HOLE, b"*", found[0]) + b"*" * bool(
                found[0].endswith(b"/") and _OPEN_END.match(data, found.end())
            )
            # Stars and slashes alone are comment marks, and holes with no folder's name may lead anywhere.
            if b"*" in glob and re.search(rb"\w" if b"*" in found[0] else rb"\w/", glob):
                yield *found.span(), readable(glob)
    for directive in _FOLDER_DIRECTIVE.finditer(data):
        for folder in re.finditer(rb" (?:all:)?([\w/-]+)(?!\S)", directive[0]):
            yield *directive.span(), f"{readable(folder[1])}/*"


def _loses(move: Relocation, path: str, glob: str, old: str, is_exact: bool) -> bool:
    """A pattern may start from its own file's folder or from the root. One without a folder may match at any depth."""
    is_beside = posixpath.dirname(path) == posixpath.dirname(old)
    if "/" not in glob and not (is_beside and (not _is_code(path) or path.endswith(".go"))):
        return False
    for start, new_start in ((posixpath.dirname(path), posixpath.dirname(move.final(path))), ("", "")):
        before, after = (posixpath.normpath(f"/{each}/{glob}").replace("//", "/") for each in (start, new_start))
        if matches(old, [before]):
            is_renamed = posixpath.basename(old) != posixpath.basename(move.moved[old])
            return not matches(move.moved[old], [after]) or (is_exact and is_renamed and "/" in glob)
    return False


def conventional_references(move: Relocation) -> Iterator[Reference]:
    """The moved files whose path means something to the language or to a framework."""
    ignored = git.matching_ignore_rules(move.snapshot.root.path, [*move.moved, *move.moved.values()])
    for old, new in move.moved.items():
        if new in ignored and old not in ignored:
            yield Reference(old, 0, 0, None, "unresolved", f"git ignores {new}, so a clone or a clean-up would lose it")
        rules, document = move_rules(old), move.document(old)
        goes_with_its_folder = posixpath.dirname(old) in move.moved_folders
        for pattern in rules.kinds:
            was, now = (found and found.groups() for found in (re.search(pattern, path) for path in (old, new)))
            if was != now:
                yield Reference(old, 0, 0, None, "unresolved", f"tools treat {new} as another kind of file")
        for pattern, mark in rules.found_by_path.items():
            was_at, now_at = (re.search(pattern, path) for path in (old, new))
            is_kept = goes_with_its_folder and was_at and now_at and was_at[0] == now_at[0]
            if was_at and not is_kept and re.search(mark.encode(), document.data):
                yield Reference(old, 0, 0, None, "unresolved", "a tool may find this file by its path")
                stem, new_stem = (posixpath.basename(path).partition(".")[0] for path in (old, new))
                if stem != new_stem:
                    yield from _whole_words(move, stem, new_stem, f"may stand for {old}")
                    yield from _in_template_tags(move, stem, new_stem, f"may stand for {old}")
        for name, applies in rules.governed_by.items():
            was_under, now_under = _above(old, name, move.before), _above(new, name, move.after)
            if re.search(applies, old) and (differing := set(map(move.final, was_under)) ^ now_under):
                yield Reference(
                    old, 0, 0, None, "unresolved", f"{min(differing)} applies to only one of its two places"
                )
        if rules.runs_in_order and (overtaken := _overtaken(move, old, rules.runs_in_order)):
            yield Reference(old, 0, 0, None, "unresolved", f"its start-up code would change places with {overtaken}'s")


def loose_references(move: Relocation, named: Set[str]) -> Iterator[Reference]:
    """A data file whose name is not among those `named` anywhere may be loaded by its stem, or with its folder."""
    for old in move.moved:
        folder, name = posixpath.split(old)
        if old.endswith(_COMPILED):
            yield from _in_build_files(move, old)
        if _is_code(old) and name not in named and folder not in move.moved_folders:
            yield from _in_computed_imports(move, old)
        if _is_code(old) or is_prose_file(old) or name in named:
            continue
        stem, new_stem = name.partition(".")[0], posixpath.basename(move.moved[old]).partition(".")[0]
        found = list(_whole_words(move, stem, new_stem, f"may stand for {old}")) if stem != new_stem else []
        is_carried = _LOADED_FOLDERS.split(old)[-2:] == _LOADED_FOLDERS.split(move.moved[old])[-2:]
        found += _whole_words(move, posixpath.basename(folder), None, f"may load the files of {folder}")
        is_settings = _SETTINGS_FILE.search(old) and folder not in move.moved_folders
        if is_settings or (_LOADED_FOLDERS.search(old) and not (found or is_carried)):
            found.append(Reference(old, 0, 0, None, "unresolved", "a tool may find this file by its path"))
        yield from found


def _in_computed_imports(move: Relocation, old: str) -> Iterator[Reference]:
    """Where a file names the folder in a string, and loads code by a path that it works out."""
    folder = posixpath.dirname(old)
    for each in _whole_words(move, posixpath.basename(folder), None, f"may load the files of {folder}"):
        if _COMPUTED_IMPORT.search(move.document(each.path).data):
            yield each


def _in_build_files(move: Relocation, old: str) -> Iterator[Reference]:
    """They may list bare stems, and add the folder and the suffix by a rule."""
    (stem, _), (new_stem, _) = (posixpath.splitext(posixpath.basename(path)) for path in (old, move.moved[old]))
    for path in filter(_BUILD_FILE.search, move.files_with([stem])):
        for found in re.finditer(rb"(?<![\w./-])%b(?![\w./:-])" % re.escape(stem.encode()), move.document(path).data):
            new = None if move.changes_folder(old) else new_stem
            yield Reference(path, *found.span(), new, "unresolved", f"may stand for {old}")


def _is_code(path: str) -> bool:
    return (language := language_for(path)) is not None and language.is_code


def _whole_words(move: Relocation, word: str, new: str | None, reason: str) -> Iterator[Reference]:
    """Where code has a word as a whole string, or as the end of a path in one."""
    quoted = re.compile(rb"""["'](?:[\w./-]*/)?(%b)/?["']""" % re.escape(word.encode()))
    for path in filter(_is_code, move.files_with([word]) if word else ()):
        for found in quoted.finditer(move.document(path).data):
            if not move.is_prose(path, found.start()):
                yield Reference(path, *found.span(1), new, "unresolved", reason)


def _in_template_tags(move: Relocation, word: str, new: str, reason: str) -> Iterator[Reference]:
    """As in `{% load money %}`."""
    tag = re.compile(rb"\{%%[^%%\n]*(?<= )(%b) [^%%\n]*%%\}" % re.escape(word.encode()))
    for path in move.files_with([word]):
        for found in tag.finditer(move.document(path).data):
            yield Reference(
                path, *found.span(1), new, "mention" if move.is_prose(path, found.start()) else "unresolved", reason
            )


def _above(path: str, name: str, files: Set[str]) -> set[str]:
    return {each for folder in PurePosixPath(path).parents if (each := str(folder / name)) in files} - {path}


def _overtaken(move: Relocation, old: str, code: str) -> str | None:
    beside = (path for path in move.before if posixpath.dirname(path) == posixpath.dirname(old))
    passed = (path for path in sorted(beside) if (path < old) != (move.final(path) < move.final(old)))
    starting = (path for path in passed if path.endswith(posixpath.splitext(old)[1]))
    has_code = partial(re.search, code.encode(), flags=re.MULTILINE)
    return has_code(move.document(old).data) and next(
        (path for path in starting if has_code(move.document(path).data)), None
    )
