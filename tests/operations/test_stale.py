"""Out-of-date edits, plans and merges."""

import time

from support.project import replace

TEXT = "".join(f"row {number}\n" for number in range(1, 10))


def edit_then_outside_change(project, line, theirs):
    project["a.txt"] = TEXT
    section = project.section("a.txt", replace(line, line, "mine"))
    project["a.txt"] = theirs
    return [section]


def test_the_refusal_shows_the_change_and_gives_no_tag(project):
    edits = edit_then_outside_change(project, 5, TEXT.replace("row 5", "theirs"))
    result = project.refused("stale", "write", edits=edits)
    assert "-row 5\n+theirs\n" in result.files[0].diff
    assert (result.files[0].tag, result.plan) == (None, None)


def test_the_plan_goes_on_merging_while_the_edits_stay_apart(project):
    plan = project.refused("stale", "write", edits=edit_then_outside_change(project, 5, "top\n" + TEXT)).plan
    project["a.txt"] = "top\nmore\n" + TEXT
    project.close()
    tag = project.workspace.apply(plan=plan).files[0].tag
    assert project["a.txt"] == "top\nmore\n" + TEXT.replace("row 5", "mine")
    project.refused("unseen", "write", edits=[project.section("a.txt", replace(2, 2, "x"), tag=tag)])
    project.write("a.txt", replace(7, 8, "x"), tag=tag)


def test_the_plan_stops_merging_once_they_meet(project):
    plan = project.refused("stale", "write", edits=edit_then_outside_change(project, 5, "top\n" + TEXT)).plan
    project["a.txt"] = TEXT.replace("row 6", "theirs")
    assert project.refused("stale", "apply", plan=plan).plan is None


def test_a_plan_does_not_land_twice(project):
    plan = project.refused("stale", "write", edits=edit_then_outside_change(project, 5, "top\n" + TEXT)).plan
    project.workspace.apply(plan=plan)
    project.refused("stale", "apply", plan=plan)


def test_merging_by_configuration_yields_to_the_call(project):
    project.configure('on_stale = "merge"')
    edits = edit_then_outside_change(project, 5, "top\n" + TEXT)
    project.refused("stale", "write", edits=edits, on_stale="refuse")
    assert project.workspace.write(edits=edits).status == "applied"


def test_a_merge_is_guarded_too(project):
    project["a.py"] = "if a:\n    b()\n\n    # note\n\n    c()\n"
    section = project.section("a.py", replace(2, 2, ""))
    project["a.py"] = "if a:\n    b()\n\n    # note\n\n"
    project.refused("syntax", "write", edits=[section], on_stale="merge")


def test_a_merge_is_not_offered_for_unseen_lines(project):
    project["a.txt"] = TEXT
    section = project.section("a.txt", replace(5, 5, "mine"), tag=project.tag("a.txt#1-1"))
    project["a.txt"] = "top\n" + TEXT
    assert project.refused("stale", "write", edits=[section], on_stale="merge").plan is None


def test_a_changed_file_is_not_deleted_and_a_deleted_one_not_written(project):
    project["a.txt"] = TEXT
    deletion, edit = project.section("a.txt", {"op": "delete_file"}), project.section("a.txt", replace(1, 1, "x"))
    project["a.txt"] += "more\n"
    project.refused("stale", "write", edits=[deletion], on_stale="merge")
    (project.root / "a.txt").unlink()
    assert "deleted or moved" in project.refused("stale", "write", edits=[edit]).message


def test_a_planned_file_that_someone_made_meanwhile(project):
    edits = [{"path": "a.txt", "ops": [{"op": "create_file", "content": "mine"}]}]
    plan = project.workspace.write(edits=edits, dry_run=True).plan
    project["a.txt"] = "theirs\n"
    project.refused("stale", "apply", plan=plan)


def lose(project, code, theirs):
    edits = [project.section("a.txt", replace(1, 1, "mine"))]
    project["a.txt"] = theirs
    project.refused(code, "write", edits=edits)
    return edits


def test_a_race_takes_two_reads_and_ends_with_a_success(project):
    project["a.txt"] = "0\n"
    project.refused("stale", "write", edits=lose(project, "stale", "1\n"))
    lose(project, "race", "2\n")
    project.write("a.txt", replace(1, 1, "settled"))
    lose(project, "stale", "3\n")


def test_a_loss_is_forgotten_after_five_minutes(project, monkeypatch):
    project["a.txt"] = "0\n"
    lose(project, "stale", "1\n")
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    lose(project, "stale", "2\n")


def test_an_unknown_plan(project):
    assert "Make the call again" in project.refused("not_found", "apply", plan="p0").message


def test_a_caller_that_reuses_a_tag_is_told_when_the_change_was_its_own(project):
    project["a.txt"] = "1\n2\n3\n4\n"
    edits = [project.section("a.txt", replace(4, 4, "four"))]
    project.write("a.txt", replace(1, 1, "one"))
    assert "was your own" in project.refused("stale", "write", edits=edits).message
    project["a.txt"] = "uno\n2\n3\n4\n"
    assert "was your own" not in project.refused("stale", "write", edits=edits).message
