"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
from support.tools import require

from lspedit.arguments import parse_arguments
from lspedit.settings.configuration import Options

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
# Tags, plans and change ids differ from run to run.
NAME = re.compile(r"\b(?:[0-9a-f]{12}|p[0-9a-f]{10}|c[0-9][0-9a-f]{3})\b")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(*languages):
    pages = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(CHECKOUT / "examples", tmp_path / "examples") / "shop"


@pages_with("console")
def test_commands_print_what_the_page_shows(page, shop):
    require("git")
    real = {}

    def real_name(documented):
        return real[documented[0]]

    for example in "".join(blocks(page, "console")).removeprefix("$ ").split("\n$ "):
        command, _, shown = example.partition("\n")
        command = NAME.sub(real_name, command)
        done = subprocess.run(
            command, shell=True, cwd=shop, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        pattern = NAME.sub(r"(\\w+)", re.escape(shown.strip())).replace("\\\n…\\\n", ".*").replace("…", ".*")
        printed = re.fullmatch(pattern, done.stdout.strip(), re.DOTALL)
        assert printed and done.returncode == shown.startswith("refused"), f"$ {command}\n{done.stdout}"
        real |= zip(NAME.findall(shown), printed.groups(), strict=True)


@pages_with("python")
def test_programs_run(page, shop):
    for program in blocks(page, "python"):
        subprocess.run([sys.executable, "-c", program], cwd=shop, check=True)


@pages_with("toml", "json")
def test_files_are_valid(page):
    for text in blocks(page, "json"):
        json.loads(text)
    for settings in map(tomllib.loads, blocks(page, "toml")):
        if "steps" in settings:
            parse_arguments("batch", settings)
        elif page.name not in ("languages.md", "editors.md"):
            msgspec.convert(settings, Options)


@each_page
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_demonstration():
    done = subprocess.run([sys.executable, CHECKOUT / "examples" / "demo.py"], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.count("(overwrite)") == 2, done.stdout + done.stderr
