"""opencode, through the plugin that `lspedit setup` installs, which sends a `Report` as it is."""

from lspedit.hooks.clients.adapter import Adapter, Call, Report, one_edit, shell
from lspedit.hooks.events import Edit, Patch, Read, Shown, Write


def _read(call: Call) -> Read:
    match call.result:
        case {"lineStart": first, "lineEnd": last, "text": text}:
            return Read(call.arguments["filePath"], Shown(first, last, text))
    return Read(call.arguments["filePath"])


def _edit(call: Call) -> Edit:
    given = call.arguments
    return one_edit(given["filePath"], given["oldString"], given["newString"], given.get("replaceAll"), fuzzy=True)


ADAPTER = Adapter(
    "opencode",
    recognises=lambda payload: "moment" in payload,
    report=lambda payload: Report(**payload),
    tools={
        "read": _read,
        "write": lambda call: Write(call.arguments["filePath"], call.arguments["content"], keeps_bom=True),
        "edit": _edit,
        "apply_patch": lambda call: Patch(call.arguments["patchText"]),
        "bash": lambda call: shell(call, "workdir"),
    },
    denial=lambda reason: {"denial": reason},
    remark=lambda text, event: {"remark": text},
)
