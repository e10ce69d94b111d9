import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import replace

from lspedit.text.document import Document
from lspedit.text.notebook import cells_of, with_cells

PICTURE = {"output_type": "display_data", "data": {"image/png": "A" * 5000}, "metadata": {}}


def notebook(*sources, indent=1, ascii=False):
    """A source that begins with a heading is Markdown. Each code cell's output says what it first was."""
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(True)}
        if text.startswith("# T")
        else {"cell_type": "code", "metadata": {"was": number}, "outputs": [PICTURE], "source": text.splitlines(True)}
        for number, text in enumerate(sources)
    ]
    whole = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=indent, ensure_ascii=ascii) + "\n"


CELLS = ("# Title\nIt's prose (", "%matplotlib inline\nfrom lib import area\n", "def f():\n    return area('é')")


def test_it_reads_as_its_cells_and_raw_as_its_json(project):
    project["n.ipynb"] = notebook(*CELLS)
    assert project.workspace.read(paths=["n.ipynb#f"]).files[0].text == "9:def f():\n10:    return area('é')"
    (raw,) = project.workspace.read(paths=["n.ipynb"], mode="raw").files
    project.write("n.ipynb", {"op": "replace_text", "old": '"was": 2', "new": '"was": 7'}, tag=raw.tag)
    assert project["n.ipynb"] == notebook(*CELLS).replace('"was": 2', '"was": 7')
    assert [row.line for row in project.workspace.find(text="area('é')").matches] == [10]


@pytest.mark.parametrize("style", [{}, {"indent": None}, {"indent": 2, "ascii": True}])
def test_an_edit_keeps_every_other_byte_and_is_undone(project, style):
    before = project["n.ipynb"] = notebook(*CELLS, **style).replace("\n", "\r\n")
    result = project.write(
        "n.ipynb", {"op": "replace_block", "at": "#f", "content": "def f():\n    x = 'è'\n    return y"}
    )
    assert project["n.ipynb"] == notebook(*CELLS[:2], "def f():\n    x = 'è'\n    return y", **style).replace(
        "\n", "\r\n"
    )
    assert [row.line for row in result.problems] == [11]
    project.workspace.undo(id=result.id)
    assert project["n.ipynb"] == before


def test_outputs_stay_with_their_cells(project):
    project["n.ipynb"] = notebook("a = 1", "b = 2", "c = 3")
    result = project.write("n.ipynb", replace(1, 4, "# %%\nb = 20\n# %% [markdown]\nNew"), check=False)
    project.write("n.ipynb", {"op": "append", "content": "# %%\nd = 4"}, tag=result.files[0].tag, check=False)
    cells = json.loads(project["n.ipynb"])["cells"]
    assert [(each["source"], each["metadata"].get("was")) for each in cells] == [
        (["b = 20"], 1),
        (["New"], None),
        (["c = 3"], 2),
        (["d = 4"], None),
    ]


def test_a_new_run_does_not_make_a_tag_stale_and_an_edit_does(project):
    project["n.ipynb"] = notebook("a = 1")
    tag = project.tag("n.ipynb")
    project["n.ipynb"] = notebook("a = 1").replace("AAAA", "BBBB")
    project.write("n.ipynb", replace(2, 2, "a = 2"), tag=tag)
    assert project["n.ipynb"] == notebook("a = 2").replace("AAAA", "BBBB")
    project.refused("stale", "write", edits=[project.section("n.ipynb", replace(2, 2, "a = 3"), tag=tag)])
    project.refused("syntax", "write", edits=[project.section("n.ipynb", replace(2, 2, "a = ("))])


def test_refactors_reach_it(project):
    project["lib.py"], project["n.ipynb"] = "def area(r):\n    return r\n", notebook(*CELLS)
    project.workspace.rename(path="lib.py", at="#area", new_name="size")
    project.workspace.signature(path="lib.py", at="#size", parameters="k, r", values={"k": "1"})
    project.workspace.move(path="lib.py", dest="shapes.py")
    project.workspace.move(path="shapes.py", at="#size", dest="sizes.py")
    assert project["n.ipynb"] == notebook(
        CELLS[0], "%matplotlib inline\nfrom sizes import size\n", "def f():\n    return size(1, 'é')"
    )


def test_a_magic_that_uses_the_name_is_asked_about(project):
    project["lib.py"] = "def area(): ...\n"
    project["n.ipynb"] = notebook("from lib import area\n%time area()\n%prun area()")
    refusal = project.refused("incomplete", "rename", path="lib.py", at="#area", new_name="size")
    assert [row.text for row in refusal.unresolved] == ["%prun area()"]


def test_a_new_one_is_made_of_cells(project):
    project.workspace.write(edits=[{"path": "n.ipynb", "ops": [{"op": "create_file", "content": "# %%\nx = 1\n"}]}])
    assert [each["source"] for each in json.loads(project["n.ipynb"])["cells"]] == [["x = 1"]]


SOURCES = st.lists(
    st.lists(st.sampled_from(["a", "# %%", "#  %% b", "\n", "é", '"', "\r\n"])).map("".join), min_size=1, max_size=4
)


@given(SOURCES, SOURCES)
def test_any_cells_go_into_any_notebook(old, new):
    raw, other = (Document(notebook(*each).encode()) for each in (old, new))
    assert with_cells(raw, cells_of(raw)) == raw
    assert ["".join(each["source"]) for each in json.loads(with_cells(raw, cells_of(other)).data)["cells"]] == new
