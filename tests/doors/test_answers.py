"""No answer over MCP is longer than a client shows, and no tag covers what was cut."""

import base64
import json
import random
import re

import pytest
from support.project import replace

import lspedit
from lspedit.answers import AnswerLimit


class Door:
    def __init__(self, root, as_json):
        self.limit, self.as_json = AnswerLimit(as_json), as_json
        self.workspace = lspedit.Workspace(root, limit=self.limit)

    def ask(self, operation, /, **arguments):
        self.result = self.limit.rest(arguments.get("paths")) or self.workspace.call(operation, arguments)
        text = self.limit.answer(self.result)
        assert len(text.encode()) <= 40_000
        if self.as_json:
            assert json.loads(text)["status"] == self.result.status
        return text

    def pages(self, operation, /, **arguments):
        pages = [self.ask(operation, **arguments)]
        while rest := re.search(r'read the path \\?"(rest:\d+)', pages[-1]):
            pages.append(self.ask("read", paths=[rest[1]]))
        return pages

    def may_delete(self, path, line, tag):
        edits = [{"path": path, "tag": tag, "ops": [replace(line, line, "")]}]
        return self.workspace.call("write", {"edits": edits, "dry_run": True}).code != "unseen"


@pytest.fixture(params=[False, True], ids=["text", "json"])
def door(request, project):
    door = Door(project.root, request.param)
    with door.workspace:
        yield door


@pytest.mark.parametrize(
    ("line", "most"),
    [
        ("plain words " * 6, 40_000),
        ('"\\\t\x01' * 20, 40_000),
        ("漢字" * 30, 10_000),
        (base64.b64encode(random.Random(0).randbytes(57)).decode(), 25_000),
    ],
    ids=["plain", "escaped", "chinese", "base64"],
)
def test_a_read_covers_exactly_what_it_shows(project, door, line, most):
    project["a.txt"] = f"{line}\n" * 2000
    text = door.ask("read", paths=["a.txt"], mode="full", budget=10**6)
    (file,) = door.result.files
    following = int(re.search(r"Go on with a.txt#(\d+)\.", text)[1])
    assert most / 4 < len(text) < most and f"{following - 1}:" in text and "rest:" not in text
    assert door.may_delete("a.txt", following - 1, file.tag) and not door.may_delete("a.txt", following, file.tag)


@pytest.mark.parametrize("lines", [1, 100])
def test_a_read_of_many_paths(project, door, lines):
    paths = [f"some/deep/folder/file_{number}.txt" for number in range(1200)]
    for path in paths[::2]:
        project[path] = "some words\n" * lines
    text = door.ask("read", paths=paths)
    served = int(re.search(r"Only the first (\d+) paths", text)[1])
    assert served > 20 and paths[served - 1] in text and "rest:" not in text
    assert [file.path for file in door.result.files] == paths[:served]


def test_one_huge_line_can_be_had_in_pages(project, door):
    project["a.txt"] = "é" * 60_000 + "\n"
    assert "`history` with this tag" in door.ask("read", paths=["a.txt"], budget=10**6)
    tag = door.result.files[0].tag
    assert not door.may_delete("a.txt", 1, tag)
    assert "".join(door.pages("history", tag=tag)).count("é") == 60_000


def test_a_long_diff_keeps_its_next_step_and_can_be_had_in_pages(project, door):
    project["a.txt"] = "first\nsecond\nthird\n"
    section = project.section("a.txt", replace(1, 1, "mine"))
    project["a.txt"] += "".join(f"added {number} {'word ' * 40}\n" for number in range(1000))
    pages = door.pages("write", edits=[section])
    assert re.search(r"apply plan \w+", pages[0])
    assert re.findall(r"added (\d+)", "".join(pages)) == [str(number) for number in range(1000)]


def test_only_the_rows_that_are_shown_are_covered(project, door):
    project["a.py"] = "def f(x): ...\n" + "".join(f"f('call {number} {'word ' * 70}')\n" for number in range(2, 400))
    first = door.ask("callers", path="a.py", at="#f")
    rows, shown = door.result.callers, list(map(int, re.findall(r"call (\d+)", first)))
    assert shown == [row.line for row in rows[: len(shown)]] and len(shown) < 110
    covered = [row for row in rows if row.tag]
    assert 50 < len(covered) <= len(shown) and not door.may_delete("a.py", shown[-1] + 1, rows[0].tag)
    assert door.may_delete("a.py", covered[-1].line, rows[0].tag)
    pages = door.pages("callers", path="a.py", at="#f")
    assert list(map(int, re.findall(r"call (\d+)", "".join(pages)))) == list(range(2, 400))


def test_many_files_and_a_huge_message(project, door):
    edits = [
        {"path": f"{'folder/' * 60}{number}.txt", "ops": [{"op": "append", "content": "a"}]} for number in range(150)
    ]
    pages = door.pages("write", edits=edits)
    assert len(set(re.findall(r"/(\d+)\.txt", "".join(pages)))) == 150
    assert "invalid" in door.ask("write", **{"x" * 100_000: 1})
    assert "no longer kept" in door.ask("read", paths=["rest:99"])
