"""One rename, from the occurrences that belong to a symbol to a proposal that accounts for all the others."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from lspedit.arguments import Unresolved
from lspedit.documents.protection import is_generated, protection
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.references.conventions import hidden_uses
from lspedit.refactor.references.survey import in_text_order
from lspedit.refactor.references.symbol import Doubt
from lspedit.refactor.references.texts import TextJudge
from lspedit.refactor.references.tracing import Tracer
from lspedit.refactor.rename.aftermath import Aftermath
from lspedit.refactor.rename.answers import how_to_answer, mention_rows, selected, unresolved_rows
from lspedit.refactor.rename.claims import Claims
from lspedit.refactor.rename.collisions import Collisions
from lspedit.results import Guard, Refusal
from lspedit.syntax.names.occurrences import Occurrence, is_in_pattern
from lspedit.text.change import Change, FileChange
from lspedit.text.document import Edit


class Renaming:
    def __init__(self, call: Call, tracer: Tracer, claims: Claims, new_name: str) -> None:
        self._call = call
        self._tracer = tracer
        self._symbol = tracer.symbol
        self._survey = tracer.symbol.survey
        self._claims = claims
        self._new_name = new_name
        self._mentions: list[Occurrence] = []
        self._skipped: set[str] = set()

    def proposal(
        self,
        answer: Unresolved,
        absence: Refusal | None = None,
        objections: Sequence[Refusal] = (),
        allow: Sequence[Guard] = (),
    ) -> Proposal:
        """`absence` says why there is no server, and `objections` are the collisions that the server found."""
        symbol = self._symbol
        self._account()
        if absence:
            symbol.doubts = dict.fromkeys(self._survey.code, Doubt("no server can confirm it")) | symbol.doubts
            symbol.own.clear()
        chosen = selected(self._call, symbol, self._mentions, answer)
        if absence:
            symbol.own.update([*chosen, symbol.origin] if chosen else ())
        elif not symbol.own.issuperset(chosen):
            self._tracer.include(chosen)
            self._account()
        answered = {(each.path, each.start) for each in chosen}
        left = {
            each: doubt
            for each, doubt in symbol.doubts.items()
            if (each.path, each.start) not in answered and (answer is None or each not in symbol.own)
        }
        change = self._change()
        mentions = mention_rows(each for each in self._mentions if each not in symbol.own or each.path in self._skipped)
        proposal = Proposal(change, unresolved=unresolved_rows(left) or None, mentions=mentions or None, searched=True)
        if absence and not change.files:
            message = f"{absence.message} Or rename by text. {how_to_answer(symbol)}"
            raise Refusal("no_server", message, unresolved=proposal.unresolved, mentions=proposal.mentions)
        self._check(proposal)
        proposal.refusals = proposal.refusals or list(objections)
        if answer is None and (left or proposal.problems):
            raise Refusal.of_all(
                [*(each for each in proposal.refusals if each.code not in allow), self._incomplete(proposal)]
            )
        proposal.notes = self._notes(proposal)
        return proposal

    def _account(self) -> None:
        """Sort every occurrence outside code, and every use that shows no occurrence, into doubts and mentions."""
        symbol, origin = self._symbol, self._symbol.origin
        if symbol.outside:
            raise Refusal(
                "outside",
                f"`{self._survey.name}` overrides a member that is defined outside the root ({symbol.outside[0]}). "
                "Keep its name, or add a method that calls it.",
            )
        if self._is_generated(origin.path):
            raise Refusal("protected", self._protection(origin.path) or "")
        judge = TextJudge(symbol)
        texts = [each for each in self._survey.texts() if each not in symbol.own and not symbol.definitions.get(each)]
        doubts = {each: doubt for each in texts if (doubt := judge.doubt(each))}
        symbol.own.update(judge.examples.settled(list(doubts)))
        symbol.doubts |= {each: doubt for each, doubt in doubts.items() if each not in symbol.own}
        symbol.doubts |= hidden_uses(symbol, self._new_name)
        self._skipped = set(filter(self._is_generated, {each.path for each in (*symbol.own, *symbol.doubts)}))
        self._mentions = [
            *(each for each in texts if each not in doubts and (symbol.reach != "local" or each.path == origin.path)),
            *(each for each in (*symbol.own, *symbol.doubts) if each.path in self._skipped),
        ]
        symbol.doubts = {each: doubt for each, doubt in symbol.doubts.items() if each.path not in self._skipped}

    def _protection(self, path: str) -> str | None:
        return protection(path, self._survey.document(path), self._call.configuration)

    def _is_generated(self, path: str) -> bool:
        """Unless the user has released it."""
        return is_generated(path, self._survey.document(path)) and self._protection(path) is not None

    def _change(self) -> Change:
        edits: dict[str, dict[int, Edit]] = defaultdict(dict)
        reaches_declaration = any(each.declares for each in self._symbol.own)
        for each in in_text_order(self._symbol.own):
            if each.path not in self._skipped:
                edits[each.path][each.start] = Edit(each.start, each.end, self._text_for(each, reaches_declaration))
        return Change(
            tuple(FileChange(path, self._survey.document(path), tuple(found.values())) for path, found in edits.items())
        )

    def _text_for(self, each: Occurrence, reaches_declaration: bool) -> bytes:
        old, new = self._survey.name.encode(), self._new_name.encode()
        if each in self._symbol.foreign_imports and not self._survey.around(each)[0].endswith(" as "):
            return b"%s as %s" % (old, new)
        # A server would stop at a re-export with `new as old`, which leaves the rest of the project with the old name.
        if self._survey.rules.lexical or (each.role == "import" and reaches_declaration):
            return new
        if each.role != "shorthand":
            return self._claims.get(each, new)
        is_taken_out = is_in_pattern(self._survey.trail(each))
        if is_taken_out and each.path in self._traced_through:
            return new
        if each in self._claims:
            return self._claims[each]
        is_the_member = self._symbol.reach == "member" or is_taken_out
        return b"%s: %s" % ((new, old) if is_the_member else (old, new))

    @cached_property
    def _traced_through(self) -> set[str]:
        """The files where the server takes uses of a destructured variable for the symbol, as after `require`."""
        return {each.path for each in self._symbol.own if each.role == "name" and each not in self._claims}

    def _check(self, proposal: Proposal) -> None:
        witness, after = self._symbol.witness, self._call.snapshot.after(proposal.change)
        collisions = Collisions(self._symbol, proposal.change, after, self._new_name)
        colliding = collisions.by_syntax()
        if witness.session and witness.session.speculates and not colliding:
            aftermath = Aftermath(self._symbol, self._claims, self._new_name)
            witness.turn_to(after)
            if not (colliding := collisions.by_server()):
                proposal.problems = [each for each in aftermath.problems() if each.path not in self._skipped] or None
        if colliding:
            proposal.refusals.append(collisions.refusal(colliding))

    def _incomplete(self, proposal: Proposal) -> Refusal:
        name, found = self._survey.name, []
        if proposal.unresolved:
            found.append(f"{len(proposal.unresolved)} place(s) may or may not use `{name}`.")
        if proposal.problems:
            found.append(f"The server reports {len(proposal.problems)} new error(s) after the rename.")
        message = " ".join([*found, how_to_answer(self._symbol)])
        rows = {"unresolved": proposal.unresolved, "mentions": proposal.mentions, "problems": proposal.problems}
        return Refusal("incomplete", message, **rows)

    def _notes(self, proposal: Proposal) -> list[str]:
        files = proposal.change.files
        places = sum(len(file.edits) for file in files)
        notes = [f"`{self._survey.name}` is `{self._new_name}` in {places} place(s) in {len(files)} file(s)."]
        if self._skipped:
            notes.append(f"Generated, so not changed: {', '.join(sorted(self._skipped))}. Run the generator again.")
        return notes
