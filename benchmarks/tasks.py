"""Everyday tasks, each done twice: with lspedit over MCP, and with an agent's usual built-in tools.

    python benchmarks/tasks.py [--verbose]

Both routes are as short as their tools allow for someone who knows the task and not the code. The built-in route may
grep with context in place of a read, and runs the type checker once, on the files that it changed. It may only quote
text that it was shown. Bytes are those of the arguments as JSON and of the answers. The project's tests judge both.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from mcp_client import McpServer
from rename_projects import TUNING
from scratch import scratch_folder

PROJECT = next(each for each in TUNING if each.name == "marshmallow")
PROGRAMS = Path(sys.executable).parent
UTILS, FIELDS, SCHEMA, VALIDATE = (f"src/marshmallow/{name}.py" for name in ("utils", "fields", "schema", "validate"))
TASKS = []


class Route:
    def __init__(self, folder):
        self.folder, self.calls, self.bytes, self.shown = folder, 0, 0, ""

    def count(self, arguments, answer):
        self.calls += 1
        self.bytes += len(json.dumps(arguments)) + len(answer.encode())
        self.shown += answer
        if "--verbose" in sys.argv:
            print(f"  > {json.dumps(arguments)[:200]}\n{answer[:1500]}")
        return answer


class BuiltIn(Route):
    def _shell(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        return self.count({"command": " ".join([Path(command[0]).name, *command[1:]])}, done.stdout)

    def grep(self, pattern, *options, within=("src", "tests")):
        return self._shell("grep", "-rnE", "--include=*.py", *options, pattern, *within)

    def read(self, path, first, last):
        lines = (self.folder / path).read_text().splitlines()[first - 1 : last]
        rows = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first))
        self.count({"path": path, "offset": first, "limit": last - first + 1}, rows)
        return "\n".join(lines) + "\n"

    def edit(self, path, old, new, everywhere=False):
        text = (self.folder / path).read_text()
        assert all(line in self.shown for line in old.splitlines()), f"never shown: {old}"
        assert text.count(old) == 1 or (everywhere and old in text), f"{path} has {text.count(old)} of: {old}"
        (self.folder / path).write_text(text.replace(old, new))
        self.count({"path": path, "old": old, "new": new} | ({"all": True} if everywhere else {}), "Edited.")

    def create(self, path, content):
        (self.folder / path).write_text(content)
        self.count({"path": path, "content": content}, "Created.")

    def rename_file(self, old, new):
        self._shell("mv", old, new)

    def check(self, *paths):
        return self._shell(str(PROGRAMS / "ty"), "check", "--output-format=concise", *paths)


class WithLspedit(Route):
    server = None

    def __call__(self, tool, /, **arguments):
        answer, has_failed = self.server.attempt(tool, **arguments)
        assert not has_failed or "(incomplete)" in answer, answer
        return self.count(arguments, answer)

    def write(self, path, *ops):
        """Under the newest tag that it was given for the file."""
        tag = re.findall(rf"{re.escape(path)}(?::\d+ )?#(\w{{12}})", self.shown)[-1]
        return self("write", edits=[{"path": path, "tag": tag, "ops": list(ops)}])


def task(title, outcome):
    """`outcome` says whether a route has done the task, given what it was shown and a function that gives a file."""

    def register(routes):
        TASKS.append((title, outcome, routes))

    return register


def text_op(old, new):
    return {"op": "replace_text", "old": old, "new": new}


def files_in(answer):
    return list(dict.fromkeys(re.findall(r"(?m)^([\w/]+\.py):", answer)))


@task("See a function, by its name", lambda shown, _: "return _get_value_for_key(obj, key, default)" in shown)
class _See:
    def built_in(self):
        self.grep(r"^def get_value\b", "-A25", "-h")

    def lspedit(self):
        self("read", paths=["#get_value"])


@task("See a long method, by its name", lambda shown, _: "raise exc" in shown)
class _SeeLong:
    def built_in(self):
        line = int(re.search(r":(\d+):", self.grep(r"def _do_load\b"))[1])
        self.read(SCHEMA, line, line + 100)

    def lspedit(self):
        self("read", paths=["#Schema._do_load"])


@task("List a module's definitions", lambda shown, _: "class ContainsNoneOf" in shown)
class _Outline:
    def built_in(self):
        self.grep(r"^\s*(class|def) ", within=[VALIDATE])

    def lspedit(self):
        self("read", paths=[VALIDATE], mode="signature")


@task("List a function's uses", lambda shown, _: "resolve_field_instance(by_value)" in shown)
class _Uses:
    def built_in(self):
        self.grep(r"\bresolve_field_instance\b")

    def lspedit(self):
        self("find", text="resolve_field_instance")


@task("Change a message", lambda _, text: "a list of callables" in text(FIELDS))
class _Message:
    def built_in(self):
        self.grep("a collection of callables", within=["src"])
        self.edit(FIELDS, '"or a collection of callables."', '"or a list of callables."')

    def lspedit(self):
        self("find", text='a collection of callables."', paths=["src"])
        self.write(FIELDS, text_op('collection of callables."', 'list of callables."'))


@task("Mend a function", lambda _, text: "bytes | bytearray" in text(UTILS))
class _Mend:
    def built_in(self):
        self.grep("^def ensure_text_type", "-A10")
        self.edit(UTILS, "isinstance(val, bytes)", "isinstance(val, bytes | bytearray)")
        self.check(UTILS)

    def lspedit(self):
        self("read", paths=["#ensure_text_type"])
        self.write(UTILS, text_op("(val, bytes)", "(val, bytes | bytearray)"))


_ROUNDED = "def whole_seconds(value: dt.timedelta) -> int:\n    return math.floor(value.total_seconds())\n"


@task("Add a function, and the import that was forgotten", lambda _, text: "import math" in text(UTILS))
class _Add:
    def built_in(self):
        self.grep("^(def timestamp_ms|import json)", within=[UTILS])
        self.edit(UTILS, "def timestamp_ms", f"{_ROUNDED}\n\ndef timestamp_ms")
        assert "`math`" in self.check(UTILS)
        self.edit(UTILS, "import json", "import json\nimport math")
        self.check(UTILS)

    def lspedit(self):
        self("find", symbol="timestamp_ms")
        assert "import math" in self.write(
            UTILS, {"op": "insert_before_block", "at": "#timestamp_ms", "content": _ROUNDED}
        )
        self.write(UTILS, text_op("import json", "import json\nimport math"))


@task(
    "Delete a function and its test", lambda _, text: "is_keyed_tuple" not in text(UTILS) + text("tests/test_utils.py")
)
class _Delete:
    def built_in(self):
        found = self.grep("def (test_)?is_keyed_tuple", "-A16", "-h")
        for path, text in zip((UTILS, "tests/test_utils.py"), found.split("--\n"), strict=True):
            code = re.sub(r"(?m)^\d+[:-]", "", text)
            self.edit(path, code[: code.index("\n\n\n") + 3], "")
        self.check(UTILS, "tests/test_utils.py")

    def lspedit(self):
        answer = self("read", paths=["#is_keyed_tuple", "#test_is_keyed_tuple"])
        found = zip(re.findall(r"\[(\S+)#(\w+)\]", answer), ("#is_keyed_tuple", "#test_is_keyed_tuple"), strict=True)
        self(
            "write",
            edits=[{"path": path, "tag": tag, "ops": [{"op": "delete_block", "at": at}]} for (path, tag), at in found],
        )


def renamed_by_hand(route, old, new):
    paths = files_in(route.grep(rf"\b{old}\b"))
    for path in paths:
        route.edit(path, old, new, everywhere=True)
    route.check(*paths)


@task("Rename a function", lambda _, text: "set_nested(" in text(SCHEMA))
class _Rename:
    def built_in(self):
        renamed_by_hand(self, "set_value", "set_nested")

    def lspedit(self):
        self("rename", path=UTILS, at="#set_value", new_name="set_nested")


@task("Rename a method with overrides", lambda _, text: "def _attach(" in text(FIELDS))
class _RenameMethod:
    def built_in(self):
        renamed_by_hand(self, "_bind_to_schema", "_attach")

    def lspedit(self):
        call = {"path": FIELDS, "at": "#Field._bind_to_schema", "new_name": "_attach"}
        if "(incomplete)" in (answer := self("rename", **call)):
            self("rename", **call, unresolved=re.findall(r"(?m)^(\S+:\d+) .*\(likely(?!.*yourself)", answer) or "leave")


@task("Rename a module", lambda _, text: "marshmallow.errors" in text(SCHEMA))
class _RenameModule:
    def built_in(self):
        paths = files_in(self.grep(r"(import|from) .*error_store"))
        self.rename_file("src/marshmallow/error_store.py", "src/marshmallow/errors.py")
        for path in paths:
            self.edit(path, "marshmallow.error_store", "marshmallow.errors")
        self.check(*paths)

    def lspedit(self):
        call = {"path": "src/marshmallow/error_store.py", "dest": "src/marshmallow/errors.py"}
        if "(incomplete)" in self("move", **call):
            self("move", **call, unresolved="rename")


@task("Move a function to a new module", lambda _, text: "def merge_errors" in text("src/marshmallow/merging.py"))
class _Move:
    def built_in(self):
        source, dest = "src/marshmallow/error_store.py", "src/marshmallow/merging.py"
        self.grep("import.*merge_errors")
        text = self.read(source, 1, 200)
        function, needed = text[text.index("def merge_errors") :], "from marshmallow.exceptions import SCHEMA\n"
        self.create(dest, f"{needed}\n\n{function}")
        self.edit(source, f"\n\n{function}", "")
        self.edit(source, needed, f"{needed}from marshmallow.merging import merge_errors\n")
        self.edit("tests/test_error_store.py", "marshmallow.error_store", "marshmallow.merging")
        self.check(source, dest, "tests/test_error_store.py")

    def lspedit(self):
        self("move", path="src/marshmallow/error_store.py", at="#merge_errors", dest="src/marshmallow/merging.py")


_DATES = ("from_rfc", "rfcformat", "to_iso_time", "to_iso_date", "isoformat")


@task("Move five functions", lambda _, text: "def rfcformat" in text("src/marshmallow/dates.py"))
class _MoveSeveral:
    def built_in(self):
        dest, names = "src/marshmallow/dates.py", "|".join(_DATES)
        code = re.sub(r"(?m)^\d+[:-]", "", self.grep(f"^def ({names})|^from email", "-A8", within=[UTILS]))
        functions = re.findall(rf"(?s)def (?:{names})\(.*?\n\n\n", code)
        needed = "from email.utils import format_datetime, parsedate_to_datetime\n"
        self.create(dest, f"import datetime as dt\n{needed}\n\n{''.join(functions).rstrip()}\n")
        for old in (needed, "".join(functions[:2]), "".join(functions[2:])):
            self.edit(UTILS, old, "")
        found = self.grep(rf"utils\.({names})\b|^from marshmallow import ")
        for path in (each for each in files_in(found) if re.search(rf"(?m)^{each}:.*utils\.", found)):
            for name in dict.fromkeys(re.findall(rf"(?m)^{path}:.*utils\.({names})\b", found)):
                self.edit(path, f"utils.{name}", f"dates.{name}", everywhere=True)
            line = re.search(rf"(?m)^{path}:\d+:(from .*)", found)[1]
            self.edit(path, f"\n{line}\n", f"\nfrom marshmallow import dates\n{line}\n")
        self.check(UTILS, dest, FIELDS)

    def lspedit(self):
        self("move", path=UTILS, at=[f"#{name}" for name in _DATES], dest="src/marshmallow/dates.py")


@task("Add a parameter", lambda _, text: 'ensure_text_type(value, "utf-8")' in text(FIELDS))
class _AddParameter:
    def built_in(self):
        self.grep(r"\bensure_text_type\b")
        self.edit(UTILS, "ensure_text_type(val: str | bytes", "ensure_text_type(val: str | bytes, encoding: str")
        self.edit(FIELDS, "ensure_text_type(value)", 'ensure_text_type(value, "utf-8")', everywhere=True)
        self.check(UTILS, FIELDS)

    def lspedit(self):
        self("find", symbol="ensure_text_type")
        new = "val: str | bytes, encoding: str"
        self("signature", path=UTILS, at="#ensure_text_type", parameters=new, values={"encoding": '"utf-8"'})


@task("Reorder parameters", lambda _, text: "set_value(key, ret_d, value)" in text(SCHEMA))
class _Reorder:
    def built_in(self):
        found = self.grep(r"\bset_value\(")
        calls = re.findall(r"(?m)^([\w/.]+):.*[ .](set_value\(((?:dct: .*?\]|\w+)), ([^,]+),)", found)
        for path, old, first, second in dict.fromkeys(calls):
            self.edit(path, old, f"set_value({second}, {first},", everywhere=True)
        self.check(*files_in(found))

    def lspedit(self):
        self("find", symbol="set_value")
        self(
            "signature",
            path=UTILS,
            at="#set_value",
            parameters="key: str, dct: dict[str, typing.Any], value: typing.Any",
        )


def measure(title, outcome, routes, baseline):
    costs = []
    for kind, steps in ((BuiltIn, routes.built_in), (WithLspedit, routes.lspedit)):
        with scratch_folder() as scratch:
            PROJECT.lay_out(folder := scratch / "project")
            with McpServer([str(PROGRAMS / "lspedit"), "--root", str(folder), "mcp"], folder) as server:
                route = kind(folder)
                route.server = server
                steps(route)
            is_done = outcome(route.shown, lambda path, folder=folder: (folder / path).read_text())
            passed, output = PROJECT.judge(folder)
            # A task may delete a test.
            if not is_done or [each for each in passed if "passed" not in each] != baseline:
                sys.exit(f"{title}: the route {kind.__name__} did not do it.\n{output[-1500:]}")
        costs += [route.calls, route.bytes]
    return costs


def main():
    with scratch_folder() as scratch:
        PROJECT.lay_out(scratch / "project")
        baseline = [each for each in PROJECT.judge(scratch / "project")[0] if "passed" not in each]
    print("| Task | Built-in calls | Bytes | lspedit's calls | Bytes |\n|---|--:|--:|--:|--:|")
    totals = [0] * 4
    for title, outcome, routes in TASKS:
        costs = measure(title, outcome, routes, baseline)
        totals = [total + cost for total, cost in zip(totals, costs, strict=True)]
        print(f"| {title} | {' | '.join(f'{cost:,}' for cost in costs)} |", flush=True)
    print(f"| **All** | {' | '.join(f'{total:,}' for total in totals)} |")


if __name__ == "__main__":
    main()
