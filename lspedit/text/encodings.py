"""Between a file's bytes and its document, which is always UTF-8. Nothing is guessed.

A byte order mark says what a file is. Without one, the configuration does, and otherwise the bytes are taken as they
are. In that last case the file may really be in some other encoding, so `damage` finds the edits that could spoil a
character: in Shift JIS, the second byte of `表` is that of a backslash, and must not be replaced as one.
"""

import codecs
import re
from collections import Counter

from lspedit.results import Refusal
from lspedit.text.change import FileChange
from lspedit.text.document import BOM, EMPTY, MARKS, Document

NAME_THE_ENCODING = 'Name its encoding in the configuration: [encodings] "{}" = "{}".'

# UTF-32's little-endian mark begins as UTF-16's does, and stands before it here.
_MARKS_ON_DISK = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_ANY_MARK_ON_DISK = tuple(_MARKS_ON_DISK)
_ENCODING_OF_MARK = {mark: encoding for encoding, mark in MARKS.items()}
_CODING_LINE = rb"\A(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[ \t]*[:=][ \t]*([-\w.]+)"
_XML = rb"""\A<\?xml\s[^>]*?encoding\s*=\s*["']([-\w.:]+)"""
_DECLARATIONS = {
    (".py", ".pyi", ".pyw", ".pyx", ".rb", ".rake", ".gemspec"): _CODING_LINE,
    (".html", ".htm", ".xhtml"): rb"""(?is)\A(?:<!--.*?-->|(?!<!--).)*?<meta\s[^>]*?charset\s*=\s*["']?([-\w.:]+)""",
    (".css", ".scss", ".less"): rb"""\A@charset ["']([-\w.:]+)""",
}
# HTML asks for the declaration within 1,024 bytes, and browsers look further.
_DECLARATION_BYTES = 4096
# In no encoding are these the later byte of a character.
_NEVER_CONTINUES = bytes([*range(0x30), *range(0x3A, 0x40)])


def refuse_binary(path: str, document: Document) -> None:
    if b"\0" in document.data:
        advice = NAME_THE_ENCODING.format(path, "utf-16-le")
        raise Refusal("not_text", f"{path} holds NUL bytes, so it is binary or lacks a byte order mark. {advice}")


def marked_encoding(raw: bytes, configured: str | None = None) -> str | None:
    """The encoding that a file's byte order mark names, unless that is the configured one, or UTF-8 by default."""
    if not raw.startswith(_ANY_MARK_ON_DISK):
        return None
    mark = next(filter(raw.startswith, _MARKS_ON_DISK))
    return None if "\ufeff".encode(configured or "utf-8", "ignore").startswith(mark) else _MARKS_ON_DISK[mark]


def decoded(path: str, raw: bytes, configured: str | None) -> Document:
    """The document in a file's bytes, which `encoded` turns into the same bytes again."""
    marked = marked_encoding(raw, configured)
    try:
        data = raw if (encoding := marked or configured) is None else raw.decode(encoding).encode()
        document = Document(MARKS[marked] + data[len(BOM) :] if marked else data)
        if _bytes_of(document, configured) == raw:
            return document
    except UnicodeError:
        pass
    if configured and not marked:
        raise Refusal("not_text", f"{path} does not convert from {configured} and back unchanged. Correct `encodings`.")
    raise Refusal("not_text", f"{path} begins as {marked or 'no text'} does, but is not. Repair it in an editor.")


def encoded(path: str, document: Document, configured: str | None) -> bytes:
    try:
        return _bytes_of(document, configured)
    except UnicodeError as error:
        encoding = _ENCODING_OF_MARK.get(document.data[: document.start], configured)
        advice = "Use an escape for it, or change `encodings` in the configuration."
        raise Refusal(
            "not_text", f"{path} is {encoding}, which cannot hold the new text ({error}). {advice}"
        ) from error


def _bytes_of(document: Document, configured: str | None) -> bytes:
    encoding = _ENCODING_OF_MARK.get(document.data[: document.start], configured)
    return document.data if encoding is None else document.with_plain_bom.decode().encode(encoding)


def declared_encoding(path: str, document: Document) -> str | None:
    """What a Python or Ruby coding line, an XML declaration, an HTML `meta` or a CSS `@charset` says."""
    head, name = document.data[:_DECLARATION_BYTES], path.lower()
    patterns = [_XML] if head.startswith(b"<?xml") else []
    if b"coding" in head or b"charset" in head.lower():
        patterns += (pattern for suffixes, pattern in _DECLARATIONS.items() if name.endswith(suffixes))
    found = next(filter(None, (re.match(pattern, head) for pattern in patterns)), None)
    if not found or document.start:
        return None
    # Emacs adds the kind of line ending.
    return re.sub("-(unix|dos|mac)$", "", found[1].decode().lower())


def damage(file: FileChange, configured: str | None) -> str | None:
    """How a change could spoil a character of a file, with the next step. None if it cannot."""
    before, after, path = file.before or EMPTY, file.after or EMPTY, file.final_path
    declared, actual = declared_encoding(path, after), configured or "utf-8"
    if declared and not after.data.isascii() and not (after.is_utf8 and _codec(declared) == _codec(actual)):
        # A new declaration changes the meaning of the characters that are there already.
        is_redeclared = _codec(declared) != _codec(declared_encoding(file.path, before) or "utf-8")
        at_stake = _non_ascii(after) if is_redeclared else _non_ascii(after) - _non_ascii(before)
        is_misread = is_redeclared and _codec(declared) == "utf-8" and not after.is_utf8
        if is_misread or not _agree("".join(at_stake), declared, actual):
            advice = NAME_THE_ENCODING.format(path, "latin-1" if is_misread else declared)
            return f"{path} would declare {declared} and hold characters in another encoding. {advice}"
    if configured or before.is_utf8:
        return None
    advice = NAME_THE_ENCODING.format(path, declared or "latin-1")
    if _non_ascii(after) - _non_ascii(before):
        return f"{path} is not UTF-8, so only ASCII can be written to it. {advice}"
    for offset in (offset for edit in file.edits for offset in (edit.start, edit.end)):
        if _may_split_a_character(before, offset):
            return f"{path} is not UTF-8, and the edit on line {before.line_at(offset)} may cut a character. {advice}"
    return None


def _may_split_a_character(document: Document, offset: int) -> bool:
    lead, following = document.data[max(offset - 2, document.start) : offset], document.data[offset : offset + 1]
    # A four-byte character of GB 18030 has a digit for its second byte.
    is_midway = not (lead[:1].isascii() or following.isascii()) and lead[1:].isdigit()
    return is_midway or (not lead[-1:].isascii() and following not in _NEVER_CONTINUES)


def _non_ascii(document: Document) -> Counter[str]:
    return Counter(document.data.decode("utf-8", "ignore").translate(dict.fromkeys(range(128))))


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        return encoding


def _agree(text: str, one: str, other: str) -> bool:
    try:
        return not text or text.encode(one) == text.encode(other)
    except LookupError, UnicodeError:
        return False
