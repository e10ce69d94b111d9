import os
import sqlite3
from contextlib import closing

import msgspec
import pytest
from support.project import replace
from support.repositories import repository

KEY = "-----BEGIN RSA PRIVATE KEY-----{0}MADEUP{0}-----END RSA PRIVATE KEY-----"
NAMED = """.npmrc.bak .npmrc~ #.env# .env-local id_rsa.old secrets.yaml.orig credentials.json.1 secrets.hcl
.npmrc prod.tfvars a.auto.tfvars.json credentials.json .cargo/credentials.toml .gem/credentials secrets.yaml
.streamlit/secrets.toml app.secrets.json kubeconfig ops/prod.kubeconfig .kube/config .docker/config.json
client_secret_12.json terraform.tfstate.backup"""
ORDINARY = """secrets.py credentials.ts secrets.md .env.example secrets.example.yaml terraform.tfvars.example
example.tfvars secrets/notes.json config.json bin/secrets secrets.schema.json"""


@pytest.mark.parametrize("path", NAMED.split())
def test_a_credential_file_is_private(project, path):
    project[path] = "token=MADEUP\n"
    project.refused("protected", "read", paths=[path])


@pytest.mark.parametrize("path", ORDINARY.split())
def test_source_and_samples_are_not(project, path):
    project[path] = "token=1\n"
    assert project.workspace.read(paths=[path]).files[0].text == "1:token=1"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("account.json", '{"private_key": "' + KEY.format("\\n") + '"}'),
        ("values.yaml", "tls: |\n  " + KEY.format("\r\n  ")),
        ("app.properties", "key=" + KEY.format("\\n\\\n  ")),
        ("cluster", "users:\n- user:\n    client-key-data: TUFERVVQ\n"),
        ("web.config", ("\ufeff<key>" + KEY.format("\n")).encode("utf-16-le")),
    ],
)
def test_data_that_holds_a_key_is_private(project, path, content):
    project[path] = content
    project.refused("protected", "read", paths=[path])


def test_text_about_keys_is_not(project):
    project["test_keys.py"] = project["README.md"] = f'key = """{KEY.format(chr(10))}"""\n'
    project["rules.yaml"] = 'starts: "-----BEGIN RSA PRIVATE KEY-----"\nshape: "-----BEGIN PRIVATE KEY-----\\n..."\n'
    assert all(file.tag for file in project.workspace.read(paths=["test_keys.py", "README.md", "rules.yaml"]).files)


@pytest.fixture
def app(project):
    files = {"conf.py": "class Settings:\n    client_secret = ''\n", "public.json": '{"client_secret": ""}\n'}
    repository(project.root, files | {".gitignore": "*.json\nlocal.py\n"})
    project["app.json"] = '{"client_secret": "MADEUP", "script": "conf.py"}\n'
    project["local.py"] = "from conf import Settings\n\nSettings.client_secret = 'x'\n"
    yield project
    assert "MADEUP" in project["app.json"] and "client_secret" in project["app.json"]
    with closing(sqlite3.connect(os.path.join(os.environ["LSPEDIT_STATE_DIR"], "store.sqlite"))) as store:
        assert not [line for line in store.iterdump() if "/app.json" in line]


def answer(project, operation, **arguments):
    result = project.workspace.call(operation, arguments)
    assert b"MADEUP" not in msgspec.json.encode(result)
    return result


def test_a_rename_gives_only_the_place_in_an_ignored_file(app):
    rename = {"path": "conf.py", "at": "#Settings.client_secret", "new_name": "secret"}
    rows = {row.path: row for row in answer(app, "rename", **rename).unresolved}
    assert (rows["app.json"].line, rows["app.json"].text, rows["app.json"].tag) == (1, None, None)
    assert rows["public.json"].text and rows["public.json"].tag
    for chosen in ("rename", ["app.json:1"]):
        refusal = answer(app, "rename", **rename, unresolved=chosen, dry_run=True)
        assert refusal.code == "incomplete" and "app.json" in refusal.message
    result = answer(app, "rename", **rename, unresolved=["public.json:1"])
    assert {file.path for file in result.files} == {"conf.py", "local.py", "public.json"}


def test_nor_does_a_move_or_a_codemod_touch_one(app):
    edits = [app.section("conf.py", {"op": "move_file", "dest": "settings.py"})]
    for chosen in (None, "rename", "leave"):
        answer(app, "write", edits=edits, unresolved=chosen)
    result = answer(app, "rewrite", language="json", pattern='"client_secret"', replacement='"secret"')
    assert [file.path for file in result.files] == ["public.json"] and "app.json" in result.message


def test_an_ignored_file_that_is_named_is_an_ordinary_one(project):
    repository(project.root, {".gitignore": "*.json\n"})
    project["a.json"] = "[1]\n"
    project.write("a.json", replace(1, 1, "[2]"))
    assert project.workspace.rewrite(language="json", pattern="2", replacement="3", paths=["a.json"]).files


def test_the_history_does_not_quote_a_file_that_is_now_private(project):
    project.configure('release = [".npmrc"]')
    project[".npmrc"] = "token=MADEUP\n"
    change = project.write(".npmrc", replace(1, 1, "token=2"))
    project.configure("")
    assert answer(project, "history", id=change.id).files[0].path == ".npmrc"
