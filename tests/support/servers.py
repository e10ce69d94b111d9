"""Small projects for each real language server: a function `ping`, and files that call it."""

import json
import os
import sys
import time
from typing import NamedTuple

from lspedit.lsp.uris import uri_of
from lspedit.refactor.analysis import open_session
from lspedit.text.document import Document
from support.tools import require


class Sample(NamedTuple):
    language: str
    home: str
    definition: str
    caller_path: str
    caller: str

    def create(self, project, callers):
        project[self.home] = self.definition
        paths = [self.caller_path.format(n=n) for n in range(callers)]
        for n, path in enumerate(paths):
            project[path] = self.caller.replace("NUMBER", str(n))
        for path, text in self._manifests(project, paths).items():
            project[path] = text
        return paths

    def _manifests(self, project, paths):
        if self.language == "typescript":
            return {"tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}\n'}
        if self.language == "go":
            return {"go.mod": "module example.test/m\n\ngo 1.21\n"}
        if self.language == "rust":
            modules = "".join(f"pub mod {path[4:-3]};\n" for path in [self.home, *paths])
            return {"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": modules}
        if self.language == "c":
            rows = [{"directory": str(project.root), "file": path, "arguments": ["cc", "-c", path]} for path in paths]
            return {"compile_commands.json": json.dumps(rows)}
        return {}

    def position(self, project):
        """Where the definition's name stands."""
        lines = self.definition.splitlines()
        line = next(number for number, text in enumerate(lines) if "ping" in text)
        position = {"line": line, "character": lines[line].index("ping")}
        return {"textDocument": {"uri": uri_of(str(project.root / self.home))}, "position": position}


PYTHON = Sample("python", "a.py", "def ping(x: int):\n    return x\n", "c{n}.py", "from a import ping\n\nping(1)\n")
TYPESCRIPT = Sample(
    "typescript",
    "a.ts",
    "export function ping(x: number) {\n  return x;\n}\n",
    "c{n}.ts",
    'import { ping } from "./a";\n\nping(1);\n',
)
GO = Sample(
    "go",
    "a.go",
    "package m\n\nfunc ping(x int) int {\n\treturn x\n}\n",
    "c{n}.go",
    "package m\n\nvar CNUMBER = ping(1)\n",
)
RUST = Sample(
    "rust",
    "src/a.rs",
    "pub fn ping(x: i32) -> i32 {\n    x\n}\n",
    "src/c{n}.rs",
    "pub fn call() -> i32 {\n    crate::a::ping(1)\n}\n",
)
C = Sample(
    "c",
    "a.h",
    "static inline int ping(int x) {\n  return x;\n}\n",
    "c{n}.c",
    '#include "a.h"\n\nint cNUMBER(void) { return ping(1); }\n',
)

SERVERS = {
    "ty": ("ty", PYTHON),
    "basedpyright": ("basedpyright-langserver", PYTHON),
    "pyright": ("pyright-langserver", PYTHON),
    "tsc": ("tsc", TYPESCRIPT),
    "typescript-language-server": ("typescript-language-server", TYPESCRIPT),
    "gopls": ("gopls", GO),
    "rust-analyzer": ("rust-analyzer", RUST),
    "clangd": ("clangd", C),
}


def use(project, server):
    """Make a real server the only one of its language, and return that language's sample."""
    program, sample = SERVERS[server]
    require(program)
    languages = ["c", "cpp"] if sample is C else [sample.language]
    project.configure("".join(f'[languages.{language}]\nservers = ["{server}"]\n' for language in languages))
    return sample


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError, ProcessLookupError:
        return False


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def executable(project, path, script):
    project[path] = script
    os.chmod(project.root / path, 0o755)
    return str(project.root / path)


def use_faulty(project, fault):
    """Serve Python by a scripted server, and return the file that lists the process id of each start."""
    starts = project.root.parent / "starts"
    command = [sys.executable, os.path.join(os.path.dirname(__file__), "faulty_server.py"), fault, str(starts)]
    project.configure(f'[languages.python]\nservers = ["faulty"]\n[servers.faulty]\ncommand = {json.dumps(command)}\n')
    project["a.py"] = "on disk\n"
    return starts


def held_text(workspace, text="shown", patience=None, progress=None):
    """Show the scripted server a text, and ask what it holds."""
    with workspace.calling(progress) as call, open_session(call, "a.py", patience) as session:
        if text:
            session.show({"a.py": Document(text.encode())})
        return session.request("textDocument/hover", {"textDocument": {"uri": uri_of(call.root.absolute("a.py"))}})
