import time

import pytest
from support.project import replace

# The text that lspedit saw, what a person then made of it, and the whole-file edit that follows.
DROPS = {
    "a sentence": ("a\nb\n", "a, and then more\nb\n", "a\nB\n", '"and then more"'),
    "a common word": ("it is good\nnot so\n", "it is not good\nnot so\n", "it is good\nnot so!\n", '"not"'),
    "a number that stands elsewhere": ("x = 1\ny = 2\n", "x = 2\ny = 2\n", "x = 1\ny = 2;\n", '"x = 2"'),
    "accents": ("a\nb\n", "a déjà\nb\n", "a\nc\n", '"déjà"'),
    "half of it": ("a\nb\n", "a\none two three four\nb\n", "a\none two\nb\n", '"three four"'),
}
KEEPS = {
    "rewrapped": ("a\nb\n", "a\nthe quick fox\nb\n", "the quick\nfox, he said\n"),
    "a formatter's work": ("f(a,b)\ng()\n", "f(\n    a,\n    b,\n)\ng()\n", "h()\ni()\n"),
    "lines that only moved": ("a\nb\nc\n", "c\na\nb\n", "x\ny\n"),
    "a common word, while other copies go": (
        "in the a\nin the b\n",
        "in the a\nin the b\nin the house\n",
        "x\nin the house\n",
    ),
    "a deletion": ("a\nb\nc\n", "a\nc\n", "x\ny\n"),
}


def rewrite_after_outside_change(project, seen, theirs, mine):
    project["a.txt"] = seen
    project.tag("a.txt")
    project["a.txt"] = theirs
    return [project.section("a.txt", replace(1, theirs.count("\n"), mine))]


@pytest.mark.parametrize(("seen", "theirs", "mine", "quoted"), DROPS.values(), ids=DROPS)
def test_dropping_foreign_words_is_refused(project, seen, theirs, mine, quoted):
    result = project.refused("overwrite", "write", edits=rewrite_after_outside_change(project, seen, theirs, mine))
    assert quoted in result.message
    project.workspace.apply(plan=result.plan, allow=["overwrite"])
    assert project["a.txt"] == mine


@pytest.mark.parametrize(("seen", "theirs", "mine"), KEEPS.values(), ids=KEEPS)
def test_an_honest_rewrite_passes(project, seen, theirs, mine):
    assert project.workspace.write(edits=rewrite_after_outside_change(project, seen, theirs, mine)).status == "applied"


def test_foreign_words_stay_foreign_through_own_edits_and_restarts(project):
    project.workspace.write(edits=rewrite_after_outside_change(project, "a\nb\n", "a\nb typed\n", "x\ny\nz typed\n"))
    project.write("a.txt", {"op": "prepend", "content": "own\nwords"})
    project.close()
    project.write("a.txt", replace(1, 3, "other"))
    result = project.refused(
        "overwrite", "write", edits=[project.section("a.txt", replace(2, 2, ""), replace(3, 3, ""))]
    )
    assert 'line 3: a person or another program (outside) added "typed"' in result.message


def test_one_line_at_a_time_is_deliberate(project):
    rewrite_after_outside_change(project, "a\nb\n", "a typo\nb typo\n", "")
    project.write("a.txt", {"op": "replace_text", "old": "typo", "new": "word", "all": True})
    assert project["a.txt"] == "a word\nb word\n"


def test_words_may_move_to_another_file(project):
    edits = rewrite_after_outside_change(project, "a\nb\n", "a\nb typed\n", "")
    project.workspace.write(edits=[*edits, {"path": "b.txt", "ops": [{"op": "create_file", "content": "typed"}]}])
    assert project.tree() == {"a.txt": b"", "b.txt": b"typed\n"}


@pytest.mark.parametrize(("hours", "code"), [(23, "overwrite"), (25, None)])
def test_foreign_words_are_guarded_for_a_day(project, monkeypatch, hours, code):
    edits = rewrite_after_outside_change(project, "a\nb\n", "a\nb typed\n", "x")
    later = time.time() + hours * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert project.workspace.call("write", {"edits": edits}).code == code


@pytest.mark.parametrize(("lines", "replaced", "is_refused"), [(151, 121, True), (151, 120, False), (150, 150, False)])
def test_the_rewrite_guards_bounds(project, lines, replaced, is_refused):
    project["a.txt"] = "a\n" * lines
    result = project.workspace.call("write", {"edits": [project.section("a.txt", replace(1, replaced, "b"))]})
    assert result.code == ("rewrite" if is_refused else None)


APPEND = {"op": "append", "content": "b\n" * 50}
REWRITES = {
    "two halves": ([replace(1, 100, "b"), replace(101, 200, "c")], "rewrite"),
    "a delete and an append": ([{"op": "delete", "start": 1, "end": 200}, APPEND], "rewrite"),
    "one long quote": ([{"op": "replace_text", "old": "a x\n" * 200, "new": "b\n"}], "rewrite"),
    "a word in every line": ([{"op": "replace_text", "old": "x", "new": "y", "all": True}], None),
    "a delete alone": ([{"op": "delete", "start": 1, "end": 200}], None),
}


@pytest.mark.parametrize(("ops", "code"), REWRITES.values(), ids=REWRITES)
@pytest.mark.parametrize("as_steps", [False, True])
def test_the_rewrite_guard_judges_the_whole_change(project, ops, code, as_steps):
    project["a.txt"] = "a x\n" * 200
    if as_steps:
        result = project.workspace.call(
            "batch", {"steps": [{"write": {"edits": [project.section("a.txt", op)]}} for op in ops]}
        )
    else:
        result = project.workspace.call("write", {"edits": [project.section("a.txt", *ops)]})
    assert result.code == code


def test_a_short_rewrite_that_changes_little_gets_a_hint(project):
    project["a.txt"] = "a\nb\nc\n"
    assert "only 1 of 3 lines changed" in project.write("a.txt", replace(1, 3, "a\nB\nc")).message


def test_a_plan_keeps_its_guards_and_names_them_all(project):
    project["a.py"] = "a()\n" * 200
    result = project.refused("rewrite", "write", edits=[project.section("a.py", replace(1, 200, "b("))])
    assert f'apply plan {result.plan} with allow: ["rewrite", "syntax"]' in result.message
    project.refused("rewrite", "apply", plan=result.plan, allow=["syntax"])


PROTECTED = {
    "web/package-lock.json": ("{}\n", "npm install"),
    ".git/config": ("x\n", "git command"),
    "lspedit.toml": ("\n", "own configuration"),
    "env/lib/a.py": ("x = 1\n", "dependency folder env"),
    "vendor/a/b.txt": ("x\n", "go mod vendor"),
    "api_pb2.py": ("x = 1\n", "generated"),
    "a.js": ("/**\n * @generated\n */\n", "generated"),
    "b.py": ("#!/usr/bin/env python\n# This file is generated by gen.py.\n# Do not edit.\n", "generated"),
}
NOT_PROTECTED = {
    "gen.py": 'HEADER = "# Code generated by gen. DO NOT EDIT."\n',
    "a.md": "# Generated files: do not edit them\n",
    "src/vendor/a.txt": "x\n",
    ".env.example": "KEY=\n",
}


@pytest.mark.parametrize(("path", "content", "words"), [(path, *rest) for path, rest in PROTECTED.items()])
def test_protected(project, path, content, words):
    project["env/pyvenv.cfg"] = project["vendor/modules.txt"] = ""
    project[path] = content
    result = project.refused("protected", "write", edits=[project.section(path, {"op": "append", "content": "\n"})])
    assert words in result.message and result.plan is None


@pytest.mark.parametrize(("path", "content"), NOT_PROTECTED.items())
def test_not_protected(project, path, content):
    project[path] = content
    assert project.write(path, {"op": "append", "content": "\n"}).status == "applied"


def test_only_guards_can_be_allowed(project):
    project["a.txt"] = "a\n"
    result = project.refused("invalid", "write", edits=[project.section("a.txt", replace(1, 1, "b"))], allow=["stale"])
    assert "Only these can be allowed: overwrite" in result.message


def test_a_write_says_when_a_file_is_too_large_for_the_syntax_guard(project):
    project["a.js"] = "f(1);\n" * 300_000
    result = project.workspace.write(edits=[project.section("a.js", replace(1, 1, "f("))])
    assert "a.js is too large to parse, so its syntax was not checked." in result.message


@pytest.mark.parametrize(
    ("path", "op"),
    [
        ("a.yaml", replace(1, 3, "1:host: a\n2:port: 2\n3:user: b")),
        ("a.yaml", replace(2, 2, "2:port: 2")),
        ("a.yaml", replace(1, 3, "1:host: a\nport: 2\nnew: 1\n3:user: b")),
        ("a.yaml", {"op": "insert_after", "line": 3, "content": "4:x: 1\n5:y: 2"}),
        ("a.yaml", {"op": "append", "content": "41:x: 1\n42:\n43:y: 2"}),
        ("a.py", replace(2, 2, "2:    return 2")),
        ("a.py", {"op": "replace_block", "at": "#f", "content": "1:def f():\n2:    return 2"}),
    ],
)
def test_the_numbers_of_a_read_are_not_written(project, path, op):
    project["a.yaml"], project["a.py"] = "host: a\nport: 1\nuser: b\n", "def f():\n    return 1\n"
    assert "`N:`" in project.refused("placeholder", "write", edits=[project.section(path, op)]).message


@pytest.mark.parametrize(
    ("before", "content"),
    [("", "1: one\n2: two\n3: three"), ("", "1:00 up\n2:00 out\n3:00 in"), ("1:a\n", "2:b\n3:c"), ("x\n", "7:b")],
)
def test_a_text_may_number_its_own_lines(project, before, content):
    project["a.txt"] = before
    project.write("a.txt", {"op": "append", "content": content})
    assert project["a.txt"] == f"{before}{content}\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.yaml", "one: &base\n  x: 1\ntwo: *base\n"), ("a.md", "# two\n\nSee [it][Base].\n\n# one\n\n[base]: a.html\n")],
)
def test_a_label_that_is_still_used_is_not_deleted(project, path, text):
    project[path] = text
    one, two = ({"op": "delete_block", "at": name} for name in ("#one", "#two"))
    assert "`base` is still used" in project.refused("syntax", "write", edits=[project.section(path, one)]).message
    assert project.workspace.write(edits=[project.section(path, one, two)]).status == "applied"
