"""The syntax errors that a change brings into a file."""

import re
from collections import Counter

from tree_sitter import Node

from lspedit.limits import PARSE_BYTES
from lspedit.syntax.differences import Difference, differences, moved
from lspedit.syntax.languages import language_in
from lspedit.syntax.parsing import Parsed, can_parse, parse, parse_after, parse_bytes
from lspedit.syntax.tokens import faults, imbalance
from lspedit.text.change import FileChange
from lspedit.text.document import EMPTY, readable
lazy from lspedit.syntax.errors.data import first_fault
lazy from lspedit.syntax.errors.labels import lost_labels
lazy from lspedit.syntax.errors.python import has_overlong_statement, new_python_errors

_REPORTED = 5


def new_errors(file: FileChange) -> list[tuple[int, str]]:
    """Lines of `file.after`, each with a short message. Old errors never count, wherever they move."""
    language = language_in(file.final_path, file.after)
    if language is None or not file.edits or file.deleted:
        return []
    if language.spec.labels and (lost := lost_labels(file, *language.spec.labels)):
        return lost[:_REPORTED]
    if language.spec.checker == "none":
        return []
    if language.spec.checker == "python":
        return new_python_errors(file)
    if language.spec.checker != "grammar" and file.after and not is_past_checking(file):
        fault = first_fault(language.spec.checker, file.after)
        # These parsers stop at the first error, so beside an old one the grammar judges.
        if fault is None or first_fault(language.spec.checker, file.before or EMPTY) is None:
            return [fault] if fault else []
    return _new_in_grammar(file)


def is_past_checking(file: FileChange) -> bool:
    """Whether only its size keeps a file's syntax from being checked."""
    language = language_in(file.final_path, file.after)
    if language is None or file.after is None:
        return False
    if language.spec.checker == "python":
        return has_overlong_statement(file.after)
    if language.spec.checker == "toml":
        return len(file.after.data) > PARSE_BYTES
    return language.spec.checker == "grammar" and not can_parse(language, file.after.data)


def _new_in_grammar(file: FileChange) -> list[tuple[int, str]]:
    after = parse_after(file)
    strays = _strays(after) if after else []
    if after is None or not (after.root.has_error or strays):
        return []
    before = parse(file.final_path, file.before or EMPTY)
    if before and not before.root.has_error and not after.root.has_error:
        return strays[len(_strays(before)) :][:_REPORTED]
    if before is None or not _new_faults(before, after, differences(file)):
        return []
    # A reused tree may recover from errors in another way than a fresh one, and a refusal must not depend on that.
    return _new_faults(_afresh(before), _afresh(after), differences(file))


def _strays(parsed: Parsed) -> list[tuple[int, str]]:
    """Errors that the grammar lets pass: one `end` too many, taken for a name, or a statement outside any function."""
    allowed, line_at = parsed.spec.top_level, parsed.document.line_at
    outside = [node for node in parsed.root.named_children if node.type not in allowed] if allowed else []
    found = [(line_at(node.start_byte), "a statement outside any function") for node in outside]
    for pattern, kind in parsed.spec.strays.items():
        for each in re.finditer(rb"\n[ \t]*(%b)" % pattern.encode(), b"\n" + parsed.source):
            start, end = each.start(1) - 1, each.end(1) - 1
            node = parsed.root.named_descendant_for_byte_range(start, start + 1)
            if node and kind in (node.type, node.parent and node.parent.type) and node.start_byte == start:
                found.append((line_at(start), f"unexpected `{readable(parsed.source[start:end])}`"))
    return found


def _afresh(parsed: Parsed) -> Parsed:
    tree = parse_bytes(parsed.language, parsed.source) or parsed.tree
    return Parsed(parsed.path, parsed.language, parsed.document, tree, parsed.source)


def _new_faults(before: Parsed, after: Parsed, changes: list[Difference]) -> list[tuple[int, str]]:
    old, new = faults(before.root) if before.source.strip() else [], faults(after.root)
    if not new or not changes:
        return []
    line_at = after.document.line_at
    old_lines = [
        (line_at(moved(changes, fault.start_byte, is_end=False)), line_at(moved(changes, fault.end_byte, is_end=True)))
        for fault in old
    ]
    edited = [(line_at(change.start), line_at(change.end)) for change in changes]
    known = Counter(_line_of(before, fault) for fault in old)
    found = []
    for fault in new:
        lines = line_at(fault.start_byte), line_at(fault.end_byte)
        if known[text := _line_of(after, fault)] > 0:
            known[text] -= 1
        elif not old or (not _meets(lines, old_lines) and _meets((lines[0] - 1, lines[1] + 1), edited)):
            # Beside old errors the parser's recovery shifts, so only what is near an edit can be laid to it.
            found.append(fault)
    written = [lines for lines, change in zip(edited, changes, strict=True) if change.start < change.end]
    # With no more errors than before, and none written over, the parser only stumbles on an old one somewhere else.
    is_displaced = len(new) <= len(old) and not any(_meets(lines, written) for lines in old_lines)
    real = [] if is_displaced else _unexcused(after, found, edited)
    if not real and (found or old) and _may_unbalance(before, after, changes):
        is_unbalanced = imbalance(after, after.root) > imbalance(before, before.root) == 0
        return [(edited[0][0], "a bracket is left without its partner")] if is_unbalanced else []
    return list(dict(_described(after, fault, edited) for fault in reversed(real)).items())[::-1][:_REPORTED]


def _unexcused(parsed: Parsed, found: list[Node], edited: list[tuple[int, int]]) -> list[Node]:
    """Once the grammar has stumbled on valid code, what it finds in the rest of that edit may only follow from that."""
    real, doubted_to = [], 0
    for fault in found:
        line = parsed.document.line_at(fault.start_byte)
        if line <= doubted_to:
            continue
        if _is_excused(parsed, fault):
            doubted_to = next((last for first, last in edited if first <= line <= last), line)
        else:
            real.append(fault)
    return real


def _may_unbalance(before: Parsed, after: Parsed, changes: list[Difference]) -> bool:
    old = b"".join(before.source[change.old_start : change.old_end] for change in changes)
    new = b"".join(after.source[change.start : change.end] for change in changes)
    if after.spec.unpaired and re.search(after.spec.unpaired.encode(), new):
        return False
    return any(old.count(a) - old.count(b) != new.count(a) - new.count(b) for a, b in (b"()", b"[]", b"{}"))


def _meets(lines: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(first <= lines[1] and lines[0] <= last for first, last in others)


def _line_of(parsed: Parsed, fault: Node) -> bytes:
    return parsed.document.line(parsed.document.line_at(fault.start_byte)).strip()[:200]


def _is_excused(parsed: Parsed, fault: Node) -> bool:
    """Whether the lines of a fault hold valid code that the grammar is known to stumble on."""
    text = parsed.source[fault.start_byte : fault.end_byte]
    if parsed.spec.excused_text and re.fullmatch(parsed.spec.excused_text.encode(), text):
        return True
    if not parsed.spec.excused:
        return False
    document = parsed.document
    first, last = document.line_at(fault.start_byte), document.line_at(fault.end_byte)
    pattern = re.compile(parsed.spec.excused.encode())
    start, end = document.line_start(max(first - 1, 1)), document.line_start(last + 2)
    own_start, own_end = document.line_start(first), document.line_end(last)
    return any(
        each.end() >= own_start and each.start() <= own_end for each in pattern.finditer(parsed.source, start, end)
    )


def _described(parsed: Parsed, fault: Node, edited: list[tuple[int, int]]) -> tuple[int, str]:
    document = parsed.document
    first, last = (min(document.line_at(offset), max(document.line_count, 1)) for offset in fault.byte_range)
    if fault.is_missing:
        return first, f"missing {fault.type}" if fault.is_named else f"missing `{fault.type}`"
    text = readable(parsed.source[fault.start_byte : fault.end_byte][:200]).strip()
    if first == last and text and fault.is_error:
        return first, f"unexpected `{text[:40]}`"
    line = next((max(start, first) for start, end in edited if start <= last + 1 and first <= end), first)
    line = min(line, max(document.line_count, 1))
    return line, "invalid syntax" if first == last else f"lines {first}-{last} do not parse"
