"""The door for people and scripts: a subcommand per operation."""

from lspedit.cli.garbage import collecting_rarely


def main() -> None:
    with collecting_rarely():
        from lspedit.cli import changing, doors, looking, upkeep  # noqa: F401
        from lspedit.cli.group import lspedit
        from lspedit.system.signals import unsuspendable

        unsuspendable.handle_ctrl_z()
        lspedit(prog_name="lspedit")
