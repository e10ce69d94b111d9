"""An old copy never undoes someone else's work, and ordinary work passes. Each write follows a fresh read."""

import pytest
from support.project import replace

import lspedit

PRICE = """def price(x, mail):
    # audit(x)
    rate = 20
    if x > 100:
        x -= 5
    mail(x, "sent")
    return x * rate
"""
OLD_COPY = PRICE.replace("x * rate", "round(x * rate)")
THEIR_CHANGES = {
    "a deleted call": ('    mail(x, "sent")\n', ""),
    "an operator": ("x > 100", "x >= 100"),
    "a comment sign removed": ("# audit", "audit"),
    "a comment sign added": ("    mail(", "    # mail("),
    "an indentation that matters": ("    mail(", "        mail("),
    "a number": ("20", "19"),
    "a new line": ("    rate", "    check(x)\n    rate"),
}


@pytest.fixture(autouse=True)
def seen(project):
    project["a.py"] = PRICE
    project.commit()
    project.tag("a.py")


def sending(project, content):
    op = {"op": "replace_block", "at": "#price", "content": content}
    return project.workspace.call("write", {"edits": [project.section("a.py", op)]})


@pytest.mark.parametrize("is_pulled", [False, True])
@pytest.mark.parametrize("kind", THEIR_CHANGES)
def test_an_old_copy_is_refused_until_it_keeps_their_change(project, kind, is_pulled):
    project["a.py"] = PRICE.replace(*THEIR_CHANGES[kind])
    if is_pulled:
        project.commit()
    only_drops_committed_text = is_pulled and kind == "a new line"
    assert sending(project, OLD_COPY).code == (None if only_drops_committed_text else "overwrite")
    assert sending(project, OLD_COPY.replace(*THEIR_CHANGES[kind])).status == "applied"


def test_their_change_is_remembered_through_the_agents_own_writes(project):
    project["a.py"] = PRICE.replace("x > 100", "x >= 100")
    project.write("a.py", {"op": "prepend", "content": "import math"})
    assert sending(project, OLD_COPY).code == "overwrite"


def test_an_edit_that_is_aimed_at_their_line_passes(project):
    project["a.py"] = PRICE.replace("20", "19")
    project.write("a.py", {"op": "replace_text", "old": "rate = 19\n    if x", "new": "rate = 20\n    if x"})
    assert project["a.py"] == PRICE


def test_a_formatters_layout_is_nobodys_work(project):
    project["a.py"] = PRICE.replace('(x, "sent")', "(\n        x,\n        'sent',\n    )").replace("x > 100", "x>100")
    assert sending(project, OLD_COPY).status == "applied"


def test_what_the_agent_found_at_its_first_look_is_its_to_change(project):
    project["b.txt"] = "uncommitted words\nof someone else\n"
    assert project.write("b.txt", replace(1, 2, "other")).status == "applied"


@pytest.mark.parametrize("way_back", ["git checkout -q .", "git stash -q", "git reset -q --hard"])
def test_a_second_attempt_after_git_has_restored_the_file(project, way_back):
    sending(project, OLD_COPY.replace("20", "21"))
    project.git(way_back)
    assert sending(project, OLD_COPY.replace("20", "21")).status == "applied"


def test_a_conflict_can_be_resolved(project):
    project.git("git checkout -qb side && sed -i s/20/21/ a.py && git commit -qam side")
    project.git("git checkout -q main && sed -i s/20/22/ a.py && git commit -qam main && ! git merge side")
    project.write("a.py", replace(3, 7, "    rate = 21"))
    assert project["a.py"] == PRICE.replace("20", "21")


def test_the_refusal_names_another_agent(project):
    with lspedit.Workspace(project.root, author="auditor") as other:
        tag = other.read(paths=["a.py"]).files[0].tag
        other.write(edits=[{"path": "a.py", "tag": tag, "ops": [replace(2, 2, "    audit_trail(x)")]}])
    assert 'the agent auditor added "audit_trail' in sending(project, OLD_COPY).message


def test_a_sentence_in_a_long_line_is_kept(project):
    project["a.md"] = "One paragraph.\n"
    project.tag("a.md")
    project["a.md"] = "One paragraph. These words were typed a moment ago.\n"
    project.refused("overwrite", "write", edits=[project.section("a.md", replace(1, 1, "One short paragraph."))])
    project.refused("overwrite", "write", edits=[project.section("a.md", {"op": "delete_file"})])


def test_all_of_one_authors_work_is_taken_back_and_the_rest_stays(project):
    project.write("a.py", replace(3, 3, "    rate = 21"))
    project["a.py"] = project["a.py"].replace("100:", "100:  # typed")
    project.write("a.py", replace(7, 7, "    return 0"))
    project.workspace.write(edits=[{"path": "new.txt", "ops": [{"op": "create_file", "content": "agent"}]}])
    project.workspace.write(edits=[{"path": "gone.txt", "ops": [{"op": "create_file", "content": "agent"}]}])
    project.write("gone.txt", {"op": "move_file", "dest": "moved.txt"})
    project["new.txt"] += "person\n"
    assert len(project.workspace.history(author="tester").changes) == 5
    assert project.run("undo", "--by", "tester").returncode == 0
    assert project.tree() == {"a.py": PRICE.replace("100:", "100:  # typed").encode(), "new.txt": b"person\n"}
    assert "cli, tester" in project.refused("not_found", "undo", author="nobody").message


def test_an_authors_work_stays_where_later_work_overlaps_it(project):
    done = project.write("a.py", replace(3, 3, "    rate = 21"))
    project["a.py"] = project["a.py"].replace("21", "21  # typed")
    assert done.id in project.refused("stale", "undo", author="tester").message


def test_a_command_is_by_the_author_that_is_named(project, monkeypatch):
    monkeypatch.setenv("LSPEDIT_AUTHOR", "nightly")
    project.run("write", "new.txt", "create_file", "new")
    assert [change.author for change in project.workspace.history().changes] == ["nightly"]
