"""The five routes of an edit, with timings that only a scripted backend can show."""

import time

import pytest
from proxy.stage import CAPABILITIES, NO_ANSWER, SECONDS, span, until, versions

RENAME, WILL_RENAME = "textDocument/rename", "workspace/willRenameFiles"
LIST, RESOLVE, EXECUTE = "textDocument/codeAction", "codeAction/resolve", "workspace/executeCommand"
ANY_FILE = {"filters": [{"pattern": {"glob": "**/*"}}]}
A, B = "red = 1\n", "from a import red\n"


@pytest.fixture
def backend(stage):
    return stage.backend(
        renameProvider=True,
        codeActionProvider={"resolveProvider": True},
        executeCommandProvider={"commands": ["paint"]},
        workspace={"fileOperations": {"willRename": ANY_FILE}},
    )


@pytest.fixture
def editor(stage, project, backend):
    project["a.py"], project["b.py"] = A, B
    watching = CAPABILITIES["workspace"] | {"didChangeWatchedFiles": {"dynamicRegistration": True}}
    editor = stage.editor(backend, capabilities={"workspace": watching})
    editor.open("a.py", version=7)
    editor.settle()
    return editor


@pytest.fixture
def edit(editor):
    spans = {"a.py": span(0, 0, 3), "b.py": span(0, 14, 17)}
    return {"changes": {editor.uri(path): [{"range": at, "newText": "blue"}] for path, at in spans.items()}}


def rename(editor):
    return editor.start(RENAME, editor.at("a.py", newName="blue"))


def will_rename(editor):
    return editor.start(WILL_RENAME, {"files": [{"oldUri": editor.uri("c.py"), "newUri": editor.uri("d.py")}]})


def failure(reply):
    assert reply["error"]["code"] == -32803
    return reply["error"]["message"]


def rewrite(project, path, text):
    """After the clock of file times has moved on."""
    time.sleep(0.02)
    project[path] = text


@pytest.mark.parametrize(("method", "start"), [(RENAME, rename), (WILL_RENAME, will_rename)])
def test_an_answer_carries_the_versions_of_the_request_or_fails(project, editor, backend, edit, method, start):
    backend.answers[method] = NO_ANSWER

    def reply_after(happening):
        reply = start(editor)
        asked = backend.next(method)
        happening()
        backend.reply(asked, edit | {"x-vendor": 1})
        return reply.result(SECONDS)

    editor.open("other.py", "\n")
    fresh = reply_after(lambda: editor.type("other.py", "unrelated = 1"))["result"]
    assert (versions(fresh), fresh["x-vendor"]) == ({"a.py": 7, "b.py": None}, 1)
    typed = reply_after(lambda: editor.type("a.py", "# typed\n", 1))
    assert failure(typed) == "a.py changed in the editor after the request, so nothing was changed. Try again."
    written = reply_after(lambda: rewrite(project, "b.py", "\n" + B))
    assert failure(written) == "b.py changed on disk after the request, so nothing was changed. Try again."


def test_a_use_that_is_typed_elsewhere_during_a_rename_fails_it(editor, backend, edit):
    editor.open("other.py", "\n")
    backend.answers[RENAME] = lambda _: (editor.type("other.py", "from a import red"), edit)[1]
    assert failure(rename(editor).result(SECONDS)).startswith("other.py changed in the editor")


def test_a_clean_buffer_that_is_behind_the_disk_is_not_edited(project, editor, backend, edit):
    backend.answers[RENAME] = edit
    project["a.py"] = A + "newer = 2\n"
    said = "a.py has changed on disk since the editor loaded it, so nothing was changed. Reload it and try again."
    assert failure(rename(editor).result(SECONDS)) == said


@pytest.mark.parametrize("route", ["edit", "resolve", "command"])
def test_an_action_applies_only_to_what_it_was_listed_for(project, editor, backend, edit, route):
    listed = {"edit": {"edit": edit}, "resolve": {"data": 5}, "command": {"command": "paint"}}[route]
    backend.answers |= {LIST: [{"title": "Paint"} | listed], RESOLVE: lambda action: action | {"edit": edit}}
    backend.answers[EXECUTE] = lambda _: backend.start("workspace/applyEdit", {"edit": edit}) and None

    late = editor.actions("a.py")["Paint"]
    editor.type("a.py", "# typed\n", 1)
    assert failure(editor.choose(late)).startswith("a.py changed in the editor after the request")
    late = editor.actions("a.py")["Paint"]
    rewrite(project, "b.py", B + "\n")
    reply = editor.choose(late)
    said = editor.next("window/showMessage")["params"]["message"] if route == "command" else failure(reply)
    assert "b.py changed on disk after the request" in said
    assert not editor.all("workspace/applyEdit")

    action = editor.actions("a.py")["Paint"]
    assert "error" not in editor.choose(editor.ask(RESOLVE, action) if route == "resolve" else action)
    assert versions(editor.next("workspace/applyEdit")["params"]["edit"]) == {"a.py": 8, "b.py": None}
    assert (editor.text("a.py"), editor.text("b.py")) == ("blue = 1\n# typed\n", "from a import blue\n\n")


def test_a_backend_that_missed_a_change_on_disk_is_told_and_asked_again(project, editor, backend, edit):
    rewrite(project, "b.py", B + "\n")
    backend.answers[LIST] = [{"title": "Paint", "edit": edit}]
    editor.actions("a.py")
    heard = [message["method"] for message in backend.heard]
    assert heard[-3:] == [LIST, "workspace/didChangeWatchedFiles", LIST]


def test_an_edit_that_a_backend_makes_for_an_older_version_is_not_passed_on(editor, backend):
    editor.type("a.py", "# typed\n")
    step = {
        "textDocument": {"uri": editor.uri("a.py"), "version": 7},
        "edits": [{"range": span(0, 0, 3), "newText": ""}],
    }
    answer = backend.ask("workspace/applyEdit", {"edit": {"documentChanges": [step]}})
    assert (answer["applied"], answer["failureReason"][:46]) == (
        False,
        "a.py is at version 8, and the edit is for 7, s",
    )
    assert editor.text("a.py") == "# typed\n" + A


@pytest.mark.parametrize(
    ("path", "text", "asked"),
    [("b.py", "(", "syntax"), ("poetry.lock", "x", "poetry.lock"), ("../elsewhere.py", "x", "outside the workspace")],
)
def test_what_another_guard_finds_the_user_is_asked(project, editor, backend, path, text, asked):
    project[path] = B
    uri = (project.root / path).resolve().as_uri()
    backend.answers[WILL_RENAME] = {"changes": {uri: [{"range": span(0, 0, 0), "newText": text}]}}
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": uri, "type": 1}]})
    assert failure(will_rename(editor).result(SECONDS)).startswith("Nothing was changed.")
    assert asked in editor.next("window/showMessageRequest")["params"]["message"]
    editor.answers["window/showMessageRequest"] = {"title": "Apply anyway"}
    assert list(versions(will_rename(editor).result(SECONDS)["result"]).values()) == [None]


def test_versions_are_checked_again_after_a_question(editor, backend):
    backend.answers[WILL_RENAME] = {"changes": {editor.uri("a.py"): [{"range": span(0, 0, 0), "newText": "("}]}}
    editor.answers["window/showMessageRequest"] = lambda _: (
        editor.type("a.py", "# typed\n") or {"title": "Apply anyway"}
    )
    assert failure(will_rename(editor).result(SECONDS)).startswith("a.py changed in the editor")


def test_an_edit_that_moves_a_file_does_not_have_its_imports_edited_twice(project, editor, backend, edit):
    move = {"oldUri": editor.uri("b.py"), "newUri": editor.uri("c.py")}
    backend.answers |= {RENAME: {"documentChanges": [{"kind": "rename"} | move]}, WILL_RENAME: edit}
    assert rename(editor).result(SECONDS)["result"] == backend.answers[RENAME]
    assert editor.ask(WILL_RENAME, {"files": [move]}) is None


def test_an_action_that_landed_can_be_undone_from_the_history(project, editor, backend, edit):
    backend.answers[LIST] = [{"title": "Paint", "edit": edit}]
    editor.choose(editor.actions("a.py")["Paint"])
    [change] = until(lambda: project.workspace.history().changes)
    assert (change.operation, change.door, change.paths) == ("actions", "lsp", ["a.py", "b.py"])
    project.workspace.undo(id=change.id)
    assert (editor.text("a.py"), editor.text("b.py")) == (A, B)


def test_every_edit_of_a_command_is_held_to_its_versions_even_if_it_was_not_announced(editor, backend, edit):
    backend.answers |= {LIST: [{"title": "Paint", "command": "unannounced"}], EXECUTE: NO_ANSWER}
    action = editor.actions("a.py")["Paint"]
    editor.start(EXECUTE, action)
    backend.next(EXECUTE)
    editor.type("a.py", "# typed\n")
    assert [backend.ask("workspace/applyEdit", {"edit": edit})["applied"] for _ in range(2)] == [False, False]
    assert editor.error(EXECUTE, action)["message"].startswith("a.py changed in the editor")


def test_edits_for_one_file_under_two_names_are_passed_on_once(project, editor, backend, edit):
    (project.root / "link.py").symlink_to("a.py")
    backend.answers[WILL_RENAME] = {
        "changes": edit["changes"] | {editor.uri("link.py"): edit["changes"][editor.uri("a.py")]}
    }
    assert len(will_rename(editor).result(SECONDS)["result"]["documentChanges"]) == 2


def test_a_version_that_the_buffer_never_had_is_replaced_in_an_answer(editor, backend):
    def reply_claiming(version):
        document = {"uri": editor.uri("a.py"), "version": version}
        edits = [{"range": span(0, 0, 3), "newText": "blue"}]
        backend.answers[WILL_RENAME] = {"documentChanges": [{"textDocument": document, "edits": edits}]}
        return will_rename(editor).result(SECONDS)

    editor.type("a.py", "# typed\n", 1)
    assert [versions(reply_claiming(version)["result"]) for version in (0, 2, 8, 99)] == [{"a.py": 8}] * 4
    assert failure(reply_claiming(7)).startswith("a.py is at version 8, and the edit is for 7")


@pytest.mark.parametrize(
    ("old", "new", "module"),
    [("lib/m.py", "app/m.py", "app.m"), ("lib", "app/lib", "app.lib.m")],
    ids=["file", "folder"],
)
def test_python_imports_follow_a_move_that_no_backend_sees_to(project, editor, old, new, module):
    project["lib/__init__.py"], project["lib/m.py"], project["app/__init__.py"] = "", "k = 1\n", ""
    project["run.yaml"] = "entry: lib.m.k\n"
    editor.type("a.py", "from lib.m import k\n")
    edit = editor.ask(WILL_RENAME, {"files": [{"oldUri": editor.uri(old), "newUri": editor.uri(new)}]})
    assert versions(edit) == {"a.py": 8}
    editor.apply({"edit": edit})
    assert editor.text("a.py") == f"from {module} import k\n{A}"
    said = "lspedit: The move may break 1 place(s) that were not updated. Check run.yaml:1."
    assert editor.next("window/showMessage")["params"]["message"] == said


def test_an_editor_that_takes_no_edits_gets_the_actions_that_are_current(stage, project, backend):
    project["a.py"] = A
    editor = stage.editor(backend, capabilities={})
    editor.open("a.py", version=7)
    edits = [{"range": span(0, 0, 3), "newText": "blue"}]
    backend.answers[LIST] = [
        {"title": path, "edit": {"changes": {editor.uri(path): edits}}} for path in ("gone", "a.py")
    ]
    assert {title: versions(action["edit"]) for title, action in editor.actions("a.py").items()} == {
        "a.py": {"a.py": 7}
    }


def test_a_rename_that_lspedit_completes_keeps_the_other_fields(editor, backend):
    editor.type("a.py", "print(red)\n", 1)
    backend.answers[RENAME] = {"changes": {editor.uri("a.py"): [{"range": span(0, 0, 3), "newText": "blue"}]}, "x": 1}
    editor.answers["window/showMessageRequest"] = {"title": "Rename those too"}
    edit = rename(editor).result(SECONDS)["result"]
    editor.apply({"edit": edit})
    assert (editor.text("a.py"), set(edit)) == ("blue = 1\nprint(blue)\n", {"documentChanges", "x"})


def test_a_folder_without_python_moves_without_a_word(project, editor):
    project["config/.env"], project["config/notes.md"] = "KEY=1\n", "# Notes\n"
    assert editor.ask(WILL_RENAME, {"files": [{"oldUri": editor.uri("config"), "newUri": editor.uri("etc")}]}) is None
    assert not editor.all("window/showMessage")


def insert_into(editor, path, **more):
    edits = [{"range": span(0, 0, 0), "newText": "# new\n"} | more]
    return {"textDocument": {"uri": editor.uri(path), "version": None}, "edits": edits}


@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        (None, "a.py", {"ignoreIfExists": True}),
        (None, "a.py", {"overwrite": True}),
        ("b.py", "a.py", {"overwrite": True}),
        ("a.py", "new.py", {}),
    ],
)
def test_text_is_held_to_its_version_across_a_create_or_a_move(editor, backend, source, target, options):
    made = editor.uri(target)
    step = (
        {"kind": "rename", "oldUri": editor.uri(source), "newUri": made} if source else {"kind": "create", "uri": made}
    )
    edit = {"documentChanges": [step | {"options": options}, insert_into(editor, target)]}
    editor.answers["window/showMessageRequest"] = {"title": "Apply anyway"}
    backend.answers[WILL_RENAME] = edit
    version = 7 if "ignoreIfExists" in options else None
    assert versions(will_rename(editor).result(SECONDS)["result"]) == {target: version}
    backend.answers[WILL_RENAME] = lambda _: editor.type("a.py", "# typed\n") or edit
    assert failure(will_rename(editor).result(SECONDS)).startswith("a.py changed in the editor after the request")


def test_the_annotations_of_two_backends_both_reach_the_editor(stage, project):
    project["a.py"], project["b.py"] = A, B
    backends = [stage.backend(workspace={"fileOperations": {"willRename": ANY_FILE}}) for _ in range(2)]
    editor = stage.editor(*backends)
    annotations = {path: {"label": path, "needsConfirmation": True} for path in ("a.py", "b.py")}
    for backend, path in zip(backends, annotations, strict=True):
        steps = [insert_into(editor, path, annotationId=path)]
        backend.answers[WILL_RENAME] = {"documentChanges": steps, "changeAnnotations": {path: annotations[path]}}
    assert will_rename(editor).result(SECONDS)["result"]["changeAnnotations"] == annotations


def test_a_rename_that_lspedit_completes_still_asks_what_the_backend_wanted_confirmed(editor, backend):
    editor.type("a.py", "print(red)\n", 1)
    backend.answers[RENAME] = {
        "changes": {editor.uri("a.py"): [{"range": span(0, 0, 3), "newText": "blue", "annotationId": "1"}]},
        "changeAnnotations": {"1": {"label": "This changes the meaning.", "needsConfirmation": True}},
    }
    editor.answers["window/showMessageRequest"] = {"title": "Rename those too"}
    assert failure(rename(editor).result(SECONDS)) == "Nothing was changed. This changes the meaning."


def test_a_backend_hears_only_of_the_files_that_its_filters_let_through(stage, project):
    rust = {"filters": [{"pattern": {"glob": "**/*.{rs,toml}", "matches": "file"}}]}
    backend = stage.backend(workspace={"fileOperations": {"willRename": rust, "didRename": rust}})
    editor = stage.editor(backend)
    project["a.rs"], project["a.txt"], project["b.rs/inside"] = "", "", ""
    files = [{"oldUri": editor.uri(name), "newUri": editor.uri(f"x{name}")} for name in ("a.rs", "a.txt", "b.rs")]
    editor.ask(WILL_RENAME, {"files": files})
    editor.notify("workspace/didRenameFiles", {"files": files})
    assert backend.next(WILL_RENAME)["params"]["files"] == files[:1]
    assert backend.next("workspace/didRenameFiles")["params"]["files"] == files[:1]


def test_an_action_that_an_editor_misplaces_is_taken_back(editor, backend, edit):
    backend.answers[LIST] = [{"title": "Paint", "edit": edit}]
    action = editor.actions("a.py")["Paint"]

    def type_and_apply_once(params):
        editor.answers["workspace/applyEdit"] = editor.apply_checked
        editor.type("a.py", "\n")
        params["edit"]["documentChanges"].pop()
        return editor.apply(params)

    editor.answers["workspace/applyEdit"] = type_and_apply_once
    assert "taken back" in failure(editor.choose(action))
    assert editor.text("a.py") == "\n" + A


def test_an_actions_edit_and_the_editors_own_command_both_run(stage, project, backend):
    project["a.py"] = A
    command = {"title": "Name it", "command": "editor.action.rename"}
    edit = {"changes": {(project.root / "a.py").as_uri(): [{"range": span(0, 0, 3), "newText": "blue"}]}}
    backend.answers[LIST] = [{"title": "Extract", "edit": edit, "command": command}]
    editor = stage.editor(backend, trusted=False)
    editor.open("a.py")
    editor.choose(editor.actions("a.py")["Extract"])
    assert (editor.next("lspedit/runEditorCommand")["params"], editor.text("a.py")) == (command, "blue = 1\n")


def test_without_a_plugin_such_an_action_is_checked_when_it_is_resolved(stage, project, backend):
    project["a.py"] = A
    command = {"title": "Name it", "command": "editor.action.rename"}
    edit = {"changes": {(project.root / "a.py").as_uri(): [{"range": span(0, 0, 3), "newText": "blue"}]}}
    backend.answers[LIST] = [{"title": "Extract", "edit": edit, "command": command}]
    resolving = {"textDocument": {"codeAction": {"resolveSupport": {"properties": ["edit"]}}}}
    editor = stage.editor(backend, capabilities=CAPABILITIES | resolving)
    editor.open("a.py", version=4)
    action = editor.actions("a.py")["Extract"]
    resolved = editor.ask(RESOLVE, action)
    assert (resolved["command"], versions(resolved["edit"])) == (command, {"a.py": 4})
    editor.type("a.py", "\n")
    assert "changed in the editor" in editor.error(RESOLVE, action)["message"]


def test_a_question_never_offers_to_rewrite_a_place_that_it_does_not_show(stage, project):
    project["a.py"] = "class A:\n    def go(self): ...\n\n\ndef f(x):\n" + "    x.go()\n" * 13
    project["b.py"] = "import not_installed\n"
    editor = stage.editor()
    editor.open("a.py")
    editor.error(RENAME, editor.at("a.py", 1, 9, newName="run"))
    (question,) = editor.all("window/showMessageRequest")
    assert [each["title"] for each in question["actions"]] == ["Leave those", "Cancel"]
