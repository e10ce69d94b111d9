"""Uses that no search for a name can find: by convention, by registration, and by names built at run time."""

import re
from collections.abc import Iterator

from lspedit.documents.protection import is_generated
from lspedit.documents.search import files_containing
from lspedit.refactor.references.hierarchy import is_outside
from lspedit.refactor.references.reflection import reflective_files
from lspedit.refactor.references.survey import Survey, is_test
from lspedit.refactor.references.symbol import Doubt, Symbol
from lspedit.refactor.references.witness import Spot
from lspedit.syntax.names.built_names import BuiltName, built_names
from lspedit.syntax.names.occurrences import Occurrence, trail_to
from lspedit.syntax.names.rules import found
from lspedit.syntax.names.trail import text_of
from lspedit.text.document import readable

Doubts = Iterator[tuple[Occurrence, Doubt]]

_ON_SELF = re.compile(rb"attr\(\s*(self|cls)\s*,\s*\w*$")


def hidden_uses(symbol: Symbol, new_name: str) -> Doubts:
    if symbol.reach == "local":
        return
    for declaration in symbol.declarations():
        if reason := _convention(symbol, declaration, new_name):
            yield declaration, Doubt(reason)
    yield from _injections(symbol)
    if symbol.survey.rules.lexical and re.fullmatch(r"__\w*[^_]_?", symbol.survey.name):
        for prefix, place in _endings(symbol.survey, r"_\w+", symbol.survey.name):
            yield place, Doubt("its mangled name", is_likely=prefix.lstrip("_") in symbol.class_names())
    if symbol.survey.rules.strings.fragments:
        yield from _built(symbol)


def _convention(symbol: Symbol, declaration: Occurrence, new_name: str) -> str | None:
    name, conventions = symbol.survey.name, symbol.survey.rules.conventions
    patterns = [*conventions.everywhere, *conventions.tests * is_test(declaration.path)]
    if any(_is_lost(pattern, name, new_name) for pattern in patterns):
        return "the language or a framework finds it by this name"
    if declaration.role in ("definition", "field"):
        for decorator in symbol.survey.trail(declaration).decorators():
            if found(conventions.registering, decorator) and not found(conventions.injecting, decorator):
                return f"`{decorator}` may publish it under this name"
    if symbol.reach != "member" or declaration != symbol.origin:
        return None
    if unknown := symbol.hierarchy.unknown_bases(conventions.plain_bases):
        return f"it may override a member of {unknown[0]}, which the server cannot find"
    if name in conventions.protocols:
        return "libraries call this name on objects that they are given"
    dispatchers = (spot for spot in symbol.hierarchy.bases if is_outside(spot) and _dispatches_to(symbol, spot))
    library = next(map(symbol.hierarchy.text_of, dispatchers), None)
    return f"its base {library.name} may find it by this name" if library else None


def _dispatches_to(symbol: Symbol, library: Spot) -> bool:
    """Whether a library's class spells the name in a string, or builds one that fits it."""
    name, rules, path = symbol.survey.name, symbol.survey.rules, library[0]
    if (text := symbol.hierarchy.text_of(library)) is None:
        return False
    if re.fullmatch(rules.conventions.dispatched.get(text.name, ""), name):
        return True
    if path.endswith(tuple(rules.stub_suffixes)):
        return False
    document = symbol.witness.document(path)
    built = built_names(document, rules.strings.fragments)
    is_quoted = re.search(rf"""["']{name}["']""".encode(), document.data[text.start : text.end])
    return bool(is_quoted) or any(text.start <= each.offset < text.end and each.fits(name) for each in built)


def _is_lost(pattern: str, name: str, new_name: str) -> bool:
    """Only where a pattern is a fixed start and then anything does another name that fits it do as well."""
    is_open = pattern.endswith(r"\w*") and re.fullmatch(pattern, new_name)
    return re.fullmatch(pattern, name) is not None and not is_open


def _injections(symbol: Symbol) -> Doubts:
    """The parameters that a test runner fills with a fixture of their name."""
    survey = symbol.survey
    definitions = (each for each in symbol.declarations() if each.role == "definition")
    decorators = (name for each in definitions for name in survey.trail(each).decorators())
    if any(found(survey.rules.conventions.injecting, name) for name in decorators):
        for each in survey.code:
            if each.role == "parameter" and (is_test(each.path) or each.path == symbol.origin.path):
                yield each, Doubt("a parameter that may be filled with this fixture")


def _built(symbol: Symbol) -> Doubts:
    survey = symbol.survey
    built = [(path, name) for path, names in reflective_files(survey).items() for name in names]
    for path, name in built:
        if name.fits(survey.name) and _may_be_looked_up(symbol, path, name):
            place = Occurrence(path, name.offset, name.offset, survey.document(path).line_at(name.offset), "string")
            yield place, Doubt("a name built at run time fits it; edit this by hand", is_renamable=False)
    if symbol.is_class and survey.rules.strings.own_name:
        yield from _named_after_class(survey, built)


def _may_be_looked_up(symbol: Symbol, path: str, name: BuiltName) -> bool:
    survey = symbol.survey
    document = survey.document(path)
    trail = trail_to(path, document, name.offset)
    if "comment" in trail.leaf.type or trail.declared_role() == "comment" or is_generated(path, document):
        return False
    if symbol.reach != "member" and _ON_SELF.search(document.data, max(name.offset - 40, 0), name.offset - 1):
        return False
    marks = "|".join(map(re.escape, survey.rules.strings.reflection))
    line = readable(document.line(document.line_at(name.offset))[:400])
    scope = next((step.node for step in trail.steps if survey.rules.scopes.get(step.slot) == "function"), None)
    is_local = scope is not None and not line.lstrip().startswith("return ")
    nearby = text_of(scope) if is_local else document.text
    if "_" in "".join(name.parts):
        return found(marks, nearby)
    # Without an underscore it is as likely to be a word, such as a plural, so it must be seen to reach the lookup.
    variable = re.match(r"\s*(?:\w+ )?(\w+)\s*=", line)
    is_direct = found(marks, line) or any(found(marks, text_of(callee)) for callee in trail.callees())
    return is_direct or (variable is not None and found(rf"({marks}).*\b{variable[1]}\b", nearby))


def _named_after_class(survey: Survey, built: list[tuple[str, BuiltName]]) -> Doubts:
    """A name such as `visit_Name` or `render_name`, where code builds one from the name of a class."""
    own_name = survey.rules.strings.own_name.encode()
    prefixes = {name.parts[0] for _, name in built if len(name.parts) == 2 and not name.parts[1]}
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", survey.name).lower()
    for spelling in dict.fromkeys((survey.name, survey.name.lower(), snake)):
        for prefix, place in _endings(survey, r"\w+_", spelling):
            builders = (path for path, name in built if prefix in prefixes and name.parts == (prefix, ""))
            if any(own_name in survey.document(path).data for path in builders):
                is_same = spelling == survey.name
                advice = "" if is_same else "; edit this by hand"
                yield place, Doubt(f"a name that may be built from this class's name{advice}", is_renamable=is_same)


def _endings(survey: Survey, prefix: str, ending: str) -> Iterator[tuple[str, Occurrence]]:
    """The identifiers that end in some text, each with what stands before that."""
    pattern = re.compile(rf"\b({prefix}){re.escape(ending)}\b".encode())
    paths = survey.paths if ending == survey.name else files_containing(survey.snapshot, f"_{ending}".encode())
    for path in filter(survey.is_kin, paths):
        document = survey.document(path)
        for match in pattern.finditer(document.data):
            yield (
                match[1].decode(),
                Occurrence(path, match.end(1), match.end(), document.line_at(match.start()), "string"),
            )
