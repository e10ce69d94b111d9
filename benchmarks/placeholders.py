"""How often the `placeholder` guard refuses honest text, on the published packages of `replay.py`.

The first figure is for their real changes, made forwards and backwards, as small edits and as whole files. The second
is a worst case: each of their distinct one-line comments, left alone in the place of three deleted lines.

    python benchmarks/placeholders.py
"""

import itertools
import re

from replay import NOT_SOURCE, RELEASES, changed_files

from lspedit.syntax.errors.placeholders import placeholders
from lspedit.text.change import FileChange
from lspedit.text.diff import between
from lspedit.text.document import Document, Edit
from lspedit.text.numbered import numbered_lines

COMMENTS = {".py": rb"(?m)^\s*(#.*)\n", ".js": rb"(?m)^\s*(//.*)\n", ".ts": rb"(?m)^\s*(//.*)\n"}


def real_changes(roots):
    for old_root, new_root in itertools.pairwise(roots):
        for path, *versions in changed_files(old_root, new_root):
            for before, after in itertools.permutations(map(Document, versions)):
                yield between(path, before, after)
                yield FileChange(path, before, (Edit(0, len(before.data), after.data),))


def lone_comments(root):
    """Only those that are a whole comment, and not one line of several."""
    found = set()
    for file in root.rglob("*"):
        if file.suffix in COMMENTS and file.is_file() and set(file.relative_to(root).parts).isdisjoint(NOT_SOURCE):
            for run in re.finditer(b"(?m)(?:%s)+" % COMMENTS[file.suffix][4:], file.read_bytes()):
                if len(lines := run[0].strip().splitlines()) == 1:
                    found.add((file.suffix, lines[0]))
    for suffix, comment in sorted(found):
        yield between(f"a{suffix}", Document(b"x()\na()\nb()\nc()\ny()\n"), Document(b"x()\n%s\ny()\n" % comment))


def report(title, changes):
    total = refused = 0
    for change in changes:
        total += 1
        if rows := numbered_lines(change) or placeholders(change):
            refused += 1
            print(f"  {change.path}: {rows[0][1]}")
    print(f"{title}: {refused} of {total} refused")


if __name__ == "__main__":
    packages = [[fetch(name, version) for version in versions] for fetch, name, versions in RELEASES]
    report("Real changes", (change for roots in packages for change in real_changes(roots)))
    report("Comments in place of code", (change for roots in packages for change in lone_comments(roots[-1])))
