"""`move`: a file, a whole folder, or some definitions, with all that imports them."""

import os
import posixpath
from collections.abc import Iterator

from lspedit.arguments import Move, Rename
from lspedit.limits import FILES_PER_CHANGE
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.move.definitions import propose_move
from lspedit.refactor.move.file_references import move_rules
from lspedit.refactor.move.importers import with_importers
from lspedit.refactor.rename.first_step import as_references, renamed_first
from lspedit.results import Place, Refusal
from lspedit.syntax.blocks.find import blocks
from lspedit.syntax.parsing import parse
from lspedit.text.change import Change, FileChange
from lspedit.text.compose import composed


def run(call: Call, arguments: Move) -> Proposal:
    if arguments.at is not None:
        return propose_move(call, arguments, [arguments.at] if isinstance(arguments.at, str) else arguments.at)
    if arguments.reexport:
        raise Refusal("invalid", "`reexport` is for definitions. Name them in `at`, or leave it out.")
    source = call.path(arguments.path)
    dest = call.destination(source, arguments.dest.rstrip(f"/{os.sep}") or arguments.dest)
    if os.path.islink(call.root.spelled(arguments.path.rstrip("/") or ".", call.cwd)):
        raise Refusal("invalid", f"{arguments.path} is a symbolic link. Name {source}, or use the shell for the link.")
    if arguments.dest.endswith(("/", os.sep)) and (dest == source or not call.root.is_same(source, dest)):
        dest = posixpath.normpath(f"{dest}/{posixpath.basename(source)}")
    if source == "." or f"{dest}/".startswith(f"{source}/"):
        raise Refusal("invalid", f"{source} cannot move to itself, or into itself. Name another `dest`.")
    paths = _files_at(call, source)
    if not paths:
        call.document(source)
    if not call.root.is_same(source, dest) and _files_at(call, dest, most=1):
        advice = "Name a free path, or end `dest` with / to move into a folder."
        raise Refusal("exists", f"{dest} exists, and a move replaces nothing. {advice}")
    for path in paths:
        call.document(path)
    renaming, rows = _class_renamed(call, source, dest, arguments)
    drafted = call.snapshot.after(renaming)
    files = (FileChange(path, drafted.document(path), moved_to=dest + path[len(source) :]) for path in paths)
    change, doubts = composed(renaming, Change(tuple(files))), as_references(drafted, rows)
    proposal = with_importers(call, change, arguments.unresolved, doubts=doubts)
    others = len(proposal.change.files) - len(paths)
    proposal.notes.append(f"Moved {len(paths)} file(s) from {source} to {dest}, and updated {others} other file(s).")
    return proposal


def _class_renamed(call: Call, source: str, dest: str, arguments: Move) -> tuple[Change, list[Place]]:
    (old, suffix), (new, new_suffix) = (os.path.splitext(os.path.basename(path)) for path in (source, dest))
    if old != new and suffix == new_suffix and move_rules(source).renames_class:
        parsed = parse(source, call.document(source))
        if parsed and any(block.name == old for block in blocks(parsed)):
            return renamed_first(call, Rename(path=arguments.path, at=f"#{old}", new_name=new), arguments.unresolved)
    return Change(), []


def _files_at(call: Call, place: str, most: int | None = None) -> list[str]:
    """The file at a path, or all those below it, whether or not a search would visit them."""
    drafts = call.snapshot.drafts
    found = {path for path, document in drafts.items() if document and f"{path}/".startswith(f"{place}/")}
    for path in _on_disk(call, place):
        found |= set() if path in drafts else {path}
        if len(found) == most:
            break
        if os.path.islink(call.root.absolute(path)):
            raise Refusal("invalid", f"{path} is a symbolic link, which lspedit does not move. Move it with the shell.")
        if len(found) > FILES_PER_CHANGE:
            raise Refusal("too_large", f"{place} holds over {FILES_PER_CHANGE:,} files. Move its parts one by one.")
    return sorted(found)


def _on_disk(call: Call, place: str) -> Iterator[str]:
    absolute = call.root.absolute(place)
    if not os.path.isdir(absolute) or os.path.islink(absolute):
        yield from [place] * os.path.lexists(absolute)
    elif os.path.basename(place) != "__pycache__":
        for name in os.listdir(absolute):
            yield from _on_disk(call, f"{place}/{name}")
