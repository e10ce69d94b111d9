"""Moved Python modules: every form of import follows, and what is not sure to is listed."""

import re

import pytest
from support.moves import check, moving, unresolved
from support.project import replace

PACKAGES = {"p/__init__.py": "", "p/a.py": "def ping(): ...\n", "p/z.py": "", "q/__init__.py": ""}


@pytest.mark.parametrize(
    ("dest", "before", "after"),
    [
        ("p/b.py", "from p.a import ping  # why\n", "from p.b import ping  # why\n"),
        ("q/a.py", "from p.a import *\n", "from q.a import *\n"),
        ("b.py", "from p.a import (\r\n    ping,\r\n)\r\n", "from b import (\r\n    ping,\r\n)\r\n"),
        ("p/b.py", "from p import a\n\na.ping()\nf'{a}'\n", "from p import b\n\nb.ping()\nf'{b}'\n"),
        ("p/b.py", "from p import a\ndef f(a): return a\n", "from p import b\ndef f(a): return a\n"),
        ("p/b.py", "from p import a\nb = a.ping()\n", "from p import b as a\nb = a.ping()\n"),
        ("p/b.py", "from p import a\n__all__ = ['a']\n", "from p import b as a\n__all__ = ['a']\n"),
        ("p/b.py", "from p import a\nx: 'a.T'\n", "from p import b as a\nx: 'a.T'\n"),
        (
            "p/b.py",
            "try:\n  from p import a\nexcept E:\n  a = 0\n",
            "try:\n  from p import b as a\nexcept E:\n  a = 0\n",
        ),
        ("p/b.py", "from p import a as x\n", "from p import b as x\n"),
        ("p/b.py", "from p import a as b\n", "from p import b\n"),
        ("a.py", "from p import a\n", "import a\n"),
        ("q/a.py", "from p import a, z  # why\r\n", "from p import z  # why\r\nfrom q import a\r\n"),
        ("q/a.py", "def f():\n\tfrom p import z, a", "def f():\n\tfrom p import z\n\tfrom q import a"),
        ("q/a.py", "if x: from p import z, a\n", "if x: from p import z; from q import a\n"),
        ("q/a.py", "from p import (\n  a,\n  z,  # why\n)\n", "from p import (\n  z,  # why\n)\nfrom q import a\n"),
        ("q/a.py", "from p import z, \\\n  a\n", "from p import z\nfrom q import a\n"),
        ("q/b.py", "import p.a as x\n", "import q.b as x\n"),
        ("q/b.py", "import os, p.a\np.a.ping()\n", "import os, q.b\nq.b.ping()\n"),
        ("q/b.py", "import p.a\np.a.ping(p.VERSION)\n", "import q.b\nimport p\nq.b.ping(p.VERSION)\n"),
        ("q/b.py", "import p.z\np.a.ping()\n", "import p.z\nimport q.b\nq.b.ping()\n"),
        ("q/a.py", "import p\np.a.ping()\n", "import p\nimport q.a\nq.a.ping()\n"),
        ("p/b.py", "import p\np.a.ping()\n", "import p\np.b.ping()\n"),
        ("p/b.py", "import p as x\nx.a.ping()\n", "import p as x\nx.b.ping()\n"),
        ("p/a/__init__.py", "from p.a import ping\n", "from p.a import ping\n"),
        ("src/n/a.py", "from p.a import ping\n", "from n.a import ping\n"),
        ("p/b.py", "\ufefffrom p.a import ping as é\n", "\ufefffrom p.b import ping as é\n"),
        ("p/b.py", "import a\nfrom other import a\nx.p.a\n", "import a\nfrom other import a\nx.p.a\n"),
    ],
)
def test_an_importer_follows(project, dest, before, after):
    check(project, PACKAGES | {"use.py": before}, {"p/a.py": dest}, {"use.py": after})


@pytest.mark.parametrize(
    ("dest", "after"),
    [("b.py", "import os, b\nb.ping()\n"), ("p/a.py", "import os\nfrom p import a\na.ping()\n")],
)
def test_a_top_level_module(project, dest, after):
    files = {"a.py": "", "p/__init__.py": "", "use.py": "import os, a\na.ping()\n"}
    check(project, files, {"a.py": dest}, {"use.py": after})


@pytest.mark.parametrize(
    ("dest", "own", "sibling"),
    [
        ("p/s/a.py", "from .. import z, X\nfrom ..z import y\n", "from .s.a import ping\nfrom .s import a\n"),
        ("p/a/__init__.py", "from .. import z, X\nfrom ..z import y\n", "from .a import ping\nfrom . import a\n"),
        ("q/a.py", "from p import z, X\nfrom p.z import y\n", "from q.a import ping\nfrom q import a\n"),
    ],
)
def test_relative_imports_stay_relative_within_a_package(project, dest, own, sibling):
    files = {"p/a.py": "from . import z, X\nfrom .z import y\n", "p/z.py": "from .a import ping\nfrom . import a\n"}
    check(project, PACKAGES | files, {"p/a.py": dest}, {dest: own, "p/z.py": sibling})


def test_a_whole_package(project):
    files = PACKAGES | {"p/z.py": "from . import a\nimport p.a\n", "use.py": "import p\nfrom p import z\np.a.ping()\n"}
    moves = {f"p/{name}": f"r/{name}" for name in ("__init__.py", "a.py", "z.py")}
    after = {"r/z.py": "from . import a\nimport r.a\n", "use.py": "import r\nfrom r import z\nr.a.ping()\n"}
    check(project, files, moves, after)


def test_a_function_that_hides_its_module_is_no_importer(project):
    files = {"p/__init__.py": "from .a import a\n", "p/a.py": "def a(): ...\n", "use.py": "from p import a\n"}
    check(project, files, {"p/a.py": "p/b.py"}, {"p/__init__.py": "from .b import a\n"})


def test_a_name_that_others_take_from_the_importer_is_kept(project):
    files = {"a.py": "", "b.py": "import a\n", "test_b.py": "patch('b.a.ping')\n"}
    check(project, files, {"a.py": "n.py"}, {"b.py": "import n as a\n"})


def test_a_source_layout_and_a_namesake_elsewhere(project):
    files = {"src/p/__init__.py": "", "src/p/a.py": "", "tests/t.py": "import p.a\n", "demo/p/a.py": ""}
    check(
        project, files | {"demo/run.py": "import p.a\n"}, {"src/p/a.py": "src/p/b.py"}, {"tests/t.py": "import p.b\n"}
    )


def test_the_root_may_be_the_package(project):
    project.root = project.root / "p"
    files = {"__init__.py": "", "a.py": "", "z.py": "import p.a\nfrom .a import x\n"}
    check(project, files, {"a.py": "b.py"}, {"z.py": "import p.b\nfrom .b import x\n"})


def test_what_the_call_already_updates_is_not_updated_twice(project):
    for path, text in (PACKAGES | {"p/a.py": "from .z import y\n", "use.py": "import p.a\nimport p.a as x\n"}).items():
        project[path] = text
    own = project.section("p/a.py", replace(1, 1, "from ..z import y"), {"op": "move_file", "dest": "p/s/a.py"})
    project.workspace.write(edits=[own, project.section("use.py", replace(1, 1, "import os\nimport p.s.a"))])
    assert project["p/s/a.py"] == "from ..z import y\n"
    assert project["use.py"] == "import os\nimport p.s.a\nimport p.s.a as x\n"


STRINGS = PACKAGES | {
    "t.py": '# See p.a.\npatch("p.a.ping")\nx = "p.ab", "a"\n"""\n>>> import p.a\n"""\n',
    "pyproject.toml": 'tool = "p.a:ping"\n',
    "README.md": "`p.a` is in p/a.py.\n",
}


def test_dotted_strings_are_asked_about(project):
    refusal = unresolved(project, STRINGS, {"p/a.py": "q/b.py"}, ["pyproject.toml:1", "t.py:2", "t.py:5"])
    assert refusal.message == (
        "This may break 3 place(s) that lspedit does not update unasked. "
        'Call again with `unresolved`: "rename" to update them all, a list of "path:line"s, or "leave".'
    )
    result = project.workspace.write(edits=moving(project, {"p/a.py": "q/b.py"}), unresolved=["t.py:2"])
    assert project["t.py"] == STRINGS["t.py"].replace("p.a.ping", "q.b.ping")
    assert [(row.path, row.line) for row in result.unresolved] == [("pyproject.toml", 1), ("t.py", 5)]
    assert [(row.path, row.line) for row in result.mentions] == [("README.md", 1), ("t.py", 1)]


def test_one_answer_updates_them_all(project):
    after = {"t.py": '# See p.a.\npatch("q.b.ping")\nx = "p.ab", "a"\n"""\n>>> import q.b\n"""\n'}
    after["pyproject.toml"] = 'tool = "q.b:ping"\n'
    check(project, STRINGS, {"p/a.py": "q/b.py"}, after, unresolved="rename")


@pytest.mark.parametrize(
    ("files", "dest", "place"),
    [
        ({"use.py": "import p as x\nx.a.ping()\n"}, "q/a.py", "use.py:2"),
        ({"use.py": "import p.a\nq = 1\n"}, "q/a.py", "use.py:1"),
        ({"use.py": "import p.a\n"}, "not-a-name/a.py", "use.py:1"),
        ({"use.py": "import p.a\n"}, "p/a.txt", "use.py:1"),
        ({"use.py": "# @generated\nimport p.a\n"}, "q/a.py", "use.py:2"),
        ({}, "q.py", "p/a.py:1"),
        ({}, "p/z/__init__.py", "p/a.py:1"),
        ({"p/a.pyi": "def ping(): ...\n"}, "q/a.py", "p/a.pyi:1"),
        ({"p/a.py": "DATA = Path(__file__).parent\n"}, "q/a.py", "p/a.py:1"),
        ({"p/__init__.py": "__all__ = ['a']\n"}, "q/a.py", "p/__init__.py:1"),
        ({"p/z.py": "import_module('.a', __package__)\n"}, "q/a.py", "p/z.py:1"),
    ],
)
def test_what_cannot_be_updated_is_listed_until_it_is_left(project, files, dest, place):
    unresolved(project, PACKAGES | files, {"p/a.py": dest}, [place])
    edits = moving(project, {"p/a.py": dest})
    assert (
        f"lspedit cannot update {place}."
        in project.refused("incomplete", "write", edits=edits, unresolved="rename").message
    )
    assert project.workspace.write(edits=edits, unresolved="leave").status == "applied"


def test_an_import_that_needs_an_unusual_module_path_is_asked_about(project):
    files = {"tools/helper.py": "", "tests/t.py": "sys.path.append('tools')\nimport helper\n"}
    unresolved(project, files, {"tools/helper.py": "tools/aid.py"}, ["tests/t.py:2"])
    after = {"tests/t.py": "sys.path.append('tools')\nimport aid as helper\n"}
    check(project, files, {"tools/helper.py": "tools/aid.py"}, after, unresolved="rename")


def test_a_package_that_imports_from_itself(project):
    files = {"p/__init__.py": "from p import a\n", "p/a.py": "", "p/s/__init__.py": ""}
    check(project, files, {"p/a.py": "p/s/a.py"}, {"p/__init__.py": "from p.s import a\n"})


def test_an_import_through_an_alias_of_the_package_is_asked_about(project):
    files = {"p/__init__.py": "", "p/s/a.py": "", "use.py": "import alias.s.a\nimport other.a\n"}
    unresolved(project, files, {"p/s/a.py": "p/a.py"}, ["use.py:1"])


def test_a_script_that_leaves_its_neighbours_is_asked_about(project):
    unresolved(project, {"s/run.py": "import helper\n", "s/helper.py": ""}, {"s/run.py": "t/run.py"}, ["s/run.py:1"])


@pytest.mark.parametrize(("dest", "line"), [("p/b.py", "from p import b as a"), ("q/a.py", "from q import a")])
def test_an_import_in_a_doctest(project, dest, line):
    files = PACKAGES | {"use.rst": ">>> from p import a\n>>> a.ping()\n", "p.egg-info/top": "p.a p/a.py\n"}
    unresolved(project, files, {"p/a.py": dest}, ["use.rst:1"])
    check(project, files, {"p/a.py": dest}, {"use.rst": f">>> {line}\n>>> a.ping()\n"}, unresolved="rename")


def test_a_registry_keeps_its_key(project):
    files = PACKAGES | {"p/__init__.py": "PLUGINS = {'a': 'p.a.ping'}\n"}
    check(project, files, {"p/a.py": "q/b.py"}, {"p/__init__.py": "PLUGINS = {'a': 'q.b.ping'}\n"}, unresolved="rename")


def test_many_modules_at_once(project):
    files = {f"m{n}.py": f"import m{n + 1}\npatch('m{n}.patch')\nopen('m{n}.py')\n" for n in range(50)}
    after = {f"n{path[1:]}": re.sub(r"\bm(?!50)(?=\d)", "n", text) for path, text in files.items()}
    check(project, files, {path: f"n{path[1:]}" for path in files}, after, unresolved="rename")
