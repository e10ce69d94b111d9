"""The `overwrite` guard: an agent must not write from its old copy, and so undo what someone else has done since.

`others` says where others have been at work. An edit of several lines is refused if it drops their uncommitted words
or puts back what they changed. An edit of one line is taken to be aimed at that line, unless it drops a sentence.

So is an edit that plainly has their work in view, since an old copy does not hold it: one that repeats most of their
words in a line, or that changes every line it names and only exchanges their words or takes back
their own lines.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from lspedit.pipeline.call import Call
from lspedit.pipeline.others import marks_on
from lspedit.results import EDITOR, OUTSIDE, Refusal
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import Hunk, differences, named_lines
from lspedit.text.document import EMPTY, Document, Edit, readable
from lspedit.text.foreign import ForeignSpan, by_line, cut_to, dropped, is_minor_part
from lspedit.text.marks import Marks
from lspedit.text.reverts import Revision, reverted
from lspedit.text.wording import listed_lines
from lspedit.text.words import WORD
lazy from lspedit.documents.committed import committed, uncommitted_lines

# Not compiled here, since that takes milliseconds and few calls need it.
_SENTENCE = r"(?:\w+(?:['’-]\w+)*[,.;:!?]?\s+){4}\w|[\u3040-\u9fff\uac00-\ud7af\u0e00-\u0e7f]{8}"
_LINES_AIMED_AT = 20
_NAMES = {OUTSIDE: "a person or another program (outside)", EDITOR: "the user (editor)"}


def overwrite(call: Call, file: FileChange, change: Change) -> Refusal | None:
    if (before := file.before) is None or not (marks := marks_on(call, file.path, before)):
        return None
    wide, narrow = _by_width(file)
    tight = _tight_hunks(wide)
    lost: list[ForeignSpan] = []
    aimed_at = dropped(marks.added, narrow, change.files)
    for line, spans in by_line(before, dropped(marks.added, wide, change.files)).items():
        is_reworded = is_minor_part(before, line, spans, marks.added) or (
            line in tight and _is_exchanged(wide, tight[line], spans, marks.added)
        )
        (aimed_at if is_reworded else lost).extend(spans)
    for spans in by_line(before, sorted(aimed_at)).values():
        lost += spans if _is_sentence(before, spans) else ()
    lost = lost and _uncommitted(call, file.path, before, sorted(lost))
    put_back = [
        each
        for each in reverted(marks.revised, wide)
        if not _is_all_theirs(before, tight.get(before.line_at(each.start)), marks)
    ]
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


def _is_sentence(document: Document, spans: list[ForeignSpan]) -> bool:
    return bool(re.search(_SENTENCE, " ".join(readable(document.data[start:end]) for start, end, _ in spans)))


def _tight_hunks(file: FileChange) -> dict[int, Hunk]:
    """By each of their lines, the short edits that carry no line along unchanged."""
    old, new = file.before or EMPTY, file.after or EMPTY
    found: dict[int, Hunk] = {}
    for hunk in named_lines(file):
        if hunk.old_end - hunk.old_start <= _LINES_AIMED_AT and hunk.new_end > hunk.new_start:
            olds, news = old.lines(hunk.old_start, hunk.old_end - 1), new.lines(hunk.new_start, hunk.new_end - 1)
            if set(filter(WORD.search, olds)).isdisjoint(news):
                found |= dict.fromkeys(range(hunk.old_start, hunk.old_end), hunk)
    return found


def _is_exchanged(file: FileChange, hunk: Hunk, lost: list[ForeignSpan], theirs: list[ForeignSpan]) -> bool:
    """Whether other words stand just where the lost ones stood."""
    old, new = file.before or EMPTY, file.after or EMPTY
    words = list(WORD.finditer(old.data, old.line_start(hunk.old_start), old.line_start(hunk.old_end)))
    for gap in differences([word[0] for word in words], WORD.findall(new.stretch(hunk.new_start, hunk.new_end))):
        replaced, written = words[gap.old_start : gap.old_end], gap.new_end - gap.new_start
        if any(cut_to(lost, *word.span()) for word in replaced):
            is_small = written >= len(replaced) and 2 * len(replaced) <= len(words)
            if not (is_small or (written and all(cut_to(theirs, *word.span()) for word in replaced))):
                return False
    return True


def _is_all_theirs(document: Document, hunk: Hunk | None, marks: Marks) -> bool:
    """Whether an edit is confined to the lines that others have changed."""
    if hunk is None:
        return False
    spans = [each[:2] for each in marks.added] + [each[:2] for each in marks.revised]
    theirs = Coverage((document.line_at(start), document.line_at(end)) for start, end in spans)
    lines = range(hunk.old_start, hunk.old_end)
    return all(theirs.touches(line, line) for line in lines if WORD.search(document.line(line)))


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
