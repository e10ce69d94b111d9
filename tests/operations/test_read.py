import pytest
from support.project import replace

CART = """\
import os


class Cart:
    # Why.
    def total(self):
        return 1

    def clear(self):
        pass
"""


def read(project, *paths, **options):
    return project.workspace.read(paths=list(paths), **options).files


def numbers(file):
    return [int(row.partition(":")[0]) for row in file.text.split("\n")]


@pytest.mark.parametrize(
    ("selector", "lines"),
    [("#4-6", [4, 5, 6]), ("#9", [9, 10]), ("#9-99", [9, 10]), ("#total", [5, 6, 7]), ("#Cart.clear", [9, 10])],
)
def test_selectors(project, selector, lines):
    project["a.py"] = CART
    assert numbers(read(project, f"a.py{selector}")[0]) == lines


@pytest.mark.parametrize("selector", ["#Two words", "## Two words"])
def test_a_heading(project, selector):
    project["a.md"] = "# One\n\n## Two words\n\nb\n\n## Three\n"
    assert read(project, f"a.md{selector}")[0].text == "3:## Two words\n4:\n5:b"


def test_a_file_under_the_whole_name_wins(project):
    project["a"], project["a#2"], project["c#/b"] = "1\n2\n", "mine\n", "x\ny\n"
    assert [file.text for file in read(project, "a#2", "c#/b#2")] == ["1:mine", "2:y"]


@pytest.mark.parametrize("saved", ["é\nb\n", "é\r\nb\r\n", "\ufeffé\nb", "é\rb\r"])
def test_rows_do_not_show_how_the_file_was_saved(project, saved):
    project["a b.txt"] = saved
    assert read(project, "a b.txt")[0].text == "1:é\n2:b"


def test_paths_are_relative_to_cwd_or_absolute(project):
    project["src/a.txt"] = "a\n"
    assert [file.path for file in read(project, "a.txt", str(project.root / "src/a.txt"), cwd="src")] == [
        "src/a.txt"
    ] * 2


def test_a_long_file_gives_an_outline_that_covers_only_its_rows(project):
    project["a.py"] = "".join(f"def f{number}():\n    return 1\n" for number in range(600))
    (file,) = read(project, "a.py")
    assert numbers(file)[:2] == [1, 3] and "outline of 1200 lines" in file.message
    project.refused("unseen", "write", edits=[project.section("a.py", replace(2, 2, "    return 2"), tag=file.tag)])


def test_the_budget_is_shared_and_what_it_cuts_is_not_covered(project):
    project["long.txt"], project["short.txt"] = "0123456789\n" * 100, "a\n"
    long, short = read(project, "long.txt", "short.txt", budget=10)
    assert (numbers(long), short.text) == ([1, 2], "1:a")
    assert "long.txt#3" in long.message
    project.refused("unseen", "write", edits=[project.section("long.txt", replace(3, 3, "x"), tag=long.tag)])
    project.write("long.txt", replace(2, 2, "x"), tag=long.tag)


def test_a_line_that_is_cut_is_not_covered(project):
    project["a.txt"] = "é" * 500
    (file,) = read(project, "a.txt", budget=10)
    assert file.text == "1:" + "é" * 19 + "…"
    project.refused("unseen", "write", edits=[project.section("a.txt", replace(1, 1, "x"), tag=file.tag)])


def test_stripped_has_no_comments_blank_lines_or_tag(project):
    project["a.py"] = CART
    (file,) = read(project, "a.py", mode="stripped")
    assert (numbers(file), file.tag) == ([1, 4, 6, 7, 9, 10], None)
    (kept,) = project.workspace.history(path="a.py").versions
    assert project.workspace.history(tag=kept.tag).files[0].text == CART


def test_coverage_adds_up_for_one_reader_or_through_a_tag(project):
    project["a.txt"] = "a\nb\nc\n"
    both_ends = replace(1, 1, "x"), replace(3, 3, "z")
    first = project.tag("a.txt#1-1")
    project.close()
    project.refused("unseen", "write", edits=[project.section("a.txt", *both_ends, tag=project.tag("a.txt#3"))])
    assert project.write("a.txt", *both_ends, tag=project.tag("a.txt#1-1"), dry_run=True).status == "preview"
    project.close()
    tag = read(project, "a.txt#3", tag=first)[0].tag
    project.close()
    assert project.write("a.txt", *both_ends, tag=tag).status == "applied"


def test_an_old_tag_adds_nothing(project):
    project["a.txt"] = "a\nb\n"
    old = project.tag("a.txt")
    project["a.txt"] = "A\nb\n"
    result = project.workspace.read(paths=["a.txt#2"], tag=old)
    assert "no longer count as seen" in result.message
    project.refused("unseen", "write", edits=[project.section("a.txt", replace(1, 1, "x"), tag=result.files[0].tag)])


UNSERVED = {
    "notse.txt": ("not_found", "Did you mean notes.txt?"),
    "notes.txt#5": ("not_found", "has 1 lines"),
    "notes.txt#3-2": ("invalid", "not a range"),
    "notes.txt#name": ("not_found", "no grammar"),
    "src/a.bin": ("not_text", "[encodings]"),
    "../x": ("outside", "outside the root"),
    ".env": ("protected", "secrets"),
    "link": ("protected", "secrets"),
    "deploy": ("protected", "secrets"),
    "": ("invalid", "not a path"),
}


@pytest.mark.parametrize(("path", "code", "words"), [(path, *refusal) for path, refusal in UNSERVED.items()])
def test_a_path_that_cannot_be_served(project, path, code, words):
    project["notes.txt"], project["src/a.bin"], project[".env"] = "a\n", "\0", "KEY=1\n"
    project["deploy"] = "-----BEGIN OPENSSH PRIVATE KEY-----\nnot really\n"
    (project.root / "link").symlink_to(".env")
    assert words in project.refused(code, "read", paths=[path]).message
    assert [file.code for file in read(project, path, "notes.txt")] == [code, None]


def test_a_link_to_a_name_that_is_not_utf8(project):
    project["caf\udce9"] = "a\n"
    (project.root / "link").symlink_to("caf\udce9")
    assert "not UTF-8" in project.refused("invalid", "read", paths=["link"]).message
