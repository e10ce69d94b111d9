"""Finds the module that carries out an operation, and loads only that one."""

from importlib import import_module

from msgspec.structs import replace

from lspedit.arguments import Arguments, name_of
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.results import Result


def outcome_of(call: Call, arguments: Arguments) -> Result | Proposal:
    """A query's result, or what a changing operation proposes."""
    module = import_module(f"lspedit.operations.{name_of(type(arguments))}")
    outcome: Result | Proposal = module.run(replace(call, cwd=arguments.cwd or call.cwd), arguments)
    return outcome
