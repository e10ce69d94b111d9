"""A call's arguments and a function's parameters, and whether the one fits the other."""

import re
from itertools import takewhile
from typing import NamedTuple

from tree_sitter import Node

from lspedit.syntax.names.ancestry import Ancestry, text_of
from lspedit.syntax.names.rules import Rules

_FIELD = re.compile(r"(\w+) *:(?! *(\w+\.)?ClassVar)")
_NO_PARAMETER = re.compile("self_parameter|separator|attribute")


class CallArguments(NamedTuple):
    end: int
    positional: int
    keywords: tuple[str, ...]
    spread: bool
    starts: tuple[int, ...] = ()
    """Of the arguments, and of the values of keywords."""


class Parameter(NamedTuple):
    name: str
    required: bool
    by_position: bool
    by_keyword: bool


class Parameters(NamedTuple):
    named: tuple[Parameter, ...]
    more_positional: bool
    more_keywords: bool

    def misfit(self, arguments: CallArguments, implicit: int) -> str | None:
        """Why a call certainly fails. `implicit` counts the arguments that the receiver supplies."""
        given = arguments.positional + implicit
        slots = [each.name for each in self.named if each.by_position]
        if given > len(slots) and not self.more_positional:
            return f"passes {arguments.positional} by position, and at most {max(len(slots) - implicit, 0)} fit"
        keywords = {each.name for each in self.named if each.by_keyword}
        for keyword in arguments.keywords:
            if keyword in keywords and keyword in slots[:given]:
                return f"passes `{keyword}` twice"
            if keyword not in keywords and not self.more_keywords:
                return f"passes `{keyword}`, which is no keyword parameter"
        filled = {*slots[:given], *keywords.intersection(arguments.keywords)}
        missing = [f"`{each.name}`" for each in self.named if each.required and each.name not in filled]
        return f"lacks {', '.join(missing)}" if missing and not arguments.spread else None

    def narrower_than(self, base: Parameters) -> str | None:
        """Why these cannot take the longest or the shortest call that a base's parameters take."""
        for passed in (base.named, [each for each in base.named if each.required]):
            keywords = tuple(each.name for each in passed if not each.by_position)
            if misfit := self.misfit(CallArguments(0, len(passed) - len(keywords), keywords, spread=False), 0):
                return misfit
        return None


def arguments_at(ancestry: Ancestry) -> CallArguments | None:
    """The arguments of the call that the ancestry's leaf is the callee of."""
    if (call := ancestry.call()) is None:
        return None
    listed = ancestry.rules.child(call, "arguments")
    if listed is None or "argument" not in listed.type:
        return CallArguments(call.end_byte, int(listed is not None), (), spread=False)
    given = [node for node in listed.named_children if not node.is_extra]
    plain = [node for node in given if node.type not in ancestry.rules.nodes.spreads]
    keywords = tuple(text_of(node.named_child(0)) for node in plain if _has_keyword(ancestry.rules, node))
    starts = {part.start_byte for node in given for part in (node, node.child_by_field_name("value") or node)}
    return CallArguments(call.end_byte, len(plain) - len(keywords), keywords, len(plain) < len(given), tuple(starts))


def _has_keyword(rules: Rules, argument: Node) -> bool:
    return f"{argument.type}.name" in rules.roles.get("keyword", ()) and rules.child(argument, "name") is not None


def argument_texts(ancestry: Ancestry) -> tuple[list[str], dict[str, str]]:
    """Those by position, up to the first that is unpacked, and those by keyword."""
    call = ancestry.call()
    listed = call and ancestry.rules.child(call, "arguments")
    given = [node for node in listed.named_children if not node.is_extra] if listed else []
    keywords = [node for node in given if _has_keyword(ancestry.rules, node)]
    plain = takewhile(lambda node: node not in keywords and node.type not in ancestry.rules.nodes.spreads, given)
    by_keyword = {text_of(node.named_child(0)): text_of(node.child_by_field_name("value")) for node in keywords}
    return list(map(text_of, plain)), by_keyword


def parameter_names(definition: Node) -> list[str]:
    """In their order, without a receiver that no call passes. For a class, its fields."""
    if definition.type == "class_definition" and (body := definition.child_by_field_name("body")):
        heads = (_FIELD.match(text_of(statement)) for statement in body.named_children)
        return [head[1] for head in heads if head]
    holder: Node | None = definition
    while holder and not holder.child_by_field_name("parameters"):
        holder = holder.child_by_field_name("declarator") or holder.child_by_field_name("value")
    listed = holder and holder.child_by_field_name("parameters")
    parameters = (node for node in listed.named_children if not node.is_extra) if listed else ()
    names = (name for node in parameters if not _NO_PARAMETER.search(node.type) for name in _names_in(node))
    return [name for name in names if name != "this"]


def parameter_types(definition: Node) -> tuple[str, ...] | None:
    """As they tell overloads apart: without packages, type arguments and modifiers. None for what takes none."""
    if (listed := definition.child_by_field_name("parameters")) is None:
        return None
    parameters = (
        node for node in listed.named_children if node.type.endswith(("formal_parameter", "spread_parameter"))
    )
    return tuple(erased(re.sub(r"[\w$]+(?=[\s\[\]]*$)", "", text_of(node))) for node in parameters)


def erased(type_text: str) -> str:
    return re.sub(r"@[\w.]+(\(.*\))?|\bfinal\b|<.*>|\w+\.(?=\w)|\s", "", type_text, flags=re.DOTALL).replace(
        "...", "[]"
    )


def _names_in(parameter: Node) -> list[str]:
    for field in ("name", "pattern", "declarator", "left"):
        if inner := parameter.children_by_field_name(field):
            return [name for node in inner for name in _names_in(node)]
    text = text_of(parameter)
    return [text if text.startswith("{") else text.partition(":")[0].strip("& ") or text]
