"""Renames on the real servers of other languages, and without any."""

import pytest
from support.renames import check_rename, lay_out, places
from support.tools import require

TSCONFIG = {"tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve", "allowJs": true}}'}
GO_MOD = {"go.mod": "module example.test/m\n\ngo 1.21\n"}
CARGO = {"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'}


@pytest.fixture(params=["tsc", "typescript-language-server"])
def typescript(project, request):
    require(request.param)
    project.configure(f'languages.typescript.servers = ["{request.param}"]')
    return project


def test_typescript_goes_through_barrels_and_keeps_the_keys_of_shorthands(typescript):
    files = {
        "a.ts": "export function PING() {}\n",
        "index.ts": 'export { PING } from "./a";\n',
        "b.ts": 'import { PING, PING as p } from "./index";\nPING(); p();\nfunction f(ping: number) { return ping; }\n',
    }
    typescript["c.ts"] = 'import { ping } from "./a";\nexport const o = { ping };\no.ping();\n'
    typescript["d.ts"] = 'import { ping } from "./index";\nexport const o = { ping };\no.ping();\n'
    check_rename(typescript, files | TSCONFIG)
    assert typescript["c.ts"] == 'import { pong } from "./a";\nexport const o = { ping: pong };\no.ping();\n'
    assert typescript["d.ts"] == 'import { pong } from "./index";\nexport const o = { ping: pong };\no.ping();\n'


def test_a_typescript_method_takes_its_interface_along_and_asks_about_any(typescript):
    code = (
        "interface I { PING(): void }\nexport class A implements I { PING() {} }\nclass B implements I { PING() {} }\n"
        "class Other { ping() { this.ping(); } }\nfunction f(i: I, x: any) {\n  i.PING();\n  x.MAYBE();\n}\n"
    )
    check_rename(typescript, {"a.ts": code, "A.vue": "<p>{{ a.MAYBE() }}</p>\n"} | TSCONFIG, at="#A.ping")


def test_typescript_does_not_let_a_parameter_capture_the_new_name(typescript):
    lay_out(typescript, {"a.ts": "export function PING() {}\nfunction f(pong: () => void) { PING(); }\n"} | TSCONFIG)
    typescript.refused("collision", "rename", path="a.ts", at="#ping", new_name="pong")


def test_a_typescript_base_class_may_hold_the_new_name_or_be_missing(typescript):
    code = 'import { Lib } from "absent";\nclass B { pong() {} }\nclass A extends B { ping() {} }\n'
    lay_out(typescript, {"a.ts": code + "class C extends Lib { load() {} }\n"} | TSCONFIG)
    typescript.refused("collision", "rename", path="a.ts", at="#A.ping", new_name="pong")
    refusal = typescript.refused("incomplete", "rename", path="a.ts", at="#C.load", new_name="fetch")
    assert refusal.unresolved[0].reason == "likely: it may override a member of Lib, which the server cannot find"


def test_commonjs_keeps_working(project):
    require("tsc")
    uses = "const { PING } = require('./a');\nPING();\nrequire('./a').PING();\n"
    check_rename(project, {"a.js": "exports.PING = function () {};\n", "b.js": uses})


def test_go_covers_the_files_of_other_platforms(project):
    require("gopls")
    files = {
        "a_linux.go": "package m\n\nfunc PING() {}\n",
        "a_windows.go": "package m\n\nfunc PING() {}\n\nfunc w() { PING() }\n",
        "tagged.go": "//go:build special\n\npackage m\n\nfunc t() { MAYBE() }\n",
        "b.go": "package m\n\nfunc f() { PING() }\n\nfunc g(ping int) int { return ping }\n",
    }
    lay_out(project, files | GO_MOD)
    project.refused("collision", "rename", path="a_linux.go", at="#ping", new_name="g")
    check_rename(project, files | GO_MOD)


def test_a_go_method_takes_its_interface_and_the_other_implementations_along(project):
    require("gopls")
    code = (
        "package m\n\ntype I interface{ PING() }\ntype A struct{}\ntype B struct{}\ntype C struct{ ping int }\n\n"
        'func (A) PING()  {}\nfunc (*B) PING() {}\nfunc (A) String() string { return "" }\n\n'
        "var all = []I{A{}, &B{}}\n\nfunc f(c C) int { all[0].PING(); return c.ping }\n"
    )
    files = {"a.go": code, "p.go": 'package m\n\nimport "fmt"\n\nvar text = fmt.Sprint(A{})\n'} | GO_MOD
    check_rename(project, files, at="#A.ping")
    refusal = project.refused("incomplete", "rename", path="a.go", at="#A.String", new_name="Text")
    assert "through which a library may call it" in refusal.unresolved[0].reason


def test_rust_asks_about_what_is_not_compiled(project):
    require("rust-analyzer")
    code = (
        "/// ```\n/// m::MAYBE();\n/// ```\n#[cfg(unix)]\npub fn PING() {}\n#[cfg(windows)]\npub fn PING() {}\n"
        '#[cfg(feature = "x")]\nfn off(x: Absent) { x.ping(); }\n'
        "macro_rules! call { () => { crate::MAYBE() }; }\n"
        "pub fn f(ping: u8) -> u8 { self::PING(); call!(); ping }\n"
    )
    check_rename(project, {"src/lib.rs": code} | CARGO)


def test_a_rust_field_keeps_its_shorthands_and_a_library_trait_is_outside(project):
    require("rust-analyzer")
    code = "pub struct S { pub ping: u8 }\npub fn f(ping: u8) -> u8 { let S { ping } = S { ping }; ping }\n"
    drop = "impl Drop for S { fn drop(&mut self) {} }\n"
    lay_out(project, {"src/lib.rs": code + drop} | CARGO)
    project.refused("outside", "rename", path="src/lib.rs", at="#S.drop", new_name="end")
    project.workspace.rename(path="src/lib.rs", at="#S.ping", new_name="pong")
    assert project["src/lib.rs"] == code.replace("pub ping", "pub pong").replace("{ ping }", "{ pong: ping }") + drop


def test_c_covers_the_prototype(project):
    require("clangd")
    files = {
        "a.c": '#include "a.h"\nint PING(void) { return 1; }\n',
        "a.h": "int PING(void);\n",
        "b.c": '#include "a.h"\nint f(void) { return PING(); }\nint g(int ping) { return ping; }\n',
    }
    check_rename(project, files | {"compile_flags.txt": "-xc\n"})


def test_pyright_serves_as_well(project):
    require("basedpyright-langserver")
    project.configure('languages.python.servers = ["basedpyright"]')
    code = "class B:\n    def PING(self): ...\nclass A(B):\n    def PING(self): ...\ndef f(x):\n    x.MAYBE()\n"
    check_rename(project, {"a.py": code, "b.py": "import a\na.A().PING()\n"}, at="#A.ping")


def test_without_a_server_every_occurrence_is_unresolved(project):
    project.configure("languages.lua.servers = []")
    project["a.lua"] = "function ping() end\n-- ping it\nping()\n"
    rename = {"path": "a.lua", "at": "#ping", "new_name": "pong"}
    refusal = project.refused("no_server", "rename", **rename)
    assert (places(refusal.unresolved), places(refusal.mentions)) == ({"a.lua:1", "a.lua:3"}, {"a.lua:2"})
    project.refused("no_server", "rename", **rename, unresolved="leave")

    project["b.lua"] = "function ping() end\n"
    assert "b.lua:1" in project.refused("no_server", "rename", **rename, unresolved="rename").message
    project.workspace.rename(**rename, unresolved=["a.lua:1", "a.lua:3"])
    assert project["a.lua"] == "function pong() end\n-- ping it\npong()\n"
    project.workspace.rename(path="a.lua", at="#pong", new_name="pang", unresolved="rename")
    assert project["a.lua"] == "function pang() end\n-- ping it\npang()\n"


def asked(project, files, at, new_name):
    lay_out(project, files)
    return places(project.refused("incomplete", "rename", path=next(iter(files)), at=at, new_name=new_name).unresolved)


def test_an_optional_member_may_come_from_an_untyped_object(typescript):
    code = "export interface A { PING?: number; x: 1 }\nconst o = { MAYBE: 5, x: 1 as const };\nconst a: A = o;\n"
    check_rename(typescript, {"a.ts": code} | TSCONFIG, at="#A.ping")


def test_a_component_does_not_become_an_html_tag(typescript):
    files = {"a.tsx": "export function Card() { return null; }\nconst page = <Card />;\n"}
    assert asked(typescript, files | TSCONFIG, "#Card", "card") == {"a.tsx:1"}


def test_a_go_field_does_not_leave_its_json(project):
    require("gopls")
    files = {"a.go": 'package m\ntype U struct {\n\tAge int `json:"years"`\n}\n'}
    assert asked(project, files | GO_MOD, "#U.Age", "age") == {"a.go:3"}


@pytest.mark.parametrize(
    "code",
    [
        "package m\nfunc one() (PING error) { return PING }\nfunc two() (ping error) { return ping }\n",
        "package m\nfunc (PING P) A() P { return PING }\nfunc (pong P) B() P { return pong }\ntype P int\n",
        'package m\nimport PING "strings"\nvar X = PING.ToUpper("a")\n',
    ],
    ids=["a result", "a receiver", "an import's alias"],
)
def test_go_names_that_are_local(project, code):
    require("gopls")
    check_rename(project, {"a.go": code} | GO_MOD, at=2, name="ping")


def test_a_cpp_class_that_is_a_friend(project):
    require("clangd")
    code = "class PING { int n; };\nclass Box {\n  friend class PING;\n  int secret;\n};\nPING one;\n"
    check_rename(project, {"a.cpp": code})


@pytest.mark.parametrize(
    "use", ["declare const process: { env: A };", "export const f = (a: A) => (1).toLocaleString('en', a);"]
)
def test_a_type_may_describe_an_object_that_is_not_the_projects(typescript, use):
    files = {"a.ts": f"export interface A {{ currency: string }}\n{use}\n"}
    assert asked(typescript, files | TSCONFIG, "#A.currency", "money") == {"a.ts:1"}
