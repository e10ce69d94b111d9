"""The ways that macOS takes, as far as Linux can take them too. Its own system calls are not run."""

import contextlib
import threading

from support.project import eventually

from lspedit.documents.recorder import Recorder
from lspedit.system import unix_sockets, watch
from lspedit.system.sockets import Listener, connect


def test_a_socket_deep_in_a_folder_is_reached_without_proc(tmp_path, monkeypatch):
    monkeypatch.setattr(unix_sockets, "_OPEN_FILES", "/absent")
    (folder := tmp_path / ("long name " * 20)).mkdir()
    listener = Listener(str(folder / "a.sock"))
    with connect(str(folder / "a.sock"), 5) as client, listener.accept(5) as server:
        client.send(b"question")
        assert server.receive() == b"question"


def test_a_late_notification_brings_a_save_into_the_record_between_whole_looks(project, monkeypatch):
    monkeypatch.setattr("lspedit.documents.recorder.watch", watch.ComparingWatch)
    monkeypatch.setattr(watch, "_POLL_SECONDS", 3600)
    project["sub/a.txt"], stop = "as found", threading.Event()
    with contextlib.closing(Recorder(project.root)) as recorder:
        recorder.catch_up()
        recorder.catch_up()
        (following := threading.Thread(target=recorder.follow, args=(stop,))).start()

        def is_recorded():
            found = project.workspace.history(text="saved later").versions
            project["sub/a.txt"] = "saved later"
            return found

        try:
            eventually(is_recorded)
        finally:
            stop.set()
            following.join()
