"""Every release opens the stores of the releases before it."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.faults import everything, remembered
from support.project import replace

from lspedit.store.schema import FORMAT


def relocate(store, old_root, new_root):
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.type = 'TEXT'"
        for table, column in connection.execute(columns).fetchall():
            connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [old_root, new_root])


@pytest.mark.posix("the paths and modes that Linux stored")
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_history_tags_and_undo_work_on_a_stored_fixture(project, number):
    fixture, state = Path(__file__).with_name(f"format-{number}"), Path(os.environ["LSPEDIT_STATE_DIR"])
    facts = json.loads((fixture / "facts.json").read_text())
    state.mkdir()
    relocate(shutil.copy(fixture / "store.sqlite", state), facts["root"], str(project.root))
    project.configure("[history]\ndays = 100_000")
    project["notes.txt"], project["made/new.txt"] = "one\ncafé\n", "new\n"

    history = project.workspace.history()
    assert history.message is None
    assert [(change.id, change.operation, change.paths) for change in history.changes] == [
        (facts["id"], "write", ["made/new.txt", "notes.txt", "run.sh"])
    ]
    assert remembered(project, "notes.txt") == ["one\ncafé\n", "one\ntwo\n"]
    assert project.write("notes.txt", replace(1, 1, "uno"), tag=facts["tag"], dry_run=True).status == "preview"
    project.workspace.undo(id=facts["id"])
    files, modes = everything(project)
    assert files == {"notes.txt": b"one\ntwo\n", "run.sh": b"true\n"}
    assert modes.keys() == files.keys() and modes["run.sh"] == 0o100755
