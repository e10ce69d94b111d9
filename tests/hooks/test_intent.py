"""Where a result is odd, it is what the real client writes; tests/clients compares the two."""

import json

import pytest

from lspedit.hooks.events import Edit, NotebookEdit, Patch, Read, Replacement, Shown, Write
from lspedit.hooks.intent import change_of, lines_seen, paths_of
from lspedit.hooks.shell import patch_in, read_command
from lspedit.text.document import Document

WINDOWS = "\ufeffone\r\ntwo\r\nthree\r\n"


def change(tool, **files):
    return change_of(tool, str, {path: Document(text.encode()) for path, text in files.items()}.get)


def outcome(tool, **files):
    found = change(tool, **files)
    return found and {path: after and after.data.decode() for path, after in found.outcome().items()}


def edit(*replacement, fuzzy=False):
    return Edit("a", (Replacement(*replacement),), fuzzy)


def patch(body):
    return Patch(f"*** Begin Patch\n{body}*** End Patch\n")


@pytest.mark.parametrize(
    ("tool", "before", "after"),
    [
        (Write("a", "one\n"), WINDOWS, "one\n"),
        (Write("a", "one\n", keeps_bom=True), WINDOWS, "\ufeffone\n"),
        (Write("a", "one\n", keeps_line_endings=True), WINDOWS, "one\r\n"),
        (Write("a", "one\n", replaces=False), WINDOWS, None),
        (edit("two\nthree\n", "2\n2b\n3\n"), WINDOWS, "\ufeffone\r\n2\r\n2b\r\n3\r\n"),
        (edit("x", "y"), "x x", None),
        (edit("x", "y", True), "x x", "y y"),
        (edit("absent", "y"), "x", None),
        (edit("", "y"), "x", None),
        (edit("", "y"), "", "y"),
        (edit('say "hi"', "wave"), "é say “hi” now", "é wave now"),
        (Edit("a", (Replacement("x", "y"), Replacement("yy", "z"))), "xy", "z"),
        (edit("if a:\n  go()\n", "stop()\n", fuzzy=True), "x\nif a:\n\tgo()\ny\n", "x\nstop()\ny\n"),
        (edit("wholly unlike it\n", "x\n", fuzzy=True), "one\ntwo\n", None),
    ],
)
def test_a_write_or_an_edit(tool, before, after):
    assert outcome(tool, a=before) == (after and {"a": after})


def test_a_fuzzy_edit_takes_in_a_line_that_was_typed_within_its_quote():
    quote = "".join(f"line {n}\n" for n in range(3, 9))
    text = f"top\n{quote}end\n".replace("line 5\n", "line 5\ntyped\n")
    assert outcome(edit(quote, "new\n"), a=text) is None
    assert outcome(edit(quote, "new\n", fuzzy=True), a=text) == {"a": "top\nnew\nend\n"}


def test_only_the_lines_that_differ_are_edited():
    (file,) = change(Write("a", "one\n2\nthree\n"), a="one\ntwo\nthree\n").files
    assert file.edits == ((4, 8, b"2\n"),)


def test_a_new_file():
    assert outcome(Write("a", "x", replaces=False)) == outcome(edit("", "x")) == {"a": "x"}
    assert outcome(edit("x", "y")) is None


@pytest.mark.parametrize(
    ("hunks", "before", "after"),
    [
        ("@@\n one\n-two\n+2\n+2b\n", WINDOWS, "\ufeffone\r\n2\r\n2b\r\nthree\r\n"),
        ("-x\n+y\n", "x\nz", "y\nz\n"),
        ("@@ b:\n-x\n+y\n", "a:\nx\nb:\nx\n", "a:\nx\nb:\ny\n"),
        ("@@\n-x\n+1\n@@\n-x\n+2\n", "x\nx\nx\n", "1\n2\nx\n"),
        ("@@\n-x\n+y\n*** End of File\n", "x\nx\n", "x\ny\n"),
        ("@@\n a\n-x\n+y\n", "\ta \n  x\n", "\ta \ny\n"),
        ("@@\n-x\n+y\n", " x\nx\n", " x\ny\n"),
        ("@@\n-a - 'b'\n+y\n", "a – ‘b’\n", "y\n"),
        ("@@\n a\n\n-x\n+y\n\n", "a\n\nx\n", "a\n\ny\n"),
        ("@@ a\n+y\n", "a\nb\n", "a\nb\ny\n"),
        ("@@\n-absent\n+y\n", "x\n", None),
        ("@@ absent\n+y\n", "x\n", None),
    ],
)
def test_a_patch_finds_its_place(hunks, before, after):
    assert outcome(patch(f"*** Update File: a\n{hunks}"), a=before) == (after and {"a": after})


def test_a_patch_adds_moves_and_deletes():
    tool = patch("*** Add File: n\n+new\n*** Update File: a\n*** Move to: b c\n@@\n-x\n+y\n*** Delete File: d\n")
    assert paths_of(tool) == ["n", "a", "b c", "d"]
    assert outcome(tool, a="x\n", d="z") == {"n": "new\n", "a": None, "b c": "y\n", "d": None}
    assert [file.moved_to for file in change(tool, a="x\n", d="z").files if file.path == "a"] == ["b c"]
    assert outcome(tool, a="x\n") is None


def test_what_a_patch_replaces_without_quoting_it_is_in_the_change():
    for body in ("*** Add File: b\n+y\n", "*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n"):
        (replaced,) = (file for file in change(patch(body), a="x\n", b="theirs\n").files if file.path == "b")
        assert (replaced.before.text, replaced.after.text) == ("theirs\n", "y\n")


@pytest.mark.parametrize(
    ("tool", "sources"),
    [
        (NotebookEdit("a", "two", "new"), ["1", "new"]),
        (NotebookEdit("a", "cell-0", "new", "insert", "markdown"), ["1", "new", "2"]),
        (NotebookEdit("a", None, "new", "insert"), ["new", "1", "2"]),
        (NotebookEdit("a", "two", "", "delete"), ["1"]),
        (NotebookEdit("a", "absent", "new"), None),
    ],
)
def test_a_notebook_edit(tool, sources):
    cells = [{"cell_type": "code", "source": "1"}, {"cell_type": "code", "id": "two", "source": "2"}]
    after = outcome(tool, a=json.dumps({"cells": cells}, indent=1))
    assert (after and [cell["source"] for cell in json.loads(after["a"])["cells"]]) == sources


@pytest.mark.parametrize(
    ("shown", "seen"),
    [
        (None, ""),
        (Shown(), "1-3"),
        (Shown(2, 9), "2-3"),
        (Shown(1, 3, "one\ntwo\nthree\n"), "1-3"),
        (Shown(1, 2, "\ufeffone\r\ntwo"), "1-2"),
        (Shown(1, 3, "one\ntw... [truncated]\nthree"), "1, 3"),
    ],
)
def test_a_line_is_seen_only_if_it_was_shown_as_it_stands(shown, seen):
    assert str(lines_seen(Read("a", shown), Document(WINDOWS.encode()))) == seen


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("""cat 'a b' "é c" d\\ e""", ["a b", "é c", "d e"]),
        ("cd sub && rm -f a; cat ../b", ["sub/a", "b"]),
        ("(cd sub; cat a); cat b", ["sub/a", "b"]),
        ("wc *.py '*.txt'", ["one.py", "two.py", "*.txt"]),
        ("rm a.{c,h}", ["a.c", "a.h"]),
        ('for f in *.py; do cat $f "$f.bak"; done', ["one.py", "two.py"]),
        ("echo a > b 2>&1 | sort --output=c < d", ["b", "c", "d"]),
        ("cat > a <<'EOF'\nrm b\nEOF\ncat c", ["a", "c"]),
        ("cat <<EOF > a\nb\nEOF", ["a"]),
        ("echo $(cat a)", ["a"]),
        ("bash -lc 'cd sub && cat a'", ["sub/a"]),
        ("python3 - <<EOF\nopen('a').read()\nEOF", ["a"]),
        ("apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: a\n*** End Patch\nEOF\ncat b", ["a", "b"]),
        ("cat a; cat 'unclosed", ["a"]),
        ("", []),
    ],
)
def test_the_files_that_a_command_names(tmp_path, command, named):
    (tmp_path / "one.py").touch()
    (tmp_path / "two.py").touch()
    assert read_command(command, str(tmp_path)).named == [str(tmp_path / path) for path in named]


@pytest.mark.posix("the paths of Linux")
def test_a_command_is_a_patch_only_if_it_does_nothing_else():
    command = "cd 'a b' && apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: c\n*** End Patch\nEOF\n"
    assert paths_of(patch_in(command, "/project")) == ["/project/a b/c"]
    assert patch_in(command + "pytest", "/project") is None
