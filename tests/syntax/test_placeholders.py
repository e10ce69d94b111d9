import pytest
from support.changes import file_change

from lspedit.syntax.errors.placeholders import placeholders

BEFORE = "start()\na()\nb()\nc()\nend()\n"


@pytest.mark.parametrize(
    ("path", "comment"),
    [
        ("a.py", "# ... rest unchanged"),
        ("a.py", "# ..."),
        ("a.py", "# Rest of the function remains the same"),
        ("a.py", "...  # existing code"),
        ("a.py", "pass  # rest of the implementation unchanged"),
        ("a.js", "// ... existing code ..."),
        ("a.js", "/* … other methods … */"),
        ("a.js", "// (previous code here)"),
        ("a.js", "// Keep existing implementation"),
        ("a.tsx", "{/* ... rest of the component */}"),
        ("a.js", "// ... 200 more lines"),
        ("a.js", "// ... validation logic ..."),
        ("a.js", "// Code continues as before"),
        ("a.js", "function f() { /* unchanged */ }"),
        ("a.py", '"""... rest unchanged ..."""'),
        ("a.lua", "-- omitted for brevity"),
        ("a.md", "<!-- rest of the document unchanged -->"),
        ("a.sql", "-- ... same as before"),
        ("a.txt", "[... rest unchanged ...]"),
        ("a.py", "# <snip>"),
        ("a.py", "# (previous code)"),
        ("a.js", "// existing validation logic"),
        ("a.py", "# --- snip ---"),
        ("a.py", "# [setup]"),
        ("a.py", "# existing code for handling errors"),
        ("a.py", "# ... rest of the code in this function"),
        ("a.go", "// Original error handling goes here"),
        ("a.rs", "// remaining match arms"),
        ("a.java", "// Getters and setters omitted"),
        ("a.yaml", "# other services as before"),
        ("a.c", "/* same as in the original */"),
        ("a.py", "# No changes to the helpers"),
    ],
)
def test_a_comment_in_place_of_code(path, comment):
    assert placeholders(file_change(path, BEFORE, f"start()\n{comment}\nend()\n")) == [(2, comment)]


@pytest.mark.parametrize(
    "line",
    [
        "# The rest of the line is a comment.",
        "# Leave the existing code path alone when the flag is off.",
        "# Wait for the server...",
        "# ... and then close it.",
        "...",
        "# The caller checks this now.",
        "# Removed the original workaround.",
        "# Moved to other.py",
        "# Nothing to do here.",
        "# No other cleanup is needed.",
        "pass  # Handled by the existing middleware",
        "# TODO: implement",
        "# Restore the original handler",
        "# Other constants",
        "# Set the data...",
        "# a()\n# b()\n# c()",
        "# Previous page\npage -= 1",
        "# Original implementation\nx()\ny()\nz()",
        "# Keep existing settings\nsettings.update(new)",
        "# rest of the line\ntail = line[1:]",
        "x = {**rest}  # Same order as before the sort.",
        'x = """\n# ... existing code ...\n"""',
        'x = "# ... rest unchanged"',
    ],
)
def test_ordinary_text_in_place_of_code(line):
    assert placeholders(file_change("a.py", BEFORE, f"start()\n{line}\nend()\n")) == []


def test_a_comment_that_replaces_no_code():
    assert placeholders(file_change("a.py", BEFORE, BEFORE + "# ... rest unchanged\n")) == []
    assert placeholders(file_change("a.py", "# Old.\na()\n", "# ... rest unchanged\na()\n")) == []


@pytest.mark.parametrize("line", ["## Existing code", "# Unchanged", "...and the rest is history."])
def test_prose_in_place_of_prose(line):
    assert placeholders(file_change("a.md", BEFORE, f"start()\n\n{line}\n\nend()\n")) == []


BODY = "    def f(self):\n        x = 1\n        return x\n"


@pytest.mark.parametrize(
    ("new", "line"),
    [
        ("    def f(self):\n        ...\n", 3),
        ("    def f(self): ...\n", 2),
        ('    def f(self):\n        """Gives one."""\n        ...\n', 4),
        ("    def f(self):\n        ...\n        return x\n", 3),
        ("    @overload\n    def g(self): ...\n    def f(self):\n        ...\n", 5),
    ],
)
def test_an_ellipsis_in_place_of_a_body(new, line):
    assert [row[0] for row in placeholders(file_change("a.py", f"class A:\n{BODY}", f"class A:\n{new}"))] == [line]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.pyi", BODY, "class A:\n    def f(self): ...\n"),
        ("a.py", BODY, "class A(Protocol):\n    def f(self):\n        ...\n"),
        ("a.py", BODY, "class A:\n    @abc.abstractmethod\n    def f(\n        self,\n    ):\n        ...\n"),
        ("a.py", BODY, f"class A:\n    @overload\n    def f(self): ...\n{BODY}"),
        ("a.py", BODY, f"class A:\n{BODY}    def later(self): ...\n"),
        ("a.py", "    def f(self):\n        raise NotImplementedError\n", "class A:\n    def f(self): ...\n"),
        ("a.py", '    def f(self):\n        """Doc."""\n', "class A:\n    def f(self):\n        ...\n"),
        ("a.py", "    def f(self): ...\n", "class A:\n    def f(self, x): ...\n"),
        ("a.py", "    x: int = 1\n", "class A:\n    x: tuple[\n        int,\n        ...\n    ]\n"),
    ],
)
def test_an_honest_stub(path, old, new):
    assert placeholders(file_change(path, f"class A:\n{old}", new)) == []


def test_a_comment_far_from_the_dropped_code():
    assert placeholders(file_change("a.py", BEFORE, "# Existing users\nstart()\na()\nend()\n")) == []
