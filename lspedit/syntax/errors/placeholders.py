"""Finds the stand-ins that a model writes when it does not write the code.

A stand-in is a comment or an ellipsis at the very place where a change drops code. An honest comment there explains
("# The caller checks this now"), while a stand-in only labels what is missing. So a comment is a stand-in if it is a
short label with no clause in it, and it shows three signs of one, where a sure sign counts twice:

    sure    it is marked as a gap         # ... handlers          # <snip>          # (setup)
            it points back                # existing validation   # imports unchanged
    faint   it trails off or is vague     # Other handlers...
            it speaks of code as code     # validation logic
            no new code follows it
"""

import re
from collections.abc import Iterator

from lspedit.syntax.parsing import Parsed, parse, parse_after
from lspedit.text.change import FileChange
from lspedit.text.diff import differences, named_lines
from lspedit.text.document import EMPTY, Document, readable
lazy from lspedit.syntax.blocks.outline import context_at

# Patterns stay strings until they are needed, since most edits have no comment and compiling takes milliseconds.
_HINTS = (b"#", b"//", b"/*", b"--", b"...", "…".encode(), b"; ", b"% ", b"* ", b"[")
_COMMENT = r"""(?:^|\s)(?:\{?/\*+|//+|#+|--|<!--|;+|%+|^\*(?=.*\w)|^"{3})\s*(.*?)\s*(?:\*/[\s});]*|-->|"{3})?\s*$"""
_COMMENT_MARKS = ("#", "//", "/*", "*", "--", "<!--", "{/*")
# What may stand before a stand-in on its line: nothing that does anything, or the opening of a body.
_NO_CODE = r"(?:|pass|\.\.\.|…|.*\{|.*: *(?:pass|\.\.\.))"
_GAP = r"^\.\.\.(?!\s*and (?!so on)\w+ \w)|^[(\[<][\w .'-]*[)\]>]$"
# The first kind describes a noun, and so points back only where it leads: not in "Restore the original handler".
_POINTS_BACK = (
    r"^(?:(?:keep|all|the|your|todo|and) )*(?:existing|previous|prior|original|remaining|rest|everything else)\b"
    r"|\b(?:un(?:changed|modified|touched)|not (?:changed|shown)|omitted|elided|snip(?:ped)?|brevity|as before)\b"
    r"|^(?:no changes?|same as|etc)\b|\b(?:the same|identical|truncated|goes here)$"
)
_VAGUE = r"\.\.\.\W*$|\b(?:other|more|etc|so on|here|same|as is|continues?)\b"
_SPEAKS_OF_CODE = r"\b(?:code|logic|implementation|body|imports|methods|functions)\b"
_CLAUSE = (
    r"\b(?:an?|but|because|if|it|no(?! change)|not(?! changed| shown)|nothing|now|only|since|so(?! on)|than|then"
    r"|unless|until|we|when|which|while|can|may|must|should|will|see|use[sd]?|moved|removed(?! for brevity)|deprecated"
    r"|(?:is|are) (?!un|not|the same|omitted|identical))\b"
)
_SIGNS_NEEDED = 3
_LONGEST_LABEL = 9
_LONGEST_LINE = 200
_NOT_A_BODY = r"pass|\.\.\.|raise NotImplemented.*"
_DECLARES_A_STUB = r"@[\w.]*(?:overload|abstract\w+)|Protocol\b|\bTYPE_CHECKING\b|^except\b"

_Row = tuple[int, str]


def placeholders(file: FileChange) -> list[_Row]:
    """The lines of `file.after` that stand in for code which the change drops, each with its text."""
    before, after = file.before, file.after
    if not (before and after and any(hint in edit.new for edit in file.edits for hint in _HINTS)):
        return []
    regions = [
        (_rows(before, hunk.old_start, hunk.old_end), _rows(after, hunk.new_start, hunk.new_end))
        for hunk in named_lines(file)
    ]
    written = {text for _, new in regions for _, text in new}
    return [row for old, new in regions if old and new for row in _in_region(file, old, new, written)]


def _rows(document: Document, first: int, end: int) -> list[_Row]:
    """Without blank lines and lone brackets, which would pair up by chance and part a stand-in from its code."""
    rows = enumerate((readable(line).strip() for line in document.lines(first, end - 1)), first)
    return [row for row in rows if row[1].strip("()[]{},;")]


def _in_region(file: FileChange, old: list[_Row], new: list[_Row], written: set[str]) -> Iterator[_Row]:
    known = {text for _, text in old}
    suspects = {text for _, text in new if text not in known and _label(text) is not None}
    for hunk in differences([text for _, text in old], [text for _, text in new]) if suspects else ():
        added = new[hunk.new_start : hunk.new_end]
        if not any(text in suspects for _, text in added):
            continue
        # Code that has only moved, or has been commented out, is not dropped.
        kept = {text.lstrip("#/*-; ") for _, text in added}
        dropped = [row for row in old[hunk.old_start : hunk.old_end] if not (row[1] in written or row[1] in kept)]
        code = [row for row in dropped if not row[1].startswith(_COMMENT_MARKS)]
        for index, (line, text) in enumerate(added):
            if code and text in suspects and _stands_in(file, added, index, code):
                yield line, text


def _stands_in(file: FileChange, added: list[_Row], index: int, dropped: list[_Row]) -> bool:
    (line, text), parsed = added[index], parse_after(file)
    if parsed and _is_content(parsed, line, text):
        return False
    if (label := _label(text)) == "":
        return parsed is not None and _replaces_a_body(file, parsed, line, dropped)
    assert label is not None
    # A comment that is added to the line that it explains stands for nothing.
    if text[0].isalnum() and not text.startswith("pass") and len(dropped) < 2:
        return False
    words = " ".join(re.findall(r"[\w']+", label))
    if len(words.split()) > _LONGEST_LABEL or re.search(_CLAUSE, words):
        return False
    is_gap = bool(re.search(_GAP, label)) or text.startswith(("...", "…"))
    sure = is_gap + len(re.findall(_POINTS_BACK, words))
    new_code = [row for row in added if not row[1].startswith(_COMMENT_MARKS) and _label(row[1]) is None]
    follows = bool(added[index + 1 :]) and added[index + 1] in new_code and added[index + 1][0] == line + 1
    speaks_of_code = len(dropped) > len(new_code) and bool(re.search(_SPEAKS_OF_CODE, words))
    return 2 * sure + len(re.findall(_VAGUE, label)) + speaks_of_code + (not follows) >= _SIGNS_NEEDED


def _label(line: str) -> str | None:
    """The text of a line that is only a comment or a marked gap, in lower case. "" for a bare ellipsis."""
    if len(line) > _LONGEST_LINE:
        return None
    if comment := re.search(_COMMENT, line):
        text = comment[1] if re.fullmatch(_NO_CODE, line[: comment.start()].rstrip()) else None
        return (text.lower().replace("…", "...").strip("-=* ") or None) if text else None
    if re.fullmatch(r"(?:.*: *)?(?:\.\.\.|…)", line):
        return ""
    # Outside a comment, `...rest` is code, and a sentence may well begin with an ellipsis.
    gap = re.fullmatch(r"[(\[]?(?:\.\.\.|…) ?(?:[\w-]+ )+[\w-]+ ?(?:\.\.\.|…)?[)\]]?", line)
    label = line.lower().replace("…", "...").strip("()[]")
    return label if gap and re.search(f"{_POINTS_BACK}|{_VAGUE}", label.strip(". ")) else None


def _is_content(parsed: Parsed, line: int, text: str) -> bool:
    """Whether it is a heading or an item in prose, or in a string or a sample of code, and so text like any other."""
    if parsed.spec.headings and text.startswith(("#", "*")) and not re.search(r"\.\.\.|…", text):
        return True
    is_docstring = bool(parsed.spec.docstring_parent) and re.fullmatch(r'"""\.\.\..*"""', text)
    end = parsed.document.line_start(line) + len(parsed.document.line(line).rstrip())
    context = context_at(parsed, end - 1)
    is_code_like_a_comment = context == "code" and parsed.language.is_code and text.startswith(("*", "#", "--", "%"))
    return (context == "string" and not is_docstring) or (is_code_like_a_comment and "..." not in text)


def _replaces_a_body(file: FileChange, parsed: Parsed, line: int, dropped: list[_Row]) -> bool:
    """Whether a bare ellipsis stands inside a block that did something, and is not declared to be a stub."""
    before = parse(file.path, file.before or EMPTY)
    if not (before and parsed.language.is_code) or file.final_path.endswith(".pyi"):
        return False
    starts = (
        (before.document.line_end(number) - len(before.document.line(number).lstrip()), text)
        for number, text in dropped
    )
    statements = [text for start, text in starts if context_at(before, start) == "code"]
    if all(re.fullmatch(_NOT_A_BODY, text) or text.endswith((":", ": ...", ": pass")) for text in statements):
        return False
    headers = list(_headers_above(parsed.document, line))
    is_in_brackets = bool(headers) and headers[0].endswith(("[", "(", ","))
    is_in_a_block = bool(headers) and (not is_in_brackets or headers[0].startswith(("def ", "async def ")))
    return is_in_a_block and not any(re.search(_DECLARES_A_STUB, header) for header in headers)


def _headers_above(document: Document, line: int) -> Iterator[str]:
    """The lines that open the blocks around a line, with their decorators. It counts itself if it opens one."""
    own = readable(document.line(line))
    margin = len(own) - len(own.lstrip()) + (":" in own)
    is_under_a_header = False
    for number in range(line, 0, -1):
        text = readable(document.line(number))
        if not (stripped := text.strip()) or stripped.startswith(("#", ")")):
            continue
        if (indentation := len(text) - len(text.lstrip())) < margin:
            margin, is_under_a_header = indentation, True
        elif indentation > margin:
            continue
        elif not (is_under_a_header := is_under_a_header and stripped.startswith("@")):
            if not margin:
                return
            continue
        yield stripped
