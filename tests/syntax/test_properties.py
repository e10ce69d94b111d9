"""Any mix of block ops in one container gives what a list would."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from lspedit.syntax.blocks.edits import BlockOp, block_edits
from lspedit.syntax.blocks.find import find_block
from lspedit.syntax.parsing import parse
from lspedit.text.change import in_order
from lspedit.text.document import Document

FATES = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from(["keep", "replace", "delete"]), st.integers(0, 2)),
    min_size=1,
    max_size=4,
)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def applied(path, text, fates, written):
    """The text after each `k{n}` has met its fate, and the names that it should then hold."""
    parsed, ops, names = parse(path, Document(text.encode())), [], []
    for index, (before, fate, after) in enumerate(fates):
        block = find_block(parsed, f"#k{index}")
        steps = [*["insert_before"] * before, fate, *["insert_after"] * after]
        for step, kind in enumerate(steps):
            name = block.name if kind == "keep" else f"n{index}_{step}"
            names += [name] * (kind != "delete")
            ops += [BlockOp(kind, block, written % name)] * (kind != "keep")
    edits = [edit for result in block_edits(parsed, ops) for edit in result.edits]
    return parsed.document.edited(in_order(path, parsed.document, edits)).data.decode(), names


@quick
@given(FATES, st.sampled_from([None, 2, "\t"]), st.sampled_from(['"%s": 0', '"%s": 0,']))
def test_json_keys(fates, indent, written):
    before = json.dumps({f"k{index}": 0 for index in range(len(fates))}, indent=indent)
    after, names = applied("a.json", before, fates, written)
    assert list(json.loads(after)) == names
    assert not names or after == json.dumps(dict.fromkeys(names, 0), indent=indent)


@quick
@given(FATES, st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_python_methods(fates, newline, ends_open):
    def source(names):
        body = "\n".join(f"    def {name}(self):\n        pass\n" for name in names) or "    pass\n"
        return f"class A:\n{body}"[: -1 if ends_open else None].replace("\n", newline)

    after, names = applied("a.py", source(f"k{n}" for n in range(len(fates))), fates, "def %s(self):\n    pass")
    assert after == source(names)
