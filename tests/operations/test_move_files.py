"""Moves of files in other languages, and of files that are no code."""

import pytest
from support.moves import check, moving, unresolved
from support.servers import use


@pytest.fixture(autouse=True)
def no_servers(project):
    project.configure("".join(f"[languages.{name}]\nservers = []\n" for name in ("typescript", "javascript", "rust")))


def test_a_file_that_nothing_refers_to_just_moves(project):
    files = {
        "notes.txt": "a\r\n",
        "a.py": "notes.txt = 'other notes.txt.bak'\n",
        "x/notes.txt": "",
        "x/b.py": "'notes.txt'\n",
    }
    result = check(project, files, {"notes.txt": "my docs/é.txt"}, {})
    assert (result.unresolved, result.mentions) == (None, None)


def test_a_path_in_a_string_or_in_configuration_is_asked_about(project):
    files = {"data/x.json": "{}", "a.py": "# data/x.json\nopen('data/x.json')\n", "Makefile": "a: $(TOP)/data/x.json\n"}
    unresolved(project, files, {"data/x.json": "assets/y.json"}, ["Makefile:1", "a.py:2"])
    after = {"a.py": "# data/x.json\nopen('assets/y.json')\n", "Makefile": "a: $(TOP)/assets/y.json\n"}
    check(project, files, {"data/x.json": "assets/y.json"}, after, unresolved="rename")


def test_a_place_that_is_not_unresolved_is_invalid(project):
    unresolved(project, {"x.json": "", "a.py": "open('x.json')\n"}, {"x.json": "y.json"}, ["a.py:1"])
    refusal = project.refused("invalid", "write", edits=moving(project, {"x.json": "y.json"}), unresolved=["a.py:7"])
    assert refusal.message == """'a.py:7' is not a "path:line" that this call leaves unresolved. Copy it from a row."""


def test_a_place_may_be_spelled_as_any_other_path(project):
    files = {"x.json": "", "a.py": "open('x.json')\n"}
    places = ["./a.py:1", f"{project.root}/a.py:1"]
    check(project, files, {"x.json": "y.json"}, {"a.py": "open('y.json')\n"}, unresolved=places)


def test_links_follow_in_both_directions(project):
    files = {"README.md": "[a](a.md#top) [b](https://example.test/b.md)\n", "a.md": "[home](README.md)\n"}
    after = {"README.md": "[a](my%20docs/a.md#top) [b](https://example.test/b.md)\n"}
    check(project, files, {"a.md": "my docs/a.md"}, after | {"my docs/a.md": "[home](../README.md)\n"})


def test_includes_follow(project):
    files = {"a.h": '#include "z.h"\n', "z.h": "", "m.c": '#include "a.h"\n#include <sys/a.h>\n', "x/a.h": ""}
    after = {"inc/b.h": '#include "../z.h"\n', "m.c": '#include "inc/b.h"\n#include <sys/a.h>\n'}
    check(project, files | {"x/n.c": '#include "a.h"\n', "sys/a.h": ""}, {"a.h": "inc/b.h"}, after)


SCRIPTS = {
    "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "paths": {"@/*": ["./src/*"]}}}\n',
    "src/a.ts": 'import { z } from "./z";\nexport const a = z;\n',
    "src/z/index.ts": "export const z = 1;\n",
    "src/use.ts": 'import { a } from "./a";\nexport * from \'./a.js\';\nimport "a";\njest.mock("./a");\n',
    "src/far.ts": 'import { a } from "@/a";\n',
}
MOVED_SCRIPTS = {
    "src/lib/b.ts": 'import { z } from "../z";\nexport const a = z;\n',
    "src/use.ts": 'import { a } from "./lib/b";\nexport * from \'./lib/b.js\';\nimport "a";\njest.mock("./lib/b");\n',
    "src/far.ts": 'import { a } from "@/lib/b";\n',
}


def test_without_a_server_an_alias_is_asked_about(project):
    unresolved(project, SCRIPTS, {"src/a.ts": "src/lib/b.ts"}, ["src/far.ts:1"])
    check(project, SCRIPTS, {"src/a.ts": "src/lib/b.ts"}, MOVED_SCRIPTS, unresolved="rename")


@pytest.mark.parametrize("server", ["tsc", "typescript-language-server"])
def test_a_server_settles_the_alias_and_no_edit_lands_twice(project, server):
    use(project, server)
    check(project, SCRIPTS, {"src/a.ts": "src/lib/b.ts"}, MOVED_SCRIPTS)


def test_an_index_file(project):
    files = {"z/index.js": "", "z/y.js": "require('.')\n", "m.js": "require('./z')\n"}
    check(
        project, files, {"z/index.js": "z/main.js"}, {"z/y.js": "require('./main')\n", "m.js": "require('./z/main')\n"}
    )


CRATE = {
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "mod a;\npub use a::ping;\n",
    "src/a.rs": "pub fn ping() {}\n",
}


def test_a_rust_module_is_renamed_by_its_server(project):
    use(project, "rust-analyzer")
    check(project, CRATE, {"src/a.rs": "src/b.rs"}, {"src/lib.rs": "mod b;\npub use b::ping;\n"})


def test_a_rust_module_that_no_server_follows_is_listed(project):
    check(project, CRATE, {"src/a.rs": "src/a/mod.rs"}, {})
    moves = {"src/a/mod.rs": "src/x/a.rs"}
    unresolved(project, {"src/a/inner.rs": ""}, moves, ["src/a/inner.rs:1", "src/lib.rs:1", "src/lib.rs:2"])


GO = {
    "p/a.go": "package p\n\nfunc Ping() {}\n",
    "p/z.go": "package p\n\nvar Z = Ping\n",
    "main.go": 'package main\n\nimport "example.test/m/p"\n\nvar X = p.Ping\n',
}


def test_a_go_file_moves_freely_within_its_package(project):
    check(project, GO, {"p/a.go": "p/b.go"}, {})


def test_a_go_file_that_leaves_its_package_lists_its_users(project):
    unresolved(project, GO, {"p/a.go": "q/a.go"}, ["main.go:5", "p/a.go:1", "p/z.go:3"])


def test_a_go_package_takes_its_import_path_along_when_asked(project):
    after = {"main.go": GO["main.go"].replace("m/p", "m/r")}
    check(project, GO, {"p/a.go": "r/a.go", "p/z.go": "r/z.go"}, after, unresolved="rename")


def test_a_server_that_fails_is_not_taken_for_one_that_found_nothing(project):
    use(project, "rust-analyzer")
    refusal = unresolved(project, {"Cargo.toml": "not toml", "a.rs": ""}, {"a.rs": "b.rs"}, ["a.rs:1"])
    assert refusal.unresolved[0].reason.startswith("rust-analyzer cannot load the project: ")


def test_a_folder_moves_whole(project):
    files = {"p/__init__.py": b"", "p/a.py": b"from p import b\n", "p/b.py": b"", "p/logo.png": b"\x89PNG\0"}
    for path, content in {**files, "p/__pycache__/a.pyc": b"\0", "m.py": b"import p.a\n"}.items():
        project[path] = content
    before = project.tree()
    project.refused("invalid", "move", path="p", dest="p/inner")
    project.refused("exists", "move", path="p", dest="m.py")
    result = project.workspace.move(path="p", dest="q")
    assert project.tree() == {"m.py": b"import q.a\n"} | {
        path.replace("p/", "q/"): content.replace(b"from p", b"from q") for path, content in files.items()
    }
    project.workspace.undo(id=result.id)
    assert project.tree() == {path: content for path, content in before.items() if "pycache" not in path}


def test_a_folder_with_a_secret_stays(project):
    project["p/a.txt"], project["p/.env"] = "a\n", "KEY=1\n"
    project.refused("protected", "move", path="p", dest="q")
