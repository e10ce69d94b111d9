"""Copies the checkout to a folder in which Python 3.14 can run it: `python .ci/copy-for-wine.py FOLDER`.

Only lazy imports are newer than that. In the copy, each use of such a name imports it, and every line keeps its number.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path

LAZY = """
class Lazy:
    def __init__(self, namespace):
        self.namespace, self.statements = namespace, {}
        namespace["__getattr__"] = self.__getattr__

    def __getattr__(self, name):
        if name not in self.statements:
            raise AttributeError(name)
        if name not in self.namespace:
            exec(self.statements[name], self.namespace)
        return self.namespace[name]


def declare(namespace, statement, names):
    lazy = namespace.get("_lazy") or namespace.setdefault("_lazy", Lazy(namespace))
    lazy.statements |= dict.fromkeys(names, statement)
"""


def converted(source):
    tree, lines, names = ast.parse(source), source.splitlines(keepends=True), set()
    for node in (each for each in tree.body if getattr(each, "is_lazy", False)):
        bound = [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        names.update(bound)
        statement = f"__import__('lazy').declare(globals(), {ast.unparse(node).removeprefix('lazy ')!r}, {bound})\n"
        lines[node.lineno - 1 : node.end_lineno] = [statement.encode()] + [b"\n"] * (node.end_lineno - node.lineno)
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in names]
    for line, column in sorted(((node.lineno - 1, node.col_offset) for node in uses), reverse=True):
        lines[line] = lines[line][:column] + b"_lazy." + lines[line][column:]
    return b"".join(lines)


def main(folder):
    listed = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], text=True)
    for path in filter(Path.is_file, map(Path, listed.split("\0"))):
        copy = folder / path
        if not copy.exists() or copy.stat().st_mtime < path.stat().st_mtime:
            content = path.read_bytes()
            content = re.sub(rb"sys[.]set_lazy_imports.*", b"pass", content) if path.name == "sdk.py" else content
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(converted(content) if path.suffix == ".py" and b"\nlazy " in content else content)
    if not (folder / "lazy.py").exists():
        (folder / "lazy.py").write_text(LAZY)


main(Path(sys.argv[1]))
