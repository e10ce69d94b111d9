"""Comments that stand for code which a change removed, such as "... rest unchanged"."""

import re
from itertools import pairwise

from lspedit.syntax.parsing import parse_after
from lspedit.text.change import FileChange, placed
from lspedit.text.document import readable

_HINTS = (b"...", b"\xe2\x80\xa6", b"change", b"same", b"rest of", b"existing", b"omitted", b"remain", b"as before",
          b"previous", b"original", b"other", b"brevity")  # fmt: skip
_COMMENT_MARKS = (b"#", b"//", b"/*", b"*", b"--", b"<!--")
_COMMENT = r"""(?:^|\s)(?:\{?/\*+|//+|#+|--|<!--|;+|%+|^\*(?=.*\w)|^"{3})\s*(.*?)\s*(?:\*/[\s});]*|-->|"{3})?\s*$"""
_CODE = (
    r"(?:code|implementation|logic|body|contents?|file|class|module|script|component|config(?:uration)?|document|stuff"
    r"|(?:function|method|import|field|case|test|line|route|handler|rule|style|key|setting|section|member|helper|step"
    r"|option|definition|item|prop)s?|properties|entries|dependencies)"
)
_SAME = (
    r"(?:(?:is|are|remains?|stays?|left|kept|goes|go|continues?) )?"
    r"(?:unchanged|identical|(?:the )?same(?: as (?:before|above))?|as (?:before|is|it was)"
    r"|omitted|here|not shown|elided)"
)
_WHICH = r"(?:existing|remaining|previous|original|unchanged|other|rest of(?: the)?)"
_SUBJECT = rf"(?:keep |all |the |your )*(?:{_WHICH}(?: \w+){{0,2}} {_CODE}|rest(?: of(?: \w+){{1,3}})?|everything else)"
# A whole comment must fit: the same words inside a sentence are ordinary prose.
_WITH_ELLIPSIS = (
    rf"|(?:and )?(?:{_SUBJECT}|(?:\d+ )?more {_CODE})\b.{{0,50}}|(?:\w+ ){{0,4}}{_SAME}"
    r"|snip|etc|and so on|truncated|no changes?(?: \w+){0,2}"
)
_WITHOUT_ELLIPSIS = (
    rf"(?:unchanged )?{_SUBJECT} {_SAME}|(?:keep |(?:the )?rest of (?:the |your )?)?(?:existing |unchanged )?"
    r"(?<=\w )(?:code|implementation|logic)|(?:the )?rest of (?:the )?(?:function|method|class|component|module)"
    rf"|(?:\w+ )?{_CODE} (?:(?:remains?|stays?|continues?) )?(?:unchanged|the same|as before|omitted)"
    r"|.{0,40}(?:omitted|truncated|removed|unchanged) for brevity"
)
# These may also describe the code below them, so they count only where no new code follows.
_UNLESS_A_CAPTION = (
    rf"(?:todo |unchanged )?(?:the )?rest of (?:the )?(?:\w+ )?{_CODE}|(?:keep )?(?:existing|unchanged) {_CODE}"
    r"|same as (?:before|above)|unchanged|no changes? (?:below|above|here)|(?:\w+ ){1,3}and \w+ unchanged"
)


def placeholders(file: FileChange) -> list[tuple[int, str]]:
    """Lines of `file.after`, each with its text."""
    if file.before is None or file.after is None:
        return []
    found = []
    for (start, end, new), new_start, _ in placed(file.edits):
        lowered = new.lower()
        if start < end and any(hint in lowered for hint in _HINTS):
            found += _in_edit(file, file.before.data[start:end], new, new_start)
    return found


def _in_edit(file: FileChange, old: bytes, new: bytes, offset: int) -> list[tuple[int, str]]:
    old_lines = {line.strip() for line in old.splitlines()}
    lines = new.splitlines(keepends=True)
    dropped = old_lines - {line.strip() for line in lines} - {b""}
    code_dropped = sum(not each.startswith(_COMMENT_MARKS) for each in dropped)
    found = []
    for line, following in pairwise([*lines, b""]):
        text, below = readable(line).strip(), following.strip()
        is_caption = below not in old_lines and not below.startswith(_COMMENT_MARKS) and bool(re.match(rb".*\w", below))
        if line.strip() not in old_lines and (words := _placeholder_words(text, is_caption)) is not None:
            # A comment that is reworded, or added to the line that it explains, stands for nothing.
            is_whole_line = not text[:1].isalnum()
            enough = code_dropped >= (1 if words and is_whole_line else 2)
            if enough and file.after and not _is_content(file, text, offset + len(line.rstrip()) - 1):
                found.append((file.after.line_at(offset), text))
        offset += len(line)
    return found


def _placeholder_words(line: str, is_caption: bool) -> str | None:
    if not 0 < len(line) <= 200 or (line[0].isalnum() and not re.search(r"^pass\b|\.\.\.|…|\{ */\*", line)):
        return None
    comment = re.search(_COMMENT, line)
    if not comment and not line.lstrip("([").startswith(("...", "…")):
        return None
    text = (comment[1] if comment else line).lower().replace("…", "...").strip("()[] ")
    words = " ".join(re.sub(r"[-.,:;()\[\]<>*=]+", " ", text).split())
    if not comment and " " not in words:
        return None
    opens, closes = text.startswith("..."), text.endswith("...")
    # Outside a comment, a sentence may well begin with an ellipsis.
    is_elided = (opens or closes) and (comment or not re.search(r"\w[.!?]$", text))
    patterns = [_WITHOUT_ELLIPSIS]
    patterns += [_WITH_ELLIPSIS] * bool(is_elided)
    patterns += [_UNLESS_A_CAPTION] * (not is_caption)
    patterns += [r"\w+(?: \w+){0,4}"] * bool(comment and opens and closes and not is_caption)
    return words if any(re.fullmatch(pattern, words) for pattern in patterns) else None


def _is_content(file: FileChange, line: str, offset: int) -> bool:
    """Whether it is a heading or an item in prose, or in a string or a sample of code, and so text like any other."""
    from lspedit.syntax.blocks.outline import context_at

    parsed = parse_after(file)
    if parsed is None:
        return False
    if parsed.spec.headings and line.startswith(("#", "*")) and not re.search(r"\.\.\.|…", line):
        return True
    is_docstring = bool(parsed.spec.docstring_parent) and re.fullmatch(r'"""\.\.\..*"""', line)
    return context_at(parsed, offset) == "string" and not is_docstring
