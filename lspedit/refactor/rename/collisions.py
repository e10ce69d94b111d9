"""Whether a new name is free wherever it lands."""

import os
from collections.abc import Iterator, Sequence

from lspedit.documents.search import files_containing
from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.references.survey import Survey, place_list
from lspedit.refactor.references.symbol import Symbol
from lspedit.results import Refusal
from lspedit.syntax.names.occurrences import Occurrence
from lspedit.syntax.names.rules import found
from lspedit.text.change import Change, placed
from lspedit.text.document import Edit


class Collisions:
    """Looks at the workspace after the rename, where the new name's occurrences are either renamed or were there."""

    def __init__(self, symbol: Symbol, change: Change, after: Snapshot, new_name: str) -> None:
        self._symbol = symbol
        self._name = new_name
        changed = [file.path for file in change.files]
        before = symbol.survey
        nearby = (
            changed if symbol.reach == "local" else files_containing(before.snapshot, new_name.encode(), before.is_kin)
        )
        holding = Survey(before.snapshot, before.rules, new_name, nearby)
        self._members = symbol.hierarchy.members_named(new_name) if symbol.reach == "member" else []
        self._survey = Survey(
            after, symbol.survey.rules, new_name, holding.by_path.keys() | changed if holding.code else ()
        )
        written = {spot for file in change.files for spot in _written(file.path, file.edits, new_name.encode())}
        self._renamed = {each for each in self._survey.code if (each.path, each.start) in written}
        self._existing = [each for each in self._survey.code if each not in self._renamed]

    def by_syntax(self) -> list[Occurrence]:
        taken = {each.binding for each in self._renamed if each.binding}
        return [*self._members, *(each for each in self._existing if each.binding in taken)]

    def by_server(self) -> list[Occurrence]:
        """The uses that lead to the other side's declaration, once the server has been shown the rename."""
        survey, witness = self._survey, self._symbol.witness
        if survey.rules.lexical:
            starred = {path for path in survey.by_path if found(survey.rules.star_import, survey.document(path).text)}
            asked = [each for each in survey.code if each.path in starred and each.role == "name"]
        else:
            # After `import { old as new }` both names meant this symbol already.
            aliased = {each.path for each in self._renamed if survey.around(each)[1].split()[:2] == ["as", self._name]}
            touched = {each.path for each in self._renamed} - aliased
            asked = [each for each in survey.code if each.path in touched and each.role != "shorthand"]
        if not self._existing or not asked:
            return []
        witness.show({each.path for each in asked})
        named_by = Symbol(survey, witness, asked[0]).named_by
        colliding = []
        for each, sites in witness.locate("definition", asked).items():
            named = [one for one in map(named_by, sites) if one and one.role != "shorthand"]
            if crossed := [one for one in named if (one in self._renamed) != (each in self._renamed)]:
                colliding.append(crossed[0] if each in self._renamed else each)
        return colliding

    def refusal(self, colliding: list[Occurrence]) -> Refusal:
        own = [each for each in colliding if not os.path.isabs(each.path)]
        declared = [each for each in own if each.declares or each.role == "import"]
        where = place_list(declared or own or colliding, most=8)
        return Refusal("collision", f"`{self._name}` already means something else at {where}. Choose another name.")


def _written(path: str, edits: Sequence[Edit], name: bytes) -> Iterator[tuple[str, int]]:
    """Where the new name stands afterwards. An edit may keep the old one before or after it."""
    for (_, _, new), start, _ in placed(edits):
        yield path, start + (0 if new.split(b":")[0].split()[0] == name else new.rfind(name))
