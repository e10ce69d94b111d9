"""What one call must pass under the new parameters, and whether that can be shown to do the same."""

import re
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

from tree_sitter import Node

from lspedit.refactor.signature.layout import Entry, items_of
from lspedit.refactor.signature.parameters import Parameter, Reshaping
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.rules import Rules, begins, found
from lspedit.text.document import Document

_LITERAL = re.compile(r"""-?[\d.]+|None|True|False|true|false|null|undefined|"[^"]*"|'[^']*'|\(\)""")


class Unwritable(Exception):
    """The call has no new form that lspedit can give. The message says why."""


class Argument(NamedTuple):
    keyword: str = ""
    node: Node | None = None
    """The old argument, with its keyword."""
    value: Node | None = None
    text: str = ""
    """For one that is new."""


class Rearrangement:
    def __init__(
        self,
        reshaping: Reshaping,
        rules: Rules,
        document: Document,
        listed: Node,
        implicit: int,
        values: dict[str, str],
    ) -> None:
        """`implicit` counts the parameters that the receiver fills, and is -1 where it is passed as an argument too."""
        self._reshaping, self._rules, self._document, self._values = reshaping, rules, document, values
        self.listed, self._implicit = listed, max(implicit, 0)
        self.doubts: list[str] = []
        is_bare = "argument" not in listed.type
        self._old = [Argument(node=listed, value=listed)] if is_bare else list(map(self._argument, items_of(listed)))
        self._receiver = self._old[: implicit < 0]
        self._passed: dict[int, Argument] = {}
        self._rest: list[Argument] = []
        self._other_keywords: list[Argument] = []
        self._bind(self._old[len(self._receiver) :])
        self.new = [*self._receiver, *self._arranged()]
        self.dropped = [each for each in self._old if each.node not in (one.node for one in self.new)]
        self.doubts += self._changes_of_order()

    def _argument(self, node: Node) -> Argument:
        if f"{node.type}.name" in self._rules.roles.get("keyword", ()):
            return Argument(text_of(node.named_child(0)), node, node.child_by_field_name("value"))
        return Argument("", node, node)

    def _bind(self, arguments: list[Argument]) -> None:
        old = list(enumerate(self._reshaping.old))
        slots = [index for index, each in old if each.kind == "plain" and each.by_position][self._implicit :]
        by_keyword = {each.name: index for index, each in old if each.by_keyword}
        has_rest = any(each.kind == "rest" for _, each in old)
        for each in arguments:
            is_spread = each.node is not None and each.node.type in self._rules.nodes.spreads
            if is_spread and (slots or not has_rest or text_of(each.node).startswith("**")):
                raise Unwritable("its arguments are unpacked at run time")
            if each.keyword in by_keyword:
                self._passed[by_keyword[each.keyword]] = each
            elif each.keyword:
                self._other_keywords.append(each)
            elif slots:
                self._passed[slots.pop(0)] = each
            elif has_rest:
                self._rest.append(each)
            else:
                raise Unwritable("it passes more than this definition takes")
        receiver = [index for index, each in old if each.kind == "plain"][: self._implicit]
        is_short = any(each.is_required and index not in (*self._passed, *receiver) for index, each in old)
        if is_short and not self._rules.signatures.filler:
            raise Unwritable("it does not fit the old parameters")

    def _for(self, parameter: Parameter, source: int | None) -> Argument | None:
        if source in self._passed:
            return self._passed[source]
        if parameter.name in self._values:
            return Argument(
                parameter.name * (parameter.by_keyword and not parameter.is_required), text=self._values[parameter.name]
            )
        was = None if source is None else self._reshaping.old[source].default
        if was is None or was == parameter.default:
            return None
        if not _LITERAL.fullmatch(was or self._rules.signatures.filler):
            raise Unwritable(f"it relies on the default of `{parameter.name}`, which changes")
        if not parameter.is_required:
            self.doubts.append(
                f"relies on the default of `{parameter.name}`: update it to pass {was}, or leave it for the new one"
            )
        return Argument(parameter.name * parameter.by_keyword, text=was or self._rules.signatures.filler)

    def _arranged(self) -> list[Argument]:
        """An argument keeps its manner where it can. After one that is left out or named, the others are named."""
        reshaping, filler = self._reshaping, self._rules.signatures.filler
        kinds = {each.kind for each in reshaping.new}
        takes_rest = any(old.kind == "rest" for old, _ in reshaping.pairs())
        had_keywords = any(each.kind == "keywords" for each in reshaping.old)
        if (
            self._other_keywords
            and had_keywords
            and (
                "keywords" not in kinds
                or any(each.keyword == one.name for each in self._other_keywords for one in reshaping.added)
            )
        ):
            raise Unwritable("a keyword of it would no longer reach the parameter that gathers keywords")
        rest = self._rest if takes_rest else []
        positional: list[Argument] = []
        named: list[Argument] = []
        gaps = 0
        plain = [pair for pair in zip(reshaping.new, reshaping.sources, strict=True) if pair[0].kind == "plain"]
        for parameter, source in plain[self._implicit :]:
            argument = self._for(parameter, source)
            if argument is None:
                gaps += parameter.by_position
            elif parameter.by_keyword and not (
                parameter.by_position and (rest or not (gaps or named or argument.keyword))
            ):
                named.append(argument._replace(keyword=parameter.name))
            else:
                positional += [*self._fillers(gaps, filler), argument._replace(keyword="")]
                gaps = 0
        positional += [*self._fillers(gaps, filler), *rest] if rest else []
        named += self._other_keywords
        return positional + sorted(named, key=lambda each: each.node.start_byte if each.node else self.listed.end_byte)

    def _fillers(self, count: int, filler: str) -> list[Argument]:
        if count and not filler:
            raise Unwritable("it leaves out an argument that must now come before one that it passes")
        return [Argument(text=filler)] * count

    def _changes_of_order(self) -> Iterator[str]:
        for each in self.dropped:
            if each.value and self._acts(each.value):
                yield f"`{text_of(each.value)[:40]}` would no longer be evaluated"
        values = [each.value for each in self.new if each.value]
        for first, second in combinations(values, 2) if any(map(self._acts, values)) else ():
            is_swapped = first.start_byte > second.start_byte
            if is_swapped and any(self._acts(a) and self._may_vary(b) for a, b in ((first, second), (second, first))):
                yield f"`{text_of(first)[:40]}` would be evaluated before `{text_of(second)[:40]}`"
                return

    def _evaluated(self, node: Node) -> Iterator[Node]:
        pending = [node]
        while pending:
            if (each := pending.pop()).type not in self._rules.signatures.deferred:
                yield each
                pending += each.named_children

    def _acts(self, node: Node) -> bool:
        table = self._rules.signatures
        effects = (
            each for each in self._evaluated(node) if each.type in table.effects or text_of(each).startswith("<-")
        )
        callees = (each.child_by_field_name("function") or each.child_by_field_name("constructor") for each in effects)
        return any(not begins(table.pure_calls, text_of(callee)) for callee in callees)

    def _may_vary(self, node: Node) -> bool:
        """Whether a call that runs first can change what it gives. A literal cannot, nor a name that stays bound."""
        names = [each for each in self._evaluated(node) if each.type.endswith("identifier")]
        if node.type == "identifier":
            return found(
                self._rules.signatures.reassigned.replace("NAME", re.escape(text_of(node))), self._document.text
            )
        return bool(names) or self._acts(node)

    @property
    def is_same(self) -> bool:
        return [each[:2] for each in self.new] == [each[:2] for each in self._old]

    def entries(self, current: Callable[[Node], bytes]) -> list[Entry]:
        """`current` gives a node's text with the changes to the calls inside it."""
        keywords = {each.node: each.keyword for each in self._old}
        entries = []
        for each in self.new:
            if each.node and keywords[each.node] == each.keyword:
                text = current(each.node)
            else:
                value = current(each.value) if each.value else each.text.encode()
                is_named_expression = each.value is not None and each.value.type == "named_expression"
                text = (
                    b"%b=%b" % (each.keyword.encode(), b"(%b)" % value if is_named_expression else value)
                    if each.keyword
                    else value
                )
            entries.append(Entry(text, each.node))
        return entries
