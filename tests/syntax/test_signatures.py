import pytest
from support.changes import file_change

from lspedit.syntax.blocks.signatures import changed_definitions

PYTHON = "class A:\n    def f(self, a):\n        return a\n\n\ndef g(b):\n    pass\n\n\nX = 1\n"
JAVA = "class A {\n  void f(int a) {}\n  void f(long a) {}\n}\n"

CASES = {
    "a body": ("a.py", PYTHON, PYTHON.replace("return a", "return 1"), []),
    "a value": ("a.py", PYTHON, PYTHON.replace("X = 1", "X = 2"), []),
    "layout and comments": ("a.py", PYTHON, PYTHON.replace("(b):", "(\n    b,  # Why.\n):"), []),
    "a decorator": ("a.py", PYTHON, PYTHON.replace("def g", "@cache\ndef g"), []),
    "a move": ("a.py", PYTHON, "X = 1\n" + PYTHON.replace("X = 1\n", ""), []),
    "a parameter": ("a.py", PYTHON, PYTHON.replace("self, a", "self, a, b"), [("A.f", 2)]),
    "async": ("a.py", PYTHON, PYTHON.replace("def g", "async def g"), [("g", 6)]),
    "a property": ("a.py", PYTHON, PYTHON.replace("    def f", "    @property\n    def f"), [("A.f", 2)]),
    "another name": ("a.py", PYTHON, PYTHON.replace("def g", "def h"), [("g", None)]),
    "a class, without its members": ("a.py", PYTHON, PYTHON[PYTHON.index("def g") :], [("A", None)]),
    "a variable": ("a.py", PYTHON, PYTHON.replace("X = 1\n", ""), [("X", None)]),
    "an arrow function": ("a.ts", "const f = (a) => a;\n", "const f = (a, b) => a;\n", [("f", 1)]),
    "one overload changed": ("A.java", JAVA, JAVA.replace("long", "char"), [("A.f", 3)]),
    "one overload removed": ("A.java", JAVA, JAVA.replace("  void f(long a) {}\n", ""), [("A.f", None)]),
    "a method with its impl": ("a.rs", "struct A;\nimpl A {\n    fn f() {}\n}\n", "struct A;\n", [("A.f", None)]),
    "data": ("a.json", '{"a": 1}', "{}", []),
}


@pytest.mark.parametrize(("path", "before", "after", "expected"), CASES.values(), ids=CASES)
def test_changed_definitions(path, before, after, expected):
    found = changed_definitions(file_change(path, before, after))
    assert [(old.path, new and new.first_line) for old, new in found] == expected
