"""What a rename makes of real Python, on ty. Most cases are scenarios in tests/refactor."""

import pytest
from support.renames import check_rename, marked, places

DEF = "def PING(x=1):\n    return x\n"


def test_a_parameter_takes_its_keywords_and_overrides_along(project):
    code = (
        "class A:\n    def f(self, PING): return PING\nclass B(A):\n    def f(self, PING): ...\n"
        "def g(ping, x):\n    A().f(PING=ping), B().f(PING=1), g(ping=1, x=1)\n    x.f(MAYBE=1)\n"
    )
    check_rename(project, {"a.py": code}, at="#A.f.ping")


def test_a_definition_that_rebinds_a_parameter_is_that_parameter(project):
    code = "def f(PING=None):\n    '>>> f(MAYBE=1)'\n    if not PING:\n        def PING(): ...\nf(PING=1)\n"
    check_rename(project, {"a.py": code}, at="#f.ping")


def test_a_local_variable(project):
    code = "ping = 1\ndef f(x):\n    PING = x.ping\n    def g():\n        nonlocal PING\n        PING += 1\n"
    check_rename(project, {"a.py": code}, at=3, name="ping")


def test_from_a_use_in_another_file(project):
    check_rename(project, {"b.py": "from a import PING\nPING()\n", "a.py": DEF}, at=2)


def test_an_alias_alone(project):
    check_rename(project, {"b.py": "from a import f as PING\nPING()\n", "a.py": "def f(): ...\n"}, at=2)


def test_a_fallback_keeps_importing_what_the_library_calls_it(project):
    project["a.py"] = "try:\n    from absent import ping\nexcept ImportError:\n    def ping(): ...\n"
    project["b.py"] = "from a import ping\n"
    project.workspace.rename(path="a.py", at="#ping", new_name="pong")
    assert project["a.py"] == "try:\n    from absent import ping as pong\nexcept ImportError:\n    def pong(): ...\n"
    assert project["b.py"] == "from a import pong\n"


FOUND_BY_NAME = {
    "a dunder": ("class A:\n    def __len__(self): ...  # ?\n", "#A.__len__"),
    "a test": ("def test_x(): ...  # ?\n", "#test_x"),
    "a visitor": ("import ast\nclass A(ast.NodeVisitor):\n    def visit_Thing(self, n): ...  # ?\n", "#A.visit_Thing"),
    "a file's method": ("class A:\n    def write(self, text): ...  # ?\n", "#A.write"),
    "a command": ("import click\n@click.command()\ndef sync(): ...  # ?\n", "#sync"),
    "an unknown base": ("import absent\nclass A(absent.View):\n    def load(self): ...  # ?\n", "#A.load"),
    "a sum": (
        "class A:\n    def on_x(self): ...\n    def f(self, e):\n        n = 'on_' + e  # ?\n"
        "        getattr(self, n)\n",
        "#A.on_x",
    ),
    "a format": ("class A:\n    def x_hook(self): ...\nhasattr(A, '%s_hook' % 'x')  # ?\n", "#A.x_hook"),
    "a class's name in lower case": (
        "class Where: ...\nclass V:\n    def f(self, n): getattr(self, 'on_' + type(n).__name__.lower())\n"
        "    def on_where(self): ...  # ?\n",
        "#Where",
    ),
    "a mangled name": ("class A:\n    def __x(self): ...\nA()._A__x()  # ?\n", "#A.__x"),
    "a frame's globals": ("import sys\ndef load(): ...\nsys._getframe().f_globals['lo' + 'ad']()  # ?\n", "#load"),
    "globals": ("def do_x(): ...\nglobals()['do_{}'.format('x')]  # ?\n", "#do_x"),
}


@pytest.mark.parametrize(("code", "at"), FOUND_BY_NAME.values(), ids=FOUND_BY_NAME)
def test_a_use_that_shows_no_occurrence_is_asked_about(project, code, at):
    project["test_a.py"] = code
    arguments = {"path": "test_a.py", "at": at, "new_name": "other"}
    assert places(project.refused("incomplete", "rename", **arguments).unresolved) == marked({"test_a.py": code}, "# ?")
    assert project.workspace.rename(**arguments, unresolved="leave").status == "applied"


def test_a_test_stays_a_test_and_a_built_name_must_fit(project):
    project["test_a.py"] = "def test_x(o, e):\n    getattr(o, f'on_{e}')\n"
    assert project.workspace.rename(path="test_a.py", at="#test_x", new_name="test_y").status == "applied"


@pytest.mark.parametrize(
    "code",
    [
        "import json\nclass A(json.JSONEncoder):\n    def default(self, o): ...\n",
        "import json\nclass A:\n    def default(self, o): ...\nclass B(A, json.JSONEncoder): ...\n",
    ],
)
def test_an_override_of_a_library_is_outside(project, code):
    project["a.py"] = code
    refusal = project.refused("outside", "rename", path="a.py", at="#A.default", new_name="x", unresolved="leave")
    assert "overrides a member that is defined outside the root" in refusal.message
