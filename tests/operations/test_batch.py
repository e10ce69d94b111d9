import pytest
from support.project import replace

RENAME = {"rename": {"path": "lib.py", "at": "#area", "new_name": "size"}}


@pytest.fixture(autouse=True)
def modules(project):
    project["lib.py"] = "def area(w):\n    return w\n"
    project["app.py"] = "from lib import area\n\nx = area(1)\ny = 2\n"


def write(project, path, *ops):
    return {"write": {"edits": [project.section(path, *ops)]}}


def test_lines_are_numbered_as_before_the_batch(project):
    steps = [
        write(project, "app.py", {"op": "prepend", "content": "# one\n# two"}),
        RENAME,
        write(project, "app.py", replace(4, 4, "y = 3")),
    ]
    result = project.workspace.batch(steps=steps)
    assert project["app.py"] == "# one\n# two\nfrom lib import size\n\nx = size(1)\ny = 3\n"
    assert [change.id for change in project.workspace.history().changes] == [result.id]


def test_each_step_sees_the_ones_before(project):
    helper = {"op": "insert_after_block", "at": "#size", "content": "def twice(w):\n    return 2 * size(w)"}
    quote = {"op": "replace_text", "old": "size(1)", "new": "size(5)"}
    project.workspace.batch(steps=[RENAME, write(project, "lib.py", helper), write(project, "app.py", quote)])
    assert "def twice" in project["lib.py"] and "size(5)" in project["app.py"]


@pytest.mark.parametrize("first", [replace(3, 3, "x = 0"), replace(3, 3, "")], ids=["changed", "deleted"])
def test_replacing_a_line_that_an_earlier_step_changed(project, first):
    steps = [write(project, "app.py", first), write(project, "app.py", replace(3, 3, "x = 9"))]
    assert project.refused("overlap", "batch", steps=steps).message.startswith(
        "Step 2 (write): app.py: an earlier step"
    )


def test_only_the_outcome_has_to_parse(project):
    steps = [
        write(project, "app.py", replace(4, 4, "y = [")),
        write(project, "app.py", {"op": "append", "content": "]"}),
    ]
    project.refused("syntax", "batch", steps=steps[:1])
    assert project.workspace.batch(steps=steps).status == "applied"


def test_a_broken_caller_comes_with_a_tag_to_mend_it(project):
    steps = [
        write(project, "app.py", {"op": "prepend", "content": "# note"}),
        write(project, "lib.py", replace(1, 1, "def area(w, h):")),
    ]
    project.close()
    (broken,) = [row for row in project.refused("callers", "batch", steps=steps).callers if row.verdict == "broken"]
    assert (broken.path, broken.line, broken.text) == ("app.py", 3, "x = area(1)")
    mend = project.section("app.py", replace(3, 3, "x = area(1, 1)"), tag=broken.tag)
    assert project.workspace.batch(steps=[*steps, {"write": {"edits": [mend]}}]).status == "applied"


def test_a_stale_step_stops_it(project):
    steps = [RENAME, write(project, "app.py", replace(4, 4, "y = 3"))]
    project["app.py"] += "z = 1\n"
    assert "+z = 1" in project.refused("stale", "batch", steps=steps).files[0].diff


def test_every_stale_file_is_reported_at_once(project):
    steps = [write(project, path, {"op": "prepend", "content": "# a"}) for path in ("lib.py", "app.py", "app.py")]
    project["lib.py"] += "z = 1\n"
    project["app.py"] += "z = 2\n"
    assert [file.path for file in project.refused("stale", "batch", steps=steps).files] == ["lib.py", "app.py"]


def test_a_file_that_it_made_needs_no_tag(project):
    edits = [[{"path": "n.txt", "ops": [{"op": op, "content": op}]}] for op in ("create_file", "append")]
    project.workspace.batch(steps=[{"write": {"edits": each}} for each in edits])
    assert project["n.txt"] == "create_file\nappend\n"


def test_a_plan_is_computed_again(project):
    plan = project.workspace.batch(steps=[RENAME], dry_run=True).plan
    project["new.py"] = "from lib import area\n"
    refusal = project.refused("stale", "apply", plan=plan)
    assert [file.path for file in refusal.files] == ["new.py"]
    project.workspace.apply(plan=refusal.plan)
    assert project["new.py"] == "from lib import size\n"


@pytest.mark.parametrize("step", [{}, {"undo": {"id": "1"}}, {"rename": RENAME["rename"] | {"dry_run": True}}])
def test_a_bad_step(project, step):
    project.refused("invalid", "batch", steps=[step])


def test_a_stale_batch_offers_its_merge(project):
    project["app.py"] += "\n\nz = 1\n"
    steps = [RENAME, write(project, "app.py", replace(7, 7, "z = 2"))]
    project["app.py"] = "# typed\n" + project["app.py"]
    project.workspace.apply(plan=project.refused("stale", "batch", steps=steps).plan)
    assert project["app.py"] == "# typed\nfrom lib import size\n\nx = size(1)\ny = 2\n\n\nz = 2\n"


def test_a_step_that_meets_the_outside_change_is_never_merged(project):
    project.configure('on_stale = "merge"')
    steps = [write(project, "app.py", replace(4, 4, "y = 3"))]
    project["app.py"] = project["app.py"].replace("y = 2", "y = 4")
    assert project.refused("stale", "batch", steps=steps).plan is None


def writing(project, path, op, allow=()):
    return {"write": {"edits": [project.section(path, op)], "allow": list(allow)}}


def test_a_steps_allow_lifts_a_guard_for_that_step_alone(project):
    project["a.py"] = project["b.py"] = "x = 1\n\n\ny = 2\n"
    allowed = writing(project, "a.py", replace(4, 4, "y = = 2"), ["syntax"])
    for path in ("a.py", "b.py"):
        project.refused("syntax", "batch", steps=[writing(project, path, replace(1, 1, "x = = 1")), allowed])
    steps = [writing(project, "a.py", replace(1, 1, "x = 3")), allowed]
    project.workspace.apply(plan=project.workspace.batch(steps=steps, dry_run=True).plan)
    assert project["a.py"] == "x = 3\n\n\ny = = 2\n"


def test_a_steps_allow_excuses_only_the_callers_that_it_breaks(project):
    project["a.py"], project["b.py"] = "def f(x):\n    pass\n", "def g(x):\n    pass\n"
    project["m.py"] = "from a import f\nfrom b import g\n\nf(1)\ng(1)\n"
    allowed = writing(project, "a.py", replace(1, 1, "def f():"), ["callers"])
    project.refused("callers", "batch", steps=[allowed, writing(project, "b.py", replace(1, 1, "def g():"))])
    assert [(row.line, row.verdict) for row in project.workspace.batch(steps=[allowed]).callers] == [(4, "broken")]
