import pytest
from hypothesis import given
from hypothesis import strategies as st
from proxy.stage import edited, span

from lspedit.proxy.buffers.editor_edits import editor_edits
from lspedit.text.diff import edits_between
from lspedit.text.document import Document, Edit

LINES = st.lists(st.sampled_from(["", "a", "a b", "🚀 c"]), min_size=1, max_size=5)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_edits_for_neovim_give_the_text_and_stay_before_the_final_newline(old, new, ending):
    before, after = (Document(ending.join([*lines, ""]).encode()) for lines in (old, new))
    edits = editor_edits(before, edits_between(before, after), for_neovim=True)
    assert edited(before.text, edits) == after.text
    assert all(edit["range"]["end"]["line"] < len(old) for edit in edits)


@pytest.mark.parametrize(
    ("for_neovim", "at", "text"), [(True, span(0, 1, 1), "\nnew"), (False, span(1, 0, 0), "new\n")]
)
def test_a_new_line_goes_where_the_editors_cursor_keeps_to_its_own_line(for_neovim, at, text):
    assert editor_edits(Document(b"a\n\n"), [Edit(2, 2, b"new\n")], for_neovim) == [{"range": at, "newText": text}]
