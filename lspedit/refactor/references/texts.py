"""Tells a mention of a name from a use of it, in strings, comments, templates and configuration."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from lspedit.documents.search import files_containing
from lspedit.refactor.model.name_index import is_test
from lspedit.refactor.model.relocation import RELEASE_NOTE
from lspedit.refactor.model.symbol import Reason, Symbol
from lspedit.refactor.references.implicit_uses import reflective_files
from lspedit.syntax.names.ancestry import Ancestry
from lspedit.syntax.names.occurrences import Occurrence, code_rules
from lspedit.syntax.names.rules import begins, found
from lspedit.text.document import readable

_PROSE_FILE = re.compile(
    r"\.(md|markdown|rst|txt|adoc|org|tex|po|pot|log|csv|tsv|patch|diff|lock|svg|\d)$|(^|/)[A-Z_-]+$"
)
# What a build has made of the documentation, or recorded of a package.
_BUILT_FOR_PEOPLE = re.compile(
    r"(^|/)(docs?/(?!.*(templates|overrides)/).*(\.html|searchindex\.js)|src/(site|changes)/.*|PKG-INFO|METADATA)$"
)
_LABELS = re.compile(r"\b(ids?|reason)=[\[(]?[^=]*$")
_MAY_BE_DATA = (".txt", ".csv", ".tsv")
_DOCUMENTATION = re.compile(r"(^|/)(docs?/|[A-Z_-]+\.txt$|requirements)|-info/")
_CONFIGURATION = re.compile(r"\.(toml|ya?ml|json\w?|ini|cfg|conf|xml|ui|properties|tf|\w*rc)$")
_SENTENCE = re.compile(r"(?<![\w.=])[A-Za-z']+,? [a-z']+,? [a-z']+(?![\w(]|\.\w)")
_WORD_BESIDE = re.compile(r"[A-Za-z],? \0|\0,? \w+,? \w")
_TEMPLATE_OPEN = re.compile(r"(\{\{|\{%|<%|\$\{)((?!\}|%>).)*$")
_QUALIFIER = re.compile(r"((?:[\w/]+(?:\.|::?))*[\w}]*)(\.|::?)$")
_VALUE_START = re.compile(r"""(^|["'=:,\[>]|^\s*-)\s*$""")
_VALUE_END = re.compile(r"""\s*($|["',\]<#])""")
_ATTRIBUTE = re.compile(r"[\w)\]}]\.$")
_PRINTED = "a test may compare this with the symbol's own name"
_LONGEST_EXAMPLE = 200
_IN_COMMENT = re.compile(r"""([^'"#]|'[^']*'|"[^"]*")*#""")


def is_prose_file(path: str) -> bool:
    """Whether it is for people alone. A text or a table may be data."""
    if _BUILT_FOR_PEOPLE.search(path) or RELEASE_NOTE.search(path):
        return True
    return bool(_PROSE_FILE.search(path)) and (not path.endswith(_MAY_BE_DATA) or bool(_DOCUMENTATION.search(path)))


def reads_as_prose(before: str, after: str) -> bool:
    return _SENTENCE.search(f"{before}word{after}") is not None


def _is_option_value(before: str, after: str) -> bool:
    return bool(re.search(r"""\s--?[\w-]+[= ]?["']?$""", before) and re.match(r"""["':,\s]|$""", after))


class TextClassifier:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol = symbol
        self._index = symbol.index
        self._rules = symbol.index.rules
        self._strings = symbol.index.rules.strings
        self._is_member = symbol.reach == "member"
        self._qualifiers = symbol.module_names() | symbol.class_names()
        self._is_unique = symbol.is_unique()
        is_compound = re.search("[a-z0-9][_A-Z]|^_", symbol.index.name) is not None
        self._is_distinctive = symbol.is_class or (is_compound and self._is_unique)
        self._in_template = Reason("a template uses this name", self._is_unique)

    def reason(self, each: Occurrence) -> Reason | None:
        """Why it may be a use, or None for a mention."""
        before, after = self._index.around(each)
        if _BUILT_FOR_PEOPLE.search(each.path):
            return None
        if self._symbol.reach == "local" and not (self._rules.complete_scopes and self._rules.duck_typed):
            return (
                self._as_keyword(each, after) if self._symbol.is_parameter and "keyword" in self._rules.roles else None
            )
        if reason := self._in_example(each) or self._as_file_name(each, after):
            return reason
        if self._index.is_same_language(each.path):
            if each.role == "string":
                return self._in_string(each)
            return Reason("a directive") if begins(self._strings.directive, before.lstrip()) else None
        if (rules := code_rules(each.path)) and rules.name == "bash" and _is_option_value(before, after):
            return Reason("a script hands this name to a program", self._is_distinctive)
        if code_rules(each.path):
            is_use = each.role == "string" and (self._is_qualified(before) or found(r"\bimport [\w, ]*$", before))
            return Reason("its dotted path or its import, in another language") if is_use else None
        if self.is_in_script(each):
            return Reason("in a script that the server does not read", self._is_unique)
        return self._in_other_file(each.path, before, after)

    def is_in_script(self, each: Occurrence) -> bool:
        """In code of the language that has no suffix to show it: by its `#!` line, or because a script loads it."""
        if code_rules(each.path) or self._index.around(each)[0].lstrip().startswith(("#", "//", "--")):
            return False
        first, name = self._line(each.path, 1), re.escape(os.path.basename(each.path))
        if first.startswith("#!"):
            return found(self._strings.interpreters, first)
        loading = rf"(^|[\s;&])(source|\.) .*\b{name}\b"
        return bool(self._strings.expansion) and any(
            found(loading, self._index.document(path).text) for path in self._index.by_path
        )

    def _as_file_name(self, each: Occurrence, after: str) -> Reason | None:
        is_named = after.startswith((os.path.splitext(self._symbol.origin.path)[1], ".class"))
        is_prose = is_prose_file(each.path) or (each.role == "comment" and code_rules(each.path))
        return Reason("the name of its file") if is_named and not is_prose and self._symbol.names_its_file else None

    def possible_calls(self) -> Iterator[tuple[Occurrence, Reason]]:
        """The texts that may call the symbol or put something in its place, as opposed to naming or importing it."""
        for each in self._index.texts():
            before, after = self._index.around(each)
            is_example, reason = self.is_example_code(each), self.reason(each)
            if reason is None or re.search(r"\bimport\b", before) or (not is_example and self._follows_prompt(each)):
                continue
            is_shown = is_test(each.path) and reason.text == _PRINTED
            if after.startswith("(") if self._symbol.is_class else reason.is_likely or after.startswith("("):
                yield from [(each, reason)] * (not is_shown)
            elif self._symbol.is_class and not is_example and self._is_qualified(before) and not is_shown:
                yield each, reason

    def is_worth_mentioning(self, each: Occurrence) -> bool:
        """In a sentence, a plain word such as "add" is the symbol's name only where it is set as code."""
        before, after = self._index.around(each)
        is_plain = not re.search(r"\w[A-Z_\d]|^_", self._index.name) and not (
            self._symbol.is_class and before[-2:].strip().isalpha()
        )
        is_set_as_code = before.endswith(("`", ".", "#", "::", "[", "@link ")) or after.startswith(("(", "`", "="))
        return not is_plain or is_set_as_code or not _WORD_BESIDE.search(f"{before}\0{after}")

    def describes_parameter(self, each: Occurrence) -> bool:
        """Whether it is the parameter's entry in the documentation of a function that has it."""
        before, after = self._index.around(each)
        if each.role != "comment" or not found(
            self._strings.parameter_doc.replace("NAME", "\0").replace("\0\\b", "\0"), f"{before}\0{after}"
        ):
            return False
        for declaration in self._symbol.declarations():
            if declaration.path == each.path and (function := self._index.ancestry(declaration).function()):
                owner = self._index.owner(declaration)
                is_constructor = owner and self._index.ancestry(declaration).function_name() in self._rules.constructors
                holder = self._index.ancestry(each).enclosing_function()
                if holder == function or (
                    is_constructor and owner and not holder and owner.start < each.start < owner.end
                ):
                    return True
        return False

    def _as_keyword(self, each: Occurrence, after: str) -> Reason | None:
        return self._in_example(each) if each.path in self._callers_files and after.startswith("=") else None

    @cached_property
    def _callers_files(self) -> set[str]:
        """Those that name the parameter's function, or the class that it constructs."""
        origin = self._symbol.origin
        function, owner = self._index.ancestry(origin).function_name(), self._index.owner(origin)
        name = owner.name if owner and function in self._rules.constructors else function
        return {path for path in self._index.paths if name.encode() in self._index.document(path).data}

    def _is_qualified(self, before: str) -> bool:
        qualifier = _QUALIFIER.search(before)
        return qualifier is not None and not self._qualifiers.isdisjoint(re.split(r"\W+", qualifier[1]))

    def _dotted_path(self, before: str, after: str) -> Reason:
        """In `shop.orders.total`, the word `orders` is more likely a module than a function or a member."""
        symbol, qualifier = self._symbol, re.split(r"\W+", before)[-2]
        is_module = self._index.name in symbol.module_names() and qualifier != self._index.name
        # An object is often called as its class is, or its module.
        is_likely = (
            qualifier in symbol.class_names() or after[:1] == "("
            if self._is_member
            else symbol.is_class or not is_module
        )
        return Reason("its dotted path", is_likely or (self._is_distinctive and not after.startswith(".")))

    def _in_other_file(self, path: str, before: str, after: str) -> Reason | None:
        if os.path.splitext(path)[1] in self._rules.components:
            is_prose = _SENTENCE.search(before + after) and not _TEMPLATE_OPEN.search(before) and after[:1] != "("
            reason = "in a page or component that the server does not read"
            return None if is_prose else Reason(reason, self._is_unique)
        is_template = bool(_TEMPLATE_OPEN.search(before)) and before.endswith(".") == self._is_member
        if _PROSE_FILE.search(path):
            return self._in_template if is_template and path.endswith(".txt") else None
        if is_template:
            return self._in_template
        if before.lstrip().startswith(("#", ";", "//", "<!--")):
            return None
        if self._is_qualified(before):
            return self._dotted_path(before, after)
        is_called = after.startswith("(") and before.endswith(".") == self._is_member and not _SENTENCE.search(before)
        if is_called or path in self._importing_scripts:
            is_likely = self._is_unique and (self._is_distinctive or path in self._importing_scripts)
            return Reason("code in a file that the server does not read", is_likely)
        if _CONFIGURATION.search(path) and _VALUE_START.search(before) and _VALUE_END.match(after):
            return Reason("a value in configuration", is_likely=False)
        return None

    @cached_property
    def _importing_scripts(self) -> set[str]:
        """Notebooks, Cython sources and scripts without a suffix that import the name."""
        statement = re.compile(rf"\bimport [\w, (]*\b{re.escape(self._index.name)}\b".encode())
        unread = (path for path in self._index.paths if code_rules(path) is None and not self._is_member)
        return {path for path in unread if statement.search(self._index.document(path).data)}

    def _in_string(self, each: Occurrence) -> Reason | None:
        ancestry = self._index.ancestry(each)
        data = self._index.document(each.path).data
        if self._rules.ignores_case and (namespace := re.search(r"(\w+)\\+$", self._index.around(each)[0])):
            is_own = found(rf"^namespace .*\b{namespace[1]}\b\W*$", self._index.document(self._symbol.origin.path).text)
            return Reason("its name in a namespace", is_own and not data.startswith(b"\\", each.end))
        start, end = max(ancestry.leaf.start_byte, each.start - 200), min(ancestry.leaf.end_byte, each.end + 200)
        before = readable(data[start : each.start]).rpartition("\n")[2].rpartition("\\n")[2]
        after = readable(data[each.end : end]).partition("\n")[0].partition("\\n")[0]
        if (start, end) == (each.start, each.end) or self._is_list_of_names(ancestry, before + after):
            return self._bare_string(each, ancestry)
        is_prose = _SENTENCE.search(f"{before}\0{after}") is not None
        if self._is_qualified(before) and not is_prose:
            return self._dotted_path(before, after)
        if _TEMPLATE_OPEN.search(before) and before.endswith(".") == self._is_member:
            return self._in_template
        if self._strings.own_name and is_test(each.path) and self._may_be_printed(before, after):
            is_likely = self._is_distinctive and self._symbol.kind != "field" and not self._is_quoted(before, after)
            return Reason(_PRINTED, is_likely)
        reads_as_code = not is_prose or after.startswith("(")
        if self._is_code(before, after) and reads_as_code and not found(self._strings.inert, ancestry.callee()):
            return Reason("a string that may be code, or a format", self._is_distinctive)
        if self._strings.are_names and reads_as_code and not found(self._strings.inert, ancestry.callee()):
            return Reason("a string that may be code, or name it", is_likely=False)
        return None

    def _is_code(self, before: str, after: str) -> bool:
        if "/" in before[-40:] or not (self._strings.evaluated or before.endswith("{")):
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

    def _is_quoted(self, before: str, after: str) -> bool:
        """Whether a test's text stands like that in a string of the source, so that it is not made from the name."""
        phrase = f"{before[-6:]}{self._index.name}{after[:4]}"
        return any(phrase in source for source in self._source_strings)

    @cached_property
    def _source_strings(self) -> list[str]:
        strings = (each for path, found in self._index.by_path.items() if not is_test(path) for each in found)
        return [self._index.name.join(self._index.around(each)) for each in strings if each.role == "string"]

    def _is_list_of_names(self, ancestry: Ancestry, rest: str) -> bool:
        if not self._strings.splitting or not re.fullmatch(r"[\w\s,]*", rest):
            return False
        string = ancestry.ancestors[-1].node
        is_split = ancestry.parsed.source.startswith(b".split(", string.end_byte)
        return is_split or found(self._strings.splitting, ancestry.callee())

    def _bare_string(self, each: Occurrence, ancestry: Ancestry) -> Reason | None:
        strings, callee = self._strings, ancestry.callee()
        is_lookup = found(strings.lookups, callee)
        is_attribute = is_lookup and "attr" in callee and not found(r"patch|monkey", callee)
        # `getattr(x, "name")` means a module's function only if `x` is that module.
        words = set(re.findall(r"\w+", self._index.around(each)[0].rpartition("(")[2]))
        is_fitting = self._is_unique if self._is_member else not self._qualifiers.isdisjoint(words)
        is_own = self._is_member and not words.isdisjoint({*self._rules.selves, *map(str.lower, self._qualifiers)})
        is_likely = (is_fitting or is_own) if is_attribute else is_lookup or self._is_distinctive
        before, after = self._index.around(each)
        if is_test(each.path) and _LABELS.search(before):
            return None
        # A key is more likely to be unpacked into a parameter, if there is one of that name.
        is_key = re.match(r"""["']\s*:""", after) and any(one.role == "parameter" for one in self._index.code)
        reason = Reason("a string that is its name", is_likely and not is_key)
        if self._is_member or (strings.are_names and not found(strings.inert, callee)):
            return reason
        if any(outer.is_in(self._rules.nodes.attributes) for outer in ancestry.outward()):
            return reason._replace(is_likely=True)
        if not self._strings.evaluated:
            return reason if is_lookup else None
        if self._symbol.is_class or is_test(each.path) or (callee and not found(strings.inert, callee)):
            return reason
        return reason if self._has_reflection else None

    @cached_property
    def _has_reflection(self) -> bool:
        """Without it, no string can lead to a function or variable."""
        index, reaching = self._index, re.compile(self._strings.reaches_modules.encode())
        if any(reaching.search(index.document(path).data) for path in reflective_files(index)):
            return True
        keyed = re.compile(self._strings.own_name_as_key.encode())
        naming = files_containing(index.snapshot, self._strings.own_name.encode(), index.is_same_language)
        return any(keyed.search(index.document(path).data) for path in naming)

    def _in_example(self, each: Occurrence) -> Reason | None:
        """Tests run some examples in documentation: Python's doctests, and the fenced blocks of Rust's comments."""
        if code_rules(each.path) and not self._index.is_same_language(each.path):
            return None
        before, after = self._index.around(each)
        if self.is_example_code(each):
            is_remark = self._strings.example and _IN_COMMENT.match(before.lstrip("\"' "))
            is_dotted, others = before.endswith("."), self._symbol.other_definitions()
            if self._is_member and not is_dotted and not re.search(r"""(def |["':])$""", before) and after[:1] != "=":
                return None
            is_only_global = not (self._is_member or is_dotted or any(one.owner is None for one in others))
            is_likely = self._is_unique or is_only_global
            return None if is_remark else Reason("in an example that tests may run", is_likely)
        may_be_printed = self._symbol.is_class or after.startswith(("(", "=", " at "))
        if self._strings.example and may_be_printed and self._follows_prompt(each):
            return Reason("in the output of an example that tests may run")
        return None

    def is_example_code(self, each: Occurrence) -> bool:
        line = self._line(each.path, each.line)
        if begins(self._strings.example, line.lstrip("\"' ")):
            return ">>>" in line or self._follows_prompt(each)
        if each.role != "comment" or not begins(self._strings.fenced_comment, line):
            return False
        fences = []
        for number in range(each.line - 1, 0, -1):
            if not begins(self._strings.fenced_comment, above := self._line(each.path, number)):
                break
            fences += re.findall(r"```(.*)", above)
        return len(fences) % 2 == 1 and not re.search("text|ignore|toml|json|sh", fences[0])

    def _follows_prompt(self, each: Occurrence) -> bool:
        """Whether a prompt stands above it, with no blank line between."""
        for number in range(each.line - 1, max(each.line - _LONGEST_EXAMPLE, 0), -1):
            line = self._line(each.path, number).strip()
            if line.lstrip("\"'").startswith(">>>"):
                return True
            if not line or line.endswith(('"""', "'''", "```")):
                break
        return False

    def _line(self, path: str, line: int) -> str:
        return readable(self._index.document(path).line(line)[:400])
