"""Published packages to measure on, fetched with each registry's own client into the git-ignored `.cache/`."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(__file__).resolve().parent.parent / ".cache"


def pypi_wheel(name, version):
    return _fetched(f"wheel-{name}-{version}", [*_PIP_DOWNLOAD, "--only-binary", name, f"{name}=={version}"])


def pypi_sdist(name, version):
    return _fetched(f"sdist-{name}-{version}", [*_PIP_DOWNLOAD, "--no-binary", name, f"{name}=={version}"])


def npm_package(name, version):
    return _fetched(f"npm-{name.replace('/', '-')}-{version}", ["npm", "pack", "--silent", f"{name}@{version}"])


def pypi_versions(name, first, last):
    return _between(first, last, [sys.executable, "-m", "pip", "index", "versions", name])


def npm_versions(name, first, last):
    return _between(first, last, ["npm", "view", name, "versions"])


def _between(first, last, command):
    """The final releases that a command lists, from one to another."""

    def key(version):
        return tuple(map(int, version.split(".")))

    listed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    versions = set(re.findall(r"(?<![\w.-])\d+(?:\.\d+)+(?![\w.-])", listed))
    return sorted((each for each in versions if key(first) <= key(each) <= key(last)), key=key)


def debian_package(name):
    """The files of a Debian binary package, as they would be installed under `/`."""
    return _fetched(f"debian-{name}", ["apt-get", "download", "-qq", name])


def debian_source(name):
    """The upstream release that a Debian package is built from, with its tests. Apt's own lists are left alone."""
    lists = CACHE / "apt"
    options = [
        f"-oDir::Etc::SourceParts={lists}/sources",
        f"-oDir::State::Lists={lists}/lists",
        f"-oDir::Cache={lists}",
    ]
    if not (lists / "lists").exists():
        (lists / "sources").mkdir(parents=True, exist_ok=True)
        sources = Path("/etc/apt/sources.list.d/debian.sources").read_text()
        (lists / "sources" / "debian.sources").write_text(re.sub(r"(?m)^Types:.*", "Types: deb-src", sources))
        (lists / "lists" / "partial").mkdir(parents=True)
        subprocess.run(["apt-get", *options, "update", "-qq"], check=True)
    return _fetched(f"source-{name}", ["apt-get", *options, "source", "-qq", "--download-only", name], "*.orig.tar.*z*")


def environment(name, *requirements, python=sys.executable):
    """The `bin` folder of a virtual environment of its own, with these packages."""
    folder = CACHE / "environments" / name
    if not (folder / "ready").exists():
        subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def node_modules(name, *packages):
    """A `node_modules` folder of its own, with these packages."""
    folder = CACHE / "environments" / name
    if not (folder / "node_modules" / ".package-lock.json").exists():
        subprocess.run(["npm", "install", "--silent", "--no-audit", "--prefix", folder, *packages], check=True)
    return folder / "node_modules"


_PIP_DOWNLOAD = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]


def _fetched(key, command, pattern="*"):
    """The unpacked archive that a command downloads. Treat it as read-only: copy it before editing."""
    folder = CACHE / "corpus" / key
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        (archive,), unpacked = Path(scratch).glob(pattern), Path(scratch, "unpacked")
        if archive.suffix == ".deb":
            subprocess.run(["dpkg-deb", "--extract", archive, unpacked], check=True)
        elif archive.suffix == ".whl":
            shutil.unpack_archive(archive, unpacked, "zip")
        else:
            shutil.unpack_archive(archive, unpacked)
            (unpacked,) = unpacked.iterdir()
        if not folder.exists():
            unpacked.rename(folder)
    return folder
