import pytest
from support.project import replace

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def marked(text, encoding):
    return f"\ufeff{text}".encode(encoding)


def quote(old, new):
    return {"op": "replace_text", "old": old, "new": new, "all": True}


@pytest.mark.parametrize("configured", [None, "latin-1", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("encoding", MARKED)
def test_a_byte_order_mark_says_what_a_file_is(project, encoding, configured):
    if configured and (encoding, configured[:6]) != ("utf-32-le", "utf-16"):
        project.configure(f'[encodings]\n"*.txt" = "{configured}"')
    project["a.txt"] = original = marked("één\r\n表😀\r\n", encoding)
    assert project.workspace.read(paths=["a.txt"]).files[0].text == "1:één\n2:表😀"
    edited = project.write("a.txt", replace(1, 1, "ü"), diff=True)
    assert project.tree() == {"a.txt": marked("ü\r\n表😀\r\n", encoding)}
    assert "+ü\r\n" in edited.files[0].diff.replace("\ufeff", "")
    deleted = project.write("a.txt", {"op": "delete_file"}, tag=edited.files[0].tag)
    project.close()
    project.workspace.undo(id=deleted.id)
    project.workspace.undo(id=edited.id)
    assert project.tree() == {"a.txt": original}


def test_a_version_comes_back_in_its_own_encoding(project):
    project["a.txt"] = original = marked("a\n", "utf-16-be")
    version = project.tag("a.txt")
    project["a.txt"] = marked("a\n", "utf-8")
    project.refused("stale", "write", edits=[project.section("a.txt", replace(1, 1, "b"), tag=version)])
    assert project.workspace.history(tag=version).files[0].text == "a\n"
    project.write("a.txt", {"op": "restore_file", "version": version})
    project.write("a.txt", {"op": "move_file", "dest": "b.txt"})
    assert project.tree() == {"b.txt": original}


def test_blocks_and_renames_reach_utf16(project):
    project["a.py"] = marked("def café():\n    return 1\n", "utf-16-le")
    project["b.py"] = marked("from a import café\n\ncafé()\n", "utf-16-be")
    project.write("a.py", {"op": "replace_block", "at": "#café", "content": "def café():\n    return 2"})
    project.workspace.rename(path="a.py", at="#café", new_name="tea")
    assert project.tree() == {
        "a.py": marked("def tea():\n    return 2\n", "utf-16-le"),
        "b.py": marked("from a import tea\n\ntea()\n", "utf-16-be"),
    }


@pytest.mark.parametrize("raw", [b"\xff\xfea\0b", b"\xff\xfe\0\xd8", "\ufdd2a".encode(), "a\n".encode("utf-16-le")])
def test_nothing_is_guessed(project, raw):
    project["a.txt"] = raw
    project.refused("not_text", "read", paths=["a.txt"])


@pytest.mark.parametrize(
    ("text", "encoding", "old"), [("表示=C:\\", "shift_jis", "\\"), ("許=\\", "big5", "\\"), ("€ß 0", "gb18030", "8")]
)
def test_an_edit_that_may_cut_a_character(project, text, encoding, old):
    project["a.txt"] = f"{text}\nname=1\n".encode(encoding)
    result = project.refused("not_text", "write", edits=[project.section("a.txt", quote(old, "/"))])
    assert '[encodings] "a.txt"' in result.message
    project.write("a.txt", quote("name", "key"))
    project.configure(f'[encodings]\n"*.txt" = "{encoding}"')
    project.write("a.txt", quote(text[-1], "/"))
    assert project.tree()["a.txt"].decode(encoding) == f"{text[:-1]}/\nkey=1\n"


@pytest.mark.parametrize(
    ("path", "head"),
    [
        ("a.py", "#!/usr/bin/env python\r\n# -*- coding: {} -*-"),
        ("a.rb", "# encoding: {}"),
        ("a.csproj", "<?xml version='1.0' encoding='{}'?>"),
        ("a.html", '<!-- <meta charset="x"> -->\n<META http-equiv="Content-Type" content="text/html; charset={}">'),
        ("a.css", '@charset "{}";'),
    ],
)
def test_new_text_agrees_with_a_declared_encoding(project, path, head):
    project[path] = f"{head.format('ISO-8859-1')}\n/* @@ */\n"
    result = project.refused("not_text", "write", edits=[project.section(path, quote("@@", "é"))], allow=["syntax"])
    assert f'[encodings] "{path}" = "iso-8859-1"' in result.message
    project.write(path, quote("@@", "@@ e"), allow=["syntax"])
    project.configure(f'[encodings]\n"{path}" = "latin-1"')
    project.write(path, quote("@@", "é"), allow=["syntax"])
    assert b"\xe9 e" in project.tree()[path]
    project.configure("")
    redeclared = project.section(path, quote("ISO-8859-1", "UTF-8"))
    project.refused("not_text", "write", edits=[redeclared], allow=["syntax"])
    project[path] = f"{head.format('UTF-8')}\n/* @@ */\n"
    project.write(path, quote("@@", "é"), allow=["syntax"])
    project.refused("not_text", "write", edits=[project.section(path, quote("UTF-8", "cp1252"))], allow=["syntax"])
