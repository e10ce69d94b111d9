"""What language servers add to the references that text alone shows: aliases, and modules that go by name."""

from collections import defaultdict
from functools import partial

from lspedit.lsp.uris import uri_of
from lspedit.pipeline.call import Call
from lspedit.refactor.move.relocation import Reference, Relocation
from lspedit.refactor.move.rules import move_rules
from lspedit.refactor.sessions import open_session, settled_change
from lspedit.results import Refusal
from lspedit.text.change import Change
from lspedit.text.document import readable


def with_server_edits(call: Call, move: Relocation, found: list[Reference]) -> list[Reference]:
    """A server's edit settles a doubtful reference, and gives way to a certain one, so that nothing is edited twice."""
    by_path: dict[str, list[Reference]] = defaultdict(list)
    for each in found:
        by_path[each.path].append(each)
    by_family: dict[str, list[str]] = defaultdict(list)
    for old in move.moved:
        if (rules := move_rules(old)).asks_server:
            by_family[rules.family].append(old)
    for olds in by_family.values():
        try:
            change = _asked(call, move, olds)
        except Refusal as refusal:
            if refusal.code not in ("no_server", "incomplete"):
                raise
            # With no server, text alone decides. One that fails may have known more.
            if refusal.code == "incomplete":
                by_path[olds[0]].append(Reference(olds[0], 0, 0, None, "unresolved", refusal.message))
            continue
        for file in change.files:
            known = by_path[file.path]
            offered = [Reference(file.path, start, end, readable(new)) for start, end, new in file.edits]
            certain = [each for each in known if each.standing == "certain"]
            accepted = [edit for edit in offered if not any(_meet(edit, each) for each in certain)]
            unsettled = [each for each in known if not any(_meet(edit, each) for edit in accepted)]
            by_path[file.path] = unsettled + accepted
    return [each for references in by_path.values() for each in references]


def _meet(one: Reference, other: Reference) -> bool:
    return one.start <= other.end and other.start <= one.end


def _asked(call: Call, move: Relocation, olds: list[str]) -> Change:
    files = [
        {"oldUri": uri_of(call.root.absolute(old)), "newUri": uri_of(call.root.absolute(move.moved[old]))}
        for old in olds
    ]
    with open_session(call, olds[0]) as session:
        if "willRename" not in ((session.capabilities.get("workspace") or {}).get("fileOperations") or ()):
            return Change()
        session.show({old: move.document(old) for old in olds})
        ask = partial(session.request, "workspace/willRenameFiles", {"files": files})
        return settled_change(call, session, set(olds), ask)
