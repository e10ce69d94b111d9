"""A progress token is used only once the editor has accepted it."""

import pytest

from lspedit.lsp import frames
from lspedit.proxy.editor import Editor, ProgressBar


class RecordingEditor(Editor):
    def __init__(self):
        super().__init__(-1)
        self.init_params, self.sent = {"capabilities": {"window": {"workDoneProgress": True}}}, []

    def send(self, body):
        self.sent.append(frames.decode(body))


@pytest.mark.parametrize(
    ("accepts", "ends_first", "kinds"),
    [(True, False, ["begin", "report", "end"]), (True, True, ["begin", "end"]), (False, False, [])],
)
def test_progress_waits_for_the_editor_to_accept_its_token(accepts, ends_first, kinds):
    editor = RecordingEditor()
    bar = ProgressBar(editor, "lspedit rename")
    bar.report("one")
    bar.report("two")
    if ends_first:
        bar.end()
    [create] = editor.sent
    id_ = create["id"]
    editor.take_reply(id_, frames.response(id_, None) if accepts else frames.error_response(id_, -32603, "no"))
    if not ends_first:
        bar.report("three")
        bar.end()
    assert [message["params"]["value"]["kind"] for message in editor.sent[1:]] == kinds
