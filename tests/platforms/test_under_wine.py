"""Runs the demonstration and a part of the tests with Windows CPython under Wine."""

import re
import subprocess
from pathlib import Path

from support.tools import require

CHECKOUT = Path(__file__).parents[2]
TESTS = [
    "text",
    "store",
    "hooks/test_built_in_tools.py",
    "hooks/test_intent.py",
    "platforms",
    "doors/test_mcp.py",
    "documents/test_commit.py",
    "documents/test_encodings.py",
    "operations/test_rename_python.py",
]


def under_wine(*arguments):
    require("/usr/lib/wine/wine64")
    require(CHECKOUT / ".tools/windows/python/python.exe")
    done = subprocess.run([CHECKOUT / ".ci/wine", "python", *arguments], capture_output=True, text=True, timeout=1500)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_demonstration_and_the_tests():
    assert under_wine("examples/demo.py").count("(overwrite)") == 2
    printed = under_wine("-m", "pytest", "--quiet", "-p", "no:cacheprovider", *(f"tests/{each}" for each in TESTS))
    assert int(re.search(r"(\d+) passed", printed)[1]) > 200
