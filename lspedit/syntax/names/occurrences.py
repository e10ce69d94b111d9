"""Every place where a word stands in a file, with the role that syntax gives it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from lspedit.results import Refusal
from lspedit.syntax.blocks.find import block_named_at
from lspedit.syntax.languages import language_for
from lspedit.syntax.memo import by_content
from lspedit.syntax.names.ancestry import Ancestry, text_of
from lspedit.syntax.names.calls import CallArguments, arguments_at
from lspedit.syntax.names.rules import Role, Rules, begins, found, rules_in
from lspedit.syntax.names.scopes import Binding, Lookup, Scope, binding_in, home_of, scopes_around, scopes_of_self
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document, readable
from lspedit.text.notebook import is_raw

DECLARING = frozenset({"definition", "variable", "parameter", "field"})
TEXT = frozenset({"string", "comment"})
_BINDING = DECLARING | {"import"}
_BARE = _BINDING | {"name", "global", "nonlocal", "listed"}
_QUOTED = re.compile("string|heredoc|regex|char_literal|rune")
_PROSE = re.compile("comment|text$")
_LEAD_BYTES = 200
_ESCAPES = (b"\\n", b"\\t", b"\\r")


class Occurrence(Struct, frozen=True, cache_hash=True, gc=False):
    """Plain data, so that remembering it keeps no syntax tree alive."""

    path: str
    start: int
    end: int
    line: int
    role: Role
    binding: Binding | None = None
    """The scope that declares it, where syntax can tell."""
    owner: int | None = None
    """For a member, or a method's parameter, the offset of its class's name."""
    arguments: CallArguments | None = None

    @property
    def declares(self) -> bool:
        return self.role in DECLARING


def code_rules(path: str) -> Rules | None:
    language = language_for(path)
    return rules_in(language.folder) if language and language.is_code and not language.spec.is_embedded else None


def ancestry_at(path: str, document: Document, offset: int) -> Ancestry:
    rules, parsed = code_rules(path), parse(path, document)
    if rules is None or parsed is None:
        raise Refusal("too_large", f"{path} cannot be parsed, so its symbols are unknown. Edit it with `write`.")
    return Ancestry(parsed, rules, offset)


def offsets_of(document: Document, word: bytes) -> Iterator[int]:
    data = document.data
    start = data.find(word)
    while start >= 0:
        end = start + len(word)
        before = data[max(start - 4, document.start) : start].decode(errors="ignore")[-1:]
        after = data[end : end + 4].decode(errors="ignore")[:1]
        if not _continues(after) and (not _continues(before) or data.endswith(_ESCAPES, 0, start)):
            yield start
        start = data.find(word, end)


def _continues(character: str) -> bool:
    return bool(character) and f"a{character}".isidentifier()


@by_content(entries=4096)
def find_occurrences(path: str, document: Document, name: str) -> tuple[Occurrence, ...]:
    """In a file that is not code, each has the role of a comment. In code that cannot be parsed, that of a macro."""
    word = name.encode()
    offsets = list(offsets_of(document, word))
    rules = code_rules(path)
    if not offsets or rules is None or is_raw(path, document) or (parsed := parse(path, document)) is None:
        unread: Role = "macro" if rules else "comment"
        return tuple(Occurrence(path, at, at + len(word), document.line_at(at), unread) for at in offsets)
    trails = (Ancestry(parsed, rules, offset) for offset in offsets)
    places = [
        (ancestry, role, scopes_around(ancestry, role))
        for ancestry in trails
        if (role := _role(ancestry, document, word))
    ]
    home = home_of(path, document, rules)
    lookup = Lookup(home)
    for ancestry, role, scopes in places:
        if role in _BARE - {"name"}:
            lookup.note(role, scopes, ancestry.ancestors[-1].node.end_byte)
    return tuple(_occurrence(path, document, word, home, lookup, *each) for each in places)


def _role(ancestry: Ancestry, document: Document, word: bytes) -> Role | None:
    """None for a keyword, or part of a longer token."""
    if not ancestry.ancestors:
        return "comment"
    leaf, role = ancestry.leaf, ancestry.declared_role()
    if _PROSE.search(leaf.type) or role == "comment":
        return "comment"
    exact = (leaf.start_byte, leaf.end_byte) == (ancestry.offset, ancestry.offset + len(word))
    if _is_expanded_as_text(ancestry, document):
        return "macro"
    if leaf.is_named and _QUOTED.search(leaf.type):
        if found(
            ancestry.rules.strings.interpolation, readable(document.data[max(ancestry.offset - 2, 0) : ancestry.offset])
        ):
            return "name"
        return "listed" if exact and _is_in_name_list(ancestry, document) else "string"
    if role == "macro":
        return role
    if not exact or not leaf.is_named:
        return None
    if role == "variable" and _is_aliased_to_itself(ancestry):
        return "import"
    if leaf.type in ancestry.rules.nodes.bare_words:
        return role or "string"
    if ancestry.rules.complete_scopes:
        return _role_in_path(ancestry) or role or "name"
    if not ancestry.rules.roles and (block := block_named_at(ancestry.parsed, ancestry.offset)):
        return "definition" if block.name_start == ancestry.offset else "name"
    before = document.data[max(ancestry.offset - 2, 0) : ancestry.offset]
    return role or ("member" if before.endswith((b".", b"->")) and before != b".." else "name")


def _is_expanded_as_text(ancestry: Ancestry, document: Document) -> bool:
    """Whether the word stands where the language reads a variable and its grammar sees plain text."""
    if not ancestry.rules.strings.expansion or ancestry.leaf.type in ancestry.rules.nodes.variables:
        return False
    start = max(document.line_start(document.line_at(ancestry.offset)), ancestry.offset - _LEAD_BYTES)
    return bool(found(ancestry.rules.strings.expansion, readable(document.data[start : ancestry.offset])))


def _is_aliased_to_itself(ancestry: Ancestry) -> bool:
    """`import name as name` marks a re-export."""
    parent, slot = ancestry.ancestors[-1]
    return slot.endswith(".alias") and text_of(parent.child(0)) == text_of(ancestry.leaf)


def _role_in_path(ancestry: Ancestry) -> Role | None:
    """The role of a part of `a.b` where the grammar has one node for the whole path."""
    parent = ancestry.ancestors[-1].node
    if parent.type != "dotted_name" or parent.named_child_count == 1:
        return None
    imported = any("import" in outer.slot for outer in ancestry.ancestors[-3:])
    if parent.named_child(0) == ancestry.leaf:
        return None if imported else "name"
    return "module" if imported else "member"


def _is_in_name_list(ancestry: Ancestry, document: Document) -> bool:
    statement = next((outer.node for outer in ancestry.outward() if outer.node.type.endswith("statement")), None)
    start = statement.start_byte if statement else ancestry.offset
    return begins(ancestry.rules.strings.name_lists, readable(document.data[start : min(start + 80, ancestry.offset)]))


def _occurrence(
    path: str,
    document: Document,
    word: bytes,
    home: str,
    lookup: Lookup,
    ancestry: Ancestry,
    role: Role,
    around: list[Scope],
) -> Occurrence:
    scopes: list[Scope] | None = None
    if ancestry.rules.complete_scopes and role in _BARE:
        scopes = lookup.resolve(around, ancestry.offset, declares=role != "name")
    elif role in _BINDING:
        scopes = around
    elif role == "member" and (scopes := scopes_of_self(ancestry, around)):
        holder = next(
            outer for outer in reversed(ancestry.ancestors[:-1]) if outer.node.type not in ancestry.rules.wrappers
        )
        role = "field" if holder.slot in ancestry.rules.nodes.stores else role
    binding = None if scopes is None else binding_in(home, scopes)
    if binding and not ancestry.rules.complete_scopes:
        binding = binding._replace(
            reach="member" if role == "field" else binding.reach, kind=ancestry.ancestors[-1].node.type
        )
    elif binding and ancestry.leaf.type in ancestry.rules.nodes.variables:
        binding = binding._replace(kind=ancestry.leaf.type)
    holders = (scopes or [])[: -1 if role == "parameter" else None]
    owner = holders[-1].node.child_by_field_name("name") if holders and holders[-1].kind == "type" else None
    start = ancestry.offset
    arguments = None if role in TEXT else arguments_at(ancestry)
    line = document.line_at(start)
    return Occurrence(path, start, start + len(word), line, role, binding, owner and owner.start_byte, arguments)


def names_on(path: str, document: Document, line: int) -> dict[str, list[Occurrence]]:
    """The identifiers in the code of one line."""
    text = readable(document.line(line))
    # In some languages `$` is part of a name, and in others it only leads to one.
    words = dict.fromkeys(re.findall(r"[#$]?(?![0-9])(?:[\w$]|[^\x00-\x7f])+", text) + re.findall(r"\$(\w+)", text))
    same = {word: find_occurrences(path, document, word) for word in words}
    on_line = {word: [each for each in same[word] if each.line == line and each.role not in TEXT] for word in words}
    return {word: occurrences for word, occurrences in on_line.items() if occurrences}


def has_exact_binding(rules: Rules, each: Occurrence) -> bool:
    """Whether the other occurrences with its binding are sure to be the same symbol."""
    if each.binding is None:
        return False
    return rules.complete_scopes or (rules.twins and each.declares and each.binding.reach != "local")
