"""`find`: definitions, lines or files, ranked and cut to a limit."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

lazy import regex

from lspedit.arguments import Find
from lspedit.documents import git
from lspedit.documents.search import files_containing
from lspedit.limits import REGEX_SECONDS
from lspedit.operations.path_filter import PathFilter
from lspedit.pipeline.call import Call
from lspedit.refactor.definitions import definitions, file_rank
from lspedit.results import File, Match, Refusal, Result
from lspedit.text.document import Document
from lspedit.text.wording import abridged

_FILES_NAMED = 8
_LINE_END = re.compile(r"\r\n?")

Search = Callable[[str], Iterator[int]]
"""The offsets at which a text matches."""


def run(call: Call, arguments: Find) -> Result:
    wanted = PathFilter(call, arguments.paths)
    if arguments.symbol:
        return _definitions(call, arguments.symbol, wanted, arguments.limit)
    if arguments.text:
        return _lines(call, arguments.text, arguments.regex, wanted, arguments.limit)
    paths = wanted.files()
    ignored = git.ignored(call.root.path, paths) if paths else set()
    paths.sort(key=lambda path: (path in ignored, path.count("/") * (len(paths) > arguments.limit)))
    shown, rest = sorted(paths[: arguments.limit]), paths[arguments.limit :]
    folders = Counter(path.rpartition("/")[0] + "/" for path in rest)
    message = _more("files", folders) if paths else "No file matches."
    return Result("ok", message=message, files=list(map(File, shown)))


def _definitions(call: Call, symbol: str, wanted: PathFilter, limit: int) -> Result:
    found, note = definitions(call.snapshot, symbol, wanted), None
    if not found and (last := symbol.lstrip("#").rpartition(".")[2].strip("*")):
        spellings = dict.fromkeys((last, last.lower(), last[0].upper() + last[1:]))
        found = [each for word in spellings for each in definitions(call.snapshot, f"*{word}*", wanted)]
        found = list(dict.fromkeys(found))
        note = f"Nothing is named `{symbol}`. " + ("These are close." if found else "Try it as `text`.")
    rows = [Match(each.path, each.line, kind=each.kind, name=each.name) for each in found[:limit]]
    more = _more("definitions", Counter(each.path for each in found[limit:]))
    return Result("ok", message=" ".join(filter(None, (note, more))) or None, matches=rows)


def _lines(call: Call, text: str, is_regex: bool, wanted: PathFilter, limit: int) -> Result:
    text = _LINE_END.sub("\n", text)
    if is_regex:
        search = _regex_search(text)
        paths = files_containing(call.snapshot, lambda data: _line_numbers(Document(data), search, 1), wanted)
    else:
        literal = re.compile(re.escape(text))
        paths = files_containing(call.snapshot, max(text.split("\n"), key=len).encode(), wanted)

        def search(content: str) -> Iterator[int]:
            return (found.start() for found in literal.finditer(content))

    rows: list[Match] = []
    rest: Counter[str] = Counter()
    for path in sorted(paths, key=lambda path: file_rank(path, call.document(path))):
        lines, room = _line_numbers(call.document(path), search), limit - len(rows)
        rows += (Match(path, line, kind="text") for line in lines[:room])
        rest[path] = len(lines) - room
    return Result("ok", message=_more("lines", +rest), matches=rows)


def _regex_search(pattern: str) -> Search:
    """All its searches share one time limit, since a pattern can take longer than anyone would wait."""
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        advice = "Correct it, or leave out `regex` to find the text as it is."
        raise Refusal("invalid", f"`text` is not a regular expression: {error}. {advice}") from None
    deadline = time.monotonic() + REGEX_SECONDS

    def search(content: str) -> Iterator[int]:
        try:
            yield from (
                each.start() for each in compiled.finditer(content, timeout=max(deadline - time.monotonic(), 0))
            )
        except TimeoutError:
            advice = "Avoid a repetition inside another, or name fewer `paths`."
            raise Refusal("too_large", f"The regular expression ran for {REGEX_SECONDS} s. {advice}") from None

    return search


def _line_numbers(document: Document, search: Search, most: int | None = None) -> list[int]:
    text = _LINE_END.sub("\n", document.text) if b"\r" in document.data else document.text
    lines, line, counted = dict[int, None](), 1, 0
    for offset in islice(search(text), most):
        line, counted = line + text.count("\n", counted, offset), offset
        lines[line] = None
    return [line for line in lines if line <= document.line_count]


def _more(noun: str, counts: Counter[str]) -> str | None:
    places = abridged(counts.most_common(), _FILES_NAMED, lambda pair: f"{pair[0]} ({pair[1]})")
    return f"{counts.total()} more {noun}, in {places}. Narrow `paths`, or raise `limit`." if counts else None
