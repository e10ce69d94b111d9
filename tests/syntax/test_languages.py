import subprocess
import sys

import pytest

from lspedit.syntax.languages import all_languages, language_for, language_named


@pytest.mark.parametrize(
    ("path", "name", "lsp_id"),
    [
        ("src/a.pyi", "python", "python"),
        ("a.jsx", "javascript", "javascriptreact"),
        ("a.d.ts", "typescript", "typescript"),
        ("a.tsx", "tsx", "typescriptreact"),
        ("a.h", "cpp", "cpp"),
        ("README.MD", "markdown", "markdown"),
        ("a b/tsconfig.base.json", "jsonc", "jsonc"),
        ("Gemfile", "ruby", "ruby"),
    ],
)
def test_the_language_of_a_path(path, name, lsp_id):
    language = language_for(path)
    assert (language.name, language.lsp_id(path)) == (name, lsp_id)


def test_names_and_aliases():
    assert [language_named(name).name for name in ("Python", "js", "c++")] == ["python", "javascript", "cpp"]
    assert language_named("cobol") is None and language_for("a.txt") is None


@pytest.mark.parametrize(
    ("language", "valid", "invalid"),
    [
        ("python", ["größe", "नाम", "match"], ["class", "1a", "a b", "a$", "", "a\n", "a²"]),
        ("typescript", ["$a", "#b", "type"], ["new", "a-b"]),
        ("rust", ["r#type"], ["type", "_"]),
    ],
)
def test_identifiers(language, valid, invalid):
    assert list(filter(language_named(language).is_identifier, valid + invalid)) == valid


@pytest.mark.parametrize("language", all_languages(), ids=lambda language: language.name)
def test_a_description_names_only_nodes_that_its_grammar_has(language):
    # TypeScript inherits a rule for a node that only JavaScript has.
    family = [language.grammar, *([language_named("js").grammar] if "typescript" in language.spec.grammar else [])]
    spec = language.spec
    named = {*spec.blocks, *spec.wrappers, *spec.names, *spec.separators, *spec.fillers, *spec.headings}
    named |= spec.comments | spec.decorators | spec.strings | spec.interpolations
    named |= spec.transparent | spec.trailers | spec.qualified
    assert {kind for kind in named if not any(grammar.id_for_node_kind(kind, True) for grammar in family)} == set()


def test_finding_a_language_loads_no_parser():
    script = (
        "import sys; from lspedit.syntax.parsing import language_in; assert language_in('a.py', None);"
        "assert not {'tree_sitter', 'tomllib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
