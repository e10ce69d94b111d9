"""Outside programs that some tests need."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Without it the test is skipped by name, except in CI, which allows no skip."""
    if path := shutil.which(program):
        return path
    if os.environ.get("LSPEDIT_TESTS_NEED_ALL"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed")


def require_posix(what):
    """For what Windows lacks, or Wine cannot show. The same test runs on Linux."""
    if os.name != "posix":
        pytest.skip(f"needs {what}")
