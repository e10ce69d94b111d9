"""LSP's language features: which capability offers each, how several answers combine, and what a backend offers."""

import os
from collections.abc import Collection, Iterable
from pathlib import PurePath
from typing import Literal, NamedTuple

from lspedit.lsp.catalog import merged
from lspedit.lsp.codes import SYNC_INCREMENTAL
from lspedit.lsp.rpc import Json, dig
from lspedit.lsp.uris import path_of
from lspedit.settings.globs import choices

Combination = Literal["all", "any", "first"]
"""Merge all the answers; take the first that is not empty; or ask only the first backend that offers the feature."""


class Feature(NamedTuple):
    capability: tuple[str, ...]
    combination: Combination


def _feature(capability: str, combination: Combination) -> Feature:
    return Feature(tuple(capability.split(".")), combination)


FEATURES = {
    "textDocument/hover": _feature("hoverProvider", "any"),
    "textDocument/signatureHelp": _feature("signatureHelpProvider", "any"),
    "textDocument/declaration": _feature("declarationProvider", "any"),
    "textDocument/definition": _feature("definitionProvider", "any"),
    "textDocument/typeDefinition": _feature("typeDefinitionProvider", "any"),
    "textDocument/implementation": _feature("implementationProvider", "any"),
    "textDocument/references": _feature("referencesProvider", "any"),
    "textDocument/documentHighlight": _feature("documentHighlightProvider", "any"),
    "textDocument/documentSymbol": _feature("documentSymbolProvider", "any"),
    "textDocument/linkedEditingRange": _feature("linkedEditingRangeProvider", "any"),
    "textDocument/moniker": _feature("monikerProvider", "any"),
    "textDocument/colorPresentation": _feature("colorProvider", "any"),
    "textDocument/inlineCompletion": _feature("inlineCompletionProvider", "any"),
    "textDocument/completion": _feature("completionProvider", "all"),
    "textDocument/diagnostic": _feature("diagnosticProvider", "all"),
    "textDocument/codeAction": _feature("codeActionProvider", "all"),
    "textDocument/codeLens": _feature("codeLensProvider", "all"),
    "textDocument/documentLink": _feature("documentLinkProvider", "all"),
    "textDocument/documentColor": _feature("colorProvider", "all"),
    "textDocument/inlayHint": _feature("inlayHintProvider", "all"),
    "textDocument/inlineValue": _feature("inlineValueProvider", "all"),
    "textDocument/foldingRange": _feature("foldingRangeProvider", "first"),
    "textDocument/selectionRange": _feature("selectionRangeProvider", "first"),
    "textDocument/formatting": _feature("documentFormattingProvider", "first"),
    "textDocument/rangeFormatting": _feature("documentRangeFormattingProvider", "first"),
    "textDocument/rangesFormatting": _feature("documentRangeFormattingProvider.rangesSupport", "first"),
    "textDocument/onTypeFormatting": _feature("documentOnTypeFormattingProvider", "first"),
    "textDocument/willSaveWaitUntil": _feature("textDocumentSync.willSaveWaitUntil", "first"),
    "textDocument/rename": _feature("renameProvider", "first"),
    "textDocument/prepareRename": _feature("renameProvider.prepareProvider", "first"),
    "textDocument/semanticTokens/full": _feature("semanticTokensProvider.full", "first"),
    "textDocument/semanticTokens/full/delta": _feature("semanticTokensProvider.full.delta", "first"),
    "textDocument/semanticTokens/range": _feature("semanticTokensProvider.range", "first"),
    "textDocument/prepareCallHierarchy": _feature("callHierarchyProvider", "first"),
    "callHierarchy/incomingCalls": _feature("callHierarchyProvider", "first"),
    "callHierarchy/outgoingCalls": _feature("callHierarchyProvider", "first"),
    "textDocument/prepareTypeHierarchy": _feature("typeHierarchyProvider", "first"),
    "typeHierarchy/supertypes": _feature("typeHierarchyProvider", "first"),
    "typeHierarchy/subtypes": _feature("typeHierarchyProvider", "first"),
    "workspace/symbol": _feature("workspaceSymbolProvider", "all"),
    "workspace/diagnostic": _feature("diagnosticProvider.workspaceDiagnostics", "first"),
    "workspace/willCreateFiles": _feature("workspace.fileOperations.willCreate", "all"),
    "workspace/willRenameFiles": _feature("workspace.fileOperations.willRename", "all"),
    "workspace/willDeleteFiles": _feature("workspace.fileOperations.willDelete", "all"),
    "completionItem/resolve": _feature("completionProvider.resolveProvider", "first"),
    "codeAction/resolve": _feature("codeActionProvider.resolveProvider", "first"),
    "codeLens/resolve": _feature("codeLensProvider.resolveProvider", "first"),
    "documentLink/resolve": _feature("documentLinkProvider.resolveProvider", "first"),
    "inlayHint/resolve": _feature("inlayHintProvider.resolveProvider", "first"),
    "workspaceSymbol/resolve": _feature("workspaceSymbolProvider.resolveProvider", "first"),
    # Notifications that a backend has to ask for.
    "textDocument/willSave": _feature("textDocumentSync.willSave", "all"),
    "workspace/didCreateFiles": _feature("workspace.fileOperations.didCreate", "all"),
    "workspace/didRenameFiles": _feature("workspace.fileOperations.didRename", "all"),
    "workspace/didDeleteFiles": _feature("workspace.fileOperations.didDelete", "all"),
}

RESOLVED_BY = {
    "textDocument/completion": "completionItem/resolve",
    "textDocument/codeLens": "codeLens/resolve",
    "textDocument/documentLink": "documentLink/resolve",
    "textDocument/inlayHint": "inlayHint/resolve",
    "workspace/symbol": "workspaceSymbol/resolve",
}

REGISTERED_AS = {method: feature.capability for method, feature in FEATURES.items()} | {
    "textDocument/semanticTokens": ("semanticTokensProvider",)
}
"""The capability that a dynamic registration of each method stands for."""


def has(capabilities: Json, *capability: str) -> bool:
    """Empty options offer a feature too."""
    return dig(capabilities, *capability) not in (None, False)


def is_triggered(method: str, params: Json, capabilities: Json) -> bool:
    """False if a character set the request off that is none of this backend's triggers."""
    options = dig(capabilities, *FEATURES[method].capability)
    if method == "textDocument/onTypeFormatting":
        triggers = [dig(options, "firstTriggerCharacter"), *(dig(options, "moreTriggerCharacter") or ())]
        return params.get("ch") in triggers
    character = dig(params, "context", "triggerCharacter")
    if not character or dig(params, "context", "isRetrigger"):
        return True
    return character in (dig(options, "triggerCharacters") or ())


def wanted_files(method: str, files: list[Json], capabilities: Json) -> list[Json]:
    """Those of a file operation that pass a backend's filters."""

    def passes(file: Json, pattern: Json) -> bool:
        paths = [path_of(file[key]) or "" for key in ("oldUri", "newUri", "uri") if key in file]
        kind = next(("folder" if os.path.isdir(each) else "file" for each in paths if os.path.exists(each)), None)
        is_exact = not dig(pattern, "options", "ignoreCase")
        return (kind is None or pattern.get("matches") in (None, kind)) and any(
            PurePath(paths[0]).full_match(glob, case_sensitive=is_exact) for glob in choices(pattern["glob"])
        )

    if (filters := dig(capabilities, *FEATURES[method].capability, "filters")) is None:
        return files
    return [file for file in files if any(passes(file, each["pattern"]) for each in filters)]


class Offers:
    """A backend's capabilities at its start, with those registered since. Immutable, so any thread may read it."""

    def __init__(self, static: Json, registrations: Iterable[Json] = ()) -> None:
        self._static = self.capabilities = static
        self.registrations = list(registrations)
        for registration in self.registrations:
            if place := REGISTERED_AS.get(registration["method"]):
                offer = registration.get("registerOptions") or {}
                for key in reversed(place):
                    offer = {key: offer}
                self.capabilities = merged(self.capabilities, offer)
        self.lacking = {method for method, each in FEATURES.items() if not has(self.capabilities, *each.capability)}
        options = (static.get("executeCommandProvider"), *(each.get("registerOptions") for each in self.registrations))
        self.commands: set[str] = {command for each in options for command in dig(each, "commands") or ()}
        sync = static.get("textDocumentSync")
        self.is_incremental = SYNC_INCREMENTAL in (sync, dig(sync, "change"))
        saves = [each.get("registerOptions") for each in self.registrations if each["method"] == "textDocument/didSave"]
        self.wants_saves = bool(saves) or not isinstance(sync, dict) or has(sync, "save")
        self.wants_saved_text = any(dig(each, "includeText") for each in (dig(sync, "save"), *saves))

    def changed(self, added: Iterable[Json], removed: Collection[str]) -> Offers:
        return Offers(self._static, [*(each for each in self.registrations if each["id"] not in removed), *added])
