"""Tells a mention of a name from a use of it, in strings, comments, templates and configuration."""

import os
import re
from functools import cached_property

from lspedit.documents.search import files_containing
from lspedit.refactor.python.examples import Examples
from lspedit.refactor.references.reflection import reflective_files
from lspedit.refactor.references.survey import is_test
from lspedit.refactor.references.symbol import Doubt, Symbol
from lspedit.syntax.names.occurrences import Occurrence, code_rules
from lspedit.syntax.names.rules import begins, found
from lspedit.syntax.names.trail import Trail, text_of
from lspedit.text.document import readable

_PROSE_FILE = re.compile(r"\.(md|markdown|rst|txt|adoc|org|tex|po|pot|log|csv|tsv|patch|diff|lock|\d)$|(^|/)[A-Z_-]+$")
_CONFIGURATION = re.compile(r"\.(toml|ya?ml|json\w?|ini|cfg|conf|xml|ui|properties|tf|\w*rc)$")
_SENTENCE = re.compile(r"(?<![\w.=])[A-Za-z']+,? [a-z']+,? [a-z']+(?![\w(]|\.\w)")
_TEMPLATE_OPEN = re.compile(r"(\{\{|\{%|<%|\$\{)((?!\}|%>).)*$")
_QUALIFIER = re.compile(r"((?:[\w/]+(?:\.|::?))*[\w}]*)(\.|::?)$")
_VALUE_START = re.compile(r"""(^|["'=:,\[>]|^\s*-)\s*$""")
_VALUE_END = re.compile(r"""\s*($|["',\]<#])""")
_ATTRIBUTE = re.compile(r"[\w)\]}]\.$")


class TextJudge:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol = symbol
        self._survey = symbol.survey
        self._rules = symbol.survey.rules
        self._is_member = symbol.reach == "member"
        self._qualifiers = symbol.module_names() | symbol.class_names()
        self._is_unique = symbol.is_unique()
        is_compound = re.search("[a-z0-9][_A-Z]", symbol.survey.name) is not None
        self._is_distinctive = symbol.is_class or (is_compound and self._is_unique)
        self._in_template = Doubt("a template uses this name", self._is_unique)
        self.examples = Examples(symbol)

    def doubt(self, each: Occurrence) -> Doubt | None:
        """None for a mention."""
        before, after = self._survey.around(each)
        if self._symbol.reach == "local":
            return self._as_keyword(each, after) if self._symbol.is_parameter and self._rules.lexical else None
        if doubt := self.examples.doubt(each):
            return doubt
        if self._survey.is_kin(each.path):
            if each.role == "string":
                return self._in_string(each)
            return Doubt("a directive") if begins(self._rules.strings.directive, before.lstrip()) else None
        if code_rules(each.path):
            is_use = each.role == "string" and self._is_qualified(before)
            return Doubt("its dotted path, in another language") if is_use else None
        return self._in_other_file(each.path, before, after)

    def _as_keyword(self, each: Occurrence, after: str) -> Doubt | None:
        if each.path not in self._callers_files:
            return None
        if after.startswith("="):
            return self.examples.doubt(each)
        is_key = each.role == "string" and text_of(self._survey.trail(each).leaf) == self._survey.name
        return Doubt("a string that may be passed as its keyword", is_likely=False) if is_key else None

    @cached_property
    def _callers_files(self) -> set[str]:
        """Those that name the parameter's function, or the class that it constructs."""
        origin = self._symbol.origin
        function, owner = self._survey.trail(origin).function_name(), self._survey.owner(origin)
        name = owner.name if owner and function in self._rules.constructors else function
        return {path for path in self._survey.paths if name.encode() in self._survey.document(path).data}

    def _is_qualified(self, before: str) -> bool:
        qualifier = _QUALIFIER.search(before)
        return qualifier is not None and not self._qualifiers.isdisjoint(re.split(r"\W+", qualifier[1]))

    def _in_other_file(self, path: str, before: str, after: str) -> Doubt | None:
        if os.path.splitext(path)[1] in self._rules.components:
            is_prose = _SENTENCE.search(before + after) and not _TEMPLATE_OPEN.search(before) and after[:1] != "("
            reason = "in a page or component that the server does not read"
            return None if is_prose else Doubt(reason, self._is_unique)
        is_template = bool(_TEMPLATE_OPEN.search(before)) and before.endswith(".") == self._is_member
        if _PROSE_FILE.search(path):
            return self._in_template if is_template and path.endswith(".txt") else None
        if is_template:
            return self._in_template
        if before.lstrip().startswith(("#", ";", "//", "<!--")):
            return None
        if self._is_qualified(before):
            return Doubt("its dotted path")
        is_called = after.startswith("(") and before.endswith(".") == self._is_member and not _SENTENCE.search(before)
        if is_called or path in self._importing_scripts:
            return Doubt("code in a file that the server does not read", self._is_unique)
        if _CONFIGURATION.search(path) and _VALUE_START.search(before) and _VALUE_END.match(after):
            return Doubt("a value in configuration", is_likely=False)
        return None

    @cached_property
    def _importing_scripts(self) -> set[str]:
        """Notebooks, Cython sources and scripts without a suffix that import the name."""
        statement = re.compile(rf"\bimport [\w, (]*\b{re.escape(self._survey.name)}\b".encode())
        unread = (path for path in self._survey.paths if code_rules(path) is None and not self._is_member)
        return {path for path in unread if statement.search(self._survey.document(path).data)}

    def _in_string(self, each: Occurrence) -> Doubt | None:
        trail = self._survey.trail(each)
        data = self._survey.document(each.path).data
        start, end = max(trail.leaf.start_byte, each.start - 200), min(trail.leaf.end_byte, each.end + 200)
        before = readable(data[start : each.start]).rpartition("\n")[2].rpartition("\\n")[2]
        after = readable(data[each.end : end]).partition("\n")[0].partition("\\n")[0]
        if (start, end) == (each.start, each.end) or self._is_list_of_names(trail, before + after):
            return self._bare_string(each, trail)
        is_prose = _SENTENCE.search(f"{before}\0{after}") is not None
        if self._is_qualified(before) and not is_prose:
            return Doubt("its dotted path")
        if self._rules.lexical and is_test(each.path) and self._may_be_printed(before, after):
            return Doubt("a test may compare this with the symbol's own name", self._is_distinctive)
        if _TEMPLATE_OPEN.search(before) and before.endswith(".") == self._is_member:
            return self._in_template
        reads_as_code = not is_prose or after.startswith("(")
        if self._is_code(before, after) and reads_as_code and not found(self._rules.strings.inert, trail.callee()):
            return Doubt("a string that may be code, or a format", self._is_distinctive)
        return None

    def _is_code(self, before: str, after: str) -> bool:
        if "/" in before[-40:] or not (self._rules.lexical or before.endswith("{")):
            return False
        if self._is_member:
            return _ATTRIBUTE.search(before) is not None or before == "."
        if before.endswith("."):
            return before == "."
        is_import_or_type = found(r"(\bimport [\w, ]*|[\[|] ?)$", before)
        return is_import_or_type or after.startswith(("(", "}", "[", "]", "."))

    def _may_be_printed(self, before: str, after: str) -> bool:
        """The interpreter puts a definition's name in `repr` and in its error messages."""
        if self._symbol.origin.role != "definition" and not self._is_member:
            return False
        is_cited = found(r"""(\w\\?\.|['"<]|function |method )$""", before) or begins(r"\\?\(|=", after)
        return self._symbol.is_class or is_cited

    def _is_list_of_names(self, trail: Trail, rest: str) -> bool:
        if not self._rules.lexical or not re.fullmatch(r"[\w\s,]*", rest):
            return False
        string = trail.steps[-1].node
        is_split = trail.parsed.source.startswith(b".split(", string.end_byte)
        return is_split or found(self._rules.strings.splitting, trail.callee())

    def _bare_string(self, each: Occurrence, trail: Trail) -> Doubt | None:
        strings, callee = self._rules.strings, trail.callee()
        is_lookup = found(strings.lookups, callee)
        doubt = Doubt("a string that is its name", is_likely=is_lookup or self._is_distinctive)
        if self._is_member:
            return doubt
        if any(step.is_in(self._rules.nodes.attributes) for step in trail.outward()):
            return doubt._replace(is_likely=True)
        if not self._rules.lexical:
            return doubt if is_lookup else None
        if self._symbol.is_class or is_test(each.path) or (callee and not found(strings.inert, callee)):
            return doubt
        return doubt if self._has_reflection else None

    @cached_property
    def _has_reflection(self) -> bool:
        """Without it, no string can lead to a function or variable."""
        own_name = self._rules.strings.own_name.encode()
        return bool(reflective_files(self._survey) or files_containing(self._survey.snapshot, own_name))
