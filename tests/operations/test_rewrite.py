import sysconfig

import pytest

CLONE = {"pattern": "copy($X)", "replacement": "clone($X)", "language": "js"}


def rewritten(project, **arguments):
    before = project.tree()
    preview = project.workspace.rewrite(**CLONE | arguments)
    assert (preview.status, project.tree()) == ("preview", before)
    return project.workspace.apply(plan=preview.plan)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeff'😀'; copy(a);\r\n".encode(), "\ufeff'😀'; clone(\r\n  a);\r\n".encode()),
        (b"// caf\xe9\ncopy(a)", b"// caf\xe9\nclone(\n  a)"),
        (b"\n" * 2_200_000 + b"copy(a)", b"\n" * 2_200_000 + b"clone(\n  a)"),
    ],
    ids=["bom, emoji and crlf", "an undecodable byte", "a file that ast-grep would pass over"],
)
def test_only_the_match_changes(project, before, after):
    project["a b.js"] = before
    rewritten(project, replacement="clone(\n  $X)")
    assert project.tree() == {"a b.js": after}


def test_paths_and_protection_narrow_it(project):
    for path in ("src/a.js", "src/a.min.js", "src/node_modules/b.js", "src/c.py", "src2/d.js"):
        project[path] = "copy(a)\n"
    result = rewritten(project, paths=["src"])
    assert [file.path for file in result.files] == ["src/a.js"]
    assert "src/a.min.js is generated" in result.message


def test_nested_matches_are_reported(project):
    project["a.js"] = "copy(copy(a))\n"
    assert "1 match(es) inside other matches" in rewritten(project).message
    assert project["a.js"] == "clone(copy(a))\n"


def test_the_plan_goes_stale(project):
    project["a.js"] = "copy(a)\n"
    plan = project.workspace.rewrite(**CLONE).plan
    project["a.js"] = "copy(b)\n"
    project.refused("stale", "apply", plan=plan)


def test_the_projects_own_ast_grep_configuration_is_not_read(project):
    project["sgconfig.yml"], project["a.js"] = "not: [valid", "-copy(a)\n"
    rewritten(project, pattern="-copy($X)", replacement="--$X")
    assert project["a.js"] == "--a\n"


def test_no_match_is_not_a_change(project):
    assert project.workspace.rewrite(**CLONE).status == "unchanged"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"replacement": "f($Y)"}, "does not capture $Y"),
        ({"language": "cobol"}, "python"),
        ({"pattern": "$X; b;"}, "pattern"),
    ],
)
def test_a_bad_codemod(project, arguments, words):
    project["a.js"] = "copy(b)\n"
    assert words in project.refused("invalid", "rewrite", **CLONE | arguments).message


def test_without_the_extra_it_says_how_to_install_it(project, monkeypatch, tmp_path):
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    assert "lspedit[rewrite]" in project.refused("invalid", "rewrite", **CLONE).message


def test_a_match_is_left_where_it_would_lose_a_comment(project):
    project["a.js"] = "copy(a /* why */)\ncopy(f(/* kept */))\n"
    assert "line(s) 1 are left" in rewritten(project).message
    assert project["a.js"] == "copy(a /* why */)\nclone(f(/* kept */))\n"
