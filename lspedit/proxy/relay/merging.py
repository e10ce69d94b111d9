"""Makes one result of several backends' results, and marks each item so that it can find its way back."""

from collections.abc import Sequence
from typing import Any

from lspedit.lsp.rpc import Json, dig
from lspedit.proxy.relay import semantic_tokens
from lspedit.proxy.relay.backend import Backend
from lspedit.proxy.relay.capabilities import BACKEND_COMMAND
from lspedit.proxy.relay.fanout import BackendResult
from lspedit.proxy.relay.features import FEATURES, RESOLVED_BY

_OWNER = "lspedit.owner"


def combined(method: str, answers: Sequence[BackendResult], announced: Json, is_whole: bool) -> Any:
    if method == "textDocument/completion":
        lists = [answer for answer in answers if answer.result is not None]
        items = [marked(item, backend, announced) for backend, result in lists for item in _completions(result)]
        incomplete = not is_whole or any(dig(result, "isIncomplete") for _, result in lists)
        return {"isIncomplete": incomplete, "items": items} if lists else None
    if method == "textDocument/diagnostic":
        if len(answers) == 1 and dig(answers[0].result, "kind") == "unchanged":
            return answers[0].result
        return {"kind": "full", "items": [item for _, result in answers for item in dig(result, "items") or ()]}
    if method in RESOLVED_BY:
        return [marked(item, backend, announced) for backend, result in answers for item in result or ()]
    if method in FEATURES and FEATURES[method].combination == "all":
        return [item for _, result in answers for item in result or ()]
    for backend, result in answers:
        if result and method.startswith("textDocument/semanticTokens") and needs_translation(backend, announced):
            data = semantic_tokens.translated(result["data"], _legend(backend.capabilities), _legend(announced))
            return {"data": data}
        if result:
            return result
    return answers[0].result if answers else None


def needs_translation(backend: Backend, announced: Json) -> bool:
    own, given = _legend(backend.capabilities), _legend(announced)
    return bool(own and given) and not semantic_tokens.fits(own, given)


def _legend(capabilities: Json) -> Json:
    return dig(capabilities, "semanticTokensProvider", "legend") or {}


def _completions(result: Any) -> list[Json]:
    """A list's items with its defaults written into each, since a merged list can have none."""
    if isinstance(result, list):
        return result
    defaults = dict(result.get("itemDefaults") or {})
    span = defaults.pop("editRange", None)
    items = [defaults | item for item in result.get("items") or ()]
    for item in items if span else ():
        text = item.pop("textEditText", item["label"])
        item.setdefault("textEdit", (span if "insert" in span else {"range": span}) | {"newText": text})
    return items


def marked(item: Json, backend: Backend, announced: Json) -> Json:
    item = with_runnable_commands(item, backend, announced)
    return item | {"data": {_OWNER: backend.key} | ({"data": item["data"]} if "data" in item else {})}


def unmarked(item: Json) -> tuple[str | None, Json]:
    """The key of an item's backend, and the item as that backend made it."""
    if (key := dig(item, "data", _OWNER)) is None:
        return None, item
    own = {name: value for name, value in item.items() if name != "data"}
    if dig(own, "command", "command") == BACKEND_COMMAND:
        own["command"] = own["command"]["arguments"][1]
    return key, own | ({"data": item["data"]["data"]} if "data" in item["data"] else {})


def unannounced_commands(backend: Backend, announced: Json) -> set[str]:
    return backend.commands.difference(dig(announced, "executeCommandProvider", "commands") or ())


def with_runnable_commands(item: Json, backend: Backend, announced: Json) -> Json:
    """Editors run only the commands that were announced at the start, so any other goes inside one of lspedit's."""
    if isinstance(item.get("label"), list):
        item = item | {"label": [with_runnable_commands(part, backend, announced) for part in item["label"]]}
    name = dig(item, "command", "command")
    if name is None or name not in unannounced_commands(backend, announced):
        return item
    command = item["command"]
    return item | {"command": command | {"command": BACKEND_COMMAND, "arguments": [backend.key, command]}}
