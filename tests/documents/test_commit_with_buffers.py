"""A change that spans editors' buffers and the disk. The editor is scripted, since these are its faults and timings."""

import pytest
from support.faults import at, die, edit, in_child, land

from lspedit import Refusal
from lspedit.documents import snapshot
from lspedit.documents.disk import Outdated
from lspedit.text.document import Document

CHANGE = (edit("open.txt", "typed\n", "new\n"), edit("closed.txt", "old\n", "new\n"))


class Editor:
    """Stands in for `Buffers`. Its one buffer is kept in a file, so that it outlives a killed process."""

    def __init__(self, buffer):
        self.buffer, self.gives_back, self.paths = buffer, True, {"open.txt"}
        buffer.write_text("typed\n")

    def unsaved_paths(self):
        return self.paths

    def unsaved(self, path, on_disk):
        return Document(self.buffer.read_bytes()) if path in self.paths else None

    def apply(self, file, label):
        self.buffer.write_bytes(file.after.data)

    def take_back(self, file):
        return self.gives_back and self.buffer.write_bytes(file.before.data)


@pytest.fixture
def editor(project, tmp_path, monkeypatch):
    project["open.txt"] = project["closed.txt"] = "old\n"
    scripted = Editor(tmp_path / "buffer")
    monkeypatch.setattr(snapshot, "Buffers", lambda root, state_folder: scripted)
    return scripted


def saving(project):
    return at(("write", 1, lambda: project.__setitem__("closed.txt", "saved\n")))


def test_a_buffers_disk_is_left_alone(project, editor):
    land(project, *CHANGE)
    assert (editor.buffer.read_text(), project["open.txt"], project["closed.txt"]) == ("new\n", "old\n", "new\n")


def test_a_buffer_gives_its_edit_back_when_the_disk_has_moved(project, editor):
    with pytest.raises(Outdated):
        land(project, *CHANGE, see=saving(project))
    assert (editor.buffer.read_text(), project["closed.txt"]) == ("typed\n", "saved\n")
    assert project.workspace.history().changes == []


def test_an_edit_that_the_editor_keeps_is_a_partial_change_that_can_be_undone(project, editor):
    editor.gives_back = False
    done = land(project, *CHANGE, see=saving(project))
    assert done.partial
    assert done.notes == [
        "The change failed, but the editor kept its edit to open.txt; no other file changed. "
        "closed.txt changed meanwhile."
    ]
    project.workspace.undo(id=done.id)
    assert (editor.buffer.read_text(), project["closed.txt"]) == ("typed\n", "saved\n")


def test_a_file_that_became_unsaved_meanwhile_is_not_written(project, editor):
    with pytest.raises(Outdated):
        land(project, CHANGE[1], see=at(("write", 1, lambda: editor.paths.add("closed.txt"))))
    assert project["closed.txt"] == "old\n"


@pytest.mark.parametrize("file", [edit("open.txt", "typed\n", None), edit("open.txt", "typed\n", "typed\n", "b.txt")])
def test_an_unsaved_file_is_neither_deleted_nor_moved(project, editor, file):
    with pytest.raises(Refusal, match=r"open\.txt has unsaved text in an editor") as caught:
        land(project, file)
    assert caught.value.code == "conflict"


@pytest.mark.parametrize(
    ("moment", "texts"), [(("exchange", 1), ("typed\n", "old\n")), (("unlink", 1), ("new\n", "new\n"))]
)
def test_recovery_keeps_buffer_and_disk_in_step(project, editor, moment, texts):
    assert in_child(project, lambda: land(project, *CHANGE, see=at((*moment, die)))) == "killed"
    assert editor.buffer.read_text() == "new\n"
    project.workspace.history()
    assert (editor.buffer.read_text(), project["closed.txt"]) == texts


def test_recovery_names_a_buffer_that_was_typed_in_since(project, editor):
    assert in_child(project, lambda: land(project, *CHANGE, see=at(("exchange", 1, die)))) == "killed"
    editor.buffer.write_text("new\nand more\n")
    assert "has written there since: open.txt." in project.workspace.history().message
    assert project.tree() == {"open.txt": b"old\n", "closed.txt": b"old\n"}
