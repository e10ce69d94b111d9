"""Follows the words that someone else added, from one version to the next, and finds those that edits drop.

Words, not lines, are followed, so a formatter's layout is nobody's work and rewrapping a sentence does not drop it.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lspedit.text.change import FileChange
from lspedit.text.diff import Hunk, differences, named_lines
from lspedit.text.document import EMPTY, Document
from lspedit.text.words import WORD, changed_stretches

_PHRASE_LENGTHS = (1, 3)
# Nobody types this much. A stretch of this size is a program's output, and is taken whole.
_BULK_BYTES = 500_000

Phrase = tuple[bytes, ...]


class ForeignSpan(NamedTuple):
    """Bytes whose words someone else wrote."""

    start: int
    end: int
    author: str


class _Word(NamedTuple):
    text: bytes
    start: int
    author: str | None


def followed(spans: Sequence[ForeignSpan], file: FileChange, by: str | None = None) -> list[ForeignSpan]:
    """The foreign spans after a change. If it is `by` someone else, the words that it adds are theirs."""
    if not spans and by is None:
        return []
    old, new, hunks = file.before or EMPTY, file.after or EMPTY, changed_stretches(file)
    kept = list(_untouched(spans, hunks, len(old.data)))
    stayed: list[_Word] = []
    removed: list[_Word] = []
    added: list[_Word] = []
    for old_start, old_end, new_start, new_end in hunks:
        if max(old_end - old_start, new_end - new_start) > _BULK_BYTES:
            kept += [ForeignSpan(new_start, new_end, by)] if by and new_end > new_start else []
            continue
        olds, news = _words(old, old_start, old_end, spans), _words(new, new_start, new_end, ())
        old_from = new_from = 0
        end = Hunk(len(olds), len(olds), len(news), len(news))
        for gap in [*differences([word.text for word in olds], [word.text for word in news]), end]:
            pairs = zip(olds[old_from : gap.old_start], news[new_from : gap.new_start], strict=True)
            stayed += (_Word(now.text, now.start, was.author) for was, now in pairs if was.author)
            removed += olds[gap.old_start : gap.old_end]
            added += news[gap.new_start : gap.new_end]
            old_from, new_from = gap.old_end, gap.new_end
    # A word that only moved keeps its origin. Those on a line that moved whole have the first claim.
    origins: dict[bytes, list[str | None]] = {}
    for word in reversed(removed):
        origins.setdefault(word.text, []).append(word.author)
    if by and origins and added:
        old_lines = set(old.data.splitlines())
        added.sort(key=lambda word: new.line(new.line_at(word.start)) not in old_lines)
    stayed += (_Word(text, start, origins[text].pop() if origins.get(text) else by) for text, start, _ in added)
    kept += (ForeignSpan(start, start + len(text), author) for text, start, author in stayed if author)
    return _joined(new, sorted(kept))


def dropped(spans: Sequence[ForeignSpan], file: FileChange, whole_change: Iterable[FileChange]) -> list[ForeignSpan]:
    """The foreign words that a file's edits remove, and that the change does not write again anywhere."""
    old = file.before or EMPTY
    stretches = [(hunk.old_start, hunk.old_end) for hunk in _named_stretches(file)]
    at_stake = [stretch for stretch in stretches if _within(spans, *stretch)]
    if not at_stake:
        return []
    written_lines = [
        each.after.data[hunk.new_start : hunk.new_end].splitlines(keepends=True)
        for each in whole_change
        if each.after
        for hunk in _named_stretches(each)
    ]
    written = [WORD.findall(b"".join(lines)) for lines in written_lines]
    if not any(written):
        return [span for stretch in at_stake for span in cut_to(spans, *stretch)]
    replaced = [_words(old, *stretch, spans) for stretch in at_stake]
    texts = [[word.text for word in words] for words in replaced]
    phrases = {
        word: set(_phrases(text, index))
        for words, text in zip(replaced, texts, strict=True)
        for index, word in enumerate(words)
        if word.author
    }
    wanted: set[Phrase] = set().union(*phrases.values())
    had, has = _count(wanted, texts), _count(wanted, written)
    lines_had = Counter(line.strip() for start, end in stretches for line in old.data[start:end].splitlines())
    lines_has = Counter(line.strip() for lines in written_lines for line in lines)
    gone, on_new_lines = lines_had - lines_has, set(WORD.findall(b" ".join(lines_has - lines_had)))

    def is_lost(word: _Word) -> bool:
        """A common word may be written again by chance, so it counts as kept only if it or a phrase is no rarer now."""
        is_gone_with_its_line = word.text not in on_new_lines and old.line(old.line_at(word.start)).strip() in gone
        return is_gone_with_its_line or all(has[phrase] < had[phrase] for phrase in phrases[word])

    lost = filter(is_lost, phrases)
    return _joined(old, (ForeignSpan(start, start + len(text), author) for text, start, author in lost if author))


def _named_stretches(file: FileChange) -> list[Hunk]:
    """The bytes of the lines that a file's edits name. Of a line of megabytes, only the words that they change."""
    old, new = file.before or EMPTY, file.after or EMPTY
    hunks = [Hunk(*map(old.line_start, hunk[:2]), *map(new.line_start, hunk[2:])) for hunk in named_lines(file)]
    is_bulk = any(hunk.old_end - hunk.old_start > _BULK_BYTES for hunk in hunks) and not file.deleted
    return changed_stretches(file) if is_bulk else hunks


def cut_to(spans: Sequence[ForeignSpan], start: int, end: int) -> list[ForeignSpan]:
    """The parts of some spans that lie between two offsets."""
    return [ForeignSpan(max(each.start, start), min(each.end, end), each.author) for each in _within(spans, start, end)]


def by_line(document: Document, spans: Sequence[ForeignSpan]) -> dict[int, list[ForeignSpan]]:
    """The parts of some spans on each line where they have words."""
    lines = {line for span in spans for line in range(document.line_at(span.start), document.line_at(span.end) + 1)}
    parts = ((line, cut_to(spans, document.line_start(line), document.line_end(line))) for line in sorted(lines))
    return {line: found for line, found in parts if _word_count(document, found)}


def is_minor_part(document: Document, line: int, part: list[ForeignSpan], spans: Sequence[ForeignSpan]) -> bool:
    """Whether some of a line's foreign words are clearly under half of them. Two may seem kept by chance."""
    whole = cut_to(spans, document.line_start(line), document.line_end(line))
    return 2 * _word_count(document, part) + 2 < _word_count(document, whole)


def _word_count(document: Document, spans: list[ForeignSpan]) -> int:
    return sum(len(WORD.findall(document.data, span.start, span.end)) for span in spans)


def _words(document: Document, start: int, end: int, spans: Sequence[ForeignSpan]) -> list[_Word]:
    near = _within(spans, start, end)
    found = WORD.finditer(document.data, max(start, document.start), end)
    return [_Word(word[0], word.start(), _author_at(near, word.start()) if near else None) for word in found]


def _author_at(spans: Sequence[ForeignSpan], offset: int) -> str | None:
    index = bisect_right(spans, offset, key=lambda span: span.start) - 1
    return spans[index].author if index >= 0 and offset < spans[index].end else None


def _untouched(spans: Sequence[ForeignSpan], hunks: list[Hunk], size: int) -> Iterator[ForeignSpan]:
    start = shift = 0
    for hunk in [*hunks, Hunk(size, size, 0, 0)]:
        for span in cut_to(spans, start, hunk.old_start):
            yield ForeignSpan(span.start + shift, span.end + shift, span.author)
        start, shift = hunk.old_end, hunk.new_end - hunk.old_end


def _within(spans: Sequence[ForeignSpan], start: int, end: int) -> Sequence[ForeignSpan]:
    first = bisect_right(spans, start, key=lambda span: span.end)
    return spans[first : bisect_left(spans, end, key=lambda span: span.start)] if start < end else ()


def _joined(document: Document, spans: Iterable[ForeignSpan]) -> list[ForeignSpan]:
    """Neighbours as one span, and none that has lost all its words."""
    joined: list[ForeignSpan] = []
    for span in spans:
        if joined and joined[-1].author == span.author and not WORD.search(document.data, joined[-1].end, span.start):
            joined[-1] = ForeignSpan(joined[-1].start, span.end, span.author)
        elif WORD.search(document.data, span.start, span.end):
            joined.append(span)
    return joined


def _phrases(words: list[bytes], index: int) -> Iterator[Phrase]:
    """A word alone, and each short phrase that it stands in, unless those could as well be of its twin beside it."""
    is_doubled = words[max(index - 1, 0) : index + 2].count(words[index]) > 1
    for length in _PHRASE_LENGTHS[:1] if is_doubled else _PHRASE_LENGTHS:
        for start in range(max(index - length + 1, 0), min(index, len(words) - length) + 1):
            yield tuple(words[start : start + length])


def _count(wanted: set[Phrase], texts: Iterable[list[bytes]]) -> Counter[Phrase]:
    counts: Counter[Phrase] = Counter()
    for words in texts:
        for length in _PHRASE_LENGTHS:
            phrases = zip(*(words[skipped:] for skipped in range(length)), strict=False)
            counts.update(filter(wanted.__contains__, phrases))
    return counts
