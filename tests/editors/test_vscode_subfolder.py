"""A window on a part of a repository."""

from editors.drivers.vscode import open_window
from editors.drivers.waiting import until
from support.project import replace


def test_history_and_marks_work_in_a_subfolder_and_a_dead_server_shows(project, tmp_path, extensions):
    project["app/page.py"] = "x = 1\n"
    (project.root / ".git").mkdir()
    project.configure('languages.python.servers = ["broken"]\nservers.broken.command = ["false"]\n')
    with open_window(project, tmp_path / "home", extensions, subfolder="app") as vscode:
        vscode.open("app/page.py")
        change = project.write("app/page.py", replace(1, 1, "x = 2"), check=False).id
        until(lambda: vscode.marked()[0], 1)
        assert "app/page.py" in vscode.history_row(change)
        until(vscode.status, "lspedit: broken stopped")
