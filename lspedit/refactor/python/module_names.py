"""How code uses a Python module's top-level names: from inside the module, and from other files."""

import re
from collections.abc import Iterator
from posixpath import basename
from typing import Literal, NamedTuple

from tree_sitter import Node

from lspedit.documents.search import files_containing
from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.python.module_move import is_python
from lspedit.refactor.python.modules import Modules, module_imports
from lspedit.refactor.python.resolver import location_of, module_holding
from lspedit.refactor.python.statements import statements_in
from lspedit.syntax.names.ancestry import Ancestry, text_of
from lspedit.syntax.names.occurrences import Occurrence, ancestry_at, find_occurrences, offsets_of
from lspedit.text.document import EMPTY, Document, readable

WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")
"""One that may be a name, and is no member."""
_PROMPT = re.compile(rb"\s*(>>>|\.\.\.) ")
_TAKES_QUOTED_TYPES = re.compile(r"(^|\.)(cast|TypeVar|NewType|ForwardRef|TypedDict|NamedTuple|eval|exec)$")
_OBJECT_BEFORE = re.compile(rb"""\(\s*([\w.]+),\s*["']\Z""")
_DOTTED_BEFORE = re.compile(rb"(?:\w+\.)*\w+(?=[.:]\Z)")

Time = Literal["loading", "running", "typing"]
"""When a use needs its name: while the module loads, once it has loaded, or only for a type checker."""
Uses = list[tuple[Occurrence, Time]]


def own_uses(path: str, document: Document, name: str) -> Iterator[tuple[Occurrence, Time]]:
    """Where a module uses or rebinds a name of its top level. Its imports of the name are left out."""
    is_postponed = any(
        str(each.source) == "__future__" and "annotations" in (item.name for item in each.items)
        for each in statements_in(path, document)
    )
    imports = [range(each.start, each.end) for each in statements_in(path, document)]
    for each in find_occurrences(path, document, name):
        ancestry = ancestry_at(path, document, each.start)
        before, after = document.data[each.start - 1 : each.start], document.data[each.end : each.end + 1]
        if each.role in ("string", "comment"):
            if before != b"." and _is_code_in_text(document, each, ancestry, before + after):
                yield each, "typing" if _is_in_signature(ancestry) else "running"
        elif each.binding and not each.binding.labels and not any(each.start in span for span in imports):
            if is_postponed and _is_in_signature(ancestry):
                yield each, "typing"
            else:
                is_later = ancestry.enclosing_function() or (is_postponed and _is_in_annotation(ancestry))
                yield each, "running" if is_later else "loading"


def _is_code_in_text(document: Document, each: Occurrence, ancestry: Ancestry, beside: bytes) -> bool:
    """A doctest, or a type in quotes."""
    if _PROMPT.match(document.line(each.line)):
        return beside[:1] not in b"'\""
    if each.role == "comment":
        return False
    holders = [outer.node for outer in ancestry.outward() if outer.node.type in ("subscript", "generic_type")]
    if any(text_of(node).partition("[")[0].endswith("Literal") for node in holders):
        return False
    is_alias = any(text_of(node).partition("[")[0].rpartition(".")[2][:1].isupper() for node in holders)
    return _is_in_annotation(ancestry) or is_alias or _TAKES_QUOTED_TYPES.search(ancestry.callee()) is not None


def _is_in_annotation(ancestry: Ancestry) -> bool:
    return any(outer.node.type == "type" for outer in ancestry.outward())


def _is_in_signature(ancestry: Ancestry) -> bool:
    """A library may evaluate the annotations of a class's fields, or of a function that it decorates."""
    function = next((outer.node for outer in ancestry.outward() if outer.node.type == "function_definition"), None)
    is_plain = function is not None and function.parent is not None and function.parent.type != "decorated_definition"
    return _is_in_annotation(ancestry) and (is_plain or (not function and bool(ancestry.enclosing_function())))


class OutsideUse(NamedTuple):
    """`start` is that of the module's name, or of the name itself where the module is named apart."""

    path: str
    start: int
    end: int
    way: Literal["import", "attribute", "store", "dotted", "looked up"]


def outside_uses(snapshot: Snapshot, modules: Modules, home: str, name: str) -> Iterator[OutsideUse]:
    """Where other files take a name from one module, or may."""
    module = basename(location_of(modules.absolute(home)))
    for path in files_containing(snapshot, name.encode()):
        document = snapshot.document(path) or EMPTY
        is_near = module.encode() in document.data or home.endswith("__init__.py")
        for each in find_occurrences(path, document, name) if is_near else ():
            if use := _outside_use(modules, home, module, document, each):
                yield use


def _outside_use(modules: Modules, home: str, module: str, document: Document, each: Occurrence) -> OutsideUse | None:
    path, data = each.path, document.data
    statements = statements_in(path, document) if is_python(path) else ()
    if each.role in ("import", "original"):
        is_from_home = modules.file_of(module_holding(each, "", statements), path) == home
        return OutsideUse(path, each.start, each.end, "import") if is_from_home else None
    if each.role == "member":
        receiver = (ancestry := ancestry_at(path, document, each.start)).receiver()
        if receiver and _is_module(modules, home, path, document, receiver):
            is_store = any(outer.slot.endswith("assignment.left") for outer in ancestry.ancestors[-2:-1])
            return OutsideUse(path, receiver.start_byte, each.end, "store" if is_store else "attribute")
        return None
    if each.role not in ("string", "comment"):
        return None
    lead = data[max(document.line_start(each.line), each.start - 200) : each.start]
    if (dotted := _DOTTED_BEFORE.search(lead)) and dotted[0].split(b".")[-1] == module.encode():
        return OutsideUse(path, each.start - len(dotted[0]) - 1, each.end, "dotted")
    if re.search(rb"from [\w.]*\b%b import [\w, (]*\Z" % re.escape(module.encode()), lead):
        return OutsideUse(path, each.start, each.end, "looked up")
    if not statements or each.role != "string" or lead[-1:] not in b"'\"" or data[each.end : each.end + 1] != lead[-1:]:
        return None
    holder = _OBJECT_BEFORE.search(data, max(each.start - 200, 0), each.start)
    is_on_module = holder and modules.file_of(module_holding(each, readable(holder[1]), statements), path) == home
    # A package that loads its modules late has a table of names and modules.
    quoted = (data[start - 1 : start] in b".'\"" for start in offsets_of(document, module.encode()) if start)
    is_in_table = path.endswith("__init__.py") and path != home and b"__getattr__" in data and any(quoted)
    return OutsideUse(path, each.start, each.end, "looked up") if is_on_module or is_in_table else None


def _is_module(modules: Modules, home: str, path: str, document: Document, receiver: Node) -> bool:
    """By its file's imports, and not by a variable that is spelled like one."""
    use, dotted = Occurrence(path, 0, 0, 0, "member"), text_of(receiver)
    if modules.file_of(module_holding(use, dotted, statements_in(path, document)), path) != home:
        return False
    same = find_occurrences(path, document, dotted.partition(".")[0])
    binding = next((each.binding for each in same if each.start == receiver.start_byte), None)
    spans = [range(each.start, each.end) for each in statements_in(path, document)]
    return all(any(each.start in span for span in spans) for each in same if each.declares and each.binding == binding)


def star_importers(snapshot: Snapshot, modules: Modules, home: str) -> Iterator[str]:
    for path in files_containing(snapshot, b"import *", is_python):
        placed = module_imports(path, snapshot.document(path) or EMPTY, None)
        starred = (each.statement for each in placed if each.statement.items[0].name == "*")
        if any(modules.file_of(statement.source, path) == home for statement in starred):
            yield path
