"""Which languages have code of their own behind `LanguageSupport`."""

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.duck_typing import DuckTypedSupport
from lspedit.refactor.go.definition_move import GoMover
from lspedit.refactor.java.java_support import JavaSupport
from lspedit.refactor.javascript import modules as javascript_modules
from lspedit.refactor.javascript.definition_move import JavaScriptMover
from lspedit.refactor.language_support import LanguageSupport
from lspedit.refactor.model.extraction import DefinitionMover
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.python import modules as python_modules
from lspedit.refactor.python.definition_move import PythonMover
from lspedit.refactor.python.python_support import PythonSupport
from lspedit.syntax.names.occurrences import code_rules
from lspedit.syntax.names.rules import Rules

SUPPORTS: dict[str, type[LanguageSupport]] = {"python": PythonSupport, "java": JavaSupport}
MOVERS: dict[str, type[DefinitionMover]] = {"python": PythonMover, "typescript": JavaScriptMover, "go": GoMover}
_ORIGINS = {"python": python_modules.origin_of, "typescript": javascript_modules.origin_of}


def support_class(rules: Rules) -> type[LanguageSupport]:
    return SUPPORTS.get(rules.name, DuckTypedSupport if rules.duck_typed else LanguageSupport)


def support_for(symbol: Symbol) -> LanguageSupport:
    return support_class(symbol.index.rules)(symbol)


def updates_imports(path: str) -> bool:
    """Whether lspedit follows a move through the imports of this file's language without a server."""
    return (rules := code_rules(path)) is not None and rules.name in SUPPORTS


def reexported(snapshot: Snapshot, path: str, name: str) -> tuple[str, str] | None:
    """Where a name such as `Cart.total` is defined, if a file has it only by an import. Also its name there."""
    head, dot, rest = name.partition(".")
    rules = code_rules(path)
    origin = _ORIGINS[rules.name](snapshot, path, head) if rules and rules.name in _ORIGINS and head else None
    return (origin[0], origin[1] + dot + rest) if origin and origin != (path, head) else None
