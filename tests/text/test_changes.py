"""Diff, merge, composition and coverage."""

import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tools import require

from lspedit.text.change import Change, FileChange
from lspedit.text.compose import composed
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between, changed_lines, differences, edited_lines, line_after, named_lines
from lspedit.text.document import BOM, Document, Edit
from lspedit.text.foreign import followed
from lspedit.text.merge import rebased
from lspedit.text.unified import unified
from lspedit.text.words import changed_stretches

PIECES = st.lists(st.sampled_from([b"a", b"b", b"\n", b"\n", b"\r\n", b"\r"]), max_size=14).map(b"".join)
DOCUMENTS = st.builds(lambda bom, data: Document(BOM * bom + data), st.booleans(), PIECES)


@st.composite
def edited(draw, document):
    cuts = sorted(draw(st.lists(st.integers(document.start, len(document.data)), max_size=6)))
    return FileChange(
        "a", document, tuple(Edit(*span, draw(PIECES)) for span in zip(cuts[::2], cuts[1::2], strict=False))
    )


def patched(old, new, hunks):
    result, kept_from = [], 0
    for hunk in hunks:
        assert kept_from <= hunk.old_start <= hunk.old_end
        result += old[kept_from : hunk.old_start] + new[hunk.new_start : hunk.new_end]
        kept_from = hunk.old_end
    return result + old[kept_from:]


def lines_of(document):
    return [None, *document.lines(1, document.line_count)]


def numbered(*lines):
    return Document("".join(f"{line}\n" for line in lines).encode())


@given(DOCUMENTS, DOCUMENTS)
def test_the_edits_between_two_documents_turn_one_into_the_other(old, new):
    assert between("a", old, new).after == new


@settings(max_examples=1500)
@given(DOCUMENTS.flatmap(edited))
def test_the_lines_of_some_edits_hold_all_that_they_change(file):
    old, new = lines_of(file.before), lines_of(file.after)
    assert patched(old, new, named_lines(file)) == new
    assert patched(old, new, edited_lines(file)) == new


@given(DOCUMENTS.flatmap(edited), st.data())
def test_two_changes_compose_to_one(first, data):
    second = data.draw(edited(first.after))
    (both,) = composed(Change((first,)), Change((second,))).files
    assert (both.before, both.after) == (first.before, second.after)


def test_a_path_that_is_left_and_taken_again_stands_once():
    old, new = Document(b"old\n"), Document(b"new\n")
    both = composed(Change((FileChange("a", old, moved_to="b"),)), Change((between("a", None, new),)))
    assert sorted((file.path, file.before, file.after) for file in both.files) == [("a", old, new), ("b", None, old)]


@pytest.mark.parametrize(("count", "share"), [(40_000, 0.01), (120_000, 0.3)], ids=["aligned", "anchored"])
def test_a_large_diff_stays_small(count, share):
    rng = random.Random(1)
    old = [f"line {number}" if number % 3 else "" for number in range(count)]
    new = [f"changed {line}" if rng.random() < share else line for line in old]
    hunks = differences(old, new)
    assert patched(old, new, hunks) == new
    assert sum(hunk.old_end - hunk.old_start for hunk in hunks) == sum(map(str.__ne__, old, new, strict=False))


@given(st.sets(st.integers(1, 9)), st.lists(st.integers(0, 14), max_size=12, unique=True))
def test_coverage_follows_the_lines_that_stay(covered, new_lines):
    old, new = numbered(*range(1, 10)), numbered(*new_lines)
    hunks = changed_lines(old, new)
    stayed = (line for line in covered if not any(hunk.old_start <= line < hunk.old_end for hunk in hunks))
    carried = Coverage((line, line) for line in covered).outside(hunks)
    assert carried.spans == Coverage((line_after(hunks, line),) * 2 for line in stayed).spans
    assert all(new_lines[line - 1] in covered for first, last in carried.spans for line in range(first, last + 1))


MERGES = {
    "apart": ("abcde", "abcdX", "Yabcde", "YabcdX"),
    "same line": ("abc", "aXc", "aYc", None),
    "adjoining lines": ("abcd", "aXcd", "abYd", None),
    "inserts at one place": ("ab", "aXb", "aYb", None),
    "already applied": ("abbbc", "abbc", "abbc", None),
    "a new copy of my lines that may stand before them": ("@#b", "X#b", "@#a@#b", None),
    "a deleted copy that may be mine": ("axxxb", "aXxxb", "axxb", None),
}


@pytest.mark.parametrize(("base", "ours", "theirs", "merged"), MERGES.values(), ids=MERGES)
def test_merge(base, ours, theirs, merged):
    result = rebased(between("a", numbered(*base), numbered(*ours)), numbered(*theirs))
    assert (result and result.after) == (merged and numbered(*merged))


def test_git_applies_every_diff(tmp_path):
    rng = random.Random(2)

    def content():
        pieces = rng.choices(
            [b"a\n", b"b\n", b"c\n", b"d\r\n", b"e", b"f\r"], [9, 9, 9, 3, 1, 0.3], k=rng.randrange(25)
        )
        return Document(BOM * (rng.random() < 0.2) + b"".join(pieces))

    files = [between(f"file {number} é", content(), content()) for number in range(80)]
    files += [
        between('new "one"', None, content()),
        between("empty", None, Document(b"")),
        between("gone", content(), None),
    ]
    files += [between("from", content(), content(), "to"), FileChange("same", content(), moved_to="the same")]
    for file in files:
        if file.before:
            (tmp_path / file.path).write_bytes(file.before.data)
    patch = "".join(unified(file) for file in files if not file.is_idle)
    subprocess.run([require("git"), "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=tmp_path, check=True)
    for path, after in Change(tuple(files)).outcome().items():
        assert ((tmp_path / path).read_bytes() if (tmp_path / path).exists() else None) == (after and after.data)


@settings(max_examples=500)
@given(DOCUMENTS.flatmap(edited))
def test_changed_stretches_hold_every_change_and_split_no_word(file):
    old, new, hunks = file.before.data, file.after.data, changed_stretches(file)
    assert bytes(patched(list(old), list(new), hunks)) == new
    cuts = [(old, cut) for hunk in hunks for cut in hunk[:2]] + [(new, cut) for hunk in hunks for cut in hunk[2:]]
    assert not any(0 < cut < len(data) and data[cut - 1 : cut + 1].isalpha() for data, cut in cuts)


def test_two_words_in_a_long_line_are_all_that_is_foreign():
    old = ", ".join(f"item {number}" for number in range(100_000))
    new = old.replace("item 5,", "item 5 first,").replace("item 99990,", "last item 99990,")
    spans = followed([], between("a", Document(old.encode()), Document(new.encode())), by="outside")
    assert [new[span.start : span.end] for span in spans] == ["first", "last"]
