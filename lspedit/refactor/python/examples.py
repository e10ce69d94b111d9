"""Examples in documentation that tests run: Python's doctests, and the fenced blocks of Rust's doc comments."""

import re

from lspedit.refactor.python.modules import is_named, module_path
from lspedit.refactor.references.symbol import Doubt, Symbol
from lspedit.syntax.names.occurrences import Occurrence, code_rules
from lspedit.syntax.names.rules import begins
from lspedit.text.document import readable

_LONGEST_EXAMPLE = 200
_IN_COMMENT = re.compile(r"""([^'"#]|'[^']*'|"[^"]*")*#""")


class Examples:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol = symbol
        self._survey = symbol.survey
        self._strings = symbol.survey.rules.strings
        self._is_unique = symbol.is_unique()
        self._importers = {each.path for each in symbol.own if each.binding and not each.binding.labels}
        self._modules = symbol.module_names()
        self._holders = set(map(module_path, self._importers))

    def _has_it(self, module: str) -> bool:
        """Whether a dotted path names a module that binds the symbol, or one of its packages where it is unique."""
        parts = module.strip(".").split(".")
        is_holder = any(is_named(holder, module) for holder in self._holders)
        return is_holder or (self._is_unique and self._modules.issuperset(parts))

    def _line(self, path: str, line: int) -> str:
        return readable(self._survey.document(path).line(line)[:400])

    def doubt(self, each: Occurrence) -> Doubt | None:
        is_kin = self._survey.is_kin(each.path)
        if code_rules(each.path) and not is_kin:
            return None
        before, after = self._survey.around(each)
        if self._is_source(each):
            is_no_member = self._symbol.reach == "member" and not before.endswith((".", "(", " ", ":", "'", '"'))
            is_remark = self._strings.example and _IN_COMMENT.match(before.lstrip("\"' "))
            return None if is_no_member or is_remark else Doubt("in an example that tests may run", self._is_unique)
        may_be_printed = self._symbol.is_class or after.startswith(("(", "=", " at "))
        if self._strings.example and may_be_printed and self._is_output(each):
            return Doubt("in the output of an example that tests may run")
        return None

    def _is_source(self, each: Occurrence) -> bool:
        line = self._line(each.path, each.line)
        if begins(self._strings.example, line.lstrip("\"' ")):
            return ">>>" in line or self._is_output(each)
        if each.role != "comment" or not begins(self._strings.fenced_comment, line):
            return False
        fences = []
        for number in range(each.line - 1, 0, -1):
            if not begins(self._strings.fenced_comment, above := self._line(each.path, number)):
                break
            fences += re.findall(r"```(.*)", above)
        return len(fences) % 2 == 1 and not re.search("text|ignore|toml|json|sh", fences[0])

    def _is_output(self, each: Occurrence) -> bool:
        """Whether a prompt stands above it, with no blank line between."""
        for number in range(each.line - 1, max(each.line - _LONGEST_EXAMPLE, 0), -1):
            line = self._line(each.path, number).strip()
            if line.lstrip("\"'").startswith(">>>"):
                return True
            if not line or line.endswith(('"""', "'''", "```")):
                break
        return False

    def settled(self, doubtful: list[Occurrence]) -> list[Occurrence]:
        """Those in a doctest's code that can only mean the symbol, by the module's names or the example's imports."""
        if self._symbol.reach != "global" or not self._strings.example:
            return []
        by_path: dict[str, list[Occurrence]] = {}
        for each in doubtful:
            if self._is_source(each):
                by_path.setdefault(each.path, []).append(each)
        return [each for path, found in by_path.items() for each in self._settled_in(path, found)]

    def _settled_in(self, path: str, found: list[Occurrence]) -> list[Occurrence]:
        is_in_scope, settled = path in self._importers, []
        for each in found:
            before, after = self._survey.around(each)
            if before.count("'") % 2 or before.count('"') % 2:
                continue
            if source := re.search(r"\bfrom\s+([\w.]+)\s+import\b", before):
                if not self._has_it(source[1]):
                    return []
                is_in_scope = True
                settled.append(each)
            elif before.endswith("."):
                qualifier = re.search(r"(?<![\w.)\]])([\w.]+)\.$", before)
                if qualifier and self._has_it(qualifier[1]):
                    settled.append(each)
            elif _binds(before, after) or not is_in_scope:
                return []
            else:
                settled.append(each)
        return settled


def _binds(before: str, after: str) -> bool:
    """Whether this may be anything but a plain use."""
    opens = re.search(r"\b(def|class|as|import)\s+$|\b(def|lambda)\b[^:]*$|\bfor\b((?!\bin\b).)*$", before)
    return bool(opens or (re.match(r"[\w\s,]*(:?=)(?!=)", after) and not (after.startswith(",") and "(" in before)))
