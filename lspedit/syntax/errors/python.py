"""Python's own parser as the judge: its grammar accepts bad indentation, and flags some valid code."""

import re
import warnings
from _ast import PyCF_ALLOW_TOP_LEVEL_AWAIT, PyCF_ONLY_AST
from bisect import bisect_right
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from tree_sitter import Node

from lspedit.limits import PARSE_BYTES
from lspedit.syntax import tokens
from lspedit.syntax.differences import differences, moved
from lspedit.syntax.parsing import Parsed, parse, parse_after
from lspedit.syntax.tokens import Span
from lspedit.text.change import FileChange
from lspedit.text.document import EMPTY, Document, readable

_FILE_NAME = "<lspedit>"
_RUN_BYTES = 50_000
_TOP_DEFINITION = re.compile(rb"\n\r?\n(?=def |class |async def |@)")
_TOP_STATEMENT = re.compile(
    rb"\n(?=[A-Za-z_])(?!(?:else|elif|except|finally|def|class|async)\b)|" + _TOP_DEFINITION.pattern
)
_OTHER_LINE = re.compile(r" \(detected.*| on line \d+")


class Fault(NamedTuple):
    line: int
    message: str


def new_python_errors(file: FileChange) -> list[tuple[int, str]]:
    # Parsing the old text first makes the second parse incremental, and other checks need both.
    before, after = parse(file.final_path, file.before or EMPTY), parse_after(file)
    if before is None or after is None:
        return _without_tree(file)
    changes = differences(file)
    regions: dict[Span, Span] = {}
    covered = -1
    for change in changes:
        if change.end >= covered:
            region = _statements_around(after, change.start, change.end)
            regions[region], covered = (change.old_start, change.old_end), region[1]
    future = after.source.rfind(b"\nfrom __future__ ") + 1
    if future and changes and changes[0].start <= future:
        # Only the whole head of the file shows whether such an import still comes first.
        head = after.document.start, _statements_around(after, future, future)[1]
        regions.setdefault(head, (changes[0].old_start, changes[0].old_end))
    faults = {region: fault for region in regions if (fault := _fault(after, *region))}
    if not faults and (before.root.has_error or not after.root.has_error):
        return []
    whole = _fault(after, after.document.start, len(after.source))
    if whole is None:
        return []
    if _fault(before, before.document.start, len(before.source)) is None:
        return [whole]
    found: list[tuple[int, str]] = []
    for region, fault in faults.items():
        old = _fault(before, *_statements_around(before, *regions[region]))
        if old is None or _is_another(before, old, after, fault, file):
            found.append(fault)
    return found


def _without_tree(file: FileChange) -> list[tuple[int, str]]:
    """In a file too large for the grammar, the lines at the margin show where to cut."""
    before, after = file.before or EMPTY, file.after or EMPTY
    changes = differences(file)
    fault = _fault_near(after, [(change.start, change.end) for change in changes])
    return [fault] if fault and not _fault_near(before, [(each.old_start, each.old_end) for each in changes]) else []


def _cuts(document: Document) -> list[int]:
    """Where runs of whole statements begin, and the last one ends. A definition is the surer sign of one."""
    data, cuts = document.data, [document.start]
    while True:
        earliest = cuts[-1] + _RUN_BYTES
        found = _TOP_DEFINITION.search(data, earliest, earliest + _RUN_BYTES) or _TOP_STATEMENT.search(data, earliest)
        if not found:
            return [*cuts, len(data)]
        cuts.append(found.end())


def has_overlong_statement(document: Document) -> bool:
    """Python's parser needs hundreds of times the size of what it reads, so such a statement is not checked."""
    return len(document.data) > PARSE_BYTES and any(
        end - start > PARSE_BYTES for start, end in pairwise(_cuts(document))
    )


def _fault_near(document: Document, spans: list[Span]) -> Fault | None:
    def fault_in(start: int, end: int) -> Fault | None:
        return _compile(document.data[start:end]) if end - start <= PARSE_BYTES else None

    cuts = _cuts(document)
    for index, (start, end) in enumerate(pairwise(cuts)):
        if any(first <= end and start <= last for first, last in spans) and fault_in(start, end):
            # A cut inside a string may be the cause, so the runs on both sides are taken along.
            start, end = cuts[max(index - 1, 0)], cuts[min(index + 2, len(cuts) - 1)]
            if fault := fault_in(start, end):
                line = min(fault.line + document.line_at(start) - 1, document.line_count)
                return Fault(line, _OTHER_LINE.sub("", fault.message))
    return None


def _is_another(before: Parsed, old: Fault, after: Parsed, new: Fault, file: FileChange) -> bool:
    """Whether a fault stands on an edited line, above an old one that the change left alone."""
    changes, line_at = differences(file), after.document.line_at
    old_line = line_at(moved(changes, before.document.line_start(old.line), is_end=False))
    is_edited = any(line_at(change.start) <= new.line <= line_at(change.end) for change in changes)
    is_untouched = before.document.line(old.line) == after.document.line(old_line)
    return is_edited and is_untouched and new.line < old_line and new.message != old.message


def _statements_around(parsed: Parsed, start: int, end: int) -> Span:
    """The whole lines of the methods, or else top-level statements, that a difference can have broken."""
    source = parsed.source
    above = tokens.code_before(parsed, start)
    if source[above - 1 : above] in (b":", b"\\"):
        start = max(above - 1, 0)
    region, container = (parsed.document.start, len(source)), parsed.root
    while True:
        statements = container.named_children
        first = max(bisect_right(statements, start, key=attrgetter("start_byte")) - 1, 0)
        last = max(bisect_right(statements, end, key=attrgetter("start_byte")), first + 1)
        if not statements or (container != parsed.root and start < statements[0].start_byte):
            return region
        indent = b"" if container == parsed.root else tokens.indent_at(parsed, statements[0].start_byte)
        while first >= 0 and not _starts_statement(parsed, statements[first], indent, start):
            first -= 1
        while last < len(statements) and not _starts_statement(parsed, statements[last], indent, len(source)):
            last += 1
        if first < 0 and container != parsed.root:
            return region
        top = tokens.line_start(parsed, statements[first].start_byte) if first >= 0 else region[0]
        region = top, tokens.line_start(parsed, statements[last].start_byte) if last < len(statements) else region[1]
        code = [node for node in statements[max(first, 0) : last] if not node.is_extra or node.is_error]
        body = _class_body(code[0]) if len(code) == 1 and not code[0].has_error else None
        if body is None:
            return region
        container = body


def _starts_statement(parsed: Parsed, node: Node, indent: bytes, limit: int) -> bool:
    start = node.start_byte
    return not node.is_extra and start <= limit and parsed.source[tokens.line_start(parsed, start) : start] == indent


def _class_body(statement: Node) -> Node | None:
    definition = statement.child_by_field_name("definition") or statement
    return definition.child_by_field_name("body") if definition.type == "class_definition" else None


def _fault(parsed: Parsed, start: int, end: int) -> Fault | None:
    """The first error in some whole lines. They are taken in runs of statements, since a whole AST is large."""
    cuts = [start]
    if end - start > _RUN_BYTES:
        for node in parsed.root.named_children:
            if cuts[-1] + _RUN_BYTES < node.start_byte and _starts_statement(parsed, node, b"", end - 1):
                cuts.append(node.start_byte)
    for index, (first, last) in enumerate(pairwise([*cuts, end])):
        if fault := _fault_in(parsed, first, last):
            # The cut may be the cause, if the grammar misread the code around it.
            return fault if len(cuts) == 1 else _fault_in(parsed, cuts[max(index - 1, 0)], end)
    return None


def _fault_in(parsed: Parsed, start: int, end: int) -> Fault | None:
    text = parsed.source[start:end]
    opening = b"if 1:\n" if start > parsed.document.start and text[:1] in (b" ", b"\t") else b""
    fault = _compile(opening + text)
    if fault is None:
        return None
    line = fault.line + parsed.document.line_at(start) - 1 - bool(opening)
    message = fault.message if start <= parsed.document.start else _OTHER_LINE.sub("", fault.message)
    return Fault(max(min(line, parsed.document.line_count), 1), message)


def _compile(source: bytes) -> Fault | None:
    warnings.filterwarnings("ignore", module=_FILE_NAME)
    try:
        # A byte that is not UTF-8 is a letter in the file's own encoding.
        text = readable(source).replace("\ufffd", "x")
        # Only the compiler sees a `return` outside its function, but its time can grow with the square of the size.
        flags = PyCF_ALLOW_TOP_LEVEL_AWAIT if len(source) < 4 * _RUN_BYTES else PyCF_ONLY_AST
        compile(text, _FILE_NAME, "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        return Fault(error.lineno or 1, error.msg)
    except ValueError, RecursionError, MemoryError:
        return Fault(1, "Python cannot parse this: it nests too deep, or holds a NUL")
    return None
