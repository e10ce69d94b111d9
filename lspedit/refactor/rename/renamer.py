"""Plans a rename, for an agent's call or for the edit that an editor's backend has answered with."""

import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from lspedit.arguments import Rename, Unresolved
from lspedit.documents.private import is_private
from lspedit.documents.protection import is_generated, protection
from lspedit.documents.search import passed_over, restat
from lspedit.documents.withheld import withheld
from lspedit.lsp.session import Declined, Session
from lspedit.pipeline.call import Call
from lspedit.pipeline.proposal import Proposal
from lspedit.refactor.analysis import Analysis, analysis_for, checked_change
from lspedit.refactor.model.name_index import NameIndex, in_text_order, place_list
from lspedit.refactor.model.relocation import all_files
from lspedit.refactor.model.symbol import Reason
from lspedit.refactor.references.implicit_uses import implicit_uses
from lspedit.refactor.references.openness import binders_of
from lspedit.refactor.references.spellings import Spellings, respelled
from lspedit.refactor.references.target import Target, find_target, origins_of, target_at
from lspedit.refactor.references.texts import TextClassifier
from lspedit.refactor.references.tracing import Tracer, reported_references
from lspedit.refactor.registry import support_class, support_for
from lspedit.refactor.rename.rename_check import check_rename
from lspedit.refactor.unresolved import FileLine, UnresolvedQuestion, Wording
from lspedit.results import Code, Guard, Place, Refusal
from lspedit.syntax.languages import language_for
from lspedit.syntax.names.occurrences import TEXT, Occurrence
from lspedit.text.change import Change, FileChange
from lspedit.text.document import Document, Edit
from lspedit.text.wording import abridged

_WORDING = Wording(
    verb="rename",
    unlisted="{} is not an unresolved place of this rename. "
    "The file may have changed: call again without `unresolved` for the current list.",
    manual="lspedit cannot rewrite {}, where the name is not spelled out.",
)
_COLLISION = re.compile(r"conflict|shadow|already|redeclar", re.IGNORECASE)


ServerEdits = dict[Occurrence, bytes]
"""The text for each occurrence: the new name, or more where the old one must stay beside it."""


def propose_rename(call: Call, arguments: Rename) -> Proposal:
    restat(call.snapshot)
    target, new_name = find_target(call, arguments), arguments.new_name
    _check_name(target, new_name)
    index = target.name_index(call.snapshot)
    with analysis_for(call, target.occurrence.path) as (analysis, absence):
        analysis.show(index.by_path)
        origins = [_class_for(index, each) for each in origins_of(index, analysis, target.occurrence)]
        origins += (_class_for(index, each) for each in target.overloads)
        server_edit, objections = server_rename(analysis, origins[0], new_name)
        change = checked_change(call, analysis.session, server_edit) if analysis.session else Change()
        change = _in_place(change, target, new_name)
        if _has_file_operations(change):
            raise Refusal("invalid", f"`{target.name}` is a module. To rename it, use `move` on its file.")
        index = _with_edited_files(index, change)
        edited = edits_by_occurrence(index, change, new_name)
        if not analysis.offers("rename"):
            edited = dict.fromkeys(reported_references(index, analysis, origins), new_name.encode())
        tracer = Tracer(index, analysis, origins, edited)
        if not analysis.offers("rename") and (family := [*{*tracer.symbol.declarations()}.difference(origins)]):
            # Documentation links to any member of the family, and only that one's references show it.
            tracer.symbol.references.update(
                each for each in reported_references(index, analysis, family) if each.role == "comment"
            )
        renamer = _Renamer(call, tracer, edited, new_name)
        return renamer.proposal(arguments.unresolved, absence, objections, arguments.allow)


def complete_rename(
    call: Call, session: Session, path: str, offset: int, new_name: str, answer: Unresolved, server_edit: Any
) -> Proposal:
    """Complete and check the rename that an editor's backend has answered with.

    What is no symbol to lspedit, such as a module, a heading or an HTML tag, is left as the backend has it.
    """
    restat(call.snapshot)
    change = checked_change(call, session, server_edit)
    target = target_at(path, call.document(path), offset)
    # Where the backend has left a class's file alone, the editor may be unable to move one.
    takes_file = _has_file_operations(change)
    in_place = _in_place(change, target, new_name) if target else change
    if target is None or target.occurrence.role == "module" or _has_file_operations(in_place):
        return Proposal(change, searched=True)
    _check_name(target, new_name)
    index, analysis = _with_edited_files(target.name_index(call.snapshot), change), Analysis(call.snapshot, session)
    edited = edits_by_occurrence(index, change, new_name)
    is_alias = support_class(target.rules).trusts_server_rename and edited and not any(each.declares for each in edited)
    origins = in_text_order(edited)[:1] if is_alias else origins_of(index, analysis, target.occurrence)
    origins = [_class_for(index, each) for each in origins]
    return _Renamer(call, Tracer(index, analysis, origins, edited), edited, new_name, takes_file).proposal(answer)


def _class_for(index: NameIndex, declaration: Occurrence) -> Occurrence:
    """A constructor that has the name of its class is renamed with that."""
    owners = (each for each in index.by_path[declaration.path] if each.start == declaration.owner)
    return next(owners, declaration) if index.is_constructor(declaration) else declaration


def _in_place(change: Change, target: Target, new_name: str) -> Change:
    """Without the move of a class's own file, which the renamer makes by itself."""

    def is_own(file: FileChange) -> bool:
        return target.rules.names_file and file.moved_to == _file_for(file.path, new_name)

    return Change(tuple(replace(file, moved_to=None) if is_own(file) else file for file in change.files))


def _file_for(path: str, name: str) -> str:
    return posixpath.join(posixpath.dirname(path), name + posixpath.splitext(path)[1])


def _with_edited_files(index: NameIndex, change: Change) -> NameIndex:
    """A server may know of a use in a folder that the search passes over."""
    paths = {*index.paths, *(file.path for file in change.files)}
    return (
        index if len(paths) == len(index.paths) else NameIndex(index.snapshot, index.rules, index.name, sorted(paths))
    )


def _check_name(target: Target, new_name: str) -> None:
    language = language_for(target.occurrence.path)
    assert language
    if not language.is_identifier(new_name):
        raise Refusal(
            "invalid", f"{new_name!r} is not an identifier in {language.name}, or is reserved. Choose another."
        )
    if new_name == target.name:
        raise Refusal("invalid", f"`{new_name}` is its name already. Give a different `new_name`.")


def _has_file_operations(change: Change) -> bool:
    return any(file.moved_to or file.deleted or file.before is None for file in change.files)


class _Renamer:
    """Turns a traced symbol into a proposal that accounts for every other occurrence of its name."""

    def __init__(self, call: Call, tracer: Tracer, edited: ServerEdits, new_name: str, takes_file: bool = True) -> None:
        self._call = call
        self._takes_file = takes_file and tracer.symbol.names_its_file
        self._tracer = tracer
        self._symbol = tracer.symbol
        self._index = tracer.symbol.index
        self._edited = edited
        self._new_name = new_name
        self._trusts_server = support_class(self._index.rules).trusts_server_rename
        self._mentions: list[Occurrence] = []
        self._is_worth_mentioning: Callable[[Occurrence], bool] = bool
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
        self._classify_texts()
        if absence:
            symbol.unresolved = dict.fromkeys(self._index.code, Reason("no server can confirm it")) | symbol.unresolved
            symbol.references.clear()
        chosen = self._chosen(answer)
        if absence:
            symbol.references.update([*chosen, symbol.origin] if chosen else ())
        elif not symbol.references.issuperset(chosen):
            self._tracer.include(chosen)
            self._classify_texts()
        answered = {(each.path, each.start) for each in chosen}
        left = {
            each: reason
            for each, reason in symbol.unresolved.items()
            if (each.path, each.start) not in answered and (answer is None or each not in symbol.references)
        }
        change = self._change()
        mentioned = (
            each
            for each in self._mentions
            if each.path in self._skipped or (each not in symbol.references and self._is_worth_mentioning(each))
        )
        mentions = [Place(*line) for line in _by_line(mentioned)] or None
        if absence and not change.files:
            raise self._question(left).refusal(f"{absence.message} Or rename by text.", mentions=mentions)
        refusals, found = check_rename(self._call, symbol, self._edited, self._new_name, change)
        refusals, problems = refusals or list(objections), [each for each in found if each.path not in self._skipped]
        unjudged_code = [path for path in self._unjudged if self._index.is_same_language(path)]
        if answer is None and (left or problems or unjudged_code):
            question = self._question(left)
            causes = [f"{len(question.rows)} place(s) may or may not use `{self._index.name}`."] * bool(left)
            causes += [f"The server reports {len(problems)} new error(s) after the rename."] * bool(problems)
            causes += self._note_of_unjudged()
            incomplete = question.refusal(" ".join(causes), mentions=mentions, problems=problems or None)
            raise Refusal.of_all([*(each for each in refusals if each.code not in allow), incomplete])
        notes, rows = self._notes(change), _unresolved_rows(left) or None
        return Proposal(
            change, refusals, notes, unresolved=rows, mentions=mentions, problems=problems or None, searched=True
        )

    def _question(self, unresolved: Mapping[Occurrence, Reason]) -> UnresolvedQuestion:
        symbol = self._symbol
        others = ", ".join(filter(None, [place_list(symbol.other_definitions()), *symbol.library_definitions()[:3]]))
        caveat = f"`{self._index.name}` is also defined at {others}; list a definition to rename it with its uses."
        hidden = withheld(self._call.snapshot, (each.path for each in unresolved))
        manual = {
            (each.path, each.line)
            for each, reason in unresolved.items()
            if not reason.is_renamable or each.path in hidden
        } - {(each.path, each.line) for each, why in unresolved.items() if why.is_renamable and each.path not in hidden}
        code: Code = "incomplete" if symbol.analysis.session else "no_server"
        return UnresolvedQuestion(_WORDING, _unresolved_rows(unresolved), manual, caveat if others else "", code)

    def _chosen(self, answer: Unresolved) -> list[Occurrence]:
        """What an answer adds to the rename."""
        if answer is None:
            return []
        symbol, question = self._symbol, self._question(self._symbol.unresolved)
        if answer == "rename" and question.caveat and not symbol.references.issuperset(symbol.unresolved):
            raise question.refusal('"rename" is not accepted, since some of these may mean another definition.')
        renamable = _by_line(each for each, reason in symbol.unresolved.items() if reason.is_renamable)
        if answer != "rename":
            # A listed line may be meant for another occurrence on it than the built name.
            question = question._replace(manual=question.manual - renamable.keys())
        # A line stands for its unresolved occurrences, or else its definitions, references or mentions.
        by_line = (
            _by_line(self._mentions) | _by_line(symbol.references) | _by_line(symbol.other_definitions()) | renamable
        )
        if answer != "rename":
            # Beside a likely use, a text that only may spell the name is not what the row stood for.
            for line, found in renamable.items():
                if any(symbol.unresolved[each].is_likely for each in found):
                    by_line[line] = [
                        each for each in found if symbol.unresolved[each].is_likely or each.role not in TEXT
                    ]
        return [each for line in sorted(question.chosen(self._call, answer, by_line)) for each in by_line[line]]

    def _classify_texts(self) -> None:
        """Sort every occurrence outside code, and every use that shows no occurrence, into unresolved and mentions."""
        symbol, origin = self._symbol, self._symbol.origin
        if symbol.outside:
            raise Refusal(
                "outside",
                f"`{self._index.name}` overrides a member that is defined outside the root ({symbol.outside[0]}). "
                "Keep its name, and add a member of the new name beside it.",
            )
        if self._is_generated(origin.path):
            raise Refusal("protected", self._protection(origin.path) or "")
        classifier = TextClassifier(symbol)
        texts = [
            each for each in self._index.texts() if each not in symbol.references and not symbol.definitions.get(each)
        ]
        unresolved = {each: reason for each in texts if (reason := classifier.reason(each))}
        symbol.references.update(
            support_for(symbol).bound_in_examples(list(filter(classifier.is_example_code, unresolved)))
        )
        symbol.unresolved |= {each: reason for each, reason in unresolved.items() if each not in symbol.references}
        if symbol.is_parameter:
            symbol.references.update(filter(classifier.describes_parameter, texts))
        symbol.unresolved |= implicit_uses(symbol, self._new_name)
        self._note_binders()
        self._is_worth_mentioning = classifier.is_worth_mentioning
        self._skipped = set(
            filter(self._is_generated, {each.path for each in (*symbol.references, *symbol.unresolved)})
        )
        self._mentions = [
            *(
                each
                for each in texts
                if each not in symbol.unresolved and (symbol.reach != "local" or each.path == origin.path)
            ),
            *(each for each in (*symbol.references, *symbol.unresolved) if each.path in self._skipped),
        ]
        symbol.unresolved = {
            each: reason for each, reason in symbol.unresolved.items() if each.path not in self._skipped
        }

    def _note_binders(self) -> None:
        symbol = self._symbol
        binders = binders_of(symbol) if symbol.analysis.session else []
        spelled = Spellings(symbol, binders).unresolved() if binders else ()
        for place, reason in (*filter(None, (each.asks for each in binders)), *spelled):
            if place not in symbol.unresolved or reason.is_likely > symbol.unresolved[place].is_likely:
                symbol.unresolved[place] = reason

    def _protection(self, path: str) -> str | None:
        return protection(path, self._index.document(path), self._call.configuration)

    def _is_generated(self, path: str) -> bool:
        """Unless the user has released it."""
        return is_generated(path, self._index.document(path)) and self._protection(path) is not None

    def _change(self) -> Change:
        edits: dict[str, dict[int, Edit]] = defaultdict(dict)
        reaches_declaration = any(each.declares for each in self._symbol.references)
        for each in in_text_order(self._symbol.references):
            if each.path not in self._skipped:
                edits[each.path][each.start] = Edit(each.start, each.end, self._text_for(each, reaches_declaration))
        origin, document = self._symbol.origin, self._index.document
        moves = {origin.path: _file_for(origin.path, self._new_name)} if self._takes_file else {}
        if taken := set(moves.values()).intersection(all_files(self._call.snapshot) if moves else ()):
            raise Refusal("exists", f"The class takes its file along, and {min(taken)} exists. Choose another name.")
        files = (
            FileChange(path, document(path), tuple(each.values()), moves.get(path)) for path, each in edits.items()
        )
        return Change(tuple(files))

    def _text_for(self, each: Occurrence, reaches_declaration: bool) -> bytes:
        old, new = self._index.name.encode(), self._new_name.encode()
        if (written := self._index.document(each.path).data[each.start : each.end]) != old:
            if self._index.rules.ignores_case and each.role not in TEXT:
                return new
            return respelled(written.decode(), self._index.name, self._new_name).encode()
        if each in self._symbol.foreign_imports and not self._index.around(each)[0].endswith(" as "):
            return b"%s as %s" % (old, new)
        # A server would stop at a re-export with `new as old`, which leaves the rest of the project with the old name.
        if not self._trusts_server or (each.role == "import" and reaches_declaration):
            return new
        if each.role != "shorthand":
            return self._edited.get(each, new)
        is_taken_out = "pattern" in self._index.ancestry(each).ancestors[-1].node.type
        if is_taken_out and each.path in self._traced_through:
            return new
        if each in self._edited:
            return self._edited[each]
        is_the_member = self._symbol.reach == "member" or is_taken_out
        return b"%s: %s" % ((new, old) if is_the_member else (old, new))

    @cached_property
    def _traced_through(self) -> set[str]:
        """The files where the server takes uses of a destructured variable for the symbol, as after `require`."""
        return {each.path for each in self._symbol.references if each.role == "name" and each not in self._edited}

    def _notes(self, change: Change) -> list[str]:
        places = sum(len(file.edits) for file in change.files)
        notes = [f"`{self._index.name}` is `{self._new_name}` in {places} place(s) in {len(change.files)} file(s)."]
        notes += [f"{file.path} is now {file.moved_to}." for file in change.files if file.moved_to]
        if self._skipped:
            notes.append(f"Generated, so not changed: {', '.join(sorted(self._skipped))}. Run the generator again.")
        return notes + self._note_of_unjudged()

    @cached_property
    def _unjudged(self) -> list[str]:
        """Source and settings that are private, too large, unreadable or not text, and hold the name."""
        snapshot = self._call.snapshot

        def matters(path: str) -> bool:
            return language_for(path) is not None or is_private(path, snapshot.configuration)

        return [] if self._symbol.reach == "local" else passed_over(snapshot, self._index.name.encode(), matters)

    def _note_of_unjudged(self) -> list[str]:
        advice = "They are private, too large or not readable as text, so check them yourself."
        return [f"Not judged, and may hold the name: {abridged(self._unjudged, 10)}. {advice}"] * bool(self._unjudged)


def _unresolved_rows(unresolved: Mapping[Occurrence, Reason]) -> list[Place]:
    """One for each line, the likely uses first."""
    rows: dict[tuple[str, int], Place] = {}
    for each in sorted(
        in_text_order(unresolved), key=lambda each: (not unresolved[each].is_likely, not unresolved[each].is_renamable)
    ):
        reason = f"{'likely' if unresolved[each].is_likely else 'possible'}: {unresolved[each].text}"
        rows.setdefault((each.path, each.line), Place(each.path, each.line, reason=reason))
    return list(rows.values())


def _by_line(occurrences: Iterable[Occurrence]) -> dict[FileLine, list[Occurrence]]:
    return {line: list(found) for line, found in groupby(in_text_order(occurrences), attrgetter("path", "line"))}


def server_rename(analysis: Analysis, origin: Occurrence, new_name: str) -> tuple[dict[str, Any] | None, list[Refusal]]:
    """A server may decline what lspedit can do, such as renaming an interface from one of its implementations."""
    if analysis.session is None or not analysis.offers("rename"):
        return None, []
    question = {**analysis.at(origin.path, origin.start), "newName": new_name}
    try:
        return analysis.session.request("textDocument/rename", question), []
    except Declined as declined:
        if not analysis.offers("definition"):
            raise
        return None, [Refusal("collision", declined.message)] if _COLLISION.search(declined.message) else []


def edits_by_occurrence(index: NameIndex, change: Change, new_name: str) -> ServerEdits:
    return {each: new for file in change.files for each, new in _in_file(index, file, new_name.encode()).items()}


def _in_file(index: NameIndex, file: FileChange, new_name: bytes) -> ServerEdits:
    found = index.by_path.get(file.path) or index.in_file(file.path)
    starts = [each.start for each in found]
    inside: dict[Occurrence, list[Edit]] = defaultdict(list)
    edited: ServerEdits = {}
    longest_fold = 2 * len(index.name + new_name.decode()) + 8
    for start, end, new in file.edits:
        each = found[count - 1] if (count := bisect_right(starts, end)) else None
        if each and each.start <= start and end <= each.end:
            inside[each].append(Edit(start - each.start, end - each.start, new))
        elif each and start <= each.start and each.end <= end and end - start < longest_fold:
            # It folds `old as new` or `old: new` into one word, which is a matter of taste.
            edited[each] = new_name
        else:
            raise _misplaced(index, file.path, start)
    for each, edits in inside.items():
        edited[each] = Document(index.name.encode()).edited(edits).data
        if new_name not in edited[each]:
            raise _misplaced(index, file.path, each.start)
    return edited


def _misplaced(index: NameIndex, path: str, offset: int) -> Refusal:
    return Refusal(
        "incomplete",
        f"The server would change text other than `{index.name}` at {path}:{index.document(path).line_at(offset)}, "
        "so this is more than a rename, or its view of that file is wrong. Edit these places with `write`.",
    )
