"""Which languages have code of their own behind `LanguageSupport`."""

from lspedit.refactor.language_support import LanguageSupport
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.python.python_support import PythonSupport
from lspedit.syntax.names.occurrences import code_rules
from lspedit.syntax.names.rules import Rules

SUPPORTS: dict[str, type[LanguageSupport]] = {"python": PythonSupport}


def support_class(rules: Rules) -> type[LanguageSupport]:
    return SUPPORTS.get(rules.name, LanguageSupport)


def support_for(symbol: Symbol) -> LanguageSupport:
    return support_class(symbol.index.rules)(symbol)


def updates_imports(path: str) -> bool:
    """Whether lspedit follows a move through the imports of this file's language without a server."""
    return (rules := code_rules(path)) is not None and rules.name in SUPPORTS
