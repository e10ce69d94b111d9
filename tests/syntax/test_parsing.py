import pytest
from support.changes import file_change

from lspedit import limits
from lspedit.results import Refusal
from lspedit.syntax.blocks.find import find_block, walk
from lspedit.syntax.parsing import parse, parse_after, parse_bytes
from lspedit.text.document import Document


def test_a_reused_tree_is_the_tree_of_the_new_text():
    before = "def a():\n    return 'é'\n\n\ndef b():\n    pass\n\n\nc = 1\n"
    file = file_change("a.py", before, before.replace("'é'", "[\n1]").replace("c = 1", "class C: ..."))
    old = parse("a.py", file.before)
    shape, new = str(old.root), parse_after(file)
    fresh = parse_bytes(new.language, new.source).root_node
    assert (str(new.root), [n.range for n in new.root.children]) == (str(fresh), [n.range for n in fresh.children])
    assert str(parse("a.py", file.before).root) == shape
    assert parse("a.py", file.after).tree is new.tree


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.yaml", "".join(f"{' ' * depth}a:\n" for depth in range(300))),
        ("a.yaml", "- " * 300 + "a"),
        ("a.py", "".join(f"{' ' * depth}if a:\n" for depth in range(700)) + " " * 700 + '"a"'),
        ("a.json", " " * (limits.PARSE_BYTES + 1)),
        ("a.json", str([1] * (limits.PARSE_PUNCTUATION + 1))),
    ],
    ids=["yaml keys", "yaml lists", "python", "size", "density"],
)
def test_what_would_overwhelm_a_grammar_is_not_parsed(path, text):
    assert parse(path, Document(text.encode())) is None


def test_one_deep_line_is_parsed():
    assert parse("a.yaml", Document(b"a:\n" + b" " * 200 + b"b: 1\n"))


def test_deep_nesting_is_walked_or_refused():
    assert list(walk(parse("a.json", Document(b"[" * 5000 + b"]" * 5000)))) == []
    with pytest.raises(Refusal, match="nest more than 500 deep"):
        find_block(parse("a.json", Document(b'{"a":' * 600 + b'{"b":1' + b"}" * 601)), "#b")
