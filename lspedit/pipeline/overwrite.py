"""The `overwrite` guard: an agent must not write from its old copy, and so undo what someone else has done since.

`others` says where others have been at work. An edit of several lines is refused if it drops their uncommitted words
or puts back what they changed. An edit of one line is taken to be aimed at that line, unless it drops a sentence.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from lspedit.documents.committed import committed, uncommitted_lines
from lspedit.pipeline.call import Call
from lspedit.pipeline.others import marks_on
from lspedit.results import EDITOR, OUTSIDE, Refusal
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import named_lines
from lspedit.text.document import EMPTY, Document, Edit, readable
from lspedit.text.foreign import ForeignSpan, cut_to, dropped
from lspedit.text.reverts import Revision, reverted
from lspedit.text.wording import listed_lines

_SENTENCE = re.compile(r"(?:\w+(?:['’-]\w+)*[,.;:!?]?\s+){4}\w|[\u3040-\u9fff\uac00-\ud7af\u0e00-\u0e7f]{8}")
_NAMES = {OUTSIDE: "a person or another program (outside)", EDITOR: "the user (editor)"}


def overwrite(call: Call, file: FileChange, change: Change) -> Refusal | None:
    if (before := file.before) is None or not (marks := marks_on(call, file.path, before)):
        return None
    wide, narrow = _by_width(file)
    lost = dropped(marks.added, wide, change.files)
    lost += _in_sentences(before, dropped(marks.added, narrow, change.files), narrow)
    lost = lost and _uncommitted(call, file.path, before, sorted(lost))
    put_back = reverted(marks.revised, wide)
    if not (lost or put_back):
        return None
    return Refusal(
        "overwrite",
        f"{file.path}: this would undo what someone else did after you had seen the file:"
        f"{listed_lines(described(before, lost, put_back))}\n"
        "Keep their work in your edit, or ask the user before you allow this.",
    )


def author_in_words(author: str) -> str:
    return _NAMES.get(author, f"the agent {author}")


def _by_width(file: FileChange) -> tuple[FileChange, FileChange]:
    """The edits that replace several lines at a stretch, alone or with their neighbours, and the others."""
    if file.deleted:
        return file, FileChange(file.path, file.before)
    old = file.before or EMPTY
    stretches: list[list[Edit]] = []
    for edit in (each for each in file.edits if each.new != old.data[each.start : each.end]):
        if stretches and stretches[-1][-1].end == edit.start:
            stretches[-1].append(edit)
        else:
            stretches.append([edit])
    wide: list[Edit] = []
    narrow: list[Edit] = []
    for edits in stretches:
        (wide if old.line_at(edits[-1].end - 1) > old.line_at(edits[0].start) else narrow).extend(edits)
    return replace(file, edits=tuple(wide)), replace(file, edits=tuple(narrow))


def _in_sentences(document: Document, lost: list[ForeignSpan], file: FileChange) -> list[ForeignSpan]:
    """The lost words of each line that loses a sentence's worth."""
    found = []
    for hunk in named_lines(file) if lost else ():
        spans = cut_to(lost, document.line_start(hunk.old_start), document.line_start(hunk.old_end))
        if _SENTENCE.search(" ".join(readable(document.data[start:end]) for start, end, _ in spans)):
            found += spans
    return found


def _uncommitted(call: Call, path: str, document: Document, spans: list[ForeignSpan]) -> list[ForeignSpan]:
    lines = uncommitted_lines(document, committed(call.snapshot, [path])[path])
    stretches = ((document.line_start(first), document.line_start(last + 1)) for first, last in lines.spans)
    return [span for stretch in stretches for span in cut_to(spans, *stretch)]


def described(document: Document, lost: list[ForeignSpan], put_back: list[Revision]) -> Iterator[tuple[int, str]]:
    """Who did what on each line."""
    rows = {}
    for each in put_back:
        rows[document.line_at(each.start), each.description] = each.author
    for start, end, author in lost:
        rows[document.line_at(start), f'added "{readable(document.data[start:end])}"'] = author
    return ((line, f"{author_in_words(author)} {what}") for (line, what), author in sorted(rows.items()))
