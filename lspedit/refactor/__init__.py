"""Renames, caller checks, moves and code actions: what turns a request into a `Proposal`."""
