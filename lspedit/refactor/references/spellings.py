"""Finds an open name wherever a string, a key or a file name spells it: `max_tries`, `--max-tries`, `maxTries`."""

import posixpath
import re
from collections.abc import Iterator

from lspedit.documents.protection import is_generated
from lspedit.documents.search import files_containing, listing
from lspedit.refactor.model.symbol import Reason, Symbol
from lspedit.refactor.references.openness import Binder
from lspedit.refactor.references.texts import is_prose_file, reads_as_prose
from lspedit.syntax.names.occurrences import Occurrence, code_rules, find_occurrences
from lspedit.syntax.names.rules import found
from lspedit.text.document import readable

_WORDS = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^A-Z_\W]+")
_JOINTS = b"-_."
_AT_A_WORD = r"(?:(?<![^\W_])|(?<=[a-z0-9])(?=[A-Z])|(?<=\\[nt]))"
_TO_A_WORD = r"(?=(?:e?s|E?S)?(?:[\W_]|$)|(?<=[a-z0-9])[A-Z])"
_OPENS_A_NAME = r"(^-*|__|[.:<{(\[]|[,%{] +)$"
_TOOLING = re.compile(r"(^|/)(\.|docs?/|pyproject\.toml|tox\.ini)")
_IDENTIFIER_END, _IDENTIFIER_START = re.compile(rb"\w*"), re.compile(rb"\w*\Z")


def respelled(written: str, old_name: str, new_name: str) -> str:
    """The new name in the style in which the old one is written somewhere."""
    if written == old_name:
        return new_name
    words, joint = _WORDS.findall(new_name), re.search(r"(?<=\w)[-_.](?=\w)", written)
    if written.isupper() or written.islower():
        is_joined = not joint and len(_WORDS.findall(old_name)) > 1
        is_class = old_name[0].isupper() and not old_name.isupper()
        text = (joint[0] if joint else "" if is_joined or is_class else "_").join(words)
        return text.upper() if written.isupper() else text.lower()
    text = (joint[0] if joint else "").join(word.capitalize() for word in words)
    return text if written[0].isupper() else text[0].lower() + text[1:]


class Spellings:
    def __init__(self, symbol: Symbol, binders: list[Binder]) -> None:
        self._symbol, self._index, self._binders = symbol, symbol.index, binders
        self._words = _WORDS.findall(symbol.index.name) or [symbol.index.name]
        joined = "[-_.]?".join(map(re.escape, self._words))
        self._exact = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(symbol.index.name.encode()))
        self._loose = re.compile(f"{_AT_A_WORD}(?i:{joined}){_TO_A_WORD}".encode())
        if symbol.index.name.strip("_") != symbol.index.name:
            # Without its underscores it is another name.
            self._loose = self._exact
        self._is_distinctive = len(self._words) > 1 and symbol.is_unique()

    def unresolved(self) -> Iterator[tuple[Occurrence, Reason]]:
        index, paths = self._index, set(self._index.paths)
        if is_loose := any(each.is_loose and each.within is None for each in self._binders):
            # The pattern takes fifty times as long as this, which every file with a match passes.
            joined = "".join(self._words).encode().lower().translate(None, _JOINTS)
            paths.update(files_containing(index.snapshot, lambda data: joined in data.lower().translate(None, _JOINTS)))
        taken = {(each.path, each.start) for each in self._symbol.references}
        untraced: list[tuple[Occurrence, Occurrence, Binder]] = []
        for path in sorted(paths):
            reaching = [each for each in self._binders if each.within is None or path in each.within]
            binder, document = (
                max(reaching, key=lambda each: (each.is_loose, each.is_certain), default=None),
                index.document(path),
            )
            if not binder or is_prose_file(path) or is_generated(path, document):
                continue
            for match in (self._loose if binder.is_loose else self._exact).finditer(document.data):
                if (path, match.start()) not in taken:
                    place = Occurrence(path, *match.span(), document.line_at(match.start()), "string")
                    word_there = self._word_around(place)
                    place = (
                        word_there
                        if word_there and word_there.start == place.start and word_there.end == place.end
                        else place
                    )
                    if reason := self._reason(place, word_there, binder):
                        yield place, reason
                    elif word_there and place is not word_there and self._may_be_derived(word_there):
                        untraced.append((place, word_there, binder))
        yield from self._derived(untraced)
        if is_loose:
            yield from self._file_names(next(each for each in self._binders if each.is_loose))

    def _word_around(self, place: Occurrence) -> Occurrence | None:
        """The whole word that holds a match, with its role."""
        document = self._index.document(place.path)
        before = _IDENTIFIER_START.search(document.data, max(place.start - 100, document.start), place.start)
        after = _IDENTIFIER_END.match(document.data, place.end)
        start, end = before.start() if before else place.start, after.end() if after else place.end
        same = find_occurrences(place.path, document, readable(document.data[start:end]))
        return next((each for each in same if each.start == start), None)

    def _reason(self, place: Occurrence, word: Occurrence | None, binder: Binder) -> Reason | None:
        index, rules = self._index, code_rules(place.path)
        before, after = index.around(place)
        is_prose = reads_as_prose(before, after)
        if rules is None or rules.name == "bash":
            if before.lstrip().startswith(("#", ";", "//", "<!--")) or (is_prose and not binder.is_loose):
                return None
            if not binder.is_loose and not re.search(r"""(^|["'{.:=-]) *$""", before):
                return None
            kind = "a key or a value"
        elif word is None or word.role == "comment":
            return None
        elif word.role == "string":
            ancestry = index.ancestry(word)
            text, offset = ancestry.leaf.text or b"", place.start - ancestry.leaf.start_byte
            before, after = (
                readable(text[max(offset - 60, 0) : offset]),
                readable(text[offset + place.end - place.start :][:60]),
            )
            is_prose = reads_as_prose(before, after)
            if is_prose and (not binder.is_loose or found(rules.strings.inert, ancestry.callee())):
                return None
            is_import = ancestry.imported_module() or any(each.slot.endswith(".source") for each in ancestry.outward())
            if not (binder.is_loose or re.search(r"(^|[,{<:.] ?)$", before)) or is_import:
                return None
            kind = "a string"
        elif word.role == "keyword" and not self._is_another_parameter(word):
            kind = "a keyword"
        elif rules is not index.rules and word.role in ("field", "member") and place is word and binder.is_loose:
            kind = "a key in another language"
        else:
            return None
        is_likely = (not is_prose or before.endswith(("{% ", "{{ "))) and self._is_likely(
            place, binder, before, after, is_keyword=kind == "a keyword"
        )
        return Reason(f"{kind} that may name it, for {binder.name}", is_likely)

    def _is_likely(self, place: Occurrence, binder: Binder, before: str, after: str, is_keyword: bool) -> bool:
        """It must stand as a name, and not in the middle of one. A common word must also stand near the symbol."""
        index = self._index
        is_exact = index.document(place.path).data[place.start : place.end] == index.name.encode()
        if re.search(r"[^\W_][_-]?$", before) or re.match(r"[_-]?[^\W_]", after):
            return False
        if is_keyword:
            return self._is_distinctive or (binder.is_certain and self._symbol.is_unique())
        if not binder.is_certain or (code_rules(place.path) and re.match(r"=($|[{%])", after)):
            return False
        is_whole = not code_rules(place.path) or re.search(_OPENS_A_NAME, before) is not None
        is_at_home = place.path == self._symbol.origin.path or before.endswith(("{% ", "{{ "))
        is_only_use = not self._symbol.is_used() or (binder.derives_members and self._symbol.is_unique())
        is_all_of_a_string = code_rules(place.path) and not after and before in ("", "--")
        if is_all_of_a_string and (before or (not is_exact and self._index.name.isupper())):
            return True
        if not is_exact:
            # Reflection takes a name as it is, whereas a library that is handed the definition may respell it.
            is_respelled = binder.asks is not None and binder.asks[0] == self._symbol.origin
            return is_whole and is_respelled and (self._is_distinctive or (is_at_home and len(self._words) > 1))
        is_tooling = _TOOLING.search(place.path) is not None
        return is_whole and (self._is_distinctive or is_at_home or (is_only_use and not is_tooling))

    def _is_another_parameter(self, keyword: Occurrence) -> bool:
        """Whether a keyword leads to a parameter or a field of its own name."""
        analysis, data = self._symbol.analysis, self._index.document(keyword.path).data
        if not self._index.is_same_language(keyword.path):
            return True
        if (locations := self._symbol.definitions.get(keyword)) is None:
            analysis.show([keyword.path])
            locations = analysis.locate("definition", [keyword])[keyword]
        name = data[keyword.start : keyword.end]
        return any(analysis.document(path).data.startswith(name, start) for path, start, _ in locations)

    def _may_be_derived(self, word: Occurrence) -> bool:
        """As `clean_email` is from a field `email`, and `book_set` from a class `Book`."""
        if not self._index.is_same_language(word.path) or not (self._symbol.kind == "field" or self._symbol.is_class):
            return False
        is_hook = word.role == "definition" and (word.path, word.owner) in self._symbol.hierarchy.bases
        return is_hook or word.role == "member"

    def _derived(self, words: list[tuple[Occurrence, Occurrence, Binder]]) -> Iterator[tuple[Occurrence, Reason]]:
        analysis = self._symbol.analysis
        analysis.show({word.path for _, word, _ in words})
        definitions = analysis.locate("definition", list({word: None for _, word, _ in words if not word.declares}))
        for place, word, binder in words:
            if not definitions.get(word) and binder.derives_members:
                yield (
                    place,
                    Reason(
                        f"a name that {binder.name} may derive from it",
                        is_likely=word.declares and self._is_unused(word) and place.end == word.end,
                    ),
                )

    def _is_unused(self, definition: Occurrence) -> bool:
        data = self._index.document(definition.path).data
        return data.count(data[definition.start : definition.end]) == 1

    def _file_names(self, binder: Binder) -> Iterator[tuple[Occurrence, Reason]]:
        for path in listing(self._index.snapshot):
            is_data = not (code_rules(path) or is_prose_file(path))
            if is_data and self._loose.search(posixpath.basename(path).encode(errors="replace")):
                reason = Reason(f"its file's name may be made from it, by {binder.name}", False, is_renamable=False)
                yield Occurrence(path, 0, 0, 1, "string"), reason
