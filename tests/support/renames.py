"""Scenarios in which the marks in the files say what a rename of `ping` to `pong` must do.

`PING` must be renamed, `MAYBE` must be asked about and is renamed by the answer, and `ping` must stay as it is.
"""

import re

_MARK = re.compile("PING|MAYBE")


def lay_out(project, files):
    for path, text in files.items():
        project[path] = _MARK.sub("ping", text)


def renamed(files):
    return {path: _MARK.sub("pong", text) for path, text in files.items()}


def places(rows):
    return {f"{row.path}:{row.line}" for row in rows or ()}


def marked(files, mark):
    lines = ((path, number, line) for path, text in files.items() for number, line in enumerate(text.split("\n"), 1))
    return {f"{path}:{number}" for path, number, line in lines if mark in line}


def check_rename(project, files, at="#ping", **arguments):
    """The symbol is in the first file."""
    lay_out(project, files)
    arguments = {"path": next(iter(files)), "at": at, "new_name": "pong", **arguments}
    if isinstance(at, int):
        arguments["tag"] = project.tag(arguments["path"])
    if asked := marked(files, "MAYBE"):
        assert places(project.refused("incomplete", "rename", **arguments).unresolved) == asked
        arguments["unresolved"] = sorted(asked)
    result = project.workspace.rename(**arguments)
    assert result.status == "applied"
    assert {path: project[path] for path in files} == renamed(files)
    assert not result.problems
    return result
