"""VS Code: code-server on the loopback address, in Chromium, with the built extension."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.parse import quote

from editors.drivers.waiting import PATIENCE, until
from playwright.sync_api import sync_playwright
from support.tools import require

EXTENSION = Path(__file__).parents[3] / "editors" / "vscode"
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.reduceMotion": "on",
    "files.autoSave": "off",
    "files.refactoring.autoSave": False,
    "editor.quickSuggestions": {"other": "off"},
    "editor.inlayHints.enabled": "off",
    "editor.minimap.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "git.enabled": False,
}
KEYS = [
    # With no condition, this one edits the text even while a menu has the focus.
    {"key": "f6", "command": "editor.action.copyLinesDownAction"},
    {"key": "f7", "command": "workbench.action.files.saveAll"},
]
ATTEMPT_MS = 5000
CHROMIUM = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def _code_server(home, extensions, *arguments):
    """The command and its environment. conda-forge's launcher needs its real place, and its own Node first."""
    program = Path(require("code-server")).resolve()
    command = [program, "--user-data-dir", home / "data", "--extensions-dir", extensions, *arguments]
    path = os.pathsep.join([str(program.parent), os.environ["PATH"]])
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "VSCODE_"))}
    # Without VSCODE_CLI, extensions would get a login shell's PATH in place of this one.
    own = {"HOME": str(home), "PATH": path, "EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}
    return {"args": command, "env": inherited | own}


def install_extension(folder):
    """Build the .vsix, install it, and return the folder of extensions."""
    require("chromium")
    install = _code_server(folder, folder / "extensions", "--install-extension", folder / "lspedit.vsix")
    require(str(EXTENSION / "node_modules" / ".bin" / "vsce"))
    # Built in a copy, so that two test processes do not write one bundle.
    source = folder / "source"
    shutil.copytree(EXTENSION, source, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (source / "node_modules").symlink_to(EXTENSION / "node_modules")
    subprocess.run([require("npm"), "run", "package", "--", "--out", folder / "lspedit.vsix"], cwd=source, check=True)
    subprocess.run(**install, check=True)
    return folder / "extensions"


@contextlib.contextmanager
def _serving(home, extensions, trusted):
    options = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"]
    options += ["--disable-proxy", *["--disable-workspace-trust"] * trusted]
    log = home / "code-server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            **_code_server(home, extensions, *options), stdout=output, stderr=output, start_new_session=True
        )
    try:
        until(lambda: "listening on http" in log.read_text())
        yield re.search(r"listening on (http://127\.0\.0\.1:\d+)", log.read_text())[1]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextlib.contextmanager
def open_window(project, home, extensions, trusted=True, settings=None, subfolder=""):
    user = home / "data" / "User"
    user.mkdir(parents=True)
    (user / "settings.json").write_text(json.dumps(SETTINGS | (settings or {})))
    (user / "keybindings.json").write_text(json.dumps(KEYS))
    with _serving(home, extensions, trusted) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"), args=CHROMIUM)
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{address}/?folder={quote(str(project.root / subfolder))}")
        yield VSCode(project, page)


class VSCode:
    def __init__(self, project, page):
        self.project, self.page = project, page
        self.status_item = page.locator('[id="lspedit.lspedit.status"]')
        self.status_item.locator(".codicon-shield, .codicon-warning").wait_for()

    def status(self):
        return self.status_item.inner_text().strip()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def pick(self, label):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first.click()

    def _quick_open(self, query, label):
        """The box closes whenever a tab opens or closes behind it, and then a person opens it again."""

        def attempt():
            self.press("F1")
            self.page.locator(".quick-input-box input").fill(query, timeout=ATTEMPT_MS)
            self.page.locator(".quick-input-list .monaco-list-row.focused", has_text=label).wait_for(timeout=ATTEMPT_MS)

        until(attempt, None)
        self.press("Enter")

    def command(self, title):
        self._quick_open(f">{title}", title)

    def tab(self):
        return self.page.locator(".tab.active .label-name").inner_text()

    def open(self, path):
        self._quick_open(str(self.project.root / path), Path(path).name)
        until(self.tab, Path(path).name)
        self.page.locator(".editor-instance .monaco-editor.focused").wait_for()

    def go_to(self, line, column):
        self.press("Control+Home", *["ArrowDown"] * (line - 1), *["ArrowRight"] * (column - 1))

    def text(self):
        """The lines on the screen. Their elements are in no order."""
        read = """lines => lines.sort((a, b) => a.offsetTop - b.offsetTop).map(line => line.textContent).join("\\n")"""
        return self.page.locator(".editor-instance .view-line").evaluate_all(read).replace("\xa0", " ")

    def unsaved(self):
        return self.page.locator(".tab.active.dirty").count() == 1

    def messages(self):
        return "\n".join(self.page.locator(".notification-list-item-message").all_inner_texts())

    def question(self):
        return self.page.locator(".monaco-dialog-box").inner_text()

    def answer(self, label):
        self.page.locator(".monaco-dialog-box .monaco-button", has_text=label).first.click()

    def apply_preview(self, button="Apply"):
        self.page.locator(".codelens-decoration a", has_text=re.compile(f"{button}$")).click()

    def type_line_at_top(self, line):
        self.press("Control+Home", "Enter", "ArrowUp")
        self.page.keyboard.type(line)

    def start_typing_at_end_of_line(self):
        self.press("End")

    def keep_typing(self, text):
        self.page.keyboard.type(text)

    def duplicate_line(self):
        self.press("F6")

    def undo(self):
        self.press("Control+z")

    def save_all(self):
        """VS Code saves only what has a tab, and gives an edited file its tab a moment after the edit."""
        badge = self.page.locator('.activitybar .badge[aria-label^="Explorer"]')
        until(lambda: badge.inner_text().strip() == str(self.page.locator(".tab.dirty").count()))
        self.press("F7")

    def rename(self, name):
        self.press("F2")
        self.page.locator(".rename-box input:focus").fill(name)
        self.press("Enter")

    def wait_for_problem(self):
        self.page.locator(".editor-instance .squiggly-error").first.wait_for()

    def list_actions(self):
        """Diagnostics that arrive meanwhile cancel the request, and then a person asks again."""

        def attempt():
            self.press("Escape", "Control+.")
            self.page.locator(".action-widget .monaco-list-row.action").first.wait_for(timeout=ATTEMPT_MS)

        until(attempt, None)

    def choose(self, label):
        # A layer over the menu swallows the pointer until it moves.
        row = self.page.locator(".action-widget .monaco-list-row.action", has_text=label).first
        row.hover(force=True)
        row.click()

    def change_row(self, change):
        header = self.page.locator(".pane-header", has_text="lspedit History")
        if header.get_attribute("aria-expanded") == "false":
            header.click()
        return self.page.locator(".pane", has=header).locator(".monaco-list-row", has_text=f"#{change} ·")

    def show_change(self, change):
        self.change_row(change).click()

    def undo_change(self, change):
        """Leaves the preview open, and its question unanswered."""
        row = self.change_row(change)
        row.hover()
        row.locator(".action-label.codicon-discard").click()
        until(self.tab, f"Undo change {change}.diff")

    def agree_to_undo(self):
        self.apply_preview()

    def agree(self, _verb):
        self.apply_preview()

    def marked(self):
        """The number of marked lines, and their authors."""
        count = """elements => elements.filter(each => getComputedStyle(each).borderLeftWidth == "2px").length"""
        lines = self.page.locator('.editor-instance .view-overlays [class*="TextEditorDecorationType"]')
        authors = self.page.locator(".codelens-decoration a:has(.codicon-sparkle)").all_inner_texts()
        return lines.evaluate_all(count), {each.strip() for each in authors}

    def status_line(self):
        return self.page.locator(".statusbar").inner_text()

    def _click_lens(self, title):
        self.page.locator(".codelens-decoration a", has_text=title).first.click()

    def keep_edit(self, _line):
        self._click_lens("Keep")

    def take_back_edit(self, _line):
        self._click_lens("Take Back")

    def take_back_all(self, author):
        self.command("lspedit: Review Agents' Edits")
        self.pick(f"Take back all by {author}")

    def restore_lost(self, _path):
        self.page.locator(".notification-list-item .monaco-button", has_text="Restore").click()

    def _enter(self, text, prompt):
        self.page.locator(".quick-input-message", has_text=prompt).wait_for()
        self.page.locator(".quick-input-box input").fill(text)
        self.press("Enter")

    def restore_found(self, words):
        self.command("lspedit: Search Lost Text")
        self._enter(words, "lost text")
        self.pick("lines")
        self.pick("Restore")

    def _preview_rows(self):
        return self.page.locator(".bulk-edit-panel .monaco-list-row:has(.textedit)")

    def doubts(self):
        self._preview_rows().first.wait_for()
        return self._preview_rows().filter(has=self.page.locator("input:not(:checked)")).all_inner_texts()

    def tick_and_rename(self, words):
        self._preview_rows().filter(has_text=words).locator("input").check()
        self.page.locator(".bulk-edit-panel .monaco-button", has_text="Apply").click()

    def move(self, dest):
        self.command("lspedit: Move")
        self._enter(dest, "to the file")

    def change_signature(self, parameters, *values):
        self.command("lspedit: Change Signature")
        self._enter(parameters, "The parameters of")
        for value in values:
            self._enter(value, "What the calls pass")

    def history_row(self, change):
        return self.change_row(change).inner_text()

    def reset(self):
        """Leave the window as a test expects to find it."""
        self.press("Escape")
        self.command("Notifications: Clear All Notifications")

        def close_a_tab():
            self.command("View: Revert and Close Editor")
            return self.page.locator(".tab").count()

        until(close_a_tab, 0)
