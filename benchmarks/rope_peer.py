"""rope, as the peer for moves and changes of signature. It runs in this process, from an environment of its own."""

import contextlib
import re
import site
import warnings
from pathlib import Path

from corpus import environment

from lspedit.syntax.blocks.find import find_block
from lspedit.syntax.parsing import parse
from lspedit.text.document import Document


class Rope:
    def __init__(self, folder):
        site.addsitedir(next(environment("rope", "rope==1.16.0").parent.glob("lib/*/site-packages")))
        from rope.base.project import Project

        self._folder = folder
        sources = ["src"] if (folder / "src").is_dir() else []
        self._project = Project(str(folder), ropefolder=None, source_folders=sources, ignore_syntax_errors=True)

    def do(self, kind, path, name, detail):
        """With the look at the disk that rope needs if another program may have changed it."""
        self._project.validate()
        with warnings.catch_warnings(action="ignore"):
            self._project.do(self._changes(kind, path, name, detail))

    @contextlib.contextmanager
    def changed(self, kind, path, name, detail):
        """Makes one change for the length of the block, and says whether rope made any."""
        self._project.validate()
        is_new = kind.startswith("move") and not (self._folder / detail).exists()
        try:
            if is_new:
                self._project.root.create_file(detail)
            with warnings.catch_warnings(action="ignore"):
                changes = self._changes(kind, path, name, detail)
        except Exception:
            changes = None
        saved = {Path(each.real_path): each.read_bytes() for each in changes.get_changed_resources()} if changes else {}
        if changes:
            self._project.do(changes)
        yield bool(saved)
        for file, data in saved.items():
            file.write_bytes(data)
        if is_new:
            (self._folder / detail).unlink(missing_ok=True)

    def _changes(self, kind, path, name, detail):
        from rope.refactor import change_signature, move

        resource, data = self._project.get_file(path), (self._folder / path).read_bytes()
        start = find_block(parse(path, Document(data)), f"#{name}").name_start
        offset = len(data[:start].decode().replace("\r\n", "\n"))
        if kind.startswith("move"):
            return move.create_move(self._project, resource, offset).get_changes(self._project.get_file(detail))
        signature, index = change_signature.ChangeSignature(self._project, resource, offset), detail[1]
        order = list(range(len(signature.get_args())))
        order[index : index + 2] = order[index : index + 2][::-1]
        changer = {
            "add": change_signature.ArgumentAdder(index, "extra_flag", value="False"),
            "drop": change_signature.ArgumentRemover(index),
            "reorder": change_signature.ArgumentReorderer(order),
        }[kind]
        return signature.get_changes([changer], in_hierarchy=bool(re.search(r"\.(?!__init__)", name)))
