"""`undo`: a new change that takes back an old one, merged with all that came later."""

from lspedit.arguments import Undo
from lspedit.operations.history import recorded, recorded_files
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Handling, Proposal
from lspedit.results import Refusal
from lspedit.text.change import Change
from lspedit.text.diff import between


def run(call: Call, arguments: Undo) -> Proposal:
    entry, inverse = recorded(call, arguments.id), []
    if not entry.whole:
        advice = "Restore its other files one by one from `history`."
        raise Refusal("incomplete", f"Part of change {entry.id} was forgotten, so it cannot be undone whole. {advice}")
    for file in recorded_files(call, entry):
        if any(call.root.resolve(path) != path for path in (file.path, file.final_path)):
            raise Refusal("stale", f"A link now stands in the path of {file.path}. Remove it, or use `history`.")
        inverse.append(between(file.final_path, file.after, file.before, file.path if file.moved_to else None))
    return Proposal(Change(tuple(inverse)), merges=True, handling=Handling(restores=True))
