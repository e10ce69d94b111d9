"""The fields of a `language.toml`. `docs/languages.md` explains each one."""

import os
import tomllib
from typing import Any, Literal

from msgspec import Struct, convert


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """How one type of node is a block. The strings, `kind` aside, are selectors."""

    kind: str
    name: str = "name:"
    body: str = "body:"
    when: str = ""
    each: str = ""
    owner: str = ""
    alias: str = ""
    kind_by: str = ""
    named_by: Literal["name", "head", "index"] = "name"
    local: bool = False
    secondary: bool = False


class Spec(Struct, frozen=True, forbid_unknown_fields=True):
    grammar: str
    lsp_id: str
    lsp_ids: dict[str, str] = {}
    servers: tuple[str, ...] = ()
    is_code: bool = True
    is_embedded: bool = False
    identifier: str = r"[^\W\d]\w*"
    reserved: str = ""

    comments: frozenset[str] = frozenset({"comment"})
    detached: str = ""
    decorators: frozenset[str] = frozenset()
    decorating_calls: str = ""
    records: str = ""
    signature_decorators: tuple[str, ...] = ()
    strings: frozenset[str] = frozenset()
    quotes: str = "\"'"
    interpolations: frozenset[str] = frozenset()
    docstring_parent: str = ""
    verbatim: str = ""

    blocks: dict[str, Rule | tuple[Rule, ...]] = {}
    wrappers: dict[str, str] = {}
    transparent: frozenset[str] = frozenset()
    trailers: frozenset[str] = frozenset()
    nested: str = ""
    defining: str = ""
    names: dict[str, str] = {}
    qualified: frozenset[str] = frozenset()
    kinds: dict[str, str] = {}
    headings: dict[str, int] = {}

    frames: tuple[str, ...] = ("%s",)
    separators: dict[str, str] = {}
    dividers: frozenset[str] = frozenset()
    fillers: dict[str, str] = {}
    joiner: str = ";"
    braces_end_statements: bool = False
    bodies_need_lines: bool = False
    bullets: str = ""
    indentation: Literal["restyle", "shift", "literal"] = "restyle"
    usual_indent: str = ""
    top_spacing: int = 1
    outline_depth: int | None = None

    checker: Literal["grammar", "python", "json", "toml", "none"] = "grammar"
    excused: str = ""
    excused_text: str = ""
    masked: str = ""
    respelled: dict[str, str] = {}
    strays: dict[str, str] = {}
    labels: tuple[str, str] | None = None
    top_level: frozenset[str] = frozenset()
    unpaired: str = ""
    max_lines: int | None = None
    max_indents: int | None = None


def load_spec(folder: str) -> Spec:
    """A language's description. Its tables add to those of the language that it extends; other fields replace them."""
    fields: dict[str, Any] = {}
    folders = [folder]
    for each in folders:
        with open(os.path.join(each, "language.toml"), "rb") as file:
            inherited = tomllib.load(file)
        if base := inherited.pop("extends", None):
            folders.append(os.path.join(os.path.dirname(folder), base))
        for key, value in inherited.items():
            fields[key] = value | fields.get(key, {}) if isinstance(value, dict) else fields.get(key, value)
    del fields["patterns"]
    fields.pop("aliases", None)
    return convert(fields, Spec)
