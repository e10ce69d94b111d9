"""`rewrite`: a codemod. ast-grep matches a pattern in copies of the documents, and its replacements become a change."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from lspedit.arguments import Rewrite
from lspedit.documents.protection import protection
from lspedit.documents.search import files_containing
from lspedit.documents.withheld import withheld
from lspedit.limits import MEGABYTE
from lspedit.operations.path_filter import PathFilter
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.results import Refusal
from lspedit.syntax.languages import Language, all_languages, language_for, language_named
from lspedit.syntax.parsing import parse
from lspedit.syntax.tokens import leaves
from lspedit.text.change import Change, FileChange
from lspedit.text.document import Document, Edit, readable
from lspedit.text.wording import abridged

# ast-grep passes over larger files without a word, unless they come on standard input.
_LARGEST_FILE = 2 * MEGABYTE
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_STATUS_NO_MATCH = 1
_METAVARIABLE = re.compile(r"\$(?:\$\$|\$)?([A-Z_][A-Z0-9_]*)")
_BARE_NEWLINE = re.compile(rb"(?<!\r)\n")
_NO_MATCH = (
    "Nothing matches. The pattern is parsed on its own, so add the code around it that makes it a type or a member."
)


class _Span(Struct):
    start: int
    end: int


class _Match(Struct, rename="camel"):
    file: str
    replacement: str
    replacement_offsets: _Span


def find_program() -> str:
    if program := shutil.which("ast-grep", path=sysconfig.get_path("scripts")):
        return program
    advice = "Install the extra lspedit[rewrite]: in lspedit's clone, run `uv tool install '.[rewrite]'`."
    raise Refusal("invalid", f"rewrite needs ast-grep, which is not installed beside lspedit. {advice}")


def replacements(
    program: str, arguments: Rewrite, language: str, documents: Mapping[str, Document], private_folder: str
) -> dict[str, list[Edit]]:
    """Every match in each document, nested ones too."""
    command = [program, "run", f"--pattern={arguments.pattern}", f"--rewrite={arguments.replacement}"]
    command += [f"--lang={language}", "--json=compact"]
    found: dict[str, list[Edit]] = {}
    with tempfile.TemporaryDirectory(dir=private_folder) as scratch:
        with open(os.path.join(scratch, "sgconfig.yml"), "w") as stops_the_search_upward:
            stops_the_search_upward.write(f"languageGlobs: {{{language}: ['*.copy']}}\n")
        copies: dict[str, str] = {}
        matches = []
        for path, document in documents.items():
            if len(document.data) > _LARGEST_FILE:
                matches += [(path, match) for match in _run([*command, "--stdin"], scratch, _as_utf8(document))]
                continue
            name = f"{len(copies)}.copy"
            copies[name] = path
            with open(os.path.join(scratch, name), "wb") as copy:
                copy.write(_as_utf8(document))
        everything = [f"--no-ignore={kind}" for kind in ("hidden", "dot", "exclude", "global", "parent", "vcs")]
        matches += [(copies[os.path.basename(match.file)], match) for match in _run(command + everything, scratch)]
    for path, match in matches:
        span, bom = match.replacement_offsets, documents[path].start
        found.setdefault(path, []).append(Edit(span.start + bom, span.end + bom, match.replacement.encode()))
    return found


def _as_utf8(document: Document) -> bytes:
    """The content without its BOM, with a stand-in of the same length for each undecodable byte."""
    body = document.data[document.start :]
    return body if document.is_utf8 else _UNDECODABLE.sub("_", body.decode("utf-8", "surrogateescape")).encode()


def _run(command: list[str], folder: str, stdin: bytes = b"") -> list[_Match]:
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    except (OSError, ValueError) as error:
        raise Refusal(
            "invalid", f"ast-grep could not be run on this pattern: {error}. Shorten or correct it."
        ) from error
    if done.returncode > _STATUS_NO_MATCH or not done.stdout or (done.returncode and b"ERROR node" in done.stderr):
        complaint = " ".join(readable(done.stderr).partition("See also")[0].split())
        raise Refusal(
            "invalid", f"ast-grep does not take this codemod: {complaint} A pattern is one whole piece of code."
        )
    return msgspec.json.decode(done.stdout, type=list[_Match])


def run(call: Call, arguments: Rewrite) -> Proposal:
    program = find_program()
    if (language := language_named(arguments.language)) is None:
        known = ", ".join(each.name for each in all_languages())
        raise Refusal("invalid", f"{arguments.language!r} is not a language that lspedit knows. Use one of: {known}.")
    captured = {name for name in _METAVARIABLE.findall(arguments.pattern) if not name.startswith("_")}
    if unknown := set(_METAVARIABLE.findall(arguments.replacement)) - captured:
        advice = "It would be replaced by nothing. Use the same names on both sides."
        raise Refusal("invalid", f"The pattern does not capture ${min(unknown)}. {advice}")
    documents = {path: call.document(path) for path in _candidates(call, arguments, language)}
    found = replacements(program, arguments, language.name, documents, call.snapshot.state_folder)
    files, notes = [], [] if found else [_NO_MATCH]
    hidden = withheld(call.snapshot, found.keys() - set(map(call.path, arguments.paths)))
    for path, edits in sorted(found.items()):
        if path in hidden:
            notes.append(f"Skipped: {path} is git-ignored and may hold secrets. To change it too, name it in `paths`.")
            continue
        if reason := protection(path, documents[path], call.configuration):
            notes.append(f"Skipped: {reason}")
            continue
        outermost = _outermost(path, documents[path], edits)
        # A codemod that drops some of what it captures is meant to drop the comments in that too.
        keeps_all = bool(arguments.replacement) and captured <= set(_METAVARIABLE.findall(arguments.replacement))
        losing = [each for each in outermost if _drops_comment(path, documents[path], each, arguments.pattern)]
        if lines := abridged([str(documents[path].line_at(each.start)) for each in losing], 10):
            outcome = "are left, as they hold comments. Edit them with `write`" if keeps_all else "lose their comments"
            notes.append(f"{path}: the matches on line(s) {lines} {outcome}.")
        if kept := tuple(each for each in outermost if not (keeps_all and each in losing)):
            files.append(FileChange(path, documents[path], kept))
        if nested := len(edits) - len(outermost):
            notes.append(f"{path}: {nested} match(es) inside other matches are left. Run the codemod again for those.")
    return Proposal(Change(tuple(files)), notes=notes, handling=Handling(needs_review=True, lists_callers=True))


def _candidates(call: Call, arguments: Rewrite, language: Language) -> list[str]:
    """The files in the language, within the paths, that hold the pattern's longest literal word."""
    wanted = PathFilter(call, arguments.paths)
    words = re.findall(r"\w+", _METAVARIABLE.sub(" ", arguments.pattern))
    found = files_containing(call.snapshot, max(words, key=len, default="").encode(), wanted)
    return [path for path in found if language_for(path) is language or path in wanted.named]


def _drops_comment(path: str, document: Document, edit: Edit, pattern: str) -> bool:
    """ast-grep matches past a comment between two tokens, and writes the replacement without it."""
    parsed = parse(path, document)
    node = parsed and parsed.root.descendant_for_byte_range(edit.start, edit.end)
    if not (parsed and node):
        return False
    comments = (each for each in leaves(node, parsed.spec.comments, edit.end) if each.type in parsed.spec.comments)
    texts = (
        document.data[each.start_byte : each.end_byte].split() for each in comments if each.start_byte >= edit.start
    )
    kept = b"".join((edit.new + pattern.encode()).split())
    return any(b"".join(words) not in kept for words in texts)


def _outermost(path: str, document: Document, edits: list[Edit]) -> tuple[Edit, ...]:
    kept: list[Edit] = []
    for start, end, new in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if kept and start < kept[-1].end:
            continue
        if not Document(document.data[start:end]).is_utf8:
            advice = "Name the file's encoding under `encodings` in the configuration."
            raise Refusal("not_text", f"{path}: the match on line {document.line_at(start)} is not UTF-8. {advice}")
        # A comment's node can end between the CR and the LF of its line.
        is_split = document.data[end - 1 : end + 1] == b"\r\n"
        new = _BARE_NEWLINE.sub(document.newline, new.removesuffix(b"\r") if is_split else new)
        kept.append(Edit(start, end - is_split, new))
    return tuple(kept)
