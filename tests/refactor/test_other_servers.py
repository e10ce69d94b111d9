"""Servers that lspedit does not know, and what those of Java, Kotlin, Lua and pyrefly may do to a project."""

import json
import sys
import time
from pathlib import Path

import pytest
from proxy.stage import CAPABILITIES, SECONDS
from support.renames import check_rename, lay_out, places
from support.tools import require

from lspedit.lsp.catalog import merged

LUA = {"a.lua": "function PING() end\n", "b.lua": "PING()\n"}
JAVA = {
    "src/main/java/p/Cart.java": "package p;\n\npublic class Cart {\n    int PING() { return 1; }\n}\n",
    "src/test/java/p/Use.java": "package p;\n\nclass Use {\n    int n = new Cart().PING();\n}\n",
}
POM = """<project>
  <modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
</project>
"""


def use_unknown(project, language, command, more=""):
    project.configure(
        f'languages.{language}.servers = ["mine"]\n[servers.mine]\ncommand = {json.dumps(command)}\n{more}'
    )


def unknown_lua(project, more=""):
    """Started so, it publishes nothing for a file without faults."""
    use_unknown(project, "lua", [require("lua-language-server"), "--logpath={data}", "--metapath={data}"], more)


def trust(project):
    assert project.run("trust").returncode == 0
    project.close()


def test_a_rename_does_not_wait_for_diagnostics_that_never_come(project):
    unknown_lua(project, "diagnostics_seconds = 0.5")
    started = time.monotonic()
    check_rename(project, LUA)
    assert time.monotonic() - started < 30
    project["c.lua"] = "return 1\n"
    assert "does not check c.lua" in project.refused("incomplete", "problems", paths=["c.lua"]).message


def test_a_user_sets_readiness_and_diagnostics(project):
    unknown_lua(project, 'readiness = { seconds = 1.5 }\ndiagnostics = "none"')
    lay_out(project, LUA | {"c.lua": "return (\n"})
    started = time.monotonic()
    assert places(project.workspace.callers(path="a.lua", at="#ping").callers) == {"b.lua:1"}
    assert time.monotonic() - started > 1.5
    project.refused("incomplete", "problems", paths=["c.lua"])
    unknown_lua(project, 'diagnostics = "push"')
    assert project.workspace.problems(paths=["c.lua"]).problems
    unknown_lua(project, "readiness.log = '('")
    assert "no regular expression" in project.run("problems", "c.lua").stderr


def test_an_answer_that_cannot_be_matched_and_a_possible_override_are_asked_about(project):
    use_unknown(
        project, "ruby", [sys.executable, str(Path(__file__).with_name("vague_server.py"))], 'diagnostics = "none"'
    )
    code = "class A\n  def PING; end\nend\nclass B < A\n  def MAYBE; end\nend\nA.new.MAYBE\n"
    check_rename(project, {"a.rb": code}, "#A.ping")


def test_pyrefly_serves_once_the_project_is_trusted(project):
    require("pyrefly")
    project.configure('languages.python.servers = ["pyrefly"]')
    files = {
        "a.py": "class A:\n    def PING(self): ...\n",
        "b.py": "from a import A\n\nclass B(A):\n    def PING(self): ...\n\nB().PING()\n",
    }
    lay_out(project, files)
    assert "lspedit trust" in project.refused("no_server", "rename", path="a.py", at="#A.ping", new_name="pong").message
    trust(project)
    check_rename(project, files, "#A.ping")
    project["b.py"] += "B().pong(1)\n"
    assert [
        row.line for row in project.workspace.callers(path="a.py", at="#A.pong").callers if row.verdict == "broken"
    ] == [7]


def test_lua_runs_no_plugin_of_the_projects(project):
    require("lua-language-server")
    project[".luarc.json"] = '{"runtime.plugin": "plugin.lua"}'
    project["plugin.lua"] = f"io.open({json.dumps(str(project.root / 'ran'))}, 'w'):close()\n"
    check_rename(project, LUA)
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("build", ["build.gradle.kts", "app/pom.xml", "kls-classpath"])
def test_kotlins_server_does_not_start_on_an_untrusted_build(project, build):
    require("kotlin-language-server")
    project[build], project["a.kt"] = "", "fun ping() {}\n"
    assert "lspedit trust" in project.refused("no_server", "rename", path="a.kt", at="#ping", new_name="pong").message


def test_jdtls_imports_a_trusted_build_and_writes_no_file_into_it(project):
    require("jdtls")
    lay_out(project, JAVA | {"pom.xml": POM})
    project.configure("servers.jdtls.settings.java.import.maven.offline.enabled = true")
    trust(project)
    check_rename(project, JAVA, "#Cart.ping")
    (data,) = (project.root.parent / "state" / "servers").iterdir()
    assert any("maven2Nature" in path.read_text() for path in data.rglob(".project"))
    assert project.tree().keys() == {*JAVA, "pom.xml"}


def test_an_editors_rename_of_a_java_class_is_checked_and_takes_the_file_along(project, stage):
    require("jdtls")
    natures = "<natures><nature>org.eclipse.jdt.core.javanature</nature></natures>"
    eclipse = f"<projectDescription><name>e</name>{natures}</projectDescription>"
    lay_out(project, JAVA | {"pom.xml": POM, ".project": eclipse, "beans.xml": '<bean class="p.Cart"/>\n'})
    laid_out, path = set(project.root.rglob("*")), next(iter(JAVA))
    edits = {"documentChanges": True, "resourceOperations": ["create", "rename", "delete"]}
    editor = stage.editor(capabilities=merged(CAPABILITIES, {"workspace": {"workspaceEdit": edits}}))
    servers, running = project.root.parent / "state" / "servers", []

    def answer(_):
        projects = ".metadata/*/*.resources/.projects/*"
        running.extend({each.name.partition("_")[0] for each in data.glob(projects)} for data in servers.iterdir())
        return {"title": "Rename those too"}

    editor.answers["window/showMessageRequest"] = answer
    editor.open(path, language="java")
    reply = editor.start("textDocument/rename", editor.at(path, 2, 14, newName="Basket")).result(4 * SECONDS)
    steps = reply["result"]["documentChanges"]
    assert {step["textDocument"]["uri"] for step in steps if "edits" in step} == set(
        map(editor.uri, [*JAVA, "beans.xml"])
    )
    assert steps[-1]["newUri"] == editor.uri("src/main/java/p/Basket.java")
    assert set(project.root.rglob("*")) == laid_out
    # The editor's server and the one that checks have a folder each, and neither has imported a build.
    assert running == [{"my project", "jdt.ls-java-project"}] * 2


def test_a_servers_folder_goes_once_no_process_has_it(project):
    require("lua-language-server")
    lay_out(project, LUA)
    project.workspace.callers(path="a.lua", at="#ping")
    servers = project.root.parent / "state" / "servers"
    (living,) = servers.iterdir()
    (servers / "left-by-a-killed-process").mkdir()
    assert project.run("callers", "a.lua#ping").returncode == 0
    assert list(servers.iterdir()) == [living]
    project.close()
    assert not list(servers.iterdir())
