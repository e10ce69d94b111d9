import pytest

from lspedit.syntax.blocks.find import block_named_at
from lspedit.syntax.blocks.outline import context_at, outline_lines, without_comments
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document


def parsed(path, text):
    return parse(path, Document(text.encode()))


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("a.py", "import a\nX = [\n 1]\n@d\nclass A:\n # Why.\n def f(\n  a,\n ):\n  pass\n", [2, 5, 7, 8, 9]),
        ("a.c", "static int\nf(void)\n{\n  g();\n}\n", [1, 2]),
        ("a.md", "# A\n\ntext\n\n## B\n", [1, 5]),
        ("a.yaml", "a:\n  b:\n    c: 1\nd: 2\n", [1, 2, 4]),
        ("a.toml", "a = 1\n[b]\nc = 2\n", [1, 2]),
    ],
)
def test_an_outline_shows_signatures(path, text, lines):
    assert outline_lines(parsed(path, text)) == lines


def test_comments_and_blank_lines_are_stripped():
    text = '// a\r\n\r\nx = "//"; /* b\r\n c */ y = 1; // d\r\n'
    assert without_comments(parsed("a.js", text)) == [(3, b'x = "//";'), (4, b" y = 1;")]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'code1 = f"string {code2}"  # comment'),
        ("a.ts", "let code1: string_ = `string ${code2}`; // comment"),
        ("a.rb", 'code1 = "string #{code2}" # comment'),
        ("a.kt", 'val code1 = "string ${code2}" // comment'),
        ("a.sh", 'code1="string $code2" # comment'),
    ],
)
def test_the_context_of_an_offset(path, text):
    found = [context_at(parsed(path, text), text.rindex(word)) for word in ("code1", "string", "code2", "comment")]
    assert found == ["code", "string", "code", "comment"]


def test_the_block_named_at_an_offset():
    text = "class A:\n    def run(self):\n        run()\n"
    assert block_named_at(parsed("a.py", text), text.index("run")).names == ("A", "run")
    assert block_named_at(parsed("a.py", text), text.rindex("run")) is None
