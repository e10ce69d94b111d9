"""JavaScript's and TypeScript's modules: their imports and exports as data, and which file each of them means."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tree_sitter import Node

from lspedit.documents.snapshot import Snapshot
from lspedit.refactor.analysis import Analysis
from lspedit.refactor.model.lists import lines_before, with_item, without_items, without_statement
from lspedit.refactor.model.relocation import all_files
from lspedit.syntax.blocks.find import blocks
from lspedit.syntax.memo import by_content
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.parsing import parse
from lspedit.text.document import EMPTY, Document, Edit

_LONGEST_CHAIN = 8
_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
_COMPILED = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}

Form = Literal["import", "export", "require"]


class Name(NamedTuple):
    """One thing that a statement takes from a module. `theirs` may be "default", or "*" for the whole module."""

    theirs: str
    ours: str
    is_type: bool = False
    span: tuple[int, int] = (0, 0)

    @property
    def is_listed(self) -> bool:
        return self.theirs not in ("default", "*")


class Statement(NamedTuple):
    form: Form
    specifier: str | None
    """None for a list of the module's own exports."""
    names: tuple[Name, ...]
    start: int = 0
    end: int = 0
    specifier_start: int = 0
    attributes: str = ""


class Style(NamedTuple):
    quote: str = '"'
    semicolon: str = ";"

    @staticmethod
    def of(text: str) -> Style:
        sample = re.search(r"""(?m)(?:from |require\()(["']).*?(;?)\s*$""", text)
        return (
            Style(sample[1], sample[2])
            if sample
            else Style("'" if text.count("'") > text.count('"') else '"', ";" * (";" in text))
        )

    def written(self, statement: Statement) -> str:
        form, names, specifier = statement.form, statement.names, f"{self.quote}{statement.specifier}{self.quote}"
        is_type = all(each.is_type for each in names)
        is_bare = {each: form != "export" and not each.is_listed for each in names}
        listed = ", ".join(item_text(each, form, is_type) for each in names if not is_bare[each])
        whole = "" if form == "require" else "* as "
        parts = [whole * (each.theirs == "*") + each.ours for each in names if is_bare[each]]
        clause = ", ".join([*parts, *[f"{{ {listed} }}"] * bool(listed)])
        if form == "require":
            return f"const {clause} = require({specifier}){self.semicolon}"
        source = f" from {specifier}{statement.attributes}" if statement.specifier else ""
        return f"{form} {'type ' * is_type}{clause}{source}{self.semicolon}"


def item_text(name: Name, form: Form, is_type_statement: bool) -> str:
    alias = "" if name.ours == name.theirs else f": {name.ours}" if form == "require" else f" as {name.ours}"
    return "type " * (name.is_type and not is_type_statement) + name.theirs + alias


@by_content(entries=4096)
def statements_in(path: str, document: Document, _: None = None) -> tuple[Statement, ...]:
    parsed = parse(path, document)
    return tuple(filter(None, map(_statement, parsed.root.named_children))) if parsed else ()


def _statement(node: Node) -> Statement | None:
    source, form = node.child_by_field_name("source"), node.type.partition("_")[0]
    if form in ("import", "export") and (source or any(each.type == "export_clause" for each in node.children)):
        is_type = any(each.type == "type" for each in node.children)
        names = tuple(_names(node, is_type))
        attributes = "".join(f" {text_of(each)}" for each in node.children if each.type == "import_attribute")
        kind: Form = "import" if form == "import" else "export"
        specifier, start = (text_of(source)[1:-1], source.start_byte + 1) if source else (None, 0)
        return Statement(kind, specifier, names, *node.byte_range, start, attributes)
    declarators = node.named_children if node.type in ("lexical_declaration", "variable_declaration") else []
    value = declarators[0].child_by_field_name("value") if len(declarators) == 1 else None
    if value and (required := re.fullmatch(r"""require\(["']([^"']+)["']\)""", text_of(value))):
        pattern = declarators[0].child_by_field_name("name")
        assert pattern
        names = tuple(_required_names(pattern))
        return Statement("require", required[1], names, *node.byte_range, value.start_byte + len("require('"))
    return None


def _names(node: Node, is_type: bool) -> Iterator[Name]:
    for child in node.children:
        if child.type.endswith("_specifier"):
            theirs = text_of(child.child_by_field_name("name"))
            is_own_type = is_type or any(each.type == "type" for each in child.children[:1])
            yield Name(theirs, text_of(child.child_by_field_name("alias")) or theirs, is_own_type, child.byte_range)
        elif child.type in ("namespace_import", "namespace_export", "*"):
            yield Name("*", text_of(child.named_child(0)) if child.is_named else "*", is_type, child.byte_range)
        elif child.type == "identifier":
            yield Name("default", text_of(child), is_type, child.byte_range)
        elif child.type in ("import_clause", "named_imports", "export_clause"):
            yield from _names(child, is_type)


def _required_names(pattern: Node) -> Iterator[Name]:
    if pattern.type == "identifier":
        yield Name("*", text_of(pattern), span=pattern.byte_range)
    for child in (each for each in pattern.named_children if not each.is_extra):
        theirs, _, ours = text_of(child).partition(":")
        yield Name(theirs.strip(), (ours or theirs).strip(), span=child.byte_range)


def without_names(document: Document, statement: Statement, leaves: Sequence[bool]) -> list[Edit]:
    kept = tuple(name for name, goes in zip(statement.names, leaves, strict=True) if not goes)
    if not kept:
        return [without_statement(document, statement.start, statement.end)]
    braces = document.data.find(b"{", statement.start, statement.end)
    inside = [
        (name.span, goes) for name, goes in zip(statement.names, leaves, strict=True) if 0 <= braces < name.span[0]
    ]
    if sum(goes for _, goes in inside) == sum(leaves) < len(inside):
        return list(without_items(document, [span for span, _ in inside], [goes for _, goes in inside]))
    text = Style.of(document.data[statement.start : statement.end].decode()).written(statement._replace(names=kept))
    return [Edit(statement.start, statement.end, text.encode())]


def with_name(path: str, document: Document, wanted: Statement, style: Style) -> Edit | None:
    """An edit that adds a statement of one name, to its like if there is one. None if the module has it already."""
    (name,), statements = wanted.names, statements_in(path, document, None)
    alike = [each for each in statements if (each.form, each.specifier) == (wanted.form, wanted.specifier)]
    if any(each[:2] == name[:2] and each.is_type <= name.is_type for one in alike for each in one.names):
        return None
    for statement in alike if name.is_listed else ():
        listed = [each for each in statement.names if each.is_listed]
        is_type = document.data[statement.start : statement.end].split()[1] == b"type"
        if listed and is_type == name.is_type:
            return with_item(
                document, [each.span for each in listed], item_text(name, wanted.form, is_type), len(listed)
            )
    text = style.written(wanted)
    peers = alike or [each for each in statements if each.form == wanted.form and each.specifier]
    if peers := peers or [each for each in statements if each.form != "export"]:
        lead = document.line(document.line_at(peers[-1].start))
        indent = lead[: len(lead) - len(lead.lstrip())].decode()
        return lines_before(document, document.line_at(peers[-1].end - 1) + 1, indent + text)
    line = _first_line_of_code(path, document)
    is_crowded = line <= document.line_count and document.line(line).strip()
    return lines_before(
        document, line, "\n" * bool(line > 1 and document.line(line - 1).strip()) + text + "\n" * bool(is_crowded)
    )


def _first_line_of_code(path: str, document: Document) -> int:
    """After the directives, and the comments that belong to the whole file."""
    parsed = parse(path, document)
    for node in parsed.root.named_children if parsed else ():
        if parsed and not (node.is_extra or node.type == "hash_bang_line" or is_directive(node)):
            return document.line_at(min([node.start_byte, *(each.start for each in blocks(parsed, [node.byte_range]))]))
    return document.line_count + 1


def is_directive(node: Node) -> bool:
    return node.type == "expression_statement" and text_of(node)[1:].startswith("use ")


class Modules:
    def __init__(self, analysis: Analysis, *new_files: str) -> None:
        self._analysis = analysis
        self.files = all_files(analysis.snapshot).union(new_files)
        self._aliases: dict[tuple[str, str], str | None] = {}

    def file_of(self, statement: Statement, importer: str) -> str | None:
        """A specifier that is not relative may be an alias, which only the server knows."""
        specifier = statement.specifier or ""
        if specifier.startswith("."):
            stem = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
            stems = (_SUFFIX.sub("", stem), stem, f"{stem}/index".removeprefix("./"))
            paths = (stem, *(each + suffix for each in stems for suffix in _SUFFIXES))
            return next((path for path in paths if path in self.files), None)
        key = posixpath.dirname(importer), specifier
        if specifier and key not in self._aliases and statement in self._as_served(importer):
            self._analysis.show([importer])
            (found,) = self._analysis.locations("definition", [(importer, statement.specifier_start)])
            self._aliases[key] = next(
                (each.path for each in found if each.path != importer and not each.is_outside), None
            )
        return self._aliases.get(key)

    def _as_served(self, path: str) -> tuple[Statement, ...]:
        return statements_in(path, self._analysis.document(path), None)

    def specifier(self, path: str, importer: str, like: str) -> str:
        """How one file names another, with the kind of suffix that the specifier `like` has."""
        stem, suffix = posixpath.splitext(path)
        written = _SUFFIX.search(like)
        if written or suffix[1] in "cm":
            stem += suffix if written and "ts" in written[0] else _COMPILED.get(suffix, suffix)
        relative = posixpath.relpath(f"/{stem}", f"/{posixpath.dirname(importer)}")
        return relative if relative.startswith("../") else f"./{relative}"


def origin_of(snapshot: Snapshot, path: str, name: str) -> tuple[str, str] | None:
    """The file that defines a name which a module imports or exports again, and what it is called there."""
    return origin_in(Modules(Analysis(snapshot, None)), snapshot, path, name)


def origin_in(modules: Modules, snapshot: Snapshot, path: str, name: str, depth: int = 0) -> tuple[str, str] | None:
    document = snapshot.document(path) or EMPTY
    parsed = parse(path, document)
    for block in blocks(parsed) if parsed else ():
        is_named = block.name == name or (name == "default" and text_of(block.site.node).startswith("export default"))
        is_required = any(each.start <= block.name_start < each.end for each in statements_in(path, document, None))
        if is_named and not is_required:
            return path, block.name
    for statement in statements_in(path, document, None) if depth < _LONGEST_CHAIN else ():
        for each in statement.names:
            if each.ours in (name, "*") and (home := modules.file_of(statement, path) if statement.specifier else path):
                theirs = name if each.ours == "*" else each.theirs
                if (home, theirs) != (path, name) and (found := origin_in(modules, snapshot, home, theirs, depth + 1)):
                    return found
    return None
