"""A server's edit as a change."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lspedit import Refusal
from lspedit.lsp.uris import path_of, uri_of
from lspedit.lsp.workspace_edit import text_edits, to_change, token_edits
from lspedit.text.document import Document, Edit


def edit(line, column, end_line, end_column, text):
    span = {"start": {"line": line, "character": column}, "end": {"line": end_line, "character": end_column}}
    return {"range": span, "newText": text}


def edits_to(path, *edits):
    return {"textDocument": {"uri": path, "version": None}, "edits": list(edits)}


def change(files, *steps):
    documents = {path: Document(text if isinstance(text, bytes) else text.encode()) for path, text in files.items()}
    inside = lambda folder: [path for path in files if path.startswith(f"{folder}/")]  # noqa: E731
    return to_change({"documentChanges": list(steps)}, "utf-16", str, documents.get, inside)


@pytest.mark.parametrize(
    ("before", "edits", "minimal"),
    [
        ("🚀 ping\n", [edit(0, 4, 0, 5, "o")], [(5, 9, b"pong")]),
        ("a ping b\n", [edit(0, 2, 0, 3, "b"), edit(0, 6, 0, 6, "o")], [(2, 6, b"bingo")]),
        ("\ufeffa\r\nping(1)\r\nb\n", [edit(0, 0, 9, 0, "a\npong(1)\nb\n")], [(6, 10, b"pong")]),
        (b"\xff ping\n", [edit(0, 0, 1, 0, "\ufffd pong\n")], [(2, 6, b"pong")]),
        ("ping\n", [edit(0, 0, 0, 4, "pong")] * 2, [(0, 4, b"pong")]),
        ("{ping}\n", [edit(0, 1, 0, 5, "ping: pong")], [(1, 5, b"ping: pong")]),
        ("f(\r\n", [edit(0, 2, 0, 2, ")"), edit(0, 2, 0, 2, ")"), edit(0, 2, 0, 2, "\n")], [(2, 2, b"))\r\n")]),
    ],
)
def test_edits_become_minimal_ones_of_whole_tokens(before, edits, minimal):
    [file] = change({"a": before}, edits_to("a", *edits)).files
    assert list(file.edits) == minimal


@given(st.data(), st.text("ab_ .\né", max_size=30))
def test_reshaping_never_changes_the_outcome(data, text):
    document = Document(text.encode())
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=8)))
    offsets = [len(text[:cut].encode()) for cut in cuts]
    news = st.text("ac .\n", max_size=4).map(str.encode)
    edits = [Edit(start, end, data.draw(news)) for start, end in zip(offsets[::2], offsets[1::2], strict=False)]
    reshaped = token_edits(document, edits)
    assert document.edited(reshaped) == document.edited(edits)
    assert all(one.end <= other.start for one, other in zip(reshaped, reshaped[1:], strict=False))  # noqa: RUF007


def test_steps_take_effect_in_order():
    outcome = change(
        {"a": "one\n", "old/x": "x\n", "gone": ""},
        edits_to("a", edit(0, 0, 0, 3, "two")),
        {"kind": "rename", "oldUri": "a", "newUri": "b"},
        edits_to("b", edit(0, 3, 0, 3, "!")),
        {"kind": "create", "uri": "new"},
        edits_to("new", edit(0, 0, 0, 0, "made\n")),
        {"kind": "create", "uri": "new", "options": {"ignoreIfExists": True}},
        {"kind": "rename", "oldUri": "old", "newUri": "moved"},
        {"kind": "delete", "uri": "gone"},
    ).outcome()
    texts = {path: document and document.text for path, document in outcome.items()}
    assert texts == {"a": None, "b": "two!\n", "new": "made\n", "old/x": None, "moved/x": "x\n", "gone": None}


@pytest.mark.parametrize(
    ("step", "code", "cause"),
    [
        (edits_to("a", edit(5, 0, 5, 1, "x")), "incomplete", "does not fit a, at line 6"),
        (edits_to("a", edit(0, 2, 0, 1, "x")), "incomplete", "does not fit a, at line 1"),
        (edits_to("a", edit(0, 0, 0, 2, "x"), edit(0, 1, 0, 3, "y")), "overlap", "two edits both change line 1"),
        (edits_to("c", edit(0, 0, 0, 0, "x")), "incomplete", "names c, which does not exist"),
        (edits_to("a", {"newText": "x"}), "incomplete", "is malformed"),
        ({"kind": "rename", "oldUri": "a", "newUri": "b"}, "exists", "would make b, which exists"),
        ({"kind": "rename", "oldUri": "old", "newUri": "new"}, "exists", "would make new, which exists"),
        ({"kind": "delete", "uri": "old"}, "incomplete", "deletes the folder old, which is not empty"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(step, code, cause):
    with pytest.raises(Refusal, match=cause) as caught:
        change({"a": "one\n", "b": "", "old/x": "", "new/y": ""}, step)
    assert caught.value.code == code


def test_options_apply_to_a_folder_as_a_whole():
    files = {"old/x": "", "new/y": ""}
    ignored = {"kind": "rename", "oldUri": "old", "newUri": "new", "options": {"ignoreIfExists": True}}
    assert not change(files, ignored).files
    assert change(files, {"kind": "delete", "uri": "old", "options": {"recursive": True}}).outcome() == {"old/x": None}


def test_equal_edits_are_no_repeat_once_the_file_has_been_replaced():
    heading = edits_to("a", edit(0, 0, 0, 0, "# A\n"))
    anew = {"kind": "create", "uri": "a", "options": {"overwrite": True}}
    assert change({"a": "one\n"}, heading, anew, heading).outcome()["a"].text == "# A\n"


def test_a_change_goes_back_to_the_same_edits():
    [file] = change({"a": "\ufeff🚀 ping\r\n"}, edits_to("a", edit(0, 3, 0, 7, "pong"))).files
    assert text_edits(file, "utf-16") == [edit(0, 3, 0, 7, "pong")]


def test_uris():
    assert path_of(uri_of("/a b/é#?%.py")) == "/a b/é#?%.py"
    assert [path_of(uri) for uri in ("untitled:1", "file://host/a", "file:///a%00", "file://[")] == [None] * 4


FIELDS = (
    "changes documentChanges textDocument edits uri oldUri newUri kind options range newText start end line character"
)
ANY_JSON = st.recursive(
    st.sampled_from([None, True, -1, 0, 10**30, 0.5, "", "a", "create", "rename", "delete"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=3),
    max_leaves=4,
)


def with_one_value_replaced(value, data):
    if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 5)) == 5:
        return data.draw(ANY_JSON)
    key, copy = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))), value.copy()
    copy[key] = with_one_value_replaced(value[key], data)
    return copy


@given(st.data())
def test_a_damaged_edit_gives_a_change_or_a_refusal(data):
    place = {"line": 0, "character": 1}
    steps = [
        {
            "textDocument": {"uri": "a", "version": 1},
            "edits": [{"range": {"start": place, "end": place}, "newText": "x"}],
        },
        {"kind": "rename", "oldUri": "a", "newUri": "b", "options": {"overwrite": True}},
    ]
    edit = with_one_value_replaced({"documentChanges": steps}, data)
    try:
        change = to_change(edit, "utf-16", str, {"a": Document(b"text\n")}.get)
    except Refusal as refusal:
        assert refusal.message.startswith("The server's edit ")
    else:
        assert {file.path for file in change.files} <= {"a"}
