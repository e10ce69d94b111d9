"""ty, and ty with ruff, behind the proxy. pytest-lsp checks each message against a real editor's capabilities."""

import asyncio

import pytest
from lsprotocol import types
from proxy.stage import CAPABILITIES, edited
from pytest_lsp import ClientServerConfig, client_capabilities
from support.tools import require


class Session:
    def __init__(self, project, client):
        self.project, self.client, self.texts, self.questions, self.picks = project, client, {}, [], []
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: None)
        client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)(lambda params: self._pick(params))

    def _pick(self, params):
        self.questions.append(params.message)
        return types.MessageActionItem(self.picks.pop(0))

    def document(self, path):
        return types.TextDocumentIdentifier((self.project.root / path).as_uri())

    def open(self, path):
        item = types.TextDocumentItem(self.document(path).uri, "python", 7, self.project[path].removeprefix("\ufeff"))
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def apply(self, edit):
        for step in self.client.protocol._converter.unstructure(edit)["documentChanges"]:
            path = next(path for path in self.project.tree() if self.document(path).uri == step["textDocument"]["uri"])
            self.texts[path] = edited(self.project[path].removeprefix("\ufeff"), step["edits"])

    async def rename(self, path, line, character, name):
        params = types.RenameParams(self.document(path), types.Position(line, character), name)
        edit = await self.client.text_document_rename_async(params)
        self.apply(edit)
        return [step.text_document.version for step in sorted(edit.document_changes, key=lambda s: s.text_document.uri)]


@pytest.fixture
async def start(project):
    clients = []

    async def start(*arguments, editor="neovim", folders=(".",)):
        clients.append(client := await ClientServerConfig(["lspedit", "serve", *arguments]).start())
        session = Session(project, client)
        named = [types.WorkspaceFolder((project.root / folder).as_uri(), folder) for folder in folders]
        await client.initialize_session(types.InitializeParams(client_capabilities(editor), workspace_folders=named))
        return session

    yield start
    for client in clients:
        await asyncio.wait_for(client.shutdown_session(), 30)
        client._server.stdin.close()
        await client.stop()


@pytest.mark.parametrize("editor", ["neovim", "visual-studio-code"])
async def test_a_rename_right_after_the_start_is_whole_and_versioned(start, project, editor):
    project["a.py"] = '__all__ = ["ping"]\ndef ping(): ...\n'
    project["b é.py"] = '\ufefffrom a import ping\r\n("🚀", ping())'
    session = await start(editor=editor)
    session.open("a.py")
    assert await session.rename("a.py", 1, 5, "pong") == [7, None]
    assert session.texts == {
        "a.py": '__all__ = ["pong"]\ndef pong(): ...\n',
        "b é.py": 'from a import pong\r\n("🚀", pong())',
    }
    assert (session.questions, session.client.messages) == ([], [])


async def test_a_rename_sees_what_changed_on_disk_with_no_watcher(start, project):
    project["a.py"], project["b.py"] = "def ping(): ...\n", "from a import ping\n"
    session = await start()
    session.open("a.py")
    await session.rename("a.py", 0, 5, "pong")
    project["b.py"], project["c.py"] = "# moved down\nfrom a import ping\n", "import a\na.ping()\n"
    await session.rename("a.py", 0, 5, "pong")
    assert (session.texts["b.py"], session.texts["c.py"]) == (
        "# moved down\nfrom a import pong\n",
        "import a\na.pong()\n",
    )


async def test_a_rename_asks_about_what_is_unresolved_and_about_collisions(start, project):
    project["a.py"] = "class Car:\n    def go(self): ...\n    def stop(self): ...\n\ndef drive(car):\n    car.go()\n"
    project["bus.py"] = "import not_installed\n"
    session = await start()
    session.open("a.py")
    session.picks = ["Leave those", "Rename those too", "Leave those", "Cancel"]
    await session.rename("a.py", 1, 9, "run")
    assert session.texts["a.py"] == project["a.py"].replace("def go", "def run")
    assert session.questions[0].startswith("The rename does not reach these possible uses:\n  a.py:6: car.go() (")
    await session.rename("a.py", 1, 9, "run")
    assert session.texts["a.py"] == project["a.py"].replace("go(", "run(")
    with pytest.raises(Exception, match=r"Nothing was changed.*stop"):
        await session.rename("a.py", 1, 9, "stop")


async def test_ty_and_ruff_serve_one_file(start, project):
    require("ruff")
    project["a.py"] = 'import os\n\nx: int = "é"\n'
    session = await start("--", "ruff", "server", "--", "ty", "server", editor="neovim@v0.11.0")
    client, document = session.client, session.document("a.py")
    session.open("a.py")
    report = await client.text_document_diagnostic_async(types.DocumentDiagnosticParams(document))
    assert {each.source for each in report.items} == {"ty", "Ruff"}
    hover = await client.text_document_hover_async(types.HoverParams(document, types.Position(0, 8)))
    assert "os" in hover.contents.value


@pytest.mark.parametrize("title", ["Ruff (F401): Remove unused import: `os`", "Ruff: Fix all auto-fixable problems"])
def test_each_servers_actions_go_back_to_it(stage, project, title):
    """Not through pytest-lsp, since lsprotocol takes any action that has a command for a bare command."""
    require("ruff")
    project["a.py"] = 'import os\n\nx: int = "é"\n'
    resolving = {"codeAction": {"dataSupport": True, "resolveSupport": {"properties": ["edit"]}}, "diagnostic": {}}
    editor = stage.editor(["ty", "server"], ["ruff", "server"], capabilities=CAPABILITIES | {"textDocument": resolving})
    editor.open("a.py")
    found = editor.ask("textDocument/diagnostic", editor.at("a.py"))["items"]
    editor.choose(editor.actions("a.py", diagnostics=found)[title])
    assert editor.text("a.py") == '\nx: int = "é"\n'


async def test_each_workspace_folder_is_a_root(start, project):
    project["one/a.py"], project["two/a.py"] = "def one(): ...\none()\n", "def two(): ...\n\ntwo()\n"
    session = await start(folders=("one", "two"))
    for name in ("one", "two"):
        session.open(f"{name}/a.py")
        await session.rename(f"{name}/a.py", 0, 5, "new")
        assert session.texts[f"{name}/a.py"] == project[f"{name}/a.py"].replace(name, "new")
    two = project.root / "two"
    for arguments in ({"paths": ["a.py"], "cwd": str(two)}, {"paths": [str(two / "a.py")]}):
        [file] = (await session.client.protocol.send_request_async("lspedit/read", arguments)).files
        assert (file.path, file.text[:9]) == ("a.py", "1:def two")


def test_a_workspace_that_is_opened_through_a_link_keeps_the_editors_paths(stage, project):
    project["real/a.py"] = "class Base:\n    def go(self): ...\n"
    project["real/b.py"] = "from a import Base\n\nclass Car(Base):\n    def go(self): ...\n\nCar().go()\n"
    (project.root / "link").symlink_to("real")
    editor = stage.editor(folders=[project.root / "link"])
    editor.open("link/a.py")
    steps = editor.ask("textDocument/rename", editor.at("link/a.py", 1, 9, newName="run"))["documentChanges"]
    assert sorted((step["textDocument"]["uri"], len(step["edits"])) for step in steps) == [
        (editor.uri("link/a.py"), 1),
        (editor.uri("link/b.py"), 2),
    ]


def test_the_uses_of_a_chosen_definition_are_shown_before_they_are_renamed(project, stage):
    text = "class A:\n    def area(self): ...\nclass B:\n    def area(self): ...\ndef f(x):\n    x.area()\nB().area()\n"
    project["a.py"] = text
    editor = stage.editor(listsDoubts=True)
    editor.answers |= {"lspedit/chooseUses": {"chosen": ["a.py:4"]}, "window/showMessageRequest": None}
    editor.open("a.py")
    refused = editor.error("textDocument/rename", editor.at("a.py", 1, 9, newName="size"))
    assert "This renames a.py:7 too" in refused["message"]
