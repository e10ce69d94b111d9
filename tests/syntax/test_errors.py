import ast
import random

import pytest
from support.changes import file_change

from lspedit.syntax.errors.check import new_errors

CLASS = "class A:\n    def f(self):\n        a()\n        b()\n\n    def g(self):\n        c()\n\n\nx = 1\n"
BROKEN = "def f():\n    a = = 1\n\n\ndef g():\n    b()\n"
FUTURE = "# Why.\n\nfrom __future__ import annotations\n"
LARGE_PYTHON = f'def f():\n    return "{"a" * 300}"\n\n\n' * 10_000
LARGE_JSON = "[[" + "1," * 300_000 + "\n2]]"

NEW = {
    "indentation": ("a.py", CLASS, CLASS.replace("  b()", "    b()"), 4, "unexpected indent"),
    "a method out of line": ("a.py", CLASS, CLASS.replace("    def g", "   def g"), 6, "unindent does not match"),
    "an emptied class": ("a.py", "class A:\n    y = 1\nx = 1\n", "class A:\nx = 1\n", 2, "expected an indented block"),
    "what only Python sees": ("a.py", "f(1)\n", "f(a=1, 2)\n", 1, "positional argument follows keyword"),
    "deep in a long file": ("a.py", None, "x = 1\n" * 20_000 + " y\n", 20_001, "unexpected indent"),
    "a new file": ("a.py", None, "x = (\n", 1, "'(' was never closed"),
    "below an old error": ("a.py", BROKEN, BROKEN.replace("b()", "b(1 2)"), 6, "invalid syntax"),
    "beside newer syntax": ("a.py", "type T = int\n", "type T = int\n  x = 1\n", 2, "unexpected indent"),
    "a lost brace": ("a.go", "package a\nfunc f() {\n}\n", "package a\nfunc f() {\n", 2, ""),
    "a lost end": ("a.lua", "function f()\nend\n", "function f()\n", 1, ""),
    "a lost semicolon": ("a.c", "int a;\nint b;\n", "int a = 1\nint b;\n", 1, "missing `;`"),
    "a lost brace beside a macro": ("a.c", "API int f() {\n  G(a);\n}\n", "API int f() {\n  G(a);\n", 2, ""),
    "a second error": ("a.js", "a = = 1;\n\n\nb();\n", "a = = 1;\n\n\nb(1 2);\n", 4, "unexpected `"),
    "a trailing comma": ("a.json", '{"a": 1}\n', '{"a": 1,}\n', 1, "trailing comma"),
    "yaml out of line": ("a.yaml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\n c: 2\n", 3, ""),
    "a return that left its function": ("a.py", CLASS, CLASS + "return x\n", 11, "'return' outside function"),
    "an import above a future one": ("a.py", FUTURE, "import a\n" + FUTURE, 4, "beginning of the file"),
    "a parameter twice": ("a.py", CLASS, CLASS.replace("g(self", "g(self, self"), 6, "duplicate parameter"),
    "python too large for a tree": ("a.py", LARGE_PYTHON + "y = 1\n", LARGE_PYTHON + "y = (\n", 40_001, "never closed"),
    "json too large for a tree": ("a.json", LARGE_JSON, LARGE_JSON.replace("2]", "2"), 2, "Expecting ','"),
    "a comment in strict json": ("package.json", "{\n}\n", "{\n// Why.\n}\n", 2, "Expecting property name"),
    "a second json value": ("a.json", "{}\n", "{}\n{}\n", 2, "Extra data"),
    "not a number": ("a.json", "[\n1]", "[\nNaN]", 2, "NaN is not JSON"),
    "a table twice": ("a.toml", "[a]\n", "[a]\n[a]\n", 2, "twice"),
    "an end too many": ("a.rb", "def f\nend\n", "def f\nend\nend\n", 3, "unexpected `end`"),
    "a fi too many": ("a.sh", "a\n", "a\nfi\n", 2, "unexpected `fi`"),
    "a quote lost beside a variable": ("a.sh", 'a "${b}"\n', 'a "${b}\n', 1, ""),
    "a markdown fence": ("a.js", "a();\n", "```js\na();\n```\n", 1, "unexpected ````js`"),
    "a statement after its function": ("a.go", "package a\n", "package a\nx := 1\n", 2, "outside any function"),
    "a lost semicolon under an include": ("a.c", "", "#include <a.h>\nint a = 1\nint b;\n", 2, "missing `;`"),
    "an error beside an ampersand": ("a.jsx", "", "a = <p>Q&A</p>;\nb(1 2);\n", 2, ""),
    "an open string": ("a.toml", 'a = "b"\n', 'a = "b\n', 1, ""),
}

HONEST = {
    "an old error that moves": ("a.py", BROKEN, "import os\n\n" + BROKEN),
    "an edit beside an old error": ("a.py", BROKEN, BROKEN.replace("b()", "c()")),
    "one of two errors mended": ("a.py", BROKEN + "def (:\n", BROKEN.replace("= =", "=") + "def (:\n"),
    "an old error in javascript": ("a.js", "a = = 1;\n", "b();\na = = 1;\n"),
    "type parameters": ("a.py", "", "type X[T] = list[T]\nclass A[\n    T = int,\n]:\n    def f[U](self): ...\n"),
    "nested quotes": ("a.py", "", 'x = f"{a["b"]}" + t"{c}"\n'),
    "a bare list of exceptions": ("a.py", "", "try:\n    f()\nexcept A, B:\n    pass\n"),
    "a bad escape, silently": ("a.py", "", 'x = "\\d"\n'),
    "a bom and lone CRs": ("a.py", "\ufeffif a:\r    b()\r", "\ufeffif a:\r    b()\r    c()\r"),
    "export type star": ("a.ts", "", 'export type * from "a";\n'),
    "macros": ("a.c", "", "local unsigned char a;\nEXPORT int CALL f(void) {\n  FOR_EACH(x, y) { g(); }\n}\n"),
    "an exponent": ("a.json", "[]", "[1e+5]"),
    "a comma that its reader allows": ("tsconfig.json", "{}", '{\n  "a": 1, // Why.\n}'),
    "a class on one line": ("a.kt", "", "class A { fun f() {} }\n"),
    "a template": ("a.yaml", "", "a:\n  {{- include b }}\n  c: 1\n"),
    "an ampersand": ("a.html", "", "<p>a & b < c</p>\n"),
    "more lines than the grammar counts": ("a.yaml", None, "a: 1\n" * 40_000),
    "an edit in python too large for a tree": ("a.py", LARGE_PYTHON + "y = 1\n", LARGE_PYTHON + "y = 2\n"),
    "an old error in it": ("a.py", LARGE_PYTHON + "y = (1\n", LARGE_PYTHON + "y = (2\n"),
    "a docstring above a future import": ("a.py", FUTURE, '"""Doc."""\n' + FUTURE),
    "await at the top": ("a.py", "", "await f()\n"),
    "an old comma that moves up": ("a.json", '{\n"a": 1,\n"b": 2,\n}\n', '{\n"a": 1,\n}\n'),
    "one more comment in json": ("a.json", "// A.\n{}\n", "// A.\n// B.\n{}\n"),
    "a comma above many comments": ("tsconfig.json", "{}", '{"a": 1,\n// ]\n\n/* B.\n*/\n// C.\n}'),
    "an ampersand in jsx": ("a.tsx", "", 'a = <a href="?b=1&c=2">R&D &copy;</a>;\n'),
    "keywords as attributes": ("a.jsx", "", 'a = <label class="b" for={c} />;\n'),
    "end in a here document": ("a.rb", "", "a = <<~T\n  end\nT\nb.\n  end_of_day\n"),
    "a fence in a template": ("a.js", "", "a = `\n\\`\\`\\`js\n`;\n/*\n```\n*/\n"),
    "an empty default": ("a.cpp", "", "void f(T a = {});\nauto g() -> decltype(a, b);\n"),
    "a brace in both branches": ("a.c", "", "void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}\n}\n"),
    "an empty tuple": ("a.swift", "", "func f() { c.resume(returning: ()) }\n"),
    "no grammar": ("a.txt", "", "((("),
}


@pytest.mark.parametrize(("path", "before", "after", "line", "message"), NEW.values(), ids=NEW)
def test_a_new_error_is_found(path, before, after, line, message):
    found_line, found_message = new_errors(file_change(path, before, after))[0]
    assert found_line == line and message in found_message


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("path", "before", "after"), HONEST.values(), ids=HONEST)
def test_an_honest_edit_passes(path, before, after):
    assert new_errors(file_change(path, before, after)) == []


def test_checking_a_few_statements_agrees_with_parsing_the_whole_file():
    before = CLASS + "@d\nclass B:\n    # Why.\n    class C:\n        y = [\n            1,\n        ]\n    z = 2\n"
    chance, verdicts = random.Random(0), set()
    for _ in range(400):
        lines = before.splitlines(keepends=True)
        for index in chance.sample(range(len(lines)), chance.randint(1, 2)):
            line = lines[index]
            lines[index] = chance.choice(["", f"  {line}", line[4:], f"#{line}", chance.choice(lines) + line])
        after = "".join(lines)
        try:
            is_valid = bool(ast.parse(after))
        except SyntaxError:
            is_valid = False
        assert is_valid == (not new_errors(file_change("a.py", before, after))), after
        verdicts.add(is_valid)
    assert verdicts == {True, False}
