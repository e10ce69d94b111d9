"""The declarations that must keep the same name as a member or a parameter."""

import os
from collections.abc import Collection

from lspedit.refactor.references.symbol import Doubt, Symbol
from lspedit.syntax.names.occurrences import Occurrence


def relatives(symbol: Symbol, fresh: Collection[Occurrence]) -> list[Occurrence]:
    """Those of some occurrences that were just found. Relatives outside the root are noted on the symbol."""
    declarations = [each for each in fresh if each.declares]
    if symbol.is_parameter:
        return _parameters(symbol, declarations) if symbol.survey.rules.lexical else []
    members = [each for each in declarations if each.binding and each.binding.reach == "member"]
    if not members or symbol.survey.name in symbol.survey.rules.constructors:
        return []
    inherited = _by_hierarchy(symbol, members) if symbol.survey.rules.nodes.heritage else []
    return inherited if symbol.survey.rules.lexical else [*inherited, *_by_implementation(symbol, members)]


def note_absent_interface(symbol: Symbol) -> None:
    """A family of implementations without the interface itself has that outside the root."""
    if symbol.survey.rules.nodes.implements and symbol.reach == "member" and symbol.witness.offers("definition"):
        interfaces = [symbol.survey.trail(each).interface() for each in symbol.declarations()]
        if all(interfaces):
            symbol.outside = interfaces


def _by_hierarchy(symbol: Symbol, members: list[Occurrence]) -> list[Occurrence]:
    symbol.hierarchy.add((each.path, each.owner) for each in members if each.owner is not None)
    related = symbol.hierarchy.members_named(symbol.survey.name)
    symbol.outside += [f"{os.path.basename(each.path)}:{each.line}" for each in related if os.path.isabs(each.path)]
    own = {(each.path, each.start) for each in related}
    found = [each for each in symbol.survey.code if (each.path, each.start) in own]
    # A base that only calls the member on itself ties its subclasses' versions together just the same.
    hooks = [(each.path, each.owner) for each in found if each.owner is not None]
    if not symbol.hierarchy.descendants.issuperset(hooks):
        symbol.hierarchy.add(hooks)
        return _by_hierarchy(symbol, [])
    return found


def _by_implementation(symbol: Symbol, members: list[Occurrence]) -> list[Occurrence]:
    found = []
    for member, implementations in symbol.witness.locate("implementation", members).items():
        for site in (*implementations, *symbol.definitions.get(member, ())):
            if (named := symbol.named_by(site)) and named.declares:
                found.append(named)
            elif site.is_outside and symbol.survey.rules.structural:
                reason = f"fits an interface in {os.path.basename(site.path)}, through which a library may call it"
                symbol.doubts[member] = Doubt(reason)
            elif site.is_outside:
                symbol.outside.append(f"{os.path.basename(site.path)}:{site.first_line + 1}")
    return found


def _parameters(symbol: Symbol, parameters: list[Occurrence]) -> list[Occurrence]:
    """The same parameter in the function's overloads, stubs and overrides."""
    parameters = [each for each in parameters if each.role == "parameter"]
    function = symbol.survey.trail(parameters[0]).function_name() if parameters else ""
    if not function:
        return []
    if function not in symbol.survey.rules.constructors:
        symbol.hierarchy.add((each.path, each.owner) for each in parameters if each.owner is not None)
    scopes = {(each.binding.home, each.binding.labels[:-1]) for each in parameters if each.binding}
    return [
        each
        for each in symbol.survey.code
        if each.role == "parameter" and each.binding
        if (each.binding.home, each.binding.labels[:-1]) in scopes or (each.path, each.owner) in symbol.hierarchy.bases
        if symbol.survey.trail(each).function_name() == function
    ]
