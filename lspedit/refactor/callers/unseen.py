"""Whatever may call a function, or construct a class, without a call that names it.

    @click.option("--loud")                 the library passes `loud`
    {{ item.price }}                        the template calls `price` with nothing
    monkeypatch.setattr(mail, "send", f)    `f` has to take what `send` takes

No server reports these, so a signature that changes under them breaks in silence.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from lspedit.refactor.callers.verdicts import Usage
from lspedit.refactor.model.name_index import in_text_order
from lspedit.refactor.model.symbol import Hierarchy, Symbol, is_outside
from lspedit.refactor.references.flow import Flow
from lspedit.refactor.references.implicit_uses import implicit_uses
from lspedit.refactor.references.openness import SHAPE, binders_of
from lspedit.refactor.references.texts import TextClassifier
from lspedit.refactor.registry import support_for
from lspedit.syntax.names.ancestry import decorators_of, text_of
from lspedit.syntax.names.calls import parameter_names
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.rules import found

_COPIERS = r"\b(import|from) (pickle|multiprocessing)\b|ProcessPool"
_STORES_IT = re.compile(r"\] = |\.(append|add)\(")
# What stands before a class, or is called with it, where it is only compared with.
_COMPARES = re.compile(r"\b(except|instanceof|extends|implements|case|is|is not|export default)\b[\w\s(,.]*$|[=!]= *$")
_CHECKS = r"[rR]aises|[iI]s_?[iI]nstance|InstanceOf|warns|suppress|cast$"


def no_name(name: str) -> str:
    """One that no convention looks for, and so stands for a name that has gone."""
    return "Unnamed" if name[0].isupper() else "unnamed"


def unseen_callers(usages: list[Usage], with_wrappers: bool = False) -> Iterator[tuple[Occurrence, str]]:
    """For the usages of one definition. The project's own wrappers count on request: a server sees through some."""
    own = usages[-1].symbol
    is_constructor = own.index.name in own.index.rules.constructors
    for symbol in dict.fromkeys(each.symbol for each in usages) if own.analysis.session else ():
        if symbol.is_class:
            yield from _constructions(symbol, is_constructor)
        else:
            yield from _decorators(symbol, with_wrappers)
            yield from _by_name(symbol) if symbol is usages[0].symbol and not is_constructor else ()


def _by_name(symbol: Symbol) -> Iterator[tuple[Occurrence, str]]:
    classifier, index = TextClassifier(symbol), symbol.index
    yield from ((each, f"may call it or stand in for it: {why.text}") for each, why in classifier.possible_calls())
    doubts = [pair for pair in implicit_uses(symbol, no_name(index.name)) if pair[0].role != "parameter"]
    doubts += (each.asks for each in binders_of(symbol) if each.asks and each.name != SHAPE)
    doubts += ((each, why) for each, why in symbol.unresolved.items() if each.declares)
    yield from ((each, f"may call it: {why.text}") for each, why in doubts)
    yield from () if index.rules.overloads else _look_alikes(symbol)
    yield from support_for(symbol).unnamed_implementations()
    if any(map(symbol.is_in_library, symbol.hierarchy.bases)) and not symbol.is_used():
        yield symbol.origin, "a base from outside may call it"
    special = index.rules.conventions.special_members
    if index.rules.structural and symbol.reach == "member" and any(re.fullmatch(each, index.name) for each in special):
        yield symbol.origin, "a library may ask any value whether it has this method"


def _look_alikes(symbol: Symbol) -> Iterator[tuple[Occurrence, str]]:
    """One object may stand for another with no declaration that says so: by an interface's shape, or by habit."""
    index = symbol.index

    def node_of(member: Occurrence) -> Node:
        return index.ancestry(member).ancestors[-1].node

    def is_interface(member: Occurrence) -> bool:
        return re.search("signature|_elem", node_of(member).type) is not None

    has_interface, own = any(map(is_interface, symbol.declarations())), parameter_names(node_of(symbol.origin))
    for other in symbol.other_definitions() if symbol.reach == "member" else ():
        theirs = parameter_names(node_of(other))
        is_alike = len(theirs) == len(own) if has_interface or is_interface(other) else theirs == own and len(own) > 2
        if is_alike and other.binding and other.binding.reach == "member" and "(" in text_of(node_of(other)):
            yield other, "has the same name and shape, so one may be called in place of the other"


def _decorators(symbol: Symbol, with_wrappers: bool) -> Iterator[tuple[Occurrence, str]]:
    passing = f"{symbol.index.rules.conventions.transparent}|cache$|^abc\\."
    for each in symbol.declarations():
        for name, node in decorators_of(symbol.index.ancestry(each).ancestors[-1].node).items():
            if not found(passing, name):
                source = Flow(symbol).source_of(each.path, node.start_byte + len(f"@{name}".encode()))
                if with_wrappers or source.kind != "project" or _STORES_IT.search(source.text):
                    yield each, f"`@{name}` may call it with arguments of its own"


def _constructions(symbol: Symbol, has_constructor: bool) -> Iterator[tuple[Occurrence, str]]:
    index, origin, flow = symbol.index, symbol.origin, Flow(symbol)
    for each in filter(flow.is_taken_as_value, in_text_order(symbol.references)):
        ancestry = index.ancestry(each)
        is_caught = any(outer.slot.startswith("except_clause.value") for outer in ancestry.ancestors[-4:])
        is_compared = is_caught or _COMPARES.search(index.around(each)[0]) or found(_CHECKS, ancestry.callee())
        if not is_compared and ancestry.leaf.type != "type_identifier":
            yield each, "the class is passed on, so the calls that make its objects cannot be seen"
    yield from ((each, f"may construct it: {why.text}") for each, why in TextClassifier(symbol).possible_calls())
    for binder in binders_of(symbol):
        if binder.asks and binder.is_certain and binder.name.startswith(("`@", "reflection")):
            yield binder.asks[0], f"may construct it: {binder.asks[1].text}"
    hierarchy, own = Hierarchy(symbol.analysis), (origin.path, origin.start)
    hierarchy.add([own], with_heirs=False)
    is_copied = has_constructor and any(found(_COPIERS, index.document(path).text) for path in index.by_path)
    for place in hierarchy.bases.keys() - {own}:
        name = text.name if (text := hierarchy.class_at(place)) else ""
        is_listing = not is_outside(place) and found(index.rules.conventions.naming_bases, hierarchy.source_of(place))
        if symbol.is_in_library(place) or is_listing:
            yield origin, f"its base {name} may construct it"
        elif name == "BaseException" and has_constructor and hierarchy.source_of(own).count("__init__") == 1:
            yield origin, "an exception that passes nothing on to its base keeps its arguments, in their order"
        elif name == "BaseException" and is_copied:
            yield origin, "an exception is made again from its arguments when it is pickled"
