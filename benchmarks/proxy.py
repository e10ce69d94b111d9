"""What the proxy costs an editor: time added to replies beside rassumfrassum, keystrokes, and memory.

    python benchmarks/proxy.py

Needs Linux, for the figures that it reads from /proc.
"""

import contextlib
import fcntl
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from statistics import median

from corpus import environment
from scratch import scratch_folder

from lspedit.lsp import frames

LSPEDIT = [str(Path(sys.executable).with_name("lspedit")), "serve"]
BACKEND = [sys.executable, __file__, "backend"]
REPLIES = {"300 B": (300, 200), "1 MB": (2**20, 4)}
"""Each reply's size, and how many are timed in one turn."""
TURNS = 15
KEYSTROKES = 2000
REQUESTS = 100_000


def backend():
    """Answers a request for references at once, with about as many bytes as its line number says."""
    place = b'{"uri":"file:///project/a.py","range":{"start":{"line":1,"character":2},"end":{"line":1,"character":9}}}'
    results = {size: b"[%s]" % b",".join([place] * (size // len(place))) for size, _ in REPLIES.values()}
    offers = frames.encode({"capabilities": {"textDocumentSync": 2, "referencesProvider": True}})
    output = frames.FrameWriter(sys.stdout.fileno())
    while body := frames.read_frame(sys.stdin.buffer):
        message = frames.decode(body)
        if "id" in message:
            asked = message["method"] == "textDocument/references"
            result = results[message["params"]["position"]["line"]] if asked else offers
            output.write(b'{"jsonrpc":"2.0","id":%s,"result":%s}' % (frames.encode(message["id"]), result))


def widen_pipe(descriptor):
    fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


def bare_relay(*command):
    """The least that any proxy can do: it copies bytes, and looks at none."""
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def copy(source, target):
        widen_pipe(source.fileno())
        while data := os.read(source.fileno(), 65536):
            os.write(target.fileno(), data)

    threading.Thread(target=copy, args=(server.stdout, sys.stdout), daemon=True).start()
    copy(sys.stdin, server.stdin)


class Client:
    """Reads replies without parsing them, so that what it times is the way there and back."""

    def __init__(self, command, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, cwd=folder, **pipes)
        # lspedit widens its own pipes. Without this, a long reply would come sooner through it than directly.
        widen_pipe(self.process.stdout.fileno())
        self.uri = (folder / "a.py").as_uri()
        self._output, self._id = frames.FrameWriter(self.process.stdin.fileno()), 0
        capabilities = {"textDocument": {}, "workspace": {}, "general": {}}
        self.ask("initialize", {"processId": None, "rootUri": folder.as_uri(), "capabilities": capabilities})
        self.notify("initialized", {})

    def notify(self, method, params):
        self._output.write(frames.notification(method, params))

    def ask(self, method, params):
        self._id += 1
        self._output.write(frames.request(self._id, method, params))
        while b'"method"' in (body := frames.read_frame(self.process.stdout))[:60]:
            pass
        return body

    def round_trip(self, size=300):
        params = {"textDocument": {"uri": self.uri}, "position": {"line": size, "character": 0}}
        started = time.perf_counter()
        body = self.ask("textDocument/references", params)
        elapsed = time.perf_counter() - started
        assert len(body) > size * 0.7, body
        return elapsed * 1000

    def open(self, text):
        item = {"uri": self.uri, "languageId": "python", "version": 0, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def press(self, version, line, column):
        at = {"line": line, "character": column}
        changes = [{"range": {"start": at, "end": at}, "text": "k"}]
        document = {"uri": self.uri, "version": version}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def cpu_ms(self):
        """Of all its threads."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    def close(self):
        self.process.terminate()
        self.process.communicate()


def added_to_replies(folder):
    """Median milliseconds over a direct connection, with all taking turns."""
    rass = environment("rassumfrassum", "rassumfrassum==0.3.5") / "rass"
    fronts = {"direct": [], "lspedit": [*LSPEDIT, "--"], "rassumfrassum": [rass, "--log-level", "silent", "--"]}
    fronts["a bare relay"] = [sys.executable, __file__, "relay"]
    with contextlib.ExitStack() as stack:
        clients = {
            name: stack.enter_context(contextlib.closing(Client([*front, *BACKEND], folder)))
            for name, front in fronts.items()
        }
        for client in clients.values():
            client.open("value = 1\n")
        figures = {}
        for label, (size, count) in REPLIES.items():
            times = {name: [] for name in clients}
            for _ in range(TURNS):
                for name, client in clients.items():
                    times[name] += [client.round_trip(size) for _ in range(count)]
            direct = median(times.pop("direct"))
            figures[label] = {name: median(each) - direct for name, each in times.items()}
    return figures


def keystroke_cost(folder, text, place):
    """`added_ms` is the median delay of a request that follows a key. `cpu_ms` counts background work too."""
    (folder / "a.py").write_text(text)
    with contextlib.closing(Client([*LSPEDIT, "--", *BACKEND], folder)) as client:
        client.open(text)
        alone = median(client.round_trip() for _ in range(200))
        cpu_before, times = client.cpu_ms(), []
        for version in range(1, KEYSTROKES + 1):
            started = time.perf_counter()
            client.press(version, *place(version))
            client.round_trip()
            times.append((time.perf_counter() - started) * 1000)
        # The background work counts, so it has to be over.
        cpu_after = None
        while cpu_after != (cpu_after := client.cpu_ms()):
            time.sleep(0.2)
        return {"added_ms": median(times) - alone, "cpu_ms": (cpu_after - cpu_before) / KEYSTROKES}


def memory(folder):
    """Resident megabytes after each tenth of the requests, with a keystroke before every tenth request."""
    (folder / "a.py").write_text(text := "value = 1\n" * 500)
    with contextlib.closing(Client([*LSPEDIT, "--", *BACKEND], folder)) as client:
        client.open(text)
        samples = []
        for number in range(1, REQUESTS + 1):
            if number % 10 == 0:
                client.press(number, number % 499, 0)
            client.round_trip()
            if number % (REQUESTS // 10) == 0:
                samples.append(client.megabytes())
    return samples


def measure():
    with scratch_folder() as folder:
        lines = "".join(f"value_{number} = compute('é', {number})\n" for number in range(30_000))
        return {
            "added_ms": added_to_replies(folder),
            "keystroke": {
                "30,000 lines": keystroke_cost(folder, lines, lambda key: (key * 13 % 30_000, 3)),
                "a 5 MB line": keystroke_cost(folder, "'é', " * (5 * 2**20 // 6), lambda key: (0, key * 2003)),
            },
            "megabytes": memory(folder),
        }


def main():
    figures = measure()
    for label, added in figures["added_ms"].items():
        print(f"Added to a {label} reply:", ", ".join(f"{name} {taken:.3f} ms" for name, taken in added.items()))
    for label, cost in figures["keystroke"].items():
        print(f"A keystroke in {label}: {cost['added_ms']:.3f} ms of delay, {cost['cpu_ms']:.3f} ms of CPU in all")
    print(f"Megabytes over {REQUESTS:,} requests:", *(f"{each:.1f}" for each in figures["megabytes"]))


if __name__ == "__main__":
    role, *arguments = sys.argv[1:] or ["main"]
    {"main": main, "backend": backend, "relay": bare_relay}[role](*arguments)
