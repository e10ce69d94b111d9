"""Tells an agent of the uncommitted work of others that its shell command has removed."""

import shlex

from lspedit.text.wording import abridged, listed_lines

_FILES_QUOTED, _LINES_QUOTED = 5, 3


def loss_report(lost: dict[str, list[tuple[int, str]]], change_id: str, other_root: str | None) -> str:
    way_back = f"`{_program(other_root)} undo {change_id}`"
    way_back = way_back if other_root else f"lspedit's `undo` tool, or {way_back}"
    return (
        f"lspedit: this command removed uncommitted work that was not yours.\n{_listed(lost)}\n"
        f"Unless the user asked for that, undo {change_id} ({way_back}), and tell them."
    )


def suspicion_report(lost: dict[str, list[tuple[int, str]]], plan: str, other_root: str | None) -> str:
    return (
        f"lspedit: uncommitted work that was not yours vanished while this command ran.\n{_listed(lost)}\n"
        "If the command removed it, and the user did not ask for that, tell them, and bring it back with "
        f"plan {plan}: `{_program(other_root)} apply {plan}`."
    )


def _program(other_root: str | None) -> str:
    return f"lspedit --root {shlex.quote(other_root)}" if other_root else "lspedit"


def _listed(lost: dict[str, list[tuple[int, str]]]) -> str:
    paths = list(lost)
    rows = [f"{path}:{listed_lines(lost[path], _LINES_QUOTED)}" for path in paths[:_FILES_QUOTED]]
    return "\n".join(rows + [f"Also in {abridged(paths[_FILES_QUOTED:], 20)}."] * (len(paths) > _FILES_QUOTED))
