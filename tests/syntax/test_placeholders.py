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
