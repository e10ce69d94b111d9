"""What a change must not do: touch some files at all, or write and drop some text unless `allow` lifts the guard."""

import os
from collections.abc import Iterator

from lspedit.documents.disk import refuse_oversize
from lspedit.documents.private import refuse_private
from lspedit.documents.protection import protection
from lspedit.pipeline.call import Call
from lspedit.pipeline.overwrite import overwrite
from lspedit.pipeline.proposal import Proposal
from lspedit.results import Refusal
from lspedit.syntax.errors.check import new_errors
from lspedit.syntax.errors.placeholders import placeholders
from lspedit.system.paths import is_reserved
from lspedit.text.change import Change, FileChange
from lspedit.text.document import readable
from lspedit.text.encodings import damage, encoded, refuse_binary
from lspedit.text.notebook import is_notebook
from lspedit.text.numbered import numbered_lines
from lspedit.text.wording import listed_lines

REWRITE_SHARE = 0.8
REWRITE_LINES = 150


def guard_refusals(call: Call, proposal: Proposal, change: Change) -> Iterator[Refusal]:
    """Every reason not to apply a proposal's change, which is given on the current versions."""
    for file in change.files:
        try:
            found = _found_in(call, proposal, file, change)
        except Refusal as refusal:
            found = [refusal]
        lifted = proposal.handling.allowed.get(file.path, ())
        yield from (each.about(file.path) for each in found if each and each.code not in lifted)


def _found_in(call: Call, proposal: Proposal, file: FileChange, change: Change) -> list[Refusal | None]:
    handling = proposal.handling
    if handling.only_losses:
        return [overwrite(call, file, change), placeholder(file)]
    check_file(call, file, handling.restores)
    if handling.restores:
        return []
    retyped = rewrite(file) if file.path in proposal.coverage else None
    (stored,) = call.snapshot.to_store(Change((file,))).files if is_notebook(file.path) else (file,)
    return [
        retyped,
        overwrite(call if stored is file else call.on_stored_files(), stored, change),
        placeholder(file),
        syntax(file),
    ]


def check_file(call: Call, file: FileChange, restores: bool) -> None:
    for path in {file.path, file.final_path}:
        if is_reserved(path):
            raise Refusal("invalid", f"Windows does not take {path} for a file's name. Use another path.")
        if reason := protection(path, file.before, call.configuration, restores=restores):
            raise Refusal("protected", reason)
        if call.root.absolute(path).startswith(call.snapshot.state_folder + os.sep):
            raise Refusal("protected", f"{path} is part of lspedit's own state. Use `history` or `lspedit forget`.")
    if file.before and not restores and (file.edits or not file.moved_to):
        refuse_binary(file.path, file.before)
    if file.after is None:
        return
    refuse_private(file.final_path, call.configuration, file.after.data)
    refuse_oversize(file.final_path, len(file.after.data))
    encoding = call.configuration.encoding_of(file.final_path)
    encoded(file.final_path, file.after, encoding)
    if any(b"\0" in edit.new for edit in file.edits):
        raise Refusal("not_text", f"{file.path}: the new text holds a NUL character. Write it as an escape.")
    reason = None if restores or not file.edits else damage(file, encoding)
    # A version from the history is what the file once was, whatever its encoding.
    if reason and not call.store.versions.get(file.after.digest):
        raise Refusal("not_text", reason)


def rewrite(file: FileChange) -> Refusal | None:
    """Text is easily lost when most of a long file is typed again, in one op or in many."""
    before = file.before
    if not before or before.line_count <= REWRITE_LINES or not any(edit.new for edit in file.edits):
        return None
    replaced = sum(len(before.lines_within(start, end)) for start, end, _ in file.edits)
    if replaced < REWRITE_SHARE * before.line_count:
        return None
    advice = "Text is easily lost that way. Edit only the lines or blocks that change."
    return Refusal("rewrite", f"{file.path}: this replaces {replaced} of {before.line_count} lines. {advice}")


def syntax(file: FileChange) -> Refusal | None:
    if not (errors := file.after and file.edits and new_errors(file)):
        return None
    rows = listed_lines((line, f"{message}: {readable(file.after.line(line)).strip()}") for line, message in errors)
    return Refusal(
        "syntax", f"{file.final_path} would get a syntax error (lines as after the edit):{rows}\nCorrect the edit."
    )


def placeholder(file: FileChange) -> Refusal | None:
    if numbered := numbered_lines(file):
        return Refusal(
            "placeholder",
            f"{file.final_path}: the new lines carry the numbers of a read:{listed_lines(numbered)}\n"
            "Send them without their `N:` prefixes.",
        )
    if not (comments := file.before and file.edits and placeholders(file)):
        return None
    return Refusal(
        "placeholder",
        f"{file.final_path}: a stand-in would take the place of code:{listed_lines(comments)}\n"
        "Write that code out, or edit only the lines that change.",
    )
