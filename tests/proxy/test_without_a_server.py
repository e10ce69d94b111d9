"""What the syntax tree alone gives an editor."""

import pytest
from proxy.stage import edited

from lspedit.proxy.edits.code_actions import block_actions
from lspedit.proxy.relay import syntax_features
from lspedit.syntax.languages import all_languages
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document

LUA = 'local t = {\n  "🚀",\n}\n\n-- Greets.\nlocal function greet()\n  print(t)\nend\n'


def parsed(path, text):
    return parse(path, Document(text.encode()))


def test_an_editor_gets_symbols_folds_selections_and_actions(stage, project):
    project.configure("languages.lua.servers = []")
    project["a.lua"] = LUA
    editor = stage.editor()
    editor.open("a.lua", language="lua")
    symbols = editor.ask("textDocument/documentSymbol", editor.at("a.lua"))
    assert [(each["name"], each["kind"]) for each in symbols] == [("t", 13), ("greet", 12)]
    assert editor.ask("textDocument/foldingRange", editor.at("a.lua")) == [
        {"startLine": 0, "endLine": 1},
        {"startLine": 5, "endLine": 6},
    ]
    [chain] = editor.ask("textDocument/selectionRange", editor.at("a.lua", positions=[{"line": 6, "character": 8}]))
    assert [each["range"]["start"]["character"] for each in (chain, chain["parent"])] == [8, 7]

    assert editor.actions("a.lua", 6, triggerKind=2) == editor.actions("a.lua", 6, only=["quickfix"]) == {}
    actions = editor.actions("a.lua", 6)
    assert list(actions) == ["Move function greet up", "Duplicate function greet", "Delete function greet"]
    editor.choose(actions["Delete function greet"])
    assert editor.text("a.lua") == 'local t = {\n  "🚀",\n}\n'

    editor.open("notes.txt", "plain\n", "plaintext")
    assert editor.ask("textDocument/documentSymbol", editor.at("notes.txt")) is None


@pytest.mark.parametrize(
    ("path", "before", "line", "title", "after"),
    [
        (
            "a.json",
            '{\n  "a": 1,\n  "b": [\n    2\n  ]\n}\n',
            2,
            "Move key a down",
            '{\n  "b": [\n    2\n  ],\n  "a": 1\n}\n',
        ),
        (
            "a.md",
            "# A\r\n\r\none\r\n\r\n# B\r\n\r\ntwo\r\n",
            5,
            "Move section B up",
            "# B\r\n\r\ntwo\r\n\r\n# A\r\n\r\none\r\n",
        ),
        (
            "a.py",
            "class C:\n\t@wrap\n\tdef f(s):\n\t\tpass\n\n\t# Note.\n\tdef g(s): ...",
            4,
            "Move method f down",
            "class C:\n\t# Note.\n\tdef g(s): ...\n\n\t@wrap\n\tdef f(s):\n\t\tpass",
        ),
    ],
)
def test_a_block_moves_with_all_that_belongs_to_it(path, before, line, title, after):
    action = next(each for each in block_actions(parsed(path, before), "uri", line) if each["title"] == title)
    assert edited(before, action["edit"]["changes"]["uri"]) == after


def test_an_indented_body_folds_under_its_header():
    text = "def f():\n    if a:\n        b\n        c\n    d\n"
    folds = syntax_features.folding_ranges(parsed("a.py", text), {})
    assert [(each["startLine"], each["endLine"]) for each in folds] == [(0, 4), (1, 3)]


@pytest.mark.parametrize("language", all_languages(), ids=lambda language: language.name)
def test_an_empty_file_has_nothing_but_a_selection(language):
    empty, start = parsed(language.patterns[0].replace("*", "a"), ""), {"line": 0, "character": 0}
    assert (
        syntax_features.symbols(empty, {})
        == syntax_features.folding_ranges(empty, {})
        == list(block_actions(empty, "uri", 1))
        == []
    )
    assert syntax_features.selection_ranges(empty, {"positions": [start]}) == [
        {"range": {"start": start, "end": start}}
    ]


def test_a_section_folds_under_its_heading():
    folds = syntax_features.folding_ranges(parsed("a.md", "typed\n# Notes\n\né 🚀 old\n"), {})
    assert (1, 3) in [(each["startLine"], each["endLine"]) for each in folds]
