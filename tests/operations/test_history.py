from support.project import Project, replace


def test_changes_are_listed_newest_first_with_their_diffs(project):
    project["a.txt"], project["b.txt"] = "a\n", "b\n"
    first, second = project.write("a.txt", replace(1, 1, "A")), project.write("b.txt", {"op": "delete_file"})
    changes = project.workspace.history().changes
    assert [(change.id, change.operation, change.door, change.paths) for change in changes] == [
        (second.id, "write", "python", ["b.txt"]),
        (first.id, "write", "python", ["a.txt"]),
    ]
    assert [change.id for change in project.workspace.history(path="a.txt").changes] == [first.id]
    assert project.workspace.history(id=first.id).files[0].diff.endswith("-a\n+A\n")
    assert "Raise `limit`" in project.workspace.history(limit=1).message


def test_text_that_another_tool_destroyed_comes_back(project):
    project["a.txt"] = "\ufeffprecious\r\nwords"
    project.workspace.read(paths=["a.txt#1-1"])
    (project.root / "a.txt").unlink()
    project.close()
    (version,) = project.workspace.history(path="a.txt").versions
    assert project.workspace.history(tag=version.tag).files[0].text == "precious\r\nwords"
    project.workspace.write(edits=[{"path": "a.txt", "ops": [{"op": "restore_file", "version": version.tag}]}])
    assert project["a.txt"] == "\ufeffprecious\r\nwords"


def test_the_version_that_made_an_edit_stale_is_kept(project):
    project["a.txt"] = "a\n"
    edits = [project.section("a.txt", replace(1, 1, "mine"))]
    project["a.txt"] = "theirs\n"
    project.refused("stale", "write", edits=edits)
    project["a.txt"] = "clobbered\n"
    project.tag("a.txt")
    versions = project.workspace.history(path="a.txt").versions
    texts = [project.workspace.history(path="a.txt", tag=version.tag).files[0].text for version in versions]
    assert texts == ["clobbered\n", "theirs\n", "a\n"]


def test_a_tag_from_the_history_covers_no_line(project):
    project["a.txt"] = "a\n"
    project.tag("a.txt")
    project.close()
    tag = project.workspace.history(path="a.txt").versions[0].tag
    project.refused("unseen", "write", edits=[project.section("a.txt", replace(1, 1, "x"), tag=tag)])


def test_undo_keeps_later_edits_to_a_moved_file(project):
    project["a.txt"] = "a\nb\nc\n"
    move = project.write("a.txt", replace(1, 1, "A"), {"op": "move_file", "dest": "sub/b.txt"})
    project.write("sub/b.txt", replace(3, 3, "C"))
    project.workspace.undo(id=move.id)
    assert project.tree() == {"a.txt": b"a\nb\nC\n"}


def test_undo_replaces_nothing_that_came_later(project):
    project["a.txt"], project["b.txt"] = "a\n", "b\n"
    move = project.write("a.txt", {"op": "move_file", "dest": "c.txt"})
    deletion = project.write("b.txt", {"op": "delete_file"})
    creation = project.workspace.write(edits=[{"path": "d.txt", "ops": [{"op": "append", "content": "d"}]}])
    project["a.txt"] = project["b.txt"] = project["d.txt"] = "later\n"
    for change in (move, deletion, creation):
        project.refused("stale", "undo", id=change.id)


def test_undo_does_not_land_twice(project):
    project["a.txt"] = "x\nx\nx\nx\n"
    change = project.write("a.txt", replace(1, 1, ""))
    project.workspace.undo(id=change.id)
    assert (project.workspace.undo(id=change.id).status, project["a.txt"]) == ("unchanged", "x\nx\nx\nx\n")


def test_undo_brings_back_a_syntax_error(project):
    project["a.py"] = "x = (\n"
    project.workspace.undo(id=project.write("a.py", replace(1, 1, "x = ()")).id)
    assert project["a.py"] == "x = (\n"


def test_history_is_for_one_root(project, tmp_path):
    project["a.txt"] = "a\n"
    change = project.write("a.txt", replace(1, 1, "b"))
    other = Project(tmp_path / "other")
    assert other.workspace.history().changes == []
    other.refused("not_found", "undo", id=change.id)
    other.refused("unknown_tag", "history", tag=change.files[0].tag)
    other.close()
