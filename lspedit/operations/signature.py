"""`signature`: changes a function's parameters and every call, or says which calls it cannot vouch for."""

from lspedit.arguments import Signature
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.signature.request import propose_signature


def run(call: Call, arguments: Signature) -> Proposal:
    return propose_signature(call, arguments)
