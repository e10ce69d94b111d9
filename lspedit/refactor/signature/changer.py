"""Plans a change of signature: the new lists of the definition and its family, every call, and what to ask."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from lspedit.refactor.analysis import Analysis
from lspedit.refactor.callers.unseen import unseen_callers
from lspedit.refactor.callers.verdicts import Usage, constructed_by, usages
from lspedit.refactor.model.name_index import NameIndex, in_text_order
from lspedit.refactor.model.relocation import Reference
from lspedit.refactor.model.symbol import Symbol, is_outside
from lspedit.refactor.references.target import Target
from lspedit.refactor.references.texts import TextClassifier
from lspedit.refactor.registry import support_for
from lspedit.refactor.signature.arguments import Rearrangement, Unwritable
from lspedit.refactor.signature.layout import Entry, items_of, relisted
from lspedit.refactor.signature.parameters import Parameter, Reshaping, list_in, parameters_in
from lspedit.results import Problem, Refusal
from lspedit.syntax.languages import language_for
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import TEXT, Occurrence, ancestry_at, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.syntax.parsing import parse_bytes
from lspedit.text.change import Change, FileChange
from lspedit.text.diff import forward
from lspedit.text.document import Document, Edit

_EXAMPLE_BYTES, _EXAMPLE_PARENTHESES = 4000, 40
_NO_CALLS = ("import", "original", "listed", "global", "nonlocal", "string")


class _List(NamedTuple):
    """A list of parameters or arguments that changes."""

    node: Node
    new: list[Entry] | Rearrangement | bytes
    line: int | None = None
    """That of its question, if it changes only by an answer."""


class Changer:
    def __init__(self, analysis: Analysis, target: Target, reshaping: Reshaping, given: Node) -> None:
        self._analysis, self._reshaping, self._given, self._rules = analysis, reshaping, given, target.rules
        self._origin = target.occurrence
        self._usages = usages(target.name_index(analysis.snapshot), analysis, [target.occurrence])
        is_constructor = target.name in target.rules.constructors
        self._symbol = symbol = self._usages[-1 if is_constructor else 0].symbol
        if symbol.outside:
            advice = "Its parameters must stay as that has them."
            raise Refusal("outside", f"`{target.name}` overrides a member from outside ({symbol.outside[0]}). {advice}")
        self.references: list[Reference] = []
        self.definitions = self.calls = 0
        self._lists: dict[str, dict[int, _List]] = defaultdict(dict)
        self._family: dict[Occurrence, Node] = {}
        self._gone: dict[str, list[range]] = defaultdict(list)
        """The arguments that are dropped."""
        self._shares_names = True
        for each in [self._origin] if is_constructor else {self._origin: None} | dict.fromkeys(symbol.declarations()):
            self._change_definition(each)
        for usage in self._usages:
            for use in usage.uses:
                self._change_use(usage, use)
        if is_constructor:
            self._change_unnamed_constructions()
        if self._is_visible_to_callers():
            for place, reason in unseen_callers(self._usages, with_wrappers=True):
                if not self._change_example(place):
                    self._ask(place.path, place.start, reason)
        for member, definition in self._family.items():
            self._check_body(member, definition)
        self.paths = {*self._lists, *(path for each in self._usages for path in each.paths())}
        if self._rules.overloads:
            self.paths |= {
                *symbol.index.by_path,
                *(place[0] for place in symbol.hierarchy.bases if not is_outside(place)),
            }

    def _is_visible_to_callers(self) -> bool:
        return (
            not self._reshaping.takes_every_old_call()
            or bool(self._reshaping.values)
            or self._rules.signatures.is_exact
        )

    def _ask(self, path: str, offset: int, reason: str, can_update: bool = False) -> None:
        self.references.append(Reference(path, offset, offset, "" if can_update else None, "unresolved", reason))

    def _change_definition(self, member: Occurrence) -> None:
        document = self._analysis.document(member.path)
        definition, reshaping = definition_of(document, member), self._reshaping
        if (listed := list_in(definition)) is None:
            if self._is_visible_to_callers() and "import" not in definition.type:
                self._ask(member.path, member.start, "gives the function another value, which must take the same")
            return
        own = parameters_in(listed, self._rules)
        self._family[member] = definition
        if [each.text for each in own] == [each.text for each in reshaping.old]:
            new: list[Entry] | bytes | None = self._as_given(document, own)
        elif [each.kind for each in own if each.name not in self._rules.selves] == ["rest", "keywords"][
            : 1 + ("keyword" in self._rules.roles)
        ]:
            return
        else:
            new = reshaping.entries_for(own, self._rules.signatures.ignores_extra)
            self._shares_names &= all(a.name == b.name for a, b in zip(own, reshaping.old, strict=False))
        if new is None:
            self._ask(member.path, member.start, "must stay in step, and has other parameters")
        else:
            self._lists[member.path][listed.start_byte] = _List(listed, new)

    def _as_given(self, document: Document, own: list[Parameter]) -> list[Entry] | bytes:
        """The caller's own line breaks stand. Without any, the old list's do."""
        text = self._given.text or b""
        if re.match(rb"\(\s*\n", text) or any(each.is_extra for each in self._given.children):
            line = document.line(document.line_at(own[0].node.parent.start_byte if own and own[0].node.parent else 0))
            return (document.newline + line[: len(line) - len(line.lstrip())]).join(text.splitlines())
        olds = {
            new.node: None if source is None else own[source].node
            for new, source in reversed([*zip(self._reshaping.new, self._reshaping.sources, strict=True)])
        }
        return [Entry(node.text or b"", olds[node]) for node in items_of(self._given)]

    def _change_use(self, usage: Usage, use: Occurrence) -> None:
        symbol, table = usage.symbol, self._rules.signatures
        is_certain, ancestry = use in symbol.references, symbol.index.ancestry(use)
        doubt = None if is_certain else symbol.reason_for(use)
        call = ancestry.call()
        listed = call and call.child_by_field_name("arguments")
        if listed and "template" not in listed.type:
            ways = support_for(symbol).implicit_arguments(self._origin, use)
            reason = doubt and f"{'likely' if doubt.is_likely else 'possible'}: {doubt.text}"
            if self._rules.structural and self._origin.role == "field":
                ways = [0, -1]
            self._change_call(
                use.path, use.start, listed, [1] if symbol.is_class and self._rules.selves else ways, reason
            )
        elif re.match(r"module\.exports *= *\{", text_of(ancestry.ancestors[-2].node)) and use.role == "shorthand":
            # Whoever requires the module takes it by this name, so each such place is traced or asked about.
            for each in symbol.index.code if self._is_visible_to_callers() else ():
                is_taken = each.role in ("member", "shorthand") and b"require(" in symbol.index.document(each.path).data
                if is_taken and each not in usage.uses and each.path != use.path:
                    self._ask(each.path, each.start, "may take the function from its module's exports")
        elif use.role not in _NO_CALLS and not _is_only_named(ancestry.ancestors[-1].node, ancestry.leaf):
            gets_more = table.ignores_extra and bool(self._reshaping.added)
            if (self._is_visible_to_callers() or gets_more) and (doubt is None or doubt.is_likely):
                self._ask(use.path, use.start, "the function is passed on, so its calls cannot be seen")

    def _change_example(self, place: Occurrence) -> bool:
        """Says whether a place is a call in an example that tests run, which then changes like any other."""
        symbol = next((each.symbol for each in self._usages if place in each.symbol.index.in_file(place.path)), None)
        if place.role not in TEXT or symbol is None or not TextClassifier(symbol).is_example_code(place):
            return False
        # All else is blanked out, so that the call is parsed where it stands.
        data, prompt = self._analysis.document(place.path).data, self._rules.strings.example.encode()
        rest = re.sub(
            b"(?m)^" + prompt, lambda found: re.sub(rb"[^\r\n]", b" ", found[0]), data[place.start :][:_EXAMPLE_BYTES]
        )
        language = language_for(self._origin.path)
        assert language
        ends = (match.end() for match in re.finditer(rb"\)", rest))
        trees = (parse_bytes(language, b" " * place.start + rest[:end]) for end in islice(ends, _EXAMPLE_PARENTHESES))
        root = next((tree.root_node for tree in trees if tree and not tree.root_node.has_error), None)
        call = root and root.descendant_for_byte_range(place.start, place.end + 1)
        if not (listed := call and call.child_by_field_name("arguments")) or listed.start_byte != place.end:
            return False
        is_certain = support_for(symbol).bound_in_examples([place]) or symbol.is_unique()
        implicit = symbol.is_class or (
            self._origin.owner is not None and any(each.name in self._rules.selves for each in self._reshaping.old[:1])
        )
        self._change_call(
            place.path, place.start, listed, [int(implicit)], None if is_certain else "an example that may call it"
        )
        return True

    def _change_call(self, path: str, offset: int, listed: Node, ways: list[int], doubt: str | None) -> None:
        document, values = self._analysis.document(path), self._values_at(path, offset)
        failure = ""
        for implicit in sorted(ways, key=lambda way: way if self._rules.selves else -way):
            try:
                call = Rearrangement(self._reshaping, self._rules, document, listed, implicit, values)
                break
            except Unwritable as error:
                failure = failure or str(error)
        else:
            if self._is_visible_to_callers() and not self._passes_all_on(path, listed):
                self._ask(path, offset, ": ".join(filter(None, (doubt, failure))))
            return
        if call.is_same:
            return
        doubts = [*filter(None, [doubt]), *call.doubts]
        if not self._shares_names and any(each.keyword and each.node == each.value for each in call.new):
            doubts.append("it needs a keyword, for which an override has another name")
        if doubts:
            self._ask(path, offset, doubts[0], can_update=True)
        self._gone[path] += (range(*each.node.byte_range) for each in call.dropped if each.node)
        self._lists[path][listed.start_byte] = _List(listed, call, document.line_at(offset) if doubts else None)

    def _member_around(self, path: str, offset: int) -> Occurrence | None:
        around = (
            each
            for each, node in self._family.items()
            if each.path == path and node.start_byte <= offset < node.end_byte
        )
        return next(around, None)

    def _values_at(self, path: str, offset: int) -> dict[str, str]:
        """Within the family, a call hands on what its own function got."""
        values, member = self._reshaping.values, self._member_around(path, offset)
        new = self._lists[path].get(listed.start_byte) if member and (listed := list_in(self._family[member])) else None
        if new is None:
            return values
        written = (
            new.new
            if isinstance(new.new, bytes)
            else b" ".join(each.text for each in new.new)
            if isinstance(new.new, list)
            else b""
        )
        added = (each.name for each in self._reshaping.added if each.kind == "plain" and each.name.encode() in written)
        return values | {
            name: name for name in added if name.isidentifier() and (name in values or member != self._origin)
        }

    def _passes_all_on(self, path: str, listed: Node) -> bool:
        """As an override does that takes `*args, **kwargs` and nothing else."""
        member = self._member_around(path, listed.start_byte)
        own = member and list_in(self._family[member])
        taken = (
            [
                each.text.partition(":")[0]
                for each in parameters_in(own, self._rules)
                if each.name not in self._rules.selves
            ]
            if own
            else []
        )
        return bool(own and own.start_byte not in self._lists[path]) and taken == list(map(text_of, items_of(listed)))

    def _change_unnamed_constructions(self) -> None:
        """`cls(…)` and `super(…)` make an object without the name of its class."""
        own = Symbol(self._symbol.index, self._analysis, self._origin)
        classes, hierarchy, table = constructed_by(own), own.hierarchy, self._rules.signatures
        is_inherited_by_all = hierarchy.descendants <= set(classes)
        for place, bases in hierarchy.bases.items():
            if is_outside(place) or (text := hierarchy.class_at(place)) is None:
                continue
            path, document = place[0], self._analysis.document(place[0])
            is_heir = place in hierarchy.descendants and place not in classes
            others = text.members.intersection(self._rules.constructors) - {self._symbol.index.name}
            if others and self._is_visible_to_callers():
                self._ask(path, place[1], f"its `{min(others)}` gets the same arguments")
            patterns = (
                [table.constructs_base]
                if is_heir and set(bases) & set(classes)
                else []
                if is_heir
                else [table.constructs_own]
            )
            if (
                is_heir
                and self._symbol.index.name not in document.text[text.start : text.end]
                and self._is_visible_to_callers()
            ) and not any(base in hierarchy.descendants and base not in classes for base in bases[:1]):
                self._ask(path, place[1], "may inherit this constructor through another base")
            for match in (
                each
                for pattern in filter(None, patterns)
                for each in re.compile(pattern.encode()).finditer(document.data, text.start, text.end)
            ):
                listed = ancestry_at(path, document, match.end()).ancestors[-1].node
                is_certain = is_heir or (is_inherited_by_all and place in classes)
                if listed.start_byte == match.end() and not re.search("string|comment", listed.type):
                    doubt = None if is_certain else "may construct this class, or another of its family"
                    self._change_call(path, match.start(), listed, [int(bool(self._rules.selves))], doubt)

    def _check_body(self, member: Occurrence, definition: Node) -> None:
        """A parameter that goes must be unused, and one that comes must hide nothing."""
        path, document, listed = member.path, self._analysis.document(member.path), list_in(definition)
        if listed is None or listed.start_byte not in self._lists[path]:
            return
        own, body = parameters_in(listed, self._rules), range(listed.end_byte, definition.end_byte)

        def uses(name: str) -> Iterator[Occurrence]:
            same = find_occurrences(path, document, name) if name.strip("_") else ()
            return (
                each for each in same if each.start in body and each.role not in (*TEXT, "member", "keyword", "field")
            )

        for index in (each for each in self._reshaping.dropped if each < len(own)):
            for name in re.findall(r"[\w$]+", own[index].name):
                for use in (each for each in uses(name) if not any(each.start in span for span in self._gone[path])):
                    self._ask(path, use.start, f"still uses `{name}`, which is no longer a parameter")
        for index in (each for each in self._reshaping.dropped if each < len(own)):
            if any(each.type.endswith("modifier") or each.type == "readonly" for each in own[index].node.children):
                self._ask(path, own[index].node.start_byte, f"`{own[index].name}` is also a field, which would go")
        for parameter in self._reshaping.added:
            for use in uses(parameter.name):
                self._ask(
                    path, use.start, f"`{parameter.name}` means something else here, which the new parameter hides"
                )
        if found(self._rules.signatures.reads_all, text_of(definition.child_by_field_name("body"))):
            self._ask(path, member.start, "reads all its arguments at once")

    def rebound(self, change: Change) -> list[Problem]:
        """Where overloads go by types, a call or an override may pass to another with no error. It must be shown."""
        origin, symbol = self._origin, self._symbol
        if not self._rules.overloads:
            return []
        index = NameIndex(self._analysis.snapshot, self._rules, symbol.index.name)
        number = [each for each in symbol.index.by_path[origin.path] if each.declares].index(origin)
        now = [each for each in index.by_path[origin.path] if each.declares][number]
        after, moved = usages(index, self._analysis, [now])[0].symbol, forward(change)
        was, are = (
            [each for each in in_text_order(side.references) if each.role not in TEXT] for side in (symbol, after)
        )
        gone = [each for each in was if any(each.start in span for span in self._gone[each.path])]
        counts = Counter(each.path for each in was if each not in gone)
        counts.subtract(each.path for each in are)
        lines = {moved(each.path, each.line) for each in was} ^ {(each.path, each.line) for each in are}
        differing = (
            min((line for line in lines if line[0] == path), default=(path, 1)) for path in counts if counts[path]
        )
        return [
            Problem(*line, message="This would call or override another overload than it did") for line in differing
        ]

    def change(self, left: set[tuple[str, int]]) -> Change:
        """With every list but those of the questions that are left."""
        files = []
        for path, lists in self._lists.items():
            document, edits = self._analysis.document(path), list[Edit]()

            def current(node: Node, document: Document = document, edits: list[Edit] = edits) -> bytes:
                start, end = node.byte_range
                inside = sorted(Edit(a - start, b - start, new) for a, b, new in edits if start <= a and b <= end)
                return Document(document.data[start:end]).edited(inside).data

            # A call in another's arguments starts later, and so is ready when that one needs its text.
            for _, (node, new, line) in sorted(lists.items(), reverse=True):
                if line is None or (path, line) not in left:
                    entries = new.entries(current) if isinstance(new, Rearrangement) else new
                    is_bare = not node.type.endswith(("arguments", "argument_list", "parameters", "parameter_list"))
                    text = (
                        entries
                        if isinstance(entries, bytes)
                        else b"(%b)" % b", ".join(each.text for each in entries)
                        if is_bare
                        else relisted(document, node, entries, self._rules.signatures.trailing_comma)
                    )
                    if text != current(node):
                        edits[:] = [
                            Edit(*node.byte_range, text),
                            *(each for each in edits if each.start >= node.end_byte),
                        ]
                        self.calls += isinstance(new, Rearrangement)
                        self.definitions += not isinstance(new, Rearrangement)
            files += [FileChange(path, document, tuple(edits))] * bool(edits)
        return Change(tuple(files))


def _is_only_named(parent: Node, leaf: Node) -> bool:
    """Exported, asked for its type or its documentation, or compared: nothing that could call it."""
    is_described = re.fullmatch(r"\.__(doc|name|qualname|module)__", text_of(parent).removeprefix(text_of(leaf)))
    return bool(is_described) or parent.type in (
        "export_statement",
        "export_specifier",
        "object_pattern",
        "type_query",
        "delete_statement",
    )


def definition_of(document: Document, name: Occurrence) -> Node:
    ancestors = ancestry_at(name.path, document, name.start).ancestors
    return ancestors[-2].node if ancestors[-1].node.type == "member_expression" else ancestors[-1].node
