"""Runs `scenarios/LANGUAGE.txt`, each scenario also with CRLF, CR, a BOM and no final newline.

=== title                 starts a scenario; the file's text follows
--- replace AT [drop]     an op, followed by its content; also delete, before and after
--- gives                 the text afterwards
--- refused CODE          a part of the message
--- blocks                every block, as "kind path first-last"
"""

import re
from pathlib import Path

import pytest

from lspedit.results import Refusal
from lspedit.syntax.blocks.edits import BlockOp, block_edits
from lspedit.syntax.blocks.find import find_block, walk
from lspedit.syntax.errors.check import new_errors
from lspedit.syntax.languages import all_languages, language_named
from lspedit.syntax.parsing import parse
from lspedit.text.change import FileChange, in_order
from lspedit.text.document import Document

FOLDER = Path(__file__).parent / "scenarios"
KINDS = {"replace": "replace", "delete": "delete", "before": "insert_before", "after": "insert_after"}
SAVED_AS = {
    "lf": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "open end": lambda text: text.removesuffix("\n"),
}


def scenarios():
    for file in sorted(FOLDER.glob("*.txt")):
        path = language_named(file.stem).patterns[0].replace("*", "sample")
        for scenario in re.split(r"(?m)^=== ", file.read_text(encoding="utf-8"))[1:]:
            (title, before), *steps = (part.split("\n", 1) for part in re.split(r"(?m)^--- (?=[a-z])", scenario))
            yield pytest.param(path, before, steps, id=f"{file.stem}: {title}")


def edited(parsed, steps):
    ops = []
    for line, content in steps:
        kind, at = line.removesuffix(" drop").split(" ", 1)
        block = find_block(parsed, int(at) if at.isdigit() else at)
        ops.append(BlockOp(KINDS[kind], block, content, keep=not line.endswith(" drop")))
    edits = [edit for result in block_edits(parsed, ops) for edit in result.edits]
    file = FileChange(parsed.path, parsed.document, in_order(parsed.path, parsed.document, edits))
    return file.after.data.decode(), new_errors(file)


@pytest.mark.parametrize(("path", "before", "steps"), list(scenarios()))
def test_scenario(path, before, steps):
    *ops, (outcome, expected) = steps
    for style, saved in SAVED_AS.items():
        parsed = parse(path, Document(saved(before).encode()))
        if outcome == "blocks":
            rows = [f"{block.kind} {block.path} {block.first_line}-{block.last_line}" for block in walk(parsed)]
            assert rows == expected.splitlines(), style
        elif outcome == "gives":
            assert edited(parsed, ops) == (saved(expected), []), style
        else:
            with pytest.raises(Refusal) as caught:
                edited(parsed, ops)
            assert f"refused {caught.value.code}" == outcome, style
            assert expected.strip() in caught.value.message, style


def test_every_language_has_scenarios():
    assert {file.stem for file in FOLDER.glob("*.txt")} == {language.name for language in all_languages()}
