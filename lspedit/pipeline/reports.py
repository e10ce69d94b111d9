"""The result of a proposal that was previewed, applied, or found to change nothing."""

from collections.abc import Iterable

from msgspec.structs import replace

from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.results import UNISSUED_TAG, File, Place, Problem, Result
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import Renumbering, backward, changed_lines, forward, named_lines
from lspedit.text.document import readable
lazy from lspedit.documents.commit.transaction import Committed
lazy from lspedit.documents.withheld import withheld
lazy from lspedit.text.unified import unified

_LONGEST_ROW = 400
_SPANS_NAMED = 5


def rows_of(*lists: Iterable[Place] | None) -> list[Place]:
    return [row for rows in lists for row in rows or ()]


def move_forward(rows: Iterable[Place], change: Change) -> None:
    """Renumber rows from before a change to after it."""
    _move(rows, forward(change))


def move_back(rows: Iterable[Place], change: Change) -> None:
    _move(rows, backward(change))


def _move(rows: Iterable[Place], renumbered: Renumbering) -> None:
    for row in rows:
        row.path, row.line = renumbered(row.path, row.line)


def fill_rows(call: Call, result: Result) -> None:
    """Give each row its line's text from `call.snapshot`, and a tag for that line.

    A row of a withheld file gets neither, and one that does not fit in the answer gets no tag.
    """
    if not (rows := rows_of(result.matches, result.callers, result.unresolved, result.problems, result.mentions)):
        return

    hidden = withheld(call.snapshot, (row.path for row in rows))
    named = {file.path for file in result.files}
    for row in rows:
        if row.path in hidden:
            if isinstance(row, Problem) and row.path not in named:
                row.message = "a problem in a git-ignored file"
        elif document := call.snapshot.document(row.path):
            line = document.line(row.line)
            row.text = (
                readable(line[:_LONGEST_ROW]).rstrip("\ufffd") + "…" if len(line) > _LONGEST_ROW else readable(line)
            )
            row.tag = UNISSUED_TAG
    to_tag = [row for row in (call.limit.rows_shown(result) if call.limit else rows) if row.tag]
    for row in rows:
        row.tag = None
    if to_tag:
        _tag_rows(call, to_tag)


def _tag_rows(call: Call, rows: list[Place]) -> None:
    by_path: dict[str, list[Place]] = {}
    for row in rows:
        by_path.setdefault(row.path, []).append(row)
    with call.store.transaction():
        for path, places in by_path.items():
            document = call.document(path)
            whole = ((row.line, row.line) for row in places if len(document.line(row.line)) <= _LONGEST_ROW)
            tag = call.tag(path, document, Coverage(whole))
            for row in places:
                row.tag = tag


def unchanged(call: Call, proposal: Proposal) -> Result:
    result = Result("unchanged", message="\n".join(proposal.notes) or None, files=_idle_files(call, proposal))
    _give_rows(call, proposal, result)
    return result


def previewed(call: Call, proposal: Proposal, change: Change, plan: str) -> Result:
    result = Result("preview", message="\n".join(proposal.notes) or None, plan=plan)
    result.files = [_entry(call, file) for file in change.files]
    add_diffs(change, result)
    move_back(rows_of(proposal.callers, proposal.problems), change)
    _give_rows(call, proposal, result)
    return result


def applied(call: Call, proposal: Proposal, change: Change, done: Committed) -> Result:
    message = "\n".join([*done.notes, *proposal.notes]) or None
    files = [_entry(call, file) for file in change.files]
    files.sort(key=lambda entry: entry.where != "buffer")
    if done.partial:
        files = [entry for entry in files if entry.where == "buffer"]
    return Result("partial" if done.partial else "applied", message=message, files=files, id=done.id)


def add_diffs(change: Change, result: Result) -> None:
    files = {file.final_path: file for file in change.files}
    for entry in result.files:
        if file := files.get(entry.path):
            entry.diff = unified(file)


def add_tags(call: Call, proposal: Proposal, change: Change, result: Result) -> None:
    """Give each file of an applied change the tag to go on with."""
    proposed = {file.path: file for file in proposal.change.files}
    entries = {entry.path: entry for entry in result.files}
    for file in change.files:
        if file.after:
            entry, known = entries[file.final_path], _known(call, proposal, proposed[file.path], file)
            if known or not proposal.handling.is_brief:
                entry.tag = call.tag(file.final_path, file.after, known)
            if file.path in proposal.coverage:
                written = Coverage((hunk.new_start, hunk.new_end - 1) for hunk in named_lines(file))
                entry.lines = str(written) if 0 < len(written.spans) <= _SPANS_NAMED else None
    result.files += _idle_files(call, proposal)


def add_rows(call: Call, proposal: Proposal, change: Change, result: Result) -> None:
    move_forward(rows_of(proposal.unresolved, proposal.mentions), change)
    _give_rows(replace(call, snapshot=call.snapshot.after(change)), proposal, result)


def _entry(call: Call, file: FileChange) -> File:
    remark = "deleted" if file.deleted else file.moved_to and f"moved from {file.path}"
    return File(file.final_path, where=call.snapshot.where(file.path), message=remark)


def _idle_files(call: Call, proposal: Proposal) -> list[File]:
    return [
        File(file.path, call.tag(file.path, file.before, _known(call, proposal, file, file)))
        for file in proposal.change.files
        if file.is_idle and file.before and file.before == call.snapshot.document(file.path)
    ]


def _known(call: Call, proposal: Proposal, proposed: FileChange, landed: FileChange) -> Coverage:
    """The lines of the new version that the caller has seen or written."""
    if (known := proposal.coverage.get(proposed.path)) is None:
        seen = call.reader.coverage(landed.path, landed.before) if landed.before else Coverage()
        return seen.after(landed, is_author=False) if seen else seen
    if proposed.after and landed.after and proposed.before != landed.before:
        return known.outside(changed_lines(proposed.after, landed.after))
    return known


def _give_rows(call: Call, proposal: Proposal, result: Result) -> None:
    result.callers, result.problems = proposal.callers, proposal.problems
    result.unresolved, result.mentions = proposal.unresolved, proposal.mentions
    for note in proposal.unchecked:
        result.add_note(note)
    fill_rows(call, result)
