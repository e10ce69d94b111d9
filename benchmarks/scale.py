"""Times each operation through each door, and on inputs of two sizes, ten times apart.

python benchmarks/scale.py [doors] [file] [line] [change] [repository] [history] [language]
                           [batch] [published] [uses] [ignored]
"""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
from contextlib import closing, contextmanager

import msgspec
import peers
import proxy
from corpus import npm_package, pypi_wheel
from scratch import scratch_folder
from timing import milliseconds, print_table

import lspedit

ROUNDS = 5


class Session:
    """Calls operations through one door, follows their tags, and keeps each one's times."""

    def __init__(self, send):
        self._send, self.tags, self._times = send, {}, {}

    def call(self, label, operation, /, expected=("ok", "applied", "preview"), **arguments):
        answers = []
        self._times.setdefault(label, []).append(milliseconds(lambda: answers.append(self._send(operation, arguments))))
        (result,) = answers
        if result["status"] not in expected:
            sys.exit(f"{label}: {result['status']}: {result.get('message')}")
        self.tags |= {file["path"]: file["tag"] for file in result.get("files", []) if "tag" in file}
        return result

    def read_heads(self, label, paths):
        """A hundred at a time, since an answer over MCP has a limit."""
        for some in itertools.batched(paths, 100, strict=False):
            self.call(label, "read", paths=[f"{path}#1-3" for path in some])

    def write(self, label, paths, op, **options):
        edits = [{"path": path, "tag": self.tags[path], "ops": [op]} for path in paths]
        return self.call(label, "write", edits=edits, **options)

    def medians(self):
        return {label: statistics.median(times) for label, times in self._times.items() if label}


@contextmanager
def over_mcp(root):
    with peers.lspedit(root, "--json") as server:
        session = Session(lambda operation, arguments: json.loads(server.attempt(operation, **arguments)[0]))
        session.megabytes = server.megabytes
        yield session


@contextmanager
def in_python(root):
    with lspedit.Workspace(root) as workspace:
        yield Session(lambda operation, arguments: msgspec.to_builtins(workspace.call(operation, arguments)))


@contextmanager
def by_command(root):
    """With the background service, as a person has it."""
    command = ["env", "-u", "LSPEDIT_NO_DAEMON", peers.LSPEDIT, "--root", root]

    def send(operation, arguments):
        done = subprocess.run([*command, "call", operation], input=json.dumps(arguments).encode(), capture_output=True)
        return json.loads(done.stdout)

    try:
        yield Session(send)
    finally:
        subprocess.run([*command, "stop"], capture_output=True)


@contextmanager
def over_lsp(root):
    with closing(proxy.Client(proxy.LSPEDIT, root)) as editor:
        yield Session(lambda operation, arguments: json.loads(editor.ask(f"lspedit/{operation}", arguments))["result"])


def quote(old, new):
    return {"op": "replace_text", "old": old, "new": new}


def every_operation(session, path, function, body, language, pattern, parameters):
    for number in range(ROUNDS):
        session.call("read a function", "read", paths=[f"{path}#{function}"])
        change = session.write(
            "replace a function", [path], {"op": "replace_block", "at": f"#{function}", "content": body}
        )
        session.call("problems", "problems", paths=[path])
        session.call("history", "history")
        session.call("undo", "undo", id=change["id"])
        session.call("find a symbol", "find", symbol=function)
        session.call("find text", "find", text=function[number % 2 :])
        reshaping = {"path": path, "at": f"#{function}", "unresolved": "leave"}
        moved = session.call("move", "move", dest=path.replace(".", "_new."), **reshaping)
        session.call("", "undo", id=moved["id"])
        session.call("", "undo", id=session.call("signature", "signature", parameters=parameters, **reshaping)["id"])
        session.call("callers", "callers", path=path, at=f"#{function}")
        rename = {"path": path, "at": f"#{function}", "new_name": f"renamed{number}", "unresolved": "leave"}
        session.call("", "undo", id=session.call("rename", "rename", **rename)["id"])
        session.call("", "undo", id=session.call("batch of a rename", "batch", steps=[{"rename": rename}])["id"])
        session.call("actions", "actions", path=path, at=f"#{function}")
        plan = session.call("rewrite", "rewrite", language=language, pattern=pattern, replacement=f"({pattern})")[
            "plan"
        ]
        session.call("", "undo", id=session.call("apply", "apply", plan=plan)["id"])
    return session.medians()


def doors():
    """Each operation through each door, on rich 13.9.0."""
    body = "def pick_bool(*values: Optional[bool]) -> bool:\n    return bool(values)"
    columns = {}
    for name, door in {"Python": in_python, "MCP": over_mcp, "LSP": over_lsp, "Command": by_command}.items():
        with (
            scratch_folder() as folder,
            door(shutil.copytree(pypi_wheel("rich", "13.9.0"), folder / "root")) as session,
        ):
            columns[name] = every_operation(
                session,
                "rich/_pick.py",
                "pick_bool",
                body,
                "python",
                "loop_last($X)",
                "*values: Optional[bool], default: bool = False",
            )
    return columns


def language():
    """Each operation over MCP in TypeScript, on rxjs 7.8.0."""
    with scratch_folder() as folder:
        root = shutil.copytree(npm_package("rxjs", "7.8.0") / "src", folder / "root")
        options = {"strict": True, "target": "es2020", "moduleResolution": "bundler", "module": "esnext"}
        (root / "tsconfig.json").write_text(json.dumps({"compilerOptions": options}))
        with over_mcp(root) as session:
            path, body = "internal/util/noop.ts", "export function noop() { return; }"
            return {
                "MCP": every_operation(session, path, "noop", body, "typescript", "isFunction($X)", "reason?: string")
            }


def at_two_sizes(largest, unit):
    """Runs a scenario over MCP at a size, and at a tenth of it."""

    def decorate(scenario):
        def run():
            columns = {}
            for size in (largest // 10, largest):
                with scratch_folder() as folder:
                    (root := folder / "root").mkdir()
                    with over_mcp(root) as session:
                        scenario(session, root, size)
                        columns[f"{size:,} {unit}"] = session.medians() | {"peak memory, MB": session.megabytes()}
            return columns

        run.__doc__ = scenario.__doc__
        return run

    return decorate


def function_text(number, value=0):
    return f"def step_{number}(items):\n    total = sum(items) + {value}\n    return total * {number}\n\n\n"


@at_two_sizes(30_000, "lines")
def file(session, root, lines):
    """One long Python file."""
    path, middle = root / "long.py", lines // 10
    path.write_text("".join(map(function_text, range(lines // 5))) + f"step_{middle}([])\n")
    for number in range(1, ROUNDS + 1):
        session.call("read an outline", "read", paths=["long.py"])
        session.call("read a function", "read", paths=[f"long.py#step_{middle}"])
        op = {"op": "replace_block", "at": f"#step_{middle}", "content": function_text(middle, number).rstrip()}
        session.write("replace a function", ["long.py"], op)
        path.write_text(f"# typed {number}\n{path.read_text()}# and {number}\n")
        plan = session.write("a stale write", ["long.py"], quote(f"+ {number}\n", "+ 0\n"), expected=["refused"])[
            "plan"
        ]
        change = session.call("apply its merge", "apply", plan=plan)
        session.call("", "undo", id=session.call("undo", "undo", id=change["id"])["id"])
        session.call("callers", "callers", path="long.py", at=f"#step_{middle}")
        session.call(
            "",
            "undo",
            id=session.call("rename", "rename", path="long.py", at=f"#step_{middle}", new_name="other")["id"],
        )


@at_two_sizes(5_000_000, "bytes")
def line(session, root, size):
    """A JSON file of one line."""
    path = root / "data.json"
    rows = [{"id": number, "name": f"é{number}"} for number in range(size // 34)]
    path.write_text(json.dumps({"version": "v0", "rows": rows}, ensure_ascii=False))
    for number in range(ROUNDS):
        session.call("read", "read", paths=["data.json"])
        change = session.write("replace quoted text", ["data.json"], quote('"v0"', '"v1"'))
        session.call("undo", "undo", id=change["id"])
        path.write_text(path.read_text().replace(f'"é{number}"', '"typed"'))
        session.write("a stale write", ["data.json"], quote('"rows"', '"data"'), expected=["refused"])


def many_modules(root, count, callers):
    (root / "core.py").write_text("def shared(items):\n    return items\n")
    paths = [f"package_{number // 100}/module_{number}.py" for number in range(count)]
    for number, path in enumerate(paths):
        (root / path).parent.mkdir(exist_ok=True)
        use = "from core import shared\n\nshared('r0')\n" if number % (count // callers) == 0 else ""
        (root / path).write_text(use + "".join(function_text(each, number) for each in range(10)))
    return paths


def callers_and_rename(session):
    for _ in range(3):
        session.call("callers", "callers", path="core.py", at="#shared")
        change = session.call("rename", "rename", path="core.py", at="#shared", new_name="common")
        session.call("undo", "undo", id=change["id"])


@at_two_sizes(2000, "files")
def change(session, root, count):
    """One change to every file."""
    paths = many_modules(root, count, callers=count)
    for number in range(3):
        session.read_heads("read 100 of them", paths)
        session.write("write", paths, quote(f"'r{number}'", f"'r{number + 1}'"))
    callers_and_rename(session)


@at_two_sizes(30_000, "files")
def repository(session, root, count):
    """A large repository, in which 30 files use the symbol."""
    paths = many_modules(root, count, callers=30)
    session.call("first callers", "callers", path="core.py", at="#shared")
    for number in range(ROUNDS):
        session.call("read", "read", paths=paths[:1])
        session.write("write", paths[:1], quote(f"'r{number}'", f"'r{number + 1}'"))
    callers_and_rename(session)


@at_two_sizes(100_000, "changes")
def history(session, root, count):
    """A long history, made by as many requests to one process."""
    paths = [f"note_{number}.txt" for number in range(100)]
    for path in paths:
        (root / path).write_text("revision 0\n" + "some words\n" * 100)
    session.call("", "read", paths=paths)
    for number in range(count):
        op = {"op": "replace", "start": 1, "end": 1, "content": f"revision {number + 1}"}
        last = session.write("write" if count - number <= 500 else "", [paths[number % 100]], op)
    for _ in range(ROUNDS):
        session.call("history", "history")
        session.call("history of a file", "history", path=paths[0])
        last = session.call("undo", "undo", id=last["id"])


@at_two_sizes(5000, "steps")
def batch(session, root, count):
    """A batch of writes, ten to each file."""
    paths = [f"note_{number}.txt" for number in range(count // 10)]
    for path in paths:
        (root / path).write_text("".join(f"line {line} old\n" for line in range(101)))
    session.read_heads("", paths)
    edits = (
        {"path": path, "tag": session.tags[path], "ops": [quote(f"line {line}0 old", f"line {line}0 new")]}
        for line in range(1, 11)
        for path in paths
    )
    session.call("batch", "batch", steps=[{"write": {"edits": [edit]}} for edit in edits])


def on_published(package, version, scenario, prepare=lambda root: None):
    with scratch_folder() as folder:
        root = shutil.copytree(pypi_wheel(package, version), folder / "root")
        prepare(root)
        with over_mcp(root) as session:
            scenario(session)
            return {f"{package} {version}": session.medians() | {"peak memory, MB": session.megabytes()}}


def small_jobs(session, path, function, words):
    at = {"path": path, "at": f"#{function}"}
    session.call("the first callers", "callers", **at)
    for word in words:
        session.call("find text", "find", text=word)
        session.call("find a symbol", "find", symbol=word)
        session.call("read a function", "read", paths=[f"{path}#{function}"])
        session.call("", "undo", id=session.write("write", [path], {"op": "append", "content": "ADDED = 1"})["id"])
        session.call("callers", "callers", **at)
        session.call(
            "undo", "undo", id=session.call("rename", "rename", new_name="other", unresolved="leave", **at)["id"]
        )


def published():
    """A published package of about a million lines."""
    words = ["BertPooler", "shift_tokens_right", "cached_file", "TrainerState", "get_activation"]
    return on_published(
        "transformers", "4.57.1", lambda session: small_jobs(session, "transformers/utils/hub.py", "has_file", words)
    )


def uses():
    """A class with thousands of uses."""

    def scenario(session):
        at = {"path": "sympy/core/symbol.py", "at": "#Symbol"}
        session.call("callers", "callers", **at)
        session.call(
            "undo", "undo", id=session.call("rename", "rename", new_name="Named", unresolved="leave", **at)["id"]
        )

    return on_published("sympy", "1.14.0", scenario)


def ignored():
    """A small project beside 100,000 files and a log of 60 MB that git ignores."""

    def prepare(root):
        for number in range(100_000):
            (file := root / f"data/{number // 500}/{number}.json").parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps({"id": number, "words": "some data " * 20}))
        (root / "server.log").write_text(
            "".join(f"{number:09} GET /a/page answered in 12 ms, as it should\n" for number in range(1_150_000))
        )
        (root / ".gitignore").write_text("data/\n*.log\n")
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)

    words = ["Console", "loop_last", "cell_len", "Segment", "Measurement"]
    return on_published(
        "rich", "13.9.0", lambda session: small_jobs(session, "rich/_pick.py", "pick_bool", words), prepare
    )


SCENARIOS = {
    "doors": doors,
    "language": language,
    "file": file,
    "line": line,
    "change": change,
    "repository": repository,
    "history": history,
    "batch": batch,
    "published": published,
    "uses": uses,
    "ignored": ignored,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SCENARIOS:
        columns = SCENARIOS[name]()
        print(f"\n{SCENARIOS[name].__doc__}\n")
        labels = next(iter(columns.values()))
        print_table(["ms", *columns], [[label, *(column[label] for column in columns.values())] for label in labels])
