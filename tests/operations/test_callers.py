"""`callers`, and the caller checks of a write and a batch. A line's comment gives its verdict."""

import re

import pytest
from support.tools import require

VERDICT = re.compile(r"(?:#|//|--) (ok|broken|unknown)$")


def lay_out(project, files):
    for path, text in files.items():
        project[path] = text
    lines = ((path, number, line) for path, text in files.items() for number, line in enumerate(text.split("\n"), 1))
    return {(path, number): found[1] for path, number, line in lines if (found := VERDICT.search(line))}


def verdicts(result):
    return {(row.path, row.line): row.verdict for row in result.callers or ()}


def edit(project, path, old, new):
    return [project.section(path, {"op": "replace_text", "old": old, "new": new})]


def check_write(project, files, old, new):
    expected = lay_out(project, files)
    path = next(iter(files))
    # A cold server may need more than a write's two seconds on a busy machine; a batch waits.
    assert (
        verdicts(
            project.workspace.batch(steps=[{"write": {"edits": edit(project, path, old, new)}}], allow=["callers"])
        )
        == expected
    )


def test_callers_lists_uses_with_verdicts_and_tags(project):
    uses = (
        "from a import ping, ping as p  # ok\nping(1)  # ok\nping()  # broken\np(1, 2)  # broken\n"
        "ping(*iter(str(p)))  # unknown\n"
        "ping(undefined())  # ok\nping()  # type: ignore  # broken\n"
        "def f(m, ping):\n    m.ping(1)  # unknown\n    ping()\n"
    )
    expected = lay_out(project, {"a.py": "def ping(x): ...\n", "b.py": uses})
    result = project.workspace.callers(path="a.py", at="#ping")
    assert verdicts(result) == expected
    first = result.callers[0]
    assert (first.text, first.reason) == (
        "ping()  # broken",
        "No argument provided for required parameter `x` of function `ping`",
    )
    project.write("b.py", {"op": "replace", "start": 3, "end": 3, "content": "ping(1)"}, tag=first.tag)


def test_without_a_server_callers_are_unknown(project):
    project.configure("languages.lua.servers = []")
    expected = lay_out(project, {"a.lua": "function ping() end\nping() -- unknown\n", "b.lua": "ping() -- unknown\n"})
    assert verdicts(project.workspace.callers(path="a.lua", at="#ping")) == expected


def test_a_write_is_applied_and_names_what_it_breaks(project):
    project["a.py"], project["b.py"] = "def ping(x): ...\n", "from a import ping\nping(1)\nping(1, 2)\n"
    project.workspace.callers(path="a.py", at="#ping")
    result = project.workspace.write(edits=edit(project, "a.py", "(x)", "(x, y)"))
    assert (result.status, verdicts(result)) == ("applied", {("b.py", 2): "broken", ("b.py", 3): "ok"})
    assert [(row.path, row.line) for row in result.problems] == [("b.py", 2)]


@pytest.mark.parametrize("op", [{"op": "delete_block", "at": "#ping"}, {"op": "delete_file"}])
def test_a_write_that_removes_a_definition_names_its_users(project, op):
    files = {"a.py": "def ping(): ...\n", "b.py": "import a\nfrom a import ping  # broken\na.ping()  # broken\n"}
    expected = lay_out(project, files)
    project.workspace.callers(path="a.py", at="#ping")
    assert verdicts(project.write("a.py", op)) == expected


def test_without_a_server_a_write_is_judged_by_syntax(project):
    project.configure("languages.python.servers = []")
    files = {
        "a.py": "def ping(x): ...\nping(1)  # broken\nping(1, 2)  # unknown\n",
        "b.py": "from a import ping\nping(1)  # unknown\n",
    }
    expected = lay_out(project, files)
    assert verdicts(project.workspace.write(edits=edit(project, "a.py", "(x)", "(x, y)"))) == expected


CHANGES = {
    "an untyped decorator": ("def wrap(f): return f\n@wrap\ndef ping(x): ...\nping(1)  # unknown\n", "(x)", "(x, y)"),
    "a typed decorator": (
        "from typing import TypeVar\nF = TypeVar('F')\ndef wrap(f: F) -> F: return f\n"
        "@wrap\ndef ping(x): ...\nping(1)  # broken\nping(1, 2)  # ok\n",
        "(x)",
        "(x, y)",
    ),
    "a cache": ("import functools\n@functools.cache\ndef ping(x): ...\nping(1)  # unknown\n", "(x)", "(x, y)"),
    "a keyword that went into the rest": ("def ping(**rest): ...\nping(y=1)  # broken\n", "(**rest)", "(y=0, **rest)"),
    "a parameter that hides a name": ("y = 1\ndef ping(x):  # unknown\n    return y\n", "(x)", "(x, y=0)"),
    "a special method": ("class A:\n    def __round__(self, n):  # unknown\n        pass\n", "(self, n)", "(self)"),
    "a library's decorator": (
        "import click\n@click.option('--x')\ndef ping(x):  # unknown\n    pass\n",
        "ping(x)",
        "ping()",
    ),
    "a callback": ("def ping(x): ...\nmap(ping, [])  # unknown\n", "(x)", "(x, y)"),
    "a keyword": ("def ping(x): ...\nping(1)  # ok\nping(x=1)  # broken\n", "(x)", "(y)"),
    "a method": (
        "class A:\n    def ping(self): ...\nA().ping()  # broken\nA.ping(A(), 1)  # ok\n"
        "def f(x):\n    x.ping()  # unknown\n",
        "(self)",
        "(self, y)",
    ),
    "a constructor": (
        "class A:\n    def __init__(self): ...\nclass B(A): ...\nclass C(A):\n    def __init__(self, *z):\n"
        "        super().__init__()  # broken\nA()  # broken\nB()  # broken\nA(1)  # ok\nC()\n",
        "(self)",
        "(self, y)",
    ),
    "a removed function": ("def ping(): ...\nping()  # broken\ndef f(ping): ping()\n", "def ping(): ...", "pass"),
    "a function that is imported now": (
        "def ping(): ...\nping()  # unknown\n",
        "def ping(): ...",
        "from absent import ping",
    ),
    "a removed override": (
        "class A:\n    def ping(self): pass\nclass B(A):\n    def ping(self): ...\nB().ping()  # ok\n",
        "def ping(self): ...",
        "pass",
    ),
    "a definition renamed by hand": ("def ping(): ...\nping()  # broken\n", "def ping", "def pong"),
}


@pytest.mark.parametrize(("code", "old", "new"), CHANGES.values(), ids=CHANGES)
def test_a_changed_definition(project, code, old, new):
    check_write(project, {"a.py": code}, old, new)


def test_a_removal_breaks_its_importers(project):
    files = {"a.py": "def ping(): ...\n", "b.py": "from a import ping  # broken\nping()  # broken\n"}
    check_write(project, files, "def ping(): ...", "x = 1")


@pytest.mark.parametrize(
    ("server", "files", "old", "new"),
    [
        (
            "tsc",
            {"a.ts": "export function f(x: number) {}\nf(1); // broken\nf(1, 2); // ok\n", "tsconfig.json": "{}"},
            "x: number",
            "x: number, y: number",
        ),
        (
            "gopls",
            {
                "a.go": "package m\nfunc f(x int) {}\nfunc g() {\n\tf(1) // broken\n\tf(1, 2) // ok\n}\n",
                "go.mod": "module m\n",
            },
            "x int",
            "x, y int",
        ),
        (
            "rust-analyzer",
            {
                "src/lib.rs": "fn f(x: u8) {}\nfn g() {\n    f(1); // broken\n    f(1, 2); // ok\n}\n",
                "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n',
            },
            "x: u8",
            "x: u8, y: u8",
        ),
    ],
)
def test_other_languages(project, server, files, old, new):
    require(server)
    check_write(project, files, old, new)


def test_a_batch_is_refused_for_an_unchecked_caller_but_not_for_an_old_fault(project):
    project["a.py"] = "class A:\n    def ping(self, x): ...\nA().ping()\n"
    steps = [{"write": {"edits": edit(project, "a.py", "x)", "x, y=1)")}}]
    assert project.workspace.batch(steps=steps, dry_run=True).status == "preview"
    project["b.py"] = "def f(a):\n    a.ping(*a)\n"
    project.refused("callers", "batch", steps=steps)


def test_a_batch_is_refused_for_a_call_that_it_breaks_itself(project):
    project["a.py"], project["b.py"] = "def ping(x): ...\n", "import a\na.ping(1)\n"
    for wrong in ("()", "(\n    1,\n    2,\n)"):
        refusal = project.refused("callers", "batch", steps=[{"write": {"edits": edit(project, "b.py", "(1)", wrong)}}])
        assert verdicts(refusal) == {("b.py", 2): "broken"}
    result = project.workspace.batch(steps=[{"write": {"edits": edit(project, "b.py", "(1)", "(later())")}}])
    assert (result.callers, [row.line for row in result.problems]) == (None, [2])


def test_renames_alone_never_block_a_batch(project):
    project["a.py"] = "class A:\n    def ping(self, x: 'A'): ...\ndef f(a: A): ...\ndef g(b):\n    b.ping(f)\n"
    steps = [
        {"rename": {"path": "a.py", "at": "#A", "new_name": "Z"}},
        {"rename": {"path": "a.py", "at": "#Z.ping", "name": "x", "new_name": "y"}},
        {"rename": {"path": "a.py", "at": "#Z.ping", "new_name": "pong", "unresolved": "leave"}},
    ]
    assert project.workspace.batch(steps=steps).status == "applied"


def test_a_function_moved_with_its_importers_passes(project):
    project["a.py"], project["b.py"] = "def ping(): ...\nx = 1\n", "from a import ping\nping()\n"
    created = {"path": "c.py", "ops": [{"op": "create_file", "content": "def ping(): ..."}]}
    edits = [*edit(project, "a.py", "def ping(): ...\n", ""), created]
    project.refused("callers", "batch", steps=[{"write": {"edits": edits}}])
    write = {"write": {"edits": edits + edit(project, "b.py", "from a", "from c")}}
    assert not project.workspace.batch(steps=[write], dry_run=True).problems
    project.workspace.batch(steps=[write, {"rename": {"path": "c.py", "at": "#ping", "new_name": "pong"}}])
    assert project["b.py"] == "from c import pong\npong()\n"


COPY = "def copy(src: str, dst: str): ...\n"
SHAPE = "class Shape:\n    def draw(self, x): ...\n"
GO_SHAPE = "package m\ntype Shape interface {\n\tDraw(x int)\n}\n"
SILENT = {
    "swapped": (
        "ty",
        {"a.py": COPY + "copy('a', 'b')  # broken\ncopy(src='a', dst='b')  # ok\ncopy('a', 'a')  # ok\n"},
        "(src: str, dst: str)",
        "(dst: str, src: str)",
    ),
    "renamed": ("ty", {"a.py": COPY + "copy('a', 'b')  # ok\n"}, "dst:", "target:"),
    "put in between": (
        "ty",
        {"a.py": "class A:\n    def f(self, a, b=1): ...\nA().f(1)  # ok\nA().f(1, 2)  # broken\n"},
        "a, b=1",
        "a, c=0, b=1",
    ),
    "swallowed": ("ty", {"a.py": "def f(wait=1, **more): ...\nf(wait=5)  # broken\n"}, "(wait=1", "(limit=1"),
    "no longer run": (
        "ty",
        {"a.py": "def f(): ...\nf()  # broken\nasync def g():\n    await f()  # ok\n"},
        "def f",
        "async def f",
    ),
    "lazy": (
        "ty",
        {"a.py": "from typing import Iterator\ndef f() -> list: ...\nx = f()  # unknown\ny = list(f())  # ok\n"},
        "> list",
        "> Iterator",
    ),
    "a field put in between": (
        "ty",
        {
            "a.py": "import dataclasses as d\n@d.dataclass\nclass A:\n    a: int\n    b: int = 1\n",
            "m.py": "from a import A\nA(1, 2)  # broken\n",
        },
        "    b:",
        "    c: int = 0\n    b:",
    ),
    "a callback that takes more": (
        "tsc",
        {"a.ts": "function f(s: string) {}\n['1'].map(f); // unknown\n", "tsconfig.json": "{}"},
        "s: string",
        "s: string, radix = 10",
    ),
    "another result": (
        "ty",
        {"a.py": "def f() -> tuple[int, str]: ...\na, b = f()  # unknown\nf()  # ok\n"},
        "int, str",
        "str, int",
    ),
    "gathered": ("ty", {"a.py": "def f(items): ...\nf([1])  # broken\n"}, "(items", "(*items"),
    "taken out": ("ty", {"a.py": "def f(a=0, b=1): ...\nf(5)  # broken\n"}, "a=0, ", ""),
    "swapped in TypeScript": (
        "tsc",
        {"a.ts": "export const f = (a: number, b: number) => a - b;\nf(1, 2); // broken\n", "tsconfig.json": "{}"},
        "a: number, b: number",
        "b: number, a: number",
    ),
    "swapped in Go": (
        "gopls",
        {"a.go": "package m\nfunc f(a, b int) {}\nfunc g() {\n\tf(1, 2) // broken\n}\n", "go.mod": "module m\n"},
        "a, b",
        "b, a",
    ),
    "overrides": (
        "ty",
        {
            "a.py": SHAPE,
            "b.py": "from a import Shape\nclass Box(Shape):\n    def draw(self, x): ...  # broken\n"
            "class Any(Shape):\n    def draw(self, *all, **more): ...  # ok\n",
        },
        "self, x",
        "self, x, scale=1",
    ),
    "an override of a method that takes another name": (
        "ty",
        {"a.py": SHAPE, "b.py": "from a import Shape\nclass Box(Shape):\n    def draw(self, x): ...  # broken\n"},
        "draw",
        "paint",
    ),
    "an implementation in Go": (
        "gopls",
        {
            "a.go": GO_SHAPE,
            "b.go": "package m\ntype Box int\nfunc (Box) Draw(x int) {} // broken\n",
            "go.mod": "module m\n",
        },
        "x int",
        "x, y int",
    ),
}


@pytest.mark.parametrize(("server", "files", "old", "new"), SILENT.values(), ids=SILENT)
def test_what_breaks_though_every_call_fits(project, server, files, old, new):
    require(server)
    check_write(project, files, old, new)


def batch_of(*sections):
    return [{"write": {"edits": [each for section in sections for each in section]}}]


def test_arguments_that_are_swapped_along_are_in_step(project):
    project["a.py"], project["m.py"] = COPY, "from a import copy\ncopy('in', 'out')\n"
    swaps = edit(project, "a.py", "src: str, dst", "dst: str, src"), edit(project, "m.py", "'in', 'out'", "'out', 'in'")
    assert verdicts(project.workspace.batch(steps=batch_of(*swaps))) == {("m.py", 2): "ok"}


def test_an_old_type_error_is_not_laid_to_the_change(project):
    project["a.py"] = COPY + "copy(1, 'b')\n"
    (row,) = project.workspace.batch(steps=batch_of(edit(project, "a.py", "str):", "str, n=0):"))).callers
    assert (row.verdict, row.reason) == ("unknown", "it had an error before this change, and still has")
    project.refused("callers", "batch", steps=batch_of(edit(project, "a.py", "n=0", "n")))


def test_a_function_that_is_moved_and_exported_again_keeps_its_callers(project):
    project["p/__init__.py"], project["p/old.py"], project["m.py"] = "", COPY, "from p import old\nold.copy('a', 'b')\n"
    created = [{"path": "p/new.py", "ops": [{"op": "create_file", "content": "from . import old\n" + COPY}]}]
    steps = batch_of(created, edit(project, "p/old.py", COPY.strip(), "from .new import copy as copy"))
    result = project.workspace.batch(steps=steps)
    assert (verdicts(result), result.problems) == ({("m.py", 2): "ok"}, None)


def test_a_caller_that_cannot_be_checked_comes_with_the_diff_and_a_way_on(project):
    project["a.py"] = COPY + "def f(pair):\n    copy(*pair)\n"
    refusal = project.refused("callers", "batch", steps=batch_of(edit(project, "a.py", "str):", "str, n=0):")))
    assert "cannot be checked" in refusal.message
    assert "+def copy(src: str, dst: str, n=0): ..." in refusal.files[0].diff
    assert project.workspace.apply(plan=refusal.plan, allow=["callers"]).status == "applied"
