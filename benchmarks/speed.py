"""Times lspedit beside its peers, in turns, in one run, on the Django 5.2 package.

Every check, the journal and the recorder are on, and lspedit has its background service, as it does for a user.

python benchmarks/speed.py [--chart FILE.svg]
"""

import argparse
import itertools
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import peers
import proxy
from corpus import pypi_wheel
from rope_peer import Rope
from scratch import scratch_folder
from timing import in_turns, milliseconds, print_table

EDITED, FUNCTION = "django/utils/text.py", "get_valid_filename"
DEFINING, NAMES = "django/utils/module_loading.py", ("import_string", "import_dotted")
CALLING_FILES = 32
HOMES, MOVED = ("django/utils/http.py", "django/utils/encoding.py"), "escape_leading_slashes"
RESHAPED, ORDERS = "url_has_allowed_host_and_scheme", ("url, allowed_hosts", "allowed_hosts, url")


class Row(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    goal: float


def body(number):
    return f"def {FUNCTION}(name):\n    cleaned = str(name).strip()\n    return cleaned[:{number + 100}]"


def expect(condition, what):
    if not condition:
        sys.exit(f"The run is void: {what}")


def copy_of_django(folder):
    shutil.copytree(pypi_wheel("django", "5.2") / "django", folder / "django")
    # Otherwise the copy's own writing would still be under way during the first rounds.
    os.sync()
    return folder


class Contest:
    """Each tool on a copy of its own."""

    def __init__(self, folder, stack):
        self.roots = {name: copy_of_django(folder / name) for name in ("lspedit", "serena", "files", "rope")}
        self.lspedit = stack.enter_context(peers.lspedit_with_service(self.roots["lspedit"]))
        self.serena = stack.enter_context(peers.serena(self.roots["serena"]))
        self.files = stack.enter_context(peers.file_server(self.roots["files"]))
        self.tags = {}

    def _write(self, paths, op, check=False):
        edits = [{"path": path, "tag": self.tags[path], "ops": [op]} for path in paths]
        self.tags |= peers.tags_in(self.lspedit.call("write", edits=edits, check=check))

    def _holding(self, tool, text):
        return sum(text in path.read_text() for path in self.roots[tool].rglob("*.py"))

    def replace_a_function(self):
        self.tags |= peers.tags_in(self.lspedit.call("read", paths=[f"{EDITED}#{FUNCTION}"]))
        path = self.roots["files"] / EDITED
        above, _, rest = path.read_text().partition(f"def {FUNCTION}(")
        path.write_text(above + body(-1) + rest[rest.index("\n\n\n") :])
        numbers = itertools.count()

        def ours(_, check=False):
            self._write([EDITED], {"op": "replace_block", "at": f"#{FUNCTION}", "content": body(next(numbers))}, check)

        def serena(number):
            self.serena.call("replace_symbol_body", name_path=FUNCTION, relative_path=EDITED, body=body(number))

        def serena_with_errors(number):
            serena(number)
            self.serena.call("get_diagnostics_for_file", relative_path=EDITED)

        def files(number):
            edits = [{"oldText": body(number - 1), "newText": body(number)}]
            self.files.call("edit_file", path=str(path), edits=edits)

        # Serena's language server goes on working after it has answered, so the quick tools take their turns apart.
        quick = in_turns({"lspedit": ours, "files": files}, rounds=500, warm_up=50)
        bare = in_turns({"lspedit": ours, "serena": serena}, rounds=38)
        checked = in_turns({"lspedit": partial(ours, check=True), "serena": serena_with_errors}, rounds=38)
        done = self._holding("lspedit", body(next(numbers) - 1)), self._holding("serena", body(39))
        expect(done == (1, 1), "a function was not replaced")
        yield Row("Replace a function and get its errors", "Serena", checked["lspedit"], checked["serena"], 100)
        yield Row("Replace it with `check: false`", "Serena", bare["lspedit"], bare["serena"], 30)
        yield Row("Replace it with `check: false`", "MCP file server", quick["lspedit"], quick["files"], 0.5)

    def find(self):
        """Each round asks for a name or a word that no round has asked for."""
        root = self.roots["lspedit"]
        source = "".join(path.read_text() for path in sorted(root.rglob("*.py")))
        names, words = (
            random.Random(5).sample(sorted(set(re.findall(pattern, source))), 100)
            for pattern in (r"(?m)^(?:def|class) (\w{8,})", r"\b[a-z_]{9,}\b")
        )

        def finder(server, tool, field, wanted):
            return lambda number: expect(
                wanted[number] in server.call(tool, **{field: wanted[number]}), "a search failed"
            )

        def ripgrep(number):
            command = [peers.ripgrep(), "--line-number", "--fixed-strings", words[number], "."]
            subprocess.run(command, cwd=root, check=True, capture_output=True)

        text = in_turns({"lspedit": finder(self.lspedit, "find", "text", words), "ripgrep": ripgrep}, rounds=98)
        ours, theirs = (
            finder(self.lspedit, "find", "symbol", names),
            finder(self.serena, "find_symbol", "name_path_pattern", names),
        )
        symbols = in_turns({"lspedit": ours, "serena": theirs}, rounds=30)
        yield Row("Find a symbol", "Serena", symbols["lspedit"], symbols["serena"], 100)
        yield Row("Find text, a new word each time", "ripgrep", text["lspedit"], text["ripgrep"], 2)

    def move_and_signature(self):
        """Each round takes back the one before. rope runs in this process, and lspedit over MCP."""
        rope = Rope(self.roots["rope"])

        def our_move(number):
            self.lspedit.call("move", path=HOMES[number % 2], dest=HOMES[1 - number % 2], at=MOVED)

        def our_signature(number):
            parameters = f"{ORDERS[1 - number % 2]}, require_https=False"
            self.lspedit.call("signature", path=HOMES[0], at=f"#{RESHAPED}", parameters=parameters)

        moves = in_turns(
            {"lspedit": our_move, "rope": lambda n: rope.do("move", HOMES[n % 2], MOVED, HOMES[1 - n % 2])}, 9
        )
        signatures = in_turns(
            {"lspedit": our_signature, "rope": lambda _: rope.do("reorder", HOMES[0], RESHAPED, (None, 0))}, 9
        )
        for root in (self.roots["lspedit"], self.roots["rope"]):
            expect(f"def {MOVED}" in (root / HOMES[1]).read_text(), "a function was not moved")
            expect(f"def {RESHAPED}({ORDERS[1]}" in (root / HOMES[0]).read_text(), "a signature was not changed")
        yield Row("Move a function", "rope", moves["lspedit"], moves["rope"], 5)
        yield Row("Change a signature", "rope", signatures["lspedit"], signatures["rope"], 5)

    def write_twenty_files(self):
        paths = sorted(f"django/utils/{path.name}" for path in (self.roots["lspedit"] / "django/utils").glob("*.py"))[
            1:21
        ]
        for tool in ("lspedit", "serena"):
            for path in paths:
                with open(self.roots[tool] / path, "a") as file:
                    file.write("\nREVISION = 'r0'\n")
        self.tags |= peers.tags_in(self.lspedit.call("read", paths=[f"{path}#1-1" for path in paths]))

        def ours(number):
            self._write(paths, {"op": "replace_text", "old": f"'r{number}'", "new": f"'r{number + 1}'"})

        def theirs(number):
            needle, new = f"REVISION = 'r{number}'", f"REVISION = 'r{number + 1}'"
            self.serena.call("replace_in_files", needle=needle, repl=new, mode="literal", relative_path="django/utils")

        times = in_turns({"lspedit": ours, "serena": theirs}, rounds=28)
        expect(self._holding("lspedit", "'r30'") == self._holding("serena", "'r30'") == 20, "not all 20 were written")
        yield Row("Write to 20 files", "Serena", times["lspedit"], times["serena"], 4)

    def callers_and_rename(self):
        times = in_turns(
            {"lspedit": lambda _: our_callers(self.lspedit), "serena": lambda _: their_callers(self.serena)}, 15
        )
        yield Row("Callers in 32 files", "Serena", times["lspedit"], times["serena"], 20)

        def ours(number):
            self.lspedit.call("rename", path=DEFINING, at=f"#{NAMES[number % 2]}", new_name=NAMES[1 - number % 2])

        def theirs(number):
            self.serena.call(
                "rename_symbol", name_path=NAMES[number % 2], relative_path=DEFINING, new_name=NAMES[1 - number % 2]
            )

        times = in_turns({"lspedit": ours, "serena": theirs}, rounds=15)
        expect(self._holding("lspedit", NAMES[1]) == CALLING_FILES, "lspedit's rename is not whole")
        expect(self._holding("serena", NAMES[1]) == CALLING_FILES, "Serena's rename is not whole")
        yield Row("Rename in 32 files", "Serena", times["lspedit"], times["serena"], 6)


def our_callers(server):
    return server.call("callers", path=DEFINING, at=f"#{NAMES[0]}")


def their_callers(server):
    return server.call("find_referencing_symbols", name_path=NAMES[0], relative_path=DEFINING)


def start_to_first_callers(folder):
    def timed(start, callers, is_whole, root):
        with ExitStack() as stack:

            def until_whole():
                server = stack.enter_context(start(root))
                expect(any(is_whole(callers(server)) for _ in range(50)), "no list of callers was whole")

            return milliseconds(until_whole)

    contestants = {
        "lspedit": (
            peers.lspedit_with_service,
            our_callers,
            lambda text: len(set(re.findall(r"(?m)^\S+\.py(?=:)", text))) >= CALLING_FILES - 1,
        ),
        "serena": (peers.serena, their_callers, lambda text: text.count('.py": {') >= CALLING_FILES - 1),
    }
    roots = {name: copy_of_django(folder / f"cold-{name}") for name in contestants}
    rounds = [{name: timed(*how, roots[name]) for name, how in contestants.items()} for _ in range(5)]
    ours, theirs = (statistics.median(times[name] for times in rounds) for name in contestants)
    yield Row("Start to the first callers", "Serena", ours, theirs, 5)


def added_by_the_proxy(folder):
    for (size, added), goal in zip(proxy.added_to_replies(folder).items(), (3, 150), strict=True):
        yield Row(f"Added to a {size} reply", "rassumfrassum", added["lspedit"], added["rassumfrassum"], goal)


def whole_processes(root):
    """Milliseconds of a whole process: bare Python, a read, and a write."""
    tags = {}

    def command(*words):
        done = subprocess.run([peers.LSPEDIT, *words], cwd=root, capture_output=True, text=True, check=True)
        tags.update(peers.tags_in(done.stdout))

    actions = {
        "python -c pass": lambda _: subprocess.run([sys.executable, "-c", "pass"], capture_output=True, check=True),
        "lspedit read": lambda _: command("read", f"{EDITED}#{FUNCTION}"),
        "lspedit write --no-check": lambda n: command(
            "write", f"{EDITED}#{tags[EDITED]}", "replace_block", FUNCTION, body(n), "--no-check"
        ),
    }
    return in_turns(actions, rounds=40)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", help="also draw the ratios into this SVG file")
    chart_file = parser.parse_args().chart
    peers.install()
    with scratch_folder() as folder:
        rows = [*added_by_the_proxy(folder)]
        with ExitStack() as stack:
            contest = Contest(folder, stack)
            rows += [*contest.replace_a_function(), *contest.write_twenty_files(), *contest.find()]
            rows += [*contest.callers_and_rename(), *contest.move_and_signature()]
            megabytes = contest.lspedit.megabytes()
        rows += start_to_first_callers(folder)
        processes = whole_processes(copy_of_django(folder / "processes"))
    cells = [(*row[:4], f"{row.theirs / row.ours:.1f}", f"{row.goal}") for row in rows]
    print_table(["Work", "Peer", "lspedit, ms", "Peer, ms", "Times as fast", "Goal"], cells)
    print()
    bare = processes["python -c pass"]
    print_table(
        ["Process", "ms", "More than Python"], [(name, taken, taken - bare) for name, taken in processes.items()]
    )
    print(f"\nPeak memory of `lspedit mcp`: {megabytes:.0f} MB")
    if chart_file:
        from chart import draw

        draw(rows, chart_file)


if __name__ == "__main__":
    main()
