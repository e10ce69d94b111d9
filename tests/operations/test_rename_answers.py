"""A rename's questions, answers and refusals, as its user sees them."""

import pytest
from support.renames import check_rename, places

PING = {"path": "a.py", "at": "#A.ping", "new_name": "pong"}
TWO_CLASSES = "class A:\n    def ping(self): ...\nclass B:\n    def ping(self): ...\nB().ping()\n"


def test_the_likely_uses_come_first_and_only_those_listed_are_renamed(project):
    project["a.py"] = TWO_CLASSES.replace("A", "Server") + "def f(x, server):\n    x.ping()\n    server.ping()\n"
    rename = PING | {"at": "#Server.ping"}
    refusal = project.refused("incomplete", "rename", **rename)
    assert [(row.line, row.reason) for row in refusal.unresolved] == [
        (8, "likely: the receiver's type is unknown"),
        (7, "possible: the receiver's type is unknown"),
    ]
    assert refusal.message == (
        '2 place(s) may or may not use `ping`. Call again with `unresolved`: a list of the "path:line"s to rename, '
        'or "leave". `ping` is also defined at a.py:4; list a definition to rename it with its uses.'
    )
    assert "a.py:4" in project.refused("incomplete", "rename", **rename, unresolved="rename").message
    result = project.workspace.rename(**rename, unresolved=["a.py:8"])
    assert project["a.py"].endswith("B().ping()\ndef f(x, server):\n    x.ping()\n    server.pong()\n")
    assert places(result.unresolved) == {"a.py:7"}


def test_a_wrapper_is_not_taken_for_what_it_wraps(project):
    project["a.py"] = code = "class A:\n    def ping(self):\n        return self.client.ping()\n"
    (row,) = project.refused("incomplete", "rename", **PING).unresolved
    assert row.reason.startswith("possible:")
    project.workspace.rename(**PING, unresolved="leave")
    assert project["a.py"] == code.replace("def ping", "def pong")


def test_a_union_is_asked_about_and_listing_the_other_definition_renames_both(project):
    project["a.py"] = TWO_CLASSES + "def f(x: A | B):\n    x.ping()\n"
    assert places(project.refused("incomplete", "rename", **PING).unresolved) == {"a.py:4", "a.py:7"}
    result = project.workspace.rename(**PING, unresolved=["a.py:4"])
    assert "ping" not in project["a.py"]
    assert not result.unresolved


def test_a_receiver_that_is_only_half_known_may_be_any_object(project):
    project["a.py"] = TWO_CLASSES + "def f(x=B()):\n    x.ping()\n"
    assert places(project.refused("incomplete", "rename", **PING).unresolved) == {"a.py:7"}


def test_an_error_that_only_shows_afterwards_makes_it_incomplete(project):
    project["a.py"] = "from typing import Protocol\nclass P(Protocol):\n    def ping(self): ...\ndef use(p: P): ...\n"
    project["b.py"] = "class A:\n    def ping(self): ...\n"
    project["c.py"] = "import a, b\nundefined\na.use(b.A())\n"
    assert places(project.refused("incomplete", "rename", **PING | {"path": "b.py"}).problems) == {"c.py:3"}
    assert places(project.workspace.rename(**PING | {"path": "b.py"}, unresolved="leave").problems) == {"c.py:3"}


def test_a_name_that_a_star_import_no_longer_brings_is_a_problem(project):
    project["a.py"], project["b.py"] = "def ping(): ...\n", "from a import *\n"
    project["c.py"] = "from b import ping\nping()\nfrom b import ping\n"
    refusal = project.refused("incomplete", "rename", path="a.py", at="#ping", new_name="_ping")
    assert places(refusal.problems) == {"c.py:1", "c.py:3"}
    assert project.workspace.rename(path="a.py", at="#ping", new_name="a_longer_name").status == "applied"


def test_a_built_name_cannot_be_renamed_for_the_caller(project):
    project["a.py"] = "class A:\n    def on_x(self, e):\n        getattr(self, f'on_{e}')\n"
    for answer in ("rename", ["a.py:3"]):
        refusal = project.refused("incomplete", "rename", path="a.py", at="#on_x", new_name="y", unresolved=answer)
        assert refusal.message.startswith("lspedit cannot rewrite a.py:3, where the name is not spelled out.")


def test_a_mention_is_listed_and_renamed_on_request(project):
    project["a.py"], project["README.md"] = "def ping(): ...  # ping\n", "Call `ping()`.\n"
    result = project.workspace.rename(path="a.py", at="#ping", new_name="pong", unresolved=["README.md:1"])
    assert (project["README.md"], places(result.mentions)) == ("Call `pong()`.\n", {"a.py:1"})


def test_a_generated_file_is_skipped_and_listed(project):
    project["gen.py"] = generated = "# @generated\nfrom a import ping\ndef made(): ...\n"
    result = check_rename(project, {"a.py": "def PING(): ...\n"})
    assert project["gen.py"] == generated
    assert "Generated, so not changed: gen.py." in result.message
    project.refused("protected", "rename", path="gen.py", at="#made", new_name="other")


def test_files_as_people_save_them(project):
    files = {"é a.py": "\ufeffdef PING():\r\n\treturn ('🚀', PING)", "b.py": "x = 1\rdef ping(): ...\r"}
    check_rename(project, files)


def test_a_collision_can_be_allowed(project):
    project["a.py"] = "def ping(): ...\npong = 1\n"
    refusal = project.refused("collision", "rename", path="a.py", at="#ping", new_name="pong")
    assert refusal.message.startswith("`pong` already means something else at a.py:2. Choose another name.")
    project["b.py"] = "def f(module): module.ping()\n"
    project.refused("incomplete", "rename", path="a.py", at="#ping", new_name="pong", allow=["collision"])
    project["b.py"] = ""
    project.workspace.apply(plan=refusal.plan, allow=["collision"])
    assert project["a.py"] == "def pong(): ...\npong = 1\n"


@pytest.mark.parametrize(
    ("code", "arguments", "message"),
    [
        ("invalid", {"new_name": "class"}, "'class' is not an identifier in python, or is reserved."),
        ("invalid", {"new_name": "ping"}, "`ping` is its name already."),
        ("invalid", {"at": 2, "tag": None}, "A line as `at` needs the `tag`"),
        ("invalid", {"unresolved": ["a.py"]}, 'is not a "path:line"'),
        ("invalid", {"unresolved": ["a.py:1"]}, "a.py:1 is not an unresolved place of this rename."),
        ("invalid", {"at": 1, "name": "b"}, "`b` is a module."),
        ("ambiguous", {"at": 3}, "pick an identifier of line 3 with `name`. It has: ping, os, getcwd."),
        ("not_found", {"at": 3, "name": "x"}, "line 3 has no identifier 'x'."),
        ("not_found", {"at": 9}, "a.py has 3 lines"),
        ("not_found", {"at": "9"}, "a.py has 3 lines"),
        ("not_found", {"at": "9" * 5000}, "no block is named 999"),
        ("outside", {"at": 3, "name": "getcwd"}, "`getcwd` is defined outside the root"),
    ],
)
def test_bad_input(project, code, arguments, message):
    project["a.py"], project["b.py"] = "import b, os\ndef ping(x): ...\nping(os.getcwd())\n", ""
    rename = {"path": "a.py", "at": "#ping", "new_name": "pong", "tag": project.tag("a.py")}
    assert message in project.refused(code, "rename", **rename | arguments).message


@pytest.mark.parametrize("path", ["node_modules/a.py", "build/a.py"])
def test_a_symbol_in_a_folder_that_is_not_searched(project, path):
    project[".gitignore"], project[path] = "build/\n", "def ping(): ...\nping()\n"
    message = (
        f"{path} is among dependencies or build output, where lspedit does not search for uses. "
        "Name a symbol of this project, or make that folder the root."
    )
    assert project.refused("outside", "rename", path=path, at="#ping", new_name="pong").message == message
    assert project.refused("outside", "callers", path=path, at="#ping").message == message


def test_in_a_batch_lines_are_those_from_before_it(project):
    project["a.py"] = "class A:\n    def ping(self): ...\ndef f(x):\n    x.ping\n"
    prepend = {"write": {"edits": [project.section("a.py", {"op": "prepend", "content": "# one\n# two"})]}}
    rename = PING | {"at": 2, "tag": project.tag("a.py")}
    assert places(project.refused("incomplete", "batch", steps=[prepend, {"rename": rename}]).unresolved) == {"a.py:4"}
    project.workspace.batch(steps=[prepend, {"rename": rename | {"unresolved": ["a.py:4"]}}])
    assert project["a.py"].count("pong") == 2


def test_plain_english_is_no_mention(project):
    project["a.py"], project["README.md"] = "def add(): ...\n", "You can add more.\nAdd one with `add`.\n"
    assert places(project.workspace.rename(path="a.py", at="#add", new_name="put").mentions) == {"README.md:2"}


def test_a_file_that_cannot_be_judged_is_named(project):
    project["a.py"], project["b.py"], project[".env"] = "def ping(): ...\n", "\0from a import ping\n", "RUN=a:ping\n"
    assert ".env, b.py" in project.refused("incomplete", "rename", **PING | {"at": "#ping"}).message


def test_a_write_through_a_hard_link_is_seen(project, tmp_path, monkeypatch):
    monkeypatch.setattr("lspedit.system.watch._CLOCK_TICK_NANOSECONDS", 0)
    project["a.py"], project["b.py"] = "def ping(): ...\n", "x = 1\n"
    for _ in range(2):
        project.workspace.callers(path="a.py", at="#ping")
    (tmp_path / "link").hardlink_to(project.root / "b.py")
    (tmp_path / "link").write_text("from a import ping\n")
    project.workspace.rename(path="a.py", at="#ping", new_name="pong")
    assert project["b.py"] == "from a import pong\n"
