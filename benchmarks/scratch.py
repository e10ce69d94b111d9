"""A temporary folder with lspedit state of its own, so that a benchmark never touches the user's history."""

import errno
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

lazy from lspedit.system.files import system


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        own = {"LSPEDIT_STATE_DIR": f"{folder}/state", "LSPEDIT_CONFIG": f"{folder}/config.toml"}
        with mock.patch.dict(os.environ, own, LSPEDIT_NO_DAEMON="1"):
            yield folder


def switch_off(what):
    """Make Linux do without some of "exchange", "lease" and "link", as macOS and other file systems do."""
    if "exchange" in what:
        system.kernel._renameat2 = None
    if "lease" in what:
        system.lease = lambda descriptor, against_readers=False: False
    if "link" in what:
        os.link = mock.Mock(side_effect=PermissionError(errno.EPERM, os.strerror(errno.EPERM)))
