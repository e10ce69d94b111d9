"""The door for people and scripts: a subcommand per operation."""

import sys

_MODULES = {"read": "looking", "find": "looking", "write": "changing", "call": "doors"}


def main() -> None:
    if sys.argv[1:] == ["hook"]:
        # A client may wait for this at every tool call, and loading click takes longer than all the rest.
        from lspedit.hooks import relay

        relay.main(by_lines=False)
        return
    from lspedit.cli.garbage import collecting_rarely

    with collecting_rarely():
        # Each module adds its subcommands as it loads, and only help needs them all.
        word = "".join(sys.argv[1:2])
        for module in [_MODULES[word]] if word in _MODULES else ("changing", "doors", "looking", "setup", "upkeep"):
            __import__(f"lspedit.cli.{module}")
        from lspedit.cli.group import lspedit
        from lspedit.system.signals import unsuspendable

        unsuspendable.handle_ctrl_z()
        lspedit(prog_name="lspedit")
