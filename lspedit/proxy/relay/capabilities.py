"""What the proxy tells backends of the editor, and the editor of the backends."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from lsprotocol.types import CodeActionKind

from lspedit.lsp.catalog import ServerSpec, merged
from lspedit.lsp.codes import SYNC_INCREMENTAL
from lspedit.lsp.rpc import Json, dig
from lspedit.proxy.editor import Editor
from lspedit.proxy.relay.features import FEATURES, has
from lspedit.proxy.relay.semantic_tokens import COMMON_LEGEND

ACTION_COMMAND = "lspedit.runAction"
BACKEND_COMMAND = "lspedit.runCommand"

# To claim these for every file would put lspedit in the way of other formatters, so they wait for a backend.
REGISTERED_LATER = {
    "textDocument/formatting": "formatting",
    "textDocument/rangeFormatting": "rangeFormatting",
    "textDocument/onTypeFormatting": "onTypeFormatting",
}

# Notebooks are not mirrored, and clangd's own `offsetEncoding` would override the negotiated one.
_WITHHELD = ("notebookDocument", "offsetEncoding")

_SYNC: Json = {
    # LSP requires it of every editor and server, so relayed positions seldom need converting.
    "positionEncoding": "utf-16",
    "textDocumentSync": {"openClose": True, "change": SYNC_INCREMENTAL, "save": {"includeText": False}},
    "workspace": {"workspaceFolders": {"supported": True, "changeNotifications": True}},
}

_OWN: Json = {
    "documentSymbolProvider": True,
    "foldingRangeProvider": True,
    "selectionRangeProvider": True,
    "codeActionProvider": {"resolveProvider": True},
    "executeCommandProvider": {"commands": [ACTION_COMMAND, BACKEND_COMMAND]},
}

_ANY_FILE = {"filters": [{"scheme": "file", "pattern": {"glob": "**/*"}}]}
_RESOLVES = {"resolveProvider": True}
_SIGNS = list("""!"#$%&'(*+,-./:<=>?@[\\^`{|~""")

# Neovim takes most capabilities only at the start, when it is not yet known which backends will run.
_ANY_BACKEND: Json = {
    **{capability[0]: True for capability, _ in FEATURES.values() if len(capability) == 1},
    "inlineCompletionProvider": False,
    "completionProvider": {"triggerCharacters": _SIGNS, "completionItem": {"labelDetailsSupport": True}, **_RESOLVES},
    "signatureHelpProvider": {"triggerCharacters": list("(,<[{"), "retriggerCharacters": list(")>]}")},
    "documentOnTypeFormattingProvider": {"firstTriggerCharacter": "\n", "moreTriggerCharacter": list("{}(;:.=<>")},
    "diagnosticProvider": {"interFileDependencies": True, "workspaceDiagnostics": False},
    "semanticTokensProvider": {"legend": COMMON_LEGEND, "full": True, "range": True},
    "renameProvider": {"prepareProvider": True},
    # VS Code offers Organize Imports only to a server that names its kind.
    "codeActionProvider": {"codeActionKinds": [kind.value for kind in CodeActionKind if kind.value], **_RESOLVES},
    **dict.fromkeys(("codeLensProvider", "documentLinkProvider"), _RESOLVES),
    **dict.fromkeys(("inlayHintProvider", "workspaceSymbolProvider"), _RESOLVES),
    "workspace": {"fileOperations": dict.fromkeys(("willRename", "didRename", "didCreate", "didDelete"), _ANY_FILE)},
}


def announcement(editor: Editor, offers: Sequence[Json], all_known: bool) -> Json:
    """`offers` are the capabilities of the backends that have started."""
    if editor.says("guardOnly"):
        return _SYNC
    unknown = dict(_ANY_BACKEND)
    for method, name in REGISTERED_LATER.items():
        if editor.can("textDocument", name, "dynamicRegistration"):
            del unknown[FEATURES[method].capability[0]]
    announced: Json = reduce(_united, [*offers, _OWN] if all_known else [*offers, unknown, _OWN])
    announced = {key: value for key, value in announced.items() if key != "notebookDocumentSync"}
    if not all_known or sum(has(each, "semanticTokensProvider") for each in offers) > 1:
        # A delta cannot be translated from one legend to another.
        announced = merged(announced, {"semanticTokensProvider": {"full": True}})
    pulls = announced.get("diagnosticProvider")
    if isinstance(pulls, dict) and (not all_known or sum(has(each, "diagnosticProvider") for each in offers) > 1):
        # The editor repeats it in every pull, also to the backends that have not chosen it.
        announced["diagnosticProvider"] = {key: value for key, value in pulls.items() if key != "identifier"}
    if has(announced, "codeActionProvider", "codeActionKinds"):
        announced = _united(announced, {"codeActionProvider": {"codeActionKinds": ["refactor.rewrite"]}})
    return dict(merged(announced, _SYNC))


def _united(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _united(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return first + [each for each in second if each not in first]
    return second if first in (None, False) or (isinstance(second, dict) and first is True) else first


def init_params_for(spec: ServerSpec, editor: Editor, folders: Json) -> Json:
    """The editor's `initialize`, as one backend gets it. `folders` replaces the fields that name the workspace."""
    params = {"processId": None, "rootUri": None} | editor.init_params | folders
    capabilities = {key: value for key, value in (params.get("capabilities") or {}).items() if key not in _WITHHELD}
    features = capabilities.get("textDocument") or {}
    # What a backend registers later could not be known to the requests that wait for its start.
    fixed = {name: {"dynamicRegistration": False} for name in features if dig(features, name, "dynamicRegistration")}
    changed: Json = {"general": {"positionEncodings": ["utf-16"]}, "textDocument": fixed}
    # What a snippet leaves in the text cannot be checked beforehand.
    for name, switch in (("fileOperations", "dynamicRegistration"), ("workspaceEdit", "snippetEditSupport")):
        if dig(capabilities, "workspace", name, switch):
            changed = merged(changed, {"workspace": {name: {switch: False}}})
    if dig(capabilities, "experimental", "snippetTextEdit"):
        changed["experimental"] = {"snippetTextEdit": False}
    if spec.readiness.quiescent:
        changed = merged(changed, {"experimental": {"serverStatusNotification": True}})
    options = params.get("initializationOptions")
    if isinstance(options, dict):
        options = {key: value for key, value in options.items() if key != "lspedit"}
    if spec.initialization_options:
        options = merged(options, spec.initialization_options)
    params.pop("workDoneToken", None)
    return params | {"capabilities": merged(capabilities, changed), "initializationOptions": options}
