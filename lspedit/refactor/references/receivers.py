"""Guesses whose member `x.name` is where the server does not know `x`. A guess only ranks a question's rows.

Each class with a member of that name scores for a receiver that is called like it, and for the other members that
the code uses on that receiver.
"""

import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from lspedit.refactor.model.symbol import Reason, Symbol, is_outside
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.names.occurrences import Occurrence

_RESEMBLANCE = 4
_ACCESS = re.compile(r"(?<![\w.])([\w.]+)\.(\w+)")
_MEMBER = re.compile(r"(?m)(?:\bdef |\b(?:self|this)\.|^[ \t]+)(\w+)(?=\s*[(:=?])")


class _Candidate(NamedTuple):
    names: set[str]
    members: set[str]
    paths: set[str]


class _Receiver(NamedTuple):
    path: str
    word: str
    is_call: bool
    fellows: set[str]
    """The other members that its function uses on it."""

    def score(self, candidate: _Candidate) -> int:
        plain, fellows = self.word.lower().replace("_", "").rstrip("0123456789"), self.fellows
        resembles = len(plain) > 1 and any(name.endswith(plain) or plain.endswith(name) for name in candidate.names)
        fits = min(len(fellows & candidate.members), 2) - 2 * bool(fellows and fellows.isdisjoint(candidate.members))
        is_chained = self.is_call and self.word in candidate.members
        return _RESEMBLANCE * resembles + 2 * fits + 2 * is_chained + (self.path in candidate.paths)


def last_word(receiver: str) -> str:
    """`b` for `a.b(c)` and for `a.b[0]`."""
    while (shorter := re.sub(r"\([^()]*\)|\[[^][]*\]", "", receiver)) != receiver:
        receiver = shorter
    return re.split(r"\W+", receiver.strip())[-1]


class Receivers:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol, self._index = symbol, symbol.index
        self._undecided: list[Occurrence] = []

    def _candidate(self, classes: list[tuple[str, int]], paths: set[str]) -> _Candidate:
        hierarchy = self._symbol.hierarchy
        names = {text.name.lower().strip("_") for text in map(hierarchy.class_at, classes) if text}
        members = {name for place in classes for name in _MEMBER.findall(hierarchy.source_of(place))}
        return _Candidate(names, members, paths)

    @cached_property
    def _own(self) -> _Candidate:
        symbol = self._symbol
        owners = [(each.path, each.owner) for each in symbol.declarations() if each.owner is not None]
        related = [place for place in symbol.hierarchy.bases if not is_outside(place)]
        own = self._candidate([*owners, *related], {each.path for each in symbol.declarations()})
        return own._replace(names={name.lower().strip("_") for name in symbol.class_names()})

    @cached_property
    def _rivals(self) -> dict[Occurrence, _Candidate]:
        others = (each for each in self._symbol.other_definitions() if each.binding and each.binding.reach == "member")
        return {each: self._candidate([(each.path, each.owner)] if each.owner else [], {each.path}) for each in others}

    def _receiver(self, use: Occurrence) -> _Receiver:
        ancestry = self._index.ancestry(use)
        text, nearby = text_of(ancestry.receiver()), text_of(ancestry.enclosing_function())
        fellows = {member for holder, member in _ACCESS.findall(nearby) if holder == text} - {self._index.name}
        return _Receiver(use.path, last_word(text), text.endswith(")"), fellows)

    def is_likely(self, use: Occurrence) -> bool:
        symbol, receiver = self._symbol, self._receiver(use)
        own, rival = receiver.score(self._own), max(map(receiver.score, self._rivals.values()), default=None)
        is_odd = use.arguments is not None and symbol.kind == "field"
        if is_odd or self._is_a_librarys_too:
            return own >= 2 and (rival is None or own >= rival)
        if rival is None or abs(own - rival) > (_RESEMBLANCE - 1) * self._is_one_of_twins:
            return rival is None or own > rival
        self._undecided.append(use)
        return self._is_one_of_twins or self._is_most_used

    @cached_property
    def _is_a_librarys_too(self) -> bool:
        return self._index.name in self._index.rules.conventions.common or bool(self._symbol.library_definitions())

    @cached_property
    def _is_most_used(self) -> bool:
        symbol = self._symbol
        counts = Counter(one for each in symbol.definitions for one in symbol.traced_to(each)[:1] if one)
        own = sum(count for each, count in counts.items() if each in symbol.references)
        return all(own >= counts[each] for each in self._rivals)

    @cached_property
    def _is_one_of_twins(self) -> bool:
        """Whether the name is declared in sibling classes alone, so that an untyped use is likely to reach them all."""
        owners = [self._index.owner(each) for each in (self._symbol.origin, *self._rivals)]
        shared = frozenset.intersection(*(each.members if each else frozenset() for each in owners))
        is_one_shape = len({name for name in shared if not name.startswith("__")}) > 2
        return is_one_shape or bool(
            set.intersection(*(set(each.bases if each else ()) - {"object"} for each in owners))
        )

    def twins(self) -> dict[Occurrence, Reason]:
        reason = Reason("a sibling class's member, which the same untyped code uses")
        return dict.fromkeys(self._rivals, reason) if self._undecided and self._is_one_of_twins else {}
