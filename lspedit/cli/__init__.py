"""The door for people and scripts: a subcommand per operation."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook"]:
        # A client may wait for this at every tool call, and loading click takes longer than all the rest.
        from lspedit.hooks import relay

        relay.main(by_lines=False)
        return
    from lspedit.cli.garbage import collecting_rarely

    with collecting_rarely():
        from lspedit.cli import changing, doors, looking, setup, upkeep  # noqa: F401
        from lspedit.cli.group import lspedit
        from lspedit.system.signals import unsuspendable

        unsuspendable.handle_ctrl_z()
        lspedit(prog_name="lspedit")
