"""Moves of files that are named in embedded code, in part, by a pattern or by a convention."""

import pytest
from support.moves import check, unresolved

DATES = {"lib/dates.ts": "export const a = 1\n"}
TO_TIME = {"lib/dates.ts": "lib/time.ts"}
COMPONENT = '<script>\nimport { a } from "./lib/dates"\n</script>\n<style>\n@import "./lib/a.css";\n</style>\n'
PLUGINS = {"app/__init__.py": "", "app/plugins/__init__.py": "", "app/plugins/csv.py": "X = 1\n"}
GO_PAGE = {"static/a.txt": "a\n", "static/b.txt": "b\n"}
ASKED = {
    "a path without its suffix": (DATES | {"package.json": '{"main": "./lib/dates"}\n'}, TO_TIME, "package.json:1"),
    "what is built from it": (DATES | {"package.json": '{"bin": "dist/dates.js"}\n'}, TO_TIME, "package.json:1"),
    "an object file": ({"a.c": "int a;\n", "Makefile": "app: a.o\n"}, {"a.c": "b.c"}, "Makefile:1"),
    "a wildcard": ({"a.c": "int a;\n", "Makefile": "C = $(wildcard *.c)\n"}, {"a.c": "src/a.c"}, "Makefile:1"),
    "a partial": ({"_red.scss": "$r: 1;\n", "a.scss": '@use "red";\n'}, {"_red.scss": "_tint.scss"}, "a.scss:1"),
    "a directive": (
        GO_PAGE | {"a.go": "package m\n//go:embed static/a.txt\n"},
        {"static/a.txt": "a.txt"},
        "a.go:2",
    ),
    "an embedded folder": (
        GO_PAGE | {"a.go": "package m\n//go:embed static\n"},
        {"static/a.txt": "a.txt"},
        "a.go:2 static/a.txt:1",
    ),
    "a path with a hole": (
        {"words/de.json": "{}\n", "a.js": "load(`./words/${language}.json`)\n"},
        {"words/de.json": "de.json"},
        "a.js:1",
    ),
    "a computed import": (
        PLUGINS | {"m.py": "import_module(f'app.plugins.{name}')\n"},
        {"app/plugins/csv.py": "app/plugins/table.py"},
        "m.py:1",
    ),
    "the standard library": ({"dice.py": "X = 6\n"}, {"dice.py": "random.py"}, "dice.py:1"),
    "a library": ({"web.py": "X = 6\n", "m.py": "import requests\n"}, {"web.py": "requests.py"}, "m.py:1"),
    "a name of its package": ({"p/a.py": "X = 1\n", "p/__init__.py": "log = 1\n"}, {"p/a.py": "p/log.py"}, "p/a.py:1"),
    "a test that stops being one": ({"test_a.py": "X = 1\n"}, {"test_a.py": "checks.py"}, "test_a.py:1"),
    "fixtures": ({"conftest.py": "X = 1\n"}, {"conftest.py": "unit/conftest.py"}, "conftest.py:1"),
    "a stem": ({"d/demo.json": "{}", "m.py": "load('demo')\n"}, {"d/demo.json": "d/sample.json"}, "m.py:1"),
    "a listed folder": ({"db/1.sql": "a;", "m.py": "listdir('db')\n"}, {"db/1.sql": "db/z.sql"}, "m.py:1"),
    "a template": ({"templates/404.html": "a"}, {"templates/404.html": "templates/a/404.html"}, "templates/404.html:1"),
    "a test that leaves its fixtures": (
        {"a/conftest.py": "X = 1\n", "a/test_a.py": "X = 1\n"},
        {"a/test_a.py": "b/test_a.py"},
        "a/test_a.py:1",
    ),
    "a package that acts when it is imported": (
        {"p/__init__.py": "setup()\n", "p/a.py": "X = 1\n"},
        {"p/a.py": "a.py"},
        "p/__init__.py:1",
    ),
    "a logger": (
        {"p/a.py": "log = getLogger(__name__)\n", "p/b.py": "getLogger('p')\n"},
        {"p/a.py": "q/a.py"},
        "p/a.py:1",
    ),
    "a name in a regular expression": (
        {"p/a.py": "X = 1\n", "m.py": "match(r'<p\\.a\\.X')\n"},
        {"p/a.py": "p/b.py"},
        "m.py:1",
    ),
    "the order of start-up": (
        {"a.go": "package m\nfunc init() {}\n", "b.go": "package m\nfunc init() {}\n"},
        {"a.go": "c.go"},
        "a.go:1",
    ),
    "a bare stem": ({"util.c": "int a;", "Makefile": "PARTS = util\n"}, {"util.c": "aid.c"}, "Makefile:1"),
    "a name that fills a hole": (
        {"lib/db/index.js": "", "a.js": "require('./lib/' + name)\n"},
        {"lib/db/index.js": "lib/db/store.js"},
        "a.js:1",
    ),
    "a tool's settings": ({".cargo/config.toml": "a = 1"}, {".cargo/config.toml": "a.toml"}, ".cargo/config.toml:1"),
    "a header that hides another": (
        {"src/a.h": "", "include/b.h": "", "src/m.c": '#include "b.h"\n'},
        {"src/a.h": "src/b.h"},
        "src/m.c:1",
    ),
    "an ignored place": ({"a.txt": "a", ".gitignore": "out/\n"}, {"a.txt": "out/a.txt"}, "a.txt:1"),
    "a platform's suffix": ({"a.go": "package m\n"}, {"a.go": "a_windows.go"}, "a.go:1"),
}


@pytest.mark.parametrize(("files", "moves", "place"), ASKED.values(), ids=ASKED)
def test_it_is_asked_about(project, files, moves, place):
    unresolved(project, files, moves, place.split())


@pytest.mark.parametrize("name", ["A.vue", "A.svelte", "A.astro", "a.html"])
def test_scripts_and_styles_in_a_component_follow(project, name):
    files = DATES | {"lib/a.css": "a {}\n", name: COMPONENT}
    changed = COMPONENT.replace("dates", "time").replace("a.css", "b.css")
    check(project, files, TO_TIME | {"lib/a.css": "lib/b.css"}, {name: changed})


def test_a_pattern_that_still_takes_the_file_in_is_no_question(project):
    check(project, DATES | {"tsconfig.json": '{"include": ["lib/**/*.ts"]}\n'}, TO_TIME, {})


def test_a_lazy_import_stays_lazy(project):
    files = {"p/a.py": "X = 1\n", "p/b.py": "", "m.py": "lazy from p import a, b\nlazy import p.a\np.a.X\n"}
    changed = "lazy from p import b\nlazy from q import a\nlazy import q.a\nq.a.X\n"
    check(project, files, {"p/a.py": "q/a.py"}, {"m.py": changed})


def test_an_emptied_package_is_gone_and_undo_brings_it_back(project):
    project["p/__pycache__/a.cpython-315.pyc"] = "stale"
    result = check(project, {"p/a.py": "X = 1\n"}, {"p/a.py": "q/a.py"}, {})
    assert not (project.root / "p").exists()
    project.workspace.undo(id=result.id)
    assert project["p/a.py"] == "X = 1\n"


def test_a_refusal_has_the_mentions(project):
    files = DATES | {"README.md": "See lib/dates.ts.\n", "Makefile": "all: lib/dates.ts\n"}
    (row,) = unresolved(project, files, TO_TIME, ["Makefile:1"]).mentions
    assert (row.path, bool(row.tag)) == ("README.md", True)


def test_a_package_whose_loading_would_close_a_circle(project):
    files = {
        "app/__init__.py": "",
        "app/money.py": "CENTS = 100\n",
        "app/prices.py": "from app.money import CENTS\nBASE = CENTS\n",
        "app/orders/__init__.py": "from app.prices import BASE\n",
    }
    unresolved(project, files, {"app/money.py": "app/orders/money.py"}, ["app/money.py:1"])


def test_a_submodule_that_a_star_import_brings(project):
    files = {
        "shop/__init__.py": "from .tax import RATE\n",
        "shop/tax.py": "RATE = 1\n",
        "m.py": "from shop import *\ntax.RATE\n",
    }
    unresolved(project, files, {"shop/tax.py": "tax.py"}, ["m.py:2"])


def test_a_release_note_in_any_format_only_mentions_a_name(project):
    project["wait.py"] = "def jitter_for(): ...\n"
    project["releasenotes/notes/new.yaml"] = "features:\n  - Implement a wait.jitter_for as asked.\n"
    project.workspace.move(path="wait.py", dest="other.py", at="jitter_for")
    assert project.workspace.rename(path="other.py", at="#jitter_for", new_name="noise").status == "applied"
