"""Narrows edits to the stretches of whole words that they really change."""

import re
from collections.abc import Iterator
from itertools import accumulate

from lspedit.text.change import FileChange, placed
from lspedit.text.diff import Hunk, differences, extend, shared_start
from lspedit.text.document import EMPTY

WORD = re.compile(rb"[\w\x80-\xff]+")
_WORD_BYTES = bytes(byte for byte in range(256) if WORD.match(bytes([byte])))
# Lines, and within a long line clauses, so that a changed word never drags a whole minified file along.
_PIECE = re.compile(rb"[^\n]{0,200}\n|[^\n,;]*[\n,;]|[^\n,;]+")
_SMALL_BYTES, _LARGE_BYTES = 2000, 200_000


def changed_stretches(file: FileChange) -> list[Hunk]:
    """Hunks of bytes, which begin and end between words."""
    old, new = (file.before or EMPTY).data, (file.after or EMPTY).data
    hunks: list[Hunk] = []
    for (start, end, text), new_start, _ in placed(file.edits):
        for hunk in _narrowed(old[start:end], text):
            floor = hunks[-1].old_end if hunks else 0
            extend(hunks, _widened(old, hunk.shifted(start, new_start), floor))
    return [hunk for hunk in hunks if old[hunk.old_start : hunk.old_end] != new[hunk.new_start : hunk.new_end]]


def _narrowed(old: bytes, new: bytes) -> Iterator[Hunk]:
    head = _shared_words(old, new)
    tail = _shared_words(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) < _SMALL_BYTES:
        yield Hunk(0, len(old), 0, len(new)).shifted(head, head)
        return
    if halves := _halves(old, new):
        first, second = halves
        yield from (hunk.shifted(head, head) for hunk in _narrowed(old[:first], new[:second]))
        yield from (hunk.shifted(head + first, head + second) for hunk in _narrowed(old[first:], new[second:]))
        return
    olds, news = _PIECE.findall(old), _PIECE.findall(new)
    old_at, new_at = (list(accumulate(map(len, pieces), initial=head)) for pieces in (olds, news))
    for old_start, old_end, new_start, new_end in differences(olds, news):
        yield Hunk(old_at[old_start], old_at[old_end], new_at[new_start], new_at[new_end])


def _halves(old: bytes, new: bytes) -> tuple[int, int] | None:
    """Where to cut two long texts, at a passage that each has once. Their pieces would take thirty times their room."""
    if len(old) > _LARGE_BYTES and (piece := _PIECE.search(old, len(old) // 2)):
        passage = old[piece.end() : piece.end() + _SMALL_BYTES]
        if old.count(passage) == new.count(passage) == 1:
            return piece.end(), new.find(passage)
    return None


def _shared_words(one: bytes, other: bytes) -> int:
    """The length of the longest start that both have, back to the end of a word."""
    return len(one[: shared_start(one, other)].rstrip(_WORD_BYTES))


def _widened(old: bytes, hunk: Hunk, floor: int) -> Hunk:
    start = hunk.old_start
    while start > floor and old[start - 1] in _WORD_BYTES:
        start -= 1
    lead = hunk.old_start - start
    trail = len(word[0]) if (word := WORD.match(old, hunk.old_end)) else 0
    return Hunk(start, hunk.old_end + trail, hunk.new_start - lead, hunk.new_end + trail)
