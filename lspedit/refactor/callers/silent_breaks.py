"""What a change of signature breaks though every call still fits, so that no compiler need say so.

def copy(src, dst)  becomes  def copy(dst, src)    `copy("in", "out")` now means the opposite
def draw(self)      becomes  def draw(self, scale)  an override elsewhere cannot take the new argument
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, repeat
from operator import attrgetter
from typing import NamedTuple

from lspedit.refactor.analysis import Analysis, FileDiagnostics
from lspedit.refactor.callers.unseen import unseen_callers
from lspedit.refactor.callers.verdicts import Judgement, Usage
from lspedit.refactor.model.name_index import NameIndex, in_text_order
from lspedit.refactor.model.symbol import Symbol
from lspedit.refactor.references.target import Target
from lspedit.refactor.registry import support_for
from lspedit.syntax.names.ancestry import decorators_of, text_of
from lspedit.syntax.names.calls import parameter_names
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.text.change import Change
from lspedit.text.coverage import Coverage
from lspedit.text.diff import Renumbering, edited_lines

_LAZY = re.compile(r"Iterator|Iterable|Generator")
_CONSUMED = re.compile(r"(\b(in|of|from) |\b(list|tuple|set|sorted|sum|any|all|join)\(|\.\.\.)[\w.]*$")


class Passed(NamedTuple):
    """What one function's callers pass to it, in one state of the workspace."""

    parameters: list[str]
    calls: dict[Occurrence, set[tuple[str, str]]]
    """In the order of the text, each with its arguments and the parameters that these reach."""
    handed_on: list[Occurrence]


def passed_arguments(found: list[Usage]) -> Passed:
    own = {use: usage for usage in found for use in usage.uses if use in usage.symbol.references}
    calls = {use: own[use].passed(use) for use in in_text_order(own) if use.arguments}
    is_function = not found[-1].symbol.is_class
    return Passed(found[-1].parameter_names, calls, [use for use in own if is_function and not use.arguments])


def misdirected_uses(old: Passed, new: Passed, moved: Renumbering) -> Iterator[tuple[Occurrence, Judgement]]:
    """The calls in which an argument reaches another parameter than it did. A parameter may have been renamed."""
    earlier = {moved(path, 1)[0]: list(calls) for path, calls in groupby(old.calls, attrgetter("path"))}
    for path, group in groupby(new.calls, attrgetter("path")):
        calls, old_calls = list(group), earlier.get(path, [])
        for number, call in enumerate(calls):
            same = old_calls[number : number + 1]
            if len(old_calls) != len(calls):
                same = [each for each in old_calls if moved(each.path, each.line) == (path, call.line)]
            before, now = {pair for each in same for pair in old.calls[each]}, new.calls[call]
            if lost := {name for _, name in now & before if name in old.parameters and name not in new.parameters}:
                yield call, Judgement("broken", f"`{min(lost)}` is no longer a parameter of its own")
            if any(each.startswith("**") for each in old.parameters):
                for name in sorted({name for _, name in now & before}.intersection(new.parameters) - {*old.parameters}):
                    yield call, Judgement("broken", f"`{name}` went into `**`, and now fills a parameter")
            for text, name in sorted(now - before):
                was = min((name for old_text, name in before - now if old_text == text), default=None)
                if was and (was in new.parameters or name in old.parameters or (was[0] in "*.") != (name[0] in "*.")):
                    yield call, Judgement("broken", f"an argument that went to `{was}` now goes to `{name}`")
                    break
    kept = [name for name in new.parameters if name in old.parameters]
    if len(old.parameters) != len(new.parameters) or kept != [name for name in old.parameters if name in kept]:
        # Whoever gets it may pass more than it took, as `map` passes an index.
        yield from zip(
            new.handed_on, repeat(Judgement("unknown", "the function is passed on, so its calls cannot be seen"))
        )


def unawaited_calls(old: list[Usage], new: list[Usage]) -> Iterator[tuple[Occurrence, Judgement]]:
    """The calls of a function that has become `async`, and those that await one that no longer is."""
    if (is_async := new[-1].is_async) == old[-1].is_async:
        return
    own = [(usage, use) for usage in new for use in usage.uses if use in usage.symbol.references]
    for usage, use in own:
        ancestry = usage.symbol.index.ancestry(use)
        parent = (call := ancestry.call()) and call.parent
        is_awaited = parent is not None and "await" in parent.type
        if is_async and not is_awaited:
            may_be_handed_on = parent is None or re.search("argument|return|member|assignment|declarator", parent.type)
            yield (
                use,
                Judgement("unknown" if may_be_handed_on else "broken", "it is `async` now, and is not awaited here"),
            )
        elif not is_async and usage.symbol.index.rules.complete_scopes and (is_awaited or ancestry.callee()):
            yield use, Judgement("broken" if is_awaited else "unknown", "it is no longer `async`")


def changed_meanings(old: list[Usage], new: list[Usage], change: Change) -> Iterator[tuple[Occurrence, Judgement]]:
    """The uses that the change leaves as they are, though what they get from the definition is no longer the same."""
    was, now, is_edited = old[-1], new[-1], _edited_by(change)
    for name in (each for each in now.parameter_names if each not in was.parameter_names and was.reads(each)):
        yield now.symbol.origin, Judgement("unknown", f"the new parameter hides the `{name}` that its body used")
    if was.manner[1] != now.manner[1]:
        yield (
            now.symbol.origin,
            Judgement("unknown", "a value and a pointer have different methods, which no call shows"),
        )
    for usage in new:
        for use in usage.uses:
            if not is_edited(use) and (doubt := _doubt(was, now, usage.symbol.index, use)):
                yield use, Judgement("unknown", doubt)


def _edited_by(change: Change) -> Callable[[Occurrence], bool]:
    edited = {
        file.final_path: Coverage((hunk.new_start, hunk.new_end - 1) for hunk in edited_lines(file))
        for file in change.files
    }
    return lambda use: use.path in edited and edited[use.path].touches(use.line, use.line)


def unseen_uses(old: list[Usage], new: list[Usage], change: Change) -> Iterator[tuple[Occurrence, Judgement]]:
    """Those that no call shows, unless the definition takes all that it took or the change has seen to them."""
    if not new[-1].takes_calls_of(old[-1]):
        is_edited = _edited_by(change)
        for place, reason in unseen_callers(new):
            if place.declares or not is_edited(place):
                yield place, Judgement("unknown", reason)


def uses_by_position(new: list[Usage]) -> Iterator[tuple[Occurrence, Judgement]]:
    """Where values are given, or a function is, whose meaning hangs on an order that no server checks."""
    for usage in new:
        index, is_struct = usage.symbol.index, "struct" in usage.head
        for use in usage.uses:
            rest = index.document(use.path).data[use.end : use.end + 200]
            is_in_order = (
                re.match(rb"\{[\s{]*+(?!\w+:|\})", rest)
                if is_struct
                else use.arguments or "type" in index.ancestry(use).leaf.type
            )
            if is_in_order:
                yield use, Judgement("unknown", "it goes by an order of parameters or fields that has changed")


def _doubt(was: Usage, now: Usage, index: NameIndex, use: Occurrence) -> str | None:
    if was.is_property != now.is_property and not use.arguments:
        return "it gets the method where it got a value, or the other way round"
    if now.symbol.is_class and was.parameter_names != now.parameter_names:
        if "NamedTuple" in now.head:
            return "code that unpacks this tuple cannot be seen"
        if not use.arguments and index.around(use)[1].startswith("("):
            return "a pattern that takes its fields by position"
    if not use.arguments or (call := index.ancestry(use).call()) is None:
        return None
    keys = [
        {key for name in each.parameter_names if name[0] == "{" for key in re.findall(r"[{,]\s*(\w+)", name)}
        for each in (was, now)
    ]
    patterns = [[name for name in each.parameter_names if name.lstrip(".")[0] == "["] for each in (was, now)]
    if all(patterns) and patterns[0] != patterns[1]:
        return "the items of its argument are taken apart in another way"
    if keys[0] - keys[1]:
        return "its argument may still hold a key that is no longer taken"
    if was.manner != now.manner:
        return "its decorators or its receiver make a call mean something else"
    is_dropped = call.parent is not None and call.parent.type == "expression_statement"
    is_consumed = _LAZY.search(now.result) and _CONSUMED.search(index.around(use)[0])
    if was.result and now.result and was.result != now.result and not (is_dropped or is_consumed):
        return "it uses a result whose type has changed"
    return None


def relatives_of(symbol: Symbol) -> list[Occurrence]:
    """The methods that override or implement a method, and those that it does."""
    is_method = symbol.kind == "method" and symbol.index.name not in symbol.index.rules.constructors
    scope = symbol.origin.path, symbol.origin.binding
    return [each for each in symbol.declarations() if is_method and (each.path, each.binding) != scope]


def judge_relatives(
    before: Symbol, new: Target, analysis: Analysis, moved: Renumbering, diagnostics: FileDiagnostics
) -> Iterator[tuple[Occurrence, Judgement]]:
    """`before` is from before the change, and `analysis` from after it."""
    if not (relatives := relatives_of(before)):
        return
    index = NameIndex(analysis.snapshot, before.index.rules, before.index.name)
    after = Symbol(index, analysis, new.occurrence)
    declared = {(each.path, each.line): each for each in index.code if each.declares and each.role != "parameter"}
    for relative in relatives:
        if (now := declared.get(moved(relative.path, relative.line))) is None:
            continue
        overrides, is_overridden = (
            _inherits(before, *pair) for pair in ((relative, before.origin), (before.origin, relative))
        )
        if new.name != index.name:
            if overrides:
                yield now, Judgement("broken", f"it overrode the method that is now `{new.name}`")
        elif overrides or is_overridden or not index.rules.nodes.heritage or not index.rules.complete_scopes:
            pairs = [(before, relative, before.origin), (after, now, new.occurrence)]
            was, mismatch = (_mismatch(symbol, *pair[:: -1 if is_overridden else 1]) for symbol, *pair in pairs)
            is_checked = now.path in diagnostics and not now.path.endswith(tuple(index.rules.unchecked_suffixes))
            if mismatch and not was:
                yield now, Judgement("broken", mismatch)
            elif is_checked or support_for(after).parameters(now):
                yield now, Judgement("ok", "its signature is in step")
            else:
                yield now, Judgement("unknown", "its signature must stay in step, which no server checked")


def _inherits(symbol: Symbol, heir: Occurrence, base: Occurrence) -> bool:
    """Whether the class of one method derives from that of another."""
    if heir.owner is None:
        return False
    above = [(heir.path, heir.owner)]
    for place in above:
        above += (each for each in symbol.hierarchy.bases.get(place, ()) if each not in above)
    return (base.path, base.owner) in above


def _mismatch(symbol: Symbol, override: Occurrence, base: Occurrence) -> str | None:
    nodes = [symbol.index.ancestry(each).ancestors[-1].node for each in (override, base)]
    own, inherited = map(parameter_names, nodes)
    if len({any(name.endswith("property") for name in decorators_of(node)) for node in nodes}) > 1:
        return "only one of the two is a property"
    if swapped := next((a for a, b in zip(own, inherited, strict=False) if a != b and a in inherited), None):
        return f"`{swapped}` has another place in the method that it must match"
    mine, theirs = map(support_for(symbol).parameters, (override, base))
    if mine and theirs and (misfit := mine.narrower_than(theirs)):
        return f"the override cannot take a call of its base, which {misfit}"
    if symbol.index.rules.structural:
        # Nothing declares that a type implements an interface, so it stops doing so in silence.
        results = {"".join(text_of(node.child_by_field_name("result")).split()) for node in nodes}
        if len(own) != len(inherited) or len(results) > 1:
            return "its signature no longer matches that of the interface's method"
    return None
