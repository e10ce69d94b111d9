"""Lists of parameters: reading one, matching the new with the old, and carrying that over to an override."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from tree_sitter import Node

from lspedit.refactor.signature.layout import Entry, items_of
from lspedit.results import Refusal
from lspedit.syntax.errors.check import new_errors
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.rules import Rules
from lspedit.syntax.parsing import parse
from lspedit.text.change import FileChange
from lspedit.text.document import Edit

_NAME_FIELDS = ("name", "pattern", "left")


class Parameter(NamedTuple):
    name: str
    """Empty where the list gives only types."""
    text: str
    kind: Literal["plain", "rest", "keywords", "mark"]
    """The last is a sign that divides the list, or a receiver that no call passes."""
    by_position: bool
    by_keyword: bool
    default: str | None
    """Empty for one that is optional and has no value of its own."""
    node: Node

    @property
    def is_required(self) -> bool:
        return self.kind == "plain" and self.default is None


def list_in(definition: Node) -> Node | None:
    """The parameters of a function, or of the function that a variable, a field or a type is."""
    holder: Node | None = definition
    while holder:
        if listed := holder.child_by_field_name("parameters") or holder.child_by_field_name("parameter"):
            return listed
        inner = (holder.child_by_field_name(field) for field in ("value", "right", "type"))
        holder = next(filter(None, inner), holder.named_child(0) if holder.type == "type_annotation" else None)
    return None


def parameters_in(listed: Node, rules: Rules) -> list[Parameter]:
    has_keywords, by_position = "keyword" in rules.roles, True
    found: list[Parameter] = []
    for node in items_of(listed) if listed.child_count else [listed]:
        for name, text in _names(node):
            kind: Literal["plain", "rest", "keywords", "mark"] = "plain"
            if text in ("*", "/") or name == "this":
                kind = "mark"
            elif (
                re.search("variadic|spread", node.type)
                or text.startswith("...")
                or (has_keywords and text.startswith("*"))
            ):
                kind = "keywords" if text.startswith("**") else "rest"
            if text == "/":
                found = [each._replace(by_keyword=False) for each in found]
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            default = text_of(value) if value else "" if node.type == "optional_parameter" else None
            found.append(Parameter(name, text, kind, by_position, has_keywords and kind == "plain", default, node))
            by_position = by_position and kind != "rest" and text != "*"
    return found


def _names(node: Node) -> Iterator[tuple[str, str]]:
    """Each with its own text, where several share a type."""
    text, named = text_of(node), [each for field in _NAME_FIELDS for each in node.children_by_field_name(field)]
    named = named or [each for each in node.named_children if each.type == "variable_declarator"]
    if len(named) > 1:
        yield from (
            (text_of(each), f"{text_of(each)} {text_of(node.child_by_field_name('type'))}")
            for each in named
            if each.is_named
        )
    elif named or not node.type.endswith("_declaration"):
        name = text_of(named[0]) if named else text if text[0] in "{[" else text.partition(":")[0]
        yield "".join(name.split()).lstrip("*.") or text, text
    else:
        yield "", text


def framed(path: str, frame: str, text: str, what: str) -> Node:
    """The list that some text makes between the parentheses of a frame. Text that breaks out of them is refused."""
    head, _, tail = frame.partition("%s")
    ending = "\n" * bool(re.search(r"(#|//)[^\n]*\Z", text))
    file = FileChange(path, None, (Edit(0, 0, f"{head}{text}{ending}{tail}\n".encode()),))
    parsed = parse(path, file.after) if file.after else None
    span = len(head) - 1, len(f"{head}{text}{ending}".encode()) + 1
    listed = parsed and parsed.root.descendant_for_byte_range(*span)
    errors = new_errors(file)
    if not listed or listed.byte_range != span or listed.has_error or errors:
        cause = f" ({errors[0][1]})" if errors else ""
        raise Refusal(
            "invalid", f"{what} does not parse{cause}. Give it as source text, without parentheses around it."
        )
    return listed


def check_names(parameters: Sequence[Parameter]) -> None:
    counts = Counter(each.name for each in parameters if each.name not in ("", "_"))
    if twice := [name for name, count in counts.items() if count > 1]:
        raise Refusal("invalid", f"`parameters` has `{twice[0]}` twice. Give each its own name.")
    for index, each in enumerate(parameters):
        later = {one.name for one in parameters[index + 1 :] if not one.by_keyword}
        if early := later.intersection(re.findall(r"(?<![\w.\"'])\w+", each.default or "")):
            raise Refusal(
                "invalid", f"The default of `{each.name}` needs `{min(early)}`, which comes later. Swap them."
            )
    if any(one.kind == "rest" and then.kind == "plain" and not then.by_keyword for one, then in pairwise(parameters)):
        raise Refusal("invalid", "In `parameters`, the one that takes the rest must come last. Move it there.")


class Reshaping:
    """How the old parameters of one function become the new."""

    def __init__(self, old: list[Parameter], new: list[Parameter], values: dict[str, str]) -> None:
        self.old, self.new, self.values = old, new, values
        unmatched = dict(enumerate(old))
        self.sources: list[int | None] = []
        """For each new parameter, the index of the old one that it is."""
        for each in new:
            same = (
                index
                for index, one in unmatched.items()
                if (one.name or one.text, one.kind) == (each.name or each.text, each.kind)
            )
            self.sources.append(source := next(same, None))
            unmatched.pop(-1 if source is None else source, None)
        self.dropped = [index for index, each in unmatched.items() if each.kind != "mark"]
        self.added = [
            each for each, source in zip(new, self.sources, strict=True) if source is None and each.kind != "mark"
        ]

    def pairs(self) -> Iterator[tuple[Parameter, Parameter]]:
        """Each parameter that stays, as it was and as it is."""
        return (
            (self.old[source], each) for each, source in zip(self.new, self.sources, strict=True) if source is not None
        )

    def takes_every_old_call(self) -> bool:
        """In the same way, so that a call which cannot be seen is safe."""
        was, now = (
            [each.name for each in side if each.by_position and each.kind != "mark"] for side in (self.old, self.new)
        )
        takes_any_keyword = any(each.kind == "keywords" for each in self.old)
        return (
            not self.dropped
            and now[: len(was)] == was
            and not any(each.is_required or (each.by_keyword and takes_any_keyword) for each in self.added)
            and all(
                old.by_keyword <= new.by_keyword and old.default in (None, new.default) for old, new in self.pairs()
            )
        )

    def entries_for(self, own: list[Parameter], may_be_shorter: bool) -> list[Entry] | None:
        """The new list of a relative, which keeps its own names and types. None if it differs by more."""
        old = self.old
        shared = own[: len(old)]
        extra = own[len(old) :]
        is_alike = all(
            a.kind == b.kind and (a.name == b.name or (a.by_position and a.name not in (c.name for c in old)))
            for a, b in zip(shared, old, strict=False)
        )
        if not is_alike or any(each.is_required for each in extra) or (len(own) < len(old) and not may_be_shorter):
            return None
        is_unnamed = bool(own) and not own[0].name
        entries: list[tuple[Entry, Parameter, bool]] = []
        for each, source in zip(self.new, self.sources, strict=True):
            if source is not None and source < len(own):
                text = each.text if own[source].text == old[source].text else own[source].text
                entries.append((Entry(text.encode(), own[source].node), each, True))
            else:
                text = each.text.removeprefix(each.name).strip() if is_unnamed else each.text
                entries.append((Entry(text.encode()), each, len(own) >= len(old)))
        while entries and not entries[-1][2]:
            entries.pop()
        taken = {each.name for each in self.added}
        if not taken.isdisjoint(each.name for each in own) or (
            extra and any(each.kind != "plain" for each in self.new if each.kind != "mark")
        ):
            return None
        cut = sum(each.by_position and each.text != "*" for _, each, _ in entries)
        early = [Entry(each.text.encode(), each.node) for each in extra if each.by_position and each.kind == "plain"]
        has_star = any(each.text == "*" for each in self.new)
        late = [
            Entry(each.text.encode(), each.node) for each in extra[len(early) :] if not (has_star and each.text == "*")
        ]
        return [*(entry for entry, _, _ in entries[:cut]), *early, *(entry for entry, _, _ in entries[cut:]), *late]
