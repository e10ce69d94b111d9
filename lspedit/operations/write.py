"""`write`: each section's ops become one file's part of a change."""

import os
import re
from functools import partial

from lspedit.arguments import (
    Append,
    CreateFile,
    Delete,
    DeleteFile,
    MoveFile,
    Op,
    Prepend,
    Replace,
    RestoreFile,
    Section,
    Write,
)
from lspedit.limits import FILES_PER_CHANGE, OPS_PER_SECTION
from lspedit.operations.section import SectionEdits
from lspedit.pipeline.call import Call, Receipt, line_now
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.pipeline.staleness import current_receipt, stale
from lspedit.results import Refusal
from lspedit.syntax.errors.check import is_past_checking
from lspedit.text.change import Change, FileChange
from lspedit.text.coverage import Coverage
from lspedit.text.diff import between, edited_lines
from lspedit.text.document import EMPTY
from lspedit.text.encodings import refuse_binary
from lspedit.text.notebook import is_notebook, is_raw
lazy from lspedit.refactor.move.importers import with_importers

_HEADER = re.compile(r"(.+)#([0-9a-f]{12})")


def run(call: Call, arguments: Write) -> Proposal:
    if len(arguments.edits) > FILES_PER_CHANGE or any(
        len(section.ops) > OPS_PER_SECTION for section in arguments.edits
    ):
        limits = f"{FILES_PER_CHANGE:,} sections, of {OPS_PER_SECTION:,} ops each"
        raise Refusal("too_large", f"A write holds at most {limits}. Split it into several calls.")
    proposal = Proposal(Change(), merges=(arguments.on_stale or call.configuration.on_stale) == "merge")
    by_path: dict[str, list[Section]] = {}
    for section in arguments.edits:
        try:
            section = _with_header_split(call, section)
            by_path.setdefault(call.path(section.path), []).append(section)
        except Refusal as refusal:
            proposal.refusals.append(refusal.about(section.path))
    files: dict[str, FileChange] = {}
    for path, sections in by_path.items():
        try:
            file = _file_change(call, path, sections, proposal)
            if file.final_path in files or (file.moved_to and file.moved_to in by_path):
                raise Refusal("overlap", f"Two sections both write {file.final_path}. Give each file its own path.")
            files[file.final_path] = file
        except Refusal as refusal:
            proposal.refusals.append(refusal.about(path))
    proposal.change = Change(tuple(files.values()))
    if any(file.moved_to for file in files.values()):
        proposal = _with_importers(call, proposal, arguments)
    proposal.handling = Handling(counts_races=True, lists_callers=arguments.check, shows_diff=arguments.diff)
    return proposal


def _with_header_split(call: Call, section: Section) -> Section:
    """Callers often give a read's whole `path#TAG` as the path, where an append would make a file of that name."""
    header = _HEADER.fullmatch(section.path)
    if not header or os.path.lexists(call.root.spelled(section.path, call.cwd)):
        return section
    return Section(path=header[1], tag=section.tag or header[2], ops=section.ops)


def _file_change(call: Call, path: str, sections: list[Section], proposal: Proposal) -> FileChange:
    ops = [op for section in sections for op in section.ops]
    receipt = _receipt(call, path, sections, ops)
    before = receipt and receipt.document
    if sections[0].path.endswith(("/", os.sep)):
        raise Refusal("invalid", f"{sections[0].path} names a folder. Name a file; its folders are made as needed.")
    try:
        if before:
            refuse_binary(path, before)
        file = _whole_file_change(call, path, receipt, sections, ops)
        if file is None:
            file = _edited(call, path, receipt, ops, proposal)
    except Refusal:
        # On an old version the op's own complaint would mislead.
        if before and before != call.snapshot.document(path):
            raise stale(call, path, before) from None
        raise
    return file


def _receipt(call: Call, path: str, sections: list[Section], ops: list[Op]) -> Receipt | None:
    """The version that the ops refer to, or None for a new file."""
    if is_notebook(path) and sections[0].tag and is_raw(path, call.receipt(path, sections[0].tag).document):
        call.snapshot.keep_raw(path)
    exists = call.snapshot.document(path) is not None
    drafted = call.draft and call.draft.file(path)
    if exists and any(isinstance(op, CreateFile) for op in ops):
        raise Refusal("exists", f"{path} exists. Read it, and edit it under its tag.")
    if drafted and drafted.before is None and drafted.after:
        return Receipt(drafted.after, Coverage([(1, drafted.after.line_count)]))
    tags = [section.tag for section in sections if section.tag]
    if len(tags) < len(sections):
        if exists:
            raise Refusal("exists", f"{path} exists, so an edit needs its tag. Read it first.")
        if not all(isinstance(op, CreateFile | Append | Prepend | RestoreFile) for op in ops):
            call.document(path)
        return None
    first, *others = (current_receipt(call, path, tag) if call.draft else call.receipt(path, tag) for tag in tags)
    for other in others:
        if other.document != first.document:
            older = other if first.document == call.snapshot.document(path) else first
            raise stale(call, path, older.document)
    return Receipt(first.document, Coverage(span for each in (first, *others) for span in each.coverage.spans))


def _whole_file_change(
    call: Call, path: str, receipt: Receipt | None, sections: list[Section], ops: list[Op]
) -> FileChange | None:
    """The change of a `delete_file` or a `restore_file`, either of which stands alone."""
    if any(isinstance(op, DeleteFile | MoveFile) for op in ops):
        for section in sections:
            if os.path.islink(call.root.spelled(section.path, call.cwd)):
                advice = f"Name {path} to move or delete the file itself; use the shell for the link."
                raise Refusal("invalid", f"{section.path} is a symbolic link. {advice}")
    if len(ops) > 1 and any(isinstance(op, DeleteFile | RestoreFile) for op in ops):
        raise Refusal(
            "overlap", f"{path}: delete_file and restore_file take the whole file. Send no other op with them."
        )
    before = receipt.document if receipt else None
    match ops[0]:
        case DeleteFile():
            return FileChange(path, before, deleted=True)
        case RestoreFile(version):
            return between(path, before, call.receipt(path, version).document)
    return None


def _edited(call: Call, path: str, receipt: Receipt | None, ops: list[Op], proposal: Proposal) -> FileChange:
    base = receipt or Receipt(EMPTY, Coverage())
    section = SectionEdits(path, base, ops, partial(line_now, call, path))
    if (drafted := call.draft and call.draft.file(path)) and drafted.before:
        _refuse_redoing_a_step(drafted, ops, section)
    if section.unseen:
        first, last = section.unseen.spans[0][0], section.unseen.spans[-1][1]
        advice = f"Read {path}#{first}-{last}, passing this tag to add to it, and use the new tag."
        raise Refusal("unseen", f"{path}: the tag does not cover line {section.unseen}. {advice}")
    file = FileChange(path, receipt.document if receipt else None, section.edits, _destination(call, path, ops))
    proposal.notes += section.notes
    if file.edits and is_past_checking(file):
        proposal.notes.append(f"{file.final_path} is too large to parse, so its syntax was not checked.")
    proposal.coverage[path] = base.coverage.after(file, is_author=True)
    return file


def _refuse_redoing_a_step(drafted: FileChange, ops: list[Op], section: SectionEdits) -> None:
    """Line ops name lines as they were before the batch, and block ops as they are now."""
    then = Coverage((op.start, op.end) for op in ops if isinstance(op, Replace | Delete))
    now = Coverage(section.replaced)
    for old_start, old_end, new_start, new_end in edited_lines(drafted) if then or now else ():
        if then.touches(old_start, old_end - 1) or now.touches(new_start, new_end - 1):
            advice = "Put this edit before that step, or quote the new text in replace_text."
            raise Refusal(
                "overlap", f"{drafted.final_path}: an earlier step already changed line {old_start}. {advice}"
            )


def _destination(call: Call, path: str, ops: list[Op]) -> str | None:
    moves = [op.dest for op in ops if isinstance(op, MoveFile)]
    if not moves:
        return None
    if len(moves) > 1:
        raise Refusal("overlap", f"{path} can move to one place only. Send one move_file.")
    destination = call.destination(path, moves[0])
    if destination != path and call.root.is_same(destination, path):
        return destination
    is_taken = os.path.lexists(call.root.spelled(moves[0], call.cwd)) and destination not in call.snapshot.drafts
    if is_taken or moves[0].endswith(("/", os.sep)) or call.snapshot.document(destination):
        raise Refusal(
            "exists", f"{moves[0]} exists or is a folder, and a move replaces nothing. Name a free file path."
        )
    return destination


def _with_importers(call: Call, proposal: Proposal, arguments: Write) -> Proposal:
    own = {file.path: file for file in proposal.change.files}
    proposal.searched = True
    if any(file.before != call.snapshot.document(path) for path, file in own.items()):
        return proposal
    try:
        whole = with_importers(call, proposal.change, arguments.unresolved)
    except Refusal as refusal:
        proposal.refusals.append(refusal)
        return proposal
    whole.refusals += proposal.refusals
    whole.notes += proposal.notes
    for file in whole.change.files:
        if file.path in proposal.coverage and (written := own[file.path].after) and file.after:
            whole.coverage[file.path] = proposal.coverage[file.path].after(
                between(file.path, written, file.after), is_author=False
            )
    return whole
