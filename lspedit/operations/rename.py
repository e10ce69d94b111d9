"""`rename`: changes a symbol's name everywhere, or says which places it cannot vouch for."""

from lspedit.arguments import Rename
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.rename.renamer import propose_rename


def run(call: Call, arguments: Rename) -> Proposal:
    return propose_rename(call, arguments)
