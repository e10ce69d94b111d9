"""Headless Neovim, with keys sent through its input queue."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import msgpack
from editors.drivers.waiting import PATIENCE, until
from support.tools import require

PLUGIN = Path(__file__).parents[3]

STOCK = """
vim.lsp.config('lspedit', { cmd = { 'lspedit', 'serve' }, root_markers = { '.git' } })
vim.lsp.enable('lspedit')
"""

# Menus wait for the test's choice, as those of a picker plugin wait for a person's.
USER_INTERFACE = """
vim.o.swapfile = false
_G.notes = {}
vim.notify = function(message) table.insert(_G.notes, message) end
vim.ui.select = function(items, options, on_choice)
  _G.menu = { prompt = options.prompt, labels = vim.tbl_map(options.format_item or tostring, items) }
  _G.choose = function(index)
    _G.menu = nil
    on_choice(items[index], index)
  end
end
_G.inputs = {}
vim.ui.input = function(_, on_confirm) on_confirm(table.remove(_G.inputs, 1)) end
"""


class Remote:
    """A connection to Neovim's API. pynvim needs an event loop, and Playwright has taken the thread's."""

    def __init__(self, address):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(PATIENCE)
        until(lambda: self._socket.connect_ex(address), 0)
        self._replies = msgpack.Unpacker(self._socket.makefile("rb", buffering=0))

    def call(self, method, *arguments):
        self._socket.sendall(msgpack.packb([0, 0, f"nvim_{method}", arguments]))
        _, _, error, result = next(self._replies)
        assert error is None
        return result

    def close(self):
        self._socket.close()


class Neovim:
    def __init__(self, project, remote, address):
        self.project, self.remote, self.address = project, remote, address

    def lua(self, code, *arguments):
        return self.remote.call("exec_lua", code, arguments)

    def command(self, line):
        self.remote.call("command", line)

    def eval(self, expression):
        return self.remote.call("eval", expression)

    def press(self, keys):
        """Neovim takes in its waiting keys before it answers the next call."""
        self.remote.call("input", keys)
        self.eval("0")

    def open(self, path):
        self.lua("vim.cmd.edit(vim.fn.fnameescape(...))", path)
        until(self.attached)

    def attached(self):
        return self.lua("return #vim.lsp.get_clients({ name = 'lspedit', bufnr = 0 }) == 1")

    def go_to(self, line, column):
        self.remote.call("win_set_cursor", 0, [line, column - 1])

    def text(self):
        return "".join(line + "\n" for line in self.eval("getline(1, '$')"))

    def unsaved(self):
        return self.lua("return vim.bo.modified")

    def messages(self):
        return "\n".join([*self.lua("return _G.notes"), self.eval("execute('messages')")])

    def type_line_at_top(self, line):
        self.press(f"ggO{line}<Esc>")

    def start_typing_at_end_of_line(self):
        self.press("A")

    def keep_typing(self, text):
        self.press(text)

    def duplicate_line(self):
        self.press("yyp")

    def undo(self):
        self.press("u")

    def save_all(self):
        self.command("wall")

    def request(self, method, **params):
        """The server's answer about the cursor's place."""
        ask = """
        local method, extra = ...
        local client = vim.lsp.get_clients({ name = 'lspedit', bufnr = 0 })[1]
        local params = vim.tbl_extend('force', vim.lsp.util.make_position_params(0, client.offset_encoding), extra)
        return client:request_sync(method, params, 60000, 0)
        """
        reply = self.lua(ask, method, params)
        assert "err" not in reply, reply
        return reply.get("result")

    def supports(self, method):
        return self.lua("return #vim.lsp.get_clients({ bufnr = 0, method = ... }) > 0", method)

    def rename(self, name):
        self.lua("vim.lsp.buf.rename(...)", name)

    def wait_for_problem(self):
        until(lambda: self.lua("return #vim.diagnostic.get(0) > 0"))

    def list_actions(self):
        self.lua("vim.lsp.buf.code_action()")
        self.menu()

    def menu(self):
        until(lambda: self.lua("return _G.menu ~= nil"))
        return self.lua("return _G.menu")

    def choose(self, label):
        labels = self.menu()["labels"]
        matching = [number for number, each in enumerate(labels, 1) if each.startswith(label)]
        assert matching, labels
        self.lua("_G.choose(...)", matching[0])

    def question(self):
        return self.menu()["prompt"]

    answer = choose

    def _go_to_change(self, change):
        self.command("LspeditHistory")
        until(lambda: self.eval("bufname()"), "lspedit://history")
        self.go_to([row.split()[0] for row in self.text().splitlines()].index(change) + 1, 1)

    def show_change(self, change):
        self._go_to_change(change)
        self.press("<CR>")

    def undo_change(self, change):
        """Leaves the preview open, and its question unanswered."""
        self._go_to_change(change)
        self.press("u")
        self.menu()

    def agree_to_undo(self):
        self.choose("Undo")

    def agree(self, verb):
        self.choose(verb)

    def marked(self):
        """The number of marked lines, and their authors."""
        marks = self.lua("return vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })")
        own = [(row, details) for _, row, _, details in marks if details.get("line_hl_group") == "LspeditEdit"]
        return sum(each["end_row"] - row + 1 for row, each in own), {each["virt_text"][0][0] for _, each in own}

    def status_line(self):
        return self.lua("return vim.api.nvim_eval_statusline(vim.o.statusline, { maxwidth = 200 }).str")

    def keep_edit(self, line):
        self.go_to(line, 1)
        self.command("LspeditKeep")

    def take_back_edit(self, line):
        self.go_to(line, 1)
        self.command("LspeditTakeBack")

    def take_back_all(self, author):
        self.command(f"LspeditTakeBack {author}")

    def restore_lost(self, path):
        self.command(f"LspeditVersions {path}")
        until(lambda: "has the lost lines" in self.eval("getline('.')"))
        self.press("r")

    def restore_found(self, words):
        self.command(f"LspeditSearch {words}")
        until(lambda: self.eval("bufname()"), "lspedit://versions")
        self.press("r")

    def doubts(self):
        until(lambda: self.eval("&buftype"), "quickfix")
        return self.text().splitlines()

    def tick_and_rename(self, words):
        self.go_to(next(number for number, row in enumerate(self.doubts(), 1) if words in row), 1)
        self.press("xR")

    def move(self, dest):
        self.command(f"LspeditMove {dest}")

    def change_signature(self, *inputs):
        self.lua("_G.inputs = ...", inputs)
        self.command("LspeditSignature")

    def history_row(self, change):
        self._go_to_change(change)
        return self.eval("getline('.')")


@contextlib.contextmanager
def open_neovim(project, program="nvim", plugin=True, **options):
    command = [require(program), "--clean", "--headless"]
    command += ["--cmd", f"lua vim.opt.runtimepath:prepend([[{PLUGIN}]])"] * plugin
    (project.root / ".git").mkdir(exist_ok=True)
    with contextlib.ExitStack() as running:
        # A socket's path has to be shorter than pytest's folders are.
        home = running.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        address = os.path.join(home, "socket")
        environment = os.environ | {f"XDG_{kind}_HOME": home for kind in ("STATE", "DATA", "CACHE")}
        process = running.enter_context(
            subprocess.Popen(
                [*command, "--listen", address], cwd=project.root, env=environment, stdin=subprocess.DEVNULL
            )
        )
        running.callback(process.terminate)
        editor = Neovim(project, running.enter_context(contextlib.closing(Remote(address))), address)
        editor.lua(USER_INTERFACE)
        editor.lua("require('lspedit').setup(...)" if plugin else STOCK, options)
        yield editor
        assert editor.eval("v:errmsg") == ""
