import pytest
from support.project import replace

from lspedit import limits
from lspedit.operations import find as operation
from lspedit.rendering import TextForm

CART = "class Cart:\n    def total(self):\n        return 0\n\n\ndef total():\n    return Cart().total()\n"


def rows(result):
    return [f"{row.path}:{row.line}" for row in result.matches]


@pytest.fixture(autouse=True)
def shop(project):
    project["shop/cart.py"] = CART
    project["shop/__init__.py"] = "from .cart import Cart as Basket\n"
    project["tests/test_cart.py"] = "total = 1\n"
    project["a.toml"] = "total = 2\n"


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("total", ["shop/cart.py:6", "shop/cart.py:2", "tests/test_cart.py:1", "a.toml:1"]),
        ("#Cart.total", ["shop/cart.py:2"]),
        ("Cart.*", ["shop/cart.py:2"]),
        ("C?rt", ["shop/cart.py:1"]),
    ],
)
def test_definitions_come_the_best_first(project, symbol, expected):
    assert rows(project.workspace.find(symbol=symbol)) == expected


@pytest.mark.parametrize(
    ("path", "text", "kind"),
    [
        ("a.go", "package a\nfunc (s *S) wanted() {}\n", "method"),
        ("a.rs", "\nstruct wanted;\n", "struct"),
        ("a.ts", "\nexport const wanted = () => 1;\n", "function"),
        ("A.java", "class A {\n  int wanted;\n}\n", "field"),
        ("a.md", "\n# wanted\n", "heading"),
        ("a.py", "if a:\n    b, wanted = 1, 2\n", "variable"),
        ("a.vue", "<script>\nfunction wanted() {}\n</script>\n", "function"),
    ],
)
def test_a_definition_in_any_language(project, path, text, kind):
    project[path] = text
    (row,) = project.workspace.find(symbol="wanted").matches
    assert (row.path, row.line, row.kind) == (path, 2, kind)


def test_a_name_that_is_close_is_offered(project):
    result = project.workspace.find(symbol="cart")
    assert rows(result) == ["shop/cart.py:1"] and result.message.startswith("Nothing is named `cart`.")


@pytest.mark.parametrize("saved", ["é = 1\nb = 2\n", "\ufeffé = 1\r\nb = 2", "é = 1\rb = 2\r"])
def test_lines_however_the_file_is_saved(project, saved):
    project["x.txt"] = saved
    assert rows(project.workspace.find(text=r"^\w = \d$", regex=True, paths=["*.txt"])) == ["x.txt:1", "x.txt:2"]
    assert rows(project.workspace.find(text="1\nb")) == ["x.txt:1"]


def test_a_found_line_can_be_edited_and_no_other(project):
    (row,) = project.workspace.find(text="return 0").matches
    project.refused("unseen", "write", edits=[project.section(row.path, replace(1, 1, "class B:"), tag=row.tag)])
    project.write(row.path, replace(3, 3, "        return 1"), tag=row.tag, check=False)
    assert project["shop/cart.py"] == CART.replace("0", "1")


def test_what_is_past_the_limit_is_counted(project):
    result = project.workspace.find(text="total", limit=2)
    assert str(TextForm(result)).splitlines() == [
        "3 more lines, in shop/cart.py (1), tests/test_cart.py (1), a.toml (1). Narrow `paths`, or raise `limit`.",
        f"[shop/cart.py#{result.matches[0].tag}]",
        "2:    def total(self):",
        "6:def total():",
    ]


def test_files(project):
    project[".env"] = "KEY=1\n"
    assert [each.path for each in project.workspace.find(paths=["*.toml", "tests"]).files] == [
        "a.toml",
        "tests/test_cart.py",
    ]
    project["app/[id]/page.ts"] = ""
    assert [each.path for each in project.workspace.find(paths=["app/[id]/*.{ts,py}"]).files] == ["app/[id]/page.ts"]
    assert ".env" not in [each.path for each in project.workspace.find(paths=["."]).files]


def test_secrets_stay_unseen(project):
    project[".env"], project[".gitignore"], project["local.cfg"] = "hunter=1\n", "local.cfg\n", "hunter=2\n"
    project.commit()
    (row,) = project.workspace.find(text="hunter").matches
    assert (row.path, row.text, row.tag) == ("local.cfg", None, None)


def test_bad_input(project, monkeypatch):
    assert "not a regular expression" in project.refused("invalid", "find", text="(", regex=True).message
    project.refused("invalid", "find")
    assert "shop/cart.py?" in project.refused("not_found", "find", text="a", paths=["cart.py"]).message
    project["slow.txt"] = "a" * 5000
    monkeypatch.setattr(operation, "REGEX_SECONDS", limits.REGEX_SECONDS / 100)
    project.refused("too_large", "find", text="(a|aa)+(a|aa)+\\d", regex=True)


def test_a_read_finds_a_name_by_itself_or_through_an_export(project):
    project["web/index.ts"], project["web/a.ts"] = 'export * from "./a";\n', "export function f() {}\n"
    wanted = ["#Cart.total", "shop/__init__.py#Basket.total", "web/index.ts#f", "shop"]
    method = ("shop/cart.py", "2:    def total(self):\n3:        return 0")
    assert [(each.path, each.text) for each in project.workspace.read(paths=wanted).files] == [
        method,
        method,
        ("web/a.ts", "1:export function f() {}"),
        ("shop", "__init__.py\ncart.py"),
    ]
    project["other.py"] = "class Cart: ...\n"
    assert "other.py#Cart, shop/cart.py#Cart" in project.refused("ambiguous", "read", paths=["#Cart"]).message
