"""Sets lspedit up in `.venv`, then runs its demonstration or its tests. Needs nothing but Python 3.15 or later.

python3 run.py demo
python3 run.py test [PYTEST OPTIONS]
"""

import compileall
import hashlib
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
ENVIRONMENT = CHECKOUT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
TASKS = {
    "demo": (".", [CHECKOUT / "examples" / "demo.py"]),
    "test": (".[dev]", ["-m", "pytest", "--numprocesses", "auto", "--maxprocesses", "8"]),
}


def set_up(requirement):
    wanted = hashlib.sha256(f"{CHECKOUT}{requirement}".encode() + (CHECKOUT / "pyproject.toml").read_bytes())
    done = ENVIRONMENT / f"installed-{wanted.hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing lspedit into {ENVIRONMENT} ...", flush=True)
    if not (PROGRAMS / "pip").exists() and subprocess.call([sys.executable, "-m", "venv", ENVIRONMENT]):
        sys.exit("Python could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    if subprocess.call(
        [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", requirement], cwd=CHECKOUT
    ):
        sys.exit("pip could not install lspedit's dependencies. Its message is above.")
    compileall.compile_dir(CHECKOUT / "lspedit", quiet=1)
    done.touch()


def main(task=None, *options):
    if sys.version_info < (3, 15):
        sys.exit("lspedit needs Python 3.15 or later.")
    if task not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[task]
    set_up(requirement)
    sys.exit(subprocess.call([PROGRAMS / "python", *command, *options], cwd=CHECKOUT))


if __name__ == "__main__":
    main(*sys.argv[1:])
