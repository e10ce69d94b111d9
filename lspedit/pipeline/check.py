"""The checks that a change passes before it lands."""

from lspedit.pipeline.call import Call
from lspedit.pipeline.guards import check_file, overwrite, placeholder, syntax
from lspedit.results import Refusal
from lspedit.text.change import Change


def findings(call: Call, change: Change, *, is_undo: bool = False) -> list[Refusal]:
    """Every reason not to apply a change that is on the current versions.

    An undo brings back text that the files have held before, so only the checks on files apply to it.
    """
    found = []
    for file in change.files:
        try:
            check_file(call, file, is_undo)
        except Refusal as refusal:
            found.append(refusal.about(file.path))
            continue
        if not is_undo:
            refusals = overwrite(call, file, change), syntax(file), placeholder(file)
            found += (refusal.about(file.path) for refusal in refusals if refusal)
    return found
