"""Points the JavaScript and TypeScript files that use moved definitions at their new module."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from lspedit.refactor.javascript.modules import (
    Form,
    Modules,
    Name,
    Statement,
    Style,
    statements_in,
    with_name,
    without_names,
)
from lspedit.refactor.javascript.uses import (
    LOADED_BY_CALL,
    exported_as,
    is_module,
    uses_of,
)
from lspedit.refactor.model.extraction import Extraction
from lspedit.syntax.languages import language_for
from lspedit.syntax.names.ancestry import text_of
from lspedit.syntax.parsing import parse
from lspedit.text.document import Edit, readable

_TYPE_KINDS = ("interface", "type")


class ImportEditor:
    def __init__(self, move: Extraction, modules: Modules, form: Form) -> None:
        self.move, self.modules, self._form = move, modules, form
        self._source, self._parsed = move.source, move.parsed

    @cached_property
    def _like(self) -> str:
        """A relative specifier of the project, as a sample of how they end."""
        move = self.move
        paths = (self._source, *move.workspace.files_with(["'./", '"./', "'../", '"../']))
        own = (each for path in paths if is_module(path) for each in statements_in(path, move.original(path), None))
        relative = (
            each.specifier for each in own if each.specifier and re.match(r"\.+/[\w./-]*?(?<!\.css)$", each.specifier)
        )
        is_typed = "ts" in posixpath.splitext(self._source)[1]
        default = (
            "./a.js"
            if self._form == "import"
            and (not is_typed or move.workspace.files_with(["nodenext", "NodeNext", "node16"]))
            else "./a"
        )
        return next((each for each in relative if "." not in posixpath.basename(each) or is_module(each)), default)

    def specifier(self, path: str, importer: str, like: str | None = None) -> str:
        return self.modules.specifier(path, importer, like or self._like)

    def add(self, path: str, wanted: Statement) -> None:
        document = self.move.text(path)
        sample = document if statements_in(path, document, None) else self._parsed.document
        is_typed = (language := language_for(path)) is not None and language.name != "javascript"
        wanted = wanted._replace(names=tuple(each._replace(is_type=each.is_type and is_typed) for each in wanted.names))
        present = statements_in(path, document, None) if wanted.form != "export" else ()
        if any(
            one.form != "export" and each.ours == wanted.names[0].ours and each.is_type <= wanted.names[0].is_type
            for one in present
            for each in one.names
        ):
            return
        if edit := with_name(path, document, wanted, Style.of(sample.text)):
            self.move.edit(path, [edit])

    def moved_name(self, name: str) -> Name:
        """As the destination exports it."""
        is_type = all(block.kind in _TYPE_KINDS for block in self.move.blocks if block.name == name)
        return Name(next(exported_as(block) for block in self.move.blocks if block.name == name) or name, name, is_type)


class ImporterUpdates:
    def __init__(self, move: Extraction, imports: ImportEditor, exported: dict[str, str | None]) -> None:
        """`exported` has the name under which the source exports each moved definition, if it does."""
        self.move, self._imports, self._modules, self._exported = move, imports, imports.modules, exported
        self._source, self._dest = move.source, move.dest

    def update(self) -> None:
        for path in self._importers():
            self._update(path)

    def _importers(self) -> list[str]:
        """The files that take a moved name from the source. Those that lspedit cannot update are asked about."""
        move = self.move
        stem = posixpath.basename(self._source).partition(".")[0]
        folder = posixpath.basename(posixpath.dirname(self._source))
        names = {*filter(None, self._exported.values())}
        candidates = move.workspace.files_with([stem, *(folder, "'.", '".') * (stem == "index")]) if names else []
        found = []
        for path in (
            each
            for each in candidates
            if (each != self._source and not move.workspace.is_prose(each, 0)) or is_module(each)
        ):
            document = move.original(path)
            statements = statements_in(path, document, None) if is_module(path) else ()
            relevant = (one for one in statements if any(each.theirs in (*names, "*") for each in one.names))
            if path != self._source and any(self._modules.file_of(each, path) == self._source for each in relevant):
                found.append(path)
            for match in LOADED_BY_CALL.finditer(document.data):
                call = Statement("require", readable(match[1]), ())
                is_home = self._modules.file_of(call, path) == self._source or readable(match[1]).endswith(
                    f"/{stem}"
                ) > match[1].startswith(b".")
                is_about = (
                    b"ock" in match[0] or "default" in names or any(name.encode() in document.data for name in names)
                )
                if is_home and is_about and not (move.reexports and b"ock" not in match[0]):
                    move.ask(path, match.start(), "loads or replaces the old module as a whole")
        return found

    def _update(self, path: str) -> None:
        move = self.move
        moved = {exported: name for name, exported in self._exported.items() if exported}
        added: list[Statement] = []
        members: list[tuple[str, Statement]] = []
        for statement in reversed(statements_in(path, move.text(path), None)):
            if self._modules.file_of(statement, path) != self._source:
                continue
            new = statement._replace(specifier=self._new_specifier(statement, path))
            for whole in (each for each in statement.names if each.theirs == "*"):
                taken_from_it = list(self._from_whole_module(path, new, whole))
                added += taken_from_it * (whole.ours == "*")
                members += ((whole.ours, each) for each in taken_from_it if whole.ours != "*")
            leaves = [each.theirs in moved for each in statement.names]
            taken = [each for each in statement.names if each.theirs in moved]
            is_alone = not any(each[:2] == new[:2] for each in statements_in(path, move.text(path), None))
            if path == self._dest and taken:
                for each in (one for one in taken if one.ours != moved[one.theirs]):
                    move.ask(path, 0, f"imports `{each.theirs}` as `{each.ours}`, a name that would go")
                move.edit(path, without_names(move.text(path), statement, leaves))
            elif taken and all(leaves) and is_alone:
                start = statement.specifier_start
                move.edit(
                    path, [Edit(start, start + len(str(statement.specifier).encode()), str(new.specifier).encode())]
                )
            elif taken:
                move.edit(path, without_names(move.text(path), statement, leaves))
                added += (new._replace(names=(each,)) for each in taken)
        for wanted in added:
            self._imports.add(path, wanted)
        for namespace, wanted in members:
            self._use_directly(path, namespace, wanted)

    def _new_specifier(self, statement: Statement, importer: str) -> str:
        """An alias stays one, if the destination lies under the folder that it stands for."""
        written, (old, new) = (
            statement.specifier or "",
            (posixpath.splitext(each)[0] for each in (self._source, self._dest)),
        )
        stem, suffix = re.sub(r"\.[cm]?[jt]sx?$", "", written), "".join(re.findall(r"\.[cm]?[jt]sx?$", written))
        from_the_end = zip(stem.split("/")[:0:-1], old.split("/")[::-1], strict=False)
        shared = [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], from_the_end)]
        folder = old.removesuffix("/".join(reversed(shared)))
        if not written.startswith(".") and shared and new.startswith(folder):
            return stem.removesuffix("/".join(reversed(shared))) + new.removeprefix(folder) + suffix
        return self._imports.specifier(self._dest, importer, written if written.startswith(".") else None)

    def _from_whole_module(self, path: str, new: Statement, whole: Name) -> Iterator[Statement]:
        """For `export *`, and for `import * as shapes` with `shapes.area`."""
        move = self.move
        names = [name for name, exported in self._exported.items() if exported]
        if new.form == "export" and whole.ours == "*":
            is_covered = any(
                each[:2] == new[:2] and each.names[0].ours == "*" for each in statements_in(path, move.text(path), None)
            )
            for name in (
                each for each in names if self._exported[each] != "default" and not is_covered and path != self._dest
            ):
                yield new._replace(names=(self._imports.moved_name(name),))
            return
        parsed = parse(path, move.original(path))
        uses = list(uses_of(parsed, whole.ours)) if parsed and new.form == "import" else []
        members = [use.parent for use in uses if use.parent and text_of(use.parent).startswith(f"{whole.ours}.")]
        if (len(members) < len(uses) or new.form == "export") and not move.reexports:
            move.ask(path, whole.span[0], "passes on the old module as a whole, which no longer has the name")
        for name in names:
            if any(text_of(each) == f"{whole.ours}.{self._exported[name]}" for each in members):
                yield new._replace(names=(self._imports.moved_name(name),))

    def _use_directly(self, path: str, namespace: str, wanted: Statement) -> None:
        """`shapes.area` becomes `area`."""
        move, (name,) = self.move, wanted.names
        parsed = move.tree(path)
        is_taken = any(
            re.search(rf"(?<![\w$.]){re.escape(name.ours)}\b", text_of(each))
            for each in parsed.root.children
            if not each.is_extra
        )
        has_it = with_name(path, parsed.document, wanted, Style()) is None or path == self._dest
        local = f"{namespace}_{name.ours}" if is_taken and not has_it else name.ours
        members = (use.parent for use in uses_of(parsed, namespace))
        move.edit(
            path,
            (
                Edit(*each.byte_range, local.encode())
                for each in members
                if each and text_of(each) == f"{namespace}.{name.theirs}"
            ),
        )
        if path != self._dest:
            self._imports.add(path, wanted._replace(names=(name._replace(ours=local),)))
        for statement in (
            statements_in(path, move.text(path), None) if not any(uses_of(move.tree(path), namespace)) else ()
        ):
            if any(leaves := [each.ours == namespace for each in statement.names]):
                move.edit(path, without_names(move.text(path), statement, leaves))
                break
