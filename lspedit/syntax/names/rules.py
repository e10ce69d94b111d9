"""What refactors know of a language, read from `grammars/LANGUAGE/refactor.toml`.

A slot is a node's type, with the field of the child that is meant: `assignment.left`. Several slots, divided by
spaces, name a node by its ancestors. Patterns are regular expressions; an empty one matches nothing.
"""

import os
import re
import tomllib
from functools import cache, cached_property
from typing import Any, Literal

import msgspec
from msgspec import Struct
from tree_sitter import Node

Role = Literal[
    "name",  # A bare use.
    "definition",  # The name of a function, type or constant where it is declared.
    "variable",
    "parameter",
    "field",  # The declaration of a member.
    "member",  # A use after a receiver.
    "keyword",
    "import",  # An imported name that is also bound.
    "original",  # An imported name that is bound under another.
    "module",
    "global",
    "nonlocal",
    "shorthand",  # A member and a variable in one word.
    "macro",  # A token whose meaning depends on an expansion.
    "listed",  # A string in a list of its scope's names.
    "string",
    "comment",
]
ScopeKind = Literal["function", "type", "comprehension", "module"]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Nodes(_Table, frozen=True):
    calls: list[str] = []
    """The slots of a callee."""
    spreads: list[str] = []
    """CallArguments that stand for any number of arguments."""
    stores: list[str] = []
    """The slots in which `self.name` declares a member."""
    leaking: list[str] = []
    """The slots that bind a name outside the comprehension around them."""
    first_iterables: list[str] = []
    imports: list[str] = []
    """The slots of the module that an import statement draws on."""
    attributes: list[str] = []
    """Nodes whose strings may name code."""
    implements: str = ""
    """The field that names the interface of a block whose every member is that interface's."""
    heritage: list[str] = []
    """The nodes that list a class's bases, where a subclass overrides a member by using its name."""
    only_members: list[str] = []
    """The slots in which a name is never a module's."""
    literals: list[str] = []
    """Objects whose keys fit any type by their names alone."""
    tags: list[str] = []
    """Nodes in which a name in lower case is an HTML tag."""
    classes: list[str] = []
    """Declarations that are classes, though their node is not called so."""
    constructors: list[str] = []
    """Declarations that are called by the name of their class."""
    variables: list[str] = []
    """Names that never mean a function."""
    bare_words: list[str] = []
    """Words that are strings wherever they have no other role."""


class Strings(_Table, frozen=True):
    name_lists: str = ""
    """The start of a statement whose strings are names of its scope."""
    example: str = ""
    """The start of a line of documentation that tests run."""
    fenced_comment: str = ""
    """The start of a comment whose fenced blocks tests run."""
    directive: str = ""
    """The start of a comment that tools act on."""
    lookups: str = ""
    """Callees that look up a name that they get as a string."""
    splitting: str = ""
    """Callees that take several names in one string."""
    inert: str = ""
    """Callees whose strings are only ever shown."""
    reflection: list[str] = []
    """Text that shows that a file looks names up at run time."""
    own_name: str = ""
    """Text that reads the name of a class or function."""
    reaches_modules: str = ""
    """Reflection that may find what a module defines."""
    own_name_as_key: str = ""
    """Text that makes a key, or another name, out of that."""
    parameter_doc: str = ""
    """What stands before and after a parameter's NAME where its function's documentation describes it."""
    default_export: str = ""
    default_import: str = ""
    """A line that exports a definition without its name; an import of that, with the name that it gives as a group."""
    evaluated: bool = False
    """Whether a string can be run as code, or be used to look up a top-level definition."""
    fragments: str = ""
    """A string that may be part of a name, with its content as the group."""
    interpolation: str = ""
    """The text before a word that makes it code, where the grammar takes it for part of a string."""
    expansion: str = ""
    """The start of a line up to a word that may be expanded as a variable, though the grammar sees only text."""
    interpreters: str = ""
    """The programs that, in a `#!` line, make a file without a suffix a script of this language."""
    are_names: bool = False
    """Whether any string that is not a sentence may be a way to call or to fetch what it spells."""


class Conventions(_Table, frozen=True):
    everywhere: list[str] = []
    """Names that the language or a framework looks for."""
    tests: list[str] = []
    """Those that a test runner looks for, in a test file."""
    dispatched: dict[str, str] = {}
    """Those that a library's class looks for in a subclass, for classes that a server may know only by a stub."""
    protocols: list[str] = []
    """Methods that libraries call on any object that they are given."""
    common: list[str] = []
    """Members of built-in types, which an untyped receiver is likely to mean."""
    registering: str = ""
    """Decorators that publish a definition under its name."""
    injecting: str = ""
    """Decorators whose definitions reach parameters of the same name."""
    transparent: str = ""
    """Decorators that a server sees through."""
    plain_decorators: str = ""
    """Other decorators from outside that make no use of a definition's name."""
    plain_bases: list[str] = []
    """Bases that bring no behaviour."""
    standard_library: str = ""
    """The paths of the language's own library, whose ways of finding names are all in these tables."""
    naming_bases: str = ""
    """Text in a library's class that lets it see the name of each subclass."""
    settings: str = ""
    """The paths of modules whose variables a tool reads."""
    exported: str = ""
    """Names that can be seen from outside their package, where the spelling decides that."""
    mangled: str = ""
    """Names that mean something else inside a class."""
    special_members: list[str] = []
    """Members that change how their object behaves, merely by being there."""
    implicit: list[str] = []
    """Names that the language itself declares or reads, even inside a function."""
    bound_by_name: str = ""
    """Text on the line of a declaration that has the language, or another program, find it by its name."""
    overriding: str = ""
    """Text before a member's name that says that a base has it too."""
    accessors: str = ""
    """The prefixes of methods that other languages and tools know as a property."""


class Reflection(_Table, frozen=True):
    """A way for code to reach names without spelling them."""

    pattern: str
    """Its first group is the object whose names are reached. With none, it is any object of the file."""
    marks: list[str]
    """Words of which a file must hold one, which is far quicker to tell than whether the pattern matches."""
    reaches: list[Literal["field", "method", "global", "local", "parameter"]]
    does: str
    owner: str = "^"
    """What the head of the member's class must show, with its decorators and bases."""
    unless: str = ""
    """What, on the member's line, fixes the name that this uses, or keeps it out. `\\0` is before the name."""
    lists_names: bool = False
    """Whether it goes through all names, so that a test of their prefix may follow."""
    is_stored: bool = False
    """Whether the names were written down by an earlier run."""
    is_anywhere: bool = False
    """Whether it counts even in a file that does not name the member's class."""
    is_deep: bool = False
    """Whether it also reaches the members of the object's members."""


class Errors(_Table, frozen=True):
    """The codes of the diagnostics that show a use to be broken."""

    of_use: str = "^"
    of_argument: str = "^"
    of_missing_name: str = ""
    """Those that an import may mend."""
    of_file_name: str = ""
    """The message, not the code, for a class that is in a file of another name."""


class Signatures(_Table, frozen=True):
    """What `signature` needs. A language without a `frame` has no such operation."""

    frame: str = ""
    """A definition with %s for its parameters."""
    call_frame: str = ""
    """Code with %s for the arguments of a call."""
    filler: str = ""
    """An argument that stands for none, where a later one must still be passed."""
    ignores_extra: bool = False
    """Whether a function can be called with more arguments than it takes."""
    is_exact: bool = False
    """Whether a function that is passed on must have exactly the expected parameters."""
    effects: list[str] = []
    """Nodes whose evaluation may change something."""
    pure_calls: str = ""
    """Callees that change nothing."""
    deferred: list[str] = []
    """Nodes whose content is not evaluated where it stands."""
    reassigned: str = ""
    """Text that shows that a call may change the variable NAME."""
    reads_all: str = ""
    """Text by which a function sees all its arguments at once."""
    constructs_own: str = ""
    """A callee that makes an object of the class that it stands in, or of a subclass."""
    constructs_base: str = ""
    trailing_comma: bool = True
    """Whether a list may end in a comma."""


class Rules(_Table, frozen=True, dict=True):
    name: str
    """The same for languages that can use each other's symbols."""
    complete_scopes: bool = False
    """Whether `roles` and `scopes` are complete, so that syntax alone says what a bare name is bound to."""
    twins: bool = False
    """Whether two definitions of one name and kind in one scope are one symbol under different build settings."""
    structural: bool = False
    """Whether a type implements an interface without naming it."""
    duck_typed: bool = False
    """Whether names are looked up only at run time, so that a server's definitions are guesses."""
    implicit_self: bool = False
    """Whether a bare name may mean a member."""
    separate_members: bool = False
    """Whether a field and a method of one name are two symbols."""
    overloads: bool = False
    """Whether methods of one name are as many symbols as they have lists of parameter types."""
    ignores_case: bool = False
    """Whether functions and classes are found however their letters are cased."""
    names_file: bool = False
    """Whether a class is found through the file that has its name."""
    package: str = ""
    """The clause that makes one scope of a folder's files."""
    stub_suffixes: dict[str, str] = {}
    components: list[str] = []
    """Suffixes of files that embed this language."""
    unchecked_suffixes: list[str] = []
    """Of files in which a server reports no wrong calls."""
    unchecked_spreads: bool = False
    """Whether a server lets any unpacked argument pass."""
    selves: list[str] = []
    constructors: list[str] = []
    wrappers: list[str] = []
    """Nodes that do not change the role of a name inside them."""
    fields: dict[str, dict[str, str]] = {}
    """By node type, the fields that its grammar lacks. Each is the first named child for which its type, a space and
    the type of the next token begin with a pattern."""
    roles: dict[Role, list[str]] = {}
    scopes: dict[str, ScopeKind] = {}
    nodes: Nodes = Nodes()
    strings: Strings = Strings()
    conventions: Conventions = Conventions()
    reflections: list[Reflection] = []
    errors: Errors = Errors()
    signatures: Signatures = Signatures()

    @cached_property
    def role_of_slots(self) -> dict[str, Role]:
        return {slots: role for role, listed in self.roles.items() for slots in listed}

    def child(self, node: Node, field: str) -> Node | None:
        if (pattern := self.fields.get(node.type, {}).get(field)) is None:
            return node.child_by_field_name(field)
        children = (each for each in node.named_children if not each.is_extra)
        described = ((each, f"{each.type} {each.next_sibling.type if each.next_sibling else ''}") for each in children)
        return next((each for each, text in described if re.match(pattern, text)), None)


def found(pattern: str, text: str) -> bool:
    return bool(pattern) and re.search(pattern, text, re.MULTILINE) is not None


def begins(pattern: str, text: str) -> bool:
    return bool(pattern) and re.match(pattern, text) is not None


@cache
def rules_in(folder: str) -> Rules:
    family, table = table_of(folder, "refactor.toml")
    if family != os.path.basename(folder):
        return rules_in(os.path.join(os.path.dirname(folder), family))
    return msgspec.convert({"name": family, **table}, Rules)


def table_of(folder: str, file_name: str) -> tuple[str, dict[str, Any]]:
    """A language's data file, or that of the language which it is `like`, with the name of the one that has it."""
    try:
        with open(os.path.join(folder, file_name), "rb") as file:
            table = tomllib.load(file)
    except FileNotFoundError:
        table = {}
    if "like" in table:
        return table_of(os.path.join(os.path.dirname(folder), table["like"]), file_name)
    return os.path.basename(folder), table
