"""The question that an incomplete rename asks, and what its answer selects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from lspedit.arguments import Unresolved
from lspedit.pipeline.call import Call, place_now
from lspedit.refactor.references.survey import in_text_order, place_list
from lspedit.refactor.references.symbol import Doubt, Symbol
from lspedit.results import Code, Place, Refusal
from lspedit.syntax.names.occurrences import Occurrence


def unresolved_rows(doubts: Mapping[Occurrence, Doubt]) -> list[Place]:
    """One for each line, the likely uses first."""
    rows: dict[tuple[str, int], Place] = {}
    for each in sorted(in_text_order(doubts), key=lambda each: not doubts[each].is_likely):
        reason = f"{'likely' if doubts[each].is_likely else 'possible'}: {doubts[each].reason}"
        rows.setdefault((each.path, each.line), Place(each.path, each.line, reason=reason))
    return list(rows.values())


def mention_rows(mentions: Iterable[Occurrence]) -> list[Place]:
    return [Place(*place) for place in dict.fromkeys((each.path, each.line) for each in in_text_order(mentions))]


def how_to_answer(symbol: Symbol) -> str:
    advice = 'Call again with `unresolved`: a list of the "path:line"s to rename, or "leave"'
    if others := _other_definitions(symbol):
        also = f"`{symbol.survey.name}` is also defined at {others}"
        return f"{advice}. {also}; list a definition to rename it with its uses."
    can_rename_all = all(doubt.is_renamable for doubt in symbol.doubts.values())
    return f'{advice}, or "rename" for all.' if can_rename_all else f"{advice}."


def _other_definitions(symbol: Symbol) -> str:
    return ", ".join(filter(None, [place_list(symbol.other_definitions()), *symbol.library_definitions()[:3]]))


def selected(call: Call, symbol: Symbol, mentions: list[Occurrence], answer: Unresolved) -> list[Occurrence]:
    """What an answer adds to the rename."""
    if answer is None or answer == "leave":
        return []
    if answer == "rename":
        chosen = list(symbol.doubts)
        if any(each not in symbol.own for each in chosen) and _other_definitions(symbol):
            raise _refusal(symbol, '"rename" is not accepted, since some of these may mean another definition.')
    else:
        chosen = _on_lines(call, answer, [symbol.doubts, symbol.other_definitions(), symbol.own, mentions])
    built = {each for each in chosen if each in symbol.doubts and not symbol.doubts[each].is_renamable}
    renamable = [each for each in chosen if each not in built]
    # A listed line may be meant for another occurrence on it.
    meant = set() if answer == "rename" else {(each.path, each.line) for each in renamable}
    if stuck := [each for each in built if (each.path, each.line) not in meant]:
        raise _refusal(symbol, f"lspedit cannot rewrite the name that is built at {place_list(stuck)}.")
    return renamable


def _refusal(symbol: Symbol, cause: str) -> Refusal:
    code: Code = "incomplete" if symbol.witness.session else "no_server"
    return Refusal(code, f"{cause} {how_to_answer(symbol)}", unresolved=unresolved_rows(symbol.doubts))


def _on_lines(call: Call, places: list[str], kinds: list[Iterable[Occurrence]]) -> list[Occurrence]:
    """On each line, the occurrences of the first kind that it has."""
    by_line: dict[tuple[str, int], list[Occurrence]] = {}
    for kind in reversed(kinds):
        of_kind = defaultdict(list)
        for each in kind:
            of_kind[each.path, each.line].append(each)
        by_line |= of_kind
    chosen, paths = [], {path for path, _ in by_line}
    for place in places:
        if (line := place_now(call, place, paths)) is None:
            raise Refusal("invalid", f'{place!r} in `unresolved` is not a "path:line". Copy it from an unresolved row.')
        if (found := by_line.get(line)) is None:
            advice = "The file may have changed: call again without `unresolved` for the current list."
            raise Refusal("invalid", f"{place} is not an unresolved place of this rename. {advice}")
        chosen += found
    return chosen
