"""Turns diagnostics into rows, and says which import would mend a missing name, by the server's own quick fixes.

Name `json` used when not defined. Add: import json
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lspedit.documents.search import files_containing
from lspedit.lsp.answers import CodeAction, read_code_actions
from lspedit.refactor.analysis import Analysis, Diagnostic
from lspedit.results import Problem, Refusal
from lspedit.syntax.names.occurrences import code_rules
from lspedit.syntax.names.rules import found
from lspedit.text.wording import abridged

_NAMES_LOOKED_UP = 8
_CHOICES_NAMED = 3
_IMPORT_TITLE = re.compile(r"(?i)^(add |update )?import\b")
_IMPORT_STATEMENT = re.compile(r"(import|from|use) ")


def with_import_hints(analysis: Analysis, diagnostics: Sequence[tuple[str, Diagnostic]]) -> list[Problem]:
    """`analysis` shows the texts that these are about."""
    rows: dict[tuple[str, int, str], Problem] = {}
    missing: dict[tuple[str, bytes], tuple[Diagnostic, Problem]] = {}
    for path, each in diagnostics:
        row = rows.setdefault((path, each.line, each.message), Problem(path, each.line, message=each.message))
        if (rules := code_rules(path)) and found(rules.errors.of_missing_name, each.code):
            missing.setdefault((path, analysis.document(path).data[each.start : each.end]), (each, row))
    asked = list(missing.items())[:_NAMES_LOOKED_UP]
    questions = [_question(analysis, path, each) for (path, _), (each, _) in asked]
    # The errors are worth having even if the server is too slow for this.
    with suppress(Refusal):
        answers = analysis.ask("codeAction", "textDocument/codeAction", questions)
        for (_, (_, row)), answer in zip(asked, answers, strict=True):
            if choices := _best(analysis, read_code_actions(answer)):
                advice = "Add:" if len(choices) == 1 else "Add one of:"
                row.message = (
                    f"{row.message}{'.' * (row.message[-1:] not in '.?')} {advice} {abridged(choices, _CHOICES_NAMED)}"
                )
    return list(rows.values())


def _question(analysis: Analysis, path: str, diagnostic: Diagnostic) -> dict[str, Any]:
    span = analysis.positions(path).range(diagnostic.start, diagnostic.end)
    context = {"diagnostics": [diagnostic.raw], "only": ["quickfix"]}
    return {"textDocument": analysis.at(path, 0)["textDocument"], "range": span, "context": context}


def _best(analysis: Analysis, actions: list[CodeAction]) -> list[str]:
    """Among several, those that the project has elsewhere already."""
    choices = list(dict.fromkeys(_statement(each) for each in actions if _IMPORT_TITLE.match(each.title)))
    usual = [each for each in choices[1:] and choices if files_containing(analysis.snapshot, each.encode())]
    return usual or choices


def _statement(action: CodeAction) -> str:
    """What it inserts if that is a whole import, and else its title."""
    edit = action.edit or {}
    lists = [
        *(edit.get("changes") or {}).values(),
        *(each.get("edits", ()) for each in edit.get("documentChanges") or ()),
    ]
    text = " ".join("".join(each.get("newText", "") for edits in lists for each in edits).split())
    return text if _IMPORT_STATEMENT.match(text) else " ".join(action.title.removeprefix("Add ").split())
